#include "pipeline.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <warptune/error.hpp>

#include <algorithm>
#include <utility>
#include "assembler.hpp"
#include "builtin_variables.hpp"
#include "codegen.hpp"
#include "cpu_target.hpp"
#include "frontend.hpp"
#include "kernel_name.hpp"
#include "launcher_target.hpp"
#include "local_tensor_maps.hpp"
#include "nvcc.hpp"
#include "nvptx_target.hpp"
#include "nvrtc.hpp"
#include "shared_variables.hpp"
#include "tile_library.hpp"

namespace warptune {
namespace {

/// One run of Clang. Throws unless it gave the signature.
Translation read_source(CompileRequest& request, llvm::LLVMContext& context, CompileResponse& response) {
  Translation translation = translate(request, context);
  if (!translation.kernel && request.compiler == "nvcc") {
    // A source may hide its kernel from other compilers, or refuse them outright.
    CompileRequest disguised = request;
    disguised.headers.insert(0, "#define __NVCC__ 1\n");
    disguised.signature_only = !request.for_host;
    if (Translation second = translate(disguised, context); second.kernel) {
      translation = std::move(second);
      translation.covered -= std::min(translation.covered, disguised.headers.size() - request.headers.size());
    }
  }
  std::ranges::move(translation.dependencies, std::back_inserter(response.dependencies));
  response.error_is_lasting = !translation.lacks_a_file;
  translation.diagnostics =
      lead_with_users_line(translation.diagnostics, request.resources + "/include/warptune/");
  if (!translation.kernel) throw CompileError(translation.diagnostics);
  if (!std::exchange(response.has_signature, true)) {
    response.binary.signature = translation.kernel->signature;
    response.binary.symbol = translation.kernel->symbol;
    response.binary.variables = translation.kernel->variables;
  }
  return translation;
}

void compile_with_llvm(Translation& translation, const CompileRequest& request,
                       std::vector<std::string> kept_variables, Binary& binary) {
  if (!translation.module) throw CompileError(translation.diagnostics);
  llvm::Module& module = *translation.module;
  binary.log = std::move(translation.diagnostics);
  if (request.signature_only) return;
  keep_only(module, binary, std::move(kept_variables));
  if (request.shares_variables) reach_variables_by_address(module, binary);
  read_tile_needs(module, binary);
  lower_builtin_variables(module);
  (request.target().is_host() ? compile_for_cpu : compile_for_gpu)(module, request, binary);
}

void compile_into(CompileResponse& response, CompileRequest request) {
  Assembler assembler(request);
  llvm::LLVMContext context;
  capture_backend_errors(context);
  Binary& binary = response.binary;
  binary.arch = request.arch;
  binary.compiler = "LLVM " LLVM_VERSION_STRING;
  Translation translation;
  std::vector<std::string> named_by_launcher;
  if (request.is_launcher) {
    request.for_host = true;
    translation = read_source(request, context, response);
    if (!translation.module) throw CompileError(translation.diagnostics);
    named_by_launcher = compile_launcher(*translation.module, request, binary);
    request.for_host = false;
    if (binary.kernels.empty()) {
      for (Variable& variable : binary.variables) variable.symbol.clear();
      return;
    }
    binary.symbol = binary.kernels.front();
  }
  if (!request.is_launcher || request.compiler == "llvm")
    translation = read_source(request, context, response);

  if (request.compiler == "llvm") {
    compile_with_llvm(translation, request, std::move(named_by_launcher), binary);
  } else {
    (request.compiler == "nvcc" ? compile_with_nvcc : compile_with_nvrtc)(request, translation.covered,
                                                                          binary, response.dependencies);
    for (const std::string& kernel : kernels_of(binary)) refuse_local_tensor_maps(binary.ptx, kernel);
    if (request.shares_variables) reach_variables_by_address(binary);
    read_tile_needs(binary);
  }
  if (request.signature_only || request.target().is_host()) return;
  assembler.assemble(binary);
  for (Variable& variable : binary.variables) {
    if (request.compiler != "llvm" && binary.image.find(variable.symbol + '\0') == std::string::npos)
      variable.symbol.clear();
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
