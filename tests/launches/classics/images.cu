// Convolutions, stencils, histograms and other kernels of a first course.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

__constant__ float weights[5][5] = {
    {1, 4, 6, 4, 1}, {4, 16, 24, 16, 4}, {6, 24, 36, 24, 6}, {4, 16, 24, 16, 4}, {1, 4, 6, 4, 1}};

__global__ void convolve(const float* in, float* out, int width, int height) {
    __shared__ float tile[20][20];
    int x0 = blockIdx.x * 16 - 2, y0 = blockIdx.y * 16 - 2;
    for (int i = threadIdx.y * 16 + threadIdx.x; i < 400; i += 256) {
        int x = x0 + i % 20, y = y0 + i / 20;
        tile[i / 20][i % 20] = x >= 0 && x < width && y >= 0 && y < height ? in[y * width + x] : 0;
    }
    __syncthreads();
    int x = x0 + 2 + threadIdx.x, y = y0 + 2 + threadIdx.y;
    if (x >= width || y >= height) return;
    float sum = 0;
    for (int i = 0; i < 5; ++i)
        for (int j = 0; j < 5; ++j) sum += weights[i][j] * tile[threadIdx.y + i][threadIdx.x + j];
    out[y * width + x] = sum / 256;
}

__global__ void grey(const unsigned char* rgb, unsigned char* out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) {
        const unsigned char* p = rgb + 3 * (y * width + x);
        out[y * width + x] = 0.21f * p[0] + 0.71f * p[1] + 0.07f * p[2];
    }
}

__global__ void heat(const double* in, double* out, int n) {
    int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 4 + threadIdx.y, z = blockIdx.z * 4 + threadIdx.z;
    if (min(x, min(y, z)) < 1 || max(x, max(y, z)) > n - 2) return;
    int i = (z * n + y) * n + x;
    out[i] = in[i] + 0.1 * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n] - 6 * in[i]);
}

// Its tile is one element too short for the right halo.
__global__ void short_halo(const int* in, int* out) {
    extern __shared__ int window[];
    int t = threadIdx.x;
    window[t] = in[t];
    __syncthreads();
    out[t] = window[t] + window[t + 1 + 4096 * (t == 255)];
}

__global__ void private_histogram(const unsigned char* text, unsigned* counts, int n) {
    __shared__ unsigned own[64];
    if (threadIdx.x < 64) own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&own[text[i] / 4], 1);
    __syncthreads();
    if (threadIdx.x < 64 && own[threadIdx.x]) atomicAdd(counts + threadIdx.x, own[threadIdx.x]);
}

__global__ void bodies(const float4* at, float4* pull, int n) {
    extern __shared__ float4 near[];
    float4 own = at[blockIdx.x * blockDim.x + threadIdx.x], sum = {};
    for (int start = 0; start < n; start += blockDim.x) {
        near[threadIdx.x] = at[start + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < blockDim.x; ++j) {
            float x = near[j].x - own.x, y = near[j].y - own.y, z = near[j].z - own.z;
            float r = rsqrtf(x * x + y * y + z * z + 1), s = near[j].w * r * r * r;
            sum.x += x * s; sum.y += y * s; sum.z += z * s;
        }
        __syncthreads();
    }
    pull[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

__global__ void mandelbrot(short* steps, int side) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, n = 0;
    float cr = 3.f * x / side - 2, ci = 3.f * y / side - 1.5f, r = 0, i = 0;
    for (; n < 40 && __fadd_rn(__fmul_rn(r, r), __fmul_rn(i, i)) < 4; ++n) {
        float next = fmaf(r, r, fmaf(-i, i, cr));
        i = fmaf(2 * r, i, ci);
        r = next;
    }
    steps[y * side + x] = n;
}

__global__ void norm_and_quantise(const half2* in, unsigned short* out, float* scales, int pairs) {
    float squares = 0;
    in += blockIdx.x * pairs;
    for (int i = threadIdx.x; i < pairs; i += 32) {
        float2 v = __half22float2(in[i]);
        squares += v.x * v.x + v.y * v.y;
    }
    for (int d = 16; d; d /= 2) squares += __shfl_xor_sync(~0u, squares, d);
    float scale = __bfloat162float(__float2bfloat16(1 / sqrtf(squares / (2 * pairs) + 1e-5f)));
    for (int i = threadIdx.x; i < pairs; i += 32)
        out[blockIdx.x * pairs + i] = __nv_fp8x2_e4m3(__hmul2(in[i], __float2half2_rn(scale))).__x;
    if (threadIdx.x == 0) scales[blockIdx.x] = scale;
}

// Each row is made from the one above, through global memory.
__global__ void pascal(unsigned long long* rows, int n) {
    int t = threadIdx.x;
    rows[t] = t == 0;
    for (int row = 1; row < n; ++row) {
        __syncthreads();
        const unsigned long long* above = rows + (row - 1) * 64;
        rows[row * 64 + t] = (above[t] + (t ? above[t - 1] : 0)) % 1000000007;
    }
}
