#pragma once

#include <unistd.h>

#include <atomic>

namespace warptune {

/// The process's one `T`. It is never destroyed, so static objects can use it at exit. A forked child gets
/// a new one, because the parent's threads, locks and helpers are not its own.
template <class T>
T& per_process() {
  struct Slot {
    pid_t owner = getpid();
    T value;
  };
  static std::atomic<Slot*> current = nullptr;
  Slot* slot = current.load(std::memory_order_acquire);
  if (slot == nullptr || slot->owner != getpid()) {
    auto* fresh = new Slot;
    if (current.compare_exchange_strong(slot, fresh)) return fresh->value;
    delete fresh;
  }
  return slot->value;
}

}  // namespace warptune
