#include <unistd.h>

#include <memory>
#include <sstream>
#include <warptune/benchmark.hpp>

#include "commands.hpp"
#include "files.hpp"
#include "inputs.hpp"
#include "progress_bar.hpp"
#include "subjects.hpp"

namespace cli {

namespace wt = warptune;

namespace {

/// The one that the flags choose. The release that manylinux can run does not hand out its own.
std::unique_ptr<benchmark::BenchmarkReporter> make_display_reporter(const std::vector<std::string>& words) {
  const auto flag = [&](const std::string& name, std::string value) {
    for (const std::string& word : words) {
      if (word == "--benchmark_" + name) value = "true";
      if (word.starts_with("--benchmark_" + name + "=")) value = word.substr(word.find('=') + 1);
    }
    return value;
  };
  const auto is_on = [](const std::string& value) {
    return value == "true" || value == "yes" || value == "1";
  };
  const std::string format = flag("format", "console");
  if (format == "json") return std::make_unique<benchmark::JSONReporter>();
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  if (format == "csv") return std::unique_ptr<benchmark::BenchmarkReporter>(new benchmark::CSVReporter);
#pragma GCC diagnostic pop
  using Console = benchmark::ConsoleReporter;
  const std::string color = flag("color", "auto");
  return std::make_unique<Console>(static_cast<Console::OutputOptions>(
      (is_on(color) || (color == "auto" && isatty(STDOUT_FILENO) != 0) ? Console::OO_Color
                                                                       : Console::OO_None) |
      (is_on(flag("counters_tabular", "false")) ? Console::OO_Tabular : Console::OO_None)));
}

}  // namespace

void BenchCommand::run() const {
  std::vector<std::string> words{"warptune bench"};
  words.insert(words.end(), flags.begin(), flags.end());
  if (json) words.emplace_back("--benchmark_format=json");
  std::vector<char*> arguments;
  arguments.reserve(words.size());
  for (std::string& word : words) arguments.push_back(word.data());
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  if (count > 1) throw UsageError(std::string("bench does not take ") + arguments[1]);
  if (!output.empty()) check_writable(output);
  for (const std::string& each : {input, table, shapes_file}) check_distinct(each, output);

  const wt::Device target = open_device(device);
  std::vector<Subject> subjects = open_subjects(*this, target);
  ProgressBar bar;
  for (Subject& subject : subjects) {
    subject.kernel.on_progress([&bar](const wt::Progress& progress) { bar.show(progress); });
    for (const Case& each : subject.cases) {
      // All tuning comes first, so that an error ends the command, and no case is timed beside the compiler.
      const wt::Workload workload = each.make_workload();
      static_cast<void>(subject.tunes_on_miss ? subject.kernel.tune(workload.call())
                                              : subject.kernel.prepare(workload.call()));
      bar.clear();
      wt::register_benchmark(subject.name, each.shape, subject.kernel, each.make_workload,
                             {.iterations = iterations, .clear_l2 = !warm_l2});
    }
  }
  benchmark::AddCustomContext("device", target.info().name);

  /// Passes all on to the reporter that the flags choose, and keeps the JSON and the first error.
  struct Recorder : benchmark::JSONReporter {
    std::unique_ptr<benchmark::BenchmarkReporter> shown;
    std::string error;

    bool ReportContext(const Context& context) override {
      return JSONReporter::ReportContext(context) && shown->ReportContext(context);
    }
    void ReportRuns(const std::vector<Run>& runs) override {
      JSONReporter::ReportRuns(runs);
      shown->ReportRuns(runs);
      for (const Run& each : runs) {
        if (each.run_type == Run::RT_Iteration && !each.counters.contains("time_us") && error.empty())
          error = each.benchmark_name() + " failed";
      }
    }
    void Finalize() override {
      JSONReporter::Finalize();
      shown->Finalize();
    }
  } recorder;
  recorder.shown = make_display_reporter(words);
  std::ostringstream text;
  recorder.SetOutputStream(&text);
  const std::size_t cases = benchmark::RunSpecifiedBenchmarks(&recorder);
  benchmark::Shutdown();
  if (cases == 0) throw UsageError("no case matches the filter");
  if (!output.empty()) write_output(output, text.str());
  if (!recorder.error.empty()) throw wt::Error(recorder.error);
}

}  // namespace cli
