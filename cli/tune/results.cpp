#include "tune/results.hpp"

#include <algorithm>
#include <warptune/error.hpp>

#include "commands.hpp"
#include "files.hpp"

namespace cli {

namespace wt = warptune;

Results::Results(std::string file, const std::function<bool(const wt::TableEntry&)>& resumes)
    : file_(std::move(file)) {
  if (file_.empty()) return;
  if (file_.ends_with(".wtb"))
    throw UsageError("tune writes a table, such as table.json; warptune export makes a bundle from that");
  check_writable(file_);
  if (!std::filesystem::is_regular_file(file_) || std::filesystem::is_empty(file_)) return;
  try {
    earlier_ = wt::Table::load(file_);
  } catch (const wt::FileError& error) {
    throw wt::FileError(error.what() +
                        std::string("; -o adds to a table, so remove this file or name another"));
  }
  std::ranges::copy_if(earlier_.entries(), std::back_inserter(history_), resumes);
}

void Results::keep(const wt::TableEntry& entry) {
  const wt::TableEntry* known = earlier_.find(entry);
  if (known == nullptr || known->code != entry.code) add(entry);
}

wt::TableEntry Results::add(const wt::TableEntry& entry) {
  if (entry.candidates.empty()) return entry;
  const wt::TableEntry* same = own_.find(entry);
  if (same != nullptr && same->candidates.size() >= entry.candidates.size()) return *same;
  if (same == nullptr && is_in_file(entry)) return entry;
  own_.add(entry);
  history_.push_back(entry);
  is_saved_ = false;
  return entry;
}

bool Results::is_in_file(const wt::TableEntry& entry) const {
  const wt::TableEntry* known = earlier_.find(entry);
  return known != nullptr && wt::Table({*known}).to_json() == wt::Table({entry}).to_json();
}

void Results::add_range(const wt::Table& stretches) {
  if (std::ranges::all_of(stretches.entries(), [&](const wt::TableEntry& each) { return is_in_file(each); }))
    return;
  own_.update(stretches);
  history_.insert(history_.end(), stretches.entries().begin(), stretches.entries().end());
  is_saved_ = false;
}

void Results::save(bool must) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  if (file_.empty() || is_saved_) return;
  // A pipe would get every version.
  if (!must &&
      (start < next_save_ || (std::filesystem::exists(file_) && !std::filesystem::is_regular_file(file_))))
    return;
  own_.add_to(file_);
  is_saved_ = true;
  const Clock::duration taken = Clock::now() - start;
  if (taken > std::chrono::milliseconds(50)) next_save_ = start + (10 * taken);
}

}  // namespace cli
