#pragma once

// What the coordinator and the ranks tell each other.

#include <string>
#include <warptune/assignment.hpp>

namespace cli {

/// A rank's first word.
struct Greeting {
  /// Such as "cuda:1".
  std::string device;
  std::string device_name;
  /// The same for ranks that share a device.
  std::string place;
  /// Of its kernels and shapes, which all ranks must agree on.
  std::size_t hash = 0;
  std::string error{};
};

struct Task {
  /// Counts through the cases of all subjects.
  std::size_t job = 0;
  warptune::Assignment assignment{};
  /// The winners that the rank has not been told yet.
  warptune::Table news{};
};

struct Reply {
  warptune::Findings findings{};
  /// Microseconds since 1970.
  std::size_t start_us = 0;
  std::size_t end_us = 0;
  std::string error{};
  /// What came of a range.
  warptune::Table stretches{};
};

std::string encode(const Greeting& greeting);
std::string encode(const Task& task);
std::string encode(const Reply& reply);
Greeting decode_greeting(const std::string& bytes);
Task decode_task(const std::string& bytes);
Reply decode_reply(const std::string& bytes);

}  // namespace cli
