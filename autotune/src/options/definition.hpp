#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>
#include <warptune/compile.hpp>
#include <warptune/options.hpp>
#include <warptune/table.hpp>

namespace warptune {

/// Specialised values count too.
inline constexpr std::size_t most_key_parts = 24;

/// A stage with nothing left to inherit.
struct StageDefinition : Stage {
  /// The call's grid, if it passes one, replaces `grid`.
  bool takes_call_grid = false;
  /// The stage names its own block, which a tuned `num_warps` does not change.
  bool has_own_block = false;
  /// `kernel` is a host function. A grid of one block stands for whatever it launches.
  bool is_launcher = false;
  /// It is one of several, which see the same `__device__` variables.
  bool shares_variables = false;
};

/// An implementation with nothing left to inherit, and at least one stage.
struct ImplementationDefinition {
  std::string name;
  Expression when;
  Source source;
  Config defines;
  Space space;
  std::map<std::string, TensorMap> tensor_maps;
  std::map<std::string, Workspace> workspaces;
  std::vector<StageDefinition> stages;
  Expression rounds;
  Expression same_bits;
};

/// One for each stage.
using Binaries = std::vector<std::shared_ptr<const Binary>>;

/// A configuration's binaries, as a bundle holds them.
struct ReadyVariant {
  std::string implementation;
  std::string arch;
  Config config;
  /// Decodes them, which most variants of a bundle never need.
  std::function<Binaries()> binaries;
  /// As in the table.
  std::string code;
  /// The instruction set that code for the CPU needs.
  std::string cpu_level{};
};

/// What a kernel from a bundle has in place of its source.
struct Prebuilt {
  Signature interface;
  std::vector<ReadyVariant> variants;
  /// Decodes the winners, with all their candidates.
  std::function<Table()> table;
};

/// A kernel's source and options, checked, and in one form whichever options were used.
struct Definition {
  Definition(const Source& source, Options given, std::optional<Prebuilt> prebuilt = std::nullopt);

  /// Whether the shapes of a call's tensors may matter.
  [[nodiscard]] bool reads_shapes() const { return !options.tensors.empty() || !options.launcher.empty(); }

  /// What no implementation overrides is read from here.
  Options options;
  /// At least one.
  std::vector<ImplementationDefinition> implementations;
  std::optional<Prebuilt> bundled;
  /// One kernel that takes the call's arguments in order, whatever their names.
  bool is_plain = false;
  /// For messages, until the compiler has told the kernel's name.
  std::string label;
};

/// Such a value sets its option and is no define: as a macro, the everyday word would break sources.
bool is_tunable_option(const std::string& name);

/// Whether a stored configuration still gives just the values that are tuned or specialised.
bool has_tuned_names(const Definition& definition, const ImplementationDefinition& implementation,
                     const Config& config);

/// What expressions and callbacks see: the tuned values, then the defines, then `num_warps`.
Config complete(const ImplementationDefinition& implementation, const Config& tuned,
                const std::string& kernel);

/// Whether the implementation's `same_bits` holds for a configuration.
bool has_same_bits(const ImplementationDefinition& implementation, const Config& tuned,
                   const std::string& kernel);

/// A stage's block, for a completed configuration.
Grid block_of(const StageDefinition& stage, const Config& values, const std::string& kernel);

CompileOptions compile_options(const Definition& definition, const StageDefinition& stage,
                               const Config& values, const std::string& arch);

}  // namespace warptune
