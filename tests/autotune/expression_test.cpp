#include <optional>

#include "support/fixtures.hpp"
#include "support/property.hpp"

namespace {

wt::Value value_of(const std::string& text) {
  return wt::Expression(text).evaluate(
      {{"M", 100}, {"x", 2.5}, {"TYPE", "float"}, {"WIDTH", "128"}, {"p.size[1]", 3}});
}

TEST(Expression, MeansWhatPythonMeans) {
  // Each value is what Python 3 prints, with True as 1.
  const std::vector<std::pair<std::string, wt::Value>> cases{{"7 / 2", 3.5},
                                                             {"-7 // 2", -4},
                                                             {"7 % -3", -2},
                                                             {"-7.5 // 2", -4.0},
                                                             {"-7.5 % 2", 0.5},
                                                             {"-2 ** 2", -4},
                                                             {"2 ** 3 ** 2", 512},
                                                             {"2 ** -1", 0.5},
                                                             {"1 + 2 * 3 << 1", 14},
                                                             {"6 & 3 == 2", 1},
                                                             {"1 | 6 ^ 3 & 2", 5},
                                                             {"~5", -6},
                                                             {"-9 >> 1", -5},
                                                             {"1 < M <= 100", 1},
                                                             {"3 > 2 > 2", 0},
                                                             {"0 or 5", 5},
                                                             {"3 and 0 or 7", 7},
                                                             {"not 1 == 2", 1},
                                                             {"1 if M > 200 else 2 if M > 50 else 3", 2},
                                                             {"M in [1, 100]", 1},
                                                             {"M not in (1, 100,)", 0},
                                                             {"0x10 + 0b11 + 0o7 + 1_000", 1026},
                                                             {"1e3 + .5", 1000.5},
                                                             {"True + true", 2},
                                                             {"abs(-x) + int(-2.7)", 0.5},
                                                             {"min(3, x, 4)", 2.5},
                                                             {"max(M, 7)", 100},
                                                             {"TYPE == 'float' and TYPE != \"half\"", 1},
                                                             {"2 ** 62 + 1 > 2.0 ** 62", 1},
                                                             {"0 and 1 // 0", 0}};
  for (const auto& [text, wanted] : cases) EXPECT_EQ(value_of(text), wanted) << text;
}

TEST(Expression, HasItsOwnAdditions) {
  const std::vector<std::pair<std::string, wt::Value>> cases{{"cdiv(M, 64)", 2},
                                                             {"cdiv(-7, 2)", -3},
                                                             {"pow2(M)", 128},
                                                             {"pow2(64)", 64},
                                                             {"pow2(0)", 1},
                                                             {"alignment(M)", 4},
                                                             {"min(alignment(0), 16) + alignment(-6)", 18},
                                                             {"M > 1 && !(M > 200) || 0", 1},
                                                             {"aligned(M, 4) + aligned(M, 8)", 1},
                                                             {"exact(M)", 100},
                                                             {"WIDTH // 2", 64},
                                                             {"p.size[1] in[3]", 1}};
  for (const auto& [text, wanted] : cases) EXPECT_EQ(value_of(text), wanted) << text;
  EXPECT_THAT(wt::Expression("a + cdiv(b, a)").names(), testing::ElementsAre("a", "b"));
}

TEST(Expression, ErrorsNameTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"cdiv(M, WIDHT)", "unknown name 'WIDHT' in \"cdiv(M, WIDHT)\"; did you mean 'WIDTH'?"},
      {"ceil(M)", "unknown function 'ceil'"},
      {"cdiv(M)", "it takes 2"},
      {"M +", "unexpected end"},
      {"(M", "expected ')'"},
      {"", "unexpected end"},
      {"M = 1", "compare with '=='"},
      {"M ? 1 : 2", "a if condition else b"},
      {"1 2", "unexpected '2'"},
      {"12abc", "not a number"},
      {"'open", "never ends"},
      {"M // 0", "division by zero"},
      {"x % 0", "division by zero"},
      {"2 ** 63", "overflow"},
      {"1 << 63", "overflow"},
      {"99999999999999999999", "overflows"},
      {"(-9223372036854775807 - 1) // -1", "overflow"},
      {"TYPE + 1", "'float' is used as a number"},
      {"x & 1", "2.5 is used as an integer"},
      {std::string(5000, '(') + "1", "too much nesting"}};
  for (const auto& each : cases)
    EXPECT_ERROR(ExpressionError, value_of(each.first), each.second) << each.first.substr(0, 40);
}

__extension__ using Wide = __int128;

/// An expression, and its value by the definitions in wider arithmetic. No value means an error.
struct Sample {
  std::string text;
  std::optional<Wide> value;
};

Wide floor_quotient(Wide left, Wide right) {
  return (left / right) - (left % right != 0 && (left < 0) != (right < 0) ? 1 : 0);
}

std::optional<Wide> apply(const std::string& symbol, Wide left, Wide right) {
  if (symbol == "+") return left + right;
  if (symbol == "-") return left - right;
  if (symbol == "*") return left * right;
  if (symbol == "^") return left ^ right;
  if (symbol == "<") return left < right ? 1 : 0;
  if (right == 0) return std::nullopt;
  return symbol == "//" ? floor_quotient(left, right) : left - (floor_quotient(left, right) * right);
}

Sample random_sample(int depth) {
  if (depth == 0) {
    const std::int64_t value = *rc::gen::arbitrary<std::int64_t>() >> *rc::gen::element(1, 32, 56, 61);
    return {.text = "(" + std::to_string(value) + ")", .value = value};
  }
  const Sample left = random_sample(*rc::gen::inRange(0, depth));
  const Sample right = random_sample(depth - 1);
  const std::string symbol = *rc::gen::element<std::string>("+", "-", "*", "^", "<", "//", "%");
  std::optional<Wide> value =
      left.value && right.value ? apply(symbol, *left.value, *right.value) : std::nullopt;
  if (value && (*value > INT64_MAX || *value < INT64_MIN)) value.reset();
  return {.text = "(" + left.text + symbol + right.text + ")", .value = value};
}

TEST(ExpressionProperty, IntegersAreExactOrAnError) {
  EXPECT_PROPERTY([] {
    const Sample sample = random_sample(4);
    if (sample.value) {
      RC_ASSERT(value_of(sample.text).as<std::int64_t>() == static_cast<std::int64_t>(*sample.value));
    } else {
      RC_ASSERT_THROWS_AS(value_of(sample.text), wt::ExpressionError);
    }
  });
}

TEST(ExpressionProperty, CdivAndPow2AreTheLeastThatSuffice) {
  EXPECT_PROPERTY([](std::uint32_t n, std::uint16_t less_one) {
    const wt::Config values{{"n", n}, {"d", less_one + 1}};
    RC_ASSERT(wt::Expression("(cdiv(n, d) - 1) * d < n <= cdiv(n, d) * d").evaluate(values) == 1);
    RC_ASSERT(
        wt::Expression("n <= pow2(n) < max(2 * n, 2) and pow2(n) & (pow2(n) - 1) == 0").evaluate(values) ==
        1);
  });
}

TEST(ExpressionProperty, AnyTextGivesAValueOrAnExpressionError) {
  EXPECT_PROPERTY([] {
    const auto token = rc::gen::element<std::string>("M", "x", "TYPE", "1", "0", "2.", "e", "(", ")", "[",
                                                     "]", ",", "-", "**", "<<", "<", " if ", " else ", " in ",
                                                     " not ", "min(", "pow2(", "'", ".", "\xFF", "%");
    std::string text;
    for (const std::string& each : *rc::gen::resize(8, rc::gen::container<std::vector<std::string>>(token)))
      text += each;
    try {
      RC_ASSERT(value_of(text).to_string() == value_of("(" + text + ")").to_string());
    } catch (const wt::ExpressionError& error) {
      RC_ASSERT(std::string(error.what()).find(text) != std::string::npos);
    }
  });
}

}  // namespace
