#include "binary/build.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <warptune/error.hpp>

#include <regex>
#include "cache/cache.hpp"
#include "compile/dependencies.hpp"
#include "compile/helper_pool.hpp"
#include "compile/keep.hpp"
#include "compile/precompiled.hpp"
#include "compile/ready_made.hpp"
#include "compile/request.hpp"
#include "compile/toolchain.hpp"
#include "system/environment.hpp"
#include "system/log.hpp"

namespace warptune {
namespace {

Build to_build(CompileResponse response, bool compiled_now) {
  response.binary.compiled_now = compiled_now;
  return {.binary = response.has_signature ? std::make_shared<Binary>(std::move(response.binary)) : nullptr,
          .error = std::move(response.error),
          .compiled_now = compiled_now,
          .source_is_at_fault = response.error_is_lasting};
}

std::string outcome_text(const CompileResponse& response) {
  if (!response.error.empty()) return ", with errors";
  return response.binary.resources.registers != 0 ? ": " + response.binary.resources.to_string() : "";
}

/// The signature is Clang's, and a source can show each compiler other types.
void check_against_ptx(const CompileRequest& request, CompileResponse& response) {
  if (request.compiler == "llvm" || request.is_launcher || !response.error.empty()) return;
  const std::vector<Parameter>& declared = response.binary.signature.parameters;
  const Signature compiled = read_ready_made(response.binary.ptx, response.binary.symbol).signature;
  if (std::ranges::equal(declared, compiled.parameters, {}, &Parameter::size, &Parameter::size)) return;
  response.error =
      fmt::format("{}: {} gives its parameters other sizes than Clang does; declare them alike for both",
                  response.binary.signature.name, compiler_title(request.compiler));
}

std::optional<Build> find_ahead_of_time(const CompileRequest& request, const CompileOptions& options,
                                        const Precompiled& precompiled) {
  if (precompiled.folder.empty() || precompiled.use == Precompiled::Use::write) return std::nullopt;
  std::optional<CompileResponse> response = find_precompiled(precompiled.folder, request);
  if (!response) return std::nullopt;
  if (log_enabled()) {
    log(fmt::format("found {} [{}] for {} precompiled", response->binary.signature.name,
                    options.defines.to_string(), request.arch));
  }
  return to_build(std::move(*response), false);
}

Build find_or_compile(const CompileRequest& request, const CompileOptions& options,
                      const Precompiled& precompiled) {
  const std::string name = "binaries/" + digest_of(request);
  const auto start = std::chrono::steady_clock::now();
  CompileResponse response;
  const bool is_cached = Cache::standard().find(name, [&](const std::string& entry) {
    response = decode_response(entry);
    relocate(response.dependencies, request);
    return are_current(response.dependencies);
  });
  if (!is_cached && precompiled.use == Precompiled::Use::never_compile)
    return {.binary = nullptr, .error = "it has not been compiled"};
  if (!is_cached) response = compile_in_helper(request, options.time_limit);
  if (!is_cached) check_against_ptx(request, response);
  if (log_enabled()) {
    log(fmt::format(
        "{} {} [{}] for {} with {} in {:.0f} ms{}", is_cached ? "found" : "compiled",
        response.binary.signature.name, options.defines.to_string(), request.arch,
        compiler_title(request.compiler),
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count(),
        outcome_text(response)));
  }
  if (precompiled.use == Precompiled::Use::write && response.error.empty() && request.compiler == "llvm")
    store_precompiled(precompiled.folder, request, response);
  if (!is_cached && (response.error.empty() || response.error_is_lasting)) {
    make_relocatable(response.dependencies, request);
    Cache::standard().store(name, encode(response));
  }
  return to_build(std::move(response), !is_cached);
}

Build run(const CompileRequest& request, const CompileOptions& options, const Precompiled& precompiled) {
  Build result = find_or_compile(request, options, precompiled);
  if (!options.keep.empty()) keep_files(options.keep, request, result);
  return result;
}

std::string first_error_line(const std::string& diagnostics) {
  const std::size_t error = diagnostics.find("error");
  const std::size_t start = error == std::string::npos ? 0 : diagnostics.rfind('\n', error) + 1;
  return diagnostics.substr(start, diagnostics.find('\n', start) - start);
}

/// Clang's "folder/k.cu:12:5: error" as nvcc would write it, "k.cu(12)". Empty if it names no line.
std::string place_of(const std::string& error_line) {
  std::smatch found;
  static const std::regex place(R"(([^/]*):(\d+):\d+: )");
  const std::string start = error_line.substr(0, std::min<std::size_t>(error_line.find("error"), 4096));
  return std::regex_search(start, found, place) ? found.str(1) + "(" + found.str(2) + ")" : "";
}

/// Sources are written for nvcc. If it finds no fault where LLVM stopped, LLVM's complaint is one of dialect,
/// and would only mislead. Otherwise Clang explains more. NVRTC reads too little of C++ to judge.
std::string most_useful_error(const std::string& of_llvm, const std::string& of_nvcc) {
  const std::string own = first_error_line(of_llvm);
  if (of_nvcc.find("): error") == std::string::npos || of_nvcc.find(place_of(own)) != std::string::npos)
    return of_llvm;
  return of_nvcc + "\nThat is from nvcc. LLVM stops elsewhere: " + own;
}

/// A tuner meets many configurations that their source refuses, and every compiler would refuse them. The
/// tile library's assertions come second, after the user's line.
bool starts_with_an_assertion(const std::string& diagnostics) {
  const std::size_t second_error = diagnostics.find("error: ", diagnostics.find("error: ") + 1);
  return diagnostics.find("static assertion failed") < diagnostics.find('\n', second_error);
}

Build run_first_that_accepts(const CompileRequest& request, const CompileOptions& options,
                             const Precompiled& precompiled) {
  Build first = run(request, options, precompiled);
  if (first.error.empty() || !first.source_is_at_fault) return first;
  if (starts_with_an_assertion(first.error)) return first;
  const std::string reason = first_error_line(first.error);
  for (const std::string compiler : {"nvrtc", "nvcc"}) {
    // Only for nvcc does Clang have another way to read a signature, and only errors at a line stand in its
    // way.
    const bool may_get_signature = first.binary || (compiler == "nvcc" && !place_of(reason).empty());
    if (!may_get_signature || !why_not(compiler, request).empty()) continue;
    Build other = run(for_compiler(compiler, request), options, precompiled);
    other.compiled_now = first.compiled_now = first.compiled_now || other.compiled_now;
    if (other.error.empty()) {
      warn_once(compiler + reason,
                fmt::format("{} is compiled by {}, because LLVM refuses it: {}", other.binary->signature.name,
                            compiler_title(compiler), reason));
      return other;
    }
    if (compiler == "nvcc") first.error = most_useful_error(first.error, other.error);
  }
  return first;
}

Build build_ready_made(std::string image, const CompileOptions& options) {
  if (Target::named(options.arch).is_host()) {
    throw CompileError("the CPU device runs CUDA C++ source, not ready-made PTX or cubins");
  }
  if (options.is_launcher)
    throw CompileError("ready-made PTX or a cubin has no host function to be a launcher");
  Binary binary = read_ready_made(std::move(image), options.name);
  if (!options.signature.empty()) {
    Build declared = read_signature(options);
    if (!declared.error.empty()) return {.binary = nullptr, .error = std::move(declared.error)};
    adopt_signature(binary, declared.binary->signature);
  }
  return {.binary = std::make_shared<Binary>(std::move(binary)), .error = {}};
}

}  // namespace

Build read_signature(const CompileOptions& options, const Precompiled& precompiled, const Source& context) {
  const auto read_from = [&](std::string text, const std::string& path, const char* name) {
    CompileOptions declared = options;
    declared.name = options.signature;  // Brings in the headers of the dtypes that it names.
    CompileRequest request = make_request(std::move(text), path, declared);
    request.name = name;
    request.signature_only = true;
    if (std::optional<Build> found = find_ahead_of_time(request, options, precompiled))
      return std::move(*found);
    return find_or_compile(with_toolchain(std::move(request)), options, precompiled);
  };
  if (options.signature.find("__global__") != std::string::npos)
    return read_from(options.signature, "signature", "");
  Build alone = read_from(fmt::format("__global__ void kernel({});", options.signature), "signature", "");
  if (alone.error.empty() || context.empty() || is_ready_made(context.text())) return alone;
  Build within = read_from(fmt::format("{}\n\n#line 1 \"signature\"\n__global__ void warptune_signature({});",
                                       context.text(), options.signature),
                           context.path(), "warptune_signature");
  // The source's own errors are reported when it is compiled.
  if (within.binary) within.error.clear();
  return within.binary ? within : alone;
}

void check_compiler(const std::string& name) {
  if (name != "llvm" && name != "nvrtc" && name != "nvcc" && name != "auto")
    throw OptionError("the compiler cannot be '" + name + "'; give llvm, nvrtc, nvcc or auto");
}

Build build(const Source& source, CompileOptions options, const Precompiled& precompiled) {
  check_compiler(options.compiler);
  if (source.external() != nullptr) return build_external(*source.external(), options.defines, options.arch);
  if (options.keep.empty()) options.keep = environment().keep;
  std::string text = source.text(options.defines);
  try {
    if (text.find_first_not_of(" \t\r\n") == std::string::npos) {
      throw CompileError((source.path().empty() ? "the source" : source.path().string()) + " is empty");
    }
    if (is_ready_made(text)) return build_ready_made(std::move(text), options);
    const CompileRequest request = make_request(std::move(text), source.path(), options);
    if (options.compiler == "nvrtc" || options.compiler == "nvcc")
      return run(for_compiler(options.compiler, with_toolchain(request)), options, precompiled);
    if (std::optional<Build> found = find_ahead_of_time(request, options, precompiled))
      return std::move(*found);
    return (options.compiler == "auto" ? run_first_that_accepts : run)(with_toolchain(request), options,
                                                                       precompiled);
  } catch (const CompileError& error) {
    return {.binary = nullptr, .error = error.what()};
  }
}

Binary compile(const Source& source, const CompileOptions& options) {
  CompileOptions whole = options;
  whole.line_info |= environment().line_info;
  const Build result = build(source, std::move(whole));
  if (!result.error.empty()) throw CompileError(result.error);
  return *result.binary;
}

}  // namespace warptune
