#include "tensor.hpp"

#include <bitset>
#include <cstring>
#include <string_view>
#include <unordered_map>
#include <warptune/error.hpp>

#include "allocator.hpp"
#include "interpreter.hpp"
#include "values.hpp"

namespace warptune::python {

/// A type's `__dlpack_c_exchange_api__`, which reads a tensor and the current stream without running Python.
struct Exchange {
  std::uint32_t major;
  std::uint32_t minor;
  const Exchange* older;
  void* allocate;
  void* export_owned;
  void* import_owned;
  int (*describe)(void* object, nb::dlpack::dltensor* layout);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

namespace {

// DLPack's binary interface, version 1, beyond what nanobind declares.
enum DLPackDevice : std::uint8_t { dl_cpu = 1, dl_cuda = 2, dl_cuda_managed = 13 };
constexpr std::uint8_t dl_opaque = 3;
constexpr std::uint64_t dl_read_only = 1;

struct VersionedTensor {
  std::uint32_t major;
  std::uint32_t minor;
  void* manager;
  void* deleter;
  std::uint64_t flags;
  nb::dlpack::dltensor layout;
};

const Exchange* find_exchange(nb::handle type) {
  constexpr const char* name = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  const auto* exchange = static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.ptr(), name));
  while (exchange != nullptr && exchange->major != 1) exchange = exchange->older;
  return exchange != nullptr && exchange->describe != nullptr ? exchange : nullptr;
}

/// From the notation of Python's struct module.
nb::dlpack::dtype element_of(std::string_view format, std::size_t bytes) {
  using enum nb::dlpack::dtype_code;
  const auto made_of = [&](nb::dlpack::dtype_code code) {
    return nb::dlpack::dtype{static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * bytes), 1};
  };
  if (format.starts_with("T{") && bytes <= UINT16_MAX)
    return {dl_opaque, 8, static_cast<std::uint16_t>(bytes)};
  const std::string_view code = format.substr(format.find_first_of("@=<") == 0 ? 1 : 0);
  const auto is_among = [&](std::string_view codes) {
    return code.size() == 1 && codes.find(code) != std::string_view::npos;
  };
  if (is_among("efd")) return made_of(Float);
  if (is_among("bhilqn")) return made_of(Int);
  if (is_among("BHILQN")) return made_of(UInt);
  if (code == "?") return made_of(Bool);
  if (code == "Zf" || code == "Zd") return made_of(Complex);
  throw ArgumentError(
      "an array holds numbers in this machine's byte order, or structs, but one has the format '" +
      std::string(format) + "'");
}

}  // namespace

struct Producer {
  /// Keeps the key of its entry from being reused.
  nb::object type;
  /// A `Framework`, or None for a type that is no tensor.
  nb::object framework;
  const Exchange* exchange = nullptr;
  bool has_buffer = false;
  bool has_lazy_views = false;
  /// The GPUs, by ordinal, for which the framework has been asked for its allocator.
  mutable std::bitset<256> was_asked{};
};

namespace {

const Producer& producer_of(nb::handle type) {
  static auto& known = *new std::unordered_map<PyObject*, Producer>;
  static const Producer* last = nullptr;
  if (last != nullptr && last->type.is(type)) return *last;
  auto found = known.find(type.ptr());
  if (found == known.end()) {
    Producer producer{.type = nb::borrow(type), .framework = imported("_frameworks", "framework_of")(type)};
    if (!producer.framework.is_none()) {
      producer.exchange = find_exchange(type);
      producer.has_buffer = nb::cast<bool>(producer.framework.attr("has_buffer"));
      producer.has_lazy_views = nb::cast<bool>(producer.framework.attr("has_lazy_views"));
    }
    found = known.emplace(type.ptr(), std::move(producer)).first;
  }
  last = &found->second;
  return *last;
}

/// Refuses a tensor whose memory does not hold the values that it seems to have.
void check_values(nb::handle object, const Tensor& tensor) {
  const nb::dlpack::dltensor& layout = tensor.layout;
  if (tensor.memory.data == nullptr && tensor.memory.bytes != 0)
    throw ArgumentError("a " + type_name_of(object) + " has no memory of its own");
  if (tensor.memory.type == dtype::opaque && layout.dtype.code != dl_opaque)
    throw ArgumentError("a tensor's dtype has no match among warptune's; pass a view of it as uint8");
  // Only a complex tensor or a part of one can be such a view, so the usual call is spared the question.
  const bool may_be_lazy = layout.dtype.code == static_cast<std::uint8_t>(nb::dlpack::dtype_code::Complex) ||
                           layout.ndim == 0 ||
                           (layout.strides != nullptr && layout.strides[layout.ndim - 1] != 1);
  if (tensor.producer->has_lazy_views && may_be_lazy &&
      (nb::cast<bool>(object.attr("is_conj")()) || nb::cast<bool>(object.attr("is_neg")())))
    throw ArgumentError(
        "a tensor is a conjugated or negated view; call resolve_conj() or resolve_neg() first");
}

}  // namespace

Device gpu(int ordinal) {
  static auto& known = *new std::unordered_map<int, Device>;
  const auto found = known.find(ordinal);
  if (found != known.end()) return found->second;
  const Device device = in_library([&] { return Device::cuda(ordinal); });
  return known.emplace(ordinal, device).first->second;
}

bool Tensor::is_on_gpu() const {
  return layout.device.device_type == dl_cuda || layout.device.device_type == dl_cuda_managed;
}

bool Tensor::is_contiguous() const {
  if (layout.strides == nullptr || memory.bytes == 0) return true;
  std::int64_t expected = 1;
  for (int axis = layout.ndim; axis-- > 0; expected *= layout.shape[axis]) {
    if (layout.shape[axis] != 1 && layout.strides[axis] != expected) return false;
  }
  return true;
}

Stream Tensor::stream() const {
  if (!is_on_gpu()) return Device::cpu().stream();
  const int ordinal = layout.device.device_id;
  if (!producer->was_asked.test(ordinal)) [[unlikely]] {
    producer->was_asked.set(ordinal);
    lend_allocator(producer->framework, gpu(ordinal));
  }
  void* native = nullptr;
  if (producer->exchange == nullptr) {
    native = reinterpret_cast<void*>(
        nb::cast<std::uintptr_t>(producer->framework.attr("current_stream")(ordinal)));
  } else if (producer->exchange->current_stream(dl_cuda, ordinal, &native) != 0) {
    throw nb::python_error();
  }
  return {gpu(ordinal), static_cast<CUstream_st*>(native)};
}

std::optional<Tensor> TensorReader::read(nb::handle object) {
  const Producer& producer = producer_of(object.type());
  if (producer.framework.is_none()) return std::nullopt;
  Tensor tensor{.producer = &producer};
  if (producer.exchange != nullptr) {
    if (producer.exchange->describe(object.ptr(), &tensor.layout) != 0) {
      const nb::python_error error;
      const std::string cause = nb::str(error.value()).c_str();
      throw ArgumentError("a tensor has no plain memory to pass: " + cause.substr(0, cause.find('\n')));
    }
    tensor.memory = tensor.layout;
  } else if (producer.has_buffer) {
    read_buffer(object, tensor);
  } else {
    read_capsule(object, tensor);
  }
  check_values(object, tensor);
  return tensor;
}

void TensorReader::read_buffer(nb::handle object, Tensor& tensor) {
  Buffer& buffer = buffers_.emplace_front();
  Py_buffer& view = buffer.view;
  // NumPy has no format for bfloat16 and the FP8 types.
  dtype unformatted = dtype::opaque;
  if (PyObject_GetBuffer(object.ptr(), &view, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    if (PyObject_GetBuffer(object.ptr(), &view, PyBUF_STRIDES) != 0) throw nb::python_error();
    unformatted = to_dtype(object.attr("dtype"), "an array's element");
  }
  const nb::dlpack::dtype element =
      element_of(view.format != nullptr ? view.format : "B", static_cast<std::size_t>(view.itemsize));
  for (int axis = 0; view.strides != nullptr && axis < view.ndim; ++axis) {
    if (view.itemsize == 0 || (view.shape[axis] > 1 && view.strides[axis] % view.itemsize != 0))
      throw ArgumentError("an array's strides must be whole elements");
    buffer.strides.push_back(view.strides[axis] / view.itemsize);
  }
  tensor.layout = {.data = view.buf,
                   .device = {dl_cpu, 0},
                   .ndim = view.ndim,
                   .dtype = element,
                   .shape = view.shape,
                   .strides = buffer.strides.empty() ? nullptr : buffer.strides.data()};
  tensor.memory = tensor.layout;
  if (unformatted != dtype::opaque) tensor.memory = tensor.memory.as(unformatted);
  tensor.memory.read_only = view.readonly != 0;
}

void TensorReader::read_capsule(nb::handle object, Tensor& tensor) {
  // The capsule is not marked as used, so it frees its own content.
  PyObject* capsule = capsules_.emplace_front(tensor.producer->framework.attr("export")(object)).ptr();
  bool is_read_only = false;
  if (PyCapsule_IsValid(capsule, "dltensor_versioned") != 0) {
    const auto* versioned =
        static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
    if (versioned->major != 1)
      throw ArgumentError("a " + type_name_of(object) + " has a DLPack newer than 1");
    tensor.layout = versioned->layout;
    is_read_only = (versioned->flags & dl_read_only) != 0;
  } else if (const void* plain = PyCapsule_GetPointer(capsule, "dltensor")) {
    tensor.layout = *static_cast<const nb::dlpack::dltensor*>(plain);
  } else {
    throw nb::python_error();
  }
  tensor.memory = tensor.layout;
  tensor.memory.read_only = is_read_only;
}

nb::tuple describe_tensor(nb::handle object) {
  TensorReader reader;
  const std::optional<Tensor> tensor = reader.read(object);
  if (!tensor) throw ArgumentError("a tensor is needed, but " + type_name_of(object) + " was given");
  const nb::dlpack::dltensor& layout = tensor->layout;
  nb::list shape;
  nb::list strides;
  std::int64_t compact = 1;
  for (int axis = layout.ndim; axis-- > 0;) {
    shape.append(layout.shape[axis]);
    strides.append(layout.strides != nullptr ? layout.strides[axis] : compact);
    compact *= layout.shape[axis];
  }
  shape.reverse();
  strides.reverse();
  const Memory& memory = tensor->memory;
  const std::string device = tensor->is_on_gpu() ? "cuda:" + std::to_string(layout.device.device_id) : "cpu";
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(memory.data), nb::tuple(shape), nb::tuple(strides),
                        to_text(to_string(memory.type)), to_text(device), memory.bytes_before, memory.bytes);
}

}  // namespace warptune::python
