#include "trial/local_runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <warptune/error.hpp>

#include "call/argument_parts.hpp"
#include "trial/device_turn.hpp"
#include "trial/energy_counter.hpp"
#include "trial/steady_samples.hpp"

namespace warptune {
namespace {

/// NaN as a float, so that a candidate that reads scratch memory before writing it is wrong every time.
constexpr std::uint8_t poison = 0xFF;

}  // namespace

LocalRunner::LocalRunner(Stream caller, Footprint footprint, const Settings& settings,
                         std::function<void()> on_relaunch)
    : lab_(&Lab::of(caller.device())),
      stream_(lab_->stream()),
      streams_{.user = stream_, .owner = caller},
      backend_(&backend_of(caller.device())),
      footprint_(std::move(footprint)),
      on_relaunch_(std::move(on_relaunch)) {
  const auto turn = take_turn(stream_.device());
  pattern_ = GuardedMemory::make_pattern(streams_);
  copies_ = std::make_unique<Snapshot>(streams_, footprint_, true);
  if (settings.check && !footprint_.outputs.empty())
    checker_ =
        std::make_unique<OutputChecker>(streams_, lab_->comparer(), footprint_, *copies_, settings.agreement);
  if (settings.clear_l2) sweep_ = lab_->cache_sweep(streams_);
}

LocalRunner::~LocalRunner() {
  // Releasing enqueues work on the stream, which must not land among another kernel's samples.
  const auto turn = take_turn(stream_.device());
  sweep_.reset();
  checker_.reset();
  workspaces_.clear();
  copies_.reset();
  pattern_ = {};
  try {
    stream_.synchronize();        // The driver's pool gives memory back only then.
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): a fault was reported when it happened
  }
}

void* LocalRunner::redirect(const void* pointer, const Trial& trial) const {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  for (std::size_t index = 0; index < trial.workspaces.size(); ++index) {
    if (address == trial.workspaces[index].placeholder) return workspaces_[index].data();
  }
  return copies_->redirect(pointer);
}

void LocalRunner::provide_workspaces(const Trial& trial) {
  if (std::ranges::equal(workspaces_, trial.workspaces, {}, &GuardedMemory::bytes, &Trial::Scratch::bytes))
    return;
  workspaces_.clear();
  try {
    for (const Trial::Scratch& scratch : trial.workspaces) workspaces_.emplace_back(streams_, scratch.bytes);
  } catch (const OutOfMemoryError& error) {
    throw CandidateLost(Reason::resources,
                        std::string("its workspace does not fit beside tuning's copies: ") + error.what(),
                        true);
  }
}

std::vector<LocalRunner::ReadyStep> LocalRunner::make_ready(Candidate& candidate) {
  const Trial& trial = candidate.trial;
  provide_workspaces(trial);
  std::vector<ReadyStep> ready;
  VariableSharing sharing;
  for (const Trial::Step& step : trial.steps) {
    ReadyStep& made = ready.emplace_back();
    made.buffer.resize((step.packed.size() / sizeof(cuda::EncodedTensorMap)) + 1);
    auto* const bytes = reinterpret_cast<char*>(made.buffer.data());
    step.packed.copy(bytes, step.packed.size());
    for (const std::size_t offset : step.pointers) {
      redirect_at(bytes + offset, [&](const void* pointer) { return redirect(pointer, trial); });
    }
    for (Trial::MapPatch map : step.maps) {
      map.shape.data = redirect(map.shape.data, trial);
      cuda::EncodedTensorMap encoded{};
      if (const std::string problem = backend_of(stream_.device()).encode(map.shape, encoded);
          !problem.empty()) {
        throw LaunchError("a tensor map cannot be encoded: " + problem);
      }
      std::memcpy(bytes + map.offset, &encoded, sizeof encoded);
    }
    for (const Parameter& parameter : step.binary->signature.parameters)
      made.addresses.push_back(bytes + parameter.offset);
    const TrialModule& loaded = *candidate.modules[ready.size() - 1];
    write_variables(*backend_, stream_.native(), *loaded.module, loaded.initial_state);
    write_variables(*backend_, stream_.native(), *loaded.module, step.variables);
    write_variables(*backend_, stream_.native(), *loaded.module, sharing.add(*step.binary, *loaded.module));
  }
  return ready;
}

void LocalRunner::poison_workspaces(const Candidate& candidate) const {
  for (std::size_t index = 0; index < workspaces_.size(); ++index) {
    if (candidate.trial.workspaces[index].zeroed || workspaces_[index].bytes() == 0) continue;
    backend_->fill(stream_.native(), workspaces_[index].data(), poison, workspaces_[index].bytes());
  }
}

/// Zeroing is part of what a real call pays, so it is timed.
void LocalRunner::run(const Candidate& candidate, std::vector<ReadyStep>& steps) const {
  for (std::size_t index = 0; index < workspaces_.size(); ++index) {
    if (!candidate.trial.workspaces[index].zeroed || workspaces_[index].bytes() == 0) continue;
    backend_->fill(stream_.native(), workspaces_[index].data(), 0, workspaces_[index].bytes());
  }
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const Trial::Step& step = candidate.trial.steps[index];
    candidate.modules[index]->module->launch(stream_.native(), step.launch, step.block,
                                             steps[index].addresses.data());
  }
}

double LocalRunner::run_once(Candidate& candidate) {
  std::unique_lock turn = take_turn(stream_.device());
  std::vector<ReadyStep> steps = make_ready(candidate);
  poison_workspaces(candidate);
  const auto start = std::chrono::steady_clock::now();
  run(candidate, steps);
  stream_.synchronize();
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
  turn.unlock();
  reset_in_place();
  return taken.count();
}

void LocalRunner::reset_in_place() const {
  for (const auto& reset : footprint_.resets) reset(streams_.owner);
  if (!footprint_.resets.empty()) streams_.owner.synchronize();
}

std::string LocalRunner::find_damage() const {
  const auto turn = take_turn(stream_.device());
  std::string all = copies_->find_damage(lab_->comparer(), pattern_.data());
  for (const GuardedMemory& workspace : workspaces_) {
    const std::string damage = workspace.find_damage(lab_->comparer(), pattern_.data());
    if (!damage.empty()) all += fmt::format("{}it {} a workspace", all.empty() ? "" : "; ", damage);
  }
  return all;
}

void LocalRunner::enrol(std::size_t id, Trial trial) {
  const auto turn = take_turn(stream_.device());
  Candidate candidate{.trial = std::move(trial), .modules = {}};
  for (const Trial::Step& step : candidate.trial.steps) {
    candidate.modules.push_back(lab_->load(*step.binary));
    static_cast<void>(candidate.modules.back()->module->check(step.launch, step.block));
  }
  candidates_[id] = std::move(candidate);
}

Admission LocalRunner::admit(std::size_t id, Trial trial) {
  try {
    enrol(id, std::move(trial));
  } catch (const OutOfMemoryError&) {
    throw;
  } catch (const Error& error) {
    return {.rejected = Reason::resources, .detail = error.what()};
  }
  Candidate& candidate = candidates_[id];
  double rough_us = 0;
  try {
    std::unique_lock turn = take_turn(stream_.device());
    copies_->restore();
    if (checker_ && checker_->disturb_ahead()) {
      turn.unlock();
      rough_us = run_once(candidate);
      if (auto admission = find_damage().empty() ? checker_->check_disturbed() : std::nullopt) {
        admission->rough_us = rough_us;
        return *admission;
      }
      if (on_relaunch_) on_relaunch_();
      turn.lock();
      copies_->restore();
    }
    turn.unlock();
    rough_us = run_once(candidate);
  } catch (const LaunchError& error) {
    // Its earlier stages may have run.
    stream_.synchronize();
    reset_in_place();
    return {.rejected = Reason::resources, .detail = error.what()};
  }
  if (std::string damage = find_damage(); !damage.empty())
    return {.rejected = Reason::out_of_bounds, .detail = std::move(damage)};
  const auto relaunch = [&] {
    if (on_relaunch_) on_relaunch_();
    run_once(candidate);
    // What it did on disturbed data is not held against it, but the bands must be whole for the next.
    const auto turn = take_turn(stream_.device());
    copies_->repaint_bands();
    for (const GuardedMemory& workspace : workspaces_) workspace.repaint();
  };
  Admission admission = checker_ ? checker_->check(relaunch) : Admission();
  admission.rough_us = rough_us;
  return admission;
}

std::vector<double> LocalRunner::sample(std::size_t id, std::size_t count) {
  Candidate& candidate = candidates_[id];
  const auto prepare = [&](std::size_t) {
    copies_->restore();
    poison_workspaces(candidate);
    if (sweep_) sweep_->enqueue();
  };
  // A reset may wait for the device, so it cannot be enqueued behind the timer's gate.
  const std::size_t batch = footprint_.resets.empty() ? count : 1;
  const auto take_batch = [&] {
    std::unique_lock turn = take_turn(stream_.device());
    std::vector<ReadyStep> steps = make_ready(candidate);
    const auto reset = [&] {
      if (footprint_.resets.empty()) return;
      turn.unlock();
      reset_in_place();
      turn.lock();
      steps = make_ready(candidate);
    };
    return lab_->timer().time(batch, prepare, [&](std::size_t) { run(candidate, steps); }, reset);
  };
  return steady_samples(count, take_batch, [&] { return lab_->rest_if_throttled(); });
}

void LocalRunner::require_power() {
  static_cast<void>(EnergyCounter(stream_.device().info()));
  if (!footprint_.resets.empty()) {
    throw OptionError(
        "the objective needs energy, but the reset of InPlace memory keeps launches from running back to "
        "back; set .worker = true, which tunes on a copy");
  }
}

double LocalRunner::power(std::size_t id) {
  constexpr double burst_us = 20'000;
  constexpr double longest_burst = 32;
  Candidate& candidate = candidates_[id];
  const EnergyCounter counter(stream_.device().info());
  const auto turn = take_turn(stream_.device());
  copies_->restore();
  stream_.synchronize();
  const auto burst = static_cast<int>(std::clamp(burst_us / run_once(candidate), 1.0, longest_burst));
  // Copying draws power too, so floats are restored only between bursts. Any other memory may hold counters
  // or addresses, which a launch must find as they were.
  const bool writes_only_floats = std::ranges::all_of(
      footprint_.regions,
      [](const Footprint::Region& region) { return !region.writable || is_floating(region.type); });
  return counter.watts_during([&] {
    std::vector<ReadyStep> steps = make_ready(candidate);
    for (int launch = 0; launch < burst; ++launch) {
      if (launch == 0 || !writes_only_floats) copies_->restore();
      run(candidate, steps);
    }
    stream_.synchronize();
  });
}

}  // namespace warptune
