#include "strategies/gaussian_process.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>

namespace warptune {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXf;
using Eigen::ArrayXXd;
using Eigen::ArrayXXf;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Rows = Eigen::Ref<const ArrayXXf>;

/// The share of variance that no feature explains. It also keeps the factorisation stable in floats.
constexpr double noise = 0.01;
/// The prior's standard deviation for the logarithm of a weight.
constexpr double weight_spread = 0.7;
constexpr int learning_steps = 12;
constexpr double least_scale = 1e-6;

/// Of the distance times the root of five.
template <class Array>
Array matern(const Array& reach) {
  return (1 + reach + reach.square() / 3) * (-reach).exp();
}

VectorXd to_vector(std::span<const double> values) {
  return Eigen::Map<const VectorXd>(values.data(), std::ssize(values));
}

}  // namespace

struct GaussianProcess::State {
  std::vector<Feature> features;
  std::vector<Trend> trends;
  /// For each feature, the logarithm of its weight over its usual weight.
  ArrayXd log_factors;
  /// A row for each point and a column for each feature, then for each trend.
  ArrayXXf candidates;
  ArrayXXf samples;
  Index sample_count = 0;
  /// The lower Cholesky factor of the samples' covariance.
  MatrixXd factor;
  /// The candidates' covariance with the samples, times the inverse of the factor's transpose.
  Eigen::MatrixXf projections;
  ArrayXf variances;

  [[nodiscard]] double weight(Index feature) const {
    return features[feature].usual_weight * std::exp(log_factors[feature]);
  }

  [[nodiscard]] ArrayXXf encode(std::span<const Point> points) const {
    ArrayXXf rows(std::ssize(points), std::ssize(features) + std::ssize(trends));
    for (Index row = 0; row < rows.rows(); ++row) {
      for (Index column = 0; column < std::ssize(features); ++column) {
        rows(row, column) = features[column].levels[points[row][features[column].dimension]];
      }
    }
    Index column = std::ssize(features);
    for (const Trend& trend : trends) std::ranges::copy(trend(points), rows.col(column++).begin());
    return rows;
  }

  /// The prior mean of a trend's coefficient, and its prior variance too.
  [[nodiscard]] float trend_share() const {
    return trends.empty() ? 0 : 1 / static_cast<float>(trends.size());
  }

  [[nodiscard]] ArrayXf prior_means(const Rows& rows) const {
    ArrayXf sum = ArrayXf::Zero(rows.rows());
    for (Index column = std::ssize(features); column < rows.cols(); ++column) sum += rows.col(column);
    return trend_share() * sum;
  }

  [[nodiscard]] ArrayXf prior_variances(const Rows& rows) const {
    ArrayXf sum = ArrayXf::Zero(rows.rows());
    for (Index column = std::ssize(features); column < rows.cols(); ++column)
      sum += rows.col(column).square();
    return 1 + trend_share() * sum;
  }

  [[nodiscard]] ArrayXf covariance(const Rows& rows, Index sample) const {
    ArrayXf squared = ArrayXf::Zero(rows.rows());
    for (Index column = 0; column < std::ssize(features); ++column) {
      squared += static_cast<float>(5 * weight(column)) *
                 (rows.col(column) - samples(sample, column)).square().min(1.0F);
    }
    auto result = matern<ArrayXf>(squared.sqrt());
    for (Index column = std::ssize(features); column < rows.cols(); ++column)
      result += trend_share() * samples(sample, column) * rows.col(column);
    return result;
  }

  /// Appends a sample to the factor, and returns its index.
  Index extend_factor(const Point& point) {
    const Index last = sample_count++;
    samples.row(last) = encode({&point, 1});
    const VectorXd row = factor.topLeftCorner(last, last)
                             .triangularView<Eigen::Lower>()
                             .solve(covariance(samples.topRows(last), last).cast<double>().matrix());
    factor.row(last).head(last) = row;
    const double variance = prior_variances(samples.middleRows(last, 1))[0];
    factor(last, last) = std::sqrt(std::max(variance + noise - row.squaredNorm(), noise));
    return last;
  }

  struct Fit {
    /// The constant that is added to the prior mean.
    double offset;
    /// What the prior mean and the offset leave of the scores, times the inverse of the factor.
    VectorXd whitened;
    /// For each sample, what its covariance with a point adds to that point's mean.
    ArrayXf pulls;
  };

  [[nodiscard]] Fit fit(std::span<const double> scores) const {
    const auto lower = factor.topLeftCorner(sample_count, sample_count).triangularView<Eigen::Lower>();
    const VectorXd ones = lower.solve(VectorXd::Ones(sample_count));
    VectorXd whitened = lower.solve(residuals(samples.topRows(sample_count), scores));
    // Samples crowd where scores are good, so their plain average would flatter the rest of the space.
    const double offset = ones.dot(whitened) / ones.squaredNorm();
    whitened -= offset * ones;
    const VectorXd pulls = lower.transpose().solve(whitened);
    return {.offset = offset, .whitened = std::move(whitened), .pulls = pulls.cast<float>()};
  }

  [[nodiscard]] VectorXd residuals(const Rows& rows, std::span<const double> scores) const {
    return to_vector(scores) - prior_means(rows).cast<double>().matrix();
  }

  /// Of the log posterior of `log_factors`, with the mean and the scale at their likeliest.
  [[nodiscard]] ArrayXd gradient(const std::vector<ArrayXXd>& gaps, const MatrixXd& trend_covariance,
                                 const VectorXd& scores) const {
    const Index count = scores.size();
    ArrayXXd reach = ArrayXXd::Zero(count, count);
    for (Index feature = 0; feature < log_factors.size(); ++feature)
      reach += 5 * weight(feature) * gaps[feature];
    reach = reach.sqrt();
    const MatrixXd identity = MatrixXd::Identity(count, count);
    const MatrixXd inverse =
        (matern(reach).matrix() + noise * identity + trend_covariance).llt().solve(identity);
    const VectorXd centred = scores.array() - (inverse * scores).sum() / inverse.sum();
    const VectorXd pull = inverse * centred;
    const double scale = std::max(pull.dot(centred) / static_cast<double>(count), least_scale);
    const ArrayXXd slope =
        (pull * pull.transpose() / scale - inverse).array() * (1 + reach) * (-reach).exp() * (-5.0 / 12);
    ArrayXd result = -log_factors / (weight_spread * weight_spread);
    for (Index feature = 0; feature < result.size(); ++feature) {
      result[feature] += weight(feature) * (slope * gaps[feature]).sum();
    }
    return result;
  }
};

GaussianProcess::GaussianProcess(std::vector<Feature> features, std::vector<Trend> trends)
    : state_(std::make_unique<State>()) {
  state_->log_factors = ArrayXd::Zero(std::ssize(features));
  state_->features = std::move(features);
  state_->trends = std::move(trends);
  set_candidates({});
}

GaussianProcess::~GaussianProcess() = default;

void GaussianProcess::learn_weights(std::span<const Point> points, std::span<const double> scores) {
  State& state = *state_;
  const ArrayXXf rows = state.encode(points);
  std::vector<ArrayXXd> gaps;
  gaps.reserve(state.features.size());
  for (Index column = 0; column < state.log_factors.size(); ++column) {
    const ArrayXXd levels = rows.col(column).cast<double>().replicate(1, rows.rows());
    gaps.emplace_back((levels - levels.transpose()).square().min(1.0));
  }
  const MatrixXd trends = rows.rightCols(std::ssize(state.trends)).cast<double>();
  const MatrixXd trend_covariance = state.trend_share() * trends * trends.transpose();
  const VectorXd residuals = state.residuals(rows, scores);
  // Resilient propagation: it follows only the gradient's signs, so it needs no line search.
  ArrayXd steps = ArrayXd::Constant(state.log_factors.size(), 0.3);
  ArrayXd previous = ArrayXd::Zero(state.log_factors.size());
  for (int step = 0; step < learning_steps; ++step) {
    const ArrayXd signs = state.gradient(gaps, trend_covariance, residuals).sign();
    steps = (signs * previous < 0).select(steps * 0.5, steps * 1.1);
    state.log_factors += signs * steps;
    previous = signs;
  }
}

double GaussianProcess::weight(std::size_t feature) const {
  return state_->weight(static_cast<Index>(feature));
}

void GaussianProcess::set_candidates(std::span<const Point> candidates) {
  state_->candidates = state_->encode(candidates);
}

void GaussianProcess::reset(std::span<const Point> samples, std::size_t capacity) {
  State& state = *state_;
  const auto room = static_cast<Index>(capacity);
  state.samples.resize(room, state.candidates.cols());
  state.sample_count = 0;
  state.factor.setZero(room, room);
  state.projections.resize(state.candidates.rows(), room);
  for (const Point& point : samples) {
    const Index sample = state.extend_factor(point);
    state.projections.col(sample) = state.covariance(state.candidates, sample);
  }
  const Index count = state.sample_count;
  const Eigen::MatrixXf upper = state.factor.topLeftCorner(count, count).transpose().cast<float>();
  upper.triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(state.projections.leftCols(count));
  state.variances = state.prior_variances(state.candidates);
  for (Index sample = 0; sample < count; ++sample)
    state.variances -= state.projections.col(sample).array().square();
}

void GaussianProcess::add_sample(const Point& point) {
  State& state = *state_;
  const Index last = state.extend_factor(point);
  const Eigen::VectorXf row = state.factor.row(last).head(last).cast<float>();
  ArrayXf column = state.covariance(state.candidates, last);
  column.matrix().noalias() -= state.projections.leftCols(last) * row;
  column /= static_cast<float>(state.factor(last, last));
  state.projections.col(last) = column;
  state.variances -= column.square();
}

GaussianProcess::Prediction GaussianProcess::predict(std::span<const double> scores) const {
  const State& state = *state_;
  const Index count = state.sample_count;
  const State::Fit fit = state.fit(scores);
  ArrayXf means = state.prior_means(state.candidates) + static_cast<float>(fit.offset);
  const Eigen::VectorXf coefficients = fit.whitened.cast<float>();
  means.matrix().noalias() += state.projections.leftCols(count) * coefficients;
  return {.means = {means.begin(), means.end()},
          .scale = static_cast<float>(
              std::max(fit.whitened.squaredNorm() / static_cast<double>(count), least_scale)),
          .trend_coefficient = 1 + (state.prior_means(state.samples.topRows(count)) * fit.pulls).sum()};
}

std::vector<float> GaussianProcess::means_at(std::span<const Point> points,
                                             std::span<const double> scores) const {
  const State& state = *state_;
  const State::Fit fit = state.fit(scores);
  const ArrayXXf rows = state.encode(points);
  ArrayXf means = state.prior_means(rows) + static_cast<float>(fit.offset);
  for (Index sample = 0; sample < state.sample_count; ++sample)
    means += fit.pulls[sample] * state.covariance(rows, sample);
  return {means.begin(), means.end()};
}

bool GaussianProcess::beats_average(std::span<const double> scores) const {
  const State& state = *state_;
  const Index count = state.sample_count;
  const MatrixXd inverse_factor = state.factor.topLeftCorner(count, count)
                                      .triangularView<Eigen::Lower>()
                                      .solve(MatrixXd::Identity(count, count));
  // Leave-one-out errors in closed form: each pull over its entry on the diagonal of the inverse covariance.
  const ArrayXd errors =
      state.fit(scores).pulls.cast<double>() / inverse_factor.colwise().squaredNorm().transpose().array();
  const ArrayXd values = to_vector(scores);
  return errors.square().sum() < (values - values.mean()).square().sum();
}

std::span<const float> GaussianProcess::variances() const {
  return {state_->variances.data(), static_cast<std::size_t>(state_->variances.size())};
}

}  // namespace warptune
