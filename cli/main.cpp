#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>
#include <warptune/library.hpp>

#include "commands.hpp"
#include "printing.hpp"
#include "simulate_command.hpp"
#include "table_commands.hpp"

namespace {

constexpr int status_failed = 1;
constexpr int status_wrong_usage = 2;

/// Each use takes one value, so that the option cannot swallow the KERNEL after it.
void add_repeatable(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                    const std::string& form, const std::string& help) {
  command.add_option(name, values, help)->type_name(form)->allow_extra_args(false);
}

void add_json(CLI::App& command, bool& json) { command.add_flag("--json", json, "Print one JSON object"); }

template <class Command>
CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help, Command& options) {
  CLI::App& command = *app.add_subcommand(name, help);
  add_repeatable(command, "-D,--define", options.defines, "NAME=VALUE",
                 "A define; a tuned name is held at this value");
  command.add_option("--compiler", options.compiler, "auto takes NVRTC for a source that LLVM refuses")
      ->check(CLI::IsMember({"llvm", "nvrtc", "nvcc", "auto"}));
  command.add_option("--keep", options.keep, "Keep each variant's source, IR, PTX and cubin here")
      ->type_name("DIR");
  command.add_flag("--line-info", options.line_info, "For Nsight Compute and compute-sanitizer");
  add_json(command, options.json);
  return command;
}

template <class Value>
void add_input(CLI::App& command, const std::string& name, Value& value, const std::string& help) {
  command.add_option(name, value, help)->required()->type_name("");
}

CLI::Option& add_output(CLI::App& command, std::string& file, const std::string& form,
                        const std::string& help) {
  return *command.add_option("-o,--output", file, help)->type_name(form);
}

CLI::App& add_compile(CLI::App& app, cli::CompileCommand& options) {
  CLI::App& command = add_command(app, "compile", "Compile one kernel; needs no GPU", options);
  add_input(command, "KERNEL", options.input,
            "A .cu, .ptx or .cubin file, a spec file, or a shipped kernel's name");
  command
      .add_option("--kernel", options.kernel,
                  "Which kernel of the source, such as scale or 'scale<float, 4>'")
      ->type_name("NAME");
  command.add_option("--launcher", options.launcher, "A host function, whose kernels are all compiled")
      ->type_name("NAME");
  add_repeatable(command, "-I,--include", options.include_dirs, "DIR", "A folder to search for includes");
  command.add_option("--arch", options.arch, "Such as sm_80, sm_90a or cpu")
      ->capture_default_str()
      ->type_name("ARCH");
  command.add_option("--emit", options.emit, "What to write")
      ->check(CLI::IsMember({"signature", "ir", "ptx", "cubin"}))
      ->capture_default_str();
  add_output(command, options.output, "FILE", "Write to this file, not to standard output");
  return command;
}

void add_seconds(CLI::App& command, double& seconds, const char* help) {
  command.add_option("--seconds", seconds, help)->check(CLI::PositiveNumber)->type_name("SECONDS");
}

void add_shapes(CLI::App& command, cli::KernelChoices& options) {
  command.add_option("--device", options.device, "cpu or cuda:N; by default a GPU if there is one")
      ->type_name("DEVICE");
  add_repeatable(command, "--shape", options.shapes, "M=512,N=512", "A shape, in place of the spec's");
  command.add_option("--shapes", options.shapes_file, "A list of shapes, or a capture")
      ->type_name("FILE.csv");
  add_repeatable(command, "--sweep", options.sweeps, "M=128,256", "Each shape with each of these values");
}

void add_max_loss(CLI::App& command, double& max_loss) {
  command
      .add_option("--max-loss", max_loss,
                  "Keep few configurations, losing at most this share of any shape's speed")
      ->check(CLI::Range(0.0, 0.99))
      ->type_name("0.05");
}

CLI::App& add_tuning(CLI::App& app, const std::string& name, const std::string& help,
                     cli::KernelChoices& options) {
  CLI::App& command = add_command(app, name, help, options);
  add_input(command, "KERNEL", options.input,
            std::string("A spec file, a capture, ") + (name == "tune" ? "" : "a bundle, ") +
                "or a shipped kernel's name such as gemm");
  command.add_option("--kernel", options.kernel, "Which kernel of a bundle or a capture")->type_name("NAME");
  add_shapes(command, options);
  command.add_option("--flops", options.flops, "A call's operations, for TFLOP/s")->type_name("EXPRESSION");
  command.add_option("--bytes", options.bytes, "The bytes that a call moves, for GB/s")
      ->type_name("EXPRESSION");
  add_repeatable(command, "--set", options.settings, "NAME=VALUE",
                 "An argument: a number, or a .npy file for a buffer");
  command.add_option("--objective", options.objective, "What to minimise, over time, energy and power")
      ->type_name("EXPRESSION");
  command.add_option("--strategy", options.strategy, "How to search")
      ->check(CLI::IsMember({"auto", "exhaustive", "random", "model"}));
  command
      .add_option("--budget", options.budget,
                  "The most configurations to try for a shape, or for all of a capture")
      ->check(CLI::PositiveNumber)
      ->type_name("N");
  command.add_option("--timeout", options.timeout, "The longest that one candidate may run")
      ->check(CLI::PositiveNumber)
      ->type_name("SECONDS");
  command.add_flag("--in-process", options.in_process, "Run candidates in this process, not in a worker");
  command.add_flag("--retune", options.retune, "Measure again, whatever the cache or the output holds");
  return command;
}

void add_table_option(CLI::App& command, std::string& table) {
  command.add_option("--table", table, "Use this table's winners")->type_name("TABLE.json");
}

CLI::App& add_bench(CLI::App& app, cli::BenchCommand& options) {
  CLI::App& command = add_tuning(
      app, "bench", "Time the winner and the default for each shape; takes --benchmark_* flags too", options);
  add_table_option(command, options.table);
  command.add_option("--iterations", options.iterations, "Samples for each shape")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  command.add_flag("--warm-l2", options.warm_l2, "Do not clear L2 before each sample");
  add_output(command, options.output, "FILE.json", "Save Google Benchmark's JSON");
  command.allow_extras()->callback([&command, &options] { options.flags = command.remaining(); });
  return command;
}

CLI::App& add_export(CLI::App& app, cli::ExportCommand& options) {
  CLI::App& command =
      add_command(app, "export", "Put winners and their binaries in a bundle; needs no GPU", options);
  add_input(command, "KERNEL", options.inputs, "Spec files, captures, bundles, or shipped kernels' names");
  add_repeatable(command, "--table", options.tables, "TABLE.json", "The winners");
  add_repeatable(command, "--arch", options.archs, "ARCH",
                 "Also compile for an architecture that has no winners");
  add_max_loss(command, options.max_loss);
  add_output(command, options.output, "BUNDLE.wtb", "The bundle").required();
  return command;
}

CLI::App& add_report(CLI::App& app, cli::ReportCommand& options) {
  CLI::App& command = *app.add_subcommand("report", "Write tables as one HTML page that works offline");
  add_input(command, "TABLE", options.inputs, "Tables or bundles");
  add_output(command, options.output, "REPORT.html", "The page").required();
  add_json(command, options.json);
  return command;
}

CLI::App& add_show(CLI::App& table, cli::ShowCommand& options) {
  CLI::App& command = *table.add_subcommand("show", "Print a table, or write it as CSV or T4");
  add_input(command, "TABLE", options.input, "A table or a bundle");
  command.add_option("--format", options.format, "By default, what the output's extension says")
      ->check(CLI::IsMember({"text", "csv", "t4"}));
  command.add_flag_callback("--csv", [&options] { options.format = "csv"; }, "The same as --format csv");
  command.add_option("--kernel", options.kernel, "Only this kernel's entries")->type_name("NAME");
  command.add_option("--key", options.key, "Only the entries whose keys have these values")
      ->type_name("N=512,K=64");
  command.add_flag("--candidates", options.candidates, "Every candidate, not only the winners");
  add_output(command, options.output, "FILE", "Write to this file, not to standard output");
  add_json(command, options.json);
  return command;
}

CLI::App& add_merge(CLI::App& table, cli::MergeCommand& options) {
  CLI::App& command = *table.add_subcommand("merge", "Make one table of several");
  add_input(command, "TABLE", options.inputs, "Tables or bundles");
  add_output(command, options.output, "TABLE.json", "The merged table").required();
  add_json(command, options.json);
  return command;
}

CLI::App& add_diff(CLI::App& table, cli::DiffCommand& options) {
  CLI::App& command = *table.add_subcommand("diff", "Compare two tables");
  add_input(command, "BEFORE", options.before, "A table or a bundle");
  add_input(command, "AFTER", options.after, "A table or a bundle");
  command
      .add_option("--threshold", options.threshold, "The share by which a time must change, beyond its noise")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  command.add_flag("--fail-on-slowdown", options.fail_on_slowdown, "End with status 1 if an entry is slower");
  add_json(command, options.json);
  return command;
}

CLI::App& add_cache(CLI::App& app, cli::CacheCommand& options) {
  CLI::App& command = *app.add_subcommand("cache", "Show or shrink the cache")->require_subcommand(1);
  CLI::App& info = *command.add_subcommand("info", "Show where the cache is and what it holds");
  info.add_flag("--verify", options.verify, "Read every entry, and count the damaged");
  add_json(info, options.json);
  CLI::App& prune =
      *command.add_subcommand("prune", "Remove damaged entries, and the least recently used past a size");
  prune.callback([&options] { options.prune = true; });
  prune.add_option("--size", options.size, "Such as 500M; by default the cache's limit")
      ->type_name("SIZE")
      ->excludes(prune.add_flag("--all", options.all, "Remove everything, winners too"));
  add_json(prune, options.json);
  return command;
}

/// The commands that can be chosen, each with its options.
class Menu {
 public:
  template <class Command, class Add>
  void add(CLI::App& parent, Add add_options) {
    const auto options = std::make_shared<Command>();
    const CLI::App& command = add_options(parent, *options);
    items_.emplace_back(&command, [options](bool& json) {
      json = options->json;
      if constexpr (std::is_void_v<decltype(options->run())>) {
        options->run();
        return true;
      } else {
        return options->run();
      }
    });
  }

  /// False if the chosen command ran to its end but has to fail.
  bool run(bool& json) const {
    return std::ranges::all_of(items_,
                               [&](const auto& item) { return !item.first->parsed() || item.second(json); });
  }

 private:
  std::vector<std::pair<const CLI::App*, std::function<bool(bool&)>>> items_;
};

CLI::App& add_tune(CLI::App& app, cli::TuneCommand& options) {
  CLI::App& command =
      add_tuning(app, "tune", "Find the fastest configuration for each shape; also under mpirun", options);
  add_repeatable(command, "--range", options.ranges, "M=1..8192",
                 "Each shape with every one of these values");
  command.add_option("--probes", options.probes, "The most shapes to measure in a range; by default 96")
      ->check(CLI::PositiveNumber)
      ->type_name("N");
  add_seconds(command, options.seconds, "The time for each shape's range");
  add_output(command, options.output, "TABLE.json", "Add the winners to this table, and resume from it");
  return command;
}

CLI::App& add_pretune(CLI::App& app, cli::PretuneCommand& options) {
  CLI::App& command =
      add_command(app, "pretune", "Measure the times that a spec's first calls choose by", options);
  add_input(command, "KERNEL", options.input, "A spec file, or a shipped kernel's name");
  add_shapes(command, options);
  add_seconds(command, options.seconds, "Measure no further shape after this time");
  add_output(command, options.output, "DIR", "By default, the folder that the spec names as pretuned");
  return command;
}

CLI::App& add_precompile(CLI::App& app, cli::PrecompileCommand& options) {
  CLI::App& command =
      add_command(app, "precompile", "Compile a spec's pretuned winners; needs no GPU", options);
  add_input(command, "KERNEL", options.input, "A spec file, or a shipped kernel's name");
  add_max_loss(command, options.max_loss);
  return command;
}

CLI::App& add_run(CLI::App& app, cli::RunCommand& options) {
  CLI::App& command =
      add_tuning(app, "run", "Launch a kernel once for each shape, tuning first if need be", options);
  add_table_option(command, options.table);
  add_repeatable(command, "--save", options.saves, "NAME=FILE.npy", "Save a buffer after the launch");
  return command;
}

CLI::App& add_doctor(CLI::App& app, cli::DoctorCommand& options) {
  CLI::App& command = *app.add_subcommand("doctor", "Check the driver, toolkit, compilers and cache");
  add_json(command, options.json);
  return command;
}

CLI::App& add_capture_show(CLI::App& capture, cli::CaptureCommand& options) {
  CLI::App& command = *capture.add_subcommand("show", "List a capture's kernels, calls, data and winners");
  add_input(command, "CAPTURE", options.input, "What WARPTUNE_CAPTURE recorded");
  add_json(command, options.json);
  return command;
}

/// A standard stream that is closed would give its number to the next file that anything opens, the driver
/// too. Writing to what takes its place still fails.
void hold_closed_streams() {
  for (int number = STDIN_FILENO; number <= STDERR_FILENO; ++number) {
    if (fcntl(number, F_GETFD) < 0) static_cast<void>(open("/dev/null", O_RDONLY));
  }
}

int run(int argc, char** argv, bool& json) {
  CLI::App app("GPU kernels that tune themselves.", "warptune");
  app.set_version_flag("--version", "warptune " + std::string(warptune::version()));
  app.require_subcommand(0, 1);

  Menu menu;
  menu.add<cli::CompileCommand>(app, add_compile);
  menu.add<cli::TuneCommand>(app, add_tune);
  menu.add<cli::RunCommand>(app, add_run);
  menu.add<cli::BenchCommand>(app, add_bench);
  menu.add<cli::ExportCommand>(app, add_export);
  menu.add<cli::PretuneCommand>(app, add_pretune);
  menu.add<cli::PrecompileCommand>(app, add_precompile);
  menu.add<cli::ReportCommand>(app, add_report);
  CLI::App& table =
      *app.add_subcommand("table", "Show, merge or compare tuning tables")->require_subcommand(1);
  menu.add<cli::ShowCommand>(table, add_show);
  menu.add<cli::MergeCommand>(table, add_merge);
  menu.add<cli::DiffCommand>(table, add_diff);
  menu.add<cli::CaptureCommand>(*app.add_subcommand("capture", "Show a capture")->require_subcommand(1),
                                add_capture_show);
  menu.add<cli::SimulateCommand>(app, cli::add_simulate);
  menu.add<cli::CacheCommand>(app, add_cache);
  menu.add<cli::DoctorCommand>(app, add_doctor);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : status_wrong_usage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return status_wrong_usage;
  }
  const bool succeeded = menu.run(json);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw std::runtime_error("cannot write to standard output");
  return succeeded ? 0 : status_failed;
}

}  // namespace

int main(int argc, char** argv) {
  hold_closed_streams();
  bool json = false;
  try {
    return run(argc, argv, json);
  } catch (const cli::UsageError& error) {
    cli::print_error(error.what(), json);
    return status_wrong_usage;
  } catch (const std::bad_alloc&) {
    cli::print_error("out of memory", json);
  } catch (const std::exception& error) {
    cli::print_error(error.what(), json);
  }
  return status_failed;
}
