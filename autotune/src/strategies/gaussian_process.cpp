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
  /// For each feature, the logarithm of its weight over its usual weight.
  ArrayXd log_factors;
  /// A row for each point and a column for each feature.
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
    ArrayXXf rows(std::ssize(points), std::ssize(features));
    for (Index row = 0; row < rows.rows(); ++row) {
      for (Index column = 0; column < rows.cols(); ++column) {
        rows(row, column) = features[column].levels[points[row][features[column].dimension]];
      }
    }
    return rows;
  }

  [[nodiscard]] ArrayXf covariance(const Eigen::Ref<const ArrayXXf>& rows, Index sample) const {
    ArrayXf squared = ArrayXf::Zero(rows.rows());
    for (Index column = 0; column < rows.cols(); ++column) {
      squared += static_cast<float>(5 * weight(column)) *
                 (rows.col(column) - samples(sample, column)).square().min(1.0F);
    }
    return matern<ArrayXf>(squared.sqrt());
  }

  /// Appends a sample to the factor, and returns its index.
  Index extend_factor(const Point& point) {
    const Index last = sample_count++;
    samples.row(last) = encode({&point, 1});
    const VectorXd row = factor.topLeftCorner(last, last)
                             .triangularView<Eigen::Lower>()
                             .solve(covariance(samples.topRows(last), last).cast<double>().matrix());
    factor.row(last).head(last) = row;
    factor(last, last) = std::sqrt(std::max(1 + noise - row.squaredNorm(), noise));
    return last;
  }

  /// Of the log posterior of `log_factors`, with the mean and the scale at their likeliest.
  [[nodiscard]] ArrayXd gradient(const std::vector<ArrayXXd>& gaps, const VectorXd& scores) const {
    const Index count = scores.size();
    ArrayXXd reach = ArrayXXd::Zero(count, count);
    for (Index feature = 0; feature < log_factors.size(); ++feature)
      reach += 5 * weight(feature) * gaps[feature];
    reach = reach.sqrt();
    const MatrixXd identity = MatrixXd::Identity(count, count);
    const MatrixXd inverse = (matern(reach).matrix() + noise * identity).llt().solve(identity);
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

GaussianProcess::GaussianProcess(std::vector<Feature> features) : state_(std::make_unique<State>()) {
  state_->log_factors = ArrayXd::Zero(std::ssize(features));
  state_->features = std::move(features);
}

GaussianProcess::~GaussianProcess() = default;

void GaussianProcess::learn_weights(std::span<const Point> points, std::span<const double> scores) {
  State& state = *state_;
  const ArrayXXf rows = state.encode(points);
  std::vector<ArrayXXd> gaps;
  gaps.reserve(state.features.size());
  for (Index column = 0; column < rows.cols(); ++column) {
    const ArrayXXd levels = rows.col(column).cast<double>().replicate(1, rows.rows());
    gaps.emplace_back((levels - levels.transpose()).square().min(1.0));
  }
  // Resilient propagation: it follows only the gradient's signs, so it needs no line search.
  ArrayXd steps = ArrayXd::Constant(rows.cols(), 0.3);
  ArrayXd previous = ArrayXd::Zero(rows.cols());
  for (int step = 0; step < learning_steps; ++step) {
    const ArrayXd signs = state.gradient(gaps, to_vector(scores)).sign();
    steps = (signs * previous < 0).select(steps * 0.5, steps * 1.1);
    state.log_factors += signs * steps;
    previous = signs;
  }
}

void GaussianProcess::reset(std::span<const Point> candidates, std::span<const Point> samples,
                            std::size_t capacity) {
  State& state = *state_;
  const auto room = static_cast<Index>(capacity);
  state.candidates = state.encode(candidates);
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
  state.variances.setOnes(state.candidates.rows());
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
  const auto lower = state.factor.topLeftCorner(count, count).triangularView<Eigen::Lower>();
  const VectorXd ones = lower.solve(VectorXd::Ones(count));
  VectorXd whitened = lower.solve(to_vector(scores));
  // Samples crowd where scores are good, so their plain average would flatter the rest of the space.
  const double mean = ones.dot(whitened) / ones.squaredNorm();
  whitened -= mean * ones;

  Prediction prediction{.means = std::vector<float>(state.candidates.rows(), static_cast<float>(mean)),
                        .scale = static_cast<float>(
                            std::max(whitened.squaredNorm() / static_cast<double>(count), least_scale))};
  const Eigen::VectorXf coefficients = whitened.cast<float>();
  Eigen::Map<Eigen::VectorXf>(prediction.means.data(), state.candidates.rows()).noalias() +=
      state.projections.leftCols(count) * coefficients;
  return prediction;
}

std::span<const float> GaussianProcess::variances() const {
  return {state_->variances.data(), static_cast<std::size_t>(state_->variances.size())};
}

}  // namespace warptune
