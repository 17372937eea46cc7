#include <warptune/npy.hpp>

#include "commands.hpp"
#include "files.hpp"
#include "inputs.hpp"
#include "printing.hpp"
#include "progress_bar.hpp"
#include "subjects.hpp"

namespace cli {

namespace wt = warptune;

void RunCommand::run() const {
  std::vector<std::pair<std::string, std::string>> outputs;
  for (const std::string& save : saves)
    check_writable(outputs.emplace_back(split_assignment(save, "--save")).second);
  const wt::Device target = open_device(device);
  std::vector<Subject> subjects = open_subjects(*this, target);
  if (!saves.empty() && (subjects.size() > 1 || subjects.front().cases.size() > 1))
    throw UsageError("--save needs a single shape; pick one with --shape");

  ProgressBar bar;
  ResultPrinter printer(json);
  std::size_t place = 0;
  for (Subject& subject : subjects) {
    wt::Kernel& own = subject.kernel;
    own.on_progress([&bar](const wt::Progress& progress) { bar.show(progress); });
    for (const Case& each : subject.cases) {
      const wt::Workload workload = each.make_workload();
      for (const auto& [name, file] : outputs) static_cast<void>(workload.read(name));
      const wt::Result result =
          subject.tunes_on_miss ? own.tune(workload.call()) : own.prepare(workload.call());
      bar.clear();
      own(workload.call());
      target.synchronize();
      for (const auto& [name, file] : outputs) wt::save_npy(file, workload.read(name));
      printer.add(place++,
                  {result, subject.name, each.shape, target.to_string(), target.info().name, each.calls});
    }
  }
  printer.finish();
}

}  // namespace cli
