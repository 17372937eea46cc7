#include "options.hpp"

#include <warptune/error.hpp>

#include "arguments.hpp"
#include "interpreter.hpp"
#include "values.hpp"

namespace warptune::python {
namespace {

/// Fills C++ fields from the attributes of the same names. One that is None keeps its default.
class Fields {
 public:
  Fields(nb::handle object, nb::list& owner) : object_(object), owner_(&owner) {}

  template <class T>
  const Fields& operator()(const char* name, T& field) const {
    if (const nb::object given = object_.attr(name); !given.is_none()) read(given, name, field);
    return *this;
  }

  /// What the options and an implementation have in common.
  template <class T>
  void read_shared(T& target) const {
    (*this)("defines", target.defines)("tensor_maps", target.tensor_maps)("workspaces", target.workspaces)(
        "stages", target.stages);
    read_launch(target);
    target.space = space();
  }

 private:
  template <class T>
  void read_launch(T& target) const {
    (*this)("num_warps", target.num_warps)("block", target.block)("grid", target.grid);
    (*this)("shared_bytes", target.shared_bytes)("cluster", target.cluster);
    (*this)("cooperative", target.cooperative)("pdl", target.pdl);
  }

  [[nodiscard]] Space space() const {
    std::vector<Config> configs = to_vector(object_.attr("configs"), "configs", to_config);
    Space result = configs.empty() ? Space() : Space(std::move(configs));
    for (const auto& [name, values] : entries_of(object_.attr("space"), "space"))
      result.tune(name, to_vector(values, "space['" + name + "']", to_value));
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
  void read(nb::handle given, const char* what, Stage& stage) const {
    const Fields fields = inside(given, what, "Stage");
    fields("kernel", stage.kernel)("when", stage.when)("signature", stage.signature).read_launch(stage);
  }
  void read(nb::handle given, const char* what, Implementation& each) const {
    const Fields fields = inside(given, what, "Implementation");
    fields("name", each.name)("when", each.when)("source", each.source)("kernel", each.kernel)
        .read_shared(each);
  }
  void read(nb::handle given, const char* what, Tolerance& field) const {
    if (double relative = 0; nb::try_cast(given, relative)) {
      field.relative = relative;
      return;
    }
    const Fields fields = inside(given, what, "Tolerance");
    fields("relative", field.relative)("absolute", field.absolute)("of_largest", field.of_largest);
  }
  void read(nb::handle given, const char* what, Search& field) const {
    const Fields fields = inside(given, what, "Search");
    fields("strategy", field.strategy)("budget", field.budget)("seconds", field.seconds)("seed", field.seed);
  }

  nb::handle object_;
  nb::list* owner_;
};

}  // namespace

OnMiss to_on_miss(nb::handle object) {
  const std::string name = to_string(object, "on_miss");
  if (name == "tune") return OnMiss::tune;
  if (name == "nearest") return OnMiss::nearest;
  if (name == "background") return OnMiss::background;
  if (name != "error") refuse("on_miss", "'tune', 'nearest', 'background' or 'error'", object);
  return OnMiss::error;
}

Source to_source(nb::handle object, nb::list& owner) {
  if (PyCallable_Check(object.ptr()) != 0) {
    return [callback = Callback(object, owner)](const Config& config) {
      std::string text;
      callback.visit([&](nb::handle function) {
        text = to_string(function(to_read_only(config)), "a source's result");
      });
      return text;
    };
  }
  if (nb::isinstance<nb::bytes>(object)) {
    const auto image = nb::borrow<nb::bytes>(object);
    return std::string(image.c_str(), image.size());
  }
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
  Options to;
  const Fields fields(object, owner);
  fields.read_shared(to);
  fields("name", to.name)("key", to.key)("on_miss", to.on_miss)("keys_kept", to.keys_kept);
  fields("extents", to.extents)("defaults", to.defaults)("specialize", to.specialize);
  fields("implementations", to.implementations)("signature", to.signature);
  fields("include_dirs", to.include_dirs)("flags", to.flags)("max_registers", to.max_registers);
  fields("compiler", to.compiler)("line_info", to.line_info)("keep", to.keep);
  fields("check", to.check)("tolerance", to.tolerance)("clear_l2", to.clear_l2)("search", to.search);
  fields("worker", to.worker)("timeout", to.timeout)("flops", to.flops)("bytes", to.bytes)("retune",
                                                                                           to.retune);
  return to;
}

}  // namespace warptune::python
