#include <fmt/format.h>
#include <unistd.h>

#include <warptune/cache.hpp>
#include <warptune/device.hpp>
#include <warptune/error.hpp>
#include <warptune/installation.hpp>

#include "compile/cuda_version.hpp"
#include "compile/toolchain.hpp"
#include "cuda/driver.hpp"
#include "system/environment.hpp"

namespace warptune {
namespace {

using enum Diagnosis::State;

/// Returns the driver's CUDA version, or 0.
int examine_gpus(std::vector<Diagnosis>& diagnoses) {
  if (cuda::device_count() == 0) {
    diagnoses.push_back({"driver", limited, "no GPU: " + cuda::why_no_driver(),
                         "Install NVIDIA's driver for CUDA 12 or later, give a container its GPUs, and check "
                         "CUDA_VISIBLE_DEVICES. Until then, kernels run on the CPU."});
    return 0;
  }
  const int version = cuda::load_driver().version;
  diagnoses.push_back({"driver", good, "runs CUDA " + cuda_version_text(version)});
  for (int ordinal = 0; ordinal < cuda::device_count(); ++ordinal) {
    try {
      const DeviceInfo& info = Device::cuda(ordinal).info();
      diagnoses.push_back(
          {"device", good,
           fmt::format("cuda:{} {}, {}, {} multiprocessors", ordinal, info.name, info.arch, info.sm_count)});
    } catch (const Error& error) {
      diagnoses.push_back({"device", broken, fmt::format("cuda:{} {}", ordinal, error.what()),
                           "See with nvidia-smi whether another process holds it or its memory."});
    }
  }
  return version;
}

void examine_toolchain(int driver_version, std::vector<Diagnosis>& diagnoses) {
  try {
    const Toolchain& found = toolchain();
    const int version = cuda_version(found.cuda);
    Diagnosis toolkit{"toolkit", good, "CUDA " + cuda_version_text(version) + " in " + found.cuda.string()};
    if (driver_version != 0 && driver_version / 1000 < version / 1000) {
      toolkit.state = broken;
      toolkit.remedy =
          "The driver cannot load what this toolkit makes. Update it, or set CUDA_HOME to a CUDA " +
          std::to_string(driver_version / 1000) + " toolkit.";
    }
    if (std::string problem = why_too_old(version, found.cuda); !problem.empty()) {
      toolkit.state = broken;
      toolkit.remedy = "Too old: " + problem + ".";
    }
    diagnoses.push_back(std::move(toolkit));
    diagnoses.push_back(
        access(found.helper.c_str(), X_OK) == 0
            ? Diagnosis{"llvm", good, found.helper}
            : Diagnosis{"llvm", broken, found.helper.string() + " cannot be run",
                        "Unpack the whole package again, on a file system that allows programs."});
    diagnoses.push_back(!found.nvrtc.empty()
                            ? Diagnosis{"nvrtc", good, found.nvrtc}
                            : Diagnosis{"nvrtc", limited,
                                        "the toolkit has no libnvrtc.so, so NVRTC cannot compile",
                                        "Add NVRTC to the toolkit, or set CUDA_HOME to one that has it."});
    if (!found.nvcc.empty()) diagnoses.push_back({"nvcc", good, found.nvcc});
  } catch (const Error& error) {
    diagnoses.push_back(
        {"toolkit", broken, error.what(),
         "Install the CUDA toolkit and the whole warptune package. Bundles run without either's compiler."});
  }
}

Diagnosis examine_cache() {
  const CacheInfo info = cache_info();
  if (info.folder.empty() || access(info.folder.c_str(), W_OK) != 0) {
    const std::string& wanted = environment().cache.folder;
    return {"cache", limited,
            wanted.empty() ? "there is no home folder" : wanted + " is not private, or not writable",
            "Set WARPTUNE_CACHE to a folder that only you can write. Until then, every process compiles and "
            "tunes anew."};
  }
  return {
      "cache", good,
      fmt::format("{}, {} entries, {} of {} MiB, {} read-only layers", info.folder.string(),
                  info.total.entries, info.total.bytes >> 20, info.limit_bytes >> 20, info.layers.size())};
}

}  // namespace

std::vector<Diagnosis> examine_installation() {
  std::vector<Diagnosis> diagnoses;
  const int driver_version = examine_gpus(diagnoses);
  const DeviceInfo& cpu = Device::cpu().info();
  diagnoses.push_back({"device", good, fmt::format("cpu {}, {} cores", cpu.name, cpu.sm_count)});
  examine_toolchain(driver_version, diagnoses);
  diagnoses.push_back(examine_cache());
  return diagnoses;
}

}  // namespace warptune
