#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "binary/build.hpp"
#include "options/definition.hpp"

namespace warptune {

struct ConfigHash {
  /// Order does not matter, as for equality.
  std::size_t operator()(const Config& config) const;
};

/// One configuration of one implementation, compiled.
struct Variant {
  /// Tuned and specialised values.
  Config config;
  /// With defines and `num_warps`.
  Config values;
  /// One for each stage. Null for a stage whose condition the configuration alone makes false.
  Binaries binaries;
  /// Empty if every stage compiled. A stage that did not may still have its signature.
  std::string error;
  /// Changes when the compiled code does, but not with line information.
  std::string code;

  /// The most that any stage takes.
  [[nodiscard]] Resources resources() const;
};

/// Compiles one implementation for one architecture, and keeps what it has compiled. Thread-safe.
class Variants {
 public:
  /// `compiled` counts the configurations that needed the compiler.
  Variants(const Definition& definition, const ImplementationDefinition& implementation, std::string arch,
           std::atomic<std::size_t>& compiled)
      : definition_(&definition),
        implementation_(&implementation),
        arch_(std::move(arch)),
        compiled_(&compiled) {}

  std::shared_ptr<const Variant> get(const Config& config);
  bool was_asked_for(const Config& config);
  /// False only for a bundle that lacks it.
  [[nodiscard]] bool is_available(const Config& config) const;

 private:
  struct Slot {
    std::mutex compiling;
    std::shared_ptr<const Variant> variant;
  };

  [[nodiscard]] const ReadyVariant* find_in(const Prebuilt& bundle, const Config& config) const;
  void take_from_bundle(const Prebuilt& bundle, Variant& variant) const;
  void compile(Variant& variant) const;

  const Definition* definition_;
  const ImplementationDefinition* implementation_;
  std::string arch_;
  std::atomic<std::size_t>* compiled_;
  std::mutex mutex_;
  std::unordered_map<Config, Slot, ConfigHash> slots_;
};

ReadyVariant ready_variant(std::shared_ptr<const Variant> variant, const std::string& implementation,
                           const std::string& arch);

/// Compiles one stage, whatever its condition.
Build build_stage(const ImplementationDefinition& implementation, const Config& values,
                  CompileOptions options);

/// Whether some call could run this stage.
bool may_run(const StageDefinition& stage, const Config& values);

/// Such as "matmul [BM=64, BN=128]".
std::string describe(const std::string& kernel, const Config& config);

}  // namespace warptune
