#include "device/target.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <warptune/error.hpp>

namespace warptune {
namespace {

struct Gpu {
  int capability;
  int shared_kib;
};

constexpr int most_shared_kib = 227;
constexpr auto gpus = std::to_array<Gpu>({{70, 96},
                                          {75, 64},
                                          {80, 163},
                                          {86, 99},
                                          {87, 163},
                                          {89, 99},
                                          {90, most_shared_kib},
                                          {100, most_shared_kib},
                                          {103, most_shared_kib},
                                          {110, most_shared_kib},
                                          {120, 99},
                                          {121, 99}});
constexpr std::array<std::string_view, 3> suffixes{"", "f", "a"};

}  // namespace

std::optional<Target> Target::parse(std::string_view name) {
  if (name == "cpu") return Target{};
  if (!name.starts_with("sm_")) return std::nullopt;
  Target target{.vendor = Vendor::nvidia};
  const char* const digits_end = std::from_chars(name.begin() + 3, name.end(), target.capability).ptr;
  const auto* const suffix = std::ranges::find(suffixes, std::string_view(digits_end, name.end()));
  if (target.capability < 10 || suffix == suffixes.end()) return std::nullopt;
  target.instructions = static_cast<Instructions>(suffix - suffixes.begin());
  return target;
}

Target Target::named(std::string_view name) {
  if (const std::optional<Target> target = parse(name)) return *target;
  throw CompileError("unknown architecture '" + std::string(name) +
                     "'; give one such as sm_80, sm_90a or cpu");
}

Target Target::of_gpu(int capability) {
  return {.vendor = Vendor::nvidia,
          .capability = capability,
          .instructions = capability >= 90 ? Instructions::specific : Instructions::common};
}

std::string Target::name() const {
  if (is_host()) return "cpu";
  return "sm_" + std::to_string(capability).append(suffixes.at(static_cast<std::size_t>(instructions)));
}

std::int64_t Target::max_shared_bytes() const {
  const auto* const gpu = std::ranges::find(gpus, capability, &Gpu::capability);
  return std::int64_t{1024} * (gpu != gpus.end() ? gpu->shared_kib : most_shared_kib);
}

bool Target::runs_on(const Target& device) const {
  if (vendor != device.vendor || capability / 10 != device.capability / 10) return false;
  return instructions == Instructions::specific ? capability == device.capability
                                                : capability <= device.capability;
}

std::vector<std::int64_t> Target::shared_bytes_served() const {
  std::vector<std::int64_t> sizes{max_shared_bytes()};
  for (const Gpu& gpu : gpus) {
    const Target device = of_gpu(gpu.capability);
    if (runs_on(device) && device.max_shared_bytes() < sizes.back())
      sizes.push_back(device.max_shared_bytes());
  }
  return sizes;
}

}  // namespace warptune
