#pragma once

// What the library reports, as the package's dataclasses.

#include <nanobind/nanobind.h>

#include <warptune/bundle.hpp>
#include <warptune/compile.hpp>
#include <warptune/device.hpp>
#include <warptune/result.hpp>
#include <warptune/tensor_spec.hpp>

namespace warptune::python {

namespace nb = nanobind;

nb::object to_record(const Binary& binary);
nb::object to_record(const Bundle::Item& item);
nb::object to_record(const DeviceInfo& info);
nb::object to_record(const Measurement& measurement);
nb::object to_record(const Misses& misses);
nb::object to_record(const Misses::OfKey& misses);
nb::object to_record(const Parameter& parameter);
nb::object to_record(const Plan& plan);
/// A dict of `TensorSpec`s.
nb::object to_record(const TensorSpecs& tensors);
nb::object to_record(const Probe& probe);
nb::object to_record(const Progress& progress);
nb::object to_record(const Rejection& rejection);
nb::object to_record(const Result& result);
nb::object to_record(const Signature& signature);
nb::object to_record(const TableEntry& entry);

template <class T>
nb::list to_record(const std::vector<T>& items) {
  nb::list records;
  for (const T& item : items) records.append(to_record(item));
  return records;
}

}  // namespace warptune::python
