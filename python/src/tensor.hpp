#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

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
struct Tensor {
  /// Its shape and strides may change when Python next runs.
  nb::dlpack::dltensor layout;
  Memory memory;
  const Producer* producer = nullptr;

  [[nodiscard]] bool is_on_gpu() const;
  /// In row-major order.
  [[nodiscard]] bool is_contiguous() const;
  /// Its framework's current one for its device.
  [[nodiscard]] Stream stream() const;
};

/// Reads tensors with no copy, and keeps their memory valid while it lives.
class TensorReader {
 public:
  /// Empty if the object is not a tensor.
  std::optional<Tensor> read(nb::handle object);

 private:
  struct Buffer {
    Buffer() = default;
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() { PyBuffer_Release(&view); }

    Py_buffer view{};
    std::vector<std::int64_t> strides;
  };

  void read_buffer(nb::handle object, Tensor& tensor);
  void read_capsule(nb::handle object, Tensor& tensor);

  std::forward_list<Buffer> buffers_;
  std::forward_list<nb::object> capsules_;
};

Device gpu(int ordinal);

/// The address, shape, strides, dtype, device, and the bytes before and from the address.
nb::tuple describe_tensor(nb::handle object);

}  // namespace warptune::python
