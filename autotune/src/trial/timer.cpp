#include <optional>
#include <warptune/timer.hpp>

#include "trial/batch_timer.hpp"
#include "trial/cache_sweep.hpp"

namespace warptune {

class [[gnu::visibility("hidden")]] Timer::State {
 public:
  explicit State(Device device) : batches(device) {}

  BatchTimer batches;
  std::optional<CacheSweep> sweep;
};

Timer::Timer(Device device) : state_(std::make_unique<State>(device)) {}
Timer::Timer(Timer&&) noexcept = default;
Timer& Timer::operator=(Timer&&) noexcept = default;
Timer::~Timer() = default;

Stream Timer::stream() const { return state_->batches.stream(); }

std::vector<double> Timer::time(std::size_t samples, Work prepare, Work work, bool clear_l2) {
  std::optional<CacheSweep>& sweep = state_->sweep;
  if (clear_l2 && !sweep) sweep.emplace(MemoryStreams{stream()});
  const auto prepare_and_sweep = [&](std::size_t index) {
    prepare(index);
    if (clear_l2 && sweep) sweep->enqueue();
  };
  return state_->batches.time(samples, prepare_and_sweep, work, [] {});
}

}  // namespace warptune
