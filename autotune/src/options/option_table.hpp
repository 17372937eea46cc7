// The one list of the options. Specs, bundles, captures, stored results and the Python module all walk it,
// and a field that it lacks does not compile. It needs only public headers.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>
#include <warptune/options.hpp>

namespace warptune {

/// The files that keep an option. What a bundle keeps, a capture does too.
enum class Stored : std::uint8_t { nowhere, captures, bundles };

/// What a change of an option does to a stored result.
enum class Invalidates : std::uint8_t {
  /// Or only through the compiled code, whose hash each result has.
  nothing,
  /// It is another kernel, with results of its own.
  identity,
  /// The search goes on from the result.
  search,
  /// The winner is checked again, or what was found wrong is tried again.
  check,
  /// The candidates that took too long are tried again.
  timeouts,
  /// Every candidate is timed again.
  times,
};

template <Stored Where, Invalidates What, class Owner, class T>
struct Option {
  using Type = T;
  static constexpr Stored stored = Where;
  static constexpr Invalidates invalidates = What;

  /// In specs, files and Python. Files hold it, so it can never change.
  const char* name;
  T Owner::* member;
  /// The first version of the bundle format that knows it.
  int since;
};

template <Stored Where, Invalidates What, class Owner, class T>
constexpr Option<Where, What, Owner, T> option(const char* name, T Owner::* member, int since = 1) {
  return {name, member, since};
}

/// `rows(use)` calls `use` with a row for each field of `Owner`, in the order of their declaration.
template <class Owner>
struct OptionTable;

template <>
struct OptionTable<Options> {
  static constexpr auto rows(auto use) {
    using enum Stored;
    using enum Invalidates;
    return use(
        option<bundles, identity>("name", &Options::name),
        option<bundles, identity>("defines", &Options::defines),
        option<bundles, identity>("num_warps", &Options::num_warps),
        option<bundles, identity>("block", &Options::block),
        option<bundles, search>("space", &Options::space), option<bundles, identity>("key", &Options::key),
        option<bundles, nothing>("on_miss", &Options::on_miss, 2),
        option<bundles, nothing>("keys_kept", &Options::keys_kept),
        option<bundles, identity>("grid", &Options::grid),
        option<bundles, identity>("shared_bytes", &Options::shared_bytes),
        option<bundles, identity>("cluster", &Options::cluster),
        option<bundles, identity>("cooperative", &Options::cooperative),
        option<bundles, identity>("pdl", &Options::pdl),
        option<bundles, nothing>("tensors", &Options::tensors, 2),
        option<bundles, nothing>("extents", &Options::extents),
        option<bundles, nothing>("defaults", &Options::defaults),
        option<bundles, identity>("tensor_maps", &Options::tensor_maps),
        option<bundles, identity>("workspaces", &Options::workspaces),
        option<bundles, identity>("specialize", &Options::specialize),
        option<bundles, identity>("stages", &Options::stages),
        option<bundles, identity>("implementations", &Options::implementations),
        option<captures, nothing>("signature", &Options::signature),
        option<captures, nothing>("include_dirs", &Options::include_dirs),
        option<bundles, identity>("flags", &Options::flags),
        option<bundles, identity>("max_registers", &Options::max_registers),
        option<bundles, identity>("compiler", &Options::compiler),
        option<nowhere, nothing>("line_info", &Options::line_info),
        option<nowhere, nothing>("keep", &Options::keep), option<captures, check>("check", &Options::check),
        option<captures, check>("reference", &Options::reference),
        option<captures, check>("tolerance", &Options::tolerance),
        option<captures, times>("clear_l2", &Options::clear_l2),
        option<captures, search>("search", &Options::search),
        option<nowhere, nothing>("worker", &Options::worker),
        option<captures, timeouts>("timeout", &Options::timeout),
        option<bundles, nothing>("flops", &Options::flops),
        option<bundles, nothing>("bytes", &Options::bytes),
        option<nowhere, nothing>("retune", &Options::retune),
        option<captures, nothing>("rounds", &Options::rounds),
        option<bundles, nothing>("reproducible", &Options::reproducible, 2),
        option<bundles, nothing>("same_bits", &Options::same_bits, 2),
        option<captures, nothing>("pretuned", &Options::pretuned),
        option<bundles, identity>("launcher", &Options::launcher, 2),
        option<nowhere, check>("compare", &Options::compare),
        option<captures, times>("objective", &Options::objective),
        option<bundles, identity>("assume", &Options::assume, 2));
  }
};

template <>
struct OptionTable<Implementation> {
  static constexpr auto rows(auto use) {
    using enum Stored;
    using enum Invalidates;
    return use(option<bundles, identity>("name", &Implementation::name),
               option<bundles, nothing>("when", &Implementation::when),
               option<captures, nothing>("source", &Implementation::source),
               option<bundles, identity>("kernel", &Implementation::kernel),
               option<bundles, identity>("defines", &Implementation::defines),
               option<bundles, identity>("num_warps", &Implementation::num_warps),
               option<bundles, identity>("block", &Implementation::block),
               option<bundles, search>("space", &Implementation::space),
               option<bundles, identity>("grid", &Implementation::grid),
               option<bundles, identity>("shared_bytes", &Implementation::shared_bytes),
               option<bundles, identity>("cluster", &Implementation::cluster),
               option<bundles, identity>("cooperative", &Implementation::cooperative),
               option<bundles, identity>("pdl", &Implementation::pdl),
               option<bundles, identity>("tensor_maps", &Implementation::tensor_maps),
               option<bundles, identity>("workspaces", &Implementation::workspaces),
               option<bundles, identity>("stages", &Implementation::stages),
               option<captures, nothing>("rounds", &Implementation::rounds),
               option<bundles, nothing>("same_bits", &Implementation::same_bits, 2));
  }
};

template <>
struct OptionTable<Stage> {
  static constexpr auto rows(auto use) {
    using enum Stored;
    using enum Invalidates;
    return use(option<bundles, identity>("kernel", &Stage::kernel),
               option<bundles, identity>("grid", &Stage::grid),
               option<bundles, identity>("when", &Stage::when),
               option<bundles, identity>("num_warps", &Stage::num_warps),
               option<bundles, identity>("block", &Stage::block),
               option<bundles, identity>("shared_bytes", &Stage::shared_bytes),
               option<bundles, identity>("cluster", &Stage::cluster),
               option<bundles, identity>("cooperative", &Stage::cooperative),
               option<bundles, identity>("pdl", &Stage::pdl),
               option<bundles, nothing>("signature", &Stage::signature));
  }
};

template <>
struct OptionTable<TensorSpec> {
  static constexpr auto rows(auto use) {
    using enum Stored;
    using enum Invalidates;
    return use(option<bundles, nothing>("shape", &TensorSpec::shape, 2),
               option<bundles, nothing>("type", &TensorSpec::type, 2),
               option<bundles, nothing>("output", &TensorSpec::output, 2),
               option<bundles, nothing>("updated", &TensorSpec::updated, 2),
               option<bundles, nothing>("optional", &TensorSpec::optional, 2),
               option<bundles, nothing>("among", &TensorSpec::among, 2),
               option<bundles, nothing>("strides", &TensorSpec::strides, 2),
               option<bundles, nothing>("may_alias", &TensorSpec::may_alias, 2),
               option<bundles, nothing>("broadcast", &TensorSpec::broadcast, 2));
  }
};

template <>
struct OptionTable<Tolerance> {
  static constexpr auto rows(auto use) {
    using enum Stored;
    using enum Invalidates;
    return use(option<captures, check>("relative", &Tolerance::relative),
               option<captures, check>("absolute", &Tolerance::absolute),
               option<captures, check>("of_largest", &Tolerance::of_largest));
  }
};

template <>
struct OptionTable<Search> {
  static constexpr auto rows(auto use) {
    using enum Stored;
    using enum Invalidates;
    return use(option<captures, search>("strategy", &Search::strategy),
               option<captures, search>("budget", &Search::budget),
               option<captures, search>("seconds", &Search::seconds),
               option<captures, nothing>("seed", &Search::seed),
               option<nowhere, nothing>("custom", &Search::custom));
  }
};

/// Whether no field of `Owner` is left over when each row has filled one.
template <class Owner>
inline constexpr bool lists_every_field = OptionTable<Owner>::rows([]<class... Rows>(Rows...) {
  return !requires { Owner{std::declval<typename Rows::Type>()..., {}}; } &&
         requires { Owner{std::declval<typename Rows::Type>()...}; };
});

/// Calls `visit(row)` for each field of `Owner`.
template <class Owner>
void for_each_option(auto visit) {
  static_assert(lists_every_field<Owner>, "each field needs a row in its OptionTable, in the same order");
  OptionTable<Owner>::rows([&](auto... rows) { (visit(rows), ...); });
}

/// In the order of `OnMiss`.
inline constexpr std::array<std::string_view, 4> on_miss_names{"tune", "nearest", "background", "error"};

}  // namespace warptune
