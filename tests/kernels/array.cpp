#include "kernels/array.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace support {
namespace {

constexpr std::size_t guard_bytes = 256;
constexpr std::byte guard{0x5A};

}  // namespace

Numbers draw(std::int64_t count, unsigned seed, double low, double high) {
  std::minstd_rand random(seed);
  Numbers values(count);
  for (double& value : values) value = low + ((high - low) * static_cast<double>(random()) * 0x1p-31);
  return values;
}

Numbers draw_whole(std::int64_t count, unsigned seed) {
  Numbers values = draw(count, seed, -4, 5);
  for (double& value : values) value = std::floor(value);
  return values;
}

double rounding_of(wt::dtype type) {
  if (type == wt::dtype::bf16) return 0x1p-8;
  return type == wt::dtype::f16 ? 0x1p-11 : 0x1p-24;
}

Array::Array(wt::Device device, wt::dtype type, const Numbers& values, std::int64_t shift)
    : type_(type),
      start_(guard_bytes + (shift * size_of(type))),
      values_(values),
      bytes_(start_ + (values.size() * size_of(type)) + guard_bytes, guard),
      memory_(device, bytes_.size()) {
  std::byte* place = &bytes_[start_];
  for (double& value : values_) {
    wt::store_number(type, value, place);
    value = wt::load_number(type, place);
    place += size_of(type);
  }
  reset();
}

wt::Memory Array::memory() const {
  wt::Memory part = wt::Memory(memory_).as(type_);
  part.data = static_cast<std::byte*>(part.data) + start_;
  part.bytes = values_.size() * size_of(type_);
  return part;
}

testing::AssertionResult Array::holds(const Numbers& wanted, double relative, double absolute) const {
  if (wanted.size() != values_.size()) return testing::AssertionFailure() << "the sizes differ";
  std::vector<std::byte> now(bytes_.size());
  memory_.read(now);
  const auto is_guard = [](std::byte each) { return each == guard; };
  if (!std::ranges::all_of(std::span(now).first(start_), is_guard) ||
      !std::ranges::all_of(std::span(now).last(guard_bytes), is_guard))
    return testing::AssertionFailure() << "memory outside the array was written";
  const std::byte* place = now.data() + start_;
  const std::size_t size = size_of(type_);
  for (const double& right : wanted) {
    const double got = wt::load_number(type_, place);
    place += size;
    if (got == right || std::fabs(got - right) <= absolute + (relative * std::fabs(right)) ||
        (std::isnan(got) && std::isnan(right)))
      continue;
    return testing::AssertionFailure()
           << "[" << &right - wanted.data() << "] is " << got << ", not " << right;
  }
  return testing::AssertionSuccess();
}

void expect_all_candidates(const wt::Result& tuned, Array& out,
                           const std::function<void(const wt::Config&)>& launch, const Numbers& wanted,
                           double relative, double absolute) {
  // An output of zeros, as of an empty sum, proves nothing.
  const bool is_blank = !wanted.empty() && std::ranges::all_of(wanted, [](double each) { return each == 0; });
  EXPECT_EQ(tuned.checked, is_blank ? wt::Check::none : wt::Check::reference);
  for (const wt::Rejection& each : tuned.rejected)
    ADD_FAILURE() << each.config.to_string() << ": " << each.detail;
  for (const wt::Measurement& each : tuned.candidates) {
    out.reset();
    launch(each.config);
    EXPECT_TRUE(out.holds(wanted, relative, absolute)) << each.config.to_string();
    EXPECT_FALSE(each.resources.serialized_wgmma) << each.config.to_string();
  }
}

}  // namespace support
