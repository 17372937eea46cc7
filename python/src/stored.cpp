#include <warptune/bundle.hpp>
#include <warptune/table.hpp>

#include "bindings.hpp"
#include "interpreter.hpp"
#include "records.hpp"
#include "values.hpp"

namespace warptune::python {
namespace {

using namespace nb::literals;

template <class T>
const T& instance_of(nb::handle object, std::string_view what) {
  if (!nb::isinstance<T>(object)) refuse(what, nb::type_name(nb::type<T>()).c_str(), object);
  return nb::cast<const T&>(object);
}

template <class T>
std::vector<T> copies_of(nb::handle objects) {
  return to_vector(objects, "join",
                   [](nb::handle each, std::string_view what) { return instance_of<T>(each, what); });
}

/// For pickle, which finds functions by name.
nb::tuple reduced(const char* function, nb::handle content) {
  return nb::make_tuple(imported("_pickling", function), nb::make_tuple(content));
}

template <class T>
nb::class_<T> bind_file(nb::module_& module, const char* name) {
  nb::class_<T> type(module, name);
  type.attr("__module__") = "warptune";
  type.def_static(
      "load",
      [](nb::handle given) {
        const std::filesystem::path path = to_path(given, "load");
        return in_library([&] { return T::load(path); });
      },
      "path"_a);
  type.def(
      "save",
      [](const T& self, nb::handle given) {
        const std::filesystem::path path = to_path(given, "save");
        in_library([&] { self.save(path); });
      },
      "path"_a);
  return type;
}

}  // namespace

// Nothing here changes a table or a bundle, so other threads may read one while the GIL is released.
void bind_stored(nb::module_& module) {
  bind_file<Table>(module, "Table")
      .def_static(
          "from_json", [](nb::handle text) { return Table::from_json(to_string(text, "from_json")); },
          "text"_a)
      .def_static(
          "join",
          [](nb::handle tables) {
            Table all;
            for (Table& each : copies_of<Table>(tables)) all.update(std::move(each));
            return all;
          },
          "tables"_a)
      .def("to_json", [](const Table& self) { return to_text(self.to_json()); })
      .def("__reduce__",
           [](const Table& self) { return reduced("table_from_json", to_text(self.to_json())); })
      .def("__repr__",
           [](const Table& self) { return nb::str("<Table of {} entries>").format(self.entries().size()); })
      .def("entries", [](const Table& self) { return to_record(self.entries()); });

  bind_file<Bundle>(module, "Bundle")
      .def_static(
          "from_bytes",
          [](const nb::bytes& data) {
            return Bundle::from_bytes({static_cast<const std::byte*>(data.data()), data.size()});
          },
          "data"_a)
      .def_static(
          "join",
          [](nb::handle bundles) {
            const std::vector<Bundle> parts = copies_of<Bundle>(bundles);
            return in_library([&] { return Bundle::join(parts); });
          },
          "bundles"_a)
      .def("__bytes__",
           [](const Bundle& self) { return nb::bytes(self.bytes().data(), self.bytes().size()); })
      .def("__reduce__",
           [](nb::handle self) { return reduced("bundle_from_bytes", self.attr("__bytes__")()); })
      .def("__repr__",
           [](nb::handle self) { return nb::str("<Bundle of {}>").format(self.attr("contents")()); })
      .def("contents", [](const Bundle& self) { return to_record(self.contents()); })
      .def("table", &Bundle::table);
}

}  // namespace warptune::python
