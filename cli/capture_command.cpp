#include <fmt/format.h>

#include <warptune/capture.hpp>

#include "commands.hpp"
#include "json.hpp"
#include "printing.hpp"
#include "table/terminal.hpp"

namespace cli {
namespace {

namespace wt = warptune;

Json call_json(const wt::CapturedCall& call) {
  Json buffers = Json::array();
  for (const wt::CapturedCall::Buffer& each : call.buffers)
    buffers.push_back({{"name", each.name},
                       {"type", to_string(each.type)},
                       {"bytes", each.bytes},
                       {"has_data", each.has_data}});
  Json winner;
  if (call.winner)
    winner = {{"config", cli::to_json(call.winner->config)},
              {"time_us", call.winner->time_us},
              {"device", call.winner->device}};
  return {{"key", cli::to_json(call.key)},
          {"shape", cli::to_json(call.shape)},
          {"calls", call.calls},
          {"buffers", std::move(buffers)},
          {"made_up_indices", call.made_up_indices},
          {"winner", std::move(winner)},
          {"problem", call.problem}};
}

std::string data_text(const wt::CapturedCall& call) {
  if (call.has_data) return "all";
  std::string names;
  for (const wt::CapturedCall::Buffer& each : call.buffers) {
    if (each.has_data) names += (names.empty() ? "" : ", ") + each.name;
  }
  return names.empty() ? "none" : names;
}

std::string kernel_text(const wt::CapturedKernel& kernel) {
  std::vector<Row> rows{{"calls", "key", "first shape", "data", "the program's winner", "notes"}};
  for (const wt::CapturedCall& call : kernel.calls) {
    const std::string note = call.made_up_indices ? "its indices would be made up" : "";
    rows.push_back(
        {std::to_string(call.calls), call.key.to_string(), call.shape.to_string(), data_text(call),
         call.winner ? call.winner->config.to_string() + " (" + time_text(call.winner->time_us) + ")" : "",
         call.problem.empty() || !kernel.problem.empty() ? note : call.problem});
  }
  return fmt::format(
      "{}: {}{}\n{}", printable(describe(kernel.name, kernel.defines)), counted(kernel.calls.size(), "key"),
      kernel.problem.empty() ? "" : ", only their shapes, because " + printable(kernel.problem),
      aligned(std::move(rows), "rlllll"));
}

}  // namespace

void CaptureCommand::run() const {
  const wt::Capture capture = wt::Capture::load(input);
  Json kernels = Json::array();
  for (const wt::CapturedKernel& kernel : capture.kernels) {
    if (!json) {
      print(stdout, kernel_text(kernel));
      continue;
    }
    Json calls = Json::array();
    for (const wt::CapturedCall& call : kernel.calls) calls.push_back(call_json(call));
    kernels.push_back({{"name", kernel.name},
                       {"defines", cli::to_json(kernel.defines)},
                       {"problem", kernel.problem},
                       {"keys", std::move(calls)}});
  }
  if (json) print(stdout, dump({{"kernels", std::move(kernels)}}));
}

}  // namespace cli
