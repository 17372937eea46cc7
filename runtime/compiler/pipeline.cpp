#include "pipeline.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <warptune/error.hpp>

#include "assembler.hpp"
#include "builtin_variables.hpp"
#include "codegen.hpp"
#include "cpu_target.hpp"
#include "frontend.hpp"
#include "nvptx_target.hpp"
#include "nvrtc.hpp"
#include "tile_library.hpp"

namespace warptune {
namespace {

void compile_into(CompileResponse& response, CompileRequest request) {
  Assembler assembler(request);
  llvm::LLVMContext context;
  capture_backend_errors(context);
  Translation translation = translate(request, context);
  response.dependencies = std::move(translation.dependencies);
  response.error_is_lasting = !translation.lacks_a_file;
  Binary& binary = response.binary;
  if (translation.kernel) {
    response.has_signature = true;
    binary.signature = translation.kernel->signature;
    binary.symbol = translation.kernel->symbol;
    binary.variables = translation.kernel->variables;
  }
  translation.diagnostics =
      lead_with_users_line(translation.diagnostics, request.resources + "/include/warptune/");
  if (!translation.kernel) throw CompileError(translation.diagnostics);
  binary.arch = request.arch;
  if (!request.nvrtc.empty()) {
    compile_with_nvrtc(request, translation.covered, binary, response.dependencies);
    read_tile_needs(binary);
    assembler.assemble(binary);
    for (Variable& variable : binary.variables) {
      if (binary.image.find(variable.symbol + '\0') == std::string::npos) variable.symbol.clear();
    }
    return;
  }
  if (!translation.module) throw CompileError(translation.diagnostics);
  binary.log = std::move(translation.diagnostics);
  binary.compiler = "LLVM " LLVM_VERSION_STRING;
  if (request.signature_only) return;
  keep_only(*translation.module, binary);
  read_tile_needs(*translation.module, binary);
  lower_builtin_variables(*translation.module);
  if (request.arch == "cpu") {
    compile_for_cpu(*translation.module, request, binary);
  } else {
    compile_for_gpu(*translation.module, *translation.kernel, request, binary);
    assembler.assemble(binary);
  }
}

}  // namespace

CompileResponse handle(const CompileRequest& request) {
  CompileResponse response;
  try {
    compile_into(response, request);
  } catch (const CompileError& error) {
    response.error = error.what();
  } catch (const std::exception& error) {
    // The host's fault, not the source's: a tool that was killed, or a full disk.
    response.error = error.what();
    response.error_is_lasting = false;
  }
  while (response.error.ends_with('\n')) response.error.pop_back();
  return response;
}

}  // namespace warptune
