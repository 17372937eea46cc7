#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <warptune/capture.hpp>
#include <warptune/error.hpp>

#include "commands.hpp"
#include "files.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "printing.hpp"
#include "ranges.hpp"

namespace cli {
namespace {

namespace wt = warptune;

/// The spec's own defines, and each other set that the table was tuned with and that -D allows.
std::vector<wt::Config> define_sets(const wt::Spec& spec, const wt::Table& table,
                                    const wt::Config& required) {
  // Another kernel of the table may define a name that this one tunes.
  std::vector<std::string> tuned = spec.options.space.names();
  for (const wt::Implementation& each : spec.options.implementations)
    std::ranges::copy(each.space.names(), std::back_inserter(tuned));
  std::vector<wt::Config> sets{spec.options.defines};
  for (const wt::TableEntry& entry : table.entries()) {
    const auto implementation =
        std::ranges::find(spec.options.implementations, entry.implementation, &wt::Implementation::name);
    wt::Config defines = spec.options.defines;
    for (const auto& [name, value] : entry.defines) {
      const bool is_implementations =
          implementation != spec.options.implementations.end() && implementation->defines.contains(name);
      if (!is_implementations && !required.contains(name) && std::ranges::count(tuned, name) == 0)
        defines.set(name, value);
    }
    if (std::ranges::count(sets, defines) == 0) sets.push_back(defines);
  }
  return sets;
}

/// Tries kernels against a table, and keeps the bundles of those that it has winners for.
class Collector {
 public:
  Collector(const ExportCommand& command, wt::Table table) : command_(command), table_(std::move(table)) {}

  void add_input(const std::string& input) {
    const std::size_t before = bundles.size();
    first_refusal_.clear();
    const wt::Config defines = parse_defines(command_.defines);
    if (is_bundle(input)) {
      bundles.push_back(wt::Bundle::load(input));
    } else if (is_capture(input)) {
      for (const wt::CapturedKernel& captured : wt::Capture::load(input).kernels) {
        if (add([&] { return captured.spec().define(defines); }, &captured)) continue;
        left_out.push_back(describe(captured.name, captured.defines));
        print_warning(left_out.back() + " is left out: " + std::exchange(first_refusal_, {}));
      }
    } else {
      const wt::Spec spec = load_spec(input).define(defines);
      for (const wt::Config& each : define_sets(spec, table_, defines))
        add([&] { return wt::Spec(spec).define(each); }, nullptr);
    }
    if (bundles.size() == before)
      throw wt::Error(first_refusal_.empty() ? input + " has nothing to export" : first_refusal_);
  }

  std::vector<wt::Bundle> bundles;
  /// The kernels of captures that the table has no winner for.
  std::vector<std::string> left_out;

 private:
  bool add(const std::function<wt::Spec()>& make_spec, const wt::CapturedKernel* captured) {
    try {
      wt::Spec spec = make_spec();
      command_.apply_to(spec);
      wt::Kernel kernel = spec.kernel();
      if (captured != nullptr) captured->set_variables(kernel);
      if (captured != nullptr && captured->refuses_misses) kernel.on_miss(wt::OnMiss::error);
      kernel.use(table_);
      wt::BundleOptions options{
          .max_loss = command_.max_loss, .arguments = spec.arguments, .shapes = spec.shapes};
      if (options.shapes.empty() && !spec.ranges.empty()) options.shapes.emplace_back();
      for (wt::Config& shape : options.shapes) shape = within_ranges(std::move(shape), spec.ranges);
      // Further architectures would make a bundle even of defines that have no winners.
      if (!command_.archs.empty() && !command_.tables.empty()) static_cast<void>(kernel.bundle(options));
      options.archs = command_.archs;
      bundles.push_back(kernel.bundle(options));
      return true;
    } catch (const wt::OptionError& error) {
      if (first_refusal_.empty()) first_refusal_ = error.what();
      return false;
    }
  }

  const ExportCommand& command_;
  wt::Table table_;
  std::string first_refusal_;
};

}  // namespace

void ExportCommand::run() const {
  check_writable(output);
  wt::Table table;
  for (const std::string& each : tables) {
    check_distinct(each, output);
    table.update(load_table(each));
  }
  Collector collector(*this, std::move(table));
  for (const std::string& input : inputs) {
    if (!is_bundle(input)) check_distinct(input, output);
    if (!is_bundle(input) && tables.empty() && archs.empty())
      throw UsageError("export needs --table, as from 'warptune tune -o'");
    collector.add_input(input);
  }
  const wt::Bundle bundle = wt::Bundle::join(collector.bundles);
  bundle.save(output);

  Json kernels = Json::array();
  std::string text;
  int least_driver = 0;
  for (const wt::Bundle::Item& item : bundle.contents()) {
    kernels.push_back({{"name", item.name},
                       {"defines", to_json(item.defines)},
                       {"archs", item.archs},
                       {"keys", item.keys},
                       {"variants", item.variants},
                       {"features", item.features},
                       {"made_up_keys", item.made_up_keys},
                       {"least_driver", item.least_driver}});
    least_driver = std::max(least_driver, item.least_driver);
    text += fmt::format(
        "{}: {} key(s) and {} variant(s) for {}{}\n", describe(item.name, item.defines), item.keys,
        item.variants, fmt::join(item.archs, ", "),
        item.made_up_keys == 0 ? "" : fmt::format("; {} tuned on made-up indices", item.made_up_keys));
  }
  if (least_driver != 0)
    text += fmt::format("It needs a driver for CUDA {}.0 or later\n", least_driver / 1000);
  print(stdout, json ? dump({{"output", output},
                             {"bytes", bundle.bytes().size()},
                             {"kernels", kernels},
                             {"left_out", collector.left_out}})
                     : fmt::format("{}{}: {} bytes\n", text, output, bundle.bytes().size()));
}

}  // namespace cli
