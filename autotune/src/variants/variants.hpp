#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "options/definition.hpp"
#include "system/mutex.hpp"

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

/// One implementation's variants for one architecture, made as they are asked for and then kept. They come
/// from the source or from a bundle. Thread-safe.
class Variants {
 public:
  Variants(const Definition& definition, const ImplementationDefinition& implementation, std::string arch)
      : definition_(&definition), implementation_(&implementation), arch_(std::move(arch)) {}
  Variants(const Variants&) = delete;
  Variants& operator=(const Variants&) = delete;
  virtual ~Variants() = default;

  std::shared_ptr<const Variant> get(const Config& config);
  bool was_asked_for(const Config& config);
  /// False only for a bundle that lacks it.
  [[nodiscard]] virtual bool is_available(const Config& config) const = 0;
  /// Whether it has no configuration at all.
  [[nodiscard]] virtual bool is_empty() const { return false; }
  /// Whether `get` would give its binaries without a compiler.
  [[nodiscard]] virtual bool is_compiled(const Config& config) const { return is_available(config); }

 protected:
  /// Adds the binaries and their hash, or else the error.
  virtual void fill(Variant& variant) const = 0;

  const Definition* definition_;
  const ImplementationDefinition* implementation_;
  std::string arch_;

 private:
  struct Slot {
    Mutex compiling;
    std::shared_ptr<const Variant> variant;
  };

  DataMutex mutex_;
  std::unordered_map<Config, Slot, ConfigHash> slots_;
};

/// The same for equal configurations, whatever the order of their names.
std::string sorted_text(const Config& config);

/// Such as "matmul [BM=64, BN=128]".
std::string describe(const std::string& kernel, const Config& config);

}  // namespace warptune
