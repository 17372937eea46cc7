#include "options/definition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <warptune/error.hpp>
#include <warptune/objective.hpp>

#include "binary/build.hpp"
#include "device/target.hpp"
#include "expression/scope.hpp"
#include "options/assumptions.hpp"
#include "options/tensor_layout.hpp"
#include "system/environment.hpp"
#include "system/log.hpp"

namespace warptune {
namespace {

constexpr int default_num_warps = 4;
constexpr int warp_size = Target().warp_size;

template <class T>
const T& own_or(const T& own, const T& inherited) {
  return own.empty() ? inherited : own;
}

/// The one stage of an implementation that lists none, and what listed stages inherit.
StageDefinition main_stage(const Implementation& own, const Options& options) {
  const bool own_block = !own.num_warps.empty() || !own.block.empty();
  StageDefinition stage;
  stage.kernel = own_or(own.kernel, options.name);
  stage.grid = own_or(own.grid, options.grid);
  stage.num_warps = own_block ? own.num_warps : options.num_warps;
  stage.block = own_block ? own.block : options.block;
  stage.shared_bytes = own_or(own.shared_bytes, options.shared_bytes);
  stage.cluster = own_or(own.cluster, options.cluster);
  stage.cooperative = own.cooperative || options.cooperative;
  stage.pdl = own.pdl || options.pdl;
  stage.signature = options.signature;
  stage.takes_call_grid = own.grid.empty();
  if (options.launcher.empty() || !own.kernel.empty() || !own.stages.empty()) return stage;
  stage.kernel = options.launcher;
  stage.grid = {1};
  stage.takes_call_grid = false;
  stage.is_launcher = true;
  return stage;
}

StageDefinition define_stage(const Stage& own, const StageDefinition& main) {
  StageDefinition stage{own};
  stage.has_own_block = !own.num_warps.empty() || !own.block.empty();
  if (!stage.has_own_block) {
    stage.num_warps = main.num_warps;
    stage.block = main.block;
  }
  if (own.grid.empty()) {
    stage.grid = main.grid;
    stage.shared_bytes = own_or(own.shared_bytes, main.shared_bytes);
    stage.cluster = own_or(own.cluster, main.cluster);
    stage.cooperative |= main.cooperative;
    stage.pdl |= main.pdl;
    stage.takes_call_grid = main.takes_call_grid;
  }
  return stage;
}

ImplementationDefinition define_implementation(const Implementation& own, const Source& source,
                                               const Options& options) {
  ImplementationDefinition result{.name = own_or(own.name, own.kernel),
                                  .when = own.when,
                                  .source = own_or(own.source, source),
                                  .defines = Config(options.defines).update(own.defines),
                                  .space = own_or(own.space, options.space),
                                  .tensor_maps = own.tensor_maps,
                                  .workspaces = own.workspaces,
                                  .stages = {},
                                  .rounds = own_or(own.rounds, options.rounds),
                                  .same_bits = own_or(own.same_bits, options.same_bits)};
  result.tensor_maps.insert(options.tensor_maps.begin(), options.tensor_maps.end());
  result.workspaces.insert(options.workspaces.begin(), options.workspaces.end());
  const StageDefinition main = main_stage(own, options);
  for (const Stage& stage : own.kernel.empty() ? own_or(own.stages, options.stages) : own.stages) {
    result.stages.push_back(define_stage(stage, main));
  }
  for (StageDefinition& stage : result.stages) stage.shares_variables = result.stages.size() > 1;
  if (result.stages.empty()) result.stages.push_back(main);
  return result;
}

/// A grid callback may read any tuned value, so only the names that look like options can be told to be idle.
void warn_of_idle_names(const ImplementationDefinition& implementation, const std::string& label) {
  if (implementation.source.is_generated()) return;
  for (const std::string& name : implementation.space.names()) {
    const bool looks_like_option =
        name.starts_with("num_war") || name == "num_stages" || name == "num_ctas" || name == "maxnreg";
    if (!looks_like_option || is_tunable_option(name)) continue;
    if (implementation.source.text().find(name) == std::string::npos)
      warn(label + ": " + name +
           " is tuned, but the source does not use it; the options that can be tuned are num_warps, "
           "max_registers and compiler");
  }
}

/// A bundle's implementations have no source.
void check(const ImplementationDefinition& implementation, const Options& options, const std::string& label) {
  const auto refuse = [&](const std::string& problem) { throw OptionError(label + ": " + problem); };
  const std::vector<std::string> tuned = implementation.space.names();
  const bool tunes_warps = std::ranges::count(tuned, "num_warps") != 0;
  for (const StageDefinition& stage : implementation.stages) {
    if (std::max({stage.grid.size(), stage.block.size(), stage.cluster.size()}) > 3) {
      refuse("a grid, block or cluster has at most 3 axes");
    }
    const auto reads_warps = [](const Expression& axis) {
      return std::ranges::count(axis.names(), "num_warps") != 0;
    };
    const bool sets_warps = !stage.num_warps.empty() || (tunes_warps && !stage.has_own_block);
    if (!stage.block.empty() && sets_warps && std::ranges::none_of(stage.block, reads_warps)) {
      refuse("num_warps and block both set the size of a block; give one of them");
    }
  }
  for (const std::string& name : tuned) {
    if (implementation.defines.contains(name) || options.specialize.contains(name)) {
      refuse(name + " is both tuned and defined; take it out of the space or out of the defines");
    }
  }
  const auto follows_own_define = [](const StageDefinition& stage) {
    const auto reads_it = [](const Expression& size) {
      return std::ranges::count(size.names(), "NUM_WARPS") != 0;
    };
    return stage.is_launcher || reads_it(stage.num_warps) || std::ranges::any_of(stage.block, reads_it);
  };
  const bool sees_defines = !implementation.source.empty() && implementation.source.external() == nullptr;
  if (sees_defines &&
      (implementation.defines.contains("NUM_WARPS") || std::ranges::count(tuned, "NUM_WARPS") != 0) &&
      !std::ranges::all_of(implementation.stages, follows_own_define)) {
    refuse(
        "NUM_WARPS follows from the block; set or tune num_warps instead, or give num_warps as "
        "\"NUM_WARPS\"");
  }
  for (const Space::Axis& axis : implementation.space.axes()) {
    if (axis.name != "compiler") continue;
    for (const Value& value : axis.values) check_compiler(value.to_string());
  }
  for (const auto& [name, map] : implementation.tensor_maps) {
    if (map.memory.name.empty())
      refuse("the tensor map " + name + " must name a parameter or a workspace as its memory");
  }
  for (const auto& [name, workspace] : implementation.workspaces) {
    if (workspace.bytes.empty()) refuse("the workspace " + name + " does not say its bytes");
    if (workspace.memory.data != nullptr)
      refuse("to give " + name + " your own memory, pass the Workspace as an argument");
  }
}

void check_launcher(const Options& options, const std::string& label) {
  if (options.launcher.empty()) return;
  for (const auto& [name, is_given] :
       std::initializer_list<std::pair<const char*, bool>>{{"name", !options.name.empty()},
                                                           {"grid", !options.grid.empty()},
                                                           {"block", !options.block.empty()},
                                                           {"shared_bytes", !options.shared_bytes.empty()},
                                                           {"cluster", !options.cluster.empty()},
                                                           {"cooperative", options.cooperative},
                                                           {"pdl", options.pdl},
                                                           {"stages", !options.stages.empty()}}) {
    if (is_given)
      throw OptionError(fmt::format("{}: a launcher launches its own kernels, so leave {} out", label, name));
  }
}

}  // namespace

Definition::Definition(const Source& source, Options given, std::optional<Prebuilt> prebuilt)
    : options(std::move(given)), bundled(std::move(prebuilt)) {
  label = bundled ? bundled->interface.name : own_or(options.launcher, options.name);
  if (label.empty()) label = source.path().empty() ? "kernel" : source.path().filename().string();
  specialize_on_assumptions(options, label);
  if (options.key.size() + options.specialize.size() > most_key_parts) {
    throw OptionError(fmt::format("{}: a key has at most {} expressions", label, most_key_parts));
  }
  if (std::ranges::any_of(options.key, &Expression::empty))
    throw OptionError(label + ": a key's expression is empty");
  check_compiler(options.compiler);
  check_launcher(options, label);
  if (Objective(options.objective).is_time()) options.objective = {};
  complete_tensors(options, label);
  if (options.keys_kept == 0) throw OptionError(label + ": keys_kept is at least 1");
  if (!options.search.custom) static_cast<void>(strategy(options.search.strategy));
  if (!(options.timeout > 0 && options.timeout < 1e6) || !(options.search.seconds >= 0)) {
    throw OptionError(label + ": timeout and search.seconds are positive numbers of seconds");
  }
  if (options.reference.source.empty() != options.reference.grid.empty())
    throw OptionError(label +
                      ": a reference with a source of its own needs a grid of its own, and the reverse");
  for (auto& file : options.reference.files) file.second = std::filesystem::absolute(file.second);
  // The working directory may change before anything is compiled.
  for (auto& folder : options.include_dirs) folder = std::filesystem::absolute(folder);
  if (!options.keep.empty()) options.keep = std::filesystem::absolute(options.keep);
  if (!options.pretuned.empty()) options.pretuned = std::filesystem::absolute(options.pretuned);
  options.line_info |= environment().line_info;
  options.retune |= environment().retune;

  for (const Implementation& own : options.implementations) {
    implementations.push_back(define_implementation(own, source, options));
    std::string& name = implementations.back().name;
    if (name.empty() || std::ranges::count(implementations, name, &ImplementationDefinition::name) > 1) {
      name += "#" + std::to_string(implementations.size());
    }
  }
  if (implementations.empty()) implementations.push_back(define_implementation({}, source, options));
  for (const ImplementationDefinition& implementation : implementations) {
    const Source& own = implementation.source;
    if (!bundled && !own.is_generated() && own.text().find_first_not_of(" \t\r\n") == std::string::npos) {
      throw CompileError(label + ": the source is empty");
    }
    if (!own.is_generated() && own.text().ends_with(".cu") &&
        own.text().find_first_of(";{\n") == std::string::npos)
      throw CompileError(label + ": the source is only a file's name; use wt::read(\"" + own.text() + "\")");
    check(implementation, options, label);
    if (!bundled) warn_of_idle_names(implementation, label);
  }
  is_plain = options.implementations.empty() && options.stages.empty() && options.tensor_maps.empty() &&
             options.workspaces.empty() && options.tensors.empty();
}

bool is_tunable_option(const std::string& name) {
  return name == "num_warps" || name == "max_registers" || name == "compiler";
}

bool has_tuned_names(const Definition& definition, const ImplementationDefinition& implementation,
                     const Config& config) {
  std::vector<std::string> names = implementation.space.names();
  for (const auto& item : definition.options.specialize) names.push_back(item.first);
  return config.size() == names.size() &&
         std::ranges::all_of(names, [&](const std::string& name) { return config.contains(name); });
}

Config complete(const ImplementationDefinition& implementation, const Config& tuned,
                const std::string& kernel) {
  Config values = tuned;
  values.update(implementation.defines);
  if (values.contains("num_warps")) return values;
  const auto inheriting = std::ranges::find(implementation.stages, false, &StageDefinition::has_own_block);
  const StageDefinition& stage =
      inheriting != implementation.stages.end() ? *inheriting : implementation.stages.front();
  return values.set("num_warps",
                    stage.num_warps.empty()
                        ? cdiv(block_of(stage, values, kernel).count(), warp_size)
                        : Scope{.kernel = kernel, .constants = &values}.integer(stage.num_warps, {}));
}

bool has_same_bits(const ImplementationDefinition& implementation, const Config& tuned,
                   const std::string& kernel) {
  const Config values = complete(implementation, tuned, kernel);
  return BoundExpression(implementation.same_bits, {.kernel = kernel, .constants = &values})
      .evaluate({})
      .is_true();
}

Grid block_of(const StageDefinition& stage, const Config& values, const std::string& kernel) {
  const Scope scope{.kernel = kernel, .constants = &values};
  const auto checked = [&](std::int64_t extent) {
    if (extent >= 1 && extent <= INT16_MAX) return extent;
    throw OptionError(fmt::format("{}: a block cannot have {} {}", kernel, extent,
                                  stage.block.empty() ? "warps" : "threads along an axis"));
  };
  if (stage.block.empty()) {
    const Value* warps = stage.has_own_block ? nullptr : values.find("num_warps");
    if (warps != nullptr) return warp_size * checked(*warps);
    return warp_size *
           (stage.num_warps.empty() ? default_num_warps : checked(scope.integer(stage.num_warps, {})));
  }
  std::array<std::int64_t, 3> axes{1, 1, 1};
  for (std::size_t axis = 0; axis < stage.block.size(); ++axis)
    axes[axis] = checked(scope.integer(stage.block[axis], {}));
  return {axes[0], axes[1], axes[2]};
}

CompileOptions compile_options(const Definition& definition, const StageDefinition& stage,
                               const Config& values, const std::string& arch) {
  const std::int64_t threads = block_of(stage, values, definition.label).count();
  CompileOptions options{
      .name = stage.kernel,
      .arch = arch,
      .include_dirs = definition.options.include_dirs,
      .flags = definition.options.flags,
      .max_registers = definition.options.max_registers,
      .compiler = definition.options.compiler,
      .line_info = definition.options.line_info,
      .keep = definition.options.keep,
      .block_threads = stage.is_launcher ? 0 : static_cast<int>(std::min<std::int64_t>(threads, 1024)),
      .signature = stage.signature,
      .is_launcher = stage.is_launcher,
      .shares_variables = stage.shares_variables};
  for (const auto& [name, value] : values) {
    if (name == "max_registers") options.max_registers = value.as<int>();
    if (name == "compiler") options.compiler = value.to_string();
    if (!is_tunable_option(name)) options.defines.set(name, value);
  }
  if (!options.defines.contains("NUM_WARPS")) options.defines.set("NUM_WARPS", cdiv(threads, warp_size));
  return options;
}

}  // namespace warptune
