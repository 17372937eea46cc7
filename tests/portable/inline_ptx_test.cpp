// Inline PTX on both devices, against values computed here. The GPU's run shows that those are PTX's meaning.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <random>

#include "support/fixtures.hpp"

namespace {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u128 = __uint128_t;

/// One thread's registers, by their names in PTX. a, b and c are the low halves of A, B and C, m and n are
/// below 72, x, y and z are moderate numbers, and t is the thread's index.
struct Inputs {
  u64 A, B, C;
  u32 a, b, c, m, n;
  float x, y, z;
  u32 t;
};

constexpr u32 ptx_threads = 256;

const std::vector<Inputs>& all_inputs() {
  static const std::vector<Inputs> inputs = [] {
    constexpr std::array<u64, 8> edges{0,          1,          ~0ULL,      0x7FFFFFFF,
                                       0x80000000, 1ULL << 63, 0xFF80007F, 0x7FFF8000};
    std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable
    std::uniform_real_distribution<float> real(-300, 300);
    std::vector<Inputs> made(ptx_threads);
    for (u32 t = 0; t < ptx_threads; ++t) {
      const u64 A = t < 64 ? edges[t % 8] : random();
      const u64 B = t < 64 ? edges[t / 8] : random();
      const u64 C = random();
      // A quarter of the threads have ties to round.
      const float x = t % 4 == 0 ? std::floor(real(random)) + 0.5F : real(random);
      made[t] = {A, B, C, u32(A), u32(B), u32(C), t % 72, u32(random() % 72), x, real(random), real(random),
                 t};
    }
    return made;
  }();
  return inputs;
}

const Inputs& in_lane(u32 t, u32 lane) { return all_inputs()[(t / 32 * 32) + lane]; }

/// PTX that sets d, or the 64-bit D, and the bits that it must have.
struct PtxCase {
  std::string ptx;
  std::function<u64(const Inputs&)> wanted;
  /// If it is not 0, d is a float that may be this far off, in proportion or outright.
  float tolerance = 0;
};

#define WANT(...)                                                              \
  [=](const Inputs& inputs) -> u64 {                                           \
    [[maybe_unused]] const auto [A, B, C, a, b, c, m, n, x, y, z, t] = inputs; \
    return __VA_ARGS__;                                                        \
  }

u32 bits(float value) { return std::bit_cast<u32>(value); }
u64 bits(double value) { return std::bit_cast<u64>(value); }
u32 halves(u16 low, u16 high) { return (u32{high} << 16) | low; }

template <class Bit>
u64 from_bits(u32 count, Bit bit) {
  u64 result = 0;
  for (u32 index = 0; index < count; ++index) result |= u64{bit(index) != 0} << index;
  return result;
}
bool bit_of(u64 value, u32 index) { return index < 64 && ((value >> index) & 1) != 0; }

template <class T, class Operation>
u32 by_element(u32 a, u32 b, Operation operation) {
  u32 result = 0;
  for (u32 shift = 0; shift < 32; shift += 8 * sizeof(T))
    result |= u32{std::make_unsigned_t<T>(operation(int{T(a >> shift)}, int{T(b >> shift)}))} << shift;
  return result;
}

template <class Left, class Right>
u32 dot_product(u32 a, u32 b) {
  u32 sum = 0;
  for (u32 index = 0; index < 4 / sizeof(Left); ++index)
    sum += Left(a >> (8 * sizeof(Left) * index)) * Right(b >> (8 * index));
  return sum;
}

/// `selectors` names the source byte for each of the result's, the lowest first.
u32 pick_bytes(u32 a, u32 b, std::array<u32, 4> selectors) {
  return from_bits(32,
                   [&](u32 i) { return bit_of((u64{b} << 32) | a, (selectors[i / 8] % 8 * 8) + (i % 8)); });
}

/// The float next to `exact` on the side of `towards`.
u32 directed(long double exact, float towards) {
  const auto nearest = static_cast<float>(exact);
  const bool is_past = towards > exact ? nearest < exact : nearest > exact;
  return bits(is_past ? std::nextafter(nearest, towards) : nearest);
}

template <class Combine>
u32 over_warp(u32 t, Combine combine) {
  u32 result = in_lane(t, 0).a;
  for (u32 lane = 1; lane < 32; ++lane) result = combine(result, in_lane(t, lane).a);
  return result;
}

class InlinePtx : public support::DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped() && !device().is_cpu() && device().info().compute_capability < 90)
      GTEST_SKIP() << "some of the instructions need Hopper";
  }

  /// Beside the inputs, a case has scratch registers, and 32 bytes of its thread's own at the generic address
  /// G and at the shared address s. Both hold A, B, C and 0.
  static void check(const std::vector<PtxCase>& cases) {
    std::string source = R"cuda(
      struct Inputs { uint64_t A, B, C; unsigned a, b, c, m, n; float x, y, z; unsigned t; };
      #define CASE(ptx) { \
        unsigned d; uint64_t D; \
        for (uint64_t* to : {global, shared}) { to[0] = in.A; to[1] = in.B; to[2] = in.C; to[3] = 0; } \
        asm volatile("{ .reg .b64 A, B, C, D, E, F, G; .reg .b32 a, b, c, d, e, f, m, n, s, t, x, y, z;" \
          ".reg .b16 h, i, j, k; .reg .pred p, q;" \
          "mov.b64 A, %2; mov.b64 B, %3; mov.b64 C, %4; mov.b64 G, %5; mov.b32 a, %6; mov.b32 b, %7; mov.b32 c, %8;" \
          "mov.b32 m, %9; mov.b32 n, %10; mov.b32 x, %11; mov.b32 y, %12; mov.b32 z, %13; mov.b32 t, %14;" \
          "mov.b32 s, %15; mov.b32 d, 0; mov.b64 D, 0;\n" ptx "\nmov.b32 %0, d; mov.b64 %1, D; }" \
          : "=r"(d), "=l"(D) \
          : "l"(in.A), "l"(in.B), "l"(in.C), "l"(global), "r"(in.a), "r"(in.b), "r"(in.c), "r"(in.m), "r"(in.n), \
            "f"(in.x), "f"(in.y), "f"(in.z), "r"(in.t), "r"(unsigned(__cvta_generic_to_shared(shared))) : "memory"); \
        *out = D + d; out += blockDim.x; }
      __global__ void k(const void* inputs, uint64_t* scratch, uint64_t* out) {
        __shared__ __align__(16) uint64_t all_shared[256][4];
        uint64_t* global = scratch + 4 * threadIdx.x;
        uint64_t* shared = all_shared[threadIdx.x];
        const Inputs in = static_cast<const Inputs*>(inputs)[threadIdx.x];
        out += threadIdx.x;
    )cuda";
    for (const PtxCase& each : cases) source += "CASE(\"" + each.ptx + "\")\n";
    source += "}";
    // Where there is no GPU to run them, ptxas still shows that the cases are PTX.
    if (device().is_cpu()) wt::compile(source, {.arch = "sm_90", .compiler = "llvm"});

    const wt::Buffer<std::byte> inputs(device(), std::as_bytes(std::span(all_inputs())));
    const wt::Buffer<u64> scratch(device(), std::size_t{4} * ptx_threads);
    const wt::Buffer<u64> out(device(), cases.size() * ptx_threads);
    wt::Kernel(source, {.num_warps = 8, .compiler = "llvm"})(stream(), wt::Grid{1}, inputs, scratch, out);
    const std::vector<u64> got = out.to_host();
    for (std::size_t index = 0; index < cases.size(); ++index)
      compare(cases[index], std::span(got).subspan(index * ptx_threads, ptx_threads));
  }

 private:
  static void compare(const PtxCase& each, std::span<const u64> got) {
    for (const Inputs& in : all_inputs()) {
      const u64 wanted = each.wanted(in);
      const auto real = std::bit_cast<float>(u32(wanted));
      const float error = std::abs(std::bit_cast<float>(u32(got[in.t])) - real);
      if (got[in.t] == wanted || error < each.tolerance * std::max(1.0F, std::abs(real))) continue;
      ADD_FAILURE() << each.ptx << "\nthread " << in.t << " with m " << in.m << ", n " << in.n << ", x "
                    << in.x << std::hex << ", A " << in.A << ", B " << in.B << ", C " << in.C << " gives "
                    << got[in.t] << ", not " << wanted;
      return;
    }
  }
};

TEST_P(InlinePtx, HasScopesGuardsLabelsAndConstants) {
  check({
      {"{ .reg .b32 a; mov.b32 a, 7; add.u32 d, a, b; } add.u32 d, d, a;", WANT(7 + b + a)},
      {".reg.u32 r<3>; mov.u32 r0, a; mov.u32 r2, b; /* r1; */ sub.u32 d, r0, r2; // mma;", WANT(a - b)},
      {"setp.lt.u32 p, m, n; @p mov.b32 d, a; @!p mov.b32 d, b;", WANT(m < n ? a : b)},
      {"mov.u32 e, m; again: setp.eq.u32 p, e, 0; @p bra done; add.u32 d, d, e; sub.u32 e, e, 1; bra again; "
       "done:",
       WANT(m * (m + 1) / 2)},
      {"add.u32 d, a, (1 << 4 | 3) * 2 - 010 + 0b11 + 0xFU; add.s32 d, d, -2;", WANT(a + 46)},
      {"mul.f32 e, x, 0f40000000; mul.f32 d, e, -2.5e-1;", WANT(bits(x / -2))},
      {"mov.f64 D, 0d3FF8000000000000;", WANT(bits(1.5))},
      {"mov.b64 {e, f}, A; mov.b64 D, {f, e};", WANT(std::rotl(A, 32))},
      {"mov.b64 {h, i, j, k}, A; mov.b32 d, {k, i};", WANT(halves(A >> 48, A >> 16))},
      {"mov.b64 {_, d}, A;", WANT(A >> 32)},
      {"mov.u32 e, %%tid.x; mov.u32 f, %%ntid.x; mad.lo.u32 d, e, f, WARP_SZ;", WANT((t * 256) + 32)},
      {"mov.u32 e, %%laneid; mov.u32 f, %%lanemask_lt; mov.b64 D, {e, f};",
       WANT((((u64{1} << (t % 32)) - 1) << 32) | (t % 32))},
      {"mov.u64 E, %%globaltimer; setp.ne.u64 p, E, 0; selp.u32 d, 1, 0, p;", WANT(1)},
  });
}

TEST_P(InlinePtx, ComputesWithIntegers) {
  check({
      {"add.sat.s32 d, a, b;", WANT(u32(std::clamp<i64>(i64{i32(a)} + i32(b), INT32_MIN, INT32_MAX)))},
      {"sub.s64 D, A, B;", WANT(A - B)},
      {"add.u16x2 d, a, b;", WANT(by_element<u16>(a, b, std::plus()))},
      {"add.cc.u64 E, A, B; addc.cc.u64 E, C, A; addc.u64 D, E, 0;",
       WANT(C + A + (A + B < A) + u64((u128{C} + A + (A + B < A)) >> 64))},
      {"sub.cc.u32 e, a, b; subc.cc.u32 f, b, c; subc.u32 d, 0, 0;",
       WANT(u64{b} < u64{c} + (a < b) ? ~0U : 0)},
      {"mad.lo.cc.u32 e, a, b, c; madc.hi.u32 f, a, b, 0; mov.b64 D, {e, f};", WANT((u64{a} * b) + c)},
      {"mul.hi.s32 d, a, b;", WANT(u32((i64{i32(a)} * i32(b)) >> 32))},
      {"mul.hi.u64 D, A, B;", WANT(u64((u128{A} * B) >> 64))},
      {"mad.wide.s32 D, a, b, C;", WANT(C + (i64{i32(a)} * i32(b)))},
      {"mul24.hi.u32 d, a, b;", WANT(u32((u64{a & 0xFFFFFF} * (b & 0xFFFFFF)) >> 16))},
      {"mad24.lo.s32 d, a, b, c;", WANT(u32(i64{i32(a << 8) >> 8} * (i32(b << 8) >> 8)) + c)},
      {"sub.s32 e, m, 100; div.s32 d, a, e;", WANT(u32(i32(a) / (i32(m) - 100)))},
      {"or.b64 E, B, 1; rem.u64 D, A, E;", WANT(A % (B | 1))},
      {"abs.s32 e, a; neg.s32 d, e;", WANT(i32(a) < 0 ? a : -a)},
      {"min.s32 e, a, b; max.u32 d, e, c;", WANT(std::max(u32(std::min(i32(a), i32(b))), c))},
      {"max.relu.s32 d, a, b;", WANT(std::max({i32(a), i32(b), 0}))},
      {"sad.u32 d, a, b, c;", WANT(c + (a < b ? b - a : a - b))},
      {"dp4a.s32.u32 d, a, b, c;", WANT(c + dot_product<i8, u8>(a, b))},
      {"dp2a.hi.u32.s32 d, a, b, c;", WANT(c + dot_product<u16, i8>(a, b >> 16))},
      {"vsub4.s32.s32.s32.sat d, a, b, d;",
       WANT(by_element<i8>(a, b, [](int l, int r) { return std::clamp(l - r, -128, 127); }))},
      {"vavrg2.s32.s32.s32 d, a, b, d;",
       WANT(by_element<i16>(a, b, [](int l, int r) { return std::lround((l + r) / 2.0); }))},
      {"vset4.u32.u32.gt d, a, b, d;", WANT(by_element<u8>(a, b, std::greater()))},
      {"vabsdiff2.u32.u32.u32.add d, a, b, c;",
       WANT(c + std::abs(u16(a) - u16(b)) + std::abs(i32(a >> 16) - i32(b >> 16)))},
  });
}

TEST_P(InlinePtx, ComputesWithBits) {
  const auto nth_set = [](u32 mask, u32 base, u32 count) {
    for (; base < 32; ++base) {
      if (bit_of(mask, base) && --count == 0) return base;
    }
    return ~0U;
  };
  check({
      {"and.b64 E, A, B; not.b64 E, E; xor.b64 E, E, C; or.b64 D, E, 1;", WANT((~(A & B) ^ C) | 1)},
      {"cnot.b32 d, a;", WANT(a == 0)},
      {"lop3.b32 d, a, b, c, (0xF0 & ~0xCC) | 0xAA;", WANT((a & ~b) | c)},
      {"shl.b32 d, a, m;", WANT(m < 32 ? a << m : 0)},
      {"shr.u64 D, A, m;", WANT(m < 64 ? A >> m : 0)},
      {"shr.s32 d, a, m;", WANT(u32(i32(a) >> std::min(m, 31U)))},
      {"shf.l.wrap.b32 d, a, b, m;", WANT((((u64{b} << 32) | a) << (m % 32)) >> 32)},
      {"shf.r.clamp.b32 d, a, b, m;", WANT(u32(((u64{b} << 32) | a) >> std::min(m, 32U)))},
      {"bfe.u32 d, a, m, n;", WANT(from_bits(32, [&](u32 i) { return i < n && bit_of(a, m + i); }))},
      {"bfe.s64 D, A, m, n;",
       WANT(
           from_bits(64, [&](u32 i) { return n != 0 && bit_of(A, std::min(m + std::min(i, n - 1), 63U)); }))},
      {"bfi.b32 d, a, b, m, n;",
       WANT(from_bits(32, [&](u32 i) { return i >= m && i < m + n ? bit_of(a, i - m) : bit_of(b, i); }))},
      {"bmsk.clamp.b32 d, m, n;", WANT(from_bits(32, [&](u32 i) { return i >= m && i < m + n; }))},
      {"bmsk.wrap.b32 d, m, n;",
       WANT(from_bits(32, [&](u32 i) { return i >= m % 32 && i < (m % 32) + (n % 32); }))},
      {"szext.clamp.s32 d, a, m;",
       WANT(from_bits(32, [&](u32 i) { return m != 0 && bit_of(a, std::min(i, m - 1)); }))},
      {"bfind.s32 d, a;", WANT(u32(std::bit_width(i32(a) < 0 ? ~a : a) - 1))},
      {"bfind.shiftamt.u64 d, A;", WANT(A == 0 ? ~0U : std::countl_zero(A))},
      {"and.b32 e, m, 31; fns.b32 d, a, e, 3;", WANT(nth_set(a, m % 32, 3))},
      {"popc.b64 e, A; clz.b32 f, b; mov.b64 D, {e, f};",
       WANT((u64(std::countl_zero(b)) << 32) | std::popcount(A))},
      {"brev.b32 d, a;", WANT(from_bits(32, [&](u32 i) { return bit_of(a, 31 - i); }))},
      {"prmt.b32 d, a, b, 0xB705;",
       WANT((pick_bytes(a, b, {5, 0, 7, 0}) & 0xFFFFFF) | (i32(a) < 0 ? 0xFF000000 : 0))},
      {"prmt.b32.f4e d, a, b, c;", WANT(pick_bytes(a, b, {c % 4, (c % 4) + 1, (c % 4) + 2, (c % 4) + 3}))},
      {"prmt.b32.b4e d, a, b, c;", WANT(pick_bytes(a, b, {c % 4, (c % 4) + 7, (c % 4) + 6, (c % 4) + 5}))},
      {"prmt.b32.rc8 d, a, b, c;", WANT(u8(a >> (c % 4 * 8)) * 0x01010101U)},
      {"prmt.b32.rc16 d, a, b, c;", WANT(u16(a >> (c % 2 * 16)) * 0x00010001U)},
      {"prmt.b32.ecl d, a, b, c;",
       WANT(pick_bytes(a, b, {c % 4, std::max(c % 4, 1U), std::max(c % 4, 2U), 3}))},
      {"prmt.b32.ecr d, a, b, c;",
       WANT(pick_bytes(a, b, {0, std::min(c % 4, 1U), std::min(c % 4, 2U), c % 4}))},
  });
}

TEST_P(InlinePtx, ComputesWithFloats) {
  using Half = wt::float16;
  using Brain = wt::bfloat16;
  const std::string in_halves = "cvt.rn.f16x2.f32 e, x, y; cvt.rn.f16x2.f32 f, z, z; ";
  check({
      {"sub.rn.f32 d, x, y;", WANT(bits(x - y))},
      {"add.rm.f32 d, x, y;", WANT(directed(static_cast<long double>(x) + y, -INFINITY))},
      {"mul.rp.f32 d, x, y;", WANT(directed(static_cast<long double>(x) * y, INFINITY))},
      {"div.rz.f32 d, x, y;", WANT(directed(static_cast<long double>(x) / y, 0))},
      {"fma.rn.f32 d, x, y, z;", WANT(bits(std::fma(x, y, z)))},
      {"mul.sat.f32 d, x, 0.01;", WANT(bits(std::clamp(x * 0.01F, 0.0F, 1.0F)))},
      {"and.b32 e, a, 0x807FFFFF; mul.ftz.f32 d, e, 0f7E000000;", WANT(a & 0x80000000)},
      {"cvt.f64.f32 E, x; abs.f64 E, E; sqrt.rn.f64 E, E; rcp.rn.f64 D, E;",
       WANT(bits(1 / std::sqrt(std::abs(double{x}))))},
      {"neg.f32 e, x; copysign.f32 d, e, y;", WANT(bits(std::copysign(y, -x)))},
      {"min.f32 e, x, 0f7FC00000; max.f32 d, e, y;", WANT(bits(std::max(x, y)))},
      {"max.NaN.f32 e, x, 0f7FC00000; testp.notanumber.f32 p, e; selp.u32 d, 1, 0, p;", WANT(1)},
      {"mul.f32 e, x, 0.0625; ex2.approx.ftz.f32 d, e;", WANT(bits(std::exp2(x / 16))), 1e-6},
      {"abs.f32 e, x; lg2.approx.f32 d, e;", WANT(bits(std::log2(std::abs(x)))), 1e-6},
      {"abs.f32 e, x; rsqrt.approx.f32 d, e;", WANT(bits(1 / std::sqrt(std::abs(x)))), 1e-6},
      {"rcp.approx.f32 e, x; div.full.f32 d, e, y;", WANT(bits(1 / x / y)), 1e-6},
      {"mul.f32 e, x, 0.01; sin.approx.f32 e, e; cos.approx.f32 d, e;",
       WANT(bits(std::cos(std::sin(x / 100)))), 1e-5},
      {"mul.f32 e, x, 0.01; tanh.approx.f32 d, e;", WANT(bits(std::tanh(x / 100))), 1e-3},
      {in_halves + "mul.f16x2 d, e, f;",
       WANT(halves(Half(Half(y) * Half(z)).bits, Half(Half(x) * Half(z)).bits))},
      {in_halves + "max.f16x2 d, e, f;", WANT(halves(Half(std::max(y, z)).bits, Half(std::max(x, z)).bits))},
      {in_halves + "set.lt.u32.f16x2 d, e, f;", WANT(halves(-(Half(y) < Half(z)), -(Half(x) < Half(z))))},
      {"cvt.rn.bf16.f32 h, x; cvt.rn.bf16.f32 i, y; fma.rn.relu.bf16 h, h, i, i; cvt.u32.u16 d, h;",
       WANT(Brain(std::max(0.0F, (Brain(x) * Brain(y)) + Brain(y))).bits)},
      {"setp.gt.s64 p, A, B; selp.b64 D, A, C, p;", WANT(i64(A) > i64(B) ? A : C)},
      {"setp.hs.u32 p, a, b; setp.le.and.f32 p|q, x, y, !p; selp.u32 e, 2, 0, p; selp.u32 f, 1, 0, q; or.b32 "
       "d, e, f;",
       WANT(a >= b ? 0 : 1 + (x <= y))},
      {"setp.ltu.f32 p, x, 0f7FC00000; setp.ne.f32 q, x, 0f7FC00000; xor.pred p, p, q; selp.u32 d, 1, 0, p;",
       WANT(1)},
      // Widened as an integer, its 1.0 comes out of ptxas 13.0 as 1, so it is used as a float.
      {"set.ge.f32.f32 e, x, y; add.f32 d, e, 2.0;", WANT(bits(x >= y ? 3.0F : 2.0F))},
      {"set.ge.u32.s32 d, a, b;", WANT(i32(a) >= i32(b) ? ~0U : 0U)},
      {"slct.b32.f32 e, a, b, x; slct.b32.s32 d, e, m, c;", WANT(i32(c) < 0 ? m
                                                                 : x >= 0   ? a
                                                                            : b)},
  });
}

TEST_P(InlinePtx, Converts) {
  check({
      {"cvt.s64.s8 D, a;", WANT(i64{i8(a)})},
      {"cvt.s8.u32 d, a;", WANT(u32(i32{i8(a)}))},
      {"cvt.sat.u8.s32 d, a;", WANT(std::clamp(i32(a), 0, 255))},
      {"cvt.sat.s32.u64 d, A;", WANT(std::min<u64>(A, INT32_MAX))},
      {"cvt.rni.s32.f32 d, x;", WANT(u32(i32(std::rint(x))))},
      {"cvt.rzi.u32.f32 d, x;", WANT(u32(std::max(x, 0.0F)))},
      {"cvt.rmi.sat.s8.f32 d, x;", WANT(u32(i32(std::clamp(std::floor(x), -128.0F, 127.0F))))},
      {"cvt.rpi.f32.f32 d, x;", WANT(bits(std::ceil(x)))},
      {"or.b32 e, a, 0x7FC00000; cvt.rni.s32.f32 d, e;", WANT(0)},
      {"or.b32 e, a, 0x7FC00000; cvt.rni.s64.f32 D, e;", WANT(1ULL << 63)},
      {"cvt.rn.f32.u64 d, A;", WANT(bits(static_cast<float>(A)))},
      {"cvt.rm.f32.s32 d, a;", WANT(directed(i32(a), -INFINITY))},
      {"cvt.rn.f64.u32 E, a; cvt.rz.f32.f64 d, E;", WANT(directed(a, 0))},
      // These reach from below the subnormal numbers to beyond the largest.
      {"add.u32 e, m, 80; shl.b32 e, e, 23; mul.rn.f32 e, e, x; cvt.rn.f16.f32 h, e; cvt.f32.f16 d, h;",
       WANT(bits(float{wt::float16(std::ldexp(x, i32(m) - 47))}))},
      {"add.u32 e, m, 80; shl.b32 e, e, 23; mul.rn.f32 e, e, x; cvt.rn.satfinite.e4m3x2.f32 h, e, y; "
       "cvt.u32.u16 d, h;",
       WANT((wt::float8_e4m3(std::clamp(std::ldexp(x, i32(m) - 47), -448.0F, 448.0F)).bits << 8) |
            wt::float8_e4m3(y).bits)},
      {"cvt.rn.satfinite.e5m2x2.f32 h, x, y; cvt.rn.f16x2.e5m2x2 d, h;",
       WANT(halves(wt::float8_e5m2(y).bits << 8, wt::float8_e5m2(x).bits << 8))},
      {"cvt.rz.bf16x2.f32 d, x, y;", WANT(halves(bits(y) >> 16, bits(x) >> 16))},
      {"cvt.rna.tf32.f32 d, x; and.b32 d, d, 0xFFFFE000;", WANT((bits(x) + 0x1000) & 0xFFFFE000)},
      {"cvt.rn.f16.u32 h, m; cvt.rzi.s32.f16 d, h;", WANT(m)},
  });
}

TEST_P(InlinePtx, ReachesMemory) {
  check({
      {"ld.global.cg.L2::128B.u64 D, [G + 8];", WANT(B)},
      {"add.u64 E, G, 24; ld.s8 d, [E+-8];", WANT(u32(i32{i8(c)}))},
      {"ld.acquire.gpu.v2.u64 {E, F}, [G]; sub.u64 D, E, F;", WANT(A - B)},
      {"ld.relaxed.sys.v4.u16 {h, i, j, k}, [G]; mov.b32 d, {k, h};", WANT(halves(A >> 48, a))},
      {"st.release.cta.v4.b32 [G], {m, n, c, a}; fence.acq_rel.gpu; ld.volatile.u64 D, [G+8];",
       WANT((A << 32) | c)},
      {"st.wt.u8 [G+25], a; membar.cta; prefetch.L2 [G]; ld.u32 d, [G+24];", WANT(u8(a) << 8)},
      {"createpolicy.fractional.L2::evict_last.b64 E, 1.0; ld.global.L2::cache_hint.u32 d, [G+16], E;",
       WANT(c)},
      {"st.shared.u32 [s+4], m; ld.shared::cta.u64 D, [s];", WANT((u64{m} << 32) | a)},
      {"cvt.u64.u32 E, s; cvta.shared.u64 E, E; ld.u64 D, [E+16];", WANT(C)},
      {"cvt.u64.u32 E, s; cvta.shared.u64 E, E; isspacep.shared p, E; isspacep.global q, E; selp.u32 d, 1, "
       "0, p;"
       "@q add.u32 d, d, 2; isspacep.global p, G; @p add.u32 d, d, 4; cvta.to.shared.u64 E, E; ld.shared.u64 "
       "D, [E];",
       WANT(A + 5)},
      {"atom.acq_rel.gpu.add.u64 E, [G], B; ld.u64 F, [G]; xor.b64 D, E, F;", WANT(A ^ (A + B))},
      {"red.shared.min.s32 [s], b; red.shared.max.u32 [s], c; ld.shared.u32 d, [s];",
       WANT(std::max(u32(std::min(i32(a), i32(b))), c))},
      {"red.and.b32 [G], b; red.or.b32 [G], m; red.xor.b32 [G], c; atom.exch.b32 d, [G], n;",
       WANT(((a & b) | m) ^ c)},
      {"red.inc.u32 [G], b; ld.u32 d, [G];", WANT(a >= b ? 0 : a + 1)},
      {"red.dec.u32 [G], b; ld.u32 d, [G];", WANT(a == 0 || a > b ? b : a - 1)},
      {"atom.cas.b64 E, [G], B, C; ld.u64 F, [G]; add.u64 D, E, F;", WANT(A + (A == B ? C : A))},
      {"red.add.f32 [G+24], x; red.global.add.v2.f32 [G+24], {y, z}; ld.u64 D, [G+24];",
       WANT((u64{bits(z)} << 32) | bits(x + y))},
      {"cvt.rn.f16x2.f32 e, x, y; red.add.noftz.f16x2 [G+24], e; red.add.noftz.f16x2 [G+24], e; ld.u32 d, "
       "[G+24];",
       WANT(halves(wt::float16(2 * y).bits, wt::float16(2 * x).bits))},
  });
}

TEST_P(InlinePtx, JoinsThreads) {
  const auto odd_in_block = [](u32 first, u32 count) {
    return std::ranges::count_if(std::span(all_inputs()).subspan(first, count),
                                 [](const Inputs& in) { return in.c % 2; });
  };
  const std::string odd = "and.b32 e, c, 1; setp.ne.u32 p, e, 0; ";
  check({
      {"shfl.sync.up.b32 d|p, a, 3, 0x1800, -1; @!p mov.b32 d, b;",
       WANT(t % 8 >= 3 ? in_lane(t, (t % 32) - 3).a : b)},
      {"shfl.sync.down.b32 d|p, a, 5, 20, -1; @p not.b32 d, d;",
       WANT(t % 32 <= 15 ? ~in_lane(t, (t % 32) + 5).a : a)},
      {"shfl.sync.bfly.b32 d, a, 9, 31, 0xFFFFFFFF;", WANT(in_lane(t, (t % 32) ^ 9).a)},
      {"shfl.sync.idx.b32 d, a, n, 31, -1;", WANT(in_lane(t, n % 32).a)},
      {odd + "vote.sync.ballot.b32 d, !p, -1;",
       WANT(from_bits(32, [&](u32 i) { return in_lane(t, i).c % 2 == 0; }))},
      {"setp.lt.u32 p, t, 40; vote.sync.all.pred q, p, -1; selp.u32 d, 1, 0, q; vote.sync.any.pred q, p, -1;"
       "@q add.u32 d, d, 2; vote.sync.uni.pred q, p, -1; @q add.u32 d, d, 4;",
       WANT(t < 32   ? 7
            : t < 64 ? 2
                     : 4)},
      {"match.any.sync.b64 d, A, -1;", WANT(from_bits(32, [&](u32 i) { return in_lane(t, i).A == A; }))},
      {"min.u32 e, t, 40; match.all.sync.b32 d|p, e, -1; selp.u64 D, 1, 0, p;",
       WANT(t < 64 ? 0 : 1ULL << 32)},
      {"redux.sync.add.u32 d, a, -1;", WANT(over_warp(t, std::plus()))},
      {"redux.sync.xor.b32 d, a, -1;", WANT(over_warp(t, std::bit_xor()))},
      {"redux.sync.min.s32 d, a, -1;", WANT(over_warp(t, [](i32 l, i32 r) { return std::min(l, r); }))},
      {"redux.sync.max.u32 d, a, -1;", WANT(over_warp(t, [](u32 l, u32 r) { return std::max(l, r); }))},
      {"elect.sync _|p, -1; vote.sync.ballot.b32 e, p, -1; popc.b32 d, e;", WANT(1)},
      {"nanosleep.u32 1; griddepcontrol.wait; bar.warp.sync -1; activemask.b32 d;", WANT(~0U)},
      {odd + "bar.red.popc.u32 d, 1, p;", WANT(odd_in_block(0, 256))},
      {odd + "shr.u32 f, t, 6; add.u32 f, f, 2; barrier.red.popc.aligned.u32 d, f, 64, p;",
       WANT(odd_in_block(t / 64 * 64, 64))},
      {"setp.ne.u32 p, t, 77; bar.red.and.pred q, 0, p; selp.u32 d, 1, 0, q; bar.red.or.pred q, 0, !p; @q "
       "add.u32 d, d, 2;",
       WANT(2)},
      // The upper half of the block hands a value to the lower.
      {"setp.ge.u32 p, t, 128; @p st.shared.u32 [s+24], a; @p bar.arrive 6, 256; @!p bar.sync 6, 256;"
       "@!p ld.shared.u32 d, [s+4120]; bar.sync 0;",
       WANT(t < 128 ? all_inputs()[t + 128].a : 0)},
  });
}

TEST_P(InlinePtx, StatementsShareRegistersAndTheCarry) {
  const wt::Kernel kernel(R"cuda(
    __device__ unsigned add_out(unsigned a, unsigned b) { asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b)); return a; }
    __device__ unsigned add_in(unsigned a) { asm volatile("addc.u32 %0, %0, 0;" : "+r"(a)); return a; }
    __global__ void k(unsigned* out, unsigned big) {
      if (threadIdx.x != 0) asm volatile("exit;");
      __syncthreads();
      const unsigned low = add_out(big, big), high = add_in(7);
      unsigned chosen, loaded;
      asm volatile("{ .reg .pred is_big; .reg .u32 lane; mov.u32 lane, %laneid;");
      asm volatile("setp.gt.u32 is_big, %0, %1;" ::"r"(big), "n"(100));
      asm volatile("selp.u32 %0, 11, 22, is_big; }" : "=r"(chosen));
      asm volatile("" : "+r"(chosen));
      atomicAdd(out, low); out[1] = high; out[2] = chosen;
      asm volatile("ld.u32 %0, [%1 + %2];" : "=r"(loaded) : "l"(out + 3), "n"(-8) : "memory");
      __shared__ unsigned cell;
      cell = loaded + 1;
      out[3] = *static_cast<unsigned*>(__cvta_shared_to_generic(static_cast<unsigned>(__cvta_generic_to_shared(&cell))));
      out[4] = __isShared(&cell) + 2 * __isLocal(&chosen) + 4 * __isGlobal(out) + 8 * __isLocal(out);
    })cuda",
                          {.compiler = "llvm"});
  const wt::Buffer<u32> out(device(), {0, 0, 0, 0, 0});
  kernel(stream(), wt::Grid{1}, out, 0x80000001U);
  EXPECT_THAT(out.to_host(), testing::ElementsAre(2, 8, 11, 9, 7));
}

TEST_P(InlinePtx, CudasFunctionsMayBeQualified) {
  const wt::Kernel kernel(R"(#include <cuda_fp16.h>
    __global__ void k(int* out, const __half* in) {
      const int lane = threadIdx.x;
      static_assert(sizeof(decltype(::__reduce_or_sync(0, 0u))) == 4);
      ::__nanosleep(1);
      out[0] = ::__reduce_min_sync(~0u, lane - 5);
      out[1] = ::__reduce_min_sync(~0u, lane - 5u);
      ::__stcs(&out[2], ::__funnelshift_r(0x10, 1, 4) + int(::__ldg(in)));
    })",
                          {.num_warps = 1, .compiler = "llvm"});
  const wt::Buffer<int> out(device(), 3);
  kernel(stream(), wt::Grid{1}, out, wt::Buffer<wt::float16>(device(), {wt::float16(6)}));
  EXPECT_THAT(out.to_host(), testing::ElementsAre(-5, 0, 0x10000007));
}

ON_EACH_DEVICE(InlinePtx);

class InlinePtxOnCpu : public support::Test {
 protected:
  static void compile(const std::string& body) {
    wt::compile("__global__ void k(int* x) { " + body + " }", {.arch = "cpu"});
  }
};

TEST_F(InlinePtxOnCpu, RefusesTheRestByName) {
  EXPECT_ERROR(
      CompileError, compile(R"(asm volatile("add.s32 %0, %0, 1; wgmma.fence.sync.aligned;" : "+r"(*x));)"),
      "CPU device cannot run inline PTX", "\"wgmma.fence.sync.aligned\"", "in k(int*)", "WARPTUNE_CPU");
  EXPECT_ERROR(CompileError, compile(R"(asm("mov.u32 %0, %%clusterid.x;" : "=r"(*x));)"),
               "no register %clusterid.x");
  EXPECT_ERROR(CompileError, compile(R"(asm("ld.shared::cluster.u32 %0, [%0];" : "+r"(*x));)"),
               "no .shared::cluster");
  EXPECT_ERROR(CompileError, compile(R"(asm("max.f32 %0, %0, %0, %0;" : "+r"(*x));)"), "so many operands");
  EXPECT_ERROR(CompileError, compile(R"(asm("add.s32 %0, %0;" : "+r"(*x));)"), "too few operands");
  EXPECT_ERROR(CompileError, compile(R"(asm("add.s32 %0, [{, 1;" : "+r"(*x));)"), "add.s32 %0, [{, 1");
}

TEST_F(InlinePtxOnCpu, RefusesOnlyWhatTheKernelCanReach) {
  const std::string helper =
      R"(const auto fence = [](int when) { if (when) asm volatile("fence.proxy.async;"); };)";
  EXPECT_NO_THROW(compile(helper + "fence(0);"));
  EXPECT_ERROR(CompileError, compile(helper + "fence(*x);"), "fence.proxy.async");
}

TEST_F(InlinePtxOnCpu, ADivisionByZeroIsNoFault) {
  const wt::Kernel kernel(R"(__global__ void k(int* x) {
    if (threadIdx.x == 0) asm("div.s32 %0, %0, %2; div.s32 %1, %1, %3;" : "+r"(x[0]), "+r"(x[2]) : "r"(x[1]), "r"(x[3]));
  })");
  std::vector<int> numbers{5, 0, INT32_MIN, -1};
  kernel(wt::Device::cpu().stream(), wt::Grid{1}, numbers);
  EXPECT_THAT(numbers, testing::ElementsAre(-1, 0, INT32_MIN, -1));
}

}  // namespace
