#include "compile/toolchain.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <fstream>
#include <vector>
#include <warptune/error.hpp>
#include <warptune/library.hpp>

#include "compile/cuda_version.hpp"
#include "system/digest.hpp"
#include "system/environment.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

namespace fs = std::filesystem;

constexpr const char* libdevice = "nvvm/libdevice/libdevice.10.bc";

fs::path find_prefix() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&find_prefix), &library) == 0) return {};
  std::error_code ignored;
  return fs::canonical(library.dli_fname, ignored).parent_path().parent_path();
}

// Found at load time: the library's path may be relative to a working directory that changes later.
const fs::path& prefix() {
  static const auto* const path = new fs::path(find_prefix());
  return *path;
}
[[maybe_unused]] const fs::path& prefix_at_load = prefix();

/// The first part that a toolkit lacks.
const char* missing_part(const fs::path& cuda) {
  std::error_code ignored;
  constexpr const char* header = "include/cuda_runtime.h";
  if (!fs::exists(fs::path(cuda_target_folder(cuda)) / header, ignored)) return header;
  for (const char* part : {"bin/ptxas", libdevice}) {
    if (!fs::exists(cuda / part, ignored)) return part;
  }
  return nullptr;
}

fs::path find_cuda() {
  if (const fs::path& chosen = environment().cuda_home; !chosen.empty()) {
    if (const char* part = missing_part(chosen)) {
      throw Error(fmt::format("CUDA_HOME is {}, which has no {}; point it at a CUDA toolkit, or unset it",
                              chosen.string(), part));
    }
    return fs::absolute(chosen);
  }
  std::vector<fs::path> places{prefix() / "cuda"};
  // In a Python environment, NVIDIA's wheels lie beside ours.
  places.push_back(prefix().parent_path() / "nvidia/cu13");
  for (const std::string& folder : environment().path) {
    std::error_code missing;
    const fs::path ptxas = fs::canonical(fs::path(folder) / "ptxas", missing);
    if (!missing) places.push_back(ptxas.parent_path().parent_path());
  }
  places.emplace_back("/usr/local/cuda");
  for (const fs::path& place : places) {
    if (missing_part(place) == nullptr) return place;
  }
  throw Error(
      fmt::format("compiling needs the CUDA toolkit's headers, libdevice and ptxas, which are not in {}, "
                  "beside a ptxas on "
                  "PATH, or in /usr/local/cuda; set CUDA_HOME, or in Python, pip install 'warptune[cuda]'",
                  places.front().string()));
}

/// Only the toolkit's own, since its ptxas may refuse the PTX of another release.
fs::path find_nvrtc(const fs::path& cuda) {
  for (const char* folder : {"lib64", "lib"}) {
    for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"}) {
      if (std::error_code ignored; fs::exists(cuda / folder / name, ignored)) return cuda / folder / name;
    }
  }
  return {};
}

/// A binary's size and first page, which lays out all the rest. Reading the whole would slow every start.
std::string fingerprint(const fs::path& program) {
  std::string page(4096, '\0');
  std::ifstream(program, std::ios::binary).read(page.data(), std::ssize(page));
  std::error_code ignored;
  return page + std::to_string(fs::file_size(program, ignored));
}

Toolchain find_toolchain() {
  Toolchain found{.helper = prefix() / "libexec/warptune/warptune-compiler"};
  // The build writes the helper's hash beside it, which saves reading 100 MB at every start.
  const auto helper_hash = try_read_file(found.helper.string() + ".sha256");
  if (!helper_hash) {
    throw Error(fmt::format("the compiler helper is missing from {}, so this install only runs bundles",
                            found.helper.parent_path().string()));
  }
  found.cuda = find_cuda();
  found.nvrtc = find_nvrtc(found.cuda);
  found.identity = Digester()
                       .add(*helper_hash)
                       .add(fingerprint(found.cuda / "bin/ptxas"))
                       .add(fingerprint(found.cuda / libdevice))
                       .finish();
  found.nvrtc_identity = digest(fingerprint(found.nvrtc));
  const fs::path cicc = found.cuda / "nvvm/bin/cicc";
  if (std::error_code ignored; fs::exists(found.cuda / "bin/nvcc", ignored) && fs::exists(cicc, ignored)) {
    found.nvcc = found.cuda / "bin/nvcc";
    found.nvcc_identity = digest(fingerprint(cicc));
  }
  return found;
}

}  // namespace

fs::path data_folder() { return prefix() / "share/warptune"; }

const Toolchain& toolchain() {
  static const auto* const found = new Toolchain(find_toolchain());
  return *found;
}

}  // namespace warptune
