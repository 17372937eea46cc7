#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>
#include <warptune/rows.hpp>

#include "kernels/array.hpp"

namespace {

using support::Array;
using support::Numbers;

struct RowCase {
  wt::RowShape shape;
  wt::dtype type = wt::dtype::bf16;
  std::int64_t shift = 0;
  /// Left out, random.
  Numbers x{};
  /// Left out, y is shifted as the others are.
  std::optional<std::int64_t> y_shift{};
};

constexpr float epsilon = 1e-3F;

double mean_of(const Numbers& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// -infinity if all values are.
double log_sum_exp(Numbers values) {
  const double largest = std::ranges::max(values);
  if (largest == -INFINITY) return largest;
  for (double& value : values) value = std::exp(value - largest);
  return largest + std::log(std::accumulate(values.begin(), values.end(), 0.0));
}

/// Checks each kernel's typed call and every candidate against the same in double precision.
class Problem {
 public:
  Problem(wt::Device device, const RowCase& given)
      : stream_(device.stream()),
        given_(given),
        rows_(given.shape.rows),
        width_(given.shape.width),
        x_stride_(given.shape.x_stride.value_or(width_)),
        y_stride_(given.shape.y_stride.value_or(width_)),
        x_(device, given.type, given.x.empty() ? support::draw(rows_ * x_stride_, 1, -3, 5) : given.x,
           given.shift),
        y_(device, given.type, Numbers(rows_ * y_stride_, 77), given.y_shift.value_or(given.shift)),
        weight_(device, given.type, support::draw(width_, 2), given.shift),
        bias_(device, given.type, support::draw(width_, 3), given.shift),
        trace_(__FILE__, __LINE__,
               testing::Message() << rows_ << "x" << width_ << " of " << to_string(given.type)) {}

  std::string softmax() {
    wt::softmax(stream_, x_.memory(), y_.memory(), given_.shape);
    const Numbers wanted = for_rows([](Numbers& row) {
      const double largest = std::ranges::max(row);
      for (double& value : row) value = largest == -INFINITY ? 0 : std::exp(value - largest);
      const double sum = std::accumulate(row.begin(), row.end(), 0.0);
      for (double& value : row) value = sum == 0 ? 0 : value / sum;
    });
    return check(wt::tune_softmax(stream_, x_.memory(), y_.memory(), given_.shape), wanted, 4e-8,
                 [&](const wt::Config& config) {
                   wt::softmax_kernel(given_.type)
                       .launch(config, stream_, x_.memory(), y_.memory(), rows_, width_, x_stride_,
                               y_stride_);
                 });
  }

  std::string layer_norm(double absolute = 1e-5) {
    wt::layer_norm(stream_, x_.memory(), weight_.memory(), bias_.memory(), y_.memory(), given_.shape,
                   epsilon);
    const Numbers wanted = for_rows([&](Numbers& row) {
      const double mean = mean_of(row);
      for (double& value : row) value -= mean;
      normalise(row);
      std::ranges::transform(row, bias_.values(), row.begin(), std::plus());
    });
    return check(wt::tune_layer_norm(stream_, x_.memory(), weight_.memory(), bias_.memory(), y_.memory(),
                                     given_.shape, epsilon),
                 wanted, absolute, [&](const wt::Config& config) {
                   wt::layer_norm_kernel(given_.type)
                       .launch(config, stream_, x_.memory(), weight_.memory(), bias_.memory(), y_.memory(),
                               rows_, width_, epsilon, x_stride_, y_stride_);
                 });
  }

  std::string rms_norm() {
    wt::rms_norm(stream_, x_.memory(), weight_.memory(), y_.memory(), given_.shape, epsilon);
    return check(
        wt::tune_rms_norm(stream_, x_.memory(), weight_.memory(), y_.memory(), given_.shape, epsilon),
        for_rows([&](Numbers& row) { normalise(row); }), 4e-8, [&](const wt::Config& config) {
          wt::rms_norm_kernel(given_.type)
              .launch(config, stream_, x_.memory(), weight_.memory(), y_.memory(), rows_, width_, epsilon,
                      x_stride_, y_stride_);
        });
  }

  /// Left out, the labels are random.
  void cross_entropy(Numbers chosen = {}) {
    if (chosen.empty()) chosen = support::draw(rows_, 4, 0, static_cast<double>(width_));
    for (double& label : chosen) label = std::floor(label);
    const Array labels(stream_.device(), wt::dtype::i64, chosen);
    Array loss(stream_.device(), wt::dtype::f32, Numbers(rows_, 77));
    Numbers wanted(rows_);
    for (std::int64_t index = 0; index < rows_; ++index) {
      const auto label = static_cast<std::int64_t>(chosen[index]);
      if (label != -7)
        wanted[index] = label >= 0 && label < width_ ? log_sum_exp(row(index)) - row(index)[label] : NAN;
    }
    wt::cross_entropy(stream_, x_.memory(), labels.memory(), loss.memory(), given_.shape, -7);
    EXPECT_TRUE(loss.holds(wanted, 1e-6, 1e-5));
    const wt::Result tuned =
        wt::tune_cross_entropy(stream_, x_.memory(), labels.memory(), loss.memory(), given_.shape, -7);
    if (tuned.candidates.empty()) return;
    const auto launch = [&](const wt::Config& config) {
      wt::cross_entropy_kernel(given_.type)
          .launch(config, stream_, x_.memory(), labels.memory(), loss.memory(), rows_, width_, -7, x_stride_);
    };
    support::expect_all_candidates(tuned, loss, launch, wanted, 1e-6, 1e-5);
  }

 private:
  [[nodiscard]] Numbers row(std::int64_t index) const {
    const auto first = x_.values().begin() + (index * x_stride_);
    return {first, first + width_};
  }

  [[nodiscard]] Numbers for_rows(const std::function<void(Numbers&)>& change) const {
    Numbers wanted = y_.values();
    for (std::int64_t index = 0; index < rows_ && width_ > 0; ++index) {
      Numbers values = row(index);
      change(values);
      std::ranges::copy(values, wanted.begin() + (index * y_stride_));
    }
    return wanted;
  }

  void normalise(Numbers& row) const {
    const double root = std::sqrt(
        (std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / static_cast<double>(width_)) +
        epsilon);
    std::ranges::transform(row, weight_.values(), row.begin(),
                           [&](double value, double weight) { return value / root * weight; });
  }

  /// Returns the implementation.
  std::string check(const wt::Result& tuned, const Numbers& wanted, double absolute,
                    const std::function<void(const wt::Config&)>& launch) {
    const double relative = support::rounding_of(given_.type) + 1e-5;
    EXPECT_TRUE(y_.holds(wanted, relative, absolute));
    // A single valid configuration is not tuned.
    if (!tuned.candidates.empty())
      support::expect_all_candidates(tuned, y_, launch, wanted, relative, absolute);
    return tuned.implementation;
  }

  wt::Stream stream_;
  RowCase given_;
  std::int64_t rows_;
  std::int64_t width_;
  std::int64_t x_stride_;
  std::int64_t y_stride_;
  Array x_;
  Array y_;
  Array weight_;
  Array bias_;
  testing::ScopedTrace trace_;
};

class Rows : public support::DeviceTest {
 protected:
  /// Every type, length of run and implementation, with tiny and ragged sizes.
  static std::vector<RowCase> cases() {
    using enum wt::dtype;
    std::vector<RowCase> all{
        {{131, 1}, f32},   {{37, 1000}, bf16}, {{5, 1000, 1008, 1016}, bf16},
        {{0, 1000}, bf16}, {{3, 20002}, f16},  {{2, device().is_cpu() ? 33001 : 270001}, f32, 1}};
    if (device().is_cpu()) return all;
    all.insert(all.end(), {{{301, 100}, f16},
                           {{9, 777}, bf16, 1},
                           {{9, 12296}, bf16},
                           {{3, 50257}, bf16},
                           {{2, 151936}, bf16},
                           {{3, 131072}, f32},
                           {{3, 131064, 131072, 131080}, bf16}});
    return all;
  }
};

TEST_P(Rows, SoftmaxIsRight) {
  for (const RowCase& each : cases()) Problem(device(), each).softmax();
}

TEST_P(Rows, LayerNormIsRight) {
  for (const RowCase& each : cases()) Problem(device(), each).layer_norm();
}

TEST_P(Rows, RmsNormIsRight) {
  std::set<std::string> implementations;
  for (const RowCase& each : cases()) {
    const std::string implementation = Problem(device(), each).rms_norm();
    implementations.insert(implementation);
    if (each.shape.width <= 131072 && device().info().arch.starts_with("sm_90")) {
      EXPECT_NE(implementation, "twice");
    }
  }
  // Turing's shared memory holds none of the rows that are too wide for registers.
  if (device().info().arch == "sm_75") implementations.insert("shared");
  EXPECT_THAT(implementations, testing::ElementsAre("registers", "shared", "twice"));
}

TEST_P(Rows, CrossEntropyIsRight) {
  for (const RowCase& each : cases()) Problem(device(), each).cross_entropy();
  Problem(device(), {{5, 8}}).cross_entropy({-7, -1, 8, 7, 0x1p40});
}

// An odd stride gives the rows heads and tails of every length. The gaps hold NaNs, which no result may show.
TEST_P(Rows, TakeEveryHeadAndTail) {
  using enum wt::dtype;
  const std::vector<RowCase> ragged{{{67, 253, 255, 263}, bf16, 3},
                                    {.shape = {35, 509, 511, 510}, .type = f32, .shift = 1, .y_shift = 2},
                                    {{65, 5131, 5133, 5133}, f16, 5},
                                    {.shape = {18, 8191, 8192, 8191}, .type = bf16, .y_shift = 1},
                                    {{17, device().is_cpu() ? 4099 : 32767}, f32}};
  for (RowCase each : ragged) {
    const std::int64_t stride = each.shape.x_stride.value_or(each.shape.width);
    each.x = support::draw(each.shape.rows * stride, 6, -3, 5);
    for (std::int64_t row = 0; row < each.shape.rows; ++row)
      std::fill_n(each.x.begin() + (row * stride) + each.shape.width, stride - each.shape.width, NAN);
    Problem(device(), each).softmax();
    Problem(device(), each).layer_norm();
    Problem(device(), each).cross_entropy();
  }
}

TEST_P(Rows, EveryCandidateWorksInPlaceOnOddRowsWithoutAWeight) {
  for (const std::int64_t width : {1001, 8189}) {
    constexpr std::int64_t rows = 19;
    Array x(device(), wt::dtype::bf16, support::draw(rows * width, 7), 1);
    Numbers wanted = x.values();
    for (auto first = wanted.begin(); first != wanted.end(); first += width) {
      const double squares = std::inner_product(first, first + width, first, 0.0);
      const double root = std::sqrt((squares / static_cast<double>(width)) + epsilon);
      std::for_each_n(first, width, [&](double& value) { value /= root; });
    }
    const wt::Result tuned =
        wt::tune_rms_norm(stream(), x.memory(), nullptr, x.memory(), {rows, width}, epsilon);
    EXPECT_TRUE(
        std::ranges::any_of(tuned.candidates, [](const auto& each) { return each.config["ROTATE"] == 1; }));
    const auto launch = [&](const wt::Config& config) {
      wt::rms_norm_kernel(wt::dtype::bf16)
          .launch(config, stream(), x.memory(), nullptr, x.memory(), rows, width, epsilon, width, width);
    };
    support::expect_all_candidates(tuned, x, launch, wanted, support::rounding_of(wt::dtype::bf16) + 1e-5);
  }
}

TEST_P(Rows, SoftmaxAndCrossEntropyTakeMaskedRowsAndExtremeValues) {
  for (const std::int64_t width : {8, 8191, 20000}) {
    Numbers x(6 * width, -INFINITY);
    x[(2 * width) - 1] = -3e38;
    x[2 * width] = x[(3 * width) - 1] = 3e38;
    std::fill_n(&x[3 * width], width, -1e4);
    x[(4 * width) + 1] = 1e4;
    x[(4 * width) + 2] = -1e4;
    x[5 * width] = 1;
    x[(6 * width) - 1] = NAN;
    Problem problem(device(), {.shape = {6, width}, .x = x});
    problem.softmax();
    problem.cross_entropy({0, static_cast<double>(width - 1), -7, 3, 2, 0});
  }
}

TEST_P(Rows, LayerNormTakesALargeMeanAndAConstantRow) {
  for (const std::int64_t width : {1000, 20000}) {
    Numbers x = support::draw(2 * width, 5, 999, 1001);
    std::fill_n(x.begin(), width, 1234.567);
    Problem(device(), {.shape = {2, width}, .type = wt::dtype::f32, .x = x}).layer_norm(5e-4);
  }
}

TEST_P(Rows, WorkInPlaceAndWithoutWeights) {
  const Array x(device(), wt::dtype::f32, {1, 3, -2, 2});
  wt::layer_norm(stream(), x.memory(), nullptr, nullptr, x.memory(), {2, 2}, 0);
  EXPECT_TRUE(x.holds({-1, 1, -1, 1}, 1e-6));
  wt::softmax(stream(), x.memory(), x.memory(), {4, 0});
  EXPECT_TRUE(x.holds({-1, 1, -1, 1}, 1e-6));
}

TEST_P(Rows, RefuseWhatDoesNotFit) {
  const wt::Buffer<float> x(device(), 64);
  EXPECT_ERROR(ArgumentError, wt::softmax(stream(), x, x, {8, 9}), "softmax", "needs 288 bytes");
  EXPECT_ERROR(ArgumentError, wt::softmax(stream(), x, x, {8, 8, 7}), "stride cannot be less");
  EXPECT_ERROR(ArgumentError, wt::softmax(stream(), wt::Buffer<double>(device(), 64), x, {8, 8}),
               "bf16, f16 or f32");
  EXPECT_ERROR(ArgumentError, wt::rms_norm(stream(), x, x.span(0, 7), x, {8, 8}), "weight", "needs 32 bytes");
  EXPECT_ERROR(ArgumentError, wt::rms_norm(stream(), x, x, nullptr, {8, 8}), "rms_norm", "null");
  EXPECT_ERROR(ArgumentError, wt::cross_entropy(stream(), x, wt::Buffer<int>(device(), 16), x, {8, 8}),
               "labels");
}

TEST_P(Rows, AConfigurationFromBeforeTheSpaceGrewStillLaunches) {
  const Array x(device(), wt::dtype::bf16, Numbers(4 * 64, 3));
  const Array y(device(), wt::dtype::bf16, Numbers(4 * 64));
  const wt::Kernel softmax = wt::softmax_kernel(wt::dtype::bf16);
  softmax.launch({{"num_warps", 4}, {"ROWS", 32}, {"TURNS", 1}}, stream(), x.memory(), y.memory(), 4, 64);
  EXPECT_TRUE(y.holds(Numbers(4 * 64, 1.0 / 64), 0));
  EXPECT_ERROR(OptionError, softmax.launch({{"ROWS", 32}}, stream(), x.memory(), y.memory(), 4, 64),
               "gives no value for num_warps");
}

ON_EACH_DEVICE(Rows);

}  // namespace
