#include <fmt/format.h>

#include <warptune/warptune.hpp>

#include "commands.hpp"
#include "files.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "printing.hpp"
#include "subjects.hpp"

namespace cli {

void PretuneCommand::run() const {
  if (is_bundle(input) || is_capture(input))
    throw UsageError(input + " is a bundle or a capture; pretune takes a spec");
  KernelChoices choices = *this;
  // The worker would get a copy of all the data for each shape.
  choices.in_process = true;
  choices.seconds = 0;
  const warptune::Device on = open_device(device);
  const Subject subject = open_subjects(choices, on).front();
  warptune::PretuneOptions options{.seconds = seconds, .folder = output};
  for (const Case& each : subject.cases) options.shapes.push_back(each.shape);
  const warptune::PretuneResult result = subject.kernel.pretune(on, options);
  if (json) {
    print(stdout, dump({{"output", result.file.string()},
                        {"shapes", result.shapes},
                        {"configs", result.configs},
                        {"predictions", result.predictions},
                        {"mean_speed", result.mean_speed},
                        {"worst_speed", result.worst_speed}}));
    return;
  }
  print(stdout, fmt::format("{}: {} of {} shapes, {} configurations, in {}\n", subject.name, result.shapes,
                            options.shapes.size(), result.configs, result.file.string()));
  if (result.predictions == 0) return;
  print(
      stdout,
      fmt::format("  {} shapes were predicted first: {:.3f} of the best speed on average, {:.3f} at worst\n",
                  result.predictions, result.mean_speed, result.worst_speed));
}

void PrecompileCommand::run() const {
  warptune::Spec spec = load_spec(input);
  warptune::PrecompileOptions options{.max_loss = max_loss};
  warptune::Config own;
  for (const auto& [name, value] : parse_defines(defines))
    (spec.options.specialize.contains(name) ? options.specialised : own).set(name, value);
  apply_to(spec.define(own));
  const std::size_t variants = spec.kernel().precompile(options);
  print(stdout, json ? dump({{"variants", variants}})
                     : fmt::format("{}: {} variants\n", describe(input, parse_defines(defines)), variants));
}

}  // namespace cli
