set(example_files ${PROJECT_BINARY_DIR}/share/warptune/examples)
foreach(name matmul.cu matmul.toml)
  configure_file(${name} ${example_files}/${name} COPYONLY)
endforeach()

# The examples write files, so their tests run in a folder that is not installed.
configure_file(matmul.cu matmul.cu COPYONLY)
foreach(name gemm matmul sum)
  add_executable(example-${name} ${name}.cpp)
  target_link_libraries(example-${name} PRIVATE warptune)
  install(TARGETS example-${name})
  add_test(NAME example.${name} COMMAND example-${name})
  set_tests_properties(example.${name} PROPERTIES ENVIRONMENT WARPTUNE_CACHE=${PROJECT_BINARY_DIR}/test-cache)
endforeach()
