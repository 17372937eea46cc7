#include "compile/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <warptune/error.hpp>
#include <warptune/library.hpp>

#include "cache/cache.hpp"
#include "compile/path_flags.hpp"
#include "compile/toolchain.hpp"
#include "system/digest.hpp"
#include "system/host_cpu.hpp"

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

/// So does a dtype among the kernel's template arguments.
void add_headers_for_name(std::string_view name, CompileRequest& request) {
  for (const dtype type : {dtype::f16, dtype::bf16, dtype::f8e4m3, dtype::f8e5m2}) {
    if (name.find(cuda_name(type)) != std::string_view::npos) request.headers += header_for(type);
  }
}

void add_defines(const Config& defines, CompileRequest& request) {
  std::vector<Config::Item> sorted(defines.begin(), defines.end());
  std::ranges::sort(sorted, {}, &Config::Item::first);
  for (const auto& [name, value] : sorted) {
    Define define{.head = name, .text = value.to_string()};
    if (!is_identifier(define.name()))
      throw OptionError(fmt::format("'{}' cannot be defined, because it is not an identifier", name));
    if ((name + define.text).find_first_of("\r\n") != std::string::npos || define.text.ends_with('\\'))
      throw OptionError(fmt::format("the define {} must fit on one line", name));
    request.headers += header_for(value);
    request.defines.push_back(std::move(define));
  }
}

}  // namespace

CompileRequest make_request(std::string text, const std::filesystem::path& path,
                            const CompileOptions& options) {
  CompileRequest request{.source = std::move(text),
                         .path = path.empty() ? "source.cu" : path.string(),
                         .name = options.name,
                         .arch = options.arch,
                         .cpu = Target::named(options.arch).is_host() ? cpu_level() : "",
                         .max_registers = options.max_registers,
                         .block_threads = options.block_threads,
                         .keep_ir = options.keep_ir || !options.keep.empty(),
                         .line_info = options.line_info,
                         .is_launcher = options.is_launcher,
                         .shares_variables = options.shares_variables,
                         .resources = data_folder()};
  add_defines(options.defines, request);
  add_headers_for_name(options.name, request);
  add_flags(options, request);
  if (request.target().is_host()) request.line_info = false;
  return request;
}

CompileRequest with_toolchain(CompileRequest request) {
  request.cuda = toolchain().cuda;
  request.cache = Cache::standard().settings();
  request.toolchain = toolchain().identity;
  return request;
}

std::string why_not(const std::string& compiler, const CompileRequest& request) {
  if (compiler == "llvm") return {};
  const bool is_nvrtc = compiler == "nvrtc";
  if (request.target().is_host())
    return fmt::format("{} compiles for GPUs only; the CPU device needs llvm or auto",
                       compiler_title(compiler));
  if (is_nvrtc && request.is_launcher)
    return "NVRTC takes no host code, so a launcher needs llvm, nvcc or auto";
  if (!(is_nvrtc ? toolchain().nvrtc : toolchain().nvcc).empty()) return {};
  return fmt::format("the toolkit in {} has no {}; set CUDA_HOME to one that has", request.cuda,
                     is_nvrtc ? "NVRTC (lib64/libnvrtc.so)" : "nvcc (bin/nvcc and nvvm/bin/cicc)");
}

CompileRequest for_compiler(const std::string& compiler, CompileRequest request) {
  if (const std::string problem = why_not(compiler, request); !problem.empty()) throw CompileError(problem);
  if (compiler == "llvm") return request;
  request.compiler = compiler;
  request.tool = compiler == "nvrtc" ? toolchain().nvrtc : toolchain().nvcc;
  request.tool_identity = compiler == "nvrtc" ? toolchain().nvrtc_identity : toolchain().nvcc_identity;
  return request;
}

const char* compiler_title(const std::string& compiler) {
  if (compiler == "nvcc") return "nvcc";
  return compiler == "nvrtc" ? "NVRTC" : "LLVM";
}

std::string digest_of(CompileRequest request) {
  // Line information names the files.
  if (!request.line_info) {
    request.path = std::filesystem::path(request.path).filename();
    std::ranges::fill(request.include_dirs, "");
  }
  request.cuda = request.resources = request.tool = "";
  request.cache = {};
  return digest(encode(request));
}

}  // namespace warptune
