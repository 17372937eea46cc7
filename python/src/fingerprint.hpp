#pragma once

// Reads a call that is made as Triton's are, with constants among its arguments. Calls with one fingerprint
// are served by the same kernel.

#include <nanobind/nanobind.h>

#include <boost/container/small_vector.hpp>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "arguments.hpp"

namespace warptune::python {

/// How a function takes its arguments. `Layout` in `triton/_adoption.py` explains the fields.
struct CallLayout {
  struct Slot {
    nb::object name;
    /// Null if it has none.
    nb::object fallback;
    bool is_constant;
    bool is_exact;
  };
  struct Watch {
    nb::object scope;
    nb::object name;
    /// Null if it was absent.
    nb::object value;
  };

  explicit CallLayout(nb::handle given);

  /// Whether all that is watched is as it was.
  [[nodiscard]] bool is_current() const;

  std::vector<Slot> slots;
  nb::dict positions;
  std::vector<std::pair<nb::object, nb::object>> heuristics;
  nb::dict records;
  std::vector<Watch> watches;
  std::vector<std::pair<nb::object, Py_ssize_t>> lengths;
};

/// A call as Python made it. It borrows all of its parts.
struct GivenCall {
  nb::handle grid;
  std::span<PyObject* const> positional;
  boost::container::small_vector<std::pair<nb::handle, nb::handle>, 16> keywords{};
};

/// Bytes that tell values apart.
class Fingerprint {
 public:
  Fingerprint() {}

  template <class... Numbers>
  void add(char tag, Numbers... numbers) {
    char* next = grow((1 + ... + sizeof numbers));
    *next++ = tag;
    ((std::memcpy(next, &numbers, sizeof numbers), next += sizeof numbers), ...);
  }
  void add_identity(char tag, nb::handle object) { add(tag, reinterpret_cast<std::uintptr_t>(object.ptr())); }
  void add_text(std::string_view text);
  void add_value(const Value& value);
  [[nodiscard]] nb::bytes bytes() const { return nb::bytes(bytes_.data(), bytes_.size()); }

 private:
  char* grow(std::size_t more) {
    bytes_.resize(bytes_.size() + more, boost::container::default_init);
    return bytes_.data() + bytes_.size() - more;
  }

  boost::container::small_vector<char, 512> bytes_;
};

class ReadCall {
 public:
  explicit ReadCall(const CallLayout& layout) : layout_(layout), given_(layout.slots.size()) {}

  /// Runs the heuristics. False if one raises, or if the arguments do not fit the parameters.
  bool read(const GivenCall& call);

  [[nodiscard]] nb::bytes fingerprint() const { return print_.bytes(); }
  /// The tensors and the numbers that are no constants, in order.
  Arguments& arguments() { return arguments_; }
  /// A copy of `constants`, with the call's arguments added by name.
  [[nodiscard]] nb::object by_name(nb::handle constants) const;
  /// The objects that the fingerprint tells by their addresses, which must outlive it.
  [[nodiscard]] nb::list identities() const;

 private:
  bool run_heuristics(const GivenCall& call);
  bool place(nb::handle name, nb::handle value, bool may_replace);
  void add_constant(nb::handle value);
  void add_argument(nb::handle value, bool is_exact);
  void add_integer(nb::handle value, bool is_exact);
  void add_tensor(nb::handle value);
  bool add_record(nb::handle value, bool is_exact);
  template <class Add>
  bool add_items(nb::handle value, Add add);
  nb::handle hold(nb::object object) { return held_.emplace_back(std::move(object)); }

  const CallLayout& layout_;
  /// By position. Null for a parameter that the call leaves out.
  boost::container::small_vector<nb::handle, 48> given_;
  boost::container::small_vector<nb::object, 8> held_;
  boost::container::small_vector<nb::handle, 8> identities_;
  Fingerprint print_;
  Arguments arguments_;
};

}  // namespace warptune::python
