// How much of its host the process may use.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>

namespace warptune {

/// What a container, or any other control group, allows.
struct GroupLimits {
  double cores = std::numeric_limits<double>::infinity();
  double memory_bytes = std::numeric_limits<double>::infinity();
};

/// The least that the process's groups and their parents allow, under either version of cgroups. `membership`
/// is the text of /proc/self/cgroup.
GroupLimits read_group_limits(const std::string& membership, const std::filesystem::path& root);

/// The cores that this process may run on, as far as its group's quota covers them.
int usable_cores();

/// How many compilers fit `cores` and `memory_bytes`. At least one.
int compilers_that_fit(int cores, double memory_bytes);
/// How many compilers this process runs at once: as many as fit, and at most WARPTUNE_COMPILE_JOBS.
int compile_jobs();

}  // namespace warptune
