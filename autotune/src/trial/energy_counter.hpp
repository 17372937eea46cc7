#pragma once

#include <warptune/device.hpp>
#include <warptune/function_ref.hpp>

namespace warptune {

/// A GPU's count of the energy that its whole board has used, read through NVML, which is loaded on first
/// use.
class EnergyCounter {
 public:
  /// Throws an OptionError that says why, if the device has none.
  explicit EnergyCounter(const DeviceInfo& device);

  /// The mean watts while `load` is called again and again, for about half a second.
  [[nodiscard]] double watts_during(FunctionRef<void()> load) const;

 private:
  [[nodiscard]] double joules() const;

  void* handle_ = nullptr;
};

}  // namespace warptune
