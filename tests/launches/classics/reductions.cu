// The ladder of reductions, and scans.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_radix_sort.cuh>
namespace cg = cooperative_groups;

__global__ void sum_divergent(const int* in, int* out, int n) {
    extern __shared__ int s[];
    unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    s[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (unsigned d = 1; d < blockDim.x; d <<= 1) {
        if ((t & (2 * d - 1)) == 0) s[t] += s[t + d];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = s[0];
}

__global__ void sum_strided(const double* in, double* out) {
    __shared__ double s[256];
    int t = threadIdx.x;
    s[t] = in[blockIdx.x * 256 + t];
    for (int d = 1; d < 256; d *= 2) {
        __syncthreads();
        int at = 2 * d * t;
        if (at < 256) s[at] += s[at + d];
    }
    if (t == 0) out[blockIdx.x] = s[0];
}

__global__ void sum_two_loads(const float* in, float* out) {
    __shared__ float s[128];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    s[t] = in[i] + in[i + 128];
    __syncthreads();
    for (int d = blockDim.x / 2; d > 0; d >>= 1) {
        if (t < d) s[t] += s[t + d];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = s[0];
}

__device__ void last_warp(volatile int* s, int t) {
    s[t] += s[t + 32]; s[t] += s[t + 16]; s[t] += s[t + 8];
    s[t] += s[t + 4]; s[t] += s[t + 2]; s[t] += s[t + 1];
}

// As it was taught before Volta. Its last warp races.
__global__ void sum_lockstep(const int* in, int* out) {
    __shared__ int s[128];
    int t = threadIdx.x;
    s[t] = in[blockIdx.x * 128 + t];
    __syncthreads();
    if (t < 64) s[t] += s[t + 64];
    __syncthreads();
    if (t < 32) last_warp(s, t);
    if (t == 0) out[blockIdx.x] = s[0];
}

template <int THREADS>
__global__ void sum_shuffles(const float4* in, float* out, int n) {
    __shared__ float by_warp[THREADS / 32];
    float sum = 0;
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS) {
        float4 v = in[i];
        sum += v.x + v.y + v.z + v.w;
    }
    for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
    if (threadIdx.x % 32 == 0) by_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < 32) {
        sum = threadIdx.x < THREADS / 32 ? by_warp[threadIdx.x] : 0;
        for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
        if (threadIdx.x == 0) atomicAdd(out, sum);
    }
}

__global__ void sum_groups(const int* in, int* out) {
    auto tile = cg::tiled_partition<16>(cg::this_thread_block());
    int sum = cg::reduce(tile, in[blockIdx.x * blockDim.x + threadIdx.x], cg::plus<int>());
    if (tile.thread_rank() == 0) atomicAdd(out + tile.meta_group_rank(), sum);
}

__global__ void scan_doubling(const int* in, int* out) {
    __shared__ int s[2][256];
    int t = threadIdx.x, now = 0;
    s[0][t] = in[blockIdx.x * 256 + t];
    __syncthreads();
    for (int d = 1; d < 256; d *= 2) {
        s[1 - now][t] = s[now][t] + (t >= d ? s[now][t - d] : 0);
        now = 1 - now;
        __syncthreads();
    }
    out[blockIdx.x * 256 + t] = s[now][t];
}

// It reads and writes one buffer with no barrier between.
__global__ void scan_in_place(const int* in, int* out) {
    __shared__ int s[128];
    int t = threadIdx.x;
    s[t] = in[t];
    for (int d = 1; d < 128; d *= 2) {
        __syncthreads();
        if (t >= d) s[t] += s[t - d];
    }
    out[t] = s[t];
}

__global__ void compact(const int* in, int* out, int* counts) {
    __shared__ int starts[8];
    int t = threadIdx.x, lane = t % 32, value = in[blockIdx.x * 256 + t];
    unsigned kept = __ballot_sync(~0u, value > 0);
    if (lane == 0) starts[t / 32] = __popc(kept);
    __syncthreads();
    int before = 0;
    for (int w = 0; w < t / 32; ++w) before += starts[w];
    if (value > 0) out[blockIdx.x * 256 + before + __popc(kept & (1u << lane) - 1)] = value;
    if (t == 255) counts[blockIdx.x] = before + __popc(kept);
}

__global__ void bitonic(int* keys) {
    __shared__ int s[256];
    int t = threadIdx.x;
    s[t] = keys[blockIdx.x * 256 + t];
    __syncthreads();
    for (int k = 2; k <= 256; k *= 2)
        for (int j = k / 2; j; j /= 2) {
            int other = t ^ j;
            if (other > t && (s[t] > s[other]) == ((t & k) == 0)) {
                int kept = s[t]; s[t] = s[other]; s[other] = kept;
            }
            __syncthreads();
        }
    keys[blockIdx.x * 256 + t] = s[t];
}

__global__ void radix_sort(int* keys) {
    using Sort = cub::BlockRadixSort<int, 64, 4>;
    __shared__ Sort::TempStorage scratch;
    int own[4];
    for (int i = 0; i < 4; ++i) own[i] = keys[threadIdx.x * 4 + i];
    Sort(scratch).Sort(own);
    for (int i = 0; i < 4; ++i) keys[threadIdx.x * 4 + i] = own[i];
}
