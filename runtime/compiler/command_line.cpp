#include "command_line.hpp"

#include "assembler.hpp"
#include "flags.hpp"

namespace warptune {
namespace {

/// What source for the CPU sees as its architecture: the oldest, so that it takes its portable branches.
constexpr const char* cpu_stands_in_for = "sm_75";

}  // namespace

std::vector<std::string> cuda_arguments(const CompileRequest& request) {
  const bool for_cpu = request.arch == "cpu";
  // Only the back end knows the families, such as sm_100f.
  const std::string clangs_arch = request.arch.substr(0, request.arch.find('f'));
  std::vector<std::string> arguments{
      "-xcuda",
      request.for_host ? "--cuda-host-only" : "--cuda-device-only",
      "--cuda-gpu-arch=" + (for_cpu ? cpu_stands_in_for : clangs_arch),
      "--cuda-path=" + request.cuda,
      "-nocudainc",
      "-std=c++20",
      "-O3",
      // With modules on, every compile would load each declaration that has the name of a builtin.
      "-fno-cxx-modules",
      "-Wno-unknown-cuda-version",
      "-Wno-c++11-narrowing",
      "-Wno-cuda-compat",
      // nvcc passes these in silence, or with a warning.
      "-Wno-deprecated-literal-operator",
      "-Wno-deprecated-this-capture",
      "-Wno-invalid-constexpr",
      "-Wno-invalid-gnu-asm-cast",
      "-Wno-missing-template-arg-list-after-template-kw",
      "-Wno-register",
      "-Wno-reserved-user-defined-literal",
      "-Wno-static-float-init",
      "-Wno-error=parentheses",
      "-Wno-error=return-mismatch",
      // Past a limit, Clang would stop instantiating templates, and the signature would be lost.
      "-ferror-limit=0",
      // Clang's default of a million refuses tables that nvcc computes. This is GCC's.
      "-fconstexpr-steps=33554432",
      "-Werror=unknown-attributes",
      // Kernels lean on what nvcc leaves alone: punned pointers, unset values passed to shuffles, loops that
      // only wait, and a missing return.
      "-fno-strict-aliasing",
      "-Xclang",
      "-no-enable-noundef-analysis",
      "-fno-finite-loops",
      "-fno-strict-return",
      "-resource-dir=" + request.resources + "/clang",
  };
  // Unless it has found a toolkit itself, Clang turns `<<<>>>` into the calls of CUDA 9.
  if (request.is_launcher)
    arguments.insert(arguments.end(), {"-DWARPTUNE_LAUNCHER", "-Xclang", "-target-sdk-version=12.0"});
  if (request.for_host) {
    // Only with a binary to register does Clang tell which kernel each stub stands for.
    arguments.insert(arguments.end(),
                     {"-fPIC", "-Xclang", "-fcuda-include-gpubinary", "-Xclang", "/dev/null"});
    // Libraries name their kernels' namespace after it, so both sides must agree.
    std::string capability = for_cpu ? cpu_stands_in_for : request.arch;
    std::erase_if(capability, [](char letter) { return letter < '0' || letter > '9'; });
    arguments.push_back("-D__CUDA_ARCH_LIST__=" + capability + "0");
  }
  // Clang knows no toolkit after 12.9, whose PTX lacks the newest GPUs and instructions.
  if (toolkit_version(request) >= 13000 && !request.for_host) arguments.emplace_back("--cuda-feature=+ptx90");
  if (for_cpu && !request.for_host)
    arguments.insert(arguments.end(), {"-nocudalib", "-isystem" + request.resources + "/prelude/cpu"});
  arguments.insert(
      arguments.end(),
      {"-isystem" + request.cuda + "/include", "-isystem" + request.cuda + "/include/cccl",
       "-isystem" + request.resources + "/include", "-idirafter" + request.resources + "/prelude/fallback"});
  const Flags flags(request.flags);
  // Not -ffast-math, which assumes that infinities never occur, as nvcc's flag does not.
  if (flags.fast_math) arguments.emplace_back("-fgpu-approx-transcendentals");
  if (flags.flush_denormals) arguments.emplace_back("-fgpu-flush-denormals-to-zero");
  if (!flags.fuse) arguments.emplace_back("-ffp-contract=off");
  arguments.insert(arguments.end(), flags.clang.begin(), flags.clang.end());
  arguments.insert(arguments.end(), flags.front_end.begin(), flags.front_end.end());
  return arguments;
}

std::vector<std::string> source_arguments(const CompileRequest& request, const std::string& path) {
  std::vector<std::string> arguments = cuda_arguments(request);
  for (const std::string& folder : request.include_dirs) arguments.push_back("-I" + folder);
  if (request.line_info && !request.for_host)
    arguments.insert(arguments.end(), {"-gline-directives-only", "-fdebug-compilation-dir=/"});
  arguments.push_back(path);
  return arguments;
}

}  // namespace warptune
