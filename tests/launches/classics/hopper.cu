// C = A times the transpose of B, with TMA, two stages, a producer warp and wgmma.
#include <cuda.h>
#include <cuda_fp16.h>
#include <stdint.h>

__device__ unsigned shared(const void* p) { return __cvta_generic_to_shared(p); }

__device__ void wait(uint64_t* barrier, int parity) {
    asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra AGAIN; }"
        :: "r"(shared(barrier)), "r"(parity) : "memory");
}

__device__ void fetch(void* to, const CUtensorMap* map, int x, int y, uint64_t* barrier) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
        :: "r"(shared(to)), "l"(map), "r"(x), "r"(y), "r"(shared(barrier)) : "memory");
}

__device__ uint64_t descriptor(const half* p) {
    return (shared(p) & 0x3FFFF) >> 4 | 1ull << 16 | 64ull << 32 | 1ull << 62;
}

__global__ void hopper_gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                            float* c, int n, int depth) {
    __shared__ __align__(1024) half as[2][64 * 64], bs[2][16 * 64];
    __shared__ uint64_t full[2], empty[2];
    int t = threadIdx.x;
    if (t < 2) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" :: "r"(shared(full + t)));
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 128;" :: "r"(shared(empty + t)));
        asm volatile("fence.proxy.async.shared::cta;");
    }
    __syncthreads();
    if (t == 128)
        for (int step = 0; step < depth / 64; ++step) {
            int stage = step % 2;
            if (step >= 2) wait(empty + stage, step / 2 + 1 & 1);
            asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 10240;" :: "r"(shared(full + stage)) : "memory");
            fetch(as[stage], &a, step * 64, blockIdx.y * 64, full + stage);
            fetch(bs[stage], &b, step * 64, blockIdx.x * 16, full + stage);
        }
    if (t >= 128) return;
    float d[8] = {};
    for (int step = 0; step < depth / 64; ++step) {
        int stage = step % 2;
        wait(full + stage, step / 2 & 1);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        for (int k = 0; k < 64; k += 16)
            asm volatile("wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {%0,%1,%2,%3,%4,%5,%6,%7}, %8, %9, 1, 1, 1, 0, 0;"
                : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7])
                : "l"(descriptor(as[stage] + k)), "l"(descriptor(bs[stage] + k)));
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" :: "r"(shared(empty + stage)) : "memory");
    }
    int row = blockIdx.y * 64 + t / 32 * 16 + t % 32 / 4, col = blockIdx.x * 16 + t % 4 * 2;
    for (int i = 0; i < 8; ++i) c[(row + i / 2 % 2 * 8) * n + col + i / 4 * 8 + i % 2] = d[i];
}
