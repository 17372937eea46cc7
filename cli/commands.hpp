#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace warptune {
struct Spec;
}

namespace cli {

/// A mistake on the command line, which ends with status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// How to compile. What is left empty comes from the spec.
struct CompilerChoices {
  std::string compiler;
  std::string keep;
  bool line_info = false;

  void apply_to(warptune::Spec& spec) const;
};

struct CompileCommand : CompilerChoices {
  std::string input;
  std::string kernel;
  std::string launcher;
  std::vector<std::string> defines;
  std::vector<std::string> include_dirs;
  std::string arch = "sm_90a";
  std::string emit = "ptx";
  std::string output;
  bool json = false;

  void run() const;
};

/// What `tune`, `run` and `bench` share: a kernel, its shapes, and how to tune it.
struct KernelChoices : CompilerChoices {
  std::string input;
  std::string kernel;
  std::vector<std::string> defines;
  std::string device = "best";
  std::vector<std::string> settings;
  std::vector<std::string> shapes;
  std::string shapes_file;
  std::vector<std::string> sweeps;
  /// Only `tune` takes these three, and `pretune` the last.
  std::vector<std::string> ranges;
  std::size_t probes = 0;
  double seconds = 0;
  std::string table;
  std::string strategy;
  std::size_t budget = 0;
  double timeout = 0;
  bool in_process = false;
  bool retune = false;
  std::string flops;
  std::string bytes;
  std::string objective;
  bool json = false;
};

struct TuneCommand : KernelChoices {
  std::string output;

  void run() const;
};

struct RunCommand : KernelChoices {
  std::vector<std::string> saves;

  void run() const;
};

struct BenchCommand : KernelChoices {
  int iterations = 50;
  bool warm_l2 = false;
  std::string output;
  /// Google Benchmark's own.
  std::vector<std::string> flags;

  void run() const;
};

struct ExportCommand : CompilerChoices {
  std::vector<std::string> inputs;
  std::vector<std::string> defines;
  std::vector<std::string> tables;
  std::vector<std::string> archs;
  double max_loss = 0;
  std::string output;
  bool json = false;

  void run() const;
};

struct PretuneCommand : KernelChoices {
  std::string output;

  void run() const;
};

struct PrecompileCommand : CompilerChoices {
  std::string input;
  std::vector<std::string> defines;
  double max_loss = 0;
  bool json = false;

  void run() const;
};

struct CaptureCommand {
  std::string input;
  bool json = false;

  void run() const;
};

struct CacheCommand {
  bool prune = false;
  bool verify = false;
  /// For `prune`: the size to shrink to, or else the limit.
  std::string size;
  bool all = false;
  bool json = false;

  void run() const;
};

struct DoctorCommand {
  bool json = false;

  /// False if something is broken.
  [[nodiscard]] bool run() const;
};

}  // namespace cli
