set(example_files ${PROJECT_BINARY_DIR}/share/warptune/examples)
file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS tiles/* ship/*)
foreach(name matmul.cu matmul.toml ${folders})
  configure_file(${name} ${example_files}/${name} COPYONLY)
endforeach()

# The examples write files, so their tests run in a folder that is not installed.
configure_file(matmul.cu matmul.cu COPYONLY)
foreach(name epilogue gemm matmul sum)
  add_executable(example-${name} ${name}.cpp)
  target_link_libraries(example-${name} PRIVATE warptune)
  install(TARGETS example-${name})
  add_test(NAME example.${name} COMMAND example-${name})
  set_tests_properties(example.${name} PROPERTIES ENVIRONMENT WARPTUNE_CACHE=${PROJECT_BINARY_DIR}/test-cache)
endforeach()

# Its script builds it as a user's project. This target is only for the linter.
add_executable(example-service EXCLUDE_FROM_ALL ship/service.cpp)
target_link_libraries(example-service PRIVATE warptune)
add_test(NAME example.ship COMMAND bash ${example_files}/ship/ship.sh)
set_tests_properties(example.ship PROPERTIES ENVIRONMENT WARPTUNE_CACHE=${PROJECT_BINARY_DIR}/test-cache)
