# What the library and the compiler helper both need.
add_library(
  warptune_base OBJECT
  src/cache/cache.cpp src/cache/upkeep.cpp src/compile/dependencies.cpp src/compile/protocol.cpp src/dtype.cpp src/suggest.cpp
  src/system/descriptor.cpp src/system/digest.cpp src/system/environment.cpp src/system/files.cpp
  src/system/log.cpp src/system/process.cpp)
target_include_directories(warptune_base PUBLIC include src PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(warptune_base PRIVATE WARPTUNE_VERSION="${PROJECT_VERSION}")
target_link_libraries(warptune_base PUBLIC Boost::headers fmt::fmt-header-only Threads::Threads
                      PRIVATE nlohmann_json::nlohmann_json)

add_library(
  warptune_runtime OBJECT
  src/buffer.cpp src/compile/build.cpp src/compile/cubin_reader.cpp src/compile/helper_pool.cpp
  src/compile/keep.cpp src/compile/request.cpp src/installation.cpp src/resources.cpp
  src/compile/ptx_reader.cpp src/compile/ready_made.cpp src/compile/toolchain.cpp src/config.cpp
  src/cpu/block_runner.cpp src/cpu/cpu_backend.cpp src/cpu/cpu_module.cpp src/cpu/device_printf.cpp
  src/cpu/fibers.cpp src/cpu/host.cpp src/cuda/contexts.cpp src/cuda/cuda_backend.cpp src/cuda/cuda_module.cpp
  src/cuda/driver.cpp src/cuda/tensor_map.cpp src/device.cpp src/memory.cpp src/module.cpp src/packing.cpp
  src/source.cpp src/struct_check.cpp src/system/thread_pool.cpp src/value.cpp)
target_link_libraries(warptune_runtime PUBLIC warptune_base warptune_cuda_headers PRIVATE Boost::context ${CMAKE_DL_LIBS})
warptune_compile_by_folder(warptune_base)
warptune_compile_by_folder(warptune_runtime)

# These switch stacks, which the sanitizers cannot follow.
set_source_files_properties(src/cpu/block_runner.cpp src/cpu/fibers.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

if(WARPTUNE_COMPILER_FROM)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/warptune ${PROJECT_BINARY_DIR}/share/warptune)
  foreach(part libexec/warptune/warptune-compiler libexec/warptune/warptune-compiler.sha256 share/warptune/clang
               share/warptune/host share/warptune/prelude)
    file(CREATE_LINK ${WARPTUNE_COMPILER_FROM}/${part} ${PROJECT_BINARY_DIR}/${part} SYMBOLIC)
  endforeach()
  add_custom_target(warptune_compiler_hash)
elseif(NOT WARPTUNE_RUNTIME_ONLY)
  add_subdirectory(compiler)
endif()
