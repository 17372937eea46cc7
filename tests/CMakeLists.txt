find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)
find_path(RAPIDCHECK_INCLUDE_DIR rapidcheck.h REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(fuzz/target.cpp|support/fixtures.cpp|(policy|driver)/.*)$")
# The sanitizers' scripts build only these files of tests.
if(WARPTUNE_TEST_FILES)
  list(FILTER sources EXCLUDE REGEX "_test.cpp$")
  list(APPEND sources ${WARPTUNE_TEST_FILES})
endif()
add_library(test_fixtures OBJECT support/fixtures.cpp)
target_include_directories(test_fixtures PUBLIC . ${public_include_dirs})
target_link_libraries(test_fixtures PUBLIC GTest::gmock Boost::headers)
# The time goes into the library and the kernels, so optimising the tests would only slow the build.
target_compile_options(test_fixtures PUBLIC -O0)

add_executable(warptune-tests ${sources})
warptune_compile_together(warptune-tests BY_FOLDER)
target_include_directories(warptune-tests SYSTEM PRIVATE ${RAPIDCHECK_INCLUDE_DIR} ${DLPACK_INCLUDE_DIR})
# For the header-only parts that react to what no test can cause, such as a throttled GPU.
target_include_directories(warptune-tests PRIVATE ${PROJECT_SOURCE_DIR}/autotune/src)
target_include_directories(warptune-tests SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(warptune-tests PRIVATE warptune warptune-c raw_driver test_fixtures ${RAPIDCHECK_LIBRARY}
                                             nlohmann_json::nlohmann_json benchmark::benchmark)
# Their references are sums of a billion terms.
set_source_files_properties(kernels/array.cpp kernels/attention_test.cpp kernels/gemm_test.cpp PROPERTIES COMPILE_OPTIONS -O1)
include(${PROJECT_SOURCE_DIR}/cmake/Fragments.cmake)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
# Its blocks are whole programs, which python/test_manual.py builds.
list(FILTER pages EXCLUDE REGEX "/tutorial.md$")
warptune_extract_fragments(${CMAKE_CURRENT_SOURCE_DIR}/manual_test.cpp ${pages})
install(TARGETS warptune-tests RUNTIME DESTINATION bin COMPONENT tests EXCLUDE_FROM_ALL)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/warptune/test-data ${PROJECT_BINARY_DIR}/share/warptune/examples
        DESTINATION share/warptune COMPONENT tests EXCLUDE_FROM_ALL)

# These reach into the library, to script its runners and to ask its policy, so they link its objects.
file(GLOB policy_sources CONFIGURE_DEPENDS policy/*.cpp)
add_executable(warptune-policy-tests ${policy_sources})
warptune_compile_together(warptune-policy-tests)
target_include_directories(warptune-policy-tests PRIVATE ${PROJECT_SOURCE_DIR}/autotune/src)
target_link_libraries(warptune-policy-tests PRIVATE warptune_base warptune_runtime warptune_autotune test_fixtures
                                                    nlohmann_json::nlohmann_json)
add_dependencies(warptune-policy-tests warptune)
install(TARGETS warptune-policy-tests RUNTIME DESTINATION bin COMPONENT tests EXCLUDE_FROM_ALL)

# These link a stand-in under the driver's name, which the library then finds loaded. No other program sees it.
add_library(stand-in-driver SHARED driver/stand_in.cpp)
target_link_libraries(stand-in-driver PUBLIC warptune_cuda_headers PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(stand-in-driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand-in)
add_executable(warptune-driver-tests driver/gpus_test.cpp)
target_link_libraries(warptune-driver-tests PRIVATE warptune stand-in-driver test_fixtures)

# scripts/fuzz builds this, with Clang.
add_executable(warptune-fuzz EXCLUDE_FROM_ALL fuzz/parsers.cpp fuzz/target.cpp)
target_include_directories(warptune-fuzz PRIVATE .)
target_link_libraries(warptune-fuzz PRIVATE warptune_base warptune_runtime warptune_autotune)
target_link_options(warptune-fuzz PRIVATE -fsanitize=fuzzer)

file(GLOB_RECURSE data RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/data CONFIGURE_DEPENDS data/*)
foreach(name IN LISTS data)
  configure_file(data/${name} ${PROJECT_BINARY_DIR}/share/warptune/test-data/${name} COPYONLY)
endforeach()

include(GoogleTest)
set(properties TIMEOUT 600 ENVIRONMENT WARPTUNE_TEST_PRELUDES=${PROJECT_BINARY_DIR}/test-cache/preludes)
# The tests that read the clock run alone, and so do those that use a GPU, where each would find the others at work.
set(alone "Timing.*:Worker.*:*/cuda:Cuda.*:Hopper.*:Gpu*:Contention.*")
foreach(program warptune-tests warptune-policy-tests warptune-driver-tests)
  gtest_discover_tests(${program} NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST TEST_FILTER -${alone} PROPERTIES ${properties})
  gtest_discover_tests(${program} NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST TEST_FILTER ${alone}
                       PROPERTIES ${properties} RUN_SERIAL ON)
endforeach()

find_program(PYTHON python3 REQUIRED)
add_test(NAME KillsLeaveTheCacheWhole COMMAND ${PYTHON} ${PROJECT_SOURCE_DIR}/scripts/kill_test.py
                                              --program $<TARGET_FILE:warptune_cli> --kills 60 --seed 1)
add_test(NAME FoldersDependOneWay COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-layers)
add_test(NAME OnlyThePublicApiIsExported COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-exports $<TARGET_FILE:warptune>)

list(TRANSFORM public_include_dirs PREPEND -I OUTPUT_VARIABLE includes)
add_test(NAME HanasMacrosCanBeLeftOut COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-hana ${CMAKE_CXX_COMPILER} ${includes} -I${HANA_INCLUDE_DIR})

# Kernel authors include the headers in .cu files too.
find_program(NVCC nvcc PATHS ${CUDA_INCLUDE_DIR}/../bin NO_DEFAULT_PATH)
if(NVCC AND EXISTS ${CUDA_INCLUDE_DIR}/../nvvm/bin/cicc)
  add_test(NAME HeadersCompileUnderNvcc COMMAND ${NVCC} -x cu -std=c++20 -Werror all-warnings ${includes}
                                                -c ${PROJECT_SOURCE_DIR}/examples/gemm.cpp -o nvcc.o)
endif()
