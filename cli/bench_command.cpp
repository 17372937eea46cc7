#include <sstream>
#include <warptune/benchmark.hpp>

#include "commands.hpp"
#include "files.hpp"
#include "inputs.hpp"
#include "progress_bar.hpp"
#include "subjects.hpp"

namespace cli {

namespace wt = warptune;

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
    benchmark::BenchmarkReporter* shown = benchmark::CreateDefaultDisplayReporter();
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
  std::ostringstream text;
  recorder.SetOutputStream(&text);
  const std::size_t cases = benchmark::RunSpecifiedBenchmarks(&recorder);
  benchmark::Shutdown();
  if (cases == 0) throw UsageError("no case matches the filter");
  if (!output.empty()) write_output(output, text.str());
  if (!recorder.error.empty()) throw wt::Error(recorder.error);
}

}  // namespace cli
