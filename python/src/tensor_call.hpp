// What a call of a kernel with tensors needs beyond a plain one: their order, and outputs to be made.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <span>
#include <unordered_map>
#include <vector>
#include <warptune/kernel.hpp>

#include "arguments.hpp"

namespace warptune::python {

/// A call's positional arguments, with a place for each declared tensor before the rest.
struct Arranged {
  boost::container::small_vector<nb::handle, 16> values;
  /// The outputs that were made for it.
  boost::container::small_vector<nb::object, 4> made;
};

/// Tensors fill their places in order. If an output comes before an input that is needed, they pass over the
/// outputs, unless they outnumber the inputs. `named` has a null handle for each that did not go by name.
void arrange(const TensorSpecs& tensors, nb::handle positional, std::span<const nb::handle> named,
             Arranged& arranged);

/// Functions that make a kernel's outputs, for the shapes that it has seen last.
class OutputMakers {
 public:
  /// Makes each output that is None, for both lists.
  void make_missing(const Kernel& kernel, const Stream& stream, Arranged& arranged, Arguments& arguments);

 private:
  struct Maker {
    std::size_t position;
    nb::object make;
  };
  using Makers = boost::container::small_vector<Maker, 2>;
  using Key = boost::container::small_vector<std::int64_t, 32>;
  /// Hashes and compares keys by their words, so that a look-up needs no copy on the heap.
  struct ByWords {
    using is_transparent = void;
    std::size_t operator()(std::span<const std::int64_t> key) const;
    bool operator()(std::span<const std::int64_t> left, std::span<const std::int64_t> right) const {
      return std::ranges::equal(left, right);
    }
  };

  static void describe_inputs(const Arguments& arguments, const FrameworkTensor& like, Key& key);

  std::unordered_map<std::vector<std::int64_t>, Makers, ByWords, ByWords> known_;
};

bool lacks_outputs(const TensorSpecs& tensors, const Arranged& arranged);
/// Tells each framework of the tensors that the call was given to write.
void mark_written(const TensorSpecs& tensors, const Arranged& arranged);
/// None, the one output, or a tuple of them.
nb::object outputs_of(const TensorSpecs& tensors, const Arranged& arranged);

}  // namespace warptune::python
