#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <warptune/objective.hpp>
#include <warptune/table.hpp>

#include "printing.hpp"

namespace cli {

using Entries = std::span<const warptune::TableEntry>;

/// Text that is equal only for equal parts, to look them up by.
std::string fingerprint(std::initializer_list<std::string_view> parts);
/// The same for configurations, whose order does not matter.
std::string fingerprint(const warptune::Config& config);

/// Equal for the stretches that could overlap, on any device of one architecture. Empty for other entries.
std::string range_fingerprint(const warptune::TableEntry& entry);

/// A table's entries, split into runs that differ only in their keys.
std::vector<Entries> split_by_subject(Entries entries);

/// Such as "gemm/hopper (TYPE=half)".
std::string kernel_text(const warptune::TableEntry& entry);
/// Such as "gemm/hopper (TYPE=half) on NVIDIA H100".
std::string subject_text(const warptune::TableEntry& entry);
std::string key_text(const warptune::Config& key);
std::string config_text(const warptune::Config& config);

/// Whether it comes from pretuned times, or is a stretch of a range in which no shape was measured.
bool is_estimated(const warptune::TableEntry& entry);

/// The candidates, or the winner alone if the entry lists none.
std::vector<warptune::Measurement> measurements_of(const warptune::TableEntry& entry);

/// Nothing unless both times are positive.
std::optional<double> ratio_of(double time_us, double base_us);

/// A candidate's cost over the winner's, by the entry's objective.
std::optional<double> relative_cost(const warptune::TableEntry& entry,
                                    const warptune::Measurement& candidate);
/// The winner's, such as "12.3 us" or "4.56 mJ". A formula's value has no unit.
std::string cost_text(const warptune::TableEntry& entry, const warptune::Objective& objective);
/// Such as "time" or "energy * time", or "cost" if the entries' objectives differ.
std::string objective_text(Entries entries);

/// What became of an entry's default configuration.
struct DefaultOutcome {
  std::optional<double> time_us;
  /// Its cost over the winner's.
  std::optional<double> gain;
  /// Without a gain, why: such as "default rejected".
  std::string_view absence;

  /// Such as "1.25x", or the absence.
  [[nodiscard]] std::string text() const;
};
DefaultOutcome default_outcome(const warptune::TableEntry& entry);

/// `work` is an entry's flops or bytes. Nothing unless it and the time are positive.
std::optional<double> tflops(double work, double time_us);
std::optional<double> gigabytes_per_second(double work, double time_us);
/// To three or four digits, with no exponent for large numbers.
std::string rate_text(double rate);

/// A warning for each kernel whose entries have different code for the same configuration.
std::vector<std::string> find_mixed_sources(Entries entries);

}  // namespace cli
