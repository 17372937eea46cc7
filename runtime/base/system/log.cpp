#include "system/log.hpp"

#include <cstdio>
#include <mutex>
#include <set>
#include <warptune/library.hpp>

#include "system/environment.hpp"
#include "system/mutex.hpp"
#include "system/per_process.hpp"

namespace warptune {
namespace {

struct Warnings {
  std::function<void(std::string_view)> handler;
  std::set<std::string> topics;
};

Warnings& warnings() {
  static auto* const instance = new Warnings;
  return *instance;
}

/// Guards the warnings. Recursive, because a handler may use the library.
class WarningLock {
  struct Turn : std::recursive_mutex {};

  ForkDelay delay_;
  std::scoped_lock<ForkDelay> delayed_{delay_};
  std::scoped_lock<Turn> turn_{per_process<Turn>()};
};

void print(std::string_view message) {
  const std::string line = "warptune: " + std::string(message) + "\n";
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

}  // namespace

void set_warning_handler(std::function<void(std::string_view)> handler) {
  const WarningLock lock;
  warnings().handler = std::move(handler);
}

std::string_view version() { return WARPTUNE_VERSION; }

void warn(std::string_view message) {
  const WarningLock lock;
  if (warnings().handler) {
    warnings().handler(message);
  } else {
    print(message);
  }
}

void warn_once(const std::string& topic, std::string_view message) {
  const WarningLock lock;
  if (warnings().topics.insert(topic).second) warn(message);
}

bool log_enabled() { return environment().log; }

void log(std::string_view message) {
  if (log_enabled()) print(message);
}

}  // namespace warptune
