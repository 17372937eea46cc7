#include "tuning/tuning_session.hpp"

#include <fmt/format.h>

#include "call/argument_parts.hpp"
#include "trial/local_runner.hpp"
#include "trial/watched_runner.hpp"
#include "tuning/reference_kernel.hpp"
#include "worker/worker_runner.hpp"

namespace warptune {
namespace {

Agreement agreement_for(const Call& call, const Recipe::Context& context, const Footprint& footprint) {
  const Options& options = context.definition->options;
  Agreement agreement{.tolerance = options.compare ? Tolerance() : options.tolerance,
                      .compare = options.compare};
  // bfloat16 is coarser than half.
  const auto precision = [](dtype type) { return std::pair(size_of(type), type != dtype::bf16); };
  for (const Footprint::Input& input : footprint.inputs) {
    if (is_floating(input.type))
      agreement.narrowest_input = std::ranges::min(agreement.narrowest_input, input.type, {}, precision);
  }
  const Config numbers = shape_of(call, *context.interface).update(context.implementation->defines);
  for (const auto& [name, value] : numbers) {
    if (value.is_integer() && value.as<std::int64_t>() > 1 &&
        std::ranges::count(agreement.sizes, value.as<std::uint64_t>()) == 0)
      agreement.sizes.push_back(value.as<std::uint64_t>());
  }
  return agreement;
}

}  // namespace

TuningSession::TuningSession(KernelCore& core, const Recipe::Context& context,
                             LoadedVariants& loaded_variants, const Call& call, const ValidSpace& space,
                             Footprint footprint, std::stop_token stop)
    : core_(&core),
      context_(&context),
      loaded_variants_(&loaded_variants),
      call_(&call),
      space_(&space),
      footprint_(std::move(footprint)),
      stop_(std::move(stop)),
      agreement_(agreement_for(call, context, footprint_)) {
  const Options& options = core.definition.options;
  const Config first = space.default_config();
  refuse_surfaces(*loaded_variants.variants().get(first));
  const auto is_callers = [](const Footprint::Region& region) {
    return region.content == reinterpret_cast<const std::byte*>(region.address);
  };
  // A worker is handed its copy once, so only a reference could start from other bytes.
  if (options.check && std::ranges::any_of(footprint_.regions, is_callers) &&
      (!core.uses_worker(call.stream.device()) || !options.reference.empty()))
    initial_.emplace(MemoryStreams{call.stream}, footprint_, true).stand_in(footprint_);
  // The inputs are ready only when the caller's stream has got this far.
  call.stream.synchronize();
  if (!options.check || options.reference.empty()) return;
  expected_.emplace(options.reference.is_kernel()
                        ? reference_from_kernel(core.definition, *context.implementation, first,
                                                core.variables.copy(), call)
                        : options.reference,
                    *context.interface, call, footprint_);
}

void TuningSession::refuse_surfaces(const Variant& variant) const {
  if (footprint_.has_handles || !writes_surfaces(variant)) return;
  throw Uncopyable(
      context_->interface->name +
      ": it writes to a surface, which tuning cannot copy; pass the surface as wt::InPlace, with a reset "
      "unless writing twice does no harm");
}

Trial TuningSession::trial_of(const std::shared_ptr<const Variant>& variant) const {
  if (stop_.stop_requested()) throw TuningError("the tuning was stopped");
  refuse_surfaces(*variant);
  return make_trial(Recipe(*context_, variant, call_->hints), *call_, loaded_variants_->writes_for(*variant));
}

std::unique_ptr<Runner> TuningSession::make_runner(bool is_timed) const {
  const Options& options = core_->definition.options;
  const Device device = call_->stream.device();
  const Runner::Settings settings{
      .check = options.check, .agreement = agreement_, .clear_l2 = options.clear_l2 && is_timed};
  std::unique_ptr<Runner> runner;
  if (core_->uses_worker(device)) {
    runner = std::make_unique<WorkerRunner>(device, footprint_, settings,
                                            std::chrono::duration<double>(options.timeout));
  } else {
    runner = std::make_unique<LocalRunner>(call_->stream, footprint_, settings);
  }
  if (is_timed) runner = std::make_unique<WatchedRunner>(std::move(runner), device);
  return core_->wrap_runner ? core_->wrap_runner(std::move(runner)) : std::move(runner);
}

TuningJob TuningSession::job(bool is_timed) const {
  TuningJob job{.kernel = context_->interface->name,
                .make_runner = [this, is_timed] { return make_runner(is_timed); },
                .compiles_while_timing = !target_of(call_->stream.device()).is_host(),
                .is_advisory = core_->definition.options.reference.advisory,
                .objective = is_timed ? Objective(core_->definition.options.objective) : Objective(),
                .space = space_,
                .variants = &loaded_variants_->variants(),
                .make_trial = [this](const auto& variant) { return trial_of(variant); }};
  if (core_->definition.options.check && !footprint_.outputs.empty())
    job.check = expected_ ? Check::reference : Check::consensus;
  job.has_compare = job.check != Check::none && agreement_.compare;
  if (expected_) {
    job.reference_coverage = [this, &expected = *expected_] {
      return expected.coverage(Lab::of(call_->stream.device()).comparer(), agreement_);
    };
  }
  return job;
}

}  // namespace warptune
