// Fast functions, rounding modes and conversions.

#include "probe.cuh"

__global__ void probe(const uint64_t* in, Record* out) {
  INPUTS;
  // clang-format off
  PUT(__float_as_int(x)); PUT(__float_as_uint(x)); PUT(__saturatef(x)); PUT(__sinf(x)); PUT(__cosf(x));
  PUT(__tanf(x)); PUT(__tanhf(x)); PUT(__expf(x)); PUT(__exp10f(x)); PUT(__log2f(x)); PUT(__log10f(x));
  PUT(__logf(x)); PUT(__float2int_rn(x)); PUT(__float2int_rz(x)); PUT(__float2int_ru(x));
  PUT(__float2int_rd(x)); PUT(__float2uint_rn(x)); PUT(__float2uint_rz(x)); PUT(__float2uint_ru(x));
  PUT(__float2uint_rd(x)); PUT(__float2ll_rn(x)); PUT(__float2ll_rz(x)); PUT(__float2ll_ru(x));
  PUT(__float2ll_rd(x)); PUT(__float2ull_rn(x)); PUT(__float2ull_rz(x)); PUT(__float2ull_ru(x));
  PUT(__float2ull_rd(x)); PUT(__frcp_rn(x)); PUT(__frcp_rz(x)); PUT(__frcp_ru(x)); PUT(__frcp_rd(x));
  PUT(__fsqrt_rn(x)); PUT(__fsqrt_rz(x)); PUT(__fsqrt_ru(x)); PUT(__fsqrt_rd(x)); PUT(__frsqrt_rn(x));

  PUT(__fdividef(x, y)); PUT(__powf(x, y)); PUT(__fadd_rn(x, y)); PUT(__fadd_rz(x, y)); PUT(__fadd_ru(x, y));
  PUT(__fadd_rd(x, y)); PUT(__fsub_rn(x, y)); PUT(__fsub_rz(x, y)); PUT(__fsub_ru(x, y));
  PUT(__fsub_rd(x, y)); PUT(__fmul_rn(x, y)); PUT(__fmul_rz(x, y)); PUT(__fmul_ru(x, y));
  PUT(__fmul_rd(x, y)); PUT(__fdiv_rn(x, y)); PUT(__fdiv_rz(x, y)); PUT(__fdiv_ru(x, y));
  PUT(__fdiv_rd(x, y)); PUT(__fmaf_rn(x, y, z)); PUT(__fmaf_rz(x, y, z)); PUT(__fmaf_ru(x, y, z));
  PUT(__fmaf_rd(x, y, z)); PUT(__fmaf_ieee_rn(x, y, z)); PUT(__fmaf_ieee_rd(x, y, z));
  PUT(__fmaf_ieee_ru(x, y, z)); PUT(__fmaf_ieee_rz(x, y, z)); PUT(__fadd_rn(__fmul_rn(x, y), z));
  PUT(__fmul_rn(x, y) + z); PUT(__dmul_rn(a, b) + c); PUT(__fadd_rn(x * y, z));

  PUT(__double2int_rz(a)); PUT(__double2uint_rz(a)); PUT(__double2ll_rz(a)); PUT(__double2ull_rz(a));
  PUT(__double_as_longlong(a)); PUT(__double2float_rn(a)); PUT(__double2float_rz(a));
  PUT(__double2float_ru(a)); PUT(__double2float_rd(a)); PUT(__double2int_rn(a)); PUT(__double2int_ru(a));
  PUT(__double2int_rd(a)); PUT(__double2uint_rn(a)); PUT(__double2uint_ru(a)); PUT(__double2uint_rd(a));
  PUT(__double2ll_rn(a)); PUT(__double2ll_ru(a)); PUT(__double2ll_rd(a)); PUT(__double2ull_rn(a));
  PUT(__double2ull_ru(a)); PUT(__double2ull_rd(a)); PUT(__double2hiint(a)); PUT(__double2loint(a));
  PUT(__drcp_rn(a)); PUT(__drcp_rz(a)); PUT(__drcp_ru(a)); PUT(__drcp_rd(a)); PUT(__dsqrt_rn(a));
  PUT(__dsqrt_rz(a)); PUT(__dsqrt_ru(a)); PUT(__dsqrt_rd(a));

  PUT(__dadd_rn(a, b)); PUT(__dadd_rz(a, b)); PUT(__dadd_ru(a, b)); PUT(__dadd_rd(a, b));
  PUT(__dsub_rn(a, b)); PUT(__dsub_rz(a, b)); PUT(__dsub_ru(a, b)); PUT(__dsub_rd(a, b));
  PUT(__dmul_rn(a, b)); PUT(__dmul_rz(a, b)); PUT(__dmul_ru(a, b)); PUT(__dmul_rd(a, b));
  PUT(__ddiv_rn(a, b)); PUT(__ddiv_rz(a, b)); PUT(__ddiv_ru(a, b)); PUT(__ddiv_rd(a, b));
  PUT(__fma_rn(a, b, c)); PUT(__fma_rz(a, b, c)); PUT(__fma_ru(a, b, c)); PUT(__fma_rd(a, b, c));

  PUT(__int_as_float(i)); PUT(__int2float_rn(i)); PUT(__int2float_rz(i)); PUT(__int2float_ru(i));
  PUT(__int2float_rd(i)); PUT(__int2double_rn(i)); PUT(__uint_as_float(u)); PUT(__uint2float_rn(u));
  PUT(__uint2float_rz(u)); PUT(__uint2float_ru(u)); PUT(__uint2float_rd(u)); PUT(__uint2double_rn(u));
  PUT(__ll2float_rn(il)); PUT(__ll2float_rz(il)); PUT(__ll2float_ru(il)); PUT(__ll2float_rd(il));
  PUT(__longlong_as_double(il)); PUT(__ll2double_rn(il)); PUT(__ll2double_rz(il)); PUT(__ll2double_ru(il));
  PUT(__ll2double_rd(il)); PUT(__ull2float_rn(ul)); PUT(__ull2float_rz(ul)); PUT(__ull2float_ru(ul));
  PUT(__ull2float_rd(ul)); PUT(__ull2double_rn(ul)); PUT(__ull2double_rz(ul)); PUT(__ull2double_ru(ul));
  PUT(__ull2double_rd(ul)); PUT(static_cast<int>(x)); PUT(static_cast<unsigned>(x));
  PUT(static_cast<long long>(a));
  // clang-format on
#if __CUDA_ARCH__ >= 1000
  const float2 pair = make_float2(i, j);
  PUT(__ffma2_rn(pair, __fmul2_rz(pair, pair), __fadd2_rd(pair, __fmul2_ru(pair, pair))));
#endif
}
