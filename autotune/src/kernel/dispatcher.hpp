#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "call/defaults.hpp"
#include "kernel/chooser.hpp"
#include "tuning/kernel_core.hpp"

namespace warptune {

/// A Kernel on one device. Hands each call to the first implementation whose guard holds.
class Dispatcher {
 public:
  /// Compiles as much as it takes to learn the call's parameters.
  Dispatcher(KernelCore& core, Device device);

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] KernelCore& core() const { return *core_; }
  [[nodiscard]] const Signature& interface() const { return interface_; }
  [[nodiscard]] const Defaults& defaults() const { return defaults_; }

  /// Checks the number of arguments. An implementation that tunes other names than `config` is passed over.
  Chooser& chooser_for(const Call& call, const Config* config = nullptr);

  /// Configurations compiled since this was last asked.
  std::size_t take_compiled_count() { return compiled_.exchange(0); }

  void list_misses(Misses& misses) const;

  // With the variables' mutex held.
  void check_variables(const VariableSettings& settings) const;
  void write_variables() const;
  void find_variable(const std::string& name, VariablePlace& latest) const;
  // With the results' mutex held.
  void forget_winners();
  void list_overflow(Table& table) const;
  void list_loaded(std::vector<ReadyVariant>& variants) const;

 private:
  /// Expressions are bound on the first call that needs them, which tells the names of the hints.
  struct Branch {
    Branch(Dispatcher& owner, const ImplementationDefinition& implementation);

    Recipe::Context context;
    std::unique_ptr<Variants> variants;
    LoadedVariants loaded_variants;
    /// A bundle for sm_90 lacks what needs sm_90a, though `arch` is the same.
    bool is_lacking;
    std::unique_ptr<BoundExpression> guard;
    std::unique_ptr<Chooser> chooser;
    std::atomic<bool> has_guard = false;
    std::atomic<bool> has_chooser = false;
  };

  std::unique_ptr<Variants> make_variants(const ImplementationDefinition& implementation);
  template <class Bind>
  void bind_once(std::atomic<bool>& done, Bind bind);

  Defaults defaults_;
  Device device_;
  /// The device's, with the architecture of the code that it gets.
  DeviceInfo info_;
  KernelCore* core_;
  Config device_values_;
  Signature interface_;
  std::vector<TensorLayout> tensors_;
  WorkspacePool workspaces_;
  std::atomic<std::size_t> compiled_ = 0;
  std::vector<std::unique_ptr<Branch>> branches_;
  Mutex binding_;
};

}  // namespace warptune
