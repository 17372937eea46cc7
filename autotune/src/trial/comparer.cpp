#include "trial/comparer.hpp"

#include <algorithm>
#include <cmath>

namespace warptune {
namespace {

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

}  // namespace

Comparer::Comparer(Stream stream)
    : stream_(stream),
      sum_exponents_(stream.device(), "sum_exponents"),
      count_differences_(stream.device(), "count_differences"),
      totals_(stream, 3 * sizeof(std::uint64_t)) {}

template <class... Args>
std::array<std::uint64_t, 3> Comparer::run(const BuiltinKernel& kernel, std::size_t count,
                                           Args... args) const {
  const Device device = stream_.device();
  const std::int64_t threads = device.is_cpu() ? 1 : 256;
  const std::int64_t elements_for_a_block = device.is_cpu() ? 65536 : 1024;
  const std::int64_t blocks =
      std::clamp<std::int64_t>(cdiv(static_cast<std::int64_t>(count), elements_for_a_block), 1,
                               std::int64_t{8} * device.info().sm_count);
  std::array<std::uint64_t, 3> totals{};
  Backend& backend = backend_of(device);
  backend.fill(stream_.native(), totals_.data(), 0, sizeof totals);
  kernel(stream_.native(), blocks, threads, args..., totals_.data());
  backend.copy(stream_.native(), totals.data(), totals_.data(), sizeof totals);
  stream_.synchronize();
  return totals;
}

Comparer::Bounds Comparer::bounds_for(const void* expected, dtype type, std::size_t count,
                                      const Tolerance& tolerance) const {
  if (!is_floating(type)) return {};
  const double relative = tolerance.relative.value_or(default_relative(type));
  if (tolerance.absolute && tolerance.of_largest == 0)
    return {.relative = relative, .absolute = *tolerance.absolute};
  const auto [sum, counted, largest] = run(sum_exponents_, count, expected, type, size_of(type), count);
  constexpr double bias = 1023 - 0.5;
  // A sum that nearly cancels has an error in proportion to its terms, which its neighbours show. Their
  // geometric mean is used, because a few huge values, such as masks, hardly move it.
  const double typical =
      counted == 0 ? 0 : std::exp2((static_cast<double>(sum) / static_cast<double>(counted)) - bias);
  const double least = tolerance.of_largest * std::exp2(static_cast<double>(largest) - bias);
  return {.relative = relative, .absolute = std::max(tolerance.absolute.value_or(relative * typical), least)};
}

Comparer::Differences Comparer::compare(const void* actual, const void* expected, dtype type,
                                        std::size_t count, Bounds bounds) const {
  const auto [differing, first_complement, unused] =
      run(count_differences_, count, actual, expected, type, size_of(type), count, bounds.relative,
          bounds.absolute);
  return {.count = differing, .first = ~first_complement};
}

}  // namespace warptune
