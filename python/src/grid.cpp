#include "grid.hpp"

#include <algorithm>
#include <array>
#include <warptune/error.hpp>

#include "values.hpp"

namespace warptune::python {
namespace {

[[noreturn]] void refuse_grid(nb::handle given) {
  throw ArgumentError(
      std::string("a grid is an integer, up to three of them, or a Launch, but was given as ") +
      nb::repr(given).c_str());
}

std::int64_t extent_of(nb::handle item, nb::handle whole) {
  const std::int64_t extent = PyLong_AsLongLong(item.ptr());
  if (extent == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    refuse_grid(whole);
  }
  return extent;
}

bool is_sequence(nb::handle object) { return PyTuple_Check(object.ptr()) || PyList_Check(object.ptr()); }

Grid to_grid(nb::handle object) {
  if (!is_sequence(object)) return extent_of(object, object);
  const nb::tuple items(object);
  std::array<std::int64_t, 3> extents{1, 1, 1};
  if (items.empty() || items.size() > extents.size()) refuse_grid(object);
  for (std::size_t axis = 0; axis < items.size(); ++axis) extents[axis] = extent_of(items[axis], object);
  return {extents[0], extents[1], extents[2]};
}

}  // namespace

Launch to_launch(nb::handle object) {
  if (is_sequence(object) || PyIndex_Check(object.ptr()) != 0) return {.grid = to_grid(object)};
  if (!nb::hasattr(object, "shared_bytes")) refuse_grid(object);
  return {.grid = to_grid(object.attr("grid")),
          .shared_bytes = to_number<std::int64_t>(object.attr("shared_bytes"), "Launch.shared_bytes"),
          .cluster = to_grid(object.attr("cluster")),
          .cooperative = to_number<bool>(object.attr("cooperative"), "Launch.cooperative"),
          .pdl = to_number<bool>(object.attr("pdl"), "Launch.pdl")};
}

nb::object ConfigViews::of(const Config& config) {
  // A loser's address may be another configuration's by now.
  const auto found = views_.find(&config);
  if (found != views_.end() && std::ranges::equal(found->second.config, config)) return found->second.mapping;
  nb::object mapping = imported("_calls", "grid_view")(to_python(config));
  constexpr std::size_t most_views = 256;
  if (views_.size() >= most_views) views_.clear();
  views_[&config] = {config, mapping};
  return mapping;
}

}  // namespace warptune::python
