// The math library in double precision.

#include "probe.cuh"

__global__ void probe(const uint64_t* in, Record* out) {
  INPUTS;
  // clang-format off
  PUT(fabs(a)); PUT(sin(a)); PUT(cos(a)); PUT(tan(a)); PUT(sqrt(a)); PUT(rsqrt(a)); PUT(log2(a));
  PUT(exp2(a)); PUT(exp10(a)); PUT(expm1(a)); PUT(log10(a)); PUT(log(a)); PUT(log1p(a)); PUT(floor(a));
  PUT(exp(a)); PUT(cosh(a)); PUT(sinh(a)); PUT(tanh(a)); PUT(acosh(a)); PUT(asinh(a)); PUT(atanh(a));
  PUT(logb(a)); PUT(ilogb(a)); PUT(round(a)); PUT(lround(a)); PUT(llround(a)); PUT(rint(a)); PUT(lrint(a));
  PUT(llrint(a)); PUT(nearbyint(a)); PUT(ceil(a)); PUT(trunc(a)); PUT(atan(a)); PUT(acos(a)); PUT(asin(a));
  PUT(cbrt(a)); PUT(rcbrt(a)); PUT(sinpi(a)); PUT(cospi(a)); PUT(j0(a)); PUT(j1(a)); PUT(y0(a)); PUT(y1(a));
  PUT(cyl_bessel_i0(a)); PUT(cyl_bessel_i1(a)); PUT(erf(a)); PUT(erfinv(a)); PUT(erfc(a)); PUT(lgamma(a));
  PUT(erfcinv(a)); PUT(normcdfinv(a)); PUT(normcdf(a)); PUT(erfcx(a)); PUT(tgamma(a)); PUT(signbit(a));
  PUT(isfinite(a)); PUT(isnan(a)); PUT(isinf(a)); PUT(abs(a));

  PUT(fmin(a, b)); PUT(fmax(a, b)); PUT(fdim(a, b)); PUT(atan2(a, b)); PUT(hypot(a, b)); PUT(rhypot(a, b));
  PUT(pow(a, b)); PUT(fmod(a, b)); PUT(remainder(a, b)); PUT(copysign(a, b)); PUT(nextafter(a, b));
  PUT(min(a, b)); PUT(max(a, b)); PUT(ldexp(a, i % 40)); PUT(scalbn(a, i % 40)); PUT(norm3d(a, b, c));
  PUT(rnorm3d(a, b, c)); PUT(fma(a, b, c)); PUT(norm4d(a, b, c, a)); PUT(rnorm4d(a, b, c, a)); PUT(jn(2, a));
  PUT(yn(2, a)); PUT(pow(a, i % 5)); PUT(a / b); PUT(a * b + c);
  // clang-format on
  double first = 0;
  double second = 0;
  int whole = 0;
  PUT((sincos(a, &first, &second), first - second));
  PUT(frexp(a, &whole));
  PUT(modf(a, &first));
  PUT(remquo(a, b, &whole));
}
