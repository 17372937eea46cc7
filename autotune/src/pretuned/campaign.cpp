#include "pretuned/campaign.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "system/log.hpp"

namespace warptune {
namespace {

constexpr std::size_t rows_between_fits = 8;
/// A configuration is timed this often before its model may rule it out.
constexpr std::ptrdiff_t times_to_trust = 24;
/// It is then left out where it should take this much longer than the best. Short launches cost nothing.
constexpr double hopeless_ratio = 1.4;
constexpr double hopeless_excess_us = 30;

}  // namespace

std::vector<Config> Campaign::shortlist(const Recipe::Context& context, const Call& call,
                                        const Config& specialised, std::vector<Config> valid) {
  if (times_.rows.size() >= fitted_rows_ + rows_between_fits) {
    estimator_ = std::make_unique<Estimator>(times_, context.device->sm_count, context, call);
    fitted_rows_ = times_.rows.size();
  }
  predicted_.clear();
  if (!estimator_) return valid;
  const auto whole = [&](const Estimator::Estimate& each) {
    return Config(times_.configs[each.config]).update(specialised);
  };
  predicted_ = estimator_->rank(call, specialised, Estimator::Among::contenders);
  std::erase_if(predicted_, [&](const Estimator::Estimate& each) {
    return is_faulty_[each.config] || std::ranges::count(valid, whole(each)) == 0;
  });
  if (predicted_.empty()) return valid;
  const double hopeless_us = (hopeless_ratio * predicted_.front().time_us) + hopeless_excess_us;
  for (const Estimator::Estimate& each : estimator_->rank(call, specialised, Estimator::Among::all)) {
    const auto has_it = [&](const PretunedTimes::Row& row) { return row.times_us[each.config] > 0; };
    if (each.time_us > hopeless_us && std::ranges::count_if(times_.rows, has_it) >= times_to_trust)
      std::erase(valid, whole(each));
  }
  return valid;
}

std::size_t Campaign::index_of(const Config& config, const Config& specialised) {
  Config tuned;
  for (const auto& [name, value] : config) {
    if (!specialised.contains(name)) tuned.set(name, value);
  }
  const std::size_t index = std::ranges::find(times_.configs, tuned) - times_.configs.begin();
  if (index < times_.configs.size()) return index;
  times_.configs.push_back(std::move(tuned));
  is_faulty_.push_back(false);
  for (PretunedTimes::Row& row : times_.rows) row.times_us.push_back(0);
  return index;
}

void Campaign::add(Config shape, const Config& specialised, const Outcome& outcome) {
  PretunedTimes::Row& row =
      times_.rows.emplace_back(PretunedTimes::Row{.shape = std::move(shape),
                                                  .specialised = specialised,
                                                  .times_us = std::vector<double>(times_.configs.size())});
  for (const Measurement& each : outcome.candidates) {
    const std::size_t index = index_of(each.config, specialised);
    row.times_us[index] = each.time_us;
  }
  for (const Rejection& each : outcome.rejected) {
    if (each.reason == Reason::compile || each.reason == Reason::resources) continue;
    const std::size_t index = index_of(each.config, specialised);
    if (is_faulty_[index]) continue;
    is_faulty_[index] = true;
    warn(fmt::format("[{}] is left out everywhere, since at {} it failed: {}", each.config.to_string(),
                     row.shape.to_string(), each.detail));
  }
  const auto chosen = std::ranges::find_if(
      predicted_, [&](const Estimator::Estimate& each) { return row.times_us[each.config] > 0; });
  speeds_.push_back(chosen != predicted_.end() ? row.times_us[row.fastest()] / row.times_us[chosen->config]
                                               : 0);
}

PretunedTimes Campaign::winners() const {
  PretunedTimes times = times_;
  std::vector<bool> is_sound = is_faulty_;
  is_sound.flip();
  times.keep_configs(is_sound);
  std::vector<bool> has_won(times.configs.size());
  for (const PretunedTimes::Row& row : times.rows) has_won[row.fastest()] = true;
  times.keep_configs(has_won);
  return times;
}

std::vector<double> Campaign::predicted_speeds() const {
  std::vector<double> later(speeds_.begin() + (std::ssize(speeds_) / 2), speeds_.end());
  std::erase(later, 0.0);
  return later;
}

}  // namespace warptune
