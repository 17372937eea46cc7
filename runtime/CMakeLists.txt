# What the library and the compiler helper both need.
file(GLOB base_sources CONFIGURE_DEPENDS base/system/*.cpp base/cache/*.cpp)
add_library(warptune_base OBJECT ${base_sources} base/device/target.cpp src/compile/dependencies.cpp src/compile/protocol.cpp src/dtype.cpp)
target_include_directories(warptune_base PUBLIC include base PRIVATE src ${XXHASH_INCLUDE_DIR})
target_compile_definitions(warptune_base PRIVATE WARPTUNE_VERSION="${PROJECT_VERSION}")
target_link_libraries(warptune_base PUBLIC Boost::headers fmt::fmt-header-only Threads::Threads
                      PRIVATE nlohmann_json::nlohmann_json)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS base/device/*.cpp src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(device/target|compile/dependencies|compile/protocol|src/dtype).cpp$")
add_library(warptune_runtime OBJECT ${sources})
target_include_directories(warptune_runtime PRIVATE src)
target_include_directories(warptune_runtime SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_link_libraries(warptune_runtime PUBLIC warptune_base warptune_cuda_headers PRIVATE Boost::context ${CMAKE_DL_LIBS})
warptune_compile_together(warptune_base)
warptune_compile_together(warptune_runtime)

# These switch stacks, which the sanitizers cannot follow.
set_source_files_properties(src/cpu/block_runner.cpp src/cpu/fibers.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

if(WARPTUNE_COMPILER_FROM)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/warptune ${PROJECT_BINARY_DIR}/share/warptune)
  foreach(part libexec/warptune/warptune-compiler libexec/warptune/warptune-compiler.sha256 share/warptune/clang
               share/warptune/host share/warptune/prelude share/warptune/system)
    file(CREATE_LINK ${WARPTUNE_COMPILER_FROM}/${part} ${PROJECT_BINARY_DIR}/${part} SYMBOLIC)
  endforeach()
  add_custom_target(warptune_compiler_hash)
elseif(NOT WARPTUNE_RUNTIME_ONLY)
  add_subdirectory(compiler)
endif()
