// The kernels with which the tuner checks outputs. They are compiled and cached like any other, for the GPU
// and for the CPU.

using u64 = unsigned long long;

/// The values of warptune::dtype, which comparer.cpp checks. The rest are integers, and come before.
enum class Type : unsigned char { f8e4m3 = 10, f8e5m2, f16, bf16, f32, f64 };

template <int ExponentBits, int MantissaBits>
__device__ float widen(unsigned bits) {
  constexpr unsigned sign = 1U << (ExponentBits + MantissaBits);
  constexpr unsigned first_special = ExponentBits == 4 ? sign - 1 : sign - (1U << MantissaBits);
  const unsigned magnitude = bits & (sign - 1);
  // In a float's fields, the value is off by the difference of the two biases. This holds for denormals too.
  float value = __uint_as_float(magnitude << (23 - MantissaBits)) *
                __uint_as_float((255 - (1U << (ExponentBits - 1))) << 23);
  if (magnitude >= first_special) value = ExponentBits != 4 && magnitude == first_special ? INFINITY : NAN;
  return (bits & sign) != 0 ? -value : value;
}

__device__ u64 load_bits(const void* data, int size, u64 index) {
  switch (size) {
    case 1: return static_cast<const unsigned char*>(data)[index];
    case 2: return static_cast<const unsigned short*>(data)[index];
    case 4: return static_cast<const unsigned*>(data)[index];
    default: return static_cast<const u64*>(data)[index];
  }
}

__device__ double to_real(Type type, u64 bits) {
  const auto low = static_cast<unsigned>(bits);
  switch (type) {
    case Type::f8e4m3: return widen<4, 3>(low);
    case Type::f8e5m2: return widen<5, 2>(low);
    case Type::f16: return widen<5, 10>(low);
    case Type::bf16: return __uint_as_float(low << 16);
    case Type::f32: return __uint_as_float(low);
    default: return __longlong_as_double(static_cast<long long>(bits));
  }
}

/// The GPU wants neighbouring threads on neighbouring elements, and the CPU wants a run for each thread.
template <class Visit>
__device__ void for_each_index(u64 count, Visit visit) {
  const u64 threads = u64{gridDim.x} * blockDim.x;
  const u64 thread = (u64{blockIdx.x} * blockDim.x) + threadIdx.x;
#ifdef WARPTUNE_CPU
  const u64 run = (count + threads - 1) / threads;
  for (u64 index = thread * run; index < count && index < (thread + 1) * run; ++index) visit(index);
#else
  for (u64 index = thread; index < count; index += threads) visit(index);
#endif
}

/// Where a kernel reads and writes, and how. comparer.cpp repeats this and `Bounds`.
struct Arrays {
  void* actual;
  const void* expected;
  /// What `actual` held before the launch that is being checked.
  const void* initial;
  u64 count;
  Type type;
  unsigned char size;

  [[nodiscard]] __device__ bool is_real() const { return type >= Type::f8e4m3; }
  [[nodiscard]] __device__ u64 bits(const void* array, u64 index) const {
    return load_bits(array, size, index);
  }
  [[nodiscard]] __device__ double real(const void* array, u64 index) const {
    return to_real(type, bits(array, index));
  }
};

struct Bounds {
  double relative;
  double absolute;
  /// The share of the spread around an element by which it may also be off; 0 for none.
  double noise;
  /// The distances at which to look for that spread, besides 1. Unused ones are 0.
  u64 strides[10];
};

/// Keeps the largest exponent, biased as a double's, of the values that are finite and not zero.
__global__ void find_largest(Arrays arrays, u64* totals) {
  u64 largest = 0;
  for_each_index(arrays.count, [&](u64 index) {
    const double value = arrays.real(arrays.expected, index);
    if (isfinite(value)) largest = max(largest, static_cast<u64>(__double_as_longlong(value) >> 52) & 0x7FF);
  });
  if (largest != 0) atomicMax(&totals[0], largest);
}

/// A sum that nearly cancels has an error in proportion to its terms, and the expected values around it show
/// how large those are. Their spread is the lower quartile of the distances between them. Unlike their
/// magnitude, it is not raised by a mask constant, however much of the output holds one, or by a few huge
/// values.
class Neighbourhood {
 public:
  enum Spread : unsigned char { unknown, narrow, wide };

  __device__ Neighbourhood(const Arrays& arrays, u64 centre, bool skips_unchanged)
      : arrays_(arrays), centre_(centre), skips_unchanged_(skips_unchanged) {}

  /// Whether the spread is at least `needed` on either side, since the centre may be the last of its row.
  __device__ Spread along(u64 stride, double needed) {
    const Spread after = walk(stride, needed);
    return after == wide ? wide : static_cast<Spread>(max(int{after}, int{walk(0 - stride, needed)}));
  }

  /// Whether the columns on both sides have a spread under `most`.
  [[nodiscard]] __device__ bool lies_between_narrower(u64 stride, double most) const {
    return Neighbourhood(arrays_, centre_ - 1, skips_unchanged_).along(stride, most) == narrow &&
           Neighbourhood(arrays_, centre_ + 1, skips_unchanged_).along(stride, most) == narrow;
  }

  /// The spread, to within a factor of 1.4 and from below, if it is under `most`. 0 if it is far under.
  __device__ double measure(u64 stride, double most) {
    for (int step = 0; step < 24; ++step) {
      most /= 1.4;
      if (along(stride, most) == wide) return most;
    }
    return 0;
  }

  /// Of all that it has looked at, and at most 1.
  double least_magnitude = 1;
  bool has_values = false;

 private:
  static constexpr int most_values = 16;
  static constexpr int least_values = 8;
  static constexpr int most_steps = 256;
  static constexpr int most_unchanged = 64;

  __device__ __noinline__ Spread walk(u64 step, double needed) {
    double values[most_values];
    int count = 0;
    int close_pairs = 0;
    int unchanged = 0;
    u64 index = centre_ + step;
    for (int steps = 0; steps < most_steps && count < most_values && index < arrays_.count;
         ++steps, index += step) {
      const double value = arrays_.real(arrays_.expected, index);
      if (value == 0 || !isfinite(value)) continue;
      // Not only the equal ones: where the output held the answer, the rest are the least typical.
      if (skips_unchanged_ && 4 * fabs(value - arrays_.real(arrays_.initial, index)) <= fabs(value)) {
        if (++unchanged > most_unchanged) break;
        continue;
      }
      least_magnitude = fmin(least_magnitude, fabs(value));
      has_values = true;
      int other = 0;
      int close = 0;
      for (; other < count && values[other] != value; ++other)
        close += fabs(values[other] - value) < needed ? 1 : 0;
      if (other < count) continue;
      close_pairs += close;
      values[count++] = value;
    }
    if (count < least_values) return unknown;
    return 8 * close_pairs <= count * (count - 1) ? wide : narrow;
  }

  const Arrays& arrays_;
  u64 centre_;
  bool skips_unchanged_;
};

/// Whether rounding explains an error of this size at `index`, by the spread in its row or in its column.
/// `around.along(1, ...)` is the row, and each stride is a guess at the column.
__device__ Neighbourhood::Spread judge(Neighbourhood& around, const Bounds& bounds, double error) {
  using enum Neighbourhood::Spread;
  const double needed = error / bounds.noise;
  Neighbourhood::Spread spread = around.along(1, needed);
  if (spread == wide) return wide;
  // A wrong guess may land among larger values. So an error that is as large as its row needs a column that
  // also stands out from the two beside it.
  const bool dwarfs_row = spread == narrow && around.along(1, error / 2) == narrow;
  for (const u64 stride : bounds.strides) {
    const Neighbourhood::Spread column = stride != 0 ? around.along(stride, needed) : unknown;
    if (column == wide && (!dwarfs_row || around.lies_between_narrower(stride, needed / 8))) return wide;
    if (column != unknown) spread = narrow;
  }
  if (spread == unknown || dwarfs_row) return spread;
  // Where a large row crosses a large column, the two factors multiply.
  const double row_share = around.measure(1, needed) / needed;
  for (const u64 stride : bounds.strides) {
    if (stride != 0 && around.lies_between_narrower(stride, row_share * around.measure(stride, needed)))
      return wide;
  }
  return narrow;
}

/// Elements that the launch did not change may be padding with anything in it, so they count only if there
/// are too few others.
__device__ __noinline__ bool is_noise(const Arrays& arrays, const Bounds& bounds, u64 index, double error) {
  for (int pass = 0;; ++pass) {
    Neighbourhood around(arrays, index, pass == 0);
    const Neighbourhood::Spread spread = judge(around, bounds, error);
    if (spread != Neighbourhood::unknown) return spread == Neighbourhood::wide;
    // Among a few constants, nothing tells a mask from a result, so none counts for more than 1.
    if (pass == 1) return around.has_values && 4 * error <= 3 * around.least_magnitude * bounds.noise;
  }
}

/// Counts the elements that differ, and keeps the complement of the first one's index.
/// Integers must be equal. NaN agrees with NaN, and an infinity with the same infinity.
/// The bounds keep the rare look around an element from taking the registers that many threads need.
__global__ __launch_bounds__(256, 4) void count_differences(Arrays arrays, Bounds bounds, u64* totals) {
  u64 differences = 0;
  u64 first = 0;
  for_each_index(arrays.count, [&](u64 index) {
    const u64 got_bits = arrays.bits(arrays.actual, index);
    const u64 wanted_bits = arrays.bits(arrays.expected, index);
    if (got_bits == wanted_bits) return;
    if (arrays.is_real()) {
      const double got = to_real(arrays.type, got_bits);
      const double wanted = to_real(arrays.type, wanted_bits);
      if (isnan(got) && isnan(wanted)) return;
      const double error = fabs(got - wanted);
      if (isfinite(error) && error <= bounds.absolute + (bounds.relative * fabs(wanted))) return;
      // Once an element is known to be wrong, the others are not worth a look around them.
      if (isfinite(error) && bounds.noise != 0 && differences == 0 && is_noise(arrays, bounds, index, error))
        return;
    }
    if (differences++ == 0) first = index;
  });
  if (differences == 0) return;
  atomicAdd(&totals[0], differences);
  atomicMax(&totals[1], ~first);
}

__device__ void store_bits(const Arrays& arrays, u64 index, u64 bits) {
  switch (arrays.size) {
    case 1: static_cast<unsigned char*>(arrays.actual)[index] = bits; break;
    case 2: static_cast<unsigned short*>(arrays.actual)[index] = bits; break;
    case 4: static_cast<unsigned*>(arrays.actual)[index] = bits; break;
    default: static_cast<u64*>(arrays.actual)[index] = bits;
  }
}

/// Another value that is as safe to read, should the memory be an input after all: about half of it. Integers
/// that may be a lock, a sentinel or an address have none, and stay as they are.
__device__ u64 disturbed(const Arrays& arrays, u64 bits) {
  const u64 sign = u64{1} << ((8 * arrays.size) - 1);
  if (!arrays.is_real()) return bits >= sign - 1 || bits >> 32 != 0 ? bits : bits / 2;
  constexpr int mantissa_bits[] = {3, 2, 10, 7, 23, 52};
  const u64 binade = u64{1} << mantissa_bits[static_cast<int>(arrays.type) - static_cast<int>(Type::f8e4m3)];
  return (bits & (sign - 1)) >= 2 * binade ? bits - binade : bits + (2 * binade);
}

/// Whether a candidate that wrote zero in its place would be found out.
__device__ bool is_telling(const Arrays& arrays, u64 bits, double least) {
  if (!arrays.is_real()) return bits != 0;
  const double value = to_real(arrays.type, bits);
  return isfinite(value) && fabs(value) > least;
}

/// Whether a right candidate might write these bits, where `expected` is right.
__device__ bool is_near(const Arrays& arrays, u64 bits, u64 expected) {
  if (bits == expected || !arrays.is_real()) return bits == expected;
  const double wanted = to_real(arrays.type, expected);
  return 4 * fabs(to_real(arrays.type, bits) - wanted) <= fabs(wanted);
}

enum class Step : unsigned char { mark, disturb, count, disturb_all };

/// An element that a launch leaves as it was may have been written with the same value, or not at all. The
/// three steps tell which. `mark` notes such elements, `disturb` changes them for a second launch, and
/// `count` finds those that were still not written, and puts them back. `disturb_all` takes the place of the
/// first two before a first launch.
///
/// The totals are whether any is marked or how many are unwritten, how many of those are zero, and whether a
/// telling element is known to have been written.
__global__ void probe_writes(Step step, Arrays arrays, unsigned char* marks, double least, u64* totals) {
  u64 found = 0;
  u64 zeros = 0;
  u64 telling = 0;
  for_each_index(arrays.count, [&](u64 index) {
    const u64 initial = arrays.bits(arrays.initial, index);
    const u64 other = disturbed(arrays, initial);
    if (step == Step::disturb_all) {
      const bool changes = other != initial && !is_near(arrays, other, arrays.bits(arrays.expected, index));
      marks[index] = changes ? 1 : 0;
      if (changes) store_bits(arrays, index, other);
      return;
    }
    if (step == Step::disturb) {
      // Zeros are changed too, so that a kernel that adds to them shows itself.
      if (marks[index] != 0) {
        store_bits(arrays, index, other);
      } else if (initial == 0 && arrays.is_real()) {
        store_bits(arrays, index, disturbed(arrays, arrays.bits(arrays.expected, index)));
      }
      return;
    }
    const u64 actual = arrays.bits(arrays.actual, index);
    bool is_written = actual != initial;
    if (step == Step::mark) {
      marks[index] = !is_written && other != initial ? 1 : 0;
      found += marks[index];
    } else if (marks[index] != 0) {
      is_written = actual != other;
      if (!is_written) store_bits(arrays, index, initial);
      found += is_written ? 0 : 1;
      zeros += !is_written && initial == 0 ? 1 : 0;
    }
    telling += is_written && is_telling(arrays, actual, least) ? 1 : 0;
  });
  // Nearly every thread may set these two flags, and atomics on one address would queue.
  if (telling != 0) totals[2] = 1;
  if (found != 0 && step == Step::mark) totals[0] = 1;
  if (found != 0 && step == Step::count) atomicAdd(&totals[0], found);
  if (zeros != 0) atomicAdd(&totals[1], zeros);
}
