#include <cmath>

#include "support/fixtures.hpp"

namespace {

unsigned encoded(wt::dtype type, double value) {
  unsigned bits = 0;
  wt::store_number(type, value, &bits);
  return bits;
}

TEST(Dtype, EverySmallFloatSurvivesARoundTrip) {
  for (const wt::dtype type : {wt::dtype::f8e4m3, wt::dtype::f8e5m2, wt::dtype::f16, wt::dtype::bf16}) {
    for (unsigned bits = 0; bits < 1U << (8 * size_of(type)); ++bits) {
      const double value = wt::load_number(type, &bits);
      if (std::isnan(value)) continue;
      ASSERT_EQ(encoded(type, value), bits) << to_string(type);
    }
  }
}

TEST(Dtype, SmallFloatsHaveTheStandardEncodings) {
  EXPECT_EQ(encoded(wt::dtype::f16, 1), 0x3C00);
  EXPECT_EQ(encoded(wt::dtype::f16, 65504), 0x7BFF);
  EXPECT_EQ(encoded(wt::dtype::f16, 65520), 0x7C00);
  EXPECT_EQ(encoded(wt::dtype::f16, 0x1p-24), 1);
  EXPECT_EQ(encoded(wt::dtype::bf16, -2), 0xC000);
  EXPECT_EQ(encoded(wt::dtype::f8e4m3, 448), 0x7E);
  EXPECT_EQ(encoded(wt::dtype::f8e5m2, 57344), 0x7B);
}

TEST(Dtype, TiesRoundToEven) {
  EXPECT_EQ(wt::bfloat16(1 + 0x1p-8F), 1);
  EXPECT_EQ(wt::bfloat16(1 + 0x3p-8F), 1 + 0x1p-6F);
  EXPECT_EQ(wt::float16(2049.0F), 2048);
}

struct Tiles {
  BOOST_HANA_DEFINE_STRUCT(Tiles, (int, BM), (bool, FAST), (double, RATE));
};

TEST(Config, ValuesReadAsWhatTheyAre) {
  const wt::Config config{{"BM", 64}, {"TYPE", wt::dtype::bf16}, {"RATE", 0.5}, {"FAST", true}};
  EXPECT_EQ(config["BM"] * 2, 128);
  EXPECT_EQ(config["TYPE"].as<wt::dtype>(), wt::dtype::bf16);
  EXPECT_EQ(config["RATE"].as<double>(), 0.5);
  EXPECT_EQ(config.to_string(), "BM=64, TYPE=__nv_bfloat16, RATE=0.5, FAST=true");
  EXPECT_ERROR(Error, config["RATE"].as<int>(), "0.5", "not an integer");
  EXPECT_ERROR(Error, config["BN"], "'BN'", "did you mean 'BM'");
  EXPECT_ERROR(Error, wt::Value(300).as<std::uint8_t>(), "300");
}

TEST(Config, AnAdaptedStructStandsForOne) {
  const wt::Config config = Tiles{.BM = 32, .FAST = true, .RATE = 2};
  EXPECT_EQ(config, (wt::Config{{"RATE", 2.0}, {"BM", 32}, {"FAST", true}}));
  EXPECT_EQ(config.as<Tiles>().BM, 32);
}

}  // namespace
