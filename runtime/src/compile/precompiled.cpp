#include "compile/precompiled.hpp"

#include <algorithm>
#include <warptune/error.hpp>
#include <warptune/library.hpp>

#include "compile/cuda_version.hpp"
#include "compile/dependencies.hpp"
#include "compile/request.hpp"
#include "compile/toolchain.hpp"
#include "system/digest.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

std::string precompiled_name(CompileRequest request) {
  request.toolchain = version();
  return digest_of(std::move(request));
}

/// The toolkit's headers and the C++ library's are the building host's, wherever it keeps them. What it made
/// of them runs anywhere.
bool travels_along(const std::string& path, const CompileRequest& request) {
  const auto lies_in = [&](const std::string& folder) {
    return path.starts_with((std::filesystem::path(folder) / "").string());
  };
  if (lies_in(request.resources)) return !lies_in(request.resources + "/system");
  if (lies_in(request.cuda)) return false;
  return std::ranges::any_of(request.include_dirs, lies_in) ||
         (request.path.starts_with('/') && lies_in(std::filesystem::path(request.path).parent_path()));
}

int newest_usable_major() {
  try {
    return cuda_version(toolchain().cuda) / 1000;
  } catch (const Error&) {
    return INT32_MAX;  // With no toolkit, nothing else could be tried.
  }
}

}  // namespace

std::optional<CompileResponse> find_precompiled(const std::filesystem::path& folder,
                                                const CompileRequest& request) {
  const std::string name = precompiled_name(request);
  const std::optional<std::string> bytes = try_read_file(folder / name);
  if (!bytes || bytes->size() < name.size()) return std::nullopt;
  const std::string payload = bytes->substr(name.size());
  if (!bytes->starts_with(digest(name + payload))) return std::nullopt;
  CompileResponse response = decode_response(payload);
  static const int major = newest_usable_major();
  relocate(response.dependencies, request);
  if (response.binary.cuda_version / 1000 > major || !are_current(response.dependencies)) return std::nullopt;
  return response;
}

void store_precompiled(const std::filesystem::path& folder, const CompileRequest& request,
                       CompileResponse response) {
  std::erase_if(response.dependencies,
                [&](const Dependency& each) { return !travels_along(each.path, request); });
  make_relocatable(response.dependencies, request);
  for (Dependency& each : response.dependencies) each.stamp.clear();
  // The PTX is most of the size, and is only read to learn whether the kernel writes to surfaces.
  std::string& ptx = response.binary.ptx;
  if (ptx.find("sust.") == std::string::npos && ptx.find("sured.") == std::string::npos) ptx.clear();
  const std::string name = precompiled_name(request);
  const std::string payload = encode(std::move(response));
  std::error_code reported_by_the_write;
  std::filesystem::create_directories(folder, reported_by_the_write);
  write_file(folder / name, digest(name + payload) + payload);
}

}  // namespace warptune
