#include "search/race.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

namespace warptune {
namespace {

using namespace std::chrono_literals;

/// First times were taken at different moments, under different clocks, so the margin is wide.
constexpr double finalist_margin = 1.2;
/// The samples of one round are close in time. But a launch's time varies by some tenths of a microsecond
/// from batch to batch.
constexpr double round_margin = 1.05;
constexpr double round_margin_us = 0.5;
constexpr std::size_t largest_batch = 8;
constexpr double batch_us = 2000;
/// Standard errors by which a candidate must trail the leader to be dropped.
constexpr double confidence = 3;
/// A rival that is unlikely to be faster than the leader by this share is not worth more samples.
constexpr double indifference = 0.003;
/// A batch's samples are alike, so one batch understates the error.
constexpr std::size_t rounds_to_judge = 3;
constexpr std::size_t samples_to_judge = 6;
/// Past this time the race ends once each has `samples_to_settle`, and past the second limit in any case.
constexpr auto usual_limit = 60ms;
constexpr std::size_t samples_to_settle = 24;
constexpr auto hard_limit = 3s;

}  // namespace

std::size_t batch_size(double microseconds, std::size_t most) {
  return static_cast<std::size_t>(
      std::clamp(batch_us / std::max(microseconds, 1.0), 1.0, static_cast<double>(most)));
}

std::optional<std::size_t> race(std::span<Samples> candidates, Sampler sample) {
  std::vector<std::size_t> running(candidates.size());
  std::iota(running.begin(), running.end(), 0);
  const auto find_leader = [&] {
    return *std::ranges::min_element(running, {},
                                     [&](std::size_t index) { return candidates[index].estimate(); });
  };
  const double best = candidates[find_leader()].estimate();
  std::erase_if(running,
                [&](std::size_t index) { return candidates[index].fastest() > finalist_margin * best; });
  for (const std::size_t index : running) candidates[index] = {};

  const std::size_t batch = batch_size(best, largest_batch);
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t taken = batch;; taken += batch) {
    for (const std::size_t index : running) {
      const std::vector<double> times = sample(index, batch);
      if (times.empty()) return std::nullopt;
      candidates[index].add(times);
    }
    // Going back and forth cancels a steady drift, as when the GPU warms up.
    std::ranges::reverse(running);
    const std::size_t leader = find_leader();
    const auto elapsed = std::chrono::steady_clock::now() - start;
    if (elapsed > hard_limit) return leader;
    if (taken < samples_to_judge) continue;

    const Samples& front = candidates[leader];
    std::erase_if(running, [&](std::size_t index) {
      return candidates[index].fastest() > (round_margin * front.estimate()) + round_margin_us;
    });
    if (taken < rounds_to_judge * batch) continue;

    const double margin = taken < samples_to_settle ? 0 : indifference * front.estimate();
    std::erase_if(running, [&](std::size_t index) {
      return index != leader && candidates[index].estimate() - front.estimate() + margin >
                                    confidence * std::hypot(candidates[index].error(), front.error());
    });
    if (running.size() == 1 || (taken >= samples_to_settle && elapsed > usual_limit)) return leader;
  }
}

}  // namespace warptune
