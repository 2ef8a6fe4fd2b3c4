// A transpose through swizzled shared memory, with CuTe's tiled copies.
#include <cute/tensor.hpp>
using namespace cute;

__global__ void cute_transpose(const float* in, float* out, int n) {
    __shared__ __align__(16) float storage[32 * 32];
    auto layout = composition(Swizzle<3, 2, 3>{}, Layout<Shape<_32, _32>, Stride<_32, _1>>{});
    Tensor staged = make_tensor(make_smem_ptr(storage), layout);
    Tensor from = make_tensor(make_gmem_ptr(in), make_shape(n, n), make_stride(n, _1{}));
    Tensor to = make_tensor(make_gmem_ptr(out), make_shape(n, n), make_stride(_1{}, n));
    auto place = make_coord(blockIdx.y, blockIdx.x);
    auto fetch = make_tiled_copy(Copy_Atom<SM80_CP_ASYNC_CACHEGLOBAL<uint128_t>, float>{},
                                 Layout<Shape<_16, _8>, Stride<_8, _1>>{}, Layout<Shape<_1, _4>>{});
    auto own = fetch.get_slice(threadIdx.x);
    copy(fetch, own.partition_S(local_tile(from, Shape<_32, _32>{}, place)), own.partition_D(staged));
    cp_async_fence();
    cp_async_wait<0>();
    __syncthreads();
    auto threads = Layout<Shape<_32, _4>>{};
    copy(local_partition(staged, threads, threadIdx.x),
         local_partition(local_tile(to, Shape<_32, _32>{}, place), threads, threadIdx.x));
}
