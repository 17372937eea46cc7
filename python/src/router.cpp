// Serves `router[grid](arguments...)` with no Python, once a call with the same fingerprint has been routed.
// Any other goes to the subclass's `_miss`. `triton/_adoption.py` has that, and explains the tuples.

#include <array>
#include <memory>
#include <warptune/error.hpp>

#include "bindings.hpp"
#include "fingerprint.hpp"
#include "interpreter.hpp"
#include "values.hpp"

namespace warptune::python {
namespace {

using namespace nb::literals;

/// The fields of `Route` and of `Variant`.
enum class RouteField : std::uint8_t { kernel, extras, only_variant, variants, find_variant, identities };
enum class VariantField : std::uint8_t { constants, hook, notes, result };

template <class Field>
nb::handle field_of(nb::handle tuple, Field field) {
  return PyTuple_GetItem(tuple.ptr(), static_cast<Py_ssize_t>(field));
}

nb::tuple positional_of(const GivenCall& call) {
  nb::list values;
  for (const nb::handle each : call.positional) values.append(each);
  return nb::tuple(values);
}

nb::dict keywords_of(const GivenCall& call) {
  nb::dict values;
  for (const auto& [name, value] : call.keywords) values[name] = value;
  return values;
}

/// One launch along a route.
class RoutedLaunch {
 public:
  RoutedLaunch(nb::handle route, ReadCall& call, nb::handle grid) : route_(route), call_(call), grid_(grid) {}

  /// What the library throws before it launches is left in `refusal`.
  nb::object run(std::exception_ptr& refusal) {
    Arguments& arguments = call_.arguments();
    for (const nb::handle each : nb::borrow<nb::tuple>(field_of(route_, RouteField::extras)))
      arguments.add(each);
    const std::optional<Stream> stream = arguments.stream();
    if (!stream) throw ArgumentError("it takes no tensor, which would tell the device");
    Call call{.stream = *stream, .arguments = arguments.values()};
    const auto callback = [this](const Config& values) {
      const WithGil held;
      return launch_of(find_variant(values));
    };
    Launch fixed;
    if (const nb::handle only = field_of(route_, RouteField::only_variant); grid_.is_none()) {
      // The options declare it.
    } else if (only.is_none()) {
      call.grid = callback;
    } else {
      fixed = launch_of(only);
      call.grid = fixed;
    }
    const Kernel& kernel = nb::inst_ptr<BoundKernel>(field_of(route_, RouteField::kernel))->kernel();
    in_library([&] {
      try {
        kernel(call);
      } catch (const std::runtime_error&) {
        refusal = std::current_exception();
      }
    });
    if (refusal || !last_.is_valid()) return nb::none();
    if (const nb::handle notes = field_of(last_, VariantField::notes); !notes.is_none())
      PyDict_Update(PyTuple_GetItem(notes.ptr(), 0), PyTuple_GetItem(notes.ptr(), 1));
    return nb::borrow(field_of(last_, VariantField::result));
  }

 private:
  nb::handle find_variant(const Config& values) {
    Fingerprint print;
    for (const auto& item : values) print.add_value(item.second);
    const nb::bytes key = print.bytes();
    PyObject* known = field_of(route_, RouteField::variants).ptr();
    if (PyObject* found = PyDict_GetItem(known, key.ptr())) return found;
    const nb::object made = call_function(field_of(route_, RouteField::find_variant), to_python(values));
    // Another thread may hold the one that it made meanwhile.
    return nb::object(nb::handle(known).attr("setdefault")(key, made));
  }

  /// The library may ask about other configurations too, but the last is the one that it launches.
  Launch launch_of(nb::handle variant) {
    last_ = variant;
    const nb::handle hook = field_of(variant, VariantField::hook);
    const nb::handle constants = field_of(variant, VariantField::constants);
    if (!hook.is_none()) call_function(hook, call_.by_name(constants));
    if (PyCallable_Check(grid_.ptr()) == 0) return to_launch(grid_);
    return to_launch(call_function(grid_, call_.by_name(constants)));
  }

  nb::handle route_;
  ReadCall& call_;
  nb::handle grid_;
  nb::handle last_;
};

class Router {
 public:
  void configure(nb::handle layout) {
    layout_ = std::make_shared<const CallLayout>(layout);
    forget();
  }
  void forget() { routes_ = nb::dict(); }
  [[nodiscard]] bool is_current() const { return layout_ && layout_->is_current(); }

  nb::object call(nb::handle self, const GivenCall& given) const {
    // The call's own functions, or another thread, may configure it anew.
    if (const std::shared_ptr<const CallLayout> layout = layout_; layout && layout->is_current()) {
      ReadCall call(*layout);
      const nb::dict routes = routes_;
      const nb::object route =
          nb::borrow(call.read(given) ? PyDict_GetItem(routes.ptr(), call.fingerprint().ptr()) : nullptr);
      if (route.is_valid() && !PyTuple_Check(route.ptr()))
        return route(*positional_of(given), "grid"_a = given.grid, **keywords_of(given));
      if (route.is_valid()) {
        std::exception_ptr refusal;
        try {
          nb::object result = RoutedLaunch(route, call, given.grid).run(refusal);
          if (!refusal) return result;
        } catch (const ArgumentError&) {  // NOLINT(bugprone-empty-catch): `_miss` meets it again, and decides
        }
      }
    }
    return self.attr("_miss")(given.grid, positional_of(given), keywords_of(given));
  }

  /// Keeps the route for this call's fingerprint. A function is only kept. A tuple is first followed, and
  /// kept unless that raises.
  nb::object follow(nb::handle route, nb::handle grid, const nb::tuple& positional,
                    const nb::dict& keywords) const {
    constexpr std::size_t most_routes = 65'536;
    std::vector<PyObject*> values;
    for (const nb::handle each : positional) values.push_back(each.ptr());
    GivenCall given{.grid = grid, .positional = values};
    for (const auto [name, value] : keywords) given.keywords.emplace_back(name, value);
    const std::shared_ptr<const CallLayout> layout = layout_;
    if (!layout) return nb::none();
    nb::dict routes = routes_;
    ReadCall call(*layout);
    const bool is_read = call.read(given);
    nb::object result = nb::none();
    if (PyTuple_Check(route.ptr())) {
      if (!is_read) throw ArgumentError("its heuristics fail when they run a second time");
      field_of(route, RouteField::identities).attr("extend")(call.identities());
      std::exception_ptr refusal;
      result = RoutedLaunch(route, call, grid).run(refusal);
      if (refusal) std::rethrow_exception(refusal);
    }
    if (routes.size() >= most_routes) routes.clear();
    if (is_read) routes[call.fingerprint()] = route;
    return result;
  }

 private:
  std::shared_ptr<const CallLayout> layout_;
  /// By fingerprint.
  nb::dict routes_;
};

/// `bound` holds the router and the grid.
PyObject* call_with_grid(PyObject* bound, PyObject* const* values, Py_ssize_t count, PyObject* names) {
  try {
    const nb::handle self = PyTuple_GetItem(bound, 0);
    GivenCall given{.grid = PyTuple_GetItem(bound, 1),
                    .positional = {values, static_cast<std::size_t>(count)}};
    for (Py_ssize_t index = 0; names != nullptr && index < PyTuple_Size(names); ++index)
      given.keywords.emplace_back(PyTuple_GetItem(names, index), values[count + index]);
    return nb::inst_ptr<Router>(self)->call(self, given).release().ptr();
  } catch (const std::exception&) {
    raise_current_exception();
    return nullptr;
  }
}

PyObject* bind_grid(PyObject* self, PyObject* grid) {
  static PyMethodDef launch{"launch",
                            reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_with_grid)),
                            METH_FASTCALL | METH_KEYWORDS, nullptr};
  const nb::object bound = nb::steal(PyTuple_Pack(2, self, grid));
  return bound.is_valid() ? PyCFunction_NewEx(&launch, bound.ptr(), nullptr) : nullptr;
}

}  // namespace

void bind_router(nb::module_& module) {
  static const std::array<PyType_Slot, 2> slots{{{Py_mp_subscript, reinterpret_cast<void*>(bind_grid)}, {}}};
  nb::class_<Router>(module, "Router", nb::type_slots(slots.data()))
      .def(nb::init<>())
      .def("_configure", &Router::configure)
      .def("_forget", &Router::forget)
      .def("_is_current", &Router::is_current)
      .def("_follow", &Router::follow, "route"_a, "grid"_a.none(), "positional"_a, "keywords"_a);
}

}  // namespace warptune::python
