// The tuner's own kernels. They are compiled and cached like any other, for the GPU and for the CPU.

using u64 = unsigned long long;

/// The values of warptune::dtype, which builtin_kernel.cpp checks. The rest are integers, and come before.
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

/// Biased as a double's. It is 0 for a value that is zero or not finite.
__device__ u64 exponent_at(const void* data, Type type, int size, u64 index) {
  const auto exponent =
      static_cast<u64>(__double_as_longlong(to_real(type, load_bits(data, size, index))) >> 52) & 0x7FF;
  return exponent == 0x7FF ? 0 : exponent;
}

/// Adds up the biased exponents of the finite values that are not zero, counts those values, and
/// keeps the largest exponent.
__global__ void sum_exponents(const void* data, Type type, int size, u64 count, u64* totals) {
  u64 sum = 0;
  u64 counted = 0;
  u64 largest = 0;
  for_each_index(count, [&](u64 index) {
    const u64 exponent = exponent_at(data, type, size, index);
    if (exponent == 0) return;
    sum += exponent;
    ++counted;
    largest = max(largest, exponent);
  });
  if (counted == 0) return;
  atomicAdd(&totals[0], sum);
  atomicAdd(&totals[1], counted);
  atomicMax(&totals[2], largest);
}

/// Counts the elements that differ, and keeps the complement of the first one's index.
/// Integers must be equal. NaN agrees with NaN, and an infinity with the same infinity.
__global__ void count_differences(const void* actual, const void* expected, Type type, int size, u64 count,
                                  double relative, double absolute, u64* totals) {
  u64 differences = 0;
  u64 first = 0;
  for_each_index(count, [&](u64 index) {
    const u64 got_bits = load_bits(actual, size, index);
    const u64 wanted_bits = load_bits(expected, size, index);
    if (got_bits == wanted_bits) return;
    if (type >= Type::f8e4m3) {
      const double got = to_real(type, got_bits);
      const double wanted = to_real(type, wanted_bits);
      if (isnan(got) && isnan(wanted)) return;
      if (isfinite(got) && isfinite(wanted) && fabs(got - wanted) <= absolute + (relative * fabs(wanted)))
        return;
    }
    if (differences++ == 0) first = index;
  });
  if (differences == 0) return;
  atomicAdd(&totals[0], differences);
  atomicMax(&totals[1], ~first);
}

#ifndef WARPTUNE_CPU
__device__ u64 nanoseconds() {
  u64 time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

/// Watches the clocks for a while. Reports the cycles, the nanoseconds, and the longest time that it did not
/// run.
__global__ void probe(u64 duration_ns, u64* readings) {
  const u64 start = nanoseconds();
  const long long first_cycle = clock64();
  u64 now = start;
  u64 longest_gap = 0;
  while (now - start < duration_ns) {
    const u64 before = now;
    now = nanoseconds();
    longest_gap = max(longest_gap, now - before);
  }
  readings[0] = clock64() - first_cycle;
  readings[1] = now - start;
  readings[2] = longest_gap;
}

/// Launched with as many threads as the GPU holds. If its blocks do not all get to run at once, other work
/// has some of the GPU, and the first to tire of waiting says so.
__global__ void __maxnreg__(32) roll_call(u64 patience_ns, unsigned* arrived, volatile u64* crowded) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    const u64 start = nanoseconds();
    while (*static_cast<volatile unsigned*>(arrived) < gridDim.x) {
      if (nanoseconds() - start < patience_ns) continue;
      atomicAdd(arrived, gridDim.x);
      *crowded = 1;
    }
  }
  __syncthreads();
}

/// Holds its stream until the host sets flags[0] to `ticket`. If that takes too long, it gives up and says so
/// in flags[1]: the host may be waiting for the device, and then neither would ever go on.
__global__ void gate(volatile unsigned* flags, unsigned ticket, u64 patience_ns) {
  const u64 start = nanoseconds();
  while (flags[0] != ticket) {
    if (nanoseconds() - start < patience_ns) continue;
    flags[1] = ticket;
    return;
  }
}
#endif
