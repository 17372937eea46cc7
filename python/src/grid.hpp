#pragma once

#include <nanobind/nanobind.h>

#include <unordered_map>
#include <warptune/config.hpp>
#include <warptune/grid.hpp>

namespace warptune::python {

namespace nb = nanobind;

/// From an integer, a sequence of up to three, or a `Launch`.
Launch to_launch(nb::handle object);

/// The mappings that a kernel's grid callbacks get, kept so that a launch need not build one.
class ConfigViews {
 public:
  nb::object of(const Config& config);

 private:
  struct View {
    Config config;
    nb::object mapping;
  };
  std::unordered_map<const Config*, View> views_;
};

}  // namespace warptune::python
