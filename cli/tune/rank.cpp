#include "tune/rank.hpp"

#include <chrono>

#include "inputs.hpp"
#include "ranges.hpp"
#include "tune/launcher.hpp"

namespace cli {
namespace {

namespace wt = warptune;

wt::Device pick_device(const std::string& name, const Communicator* communicator) {
  const std::optional<int> task = communicator != nullptr ? communicator->local_rank : local_task();
  const bool is_any_gpu = task && (name == "best" || name == "cuda") && wt::Device::cuda_count() > 0;
  return is_any_gpu ? wt::Device::cuda(*task % wt::Device::cuda_count()) : open_device(name);
}

/// Making a large shape's data takes longer than all else that resuming does.
wt::Findings tune_shape(const wt::Kernel& kernel, const Case& shape, const wt::Assignment& assignment) {
  wt::Findings stored;
  if (shape.make_outline) {
    wt::Assignment look_up = assignment;
    look_up.only_stored = true;
    stored = kernel.carry_out(look_up, shape.make_outline().call());
    if (stored.origin == wt::Origin::stored) return stored;
  }
  wt::Findings tuned = kernel.carry_out(assignment, shape.make_workload().call());
  tuned.compiled += stored.compiled;
  return tuned;
}

std::size_t now_us() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

}  // namespace

Rank::Rank(const KernelChoices& choices, const Communicator* communicator)
    : device_(pick_device(choices.device, communicator)), subjects_(open_subjects(choices, device_, true)) {
  std::string listing;
  for (Subject& subject : subjects_) {
    if (subject.is_bundled)
      throw UsageError("a bundle has no source to tune; name its spec, or use run or bench");
    subject.kernel.on_progress([this](const wt::Progress& progress) { bar_.show(progress); });
    const std::size_t ranks = communicator != nullptr ? communicator->size : 1;
    std::vector<Case> divided;
    for (const Case& each : subject.cases) {
      std::ranges::move(divide_range(each, (ranks + subject.cases.size() - 1) / subject.cases.size()),
                        std::back_inserter(divided));
    }
    subject.cases = std::move(divided);
    for (const Case& each : subject.cases) {
      jobs_.push_back({.subject = &subject, .shape = &each});
      listing += subject.name + each.shape.to_string() + "\n";
    }
  }
  greeting_ = {
      .device = device_.to_string(),
      .device_name = device_.info().name,
      .place = std::to_string(communicator != nullptr ? communicator->host : 0) + " " + device_.info().uuid,
      .hash = std::hash<std::string>()(listing)};
}

Reply Rank::carry_out(const Task& task) {
  Reply reply{.start_us = now_us()};
  try {
    if (!task.news.entries().empty()) {
      for (Subject& subject : subjects_) subject.kernel.use(task.news);
    }
    const Job& job = jobs_.at(task.job);
    if (job.shape->range) {
      wt::RangeResult found = job.subject->kernel.tune_range(device_, *job.shape->range);
      reply.findings = {.entry = {},
                        .origin = found.probes != 0 ? wt::Origin::tuned : wt::Origin::stored,
                        .compiled = found.compiled,
                        .measured = found.measured};
      reply.stretches = std::move(found.table);
    } else {
      reply.findings = tune_shape(job.subject->kernel, *job.shape, task.assignment);
    }
  } catch (const std::bad_alloc&) {
    reply.error = "out of memory";
  } catch (const std::exception& error) {
    reply.error = error.what();
  }
  bar_.clear();
  reply.end_us = now_us();
  return reply;
}

}  // namespace cli
