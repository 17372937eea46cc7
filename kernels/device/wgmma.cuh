#pragma once

// Hopper's warp group matrix product: four warps add a 64 x 16 by 16 x Width product to sums in registers.

struct __half;

namespace hopper {

template <class T>
constexpr bool is_half = false;
template <>
inline constexpr bool is_half<__half> = true;

/// Describes an operand in shared memory whose rows have 128 bytes and the 128-byte swizzle.
__device__ inline uint64_t operand_at(uint32_t address) {
  constexpr uint64_t swizzle_128 = uint64_t{1} << 62;
  constexpr uint64_t eight_rows_apart = uint64_t{1024 / 16} << 32;
  return swizzle_128 | eight_rows_apart | ((address & 0x3FFFF) / 16);
}

__device__ inline void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int Pending>
__device__ void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// The compiler takes a product to be done when it is issued. This keeps reads of the sums after the wait.
template <int Count>
__device__ void pin(float (&sums)[Count]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

// Inline PTX numbers its operands, outputs first. The three inputs are declared as outputs too, so that the
// numbers are the same for every width and each list can extend the one before.
#define WGMMA_LIST_32 "%3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18"
#define WGMMA_LIST_64 \
  WGMMA_LIST_32 ", %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34"
#define WGMMA_LIST_96 \
  WGMMA_LIST_64 ", %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50"
#define WGMMA_LIST_128 \
  WGMMA_LIST_96 ", %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66"
#define WGMMA_LIST_160 \
  WGMMA_LIST_128 ", %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82"
#define WGMMA_LIST_192 \
  WGMMA_LIST_160 ", %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98"
#define WGMMA_LIST_224 \
  WGMMA_LIST_192       \
  ", %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114"
#define WGMMA_LIST_256 \
  WGMMA_LIST_224       \
  ", %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127, %128, %129, %130"

#define WGMMA_FOUR(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define WGMMA_SIXTEEN(i) WGMMA_FOUR(i), WGMMA_FOUR((i) + 4), WGMMA_FOUR((i) + 8), WGMMA_FOUR((i) + 12)
#define WGMMA_SUMS_32 WGMMA_SIXTEEN(0)
#define WGMMA_SUMS_64 WGMMA_SUMS_32, WGMMA_SIXTEEN(16)
#define WGMMA_SUMS_96 WGMMA_SUMS_64, WGMMA_SIXTEEN(32)
#define WGMMA_SUMS_128 WGMMA_SUMS_96, WGMMA_SIXTEEN(48)
#define WGMMA_SUMS_160 WGMMA_SUMS_128, WGMMA_SIXTEEN(64)
#define WGMMA_SUMS_192 WGMMA_SUMS_160, WGMMA_SIXTEEN(80)
#define WGMMA_SUMS_224 WGMMA_SUMS_192, WGMMA_SIXTEEN(96)
#define WGMMA_SUMS_256 WGMMA_SUMS_224, WGMMA_SIXTEEN(112)

#define WGMMA_ISSUE(width, type)                                                                  \
  asm volatile(                                                                                   \
      "{ .reg .pred keep; setp.ne.b32 keep, %2, 0;\n"                                             \
      "wgmma.mma_async.sync.aligned.m64n" #width "k16.f32." type "." type " {" WGMMA_LIST_##width \
      "}, %0, %1, keep, 1, 1, 0, 0; }"                                                            \
      : "+l"(a), "+l"(b), "+r"(keep), WGMMA_SUMS_##width)

#define WGMMA_DEFINE(width)                                                                             \
  template <class T>                                                                                    \
  __device__ __forceinline__ void wgmma(float (&sums)[(width) / 2], uint64_t a, uint64_t b, int keep) { \
    if constexpr (is_half<T>) {                                                                         \
      WGMMA_ISSUE(width, "f16");                                                                        \
    } else {                                                                                            \
      WGMMA_ISSUE(width, "bf16");                                                                       \
    }                                                                                                   \
  }

// sums = A * transpose(B) + (keep ? sums : 0). The width follows from the number of sums.
WGMMA_DEFINE(32)
WGMMA_DEFINE(64)
WGMMA_DEFINE(96)
WGMMA_DEFINE(128)
WGMMA_DEFINE(160)
WGMMA_DEFINE(192)
WGMMA_DEFINE(224)
WGMMA_DEFINE(256)

}  // namespace hopper
