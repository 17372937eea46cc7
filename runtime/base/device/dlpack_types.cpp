#include "device/dlpack_types.hpp"

#include <dlpack/dlpack.h>

#include <initializer_list>

namespace warptune {
namespace {

// Codes that came after DLPack 0.6, which Debian 12 has.
constexpr int dl_bool = 6;
constexpr int dl_e4m3fn = 10;
constexpr int dl_e5m2 = 12;
constexpr int dl_e2m1fn = 17;

dtype by_width(int bits, dtype of_8, dtype of_16, dtype of_32, dtype of_64) {
  switch (bits) {
    case 8: return of_8;
    case 16: return of_16;
    case 32: return of_32;
    case 64: return of_64;
    default: return dtype::opaque;
  }
}

}  // namespace

dtype from_dlpack(int code, int bits) {
  switch (code) {
    case kDLInt: return bits == 4 ? dtype::i4 : by_width(bits, dtype::i8, dtype::i16, dtype::i32, dtype::i64);
    case kDLUInt:
      return bits == 4 ? dtype::u4 : by_width(bits, dtype::u8, dtype::u16, dtype::u32, dtype::u64);
    case kDLFloat: return by_width(bits, dtype::opaque, dtype::f16, dtype::f32, dtype::f64);
    case kDLComplex: return from_dlpack(kDLFloat, bits / 2);
    case kDLBfloat: return dtype::bf16;
    case dl_bool: return dtype::boolean;
    case dl_e4m3fn: return dtype::f8e4m3;
    case dl_e5m2: return dtype::f8e5m2;
    case dl_e2m1fn: return dtype::f4e2m1;
    default: return dtype::opaque;
  }
}

int dlpack_code(dtype type) {
  for (const int code :
       std::initializer_list<int>{kDLInt, kDLFloat, kDLBfloat, dl_bool, dl_e4m3fn, dl_e5m2, dl_e2m1fn}) {
    if (from_dlpack(code, static_cast<int>(bits_of(type))) == type) return code;
  }
  return kDLUInt;
}

}  // namespace warptune
