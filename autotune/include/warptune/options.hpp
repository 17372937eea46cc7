#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>
#include <warptune/comparison.hpp>
#include <warptune/config.hpp>
#include <warptune/expression.hpp>
#include <warptune/reference.hpp>
#include <warptune/source.hpp>
#include <warptune/space.hpp>
#include <warptune/special_arguments.hpp>
#include <warptune/strategy.hpp>
#include <warptune/tensor_spec.hpp>

namespace warptune {

/// One launch of several that make up a call. Its parameters are filled by name, from the call's arguments
/// and from the declared workspaces and tensor maps.
struct Stage {
  std::string kernel{};
  /// Left out, the stage takes the call's whole launch: grid, shared memory, cluster and flags.
  std::vector<Expression> grid{};
  /// Left out, the stage always runs.
  Expression when{};
  /// Left out, the block is the implementation's.
  Expression num_warps{};
  std::vector<Expression> block{};
  Expression shared_bytes{};
  std::vector<Expression> cluster{};
  bool cooperative = false;
  bool pdl = false;
  /// For a kernel in ready-made PTX or a cubin.
  std::string signature{};
};

/// One way to serve a call. The first whose guard holds is tuned and launched.
/// What it leaves out comes from the `Kernel`; its defines, tensor maps and workspaces are added to those.
struct Implementation {
  /// Names it in tables and messages.
  std::string name{};
  /// Over the device, the arguments' alignment and their values. Left out, it always holds.
  Expression when{};
  Source source{};
  std::string kernel{};
  Config defines{};
  Expression num_warps{};
  std::vector<Expression> block{};
  Space space{};
  /// If given, the call's grid is not used.
  std::vector<Expression> grid{};
  Expression shared_bytes{};
  std::vector<Expression> cluster{};
  bool cooperative = false;
  bool pdl = false;
  std::map<std::string, TensorMap> tensor_maps{};
  std::map<std::string, Workspace> workspaces{};
  std::vector<Stage> stages{};
  Expression rounds{};
  Expression same_bits{};
};

/// Outputs agree if |value - expected| <= absolute + relative * |expected|.
struct Tolerance {
  /// Left out, it suits the output's type.
  std::optional<double> relative{};
  /// Left out, it follows the spread of the expected values around each one, to allow for sums that nearly
  /// cancel.
  std::optional<double> absolute{};
  /// `absolute` is at least this share of the output's largest finite magnitude.
  double of_largest = 0;
};

/// What a call does when its key has no winner yet.
enum class OnMiss : std::uint8_t {
  /// Tunes, and then launches the winner.
  tune,
  /// Launches the nearest key's winner, or else the default configuration.
  nearest,
  /// Launches as for `nearest`, tunes on copies in the background, and switches when that is done.
  background,
  /// Throws a TuningError.
  error,
};

/// Which configurations are measured.
struct Search {
  /// "auto", "exhaustive", "random" or "model".
  std::string strategy = "auto";
  /// The most configurations to try. Left out, 128; but no limit for "exhaustive", or with `seconds`.
  std::size_t budget = 0;
  /// No further configuration is tried after this time, once one has worked.
  double seconds = 0;
  std::uint64_t seed = 0;
  /// Replaces `strategy`.
  StrategyFactory custom{};
};

/// Everything about a `Kernel` but its source. C++ wants designated fields in this order.
struct Options {
  /// Such as "scale", "ops::scale" or "scale<TYPE, BLOCK>". Optional if the source has one kernel.
  std::string name{};
  Config defines{};
  /// A block has 32 times as many threads. Left out, 4.
  Expression num_warps{};
  /// Another shape of block, such as {"BX", "BY"}.
  std::vector<Expression> block{};
  Space space{};
  /// Calls whose key values agree share a winner. With no key, all calls do.
  std::vector<Expression> key{};
  /// Left out, the process's default, or else `tune` for a source and `nearest` for a bundle, but see
  /// `pretuned`. `Kernel::tune` tunes a source in any case.
  std::optional<OnMiss> on_miss{};
  /// This many keys stay in memory for good, and as many more while in use. The rest are read from the cache.
  std::size_t keys_kept = 4096;

  /// The launch, for calls that pass no grid.
  std::vector<Expression> grid{};
  Expression shared_bytes{};
  std::vector<Expression> cluster{};
  bool cooperative = false;
  bool pdl = false;

  /// With these, a call passes tensors, and leaves out the parameters that are named for their axes and
  /// strides.
  TensorSpecs tensors{};
  /// Elements behind a pointer, by parameter name or path ("p.out"). Tuning needs them for raw pointers that
  /// are not to const. Memory of known size is checked against them on every call.
  std::map<std::string, Expression> extents{};
  /// Values of the last parameters, by name, for a call that leaves them out. Each may read the parameters
  /// before it. A pointer's is 0.
  std::map<std::string, Expression> defaults{};
  /// Parameters that the library fills, by name. A call leaves them out.
  std::map<std::string, TensorMap> tensor_maps{};
  std::map<std::string, Workspace> workspaces{};
  /// Defines computed from each call's arguments, such as {{"IS_CAUSAL", "causal"}}. They join the key.
  std::map<std::string, Expression> specialize{};
  std::vector<Stage> stages{};
  std::vector<Implementation> implementations{};

  /// The call's parameters, as a C++ parameter list or as source that declares a kernel. It gives ready-made
  /// PTX and cubins their names and types, and fixes the order for stages and implementations.
  std::string signature{};
  std::vector<std::filesystem::path> include_dirs{};
  /// Clang's, such as "-std=c++17", or nvcc's usual ones, such as "--use_fast_math".
  std::vector<std::string> flags{};
  /// Registers for each thread; 0 leaves the choice to the assembler.
  int max_registers = 0;
  /// "llvm", "nvrtc", or "auto", which takes NVRTC, with a warning, for a source that LLVM refuses.
  std::string compiler = "auto";
  /// Maps the code to its source lines, for Nsight Compute and compute-sanitizer. Winners stay valid.
  bool line_info = false;
  /// A folder that gets the source, IR, PTX, cubin and log, in a subfolder for each variant.
  std::filesystem::path keep{};

  /// Turn it off if right outputs differ between configurations, as when atomics decide where items land.
  bool check = true;
  /// Left out, outputs are compared with the candidates' consensus.
  Reference reference{};
  Tolerance tolerance{};
  /// Time each candidate with nothing in the L2 cache.
  bool clear_l2 = true;
  Search search{};
  /// Run candidates in a worker process, so that a crash or a hang only rejects one. Left out, false; the
  /// command line then turns it on.
  std::optional<bool> worker{};
  /// Seconds that one launch of a candidate may take in the worker.
  double timeout = 30;

  /// The operations that a call does and the bytes that it moves, for TFLOP/s and GB/s in tables and
  /// benchmarks.
  Expression flops{};
  Expression bytes{};

  /// Tunes each key again, and replaces its winner in the cache. WARPTUNE_RETUNE=1 does so for all kernels.
  bool retune = false;

  /// How many times a launch fills the device with work, which its time is taken to grow with. Left out, the
  /// grid's blocks over the multiprocessors, rounded up. That is wrong for blocks that loop over tiles.
  Expression rounds{};

  /// Launches only configurations that meet `same_bits`, or without that, always the first valid one. No time
  /// can then change a result.
  bool reproducible = false;
  /// Over a configuration. All for which it holds give each other's results to the last bit.
  Expression same_bits{};

  /// The folder that `Kernel::pretune` fills. Where it has times for a device's architecture, a call with no
  /// winner launches the configuration that they predict to be fastest, unless a miss policy has been set.
  std::filesystem::path pretuned{};

  /// A host function of the source, such as "run<TYPE, BM>", to call in place of a kernel. It launches the
  /// kernels itself, so there is no grid or block to give.
  std::string launcher{};

  /// Decides whether two outputs agree, in place of `tolerance`. It runs in this process, also with a worker.
  Compare compare{};

  /// What tuning minimises, over a launch's `time` in microseconds, `energy` in microjoules and `power` in
  /// watts, such as "energy * time". Left out, time. The last two need a GPU with an energy counter.
  Expression objective{};

  /// Conditions on a call that make faster code possible, such as "aligned(x, 16)". The define `ASSUMED` has
  /// a bit for each that holds, from the lowest up, and joins the key. Unlike with `specialize`, code that
  /// assumes less can stand in, and a bundle gets a variant that assumes nothing.
  std::vector<Expression> assume{};
};

}  // namespace warptune
