#include "int4_order.cuh"
#include "reference.cuh"

__device__ float mxfp4_value(unsigned bits, unsigned scale) {
  const unsigned size = bits % 8;
  const float value =
      size < 4 ? 0.5F * static_cast<float>(size) : static_cast<float>((2 + (size % 2)) << (size / 6));
  return ldexpf(bits < 8 ? value : -value, static_cast<int>(scale) - 127);
}

__global__ void grouped_reference(const TYPE* a, const int* b, const SCALE_TYPE* scales, const uint8_t* zeros,
                                  int scale_rows, REFERENCE_PARAMETERS) {
  reference_groups(
      REFERENCE_ARGUMENTS, [&](int64_t row, int64_t k) { return float(a[(row * a_stride) + k]); },
      [&](int64_t line, int64_t k) {
        const Nibble at = nibble_of(static_cast<int>(line % 64), k);
        const unsigned bits = b[(((int64_t{blockIdx.y} * N) + line) / 64 * 8 * K) + at.word] >> at.shift & 15;
        const int64_t place = (((int64_t{blockIdx.y} * scale_rows) + (k / (K / scale_rows))) * N) + line;
        const auto scale = float(scales[place]);
        if (sizeof(SCALE_TYPE) == 1) return mxfp4_value(bits, static_cast<unsigned>(scale));
        return float(TYPE((static_cast<float>(bits) - (zeros != nullptr ? float(zeros[place]) : 8)) * scale));
      });
}
