#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>
#include <warptune/config.hpp>
#include <warptune/export.hpp>
#include <warptune/range.hpp>
#include <warptune/resources.hpp>

namespace warptune {

/// What a winner's outputs were compared with.
enum class Check : std::uint8_t { none, consensus, reference };

/// Why a configuration was rejected.
enum class Reason : std::uint8_t { compile, resources, wrong, out_of_bounds, crash, timeout };

WARPTUNE_API std::string_view to_string(Check check);
WARPTUNE_API std::string_view to_string(Reason reason);

struct Measurement {
  Config config;
  double time_us = 0;
  /// The standard deviation of its samples, estimated so that outliers do not count.
  double spread_us = 0;
  /// With several stages, the most that any takes.
  Resources resources{};
  /// It passed an earlier check, and only the winner has been held to the present one.
  bool unchecked = false;
  /// How many times the call's blocks filled the device. 0 if that is not known.
  double rounds = 0;
  /// In a bucket, a hash of the compiled code that was checked and timed.
  std::string code{};
  /// Of one launch, in microjoules. 0 unless the objective reads energy or power.
  double energy_uj = 0;
};

struct Rejection {
  Config config;
  Reason reason = Reason::compile;
  std::string detail;
  Resources resources{};
  /// A hash of the compiled code that was rejected. Empty if there was none.
  std::string code{};
  /// Its cause may have passed, as a full GPU does, so the next tuning tries it again.
  bool transient = false;
};

/// What tuning found for one key.
struct Outcome {
  /// Each key expression, with its value.
  Config key;
  /// Empty unless the kernel has several implementations.
  std::string implementation;
  /// The winner's tuned values.
  Config config;
  double time_us = 0;
  double spread_us = 0;
  Check checked = Check::none;
  /// Another process or stream was using the GPU, so the times are not final.
  bool contended = false;
  /// Those that gave right results, the winner first.
  std::vector<Measurement> candidates;
  std::vector<Rejection> rejected;
  /// The first valid configuration. Its time, if it was measured, is among the candidates.
  Config default_config;
  /// The call's work, from the options of these names; 0 if they are not given.
  double flops = 0;
  double bytes = 0;
  /// `checked` is `none` because the call's data could not tell right from wrong, as zeros cannot.
  bool inconclusive = false;
  /// It was tuned on zeros in place of the program's indices or lengths, so it may be slow on the real ones.
  bool made_up_indices = false;
  /// Of one launch of the winner, in microjoules. 0 unless the objective reads energy or power.
  double energy_uj = 0;
};

/// One shape at which a range was measured. Its `key` holds the ranged names.
struct Probe : Outcome {
  /// The whole space was searched, and not only a few likely winners timed.
  bool searched = false;
};

/// An outcome, with what it holds for.
struct TableEntry : Outcome {
  std::string kernel;
  Config defines;
  std::string device;
  std::string arch;
  std::string driver;
  std::string compiler;
  /// Hashes of the kernel's options, of its space, and of the winner's compiled code.
  std::string identity;
  std::string space;
  std::string code;
  /// The options under which it was checked and timed, such as `check` and `tolerance.relative`. Empty if the
  /// table does not say.
  Config method{};
  /// For a stretch of a range: the shapes within it that were measured. With none, its time is an estimate.
  std::vector<Probe> probes{};
  /// For a bucket: the numbers behind its key, such as M for pow2(M), in the call that was timed.
  Config shape{};
  /// Its winner and time were predicted from pretuned times. Nothing was run for this key.
  bool estimated = false;
  /// The multiprocessors that it was tuned on, which may be a part of the GPU. 0 for the CPU, or if it is not
  /// known.
  int sm_count = 0;
};

/// Whether two results' times hold for each other's device. A part of a GPU has the name of the whole.
inline bool has_same_device(const TableEntry& one, const TableEntry& other) {
  return one.device == other.device &&
         (one.sm_count == other.sm_count || one.sm_count == 0 || other.sm_count == 0);
}

/// Winners, for review and for use elsewhere.
class WARPTUNE_API Table {
 public:
  Table() = default;
  /// Of two entries for the same kernel, device and key, the later stays. A stretch loses the shapes that a
  /// later one covers.
  explicit Table(std::vector<TableEntry> entries);

  static Table load(const std::filesystem::path& path);
  /// `origin` starts its error messages.
  static Table from_json(std::string_view text, const std::string& origin = "table");

  /// The same entries always give the same text. A file that exists is replaced only on success.
  void save(const std::filesystem::path& path) const;
  /// Adds the entries to the table that a file holds, if any. Processes that do so at once lose none.
  void add_to(const std::filesystem::path& path) const;
  [[nodiscard]] std::string to_json() const;

  /// Replaces the entry for the same kernel, device and key, if there is one.
  void add(TableEntry entry);
  /// Adds all of another table's entries in that way, in linear time unless some are stretches.
  void update(Table other);
  /// The entry for the same kernel, device and key as `like`, or null.
  [[nodiscard]] const TableEntry* find(const TableEntry& like) const;
  [[nodiscard]] const std::vector<TableEntry>& entries() const& { return entries_; }
  /// By value, so that a loop over `kernel.table().entries()` does not outlive them.
  [[nodiscard]] std::vector<TableEntry> entries() && { return std::move(entries_); }

 private:
  std::vector<TableEntry> entries_;
};

}  // namespace warptune
