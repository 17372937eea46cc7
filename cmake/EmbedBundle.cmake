# warptune_embed_bundle(TARGET NAME FILE) puts a bundle in a program or library, which can then say
#
#     #include "NAME.hpp"
#     warptune::Kernel kernel = warptune::Kernel::load(NAME());
#
# FILE may be the output of a custom command in the same folder.
function(warptune_embed_bundle target name file)
  if(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "warptune_embed_bundle: '${name}' becomes a function's name, so it must be an identifier")
  endif()
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  string(REGEX REPLACE "([\"\\\\])" "\\\\\\1" quoted "${file}")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/warptune-bundles/${target})
  file(CONFIGURE OUTPUT ${folder}/${name}.hpp @ONLY CONTENT [[
#pragma once

#include <cstddef>
#include <span>

std::span<const std::byte> @name@();
]])
  file(CONFIGURE OUTPUT ${folder}/${name}.cpp @ONLY CONTENT [[
#include "@name@.hpp"

#include "@name@.hash"

// The assembler reads the file, since a compiler takes minutes over an array of millions of numbers.
asm(R"warptune(
  .pushsection .rodata
  .globl warptune_@name@_begin, warptune_@name@_end
  .hidden warptune_@name@_begin, warptune_@name@_end
warptune_@name@_begin:
  .incbin "@quoted@"
warptune_@name@_end:
  .popsection
)warptune");

extern "C" __attribute__((visibility("hidden"))) const std::byte warptune_@name@_begin[], warptune_@name@_end[];

std::span<const std::byte> @name@() { return {warptune_@name@_begin, warptune_@name@_end}; }
]])
  # Compiler caches do not see what the assembler reads, so the source also includes the bundle's hash.
  file(CONFIGURE OUTPUT ${folder}/${name}.cmake @ONLY CONTENT [=[
file(SHA256 [[@file@]] hash)
file(WRITE [[@folder@/@name@.hash]] "static_assert(sizeof \"${hash}\" != 0);\n")
]=])
  add_custom_command(OUTPUT ${folder}/${name}.hash COMMAND ${CMAKE_COMMAND} -P ${folder}/${name}.cmake DEPENDS ${file} VERBATIM)
  target_sources(${target} PRIVATE ${folder}/${name}.cpp ${folder}/${name}.hash)
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
