#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>
#include <warptune/library.hpp>

#include "commands.hpp"
#include "report.hpp"
#include "simulate_command.hpp"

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
CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help, Command& options,
                      const std::string& input_help) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("KERNEL", options.input, input_help)->required()->type_name("");
  add_repeatable(command, "-D,--define", options.defines, "NAME=VALUE",
                 "A define; a tuned name is held at this value");
  command.add_option("--compiler", options.compiler, "auto takes NVRTC for a source that LLVM refuses")
      ->check(CLI::IsMember({"llvm", "nvrtc", "auto"}));
  command.add_option("--keep", options.keep, "Keep each variant's source, IR, PTX and cubin here")
      ->type_name("DIR");
  command.add_flag("--line-info", options.line_info, "For Nsight Compute and compute-sanitizer");
  add_json(command, options.json);
  return command;
}

CLI::App& add_compile(CLI::App& app, cli::CompileCommand& options) {
  CLI::App& command = add_command(app, "compile", "Compile one kernel; needs no GPU", options,
                                  "A .cu, .ptx or .cubin file, a spec file, or a shipped kernel's name");
  command
      .add_option("--kernel", options.kernel,
                  "Which kernel of the source, such as scale or 'scale<float, 4>'")
      ->type_name("NAME");
  add_repeatable(command, "-I,--include", options.include_dirs, "DIR", "A folder to search for includes");
  command.add_option("--arch", options.arch, "Such as sm_80, sm_90a or cpu")
      ->capture_default_str()
      ->type_name("ARCH");
  command.add_option("--emit", options.emit, "What to write")
      ->check(CLI::IsMember({"signature", "ir", "ptx", "cubin"}))
      ->capture_default_str();
  command.add_option("-o,--output", options.output, "Write to this file, not to standard output")
      ->type_name("FILE");
  return command;
}

CLI::App& add_tuning(CLI::App& app, const std::string& name, const std::string& help,
                     cli::TuneCommand& options) {
  CLI::App& command =
      add_command(app, name, help, options, "A spec file, or a shipped kernel's name such as gemm");
  command.add_option("--device", options.device, "cpu or cuda:N; by default a GPU if there is one")
      ->type_name("DEVICE");
  add_repeatable(command, "--shape", options.shapes, "M=512,N=512", "A shape, in place of the spec's");
  add_repeatable(command, "--set", options.settings, "NAME=VALUE",
                 "An argument: a number, or a .npy file for a buffer");
  command.add_option("--strategy", options.strategy, "How to search")
      ->check(CLI::IsMember({"auto", "exhaustive", "random", "model"}));
  command.add_option("--budget", options.budget, "The most configurations to try for a shape")
      ->check(CLI::PositiveNumber)
      ->type_name("N");
  command.add_option("--timeout", options.timeout, "The longest that one candidate may run")
      ->check(CLI::PositiveNumber)
      ->type_name("SECONDS");
  command.add_flag("--in-process", options.in_process, "Run candidates in this process, not in a worker");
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

int run(int argc, char** argv, bool& json) {
  CLI::App app("GPU kernels that tune themselves.", "warptune");
  app.set_version_flag("--version", "warptune " + std::string(warptune::version()));
  app.require_subcommand(0, 1);

  cli::CompileCommand compile;
  const CLI::App& compile_command = add_compile(app, compile);
  cli::TuneCommand tune;
  add_tuning(app, "tune", "Find the fastest configuration for each shape", tune)
      .add_option("-o,--output", tune.output, "Save the winners as a table")
      ->type_name("TABLE.json");
  CLI::App& run_command =
      add_tuning(app, "run", "Launch a kernel once for each shape, tuning first if need be", tune);
  run_command.add_option("--table", tune.table, "Use this table's winners")->type_name("TABLE.json");
  add_repeatable(run_command, "--save", tune.saves, "NAME=FILE.npy", "Save a buffer after the launch");
  cli::SimulateCommand simulate;
  const CLI::App& simulate_command = cli::add_simulate(app, simulate);
  cli::CacheCommand cache;
  const CLI::App& cache_command = add_cache(app, cache);
  cli::DoctorCommand doctor;
  CLI::App& doctor_command = *app.add_subcommand("doctor", "Check the driver, toolkit, compilers and cache");
  add_json(doctor_command, doctor.json);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : status_wrong_usage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return status_wrong_usage;
  }
  json = compile.json || tune.json || simulate.json || cache.json || doctor.json;
  bool succeeded = true;
  tune.launch = run_command.parsed();
  if (compile_command.parsed()) {
    compile.run();
  } else if (simulate_command.parsed()) {
    simulate.run();
  } else if (cache_command.parsed()) {
    cache.run();
  } else if (doctor_command.parsed()) {
    succeeded = doctor.run();
  } else {
    tune.run();
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw std::runtime_error("cannot write to standard output");
  return succeeded ? 0 : status_failed;
}

}  // namespace

int main(int argc, char** argv) {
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
