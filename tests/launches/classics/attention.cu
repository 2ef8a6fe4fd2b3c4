// Flash attention with a head of 32, on plain cores and on tensor cores.
#include <cuda_fp16.h>
#include <math.h>

__global__ void flash_plain(const float* q, const float* k, const float* v, float* out, int n) {
    __shared__ float qs[32][32], ks[32][32], vs[32][32];
    int t = threadIdx.x, row = blockIdx.x * 32 + t;
    float sums[32] = {}, most = -INFINITY, total = 0;
    for (int d = 0; d < 32; ++d) qs[t][d] = q[row * 32 + d];
    for (int start = 0; start <= blockIdx.x * 32; start += 32) {
        for (int d = 0; d < 32; ++d) ks[t][d] = k[(start + t) * 32 + d], vs[t][d] = v[(start + t) * 32 + d];
        __syncthreads();
        for (int j = 0; j < 32 && start + j <= row; ++j) {
            float score = 0;
            for (int d = 0; d < 32; ++d) score += qs[t][d] * ks[j][d];
            float next = fmaxf(most, score / 32), old = __expf(most - next), p = __expf(score / 32 - next);
            for (int d = 0; d < 32; ++d) sums[d] = sums[d] * old + p * vs[j][d];
            total = total * old + p;
            most = next;
        }
        __syncthreads();
    }
    for (int d = 0; d < 32; ++d) out[row * 32 + d] = sums[d] / total;
}

__device__ void load_four(unsigned (&r)[4], const half* p, bool turned) {
    unsigned at = __cvta_generic_to_shared(p);
    if (turned) asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
        : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(at));
    else asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
        : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(at));
}

__device__ void multiply(float (&d)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

__global__ void flash_tensor(const half* q, const half* k, const half* v, float* out, int n) {
    __shared__ __align__(16) half qs[32][40], ks[16][40], vs[16][32];
    int t = threadIdx.x, lane = t % 32, first = t / 32 * 16;
    for (int i = t; i < 128; i += 64) *(int4*)&qs[i / 4][i % 4 * 8] = ((const int4*)q)[blockIdx.x * 128 + i];
    __syncthreads();
    unsigned qr[2][4], r[4], p[4];
    for (int c = 0; c < 2; ++c) load_four(qr[c], &qs[first + lane % 16][c * 16 + lane / 16 * 8], false);
    float sums[4][4] = {}, most[2] = {-INFINITY, -INFINITY}, total[2] = {};
    for (int start = 0; start < n; start += 16) {
        *(int4*)&ks[t / 4][t % 4 * 8] = ((const int4*)k)[start * 4 + t];
        *(int4*)&vs[t / 4][t % 4 * 8] = ((const int4*)v)[start * 4 + t];
        __syncthreads();
        float s[2][4] = {};
        for (int c = 0; c < 2; ++c) {
            load_four(r, &ks[lane % 16][c * 16 + lane / 16 * 8], false);
            multiply(s[0], qr[c], r[0], r[2]);
            multiply(s[1], qr[c], r[1], r[3]);
        }
        for (int h = 0; h < 2; ++h) {
            float next = fmaxf(fmaxf(s[0][2 * h], s[0][2 * h + 1]), fmaxf(s[1][2 * h], s[1][2 * h + 1])) / 32;
            for (int d = 1; d < 4; d *= 2) next = fmaxf(next, __shfl_xor_sync(~0u, next, d));
            next = fmaxf(next, most[h]);
            float old = exp2f(most[h] - next);
            most[h] = next;
            total[h] *= old;
            for (int j = 0; j < 4; ++j) sums[j][2 * h] *= old, sums[j][2 * h + 1] *= old;
            for (int j = 0; j < 2; ++j) {
                float x = exp2f(s[j][2 * h] / 32 - next), y = exp2f(s[j][2 * h + 1] / 32 - next);
                total[h] += x + y;
                half2 pair = __floats2half2_rn(x, y);
                p[2 * j + h] = *(unsigned*)&pair;
            }
        }
        for (int c = 0; c < 2; ++c) {
            load_four(r, &vs[lane % 16][c * 16 + lane / 16 * 8], true);
            multiply(sums[2 * c], p, r[0], r[1]);
            multiply(sums[2 * c + 1], p, r[2], r[3]);
        }
        __syncthreads();
    }
    for (int h = 0; h < 2; ++h) {
        for (int d = 1; d < 4; d *= 2) total[h] += __shfl_xor_sync(~0u, total[h], d);
        for (int j = 0; j < 4; ++j)
            *(float2*)&out[(blockIdx.x * 32 + first + lane / 4 + 8 * h) * 32 + j * 8 + lane % 4 * 2] =
                {sums[j][2 * h] / total[h], sums[j][2 * h + 1] / total[h]};
    }
}
