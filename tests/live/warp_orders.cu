// One warp hands values between its lanes, with only a step of the tensor cores in between.
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;

__device__ unsigned load_matrix(const void* row) {
  unsigned value, address = __cvta_generic_to_shared(row);
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
               : "=r"(value) : "r"(address) : "memory");
  return value;
}

__device__ void store_matrix(void* row, unsigned value) {
  unsigned address = __cvta_generic_to_shared(row);
  asm volatile("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%1], {%0};"
               :: "r"(value), "r"(address) : "memory");
}

__device__ unsigned multiply(unsigned a) {
  unsigned c0, c1;
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%2}, {%2}, {%2,%2};"
               : "=r"(c0), "=r"(c1) : "r"(a) : "memory");
  return c0 + c1;
}

#define KERNEL(name) extern "C" __global__ void name(unsigned* out)
#define SET_UP                                  \
  __shared__ __align__(32) unsigned tile[256];  \
  int lane = threadIdx.x;                       \
  unsigned* row = tile + lane % 8 * 4;          \
  for (int n = lane; n < 256; n += 32) tile[n] = 0; \
  __syncthreads();

KERNEL(store_then_ldmatrix) {
  SET_UP
  tile[31 - lane] = lane + 1;
  out[lane] = load_matrix(row);
}

KERNEL(store_then_syncwarp_then_ldmatrix) {
  SET_UP
  tile[31 - lane] = lane + 1;
  __syncwarp();
  out[lane] = load_matrix(row);
}

KERNEL(ldmatrix_then_store) {
  SET_UP
  out[lane] = load_matrix(row);
  tile[31 - lane] = lane + 1;
}

KERNEL(stmatrix_then_load) {
  SET_UP
  store_matrix(row, lane + 1);
  out[lane] = tile[31 - lane];
}

KERNEL(load_then_stmatrix) {
  SET_UP
  out[lane] = tile[31 - lane];
  store_matrix(row, lane + 1);
}

KERNEL(stmatrix_then_ldmatrix) {
  SET_UP
  store_matrix(row, lane + 1);
  out[lane] = load_matrix(tile + (7 - lane % 8) * 4);
}

KERNEL(store_then_mma_then_load) {
  SET_UP
  tile[lane] = lane + 1;
  unsigned product = multiply(lane);
  out[lane] = tile[31 - lane] + product;
}

KERNEL(load_then_mma_then_store) {
  SET_UP
  out[lane] = multiply(tile[31 - lane]);
  ((volatile unsigned*)tile)[lane] = lane + 1;
}

KERNEL(store_then_wmma_load) {
  SET_UP
  for (int n = 31 - lane; n < 256; n += 32) tile[n] = n + 1;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::load_matrix_sync(a, (half*)tile, 16);
  out[lane] = __half_as_ushort(a.x[0]);
}

KERNEL(wmma_store_then_load) {
  SET_UP
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
  wmma::fill_fragment(c, lane + 1.0f);
  wmma::store_matrix_sync((float*)tile, c, 16, wmma::mem_row_major);
  out[lane] = tile[31 - lane];
}
