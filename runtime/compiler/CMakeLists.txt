# The compiler helper links Clang, LLVM and lld statically, so that an install runs on a host without them.
# The archives are named directly, because LLVM's CMake targets would bring in its shared library.
function(is_llvm_22 result program)
  execute_process(COMMAND ${program} --version OUTPUT_VARIABLE version)
  if(NOT version MATCHES "^22\\.")
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config NAMES_PER_DIR HINTS /usr/lib/llvm-22/bin VALIDATOR is_llvm_22)
if(NOT LLVM_CONFIG)
  message(FATAL_ERROR "LLVM 22 was not found. ${PROJECT_SOURCE_DIR}/scripts/setup installs it, and docs/install.md lists "
                      "the packages. To run bundles only, set WARPTUNE_RUNTIME_ONLY.")
endif()
function(llvm_config result)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output)
  set(${result} ${output} PARENT_SCOPE)
endfunction()
llvm_config(llvm_include_dir --includedir)
llvm_config(llvm_library_dir --libdir)
llvm_config(llvm_bin_dir --bindir)
llvm_config(llvm_targets --targets-built)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(REMOVE_ITEM llvm_targets NVPTX AArch64)
else()
  list(REMOVE_ITEM llvm_targets NVPTX X86)
endif()
file(GLOB llvm_archives ${llvm_library_dir}/libclang[A-Z]*.a ${llvm_library_dir}/libLLVM*.a
     ${llvm_library_dir}/liblldELF.a ${llvm_library_dir}/liblldCommon.a)
set(unused_targets "")
foreach(target IN LISTS llvm_targets)
  list(FILTER llvm_archives EXCLUDE REGEX "libLLVM${target}[A-Za-z]*\\.a$")
  foreach(part TargetInfo Target TargetMC AsmPrinter AsmParser)
    list(APPEND unused_targets LINKER:--defsym=LLVMInitialize${target}${part}=warptune_unused_target)
  endforeach()
endforeach()
find_path(NVRTC_INCLUDE_DIR nvrtc.h PATHS ${CUDA_INCLUDE_DIR} ${cuda_wheels} PATH_SUFFIXES include NO_DEFAULT_PATH REQUIRED)
find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/compiler/host/")
add_executable(warptune-compiler ${sources})
warptune_compile_together(warptune-compiler BY_FOLDER)
target_include_directories(warptune-compiler SYSTEM PRIVATE ${llvm_include_dir} ${NVRTC_INCLUDE_DIR})
# The work is done inside LLVM, so optimising this glue further would only slow the build.
target_compile_options(warptune-compiler PRIVATE -O1 -fno-rtti -Wno-nonnull)
target_include_directories(warptune-compiler PRIVATE ../src)
target_link_libraries(warptune-compiler PRIVATE warptune_base ${llvm_archives} ${ZLIB_ARCHIVE} ${ZSTD_ARCHIVE}
                                                ${CMAKE_DL_LIBS})
target_link_options(warptune-compiler PRIVATE -B${llvm_bin_dir} -fuse-ld=lld -s LINKER:--gc-sections
                    ${unused_targets})
include(Wrap.cmake)
set(helper_dir ${PROJECT_BINARY_DIR}/libexec/warptune)
set_target_properties(warptune-compiler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${helper_dir})

# Compiled kernels are cached under the hash of the helper and of the library that it links into them.
set(resource_dir ${PROJECT_BINARY_DIR}/share/warptune)
# conda's omp.h is a link to another package's.
file(COPY ${llvm_library_dir}/clang/22/include DESTINATION ${resource_dir}/clang PATTERN omp.h EXCLUDE)
file(GLOB_RECURSE resources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS prelude/* host/*)
foreach(resource IN LISTS resources)
  configure_file(${resource} ${resource_dir}/${resource} COPYONLY)
endforeach()
if(WARPTUNE_CARRY_HEADERS)
  # The C++ library's, its part for this processor, and the C library's.
  foreach(header_and_folder cstdlib:c++ bits/c++config.h:c++ gnu/stubs.h:usr/include)
    string(REPLACE ":" ";" header_and_folder ${header_and_folder})
    list(POP_FRONT header_and_folder header folder)
    unset(found)
    find_path(found ${header} PATHS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES} NO_DEFAULT_PATH NO_CACHE REQUIRED)
    file(COPY ${found}/ DESTINATION ${resource_dir}/system/${folder})
  endforeach()
  install(DIRECTORY ${resource_dir}/system DESTINATION share/warptune COMPONENT tuning)
endif()
configure_file(../src/cpu/abi.hpp ${resource_dir}/host/abi.hpp COPYONLY)
configure_file(../base/device/launcher_abi.hpp ${resource_dir}/host/launcher_abi.hpp COPYONLY)
file(GLOB host_library RELATIVE ${PROJECT_BINARY_DIR} ${resource_dir}/host/*)
list(TRANSFORM host_library PREPEND ${PROJECT_BINARY_DIR}/ OUTPUT_VARIABLE host_library_paths)
add_custom_command(
  OUTPUT ${helper_dir}/warptune-compiler.sha256
  COMMAND ${CMAKE_COMMAND} -E sha256sum libexec/warptune/warptune-compiler ${host_library} >
          ${helper_dir}/warptune-compiler.sha256
  DEPENDS warptune-compiler ${host_library_paths}
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
add_custom_target(warptune_compiler_hash ALL DEPENDS ${helper_dir}/warptune-compiler.sha256)

install(TARGETS warptune-compiler RUNTIME DESTINATION libexec/warptune COMPONENT tuning)
install(FILES ${helper_dir}/warptune-compiler.sha256 DESTINATION libexec/warptune COMPONENT tuning)
