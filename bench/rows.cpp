// The row kernels, tuned, beside a copy that moves as many bytes.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <warptune/rows.hpp>

#include "comparison.hpp"
#include "harness.hpp"
#include "support/raw_driver.hpp"

namespace bench {
namespace {

using Matrix = wt::Buffer<wt::bfloat16>;
using Row = std::vector<double>;

constexpr auto shapes = std::to_array<wt::RowShape>({{131072, 1024},
                                                     {32768, 4096},
                                                     {8192, 16384},
                                                     {1024, 131072},
                                                     // Odd widths.
                                                     {4096, 50257},
                                                     {4096, 32001},
                                                     {32768, 4099},
                                                     // Few rows.
                                                     {8, 128256},
                                                     {1, 151936},
                                                     {16, 50257}});
constexpr int rows_checked = 8;
constexpr double epsilon = 1e-5;

template <class T>
Row download(const wt::Buffer<T>& buffer, std::int64_t first, std::int64_t count) {
  std::vector<T> host(count);
  buffer.device().synchronize();
  RAW_CALL(cuMemcpyDtoH, host.data(), reinterpret_cast<CUdeviceptr>(buffer.data() + first),
           count * sizeof(T));
  return {host.begin(), host.end()};
}

/// The driver's copy, and a kernel's with blocks of several sizes.
std::vector<Launch> copies(wt::Stream stream, const void* from, void* to, std::int64_t bytes) {
  std::vector<Launch> ways{[=] {
    RAW_CALL(cuMemcpyDtoDAsync, reinterpret_cast<CUdeviceptr>(to), reinterpret_cast<CUdeviceptr>(from), bytes,
             stream.native());
  }};
  for (const int warps : {4, 8, 16}) {
    const wt::Kernel copy(R"(__global__ void copy(const uint4* from, uint4* to, int64_t n) {
          const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
          if (i < n) to[i] = from[i]; })",
                          {.num_warps = warps, .grid = {"cdiv(n, 32 * num_warps)"}});
    ways.emplace_back([=] { copy(stream, from, to, bytes / 16); });
  }
  return ways;
}

double mean_of(const Row& row, const std::function<double(double)>& term) {
  return std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(), term) /
         static_cast<double>(row.size());
}

double log_sum_exp(const Row& x) {
  return std::log(mean_of(x, [](double value) { return std::exp(value); }) * static_cast<double>(x.size()));
}

class RowCase {
 public:
  RowCase(benchmark::State& state, wt::Device device, const wt::RowShape& shape)
      : state_(state),
        shape_(shape),
        comparison_(device),
        x_(comparison_.random<wt::bfloat16>(shape.rows * shape.width)),
        y_(device, x_.size()),
        weight_(comparison_.random<wt::bfloat16>(shape.width)),
        bias_(comparison_.random<wt::bfloat16>(shape.width)) {}

  void softmax() {
    run(
        wt::tune_softmax(stream(), x_, y_, shape_), [&] { wt::softmax(stream(), x_, y_, shape_); }, y_, 2,
        [](Row x, std::int64_t) {
          const double total = log_sum_exp(x);
          for (double& value : x) value = std::exp(value - total);
          return x;
        });
  }

  void layer_norm() {
    run(
        wt::tune_layer_norm(stream(), x_, weight_, bias_, y_, shape_),
        [&] { wt::layer_norm(stream(), x_, weight_, bias_, y_, shape_); }, y_, 2,
        [&](const Row& x, std::int64_t) {
          return normalised(x, mean_of(x, [](double value) { return value; }),
                            download(bias_, 0, shape_.width));
        });
  }

  void rms_norm() {
    run(
        wt::tune_rms_norm(stream(), x_, weight_, y_, shape_),
        [&] { wt::rms_norm(stream(), x_, weight_, y_, shape_); }, y_, 2,
        [&](const Row& x, std::int64_t) { return normalised(x, 0, Row(x.size())); });
  }

  void cross_entropy() {
    std::vector<std::int64_t> chosen(shape_.rows);
    std::minstd_rand random(std::random_device{}());
    for (std::int64_t& label : chosen) label = static_cast<std::int64_t>(random()) % shape_.width;
    const wt::Buffer labels(x_.device(), chosen);
    const wt::Buffer<float> loss(x_.device(), shape_.rows);
    run(
        wt::tune_cross_entropy(stream(), x_, labels, loss, shape_),
        [&] { wt::cross_entropy(stream(), x_, labels, loss, shape_); }, loss, 1,
        [&](const Row& x, std::int64_t row) { return Row{log_sum_exp(x) - x[chosen[row]]}; });
  }

 private:
  [[nodiscard]] wt::Stream stream() const { return comparison_.stream(); }

  [[nodiscard]] Row normalised(Row x, double mean, const Row& bias) const {
    const double deviation =
        std::sqrt(mean_of(x, [&](double value) { return (value - mean) * (value - mean); }) + epsilon);
    const Row weight = download(weight_, 0, shape_.width);
    for (std::size_t index = 0; index < x.size(); ++index)
      x[index] = ((x[index] - mean) / deviation * weight[index]) + bias[index];
    return x;
  }

  /// The kernel moves x's bytes `passes` times. `expected` gives the output of a row.
  template <class T>
  void run(const wt::Result& tuned, const Launch& ours, const wt::Buffer<T>& out, int passes,
           const std::function<Row(const Row&, std::int64_t)>& expected) {
    ours();
    for (int sample = 0; sample < rows_checked; ++sample) {
      const std::int64_t row = (shape_.rows - 1) * sample / (rows_checked - 1);
      const Row wanted = expected(download(x_, row * shape_.width, shape_.width), row);
      const double slack = 1e-3 * mean_of(wanted, [](double value) { return std::fabs(value); });
      const auto is_close = [&](double got, double right) {
        return std::fabs(got - right) <= slack + (0.005 * std::fabs(right));
      };
      if (!std::ranges::equal(download(out, row * std::ssize(wanted), std::ssize(wanted)), wanted, is_close))
        throw std::runtime_error("row " + std::to_string(row) + " differs from the host's");
    }
    const auto bytes = static_cast<std::int64_t>(passes * x_.size() * sizeof(wt::bfloat16));
    comparison_.report(state_, tuned, ours,
                       comparison_.fastest(copies(stream(), x_.data(), y_.data(), bytes / 2)), "gb_s",
                       1e-3 * static_cast<double>(bytes));
  }

  benchmark::State& state_;
  wt::RowShape shape_;
  Comparison comparison_;
  Matrix x_;
  Matrix y_;
  Matrix weight_;
  Matrix bias_;
};

}  // namespace

void add_row_families() {
  for (const auto& family : {std::pair{"softmax", &RowCase::softmax},
                             {"layer_norm", &RowCase::layer_norm},
                             {"rms_norm", &RowCase::rms_norm},
                             {"cross_entropy", &RowCase::cross_entropy}}) {
    for (const wt::RowShape& shape : shapes) {
      add_gpu_case(family.first + ("/" + shape_name({shape.rows, shape.width})), Comparison::iterations,
                   [=](benchmark::State& state, wt::Device device) {
                     (RowCase(state, device, shape).*family.second)();
                   });
    }
  }
}

}  // namespace bench
