#include "command_line.hpp"

#include <warptune/error.hpp>

#include "system/files.hpp"

namespace warptune {
namespace {

/// What source for the CPU sees as its architecture: the oldest, so that it takes its portable branches.
constexpr const char* cpu_stands_in_for = "sm_75";

}  // namespace

std::vector<std::string> cuda_arguments(const CompileRequest& request) {
  const bool for_cpu = request.arch == "cpu";
  if (!for_cpu && !request.arch.starts_with("sm_")) {
    throw CompileError("unknown architecture '" + request.arch + "'; give one such as sm_80, sm_90a or cpu");
  }
  std::vector<std::string> arguments{
      "-xcuda",
      "--cuda-device-only",
      "--cuda-gpu-arch=" + (for_cpu ? cpu_stands_in_for : request.arch),
      "--cuda-path=" + request.cuda,
      "-nocudainc",
      "-std=c++20",
      "-O3",
      "-Wno-unknown-cuda-version",
      "-Wno-c++11-narrowing",
      "-ferror-limit=10",
      "-resource-dir=" + request.resources + "/clang",
  };
  if (for_cpu)
    arguments.insert(arguments.end(), {"-nocudalib", "-isystem" + request.resources + "/prelude/cpu"});
  arguments.insert(arguments.end(),
                   {"-isystem" + request.cuda + "/include", "-isystem" + request.cuda + "/include/cccl",
                    "-idirafter" + request.resources + "/prelude/fallback"});
  for (const std::string& flag : request.flags) {
    if (flag == "--use_fast_math" || flag == "-use_fast_math") {
      // Not -ffast-math, which assumes that infinities never occur, as nvcc's flag does not.
      arguments.insert(arguments.end(), {"-fgpu-approx-transcendentals", "-fgpu-flush-denormals-to-zero",
                                         "-fapprox-func", "-freciprocal-math"});
    } else {
      arguments.push_back(flag);
    }
  }
  return arguments;
}

std::string prelude_path(const CompileRequest& request) {
  return request.resources + (request.arch == "cpu" ? "/prelude/cpu.cuh" : "/prelude/gpu.cuh");
}

int cuda_version(const CompileRequest& request) {
  const std::string header = read_file(request.cuda + "/include/cuda_runtime_api.h");
  const std::string_view marker = "#define CUDART_VERSION";
  const std::size_t position = header.find(marker);
  return position == std::string::npos ? 0 : std::stoi(header.substr(position + marker.size(), 16));
}

}  // namespace warptune
