#include <warptune/library.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "interpreter.hpp"
#include "options.hpp"
#include "records.hpp"
#include "values.hpp"

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares the parameter
NB_MODULE(_core, module) {
  using namespace warptune;
  using namespace warptune::python;
  connect_interpreter();
  find_argument_types();
  bind_stored(module);
  bind_kernel(module);
  bind_router(module);
  bind_shipped(module);

  module.attr("version") = to_text(version());
  module.def(
      "set_default_on_miss",
      [](nb::handle policy) {
        const std::optional<OnMiss> chosen =
            policy.is_none() ? std::nullopt : std::optional(to_on_miss(policy));
        in_library([&] { set_default_on_miss(chosen); });
      },
      nb::arg("policy").none());
  module.def(
      "set_reproducible", [](bool is_on) { in_library([&] { set_reproducible(is_on); }); },
      nb::arg("is_on") = true);
  module.def("describe", describe_tensor, nb::arg().none());
  module.def("spelling_of",
             [](nb::handle value) { return to_text(to_value(value, "a template argument").to_string()); });
  module.def("dtype_name",
             [](nb::handle type) { return to_text(warptune::to_string(to_dtype(type, "a tensor's type"))); });
  module.def("type_name", [](nb::handle type) { return to_text(cuda_name(to_dtype(type, "a type"))); });
  module.def("find_device", [](nb::handle given) {
    const std::string name = python::to_string(given, "device");
    return to_text(in_library([&] { return Device::parse(name).to_string(); }));
  });
  module.def("device_info", [](nb::handle given) {
    const std::string name = python::to_string(given, "device");
    return to_record(in_library([&] { return Device::parse(name); }).info());
  });
}
