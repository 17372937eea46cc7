#pragma once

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

  [[nodiscard]] Key read(const Call& call) const;

  /// Each part's text or name, with its value.
  [[nodiscard]] Config named(const Key& key) const;
  [[nodiscard]] Config specialised(const Key& key) const;

 private:
  std::vector<BoundExpression> parts_;
  const Options* options_;
  std::string kernel_;
};

}  // namespace warptune
