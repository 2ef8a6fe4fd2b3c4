// Prints what CuTe's headers say of Blackwell, TMA and the algebra.
// Each record is "@ name", then its text.
#include <cute/tensor.hpp>

#include <cute/atom/copy_traits_sm100.hpp>
#include <cute/atom/copy_traits_sm100_tma.hpp>
#include <cute/atom/copy_traits_sm90_tma.hpp>
#include <cute/atom/mma_traits_sm100.hpp>
#include <cute/atom/mma_traits_sm120.hpp>
#include <cutlass/detail/sm100_blockscaled_layout.hpp>

using namespace cute;

template <class Thing>
void record(const char* name, Thing const& thing) {
  printf("\n@ %s\n", name);
  print(thing);
}

// By thread and value: the lane and the column, from the bit of tensor memory that each reaches.
template <class Move>
void move(const char* name, bool loads, int bits) {
  using Traits = Copy_Traits<Move>;
  printf("\n@ %s\n", name);
  auto cells = [&](auto registers) {
    for (int thread = 0; thread < 32; thread++)
      for (int bit = 0; bit < size<1>(registers); bit += bits) {
        int place = typename Traits::ValID{}(registers(thread, bit)) / 32;
        printf("%d %d ", place >> 16, place & 0xFFFF);
      }
  };
  loads ? cells(typename Traits::DstLayout{}) : cells(typename Traits::SrcLayout{});
}

#define BOTH_WAYS(shape)                                                           \
  move<SM100_TMEM_LOAD_##shape>("SM100_TMEM_LOAD_" #shape, true, 32);              \
  move<SM100_TMEM_STORE_##shape>("SM100_TMEM_STORE_" #shape, false, 32);           \
  move<SM100_TMEM_LOAD_##shape##_16b>("SM100_TMEM_LOAD_" #shape "_16b", true, 16); \
  move<SM100_TMEM_STORE_##shape##_16b>("SM100_TMEM_STORE_" #shape "_16b", false, 16);
#define UP_TO_32(shape) \
  BOTH_WAYS(shape##1x) BOTH_WAYS(shape##2x) BOTH_WAYS(shape##4x) BOTH_WAYS(shape##8x) \
  BOTH_WAYS(shape##16x) BOTH_WAYS(shape##32x)
#define UP_TO_128(shape) UP_TO_32(shape) BOTH_WAYS(shape##64x) BOTH_WAYS(shape##128x)

template <class Allocator, int Rows, int N>
void accumulator(const char* name) {
  printf("\n@ accumulator %s n%d\n", name, N);
  print(Allocator::make(Shape<Shape<Int<Rows>, Int<N>>, _1, _1>{}));
}

template <int N>
void accumulators() {
  accumulator<UMMA::tmem_frg_1sm<float>, 128, N>("cta_group::1 m128");
  accumulator<UMMA::tmem_frg_1sm<float>, 64, N>("cta_group::1 m64");
  accumulator<UMMA::tmem_frg_2sm<float>, 128, N>("cta_group::2 m256");
  accumulator<UMMA::tmem_frg_2sm<float>, 64, N>("cta_group::2 m128");
  accumulator<UMMA::tmem_frg_ws_1sm<float>, 128, N>("ws m128");
  accumulator<UMMA::tmem_frg_ws_1sm<float>, 64, N>("ws m64");
  accumulator<UMMA::tmem_frg_ws_1sm<float>, 32, N>("ws m32");
}

template <class Element, UMMA::Major Major, class Atom>
void descriptor(const char* name, Atom atom) {
  constexpr int K = 32 / sizeof(Element);
  auto tile = tile_to_shape(atom, Shape<_256, _128>{});
  auto tensor = make_tensor(make_smem_ptr(static_cast<Element*>(nullptr)), tile);
  auto step = local_tile(tensor, Shape<_256, Int<K>>{}, make_coord(0, 0));
  unsigned long long value = UMMA::make_umma_desc<Major>(step);
  printf("\n@ descriptor %s %llx\n", name, value);
  print(tile);
}

#define DESCRIPTOR(major, mode, Element)                           \
  descriptor<Element, UMMA::Major::major>(#major "_" #mode "_" #Element, \
                                          UMMA::Layout_##major##_##mode##_Atom<Element>{});
#define EACH_MODE(major, Element)                                     \
  DESCRIPTOR(major, INTER, Element) DESCRIPTOR(major, SW32, Element) \
  DESCRIPTOR(major, SW64, Element) DESCRIPTOR(major, SW128, Element)

template <class Product>
void scaled(const char* name) {
  using Traits = MMA_Traits<Product>;
  printf("\n@ scaled %s\n", name);
  print(typename Traits::ALayout{}), printf("\n"), print(typename Traits::BLayout{}), printf("\n");
  print(typename Traits::CLayout{}), printf("\n"), print(typename Traits::SFALayout{});
  printf("\n"), print(typename Traits::SFBLayout{});
}

int main() {
  UP_TO_128(32dp32b) UP_TO_128(16dp64b) UP_TO_128(16dp32b)
  UP_TO_32(16dp128b) BOTH_WAYS(16dp128b64x) UP_TO_32(16dp256b)
  accumulators<64>(), accumulators<128>(), accumulators<256>();
  EACH_MODE(K, half_t) EACH_MODE(K, int8_t) EACH_MODE(K, float)
  EACH_MODE(MN, half_t) EACH_MODE(MN, int8_t) DESCRIPTOR(MN, SW128_32B, float)

  using namespace SM120::BLOCKSCALED;
  using Byte = cutlass::float_e4m3_t;
  using Nibble = cutlass::float_e2m1_t;
  using Scale = cutlass::float_ue8m0_t;
  scaled<SM120_16x8x32_TN_VS<Byte, Byte, float, Scale, 32>>("1X.f32.e4m3.e4m3");
  scaled<SM120_16x8x64_TN_VS<Nibble, Nibble, float, Scale, 32>>("mxf4nvf4.block_scale.scale_vec::2X");
  scaled<SM120_16x8x64_TN_VS<Nibble, Nibble, float, cutlass::float_ue4m3_t, 16>>("ue4m3");

  constexpr auto K = UMMA::Major::K;
  auto one = make_tiled_mma(SM100_MMA_F16BF16_SS<half_t, half_t, float, 128, 64, K, K>{});
  auto pair = make_tiled_mma(SM100_MMA_F16BF16_2x1SM_SS<half_t, half_t, float, 256, 64, K, K>{});
  record("pair", pair);
  auto result = one.make_fragment_C(partition_shape_C(one, Shape<_128, _64>{}));
  record("load", make_tmem_copy(SM100_TMEM_LOAD_16dp256b2x{}, result));
  record("store", make_tmem_copy(SM100_TMEM_STORE_32dp32b8x{}, result));
  record("scales", cutlass::detail::Sm1xxBlockScaledConfig<32>::SfAtom{});

  auto global = make_tensor(make_gmem_ptr(static_cast<half_t*>(nullptr)),
                            Layout<Shape<_256, _256>, Stride<_256, _1>>{});
  auto shared = tile_to_shape(GMMA::Layout_K_SW128_Atom<half_t>{}, Shape<_32, _128>{});
  auto copy = make_tma_copy(SM90_TMA_LOAD{}, global, shared);
  record("tma", copy);
  record("multicast", make_tma_copy(SM90_TMA_LOAD_MULTICAST{}, global, shared, _4{}));
  record("coordinates", copy.get_tma_tensor(shape(global)));

  // What the DSL refuses, chiefly. The name of each record is its own source.
#define ALGEBRA(...) record("algebra " #__VA_ARGS__, __VA_ARGS__)
#define LAYOUT_OF(...) record("algebra " #__VA_ARGS__, (__VA_ARGS__).layout())
  using A = Layout<Shape<_16, _8, _2>, Stride<_32, _4, _2>>;
  auto T = make_tensor(make_gmem_ptr(static_cast<float*>(nullptr)), A{});
  ALGEBRA(zipped_divide(A{}, _4{}));
  ALGEBRA(tiled_divide(A{}, _4{}));
  ALGEBRA(flat_divide(A{}, _32{}));
  ALGEBRA(logical_divide(A{}, make_tile(_, Layout<_2, _4>{})));
  ALGEBRA(composition(A{}, make_shape(_4{}, _2{})));
  ALGEBRA(blocked_product(Layout<Shape<_2, _2>, Stride<_1, _4>>{}, Layout<Shape<_2, _3>>{}));
  ALGEBRA(raked_product(Layout<Shape<_2, _2>>{}, Layout<Shape<_3, _4>>{}));
  ALGEBRA(tile_to_shape(Layout<Shape<_2, _4>>{}, Shape<_8, _8>{}, Step<_2, _1>{}));
  ALGEBRA(slice(make_coord(_, 3, _), A{}));
  LAYOUT_OF(local_tile(T, Shape<_4, _2>{}, 5));
  LAYOUT_OF(local_tile(T, Shape<_4, _2>{}, make_coord(1, _)));
  LAYOUT_OF(local_tile(T, Shape<_4, _2, _4>{}, make_coord(1, 0, _), Step<_1, X, _1>{}));
  LAYOUT_OF(local_partition(T, Layout<Shape<_2, _4, _2>>{}, 5, Step<_1, X, _1>{}));
  LAYOUT_OF(T(_, 2, 1));
}
