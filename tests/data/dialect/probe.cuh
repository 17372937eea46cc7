// Each file here has a kernel `probe`, launched as 2 blocks of 128 threads. It records values, which the
// tests compare between compilers bit for bit.

#pragma once

#include <stdint.h>

/// The expression's text, and each thread's value.
struct Record {
  char text[64];
  uint64_t bits[256];
};

__device__ inline unsigned thread_number() { return (blockIdx.x * blockDim.x) + threadIdx.x; }

__device__ __noinline__ inline void record(Record* to, const char* text, uint64_t bits) {
  const unsigned thread = thread_number();
  to->bits[thread] = bits;
  if (thread != 0) return;
  for (int index = 0; index < 63 && text[index] != 0; ++index) to->text[index] = text[index];
}

template <class T>
__device__ uint64_t bits_of(const T& value) {
  static_assert(sizeof(T) <= 16);
  uint64_t bits[2] = {};
  memcpy(bits, &value, sizeof value);
  return bits[0] + (bits[1] * 31) + (uint64_t{sizeof(T)} << 56);
}
// Which NaN a function gives is not part of its contract.
__device__ inline uint64_t bits_of(float value) { return value != value ? 1 : bits_of<float>(value); }
__device__ inline uint64_t bits_of(double value) { return value != value ? 2 : bits_of<double>(value); }

/// Mostly moderate numbers of either sign, and now and then any bits at all.
__device__ inline double real_from(uint64_t bits) {
  if (bits % 16 == 0) return __uint_as_float(bits >> 32);
  return static_cast<int>(bits >> 32) / (bits % 2 != 0 ? 0x1p27 : 0x1p31);
}

#define PUT(...) record(out++, #__VA_ARGS__, bits_of(__VA_ARGS__))

/// `in` has 4,096 random words.
#define INPUTS                                                                              \
  [[maybe_unused]] const unsigned t = thread_number();                                      \
  [[maybe_unused]] const unsigned long long ul = in[t], vl = in[t + 256], wl = in[t + 512]; \
  [[maybe_unused]] const long long il = ul, jl = vl;                                        \
  [[maybe_unused]] const unsigned u = ul >> 32, v = vl >> 32, w = wl >> 32;                 \
  [[maybe_unused]] const int i = u, j = v, k = w;                                           \
  [[maybe_unused]] const double a = real_from(ul), b = real_from(vl), c = real_from(wl);    \
  [[maybe_unused]] const float x = a, y = b, z = c
