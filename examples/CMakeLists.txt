set(example_files ${PROJECT_BINARY_DIR}/share/warptune/examples)
file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS tiles/* ship/*)
foreach(name cub.cu matmul.cu matmul.toml ${folders})
  configure_file(${name} ${example_files}/${name} COPYONLY)
endforeach()

# The examples write files, so their tests run in a folder that is not installed.
configure_file(cub.cu cub.cu COPYONLY)
configure_file(matmul.cu matmul.cu COPYONLY)
configure_file(matmul.toml matmul.toml COPYONLY)
foreach(name benchmark cub epilogue gemm matmul sum)
  add_executable(example-${name} ${name}.cpp)
  target_link_libraries(example-${name} PRIVATE warptune)
  install(TARGETS example-${name} RUNTIME DESTINATION bin COMPONENT tests EXCLUDE_FROM_ALL)
  add_test(NAME example.${name} COMMAND example-${name})
  set_tests_properties(example.${name} PROPERTIES ENVIRONMENT WARPTUNE_CACHE=${PROJECT_BINARY_DIR}/test-cache)
endforeach()
find_package(benchmark REQUIRED)
target_link_libraries(example-benchmark PRIVATE benchmark::benchmark)
set_tests_properties(example.benchmark PROPERTIES PASS_REGULAR_EXPRESSION "matmul/M=128,N=128,K=128.*TFLOP/s=.*vs_default=")

add_executable(example-c c/scale.c)
target_link_libraries(example-c PRIVATE warptune::c)
target_compile_options(example-c PRIVATE -Wpedantic)
add_test(NAME example.c COMMAND example-c)
set_tests_properties(example.c PROPERTIES ENVIRONMENT WARPTUNE_CACHE=${PROJECT_BINARY_DIR}/test-cache PASS_REGULAR_EXPRESSION "^2 4 6")

# Its script builds it as a user's project. This target is only for the linter.
add_executable(example-service EXCLUDE_FROM_ALL ship/service.cpp)
target_link_libraries(example-service PRIVATE warptune)
add_test(NAME example.ship COMMAND bash ${example_files}/ship/ship.sh)
set_tests_properties(example.ship PROPERTIES ENVIRONMENT WARPTUNE_CACHE=${PROJECT_BINARY_DIR}/test-cache)

# Likewise, with a header in place of the one that embedding its bundle makes.
add_executable(example-softmax EXCLUDE_FROM_ALL triton/softmax.cpp)
file(CONFIGURE OUTPUT softmax_bundle.hpp CONTENT "#include <span>\nstd::span<const std::byte> softmax_bundle();\n")
target_include_directories(example-softmax SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(example-softmax PRIVATE warptune)

# Likewise. The Python tests build and run it.
add_executable(example-llama EXCLUDE_FROM_ALL llama/llama.cpp)
target_link_libraries(example-llama PRIVATE warptune nlohmann_json::nlohmann_json)
