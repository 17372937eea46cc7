#include "nvcc.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/StringSaver.h>

#include <algorithm>
#include <filesystem>
#include <warptune/error.hpp>

#include "kernel_name.hpp"
#include "launcher_target.hpp"
#include "nvidia_compilers.hpp"
#include "system/digest.hpp"
#include "system/files.hpp"
#include "system/process.hpp"

namespace warptune {
namespace {

std::vector<std::string> nvcc_command(const CompileRequest& request, const std::string& folder) {
  // The cache knows nothing of nvcc's variables, so they are emptied.
  std::vector<std::string> command{"/usr/bin/env",
                                   "-C",
                                   folder,
                                   "TMPDIR=" + folder,
                                   "NVCC_APPEND_FLAGS=",
                                   "NVCC_PREPEND_FLAGS=",
                                   request.tool,
                                   "source.cu",
                                   "--ptx",
                                   "-o",
                                   "source.ptx",
                                   "-MD",
                                   "-MF",
                                   "source.d",
                                   "--expt-relaxed-constexpr",
                                   "--extended-lambda",
                                   "--frandom-seed=1",
                                   "-I" + std::filesystem::path(request.path).parent_path().string() + "/."};
  if (request.is_launcher) command.emplace_back("-DWARPTUNE_LAUNCHER");
  std::ranges::copy(common_options(request), std::back_inserter(command));
  return command;
}

/// nvcc cannot be asked for a symbol, so the source is given a variable that holds the address.
std::string probe(std::size_t number, const std::string& name) {
  return "__device__ const void* __warptune_probe_" + std::to_string(number) + " = (const void*)" +
         address_of(name) + ";\n";
}

/// Takes the probe out again: it would keep what it points to alive.
std::string take_probe(std::size_t number, std::string& ptx) {
  const std::string start = " __warptune_probe_" + std::to_string(number) + " = ";
  const std::size_t at = ptx.find(start);
  if (at == std::string::npos) throw Error("nvcc did not tell a symbol");
  const std::size_t end = ptx.find(';', at);
  llvm::StringRef value = llvm::StringRef(ptx).slice(at + start.size(), end);
  if (value.consume_front("generic(")) value.consume_back(")");
  std::string symbol = value.str();
  const std::size_t line = ptx.rfind('\n', at);
  ptx.erase(line, end + 1 - line);
  return symbol;
}

/// The two compilers mangle private names differently, but those read the same.
std::string find_kernel(const std::string& clangs_symbol, llvm::StringRef ptx) {
  const std::string wanted = llvm::demangle(clangs_symbol);
  for (llvm::StringRef rest = ptx; !(rest = rest.split(".entry ").second).empty();) {
    const llvm::StringRef symbol =
        rest.take_until([](char letter) { return letter == '(' || letter == '\n'; });
    if (symbol == clangs_symbol || llvm::demangle(symbol) == wanted) return symbol.str();
  }
  throw CompileError("the launcher's host side is Clang's, and nvcc made no kernel of the name " + wanted +
                     "; it needs the compiler llvm");
}

/// Private names hold a hash of the temporary folder, and the same source must give the same code.
void clear_path_hashes(std::string& ptx) {
  constexpr std::size_t digits = 8;
  for (const std::string_view prefix : {"_GLOBAL__N__", "_INTERNAL_"}) {
    for (std::size_t at = 0; (at = ptx.find(prefix, at)) != std::string::npos;) {
      at += prefix.size();
      if (ptx.find("_9_source_cu_", at) == at + digits) ptx.replace(at, digits, digits, '0');
    }
  }
}

/// The list is a Makefile's rule, whose words are escaped as a shell's are.
void add_dependencies(const std::string& rule, std::vector<Dependency>& dependencies) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(rule, saver, words);
  for (const std::string path : words) {
    if (!path.starts_with('/') || std::ranges::count(dependencies, path, &Dependency::path) != 0) continue;
    if (const auto bytes = try_read_file(path))
      dependencies.push_back({.path = path, .digest = digest(*bytes)});
  }
}

}  // namespace

void compile_with_nvcc(const CompileRequest& request, std::size_t covered, Binary& binary,
                       std::vector<Dependency>& dependencies) {
  std::string source = source_for(request, covered, "nvcc.cuh") + "\n\n#line 1 \"kernel name\"\n";
  const std::size_t variables = binary.variables.size();
  for (std::size_t index = 0; index < variables; ++index)
    source += probe(index, binary.variables[index].declaration.name);
  // The defines are in force, so only the name as it was given is sure to be read rightly.
  source += request.is_launcher
                ? launcher_entry(request)
                : probe(variables, needs_resolving(request.name) ? request.name : binary.signature.name);

  llvm::SmallString<128> made;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("warptune-nvcc", made))
    throw Error("nvcc needs a temporary folder: " + error.message());
  const std::string folder = made.str().str();
  const llvm::scope_exit remove([&] {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  });
  write_file(folder + "/source.cu", source);
  const Descriptor log = Descriptor::in_memory();
  const std::string failure =
      Process(nvcc_command(request, folder), {Descriptor::in_memory().get(), log.get(), log.get()}).wait();
  binary.log = read_file(log.path());
  const std::optional<std::string> rule = try_read_file(folder + "/source.d");
  if (rule) add_dependencies(*rule, dependencies);
  if (!failure.empty()) {
    // Only a mistake in the source may be cached, and only with the list of files that could mend it.
    if (rule && binary.log.find("detected in the compilation") != std::string::npos)
      throw CompileError(binary.log);
    throw Error(binary.log.empty() ? "nvcc ended with " + failure : binary.log);
  }

  binary.compiler = "nvcc";
  binary.ptx = read_file(folder + "/source.ptx");
  clear_path_hashes(binary.ptx);
  for (std::size_t index = 0; index < variables; ++index)
    binary.variables[index].symbol = take_probe(index, binary.ptx);
  for (std::string& kernel : binary.kernels) kernel = find_kernel(kernel, binary.ptx);
  binary.symbol = request.is_launcher ? binary.kernels.front() : take_probe(variables, binary.ptx);
  for (const std::string& kernel : kernels_of(binary)) limit_registers(request, kernel, binary.ptx);
}

}  // namespace warptune
