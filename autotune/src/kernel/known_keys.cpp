#include "kernel/known_keys.hpp"

namespace warptune {
namespace {

bool replaces(const Choice& choice, const Choice& known) {
  return !choice.retry && (choice.entry || known.retry);
}

}  // namespace

std::optional<Choice> KnownKeys::find(const Key& key) const {
  if (const Slot* slot = lasting_.find(key)) {
    const Choice* choice = slot->choice.load(std::memory_order_acquire);
    if (choice == nullptr) return std::nullopt;
    // Its pointers are not counted, since threads would fight over the counts.
    return Choice{.loaded = choice->loaded,
                  .origin = choice->origin,
                  .entry = {std::shared_ptr<void>(), choice->entry.get()},
                  .is_miss = choice->is_miss,
                  .is_final = choice->is_final,
                  .follows_shape = choice->follows_shape,
                  .follows_estimates = choice->follows_estimates,
                  .retry = {std::shared_ptr<void>(), choice->retry.get()}};
  }
  if (!is_full_) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  const auto place = places_.find(key);
  if (place == places_.end()) return std::nullopt;
  recent_.splice(recent_.begin(), recent_, place->second);
  return place->second->second;
}

bool KnownKeys::keep(const Key& key, const Choice& choice) {
  const std::scoped_lock lock(mutex_);
  if (lasting_.find(key) == nullptr) {
    if (lasting_count_ == limit_) {
      keep_recent(key, choice);
      return false;
    }
    ++lasting_count_;
  }
  const Slot& slot = lasting_.find_or_add(key, [] { return Slot(); });
  const Choice* known = slot.choice;
  if (known != nullptr && !replaces(choice, *known)) return true;
  slot.choice = &choices_.emplace_back(choice);
  if (known != nullptr && !known->retry) ++*version_;
  return true;
}

bool KnownKeys::lasts(const Key& key, const Choice& choice) const {
  const Slot* slot = lasting_.find(key);
  const Choice* known = slot != nullptr ? slot->choice.load(std::memory_order_acquire) : nullptr;
  return known != nullptr && !known->retry && known->loaded == choice.loaded &&
         known->is_miss == choice.is_miss;
}

void KnownKeys::keep_recent(const Key& key, const Choice& choice) {
  is_full_ = true;
  if (const auto place = places_.find(key); place != places_.end()) {
    if (replaces(choice, place->second->second)) place->second->second = choice;
    return;
  }
  recent_.emplace_front(key, choice);
  places_.emplace(key, recent_.begin());
  if (recent_.size() <= limit_) return;
  places_.erase(recent_.back().first);
  recent_.pop_back();
}

void KnownKeys::forget() {
  const std::scoped_lock lock(mutex_);
  lasting_.for_each([](const Key&, const Slot& slot) { slot.choice = nullptr; });
  ++*version_;
  places_.clear();
  recent_.clear();
}

void KnownKeys::list_recent(Table& table) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, choice] : recent_) {
    if (choice.entry) table.add(*choice.entry);
  }
}

}  // namespace warptune
