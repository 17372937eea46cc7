#include "options/method.hpp"

#include <warptune/objective.hpp>

namespace warptune {
namespace {

std::string reference_text(const Reference& reference) {
  if (reference.function) return std::string(function_reference);
  if (!reference.is_kernel()) return "files";
  std::string text = "kernel " + reference.kernel;
  for (const Expression& axis : reference.grid) text += ", " + axis.text();
  return text;
}

template <class Owner>
void add_to_method(const Owner& owner, const std::string& prefix, Config& method) {
  const Owner defaults;
  for_each_option<Owner>([&]<class Row>(const Row& row) {
    using T = typename Row::Type;
    if constexpr (Row::invalidates >= Invalidates::check) {
      const T& value = owner.*row.member;
      if constexpr (std::is_same_v<T, Tolerance>) {
        add_to_method(value, prefix + row.name + ".", method);
      } else if constexpr (std::is_same_v<T, Reference>) {
        if (!value.empty()) method.set(prefix + row.name, reference_text(value));
      } else if constexpr (std::is_same_v<T, Compare>) {
        if (value) method.set(prefix + row.name, function_reference);
      } else if constexpr (std::is_same_v<T, Expression>) {
        if (const Objective objective(value); !objective.is_time())
          method.set(prefix + row.name, objective.text());
      } else if constexpr (std::is_same_v<T, std::optional<double>>) {
        if (value) method.set(prefix + row.name, *value);
      } else if (value != defaults.*row.member) {
        method.set(prefix + row.name, value);
      }
    }
  });
}

}  // namespace

Config method_of(const Options& options) {
  Config method{{"check", options.check}};
  add_to_method(options, "", method);
  return method;
}

Invalidates invalidated_by(std::string_view name) {
  Invalidates found = Invalidates::check;
  for_each_option<Options>([&](const auto& row) {
    if (name.substr(0, name.find('.')) == row.name) found = row.invalidates;
  });
  return found;
}

}  // namespace warptune
