// With default tolerances, each planted mistake in data/checks is rejected, and no version that only rounds
// differently is.

#include <random>

#include "policy/script.hpp"

namespace {

struct Family {
  std::string name;
  int rows;
  int columns;
  int depth;
  /// The rows and columns of a, b and c.
  std::array<std::pair<int, int>, 3> inputs;
  bool has_a_thread_for_each_row;
  /// The first five are right.
  int versions;
};

constexpr int right_versions = 5;

enum class Data : std::uint8_t { normal, masked, outliers };

struct Problem {
  const void* a;
  const void* b;
  const void* c;
  void* out;
  int rows;
  int columns;
  int depth;
  float fill;
};

class PlantedMistakes : public support::DeviceTest {
 protected:
  static void expect_verdicts(const Family& family) {
    expect_verdicts<float>(family);
    expect_verdicts<wt::float16>(family);
    expect_verdicts<wt::bfloat16>(family);
  }

 private:
  /// A few rows and a few columns are multiplied by the factors.
  template <class T>
  static wt::Buffer<T> normal(std::pair<int, int> shape, float row_factor, float column_factor,
                              std::mt19937& random) {
    std::normal_distribution<float> draw;
    std::vector<T> values;
    for (int index = 0; index < shape.first * shape.second; ++index) {
      const float factor = (index / shape.second % 29 == 12 ? row_factor : 1) *
                           (index % shape.second % 23 == 5 ? column_factor : 1);
      values.push_back(T(factor * draw(random)));
    }
    return {device(), values};
  }

  template <class T>
  static void expect_verdicts(const Family& family) {
    std::vector<wt::Value> versions;
    versions.reserve(family.versions);
    for (int version = 0; version < family.versions; ++version)
      versions.emplace_back("Version{" + std::to_string(version) + "}");
    const wt::Source source = wt::read(wt::data_folder() / "test-data/checks" / (family.name + ".cu"));
    const wt::Options options{
        .name = "candidate",
        .defines = {{"TYPE", wt::dtype_of<T>}},
        .space = wt::Space{}.tune("VERSION", versions),
        .grid = {wt::cdiv(family.rows * (family.has_a_thread_for_each_row ? 1 : family.columns), 128)},
        .clear_l2 = false,
        .retune = true};
    for (const Data data : {Data::normal, Data::masked, Data::outliers}) {
      std::mt19937 random(GTEST_FLAG_GET(random_seed));  // --gtest_random_seed draws other data.
      const bool is_attention = family.name == "attention";
      const auto factor = [&](float large) { return data == Data::outliers ? large : 1; };
      const auto a = normal<T>(family.inputs[0], factor(is_attention ? 4 : 25), 1, random);
      const auto b = normal<T>(family.inputs[1], 1, factor(is_attention ? 1 : 25), random);
      const auto c = normal<T>(family.inputs[2], 1, factor(100), random);
      const float fill = data != Data::masked ? 0 : (std::is_same_v<T, wt::float16> ? -1e4F : -1e9F);
      const wt::Buffer<T> out = normal<T>({family.rows, family.columns}, 1e3, 1, random);
      const Problem problem{a.data(),    b.data(),       c.data(),     out.data(),
                            family.rows, family.columns, family.depth, fill};
      const auto tune = [&](const wt::Reference& reference, const std::string& start) {
        wt::Options own = options;
        own.reference = reference;
        support::Script script;
        script.time_us = [&](const wt::Config& config) {
          return config["VERSION"] == versions[0] ? 10 : 100;
        };
        const wt::Result result = script.direct(wt::Kernel(source, own))
                                      .tune(stream(), problem, wt::Hint{"p.a", a}, wt::Hint{"p.b", b},
                                            wt::Hint{"p.c", c}, wt::Hint{"p.out", out});
        std::string verdicts(family.versions, '?');
        std::string details;
        const auto number = [](const auto& each) {
          return std::stoi(each.config["VERSION"].to_string().substr(8));
        };
        for (const wt::Measurement& each : result.candidates) verdicts[number(each)] = '+';
        for (const wt::Rejection& each : result.rejected) {
          verdicts[number(each)] = each.reason == wt::Reason::wrong ? '-' : '!';
          if (number(each) < right_versions || each.reason != wt::Reason::wrong)
            details += each.detail + "\n";
        }
        EXPECT_EQ(verdicts,
                  std::string(right_versions, '+') + std::string(family.versions - right_versions, '-'))
            << to_string(wt::dtype_of<T>) << ", data " << static_cast<int>(data) << ", " << start
            << (reference.empty() ? ", by consensus\n" : "\n") << details;
      };
      tune("exact", "on garbage");
      tune({}, "on garbage");
      wt::Kernel(source, options).launch({{"VERSION", versions[1]}}, stream(), problem);
      tune("exact", "on the last answer");
    }
  }
};

TEST_P(PlantedMistakes, InAGemm) {
  expect_verdicts({"gemm", 64, 96, 128, {{{64, 128}, {128, 96}, {1, 1}}}, false, 12});
}
TEST_P(PlantedMistakes, InAttention) {
  expect_verdicts({"attention", 64, 64, 256, {{{64, 64}, {256, 64}, {256, 64}}}, true, 11});
}
TEST_P(PlantedMistakes, InASoftmax) {
  expect_verdicts({"softmax", 64, 200, 0, {{{64, 200}, {1, 1}, {1, 1}}}, true, 11});
}
TEST_P(PlantedMistakes, InAReduction) {
  expect_verdicts({"reduction", 32, 32, 200, {{{32, 32 * 200}, {1, 1}, {1, 1}}}, false, 10});
}
TEST_P(PlantedMistakes, InAScan) {
  expect_verdicts({"scan", 48, 256, 0, {{{48, 256}, {1, 1}, {1, 1}}}, true, 10});
}

ON_EACH_DEVICE(PlantedMistakes);

}  // namespace
