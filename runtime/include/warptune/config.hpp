#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <warptune/export.hpp>
#include <warptune/reflection.hpp>
#include <warptune/value.hpp>

namespace warptune {

/// Named values, in the order given: one point of a search space, or a set of defines.
class WARPTUNE_API Config {
 public:
  using Item = std::pair<std::string, Value>;

  Config() = default;
  Config(std::initializer_list<Item> items);

  /// One value for each field of a Hana-adapted struct.
  template <Adapted T>
  Config(const T& typed) {
    detail::for_each_field(typed, [this](std::string_view name, const auto& field) { set(name, field); });
  }

  /// Fills each field of a Hana-adapted struct from the value of the same name.
  template <Adapted T>
  [[nodiscard]] T as() const {
    T typed{};
    detail::for_each_field(typed, [this]<class Field>(std::string_view name, Field& field) {
      field = (*this)[name].as<Field>();
    });
    return typed;
  }

  /// Throws if there is no such value.
  const Value& operator[](std::string_view name) const {
    const Value* value = find(name);
    if (value == nullptr) throw_missing(name);
    return *value;
  }

  [[nodiscard]] const Value* find(std::string_view name) const {
    for (const Item& item : items_) {
      if (item.first == name) return &item.second;
    }
    return nullptr;
  }
  [[nodiscard]] bool contains(std::string_view name) const { return find(name) != nullptr; }

  /// Adds a value, or replaces the one of that name.
  Config& set(std::string_view name, Value value);
  /// Sets every value of `other`.
  Config& update(const Config& other);

  [[nodiscard]] auto begin() const { return items_.begin(); }
  [[nodiscard]] auto end() const { return items_.end(); }
  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] bool empty() const { return items_.empty(); }

  /// Such as "BM=64, BN=128".
  [[nodiscard]] std::string to_string() const;
  friend std::ostream& operator<<(std::ostream& out, const Config& config) {
    return out << config.to_string();
  }

  /// Order does not matter.
  bool operator==(const Config& other) const;

 private:
  [[noreturn]] void throw_missing(std::string_view name) const;

  std::vector<Item> items_;
};

namespace detail {

template <class Result, class Parameter>
Parameter parameter_of(Result (*)(Parameter));
template <class Result, class Class, class Parameter>
Parameter parameter_of(Result (Class::*)(Parameter));
template <class Result, class Class, class Parameter>
Parameter parameter_of(Result (Class::*)(Parameter) const);
template <class F>
auto parameter_of(const F&) -> decltype(parameter_of(&F::operator()));

template <class F>
using Parameter = std::remove_cvref_t<decltype(parameter_of(std::declval<std::decay_t<F>>()))>;

}  // namespace detail

/// A callable that takes a `Config`, or a Hana-adapted struct that stands for one.
template <class F>
concept ConfigCallback = std::is_invocable_v<F&, const Config&> || Adapted<detail::Parameter<F>>;

namespace detail {

template <ConfigCallback F>
auto call_with_config(F& callback, const Config& config) {
  if constexpr (std::is_invocable_v<F&, const Config&>) {
    return callback(config);
  } else {
    return callback(config.as<Parameter<F>>());
  }
}

}  // namespace detail
}  // namespace warptune
