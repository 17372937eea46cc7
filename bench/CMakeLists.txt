find_package(benchmark REQUIRED)
add_executable(warptune-bench comparison.cpp compile.cpp harness.cpp launch.cpp launch_shipped.cpp main.cpp
                              new_process.cpp nvrtc.cpp prefill.cpp rows.cpp start.cpp tuning.cpp
                              ${PROJECT_SOURCE_DIR}/tests/support/allocation_count.cpp)
target_link_libraries(warptune-bench PRIVATE warptune raw_driver benchmark::benchmark)
target_compile_definitions(warptune-bench PRIVATE CUDA_LIBRARY_DIR="${CUDA_INCLUDE_DIR}/../lib64")

if(EXISTS ${CUDA_INCLUDE_DIR}/cublasLt.h)
  target_sources(warptune-bench PRIVATE cublaslt.cpp gemm.cpp)
  target_compile_definitions(warptune-bench PRIVATE WARPTUNE_HAS_CUBLAS)
else()
  message(STATUS "No cuBLAS headers, so warptune-bench is built without the GEMM families")
endif()

find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDA_INCLUDE_DIR})
find_path(CUDNN_FRONTEND_INCLUDE_DIR cudnn_frontend.h HINTS ${PROJECT_BINARY_DIR}/cudnn-frontend/include)
if(CUDNN_INCLUDE_DIR AND CUDNN_FRONTEND_INCLUDE_DIR)
  target_sources(warptune-bench PRIVATE attention.cpp cudnn.cpp)
  target_include_directories(warptune-bench SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR} ${CUDNN_FRONTEND_INCLUDE_DIR})
  target_compile_definitions(warptune-bench PRIVATE WARPTUNE_HAS_CUDNN NV_CUDNN_FRONTEND_USE_DYNAMIC_LOADING
                                                    CUDNN_FRONTEND_SKIP_JSON_LIB)
  # Only the GPU is timed, and optimising the front end takes minutes.
  set_source_files_properties(cudnn.cpp PROPERTIES COMPILE_OPTIONS -O0)
else()
  message(STATUS "No headers of cuDNN or its front end, so warptune-bench is built without the attention family")
endif()

warptune_compile_together(warptune-bench)
install(TARGETS warptune-bench RUNTIME DESTINATION bin COMPONENT tuning)
