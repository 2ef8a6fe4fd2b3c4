// The ladder of single-precision matrix products. All matrices are n by n.
#include <cuda_pipeline.h>

__global__ void gemm_naive(const float* a, const float* b, float* c, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= n || col >= n) return;
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = 2 * sum + c[row * n + col];
}

__global__ void gemm_shared(const float* a, const float* b, float* c, int n) {
    __shared__ float as[16][16], bs[16][16];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, col = blockIdx.x * 16 + x;
    float sum = 0;
    for (int k0 = 0; k0 < n; k0 += 16) {
        as[y][x] = row < n && k0 + x < n ? a[row * n + k0 + x] : 0;
        bs[y][x] = col < n && k0 + y < n ? b[(k0 + y) * n + col] : 0;
        __syncthreads();
        for (int k = 0; k < 16; ++k) sum += as[y][k] * bs[k][x];
        __syncthreads();
    }
    if (row < n && col < n) c[row * n + col] = sum;
}

__global__ void gemm_columns(const float* a, const float* b, float* c, int n) {
    __shared__ float as[64 * 8], bs[8 * 64];
    int t = threadIdx.x, col = t % 64, row = t / 64 * 8;
    a += blockIdx.y * 64 * n; b += blockIdx.x * 64; c += blockIdx.y * 64 * n + blockIdx.x * 64;
    float sums[8] = {};
    for (int k0 = 0; k0 < n; k0 += 8) {
        as[t] = a[t / 8 * n + k0 + t % 8];
        bs[t] = b[(k0 + t / 64) * n + col];
        __syncthreads();
        for (int k = 0; k < 8; ++k) {
            float right = bs[k * 64 + col];
            for (int i = 0; i < 8; ++i) sums[i] += as[(row + i) * 8 + k] * right;
        }
        __syncthreads();
    }
    for (int i = 0; i < 8; ++i) c[(row + i) * n + col] = sums[i];
}

template <int BM, int BK, int TM>
__global__ void __launch_bounds__(256) gemm_vectors(const float* a, const float* b, float* c, int n) {
    __shared__ __align__(16) float as[BK][BM], bs[BK][BM];
    int t = threadIdx.x, row = t / (BM / TM) * TM, col = t % (BM / TM) * TM;
    a += blockIdx.y * BM * n; b += blockIdx.x * BM; c += blockIdx.y * BM * n + blockIdx.x * BM;
    float sums[TM][TM] = {}, left[TM], right[TM];
    for (int k0 = 0; k0 < n; k0 += BK) {
        float4 v = *(const float4*)&a[t / 2 * n + k0 + t % 2 * 4];
        as[t % 2 * 4][t / 2] = v.x; as[t % 2 * 4 + 1][t / 2] = v.y;
        as[t % 2 * 4 + 2][t / 2] = v.z; as[t % 2 * 4 + 3][t / 2] = v.w;
        *(float4*)&bs[t / 32][t % 32 * 4] = *(const float4*)&b[(k0 + t / 32) * n + t % 32 * 4];
        __syncthreads();
        for (int k = 0; k < BK; ++k) {
            for (int i = 0; i < TM; ++i) left[i] = as[k][row + i], right[i] = bs[k][col + i];
            for (int i = 0; i < TM; ++i)
                for (int j = 0; j < TM; ++j) sums[i][j] += left[i] * right[j];
        }
        __syncthreads();
    }
    for (int i = 0; i < TM; ++i)
        for (int j = 0; j < TM; j += 4)
            *(float4*)&c[(row + i) * n + col + j] = {sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]};
}

__global__ void gemm_pipelined(const float* a, const float* b, float* c, int n) {
    __shared__ __align__(16) float as[2][32][32], bs[2][32][32];
    int t = threadIdx.x, y = t / 8, x = t % 8 * 4;
    auto fetch = [&](int stage, int k0) {
        __pipeline_memcpy_async(&as[stage][y][x], &a[(blockIdx.y * 32 + y) * n + k0 + x], 16);
        __pipeline_memcpy_async(&bs[stage][y][x], &b[(k0 + y) * n + blockIdx.x * 32 + x], 16);
    };
    float sums[4] = {};
    fetch(0, 0);
    __pipeline_commit();
    for (int step = 0; step < n / 32; ++step) {
        if (step + 1 < n / 32) fetch((step + 1) % 2, step * 32 + 32);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        for (int k = 0; k < 32; ++k)
            for (int j = 0; j < 4; ++j) sums[j] += as[step % 2][y][k] * bs[step % 2][k][x + j];
        __syncthreads();
    }
    for (int j = 0; j < 4; ++j) c[(blockIdx.y * 32 + y) * n + blockIdx.x * 32 + x + j] = sums[j];
}

__global__ void gemv_packed(const int* a, const int* x, int* y, int words) {
    int row = blockIdx.x * 4 + threadIdx.y, sum = 0;
    for (int k = threadIdx.x; k < words; k += 32) sum = __dp4a(a[row * words + k], __ldg(x + k), sum);
    sum = __reduce_add_sync(~0u, sum);
    if (threadIdx.x == 0) y[row] = sum;
}
