// Kernel::pretune and Kernel::precompile.

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <list>
#include <warptune/error.hpp>

#include "kernel/state.hpp"
#include "pretuned/campaign.hpp"
#include "pretuned/precompile.hpp"
#include "spec/workload_series.hpp"
#include "system/log.hpp"
#include "tuning/reference_kernel.hpp"
#include "variants/compile_queue.hpp"

namespace warptune {
namespace {

constexpr std::size_t most_pretuned_configs = 1024;
constexpr std::size_t shapes_between_saves = 16;

class Pretuner {
 public:
  Pretuner(Dispatcher& dispatcher, const std::map<std::string, ArgumentSpec>& arguments)
      : dispatcher_(&dispatcher),
        workloads_(dispatcher.core().definition.options, arguments, dispatcher.interface(),
                   dispatcher.device()) {}

  /// Shapes with specialised values of their own would otherwise each leave the GPU waiting for the compiler.
  void compile_for(const std::vector<Config>& shapes) {
    std::map<Chooser*, std::vector<Config>> wanted;
    std::list<std::jthread> references;
    for (const Config& shape : shapes) {
      const Workload outline = workloads_.outline(shape);
      const Call call = outline.call();
      Chooser& chooser = dispatcher_->chooser_for(call);
      const Recipe::Context& context = chooser.context();
      const std::vector<Config> valid = valid_configs(chooser, call);
      std::vector<Config>& configs = wanted[&chooser];
      if (std::ranges::count(configs, valid.front()) == 0) {
        if (std::ssize(references) == compile_jobs()) references.pop_front();
        references.push_back(compile_reference_ahead(*context.definition, *context.implementation,
                                                     valid.front(), context.device->arch));
      }
      for (const Config& config : valid) {
        if (std::ranges::count(configs, config) == 0) configs.push_back(config);
      }
    }
    for (auto& [chooser, configs] : wanted) CompileQueue(chooser->variants(), configs).wait_for_all();
  }

  void measure(const Config& shape) {
    const Workload workload = workloads_.make(shape);
    const Call call = workload.call();
    Chooser& chooser = dispatcher_->chooser_for(call);
    const Recipe::Context& context = chooser.context();
    std::vector<Config> valid = valid_configs(chooser, call);
    Config specialised;
    for (const auto& item : context.definition->options.specialize)
      specialised.set(item.first, valid.front()[item.first]);
    Campaign& campaign = campaigns_[context.implementation->name];
    const Probe probe =
        chooser.probe(call, campaign.shortlist(context, call, specialised, std::move(valid)), {});
    const std::string& kernel = context.interface->name;
    if (probe.contended)
      warn_once(kernel + " pretuning", kernel + ": the GPU was in other use, so the times may mislead");
    campaign.add(estimated_shape(context, call), specialised, probe);
  }

  PretuneResult save(const std::filesystem::path& folder) const {
    const DeviceInfo& device = dispatcher_->device().info();
    PretuneResult result{.file = TimesFile::path_in(folder, device.arch)};
    TimesFile file{.device = device.name, .sm_count = device.sm_count};
    std::vector<double> speeds;
    for (const auto& [name, campaign] : campaigns_) {
      const PretunedTimes& times = file.implementations[name] = campaign.winners();
      result.shapes += times.rows.size();
      result.configs += times.configs.size();
      std::ranges::copy(campaign.predicted_speeds(), std::back_inserter(speeds));
    }
    file.save(result.file);
    if (speeds.empty()) return result;
    double sum = 0;
    for (const double speed : speeds) sum += std::log(speed);
    result.predictions = speeds.size();
    result.mean_speed = std::exp(sum / static_cast<double>(speeds.size()));
    result.worst_speed = std::ranges::min(speeds);
    return result;
  }

 private:
  static std::vector<Config> valid_configs(const Chooser& chooser, const Call& call) {
    const KeyedCall keyed = chooser.keyed_call(call);
    std::vector<Config> configs;
    for (const Point& point : keyed.space.list(most_pretuned_configs + 1))
      configs.push_back(keyed.space.config(point));
    if (configs.size() <= most_pretuned_configs) return configs;
    throw OptionError(
        fmt::format("{}: pretuning times every configuration, so it takes at most {}; list the good ones",
                    chooser.context().interface->name, most_pretuned_configs));
  }

  Dispatcher* dispatcher_;
  detail::WorkloadSeries workloads_;
  std::map<std::string, Campaign> campaigns_;
};

}  // namespace

PretuneResult Kernel::pretune(Device device, const PretuneOptions& options) const {
  const auto start = std::chrono::steady_clock::now();
  State& state = state_->serving({});
  const Definition& definition = state.core.definition;
  const auto refuse = [&](const std::string& problem) {
    throw OptionError(definition.label + ": " + problem);
  };
  const std::filesystem::path& folder = options.folder.empty() ? definition.options.pretuned : options.folder;
  if (definition.bundled) refuse("a bundle has no source to tune");
  if (!definition.options.objective.empty()) refuse("pretuning goes by time alone; leave out the objective");
  if (folder.empty()) refuse("pretuning needs a folder, or the option pretuned");
  if (options.shapes.empty() || !(options.seconds >= 0))
    refuse("pretuning needs shapes, and seconds cannot be negative");

  Pretuner pretuner(state.on(device), state_->arguments);
  pretuner.compile_for(options.shapes);
  std::size_t measured = 0;
  for (const Config& shape : options.shapes) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (options.seconds > 0 && measured > 0 && elapsed.count() > options.seconds) break;
    try {
      pretuner.measure(shape);
    } catch (const Error& error) {
      warn(fmt::format("{} is left out: {}", shape.to_string(), error.what()));
      continue;
    }
    if (++measured % shapes_between_saves == 0) pretuner.save(folder);
  }
  if (measured == 0) throw TuningError(definition.label + ": no shape could be measured");
  return pretuner.save(folder);
}

std::size_t Kernel::precompile(const PrecompileOptions& options) const {
  return precompile_winners(state_->serving({}).core.definition, options);
}

}  // namespace warptune
