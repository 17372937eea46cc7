#include "trial/lab.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "system/digest.hpp"
#include "system/growing_map.hpp"
#include "system/per_process.hpp"
#include "trial/device_turn.hpp"

namespace warptune {
namespace {

constexpr std::size_t most_modules_kept = 256;

/// Longer than a time slice, so that a busy neighbour is sure to interrupt it.
constexpr std::uint64_t contention_probe_ns = 3'000'000;
constexpr double preemption_us = 100;
constexpr std::uint64_t roll_call_ns = 20'000;
constexpr std::int64_t roll_call_threads = 512;
constexpr std::uint64_t clock_probe_ns = 10'000;
/// Large kernels lower the clock by a fifth or so in normal use, which is part of their true time.
constexpr double throttled_fraction = 0.7;
constexpr auto rest = std::chrono::milliseconds(10);

}  // namespace

Lab& Lab::of(Device device) {
  return *per_process<GrowingMap<Backend*, std::unique_ptr<Lab>>>().find_or_add(&backend_of(device), [&] {
    BuiltinKernel::compile_all(device.info());
    return std::make_unique<Lab>(device);
  });
}

Lab::Lab(Device device) : timer_(device), comparer_(timer_.stream()) {
  if (target_of(device).is_host()) return;
  probe_ = std::make_unique<BuiltinKernel>(device, "probe");
  roll_call_ = std::make_unique<BuiltinKernel>(device, "roll_call");
  arrived_ = backend_of(device).allocate(sizeof(unsigned));
  readings_ = static_cast<std::uint64_t*>(backend_of(device).allocate_mapped(3 * sizeof(std::uint64_t)));
}

std::shared_ptr<const CacheSweep> Lab::cache_sweep(const MemoryStreams& streams) {
  if (sweep_) return sweep_;
  auto made = std::make_shared<const CacheSweep>(streams);
  if (!allocator_of(stream().device())) sweep_ = made;
  return made;
}

Lab::Reading Lab::probe(std::uint64_t nanoseconds) {
  const auto turn = take_turn(stream().device());
  (*probe_)(stream().native(), 1, 1, nanoseconds, readings_);
  stream().synchronize();
  return {.gigahertz = static_cast<double>(readings_[0]) / static_cast<double>(readings_[1]),
          .longest_gap_us = static_cast<double>(readings_[2]) / 1000};
}

bool Lab::is_contended() { return probe_ && probe(contention_probe_ns).longest_gap_us > preemption_us; }

bool Lab::is_crowded() {
  if (!roll_call_) return false;
  const Device device = stream().device();
  const auto turn = take_turn(device);
  readings_[0] = 0;
  backend_of(device).fill(stream().native(), arrived_, 0, sizeof(unsigned));
  (*roll_call_)(stream().native(), device.info().sm_count*(device.info().threads_per_sm / roll_call_threads),
                roll_call_threads, roll_call_ns, arrived_, readings_);
  stream().synchronize();
  // A context that was given only part of the GPU always looks crowded.
  has_been_alone_ |= readings_[0] == 0;
  return readings_[0] != 0 && has_been_alone_;
}

bool Lab::rest_if_throttled() {
  if (!probe_) return false;
  const auto turn = take_turn(stream().device());
  const double gigahertz = probe(clock_probe_ns).gigahertz;
  fastest_gigahertz_ = std::max(fastest_gigahertz_, gigahertz);
  if (gigahertz >= throttled_fraction * fastest_gigahertz_) return false;
  std::this_thread::sleep_for(rest);
  return true;
}

std::shared_ptr<const TrialModule> Lab::load(const Binary& binary) {
  const std::string identity = binary.symbol + digest(binary.image) + digest(binary.host_image);
  const auto known =
      std::ranges::find_if(modules_, [&](const auto& entry) { return entry.first == identity; });
  if (known != modules_.end()) {
    modules_.splice(modules_.begin(), modules_, known);
    return known->second;
  }
  Backend& backend = backend_of(stream().device());
  auto loaded = std::make_shared<TrialModule>();
  loaded->module = load_module(stream().device(), binary, ModuleUse::trial);
  for (const Variable& variable : binary.variables) {
    const void* address = variable.symbol.empty() ? nullptr : loaded->module->variable(variable.symbol);
    if (address == nullptr) continue;
    std::string bytes(variable.declaration.size, '\0');
    backend.copy(stream().native(), bytes.data(), address, bytes.size());
    stream().synchronize();
    loaded->initial_state.push_back({.symbol = variable.symbol, .bytes = std::move(bytes)});
  }
  modules_.emplace_front(identity, loaded);
  if (modules_.size() > most_modules_kept) modules_.pop_back();
  return loaded;
}

}  // namespace warptune
