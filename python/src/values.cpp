#include "values.hpp"

#include <warptune/error.hpp>

namespace warptune::python {
namespace {

std::optional<dtype> find_dtype(nb::handle object) {
  const nb::object name = imported("_dtypes", "short_name")(object);
  return name.is_none() ? std::nullopt : parse_dtype(nb::str(name).c_str());
}

}  // namespace

nb::object imported(const char* module, const char* name) {
  return nb::module_::import_(("warptune." + std::string(module)).c_str()).attr(name);
}

nb::str to_text(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

std::string type_name_of(nb::handle object) { return nb::inst_name(object).c_str(); }

nb::object to_python(const Value& value) {
  if (value.is_bool()) return nb::bool_(value.as<bool>());
  if (value.is_integer()) return nb::int_(value.as<std::int64_t>());
  if (value.is_real()) return nb::float_(value.as<double>());
  return to_text(value.text());
}

nb::dict to_python(const Config& config) {
  nb::dict values;
  for (const auto& [name, value] : config) values[to_text(name)] = to_python(value);
  return values;
}

nb::object to_read_only(const Config& config) {
  PyObject* proxy = PyDictProxy_New(to_python(config).ptr());
  if (proxy == nullptr) throw nb::python_error();
  return nb::steal(proxy);
}

void refuse(std::string_view what, std::string_view wanted, nb::handle given) {
  const nb::str shown(nb::module_::import_("reprlib").attr("repr")(given));
  throw OptionError(std::string(what) + " takes " + std::string(wanted) + ", but was given " + shown.c_str());
}

std::string to_string(nb::handle object, std::string_view what) {
  if (!nb::isinstance<nb::str>(object)) refuse(what, "a string", object);
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<std::size_t>(size)};
}

std::string to_image(nb::handle bytes) {
  const auto image = nb::cast<nb::bytes>(bytes);
  return {image.c_str(), image.size()};
}

std::filesystem::path to_path(nb::handle object, std::string_view what) {
  if (object.is_none()) return {};
  if (!nb::isinstance<nb::str>(object) && !nb::hasattr(object, "__fspath__")) refuse(what, "a path", object);
  const nb::bytes encoded(nb::module_::import_("os").attr("fsencode")(object));
  const std::string_view path(encoded.c_str(), encoded.size());
  if (path.find('\0') != std::string_view::npos) refuse(what, "a path with no null character", object);
  return path;
}

dtype to_dtype(nb::handle object, std::string_view what) {
  if (object.is_none()) return dtype::opaque;
  const std::optional<dtype> type =
      nb::isinstance<nb::str>(object) ? parse_dtype(to_string(object, what)) : find_dtype(object);
  if (!type) refuse(what, "a dtype", object);
  return *type;
}

Value to_value(nb::handle object, std::string_view what) {
  if (PyBool_Check(object.ptr())) return object.ptr() == Py_True;
  if (nb::isinstance<nb::str>(object)) return to_string(object, what);
  if (PyLong_Check(object.ptr())) {
    if (std::int64_t number = 0; nb::try_cast(object, number)) return number;
    if (std::uint64_t number = 0; nb::try_cast(object, number)) return number;
    refuse(what, "an integer of at most 64 bits", object);
  }
  if (PyFloat_Check(object.ptr())) return PyFloat_AsDouble(object.ptr());
  if (const std::optional<dtype> type = find_dtype(object)) return *type;
  const nb::object number = imported("_dtypes", "plain_number")(object);
  if (number.is_none()) refuse(what, "a number, a string, or a dtype that CUDA has", object);
  return to_value(number, what);
}

Config to_config(nb::handle mapping, std::string_view what) {
  Config config;
  for (const auto& [name, value] : entries_of(mapping, what))
    config.set(name, to_value(value, std::string(what) + "['" + name + "']"));
  return config;
}

Expression to_expression(nb::handle object, std::string_view what) {
  if (object.is_none()) return {};
  if (nb::isinstance<nb::str>(object)) return to_string(object, what);
  if (std::int64_t number = 0; PyIndex_Check(object.ptr()) != 0 && nb::try_cast(nb::int_(object), number))
    return number;
  if (PyFloat_Check(object.ptr())) return to_value(object, what).to_string();
  refuse(what, "a number, or an expression as a string", object);
}

nb::list items_of(nb::handle object) {
  if (object.is_none()) return {};
  if (nb::hasattr(object, "__iter__") && !nb::isinstance<nb::str>(object) && !nb::hasattr(object, "items") &&
      !object.is_type())
    return nb::list(object);
  nb::list one;
  one.append(object);
  return one;
}

std::vector<std::pair<std::string, nb::object>> entries_of(nb::handle mapping, std::string_view what) {
  std::vector<std::pair<std::string, nb::object>> entries;
  if (mapping.is_none()) return entries;
  if (!nb::hasattr(mapping, "items")) refuse(what, "a dict", mapping);
  for (const nb::handle item : mapping.attr("items")())
    entries.emplace_back(to_string(item[0], "a key of " + std::string(what)), item[1]);
  return entries;
}

}  // namespace warptune::python
