// half, bfloat16 and FP8.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "probe.cuh"

__device__ unsigned cells[256];

template <class One, class Two>
__device__ void arithmetic(Record*& out, float first, float second) {
  const One p(first);
  const One q(second);
  const Two pair(p, q);
  const Two swapped = __lowhigh2highlow(pair);
  PUT(float(p + q) + float(p / q) + float(-p));
  PUT(float(__hfma(p, q, p)));
  PUT(float(__hmax(p, q)) + float(__habs(q)) + (p < q) + __hisnan(p) + __hisinf(q) + isfinite(float(p)));
  PUT(float(hexp(p)));
  PUT(float(hlog(p)));
  PUT(float(hsqrt(p)));
  PUT(float(hrsqrt(p)));
  PUT(float(hsin(p)));
  PUT(float(hrint(p)));
  PUT(float(__hmul2(pair, swapped).x));
  PUT(float(__hfma2(pair, swapped, pair).y));
  PUT(float(h2exp2(pair).y));
  PUT(float(__shfl_xor_sync(~0U, pair, 1).x) + float(__shfl_down_sync(~0U, q, 1)));
  Two* cell = reinterpret_cast<Two*>(&cells[thread_number()]);
  __stcg(cell, pair);
  atomicAdd(cell, swapped);
  atomicAdd(&cell->x, q);
  PUT(float(__ldcg(cell).x));
}

__global__ void probe(const uint64_t* in, Record* out) {
  INPUTS;
  arithmetic<__half, __half2>(out, x, y);
#if __CUDA_ARCH__ >= 800
  arithmetic<__nv_bfloat16, __nv_bfloat162>(out, x, y);
#endif
  PUT(__half2int_rn(__float2half_rz(x)) + __bfloat162int_rd(__double2bfloat16(b)));
  PUT(__nv_fp8_e4m3(x).__x + (256 * __nv_fp8_e5m2(y).__x));
  PUT(__nv_fp8x4_e4m3(make_float4(x, y, z, 1)).__x);
  PUT(float(__nv_fp8_e4m3(__half(x))));
}
