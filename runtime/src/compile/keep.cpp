#include "compile/keep.hpp"

#include <algorithm>
#include <cctype>
#include <warptune/error.hpp>

#include "compile/request.hpp"
#include "system/files.hpp"
#include "system/log.hpp"

namespace warptune {
namespace {

/// Such as "matmul-BM=64-BN=128-1a2b3c4d".
std::string variant_name(const CompileRequest& request, const Build& result) {
  constexpr std::size_t longest = 120;
  std::string name = result.binary ? result.binary->signature.name : "kernel";
  for (const Define& define : request.defines) name += "-" + define.name() + "=" + define.text;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-' && letter != '='; },
      '_');
  return name.substr(0, longest) + "-" + digest_of(request).substr(0, 8);
}

}  // namespace

void keep_files(const std::filesystem::path& folder, const CompileRequest& request, const Build& result) {
  const std::filesystem::path place = folder / variant_name(request, result);
  std::error_code ignored;
  std::filesystem::create_directories(place, ignored);
  std::string source = request.headers;
  for (const Define& define : request.defines) source += define.line();
  const auto write = [&](const char* name, const std::string& content) {
    if (!content.empty()) write_file(place / name, content);
  };
  try {
    write("source.cu", source + "#line 1\n" + request.source);
    write("error.txt", result.error);
    if (!result.binary) return;
    write("kernel.ll", result.binary->ir);
    write("kernel.ptx", result.binary->ptx);
    write(request.target().is_host() ? "kernel.so" : "kernel.cubin", result.binary->image);
    write("launcher.so", result.binary->host_image);
    write("log.txt", result.binary->log);
  } catch (const FileError& error) {
    warn_once("keep", std::string(error.what()) + "; the compiler's files are not kept");
  }
}

}  // namespace warptune
