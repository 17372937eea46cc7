#include "options.hpp"

#include <algorithm>
#include <warptune/error.hpp>

#include "arguments.hpp"
#include "bindings.hpp"
#include "call.hpp"
#include "external.hpp"
#include "interpreter.hpp"
#include "options/option_table.hpp"
#include "values.hpp"

namespace warptune::python {
namespace {

Reference to_reference(nb::handle object, nb::list& owner) {
  Reference reference;
  if (const nb::object function = object.attr("function"); nb::isinstance<BoundKernel>(function)) {
    owner.append(function);
    reference.function = nb::cast<BoundKernel&>(function).kernel();
  } else if (!function.is_none()) {
    reference.function = [callback = Callback(function, owner)](const ReferenceCall& call) {
      run_reference(callback, call);
    };
  }
  reference.kernel = to_string(object.attr("kernel"), "Reference.kernel");
  if (const nb::object source = object.attr("source"); !source.is_none())
    reference.source = to_source(source, owner);
  reference.grid = to_vector(object.attr("grid"), "Reference.grid", to_expression);
  for (const auto& [name, path] : entries_of(object.attr("files"), "Reference.files"))
    reference.files[name] = to_path(path, "Reference.files");
  reference.advisory = to_number<bool>(object.attr("advisory"), "Reference.advisory");
  return reference;
}

/// With the GIL. NumPy lacks the smallest floats, which are widened.
nb::object to_numpy(const HostArray& array) {
  const bool is_known = !is_floating(array.type) || array.type == dtype::f16 || array.type >= dtype::f32;
  if (!is_known) return to_numpy(array.converted(dtype::f32));
  return imported("_comparison", "array_of")(nb::bytearray(array.bytes.data(), array.bytes.size()),
                                             to_text(warptune::to_string(array.type)));
}

Compare to_compare(nb::handle object, nb::list& owner) {
  if (PyCallable_Check(object.ptr()) == 0) refuse("compare", "a function", object);
  return [callback = Callback(object, owner)](const std::string& output, const HostArray& values,
                                              const HostArray& expected) {
    Match match = false;
    callback.visit([&](nb::handle function) {
      const nb::object answer = imported(
          "_comparison", "match_of")(function(to_text(output), to_numpy(values), to_numpy(expected)));
      match = {nb::cast<bool>(answer[0]), to_string(answer[1], "compare's reason")};
    });
    return match;
  };
}

/// Fills C++ fields from the attributes of the same names. One that is None keeps its default.
class Fields {
 public:
  Fields(nb::handle object, nb::list& owner) : object_(object), owner_(&owner) {}

  template <class Owner>
  void read_options(Owner& target) const {
    for_each_option<Owner>([&](const auto& row) { take(row.name, target.*row.member); });
  }

 private:
  template <class T>
  void take(const char* name, T& field) const {
    if (const nb::object given = object_.attr(name); !given.is_none()) read(given, name, field);
  }
  /// A space is given as three arguments.
  void take(const char* /*name*/, Space& field) const { field = space(); }
  /// Strategies are written in C++.
  static void take(const char* /*name*/, StrategyFactory& /*field*/) {}

  [[nodiscard]] Space space() const {
    std::vector<Config> configs = to_vector(object_.attr("configs"), "configs", to_config);
    Space result = configs.empty() ? Space() : Space(std::move(configs));
    for (const auto& [name, values] : entries_of(object_.attr("space"), "space")) {
      // A range may stand for more values than memory holds.
      const bool is_range = PyRange_Check(values.ptr());
      const nb::object some =
          is_range ? nb::object(values[nb::slice(std::size_t{0}, Space::most_values + 1)]) : values;
      result.tune(name, to_vector(some, "space['" + name + "']", to_value));
    }
    for (const nb::handle constraint : items_of(object_.attr("where"))) {
      if (PyCallable_Check(constraint.ptr()) == 0) {
        result.where(to_expression(constraint, "where"));
        continue;
      }
      result.where([callback = Callback(constraint, *owner_)](const Config& config) {
        bool holds = false;
        callback.visit([&](nb::handle function) { holds = bool(nb::bool_(function(to_read_only(config)))); });
        return holds;
      });
    }
    return result;
  }

  [[nodiscard]] Fields inside(nb::handle given, const char* what, const char* type) const {
    if (!nb::isinstance(given, imported("_options", type)))
      refuse(what, "warptune." + std::string(type), given);
    return {given, *owner_};
  }

  template <class T>
    requires std::is_arithmetic_v<T>
  static void read(nb::handle given, const char* what, T& field) {
    field = to_number<T>(given, what);
  }
  template <class T>
  void read(nb::handle given, const char* what, std::optional<T>& field) const {
    read(given, what, field.emplace());
  }
  template <class T>
  void read(nb::handle given, const char* what, std::vector<T>& field) const {
    for (const nb::handle item : items_of(given)) read(item, what, field.emplace_back());
  }
  template <class T>
  void read(nb::handle given, const char* what, std::map<std::string, T>& field) const {
    for (const auto& [name, value] : entries_of(given, what)) read(value, what, field[name]);
  }
  static void read(nb::handle given, const char* what, std::string& field) { field = to_string(given, what); }
  static void read(nb::handle given, const char* what, std::filesystem::path& field) {
    field = to_path(given, what);
  }
  static void read(nb::handle given, const char* what, Config& field) { field = to_config(given, what); }
  static void read(nb::handle given, const char* what, Expression& field) {
    field = to_expression(given, what);
  }
  static void read(nb::handle given, const char* /*what*/, OnMiss& field) { field = to_on_miss(given); }
  void read(nb::handle given, const char* /*what*/, Source& field) const {
    field = to_source(given, *owner_);
  }

  static void read(nb::handle given, const char* what, Workspace& field) {
    field = to_workspace(given, what);
    if (!given.attr("memory").is_none())
      throw OptionError("a Workspace with memory of its own is an argument of a call, not an option");
  }
  static void read(nb::handle given, const char* what, TensorMap& field) {
    field = to_tensor_map(given, what);
    field.memory = to_string(given.attr("memory"), "among the options, TensorMap.memory");
  }
  static void read(nb::handle given, const char* what, dtype& field) { field = to_dtype(given, what); }
  static void read(nb::handle given, const char* what, TensorSpec::Axis& field) {
    field = nb::isinstance<nb::str>(given) ? to_string(given, what) : to_expression(given, what).text();
  }
  void read(nb::handle given, const char* what, TensorSpecs& field) const {
    for (const auto& [name, value] : entries_of(given, what)) {
      const nb::object spec = imported("_tensors", "as_spec")(to_text(name), value);
      Fields(spec, *owner_).read_options(field.emplace_back(name, TensorSpec()).second);
    }
  }
  void read(nb::handle given, const char* what, Stage& field) const {
    inside(given, what, "Stage").read_options(field);
  }
  void read(nb::handle given, const char* what, Implementation& field) const {
    inside(given, what, "Implementation").read_options(field);
  }
  void read(nb::handle given, const char* what, Search& field) const {
    inside(given, what, "Search").read_options(field);
  }
  void read(nb::handle given, const char* /*what*/, Reference& field) const {
    field = to_reference(given, *owner_);
  }
  void read(nb::handle given, const char* /*what*/, Compare& field) const {
    field = to_compare(given, *owner_);
  }
  void read(nb::handle given, const char* what, Tolerance& field) const {
    if (double relative = 0; nb::try_cast(given, relative)) {
      field.relative = relative;
    } else {
      inside(given, what, "Tolerance").read_options(field);
    }
  }

  nb::handle object_;
  nb::list* owner_;
};

}  // namespace

OnMiss to_on_miss(nb::handle object) {
  const auto* const found = std::ranges::find(on_miss_names, to_string(object, "on_miss"));
  if (found == on_miss_names.end()) refuse("on_miss", "'tune', 'nearest', 'background' or 'error'", object);
  return static_cast<OnMiss>(found - on_miss_names.begin());
}

Source to_source(nb::handle object, nb::list& owner) {
  if (PyCallable_Check(object.ptr()) != 0) {
    return [callback = Callback(object, owner)](const Config& config) {
      std::string text;
      callback.visit([&](nb::handle function) {
        const nb::object result = function(to_read_only(config));
        text = nb::isinstance<nb::bytes>(result) ? to_image(result) : to_string(result, "a source's result");
      });
      return text;
    };
  }
  if (nb::isinstance<nb::bytes>(object)) return to_image(object);
  if (nb::isinstance(object, imported("_external", "ExternalCompiler")))
    return to_external_compiler(object, owner);
  if (nb::hasattr(object, "__fspath__")) return warptune::read(to_path(object, "source"));
  if (!nb::isinstance<nb::str>(object)) refuse("source", "CUDA C++, a path, bytes or a function", object);
  std::string text = to_string(object, "source");
  // No kernel can be written without these.
  const bool is_file_name = !text.empty() && text.find_first_of("\n{;") == std::string::npos;
  if (!is_file_name) return text;
  if (text.ends_with(".wtb") || text.ends_with(".toml")) throw OptionError(text + " is for Kernel.load");
  return warptune::read(to_path(object, "source"));
}

Options to_options(nb::handle object, nb::list& owner) {
  Options options;
  Fields(object, owner).read_options(options);
  return options;
}

}  // namespace warptune::python
