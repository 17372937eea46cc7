#include "compile/build.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <warptune/error.hpp>

#include "cache.hpp"
#include "compile/dependencies.hpp"
#include "compile/helper_pool.hpp"
#include "compile/ready_made.hpp"
#include "compile/toolchain.hpp"
#include "cpu/host.hpp"
#include "system/digest.hpp"
#include "system/log.hpp"

namespace warptune {
namespace {

bool is_identifier(std::string_view name) {
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name,
                             [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
}

/// A define that names a dtype brings its header along, so that one source serves them all.
std::string_view header_for(const Value& value) {
  switch (parse_dtype(value.text()).value_or(dtype::opaque)) {
    case dtype::f16: return value.text() == "f16" ? "" : "#include <cuda_fp16.h>\n";
    case dtype::bf16: return value.text() == "bf16" ? "" : "#include <cuda_bf16.h>\n";
    case dtype::f8e4m3:
    case dtype::f8e5m2: return value.text().starts_with("__") ? "#include <cuda_fp8.h>\n" : "";
    default: return "";
  }
}

std::string defines_as_source(const Config& defines) {
  std::vector<Config::Item> sorted(defines.begin(), defines.end());
  std::ranges::sort(sorted, {}, &Config::Item::first);
  std::string headers;
  std::string lines;
  for (const auto& [name, value] : sorted) {
    const std::string text = value.to_string();
    if (!is_identifier(std::string_view(name).substr(0, name.find('(')))) {
      throw OptionError(fmt::format("'{}' cannot be defined, because it is not an identifier", name));
    }
    if ((name + text).find_first_of("\r\n") != std::string::npos || text.ends_with('\\')) {
      throw OptionError(fmt::format("the define {} must fit on one line", name));
    }
    headers += header_for(value);
    lines += fmt::format("#define {} {}\n", name, text);
  }
  return headers + lines;
}

CompileRequest make_request(std::string text, const std::filesystem::path& path,
                            const CompileOptions& options) {
  CompileRequest request;
  request.source = std::move(text);
  request.path = path.empty() ? "source.cu" : path.string();
  request.defines = defines_as_source(options.defines);
  request.name = options.name;
  request.arch = options.arch;
  if (options.arch == "cpu") request.cpu = cpu_level();
  for (const auto& folder : options.include_dirs) {
    request.include_dirs.push_back(std::filesystem::absolute(folder).lexically_normal());
  }
  for (const std::string& flag : options.flags) {
    // The helper has a working directory of its own.
    if (flag.starts_with("-I") && flag.size() > 2) {
      request.include_dirs.push_back(std::filesystem::absolute(flag.substr(2)).lexically_normal());
    } else {
      request.flags.push_back(flag);
    }
  }
  request.max_registers = options.max_registers;
  request.block_threads = options.block_threads;
  request.keep_ir = options.keep_ir;
  request.cuda = toolchain().cuda;
  request.resources = toolchain().resources;
  request.cache = Cache::standard().folder();
  request.toolchain = toolchain().identity;
  return request;
}

/// Folders are left out, since their files are checked by content.
std::string cache_name(CompileRequest request) {
  request.path = std::filesystem::path(request.path).filename();
  request.cuda = request.resources = request.cache = "";
  std::ranges::fill(request.include_dirs, "");
  return "binaries/" + digest(encode(request));
}

Build to_build(CompileResponse response, bool compiled_now) {
  response.binary.compiled_now = compiled_now;
  return {.binary = response.has_signature ? std::make_shared<Binary>(std::move(response.binary)) : nullptr,
          .error = std::move(response.error),
          .compiled_now = compiled_now};
}

Build run(const CompileRequest& request, const CompileOptions& options) {
  const std::string name = cache_name(request);
  if (const auto entry = Cache::standard().load(name)) {
    CompileResponse cached = decode_response(*entry);
    if (are_current(cached.dependencies, request)) return to_build(std::move(cached), false);
  }
  const auto start = std::chrono::steady_clock::now();
  CompileResponse response = compile_in_helper(request, options.time_limit);
  if (log_enabled()) {
    log(fmt::format(
        "compiled {} [{}] for {} in {:.0f} ms{}", response.binary.signature.name, options.defines.to_string(),
        request.arch,
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count(),
        response.error.empty() ? "" : ", with errors"));
  }
  if (response.error.empty() || response.error_is_lasting) {
    make_relocatable(response.dependencies, request);
    Cache::standard().store(name, encode(response));
  }
  return to_build(std::move(response), true);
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

Build read_signature(const CompileOptions& options) {
  const bool is_whole = options.signature.find("__global__") != std::string::npos;
  CompileRequest request = make_request(
      is_whole ? options.signature : fmt::format("__global__ void kernel({});", options.signature), {},
      options);
  request.name.clear();
  request.path = "signature";
  request.signature_only = true;
  return run(request, options);
}

Build build(const Source& source, const CompileOptions& options) {
  std::string text = source.text(options.defines);
  try {
    if (text.find_first_not_of(" \t\r\n") == std::string::npos) {
      throw CompileError((source.path().empty() ? "the source" : source.path().string()) + " is empty");
    }
    if (is_ready_made(text)) return build_ready_made(std::move(text), options);
    return run(make_request(std::move(text), source.path(), options), options);
  } catch (const CompileError& error) {
    return {.binary = nullptr, .error = error.what()};
  }
}

Binary compile(const Source& source, const CompileOptions& options) {
  const Build result = build(source, options);
  if (!result.error.empty()) throw CompileError(result.error);
  return *result.binary;
}

}  // namespace warptune
