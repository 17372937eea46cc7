#pragma once

#include <string>
#include <vector>
#include <warptune/options.hpp>

#include "call/key.hpp"
#include "expression/scope.hpp"
#include "system/growing_map.hpp"
#include "variants/variants.hpp"

namespace warptune {

/// Makes a call's key: the key's expressions, and then the specialised values.
class KeyReader {
 public:
  KeyReader(const Options& options, const Scope& scope);

  [[nodiscard]] Key read(const Call& call) const;
  /// The key that stands for a stretch of a range, and for no other. Throws if `named` lacks a specialised
  /// value.
  [[nodiscard]] Key of_stretch(const Config& named);

  /// Each part's text or name, with its value.
  [[nodiscard]] Config named(const Key& key) const;
  [[nodiscard]] Config specialised(const Key& key) const;

  /// The numbers that the key rounds or combines, and so does not tell.
  [[nodiscard]] Config bucketed(const Call& call) const;
  /// Whether the call has another value for any that `shape` gives.
  [[nodiscard]] bool differs_from(const Config& shape, const Call& call) const;

 private:
  std::vector<BoundExpression> parts_;
  std::vector<std::pair<std::string, BoundExpression>> bucketed_;
  const Options* options_;
  std::string kernel_;
  // A stretch's key ends with a number of its own.
  GrowingMap<Config, std::int64_t, ConfigHash> stretch_numbers_;
  GrowingMap<std::int64_t, Config> stretches_;
  /// Changed only while a number is added.
  std::int64_t stretch_count_ = 0;
};

}  // namespace warptune
