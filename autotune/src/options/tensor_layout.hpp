// What follows from a kernel's declared tensors, before any call.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>
#include <warptune/options.hpp>
#include <warptune/signature.hpp>

namespace warptune {

/// A declared tensor, for one set of defines and one list of parameters.
struct TensorLayout {
  struct Axis {
    Expression extent;
    /// Empty unless the extent is a name that the tensor gives a value.
    std::string name;
    /// In terms of the parameters and the axes.
    Expression stride{};
    /// The stride that leaves no gap after the next inner axis.
    Expression dense_stride{};
    /// Empty unless the kernel takes the stride.
    std::string stride_parameter{};
  };

  std::string name;
  const TensorSpec* spec = nullptr;
  /// Of its pointer, among the parameters.
  std::size_t position = 0;
  /// `opaque` for structs, and where any type will do.
  dtype type = dtype::opaque;
  std::size_t element_bits = 8;
  std::vector<Axis> axes{};
  /// The axes as they lie in memory, outermost first.
  std::vector<std::size_t> order{};
};

/// Throws an OptionError for a declaration that no kernel could have. Gives each type's define a default.
void complete_tensors(Options& options, const std::string& kernel);

std::vector<TensorLayout> lay_out(std::span<const TensorSpecs::value_type> tensors, const Config& defines,
                                  const Signature& interface);

/// Whether its type is the name of a define.
bool sets_type(const TensorSpec& tensor);
/// `opaque` if it states none.
dtype stated_type(const TensorSpec& tensor, const Config& defines);
/// The defines that choose between its strides.
std::vector<std::string> layout_defines(const TensorSpec& tensor, const Config& defines);
/// Whether the axis is declared to have the stride 1.
bool has_unit_stride(const TensorSpec& tensor, std::size_t axis, const Config& defines);

/// The tensor that a parameter such as `x_map` is a tensor map of, or null.
const TensorSpecs::value_type* mapped_tensor(const TensorSpecs& tensors, const Parameter& parameter);
/// The name that a stride has unless `strides` gives it another.
std::string stride_name(const std::string& tensor, std::size_t axis);

/// Each stride that the kernel takes, with its value where there are no gaps.
std::map<std::string, Expression> dense_strides(std::span<const TensorLayout> layouts);

}  // namespace warptune
