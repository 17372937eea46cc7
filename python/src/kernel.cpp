#include <array>
#include <thread>
#include <warptune/error.hpp>

#include <algorithm>
#include "arguments.hpp"
#include "bindings.hpp"
#include "call.hpp"
#include "options.hpp"
#include "records.hpp"
#include "structs.hpp"
#include "values.hpp"

namespace warptune::python {
namespace {

using namespace nb::literals;
using Self = nb::pointer_and_handle<BoundKernel>;

struct BoundPlan {
  /// Outlives the plan, so that the kernel's last handle is dropped without the GIL.
  BoundKernel kernel;
  Plan plan;
};

/// A slot of its own, since a bound `__call__` would pack the arguments a second time.
PyObject* call_kernel(PyObject* self, PyObject* positional, PyObject* keywords) {
  try {
    return make_call(self, positional, keywords, Effect::writes,
                     [self](const Call& call) { nb::inst_ptr<BoundKernel>(self)->kernel()(call); })
        .release()
        .ptr();
  } catch (const std::exception&) {
    raise_current_exception();
    return nullptr;
  }
}

BoundKernel make_kernel(nb::handle given, nb::list owner) {
  const Source source = to_source(given.attr("source"), owner);
  Options options = to_options(given, owner);
  return BoundKernel(in_library([&] { return Kernel(source, std::move(options)); }));
}

BoundKernel load_kernel(nb::handle from, nb::handle name, nb::handle defines) {
  const std::string wanted = to_string(name, "name");
  const Config values = to_config(defines, "defines");
  if (nb::isinstance<Bundle>(from)) {
    const auto& bundle = nb::cast<const Bundle&>(from);
    return BoundKernel(in_library([&] { return Kernel::load(bundle, wanted, values); }));
  }
  const std::filesystem::path path = to_path(from, "Kernel.load");
  return BoundKernel(in_library([&] { return Kernel::load(path, wanted, values); }));
}

Signature signature_on(BoundKernel& self, nb::handle device) {
  const std::string name = to_string(device, "device");
  return in_library([&] { return self.kernel().signature(Device::parse(name)); });
}

void set_variable(BoundKernel& self, nb::handle variable, nb::handle value) {
  const std::string name = to_string(variable, "a variable's name");
  Arguments arguments;
  if (!arguments.add(value) || arguments.values().empty() ||
      arguments.values()[0].kind > Argument::Kind::object)
    refuse("a variable", "a number, an array or a struct", value);
  const Argument& argument = arguments.values()[0];
  // Memory on a GPU is the value of a pointer.
  const bool is_array = argument.memory.location == Memory::Location::cpu;
  in_library(
      [&] { is_array ? self.kernel().set_array(name, argument.memory) : self.kernel().set(name, argument); });
}

nb::tuple get_variable(BoundKernel& self, nb::handle variable) {
  const std::string name = to_string(variable, "a variable's name");
  HostArray array;
  in_library([&] { array = self.kernel().get_array(name); });
  // NumPy has no bfloat16 or FP8.
  if (is_floating(array.type) && array.type != dtype::f16 && size_of(array.type) < 4)
    array = array.converted(dtype::f32);
  nb::list shape;
  for (const std::int64_t extent : array.shape) shape.append(extent);
  return nb::make_tuple(nb::bytes(array.bytes.data(), array.bytes.size()),
                        to_text(warptune::to_string(array.type)), shape);
}

void bind_calls(nb::class_<BoundKernel>& type) {
  type.def("tune", [](Self self, const nb::args& positional, const nb::kwargs& keywords) {
    Result result;
    make_call(self.h, positional, keywords, Effect::none,
              [&](const Call& call) { result = self.p->kernel().tune(call); });
    return to_record(result);
  });
  type.def("_prepare", [](Self self, const nb::args& positional, const nb::kwargs& keywords) {
    Plan plan;
    make_call(self.h, positional, keywords, Effect::none,
              [&](const Call& call) { plan = self.p->kernel().prepare(call); });
    nb::object record = to_record(plan);
    return nb::make_tuple(std::move(record), BoundPlan{BoundKernel(self.p->kernel()), std::move(plan)});
  });
  type.def("_launch_plan",
           [](Self self, const BoundPlan& bound, const nb::args& positional, const nb::kwargs& keywords) {
             return make_call(self.h, positional, keywords, Effect::writes,
                              [&](const Call& call) { bound.plan(call); });
           });
  type.def("launch",
           [](Self self, nb::handle values, const nb::args& positional, const nb::kwargs& keywords) {
             const Config config = to_config(values, "launch");
             return make_call(self.h, positional, keywords, Effect::writes,
                              [&](const Call& call) { self.p->kernel().launch(config, call); });
           });
}

/// NotImplemented, having done nothing, if a tensor's framework has to see the call.
nb::object call_unless_traced(nb::handle self, const nb::tuple& positional, nb::handle keywords) {
  bool asks_for_modes = true;
  for (const nb::handle each : positional) {
    if (is_traced(each, asks_for_modes)) return nb::not_implemented();
  }
  if (!keywords.is_none()) {
    for (const auto [name, each] : nb::borrow<nb::dict>(keywords)) {
      if (is_traced(each, asks_for_modes)) return nb::not_implemented();
    }
  }
  return make_call(self, positional, keywords.is_none() ? nb::handle() : keywords, Effect::writes,
                   [self](const Call& call) { nb::inst_ptr<BoundKernel>(self)->kernel()(call); });
}

void bind_tensors(nb::class_<BoundKernel>& type) {
  type.def("_call_unless_traced", [](Self self, const nb::tuple& positional) {
    return call_unless_traced(self.h, positional, nb::none());
  });
  type.def("_call_unless_traced", [](Self self, const nb::tuple& positional, const nb::dict& keywords) {
    return call_unless_traced(self.h, positional, keywords);
  });
  type.def("_declared", [](BoundKernel& self) {
    return nb::make_tuple(to_record(self.kernel().tensors()), to_python(self.kernel().defines()));
  });
  type.def("_tensor_parameters", [](BoundKernel& self, nb::handle device) {
    const std::string name = to_string(device, "device");
    nb::list names;
    for (const std::string& each :
         in_library([&] { return self.kernel().tensor_parameters(Device::parse(name)); }))
      names.append(to_text(each));
    return names;
  });
  type.def("_take_as_number", [](BoundKernel& self, nb::handle keyword) {
    const std::string name = to_string(keyword, "a keyword");
    if (std::ranges::count(self.number_keywords, name) == 0) self.number_keywords.push_back(name);
  });
}

void bind_winners(nb::class_<BoundKernel>& type) {
  type.def("table", [](BoundKernel& self) { return in_library([&] { return self.kernel().table(); }); });
  type.def(
      "use",
      [](BoundKernel& self, nb::handle given) {
        const nb::object object =
            nb::isinstance<Table>(given) ? nb::borrow(given) : nb::type<Table>().attr("load")(given);
        const auto& table = nb::cast<const Table&>(object);
        in_library([&] { self.kernel().use(table); });
      },
      "table"_a);
  type.def(
      "bundle",
      [](BoundKernel& self, double max_loss, nb::handle archs, nb::handle configs) {
        const BundleOptions options{.max_loss = max_loss,
                                    .archs = to_vector(archs, "archs", python::to_string),
                                    .configs = to_vector(configs, "configs", to_config)};
        return in_library([&] { return self.kernel().bundle(options); });
      },
      nb::kw_only(), "max_loss"_a = 0.0, "archs"_a = nb::tuple(), "configs"_a = nb::tuple());
  type.def("misses",
           [](BoundKernel& self) { return to_record(in_library([&] { return self.kernel().misses(); })); });
}

}  // namespace

/// The last handle waits for background tuning, which may be waiting for the GIL. If the garbage collector
/// runs inside a callback, that tuning may even be this thread's.
BoundKernel::~BoundKernel() {
  if (!kernel_) return;
  if (WithGil::is_in_callback()) {
    std::thread([kernel = std::move(kernel_)] {}).detach();
    return;
  }
  const WithoutGil released;
  kernel_.reset();
}

void bind_kernel(nb::module_& module) {
  static const std::array<PyType_Slot, 2> slots{{{Py_tp_call, reinterpret_cast<void*>(call_kernel)}, {}}};
  nb::class_<BoundKernel> type(module, "Kernel", nb::type_slots(slots.data()));
  module.def("make_kernel", make_kernel);
  module.def("load_kernel", load_kernel);
  type.def("__init__", [](BoundKernel* self, BoundKernel& other) { new (self) BoundKernel(other.kernel()); });
  bind_calls(type);
  bind_tensors(type);
  bind_winners(type);
  bind_ranges(type);
  const nb::class_<BoundPlan> plan(module, "Launches");

  type.def_rw("strided", &BoundKernel::strided);
  module.def("current_call", current_call);
  type.def("_set", set_variable);
  type.def("_get", get_variable);
  type.def("_on_miss", [](BoundKernel& self, nb::handle name) {
    const OnMiss policy = to_on_miss(name);
    in_library([&] { self.kernel().on_miss(policy); });
  });
  type.def("_on_progress", [](BoundKernel& self, nb::handle function, nb::list owner) {
    const Callback callback(function, owner);
    in_library([&] {
      self.kernel().on_progress([callback](const Progress& progress) {
        callback.visit([&](nb::handle report) { report(to_record(progress)); });
      });
    });
  });
  type.def("_signature",
           [](BoundKernel& self, nb::handle device) { return to_record(signature_on(self, device)); });
  type.def("_pack", [](BoundKernel& self, nb::handle device, std::size_t position, nb::handle values) {
    return pack_struct(signature_on(self, device), position, values);
  });
  type.def(
      "compile",
      [](BoundKernel& self, nb::handle arch, nb::handle values) {
        const std::string name = to_string(arch, "arch");
        const Config config = to_config(values, "config");
        return to_record(in_library([&] { return self.kernel().compile(name, config); }));
      },
      "arch"_a, "config"_a = nb::none());
}

}  // namespace warptune::python
