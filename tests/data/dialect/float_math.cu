// The math library in single precision.

#include "probe.cuh"

__global__ void probe(const uint64_t* in, Record* out) {
  INPUTS;
  // clang-format off
  PUT(fabsf(x)); PUT(rsqrtf(x)); PUT(exp2f(x)); PUT(exp10f(x)); PUT(expm1f(x)); PUT(log2f(x)); PUT(log1pf(x));
  PUT(acoshf(x)); PUT(asinhf(x)); PUT(atanhf(x)); PUT(logbf(x)); PUT(ilogbf(x)); PUT(roundf(x));
  PUT(lroundf(x)); PUT(llroundf(x)); PUT(rintf(x)); PUT(lrintf(x)); PUT(llrintf(x)); PUT(nearbyintf(x));
  PUT(truncf(x)); PUT(cbrtf(x)); PUT(rcbrtf(x)); PUT(sinpif(x)); PUT(cospif(x)); PUT(j0f(x)); PUT(j1f(x));
  PUT(y0f(x)); PUT(y1f(x)); PUT(cyl_bessel_i0f(x)); PUT(cyl_bessel_i1f(x)); PUT(erff(x)); PUT(erfinvf(x));
  PUT(erfcf(x)); PUT(erfcinvf(x)); PUT(normcdfinvf(x)); PUT(normcdff(x)); PUT(erfcxf(x)); PUT(lgammaf(x));
  PUT(tgammaf(x)); PUT(acosf(x)); PUT(asinf(x)); PUT(atanf(x)); PUT(cosf(x)); PUT(sinf(x)); PUT(tanf(x));
  PUT(coshf(x)); PUT(sinhf(x)); PUT(tanhf(x)); PUT(logf(x)); PUT(expf(x)); PUT(log10f(x)); PUT(sqrtf(x));
  PUT(ceilf(x)); PUT(floorf(x)); PUT(signbit(x)); PUT(isfinite(x)); PUT(isnan(x)); PUT(isinf(x)); PUT(abs(x));
  PUT(sqrt(x)); PUT(round(x)); PUT(exp10(x)); PUT(rsqrt(x)); PUT(sinpi(x)); PUT(j0(x)); PUT(erfinv(x));
  PUT(normcdf(x));

  PUT(fminf(x, y)); PUT(fmaxf(x, y)); PUT(fdimf(x, y)); PUT(hypotf(x, y)); PUT(rhypotf(x, y));
  PUT(remainderf(x, y)); PUT(copysignf(x, y)); PUT(nextafterf(x, y)); PUT(atan2f(x, y)); PUT(powf(x, y));
  PUT(fmodf(x, y)); PUT(pow(x, y)); PUT(min(x, y)); PUT(max(x, y)); PUT(fdividef(x, y));
  PUT(ldexpf(x, i % 40)); PUT(scalbnf(x, i % 40)); PUT(norm3df(x, y, z)); PUT(rnorm3df(x, y, z));
  PUT(fmaf(x, y, z)); PUT(fma(x, y, z)); PUT(norm4df(x, y, z, x)); PUT(rnorm4df(x, y, z, x)); PUT(jnf(2, x));
  PUT(ynf(2, x)); PUT(scalblnf(x, il % 40)); PUT(x / y); PUT(1 / x); PUT(x * y + z);

  PUT(pow(x, 3)); PUT(pow(x, i % 5)); PUT(pow(2, x)); PUT(sqrt(u)); PUT(isfinite(i)); PUT(min(x, b));
  PUT(std::exp(x));
  // clang-format on
  float first = 0;
  float second = 0;
  int whole = 0;
  PUT((sincosf(x, &first, &second), make_float2(fabsf(first), fabsf(second))));
  PUT((sincospif(x, &first, &second), first - second));
  PUT(frexpf(x, &whole));
  PUT(modff(x, &first));
  PUT(remquof(x, y, &whole));
}
