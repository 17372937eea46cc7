#include "trial/energy_counter.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <chrono>
#include <future>
#include <thread>
#include <warptune/error.hpp>

#include "system/per_process.hpp"
#include "trial/mean_power.hpp"

namespace warptune {
namespace {

/// The few functions that are used. They are declared here because not every toolkit has nvml.h. Each returns
/// 0 on success.
struct Nvml {
  int (*init)() = nullptr;
  int (*device_by_uuid)(const char* uuid, void** device) = nullptr;
  int (*total_energy)(void* device, unsigned long long* millijoules) = nullptr;
  const char* (*error_text)(int result) = nullptr;
  /// Empty if the library is usable.
  std::string problem;

  Nvml() {
    void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      problem = "NVML, the driver's libnvidia-ml.so.1, is not installed";
      return;
    }
    const auto resolve = [&]<class Function>(const char* name, Function& function) {
      function = reinterpret_cast<Function>(dlsym(library, name));
      if (function == nullptr) problem = fmt::format("NVML has no {}", name);
    };
    resolve("nvmlInit_v2", init);
    resolve("nvmlDeviceGetHandleByUUID", device_by_uuid);
    resolve("nvmlDeviceGetTotalEnergyConsumption", total_energy);
    resolve("nvmlErrorString", error_text);
    if (!problem.empty()) return;
    if (const int result = init(); result != 0)
      problem = fmt::format("NVML does not start: {}", error_text(result));
  }
};

/// From 32 hexadecimal digits.
std::string nvml_uuid(std::string digits) {
  for (const std::size_t at : {20U, 16U, 12U, 8U}) digits.insert(std::min(at, digits.size()), "-");
  return "GPU-" + digits;
}

}  // namespace

EnergyCounter::EnergyCounter(const DeviceInfo& device) {
  const auto refuse = [&](const std::string& cause) {
    throw OptionError(
        fmt::format("the objective needs energy, which cannot be measured on {}: {}; tune it by time",
                    device.name, cause));
  };
  if (device.kind == DeviceKind::cpu) refuse("only a GPU has an energy counter");
  const Nvml& nvml = per_process<Nvml>();
  if (!nvml.problem.empty()) refuse(nvml.problem);
  const std::string uuid = nvml_uuid(device.uuid);
  if (const int result = nvml.device_by_uuid(uuid.c_str(), &handle_); result != 0)
    refuse(fmt::format("NVML does not find {} ({}), as happens with a MIG instance", uuid,
                       nvml.error_text(result)));
  unsigned long long millijoules = 0;
  if (const int result = nvml.total_energy(handle_, &millijoules); result != 0)
    refuse(fmt::format("NVML cannot read its energy counter ({})", nvml.error_text(result)));
}

double EnergyCounter::joules() const {
  const Nvml& nvml = per_process<Nvml>();
  unsigned long long millijoules = 0;
  if (const int result = nvml.total_energy(handle_, &millijoules); result != 0)
    throw TuningError(fmt::format("reading the GPU's energy counter failed: {}", nvml.error_text(result)));
  return static_cast<double>(millijoules) / 1000;
}

double EnergyCounter::watts_during(FunctionRef<void()> load) const {
  using namespace std::chrono_literals;
  // A reading can take milliseconds, so it has a thread of its own, and the GPU is not left waiting.
  std::future<double> watts = std::async(std::launch::async, [this] {
    return mean_power([this] {
      std::this_thread::sleep_for(500us);
      const double total = joules();
      const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
      return EnergyReading{.seconds = now.count(), .joules = total};
    });
  });
  while (watts.wait_for(0s) != std::future_status::ready) load();
  return watts.get();
}

}  // namespace warptune
