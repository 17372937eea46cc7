#include <cmath>
#include <random>
#include <warptune/gemm.hpp>
#include <warptune/shipped.hpp>

#include "support/fixtures.hpp"

namespace {

/// Matrices of small integers, whose products are exact in fp32, so that one wrong term shows.
template <class T>
class Problem {
 public:
  /// `shift` moves each matrix off its alignment.
  Problem(wt::Device device, wt::GemmShape shape, std::size_t shift = 0)
      : shape_(shape),
        shift_(shift),
        host_a_(draw(shape.m * shape.k, 1)),
        host_b_(draw(shape.n * shape.k, 2)),
        a_(device, converted(host_a_)),
        b_(device, converted(host_b_)),
        c_(device, shift + (shape.m * shape.n) + margin) {}

  /// `run` takes a, b, c and the shape.
  template <class Run>
  testing::AssertionResult check(Run run) {
    const T untouched = 12345;
    c_.from_host(std::vector<T>(c_.size(), untouched));
    run(a_.span(shift_, shape_.m * shape_.k), b_.span(shift_, shape_.n * shape_.k),
        c_.span(shift_, shape_.m * shape_.n), shape_);
    if (wanted_.empty()) find_wanted(untouched);
    const std::vector<T> got = c_.to_host();
    for (std::size_t index = 0; index < got.size(); ++index) {
      if (got[index].bits == wanted_[index].bits || got[index] == wanted_[index]) continue;
      return testing::AssertionFailure() << shape_.m << "x" << shape_.n << "x" << shape_.k << ": [" << index
                                         << "] is " << float{got[index]} << ", not " << float{wanted_[index]};
    }
    return testing::AssertionSuccess();
  }

 private:
  static constexpr std::size_t margin = 64;

  [[nodiscard]] std::vector<int> draw(std::int64_t count, unsigned seed) const {
    std::mt19937 random(seed);
    std::vector<int> values(shift_ + count);
    for (int& value : values) value = static_cast<int>(random() % 9) - 4;
    return values;
  }

  static std::vector<T> converted(const std::vector<int>& values) {
    std::vector<T> result(values.size());
    std::ranges::transform(values, result.begin(), [](int value) { return T(static_cast<float>(value)); });
    return result;
  }

  void find_wanted(T untouched) {
    wanted_.assign(c_.size(), untouched);
    for (std::int64_t index = 0; index < shape_.m * shape_.n; ++index) {
      const int* row = host_a_.data() + shift_ + (index / shape_.n * shape_.k);
      const int* column = host_b_.data() + shift_ + (index % shape_.n * shape_.k);
      int sum = 0;
      for (std::int64_t k = 0; k < shape_.k; ++k) sum += row[k] * column[k];
      wanted_[shift_ + index] = static_cast<float>(sum);
    }
  }

  wt::GemmShape shape_;
  std::size_t shift_;
  std::vector<int> host_a_;
  std::vector<int> host_b_;
  std::vector<T> wanted_;
  wt::Buffer<T> a_;
  wt::Buffer<T> b_;
  wt::Buffer<T> c_;
};

class Gemm : public support::DeviceTest {
 protected:
  template <class T>
  static void check_shapes() {
    const auto run = [](auto a, auto b, auto c, const wt::GemmShape& shape) {
      wt::gemm(stream(), a, b, c, shape);
    };
    for (const wt::GemmShape& shape : std::vector<wt::GemmShape>{{1, 1, 1},
                                                                 {1, 8, 8},
                                                                 {129, 72, 200},
                                                                 {67, 131, 33},
                                                                 {256, 256, 64},
                                                                 {5, 16, 0},
                                                                 {0, 8, 8},
                                                                 {3, 0, 8}}) {
      EXPECT_TRUE(Problem<T>(device(), shape).check(run));
    }
    EXPECT_TRUE(Problem<T>(device(), {64, 64, 64}, 1).check(run));
  }
};

TEST_P(Gemm, Bfloat16IsRightOnRaggedTinyEmptyAndUnalignedShapes) { check_shapes<wt::bfloat16>(); }

TEST_P(Gemm, Float16IsRightOnRaggedTinyEmptyAndUnalignedShapes) { check_shapes<wt::float16>(); }

TEST_P(Gemm, RefusesBuffersThatDoNotFit) {
  const wt::Buffer<wt::bfloat16> x(device(), 64);
  EXPECT_ERROR(ArgumentError, wt::gemm(stream(), x, x, x, {8, 8, 16}), "gemm", "needs 256 bytes", "has 128");
  EXPECT_ERROR(ArgumentError, wt::gemm(stream(), wt::Buffer<wt::float16>(device(), 64), x, x, {8, 8, 8}),
               "cannot point to __half");
  EXPECT_ERROR(ArgumentError, wt::gemm(stream(), x, x, wt::Buffer<float>(device(), 64), {8, 8, 8}),
               "bf16 or f16");
  EXPECT_ERROR(ArgumentError, wt::gemm(stream(), x, x, x, {-1, 8, 8}), "negative");
}

ON_EACH_DEVICE(Gemm);

using HopperGemm = support::HopperTest;

TEST_F(HopperGemm, EveryConfigurationIsRight) {
  const wt::Kernel kernel = wt::gemm_kernel(wt::dtype::bf16);
  // More tiles than blocks, more steps than stages, and edges in every direction.
  for (const wt::GemmShape& shape :
       std::vector<wt::GemmShape>{{2305, 2312, 72}, {130, 264, 1608}, {1, 8, 8}}) {
    Problem<wt::bfloat16> problem(device(), shape);
    wt::Result result;
    EXPECT_TRUE(problem.check([&](auto a, auto b, auto c, auto) {
      result = wt::tune_gemm(stream(), a, b, c, shape);
      wt::gemm(stream(), a, b, c, shape);
    }));
    EXPECT_EQ(result.implementation, "hopper");
    EXPECT_EQ(result.candidates.size(), 32);
    for (const wt::Measurement& each : result.candidates) {
      EXPECT_TRUE(problem.check([&](auto a, auto b, auto c, auto) {
        kernel.launch(each.config, stream(), a, b, c, shape.m, shape.n, shape.k);
      })) << each.config.to_string();
    }
  }
}

TEST(GemmCode, KeepsItsSumsInRegistersAndItsProductsAsynchronous) {
  for (const wt::dtype type : {wt::dtype::bf16, wt::dtype::f16}) {
    const wt::Binary binary = wt::shipped("gemm").define({{"TYPE", type}}).kernel().compile("sm_90a").front();
    EXPECT_THAT(binary.ptx, testing::HasSubstr("wgmma.mma_async.sync.aligned.m64n256k16.f32." +
                                               std::string(to_string(type))));
    EXPECT_THAT(binary.log, testing::HasSubstr(" 0 bytes stack frame"));
    EXPECT_THAT(binary.log, testing::Not(testing::HasSubstr("C75")));
  }
  EXPECT_EQ(wt::shipped("gemm").kernel().compile("sm_80").front().signature.name, "gemm_portable");
}

}  // namespace
