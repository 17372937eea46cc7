#pragma once

// Hopper's wgmma instruction, in which four warps add a product of 64 rows by `Width` columns, over 32 bytes
// of depth, to sums in registers. Inline PTX must spell out every operand, so each width extends the last.

#include "numbers.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
namespace warptune::tile::detail {

template <int Width>
struct Wgmma;

// clang-format off
#define WARPTUNE_FOUR(at) "+f"(top[at]), "+f"(top[at + 1]), "+f"(bottom[at]), "+f"(bottom[at + 1])
#define WARPTUNE_SUMS_8 WARPTUNE_FOUR(0)
#define WARPTUNE_SUMS_16 WARPTUNE_SUMS_8, WARPTUNE_FOUR(2)
#define WARPTUNE_SUMS_24 WARPTUNE_SUMS_16, WARPTUNE_FOUR(4)
#define WARPTUNE_SUMS_32 WARPTUNE_SUMS_24, WARPTUNE_FOUR(6)
#define WARPTUNE_SUMS_40 WARPTUNE_SUMS_32, WARPTUNE_FOUR(8)
#define WARPTUNE_SUMS_48 WARPTUNE_SUMS_40, WARPTUNE_FOUR(10)
#define WARPTUNE_SUMS_56 WARPTUNE_SUMS_48, WARPTUNE_FOUR(12)
#define WARPTUNE_SUMS_64 WARPTUNE_SUMS_56, WARPTUNE_FOUR(14)
#define WARPTUNE_SUMS_72 WARPTUNE_SUMS_64, WARPTUNE_FOUR(16)
#define WARPTUNE_SUMS_80 WARPTUNE_SUMS_72, WARPTUNE_FOUR(18)
#define WARPTUNE_SUMS_88 WARPTUNE_SUMS_80, WARPTUNE_FOUR(20)
#define WARPTUNE_SUMS_96 WARPTUNE_SUMS_88, WARPTUNE_FOUR(22)
#define WARPTUNE_SUMS_104 WARPTUNE_SUMS_96, WARPTUNE_FOUR(24)
#define WARPTUNE_SUMS_112 WARPTUNE_SUMS_104, WARPTUNE_FOUR(26)
#define WARPTUNE_SUMS_120 WARPTUNE_SUMS_112, WARPTUNE_FOUR(28)
#define WARPTUNE_SUMS_128 WARPTUNE_SUMS_120, WARPTUNE_FOUR(30)
#define WARPTUNE_SUMS_136 WARPTUNE_SUMS_128, WARPTUNE_FOUR(32)
#define WARPTUNE_SUMS_144 WARPTUNE_SUMS_136, WARPTUNE_FOUR(34)
#define WARPTUNE_SUMS_152 WARPTUNE_SUMS_144, WARPTUNE_FOUR(36)
#define WARPTUNE_SUMS_160 WARPTUNE_SUMS_152, WARPTUNE_FOUR(38)
#define WARPTUNE_SUMS_168 WARPTUNE_SUMS_160, WARPTUNE_FOUR(40)
#define WARPTUNE_SUMS_176 WARPTUNE_SUMS_168, WARPTUNE_FOUR(42)
#define WARPTUNE_SUMS_184 WARPTUNE_SUMS_176, WARPTUNE_FOUR(44)
#define WARPTUNE_SUMS_192 WARPTUNE_SUMS_184, WARPTUNE_FOUR(46)
#define WARPTUNE_SUMS_200 WARPTUNE_SUMS_192, WARPTUNE_FOUR(48)
#define WARPTUNE_SUMS_208 WARPTUNE_SUMS_200, WARPTUNE_FOUR(50)
#define WARPTUNE_SUMS_216 WARPTUNE_SUMS_208, WARPTUNE_FOUR(52)
#define WARPTUNE_SUMS_224 WARPTUNE_SUMS_216, WARPTUNE_FOUR(54)
#define WARPTUNE_SUMS_232 WARPTUNE_SUMS_224, WARPTUNE_FOUR(56)
#define WARPTUNE_SUMS_240 WARPTUNE_SUMS_232, WARPTUNE_FOUR(58)
#define WARPTUNE_SUMS_248 WARPTUNE_SUMS_240, WARPTUNE_FOUR(60)
#define WARPTUNE_SUMS_256 WARPTUNE_SUMS_248, WARPTUNE_FOUR(62)

#define WARPTUNE_LIST_8 "%0, %1, %2, %3"
#define WARPTUNE_LIST_16 WARPTUNE_LIST_8 ", %4, %5, %6, %7"
#define WARPTUNE_LIST_24 WARPTUNE_LIST_16 ", %8, %9, %10, %11"
#define WARPTUNE_LIST_32 WARPTUNE_LIST_24 ", %12, %13, %14, %15"
#define WARPTUNE_LIST_40 WARPTUNE_LIST_32 ", %16, %17, %18, %19"
#define WARPTUNE_LIST_48 WARPTUNE_LIST_40 ", %20, %21, %22, %23"
#define WARPTUNE_LIST_56 WARPTUNE_LIST_48 ", %24, %25, %26, %27"
#define WARPTUNE_LIST_64 WARPTUNE_LIST_56 ", %28, %29, %30, %31"
#define WARPTUNE_LIST_72 WARPTUNE_LIST_64 ", %32, %33, %34, %35"
#define WARPTUNE_LIST_80 WARPTUNE_LIST_72 ", %36, %37, %38, %39"
#define WARPTUNE_LIST_88 WARPTUNE_LIST_80 ", %40, %41, %42, %43"
#define WARPTUNE_LIST_96 WARPTUNE_LIST_88 ", %44, %45, %46, %47"
#define WARPTUNE_LIST_104 WARPTUNE_LIST_96 ", %48, %49, %50, %51"
#define WARPTUNE_LIST_112 WARPTUNE_LIST_104 ", %52, %53, %54, %55"
#define WARPTUNE_LIST_120 WARPTUNE_LIST_112 ", %56, %57, %58, %59"
#define WARPTUNE_LIST_128 WARPTUNE_LIST_120 ", %60, %61, %62, %63"
#define WARPTUNE_LIST_136 WARPTUNE_LIST_128 ", %64, %65, %66, %67"
#define WARPTUNE_LIST_144 WARPTUNE_LIST_136 ", %68, %69, %70, %71"
#define WARPTUNE_LIST_152 WARPTUNE_LIST_144 ", %72, %73, %74, %75"
#define WARPTUNE_LIST_160 WARPTUNE_LIST_152 ", %76, %77, %78, %79"
#define WARPTUNE_LIST_168 WARPTUNE_LIST_160 ", %80, %81, %82, %83"
#define WARPTUNE_LIST_176 WARPTUNE_LIST_168 ", %84, %85, %86, %87"
#define WARPTUNE_LIST_184 WARPTUNE_LIST_176 ", %88, %89, %90, %91"
#define WARPTUNE_LIST_192 WARPTUNE_LIST_184 ", %92, %93, %94, %95"
#define WARPTUNE_LIST_200 WARPTUNE_LIST_192 ", %96, %97, %98, %99"
#define WARPTUNE_LIST_208 WARPTUNE_LIST_200 ", %100, %101, %102, %103"
#define WARPTUNE_LIST_216 WARPTUNE_LIST_208 ", %104, %105, %106, %107"
#define WARPTUNE_LIST_224 WARPTUNE_LIST_216 ", %108, %109, %110, %111"
#define WARPTUNE_LIST_232 WARPTUNE_LIST_224 ", %112, %113, %114, %115"
#define WARPTUNE_LIST_240 WARPTUNE_LIST_232 ", %116, %117, %118, %119"
#define WARPTUNE_LIST_248 WARPTUNE_LIST_240 ", %120, %121, %122, %123"
#define WARPTUNE_LIST_256 WARPTUNE_LIST_248 ", %124, %125, %126, %127"

// `keep_at` and the other numbers are those of the operands that follow the sums.
#define WARPTUNE_ISSUE(width, keep_at, form, rest, ...) \
  asm volatile("{ .reg .pred keep; setp.ne.b32 keep, %" #keep_at ", 0;\n" \
               "wgmma.mma_async.sync.aligned.m64n" #width form " {" WARPTUNE_LIST_##width "}, " rest "; }" \
               : WARPTUNE_SUMS_##width : "r"(keep), "l"(right), "n"(int{RightAcross}), __VA_ARGS__)

#define WARPTUNE_WGMMA(width, keep_at, right_at, across_at, first, second, third, fourth) \
  template <> \
  struct Wgmma<width> { \
    template <class Element, bool LeftAcross, bool RightAcross> \
    __device__ __forceinline__ static void issue(float* top, float* bottom, uint64_t left, uint64_t right, int keep) { \
      if constexpr (is_same<Element, __half>) \
        WARPTUNE_ISSUE(width, keep_at, "k16.f32.f16.f16", \
                       "%" #first ", %" #right_at ", keep, 1, 1, %" #second ", %" #across_at, "l"(left), "n"(int{LeftAcross})); \
      else if constexpr (is_same<Element, __nv_bfloat16>) \
        WARPTUNE_ISSUE(width, keep_at, "k16.f32.bf16.bf16", \
                       "%" #first ", %" #right_at ", keep, 1, 1, %" #second ", %" #across_at, "l"(left), "n"(int{LeftAcross})); \
      else if constexpr (is_same<Element, Tf32>) \
        WARPTUNE_ISSUE(width, keep_at, "k8.f32.tf32.tf32", "%" #first ", %" #right_at ", keep, 1, 1", "l"(left)); \
      else \
        WARPTUNE_ISSUE(width, keep_at, "k32.f32.e4m3.e4m3", "%" #first ", %" #right_at ", keep, 1, 1", "l"(left)); \
    } \
    template <class Element, bool RightAcross> \
    __device__ __forceinline__ static void issue(float* top, float* bottom, const uint32_t (&left)[4], uint64_t right, int keep) { \
      if constexpr (is_same<Element, __half>) \
        WARPTUNE_ISSUE(width, keep_at, "k16.f32.f16.f16", \
                       "{%" #first ", %" #second ", %" #third ", %" #fourth "}, %" #right_at ", keep, 1, 1, %" #across_at, \
                       "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3])); \
      else \
        WARPTUNE_ISSUE(width, keep_at, "k16.f32.bf16.bf16", \
                       "{%" #first ", %" #second ", %" #third ", %" #fourth "}, %" #right_at ", keep, 1, 1, %" #across_at, \
                       "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3])); \
    } \
  };

WARPTUNE_WGMMA(8, 4, 5, 6, 7, 8, 9, 10)
WARPTUNE_WGMMA(16, 8, 9, 10, 11, 12, 13, 14)
WARPTUNE_WGMMA(24, 12, 13, 14, 15, 16, 17, 18)
WARPTUNE_WGMMA(32, 16, 17, 18, 19, 20, 21, 22)
WARPTUNE_WGMMA(40, 20, 21, 22, 23, 24, 25, 26)
WARPTUNE_WGMMA(48, 24, 25, 26, 27, 28, 29, 30)
WARPTUNE_WGMMA(56, 28, 29, 30, 31, 32, 33, 34)
WARPTUNE_WGMMA(64, 32, 33, 34, 35, 36, 37, 38)
WARPTUNE_WGMMA(72, 36, 37, 38, 39, 40, 41, 42)
WARPTUNE_WGMMA(80, 40, 41, 42, 43, 44, 45, 46)
WARPTUNE_WGMMA(88, 44, 45, 46, 47, 48, 49, 50)
WARPTUNE_WGMMA(96, 48, 49, 50, 51, 52, 53, 54)
WARPTUNE_WGMMA(104, 52, 53, 54, 55, 56, 57, 58)
WARPTUNE_WGMMA(112, 56, 57, 58, 59, 60, 61, 62)
WARPTUNE_WGMMA(120, 60, 61, 62, 63, 64, 65, 66)
WARPTUNE_WGMMA(128, 64, 65, 66, 67, 68, 69, 70)
WARPTUNE_WGMMA(136, 68, 69, 70, 71, 72, 73, 74)
WARPTUNE_WGMMA(144, 72, 73, 74, 75, 76, 77, 78)
WARPTUNE_WGMMA(152, 76, 77, 78, 79, 80, 81, 82)
WARPTUNE_WGMMA(160, 80, 81, 82, 83, 84, 85, 86)
WARPTUNE_WGMMA(168, 84, 85, 86, 87, 88, 89, 90)
WARPTUNE_WGMMA(176, 88, 89, 90, 91, 92, 93, 94)
WARPTUNE_WGMMA(184, 92, 93, 94, 95, 96, 97, 98)
WARPTUNE_WGMMA(192, 96, 97, 98, 99, 100, 101, 102)
WARPTUNE_WGMMA(200, 100, 101, 102, 103, 104, 105, 106)
WARPTUNE_WGMMA(208, 104, 105, 106, 107, 108, 109, 110)
WARPTUNE_WGMMA(216, 108, 109, 110, 111, 112, 113, 114)
WARPTUNE_WGMMA(224, 112, 113, 114, 115, 116, 117, 118)
WARPTUNE_WGMMA(232, 116, 117, 118, 119, 120, 121, 122)
WARPTUNE_WGMMA(240, 120, 121, 122, 123, 124, 125, 126)
WARPTUNE_WGMMA(248, 124, 125, 126, 127, 128, 129, 130)
WARPTUNE_WGMMA(256, 128, 129, 130, 131, 132, 133, 134)
// clang-format on

}  // namespace warptune::tile::detail
#endif
