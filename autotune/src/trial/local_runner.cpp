#include "trial/local_runner.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstring>
#include <warptune/error.hpp>

#include "trial/steady_samples.hpp"

namespace warptune {
namespace {

/// NaN as a float, so that a candidate that reads scratch memory before writing it is wrong every time.
constexpr std::uint8_t poison = 0xFF;

}  // namespace

LocalRunner::LocalRunner(Device device, Footprint footprint, const Settings& settings)
    : lab_(&Lab::of(device)),
      stream_(lab_->stream()),
      backend_(&backend_of(device)),
      footprint_(std::move(footprint)),
      settings_(settings) {
  const auto turn = Lab::take_turn(stream_.device());
  pattern_ = GuardedMemory::make_pattern(stream_);
  copies_ = std::make_unique<Snapshot>(stream_, footprint_, true);
  if (settings.check) start_groups();
}

void LocalRunner::start_groups() {
  std::vector<OutputGroups::Output> outputs;
  for (const Footprint::Output& output : footprint_.outputs) {
    const bool is_typed = output.type != dtype::opaque && output.address % size_of(output.type) == 0;
    const dtype type = is_typed ? output.type : dtype::u8;
    if (output.bytes < size_of(type)) continue;
    outputs.push_back(
        {.name = output.name,
         .data = static_cast<std::byte*>(copies_->redirect(reinterpret_cast<void*>(output.address))),
         .type = type,
         .count = output.bytes / size_of(type)});
  }
  groups_ =
      std::make_unique<OutputGroups>(stream_, lab_->comparer(), std::move(outputs), settings_.tolerance);
  if (!footprint_.has_expected()) return;
  for (std::size_t index = 0; index < footprint_.regions.size(); ++index) {
    const Footprint::Region& region = footprint_.regions[index];
    if (region.writable)
      backend_->copy(stream_.native(), copies_->data(index), region.expected, region.bytes);
  }
  groups_->classify();
}

LocalRunner::~LocalRunner() {
  // Releasing enqueues work on the stream, which must not land among another kernel's samples.
  const auto turn = Lab::take_turn(stream_.device());
  groups_.reset();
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

std::vector<LocalRunner::ReadyStep> LocalRunner::make_ready(Candidate& candidate) {
  const Trial& trial = candidate.trial;
  if (!std::ranges::equal(workspaces_, trial.workspaces, {}, &GuardedMemory::bytes, &Trial::Scratch::bytes)) {
    workspaces_.clear();
    try {
      for (const Trial::Scratch& scratch : trial.workspaces) workspaces_.emplace_back(stream_, scratch.bytes);
    } catch (const DeviceError& error) {
      throw LaunchError(std::string("its workspace does not fit: ") + error.what());
    }
  }
  std::vector<ReadyStep> ready;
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
  }
  return ready;
}

void LocalRunner::restore(const Candidate& candidate) const {
  copies_->restore();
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

void LocalRunner::reset_in_place() const {
  for (const auto& reset : footprint_.resets) reset(stream_);
  if (!footprint_.resets.empty()) stream_.synchronize();
}

std::string LocalRunner::find_damage() const {
  std::string all = copies_->find_damage(lab_->comparer(), pattern_.data());
  for (const GuardedMemory& workspace : workspaces_) {
    const std::string damage = workspace.find_damage(lab_->comparer(), pattern_.data());
    if (!damage.empty()) all += fmt::format("{}it {} a workspace", all.empty() ? "" : "; ", damage);
  }
  return all;
}

void LocalRunner::enrol(std::size_t id, Trial trial) {
  const auto turn = Lab::take_turn(stream_.device());
  Candidate candidate{.trial = std::move(trial), .modules = {}};
  for (const Trial::Step& step : candidate.trial.steps) {
    candidate.modules.push_back(lab_->load(*step.binary));
    static_cast<void>(candidate.modules.back()->module->check(step.launch, step.block));
  }
  candidates_[id] = std::move(candidate);
}

Admission LocalRunner::admit(std::size_t id, Trial trial) {
  const auto turn = Lab::take_turn(stream_.device());
  try {
    enrol(id, std::move(trial));
  } catch (const Error& error) {
    return {.rejected = Reason::resources, .detail = error.what()};
  }
  Candidate& candidate = candidates_[id];
  Admission admission;
  try {
    std::vector<ReadyStep> steps = make_ready(candidate);
    restore(candidate);
    const auto start = std::chrono::steady_clock::now();
    run(candidate, steps);
    stream_.synchronize();
    admission.rough_us =
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  } catch (const LaunchError& error) {
    reset_in_place();
    return {.rejected = Reason::resources, .detail = error.what()};
  }
  reset_in_place();
  if (std::string damage = find_damage(); !damage.empty()) {
    return {.rejected = Reason::out_of_bounds, .detail = std::move(damage)};
  }
  if (groups_ && footprint_.has_expected()) {
    const std::string difference = groups_->difference_from_first();
    return difference.empty() ? admission
                              : Admission{.rejected = Reason::wrong,
                                          .detail = "it differs from the reference: " + difference};
  }
  try {
    if (groups_) admission.membership = groups_->classify();
  } catch (const DeviceError& error) {
    throw TuningError(fmt::format(
        "there is no room to keep outputs for checking ({}); free some memory, or set .check = false",
        error.what()));
  }
  return admission;
}

std::vector<double> LocalRunner::sample(std::size_t id, std::size_t count) {
  const auto turn = Lab::take_turn(stream_.device());
  Candidate& candidate = candidates_[id];
  std::vector<ReadyStep> steps = make_ready(candidate);
  // A reset may wait for the device, so it cannot be enqueued behind the timer's gate.
  const std::size_t batch = footprint_.resets.empty() ? count : 1;
  const auto take_batch = [&] {
    std::vector<double> times = lab_->timer().time(
        batch, [&](std::size_t) { restore(candidate); }, [&](std::size_t) { run(candidate, steps); },
        settings_.clear_l2);
    reset_in_place();
    return times;
  };
  return steady_samples(count, take_batch, [&] { return lab_->rest_if_throttled(); });
}

}  // namespace warptune
