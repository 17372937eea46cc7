#include "subjects.hpp"

#include <algorithm>
#include <warptune/capture.hpp>
#include <warptune/error.hpp>
#include <warptune/shapes.hpp>

#include "files.hpp"
#include "inputs.hpp"
#include "printing.hpp"
#include "ranges.hpp"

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
    const bool may_be_complex = is_parameter && parameter->kind == wt::Parameter::Kind::record;
    if ((!value.is_text() || may_be_complex) && !is_buffer) {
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

void add_scalars(const std::vector<wt::Parameter>& parameters, const std::string& prefix,
                 std::vector<std::string>& names) {
  for (const wt::Parameter& each : parameters) {
    if (each.kind == wt::Parameter::Kind::scalar) names.push_back(prefix + each.name);
    if (each.kind == wt::Parameter::Kind::record) add_scalars(each.fields, prefix + each.name + ".", names);
  }
}

/// What a shape may give: scalars, and the other names that the spec reads but nothing defines.
std::vector<std::string> shape_names(const wt::Spec& spec, const wt::Signature& signature) {
  std::vector<std::string> names;
  add_scalars(signature.parameters, "", names);
  std::vector<wt::Expression> expressions = spec.options.key;
  expressions.insert(expressions.end(), spec.options.grid.begin(), spec.options.grid.end());
  for (const auto& [name, tensor] : spec.options.tensors) {
    for (const wt::TensorSpec::Axis& axis : tensor.shape) expressions.push_back(axis.extent);
  }
  for (const auto& [path, argument] : spec.arguments) {
    for (const auto* list : {&argument.size, &argument.range})
      expressions.insert(expressions.end(), list->begin(), list->end());
    expressions.push_back(argument.value);
  }
  const std::vector<std::string> tuned = spec.options.space.names();
  const auto add = [&](const std::string& name) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  };
  for (const wt::Expression& expression : expressions) {
    for (const std::string& name : expression.names()) {
      if (name != "i" && !spec.options.defines.contains(name) && std::ranges::count(tuned, name) == 0)
        add(name);
    }
  }
  for (const wt::Config& shape : spec.shapes) {
    for (const auto& item : shape) add(item.first);
  }
  return names;
}

std::vector<Case> captured_shapes(const std::string& file, const std::string& name,
                                  const wt::Config& defines) {
  std::vector<Case> cases;
  std::string contents;
  for (const wt::CapturedKernel& kernel : wt::Capture::load(file).kernels) {
    contents += (contents.empty() ? "" : "; ") + describe(kernel.name, kernel.defines);
    if (kernel.name != name || kernel.defines != defines) continue;
    for (const wt::CapturedCall& call : kernel.calls)
      cases.push_back({.shape = call.shape, .calls = call.calls});
  }
  if (cases.empty())
    throw wt::FileError(file + " has no calls of " + describe(name, defines) + "; it holds " + contents);
  return cases;
}

std::vector<Case> choose_shapes(const KernelChoices& choices, const wt::Spec& spec,
                                const wt::Signature& signature) {
  if (is_capture(choices.shapes_file)) {
    if (!choices.shapes.empty() || !choices.sweeps.empty())
      throw UsageError("a capture's shapes cannot be mixed with others");
    return captured_shapes(choices.shapes_file, signature.name, spec.options.defines);
  }
  std::vector<wt::Config> shapes;
  if (!choices.shapes_file.empty())
    shapes = wt::load_shapes(choices.shapes_file, shape_names(spec, signature));
  std::ranges::transform(choices.shapes, std::back_inserter(shapes), parse_shape);
  if (shapes.empty()) shapes = spec.shapes;
  if (shapes.empty()) shapes.emplace_back();
  for (const std::string& each : choices.sweeps) shapes = sweep(shapes, each);
  std::vector<Case> cases;
  cases.reserve(shapes.size());
  for (wt::Config& shape : shapes) cases.push_back({.shape = std::move(shape)});
  return cases;
}

void add_cases(Subject& subject, const KernelChoices& choices, wt::Spec given, wt::Device device,
               bool for_tune) {
  const auto signature = std::make_shared<const wt::Signature>(subject.kernel.signature(device));
  subject.name = signature->name;
  subject.cases = choose_shapes(choices, given, *signature);
  if (for_tune) subject.cases = over_ranges(std::move(subject.cases), choices, given);
  for (Case& each : subject.cases)
    each.shape = within_ranges(std::move(each.shape), each.range ? std::vector<wt::Range>() : given.ranges);
  given.shapes.clear();
  for (const Case& each : subject.cases) given.shapes.push_back(each.shape);
  const wt::Config scalars = apply_settings(choices.settings, *signature, given);
  given.shapes.clear();
  const auto spec = std::make_shared<const wt::Spec>(std::move(given));
  for (Case& each : subject.cases) {
    if (each.range) {
      each.range->shape = within_ranges(each.range->shape.update(scalars), spec->ranges);
      each.range->arguments = spec->arguments;
      continue;
    }
    each.make_workload = [=, shape = each.shape.update(scalars)] {
      return wt::Workload(*spec, *signature, device, shape);
    };
    each.make_outline = [=, shape = each.shape] {
      return wt::Workload::outline(*spec, *signature, device, shape);
    };
  }
}

Subject from_source(const KernelChoices& choices, wt::Spec& spec, bool takes_budget) {
  choices.apply_to(spec);
  wt::Options& options = spec.options;
  if (!choices.strategy.empty()) options.search.strategy = choices.strategy;
  if (choices.budget != 0 && takes_budget) options.search.budget = choices.budget;
  if (choices.timeout != 0) options.timeout = choices.timeout;
  if (!choices.flops.empty()) options.flops = wt::Expression(choices.flops, "--flops");
  if (!choices.bytes.empty()) options.bytes = wt::Expression(choices.bytes, "--bytes");
  if (!choices.objective.empty()) options.objective = wt::Expression(choices.objective, "--objective");
  options.retune |= choices.retune;
  options.worker = !choices.in_process && options.worker.value_or(true);
  return {.kernel = spec.kernel(),
          .tunes_on_miss =
              options.on_miss.value_or(wt::default_on_miss().value_or(wt::OnMiss::tune)) == wt::OnMiss::tune,
          .budget = options.search.budget};
}

/// False if it was timed with other code than this host compiles.
bool can_be_exported(const wt::Spec& spec, const wt::TableEntry& winner) {
  wt::Kernel kernel = spec.kernel();
  kernel.use(wt::Table({winner}));
  try {
    static_cast<void>(kernel.bundle());
    return true;
  } catch (const wt::Error&) {
    return false;
  }
}

std::vector<Subject> from_capture(const KernelChoices& choices, wt::Device device, bool takes_budget) {
  if (!choices.shapes.empty() || !choices.shapes_file.empty() || !choices.sweeps.empty() ||
      !choices.settings.empty() || !choices.ranges.empty())
    throw UsageError(
        "a capture has its own shapes and arguments; to change them, name a spec and pass the capture as "
        "--shapes");
  const wt::Config defines = parse_defines(choices.defines);
  std::vector<Subject> subjects;
  for (const wt::CapturedKernel& captured : wt::Capture::load(choices.input).kernels) {
    const auto differs = [&](const auto& define) {
      return captured.defines.contains(define.first) && captured.defines[define.first] != define.second;
    };
    if ((!choices.kernel.empty() && captured.name != choices.kernel) || std::ranges::any_of(defines, differs))
      continue;
    const std::string advice = "; name its spec, and pass the capture as --shapes";
    if (!captured.problem.empty()) {
      print_warning(describe(captured.name, captured.defines) + " is left out, because " + captured.problem +
                    advice);
      continue;
    }
    wt::Spec spec = captured.spec().define(defines);
    Subject subject = from_source(choices, spec, takes_budget);
    captured.set_variables(subject.kernel);
    subject.name = captured.name;
    const auto signature = std::make_shared<const wt::Signature>(subject.kernel.signature(device));
    std::vector<wt::TableEntry> of_real_indices;
    for (const wt::CapturedCall& call : captured.calls) {
      if (call.problem.empty()) {
        subject.cases.push_back(
            {.shape = call.shape,
             .calls = call.calls,
             .make_workload = [=] { return wt::Workload(call, *signature, device); },
             .made_up_key = call.made_up_indices ? std::optional(call.key) : std::nullopt});
        if (call.made_up_indices && call.winner) of_real_indices.push_back(*call.winner);
      } else if (call.winner && can_be_exported(spec, *call.winner)) {
        print_warning("{" + call.shape.to_string() + "} keeps the program's winner: " + call.problem);
        subject.kept_winners.push_back(*call.winner);
      } else {
        print_warning("{" + call.shape.to_string() + "} is left out: " + call.problem + advice);
        ++subject.left_out;
      }
    }
    subject.kernel.use(wt::Table(std::move(of_real_indices)));
    subjects.push_back(std::move(subject));
  }
  return subjects;
}

}  // namespace

std::vector<Subject> open_subjects(const KernelChoices& choices, wt::Device device, bool for_tune) {
  std::vector<Subject> subjects;
  const wt::Config defines = parse_defines(choices.defines);
  if (is_capture(choices.input)) {
    subjects = from_capture(choices, device, !for_tune);
    const auto is_idle = [&](const Subject& each) {
      return each.cases.empty() && (!for_tune || each.kept_winners.empty());
    };
    if (!for_tune) std::erase_if(subjects, is_idle);
    if (std::ranges::all_of(subjects, is_idle))
      throw wt::FileError(choices.input + " has no call that can be replayed");
  } else if (is_bundle(choices.input)) {
    if (!choices.flops.empty() || !choices.bytes.empty())
      throw UsageError("a bundle has the flops and bytes of the spec that it came from");
    if (!choices.objective.empty())
      throw UsageError("a bundle's winners are chosen already; give --objective to tune");
    const wt::Bundle bundle = wt::Bundle::load(choices.input);
    subjects.push_back({.kernel = wt::Kernel::load(bundle, choices.kernel, defines),
                        .is_bundled = true,
                        .tunes_on_miss = false});
    add_cases(subjects.back(), choices, bundle.spec(choices.kernel, defines), device, for_tune);
  } else {
    wt::Spec spec = load_spec(choices.input).define(defines);
    if (!choices.kernel.empty())
      (spec.options.launcher.empty() ? spec.options.name : spec.options.launcher) = choices.kernel;
    const bool shares_budget =
        for_tune && is_capture(choices.shapes_file) && chosen_ranges(choices, spec).empty();
    subjects.push_back(from_source(choices, spec, !shares_budget));
    add_cases(subjects.back(), choices, std::move(spec), device, for_tune);
  }
  if (!choices.table.empty()) {
    const wt::Table table = load_table(choices.table);
    for (Subject& subject : subjects) subject.kernel.use(table);
  }
  return subjects;
}

}  // namespace cli
