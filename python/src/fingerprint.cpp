#include "fingerprint.hpp"

#include <algorithm>
#include <warptune/error.hpp>

#include "interpreter.hpp"

namespace warptune::python {
namespace {

/// The largest that a compiler is told of, for addresses and integers alike.
constexpr std::uint64_t told_alignment = 16;

void set_item(nb::handle dictionary, nb::handle name, nb::handle value) {
  if (PyDict_SetItem(dictionary.ptr(), name.ptr(), value.ptr()) != 0) throw nb::python_error();
}

}  // namespace

CallLayout::CallLayout(nb::handle given) : records(given.attr("records")) {
  const nb::dict defaults(given.attr("defaults"));
  const nb::set constants(given.attr("constants"));
  const nb::set exact(given.attr("exact"));
  for (const nb::handle name : given.attr("names")) {
    positions[name] = slots.size();
    slots.push_back({.name = nb::borrow(name),
                     .fallback = nb::borrow(PyDict_GetItem(defaults.ptr(), name.ptr())),
                     .is_constant = constants.contains(name),
                     .is_exact = exact.contains(name)});
  }
  for (const nb::handle each : given.attr("heuristics")) heuristics.emplace_back(each[0], each[1]);
  for (const nb::handle each : given.attr("watched")) {
    const nb::dict scope(each[0]);
    const nb::object name = each[1];
    watches.push_back({scope, name, nb::borrow(PyDict_GetItem(scope.ptr(), name.ptr()))});
  }
  for (const nb::handle each : given.attr("watched_lists"))
    lengths.emplace_back(nb::borrow(each), static_cast<Py_ssize_t>(nb::len(each)));
}

bool CallLayout::is_current() const {
  return std::ranges::all_of(watches,
                             [](const Watch& each) {
                               return PyDict_GetItem(each.scope.ptr(), each.name.ptr()) == each.value.ptr();
                             }) &&
         std::ranges::all_of(lengths,
                             [](const auto& each) { return PyObject_Size(each.first.ptr()) == each.second; });
}

void Fingerprint::add_text(std::string_view text) {
  add('s', text.size());
  std::ranges::copy(text, grow(text.size()));
}

void Fingerprint::add_value(const Value& value) {
  if (value.is_text()) return add_text(value.text());
  value.is_real() ? add('f', value.as<double>()) : add('i', value.as<std::int64_t>());
}

bool ReadCall::read(const GivenCall& call) {
  // With no parameters to tell them by, all calls are alike.
  if (given_.empty()) return true;
  if (call.positional.size() > given_.size()) return false;
  std::ranges::copy(call.positional, given_.begin());
  print_.add('n', static_cast<std::uint16_t>(call.positional.size()));
  try {
    for (const auto& [name, value] : call.keywords) {
      if (!place(name, value, false)) return false;
    }
    if (!layout_.heuristics.empty() && !run_heuristics(call)) return false;
    for (std::size_t position = 0; position < given_.size(); ++position) {
      const CallLayout::Slot& slot = layout_.slots[position];
      const nb::handle value = given_[position].is_valid() ? given_[position] : nb::handle(slot.fallback);
      if (!given_[position].is_valid()) print_.add('-');
      if (value.is_valid()) slot.is_constant ? add_constant(value) : add_argument(value, slot.is_exact);
    }
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return false;
  }
  return true;
}

bool ReadCall::place(nb::handle name, nb::handle value, bool may_replace) {
  PyObject* position = PyDict_GetItem(layout_.positions.ptr(), name.ptr());
  if (position == nullptr) {
    add_constant(name);
    add_constant(value);
    return true;
  }
  return !std::exchange(given_[PyLong_AsSize_t(position)], value).is_valid() || may_replace;
}

bool ReadCall::run_heuristics(const GivenCall& call) {
  static const nb::handle grid_name = PyUnicode_InternFromString("grid");
  const nb::dict named;
  set_item(named, grid_name, call.grid);
  for (std::size_t position = 0; position < call.positional.size(); ++position)
    set_item(named, layout_.slots[position].name, call.positional[position]);
  for (const auto& [name, value] : call.keywords) set_item(named, name, value);
  return std::ranges::all_of(layout_.heuristics, [&](const auto& each) {
    const nb::handle value = hold(call_function(each.second, named));
    set_item(named, each.first, value);
    return place(each.first, value, true);
  });
}

template <class Add>
bool ReadCall::add_items(nb::handle value, Add add) {
  if (!PyTuple_Check(value.ptr()) && !PyList_Check(value.ptr())) return false;
  print_.add_identity('(', value.type());
  for (const nb::handle item : value) add(item);
  print_.add(')');
  return true;
}

bool ReadCall::add_record(nb::handle value, bool is_exact) {
  const nb::handle fields = PyDict_GetItem(layout_.records.ptr(), value.type().ptr());
  if (!fields.is_valid()) return false;
  if (fields.is_none()) {
    print_.add_identity('o', identities_.emplace_back(value));
    return true;
  }
  print_.add_identity('r', value.type());
  for (const nb::handle name : nb::object(fields[0])) add_argument(hold(nb::getattr(value, name)), is_exact);
  for (const nb::handle name : nb::object(fields[1])) add_constant(hold(nb::getattr(value, name)));
  return true;
}

void ReadCall::add_constant(nb::handle value) {
  PyObject* raw = value.ptr();
  int overflow = 0;
  if (PyLong_CheckExact(raw)) {
    const std::int64_t number = PyLong_AsLongLongAndOverflow(raw, &overflow);
    return overflow == 0 ? print_.add('i', number) : print_.add_text(nb::repr(value).c_str());
  }
  if (PyFloat_CheckExact(raw)) return print_.add('f', PyFloat_AsDouble(raw));
  if (PyUnicode_CheckExact(raw)) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(raw, &size);
    if (text == nullptr) throw nb::python_error();
    return print_.add_text({text, static_cast<std::size_t>(size)});
  }
  if (PyBool_Check(raw) || value.is_none()) return print_.add_identity('o', value);
  if (!add_items(value, [this](nb::handle item) { add_constant(item); }) && !add_record(value, true))
    print_.add_identity('o', identities_.emplace_back(value));
}

void ReadCall::add_argument(nb::handle value, bool is_exact) {
  PyObject* raw = value.ptr();
  if (value.is_none()) return print_.add('0');
  if (PyBool_Check(raw)) {
    arguments_.add(value);
    return print_.add('b', is_exact && raw == Py_True);
  }
  if (PyLong_Check(raw)) return add_integer(value, is_exact);
  if (PyFloat_Check(raw)) {
    arguments_.add(PyFloat_CheckExact(raw) ? value : hold(nb::float_(PyFloat_AsDouble(raw))));
    return is_exact ? print_.add('f', PyFloat_AsDouble(raw)) : print_.add('F');
  }
  if (is_tensor(value)) return add_tensor(value);
  // What is not known is told by its type alone, since it may hold a tensor that must not be kept alive.
  if (!add_items(value, [&](nb::handle item) { add_argument(item, is_exact); }) &&
      !add_record(value, is_exact))
    print_.add_identity('?', value.type());
}

void ReadCall::add_integer(nb::handle value, bool is_exact) {
  try {
    arguments_.add(PyLong_CheckExact(value.ptr()) ? value : hold(nb::steal(PyNumber_Long(value.ptr()))));
  } catch (const ArgumentError&) {
    return print_.add_identity('?', value.type());
  }
  const Argument& argument = arguments_.values().back();
  const auto number = static_cast<std::int64_t>(argument.bits);
  if (is_exact) return print_.add('x', argument.type, number);
  print_.add('I', argument.type, number == static_cast<std::int32_t>(number), number == 1,
             argument.bits % told_alignment == 0);
}

void ReadCall::add_tensor(nb::handle value) {
  try {
    arguments_.add(value);
  } catch (const ArgumentError&) {
    return print_.add_identity('?', value.type());
  }
  const Memory& memory = arguments_.values().back().memory;
  print_.add('t', memory.type, memory.element_bytes, memory.location, memory.ordinal,
             reinterpret_cast<std::uintptr_t>(memory.data) % told_alignment == 0);
}

nb::object ReadCall::by_name(nb::handle constants) const {
  nb::object named = nb::steal(PyDict_Copy(constants.ptr()));
  if (!named.is_valid()) throw nb::python_error();
  for (std::size_t position = 0; position < given_.size(); ++position) {
    if (given_[position].is_valid()) set_item(named, layout_.slots[position].name, given_[position]);
  }
  return named;
}

nb::list ReadCall::identities() const {
  nb::list objects;
  for (const nb::handle each : identities_) objects.append(each);
  return objects;
}

}  // namespace warptune::python
