#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>
#include <warptune/config.hpp>
#include <warptune/export.hpp>
#include <warptune/resources.hpp>
#include <warptune/signature.hpp>
#include <warptune/source.hpp>

namespace warptune {

struct CompileOptions {
  /// Such as "scale", "ops::scale" or "scale<TYPE, 4>". Optional if the source has one kernel.
  std::string name{};
  Config defines{};
  /// Such as "sm_80", "sm_90a" or "cpu".
  std::string arch = "sm_90a";
  std::vector<std::filesystem::path> include_dirs{};
  /// Clang's, such as "-std=c++17", or nvcc's usual ones, such as "--use_fast_math".
  std::vector<std::string> flags{};
  /// Registers for each thread; 0 leaves the choice to the assembler.
  int max_registers = 0;
  /// "llvm", "nvrtc", "nvcc", or "auto", which takes the first of those that accepts the source.
  std::string compiler = "auto";
  /// Maps the code to its source lines, for Nsight Compute and compute-sanitizer.
  bool line_info = false;
  /// A folder that gets the source, IR, PTX, cubin and log, in a subfolder for each variant.
  std::filesystem::path keep{};
  /// The block size, if known, so that a large block is given few enough registers to launch.
  int block_threads = 0;
  /// Names and types for ready-made PTX or a cubin: a C++ parameter list, or source that declares the kernel.
  std::string signature{};
  /// Keeps the optimised LLVM IR in `Binary::ir`.
  bool keep_ir = false;
  /// A compile that takes longer fails.
  std::chrono::duration<double> time_limit = std::chrono::minutes(5);
  /// `name` is a host function, which is compiled along with the kernels that it launches.
  bool is_launcher = false;
  /// The kernel can be pointed at another binary's `__device__` variables, as the stages of a call are.
  bool shares_variables = false;
};

/// A `__constant__` or `__device__` variable.
struct Variable {
  /// Its qualified name, type and size.
  Parameter declaration;
  /// Empty if the kernel does not use it.
  std::string symbol;
  bool kernel_may_write = false;
  /// With `shares_variables`, the constant that holds the address at which the kernel finds it.
  std::string address_symbol{};
};

/// What a binary from an `ExternalCompiler` says of its own launch.
struct LaunchNeeds {
  /// In each block. 0 leaves that to the options.
  int threads = 0;
  /// Each block of a call's grid stands for a cluster of this many, along x.
  int cluster_blocks = 1;
  bool cooperative = false;
  bool pdl = false;
};

/// One compiled kernel, or a launcher and its kernels.
struct Binary {
  Signature signature;
  std::string symbol;
  std::string arch;
  /// What the device loads: a cubin, ready-made PTX, or a shared object for the CPU.
  std::string image;
  std::string ptx;
  std::string ir;
  /// Such as "LLVM 22.1.8, CUDA 13.0". Empty for a ready-made image.
  std::string compiler;
  /// The compiler's warnings and the assembler's report.
  std::string log;
  Resources resources;
  /// The CUDA version that made the image, such as 13000; 0 if unknown.
  int cuda_version = 0;
  std::vector<Variable> variables;
  /// False if it came from the cache or was ready-made.
  bool compiled_now = false;
  /// The dynamic shared memory that it takes through the tile library.
  int dynamic_shared_bytes = 0;
  /// What a ready-made kernel says of its blocks: their one shape, or else the most threads. 0 for nothing.
  std::array<int, 3> required_block{};
  int max_threads = 0;
  /// Code for the CPU that needs the runtime to hold back its asynchronous writes.
  bool defers_writes = false;
  /// Only for a launcher: its host code as a shared object, and the symbols of the kernels in `image`.
  std::string host_image{};
  std::vector<std::string> kernels{};
  /// It came from an `ExternalCompiler`. Only then do the two that follow count.
  bool is_external = false;
  LaunchNeeds needs{};
  /// Changes when the code does. Left out, the image stands for it, line information and all.
  std::string code{};
};

/// A `Source` whose binaries come from a compiler of your own, as those of Triton's kernels do.
struct ExternalCompiler {
  /// Any text that changes when the kernel does.
  std::string text;
  /// What a call takes. A parameter needs only its name, kind and scalar type, and a pointer whether it is
  /// to const.
  std::vector<Parameter> parameters;
  /// Gives the `image`, a cubin or PTX, and the `signature`, whose parameters are filled by name from the
  /// call's. Throws a CompileError to reject the configuration. It may run on several threads at once.
  std::function<Binary(const Config& config, const std::string& arch)> compile;
};

/// Compiles one kernel, or finds it in the cache. Needs no GPU and never initialises CUDA.
WARPTUNE_API Binary compile(const Source& source, const CompileOptions& options = {});

}  // namespace warptune
