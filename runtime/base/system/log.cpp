#include "system/log.hpp"

#include <cstdio>
#include <mutex>
#include <set>
#include <warptune/library.hpp>

#include "system/environment.hpp"

namespace warptune {
namespace {

struct Warnings {
  std::recursive_mutex mutex;
  std::function<void(std::string_view)> handler;
  std::set<std::string> topics;
};

Warnings& warnings() {
  static auto* const instance = new Warnings;
  return *instance;
}

void print(std::string_view message) {
  const std::string line = "warptune: " + std::string(message) + "\n";
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

}  // namespace

void set_warning_handler(std::function<void(std::string_view)> handler) {
  const std::scoped_lock lock(warnings().mutex);
  warnings().handler = std::move(handler);
}

std::string_view version() { return WARPTUNE_VERSION; }

void warn(std::string_view message) {
  const std::scoped_lock lock(warnings().mutex);
  if (warnings().handler) {
    warnings().handler(message);
  } else {
    print(message);
  }
}

void warn_once(const std::string& topic, std::string_view message) {
  const std::scoped_lock lock(warnings().mutex);
  if (warnings().topics.insert(topic).second) warn(message);
}

bool log_enabled() { return environment().log; }

void log(std::string_view message) {
  if (log_enabled()) print(message);
}

}  // namespace warptune
