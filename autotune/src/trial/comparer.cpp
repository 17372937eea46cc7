#include "trial/comparer.hpp"

#include <algorithm>
#include <cmath>

#include "trial/device_turn.hpp"

namespace warptune {
namespace {

static_assert(dtype::f8e4m3 == dtype{10} && dtype::f8e5m2 == dtype{11} && dtype::f16 == dtype{12} &&
                  dtype::bf16 == dtype{13} && dtype::f32 == dtype{14} && dtype::f64 == dtype{15},
              "checking.cu repeats these");

/// A few units in the last place for the small types. For the wide ones, what a long sum can change by when
/// its terms are added in another order.
double default_relative(dtype type) {
  switch (type) {
    case dtype::f8e4m3: return 0.15;
    case dtype::f8e5m2: return 0.3;
    case dtype::f16: return 5e-3;
    case dtype::bf16: return 2e-2;
    case dtype::f32: return 1e-3;
    default: return 1e-9;
  }
}

/// What is lost when a tiny value is flushed to zero, or rounded among the denormals.
double underflow_error(dtype type) {
  switch (type) {
    case dtype::f8e4m3: return 0x1p-9;
    case dtype::f8e5m2: return 0x1p-16;
    case dtype::f16: return 0x1p-23;
    case dtype::f64: return 0x1p-1022;
    default: return 0x1p-126;
  }
}

/// As a share of the spread of the neighbours, which for normal values is 0.45 of their standard deviation.
double noise_of(dtype type, const Agreement& agreement) {
  if (agreement.tolerance.relative) return 1.5 * *agreement.tolerance.relative;
  // No sum is kept in FP8.
  const auto of_sums = [](dtype each) {
    return std::min(default_relative(each), default_relative(dtype::bf16));
  };
  const bool reads_halves = size_of(agreement.narrowest_input) <= 2;
  return std::max(4 * of_sums(type), reads_halves ? 2 * of_sums(agreement.narrowest_input) : 0);
}

}  // namespace

Comparer::Comparer(Stream stream)
    : stream_(stream),
      find_largest_(stream.device(), "find_largest"),
      count_differences_(stream.device(), "count_differences"),
      probe_writes_(stream.device(), "probe_writes"),
      totals_(backend_of(stream.device()).allocate(3 * sizeof(std::uint64_t))) {}

template <class... Args>
void Comparer::enqueue(const BuiltinKernel& kernel, std::size_t count, Args... args) const {
  const Device device = stream_.device();
  const std::int64_t threads = target_of(device).is_host() ? 1 : 256;
  const std::int64_t elements_for_a_block = target_of(device).is_host() ? 65536 : 1024;
  const std::int64_t blocks =
      std::clamp<std::int64_t>(cdiv(static_cast<std::int64_t>(count), elements_for_a_block), 1,
                               std::int64_t{8} * device.info().sm_count);
  kernel(stream_.native(), blocks, threads, args..., totals_);
}

template <class... Args>
std::array<std::uint64_t, 3> Comparer::run(const BuiltinKernel& kernel, std::size_t count,
                                           Args... args) const {
  const Device device = stream_.device();
  std::array<std::uint64_t, 3> totals{};
  Backend& backend = backend_of(device);
  const auto turn = take_turn(device);
  backend.fill(stream_.native(), totals_, 0, sizeof totals);
  enqueue(kernel, count, args...);
  backend.copy(stream_.native(), totals.data(), totals_, sizeof totals);
  stream_.synchronize();
  return totals;
}

double Comparer::largest(const Arrays& arrays) const {
  const std::uint64_t exponent = run(find_largest_, arrays.count, arrays)[0];
  return exponent == 0 ? 0 : std::exp2(static_cast<double>(exponent) - 1023 + 0.5);
}

Comparer::Bounds Comparer::bounds_for(const Arrays& arrays, const Agreement& agreement) const {
  if (!is_floating(arrays.type)) return {};
  const Tolerance& tolerance = agreement.tolerance;
  Bounds bounds{.relative = tolerance.relative.value_or(default_relative(arrays.type)),
                .absolute = tolerance.absolute.value_or(underflow_error(arrays.type))};
  if (tolerance.of_largest != 0)
    bounds.absolute = std::max(bounds.absolute, tolerance.of_largest * largest(arrays));
  if (tolerance.absolute) return bounds;
  bounds.noise = noise_of(arrays.type, agreement);
  // 256 runs down the columns of any narrow power of two, and the second across the whole output.
  std::vector<std::uint64_t> strides{256, (arrays.count / 37) | 1};
  strides.insert(strides.end(), agreement.sizes.begin(), agreement.sizes.end());
  constexpr std::uint64_t least_rows = 8;
  std::erase_if(strides,
                [&](std::uint64_t stride) { return stride < 2 || stride > arrays.count / least_rows; });
  std::copy_n(strides.begin(), std::min(strides.size(), bounds.strides.size()), bounds.strides.begin());
  return bounds;
}

Comparer::Differences Comparer::compare(const Arrays& arrays, const Bounds& bounds) const {
  const auto [differing, first_complement, unused] = run(count_differences_, arrays.count, arrays, bounds);
  return {.count = differing, .first = ~first_complement};
}

void Comparer::disturb(Step step, const Arrays& arrays, std::byte* marks) const {
  enqueue(probe_writes_, arrays.count, step, arrays, marks, 0.0);
}

Comparer::Writes Comparer::probe(Step step, const Arrays& arrays, std::byte* marks,
                                 const Bounds& bounds) const {
  const double least = bounds.relative < 1 ? bounds.absolute / (1 - bounds.relative) : INFINITY;
  const auto [found, zeros, telling] = run(probe_writes_, arrays.count, step, arrays, marks, least);
  return {.found = found, .zeros = zeros, .is_telling = telling != 0};
}

}  // namespace warptune
