#pragma once

#include <memory>
#include <vector>
#include <warptune/table.hpp>

#include "pretuned/estimator.hpp"

namespace warptune {

/// One implementation's times while they are being measured. What is known so far tells which
/// configurations are not worth timing at the next shape.
class Campaign {
 public:
  /// Those of `valid` that may be near the best for the call. All hold `specialised`.
  std::vector<Config> shortlist(const Recipe::Context& context, const Call& call, const Config& specialised,
                                std::vector<Config> valid);
  /// For the call that was last shortlisted.
  void add(Config shape, const Config& specialised, const Outcome& outcome);

  /// Of the configurations that won somewhere, and were never wrong.
  [[nodiscard]] PretunedTimes winners() const;
  /// At the later half of the shapes, the speed of the predicted winner over that of the real one.
  [[nodiscard]] std::vector<double> predicted_speeds() const;

 private:
  std::size_t index_of(const Config& config, const Config& specialised);

  PretunedTimes times_;
  std::vector<bool> is_faulty_;
  std::unique_ptr<Estimator> estimator_;
  std::size_t fitted_rows_ = 0;
  /// For the call that was last shortlisted, the best first.
  std::vector<Estimator::Estimate> predicted_;
  /// One for each row; 0 if there was no prediction.
  std::vector<double> speeds_;
};

}  // namespace warptune
