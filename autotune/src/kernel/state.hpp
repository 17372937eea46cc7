#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>
#include <warptune/kernel.hpp>

#include "call/launch_cache.hpp"
#include "kernel/dispatcher.hpp"

namespace warptune {

/// A call with all of its parameters, and the dispatcher that serves it.
struct Routed {
  Dispatcher& dispatcher;
  const Call& flat;
  /// Null unless the call was made with tensors.
  const TensorCall* tensors;
};

/// A tensor may set a define. Each other set of defines is a kernel of its own, a sibling, with its own
/// results.
struct Siblings {
  /// Is given the defines that differ.
  std::function<Kernel(const Config& changed)> make{};
  /// The kernel serves no call itself.
  bool serve_all = false;
  GrowingMap<Config, Kernel, ConfigHash> made{};

  /// Guards the rest, and is held while a sibling is made or all are changed.
  Mutex mutex{};
  // What later ones must be told.
  std::optional<OnMiss> on_miss{};
  Table table{};
};

struct [[gnu::visibility("hidden")]] Kernel::State {
  KernelCore core;
  LaunchCache launches{core.definition.reads_shapes()};
  GrowingMap<Backend*, std::unique_ptr<Dispatcher>> dispatchers{};
  Siblings siblings{};
  /// How this kernel's tensors meet the parameters of each dispatcher that they have been sent to.
  GrowingMap<const Dispatcher*, TensorInterface> interfaces{};
  /// Of the spec that it was made from, if any.
  std::map<std::string, ArgumentSpec> arguments{};
  std::vector<Range> ranges{};

  ~State();

  Dispatcher& on(Device device);
  /// Itself, unless some defines have changed.
  State& serving(const Config& changed);
  const TensorInterface& interface_with(const Dispatcher& dispatcher);
  /// With `lacks_outputs`, it is a call with tensors, which may leave its outputs out.
  void route(const Call& call, FunctionRef<void(const Routed&)> action, bool lacks_outputs = false);
  /// Launches the call's winner, or else `config`. With a cache, a later call of that shape finds it there.
  [[gnu::noinline]] void resolve_and_launch(const Call& call, const Config* config, LaunchCache* cache);

  /// Calls `visit` with this state, and then with each sibling's.
  void for_each(FunctionRef<void(State&)> visit);
  /// A key's estimate is listed only once its variant has been compiled.
  void wait_for_estimates() const;
  /// With the results' mutex held.
  [[nodiscard]] Table table(bool given_too) const;
  [[nodiscard]] Bundle bundle(const BundleOptions& options);
  /// Leaves the settings as they were if a loaded variant refuses the new ones.
  void change_variables(FunctionRef<void(VariableSettings&)> change);
  /// In the variant that was launched last, of those that use it. Throws if there is none.
  VariablePlace find_variable(const std::string& name);
  /// Changes what it may launch, with the results' mutex held.
  void change_choices(FunctionRef<void()> change);
};

}  // namespace warptune
