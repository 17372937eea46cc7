#pragma once

#include <map>
#include <warptune/workload.hpp>

#include "expression/scope.hpp"

namespace warptune::detail {

/// Calls of one kernel at many shapes, for tuning alone. Tuning writes none of their memory, so they share
/// the buffers whose values do not depend on the shape.
class WorkloadSeries {
 public:
  WorkloadSeries(const Options& options, std::map<std::string, ArgumentSpec> arguments, Signature signature,
                 Device device);

  /// Valid until the next is made.
  Workload make(const Config& shape) { return make(shape, true); }
  /// Has the numbers and the sizes of the call, but no data. It is never to be launched.
  Workload outline(const Config& shape) { return make(shape, false); }

 private:
  struct Kept {
    Allocation memory;
    dtype type;
  };

  Workload make(const Config& shape, bool with_data);
  Memory find_buffer(const ArgumentSpec& argument, const warptune::Parameter& pointer,
                     const std::string& path, const Scope& scope, bool with_data);

  Spec spec_;
  Signature signature_;
  Device device_;
  std::map<std::string, Kept> kept_;
};

}  // namespace warptune::detail
