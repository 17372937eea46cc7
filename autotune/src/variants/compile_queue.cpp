#include "variants/compile_queue.hpp"

#include <algorithm>

#include "system/interrupt.hpp"

namespace warptune {

CompileQueue::CompileQueue(Variants& variants, std::vector<Config> configs, std::size_t cores)
    : configs_(std::move(configs)), promises_(configs_.size()) {
  for (auto& promise : promises_) futures_.push_back(promise.get_future());
  const std::size_t thread_count = std::min(cores, configs_.size());
  while (threads_.size() < thread_count) {
    threads_.emplace_back([this, &variants] {
      for (std::size_t index = 0; (index = next_++) < configs_.size();) {
        try {
          promises_[index].set_value(variants.get(configs_[index]));
        } catch (...) {
          promises_[index].set_exception(std::current_exception());
        }
      }
    });
  }
}

std::shared_ptr<const Variant> CompileQueue::take(std::size_t index) {
  wait_for(index);
  return futures_[index].get();
}

void CompileQueue::wait_for_all() const {
  for (std::size_t index = 0; index < futures_.size(); ++index) wait_for(index);
}

void CompileQueue::wait_for(std::size_t index) const {
  check_interrupt();
  while (futures_[index].wait_for(interrupt_interval) == std::future_status::timeout) check_interrupt();
}

}  // namespace warptune
