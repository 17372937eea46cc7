#include "binary/build.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <warptune/error.hpp>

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
void check_against_ptx(CompileResponse& response) {
  const std::vector<Parameter>& declared = response.binary.signature.parameters;
  const Signature compiled = read_ready_made(response.binary.ptx, response.binary.symbol).signature;
  if (std::ranges::equal(declared, compiled.parameters, {}, &Parameter::size, &Parameter::size)) return;
  response.error = response.binary.signature.name +
                   ": NVRTC gives its parameters other sizes than Clang does; declare them alike for both";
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
  if (!is_cached && !request.nvrtc.empty() && response.error.empty()) check_against_ptx(response);
  if (log_enabled()) {
    log(fmt::format(
        "{} {} [{}] for {} with {} in {:.0f} ms{}", is_cached ? "found" : "compiled",
        response.binary.signature.name, options.defines.to_string(), request.arch,
        request.nvrtc.empty() ? "LLVM" : "NVRTC",
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count(),
        outcome_text(response)));
  }
  if (precompiled.use == Precompiled::Use::write && response.error.empty() && request.nvrtc.empty())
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

/// If NVRTC fails too, LLVM's errors are the ones shown, since it reads more of C++ and its headers.
Build run_either(const CompileRequest& request, const CompileOptions& options,
                 const Precompiled& precompiled) {
  Build first = run(request, options, precompiled);
  if (first.error.empty() || !first.source_is_at_fault || !first.binary || request.arch == "cpu" ||
      toolchain().nvrtc.empty())
    return first;
  // A tuner meets many configurations that their source refuses, and NVRTC would refuse them too.
  const std::string reason = first_error_line(first.error);
  if (reason.find("static assertion failed") != std::string::npos) return first;
  Build second = run(for_nvrtc(request), options, precompiled);
  second.compiled_now = first.compiled_now = first.compiled_now || second.compiled_now;
  if (!second.error.empty()) return first;
  warn_once("nvrtc " + reason,
            second.binary->signature.name + " is compiled by NVRTC, because LLVM refuses it: " + reason);
  return second;
}

Build build_ready_made(std::string image, const CompileOptions& options) {
  if (options.arch == "cpu") {
    throw CompileError("the CPU device runs CUDA C++ source, not ready-made PTX or cubins");
  }
  Binary binary = read_ready_made(std::move(image), options.name);
  if (!options.signature.empty()) {
    Build declared = read_signature(options);
    if (!declared.error.empty()) return {.binary = nullptr, .error = std::move(declared.error)};
    adopt_signature(binary, declared.binary->signature);
  }
  return {.binary = std::make_shared<Binary>(std::move(binary)), .error = {}};
}

}  // namespace

Build read_signature(const CompileOptions& options, const Precompiled& precompiled) {
  const bool is_whole = options.signature.find("__global__") != std::string::npos;
  CompileRequest request = make_request(
      is_whole ? options.signature : fmt::format("__global__ void kernel({});", options.signature), {},
      options);
  request.name.clear();
  request.path = "signature";
  request.signature_only = true;
  if (std::optional<Build> found = find_ahead_of_time(request, options, precompiled))
    return std::move(*found);
  return find_or_compile(with_toolchain(std::move(request)), options, precompiled);
}

void check_compiler(const std::string& name) {
  if (name != "llvm" && name != "nvrtc" && name != "auto")
    throw OptionError("the compiler cannot be '" + name + "'; give llvm, nvrtc or auto");
}

Build build(const Source& source, CompileOptions options, const Precompiled& precompiled) {
  check_compiler(options.compiler);
  if (options.keep.empty()) options.keep = environment().keep;
  std::string text = source.text(options.defines);
  try {
    if (text.find_first_not_of(" \t\r\n") == std::string::npos) {
      throw CompileError((source.path().empty() ? "the source" : source.path().string()) + " is empty");
    }
    if (is_ready_made(text)) return build_ready_made(std::move(text), options);
    const CompileRequest request = make_request(std::move(text), source.path(), options);
    if (options.compiler == "nvrtc") return run(for_nvrtc(with_toolchain(request)), options, precompiled);
    if (std::optional<Build> found = find_ahead_of_time(request, options, precompiled))
      return std::move(*found);
    return (options.compiler == "auto" ? run_either : run)(with_toolchain(request), options, precompiled);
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
