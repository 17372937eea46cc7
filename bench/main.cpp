#include "harness.hpp"

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "--first-call") return bench::start_in_this_process();
  if (argc == 2 && std::string_view(argv[1]) == "--prefills") return bench::prefill_in_this_process();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  bench::add_launch_family();
  bench::add_launch_shipped_family();
#ifdef WARPTUNE_HAS_CUBLAS
  bench::add_gemm_families();
#endif
  bench::add_row_families();
#ifdef WARPTUNE_HAS_CUDNN
  bench::add_attention_family();
#endif
  bench::add_tuning_family();
  bench::add_compile_family();
  bench::add_start_family();
  bench::add_prefill_family();
  if (warptune::Device::cuda_count() > 0)
    benchmark::AddCustomContext("gpu", warptune::Device::cuda(0).info().name);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return bench::any_failed() ? 1 : 0;
}
