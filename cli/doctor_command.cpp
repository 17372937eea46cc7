#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>
#include <warptune/warptune.hpp>

#include "commands.hpp"
#include "json.hpp"
#include "printing.hpp"

namespace cli {
namespace {

namespace wt = warptune;
using enum wt::Diagnosis::State;

wt::Diagnosis run_kernel(const std::string& device_name, const std::string& compiler) {
  const std::string subject = compiler + " on " + device_name;
  try {
    // A new number each time, so that the cache cannot answer for a compiler that is broken.
    const int mark = static_cast<int>(std::random_device()() % 1'000'000'000);
    const wt::Kernel kernel("__global__ void mark(int* x) { x[threadIdx.x] = MARK + threadIdx.x; }",
                            {.defines = {{"MARK", mark}}, .num_warps = 1, .grid = {1}, .compiler = compiler});
    const wt::Device device = wt::Device::parse(device_name);
    const wt::Buffer<int> x(device, 32);
    kernel(device.stream(), x);
    if (x.to_host().back() != mark + 31) throw wt::Error("the result is wrong");
    return {"kernel", good, subject + " ran, by " + kernel.compile(device.info().arch).front().compiler};
  } catch (const wt::Error& error) {
    return {"kernel", broken, subject + ": " + error.what(),
            "Mend what is broken above. LLVM also needs the C++ standard library's headers, as from the g++ "
            "package."};
  }
}

std::vector<wt::Diagnosis> examine() {
  std::vector<wt::Diagnosis> diagnoses = wt::examine_installation();
  const auto has = [&](const std::string& topic) {
    return std::ranges::any_of(
        diagnoses, [&](const wt::Diagnosis& each) { return each.topic == topic && each.state == good; });
  };
  if (!has("llvm")) return diagnoses;
  diagnoses.push_back(run_kernel("cpu", "llvm"));
  for (int ordinal = 0; ordinal < wt::Device::cuda_count(); ++ordinal) {
    for (const char* compiler : {"llvm", "nvrtc", "nvcc"}) {
      if (has(compiler)) diagnoses.push_back(run_kernel("cuda:" + std::to_string(ordinal), compiler));
    }
  }
  return diagnoses;
}

}  // namespace

bool DoctorCommand::run() const {
  const std::vector<wt::Diagnosis> diagnoses = examine();
  const bool works = std::ranges::count(diagnoses, broken, &wt::Diagnosis::state) == 0;
  Json list = Json::array();
  std::string text = fmt::format("warptune {}\n", wt::version());
  for (const wt::Diagnosis& each : diagnoses) {
    const char* state = std::to_array({"ok", "limited", "broken"}).at(static_cast<std::size_t>(each.state));
    list.push_back(
        {{"topic", each.topic}, {"state", state}, {"detail", each.detail}, {"remedy", each.remedy}});
    text += fmt::format("{:<8} {:<8} {}\n", each.topic, state, each.detail);
    if (!each.remedy.empty()) text += fmt::format("{:<17} {}\n", "", each.remedy);
  }
  print(stdout,
        json ? dump({{"version", wt::version()}, {"ok", works}, {"findings", std::move(list)}}) : text);
  return works;
}

}  // namespace cli
