#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "call/tensor_view.hpp"
#include "expression/scope.hpp"

namespace warptune {

/// The sizes behind a call's pointers, as its extents and its tensors declare them.
class Extents {
 public:
  Extents(const std::map<std::string, Expression>& declared, std::span<const TensorLayout> tensors,
          const Scope& scope);

  /// Throws if memory of known size is smaller than declared.
  void check(const Call& call) const;
  [[nodiscard]] std::optional<std::size_t> bytes(const std::string& path, const Call& call) const;

 private:
  struct Extent {
    std::string path;
    Place place;
    BoundExpression count;
  };

  struct OfTensor {
    const TensorLayout* layout;
    std::vector<BoundExpression> shape{};
    std::vector<BoundExpression> strides{};

    [[nodiscard]] TensorView view(const Call& call) const;
  };

  void check(const OfTensor& tensor, const Call& call) const;
  void check(const Extent& extent, const Call& call) const;
  [[nodiscard]] std::size_t bytes(const Extent& extent, const Call& call) const;

  std::vector<Extent> extents_;
  std::vector<OfTensor> tensors_;
  std::string kernel_;
};

}  // namespace warptune
