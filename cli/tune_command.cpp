#include <unistd.h>

#include <algorithm>
#include <warptune/warptune.hpp>

#include "commands.hpp"
#include "inputs.hpp"
#include "progress_bar.hpp"
#include "report.hpp"

namespace cli {
namespace {

namespace wt = warptune;

/// Files and fills go into the spec. Scalars are returned, to override each shape.
wt::Config apply_settings(const std::vector<std::string>& settings, const wt::Signature& signature,
                          wt::Spec& spec) {
  wt::Config scalars;
  for (const std::string& setting : settings) {
    const auto [name, text] = split_assignment(setting, "--set");
    const wt::Value value = wt::Value::parse(text);
    const auto parameter = std::ranges::find(signature.parameters, name, &wt::Parameter::name);
    const bool is_parameter = parameter != signature.parameters.end();
    const bool is_in_a_shape =
        std::ranges::any_of(spec.shapes, [&](const wt::Config& shape) { return shape.contains(name); });
    const bool is_buffer = is_parameter ? parameter->kind == wt::Parameter::Kind::pointer
                                        : spec.arguments.contains(name) && !spec.arguments[name].size.empty();
    if (value.is_text() && (is_parameter ? parameter->kind == wt::Parameter::Kind::scalar : is_in_a_shape)) {
      throw UsageError("--set needs a number for " + name + ", but was given '" + text + "'");
    }
    if (!value.is_text() && !is_buffer) {
      scalars.set(name, value);
      if (is_parameter || is_in_a_shape) continue;
    }
    // A name that is unknown ends up here too, and the workload reports it.
    wt::ArgumentSpec& argument = spec.arguments[name];
    argument = {.size = argument.size, .type = argument.type, .origin = "--set"};
    if (value.is_text()) {
      argument.file = text;
    } else {
      argument.value = text;
    }
  }
  return scalars;
}

/// Better said now than after the tuning.
void check_writable(const std::string& file) {
  const std::filesystem::path folder = std::filesystem::absolute(file).parent_path();
  if (std::filesystem::is_directory(file)) throw wt::FileError("cannot write " + file + ": it is a folder");
  if (access(file.c_str(), W_OK) != 0 && access(folder.c_str(), W_OK) != 0) {
    throw wt::FileError("cannot write " + file + ": its folder is missing or read-only");
  }
}

wt::Device open_device(const std::string& name) {
  try {
    return wt::Device::parse(name);
  } catch (const wt::OptionError& error) {
    throw UsageError(error.what());
  }
}

}  // namespace

void TuneCommand::run() const {
  wt::Spec spec = load_spec(input).define(parse_defines(defines));
  apply_to(spec);
  if (!shapes.empty()) spec.shapes.clear();
  for (const std::string& shape : shapes) spec.shapes.push_back(parse_shape(shape));
  if (spec.shapes.empty()) spec.shapes.emplace_back();
  if (!saves.empty() && spec.shapes.size() > 1)
    throw UsageError("--save needs a single shape; pick one with --shape");
  std::vector<std::pair<std::string, std::string>> outputs;
  for (const std::string& save : saves)
    check_writable(outputs.emplace_back(split_assignment(save, "--save")).second);
  if (!output.empty()) check_writable(output);

  if (!strategy.empty()) spec.options.search.strategy = strategy;
  if (budget != 0) spec.options.search.budget = budget;
  if (timeout != 0) spec.options.timeout = timeout;
  spec.options.worker = !in_process && spec.options.worker.value_or(true);
  wt::Kernel kernel = spec.kernel();
  if (!table.empty()) kernel.use(wt::Table::load(table));
  const wt::Device target = open_device(device);
  const wt::Signature signature = kernel.signature(target);
  const wt::Config scalars = apply_settings(settings, signature, spec);

  ProgressBar bar;
  kernel.on_progress([&bar](const wt::Progress& progress) { bar.show(progress); });
  Report report(signature.name, target, json);
  for (wt::Config& shape : spec.shapes) {
    shape.update(scalars);
    const wt::Workload workload(spec, signature, target, shape);
    for (const auto& [name, file] : outputs) static_cast<void>(workload.read(name));
    const bool tunes = !launch || spec.options.on_miss.value_or(wt::OnMiss::tune) == wt::OnMiss::tune;
    const wt::Result result = tunes ? kernel.tune(workload.call()) : kernel.prepare(workload.call());
    bar.clear();
    if (launch) {
      kernel(workload.call());
      target.synchronize();
    }
    for (const auto& [name, file] : outputs) wt::save_npy(file, workload.read(name));
    // After each shape, so that a later failure loses nothing.
    if (!output.empty()) kernel.table().save(output);
    report.add(shape, result);
  }
  report.finish();
}

}  // namespace cli
