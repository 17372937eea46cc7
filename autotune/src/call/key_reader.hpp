#pragma once

#include <array>
#include <bit>
#include <optional>
#include <string>
#include <vector>
#include <warptune/options.hpp>

#include "call/key.hpp"
#include "expression/scope.hpp"

namespace warptune {

/// Makes a call's key: the key's expressions, and then the specialised values.
class KeyReader {
 public:
  KeyReader(const Options& options, const Scope& scope);

  [[nodiscard, gnu::always_inline]] Key read(const Call& call) const {
    const std::size_t size = size_;
    Key key(size);
    for (std::size_t index = 0; index < size; ++index) {
      if (const std::optional<BoundExpression::Direct>& direct = directs_[index]) [[likely]] {
        const Argument& argument = call.arguments[direct->position];
        if (is_integer(argument.type) && argument.bits >> 62 == 0) [[likely]] {
          key.set(index, static_cast<std::int64_t>(direct->rounds_up ? std::bit_ceil(argument.bits)
                                                                     : argument.bits));
          continue;
        }
      }
      evaluate(index, call, key);
    }
    return key;
  }

  /// Each part's text or name, with its value.
  [[nodiscard]] Config named(const Key& key) const;
  [[nodiscard]] Config specialised(const Key& key) const;

 private:
  [[gnu::noinline]] void evaluate(std::size_t index, const Call& call, Key& key) const;

  std::size_t size_ = 0;
  std::array<std::optional<BoundExpression::Direct>, Key::capacity> directs_{};
  std::vector<BoundExpression> parts_;
  const Options* options_;
  std::string kernel_;
};

}  // namespace warptune
