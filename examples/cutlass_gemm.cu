// A CUTLASS 3 GEMM for Hopper, through its own device adapter: c = a * transposed(b), in bfloat16.
// It needs CUTLASS's headers, such as those of `pip install nvidia-cutlass`, among the `include_dirs`.
// Define NDEBUG, or the calls behind its assertions serialise the tensor cores' work.

#include <cutlass/cutlass.h>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

template <int TileM, int TileN, int ClusterM>
struct HopperGemm {
  using Element = cutlass::bfloat16_t;
  using Rows = cutlass::layout::RowMajor;
  using Tile = cute::Shape<cute::Int<TileM>, cute::Int<TileN>, cute::_64>;
  using Cluster = cute::Shape<cute::Int<ClusterM>, cute::_1, cute::_1>;
  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
      cutlass::epilogue::collective::EpilogueTileAuto, float, float, void, Rows, 8, Element, Rows, 8,
      cutlass::epilogue::TmaWarpSpecializedCooperative>::CollectiveOp;
  using Stages = cutlass::gemm::collective::StageCountAutoCarveout<sizeof(typename Epilogue::SharedStorage)>;
  using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Element, Rows, 8, Element,
      cutlass::layout::ColumnMajor, 8, float, Tile, Cluster, Stages,
      cutlass::gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp;
  using Adapter = cutlass::gemm::device::GemmUniversalAdapter<
      cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, Mainloop, Epilogue>>;
};

template <int TileM, int TileN, int ClusterM>
cutlass::Status run_gemm(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* c, int m, int n,
                         int k, cudaStream_t stream) {
  using Adapter = typename HopperGemm<TileM, TileN, ClusterM>::Adapter;
  using Element = cutlass::bfloat16_t;
  const auto rows_of = [](int64_t width) { return cute::make_stride(width, cute::_1(), int64_t{0}); };
  const typename Adapter::Arguments arguments{
      cutlass::gemm::GemmUniversalMode::kGemm,
      {m, n, k},
      {reinterpret_cast<const Element*>(a), rows_of(k), reinterpret_cast<const Element*>(b), rows_of(k)},
      {{1, 0}, nullptr, rows_of(n), reinterpret_cast<Element*>(c), rows_of(n)}};
  if (const cutlass::Status status = Adapter::can_implement(arguments); status != cutlass::Status::kSuccess)
    return status;
  return Adapter().run(arguments, nullptr, stream);
}
