#include "pretuned/pretuned.hpp"

#include <algorithm>

#include "pretuned/applicable.hpp"
#include "system/log.hpp"

namespace warptune {

Pretuned::Pretuned(const Recipe::Context& context) : context_(&context) {
  const Options& options = context.definition->options;
  // The file holds only times, which predict no other objective.
  if (options.pretuned.empty() || options.retune || !options.objective.empty()) return;
  const std::filesystem::path file = TimesFile::path_in(options.pretuned, context.device->arch);
  if (std::error_code ignored; std::filesystem::exists(file, ignored)) {
    file_ = file;
  } else if (log_enabled()) {
    log(context.interface->name + " is not pretuned here, since there is no " + file.string());
  }
}

Estimator* Pretuned::estimator(const Call& call) {
  if (!exists() || is_read_.load(std::memory_order_acquire)) return estimator_.get();
  const std::scoped_lock lock(reading_);
  if (is_read_) return estimator_.get();
  const TimesFile file = TimesFile::load(file_);
  PretunedTimes times = applicable_times(file, *context_->definition, *context_->implementation);
  const auto is_known = [&](const Config::Item& item) {
    return context_->scope(call).find(item.first).has_value();
  };
  if (!times.rows.empty() && std::ranges::all_of(times.rows.front().shape, is_known))
    estimator_ = std::make_unique<Estimator>(std::move(times), file.sm_count, *context_, call);
  is_read_ = true;
  return estimator_.get();
}

}  // namespace warptune
