#include "arguments.hpp"

#include <warptune/error.hpp>

#include "interpreter.hpp"
#include "values.hpp"

namespace warptune::python {
namespace {

struct {
  nb::handle hint, in_place, pointer, tensor_map, workspace;
} types;

Argument integer_of(nb::handle object) {
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return number;
  if (std::uint64_t large = 0; nb::try_cast(object, large)) return large;
  throw ArgumentError("an argument is an integer of more than 64 bits");
}

Memory from_pointer(nb::handle pointer) {
  Memory memory =
      reinterpret_cast<void*>(to_number<std::uintptr_t>(pointer.attr("address"), "Pointer.address"));
  if (const nb::object bytes = pointer.attr("bytes"); !bytes.is_none())
    memory.bytes = to_number<std::size_t>(bytes, "Pointer.bytes");
  memory.read_only = to_number<bool>(pointer.attr("read_only"), "Pointer.read_only");
  return memory.as(to_dtype(pointer.attr("dtype"), "Pointer.dtype"));
}

TensorMap::Axes to_axes(nb::handle object, std::string_view what) {
  TensorMap::Axes axes;
  for (const Expression& axis : to_vector(object, what, to_expression)) axes.push_back(axis);
  return axes;
}

}  // namespace

void find_argument_types() {
  const auto find = [](const char* name) { return imported("_arguments", name).release(); };
  types = {find("Hint"), find("InPlace"), find("Pointer"), find("TensorMap"), find("Workspace")};
}

Workspace to_workspace(nb::handle object, std::string_view what) {
  if (!object.type().is(types.workspace)) refuse(what, "a Workspace", object);
  return {.bytes = to_expression(object.attr("bytes"), "Workspace.bytes"),
          .zeroed = to_number<bool>(object.attr("zeroed"), "Workspace.zeroed")};
}

TensorMap to_tensor_map(nb::handle object, std::string_view what) {
  if (!object.type().is(types.tensor_map)) refuse(what, "a TensorMap", object);
  const std::string fill = to_string(object.attr("fill"), "TensorMap.fill");
  if (fill != "zero" && fill != "nan") refuse("TensorMap.fill", "'zero' or 'nan'", object.attr("fill"));
  return {.shape = to_axes(object.attr("shape"), "TensorMap.shape"),
          .strides = to_axes(object.attr("strides"), "TensorMap.strides"),
          .box = to_axes(object.attr("box"), "TensorMap.box"),
          .swizzle = to_expression(object.attr("swizzle"), "TensorMap.swizzle"),
          .fill = fill == "nan" ? TensorMap::Fill::nan : TensorMap::Fill::zero,
          .type = to_dtype(object.attr("type"), "TensorMap.type"),
          .read_only = to_number<bool>(object.attr("read_only"), "TensorMap.read_only")};
}

bool Arguments::add(nb::handle object) {
  const bool is_hint = object.type().is(types.hint);
  const std::optional<Argument> argument =
      is_hint ? convert(nb::object(object.attr("value"))) : convert(object);
  if (!argument) return false;
  if (is_hint) {
    hints_.push_back({names_.emplace_front(to_string(object.attr("name"), "Hint.name")), *argument});
  } else {
    values_.push_back(*argument);
  }
  return true;
}

std::optional<Argument> Arguments::convert(nb::handle object) {
  PyObject* raw = object.ptr();
  if (PyBool_Check(raw)) return Argument(raw == Py_True);
  if (PyLong_CheckExact(raw)) return integer_of(object);
  if (PyFloat_CheckExact(raw)) return Argument(PyFloat_AsDouble(raw));
  if (const std::optional<Argument> memory = find_memory(object)) return memory;
  return convert_special(object);
}

std::optional<Argument> Arguments::convert_special(nb::handle object) {
  const nb::handle type = object.type();
  if (PyBytes_CheckExact(object.ptr())) {
    const auto bytes = nb::borrow<nb::bytes>(object);
    return Argument::object({static_cast<const std::byte*>(bytes.data()), bytes.size()});
  }
  if (PyComplex_CheckExact(object.ptr()))
    return complex_numbers_.emplace_front(PyComplex_RealAsDouble(object.ptr()),
                                          PyComplex_ImagAsDouble(object.ptr()));
  if (type.is(types.in_place)) {
    const nb::object memory = object.attr("memory");
    const bool is_handle = PyLong_CheckExact(memory.ptr());
    Argument argument = is_handle ? Argument(Memory(to_number<unsigned long long>(memory, "InPlace.memory")))
                                  : memory_of(memory);
    InPlace& in_place = in_place_.emplace_front(InPlace{.memory = argument.memory});
    argument.details = &in_place;
    if (object.attr("reset").is_none()) return argument;
    in_place.reset = [object](Stream stream) {
      const WithGil held;
      object.attr("_reset_on")(reinterpret_cast<std::uintptr_t>(stream.native()));
    };
    return argument;
  }
  if (type.is(types.workspace)) {
    Workspace& workspace = workspaces_.emplace_front(to_workspace(object, {}));
    workspace.memory = memory_of(object.attr("memory")).memory;
    return workspace.to_argument();
  }
  if (type.is(types.tensor_map)) {
    TensorMap& map = maps_.emplace_front(to_tensor_map(object, {}));
    const nb::object target = object.attr("memory");
    const bool had_view = has_view_;
    map.memory.memory = memory_of(target).memory;
    has_view_ = had_view;
    if (map.shape.size() == 0) {
      const nb::tuple described = describe_tensor(target);
      map.shape = to_axes(described[1], {});
      if (map.strides.size() == 0) map.strides = to_axes(described[2], {});
    }
    return map.to_argument();
  }
  return std::nullopt;
}

std::optional<Argument> Arguments::find_memory(nb::handle object) {
  if (object.is_none()) return Argument(nullptr);
  if (object.type().is(types.pointer)) return from_pointer(object);
  const std::optional<FrameworkTensor> tensor = reader_.read(object);
  if (!tensor) return std::nullopt;
  if (!leading_ || (!leading_->is_on_gpu() && tensor->is_on_gpu())) {
    leading_ = tensor;
    leading_object_ = object;
  }
  has_view_ |= !tensor->is_contiguous();
  Argument argument(tensor->memory);
  argument.set_layout(tensor->layout.ndim, tensor->layout.shape, tensor->layout.strides);
  return argument;
}

bool is_memory(nb::handle object) {
  if (PyLong_Check(object.ptr()) || PyFloat_CheckExact(object.ptr())) return false;
  return object.is_none() || is_tensor(object) || object.type().is(types.pointer) ||
         object.type().is(types.in_place);
}

bool Arguments::add_hint(std::string_view name, nb::handle object) {
  const std::optional<Argument> argument = convert(object);
  if (!argument || argument->kind != Argument::Kind::scalar) return false;
  hints_.push_back({name, *argument});
  return true;
}

void Arguments::replace(std::size_t position, nb::handle tensor) { values_[position] = memory_of(tensor); }

Argument Arguments::memory_of(nb::handle object) {
  if (const std::optional<Argument> memory = find_memory(object)) return *memory;
  throw ArgumentError("a tensor is needed, but " + type_name_of(object) + " was given");
}

std::optional<Stream> Arguments::stream() const {
  if (!leading_) return std::nullopt;
  return leading_->stream();
}

}  // namespace warptune::python
