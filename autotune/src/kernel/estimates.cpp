#include "kernel/estimates.hpp"

#include <algorithm>
#include <utility>
#include <warptune/error.hpp>

#include "system/log.hpp"
#include "tuning/background.hpp"

namespace warptune {
namespace {

/// After so many, the fault is the call's or the source's, and trying all would only delay the error.
constexpr int most_failed_loads = 4;

}  // namespace

std::shared_ptr<const Estimates::Ranking> Estimates::contenders(Estimator& estimator, const Call& call,
                                                                const Config& specialised) {
  std::vector<double> numbers;
  numbers.reserve(estimator.shape().size() + specialised.size());
  for (const BoundExpression& each : estimator.shape())
    numbers.push_back(each.evaluate({.call = &call}).to_value().as<double>());
  for (const auto& item : specialised) numbers.push_back(item.second.as<double>());
  std::unique_lock lock(mutex_);
  if (const auto known = rankings_.find(numbers); known != rankings_.end()) return known->second;
  lock.unlock();
  auto ranking =
      std::make_shared<const Ranking>(estimator.rank(call, specialised, Estimator::Among::contenders));
  lock.lock();
  if (rankings_.size() >= core_->definition.options.keys_kept) rankings_.clear();
  return rankings_[std::move(numbers)] = std::move(ranking);
}

void Estimates::for_each_valid(Estimator& estimator, const Call& call, const Config& specialised,
                               FunctionRef<bool(const Measurement&)> accept) {
  const auto offer = [&](const Estimator::Estimate& each) {
    Measurement candidate{.config = estimator.config(each.config), .time_us = each.time_us};
    candidate.config.update(specialised);
    return tilings_->filling(candidate.config, call).rounds > 0 && fallback_->allows(candidate.config) &&
           accept(candidate);
  };
  if (std::ranges::any_of(*contenders(estimator, call, specialised), offer)) return;
  for (const Estimator::Estimate& each : estimator.rank(call, specialised, Estimator::Among::all)) {
    if (offer(each)) return;
  }
}

Estimates::Code Estimates::code_of(const Config& config) {
  if (loaded_variants_->find(config) != nullptr) return Code::compiled;
  std::unique_lock lock(mutex_);
  if (const auto known = codes_.find(config);
      known != codes_.end() && known->second.generation == fork_generation())
    return known->second.code;
  lock.unlock();
  Code code = Code::missing;
  try {
    if (loaded_variants_->variants().is_compiled(config)) code = Code::compiled;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): compiling will report it
  }
  lock.lock();
  // Another thread may have started its compile meanwhile.
  Known& known = codes_[config];
  if (known.generation != fork_generation()) known = {.code = code, .generation = fork_generation()};
  return known.code;
}

void Estimates::note(const Config& config, Code code) {
  const std::scoped_lock lock(mutex_);
  codes_[config] = {.code = code, .generation = fork_generation()};
}

const LoadedVariant* Estimates::load(const Config& config, const Call& call) {
  const LoadedVariant* loaded = fallback_->load(config, call);
  if (loaded_variants_->find(config) == nullptr) note(config, Code::broken);
  return loaded;
}

void Estimates::compile_in_background(const Config& config) {
  note(config, Code::compiling);
  compile_ahead(core_, [this, config] {
    std::string problem;
    try {
      problem = loaded_variants_->variants().get(config)->error;
    } catch (const std::exception& error) {
      problem = error.what();
    }
    const std::string& kernel = core_->definition.label;
    if (!problem.empty())
      warn_once(kernel + " estimate",
                describe(kernel, config) + " should be fastest, but another runs: " + problem);
    note(config, problem.empty() ? Code::compiled : Code::broken);
  });
}

std::optional<Estimates::Pick> Estimates::pick(const Call& call, const Config& specialised, bool may_wait) {
  Estimator* estimator = pretuned_->estimator(call);
  if (estimator == nullptr) return std::nullopt;
  std::optional<Measurement> awaited;
  std::optional<Pick> found;
  int failures = 0;
  for_each_valid(*estimator, call, specialised, [&](const Measurement& each) {
    const Code code = code_of(each.config);
    if (code == Code::broken) return false;
    // A graph keeps what it was given.
    if (code != Code::compiled && !may_wait && !call.stream.is_capturing()) {
      if (!awaited) awaited = each;
      return false;
    }
    if (const LoadedVariant* loaded = load(each.config, call))
      found = {.loaded = loaded, .launched = each, .best = awaited.value_or(each)};
    return found || ++failures == most_failed_loads;
  });
  if (!awaited || failures == most_failed_loads) return found;
  if (!found) return pick(call, specialised, true);
  if (code_of(awaited->config) == Code::missing) compile_in_background(awaited->config);
  return found;
}

}  // namespace warptune
