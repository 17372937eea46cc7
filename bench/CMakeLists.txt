find_package(benchmark REQUIRED)
add_executable(warptune-bench compile.cpp harness.cpp launch.cpp main.cpp nvrtc.cpp start.cpp tuning.cpp)
target_link_libraries(warptune-bench PRIVATE warptune raw_driver benchmark::benchmark)

if(EXISTS ${CUDA_INCLUDE_DIR}/cublas_v2.h)
  target_sources(warptune-bench PRIVATE cublas.cpp gemm.cpp)
  target_compile_definitions(warptune-bench PRIVATE WARPTUNE_HAS_CUBLAS CUDA_LIBRARY_DIR="${CUDA_INCLUDE_DIR}/../lib64")
else()
  message(STATUS "No cuBLAS headers, so warptune-bench is built without the gemm_bf16 family")
endif()

install(TARGETS warptune-bench)
# Debian has Google Benchmark only as a shared library, so the package carries it.
get_target_property(benchmark_type benchmark::benchmark TYPE)
if(benchmark_type STREQUAL SHARED_LIBRARY)
  install(IMPORTED_RUNTIME_ARTIFACTS benchmark::benchmark LIBRARY DESTINATION lib)
endif()
