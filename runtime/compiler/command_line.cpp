#include "command_line.hpp"

#include <clang/Basic/OffloadArch.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <filesystem>

#include "assembler.hpp"
#include "compile/cuda_version.hpp"
#include "flags.hpp"

namespace warptune {
namespace {

/// The newest PTX that both the toolkit and LLVM have.
int ptx_version(int toolkit) {
  for (const auto& [since, version] : {std::pair(13000, 90), {12090, 88}, {12080, 87}, {12050, 85}}) {
    if (toolkit >= since) return version;
  }
  return 84;
}

bool is_known_to_clang(const Target& target) {
  const std::string plain = "sm_" + std::to_string(target.capability);
  return clang::StringToOffloadArch(plain) != clang::OffloadArch::UNKNOWN;
}

}  // namespace

Target llvm_target(const CompileRequest& request) {
  // Source for the CPU sees the oldest GPU, so that it takes its portable branches.
  constexpr int oldest = 75;
  const Target wanted = request.target();
  if (wanted.is_host()) return Target::of_gpu(oldest);
  Target known = wanted;
  while (known.capability > oldest && !is_known_to_clang(known)) --known.capability;
  if (known.capability == wanted.capability) return wanted;
  const bool is_of_family = known.capability / 10 == wanted.capability / 10;
  known.instructions = std::min(wanted.instructions,
                                is_of_family ? Target::Instructions::family : Target::Instructions::common);
  return known;
}

std::vector<std::string> system_header_arguments(const CompileRequest& request) {
  const std::string carried = request.resources + "/system";
  if (!std::filesystem::exists(carried)) return {};
  // The host's folders come last, for the headers of other libraries.
  return {"--sysroot=" + carried, "-stdlib++-isystem" + carried + "/c++", "-idirafter/usr/local/include",
          "-idirafter/usr/include"};
}

std::vector<std::string> cuda_arguments(const CompileRequest& request) {
  const bool for_cpu = request.target().is_host();
  // Only the back end knows the families, such as sm_100f.
  Target clangs = llvm_target(request);
  if (clangs.instructions == Target::Instructions::family) clangs.instructions = Target::Instructions::common;
  const std::string toolkit = cuda_target_folder(request.cuda);
  std::vector<std::string> arguments{
      "-xcuda",
      request.for_host ? "--cuda-host-only" : "--cuda-device-only",
      "--cuda-gpu-arch=" + clangs.name(),
      "--cuda-path=" + toolkit,
      "-nocudainc",
      "-nocudalib",
      "-DWARPTUNE_MAX_SHARED_BYTES=" + std::to_string(request.target().max_shared_bytes()),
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
    arguments.push_back("-D__CUDA_ARCH_LIST__=" + std::to_string(10 * clangs.capability));
  }
  // Clang would find neither in a toolkit after 12.9, nor in one that is laid out as conda's.
  if (!request.for_host)
    arguments.push_back("--cuda-feature=+ptx" + std::to_string(ptx_version(toolkit_version(request))));
  if (!request.for_host && !for_cpu) {
    arguments.insert(arguments.end(), {"-Xclang", "-mlink-builtin-bitcode", "-Xclang",
                                       request.cuda + "/nvvm/libdevice/libdevice.10.bc", "-Xclang",
                                       "-fcuda-allow-variadic-functions"});
  }
  if (for_cpu && !request.for_host) arguments.push_back("-isystem" + request.resources + "/prelude/cpu");
  arguments.insert(
      arguments.end(),
      {"-isystem" + toolkit + "/include", "-isystem" + toolkit + "/include/cccl",
       "-isystem" + request.resources + "/include", "-idirafter" + request.resources + "/prelude/fallback"});
  std::ranges::move(system_header_arguments(request), std::back_inserter(arguments));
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
