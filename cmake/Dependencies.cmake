# Each of these is header-only or linked statically, so that a package needs none of them on its host.
option(Boost_USE_STATIC_LIBS "Off where Boost has none, as conda's. The package then carries the shared one" ON)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
get_target_property(HANA_INCLUDE_DIR Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
find_package(Threads REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(ZLIB_ARCHIVE libz.a REQUIRED)

# Only headers are taken from the toolkit. The driver is loaded at run time, and no CUDA runtime is linked.
find_program(PTXAS ptxas)
if(PTXAS)
  file(REAL_PATH ${PTXAS} ptxas_path)
  cmake_path(GET ptxas_path PARENT_PATH cuda_bin_dir)
endif()
# Under pip, the prefixes include the folder that has NVIDIA's wheel of these headers.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nvidia/cu13 OUTPUT_VARIABLE cuda_wheels)
find_path(CUDA_INCLUDE_DIR cuda.h
          PATHS ENV CUDA_HOME ${PROJECT_BINARY_DIR}/cuda ${cuda_bin_dir}/.. /usr/local/cuda ${cuda_wheels}
          PATH_SUFFIXES include NO_DEFAULT_PATH)
if(NOT CUDA_INCLUDE_DIR)
  message(FATAL_ERROR "cuda.h was not found. Set CUDA_HOME to a toolkit, or CUDA_INCLUDE_DIR to the folder that has it.")
endif()
add_library(warptune_cuda_headers INTERFACE)
target_include_directories(warptune_cuda_headers SYSTEM INTERFACE ${CUDA_INCLUDE_DIR})
