#include "capture/capture_file.hpp"

#include <sys/stat.h>
#include <algorithm>
#include <warptune/error.hpp>

#include "capture/data_budget.hpp"
#include "system/file_lock.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

std::string label_of(const CallRecord& call) { return call.implementation + " " + call.key.to_string(); }

std::string_view subject_of(const KernelRecord& kernel) {
  return std::string_view(kernel.identity).substr(0, kernel.identity.find('-'));
}

/// With `is_revised`, the known calls are of an earlier source, so a new one replaces any.
void add_calls(std::vector<CallRecord>& calls, std::vector<CallRecord> news, bool is_revised) {
  std::map<std::string, std::size_t> places;
  for (std::size_t index = 0; index < calls.size(); ++index) {
    places[label_of(calls[index])] = index;
    if (is_revised) calls[index].winner = nullptr;
  }
  for (CallRecord& call : news) {
    const auto [place, is_new] = places.try_emplace(label_of(call), calls.size());
    CallRecord& known = is_new ? calls.emplace_back() : calls[place->second];
    const std::uint64_t total = known.calls + call.calls;
    const std::shared_ptr<const TableEntry> winner = call.winner ? call.winner : known.winner;
    if (is_revised || known.arguments.empty() ||
        (call.problem.empty() && call.data_bytes() >= known.data_bytes()))
      known = std::move(call);
    known.calls = total;
    known.winner = winner;
  }
}

}  // namespace

void add_to_capture(const std::filesystem::path& path, std::vector<KernelRecord> news,
                    std::uint64_t data_bytes) {
  namespace fs = std::filesystem;
  const FileLock lock(path);
  std::error_code missing;
  if (fs::exists(path, missing) && !fs::is_regular_file(path, missing))
    throw FileError("cannot write " + path.string() + ": it is not a plain file");
  std::string bytes = fs::exists(path, missing) ? read_file(path, capture_format.largest) : "";
  std::vector<KernelRecord> kernels =
      bytes.empty() ? std::vector<KernelRecord>() : decode_capture(std::move(bytes), path);
  // A process with a lower limit adds no data, but takes none away.
  std::uint64_t held = 0;
  for (const KernelRecord& kernel : kernels) {
    for (const CallRecord& call : kernel.calls) held += call.data_bytes().second;
  }
  for (KernelRecord& kernel : news) {
    std::vector<CallRecord> calls = std::exchange(kernel.calls, {});
    // A table has one entry for both, so a later source takes over the calls of an earlier one.
    const auto found = std::ranges::find(kernels, subject_of(kernel), subject_of);
    KernelRecord& known = found != kernels.end() ? *found : kernels.emplace_back();
    const bool is_revised = known.identity != kernel.identity;
    kernel.calls = std::move(known.calls);
    for (auto& [index, generated] : kernel.generated) {
      if (!is_revised) generated.results.merge(known.generated[index].results);
    }
    known = std::move(kernel);
    add_calls(known.calls, std::move(calls), is_revised);
  }
  DataBudget budget(std::max(data_bytes, held));
  for (KernelRecord& kernel : kernels) {
    for (CallRecord& call : kernel.calls) budget.add(call);
  }
  // Private, since it may hold data.
  write_file(path, encode_capture(kernels), S_IRUSR | S_IWUSR);
}

}  // namespace warptune
