#include <warptune/error.hpp>

#include "bindings.hpp"
#include "grid.hpp"
#include "interpreter.hpp"
#include "values.hpp"

namespace warptune::python {
namespace {

ArgumentSpec to_argument_spec(const nb::dict& fields) {
  ArgumentSpec spec;
  if (fields.contains("size")) spec.size = to_vector(fields["size"], "an argument's size", to_expression);
  if (fields.contains("value")) spec.value = to_value(fields["value"], "an argument's value").to_string();
  if (fields.contains("range")) {
    for (const Value& end : to_vector(fields["range"], "an argument's range", to_value))
      spec.range.emplace_back(end.to_string());
    if (spec.range.size() != 2) throw OptionError("an argument's range is (first, end)");
  }
  if (fields.contains("file")) spec.file = to_path(fields["file"], "an argument's file");
  if (fields.contains("type")) spec.type = to_string(fields["type"], "an argument's type");
  return spec;
}

/// `given` has the options as attributes, in the forms that `Kernel.tune_range` leaves them in.
nb::tuple tune_range(BoundKernel& self, nb::handle given, nb::list owner) {
  RangeOptions options{.shape = to_config(given.attr("shape"), "shape"),
                       .defines = to_config(given.attr("defines"), "defines"),
                       .probes = to_number<std::size_t>(given.attr("probes"), "probes"),
                       .seconds = to_number<double>(given.attr("seconds"), "seconds")};
  for (const auto& [name, ends] : entries_of(given.attr("ranges"), "ranges")) {
    options.ranges.push_back({.name = name,
                              .first = to_number<std::int64_t>(ends[0], "a range"),
                              .last = to_number<std::int64_t>(ends[1], "a range")});
  }
  for (const auto& [name, fields] : entries_of(given.attr("arguments"), "arguments"))
    options.arguments[name] = to_argument_spec(nb::borrow<nb::dict>(fields));
  for (const nb::handle each : given.attr("calls"))
    options.calls.emplace_back(to_config(each[0], "calls"), to_number<std::uint64_t>(each[1], "calls"));
  if (const nb::object grid = given.attr("grid"); !grid.is_none()) {
    options.grid = [callback = Callback(grid, owner)](const Config& values) {
      Launch launch;
      callback.visit([&](nb::handle function) {
        launch = to_launch(function(imported("_calls", "grid_view")(to_python(values))));
      });
      return launch;
    };
  }
  const std::string device = to_string(given.attr("device"), "device");
  RangeResult result = in_library([&] { return self.kernel().tune_range(Device::parse(device), options); });
  return nb::make_tuple(std::move(result.table), result.probes, result.compiled, result.measured);
}

}  // namespace

void bind_ranges(nb::class_<BoundKernel>& type) { type.def("_tune_range", tune_range); }

}  // namespace warptune::python
