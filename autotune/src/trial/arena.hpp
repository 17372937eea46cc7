#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>
#include <warptune/table.hpp>

#include "trial/footprint.hpp"
#include "trial/guarded_memory.hpp"
#include "trial/lab.hpp"
#include "trial/output_groups.hpp"
#include "trial/trial.hpp"

namespace warptune {

/// How a candidate's first run went.
struct Admission {
  /// Empty if it ran and stayed within its memory.
  std::optional<Reason> rejected;
  std::string detail;
  /// What `Arena::sample` knows it by.
  std::size_t id = 0;
  OutputGroups::Membership membership;
  /// Includes loading, so it only tells how many samples can be afforded.
  double rough_us = 0;
};

/// Runs candidates on private copies of the caller's memory, each time from the same data.
/// A DeviceError from it means that the candidate faulted.
class Arena {
 public:
  struct Settings {
    bool check = true;
    Tolerance tolerance;
    bool clear_l2 = true;
  };

  /// The caller's memory must not change while the arena lives.
  Arena(Device device, Footprint footprint, const Settings& settings);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  Admission admit(Trial trial);
  /// Microseconds.
  std::vector<double> sample(std::size_t id, std::size_t count);

 private:
  struct Candidate {
    Trial trial;
    std::vector<std::shared_ptr<const TrialModule>> modules;
  };
  /// A step with its pointers redirected.
  struct ReadyStep {
    std::vector<cuda::EncodedTensorMap> buffer;
    std::vector<void*> addresses;
  };

  [[nodiscard]] void* redirect(const void* pointer, const Trial& trial) const;
  [[nodiscard]] std::vector<ReadyStep> make_ready(Candidate& candidate);
  void restore(const Candidate& candidate) const;
  void run(const Candidate& candidate, std::vector<ReadyStep>& steps) const;
  void reset_in_place() const;
  [[nodiscard]] std::string find_damage(const Trial& trial) const;

  Lab* lab_;
  Stream stream_;
  Backend* backend_;
  Footprint footprint_;
  Settings settings_;
  StreamMemory pattern_;
  /// One for each region.
  std::vector<GuardedMemory> copies_;
  /// Those of the candidate that ran last.
  std::vector<GuardedMemory> workspaces_;
  std::optional<OutputGroups> groups_;
  std::vector<Candidate> candidates_;
};

}  // namespace warptune
