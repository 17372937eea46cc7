cmake_minimum_required(VERSION 3.25)
project(warptune VERSION 0.2.0 DESCRIPTION "GPU kernels that tune themselves" LANGUAGES CXX)

include(CMakeDependentOption)
option(WARPTUNE_RUNTIME_ONLY "Build only the library, which runs bundles and needs no LLVM" OFF)
cmake_dependent_option(WARPTUNE_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL}
                       "NOT WARPTUNE_RUNTIME_ONLY" OFF)
cmake_dependent_option(WARPTUNE_BUILD_BENCH "Build warptune-bench" ${PROJECT_IS_TOP_LEVEL} "NOT WARPTUNE_RUNTIME_ONLY" OFF)
option(WARPTUNE_PRECOMPILE "Compile the shipped kernels' pretuned winners, if there is a toolkit" ON)
set(WARPTUNE_UNITY folder CACHE STRING "Which sources are compiled as one: those of a folder, of a target, or OFF")
option(WARPTUNE_CARRY_HEADERS "Package the C and C++ headers of a compiler that has a sysroot, for hosts with none" OFF)
option(WARPTUNE_WERROR "Treat warnings as errors" OFF)
set(WARPTUNE_COMPILER_FROM "" CACHE PATH "Another build tree, whose compiler helper this one uses")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/EmbedBundle.cmake)
include(cmake/Unity.cmake)

set(public_include_dirs runtime/include autotune/include kernels/include)
list(TRANSFORM public_include_dirs PREPEND ${PROJECT_SOURCE_DIR}/)

add_subdirectory(runtime)
add_subdirectory(autotune)
add_subdirectory(kernels)

add_library(warptune SHARED)
add_library(warptune::warptune ALIAS warptune)
target_link_libraries(warptune PRIVATE warptune_base warptune_runtime warptune_autotune warptune_kernels)
target_include_directories(warptune INTERFACE "$<BUILD_INTERFACE:${public_include_dirs}>" $<INSTALL_INTERFACE:include>)
target_include_directories(warptune SYSTEM INTERFACE $<BUILD_INTERFACE:${HANA_INCLUDE_DIR}>
                                                     $<INSTALL_INTERFACE:include/warptune/third_party>)
target_compile_features(warptune PUBLIC cxx_std_20)
# Set directly, since target_compile_features wants the language enabled here.
set_property(TARGET warptune APPEND PROPERTY INTERFACE_COMPILE_FEATURES cuda_std_20)
# The library keeps threads and driver objects for the life of the process, so it must never be unloaded.
target_link_options(warptune PRIVATE LINKER:--no-undefined,--gc-sections,--exclude-libs,ALL,-z,nodelete,-Bsymbolic-functions
                                     LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
# Options are structs that grow, so each minor release has a binary interface of its own.
set_target_properties(warptune PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                                          LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)

add_subdirectory(c)

if(NOT WARPTUNE_RUNTIME_ONLY)
  add_dependencies(warptune warptune_compiler_hash)

  add_executable(warptune-worker autotune/worker/main.cpp)
  target_link_libraries(warptune-worker PRIVATE warptune)
  set_target_properties(warptune-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/warptune
                                                   INSTALL_RPATH "$ORIGIN/../../lib")
  install(TARGETS warptune-worker RUNTIME DESTINATION libexec/warptune COMPONENT tuning)

  add_subdirectory(cli)
  add_dependencies(warptune_cli warptune-worker)
  if(WARPTUNE_PRECOMPILE AND NOT CMAKE_CROSSCOMPILING)
    include(kernels/Precompile.cmake)
  endif()
endif()
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(python)
endif()

if(WARPTUNE_BUILD_BENCH OR WARPTUNE_BUILD_TESTS)
  add_library(raw_driver INTERFACE)
  target_include_directories(raw_driver INTERFACE tests)
  target_link_libraries(raw_driver INTERFACE warptune_cuda_headers ${CMAKE_DL_LIBS})
endif()
# The programs below start threads, which need a library of their own before glibc 2.34.
link_libraries(Threads::Threads)
if(WARPTUNE_BUILD_BENCH)
  add_subdirectory(bench)
endif()
if(WARPTUNE_BUILD_TESTS)
  enable_language(C)
  set(CMAKE_C_STANDARD 99)
  set(CMAKE_C_EXTENSIONS OFF)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
include(cmake/Package.cmake)
