// Bits, products, SIMD within a word, and DPX.

#include "probe.cuh"

__global__ void probe(const uint64_t* in, Record* out) {
  INPUTS;
  // clang-format off
  PUT(abs(i)); PUT(__clz(i >> t % 32)); PUT(__ffs(i << t % 32)); PUT(llabs(il)); PUT(__clzll(il >> t % 64));
  PUT(__ffsll(il)); PUT(__popcll(ul)); PUT(__brevll(ul)); PUT(__nv_bswap64(ul)); PUT(__nv_bswap16(u));
  PUT(__popc(u)); PUT(__brev(u)); PUT(__vabs2(u)); PUT(__vabsss2(u)); PUT(__vneg2(u)); PUT(__vnegss2(u));
  PUT(__vabs4(u)); PUT(__vabsss4(u)); PUT(__vneg4(u)); PUT(__vnegss4(u)); PUT(__nv_bswap32(u));

  PUT(min(i, j)); PUT(max(i, j)); PUT(__mulhi(i, j)); PUT(__mul24(i, j)); PUT(__hadd(i, j));
  PUT(__rhadd(i, j)); PUT(__vimax_s32_relu(i, j)); PUT(__vimin_s32_relu(i, j)); PUT(__hiloint2double(i, j));
  PUT(llmin(il, jl)); PUT(llmax(il, jl)); PUT(min(il, jl)); PUT(max(il, jl)); PUT(__mul64hi(il, jl));
  PUT(ullmin(ul, vl)); PUT(ullmax(ul, vl)); PUT(min(ul, vl)); PUT(max(ul, vl)); PUT(__umul64hi(ul, vl));
  PUT(min(i, v)); PUT(max(il, vl)); PUT(__sad(i, j, w)); PUT(__fns(u, t % 32, 2));

  PUT(umin(u, v)); PUT(umax(u, v)); PUT(min(u, v)); PUT(max(u, v)); PUT(__umulhi(u, v)); PUT(__umul24(u, v));
  PUT(__uhadd(u, v)); PUT(__urhadd(u, v)); PUT(__vadd2(u, v)); PUT(__vaddss2(u, v)); PUT(__vaddus2(u, v));
  PUT(__vavgs2(u, v)); PUT(__vavgu2(u, v)); PUT(__vhaddu2(u, v)); PUT(__vcmpeq2(u, v)); PUT(__vcmpges2(u, v));
  PUT(__vcmpgeu2(u, v)); PUT(__vcmpgts2(u, v)); PUT(__vcmpgtu2(u, v)); PUT(__vcmples2(u, v));
  PUT(__vcmpleu2(u, v)); PUT(__vcmplts2(u, v)); PUT(__vcmpltu2(u, v)); PUT(__vcmpne2(u, v));
  PUT(__vabsdiffu2(u, v)); PUT(__vmaxs2(u, v)); PUT(__vmaxu2(u, v)); PUT(__vmins2(u, v)); PUT(__vminu2(u, v));
  PUT(__vseteq2(u, v)); PUT(__vsetges2(u, v)); PUT(__vsetgeu2(u, v)); PUT(__vsetgts2(u, v));
  PUT(__vsetgtu2(u, v)); PUT(__vsetles2(u, v)); PUT(__vsetleu2(u, v)); PUT(__vsetlts2(u, v));
  PUT(__vsetltu2(u, v)); PUT(__vsetne2(u, v)); PUT(__vsadu2(u, v)); PUT(__vsub2(u, v)); PUT(__vsubss2(u, v));
  PUT(__vsubus2(u, v)); PUT(__vabsdiffs2(u, v)); PUT(__vsads2(u, v)); PUT(__vadd4(u, v));
  PUT(__vaddss4(u, v)); PUT(__vaddus4(u, v)); PUT(__vavgs4(u, v)); PUT(__vavgu4(u, v)); PUT(__vhaddu4(u, v));
  PUT(__vcmpeq4(u, v)); PUT(__vcmpges4(u, v)); PUT(__vcmpgeu4(u, v)); PUT(__vcmpgts4(u, v));
  PUT(__vcmpgtu4(u, v)); PUT(__vcmples4(u, v)); PUT(__vcmpleu4(u, v)); PUT(__vcmplts4(u, v));
  PUT(__vcmpltu4(u, v)); PUT(__vcmpne4(u, v)); PUT(__vabsdiffu4(u, v)); PUT(__vmaxs4(u, v));
  PUT(__vmaxu4(u, v)); PUT(__vmins4(u, v)); PUT(__vminu4(u, v)); PUT(__vseteq4(u, v)); PUT(__vsetles4(u, v));
  PUT(__vsetleu4(u, v)); PUT(__vsetlts4(u, v)); PUT(__vsetltu4(u, v)); PUT(__vsetges4(u, v));
  PUT(__vsetgeu4(u, v)); PUT(__vsetgts4(u, v)); PUT(__vsetgtu4(u, v)); PUT(__vsetne4(u, v));
  PUT(__vsadu4(u, v)); PUT(__vsub4(u, v)); PUT(__vsubss4(u, v)); PUT(__vsubus4(u, v));
  PUT(__vabsdiffs4(u, v)); PUT(__vsads4(u, v)); PUT(__vimax_s16x2_relu(u, v)); PUT(__vimin_s16x2_relu(u, v));

  PUT(__usad(u, v, w)); PUT(__byte_perm(u, v, w)); PUT(__vimax3_s16x2(u, v, w)); PUT(__vimax3_u32(u, v, w));
  PUT(__vimax3_u16x2(u, v, w)); PUT(__vimin3_s16x2(u, v, w)); PUT(__vimin3_u32(u, v, w));
  PUT(__vimin3_u16x2(u, v, w)); PUT(__vimax3_s16x2_relu(u, v, w)); PUT(__vimin3_s16x2_relu(u, v, w));
  PUT(__viaddmax_s16x2(u, v, w)); PUT(__viaddmax_u32(u, v, w)); PUT(__viaddmax_u16x2(u, v, w));
  PUT(__viaddmin_s16x2(u, v, w)); PUT(__viaddmin_u32(u, v, w)); PUT(__viaddmin_u16x2(u, v, w));
  PUT(__viaddmax_s16x2_relu(u, v, w)); PUT(__viaddmin_s16x2_relu(u, v, w)); PUT(__dp2a_lo(u, v, w));
  PUT(__dp2a_hi(u, v, w)); PUT(__dp4a(u, v, w)); PUT(__vimax3_s32(i, j, k)); PUT(__vimin3_s32(i, j, k));
  PUT(__vimax3_s32_relu(i, j, k)); PUT(__vimin3_s32_relu(i, j, k)); PUT(__viaddmax_s32(i, j, k));
  PUT(__viaddmin_s32(i, j, k)); PUT(__viaddmax_s32_relu(i, j, k)); PUT(__viaddmin_s32_relu(i, j, k));
  PUT(__dp2a_lo(i, j, k)); PUT(__dp2a_hi(i, j, k)); PUT(__dp4a(i, j, k)); PUT(__funnelshift_l(u, v, w % 64));
  PUT(__funnelshift_lc(u, v, w % 64)); PUT(__funnelshift_r(u, v, w % 64));
  PUT(__funnelshift_rc(u, v, w % 64)); PUT(__byte_perm(u, v, 0xA9B0));
  // clang-format on
  bool first = false;
  bool second = false;
  PUT(__vibmax_s32(i, j, &first));
  PUT(__vibmin_u16x2(u, v, &first, &second));
  PUT(first + (2 * second));
  PUT(static_cast<unsigned __int128>(ul) * vl / (wl | 1));
}
