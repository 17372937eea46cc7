#include "tuning/key_tuner.hpp"

#include <algorithm>
#include <warptune/error.hpp>

#include "capture/recorder.hpp"
#include "options/identity.hpp"
#include "system/log.hpp"
#include "tuning/reference_kernel.hpp"

namespace warptune {
namespace {

constexpr std::size_t most_starts = 5;

bool has_one_combination(const Space& space) {
  return space.configs().size() <= 1 &&
         std::ranges::all_of(space.axes(), [](const auto& axis) { return axis.values.size() == 1; });
}

Decision decide_and_warn(std::span<const StoredResult> found, const Situation& situation) {
  Decision decision = decide(found, situation);
  for (const std::string& warning : decision.warnings) {
    // Another version of the same source deserves the same warning.
    warn_once(situation.wanted.identity + (found.empty() ? "" : found.front().entry.code) + warning, warning);
  }
  return decision;
}

}  // namespace

Search KeyTuner::search_for(const Assignment& assignment) const {
  Search search = core_->definition.options.search;
  if (assignment.budget != 0) search.budget = assignment.budget;
  return search;
}

Situation KeyTuner::situation_of(const KeyedCall& keyed) {
  const Definition& definition = core_->definition;
  const ImplementationDefinition& implementation = *context_->implementation;
  Situation situation{
      .wanted = archive_->subject(),
      .request = keyed.request,
      .on_miss = core_->on_miss(pretuned_->exists()),
      .is_pretuned = pretuned_->exists(),
      .has_usual_policy = core_->has_usual_policy(),
      .has_source = !definition.bundled,
      .has_one_configuration = has_one_combination(implementation.space),
      .has_advisory_reference = definition.options.reference.advisory,
      .is_capturing_graph = keyed.call.stream.is_capturing(),
      .code_of =
          [&](const Config& config) {
            return code_state(definition, implementation, loaded_variants_->variants(), config);
          },
      .is_in_space = [&](const Config& config) { return keyed.space.point(config).has_value(); },
      .is_near_pretuned =
          [&] {
            const Estimator* estimator = pretuned_->estimator(keyed.call);
            return estimator != nullptr && estimator->is_near(keyed.place);
          },
      .reference_content =
          [&] {
            const Config first = keyed.space.default_config();
            return reference_contents_.find_or_add(first, [&] {
              return reference_content_of(definition, implementation, first, context_->device->arch);
            });
          }};
  situation.wanted.key = keyed.key;
  situation.wanted.made_up_indices =
      std::ranges::count(keyed.call.hints, made_up_indices().name, &Hint::name) != 0;
  if (const std::size_t budget = keyed.assignment.budget; budget != 0) {
    situation.wanted.space = identity_of(implementation.space, search_for(keyed.assignment));
    situation.enough = keyed.space.list(std::min(budget, Findings::most_counted)).size();
  }
  return situation;
}

Decision KeyTuner::decide(const KeyedCall& keyed) {
  const Situation situation = situation_of(keyed);
  if (needs_no_result(situation)) return decide_and_warn({}, situation);
  return decide_and_warn(archive_->find(situation.wanted), situation);
}

Settled KeyTuner::settle(const KeyedCall& keyed, const Footprint& footprint, const std::stop_token& stop) {
  const CapturePause pause;
  try {
    return check_and_tune(keyed, footprint, stop);
  } catch (const OutOfMemoryError& error) {
    throw Postponed(error.what());
  } catch (const std::bad_alloc&) {
    throw Postponed("the host is out of memory");
  }
}

Settled KeyTuner::check_and_tune(const KeyedCall& keyed, const Footprint& footprint,
                                 const std::stop_token& stop) {
  Situation situation = situation_of(keyed);
  situation.on_miss = OnMiss::tune;
  std::vector<StoredResult> found = archive_->find(situation.wanted);
  std::optional<TuningSession> session;
  while (true) {
    const Decision decision = decide_and_warn(found, situation);
    if (decision.action == Decision::Action::use_stored && decision.stored)
      return {.result = *decision.stored};
    if (!session)
      session.emplace(*core_, *context_, *loaded_variants_, keyed.call, keyed.space, footprint, stop);
    if (decision.action != Decision::Action::check_stored) {
      const bool resumes = decision.earlier && keyed.assignment.findings.empty();
      return tune(keyed, situation, *session, resumes ? &*decision.earlier : nullptr);
    }
    StoredResult& doubtful = found[decision.index];
    const Recheck verdict = recheck(session->job(false), doubtful.entry);
    if (verdict == Recheck::failed)
      warn(warptune::describe(doubtful) + " fails the present check, so it is not used");
    std::optional<StoredResult> checked = after_recheck(doubtful, verdict, situation);
    if (!checked) {
      found.erase(found.begin() + static_cast<std::ptrdiff_t>(decision.index));
      continue;
    }
    const bool is_news =
        checked->entry.method != doubtful.entry.method || checked->entry.checked != doubtful.entry.checked;
    if (is_news && checked->shelf == Shelf::cache) archive_->store(checked->entry);
    doubtful = std::move(*checked);
  }
}

void KeyTuner::start_from_neighbours(const KeyedCall& keyed, TuningJob& job) const {
  job.starts = archive_->neighbours(keyed.place, most_starts);
  job.sources = [this, &keyed] { return archive_->nearest_outcomes(keyed.place, most_starts); };
}

TuningJob KeyTuner::timed_job(const KeyedCall& keyed, const TuningSession& session) const {
  TuningJob job = session.job(true);
  job.search = search_for(keyed.assignment);
  job.assignment = keyed.assignment;
  const std::scoped_lock lock(core_->results.mutex);
  job.on_progress = core_->on_progress;
  return job;
}

Probe KeyTuner::probe(const KeyedCall& keyed, const Footprint& footprint, std::span<const Config> shortlist,
                      std::vector<Outcome> earlier) {
  const CapturePause pause;
  const TuningSession session(*core_, *context_, *loaded_variants_, keyed.call, keyed.space, footprint, {});
  TuningJob job = timed_job(keyed, session);
  job.shortlist = shortlist;
  job.warns_of_rival = false;
  if (!earlier.empty()) {
    earlier.resize(std::min(earlier.size(), most_starts));
    for (const Outcome& each : earlier) {
      if (std::ranges::count(job.starts, each.config) == 0) job.starts.push_back(each.config);
    }
    job.sources = [&] { return earlier; };
  } else if (shortlist.empty()) {
    start_from_neighbours(keyed, job);
  }
  Probe probe{warptune::tune(job), shortlist.empty()};
  add_rounds(keyed.call, probe);
  describe(keyed, probe);
  return probe;
}

std::vector<Probe> KeyTuner::find_probes(const KeyedCall& keyed) {
  if (core_->definition.options.retune) return {};
  const Situation situation = situation_of(keyed);
  Decision decision = warptune::decide(archive_->find(situation.wanted), situation);
  const bool holds = decision.stored && decision.action != Decision::Action::tune &&
                     decision.warning_if_unchecked.empty() &&
                     decision.stored->entry.space == situation.wanted.space;
  return holds ? std::move(decision.stored->entry.probes) : std::vector<Probe>();
}

TableEntry KeyTuner::entry_of(const KeyedCall& keyed, const Outcome& outcome) {
  const Situation situation = situation_of(keyed);
  TableEntry wanted = situation.wanted;
  describe(keyed, wanted);
  wanted.method = present_method(situation);
  return archive_->complete(std::move(wanted), outcome);
}

Settled KeyTuner::tune(const KeyedCall& keyed, const Situation& situation, const TuningSession& session,
                       const Outcome* earlier) {
  TableEntry wanted = situation.wanted;
  describe(keyed, wanted);
  wanted.method = present_method(situation);
  wanted.shape = keyed.shape;
  wanted.space.clear();
  const bool is_part = keyed.assignment.parts > 1;
  TuningJob job = timed_job(keyed, session);
  start_from_neighbours(keyed, job);
  job.earlier = earlier;
  if (!is_part)
    job.on_checkpoint = [&](const Outcome& so_far) { archive_->store(archive_->complete(wanted, so_far)); };
  Result result = warptune::tune(job);
  if (!keyed.shape.empty()) {
    // Any of a bucket's candidates may be launched later, but only as the code that was checked.
    for (Measurement& each : result.candidates) {
      if (each.code.empty() && loaded_variants_->variants().was_asked_for(each.config))
        each.code = loaded_variants_->variants().get(each.config)->code;
    }
    add_rounds(keyed.call, result);
  }
  wanted.space = situation.wanted.space;
  Settled settled{.result = {.entry = archive_->complete(wanted, result), .is_settled = true},
                  .origin = Origin::tuned,
                  .measured = result.measured};
  if (!is_part) archive_->store(settled.result.entry);
  return settled;
}

void KeyTuner::add_rounds(const Call& call, Outcome& outcome) const {
  for (Measurement& each : outcome.candidates) {
    if (each.rounds == 0) each.rounds = tilings_->filling(each.config, call).rounds;
  }
}

bool KeyTuner::has_work(const KeyedCall& keyed, const Config& config) const {
  const auto first = loaded_variants_->variants().get(config);
  try {
    return !first->error.empty() || !make_trial(Recipe(*context_, first, keyed.call.hints), keyed.call,
                                                loaded_variants_->writes_for(*first))
                                         .steps.empty();
  } catch (const LaunchError&) {
    return true;  // Another configuration may fit.
  }
}

void KeyTuner::describe(const KeyedCall& keyed, Outcome& outcome) const {
  const Options& options = core_->definition.options;
  const Scope names = context_->scope(keyed.call);
  const auto amount = [&](const Expression& expression) {
    const auto value =
        BoundExpression(expression, names).evaluate({.call = &keyed.call}).to_value().as<double>();
    return value > 0 && value < 1e30 ? value : 0;
  };
  outcome.key = keyed.key;
  outcome.flops = amount(options.flops);
  outcome.bytes = amount(options.bytes);
  // A bundle's space is no longer the one that had the default.
  if (!core_->definition.bundled) outcome.default_config = keyed.space.default_config();
}

}  // namespace warptune
