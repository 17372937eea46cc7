#include "compile/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <warptune/error.hpp>
#include <warptune/library.hpp>

#include "cache/cache.hpp"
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

/// The helper has a working directory of its own.
void add_flags(const CompileOptions& options, CompileRequest& request) {
  const auto add_folder = [&](const std::filesystem::path& folder) {
    request.include_dirs.push_back(std::filesystem::absolute(folder).lexically_normal());
  };
  for (const auto& folder : options.include_dirs) add_folder(folder);
  for (auto flag = options.flags.begin(); flag != options.flags.end(); ++flag) {
    if (*flag == "-I" && flag + 1 != options.flags.end()) {
      add_folder(*++flag);
    } else if (flag->starts_with("-I") && flag->size() > 2) {
      add_folder(flag->substr(2));
    } else if (*flag == "-lineinfo" || *flag == "--generate-line-info") {
      request.line_info = true;
    } else {
      request.flags.push_back(*flag);
    }
  }
}

}  // namespace

CompileRequest make_request(std::string text, const std::filesystem::path& path,
                            const CompileOptions& options) {
  CompileRequest request{.source = std::move(text),
                         .path = path.empty() ? "source.cu" : path.string(),
                         .name = options.name,
                         .arch = options.arch,
                         .cpu = options.arch == "cpu" ? cpu_level() : "",
                         .max_registers = options.max_registers,
                         .block_threads = options.block_threads,
                         .keep_ir = options.keep_ir || !options.keep.empty(),
                         .line_info = options.line_info,
                         .resources = data_folder()};
  add_defines(options.defines, request);
  add_headers_for_name(options.name, request);
  add_flags(options, request);
  if (request.arch == "cpu") request.line_info = false;
  return request;
}

CompileRequest with_toolchain(CompileRequest request) {
  request.cuda = toolchain().cuda;
  request.cache = Cache::standard().settings();
  request.toolchain = toolchain().identity;
  return request;
}

CompileRequest for_nvrtc(CompileRequest request) {
  if (request.arch == "cpu")
    throw CompileError("NVRTC compiles for GPUs only; the CPU device needs llvm or auto");
  if (toolchain().nvrtc.empty())
    throw CompileError("the toolkit in " + request.cuda +
                       " has no NVRTC (lib64/libnvrtc.so); set CUDA_HOME to one that has");
  request.nvrtc = toolchain().nvrtc;
  request.nvrtc_identity = toolchain().nvrtc_identity;
  return request;
}

std::string digest_of(CompileRequest request) {
  // Line information names the files.
  if (!request.line_info) {
    request.path = std::filesystem::path(request.path).filename();
    std::ranges::fill(request.include_dirs, "");
  }
  request.cuda = request.resources = request.nvrtc = "";
  request.cache = {};
  return digest(encode(request));
}

}  // namespace warptune
