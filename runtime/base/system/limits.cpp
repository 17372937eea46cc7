#include "system/limits.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>
#include <thread>

#include "system/environment.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

/// A helper and its ptxas, on a source that includes large libraries.
constexpr double bytes_of_a_compiler = 512 << 20;

/// A file's first two numbers. One that is missing, or is a word such as "max", reads as 0.
std::array<double, 2> numbers_in(const std::filesystem::path& file) {
  std::array<double, 2> numbers{};
  std::istringstream(try_read_file(file).value_or("")) >> numbers[0] >> numbers[1];
  return numbers;
}

void lower_to(double& limit, double found) {
  if (found > 0) limit = std::min(limit, found);
}

void read_group(const std::filesystem::path& folder, GroupLimits& limits) {
  const auto [quota, period] = numbers_in(folder / "cpu.max");
  lower_to(limits.cores, quota / period);
  lower_to(limits.cores,
           numbers_in(folder / "cpu.cfs_quota_us")[0] / numbers_in(folder / "cpu.cfs_period_us")[0]);
  for (const char* file : {"memory.max", "memory.limit_in_bytes"})
    lower_to(limits.memory_bytes, numbers_in(folder / file)[0]);
}

const GroupLimits& own_limits() {
  static const GroupLimits limits =
      read_group_limits(try_read_file("/proc/self/cgroup").value_or(""), "/sys/fs/cgroup");
  return limits;
}

}  // namespace

GroupLimits read_group_limits(const std::string& membership, const std::filesystem::path& root) {
  GroupLimits limits;
  std::istringstream lines(membership);
  for (std::string number, controllers, path; std::getline(lines, number, ':') &&
                                              std::getline(lines, controllers, ':') &&
                                              std::getline(lines, path);) {
    std::filesystem::path folder = root / controllers;
    read_group(folder, limits);
    for (const std::filesystem::path& part : std::filesystem::path(path).relative_path())
      read_group(folder /= part, limits);
  }
  return limits;
}

int usable_cores() {
  cpu_set_t allowed;
  const double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : std::max(1.0, static_cast<double>(std::thread::hardware_concurrency()));
  return static_cast<int>(std::min(cores, std::ceil(own_limits().cores)));
}

int compilers_that_fit(int cores, double memory_bytes) {
  return static_cast<int>(std::clamp<double>(memory_bytes / bytes_of_a_compiler, 1, cores));
}

int compile_jobs() {
  const double resident_bytes =
      numbers_in("/proc/self/statm")[1] * static_cast<double>(sysconf(_SC_PAGESIZE));
  return std::min(compilers_that_fit(usable_cores(), own_limits().memory_bytes - resident_bytes),
                  environment().compile_jobs);
}

}  // namespace warptune
