// The tile library's examples, tuned on their specs' shapes and checked against the host.

#include <cmath>
#include <cstring>

#include "kernels/array.hpp"

namespace {

using support::Numbers;

class TileExamples : public support::DeviceTest {
 protected:
  /// Every candidate has agreed with the one that ran.
  void run(const std::string& name) {
    const wt::Spec spec = wt::Spec::load(wt::data_folder() / "examples/tiles" / (name + ".toml"));
    const wt::Kernel kernel = spec.kernel();
    shape = spec.shapes.front();
    workload_ = std::make_unique<wt::Workload>(spec, kernel.signature(device()), device(), shape);
    const wt::Result result = kernel.tune(workload_->call());
    EXPECT_EQ(std::tuple(result.checked, result.rejected.size()), std::tuple(wt::Check::consensus, 0));
    kernel(workload_->call());
  }

  [[nodiscard]] Numbers read(const std::string& buffer) const {
    const wt::HostArray array = workload_->read(buffer).converted(wt::dtype::f64);
    Numbers values(array.size());
    std::memcpy(values.data(), array.bytes.data(), array.bytes.size());
    return values;
  }

  wt::Config shape;

 private:
  std::unique_ptr<wt::Workload> workload_;
};

TEST_P(TileExamples, VectorAdd) {
  run("vector_add");
  Numbers sums = read("x");
  std::ranges::transform(sums, read("y"), sums.begin(), std::plus());
  EXPECT_THAT(read("z"), testing::Pointwise(testing::DoubleNear(2e-7), sums));
}

TEST_P(TileExamples, Softmax) {
  run("softmax");
  Numbers wanted = read("x");
  const std::int64_t columns = shape["columns"];
  for (auto row = wanted.begin(); row != wanted.end(); row += columns) {
    double sum = 0;
    for (double& value : std::span(row, columns)) sum += value = std::exp(value);
    for (double& value : std::span(row, columns)) value /= sum;
  }
  EXPECT_THAT(read("y"), testing::Pointwise(testing::DoubleNear(1e-8), wanted));
}

TEST_P(TileExamples, GemmInUnderSixtyLines) {
  run("gemm");
  const Numbers a = read("a");
  const Numbers b = read("b");
  const std::int64_t n = shape["N"];
  const std::int64_t k = shape["K"];
  Numbers wanted(a.size() / k * n);
  for (std::int64_t index = 0; index < std::ssize(wanted) * k; ++index)
    wanted[index / k] += a[(index / k / n * k) + (index % k)] * b[(index / k % n * k) + (index % k)];
  EXPECT_THAT(read("c"), testing::Pointwise(testing::DoubleNear(0.04), wanted));
  EXPECT_LT(std::ranges::count(support::read_text(wt::data_folder() / "examples/tiles/gemm.cu"), '\n'), 60);
}

ON_EACH_DEVICE(TileExamples);

}  // namespace
