#pragma once

// Hopper's wgmma instruction, in which four warps add a product of 64 rows by `Width` columns, over 32 bytes
// of depth, to sums in registers. Inline PTX must spell out every operand, so each width extends the last.

#include "numbers.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
namespace warptune::tile::detail {

template <int Width>
struct Wgmma;

// clang-format off
#define WARPTUNE_EIGHT(at) \
  "+f"(top[at]), "+f"(top[at + 1]), "+f"(bottom[at]), "+f"(bottom[at + 1]), \
  "+f"(top[at + 2]), "+f"(top[at + 3]), "+f"(bottom[at + 2]), "+f"(bottom[at + 3])
#define WARPTUNE_SUMS_16 WARPTUNE_EIGHT(0)
#define WARPTUNE_SUMS_32 WARPTUNE_SUMS_16, WARPTUNE_EIGHT(4)
#define WARPTUNE_SUMS_48 WARPTUNE_SUMS_32, WARPTUNE_EIGHT(8)
#define WARPTUNE_SUMS_64 WARPTUNE_SUMS_48, WARPTUNE_EIGHT(12)
#define WARPTUNE_SUMS_80 WARPTUNE_SUMS_64, WARPTUNE_EIGHT(16)
#define WARPTUNE_SUMS_96 WARPTUNE_SUMS_80, WARPTUNE_EIGHT(20)
#define WARPTUNE_SUMS_112 WARPTUNE_SUMS_96, WARPTUNE_EIGHT(24)
#define WARPTUNE_SUMS_128 WARPTUNE_SUMS_112, WARPTUNE_EIGHT(28)
#define WARPTUNE_SUMS_144 WARPTUNE_SUMS_128, WARPTUNE_EIGHT(32)
#define WARPTUNE_SUMS_160 WARPTUNE_SUMS_144, WARPTUNE_EIGHT(36)
#define WARPTUNE_SUMS_176 WARPTUNE_SUMS_160, WARPTUNE_EIGHT(40)
#define WARPTUNE_SUMS_192 WARPTUNE_SUMS_176, WARPTUNE_EIGHT(44)
#define WARPTUNE_SUMS_208 WARPTUNE_SUMS_192, WARPTUNE_EIGHT(48)
#define WARPTUNE_SUMS_224 WARPTUNE_SUMS_208, WARPTUNE_EIGHT(52)
#define WARPTUNE_SUMS_240 WARPTUNE_SUMS_224, WARPTUNE_EIGHT(56)
#define WARPTUNE_SUMS_256 WARPTUNE_SUMS_240, WARPTUNE_EIGHT(60)

#define WARPTUNE_LIST_16 "%0, %1, %2, %3, %4, %5, %6, %7"
#define WARPTUNE_LIST_32 WARPTUNE_LIST_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define WARPTUNE_LIST_48 WARPTUNE_LIST_32 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define WARPTUNE_LIST_64 WARPTUNE_LIST_48 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define WARPTUNE_LIST_80 WARPTUNE_LIST_64 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define WARPTUNE_LIST_96 WARPTUNE_LIST_80 ", %40, %41, %42, %43, %44, %45, %46, %47"
#define WARPTUNE_LIST_112 WARPTUNE_LIST_96 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define WARPTUNE_LIST_128 WARPTUNE_LIST_112 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define WARPTUNE_LIST_144 WARPTUNE_LIST_128 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define WARPTUNE_LIST_160 WARPTUNE_LIST_144 ", %72, %73, %74, %75, %76, %77, %78, %79"
#define WARPTUNE_LIST_176 WARPTUNE_LIST_160 ", %80, %81, %82, %83, %84, %85, %86, %87"
#define WARPTUNE_LIST_192 WARPTUNE_LIST_176 ", %88, %89, %90, %91, %92, %93, %94, %95"
#define WARPTUNE_LIST_208 WARPTUNE_LIST_192 ", %96, %97, %98, %99, %100, %101, %102, %103"
#define WARPTUNE_LIST_224 WARPTUNE_LIST_208 ", %104, %105, %106, %107, %108, %109, %110, %111"
#define WARPTUNE_LIST_240 WARPTUNE_LIST_224 ", %112, %113, %114, %115, %116, %117, %118, %119"
#define WARPTUNE_LIST_256 WARPTUNE_LIST_240 ", %120, %121, %122, %123, %124, %125, %126, %127"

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

WARPTUNE_WGMMA(16, 8, 9, 10, 11, 12, 13, 14)
WARPTUNE_WGMMA(32, 16, 17, 18, 19, 20, 21, 22)
WARPTUNE_WGMMA(48, 24, 25, 26, 27, 28, 29, 30)
WARPTUNE_WGMMA(64, 32, 33, 34, 35, 36, 37, 38)
WARPTUNE_WGMMA(80, 40, 41, 42, 43, 44, 45, 46)
WARPTUNE_WGMMA(96, 48, 49, 50, 51, 52, 53, 54)
WARPTUNE_WGMMA(112, 56, 57, 58, 59, 60, 61, 62)
WARPTUNE_WGMMA(128, 64, 65, 66, 67, 68, 69, 70)
WARPTUNE_WGMMA(144, 72, 73, 74, 75, 76, 77, 78)
WARPTUNE_WGMMA(160, 80, 81, 82, 83, 84, 85, 86)
WARPTUNE_WGMMA(176, 88, 89, 90, 91, 92, 93, 94)
WARPTUNE_WGMMA(192, 96, 97, 98, 99, 100, 101, 102)
WARPTUNE_WGMMA(208, 104, 105, 106, 107, 108, 109, 110)
WARPTUNE_WGMMA(224, 112, 113, 114, 115, 116, 117, 118)
WARPTUNE_WGMMA(240, 120, 121, 122, 123, 124, 125, 126)
WARPTUNE_WGMMA(256, 128, 129, 130, 131, 132, 133, 134)
// clang-format on

}  // namespace warptune::tile::detail
#endif
