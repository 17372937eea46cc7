#include "tensor.hpp"

#include <bitset>
#include <cstring>
#include <string_view>
#include <unordered_map>
#include <warptune/error.hpp>

#include <algorithm>
#include <utility>
#include "allocator.hpp"
#include "interpreter.hpp"
#include "values.hpp"

namespace warptune::python {

namespace {

/// A type's `__dlpack_c_exchange_api__`, which reads a tensor and the current stream without running Python.
const DLPackExchangeAPI* find_exchange(nb::handle type) {
  constexpr const char* name = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  const auto* header = static_cast<const DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(capsule.ptr(), name));
  while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION) header = header->prev_api;
  const auto* exchange = reinterpret_cast<const DLPackExchangeAPI*>(header);
  return exchange != nullptr && exchange->dltensor_from_py_object_no_sync != nullptr ? exchange : nullptr;
}

/// From the notation of Python's struct module.
DLDataType element_of(std::string_view format, std::size_t bytes) {
  const auto made_of = [&](DLDataTypeCode code) {
    return DLDataType{static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * bytes), 1};
  };
  if (format.starts_with("T{") && bytes <= UINT16_MAX)
    return {kDLOpaqueHandle, 8, static_cast<std::uint16_t>(bytes)};
  const std::string_view code = format.substr(format.find_first_of("@=<") == 0 ? 1 : 0);
  const auto is_among = [&](std::string_view codes) {
    return code.size() == 1 && codes.find(code) != std::string_view::npos;
  };
  if (is_among("efd")) return made_of(kDLFloat);
  if (is_among("bhilqn")) return made_of(kDLInt);
  if (is_among("BHILQN")) return made_of(kDLUInt);
  if (code == "?") return made_of(kDLBool);
  if (code == "Zf" || code == "Zd") return made_of(kDLComplex);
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
  const DLPackExchangeAPI* exchange = nullptr;
  bool has_buffer = false;
  bool has_lazy_views = false;
  bool has_attributes = false;
  bool is_immutable = false;
  /// Its framework has to see every call with such a tensor, as for a fake one.
  bool is_always_traced = false;
  /// Functions that each say whether a mode is on in which it has to, and one that says whether gradients
  /// are.
  std::vector<nb::object> modes{};
  nb::object records_gradients = nb::none();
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
      producer.has_attributes = nb::cast<bool>(producer.framework.attr("has_attributes"));
      producer.is_immutable = nb::cast<bool>(producer.framework.attr("is_immutable"));
      producer.is_always_traced = nb::cast<bool>(producer.framework.attr("is_always_traced")(type));
      for (const nb::handle each : producer.framework.attr("modes"))
        producer.modes.push_back(nb::borrow(each));
      producer.records_gradients = producer.framework.attr("records_gradients");
      producer.has_lazy_views = nb::cast<bool>(producer.framework.attr("has_lazy_views"));
    }
    found = known.emplace(type.ptr(), std::move(producer)).first;
  }
  last = &found->second;
  return *last;
}

/// Refuses a tensor whose memory does not hold the values that it seems to have.
void check_values(nb::handle object, const FrameworkTensor& tensor) {
  const DLTensor& layout = tensor.layout;
  if (tensor.memory.data == nullptr && tensor.memory.bytes != 0)
    throw ArgumentError("a " + type_name_of(object) + " has no memory of its own");
  if (tensor.memory.type == dtype::opaque && layout.dtype.code != kDLOpaqueHandle)
    throw ArgumentError("a tensor's dtype has no match among warptune's; pass a view of it as uint8");
  // Only a complex tensor or a part of one can be such a view, so the usual call is spared the question.
  const bool may_be_lazy = layout.dtype.code == kDLComplex || layout.ndim == 0 ||
                           (layout.strides != nullptr && layout.strides[layout.ndim - 1] != 1);
  if (tensor.producer->has_lazy_views && may_be_lazy &&
      (nb::cast<bool>(object.attr("is_conj")()) || nb::cast<bool>(object.attr("is_neg")())))
    throw ArgumentError(
        "a tensor is a conjugated or negated view; call resolve_conj() or resolve_neg() first");
}

}  // namespace

bool is_tensor(nb::handle object) { return !producer_of(object.type()).framework.is_none(); }

bool has_memory(nb::handle object) {
  return !object.is_none() && is_tensor(object) && !producer_of(object.type()).is_always_traced;
}

bool is_traced(nb::handle object, bool& asks_for_modes) {
  if (object.is_none() || PyLong_Check(object.ptr()) || PyFloat_CheckExact(object.ptr())) return false;
  const Producer& producer = producer_of(object.type());
  if (producer.is_always_traced || producer.records_gradients.is_none()) return producer.is_always_traced;
  const auto holds = [](const nb::object& question) { return PyObject_IsTrue(question().ptr()) == 1; };
  if (std::exchange(asks_for_modes, false) && std::ranges::any_of(producer.modes, holds)) return true;
  static const nb::handle requires_grad = PyUnicode_InternFromString("requires_grad");
  return nb::getattr(object, requires_grad).ptr() == Py_True && holds(producer.records_gradients);
}

Device gpu(int ordinal) {
  static constinit std::array<std::optional<Device>, 256> known{};
  const auto place = static_cast<std::size_t>(ordinal);
  if (const std::optional<Device> found = place < known.size() ? known[place] : std::nullopt) return *found;
  const Device device = in_library([&] { return Device::cuda(ordinal); });
  known.at(place) = device;
  return device;
}

bool FrameworkTensor::is_on_gpu() const {
  return layout.device.device_type == kDLCUDA || layout.device.device_type == kDLCUDAManaged;
}

nb::handle FrameworkTensor::framework() const { return producer->framework; }

bool FrameworkTensor::is_contiguous() const {
  if (layout.strides == nullptr || memory.bytes == 0) return true;
  std::int64_t expected = 1;
  for (int axis = layout.ndim; axis-- > 0; expected *= layout.shape[axis]) {
    if (layout.shape[axis] != 1 && layout.strides[axis] != expected) return false;
  }
  return true;
}

Stream FrameworkTensor::stream() const {
  if (!is_on_gpu()) return Device::cpu().stream();
  const int ordinal = layout.device.device_id;
  if (!producer->was_asked.test(ordinal)) [[unlikely]] {
    producer->was_asked.set(ordinal);
    lend_allocator(producer->framework, gpu(ordinal));
  }
  void* native = nullptr;
  if (producer->exchange == nullptr) {
    static const nb::handle method = PyUnicode_InternFromString("current_stream");
    native = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(producer->framework.attr(method)(ordinal)));
  } else if (producer->exchange->current_work_stream(kDLCUDA, ordinal, &native) != 0) {
    throw nb::python_error();
  }
  return {gpu(ordinal), static_cast<CUstream_st*>(native)};
}

std::optional<FrameworkTensor> TensorReader::read(nb::handle object) {
  const Producer& producer = producer_of(object.type());
  if (producer.framework.is_none()) return std::nullopt;
  FrameworkTensor tensor{.producer = &producer};
  if (producer.exchange != nullptr) {
    if (producer.exchange->dltensor_from_py_object_no_sync(object.ptr(), &tensor.layout) != 0) {
      const nb::python_error error;
      const std::string cause = nb::str(error.value()).c_str();
      throw ArgumentError("a tensor has no plain memory to pass: " + cause.substr(0, cause.find('\n')));
    }
    tensor.memory = tensor.layout;
  } else if (producer.has_buffer) {
    read_buffer(object, tensor);
  } else if (!producer.has_attributes || !read_attributes(object, tensor)) {
    read_capsule(object, tensor);
  }
  tensor.memory.read_only |= producer.is_immutable;
  check_values(object, tensor);
  return tensor;
}

void TensorReader::read_buffer(nb::handle object, FrameworkTensor& tensor) {
  Buffer& buffer = buffers_.emplace_front();
  Py_buffer& view = buffer.view;
  // NumPy has no format for bfloat16 and the FP8 types.
  dtype unformatted = dtype::opaque;
  if (PyObject_GetBuffer(object.ptr(), &view, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    if (PyObject_GetBuffer(object.ptr(), &view, PyBUF_STRIDES) != 0) throw nb::python_error();
    unformatted = to_dtype(object.attr("dtype"), "an array's element");
  }
  const DLDataType element =
      element_of(view.format != nullptr ? view.format : "B", static_cast<std::size_t>(view.itemsize));
  for (int axis = 0; view.strides != nullptr && axis < view.ndim; ++axis) {
    if (view.itemsize == 0 || (view.shape[axis] > 1 && view.strides[axis] % view.itemsize != 0))
      throw ArgumentError("an array's strides must be whole elements");
    buffer.strides.push_back(view.strides[axis] / view.itemsize);
  }
  tensor.layout = {.data = view.buf,
                   .device = {kDLCPU, 0},
                   .ndim = view.ndim,
                   .dtype = element,
                   .shape = view.shape,
                   .strides = buffer.strides.empty() ? nullptr : buffer.strides.data(),
                   .byte_offset = 0};
  tensor.memory = tensor.layout;
  if (unformatted != dtype::opaque) tensor.memory = tensor.memory.as(unformatted);
  tensor.memory.read_only = view.readonly != 0;
}

/// CuPy's `__dlpack__` asks the driver about each array, which takes several times as long. False for an
/// array that needs that: one of another type, or on a second GPU, as managed memory may be.
bool TensorReader::read_attributes(nb::handle object, FrameworkTensor& tensor) {
  static const struct {
    nb::handle data = PyUnicode_InternFromString("data"), ptr = PyUnicode_InternFromString("ptr"),
               device_id = PyUnicode_InternFromString("device_id"),
               dtype = PyUnicode_InternFromString("dtype"), shape = PyUnicode_InternFromString("shape"),
               strides = PyUnicode_InternFromString("strides"),
               is_contiguous = PyUnicode_InternFromString("_c_contiguous");
  } names;
  static nb::handle last_dtype;
  static DLDataType last_element{};
  if (nb::object type = nb::getattr(object, names.dtype); !type.is(last_dtype)) {
    if (nb::cast<int>(type.attr("isbuiltin")) != 1 ||
        std::strpbrk(nb::str(type.attr("kind")).c_str(), "biuf") == nullptr)
      return false;
    last_element =
        element_of(nb::str(type.attr("char")).c_str(), nb::cast<std::size_t>(type.attr("itemsize")));
    // NumPy never frees a built-in dtype.
    last_dtype = type;
  }
  const nb::object data = nb::getattr(object, names.data);
  const int ordinal = nb::cast<int>(nb::getattr(data, names.device_id));
  const auto shape = nb::borrow<nb::tuple>(nb::getattr(object, names.shape));
  const std::size_t rank = shape.size();
  if (ordinal < 0 || (ordinal_ >= 0 && ordinal != ordinal_) || axes_used_ + (2 * rank) > axes_.size())
    return false;
  ordinal_ = ordinal;
  std::int64_t* const extents = axes_.data() + std::exchange(axes_used_, axes_used_ + (2 * rank));
  for (std::size_t axis = 0; axis < rank; ++axis) extents[axis] = nb::cast<std::int64_t>(shape[axis]);
  std::int64_t* const steps =
      nb::getattr(object, names.is_contiguous).ptr() == Py_True ? nullptr : extents + rank;
  for (std::size_t axis = 0; steps != nullptr && axis < rank; ++axis) {
    const auto stride_bytes = nb::cast<std::int64_t>(nb::getattr(object, names.strides)[axis]);
    if (stride_bytes % (last_element.bits / 8) != 0) return false;
    steps[axis] = stride_bytes / (last_element.bits / 8);
  }
  tensor.layout = {.data = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(nb::getattr(data, names.ptr))),
                   .device = {kDLCUDA, ordinal},
                   .ndim = static_cast<std::int32_t>(rank),
                   .dtype = last_element,
                   .shape = extents,
                   .strides = steps,
                   .byte_offset = 0};
  tensor.memory = tensor.layout;
  return true;
}

void TensorReader::read_capsule(nb::handle object, FrameworkTensor& tensor) {
  // The capsule is not marked as used, so it frees its own content.
  PyObject* capsule = capsules_.emplace_front(tensor.producer->framework.attr("export")(object)).ptr();
  bool is_read_only = false;
  if (PyCapsule_IsValid(capsule, "dltensor_versioned") != 0) {
    const auto* versioned =
        static_cast<DLManagedTensorVersioned*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
    if (versioned->version.major != DLPACK_MAJOR_VERSION)
      throw ArgumentError("a " + type_name_of(object) + " has a DLPack newer than 1");
    tensor.layout = versioned->dl_tensor;
    is_read_only = (versioned->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
  } else if (const void* plain = PyCapsule_GetPointer(capsule, "dltensor")) {
    tensor.layout = *static_cast<const DLTensor*>(plain);
  } else {
    throw nb::python_error();
  }
  tensor.memory = tensor.layout;
  tensor.memory.read_only = is_read_only;
}

nb::tuple describe_tensor(nb::handle object) {
  TensorReader reader;
  const std::optional<FrameworkTensor> tensor = reader.read(object);
  if (!tensor) throw ArgumentError("a tensor is needed, but " + type_name_of(object) + " was given");
  const DLTensor& layout = tensor->layout;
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
