#pragma once

#include <dlpack/dlpack.h>
#include <nanobind/nanobind.h>

#include <array>
#include <cstdint>
#include <forward_list>
#include <optional>
#include <vector>
#include <warptune/device.hpp>
#include <warptune/memory.hpp>

namespace warptune::python {

namespace nb = nanobind;

/// How one Python type gives up its memory.
struct Producer;

/// A framework's tensor, borrowed.
struct FrameworkTensor {
  /// Its shape and strides may change when Python next runs.
  DLTensor layout{};  // NOLINT(bugprone-invalid-enum-default-initialization): a reader fills it
  Memory memory;
  const Producer* producer = nullptr;

  [[nodiscard]] bool is_on_gpu() const;
  /// A `Framework`, which is the same object for all tensors of one type.
  [[nodiscard]] nb::handle framework() const;
  /// In row-major order.
  [[nodiscard]] bool is_contiguous() const;
  /// Its framework's current one for its device.
  [[nodiscard]] Stream stream() const;
};

/// Reads tensors with no copy, and keeps their memory valid while it lives.
class TensorReader {
 public:
  TensorReader() {}

  /// Empty if the object is not a tensor.
  std::optional<FrameworkTensor> read(nb::handle object);

 private:
  struct Buffer {
    Buffer() = default;
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() { PyBuffer_Release(&view); }

    Py_buffer view{};
    std::vector<std::int64_t> strides;
  };

  void read_buffer(nb::handle object, FrameworkTensor& tensor);
  bool read_attributes(nb::handle object, FrameworkTensor& tensor);
  void read_capsule(nb::handle object, FrameworkTensor& tensor);

  std::forward_list<Buffer> buffers_;
  std::forward_list<nb::object> capsules_;
  /// Shapes, each followed by its strides.
  std::array<std::int64_t, 64> axes_;
  std::size_t axes_used_ = 0;
  /// Of the arrays that were read by their attributes, or -1.
  int ordinal_ = -1;
};

bool is_tensor(nb::handle object);
/// Whether it is a tensor, and not one that only its framework can read.
bool has_memory(nb::handle object);
/// Whether it is a tensor whose framework has to see the call: to trace it, for autocast, or for its
/// gradient. `asks_for_modes` is cleared once a framework has been asked about the thread's modes.
bool is_traced(nb::handle object, bool& asks_for_modes);

Device gpu(int ordinal);

/// The address, shape, strides, dtype, device, and the bytes before and from the address.
nb::tuple describe_tensor(nb::handle object);

}  // namespace warptune::python
