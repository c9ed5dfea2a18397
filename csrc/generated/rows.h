// Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit.
#pragma once

namespace kernels {

#if !defined(HK_ROW_PART) || HK_ROW_PART == 7
struct adam_step {
  // row_in: x, grad, mean
  // scalar_in: square, peak, c, rim, exact, step_size, unbias, beta1, beta2, rest1, rest2, eps, decay
  // row_out: result0, result1
  // scalar_out: result2, result3
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(3);
    const auto s1 = splat<S>(1.0) - s0;
    const auto s2 = rows.scalar(2);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(5);
    const auto s6 = -s5;
    const auto s7 = rows.scalar(6);
    const auto s8 = rows.scalar(8);
    const auto s9 = rows.scalar(0);
    const auto s10 = s8 * s9;
    const auto s11 = rows.scalar(10);
    const auto s12 = rows.scalar(12);
    const auto s13 = rows.scalar(1);
    const auto s14 = rows.scalar(11);
    const auto s15 = rows.scalar(7);
    const auto s16 = rows.scalar(9);
    const auto s17 = rows.scalar(4);
    const auto s18 = splat<S>(0.0) < s17;
    const auto s19 = s4 <= splat<S>(0.0);
    const auto s20 = by_precision<S>(30.0, 300.0);
    S sums30[6] = {};
    rows.sum(sums30, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = k[0] * r0;
      const auto r4 = r2 + r3;
      const auto r5 = r4 * r4;
      const auto r6 = at.load(2);
      const auto r7 = r6 * r6;
      const auto r8 = r6 * r4;
      const auto r9 = r0 * r6;
      const auto r10 = r0 * r4;
      at.add(0, r1);
      at.add(1, r5);
      at.add(2, r7);
      at.add(3, r8);
      at.add(4, r9);
      at.add(5, r10);
    }, s12);
    const auto s21 = s4 * sums30[0];
    const auto s22 = splat<S>(1.0) - s21;
    const auto s23 = s22 < s0;
    const auto s24 = math::where(s23, s0, s22);
    const auto s25 = splat<S>(0.25) * s24;
    const auto s26 = s25 * s24;
    const auto s27 = s11 * s26;
    const auto s28 = s27 * sums30[1];
    const auto s29 = s10 + s28;
    const auto s30 = s29 < s13;
    const auto s31 = math::where(s30, s13, s29);
    const auto s32 = s7 * s31;
    const auto s33 = math::sqrt(s32);
    const auto s34 = s33 + s14;
    const auto s35 = s6 / s34;
    const auto s36 = s35 / s24;
    const auto s37 = s15 * sums30[2];
    const auto s38 = s16 * s26;
    const auto s39 = splat<S>(2.0) * s38;
    const auto s40 = s39 * sums30[3];
    const auto s41 = s37 + s40;
    const auto s42 = s15 * s41;
    const auto s43 = s38 * sums30[1];
    const auto s44 = s38 * s43;
    const auto s45 = s42 + s44;
    const auto s46 = s45 < splat<S>(0.0);
    const auto s47 = math::where(s46, splat<S>(0.0), s45);
    const auto s48 = s36 * s47;
    const auto s49 = s36 * s48;
    const auto s50 = s4 * s49;
    const auto s51 = splat<S>(0.25) < s50;
    const auto s52 = s21 < s1;
    const auto s53 = math::where(s52, s1, s21);
    const auto s54 = s1 / s53;
    const auto s55 = math::sqrt(s54);
    const auto s56 = s50 < splat<S>(0.25);
    const auto s57 = s56 | s19;
    const auto s58 = s49 < splat<S>(INFINITY);
    const auto s59 = s57 & s58;
    const auto s60 = math::where(s59, s49, splat<S>(0.0));
    const auto s61 = s4 * s60;
    const auto s62 = is_double<S> ? horner(s61, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s61, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s63 = s61 * s62;
    const auto s64 = s63 * s62;
    const auto s65 = splat<S>(1.0) - s64;
    const auto s66 = math::where(s57, splat<S>(1.0), s4);
    const auto s67 = math::sqrt(s66);
    const auto s68 = math::sqrt(s49);
    const auto s69 = math::where(s57, splat<S>(1.0), s68);
    const auto s70 = s67 * s69;
    const auto s71 = s20 < s70;
    const auto s72 = math::where(s71, s20, s70);
    const auto s73 = splat<S>(-2.0) * s72;
    const auto s74 = math::exp(s73);
    const auto s75 = splat<S>(4.0) * s74;
    const auto s76 = splat<S>(1.0) + s74;
    const auto s77 = splat<S>(1.0) / s76;
    const auto s78 = s75 * s77;
    const auto s79 = s78 * s77;
    const auto s80 = math::where(s57, s65, s79);
    const auto s81 = s24 * s80;
    const auto s82 = splat<S>(1.0) - s74;
    const auto s83 = s82 * s77;
    const auto s84 = s83 / s70;
    const auto s85 = math::where(s57, s62, s84);
    const auto s86 = s85 * s36;
    const auto s87 = splat<S>(2.0) * s85;
    const auto s88 = s87 * s36;
    const auto s89 = s15 * sums30[4];
    const auto s90 = s38 * sums30[5];
    const auto s91 = s89 + s90;
    const auto s92 = s55 * s91;
    const auto s93 = s88 * s92;
    const auto s94 = s55 * s55;
    const auto s95 = s94 * sums30[0];
    const auto s96 = splat<S>(1.0) - s80;
    const auto s97 = s95 * s96;
    const auto s98 = s93 + s97;
    const auto s99 = s4 * s98;
    const auto s100 = splat<S>(1.0) + s99;
    const auto s101 = s95 * s47;
    const auto s102 = s92 * s92;
    const auto s103 = s101 - s102;
    S sums114[1] = {};
    if (rows.any(s51)) rows.sum(sums114, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(2);
      const auto r3 = k[2] * r2;
      const auto r4 = at.load(1);
      const auto r5 = k[4] * r0;
      const auto r6 = r4 + r5;
      const auto r7 = k[3] * r6;
      const auto r8 = r3 + r7;
      const auto r9 = k[1] * r8;
      const auto r10 = r1 + r9;
      const auto r11 = r10 * r10;
      at.add(0, r11);
    }, s55, s86, s15, s38, s12);
    const auto s104 = s4 * sums114[0];
    const auto s105 = s81 + s104;
    const auto s106 = math::where(s51, s105, s100);
    const auto s107 = s24 / s106;
    const auto s108 = s107 * s96;
    const auto s109 = math::where(s18, s108, splat<S>(0.0));
    const auto s110 = s107 * s85;
    const auto s111 = s110 * s36;
    const auto s112 = math::where(s18, s111, s35);
    const auto s113 = splat<S>(2.0) + s109;
    const auto s114 = s109 * s95;
    const auto s115 = s112 * s92;
    const auto s116 = s114 + s115;
    const auto s117 = s113 * s116;
    const auto s118 = s109 * s92;
    const auto s119 = s112 * s47;
    const auto s120 = s118 + s119;
    const auto s121 = s112 * s120;
    const auto s122 = s117 + s121;
    const auto s123 = s95 + s122;
    S sums135[1] = {};
    if (rows.any(s51)) rows.sum(sums135, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = k[1] * r1;
      const auto r3 = at.load(2);
      const auto r4 = k[3] * r3;
      const auto r5 = at.load(1);
      const auto r6 = k[5] * r0;
      const auto r7 = r5 + r6;
      const auto r8 = k[4] * r7;
      const auto r9 = r4 + r8;
      const auto r10 = k[2] * r9;
      const auto r11 = r2 + r10;
      const auto r12 = r1 + r11;
      const auto r13 = r12 * r12;
      at.add(0, r13);
    }, s55, s109, s112, s15, s38, s12);
    const auto s124 = math::where(s51, sums135[0], s123);
    const auto s125 = s4 * s124;
    const auto s126 = s125 < s1;
    const auto s127 = math::where(s126, s1, s125);
    const auto s128 = s1 / s127;
    const auto s129 = math::sqrt(s128);
    const auto s130 = splat<S>(1.0) - s125;
    const auto s131 = s130 < s0;
    const auto s132 = math::where(s131, s0, s130);
    const auto s133 = splat<S>(1.0) - s129;
    const auto s134 = s133 * s95;
    const auto s135 = s129 * s116;
    const auto s136 = s134 - s135;
    const auto s137 = s4 * s136;
    const auto s138 = s24 + s137;
    const auto s139 = s24 + s132;
    const auto s140 = splat<S>(0.5) * s139;
    const auto s141 = s138 < s140;
    const auto s142 = math::where(s141, s140, s138);
    const auto s143 = s142 * s142;
    const auto s144 = s4 * s129;
    const auto s145 = s144 * s112;
    const auto s146 = s145 * s103;
    const auto s147 = s145 * s146;
    const auto s148 = s147 < splat<S>(0.0);
    const auto s149 = math::where(s148, splat<S>(0.0), s147);
    const auto s150 = s143 + s149;
    const auto s151 = s24 * s150;
    const auto s152 = s132 / s151;
    const auto s153 = s143 - s149;
    const auto s154 = splat<S>(2.0) * s142;
    const auto s155 = s154 * s145;
    const auto s156 = s155 * s92;
    const auto s157 = s153 - s156;
    const auto s158 = s152 * s157;
    const auto s159 = s155 * s47;
    const auto s160 = s152 * s159;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[1] * r0;
      const auto r2 = k[2] * r1;
      const auto r3 = at.load(2);
      const auto r4 = k[4] * r3;
      const auto r5 = at.load(1);
      const auto r6 = k[6] * r0;
      const auto r7 = r5 + r6;
      const auto r8 = k[5] * r7;
      const auto r9 = r4 + r8;
      const auto r10 = k[3] * r9;
      const auto r11 = r2 + r10;
      const auto r12 = r1 + r11;
      const auto r13 = k[0] * r12;
      const auto r14 = k[7] * r9;
      const auto r15 = k[8] * r1;
      const auto r16 = r14 + r15;
      at.store(0, r13);
      at.store(1, r16);
    }, s129, s55, s109, s112, s15, s38, s12, s158, s160);
    rows.result(0, s29);
    rows.result(1, s31);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 7
struct mobius_add {
  // row_in: x, y
  // scalar_in: c, margin0, margin1, margin2
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(3);
    const auto s1 = splat<S>(1.0) - s0;
    const auto s2 = rows.scalar(0);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(1);
    const auto s6 = -s5;
    const auto s7 = rows.scalar(2);
    const auto s8 = -s7;
    const auto s9 = splat<S>(2.0) * s0;
    S sums17[3] = {};
    rows.sum(sums17, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r2;
      const auto r4 = r0 + r2;
      const auto r5 = r4 * r4;
      at.add(0, r1);
      at.add(1, r3);
      at.add(2, r5);
    });
    const auto s10 = s4 * sums17[0];
    const auto s11 = splat<S>(1.0) - s10;
    const auto s12 = s11 < s5;
    const auto s13 = s11 < s6;
    const auto s14 = math::where(s13, splat<S>(NAN), s5);
    const auto s15 = math::where(s12, s14, s11);
    const auto s16 = s4 * sums17[1];
    const auto s17 = splat<S>(1.0) - s16;
    const auto s18 = s17 < s7;
    const auto s19 = s17 < s8;
    const auto s20 = math::where(s19, splat<S>(NAN), s7);
    const auto s21 = math::where(s18, s20, s17);
    const auto s22 = s15 * s21;
    const auto s23 = s4 * sums17[2];
    const auto s24 = s22 + s23;
    const auto s25 = s15 / s24;
    const auto s26 = s21 < splat<S>(0.5);
    const auto s27 = splat<S>(1.0) - s21;
    const auto s28 = math::where(s26, s27, s16);
    const auto s29 = s25 * s28;
    const auto s30 = splat<S>(1.0) + s29;
    const auto s31 = s25 * s21;
    const auto s32 = s9 < s31;
    const auto s33 = s31 * s15;
    const auto s34 = splat<S>(0.0001220703125) < s33;
    const auto s35 = s32 & s34;
    const auto s36 = s15 - s11;
    const auto s37 = splat<S>(1.52587890625e-05) < s36;
    const auto s38 = !s37;
    const auto s39 = s35 & s38;
    const auto s40 = s31 * s21;
    const auto s41 = splat<S>(0.0001220703125) < s40;
    const auto s42 = s39 & s41;
    const auto s43 = s21 - s17;
    const auto s44 = splat<S>(1.52587890625e-05) < s43;
    const auto s45 = !s44;
    const auto s46 = s42 & s45;
    const auto s47 = !s46;
    S sums56[1] = {};
    if (rows.any(s47)) rows.sum(sums56, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(1);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = r4 * r4;
      at.add(0, r5);
    }, s30, s25);
    const auto s48 = s4 * sums56[0];
    const auto s49 = s48 < s1;
    const auto s50 = math::where(s49, s1, s48);
    const auto s51 = s1 / s50;
    const auto s52 = math::sqrt(s51);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[1] * r0;
      const auto r2 = at.load(1);
      const auto r3 = k[2] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = k[0] * r4;
      at.store(0, r5);
    }, s52, s30, s25);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 7
struct mobius_add_backward {
  // row_in: x, y, grad_result0
  // scalar_in: c, margin0, margin1, margin2
  // row_out: grad_x, grad_y
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    const auto s5 = rows.scalar(2);
    const auto s6 = -s5;
    S sums12[6] = {};
    rows.sum(sums12, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r2;
      const auto r4 = r0 + r2;
      const auto r5 = r4 * r4;
      const auto r6 = at.load(2);
      const auto r7 = r6 * r2;
      const auto r8 = r6 * r0;
      const auto r9 = r0 * r2;
      at.add(0, r1);
      at.add(1, r3);
      at.add(2, r5);
      at.add(3, r7);
      at.add(4, r8);
      at.add(5, r9);
    });
    const auto s7 = s2 * sums12[0];
    const auto s8 = splat<S>(1.0) - s7;
    const auto s9 = s8 < s3;
    const auto s10 = s8 < s4;
    const auto s11 = math::where(s10, splat<S>(NAN), s3);
    const auto s12 = math::where(s9, s11, s8);
    const auto s13 = s2 * sums12[1];
    const auto s14 = splat<S>(1.0) - s13;
    const auto s15 = s14 < s5;
    const auto s16 = s14 < s6;
    const auto s17 = math::where(s16, splat<S>(NAN), s5);
    const auto s18 = math::where(s15, s17, s14);
    const auto s19 = s12 * s18;
    const auto s20 = s2 * sums12[2];
    const auto s21 = s19 + s20;
    const auto s22 = s12 / s21;
    const auto s23 = s18 < splat<S>(0.5);
    const auto s24 = splat<S>(1.0) - s18;
    const auto s25 = math::where(s23, s24, s13);
    const auto s26 = s22 * s25;
    const auto s27 = splat<S>(1.0) + s26;
    const auto s28 = sums12[4] * s25;
    const auto s29 = sums12[3] + s28;
    const auto s30 = splat<S>(1.0) / s21;
    const auto s31 = s22 * s30;
    const auto s32 = -s31;
    const auto s33 = s29 * s32;
    const auto s34 = s33 * s2;
    const auto s35 = s34 * splat<S>(2.0);
    const auto s36 = s34 * s25;
    const auto s37 = s29 * s30;
    const auto s38 = -s37;
    const auto s39 = s38 * s2;
    const auto s40 = s36 + s39;
    const auto s41 = s40 + s40;
    const auto s42 = sums12[4] * s22;
    const auto s43 = s34 * sums12[0];
    const auto s44 = s42 + s43;
    const auto s45 = math::where(s23, splat<S>(0.0), s44);
    const auto s46 = math::where(s23, s44, splat<S>(0.0));
    const auto s47 = s45 + s46;
    const auto s48 = s47 * s2;
    const auto s49 = s48 + s48;
    const auto s50 = splat<S>(2.0) * sums12[5];
    const auto s51 = sums12[0] * s25;
    const auto s52 = s50 + s51;
    const auto s53 = s33 * s52;
    const auto s54 = s47 * sums12[1];
    const auto s55 = s53 + s54;
    const auto s56 = s38 * sums12[0];
    const auto s57 = s55 + s56;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(1);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = at.load(0);
      const auto r6 = k[2] * r5;
      const auto r7 = r4 + r6;
      const auto r8 = k[3] * r0;
      const auto r9 = k[1] * r5;
      const auto r10 = r8 + r9;
      const auto r11 = k[4] * r2;
      const auto r12 = r10 + r11;
      at.store(0, r7);
      at.store(1, r12);
    }, s27, s35, s41, s22, s49);
    rows.result(0, s57);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 4
struct expmap0 {
  // row_in: u
  // scalar_in: c, margin0
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = splat<S>(1.0) - s0;
    const auto s2 = rows.scalar(0);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = s4 <= splat<S>(0.0);
    const auto s6 = by_precision<S>(30.0, 300.0);
    const auto s7 = by_precision<S>(1e+30, 1e+290);
    const auto s8 = by_precision<S>(1e-37, 1e-307);
    S sums15[1] = {};
    rows.sum(sums15, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s9 = sums15[0] < splat<S>(1.0);
    const auto s10 = s4 * sums15[0];
    const auto s11 = s10 < splat<S>(0.25);
    const auto s12 = s11 | s5;
    const auto s13 = sums15[0] < splat<S>(INFINITY);
    const auto s14 = s12 & s13;
    const auto s15 = math::where(s14, sums15[0], splat<S>(0.0));
    const auto s16 = s4 * s15;
    const auto s17 = is_double<S> ? horner(s16, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s16, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s18 = math::where(s12, splat<S>(1.0), s4);
    const auto s19 = math::sqrt(s18);
    const auto s20 = s7 < sums15[0];
    const auto s21 = math::where(s9, sums15[0], splat<S>(0.0));
    S sums29[1] = {};
    if (rows.any(s20)) rows.sum(sums29, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = math::abs(r0);
      at.add(0, r1);
    });
    const auto s22 = sums29[0] + s8;
    const auto s23 = math::where(s20, s22, splat<S>(1.0));
    S sums32[1] = {};
    if (rows.any(s20)) rows.sum(sums32, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 / k[0];
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s22);
    const auto s24 = math::where(s20, sums32[0], sums15[0]);
    const auto s25 = s24 <= splat<S>(0.0);
    const auto s26 = math::where(s25, splat<S>(1.0), s24);
    const auto s27 = math::sqrt(s26);
    const auto s28 = math::where(s25, splat<S>(0.0), s27);
    const auto s29 = s23 * s28;
    const auto s30 = math::where(s12, splat<S>(1.0), s29);
    const auto s31 = s19 * s30;
    const auto s32 = s6 < s31;
    const auto s33 = math::where(s32, s6, s31);
    const auto s34 = splat<S>(-2.0) * s33;
    const auto s35 = math::exp(s34);
    const auto s36 = splat<S>(1.0) - s35;
    const auto s37 = splat<S>(1.0) + s35;
    const auto s38 = splat<S>(1.0) / s37;
    const auto s39 = s36 * s38;
    const auto s40 = s39 / s31;
    const auto s41 = math::where(s12, s17, s40);
    const auto s42 = s41 * s41;
    const auto s43 = s42 * s21;
    const auto s44 = s41 * s29;
    const auto s45 = s44 * s44;
    const auto s46 = math::where(s9, s43, s45);
    const auto s47 = s4 * s46;
    const auto s48 = s47 < s1;
    const auto s49 = math::where(s48, s1, s47);
    const auto s50 = s1 / s49;
    const auto s51 = math::sqrt(s50);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[1] * r0;
      const auto r2 = k[0] * r1;
      at.store(0, r2);
    }, s51, s41);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 4
struct expmap0_backward {
  // row_in: u, grad_result0
  // scalar_in: c, margin0
  // row_out: grad_u
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = s2 <= splat<S>(0.0);
    const auto s4 = by_precision<S>(30.0, 300.0);
    const auto s5 = by_precision<S>(1e+30, 1e+290);
    const auto s6 = by_precision<S>(1e-37, 1e-307);
    S sums14[2] = {};
    rows.sum(sums14, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r0;
      at.add(0, r1);
      at.add(1, r3);
    });
    const auto s7 = s2 * sums14[0];
    const auto s8 = s7 < splat<S>(0.25);
    const auto s9 = s8 | s3;
    const auto s10 = sums14[0] < splat<S>(INFINITY);
    const auto s11 = s9 & s10;
    const auto s12 = math::where(s11, sums14[0], splat<S>(0.0));
    const auto s13 = s2 * s12;
    const auto s14 = is_double<S> ? horner(s13, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s13, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s15 = math::where(s9, splat<S>(1.0), s2);
    const auto s16 = math::sqrt(s15);
    const auto s17 = s5 < sums14[0];
    const auto s18 = math::where(s9, splat<S>(0.0), sums14[1]);
    const auto s19 = math::where(s9, sums14[1], splat<S>(0.0));
    const auto s20 = is_double<S> ? horner(s13, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688, -0.002152162028191972, 0.0009691537956929451, -0.00043206156271648514, 0.00019102686083194756, -8.38719598035206e-05, 3.6606796118070564e-05, -1.589590248015698e-05, 6.871857725238089e-06, -2.9591252238071803e-06, 1.2698346503521743e-06) : horner(s13, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688);
    const auto s21 = s19 * s20;
    const auto s22 = s21 * s2;
    const auto s23 = math::where(s11, s22, splat<S>(0.0));
    const auto s24 = splat<S>(0.5) / s16;
    const auto s25 = s21 * s12;
    S sums34[1] = {};
    if (rows.any(s17)) rows.sum(sums34, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = math::abs(r0);
      at.add(0, r1);
    });
    const auto s26 = sums34[0] + s6;
    const auto s27 = math::where(s17, s26, splat<S>(1.0));
    const auto s28 = splat<S>(1.0) / s26;
    S sums38[1] = {};
    if (rows.any(s17)) rows.sum(sums38, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 / k[0];
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s26);
    const auto s29 = math::where(s17, sums38[0], sums14[0]);
    const auto s30 = s29 <= splat<S>(0.0);
    const auto s31 = math::where(s30, splat<S>(1.0), s29);
    const auto s32 = math::sqrt(s31);
    const auto s33 = math::where(s30, splat<S>(0.0), s32);
    const auto s34 = s27 * s33;
    const auto s35 = math::where(s9, splat<S>(1.0), s34);
    const auto s36 = s16 * s35;
    const auto s37 = s4 < s36;
    const auto s38 = math::where(s37, s4, s36);
    const auto s39 = splat<S>(-2.0) * s38;
    const auto s40 = math::exp(s39);
    const auto s41 = splat<S>(1.0) - s40;
    const auto s42 = splat<S>(1.0) + s40;
    const auto s43 = splat<S>(1.0) / s42;
    const auto s44 = s41 * s43;
    const auto s45 = s44 / s36;
    const auto s46 = math::where(s9, s14, s45);
    const auto s47 = splat<S>(1.0) / s36;
    const auto s48 = s45 * s47;
    const auto s49 = -s48;
    const auto s50 = s18 * s49;
    const auto s51 = s18 * s47;
    const auto s52 = s51 * s41;
    const auto s53 = s43 * s43;
    const auto s54 = -s53;
    const auto s55 = s52 * s54;
    const auto s56 = s51 * s43;
    const auto s57 = -s56;
    const auto s58 = s55 + s57;
    const auto s59 = s58 * s40;
    const auto s60 = s59 * splat<S>(-2.0);
    const auto s61 = math::where(s37, splat<S>(0.0), s60);
    const auto s62 = s50 + s61;
    const auto s63 = s62 * s16;
    const auto s64 = math::where(s9, splat<S>(0.0), s63);
    const auto s65 = s64 * s27;
    const auto s66 = math::where(s30, splat<S>(0.0), s65);
    const auto s67 = splat<S>(0.5) / s32;
    const auto s68 = s66 * s67;
    const auto s69 = math::where(s30, splat<S>(0.0), s68);
    const auto s70 = math::where(s17, s69, splat<S>(0.0));
    const auto s71 = s70 * s28;
    const auto s72 = s71 + s71;
    const auto s73 = s72 * s28;
    const auto s74 = math::where(s17, splat<S>(0.0), s69);
    const auto s75 = s74 + s23;
    const auto s76 = s73 + s75;
    const auto s77 = s76 + s75;
    const auto s78 = s62 * s35;
    const auto s79 = s78 * s24;
    const auto s80 = math::where(s9, splat<S>(0.0), s79);
    const auto s81 = s80 + s25;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      at.store(0, r4);
    }, s46, s77);
    rows.result(0, s81);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 6
struct logmap0 {
  // row_in: y
  // scalar_in: c, margin0
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    S sums9[1] = {};
    rows.sum(sums9, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s5 = s2 * sums9[0];
    const auto s6 = splat<S>(1.0) - s5;
    const auto s7 = s6 < s3;
    const auto s8 = s6 < s4;
    const auto s9 = math::where(s8, splat<S>(NAN), s3);
    const auto s10 = math::where(s7, s9, s6);
    const auto s11 = sums9[0] / s10;
    const auto s12 = s2 * s11;
    const auto s13 = s12 < splat<S>(0.25);
    const auto s14 = math::where(s13, s12, splat<S>(0.0));
    const auto s15 = is_double<S> ? horner(s14, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s14, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s16 = math::where(s13, splat<S>(1.0), s12);
    const auto s17 = math::sqrt(s16);
    const auto s18 = splat<S>(1.0) + s16;
    const auto s19 = math::sqrt(s18);
    const auto s20 = s17 + s19;
    const auto s21 = math::log(s20);
    const auto s22 = splat<S>(1.0) / s17;
    const auto s23 = s21 * s22;
    const auto s24 = math::where(s13, s15, s23);
    const auto s25 = math::sqrt(s10);
    const auto s26 = s24 / s25;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      at.store(0, r1);
    }, s26);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 6
struct logmap0_backward {
  // row_in: y, grad_result0
  // scalar_in: c, margin0
  // row_out: grad_y
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    S sums10[2] = {};
    rows.sum(sums10, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r0;
      at.add(0, r1);
      at.add(1, r3);
    });
    const auto s5 = s2 * sums10[0];
    const auto s6 = splat<S>(1.0) - s5;
    const auto s7 = s6 < s3;
    const auto s8 = s6 < s4;
    const auto s9 = math::where(s8, splat<S>(NAN), s3);
    const auto s10 = math::where(s7, s9, s6);
    const auto s11 = sums10[0] / s10;
    const auto s12 = s2 * s11;
    const auto s13 = s12 < splat<S>(0.25);
    const auto s14 = math::where(s13, s12, splat<S>(0.0));
    const auto s15 = is_double<S> ? horner(s14, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s14, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s16 = math::where(s13, splat<S>(1.0), s12);
    const auto s17 = math::sqrt(s16);
    const auto s18 = splat<S>(1.0) + s16;
    const auto s19 = math::sqrt(s18);
    const auto s20 = s17 + s19;
    const auto s21 = math::log(s20);
    const auto s22 = splat<S>(1.0) / s17;
    const auto s23 = s21 * s22;
    const auto s24 = math::where(s13, s15, s23);
    const auto s25 = math::sqrt(s10);
    const auto s26 = s24 / s25;
    const auto s27 = splat<S>(1.0) / s25;
    const auto s28 = sums10[1] * s27;
    const auto s29 = math::where(s13, splat<S>(0.0), s28);
    const auto s30 = s29 * s22;
    const auto s31 = splat<S>(1.0) / s20;
    const auto s32 = s30 * s31;
    const auto s33 = splat<S>(0.5) / s19;
    const auto s34 = s32 * s33;
    const auto s35 = s29 * s21;
    const auto s36 = s22 * s22;
    const auto s37 = -s36;
    const auto s38 = s35 * s37;
    const auto s39 = s38 + s32;
    const auto s40 = splat<S>(0.5) / s17;
    const auto s41 = s39 * s40;
    const auto s42 = s34 + s41;
    const auto s43 = math::where(s13, splat<S>(0.0), s42);
    const auto s44 = math::where(s13, s28, splat<S>(0.0));
    const auto s45 = is_double<S> ? horner(s14, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s14, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s46 = s44 * s45;
    const auto s47 = math::where(s13, s46, splat<S>(0.0));
    const auto s48 = s43 + s47;
    const auto s49 = s48 * s2;
    const auto s50 = splat<S>(1.0) / s10;
    const auto s51 = s49 * s50;
    const auto s52 = s26 * s27;
    const auto s53 = -s52;
    const auto s54 = sums10[1] * s53;
    const auto s55 = splat<S>(0.5) / s25;
    const auto s56 = s54 * s55;
    const auto s57 = s11 * s50;
    const auto s58 = -s57;
    const auto s59 = s49 * s58;
    const auto s60 = s56 + s59;
    const auto s61 = -s60;
    const auto s62 = s61 * s2;
    const auto s63 = s51 + s62;
    const auto s64 = s63 + s63;
    const auto s65 = s48 * s11;
    const auto s66 = s61 * sums10[0];
    const auto s67 = s65 + s66;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      at.store(0, r4);
    }, s26, s64);
    rows.result(0, s67);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct expmap {
  // row_in: x, u
  // scalar_in: c, margin0, margin1
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(2);
    const auto s1 = splat<S>(1.0) - s0;
    const auto s2 = rows.scalar(0);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(1);
    const auto s6 = -s5;
    const auto s7 = by_precision<S>(30.0, 300.0);
    const auto s8 = by_precision<S>(1e+30, 1e+290);
    const auto s9 = by_precision<S>(1e-37, 1e-307);
    const auto s10 = splat<S>(2.0) * s0;
    S sums22[2] = {};
    rows.sum(sums22, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r2;
      at.add(0, r1);
      at.add(1, r3);
    });
    const auto s11 = s4 * sums22[0];
    const auto s12 = splat<S>(1.0) - s11;
    const auto s13 = s12 < s5;
    const auto s14 = s12 < s6;
    const auto s15 = math::where(s14, splat<S>(NAN), s5);
    const auto s16 = math::where(s13, s15, s12);
    const auto s17 = s16 * s16;
    const auto s18 = s4 / s17;
    const auto s19 = s18 * sums22[1];
    const auto s20 = s19 < splat<S>(0.25);
    const auto s21 = s18 <= splat<S>(0.0);
    const auto s22 = s20 | s21;
    const auto s23 = sums22[1] < splat<S>(INFINITY);
    const auto s24 = s22 & s23;
    const auto s25 = math::where(s24, sums22[1], splat<S>(0.0));
    const auto s26 = s18 * s25;
    const auto s27 = is_double<S> ? horner(s26, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s26, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s28 = s26 * s27;
    const auto s29 = s28 * s27;
    const auto s30 = splat<S>(1.0) - s29;
    const auto s31 = math::where(s22, splat<S>(1.0), s18);
    const auto s32 = math::sqrt(s31);
    const auto s33 = s8 < sums22[1];
    const auto s34 = sums22[1] < splat<S>(1.0);
    const auto s35 = math::where(s34, sums22[1], splat<S>(0.0));
    const auto s36 = s16 - s12;
    const auto s37 = splat<S>(1.52587890625e-05) < s36;
    const auto s38 = !s37;
    S sums51[1] = {};
    if (rows.any(s33)) rows.sum(sums51, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = math::abs(r0);
      at.add(0, r1);
    });
    const auto s39 = sums51[0] + s9;
    const auto s40 = math::where(s33, s39, splat<S>(1.0));
    S sums54[1] = {};
    if (rows.any(s33)) rows.sum(sums54, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = r0 / k[0];
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s39);
    const auto s41 = math::where(s33, sums54[0], sums22[1]);
    const auto s42 = s41 <= splat<S>(0.0);
    const auto s43 = math::where(s42, splat<S>(1.0), s41);
    const auto s44 = math::sqrt(s43);
    const auto s45 = math::where(s42, splat<S>(0.0), s44);
    const auto s46 = s40 * s45;
    const auto s47 = math::where(s22, splat<S>(1.0), s46);
    const auto s48 = s32 * s47;
    const auto s49 = s7 < s48;
    const auto s50 = math::where(s49, s7, s48);
    const auto s51 = splat<S>(-2.0) * s50;
    const auto s52 = math::exp(s51);
    const auto s53 = splat<S>(4.0) * s52;
    const auto s54 = splat<S>(1.0) + s52;
    const auto s55 = splat<S>(1.0) / s54;
    const auto s56 = s53 * s55;
    const auto s57 = s56 * s55;
    const auto s58 = math::where(s22, s30, s57);
    const auto s59 = s16 * s58;
    const auto s60 = splat<S>(1.0) - s52;
    const auto s61 = s60 * s55;
    const auto s62 = s61 / s48;
    const auto s63 = math::where(s22, s27, s62);
    const auto s64 = s63 / s16;
    const auto s65 = s58 < splat<S>(0.5);
    const auto s66 = -s58;
    const auto s67 = s64 * s64;
    const auto s68 = s67 * s35;
    const auto s69 = s64 * s46;
    const auto s70 = s69 * s69;
    const auto s71 = math::where(s34, s68, s70);
    const auto s72 = s4 * s71;
    const auto s73 = math::where(s65, s66, s72);
    const auto s74 = splat<S>(1.0) - s72;
    const auto s75 = s58 - s74;
    const auto s76 = splat<S>(1.52587890625e-05) < s75;
    const auto s77 = !s76;
    S sums92[1] = {};
    rows.sum(sums92, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = k[0] * r1;
      const auto r3 = r0 + r2;
      const auto r4 = r3 * r3;
      at.add(0, r4);
    }, s64);
    const auto s78 = s4 * sums92[0];
    const auto s79 = s59 + s78;
    const auto s80 = splat<S>(1.0) / s79;
    const auto s81 = s16 * s80;
    const auto s82 = s81 * s73;
    const auto s83 = splat<S>(1.0) + s82;
    const auto s84 = s63 * s80;
    const auto s85 = math::where(s65, splat<S>(0.0), s84);
    const auto s86 = math::where(s65, s81, splat<S>(0.0));
    const auto s87 = s59 * s80;
    const auto s88 = s10 < s87;
    const auto s89 = s87 * s16;
    const auto s90 = splat<S>(0.0001220703125) < s89;
    const auto s91 = s88 & s90;
    const auto s92 = s91 & s38;
    const auto s93 = s87 * s58;
    const auto s94 = splat<S>(0.0001220703125) < s93;
    const auto s95 = s92 & s94;
    const auto s96 = s95 & s77;
    const auto s97 = !s96;
    S sums113[1] = {};
    if (rows.any(s97)) rows.sum(sums113, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(1);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = k[3] * r2;
      const auto r6 = r0 + r5;
      const auto r7 = k[2] * r6;
      const auto r8 = r4 + r7;
      const auto r9 = r8 * r8;
      at.add(0, r9);
    }, s83, s85, s86, s64);
    const auto s98 = s4 * sums113[0];
    const auto s99 = s98 < s1;
    const auto s100 = math::where(s99, s1, s98);
    const auto s101 = s1 / s100;
    const auto s102 = math::sqrt(s101);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[1] * r0;
      const auto r2 = at.load(1);
      const auto r3 = k[2] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = k[4] * r2;
      const auto r6 = r0 + r5;
      const auto r7 = k[3] * r6;
      const auto r8 = r4 + r7;
      const auto r9 = k[0] * r8;
      at.store(0, r9);
    }, s102, s83, s85, s86, s64);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct expmap_backward {
  // row_in: x, u, grad_result0
  // scalar_in: c, margin0, margin1
  // row_out: grad_x, grad_u
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    const auto s5 = by_precision<S>(30.0, 300.0);
    const auto s6 = by_precision<S>(1e+30, 1e+290);
    const auto s7 = by_precision<S>(1e-37, 1e-307);
    S sums17[5] = {};
    rows.sum(sums17, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r2;
      const auto r4 = at.load(2);
      const auto r5 = r4 * r2;
      const auto r6 = r4 * r0;
      const auto r7 = r0 * r2;
      at.add(0, r1);
      at.add(1, r3);
      at.add(2, r5);
      at.add(3, r6);
      at.add(4, r7);
    });
    const auto s8 = s2 * sums17[0];
    const auto s9 = splat<S>(1.0) - s8;
    const auto s10 = s9 < s3;
    const auto s11 = s9 < s4;
    const auto s12 = math::where(s11, splat<S>(NAN), s3);
    const auto s13 = math::where(s10, s12, s9);
    const auto s14 = s13 * s13;
    const auto s15 = s2 / s14;
    const auto s16 = s15 * sums17[1];
    const auto s17 = s16 < splat<S>(0.25);
    const auto s18 = s15 <= splat<S>(0.0);
    const auto s19 = s17 | s18;
    const auto s20 = sums17[1] < splat<S>(INFINITY);
    const auto s21 = s19 & s20;
    const auto s22 = math::where(s21, sums17[1], splat<S>(0.0));
    const auto s23 = s15 * s22;
    const auto s24 = is_double<S> ? horner(s23, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s23, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s25 = s23 * s24;
    const auto s26 = s25 * s24;
    const auto s27 = splat<S>(1.0) - s26;
    const auto s28 = math::where(s19, splat<S>(1.0), s15);
    const auto s29 = math::sqrt(s28);
    const auto s30 = s6 < sums17[1];
    const auto s31 = sums17[1] < splat<S>(1.0);
    const auto s32 = math::where(s31, sums17[1], splat<S>(0.0));
    const auto s33 = splat<S>(1.0) / s13;
    const auto s34 = splat<S>(0.5) / s29;
    const auto s35 = is_double<S> ? horner(s23, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688, -0.002152162028191972, 0.0009691537956929451, -0.00043206156271648514, 0.00019102686083194756, -8.38719598035206e-05, 3.6606796118070564e-05, -1.589590248015698e-05, 6.871857725238089e-06, -2.9591252238071803e-06, 1.2698346503521743e-06) : horner(s23, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688);
    const auto s36 = splat<S>(1.0) / s14;
    const auto s37 = s15 * s36;
    const auto s38 = -s37;
    S sums49[1] = {};
    if (rows.any(s30)) rows.sum(sums49, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = math::abs(r0);
      at.add(0, r1);
    });
    const auto s39 = sums49[0] + s7;
    const auto s40 = math::where(s30, s39, splat<S>(1.0));
    const auto s41 = splat<S>(1.0) / s39;
    S sums53[1] = {};
    if (rows.any(s30)) rows.sum(sums53, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = r0 / k[0];
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s39);
    const auto s42 = math::where(s30, sums53[0], sums17[1]);
    const auto s43 = s42 <= splat<S>(0.0);
    const auto s44 = math::where(s43, splat<S>(1.0), s42);
    const auto s45 = math::sqrt(s44);
    const auto s46 = math::where(s43, splat<S>(0.0), s45);
    const auto s47 = s40 * s46;
    const auto s48 = math::where(s19, splat<S>(1.0), s47);
    const auto s49 = s29 * s48;
    const auto s50 = s5 < s49;
    const auto s51 = math::where(s50, s5, s49);
    const auto s52 = splat<S>(-2.0) * s51;
    const auto s53 = math::exp(s52);
    const auto s54 = splat<S>(4.0) * s53;
    const auto s55 = splat<S>(1.0) + s53;
    const auto s56 = splat<S>(1.0) / s55;
    const auto s57 = s54 * s56;
    const auto s58 = s57 * s56;
    const auto s59 = math::where(s19, s27, s58);
    const auto s60 = s13 * s59;
    const auto s61 = splat<S>(1.0) - s53;
    const auto s62 = s61 * s56;
    const auto s63 = s62 / s49;
    const auto s64 = math::where(s19, s24, s63);
    const auto s65 = s64 / s13;
    const auto s66 = s59 < splat<S>(0.5);
    const auto s67 = -s59;
    const auto s68 = s65 * s65;
    const auto s69 = s68 * s32;
    const auto s70 = s65 * s47;
    const auto s71 = s70 * s70;
    const auto s72 = math::where(s31, s69, s71);
    const auto s73 = s2 * s72;
    const auto s74 = math::where(s66, s67, s73);
    const auto s75 = math::where(s66, splat<S>(0.0), sums17[2]);
    const auto s76 = s75 * s64;
    const auto s77 = sums17[3] * s74;
    const auto s78 = splat<S>(1.0) - s59;
    const auto s79 = math::where(s66, s78, s73);
    const auto s80 = s65 * s33;
    const auto s81 = -s80;
    const auto s82 = splat<S>(1.0) / s49;
    const auto s83 = s63 * s82;
    const auto s84 = -s83;
    const auto s85 = s56 * s56;
    const auto s86 = -s85;
    const auto s87 = splat<S>(0.5) / s45;
    const auto s88 = sums17[0] * s79;
    S sums101[4] = {};
    rows.sum(sums101, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = k[0] * r1;
      const auto r3 = r0 + r2;
      const auto r4 = r3 * r3;
      const auto r5 = at.load(2);
      const auto r6 = r5 * r3;
      const auto r7 = r3 * r1;
      const auto r8 = r0 * r2;
      at.add(0, r4);
      at.add(1, r6);
      at.add(2, r7);
      at.add(3, r8);
    }, s65);
    const auto s89 = s2 * sums101[0];
    const auto s90 = s60 + s89;
    const auto s91 = splat<S>(1.0) / s90;
    const auto s92 = s13 * s91;
    const auto s93 = s92 * s74;
    const auto s94 = splat<S>(1.0) + s93;
    const auto s95 = math::where(s66, s92, splat<S>(0.0));
    const auto s96 = s94 + s95;
    const auto s97 = math::where(s66, sums101[1], splat<S>(0.0));
    const auto s98 = s97 + s77;
    const auto s99 = s98 * s13;
    const auto s100 = s76 + s99;
    const auto s101 = s91 * s91;
    const auto s102 = -s101;
    const auto s103 = s100 * s102;
    const auto s104 = math::where(s66, splat<S>(0.0), s103);
    const auto s105 = s104 * s2;
    const auto s106 = s105 * splat<S>(2.0);
    const auto s107 = s106 * s65;
    const auto s108 = math::where(s66, s103, splat<S>(0.0));
    const auto s109 = s108 * s2;
    const auto s110 = s109 + s109;
    const auto s111 = s105 * s79;
    const auto s112 = s98 * s91;
    const auto s113 = sums17[3] * s92;
    const auto s114 = math::where(s66, splat<S>(0.0), s113);
    const auto s115 = s105 * sums17[0];
    const auto s116 = math::where(s66, splat<S>(0.0), s115);
    const auto s117 = s114 + s116;
    const auto s118 = s117 * s2;
    const auto s119 = math::where(s31, splat<S>(0.0), s118);
    const auto s120 = s119 * s70;
    const auto s121 = s120 + s120;
    const auto s122 = s121 * s47;
    const auto s123 = math::where(s31, s118, splat<S>(0.0));
    const auto s124 = s123 * s32;
    const auto s125 = s124 * s65;
    const auto s126 = s122 + s125;
    const auto s127 = s126 + s125;
    const auto s128 = s106 * sums17[4];
    const auto s129 = s127 + s128;
    const auto s130 = s95 * sums17[2];
    const auto s131 = s129 + s130;
    const auto s132 = s110 * sums101[2];
    const auto s133 = s131 + s132;
    const auto s134 = s133 * s81;
    const auto s135 = s112 + s134;
    const auto s136 = s108 * s59;
    const auto s137 = s135 + s136;
    const auto s138 = s75 * s91;
    const auto s139 = s133 * s33;
    const auto s140 = s138 + s139;
    const auto s141 = math::where(s19, splat<S>(0.0), s140);
    const auto s142 = s141 * s84;
    const auto s143 = s141 * s82;
    const auto s144 = s143 * s56;
    const auto s145 = -s144;
    const auto s146 = s143 * s61;
    const auto s147 = math::where(s66, s113, splat<S>(0.0));
    const auto s148 = -s147;
    const auto s149 = math::where(s66, s115, splat<S>(0.0));
    const auto s150 = -s149;
    const auto s151 = s148 + s150;
    const auto s152 = s108 * s13;
    const auto s153 = s151 + s152;
    const auto s154 = math::where(s19, splat<S>(0.0), s153);
    const auto s155 = s154 * s57;
    const auto s156 = s146 + s155;
    const auto s157 = s154 * s56;
    const auto s158 = s157 * s54;
    const auto s159 = s156 + s158;
    const auto s160 = s159 * s86;
    const auto s161 = s145 + s160;
    const auto s162 = s157 * s56;
    const auto s163 = s162 * splat<S>(4.0);
    const auto s164 = s161 + s163;
    const auto s165 = s164 * s53;
    const auto s166 = s165 * splat<S>(-2.0);
    const auto s167 = math::where(s50, splat<S>(0.0), s166);
    const auto s168 = s142 + s167;
    const auto s169 = s168 * s48;
    const auto s170 = s169 * s34;
    const auto s171 = math::where(s19, splat<S>(0.0), s170);
    const auto s172 = math::where(s19, s153, splat<S>(0.0));
    const auto s173 = -s172;
    const auto s174 = s173 * s24;
    const auto s175 = s174 * s24;
    const auto s176 = math::where(s19, s140, splat<S>(0.0));
    const auto s177 = s173 * s25;
    const auto s178 = s176 + s177;
    const auto s179 = s174 * s23;
    const auto s180 = s178 + s179;
    const auto s181 = s180 * s35;
    const auto s182 = s175 + s181;
    const auto s183 = s182 * s22;
    const auto s184 = s171 + s183;
    const auto s185 = s184 * s38;
    const auto s186 = s185 * s13;
    const auto s187 = s137 + s186;
    const auto s188 = s187 + s186;
    const auto s189 = -s188;
    const auto s190 = s189 * s2;
    const auto s191 = s111 + s190;
    const auto s192 = s191 + s191;
    const auto s193 = s64 * s91;
    const auto s194 = math::where(s66, splat<S>(0.0), s193);
    const auto s195 = s95 * s65;
    const auto s196 = s194 + s195;
    const auto s197 = s110 * s65;
    const auto s198 = s121 * s65;
    const auto s199 = s168 * s29;
    const auto s200 = math::where(s19, splat<S>(0.0), s199);
    const auto s201 = s198 + s200;
    const auto s202 = s201 * s40;
    const auto s203 = math::where(s43, splat<S>(0.0), s202);
    const auto s204 = s203 * s87;
    const auto s205 = math::where(s43, splat<S>(0.0), s204);
    const auto s206 = math::where(s30, s205, splat<S>(0.0));
    const auto s207 = s206 * s41;
    const auto s208 = s207 + s207;
    const auto s209 = s208 * s41;
    const auto s210 = s123 * s68;
    const auto s211 = math::where(s31, s210, splat<S>(0.0));
    const auto s212 = math::where(s30, splat<S>(0.0), s205);
    const auto s213 = s211 + s212;
    const auto s214 = s182 * s15;
    const auto s215 = math::where(s21, s214, splat<S>(0.0));
    const auto s216 = s213 + s215;
    const auto s217 = s209 + s216;
    const auto s218 = s217 + s216;
    const auto s219 = splat<S>(2.0) * sums101[3];
    const auto s220 = s219 + s88;
    const auto s221 = s104 * s220;
    const auto s222 = s117 * s72;
    const auto s223 = s221 + s222;
    const auto s224 = s108 * sums101[0];
    const auto s225 = s223 + s224;
    const auto s226 = s184 * s36;
    const auto s227 = s225 + s226;
    const auto s228 = s189 * sums17[0];
    const auto s229 = s227 + s228;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(1);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = at.load(0);
      const auto r6 = k[3] * r2;
      const auto r7 = r5 + r6;
      const auto r8 = k[2] * r7;
      const auto r9 = r4 + r8;
      const auto r10 = k[4] * r5;
      const auto r11 = r9 + r10;
      const auto r12 = k[5] * r0;
      const auto r13 = k[1] * r5;
      const auto r14 = r12 + r13;
      const auto r15 = k[6] * r7;
      const auto r16 = r14 + r15;
      const auto r17 = k[7] * r2;
      const auto r18 = r16 + r17;
      at.store(0, r11);
      at.store(1, r18);
    }, s96, s107, s110, s65, s192, s196, s197, s218);
    rows.result(0, s229);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 5
struct logmap {
  // row_in: x, y
  // scalar_in: c, margin0, margin1
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    const auto s5 = rows.scalar(2);
    const auto s6 = -s5;
    S sums11[3] = {};
    rows.sum(sums11, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = r0 - r1;
      const auto r3 = r2 * r2;
      const auto r4 = r1 * r1;
      const auto r5 = r0 * r0;
      at.add(0, r3);
      at.add(1, r4);
      at.add(2, r5);
    });
    const auto s7 = s2 * sums11[0];
    const auto s8 = s2 * sums11[1];
    const auto s9 = splat<S>(1.0) - s8;
    const auto s10 = s9 < s3;
    const auto s11 = s9 < s4;
    const auto s12 = math::where(s11, splat<S>(NAN), s3);
    const auto s13 = math::where(s10, s12, s9);
    const auto s14 = s2 * sums11[2];
    const auto s15 = splat<S>(1.0) - s14;
    const auto s16 = s15 < s5;
    const auto s17 = s15 < s6;
    const auto s18 = math::where(s17, splat<S>(NAN), s5);
    const auto s19 = math::where(s16, s18, s15);
    const auto s20 = s13 * s19;
    const auto s21 = s7 / s20;
    const auto s22 = s21 < splat<S>(0.25);
    const auto s23 = math::where(s22, s21, splat<S>(0.0));
    const auto s24 = is_double<S> ? horner(s23, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s23, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s25 = math::where(s22, splat<S>(1.0), s21);
    const auto s26 = math::sqrt(s25);
    const auto s27 = splat<S>(1.0) + s25;
    const auto s28 = math::sqrt(s27);
    const auto s29 = s26 + s28;
    const auto s30 = math::log(s29);
    const auto s31 = splat<S>(1.0) / s26;
    const auto s32 = s30 * s31;
    const auto s33 = math::where(s22, s24, s32);
    const auto s34 = splat<S>(1.0) + s21;
    const auto s35 = math::sqrt(s34);
    const auto s36 = s19 * s35;
    const auto s37 = s33 / s36;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = r0 - r1;
      const auto r3 = k[1] * r2;
      const auto r4 = k[2] * r1;
      const auto r5 = r3 - r4;
      const auto r6 = k[0] * r5;
      at.store(0, r6);
    }, s37, s13, s7);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 5
struct logmap_backward {
  // row_in: x, y, grad_result0
  // scalar_in: c, margin0, margin1
  // row_out: grad_x, grad_y
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    const auto s5 = rows.scalar(2);
    const auto s6 = -s5;
    S sums12[5] = {};
    rows.sum(sums12, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = r0 - r1;
      const auto r3 = r2 * r2;
      const auto r4 = r1 * r1;
      const auto r5 = r0 * r0;
      const auto r6 = at.load(2);
      const auto r7 = r6 * r2;
      const auto r8 = r6 * r1;
      at.add(0, r3);
      at.add(1, r4);
      at.add(2, r5);
      at.add(3, r7);
      at.add(4, r8);
    });
    const auto s7 = s2 * sums12[0];
    const auto s8 = s2 * sums12[1];
    const auto s9 = splat<S>(1.0) - s8;
    const auto s10 = s9 < s3;
    const auto s11 = s9 < s4;
    const auto s12 = math::where(s11, splat<S>(NAN), s3);
    const auto s13 = math::where(s10, s12, s9);
    const auto s14 = s2 * sums12[2];
    const auto s15 = splat<S>(1.0) - s14;
    const auto s16 = s15 < s5;
    const auto s17 = s15 < s6;
    const auto s18 = math::where(s17, splat<S>(NAN), s5);
    const auto s19 = math::where(s16, s18, s15);
    const auto s20 = s13 * s19;
    const auto s21 = s7 / s20;
    const auto s22 = s21 < splat<S>(0.25);
    const auto s23 = math::where(s22, s21, splat<S>(0.0));
    const auto s24 = is_double<S> ? horner(s23, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s23, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s25 = math::where(s22, splat<S>(1.0), s21);
    const auto s26 = math::sqrt(s25);
    const auto s27 = splat<S>(1.0) + s25;
    const auto s28 = math::sqrt(s27);
    const auto s29 = s26 + s28;
    const auto s30 = math::log(s29);
    const auto s31 = splat<S>(1.0) / s26;
    const auto s32 = s30 * s31;
    const auto s33 = math::where(s22, s24, s32);
    const auto s34 = splat<S>(1.0) + s21;
    const auto s35 = math::sqrt(s34);
    const auto s36 = s19 * s35;
    const auto s37 = s33 / s36;
    const auto s38 = -s37;
    const auto s39 = s38 * s7;
    const auto s40 = s37 * s13;
    const auto s41 = -s40;
    const auto s42 = s39 + s41;
    const auto s43 = s37 * sums12[3];
    const auto s44 = splat<S>(1.0) / s36;
    const auto s45 = s37 * s44;
    const auto s46 = -s45;
    const auto s47 = splat<S>(0.5) / s35;
    const auto s48 = splat<S>(1.0) / s29;
    const auto s49 = splat<S>(0.5) / s28;
    const auto s50 = s31 * s31;
    const auto s51 = -s50;
    const auto s52 = splat<S>(0.5) / s26;
    const auto s53 = is_double<S> ? horner(s23, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s23, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s54 = splat<S>(1.0) / s20;
    const auto s55 = s21 * s54;
    const auto s56 = -s55;
    const auto s57 = s38 * sums12[4];
    S sums64[1] = {};
    rows.sum(sums64, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = at.load(1);
      const auto r2 = at.load(0);
      const auto r3 = r1 - r2;
      const auto r4 = k[0] * r3;
      const auto r5 = k[1] * r2;
      const auto r6 = r4 - r5;
      const auto r7 = r0 * r6;
      at.add(0, r7);
    }, s13, s7);
    const auto s58 = sums64[0] * s46;
    const auto s59 = s58 * s19;
    const auto s60 = s59 * s47;
    const auto s61 = sums64[0] * s44;
    const auto s62 = math::where(s22, splat<S>(0.0), s61);
    const auto s63 = s62 * s31;
    const auto s64 = s63 * s48;
    const auto s65 = s64 * s49;
    const auto s66 = s62 * s30;
    const auto s67 = s66 * s51;
    const auto s68 = s67 + s64;
    const auto s69 = s68 * s52;
    const auto s70 = s65 + s69;
    const auto s71 = math::where(s22, splat<S>(0.0), s70);
    const auto s72 = s60 + s71;
    const auto s73 = math::where(s22, s61, splat<S>(0.0));
    const auto s74 = s73 * s53;
    const auto s75 = math::where(s22, s74, splat<S>(0.0));
    const auto s76 = s72 + s75;
    const auto s77 = s76 * s56;
    const auto s78 = s77 * s19;
    const auto s79 = s43 + s78;
    const auto s80 = -s79;
    const auto s81 = s80 * s2;
    const auto s82 = s81 + s81;
    const auto s83 = s76 * s54;
    const auto s84 = s57 + s83;
    const auto s85 = s84 * s2;
    const auto s86 = s85 + s85;
    const auto s87 = -s86;
    const auto s88 = s58 * s35;
    const auto s89 = s77 * s13;
    const auto s90 = s88 + s89;
    const auto s91 = -s90;
    const auto s92 = s91 * s2;
    const auto s93 = s92 + s92;
    const auto s94 = s91 * sums12[2];
    const auto s95 = s80 * sums12[1];
    const auto s96 = s94 + s95;
    const auto s97 = s84 * sums12[0];
    const auto s98 = s96 + s97;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = at.load(1);
      const auto r6 = r5 - r2;
      const auto r7 = k[2] * r6;
      const auto r8 = r4 + r7;
      const auto r9 = k[3] * r5;
      const auto r10 = k[4] * r0;
      const auto r11 = r9 + r10;
      const auto r12 = k[5] * r6;
      const auto r13 = r11 + r12;
      at.store(0, r8);
      at.store(1, r13);
    }, s42, s82, s87, s93, s40, s86);
    rows.result(0, s98);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 7
struct dist {
  // row_in: x, y
  // scalar_in: c, margin0, margin1
  // scalar_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = by_precision<S>(1e-30, 1e-290);
    const auto s1 = by_precision<S>(1e-37, 1e-307);
    const auto s2 = rows.scalar(0);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(1);
    const auto s6 = -s5;
    const auto s7 = rows.scalar(2);
    const auto s8 = -s7;
    S sums14[3] = {};
    rows.sum(sums14, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = r0 - r1;
      const auto r3 = r2 * r2;
      const auto r4 = r1 * r1;
      const auto r5 = r0 * r0;
      at.add(0, r3);
      at.add(1, r4);
      at.add(2, r5);
    });
    const auto s9 = sums14[0] < s0;
    const auto s10 = s4 * sums14[1];
    const auto s11 = splat<S>(1.0) - s10;
    const auto s12 = s11 < s5;
    const auto s13 = s11 < s6;
    const auto s14 = math::where(s13, splat<S>(NAN), s5);
    const auto s15 = math::where(s12, s14, s11);
    const auto s16 = s4 * sums14[2];
    const auto s17 = splat<S>(1.0) - s16;
    const auto s18 = s17 < s7;
    const auto s19 = s17 < s8;
    const auto s20 = math::where(s19, splat<S>(NAN), s7);
    const auto s21 = math::where(s18, s20, s17);
    const auto s22 = s15 * s21;
    const auto s23 = splat<S>(1.0) / s22;
    const auto s24 = math::sqrt(s23);
    const auto s25 = sums14[0] * s23;
    const auto s26 = s4 * s25;
    const auto s27 = s26 < splat<S>(0.25);
    const auto s28 = math::where(s27, s26, splat<S>(0.0));
    const auto s29 = is_double<S> ? horner(s28, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s28, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s30 = math::where(s27, splat<S>(1.0), s26);
    const auto s31 = math::sqrt(s30);
    const auto s32 = splat<S>(1.0) + s30;
    const auto s33 = math::sqrt(s32);
    const auto s34 = s31 + s33;
    const auto s35 = math::log(s34);
    const auto s36 = splat<S>(1.0) / s31;
    const auto s37 = s35 * s36;
    const auto s38 = math::where(s27, s29, s37);
    S sums45[1] = {};
    if (rows.any(s9)) rows.sum(sums45, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = r0 - r1;
      const auto r3 = math::abs(r2);
      at.add(0, r3);
    });
    const auto s39 = sums45[0] + s1;
    const auto s40 = math::where(s9, s39, splat<S>(1.0));
    S sums48[1] = {};
    if (rows.any(s9)) rows.sum(sums48, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = r0 - r1;
      const auto r3 = r2 / k[0];
      const auto r4 = r3 * r3;
      at.add(0, r4);
    }, s39);
    const auto s41 = math::where(s9, sums48[0], sums14[0]);
    const auto s42 = s41 <= splat<S>(0.0);
    const auto s43 = math::where(s42, splat<S>(1.0), s41);
    const auto s44 = math::sqrt(s43);
    const auto s45 = math::where(s42, splat<S>(0.0), s44);
    const auto s46 = s40 * s45;
    const auto s47 = splat<S>(2.0) * s46;
    const auto s48 = s47 * s24;
    const auto s49 = s48 * s38;
    rows.result(0, s49);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 7
struct dist_backward {
  // row_in: x, y
  // scalar_in: c, margin0, margin1, grad_result0
  // row_out: grad_x, grad_y
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    const auto s5 = rows.scalar(2);
    const auto s6 = -s5;
    const auto s7 = rows.scalar(3);
    const auto s8 = by_precision<S>(1e-30, 1e-290);
    const auto s9 = by_precision<S>(1e-37, 1e-307);
    S sums16[3] = {};
    rows.sum(sums16, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = r0 - r1;
      const auto r3 = r2 * r2;
      const auto r4 = r1 * r1;
      const auto r5 = r0 * r0;
      at.add(0, r3);
      at.add(1, r4);
      at.add(2, r5);
    });
    const auto s10 = s2 * sums16[1];
    const auto s11 = splat<S>(1.0) - s10;
    const auto s12 = s11 < s3;
    const auto s13 = s11 < s4;
    const auto s14 = math::where(s13, splat<S>(NAN), s3);
    const auto s15 = math::where(s12, s14, s11);
    const auto s16 = s2 * sums16[2];
    const auto s17 = splat<S>(1.0) - s16;
    const auto s18 = s17 < s5;
    const auto s19 = s17 < s6;
    const auto s20 = math::where(s19, splat<S>(NAN), s5);
    const auto s21 = math::where(s18, s20, s17);
    const auto s22 = s15 * s21;
    const auto s23 = splat<S>(1.0) / s22;
    const auto s24 = sums16[0] * s23;
    const auto s25 = s2 * s24;
    const auto s26 = s25 < splat<S>(0.25);
    const auto s27 = sums16[0] < s8;
    const auto s28 = math::sqrt(s23);
    const auto s29 = math::where(s26, splat<S>(1.0), s25);
    const auto s30 = math::sqrt(s29);
    const auto s31 = splat<S>(1.0) / s30;
    const auto s32 = splat<S>(1.0) + s29;
    const auto s33 = math::sqrt(s32);
    const auto s34 = s30 + s33;
    const auto s35 = splat<S>(1.0) / s34;
    const auto s36 = splat<S>(0.5) / s33;
    const auto s37 = math::log(s34);
    const auto s38 = s31 * s31;
    const auto s39 = -s38;
    const auto s40 = splat<S>(0.5) / s30;
    const auto s41 = math::where(s26, s25, splat<S>(0.0));
    const auto s42 = is_double<S> ? horner(s41, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s41, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s43 = is_double<S> ? horner(s41, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s41, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s44 = s37 * s31;
    const auto s45 = math::where(s26, s43, s44);
    const auto s46 = s7 * s45;
    const auto s47 = splat<S>(0.5) / s28;
    const auto s48 = s23 * s23;
    const auto s49 = -s48;
    const auto s50 = s46 * s28;
    const auto s51 = s50 * splat<S>(2.0);
    S sums59[1] = {};
    if (rows.any(s27)) rows.sum(sums59, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = r0 - r1;
      const auto r3 = math::abs(r2);
      at.add(0, r3);
    });
    const auto s52 = sums59[0] + s9;
    const auto s53 = math::where(s27, s52, splat<S>(1.0));
    const auto s54 = s51 * s53;
    const auto s55 = splat<S>(1.0) / s52;
    S sums64[1] = {};
    if (rows.any(s27)) rows.sum(sums64, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = r0 - r1;
      const auto r3 = r2 / k[0];
      const auto r4 = r3 * r3;
      at.add(0, r4);
    }, s52);
    const auto s56 = math::where(s27, sums64[0], sums16[0]);
    const auto s57 = s56 <= splat<S>(0.0);
    const auto s58 = math::where(s57, splat<S>(1.0), s56);
    const auto s59 = math::sqrt(s58);
    const auto s60 = math::where(s57, splat<S>(0.0), s59);
    const auto s61 = s53 * s60;
    const auto s62 = splat<S>(2.0) * s61;
    const auto s63 = s62 * s28;
    const auto s64 = s7 * s63;
    const auto s65 = math::where(s26, splat<S>(0.0), s64);
    const auto s66 = s65 * s31;
    const auto s67 = s66 * s35;
    const auto s68 = s67 * s36;
    const auto s69 = s65 * s37;
    const auto s70 = s69 * s39;
    const auto s71 = s70 + s67;
    const auto s72 = s71 * s40;
    const auto s73 = s68 + s72;
    const auto s74 = math::where(s26, splat<S>(0.0), s73);
    const auto s75 = math::where(s26, s64, splat<S>(0.0));
    const auto s76 = s75 * s42;
    const auto s77 = math::where(s26, s76, splat<S>(0.0));
    const auto s78 = s74 + s77;
    const auto s79 = s78 * s2;
    const auto s80 = s79 * sums16[0];
    const auto s81 = s46 * s62;
    const auto s82 = s81 * s47;
    const auto s83 = s80 + s82;
    const auto s84 = s83 * s49;
    const auto s85 = s84 * s21;
    const auto s86 = -s85;
    const auto s87 = s86 * s2;
    const auto s88 = s87 + s87;
    const auto s89 = math::where(s57, splat<S>(0.0), s54);
    const auto s90 = splat<S>(0.5) / s59;
    const auto s91 = s89 * s90;
    const auto s92 = math::where(s57, splat<S>(0.0), s91);
    const auto s93 = math::where(s27, s92, splat<S>(0.0));
    const auto s94 = s93 * s55;
    const auto s95 = s94 + s94;
    const auto s96 = s95 * s55;
    const auto s97 = s79 * s23;
    const auto s98 = math::where(s27, splat<S>(0.0), s92);
    const auto s99 = s97 + s98;
    const auto s100 = s96 + s99;
    const auto s101 = s100 + s99;
    const auto s102 = -s101;
    const auto s103 = s84 * s15;
    const auto s104 = -s103;
    const auto s105 = s104 * s2;
    const auto s106 = s105 + s105;
    const auto s107 = s78 * s24;
    const auto s108 = s104 * sums16[2];
    const auto s109 = s107 + s108;
    const auto s110 = s86 * sums16[1];
    const auto s111 = s109 + s110;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 - r0;
      const auto r4 = k[1] * r3;
      const auto r5 = r1 + r4;
      const auto r6 = k[2] * r2;
      const auto r7 = k[3] * r3;
      const auto r8 = r6 + r7;
      at.store(0, r5);
      at.store(1, r8);
    }, s88, s102, s106, s101);
    rows.result(0, s111);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 2
struct dist2 {
  // row_in: x, y
  // scalar_in: c, margin0, margin1
  // scalar_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    const auto s5 = rows.scalar(2);
    const auto s6 = -s5;
    S sums12[3] = {};
    rows.sum(sums12, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = r0 - r1;
      const auto r3 = r2 * r2;
      const auto r4 = r1 * r1;
      const auto r5 = r0 * r0;
      at.add(0, r3);
      at.add(1, r4);
      at.add(2, r5);
    });
    const auto s7 = s2 * sums12[1];
    const auto s8 = splat<S>(1.0) - s7;
    const auto s9 = s8 < s3;
    const auto s10 = s8 < s4;
    const auto s11 = math::where(s10, splat<S>(NAN), s3);
    const auto s12 = math::where(s9, s11, s8);
    const auto s13 = s2 * sums12[2];
    const auto s14 = splat<S>(1.0) - s13;
    const auto s15 = s14 < s5;
    const auto s16 = s14 < s6;
    const auto s17 = math::where(s16, splat<S>(NAN), s5);
    const auto s18 = math::where(s15, s17, s14);
    const auto s19 = s12 * s18;
    const auto s20 = sums12[0] / s19;
    const auto s21 = splat<S>(4.0) * s20;
    const auto s22 = s2 * s20;
    const auto s23 = s22 < splat<S>(0.25);
    const auto s24 = math::where(s23, s22, splat<S>(0.0));
    const auto s25 = is_double<S> ? horner(s24, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s24, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s26 = math::where(s23, splat<S>(1.0), s22);
    const auto s27 = math::sqrt(s26);
    const auto s28 = splat<S>(1.0) + s26;
    const auto s29 = math::sqrt(s28);
    const auto s30 = s27 + s29;
    const auto s31 = math::log(s30);
    const auto s32 = splat<S>(1.0) / s27;
    const auto s33 = s31 * s32;
    const auto s34 = math::where(s23, s25, s33);
    const auto s35 = s21 * s34;
    const auto s36 = s35 * s34;
    rows.result(0, s36);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 2
struct dist2_backward {
  // row_in: x, y
  // scalar_in: c, margin0, margin1, grad_result0
  // row_out: grad_x, grad_y
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    const auto s5 = rows.scalar(2);
    const auto s6 = -s5;
    const auto s7 = rows.scalar(3);
    S sums14[3] = {};
    rows.sum(sums14, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = r0 - r1;
      const auto r3 = r2 * r2;
      const auto r4 = r1 * r1;
      const auto r5 = r0 * r0;
      at.add(0, r3);
      at.add(1, r4);
      at.add(2, r5);
    });
    const auto s8 = s2 * sums14[1];
    const auto s9 = splat<S>(1.0) - s8;
    const auto s10 = s9 < s3;
    const auto s11 = s9 < s4;
    const auto s12 = math::where(s11, splat<S>(NAN), s3);
    const auto s13 = math::where(s10, s12, s9);
    const auto s14 = s2 * sums14[2];
    const auto s15 = splat<S>(1.0) - s14;
    const auto s16 = s15 < s5;
    const auto s17 = s15 < s6;
    const auto s18 = math::where(s17, splat<S>(NAN), s5);
    const auto s19 = math::where(s16, s18, s15);
    const auto s20 = s13 * s19;
    const auto s21 = sums14[0] / s20;
    const auto s22 = s2 * s21;
    const auto s23 = s22 < splat<S>(0.25);
    const auto s24 = splat<S>(4.0) * s21;
    const auto s25 = math::where(s23, s22, splat<S>(0.0));
    const auto s26 = is_double<S> ? horner(s25, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s25, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s27 = math::where(s23, splat<S>(1.0), s22);
    const auto s28 = math::sqrt(s27);
    const auto s29 = splat<S>(1.0) + s27;
    const auto s30 = math::sqrt(s29);
    const auto s31 = s28 + s30;
    const auto s32 = math::log(s31);
    const auto s33 = splat<S>(1.0) / s28;
    const auto s34 = s32 * s33;
    const auto s35 = math::where(s23, s26, s34);
    const auto s36 = s24 * s35;
    const auto s37 = s7 * s36;
    const auto s38 = s7 * s35;
    const auto s39 = s38 * s24;
    const auto s40 = s37 + s39;
    const auto s41 = math::where(s23, splat<S>(0.0), s40);
    const auto s42 = s41 * s33;
    const auto s43 = splat<S>(1.0) / s31;
    const auto s44 = s42 * s43;
    const auto s45 = splat<S>(0.5) / s30;
    const auto s46 = s44 * s45;
    const auto s47 = s41 * s32;
    const auto s48 = s33 * s33;
    const auto s49 = -s48;
    const auto s50 = s47 * s49;
    const auto s51 = s50 + s44;
    const auto s52 = splat<S>(0.5) / s28;
    const auto s53 = s51 * s52;
    const auto s54 = s46 + s53;
    const auto s55 = math::where(s23, splat<S>(0.0), s54);
    const auto s56 = math::where(s23, s40, splat<S>(0.0));
    const auto s57 = is_double<S> ? horner(s25, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s25, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s58 = s56 * s57;
    const auto s59 = math::where(s23, s58, splat<S>(0.0));
    const auto s60 = s55 + s59;
    const auto s61 = s60 * s2;
    const auto s62 = s38 * s35;
    const auto s63 = s62 * splat<S>(4.0);
    const auto s64 = s61 + s63;
    const auto s65 = splat<S>(1.0) / s20;
    const auto s66 = s21 * s65;
    const auto s67 = -s66;
    const auto s68 = s64 * s67;
    const auto s69 = s68 * s19;
    const auto s70 = -s69;
    const auto s71 = s70 * s2;
    const auto s72 = s71 + s71;
    const auto s73 = s64 * s65;
    const auto s74 = s73 + s73;
    const auto s75 = -s74;
    const auto s76 = s68 * s13;
    const auto s77 = -s76;
    const auto s78 = s77 * s2;
    const auto s79 = s78 + s78;
    const auto s80 = s60 * s21;
    const auto s81 = s77 * sums14[2];
    const auto s82 = s80 + s81;
    const auto s83 = s70 * sums14[1];
    const auto s84 = s82 + s83;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 - r0;
      const auto r4 = k[1] * r3;
      const auto r5 = r1 + r4;
      const auto r6 = k[2] * r2;
      const auto r7 = k[3] * r3;
      const auto r8 = r6 + r7;
      at.store(0, r5);
      at.store(1, r8);
    }, s72, s75, s79, s74);
    rows.result(0, s84);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 6
struct dist0 {
  // row_in: x
  // scalar_in: c, margin0
  // scalar_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = by_precision<S>(1e-30, 1e-290);
    const auto s1 = by_precision<S>(1e-37, 1e-307);
    const auto s2 = rows.scalar(0);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(1);
    const auto s6 = -s5;
    S sums12[1] = {};
    rows.sum(sums12, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s7 = sums12[0] < s0;
    const auto s8 = s4 * sums12[0];
    const auto s9 = splat<S>(1.0) - s8;
    const auto s10 = s9 < s5;
    const auto s11 = s9 < s6;
    const auto s12 = math::where(s11, splat<S>(NAN), s5);
    const auto s13 = math::where(s10, s12, s9);
    const auto s14 = sums12[0] / s13;
    const auto s15 = s4 * s14;
    const auto s16 = s15 < splat<S>(0.25);
    const auto s17 = math::where(s16, s15, splat<S>(0.0));
    const auto s18 = is_double<S> ? horner(s17, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s17, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s19 = math::where(s16, splat<S>(1.0), s15);
    const auto s20 = math::sqrt(s19);
    const auto s21 = splat<S>(1.0) + s19;
    const auto s22 = math::sqrt(s21);
    const auto s23 = s20 + s22;
    const auto s24 = math::log(s23);
    const auto s25 = splat<S>(1.0) / s20;
    const auto s26 = s24 * s25;
    const auto s27 = math::where(s16, s18, s26);
    const auto s28 = math::sqrt(s13);
    const auto s29 = s27 / s28;
    S sums36[1] = {};
    if (rows.any(s7)) rows.sum(sums36, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = math::abs(r0);
      at.add(0, r1);
    });
    const auto s30 = sums36[0] + s1;
    const auto s31 = math::where(s7, s30, splat<S>(1.0));
    S sums39[1] = {};
    if (rows.any(s7)) rows.sum(sums39, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 / k[0];
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s30);
    const auto s32 = math::where(s7, sums39[0], sums12[0]);
    const auto s33 = s32 <= splat<S>(0.0);
    const auto s34 = math::where(s33, splat<S>(1.0), s32);
    const auto s35 = math::sqrt(s34);
    const auto s36 = math::where(s33, splat<S>(0.0), s35);
    const auto s37 = s31 * s36;
    const auto s38 = splat<S>(2.0) * s37;
    const auto s39 = s38 * s29;
    rows.result(0, s39);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 6
struct dist0_backward {
  // row_in: x
  // scalar_in: c, margin0, grad_result0
  // row_out: grad_x
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = by_precision<S>(1e-30, 1e-290);
    const auto s1 = by_precision<S>(1e-37, 1e-307);
    const auto s2 = rows.scalar(2);
    const auto s3 = rows.scalar(0);
    const auto s4 = s3 < splat<S>(0.0);
    const auto s5 = math::where(s4, splat<S>(NAN), s3);
    const auto s6 = rows.scalar(1);
    const auto s7 = -s6;
    S sums14[1] = {};
    rows.sum(sums14, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s8 = sums14[0] < s0;
    const auto s9 = s5 * sums14[0];
    const auto s10 = splat<S>(1.0) - s9;
    const auto s11 = s10 < s6;
    const auto s12 = s10 < s7;
    const auto s13 = math::where(s12, splat<S>(NAN), s6);
    const auto s14 = math::where(s11, s13, s10);
    const auto s15 = sums14[0] / s14;
    const auto s16 = s5 * s15;
    const auto s17 = s16 < splat<S>(0.25);
    const auto s18 = math::where(s17, s16, splat<S>(0.0));
    const auto s19 = is_double<S> ? horner(s18, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s18, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s20 = math::where(s17, splat<S>(1.0), s16);
    const auto s21 = math::sqrt(s20);
    const auto s22 = splat<S>(1.0) + s20;
    const auto s23 = math::sqrt(s22);
    const auto s24 = s21 + s23;
    const auto s25 = math::log(s24);
    const auto s26 = splat<S>(1.0) / s21;
    const auto s27 = s25 * s26;
    const auto s28 = math::where(s17, s19, s27);
    const auto s29 = math::sqrt(s14);
    const auto s30 = s28 / s29;
    const auto s31 = s2 * s30;
    const auto s32 = s31 * splat<S>(2.0);
    const auto s33 = splat<S>(1.0) / s29;
    const auto s34 = splat<S>(1.0) / s24;
    const auto s35 = splat<S>(0.5) / s23;
    const auto s36 = s26 * s26;
    const auto s37 = -s36;
    const auto s38 = splat<S>(0.5) / s21;
    const auto s39 = is_double<S> ? horner(s18, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s18, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s40 = splat<S>(1.0) / s14;
    const auto s41 = s30 * s33;
    const auto s42 = -s41;
    const auto s43 = splat<S>(0.5) / s29;
    const auto s44 = s15 * s40;
    const auto s45 = -s44;
    S sums53[1] = {};
    if (rows.any(s8)) rows.sum(sums53, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = math::abs(r0);
      at.add(0, r1);
    });
    const auto s46 = sums53[0] + s1;
    const auto s47 = math::where(s8, s46, splat<S>(1.0));
    const auto s48 = s32 * s47;
    const auto s49 = splat<S>(1.0) / s46;
    S sums58[1] = {};
    if (rows.any(s8)) rows.sum(sums58, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 / k[0];
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s46);
    const auto s50 = math::where(s8, sums58[0], sums14[0]);
    const auto s51 = s50 <= splat<S>(0.0);
    const auto s52 = math::where(s51, splat<S>(0.0), s48);
    const auto s53 = math::where(s51, splat<S>(1.0), s50);
    const auto s54 = math::sqrt(s53);
    const auto s55 = splat<S>(0.5) / s54;
    const auto s56 = s52 * s55;
    const auto s57 = math::where(s51, splat<S>(0.0), s56);
    const auto s58 = math::where(s8, s57, splat<S>(0.0));
    const auto s59 = s58 * s49;
    const auto s60 = s59 + s59;
    const auto s61 = s60 * s49;
    const auto s62 = math::where(s51, splat<S>(0.0), s54);
    const auto s63 = s47 * s62;
    const auto s64 = splat<S>(2.0) * s63;
    const auto s65 = s2 * s64;
    const auto s66 = s65 * s33;
    const auto s67 = math::where(s17, splat<S>(0.0), s66);
    const auto s68 = s67 * s26;
    const auto s69 = s68 * s34;
    const auto s70 = s69 * s35;
    const auto s71 = s67 * s25;
    const auto s72 = s71 * s37;
    const auto s73 = s72 + s69;
    const auto s74 = s73 * s38;
    const auto s75 = s70 + s74;
    const auto s76 = math::where(s17, splat<S>(0.0), s75);
    const auto s77 = math::where(s17, s66, splat<S>(0.0));
    const auto s78 = s77 * s39;
    const auto s79 = math::where(s17, s78, splat<S>(0.0));
    const auto s80 = s76 + s79;
    const auto s81 = s80 * s5;
    const auto s82 = s81 * s40;
    const auto s83 = s65 * s42;
    const auto s84 = s83 * s43;
    const auto s85 = s81 * s45;
    const auto s86 = s84 + s85;
    const auto s87 = -s86;
    const auto s88 = s87 * s5;
    const auto s89 = s82 + s88;
    const auto s90 = math::where(s8, splat<S>(0.0), s57);
    const auto s91 = s89 + s90;
    const auto s92 = s61 + s91;
    const auto s93 = s92 + s91;
    const auto s94 = s80 * s15;
    const auto s95 = s87 * sums14[0];
    const auto s96 = s94 + s95;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      at.store(0, r1);
    }, s93);
    rows.result(0, s96);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct poincare_inner {
  // row_in: u, v
  // scalar_in: c, margin0, margin1
  // scalar_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    const auto s5 = rows.scalar(2);
    const auto s6 = -s5;
    S sums13[3] = {};
    rows.sum(sums13, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r2;
      const auto r4 = r2 - r0;
      const auto r5 = r4 * r4;
      at.add(0, r1);
      at.add(1, r3);
      at.add(2, r5);
    });
    const auto s7 = s2 * sums13[0];
    const auto s8 = splat<S>(1.0) - s7;
    const auto s9 = s8 < s3;
    const auto s10 = s8 < s4;
    const auto s11 = math::where(s10, splat<S>(NAN), s3);
    const auto s12 = math::where(s9, s11, s8);
    const auto s13 = sums13[0] / s12;
    const auto s14 = splat<S>(4.0) * s13;
    const auto s15 = s2 * s13;
    const auto s16 = s15 < splat<S>(0.25);
    const auto s17 = math::where(s16, s15, splat<S>(0.0));
    const auto s18 = is_double<S> ? horner(s17, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s17, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s19 = math::where(s16, splat<S>(1.0), s15);
    const auto s20 = math::sqrt(s19);
    const auto s21 = splat<S>(1.0) + s19;
    const auto s22 = math::sqrt(s21);
    const auto s23 = s20 + s22;
    const auto s24 = math::log(s23);
    const auto s25 = splat<S>(1.0) / s20;
    const auto s26 = s24 * s25;
    const auto s27 = math::where(s16, s18, s26);
    const auto s28 = s14 * s27;
    const auto s29 = s28 * s27;
    const auto s30 = s2 * sums13[1];
    const auto s31 = splat<S>(1.0) - s30;
    const auto s32 = s31 < s5;
    const auto s33 = s31 < s6;
    const auto s34 = math::where(s33, splat<S>(NAN), s5);
    const auto s35 = math::where(s32, s34, s31);
    const auto s36 = sums13[1] / s35;
    const auto s37 = splat<S>(4.0) * s36;
    const auto s38 = s2 * s36;
    const auto s39 = s38 < splat<S>(0.25);
    const auto s40 = math::where(s39, s38, splat<S>(0.0));
    const auto s41 = is_double<S> ? horner(s40, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s40, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s42 = math::where(s39, splat<S>(1.0), s38);
    const auto s43 = math::sqrt(s42);
    const auto s44 = splat<S>(1.0) + s42;
    const auto s45 = math::sqrt(s44);
    const auto s46 = s43 + s45;
    const auto s47 = math::log(s46);
    const auto s48 = splat<S>(1.0) / s43;
    const auto s49 = s47 * s48;
    const auto s50 = math::where(s39, s41, s49);
    const auto s51 = s37 * s50;
    const auto s52 = s51 * s50;
    const auto s53 = s29 + s52;
    const auto s54 = s12 * s35;
    const auto s55 = sums13[2] / s54;
    const auto s56 = splat<S>(4.0) * s55;
    const auto s57 = s2 * s55;
    const auto s58 = s57 < splat<S>(0.25);
    const auto s59 = math::where(s58, s57, splat<S>(0.0));
    const auto s60 = is_double<S> ? horner(s59, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s59, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s61 = math::where(s58, splat<S>(1.0), s57);
    const auto s62 = math::sqrt(s61);
    const auto s63 = splat<S>(1.0) + s61;
    const auto s64 = math::sqrt(s63);
    const auto s65 = s62 + s64;
    const auto s66 = math::log(s65);
    const auto s67 = splat<S>(1.0) / s62;
    const auto s68 = s66 * s67;
    const auto s69 = math::where(s58, s60, s68);
    const auto s70 = s56 * s69;
    const auto s71 = s70 * s69;
    const auto s72 = s53 - s71;
    const auto s73 = splat<S>(0.5) * s72;
    rows.result(0, s73);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct poincare_inner_backward {
  // row_in: u, v
  // scalar_in: c, margin0, margin1, grad_result0
  // row_out: grad_u, grad_v
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    const auto s5 = rows.scalar(2);
    const auto s6 = -s5;
    const auto s7 = rows.scalar(3);
    const auto s8 = s7 * splat<S>(0.5);
    const auto s9 = -s8;
    S sums16[3] = {};
    rows.sum(sums16, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = r0 - r1;
      const auto r3 = r2 * r2;
      const auto r4 = r1 * r1;
      const auto r5 = r0 * r0;
      at.add(0, r3);
      at.add(1, r4);
      at.add(2, r5);
    });
    const auto s10 = s2 * sums16[1];
    const auto s11 = splat<S>(1.0) - s10;
    const auto s12 = s11 < s3;
    const auto s13 = s11 < s4;
    const auto s14 = math::where(s13, splat<S>(NAN), s3);
    const auto s15 = math::where(s12, s14, s11);
    const auto s16 = s2 * sums16[2];
    const auto s17 = splat<S>(1.0) - s16;
    const auto s18 = s17 < s5;
    const auto s19 = s17 < s6;
    const auto s20 = math::where(s19, splat<S>(NAN), s5);
    const auto s21 = math::where(s18, s20, s17);
    const auto s22 = s15 * s21;
    const auto s23 = sums16[0] / s22;
    const auto s24 = s2 * s23;
    const auto s25 = s24 < splat<S>(0.25);
    const auto s26 = splat<S>(4.0) * s23;
    const auto s27 = math::where(s25, s24, splat<S>(0.0));
    const auto s28 = is_double<S> ? horner(s27, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s27, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s29 = math::where(s25, splat<S>(1.0), s24);
    const auto s30 = math::sqrt(s29);
    const auto s31 = splat<S>(1.0) + s29;
    const auto s32 = math::sqrt(s31);
    const auto s33 = s30 + s32;
    const auto s34 = math::log(s33);
    const auto s35 = splat<S>(1.0) / s30;
    const auto s36 = s34 * s35;
    const auto s37 = math::where(s25, s28, s36);
    const auto s38 = s26 * s37;
    const auto s39 = s9 * s38;
    const auto s40 = s9 * s37;
    const auto s41 = s40 * s26;
    const auto s42 = s39 + s41;
    const auto s43 = math::where(s25, splat<S>(0.0), s42);
    const auto s44 = s43 * s35;
    const auto s45 = splat<S>(1.0) / s33;
    const auto s46 = s44 * s45;
    const auto s47 = splat<S>(0.5) / s32;
    const auto s48 = s46 * s47;
    const auto s49 = s43 * s34;
    const auto s50 = s35 * s35;
    const auto s51 = -s50;
    const auto s52 = s49 * s51;
    const auto s53 = s52 + s46;
    const auto s54 = splat<S>(0.5) / s30;
    const auto s55 = s53 * s54;
    const auto s56 = s48 + s55;
    const auto s57 = math::where(s25, splat<S>(0.0), s56);
    const auto s58 = math::where(s25, s42, splat<S>(0.0));
    const auto s59 = is_double<S> ? horner(s27, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s27, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s60 = s58 * s59;
    const auto s61 = math::where(s25, s60, splat<S>(0.0));
    const auto s62 = s57 + s61;
    const auto s63 = s62 * s2;
    const auto s64 = s40 * s37;
    const auto s65 = s64 * splat<S>(4.0);
    const auto s66 = s63 + s65;
    const auto s67 = splat<S>(1.0) / s22;
    const auto s68 = s66 * s67;
    const auto s69 = s68 + s68;
    const auto s70 = -s69;
    const auto s71 = sums16[1] / s15;
    const auto s72 = s2 * s71;
    const auto s73 = s72 < splat<S>(0.25);
    const auto s74 = splat<S>(4.0) * s71;
    const auto s75 = math::where(s73, s72, splat<S>(0.0));
    const auto s76 = is_double<S> ? horner(s75, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s75, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s77 = math::where(s73, splat<S>(1.0), s72);
    const auto s78 = math::sqrt(s77);
    const auto s79 = splat<S>(1.0) + s77;
    const auto s80 = math::sqrt(s79);
    const auto s81 = s78 + s80;
    const auto s82 = math::log(s81);
    const auto s83 = splat<S>(1.0) / s78;
    const auto s84 = s82 * s83;
    const auto s85 = math::where(s73, s76, s84);
    const auto s86 = s74 * s85;
    const auto s87 = s8 * s86;
    const auto s88 = s8 * s85;
    const auto s89 = s88 * s74;
    const auto s90 = s87 + s89;
    const auto s91 = math::where(s73, splat<S>(0.0), s90);
    const auto s92 = s91 * s83;
    const auto s93 = splat<S>(1.0) / s81;
    const auto s94 = s92 * s93;
    const auto s95 = splat<S>(0.5) / s80;
    const auto s96 = s94 * s95;
    const auto s97 = s91 * s82;
    const auto s98 = s83 * s83;
    const auto s99 = -s98;
    const auto s100 = s97 * s99;
    const auto s101 = s100 + s94;
    const auto s102 = splat<S>(0.5) / s78;
    const auto s103 = s101 * s102;
    const auto s104 = s96 + s103;
    const auto s105 = math::where(s73, splat<S>(0.0), s104);
    const auto s106 = math::where(s73, s90, splat<S>(0.0));
    const auto s107 = is_double<S> ? horner(s75, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s75, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s108 = s106 * s107;
    const auto s109 = math::where(s73, s108, splat<S>(0.0));
    const auto s110 = s105 + s109;
    const auto s111 = s110 * s2;
    const auto s112 = s88 * s85;
    const auto s113 = s112 * splat<S>(4.0);
    const auto s114 = s111 + s113;
    const auto s115 = splat<S>(1.0) / s15;
    const auto s116 = s114 * s115;
    const auto s117 = s23 * s67;
    const auto s118 = -s117;
    const auto s119 = s66 * s118;
    const auto s120 = s119 * s21;
    const auto s121 = s71 * s115;
    const auto s122 = -s121;
    const auto s123 = s114 * s122;
    const auto s124 = s120 + s123;
    const auto s125 = -s124;
    const auto s126 = s125 * s2;
    const auto s127 = s116 + s126;
    const auto s128 = s127 + s127;
    const auto s129 = sums16[2] / s21;
    const auto s130 = s2 * s129;
    const auto s131 = s130 < splat<S>(0.25);
    const auto s132 = splat<S>(4.0) * s129;
    const auto s133 = math::where(s131, s130, splat<S>(0.0));
    const auto s134 = is_double<S> ? horner(s133, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s133, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s135 = math::where(s131, splat<S>(1.0), s130);
    const auto s136 = math::sqrt(s135);
    const auto s137 = splat<S>(1.0) + s135;
    const auto s138 = math::sqrt(s137);
    const auto s139 = s136 + s138;
    const auto s140 = math::log(s139);
    const auto s141 = splat<S>(1.0) / s136;
    const auto s142 = s140 * s141;
    const auto s143 = math::where(s131, s134, s142);
    const auto s144 = s132 * s143;
    const auto s145 = s8 * s144;
    const auto s146 = s8 * s143;
    const auto s147 = s146 * s132;
    const auto s148 = s145 + s147;
    const auto s149 = math::where(s131, splat<S>(0.0), s148);
    const auto s150 = s149 * s141;
    const auto s151 = splat<S>(1.0) / s139;
    const auto s152 = s150 * s151;
    const auto s153 = splat<S>(0.5) / s138;
    const auto s154 = s152 * s153;
    const auto s155 = s149 * s140;
    const auto s156 = s141 * s141;
    const auto s157 = -s156;
    const auto s158 = s155 * s157;
    const auto s159 = s158 + s152;
    const auto s160 = splat<S>(0.5) / s136;
    const auto s161 = s159 * s160;
    const auto s162 = s154 + s161;
    const auto s163 = math::where(s131, splat<S>(0.0), s162);
    const auto s164 = math::where(s131, s148, splat<S>(0.0));
    const auto s165 = is_double<S> ? horner(s133, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s133, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s166 = s164 * s165;
    const auto s167 = math::where(s131, s166, splat<S>(0.0));
    const auto s168 = s163 + s167;
    const auto s169 = s168 * s2;
    const auto s170 = s146 * s143;
    const auto s171 = s170 * splat<S>(4.0);
    const auto s172 = s169 + s171;
    const auto s173 = splat<S>(1.0) / s21;
    const auto s174 = s172 * s173;
    const auto s175 = s119 * s15;
    const auto s176 = s129 * s173;
    const auto s177 = -s176;
    const auto s178 = s172 * s177;
    const auto s179 = s175 + s178;
    const auto s180 = -s179;
    const auto s181 = s180 * s2;
    const auto s182 = s174 + s181;
    const auto s183 = s182 + s182;
    const auto s184 = s62 * s23;
    const auto s185 = s168 * s129;
    const auto s186 = s184 + s185;
    const auto s187 = s180 * sums16[2];
    const auto s188 = s186 + s187;
    const auto s189 = s110 * s71;
    const auto s190 = s188 + s189;
    const auto s191 = s125 * sums16[1];
    const auto s192 = s190 + s191;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = r0 - r1;
      const auto r3 = k[0] * r2;
      const auto r4 = k[1] * r1;
      const auto r5 = r3 + r4;
      const auto r6 = k[2] * r2;
      const auto r7 = k[3] * r0;
      const auto r8 = r6 + r7;
      at.store(0, r5);
      at.store(1, r8);
    }, s70, s128, s69, s183);
    rows.result(0, s192);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 6
struct project {
  // row_in: x
  // scalar_in: c, margin0
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = splat<S>(1.0) - s3;
    const auto s5 = s2 <= splat<S>(0.0);
    const auto s6 = by_precision<S>(1e+30, 1e+290);
    const auto s7 = by_precision<S>(1e-37, 1e-307);
    S sums11[1] = {};
    rows.sum(sums11, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s8 = s2 * sums11[0];
    const auto s9 = s8 <= s4;
    const auto s10 = s9 | s5;
    const auto s11 = math::where(s10, splat<S>(1.0), s2);
    const auto s12 = s4 / s11;
    const auto s13 = math::sqrt(s12);
    const auto s14 = s6 < sums11[0];
    S sums19[1] = {};
    if (rows.any(s14)) rows.sum(sums19, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = math::abs(r0);
      at.add(0, r1);
    });
    const auto s15 = sums19[0] + s7;
    const auto s16 = math::where(s14, s15, splat<S>(1.0));
    S sums22[1] = {};
    if (rows.any(s14)) rows.sum(sums22, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 / k[0];
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s15);
    const auto s17 = math::where(s14, sums22[0], sums11[0]);
    const auto s18 = s17 <= splat<S>(0.0);
    const auto s19 = math::where(s18, splat<S>(1.0), s17);
    const auto s20 = math::sqrt(s19);
    const auto s21 = math::where(s18, splat<S>(0.0), s20);
    const auto s22 = s16 * s21;
    const auto s23 = math::where(s10, splat<S>(1.0), s22);
    const auto s24 = s13 / s23;
    const auto s25 = math::where(s10, splat<S>(1.0), s24);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      at.store(0, r1);
    }, s25);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 6
struct project_backward {
  // row_in: x, grad_result0
  // scalar_in: c, margin0
  // row_out: grad_x
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = splat<S>(1.0) - s3;
    const auto s5 = s2 <= splat<S>(0.0);
    const auto s6 = by_precision<S>(1e+30, 1e+290);
    const auto s7 = by_precision<S>(1e-37, 1e-307);
    S sums12[2] = {};
    rows.sum(sums12, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r0;
      at.add(0, r1);
      at.add(1, r3);
    });
    const auto s8 = s2 * sums12[0];
    const auto s9 = s8 <= s4;
    const auto s10 = s9 | s5;
    const auto s11 = math::where(s10, splat<S>(1.0), s2);
    const auto s12 = s4 / s11;
    const auto s13 = math::sqrt(s12);
    const auto s14 = s6 < sums12[0];
    const auto s15 = math::where(s10, splat<S>(0.0), sums12[1]);
    const auto s16 = splat<S>(0.5) / s13;
    const auto s17 = splat<S>(1.0) / s11;
    const auto s18 = s12 * s17;
    const auto s19 = -s18;
    S sums25[1] = {};
    if (rows.any(s14)) rows.sum(sums25, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = math::abs(r0);
      at.add(0, r1);
    });
    const auto s20 = sums25[0] + s7;
    const auto s21 = math::where(s14, s20, splat<S>(1.0));
    const auto s22 = splat<S>(1.0) / s20;
    S sums29[1] = {};
    if (rows.any(s14)) rows.sum(sums29, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 / k[0];
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s20);
    const auto s23 = math::where(s14, sums29[0], sums12[0]);
    const auto s24 = s23 <= splat<S>(0.0);
    const auto s25 = math::where(s24, splat<S>(1.0), s23);
    const auto s26 = math::sqrt(s25);
    const auto s27 = math::where(s24, splat<S>(0.0), s26);
    const auto s28 = s21 * s27;
    const auto s29 = math::where(s10, splat<S>(1.0), s28);
    const auto s30 = s13 / s29;
    const auto s31 = math::where(s10, splat<S>(1.0), s30);
    const auto s32 = splat<S>(1.0) / s29;
    const auto s33 = s30 * s32;
    const auto s34 = -s33;
    const auto s35 = s15 * s34;
    const auto s36 = math::where(s10, splat<S>(0.0), s35);
    const auto s37 = s36 * s21;
    const auto s38 = math::where(s24, splat<S>(0.0), s37);
    const auto s39 = splat<S>(0.5) / s26;
    const auto s40 = s38 * s39;
    const auto s41 = math::where(s24, splat<S>(0.0), s40);
    const auto s42 = math::where(s14, s41, splat<S>(0.0));
    const auto s43 = s42 * s22;
    const auto s44 = s43 + s43;
    const auto s45 = s44 * s22;
    const auto s46 = math::where(s14, splat<S>(0.0), s41);
    const auto s47 = s45 + s46;
    const auto s48 = s47 + s46;
    const auto s49 = s15 * s32;
    const auto s50 = s49 * s16;
    const auto s51 = s50 * s19;
    const auto s52 = math::where(s10, splat<S>(0.0), s51);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      at.store(0, r4);
    }, s31, s48);
    rows.result(0, s52);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 4
struct mobius_sub {
  // row_in: x, y
  // scalar_in: c, margin0, margin1, margin2
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(3);
    const auto s1 = splat<S>(1.0) - s0;
    const auto s2 = rows.scalar(0);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(1);
    const auto s6 = -s5;
    const auto s7 = rows.scalar(2);
    const auto s8 = -s7;
    const auto s9 = splat<S>(2.0) * s0;
    S sums17[3] = {};
    rows.sum(sums17, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r2;
      const auto r4 = -r2;
      const auto r5 = r0 + r4;
      const auto r6 = r5 * r5;
      at.add(0, r1);
      at.add(1, r3);
      at.add(2, r6);
    });
    const auto s10 = s4 * sums17[0];
    const auto s11 = splat<S>(1.0) - s10;
    const auto s12 = s11 < s5;
    const auto s13 = s11 < s6;
    const auto s14 = math::where(s13, splat<S>(NAN), s5);
    const auto s15 = math::where(s12, s14, s11);
    const auto s16 = s4 * sums17[1];
    const auto s17 = splat<S>(1.0) - s16;
    const auto s18 = s17 < s7;
    const auto s19 = s17 < s8;
    const auto s20 = math::where(s19, splat<S>(NAN), s7);
    const auto s21 = math::where(s18, s20, s17);
    const auto s22 = s15 * s21;
    const auto s23 = s4 * sums17[2];
    const auto s24 = s22 + s23;
    const auto s25 = s15 / s24;
    const auto s26 = s21 < splat<S>(0.5);
    const auto s27 = splat<S>(1.0) - s21;
    const auto s28 = math::where(s26, s27, s16);
    const auto s29 = s25 * s28;
    const auto s30 = splat<S>(1.0) + s29;
    const auto s31 = s25 * s21;
    const auto s32 = s9 < s31;
    const auto s33 = s31 * s15;
    const auto s34 = splat<S>(0.0001220703125) < s33;
    const auto s35 = s32 & s34;
    const auto s36 = s15 - s11;
    const auto s37 = splat<S>(1.52587890625e-05) < s36;
    const auto s38 = !s37;
    const auto s39 = s35 & s38;
    const auto s40 = s31 * s21;
    const auto s41 = splat<S>(0.0001220703125) < s40;
    const auto s42 = s39 & s41;
    const auto s43 = s21 - s17;
    const auto s44 = splat<S>(1.52587890625e-05) < s43;
    const auto s45 = !s44;
    const auto s46 = s42 & s45;
    const auto s47 = !s46;
    S sums56[1] = {};
    if (rows.any(s47)) rows.sum(sums56, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(1);
      const auto r3 = -r2;
      const auto r4 = k[1] * r3;
      const auto r5 = r1 + r4;
      const auto r6 = r5 * r5;
      at.add(0, r6);
    }, s30, s25);
    const auto s48 = s4 * sums56[0];
    const auto s49 = s48 < s1;
    const auto s50 = math::where(s49, s1, s48);
    const auto s51 = s1 / s50;
    const auto s52 = math::sqrt(s51);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[1] * r0;
      const auto r2 = at.load(1);
      const auto r3 = -r2;
      const auto r4 = k[2] * r3;
      const auto r5 = r1 + r4;
      const auto r6 = k[0] * r5;
      at.store(0, r6);
    }, s52, s30, s25);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 4
struct mobius_sub_backward {
  // row_in: x, y, grad_result0
  // scalar_in: c, margin0, margin1, margin2
  // row_out: grad_x, grad_y
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    const auto s5 = rows.scalar(2);
    const auto s6 = -s5;
    S sums12[6] = {};
    rows.sum(sums12, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r2;
      const auto r4 = -r2;
      const auto r5 = r0 + r4;
      const auto r6 = r5 * r5;
      const auto r7 = at.load(2);
      const auto r8 = r7 * r2;
      const auto r9 = r7 * r0;
      const auto r10 = r0 * r4;
      at.add(0, r1);
      at.add(1, r3);
      at.add(2, r6);
      at.add(3, r8);
      at.add(4, r9);
      at.add(5, r10);
    });
    const auto s7 = s2 * sums12[0];
    const auto s8 = splat<S>(1.0) - s7;
    const auto s9 = s8 < s3;
    const auto s10 = s8 < s4;
    const auto s11 = math::where(s10, splat<S>(NAN), s3);
    const auto s12 = math::where(s9, s11, s8);
    const auto s13 = s2 * sums12[1];
    const auto s14 = splat<S>(1.0) - s13;
    const auto s15 = s14 < s5;
    const auto s16 = s14 < s6;
    const auto s17 = math::where(s16, splat<S>(NAN), s5);
    const auto s18 = math::where(s15, s17, s14);
    const auto s19 = s12 * s18;
    const auto s20 = s2 * sums12[2];
    const auto s21 = s19 + s20;
    const auto s22 = s12 / s21;
    const auto s23 = s18 < splat<S>(0.5);
    const auto s24 = splat<S>(1.0) - s18;
    const auto s25 = math::where(s23, s24, s13);
    const auto s26 = s22 * s25;
    const auto s27 = splat<S>(1.0) + s26;
    const auto s28 = -sums12[3];
    const auto s29 = sums12[4] * s25;
    const auto s30 = s28 + s29;
    const auto s31 = splat<S>(1.0) / s21;
    const auto s32 = s22 * s31;
    const auto s33 = -s32;
    const auto s34 = s30 * s33;
    const auto s35 = s34 * s2;
    const auto s36 = s35 * splat<S>(2.0);
    const auto s37 = -s36;
    const auto s38 = s35 * s25;
    const auto s39 = s30 * s31;
    const auto s40 = -s39;
    const auto s41 = s40 * s2;
    const auto s42 = s38 + s41;
    const auto s43 = s42 + s42;
    const auto s44 = -s22;
    const auto s45 = sums12[4] * s22;
    const auto s46 = s35 * sums12[0];
    const auto s47 = s45 + s46;
    const auto s48 = math::where(s23, splat<S>(0.0), s47);
    const auto s49 = math::where(s23, s47, splat<S>(0.0));
    const auto s50 = s48 + s49;
    const auto s51 = s50 * s2;
    const auto s52 = s51 + s51;
    const auto s53 = splat<S>(2.0) * sums12[5];
    const auto s54 = sums12[0] * s25;
    const auto s55 = s53 + s54;
    const auto s56 = s34 * s55;
    const auto s57 = s50 * sums12[1];
    const auto s58 = s56 + s57;
    const auto s59 = s40 * sums12[0];
    const auto s60 = s58 + s59;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(1);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = at.load(0);
      const auto r6 = k[2] * r5;
      const auto r7 = r4 + r6;
      const auto r8 = k[3] * r0;
      const auto r9 = k[1] * r5;
      const auto r10 = r8 + r9;
      const auto r11 = k[4] * r2;
      const auto r12 = r10 + r11;
      at.store(0, r7);
      at.store(1, r12);
    }, s27, s37, s43, s44, s52);
    rows.result(0, s60);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 7
struct mobius_scalar_mul {
  // row_in: x
  // scalar_in: r, c, margin0, margin1
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(3);
    const auto s1 = splat<S>(1.0) - s0;
    const auto s2 = rows.scalar(1);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(0);
    const auto s6 = rows.scalar(2);
    const auto s7 = -s6;
    const auto s8 = s4 <= splat<S>(0.0);
    const auto s9 = by_precision<S>(30.0, 300.0);
    S sums17[1] = {};
    rows.sum(sums17, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s10 = s4 * sums17[0];
    const auto s11 = splat<S>(1.0) - s10;
    const auto s12 = s11 < s6;
    const auto s13 = s11 < s7;
    const auto s14 = math::where(s13, splat<S>(NAN), s6);
    const auto s15 = math::where(s12, s14, s11);
    const auto s16 = sums17[0] / s15;
    const auto s17 = s4 * s16;
    const auto s18 = s17 < splat<S>(0.25);
    const auto s19 = math::where(s18, s17, splat<S>(0.0));
    const auto s20 = is_double<S> ? horner(s19, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s19, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s21 = math::where(s18, splat<S>(1.0), s17);
    const auto s22 = math::sqrt(s21);
    const auto s23 = splat<S>(1.0) + s21;
    const auto s24 = math::sqrt(s23);
    const auto s25 = s22 + s24;
    const auto s26 = math::log(s25);
    const auto s27 = splat<S>(1.0) / s22;
    const auto s28 = s26 * s27;
    const auto s29 = math::where(s18, s20, s28);
    const auto s30 = math::sqrt(s15);
    const auto s31 = s29 / s30;
    const auto s32 = s5 * s31;
    const auto s33 = s32 * s32;
    const auto s34 = s33 * sums17[0];
    const auto s35 = s4 * s34;
    const auto s36 = splat<S>(0.25) < s35;
    const auto s37 = s32 < splat<S>(0.0);
    const auto s38 = s35 < splat<S>(0.25);
    const auto s39 = s38 | s8;
    const auto s40 = s34 < splat<S>(INFINITY);
    const auto s41 = s39 & s40;
    const auto s42 = math::where(s41, s34, splat<S>(0.0));
    const auto s43 = s4 * s42;
    const auto s44 = is_double<S> ? horner(s43, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s43, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s45 = s43 * s44;
    const auto s46 = s45 * s44;
    const auto s47 = splat<S>(1.0) - s46;
    const auto s48 = math::where(s39, splat<S>(1.0), s4);
    const auto s49 = math::sqrt(s48);
    const auto s50 = math::abs(s32);
    const auto s51 = sums17[0] <= splat<S>(0.0);
    const auto s52 = math::where(s51, splat<S>(1.0), sums17[0]);
    const auto s53 = math::sqrt(s52);
    const auto s54 = math::where(s51, splat<S>(0.0), s53);
    const auto s55 = s50 * s54;
    const auto s56 = math::where(s39, splat<S>(1.0), s55);
    const auto s57 = s49 * s56;
    const auto s58 = s9 < s57;
    const auto s59 = math::where(s58, s9, s57);
    const auto s60 = splat<S>(-2.0) * s59;
    const auto s61 = math::exp(s60);
    const auto s62 = splat<S>(4.0) * s61;
    const auto s63 = splat<S>(1.0) + s61;
    const auto s64 = splat<S>(1.0) / s63;
    const auto s65 = s62 * s64;
    const auto s66 = s65 * s64;
    const auto s67 = math::where(s39, s47, s66);
    const auto s68 = splat<S>(1.0) - s67;
    const auto s69 = math::where(s36, s68, splat<S>(1.0));
    const auto s70 = math::where(s36, s10, splat<S>(1.0));
    const auto s71 = s69 / s70;
    const auto s72 = math::sqrt(s71);
    const auto s73 = -s72;
    const auto s74 = math::where(s37, s73, s72);
    const auto s75 = splat<S>(1.0) - s61;
    const auto s76 = s75 * s64;
    const auto s77 = s76 / s57;
    const auto s78 = math::where(s39, s44, s77);
    const auto s79 = s78 * s32;
    const auto s80 = math::where(s36, s74, s79);
    const auto s81 = s80 * s80;
    const auto s82 = s81 * sums17[0];
    const auto s83 = s4 * s82;
    const auto s84 = s83 < s1;
    const auto s85 = math::where(s84, s1, s83);
    const auto s86 = s1 / s85;
    const auto s87 = math::sqrt(s86);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[1] * r0;
      const auto r2 = k[0] * r1;
      at.store(0, r2);
    }, s87, s80);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 7
struct mobius_scalar_mul_backward {
  // row_in: x, grad_result0
  // scalar_in: r, c, margin0, margin1
  // row_out: grad_x
  // scalar_out: grad_r, grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(0);
    const auto s4 = rows.scalar(2);
    const auto s5 = -s4;
    const auto s6 = s2 <= splat<S>(0.0);
    const auto s7 = by_precision<S>(30.0, 300.0);
    S sums17[2] = {};
    rows.sum(sums17, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r0;
      at.add(0, r1);
      at.add(1, r3);
    });
    const auto s8 = s2 * sums17[0];
    const auto s9 = splat<S>(1.0) - s8;
    const auto s10 = s9 < s4;
    const auto s11 = s9 < s5;
    const auto s12 = math::where(s11, splat<S>(NAN), s4);
    const auto s13 = math::where(s10, s12, s9);
    const auto s14 = sums17[0] / s13;
    const auto s15 = s2 * s14;
    const auto s16 = s15 < splat<S>(0.25);
    const auto s17 = math::where(s16, s15, splat<S>(0.0));
    const auto s18 = is_double<S> ? horner(s17, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s17, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s19 = math::where(s16, splat<S>(1.0), s15);
    const auto s20 = math::sqrt(s19);
    const auto s21 = splat<S>(1.0) + s19;
    const auto s22 = math::sqrt(s21);
    const auto s23 = s20 + s22;
    const auto s24 = math::log(s23);
    const auto s25 = splat<S>(1.0) / s20;
    const auto s26 = s24 * s25;
    const auto s27 = math::where(s16, s18, s26);
    const auto s28 = math::sqrt(s13);
    const auto s29 = s27 / s28;
    const auto s30 = s3 * s29;
    const auto s31 = s30 * s30;
    const auto s32 = s31 * sums17[0];
    const auto s33 = s2 * s32;
    const auto s34 = splat<S>(0.25) < s33;
    const auto s35 = s30 < splat<S>(0.0);
    const auto s36 = s33 < splat<S>(0.25);
    const auto s37 = s36 | s6;
    const auto s38 = s32 < splat<S>(INFINITY);
    const auto s39 = s37 & s38;
    const auto s40 = math::where(s39, s32, splat<S>(0.0));
    const auto s41 = s2 * s40;
    const auto s42 = is_double<S> ? horner(s41, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s41, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s43 = s41 * s42;
    const auto s44 = s43 * s42;
    const auto s45 = splat<S>(1.0) - s44;
    const auto s46 = math::where(s37, splat<S>(1.0), s2);
    const auto s47 = math::sqrt(s46);
    const auto s48 = math::abs(s30);
    const auto s49 = sums17[0] <= splat<S>(0.0);
    const auto s50 = math::where(s49, splat<S>(1.0), sums17[0]);
    const auto s51 = math::sqrt(s50);
    const auto s52 = math::where(s49, splat<S>(0.0), s51);
    const auto s53 = s48 * s52;
    const auto s54 = math::where(s37, splat<S>(1.0), s53);
    const auto s55 = s47 * s54;
    const auto s56 = s7 < s55;
    const auto s57 = math::where(s56, s7, s55);
    const auto s58 = splat<S>(-2.0) * s57;
    const auto s59 = math::exp(s58);
    const auto s60 = splat<S>(4.0) * s59;
    const auto s61 = splat<S>(1.0) + s59;
    const auto s62 = splat<S>(1.0) / s61;
    const auto s63 = s60 * s62;
    const auto s64 = s63 * s62;
    const auto s65 = math::where(s37, s45, s64);
    const auto s66 = splat<S>(1.0) - s65;
    const auto s67 = math::where(s34, s66, splat<S>(1.0));
    const auto s68 = math::where(s34, s8, splat<S>(1.0));
    const auto s69 = s67 / s68;
    const auto s70 = math::sqrt(s69);
    const auto s71 = -s70;
    const auto s72 = math::where(s35, s71, s70);
    const auto s73 = splat<S>(1.0) - s59;
    const auto s74 = s73 * s62;
    const auto s75 = s74 / s55;
    const auto s76 = math::where(s37, s42, s75);
    const auto s77 = s76 * s30;
    const auto s78 = math::where(s34, s72, s77);
    const auto s79 = math::where(s34, splat<S>(0.0), sums17[1]);
    const auto s80 = s79 * s30;
    const auto s81 = math::where(s37, splat<S>(0.0), s80);
    const auto s82 = splat<S>(1.0) / s55;
    const auto s83 = s75 * s82;
    const auto s84 = -s83;
    const auto s85 = s81 * s84;
    const auto s86 = s81 * s82;
    const auto s87 = s86 * s62;
    const auto s88 = -s87;
    const auto s89 = s86 * s73;
    const auto s90 = math::where(s34, sums17[1], splat<S>(0.0));
    const auto s91 = math::where(s35, splat<S>(0.0), s90);
    const auto s92 = math::where(s35, s90, splat<S>(0.0));
    const auto s93 = -s92;
    const auto s94 = s91 + s93;
    const auto s95 = splat<S>(0.5) / s70;
    const auto s96 = s94 * s95;
    const auto s97 = splat<S>(1.0) / s68;
    const auto s98 = s96 * s97;
    const auto s99 = math::where(s34, s98, splat<S>(0.0));
    const auto s100 = -s99;
    const auto s101 = math::where(s37, splat<S>(0.0), s100);
    const auto s102 = s101 * s63;
    const auto s103 = s89 + s102;
    const auto s104 = s101 * s62;
    const auto s105 = s104 * s60;
    const auto s106 = s103 + s105;
    const auto s107 = s62 * s62;
    const auto s108 = -s107;
    const auto s109 = s106 * s108;
    const auto s110 = s88 + s109;
    const auto s111 = s104 * s62;
    const auto s112 = s111 * splat<S>(4.0);
    const auto s113 = s110 + s112;
    const auto s114 = s113 * s59;
    const auto s115 = s114 * splat<S>(-2.0);
    const auto s116 = math::where(s56, splat<S>(0.0), s115);
    const auto s117 = s85 + s116;
    const auto s118 = s117 * s47;
    const auto s119 = math::where(s37, splat<S>(0.0), s118);
    const auto s120 = s119 * s48;
    const auto s121 = math::where(s49, splat<S>(0.0), s120);
    const auto s122 = splat<S>(0.5) / s51;
    const auto s123 = s121 * s122;
    const auto s124 = math::where(s49, splat<S>(0.0), s123);
    const auto s125 = math::where(s37, s100, splat<S>(0.0));
    const auto s126 = -s125;
    const auto s127 = s126 * s42;
    const auto s128 = s127 * s42;
    const auto s129 = math::where(s37, s80, splat<S>(0.0));
    const auto s130 = s126 * s43;
    const auto s131 = s129 + s130;
    const auto s132 = s127 * s41;
    const auto s133 = s131 + s132;
    const auto s134 = is_double<S> ? horner(s41, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688, -0.002152162028191972, 0.0009691537956929451, -0.00043206156271648514, 0.00019102686083194756, -8.38719598035206e-05, 3.6606796118070564e-05, -1.589590248015698e-05, 6.871857725238089e-06, -2.9591252238071803e-06, 1.2698346503521743e-06) : horner(s41, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688);
    const auto s135 = s133 * s134;
    const auto s136 = s128 + s135;
    const auto s137 = s136 * s2;
    const auto s138 = math::where(s39, s137, splat<S>(0.0));
    const auto s139 = s138 * s31;
    const auto s140 = s124 + s139;
    const auto s141 = s79 * s76;
    const auto s142 = s119 * s52;
    const auto s143 = math::where(s35, splat<S>(-1.0), splat<S>(1.0));
    const auto s144 = s142 * s143;
    const auto s145 = s141 + s144;
    const auto s146 = s138 * sums17[0];
    const auto s147 = s146 * s30;
    const auto s148 = s145 + s147;
    const auto s149 = s148 + s147;
    const auto s150 = s149 * s3;
    const auto s151 = splat<S>(1.0) / s28;
    const auto s152 = s150 * s151;
    const auto s153 = math::where(s16, splat<S>(0.0), s152);
    const auto s154 = s153 * s25;
    const auto s155 = splat<S>(1.0) / s23;
    const auto s156 = s154 * s155;
    const auto s157 = splat<S>(0.5) / s22;
    const auto s158 = s156 * s157;
    const auto s159 = s153 * s24;
    const auto s160 = s25 * s25;
    const auto s161 = -s160;
    const auto s162 = s159 * s161;
    const auto s163 = s162 + s156;
    const auto s164 = splat<S>(0.5) / s20;
    const auto s165 = s163 * s164;
    const auto s166 = s158 + s165;
    const auto s167 = math::where(s16, splat<S>(0.0), s166);
    const auto s168 = math::where(s16, s152, splat<S>(0.0));
    const auto s169 = is_double<S> ? horner(s17, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s17, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s170 = s168 * s169;
    const auto s171 = math::where(s16, s170, splat<S>(0.0));
    const auto s172 = s167 + s171;
    const auto s173 = s172 * s2;
    const auto s174 = splat<S>(1.0) / s13;
    const auto s175 = s173 * s174;
    const auto s176 = s140 + s175;
    const auto s177 = s69 * s97;
    const auto s178 = -s177;
    const auto s179 = s96 * s178;
    const auto s180 = math::where(s34, s179, splat<S>(0.0));
    const auto s181 = s29 * s151;
    const auto s182 = -s181;
    const auto s183 = s150 * s182;
    const auto s184 = splat<S>(0.5) / s28;
    const auto s185 = s183 * s184;
    const auto s186 = s14 * s174;
    const auto s187 = -s186;
    const auto s188 = s173 * s187;
    const auto s189 = s185 + s188;
    const auto s190 = -s189;
    const auto s191 = s180 + s190;
    const auto s192 = s191 * s2;
    const auto s193 = s176 + s192;
    const auto s194 = s193 + s193;
    const auto s195 = s149 * s29;
    const auto s196 = s117 * s54;
    const auto s197 = splat<S>(0.5) / s47;
    const auto s198 = s196 * s197;
    const auto s199 = math::where(s37, splat<S>(0.0), s198);
    const auto s200 = s136 * s40;
    const auto s201 = s199 + s200;
    const auto s202 = s172 * s14;
    const auto s203 = s201 + s202;
    const auto s204 = s191 * sums17[0];
    const auto s205 = s203 + s204;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      at.store(0, r4);
    }, s78, s194);
    rows.result(0, s195);
    rows.result(1, s205);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 6
struct mobius_pointwise_mul {
  // row_in: w, x
  // scalar_in: c, margin0, margin1
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(2);
    const auto s1 = splat<S>(1.0) - s0;
    const auto s2 = rows.scalar(0);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(1);
    const auto s6 = -s5;
    const auto s7 = s4 <= splat<S>(0.0);
    const auto s8 = by_precision<S>(30.0, 300.0);
    S sums16[2] = {};
    rows.sum(sums16, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(0);
      const auto r3 = r2 * r0;
      const auto r4 = r3 * r3;
      at.add(0, r1);
      at.add(1, r4);
    });
    const auto s9 = s4 * sums16[0];
    const auto s10 = splat<S>(1.0) - s9;
    const auto s11 = s10 < s5;
    const auto s12 = s10 < s6;
    const auto s13 = math::where(s12, splat<S>(NAN), s5);
    const auto s14 = math::where(s11, s13, s10);
    const auto s15 = sums16[0] / s14;
    const auto s16 = s4 * s15;
    const auto s17 = s16 < splat<S>(0.25);
    const auto s18 = math::where(s17, s16, splat<S>(0.0));
    const auto s19 = is_double<S> ? horner(s18, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s18, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s20 = math::where(s17, splat<S>(1.0), s16);
    const auto s21 = math::sqrt(s20);
    const auto s22 = splat<S>(1.0) + s20;
    const auto s23 = math::sqrt(s22);
    const auto s24 = s21 + s23;
    const auto s25 = math::log(s24);
    const auto s26 = splat<S>(1.0) / s21;
    const auto s27 = s25 * s26;
    const auto s28 = math::where(s17, s19, s27);
    const auto s29 = math::sqrt(s14);
    const auto s30 = s28 / s29;
    const auto s31 = s30 * s30;
    const auto s32 = s31 * sums16[1];
    const auto s33 = s4 * s32;
    const auto s34 = splat<S>(0.25) < s33;
    const auto s35 = s30 < splat<S>(0.0);
    const auto s36 = s33 < splat<S>(0.25);
    const auto s37 = s36 | s7;
    const auto s38 = s32 < splat<S>(INFINITY);
    const auto s39 = s37 & s38;
    const auto s40 = math::where(s39, s32, splat<S>(0.0));
    const auto s41 = s4 * s40;
    const auto s42 = is_double<S> ? horner(s41, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s41, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s43 = s41 * s42;
    const auto s44 = s43 * s42;
    const auto s45 = splat<S>(1.0) - s44;
    const auto s46 = math::where(s37, splat<S>(1.0), s4);
    const auto s47 = math::sqrt(s46);
    const auto s48 = math::abs(s30);
    const auto s49 = sums16[1] <= splat<S>(0.0);
    const auto s50 = math::where(s49, splat<S>(1.0), sums16[1]);
    const auto s51 = math::sqrt(s50);
    const auto s52 = math::where(s49, splat<S>(0.0), s51);
    const auto s53 = s48 * s52;
    const auto s54 = math::where(s37, splat<S>(1.0), s53);
    const auto s55 = s47 * s54;
    const auto s56 = s8 < s55;
    const auto s57 = math::where(s56, s8, s55);
    const auto s58 = splat<S>(-2.0) * s57;
    const auto s59 = math::exp(s58);
    const auto s60 = splat<S>(4.0) * s59;
    const auto s61 = splat<S>(1.0) + s59;
    const auto s62 = splat<S>(1.0) / s61;
    const auto s63 = s60 * s62;
    const auto s64 = s63 * s62;
    const auto s65 = math::where(s37, s45, s64);
    const auto s66 = splat<S>(1.0) - s65;
    const auto s67 = math::where(s34, s66, splat<S>(1.0));
    const auto s68 = s4 * sums16[1];
    const auto s69 = math::where(s34, s68, splat<S>(1.0));
    const auto s70 = s67 / s69;
    const auto s71 = math::sqrt(s70);
    const auto s72 = -s71;
    const auto s73 = math::where(s35, s72, s71);
    const auto s74 = splat<S>(1.0) - s59;
    const auto s75 = s74 * s62;
    const auto s76 = s75 / s55;
    const auto s77 = math::where(s37, s42, s76);
    const auto s78 = s77 * s30;
    const auto s79 = math::where(s34, s73, s78);
    const auto s80 = s79 * s79;
    const auto s81 = s80 * sums16[1];
    const auto s82 = s4 * s81;
    const auto s83 = s82 < s1;
    const auto s84 = math::where(s83, s1, s82);
    const auto s85 = s1 / s84;
    const auto s86 = math::sqrt(s85);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 * r1;
      const auto r3 = k[1] * r2;
      const auto r4 = k[0] * r3;
      at.store(0, r4);
    }, s86, s79);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 6
struct mobius_pointwise_mul_backward {
  // row_in: w, x, grad_result0
  // scalar_in: c, margin0, margin1
  // row_out: grad_w, grad_x
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    const auto s5 = s2 <= splat<S>(0.0);
    const auto s6 = by_precision<S>(30.0, 300.0);
    S sums16[3] = {};
    rows.sum(sums16, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(0);
      const auto r3 = r2 * r0;
      const auto r4 = r3 * r3;
      const auto r5 = at.load(2);
      const auto r6 = r5 * r3;
      at.add(0, r1);
      at.add(1, r4);
      at.add(2, r6);
    });
    const auto s7 = s2 * sums16[0];
    const auto s8 = splat<S>(1.0) - s7;
    const auto s9 = s8 < s3;
    const auto s10 = s8 < s4;
    const auto s11 = math::where(s10, splat<S>(NAN), s3);
    const auto s12 = math::where(s9, s11, s8);
    const auto s13 = sums16[0] / s12;
    const auto s14 = s2 * s13;
    const auto s15 = s14 < splat<S>(0.25);
    const auto s16 = math::where(s15, s14, splat<S>(0.0));
    const auto s17 = is_double<S> ? horner(s16, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s16, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s18 = math::where(s15, splat<S>(1.0), s14);
    const auto s19 = math::sqrt(s18);
    const auto s20 = splat<S>(1.0) + s18;
    const auto s21 = math::sqrt(s20);
    const auto s22 = s19 + s21;
    const auto s23 = math::log(s22);
    const auto s24 = splat<S>(1.0) / s19;
    const auto s25 = s23 * s24;
    const auto s26 = math::where(s15, s17, s25);
    const auto s27 = math::sqrt(s12);
    const auto s28 = s26 / s27;
    const auto s29 = s28 * s28;
    const auto s30 = s29 * sums16[1];
    const auto s31 = s2 * s30;
    const auto s32 = splat<S>(0.25) < s31;
    const auto s33 = s28 < splat<S>(0.0);
    const auto s34 = s31 < splat<S>(0.25);
    const auto s35 = s34 | s5;
    const auto s36 = s30 < splat<S>(INFINITY);
    const auto s37 = s35 & s36;
    const auto s38 = math::where(s37, s30, splat<S>(0.0));
    const auto s39 = s2 * s38;
    const auto s40 = is_double<S> ? horner(s39, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s39, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s41 = s39 * s40;
    const auto s42 = s41 * s40;
    const auto s43 = splat<S>(1.0) - s42;
    const auto s44 = math::where(s35, splat<S>(1.0), s2);
    const auto s45 = math::sqrt(s44);
    const auto s46 = math::abs(s28);
    const auto s47 = sums16[1] <= splat<S>(0.0);
    const auto s48 = math::where(s47, splat<S>(1.0), sums16[1]);
    const auto s49 = math::sqrt(s48);
    const auto s50 = math::where(s47, splat<S>(0.0), s49);
    const auto s51 = s46 * s50;
    const auto s52 = math::where(s35, splat<S>(1.0), s51);
    const auto s53 = s45 * s52;
    const auto s54 = s6 < s53;
    const auto s55 = math::where(s54, s6, s53);
    const auto s56 = splat<S>(-2.0) * s55;
    const auto s57 = math::exp(s56);
    const auto s58 = splat<S>(4.0) * s57;
    const auto s59 = splat<S>(1.0) + s57;
    const auto s60 = splat<S>(1.0) / s59;
    const auto s61 = s58 * s60;
    const auto s62 = s61 * s60;
    const auto s63 = math::where(s35, s43, s62);
    const auto s64 = splat<S>(1.0) - s63;
    const auto s65 = math::where(s32, s64, splat<S>(1.0));
    const auto s66 = s2 * sums16[1];
    const auto s67 = math::where(s32, s66, splat<S>(1.0));
    const auto s68 = s65 / s67;
    const auto s69 = math::sqrt(s68);
    const auto s70 = -s69;
    const auto s71 = math::where(s33, s70, s69);
    const auto s72 = splat<S>(1.0) - s57;
    const auto s73 = s72 * s60;
    const auto s74 = s73 / s53;
    const auto s75 = math::where(s35, s40, s74);
    const auto s76 = s75 * s28;
    const auto s77 = math::where(s32, s71, s76);
    const auto s78 = math::where(s32, sums16[2], splat<S>(0.0));
    const auto s79 = math::where(s33, splat<S>(0.0), s78);
    const auto s80 = math::where(s33, s78, splat<S>(0.0));
    const auto s81 = -s80;
    const auto s82 = s79 + s81;
    const auto s83 = splat<S>(0.5) / s69;
    const auto s84 = s82 * s83;
    const auto s85 = splat<S>(1.0) / s67;
    const auto s86 = s68 * s85;
    const auto s87 = -s86;
    const auto s88 = s84 * s87;
    const auto s89 = math::where(s32, s88, splat<S>(0.0));
    const auto s90 = s89 * s2;
    const auto s91 = math::where(s32, splat<S>(0.0), sums16[2]);
    const auto s92 = s91 * s28;
    const auto s93 = math::where(s35, splat<S>(0.0), s92);
    const auto s94 = splat<S>(1.0) / s53;
    const auto s95 = s74 * s94;
    const auto s96 = -s95;
    const auto s97 = s93 * s96;
    const auto s98 = s93 * s94;
    const auto s99 = s98 * s60;
    const auto s100 = -s99;
    const auto s101 = s98 * s72;
    const auto s102 = s84 * s85;
    const auto s103 = math::where(s32, s102, splat<S>(0.0));
    const auto s104 = -s103;
    const auto s105 = math::where(s35, splat<S>(0.0), s104);
    const auto s106 = s105 * s61;
    const auto s107 = s101 + s106;
    const auto s108 = s105 * s60;
    const auto s109 = s108 * s58;
    const auto s110 = s107 + s109;
    const auto s111 = s60 * s60;
    const auto s112 = -s111;
    const auto s113 = s110 * s112;
    const auto s114 = s100 + s113;
    const auto s115 = s108 * s60;
    const auto s116 = s115 * splat<S>(4.0);
    const auto s117 = s114 + s116;
    const auto s118 = s117 * s57;
    const auto s119 = s118 * splat<S>(-2.0);
    const auto s120 = math::where(s54, splat<S>(0.0), s119);
    const auto s121 = s97 + s120;
    const auto s122 = s121 * s45;
    const auto s123 = math::where(s35, splat<S>(0.0), s122);
    const auto s124 = s123 * s46;
    const auto s125 = math::where(s47, splat<S>(0.0), s124);
    const auto s126 = splat<S>(0.5) / s49;
    const auto s127 = s125 * s126;
    const auto s128 = math::where(s47, splat<S>(0.0), s127);
    const auto s129 = s90 + s128;
    const auto s130 = math::where(s35, s104, splat<S>(0.0));
    const auto s131 = -s130;
    const auto s132 = s131 * s40;
    const auto s133 = s132 * s40;
    const auto s134 = math::where(s35, s92, splat<S>(0.0));
    const auto s135 = s131 * s41;
    const auto s136 = s134 + s135;
    const auto s137 = s132 * s39;
    const auto s138 = s136 + s137;
    const auto s139 = is_double<S> ? horner(s39, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688, -0.002152162028191972, 0.0009691537956929451, -0.00043206156271648514, 0.00019102686083194756, -8.38719598035206e-05, 3.6606796118070564e-05, -1.589590248015698e-05, 6.871857725238089e-06, -2.9591252238071803e-06, 1.2698346503521743e-06) : horner(s39, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688);
    const auto s140 = s138 * s139;
    const auto s141 = s133 + s140;
    const auto s142 = s141 * s2;
    const auto s143 = math::where(s37, s142, splat<S>(0.0));
    const auto s144 = s143 * s29;
    const auto s145 = s129 + s144;
    const auto s146 = s145 + s145;
    const auto s147 = s91 * s75;
    const auto s148 = s123 * s50;
    const auto s149 = math::where(s33, splat<S>(-1.0), splat<S>(1.0));
    const auto s150 = s148 * s149;
    const auto s151 = s147 + s150;
    const auto s152 = s143 * sums16[1];
    const auto s153 = s152 * s28;
    const auto s154 = s151 + s153;
    const auto s155 = s154 + s153;
    const auto s156 = splat<S>(1.0) / s27;
    const auto s157 = s155 * s156;
    const auto s158 = math::where(s15, splat<S>(0.0), s157);
    const auto s159 = s158 * s24;
    const auto s160 = splat<S>(1.0) / s22;
    const auto s161 = s159 * s160;
    const auto s162 = splat<S>(0.5) / s21;
    const auto s163 = s161 * s162;
    const auto s164 = s158 * s23;
    const auto s165 = s24 * s24;
    const auto s166 = -s165;
    const auto s167 = s164 * s166;
    const auto s168 = s167 + s161;
    const auto s169 = splat<S>(0.5) / s19;
    const auto s170 = s168 * s169;
    const auto s171 = s163 + s170;
    const auto s172 = math::where(s15, splat<S>(0.0), s171);
    const auto s173 = math::where(s15, s157, splat<S>(0.0));
    const auto s174 = is_double<S> ? horner(s16, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s16, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s175 = s173 * s174;
    const auto s176 = math::where(s15, s175, splat<S>(0.0));
    const auto s177 = s172 + s176;
    const auto s178 = s177 * s2;
    const auto s179 = splat<S>(1.0) / s12;
    const auto s180 = s178 * s179;
    const auto s181 = s28 * s156;
    const auto s182 = -s181;
    const auto s183 = s155 * s182;
    const auto s184 = splat<S>(0.5) / s27;
    const auto s185 = s183 * s184;
    const auto s186 = s13 * s179;
    const auto s187 = -s186;
    const auto s188 = s178 * s187;
    const auto s189 = s185 + s188;
    const auto s190 = -s189;
    const auto s191 = s190 * s2;
    const auto s192 = s180 + s191;
    const auto s193 = s192 + s192;
    const auto s194 = s89 * sums16[1];
    const auto s195 = s121 * s52;
    const auto s196 = splat<S>(0.5) / s45;
    const auto s197 = s195 * s196;
    const auto s198 = math::where(s35, splat<S>(0.0), s197);
    const auto s199 = s194 + s198;
    const auto s200 = s141 * s38;
    const auto s201 = s199 + s200;
    const auto s202 = s177 * s13;
    const auto s203 = s201 + s202;
    const auto s204 = s190 * sums16[0];
    const auto s205 = s203 + s204;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = at.load(1);
      const auto r2 = r0 * r1;
      const auto r3 = k[0] * r2;
      const auto r4 = at.load(0);
      const auto r5 = r4 * r1;
      const auto r6 = r5 * r1;
      const auto r7 = k[1] * r6;
      const auto r8 = r3 + r7;
      const auto r9 = r0 * r4;
      const auto r10 = k[0] * r9;
      const auto r11 = r5 * r4;
      const auto r12 = k[1] * r11;
      const auto r13 = r10 + r12;
      const auto r14 = k[2] * r1;
      const auto r15 = r13 + r14;
      at.store(0, r8);
      at.store(1, r15);
    }, s77, s146, s193);
    rows.result(0, s205);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 7
struct gyration {
  // row_in: x, y, v
  // scalar_in: c, sign, margin0, margin1
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = rows.scalar(0);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(3);
    const auto s6 = -s5;
    const auto s7 = rows.scalar(2);
    const auto s8 = -s7;
    const auto s9 = -s0;
    const auto s10 = -s4;
    S sums16[4] = {};
    rows.sum(sums16, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(0);
      const auto r3 = r2 * r2;
      const auto r4 = k[0] * r2;
      const auto r5 = r0 + r4;
      const auto r6 = r5 * r5;
      const auto r7 = at.load(2);
      const auto r8 = r2 * r7;
      at.add(0, r1);
      at.add(1, r3);
      at.add(2, r6);
      at.add(3, r8);
    }, s0);
    const auto s11 = s4 * sums16[0];
    const auto s12 = splat<S>(1.0) - s11;
    const auto s13 = s12 < s5;
    const auto s14 = s12 < s6;
    const auto s15 = math::where(s14, splat<S>(NAN), s5);
    const auto s16 = math::where(s13, s15, s12);
    const auto s17 = s4 * sums16[1];
    const auto s18 = splat<S>(1.0) - s17;
    const auto s19 = s18 < s7;
    const auto s20 = s18 < s8;
    const auto s21 = math::where(s20, splat<S>(NAN), s7);
    const auto s22 = math::where(s19, s21, s18);
    const auto s23 = s16 / s22;
    const auto s24 = math::where(s1, s23, splat<S>(1.0));
    const auto s25 = s22 * s16;
    const auto s26 = s4 * sums16[2];
    const auto s27 = s25 + s26;
    const auto s28 = splat<S>(2.0) / s27;
    const auto s29 = s22 + s16;
    const auto s30 = s29 + s26;
    const auto s31 = splat<S>(0.5) * s30;
    const auto s32 = s22 < splat<S>(0.5);
    const auto s33 = s16 < splat<S>(0.5);
    const auto s34 = s32 & s33;
    const auto s35 = s26 + s22;
    const auto s36 = s35 + s16;
    const auto s37 = s36 < splat<S>(2.0);
    const auto s38 = math::where(s37, s0, s9);
    const auto s39 = math::where(s34, s38, splat<S>(0.0));
    const auto s40 = s10 * sums16[3];
    S sums47[3] = {};
    rows.sum(sums47, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = k[0] * r0;
      const auto r3 = r1 + r2;
      const auto r4 = r0 * r3;
      const auto r5 = at.load(2);
      const auto r6 = r3 * r5;
      const auto r7 = r3 * r3;
      at.add(0, r4);
      at.add(1, r6);
      at.add(2, r7);
    }, s39);
    const auto s41 = s4 * sums47[0];
    const auto s42 = s31 + s41;
    const auto s43 = s4 * sums47[1];
    const auto s44 = s42 * s43;
    const auto s45 = s4 * sums47[2];
    const auto s46 = s45 * s40;
    const auto s47 = s44 + s46;
    const auto s48 = s28 * s47;
    const auto s49 = s31 - s41;
    const auto s50 = s49 * s40;
    const auto s51 = s17 * s43;
    const auto s52 = s50 - s51;
    const auto s53 = s28 * s52;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = at.load(0);
      const auto r2 = k[1] * r1;
      const auto r3 = r0 + r2;
      const auto r4 = at.load(1);
      const auto r5 = k[3] * r1;
      const auto r6 = r4 + r5;
      const auto r7 = k[2] * r6;
      const auto r8 = r3 + r7;
      const auto r9 = k[0] * r8;
      at.store(0, r9);
    }, s24, s48, s53, s39);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 7
struct gyration_backward {
  // row_in: x, y, v, grad_result0
  // scalar_in: c, sign, margin0, margin1
  // row_out: grad_x, grad_y, grad_v
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = rows.scalar(0);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(3);
    const auto s6 = -s5;
    const auto s7 = rows.scalar(2);
    const auto s8 = -s7;
    const auto s9 = -s0;
    const auto s10 = -s4;
    S sums16[5] = {};
    rows.sum(sums16, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(0);
      const auto r3 = r2 * r2;
      const auto r4 = k[0] * r2;
      const auto r5 = r0 + r4;
      const auto r6 = r5 * r5;
      const auto r7 = at.load(2);
      const auto r8 = r2 * r7;
      const auto r9 = at.load(3);
      const auto r10 = r9 * r2;
      at.add(0, r1);
      at.add(1, r3);
      at.add(2, r6);
      at.add(3, r8);
      at.add(4, r10);
    }, s0);
    const auto s11 = s4 * sums16[0];
    const auto s12 = splat<S>(1.0) - s11;
    const auto s13 = s12 < s5;
    const auto s14 = s12 < s6;
    const auto s15 = math::where(s14, splat<S>(NAN), s5);
    const auto s16 = math::where(s13, s15, s12);
    const auto s17 = s4 * sums16[1];
    const auto s18 = splat<S>(1.0) - s17;
    const auto s19 = s18 < s7;
    const auto s20 = s18 < s8;
    const auto s21 = math::where(s20, splat<S>(NAN), s7);
    const auto s22 = math::where(s19, s21, s18);
    const auto s23 = s16 / s22;
    const auto s24 = math::where(s1, s23, splat<S>(1.0));
    const auto s25 = s22 * s16;
    const auto s26 = s4 * sums16[2];
    const auto s27 = s25 + s26;
    const auto s28 = splat<S>(2.0) / s27;
    const auto s29 = s22 + s16;
    const auto s30 = s29 + s26;
    const auto s31 = splat<S>(0.5) * s30;
    const auto s32 = s22 < splat<S>(0.5);
    const auto s33 = s16 < splat<S>(0.5);
    const auto s34 = s32 & s33;
    const auto s35 = s26 + s22;
    const auto s36 = s35 + s16;
    const auto s37 = s36 < splat<S>(2.0);
    const auto s38 = math::where(s37, s0, s9);
    const auto s39 = math::where(s34, s38, splat<S>(0.0));
    const auto s40 = s10 * sums16[3];
    const auto s41 = s24 * sums16[4];
    const auto s42 = s41 * s28;
    const auto s43 = s42 * s40;
    const auto s44 = s43 * s4;
    const auto s45 = s44 + s44;
    const auto s46 = s45 * s39;
    const auto s47 = splat<S>(1.0) / s27;
    const auto s48 = s28 * s47;
    const auto s49 = -s48;
    const auto s50 = splat<S>(1.0) / s22;
    const auto s51 = s23 * s50;
    const auto s52 = -s51;
    S sums59[4] = {};
    rows.sum(sums59, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = k[0] * r0;
      const auto r3 = r1 + r2;
      const auto r4 = r0 * r3;
      const auto r5 = at.load(2);
      const auto r6 = r3 * r5;
      const auto r7 = r3 * r3;
      const auto r8 = at.load(3);
      const auto r9 = r8 * r3;
      at.add(0, r4);
      at.add(1, r6);
      at.add(2, r7);
      at.add(3, r9);
    }, s39);
    const auto s53 = s4 * sums59[0];
    const auto s54 = s31 + s53;
    const auto s55 = s4 * sums59[1];
    const auto s56 = s54 * s55;
    const auto s57 = s4 * sums59[2];
    const auto s58 = s57 * s40;
    const auto s59 = s56 + s58;
    const auto s60 = s28 * s59;
    const auto s61 = s24 * s60;
    const auto s62 = s31 - s53;
    const auto s63 = s62 * s40;
    const auto s64 = s17 * s55;
    const auto s65 = s63 - s64;
    const auto s66 = s28 * s65;
    const auto s67 = s24 * s66;
    const auto s68 = s67 * s39;
    const auto s69 = s61 + s68;
    const auto s70 = s24 * sums59[3];
    const auto s71 = s70 * s28;
    const auto s72 = s71 * s62;
    const auto s73 = s42 * s57;
    const auto s74 = s72 + s73;
    const auto s75 = s74 * s10;
    const auto s76 = -s71;
    const auto s77 = s76 * s17;
    const auto s78 = s42 * s54;
    const auto s79 = s77 + s78;
    const auto s80 = s79 * s4;
    const auto s81 = s80 * s39;
    const auto s82 = s75 + s81;
    const auto s83 = s71 * s40;
    const auto s84 = -s83;
    const auto s85 = s42 * s55;
    const auto s86 = s84 + s85;
    const auto s87 = s86 * s4;
    const auto s88 = s87 + s46;
    const auto s89 = s87 * s39;
    const auto s90 = s76 * s55;
    const auto s91 = s83 + s85;
    const auto s92 = s91 * splat<S>(0.5);
    const auto s93 = s70 * s65;
    const auto s94 = s41 * s59;
    const auto s95 = s93 + s94;
    const auto s96 = s95 * s49;
    const auto s97 = s96 * s16;
    const auto s98 = s92 + s97;
    const auto s99 = s92 + s96;
    const auto s100 = s99 * s4;
    const auto s101 = s100 + s100;
    const auto s102 = s101 * s0;
    const auto s103 = s96 * s22;
    const auto s104 = s92 + s103;
    const auto s105 = s74 * sums16[3];
    const auto s106 = -s105;
    const auto s107 = s43 * sums59[2];
    const auto s108 = s106 + s107;
    const auto s109 = s79 * sums59[1];
    const auto s110 = s108 + s109;
    const auto s111 = s86 * sums59[0];
    const auto s112 = s110 + s111;
    const auto s113 = s99 * sums16[2];
    const auto s114 = s112 + s113;
    S sums122[1] = {};
    rows.sum(sums122, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(3);
      const auto r1 = at.load(2);
      const auto r2 = at.load(0);
      const auto r3 = k[0] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = at.load(1);
      const auto r6 = k[2] * r2;
      const auto r7 = r5 + r6;
      const auto r8 = k[1] * r7;
      const auto r9 = r4 + r8;
      const auto r10 = r0 * r9;
      at.add(0, r10);
    }, s60, s66, s39);
    const auto s115 = math::where(s1, sums122[0], splat<S>(0.0));
    const auto s116 = s115 * s52;
    const auto s117 = s98 + s116;
    const auto s118 = -s117;
    const auto s119 = s90 + s118;
    const auto s120 = s119 * s4;
    const auto s121 = s89 + s120;
    const auto s122 = s121 + s120;
    const auto s123 = s115 * s50;
    const auto s124 = s104 + s123;
    const auto s125 = -s124;
    const auto s126 = s125 * s4;
    const auto s127 = s126 + s126;
    const auto s128 = s119 * sums16[1];
    const auto s129 = s114 + s128;
    const auto s130 = s125 * sums16[0];
    const auto s131 = s129 + s130;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(3);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(2);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = at.load(1);
      const auto r6 = at.load(0);
      const auto r7 = k[3] * r6;
      const auto r8 = r5 + r7;
      const auto r9 = k[2] * r8;
      const auto r10 = r4 + r9;
      const auto r11 = k[4] * r6;
      const auto r12 = r10 + r11;
      const auto r13 = k[6] * r6;
      const auto r14 = r5 + r13;
      const auto r15 = k[5] * r14;
      const auto r16 = r12 + r15;
      const auto r17 = k[7] * r0;
      const auto r18 = k[8] * r8;
      const auto r19 = r17 + r18;
      const auto r20 = k[9] * r2;
      const auto r21 = r19 + r20;
      const auto r22 = k[10] * r6;
      const auto r23 = r21 + r22;
      const auto r24 = k[11] * r14;
      const auto r25 = r23 + r24;
      const auto r26 = k[12] * r5;
      const auto r27 = r25 + r26;
      const auto r28 = k[13] * r0;
      const auto r29 = k[14] * r6;
      const auto r30 = r28 + r29;
      const auto r31 = k[9] * r8;
      const auto r32 = r30 + r31;
      at.store(0, r16);
      at.store(1, r27);
      at.store(2, r32);
    }, s69, s82, s88, s39, s122, s102, s0, s67, s45, s80, s87, s101, s127, s24, s75);
    rows.result(0, s131);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 7
struct geodesic {
  // row_in: x, y
  // scalar_in: t, c, margin0, margin1, margin2
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(4);
    const auto s1 = splat<S>(1.0) - s0;
    const auto s2 = rows.scalar(1);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(0);
    const auto s6 = splat<S>(0.5) < s5;
    const auto s7 = rows.scalar(3);
    const auto s8 = -s7;
    const auto s9 = rows.scalar(2);
    const auto s10 = -s9;
    const auto s11 = splat<S>(1.0) - s5;
    const auto s12 = math::where(s6, s11, s5);
    const auto s13 = s4 <= splat<S>(0.0);
    const auto s14 = by_precision<S>(30.0, 300.0);
    const auto s15 = splat<S>(0.0) * s5;
    const auto s16 = math::where(s6, splat<S>(1.0), s15);
    const auto s17 = splat<S>(1.0) - s16;
    const auto s18 = splat<S>(2.0) * s0;
    S sums30[3] = {};
    rows.sum(sums30, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(0);
      const auto r3 = r2 * r2;
      const auto r4 = r0 - r2;
      const auto r5 = r4 * r4;
      at.add(0, r1);
      at.add(1, r3);
      at.add(2, r5);
    });
    const auto s19 = s4 * sums30[0];
    const auto s20 = splat<S>(1.0) - s19;
    const auto s21 = s20 < s7;
    const auto s22 = s20 < s8;
    const auto s23 = math::where(s22, splat<S>(NAN), s7);
    const auto s24 = math::where(s21, s23, s20);
    const auto s25 = s4 * sums30[1];
    const auto s26 = splat<S>(1.0) - s25;
    const auto s27 = s26 < s9;
    const auto s28 = s26 < s10;
    const auto s29 = math::where(s28, splat<S>(NAN), s9);
    const auto s30 = math::where(s27, s29, s26);
    const auto s31 = math::where(s6, s24, s30);
    const auto s32 = s4 * sums30[2];
    const auto s33 = s30 * s24;
    const auto s34 = s32 / s33;
    const auto s35 = s34 < splat<S>(0.25);
    const auto s36 = math::where(s35, s34, splat<S>(0.0));
    const auto s37 = is_double<S> ? horner(s36, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s36, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s38 = math::where(s35, splat<S>(1.0), s34);
    const auto s39 = math::sqrt(s38);
    const auto s40 = splat<S>(1.0) + s38;
    const auto s41 = math::sqrt(s40);
    const auto s42 = s39 + s41;
    const auto s43 = math::log(s42);
    const auto s44 = splat<S>(1.0) / s39;
    const auto s45 = s43 * s44;
    const auto s46 = math::where(s35, s37, s45);
    const auto s47 = s12 * s46;
    const auto s48 = splat<S>(1.0) + s34;
    const auto s49 = math::sqrt(s48);
    const auto s50 = s33 * s49;
    const auto s51 = s47 / s50;
    const auto s52 = s51 * s51;
    const auto s53 = s33 + s32;
    const auto s54 = sums30[2] * s53;
    const auto s55 = s52 * s54;
    const auto s56 = s4 * s55;
    const auto s57 = s56 < splat<S>(0.25);
    const auto s58 = s57 | s13;
    const auto s59 = s55 < splat<S>(INFINITY);
    const auto s60 = s58 & s59;
    const auto s61 = math::where(s60, s55, splat<S>(0.0));
    const auto s62 = s4 * s61;
    const auto s63 = is_double<S> ? horner(s62, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s62, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s64 = s62 * s63;
    const auto s65 = s64 * s63;
    const auto s66 = splat<S>(1.0) - s65;
    const auto s67 = math::where(s58, splat<S>(1.0), s4);
    const auto s68 = math::sqrt(s67);
    const auto s69 = math::abs(s51);
    const auto s70 = s54 <= splat<S>(0.0);
    const auto s71 = math::where(s70, splat<S>(1.0), s54);
    const auto s72 = math::sqrt(s71);
    const auto s73 = math::where(s70, splat<S>(0.0), s72);
    const auto s74 = s69 * s73;
    const auto s75 = math::where(s58, splat<S>(1.0), s74);
    const auto s76 = s68 * s75;
    const auto s77 = s14 < s76;
    const auto s78 = math::where(s77, s14, s76);
    const auto s79 = splat<S>(-2.0) * s78;
    const auto s80 = math::exp(s79);
    const auto s81 = splat<S>(4.0) * s80;
    const auto s82 = splat<S>(1.0) + s80;
    const auto s83 = splat<S>(1.0) / s82;
    const auto s84 = s81 * s83;
    const auto s85 = s84 * s83;
    const auto s86 = math::where(s58, s66, s85);
    const auto s87 = s31 * s86;
    const auto s88 = splat<S>(0.25) < s56;
    const auto s89 = s51 < splat<S>(0.0);
    const auto s90 = splat<S>(1.0) - s86;
    const auto s91 = math::where(s88, s90, splat<S>(1.0));
    const auto s92 = s4 * s54;
    const auto s93 = math::where(s88, s92, splat<S>(1.0));
    const auto s94 = s91 / s93;
    const auto s95 = math::sqrt(s94);
    const auto s96 = -s95;
    const auto s97 = math::where(s89, s96, s95);
    const auto s98 = splat<S>(1.0) - s80;
    const auto s99 = s98 * s83;
    const auto s100 = s99 / s76;
    const auto s101 = math::where(s58, s63, s100);
    const auto s102 = s101 * s51;
    const auto s103 = math::where(s88, s97, s102);
    const auto s104 = -s31;
    const auto s105 = math::where(s6, s104, s31);
    const auto s106 = s86 < splat<S>(0.5);
    const auto s107 = -s86;
    const auto s108 = s103 * s103;
    const auto s109 = s108 * s54;
    const auto s110 = s4 * s109;
    const auto s111 = math::where(s106, s107, s110);
    const auto s112 = s103 * s31;
    const auto s113 = math::where(s6, sums30[0], sums30[1]);
    const auto s114 = s4 * s113;
    const auto s115 = splat<S>(1.0) - s114;
    const auto s116 = s31 - s115;
    const auto s117 = splat<S>(1.52587890625e-05) < s116;
    const auto s118 = !s117;
    const auto s119 = splat<S>(1.0) - s110;
    const auto s120 = s86 - s119;
    const auto s121 = splat<S>(1.52587890625e-05) < s120;
    const auto s122 = !s121;
    S sums135[1] = {};
    rows.sum(sums135, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = r0 - r2;
      const auto r6 = k[3] * r5;
      const auto r7 = k[4] * r4;
      const auto r8 = r6 - r7;
      const auto r9 = k[2] * r8;
      const auto r10 = r4 + r9;
      const auto r11 = r10 * r10;
      at.add(0, r11);
    }, s16, s17, s103, s105, s32);
    const auto s123 = s4 * sums135[0];
    const auto s124 = s87 + s123;
    const auto s125 = splat<S>(1.0) / s124;
    const auto s126 = s31 * s125;
    const auto s127 = s126 * s111;
    const auto s128 = splat<S>(1.0) + s127;
    const auto s129 = s112 * s125;
    const auto s130 = math::where(s106, splat<S>(0.0), s129);
    const auto s131 = math::where(s106, s126, splat<S>(0.0));
    const auto s132 = s87 * s125;
    const auto s133 = s18 < s132;
    const auto s134 = s132 * s31;
    const auto s135 = splat<S>(0.0001220703125) < s134;
    const auto s136 = s133 & s135;
    const auto s137 = s136 & s118;
    const auto s138 = s132 * s86;
    const auto s139 = splat<S>(0.0001220703125) < s138;
    const auto s140 = s137 & s139;
    const auto s141 = s140 & s122;
    const auto s142 = !s141;
    S sums156[1] = {};
    if (rows.any(s142)) rows.sum(sums156, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[1] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[2] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = k[0] * r4;
      const auto r6 = r0 - r2;
      const auto r7 = k[4] * r6;
      const auto r8 = k[5] * r4;
      const auto r9 = r7 - r8;
      const auto r10 = k[3] * r9;
      const auto r11 = r5 + r10;
      const auto r12 = k[7] * r9;
      const auto r13 = r4 + r12;
      const auto r14 = k[6] * r13;
      const auto r15 = r11 + r14;
      const auto r16 = r15 * r15;
      at.add(0, r16);
    }, s128, s16, s17, s130, s105, s32, s131, s103);
    const auto s143 = s4 * sums156[0];
    const auto s144 = s143 < s1;
    const auto s145 = math::where(s144, s1, s143);
    const auto s146 = s1 / s145;
    const auto s147 = math::sqrt(s146);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[2] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[3] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = k[1] * r4;
      const auto r6 = r0 - r2;
      const auto r7 = k[5] * r6;
      const auto r8 = k[6] * r4;
      const auto r9 = r7 - r8;
      const auto r10 = k[4] * r9;
      const auto r11 = r5 + r10;
      const auto r12 = k[8] * r9;
      const auto r13 = r4 + r12;
      const auto r14 = k[7] * r13;
      const auto r15 = r11 + r14;
      const auto r16 = k[0] * r15;
      at.store(0, r16);
    }, s147, s128, s16, s17, s130, s105, s32, s131, s103);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 7
struct geodesic_backward {
  // row_in: x, y, grad_result0
  // scalar_in: t, c, margin0, margin1, margin2
  // row_out: grad_x, grad_y
  // scalar_out: grad_t, grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = splat<S>(0.5) < s0;
    const auto s2 = rows.scalar(1);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(3);
    const auto s6 = -s5;
    const auto s7 = rows.scalar(2);
    const auto s8 = -s7;
    const auto s9 = splat<S>(1.0) - s0;
    const auto s10 = math::where(s1, s9, s0);
    const auto s11 = s4 <= splat<S>(0.0);
    const auto s12 = by_precision<S>(30.0, 300.0);
    const auto s13 = splat<S>(0.0) * s0;
    const auto s14 = math::where(s1, splat<S>(1.0), s13);
    const auto s15 = splat<S>(1.0) - s14;
    S sums26[7] = {};
    rows.sum(sums26, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(0);
      const auto r3 = r2 * r2;
      const auto r4 = r0 - r2;
      const auto r5 = r4 * r4;
      const auto r6 = at.load(2);
      const auto r7 = k[0] * r0;
      const auto r8 = k[1] * r2;
      const auto r9 = r7 + r8;
      const auto r10 = r6 * r9;
      const auto r11 = r9 * r9;
      const auto r12 = r6 * r4;
      const auto r13 = r9 * r4;
      at.add(0, r1);
      at.add(1, r3);
      at.add(2, r5);
      at.add(3, r10);
      at.add(4, r11);
      at.add(5, r12);
      at.add(6, r13);
    }, s14, s15);
    const auto s16 = s4 * sums26[0];
    const auto s17 = splat<S>(1.0) - s16;
    const auto s18 = s17 < s5;
    const auto s19 = s17 < s6;
    const auto s20 = math::where(s19, splat<S>(NAN), s5);
    const auto s21 = math::where(s18, s20, s17);
    const auto s22 = s4 * sums26[1];
    const auto s23 = splat<S>(1.0) - s22;
    const auto s24 = s23 < s7;
    const auto s25 = s23 < s8;
    const auto s26 = math::where(s25, splat<S>(NAN), s7);
    const auto s27 = math::where(s24, s26, s23);
    const auto s28 = math::where(s1, s21, s27);
    const auto s29 = s4 * sums26[2];
    const auto s30 = s27 * s21;
    const auto s31 = s29 / s30;
    const auto s32 = s31 < splat<S>(0.25);
    const auto s33 = math::where(s32, s31, splat<S>(0.0));
    const auto s34 = is_double<S> ? horner(s33, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s33, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s35 = math::where(s32, splat<S>(1.0), s31);
    const auto s36 = math::sqrt(s35);
    const auto s37 = splat<S>(1.0) + s35;
    const auto s38 = math::sqrt(s37);
    const auto s39 = s36 + s38;
    const auto s40 = math::log(s39);
    const auto s41 = splat<S>(1.0) / s36;
    const auto s42 = s40 * s41;
    const auto s43 = math::where(s32, s34, s42);
    const auto s44 = s10 * s43;
    const auto s45 = splat<S>(1.0) + s31;
    const auto s46 = math::sqrt(s45);
    const auto s47 = s30 * s46;
    const auto s48 = s44 / s47;
    const auto s49 = s48 * s48;
    const auto s50 = s30 + s29;
    const auto s51 = sums26[2] * s50;
    const auto s52 = s49 * s51;
    const auto s53 = s4 * s52;
    const auto s54 = s53 < splat<S>(0.25);
    const auto s55 = s54 | s11;
    const auto s56 = s52 < splat<S>(INFINITY);
    const auto s57 = s55 & s56;
    const auto s58 = math::where(s57, s52, splat<S>(0.0));
    const auto s59 = s4 * s58;
    const auto s60 = is_double<S> ? horner(s59, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s59, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s61 = s59 * s60;
    const auto s62 = s61 * s60;
    const auto s63 = splat<S>(1.0) - s62;
    const auto s64 = math::where(s55, splat<S>(1.0), s4);
    const auto s65 = math::sqrt(s64);
    const auto s66 = math::abs(s48);
    const auto s67 = s51 <= splat<S>(0.0);
    const auto s68 = math::where(s67, splat<S>(1.0), s51);
    const auto s69 = math::sqrt(s68);
    const auto s70 = math::where(s67, splat<S>(0.0), s69);
    const auto s71 = s66 * s70;
    const auto s72 = math::where(s55, splat<S>(1.0), s71);
    const auto s73 = s65 * s72;
    const auto s74 = s12 < s73;
    const auto s75 = math::where(s74, s12, s73);
    const auto s76 = splat<S>(-2.0) * s75;
    const auto s77 = math::exp(s76);
    const auto s78 = splat<S>(4.0) * s77;
    const auto s79 = splat<S>(1.0) + s77;
    const auto s80 = splat<S>(1.0) / s79;
    const auto s81 = s78 * s80;
    const auto s82 = s81 * s80;
    const auto s83 = math::where(s55, s63, s82);
    const auto s84 = s28 * s83;
    const auto s85 = splat<S>(0.25) < s53;
    const auto s86 = s48 < splat<S>(0.0);
    const auto s87 = splat<S>(1.0) - s83;
    const auto s88 = math::where(s85, s87, splat<S>(1.0));
    const auto s89 = s4 * s51;
    const auto s90 = math::where(s85, s89, splat<S>(1.0));
    const auto s91 = s88 / s90;
    const auto s92 = math::sqrt(s91);
    const auto s93 = -s92;
    const auto s94 = math::where(s86, s93, s92);
    const auto s95 = splat<S>(1.0) - s77;
    const auto s96 = s95 * s80;
    const auto s97 = s96 / s73;
    const auto s98 = math::where(s55, s60, s97);
    const auto s99 = s98 * s48;
    const auto s100 = math::where(s85, s94, s99);
    const auto s101 = -s28;
    const auto s102 = math::where(s1, s101, s28);
    const auto s103 = s83 < splat<S>(0.5);
    const auto s104 = -s83;
    const auto s105 = s100 * s100;
    const auto s106 = s105 * s51;
    const auto s107 = s4 * s106;
    const auto s108 = math::where(s103, s104, s107);
    const auto s109 = s100 * s28;
    const auto s110 = sums26[3] * s108;
    const auto s111 = math::where(s1, sums26[0], sums26[1]);
    const auto s112 = splat<S>(0.5) / s92;
    const auto s113 = splat<S>(1.0) / s90;
    const auto s114 = s91 * s113;
    const auto s115 = -s114;
    const auto s116 = splat<S>(1.0) / s73;
    const auto s117 = s97 * s116;
    const auto s118 = -s117;
    const auto s119 = s80 * s80;
    const auto s120 = -s119;
    const auto s121 = splat<S>(0.5) / s69;
    const auto s122 = is_double<S> ? horner(s59, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688, -0.002152162028191972, 0.0009691537956929451, -0.00043206156271648514, 0.00019102686083194756, -8.38719598035206e-05, 3.6606796118070564e-05, -1.589590248015698e-05, 6.871857725238089e-06, -2.9591252238071803e-06, 1.2698346503521743e-06) : horner(s59, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688);
    const auto s123 = math::where(s86, splat<S>(-1.0), splat<S>(1.0));
    const auto s124 = splat<S>(1.0) / s47;
    const auto s125 = s48 * s124;
    const auto s126 = -s125;
    const auto s127 = splat<S>(0.5) / s46;
    const auto s128 = splat<S>(1.0) / s39;
    const auto s129 = splat<S>(0.5) / s38;
    const auto s130 = s41 * s41;
    const auto s131 = -s130;
    const auto s132 = splat<S>(0.5) / s36;
    const auto s133 = is_double<S> ? horner(s33, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s33, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s134 = splat<S>(1.0) / s30;
    const auto s135 = math::where(s103, s87, s107);
    const auto s136 = s31 * s134;
    const auto s137 = -s136;
    const auto s138 = s111 * s135;
    const auto s139 = splat<S>(0.5) / s65;
    S sums151[8] = {};
    rows.sum(sums151, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = r0 - r2;
      const auto r6 = k[3] * r5;
      const auto r7 = k[4] * r4;
      const auto r8 = r6 - r7;
      const auto r9 = k[2] * r8;
      const auto r10 = r4 + r9;
      const auto r11 = r10 * r10;
      const auto r12 = at.load(2);
      const auto r13 = r12 * r8;
      const auto r14 = r12 * r10;
      const auto r15 = r4 * r8;
      const auto r16 = r10 * r8;
      const auto r17 = r10 * r4;
      const auto r18 = r10 * r5;
      const auto r19 = r4 * r9;
      at.add(0, r11);
      at.add(1, r13);
      at.add(2, r14);
      at.add(3, r15);
      at.add(4, r16);
      at.add(5, r17);
      at.add(6, r18);
      at.add(7, r19);
    }, s14, s15, s100, s102, s29);
    const auto s140 = s4 * sums151[0];
    const auto s141 = s84 + s140;
    const auto s142 = splat<S>(1.0) / s141;
    const auto s143 = s28 * s142;
    const auto s144 = s143 * s108;
    const auto s145 = splat<S>(1.0) + s144;
    const auto s146 = math::where(s103, s143, splat<S>(0.0));
    const auto s147 = s145 + s146;
    const auto s148 = s109 * s142;
    const auto s149 = math::where(s103, splat<S>(0.0), s148);
    const auto s150 = s146 * s100;
    const auto s151 = s149 + s150;
    const auto s152 = -s151;
    const auto s153 = s152 * s29;
    const auto s154 = s147 + s153;
    const auto s155 = s154 * s15;
    const auto s156 = s151 * s102;
    const auto s157 = -s156;
    const auto s158 = s155 + s157;
    const auto s159 = math::where(s103, splat<S>(0.0), sums151[1]);
    const auto s160 = s159 * s109;
    const auto s161 = math::where(s103, sums151[2], splat<S>(0.0));
    const auto s162 = s161 + s110;
    const auto s163 = s162 * s28;
    const auto s164 = s160 + s163;
    const auto s165 = s142 * s142;
    const auto s166 = -s165;
    const auto s167 = s164 * s166;
    const auto s168 = math::where(s103, splat<S>(0.0), s167);
    const auto s169 = s168 * s4;
    const auto s170 = s169 * splat<S>(2.0);
    const auto s171 = s170 * s100;
    const auto s172 = s171 * s15;
    const auto s173 = math::where(s103, s167, splat<S>(0.0));
    const auto s174 = s173 * s4;
    const auto s175 = s174 + s174;
    const auto s176 = s175 * s100;
    const auto s177 = -s176;
    const auto s178 = s177 * s29;
    const auto s179 = s175 + s178;
    const auto s180 = s179 * s15;
    const auto s181 = s176 * s102;
    const auto s182 = -s181;
    const auto s183 = s180 + s182;
    const auto s184 = -s171;
    const auto s185 = s184 * s29;
    const auto s186 = s185 * s15;
    const auto s187 = s171 * s102;
    const auto s188 = -s187;
    const auto s189 = s186 + s188;
    const auto s190 = sums26[3] * s143;
    const auto s191 = math::where(s103, splat<S>(0.0), s190);
    const auto s192 = s169 * s111;
    const auto s193 = math::where(s103, splat<S>(0.0), s192);
    const auto s194 = s191 + s193;
    const auto s195 = s194 * s4;
    const auto s196 = s195 * s105;
    const auto s197 = s159 * s142;
    const auto s198 = s197 * s28;
    const auto s199 = s195 * s51;
    const auto s200 = s199 * s100;
    const auto s201 = s198 + s200;
    const auto s202 = s201 + s200;
    const auto s203 = s170 * sums151[3];
    const auto s204 = s202 + s203;
    const auto s205 = s146 * sums151[1];
    const auto s206 = s204 + s205;
    const auto s207 = s175 * sums151[4];
    const auto s208 = s206 + s207;
    const auto s209 = math::where(s85, s208, splat<S>(0.0));
    const auto s210 = math::where(s86, splat<S>(0.0), s209);
    const auto s211 = math::where(s86, s209, splat<S>(0.0));
    const auto s212 = -s211;
    const auto s213 = s210 + s212;
    const auto s214 = s213 * s112;
    const auto s215 = s214 * s115;
    const auto s216 = math::where(s85, s215, splat<S>(0.0));
    const auto s217 = s216 * s4;
    const auto s218 = s196 + s217;
    const auto s219 = math::where(s85, splat<S>(0.0), s208);
    const auto s220 = s219 * s48;
    const auto s221 = math::where(s55, splat<S>(0.0), s220);
    const auto s222 = s221 * s118;
    const auto s223 = s221 * s116;
    const auto s224 = s223 * s80;
    const auto s225 = -s224;
    const auto s226 = s223 * s95;
    const auto s227 = math::where(s103, s190, splat<S>(0.0));
    const auto s228 = -s227;
    const auto s229 = math::where(s103, s192, splat<S>(0.0));
    const auto s230 = s214 * s113;
    const auto s231 = math::where(s85, s230, splat<S>(0.0));
    const auto s232 = s229 + s231;
    const auto s233 = -s232;
    const auto s234 = s228 + s233;
    const auto s235 = s173 * s28;
    const auto s236 = s234 + s235;
    const auto s237 = math::where(s55, splat<S>(0.0), s236);
    const auto s238 = s237 * s81;
    const auto s239 = s226 + s238;
    const auto s240 = s237 * s80;
    const auto s241 = s240 * s78;
    const auto s242 = s239 + s241;
    const auto s243 = s242 * s120;
    const auto s244 = s225 + s243;
    const auto s245 = s240 * s80;
    const auto s246 = s245 * splat<S>(4.0);
    const auto s247 = s244 + s246;
    const auto s248 = s247 * s77;
    const auto s249 = s248 * splat<S>(-2.0);
    const auto s250 = math::where(s74, splat<S>(0.0), s249);
    const auto s251 = s222 + s250;
    const auto s252 = s251 * s65;
    const auto s253 = math::where(s55, splat<S>(0.0), s252);
    const auto s254 = s253 * s66;
    const auto s255 = math::where(s67, splat<S>(0.0), s254);
    const auto s256 = s255 * s121;
    const auto s257 = math::where(s67, splat<S>(0.0), s256);
    const auto s258 = s218 + s257;
    const auto s259 = math::where(s55, s236, splat<S>(0.0));
    const auto s260 = -s259;
    const auto s261 = s260 * s60;
    const auto s262 = s261 * s60;
    const auto s263 = math::where(s55, s220, splat<S>(0.0));
    const auto s264 = s260 * s61;
    const auto s265 = s263 + s264;
    const auto s266 = s261 * s59;
    const auto s267 = s265 + s266;
    const auto s268 = s267 * s122;
    const auto s269 = s262 + s268;
    const auto s270 = s269 * s4;
    const auto s271 = math::where(s57, s270, splat<S>(0.0));
    const auto s272 = s271 * s49;
    const auto s273 = s258 + s272;
    const auto s274 = s273 * s50;
    const auto s275 = s152 * sums26[3];
    const auto s276 = s184 * sums26[4];
    const auto s277 = s275 + s276;
    const auto s278 = s177 * sums151[5];
    const auto s279 = s277 + s278;
    const auto s280 = s273 * sums26[2];
    const auto s281 = s279 + s280;
    const auto s282 = s219 * s98;
    const auto s283 = s253 * s70;
    const auto s284 = s283 * s123;
    const auto s285 = s282 + s284;
    const auto s286 = s271 * s51;
    const auto s287 = s286 * s48;
    const auto s288 = s285 + s287;
    const auto s289 = s288 + s287;
    const auto s290 = s289 * s126;
    const auto s291 = s290 * s30;
    const auto s292 = s291 * s127;
    const auto s293 = s289 * s124;
    const auto s294 = s293 * s10;
    const auto s295 = math::where(s32, splat<S>(0.0), s294);
    const auto s296 = s295 * s41;
    const auto s297 = s296 * s128;
    const auto s298 = s297 * s129;
    const auto s299 = s295 * s40;
    const auto s300 = s299 * s131;
    const auto s301 = s300 + s297;
    const auto s302 = s301 * s132;
    const auto s303 = s298 + s302;
    const auto s304 = math::where(s32, splat<S>(0.0), s303);
    const auto s305 = s292 + s304;
    const auto s306 = math::where(s32, s294, splat<S>(0.0));
    const auto s307 = s306 * s133;
    const auto s308 = math::where(s32, s307, splat<S>(0.0));
    const auto s309 = s305 + s308;
    const auto s310 = s309 * s134;
    const auto s311 = s281 + s310;
    const auto s312 = s311 * s4;
    const auto s313 = s274 + s312;
    const auto s314 = s313 + s313;
    const auto s315 = -s314;
    const auto s316 = s169 * s135;
    const auto s317 = math::where(s1, splat<S>(0.0), s316);
    const auto s318 = s290 * s46;
    const auto s319 = s280 + s318;
    const auto s320 = s309 * s137;
    const auto s321 = s319 + s320;
    const auto s322 = s321 * s21;
    const auto s323 = s197 * s100;
    const auto s324 = s162 * s142;
    const auto s325 = s323 + s324;
    const auto s326 = s151 * sums26[5];
    const auto s327 = s171 * sums26[6];
    const auto s328 = s326 + s327;
    const auto s329 = s176 * sums151[6];
    const auto s330 = s328 + s329;
    const auto s331 = math::where(s1, splat<S>(0.0), s330);
    const auto s332 = s325 + s331;
    const auto s333 = math::where(s1, s330, splat<S>(0.0));
    const auto s334 = -s333;
    const auto s335 = s332 + s334;
    const auto s336 = s173 * s83;
    const auto s337 = s335 + s336;
    const auto s338 = math::where(s1, splat<S>(0.0), s337);
    const auto s339 = s322 + s338;
    const auto s340 = -s339;
    const auto s341 = s340 * s4;
    const auto s342 = s317 + s341;
    const auto s343 = s342 + s342;
    const auto s344 = s154 * s14;
    const auto s345 = s344 + s156;
    const auto s346 = s171 * s14;
    const auto s347 = s179 * s14;
    const auto s348 = s347 + s181;
    const auto s349 = s185 * s14;
    const auto s350 = s349 + s187;
    const auto s351 = math::where(s1, s316, splat<S>(0.0));
    const auto s352 = s321 * s27;
    const auto s353 = math::where(s1, s337, splat<S>(0.0));
    const auto s354 = s352 + s353;
    const auto s355 = -s354;
    const auto s356 = s355 * s4;
    const auto s357 = s351 + s356;
    const auto s358 = s357 + s357;
    const auto s359 = s293 * s43;
    const auto s360 = math::where(s1, splat<S>(0.0), s359);
    const auto s361 = math::where(s1, s359, splat<S>(0.0));
    const auto s362 = -s361;
    const auto s363 = s360 + s362;
    const auto s364 = splat<S>(2.0) * sums151[7];
    const auto s365 = s364 + s138;
    const auto s366 = s168 * s365;
    const auto s367 = s194 * s106;
    const auto s368 = s366 + s367;
    const auto s369 = s173 * sums151[0];
    const auto s370 = s368 + s369;
    const auto s371 = s216 * s51;
    const auto s372 = s370 + s371;
    const auto s373 = s251 * s72;
    const auto s374 = s373 * s139;
    const auto s375 = math::where(s55, splat<S>(0.0), s374);
    const auto s376 = s372 + s375;
    const auto s377 = s269 * s58;
    const auto s378 = s376 + s377;
    const auto s379 = s311 * sums26[2];
    const auto s380 = s378 + s379;
    const auto s381 = s340 * sums26[1];
    const auto s382 = s380 + s381;
    const auto s383 = s355 * sums26[0];
    const auto s384 = s382 + s383;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(1);
      const auto r3 = at.load(0);
      const auto r4 = r2 - r3;
      const auto r5 = k[2] * r4;
      const auto r6 = k[4] * r2;
      const auto r7 = k[5] * r3;
      const auto r8 = r6 + r7;
      const auto r9 = k[3] * r8;
      const auto r10 = r5 - r9;
      const auto r11 = k[1] * r10;
      const auto r12 = r1 + r11;
      const auto r13 = k[7] * r10;
      const auto r14 = r8 + r13;
      const auto r15 = k[6] * r14;
      const auto r16 = r12 + r15;
      const auto r17 = k[8] * r8;
      const auto r18 = r16 + r17;
      const auto r19 = k[9] * r4;
      const auto r20 = r18 + r19;
      const auto r21 = k[10] * r3;
      const auto r22 = r20 + r21;
      const auto r23 = k[11] * r0;
      const auto r24 = k[12] * r10;
      const auto r25 = r23 + r24;
      const auto r26 = k[13] * r14;
      const auto r27 = r25 + r26;
      const auto r28 = k[14] * r8;
      const auto r29 = r27 + r28;
      const auto r30 = k[15] * r4;
      const auto r31 = r29 + r30;
      const auto r32 = k[16] * r2;
      const auto r33 = r31 + r32;
      at.store(0, r22);
      at.store(1, r33);
    }, s158, s172, s102, s29, s14, s15, s183, s100, s189, s315, s343, s345, s346, s348, s350, s314, s358);
    rows.result(0, s363);
    rows.result(1, s384);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct dist2plane {
  // row_in: x, p, a
  // scalar_in: c, signed, scaled, margin0, margin1
  // scalar_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = splat<S>(0.0) < s0;
    const auto s2 = rows.scalar(0);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(4);
    const auto s6 = -s5;
    const auto s7 = by_precision<S>(1e-30, 1e-290);
    const auto s8 = by_precision<S>(1e+30, 1e+290);
    const auto s9 = by_precision<S>(1e-37, 1e-307);
    const auto s10 = rows.scalar(3);
    const auto s11 = -s10;
    const auto s12 = rows.scalar(2);
    const auto s13 = splat<S>(0.0) < s12;
    S sums19[6] = {};
    rows.sum(sums19, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(0);
      const auto r3 = r2 - r0;
      const auto r4 = at.load(2);
      const auto r5 = r3 * r4;
      const auto r6 = r3 * r3;
      const auto r7 = r0 * r4;
      const auto r8 = r4 * r4;
      const auto r9 = r2 * r2;
      at.add(0, r1);
      at.add(1, r5);
      at.add(2, r6);
      at.add(3, r7);
      at.add(4, r8);
      at.add(5, r9);
    });
    const auto s14 = s4 * sums19[0];
    const auto s15 = splat<S>(1.0) - s14;
    const auto s16 = s15 < s5;
    const auto s17 = s15 < s6;
    const auto s18 = math::where(s17, splat<S>(NAN), s5);
    const auto s19 = math::where(s16, s18, s15);
    const auto s20 = s19 * sums19[1];
    const auto s21 = s4 * sums19[2];
    const auto s22 = s21 * sums19[3];
    const auto s23 = s20 - s22;
    const auto s24 = sums19[4] < s7;
    const auto s25 = s8 < sums19[4];
    const auto s26 = s24 | s25;
    const auto s27 = s4 * sums19[5];
    const auto s28 = splat<S>(1.0) - s27;
    const auto s29 = s28 < s10;
    const auto s30 = s28 < s11;
    const auto s31 = math::where(s30, splat<S>(NAN), s10);
    const auto s32 = math::where(s29, s31, s28);
    const auto s33 = s19 * s32;
    S sums40[1] = {};
    if (rows.any(s26)) rows.sum(sums40, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = math::abs(r0);
      at.add(0, r1);
    });
    const auto s34 = sums40[0] + s9;
    const auto s35 = math::where(s26, s34, splat<S>(1.0));
    S sums43[1] = {};
    if (rows.any(s26)) rows.sum(sums43, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = r0 / k[0];
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s34);
    const auto s36 = math::where(s26, sums43[0], sums19[4]);
    const auto s37 = s36 <= splat<S>(0.0);
    const auto s38 = math::where(s37, splat<S>(1.0), s36);
    const auto s39 = math::sqrt(s38);
    const auto s40 = math::where(s37, splat<S>(0.0), s39);
    const auto s41 = s35 * s40;
    const auto s42 = splat<S>(0.0) < s41;
    const auto s43 = math::where(s42, s41, splat<S>(1.0));
    const auto s44 = s23 / s43;
    const auto s45 = splat<S>(2.0) * s44;
    const auto s46 = s45 / s33;
    const auto s47 = splat<S>(0.0) < s46;
    const auto s48 = s1 | s47;
    const auto s49 = s4 * s46;
    const auto s50 = s49 * s46;
    const auto s51 = s50 < splat<S>(0.25);
    const auto s52 = math::where(s51, s50, splat<S>(0.0));
    const auto s53 = is_double<S> ? horner(s52, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s52, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s54 = math::where(s51, splat<S>(1.0), s50);
    const auto s55 = math::sqrt(s54);
    const auto s56 = splat<S>(1.0) + s54;
    const auto s57 = math::sqrt(s56);
    const auto s58 = s55 + s57;
    const auto s59 = math::log(s58);
    const auto s60 = splat<S>(1.0) / s55;
    const auto s61 = s59 * s60;
    const auto s62 = math::where(s51, s53, s61);
    const auto s63 = s46 * s62;
    const auto s64 = math::where(s13, s41, splat<S>(1.0));
    const auto s65 = s63 * s64;
    const auto s66 = s46 < splat<S>(0.0);
    const auto s67 = -s65;
    const auto s68 = splat<S>(0.0) * s65;
    const auto s69 = math::where(s66, s67, s68);
    const auto s70 = math::where(s48, s65, s69);
    rows.result(0, s70);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct dist2plane_backward {
  // row_in: x, p, a
  // scalar_in: c, signed, scaled, margin0, margin1, grad_result0
  // row_out: grad_x, grad_p, grad_a
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = splat<S>(0.0) < s0;
    const auto s2 = rows.scalar(0);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(4);
    const auto s6 = -s5;
    const auto s7 = by_precision<S>(1e-30, 1e-290);
    const auto s8 = by_precision<S>(1e+30, 1e+290);
    const auto s9 = by_precision<S>(1e-37, 1e-307);
    const auto s10 = rows.scalar(3);
    const auto s11 = -s10;
    const auto s12 = rows.scalar(5);
    const auto s13 = rows.scalar(2);
    const auto s14 = splat<S>(0.0) < s13;
    S sums21[6] = {};
    rows.sum(sums21, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(0);
      const auto r3 = r2 - r0;
      const auto r4 = at.load(2);
      const auto r5 = r3 * r4;
      const auto r6 = r3 * r3;
      const auto r7 = r0 * r4;
      const auto r8 = r4 * r4;
      const auto r9 = r2 * r2;
      at.add(0, r1);
      at.add(1, r5);
      at.add(2, r6);
      at.add(3, r7);
      at.add(4, r8);
      at.add(5, r9);
    });
    const auto s15 = s4 * sums21[0];
    const auto s16 = splat<S>(1.0) - s15;
    const auto s17 = s16 < s5;
    const auto s18 = s16 < s6;
    const auto s19 = math::where(s18, splat<S>(NAN), s5);
    const auto s20 = math::where(s17, s19, s16);
    const auto s21 = s20 * sums21[1];
    const auto s22 = s4 * sums21[2];
    const auto s23 = s22 * sums21[3];
    const auto s24 = s21 - s23;
    const auto s25 = sums21[4] < s7;
    const auto s26 = s8 < sums21[4];
    const auto s27 = s25 | s26;
    const auto s28 = s4 * sums21[5];
    const auto s29 = splat<S>(1.0) - s28;
    const auto s30 = s29 < s10;
    const auto s31 = s29 < s11;
    const auto s32 = math::where(s31, splat<S>(NAN), s10);
    const auto s33 = math::where(s30, s32, s29);
    const auto s34 = s20 * s33;
    const auto s35 = splat<S>(1.0) / s34;
    S sums43[1] = {};
    if (rows.any(s27)) rows.sum(sums43, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = math::abs(r0);
      at.add(0, r1);
    });
    const auto s36 = sums43[0] + s9;
    const auto s37 = math::where(s27, s36, splat<S>(1.0));
    const auto s38 = splat<S>(1.0) / s36;
    S sums47[1] = {};
    if (rows.any(s27)) rows.sum(sums47, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = r0 / k[0];
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s36);
    const auto s39 = math::where(s27, sums47[0], sums21[4]);
    const auto s40 = s39 <= splat<S>(0.0);
    const auto s41 = math::where(s40, splat<S>(1.0), s39);
    const auto s42 = math::sqrt(s41);
    const auto s43 = math::where(s40, splat<S>(0.0), s42);
    const auto s44 = s37 * s43;
    const auto s45 = splat<S>(0.0) < s44;
    const auto s46 = math::where(s45, s44, splat<S>(1.0));
    const auto s47 = s24 / s46;
    const auto s48 = splat<S>(2.0) * s47;
    const auto s49 = s48 / s34;
    const auto s50 = splat<S>(0.0) < s49;
    const auto s51 = s1 | s50;
    const auto s52 = math::where(s51, s12, splat<S>(0.0));
    const auto s53 = s49 < splat<S>(0.0);
    const auto s54 = math::where(s51, splat<S>(0.0), s12);
    const auto s55 = math::where(s53, splat<S>(0.0), s54);
    const auto s56 = s55 * splat<S>(0.0);
    const auto s57 = s52 + s56;
    const auto s58 = math::where(s53, s54, splat<S>(0.0));
    const auto s59 = -s58;
    const auto s60 = s57 + s59;
    const auto s61 = math::where(s14, s44, splat<S>(1.0));
    const auto s62 = s60 * s61;
    const auto s63 = s4 * s49;
    const auto s64 = s63 * s49;
    const auto s65 = s64 < splat<S>(0.25);
    const auto s66 = math::where(s65, s64, splat<S>(0.0));
    const auto s67 = is_double<S> ? horner(s66, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s66, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s68 = math::where(s65, splat<S>(1.0), s64);
    const auto s69 = math::sqrt(s68);
    const auto s70 = splat<S>(1.0) + s68;
    const auto s71 = math::sqrt(s70);
    const auto s72 = s69 + s71;
    const auto s73 = math::log(s72);
    const auto s74 = splat<S>(1.0) / s69;
    const auto s75 = s73 * s74;
    const auto s76 = math::where(s65, s67, s75);
    const auto s77 = s62 * s76;
    const auto s78 = s62 * s49;
    const auto s79 = math::where(s65, splat<S>(0.0), s78);
    const auto s80 = s79 * s74;
    const auto s81 = splat<S>(1.0) / s72;
    const auto s82 = s80 * s81;
    const auto s83 = splat<S>(0.5) / s71;
    const auto s84 = s82 * s83;
    const auto s85 = s79 * s73;
    const auto s86 = s74 * s74;
    const auto s87 = -s86;
    const auto s88 = s85 * s87;
    const auto s89 = s88 + s82;
    const auto s90 = splat<S>(0.5) / s69;
    const auto s91 = s89 * s90;
    const auto s92 = s84 + s91;
    const auto s93 = math::where(s65, splat<S>(0.0), s92);
    const auto s94 = math::where(s65, s78, splat<S>(0.0));
    const auto s95 = is_double<S> ? horner(s66, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s66, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s96 = s94 * s95;
    const auto s97 = math::where(s65, s96, splat<S>(0.0));
    const auto s98 = s93 + s97;
    const auto s99 = s98 * s63;
    const auto s100 = s77 + s99;
    const auto s101 = s98 * s49;
    const auto s102 = s101 * s4;
    const auto s103 = s100 + s102;
    const auto s104 = s49 * s35;
    const auto s105 = -s104;
    const auto s106 = s103 * s105;
    const auto s107 = s106 * s20;
    const auto s108 = -s107;
    const auto s109 = s108 * s4;
    const auto s110 = s109 + s109;
    const auto s111 = s103 * s35;
    const auto s112 = s111 * splat<S>(2.0);
    const auto s113 = splat<S>(1.0) / s46;
    const auto s114 = s112 * s113;
    const auto s115 = -s114;
    const auto s116 = s115 * sums21[3];
    const auto s117 = s116 * s4;
    const auto s118 = s117 + s117;
    const auto s119 = s114 * s20;
    const auto s120 = s115 * s22;
    const auto s121 = -s119;
    const auto s122 = s120 + s121;
    const auto s123 = -s118;
    const auto s124 = s106 * s33;
    const auto s125 = s114 * sums21[1];
    const auto s126 = s124 + s125;
    const auto s127 = -s126;
    const auto s128 = s127 * s4;
    const auto s129 = s128 + s128;
    const auto s130 = s49 * s76;
    const auto s131 = s60 * s130;
    const auto s132 = math::where(s14, s131, splat<S>(0.0));
    const auto s133 = s47 * s113;
    const auto s134 = -s133;
    const auto s135 = s112 * s134;
    const auto s136 = math::where(s45, s135, splat<S>(0.0));
    const auto s137 = s132 + s136;
    const auto s138 = s137 * s37;
    const auto s139 = math::where(s40, splat<S>(0.0), s138);
    const auto s140 = splat<S>(0.5) / s42;
    const auto s141 = s139 * s140;
    const auto s142 = math::where(s40, splat<S>(0.0), s141);
    const auto s143 = math::where(s27, s142, splat<S>(0.0));
    const auto s144 = s143 * s38;
    const auto s145 = s144 + s144;
    const auto s146 = s145 * s38;
    const auto s147 = math::where(s27, splat<S>(0.0), s142);
    const auto s148 = s146 + s147;
    const auto s149 = s148 + s147;
    const auto s150 = s101 * s49;
    const auto s151 = s108 * sums21[5];
    const auto s152 = s150 + s151;
    const auto s153 = s116 * sums21[2];
    const auto s154 = s152 + s153;
    const auto s155 = s127 * sums21[0];
    const auto s156 = s154 + s155;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(1);
      const auto r3 = r0 - r2;
      const auto r4 = k[1] * r3;
      const auto r5 = r1 + r4;
      const auto r6 = at.load(2);
      const auto r7 = k[2] * r6;
      const auto r8 = r5 + r7;
      const auto r9 = k[3] * r6;
      const auto r10 = k[4] * r3;
      const auto r11 = r9 + r10;
      const auto r12 = k[5] * r2;
      const auto r13 = r11 + r12;
      const auto r14 = k[6] * r6;
      const auto r15 = k[7] * r2;
      const auto r16 = r14 + r15;
      const auto r17 = k[2] * r3;
      const auto r18 = r16 + r17;
      at.store(0, r8);
      at.store(1, r13);
      at.store(2, r18);
    }, s110, s118, s119, s122, s123, s129, s149, s120);
    rows.result(0, s156);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct mobius_relu {
  // row_in: x
  // scalar_in: c, c_out, slope, margin0, margin1
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(4);
    const auto s1 = splat<S>(1.0) - s0;
    const auto s2 = rows.scalar(1);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(0);
    const auto s6 = s5 < splat<S>(0.0);
    const auto s7 = math::where(s6, splat<S>(NAN), s5);
    const auto s8 = rows.scalar(3);
    const auto s9 = -s8;
    const auto s10 = rows.scalar(2);
    const auto s11 = s4 <= splat<S>(0.0);
    const auto s12 = by_precision<S>(30.0, 300.0);
    S sums20[2] = {};
    rows.sum(sums20, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = k[0] < r0;
      const auto r3 = k[1] * r0;
      const auto r4 = math::where(r2, r0, r3);
      const auto r5 = r4 * r4;
      at.add(0, r1);
      at.add(1, r5);
    }, splat<S>(0.0), s10);
    const auto s13 = s7 * sums20[0];
    const auto s14 = splat<S>(1.0) - s13;
    const auto s15 = s14 < s8;
    const auto s16 = s14 < s9;
    const auto s17 = math::where(s16, splat<S>(NAN), s8);
    const auto s18 = math::where(s15, s17, s14);
    const auto s19 = sums20[0] / s18;
    const auto s20 = s7 * s19;
    const auto s21 = s20 < splat<S>(0.25);
    const auto s22 = math::where(s21, s20, splat<S>(0.0));
    const auto s23 = is_double<S> ? horner(s22, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s22, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s24 = math::where(s21, splat<S>(1.0), s20);
    const auto s25 = math::sqrt(s24);
    const auto s26 = splat<S>(1.0) + s24;
    const auto s27 = math::sqrt(s26);
    const auto s28 = s25 + s27;
    const auto s29 = math::log(s28);
    const auto s30 = splat<S>(1.0) / s25;
    const auto s31 = s29 * s30;
    const auto s32 = math::where(s21, s23, s31);
    const auto s33 = math::sqrt(s18);
    const auto s34 = s32 / s33;
    const auto s35 = s34 * s34;
    const auto s36 = s35 * sums20[1];
    const auto s37 = s4 * s36;
    const auto s38 = splat<S>(0.25) < s37;
    const auto s39 = s34 < splat<S>(0.0);
    const auto s40 = s37 < splat<S>(0.25);
    const auto s41 = s40 | s11;
    const auto s42 = s36 < splat<S>(INFINITY);
    const auto s43 = s41 & s42;
    const auto s44 = math::where(s43, s36, splat<S>(0.0));
    const auto s45 = s4 * s44;
    const auto s46 = is_double<S> ? horner(s45, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s45, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s47 = s45 * s46;
    const auto s48 = s47 * s46;
    const auto s49 = splat<S>(1.0) - s48;
    const auto s50 = math::where(s41, splat<S>(1.0), s4);
    const auto s51 = math::sqrt(s50);
    const auto s52 = math::abs(s34);
    const auto s53 = sums20[1] <= splat<S>(0.0);
    const auto s54 = math::where(s53, splat<S>(1.0), sums20[1]);
    const auto s55 = math::sqrt(s54);
    const auto s56 = math::where(s53, splat<S>(0.0), s55);
    const auto s57 = s52 * s56;
    const auto s58 = math::where(s41, splat<S>(1.0), s57);
    const auto s59 = s51 * s58;
    const auto s60 = s12 < s59;
    const auto s61 = math::where(s60, s12, s59);
    const auto s62 = splat<S>(-2.0) * s61;
    const auto s63 = math::exp(s62);
    const auto s64 = splat<S>(4.0) * s63;
    const auto s65 = splat<S>(1.0) + s63;
    const auto s66 = splat<S>(1.0) / s65;
    const auto s67 = s64 * s66;
    const auto s68 = s67 * s66;
    const auto s69 = math::where(s41, s49, s68);
    const auto s70 = splat<S>(1.0) - s69;
    const auto s71 = math::where(s38, s70, splat<S>(1.0));
    const auto s72 = s4 * sums20[1];
    const auto s73 = math::where(s38, s72, splat<S>(1.0));
    const auto s74 = s71 / s73;
    const auto s75 = math::sqrt(s74);
    const auto s76 = -s75;
    const auto s77 = math::where(s39, s76, s75);
    const auto s78 = splat<S>(1.0) - s63;
    const auto s79 = s78 * s66;
    const auto s80 = s79 / s59;
    const auto s81 = math::where(s41, s46, s80);
    const auto s82 = s81 * s34;
    const auto s83 = math::where(s38, s77, s82);
    const auto s84 = s83 * s83;
    const auto s85 = s84 * sums20[1];
    const auto s86 = s4 * s85;
    const auto s87 = s86 < s1;
    const auto s88 = math::where(s87, s1, s86);
    const auto s89 = s1 / s88;
    const auto s90 = math::sqrt(s89);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[2] < r0;
      const auto r2 = k[3] * r0;
      const auto r3 = math::where(r1, r0, r2);
      const auto r4 = k[1] * r3;
      const auto r5 = k[0] * r4;
      at.store(0, r5);
    }, s90, s83, splat<S>(0.0), s10);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct mobius_relu_backward {
  // row_in: x, grad_result0
  // scalar_in: c, c_out, slope, margin0, margin1
  // row_out: grad_x
  // scalar_out: grad_c, grad_c_out
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(0);
    const auto s4 = s3 < splat<S>(0.0);
    const auto s5 = math::where(s4, splat<S>(NAN), s3);
    const auto s6 = rows.scalar(3);
    const auto s7 = -s6;
    const auto s8 = rows.scalar(2);
    const auto s9 = s2 <= splat<S>(0.0);
    const auto s10 = by_precision<S>(30.0, 300.0);
    S sums20[3] = {};
    rows.sum(sums20, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = k[0] < r0;
      const auto r3 = k[1] * r0;
      const auto r4 = math::where(r2, r0, r3);
      const auto r5 = r4 * r4;
      const auto r6 = at.load(1);
      const auto r7 = r6 * r4;
      at.add(0, r1);
      at.add(1, r5);
      at.add(2, r7);
    }, splat<S>(0.0), s8);
    const auto s11 = s5 * sums20[0];
    const auto s12 = splat<S>(1.0) - s11;
    const auto s13 = s12 < s6;
    const auto s14 = s12 < s7;
    const auto s15 = math::where(s14, splat<S>(NAN), s6);
    const auto s16 = math::where(s13, s15, s12);
    const auto s17 = sums20[0] / s16;
    const auto s18 = s5 * s17;
    const auto s19 = s18 < splat<S>(0.25);
    const auto s20 = math::where(s19, s18, splat<S>(0.0));
    const auto s21 = is_double<S> ? horner(s20, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s20, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s22 = math::where(s19, splat<S>(1.0), s18);
    const auto s23 = math::sqrt(s22);
    const auto s24 = splat<S>(1.0) + s22;
    const auto s25 = math::sqrt(s24);
    const auto s26 = s23 + s25;
    const auto s27 = math::log(s26);
    const auto s28 = splat<S>(1.0) / s23;
    const auto s29 = s27 * s28;
    const auto s30 = math::where(s19, s21, s29);
    const auto s31 = math::sqrt(s16);
    const auto s32 = s30 / s31;
    const auto s33 = s32 * s32;
    const auto s34 = s33 * sums20[1];
    const auto s35 = s2 * s34;
    const auto s36 = splat<S>(0.25) < s35;
    const auto s37 = s32 < splat<S>(0.0);
    const auto s38 = s35 < splat<S>(0.25);
    const auto s39 = s38 | s9;
    const auto s40 = s34 < splat<S>(INFINITY);
    const auto s41 = s39 & s40;
    const auto s42 = math::where(s41, s34, splat<S>(0.0));
    const auto s43 = s2 * s42;
    const auto s44 = is_double<S> ? horner(s43, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s43, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s45 = s43 * s44;
    const auto s46 = s45 * s44;
    const auto s47 = splat<S>(1.0) - s46;
    const auto s48 = math::where(s39, splat<S>(1.0), s2);
    const auto s49 = math::sqrt(s48);
    const auto s50 = math::abs(s32);
    const auto s51 = sums20[1] <= splat<S>(0.0);
    const auto s52 = math::where(s51, splat<S>(1.0), sums20[1]);
    const auto s53 = math::sqrt(s52);
    const auto s54 = math::where(s51, splat<S>(0.0), s53);
    const auto s55 = s50 * s54;
    const auto s56 = math::where(s39, splat<S>(1.0), s55);
    const auto s57 = s49 * s56;
    const auto s58 = s10 < s57;
    const auto s59 = math::where(s58, s10, s57);
    const auto s60 = splat<S>(-2.0) * s59;
    const auto s61 = math::exp(s60);
    const auto s62 = splat<S>(4.0) * s61;
    const auto s63 = splat<S>(1.0) + s61;
    const auto s64 = splat<S>(1.0) / s63;
    const auto s65 = s62 * s64;
    const auto s66 = s65 * s64;
    const auto s67 = math::where(s39, s47, s66);
    const auto s68 = splat<S>(1.0) - s67;
    const auto s69 = math::where(s36, s68, splat<S>(1.0));
    const auto s70 = s2 * sums20[1];
    const auto s71 = math::where(s36, s70, splat<S>(1.0));
    const auto s72 = s69 / s71;
    const auto s73 = math::sqrt(s72);
    const auto s74 = -s73;
    const auto s75 = math::where(s37, s74, s73);
    const auto s76 = splat<S>(1.0) - s61;
    const auto s77 = s76 * s64;
    const auto s78 = s77 / s57;
    const auto s79 = math::where(s39, s44, s78);
    const auto s80 = s79 * s32;
    const auto s81 = math::where(s36, s75, s80);
    const auto s82 = math::where(s36, sums20[2], splat<S>(0.0));
    const auto s83 = math::where(s37, splat<S>(0.0), s82);
    const auto s84 = math::where(s37, s82, splat<S>(0.0));
    const auto s85 = -s84;
    const auto s86 = s83 + s85;
    const auto s87 = splat<S>(0.5) / s73;
    const auto s88 = s86 * s87;
    const auto s89 = splat<S>(1.0) / s71;
    const auto s90 = s72 * s89;
    const auto s91 = -s90;
    const auto s92 = s88 * s91;
    const auto s93 = math::where(s36, s92, splat<S>(0.0));
    const auto s94 = s93 * s2;
    const auto s95 = math::where(s36, splat<S>(0.0), sums20[2]);
    const auto s96 = s95 * s32;
    const auto s97 = math::where(s39, splat<S>(0.0), s96);
    const auto s98 = splat<S>(1.0) / s57;
    const auto s99 = s78 * s98;
    const auto s100 = -s99;
    const auto s101 = s97 * s100;
    const auto s102 = s97 * s98;
    const auto s103 = s102 * s64;
    const auto s104 = -s103;
    const auto s105 = s102 * s76;
    const auto s106 = s88 * s89;
    const auto s107 = math::where(s36, s106, splat<S>(0.0));
    const auto s108 = -s107;
    const auto s109 = math::where(s39, splat<S>(0.0), s108);
    const auto s110 = s109 * s65;
    const auto s111 = s105 + s110;
    const auto s112 = s109 * s64;
    const auto s113 = s112 * s62;
    const auto s114 = s111 + s113;
    const auto s115 = s64 * s64;
    const auto s116 = -s115;
    const auto s117 = s114 * s116;
    const auto s118 = s104 + s117;
    const auto s119 = s112 * s64;
    const auto s120 = s119 * splat<S>(4.0);
    const auto s121 = s118 + s120;
    const auto s122 = s121 * s61;
    const auto s123 = s122 * splat<S>(-2.0);
    const auto s124 = math::where(s58, splat<S>(0.0), s123);
    const auto s125 = s101 + s124;
    const auto s126 = s125 * s49;
    const auto s127 = math::where(s39, splat<S>(0.0), s126);
    const auto s128 = s127 * s50;
    const auto s129 = math::where(s51, splat<S>(0.0), s128);
    const auto s130 = splat<S>(0.5) / s53;
    const auto s131 = s129 * s130;
    const auto s132 = math::where(s51, splat<S>(0.0), s131);
    const auto s133 = s94 + s132;
    const auto s134 = math::where(s39, s108, splat<S>(0.0));
    const auto s135 = -s134;
    const auto s136 = s135 * s44;
    const auto s137 = s136 * s44;
    const auto s138 = math::where(s39, s96, splat<S>(0.0));
    const auto s139 = s135 * s45;
    const auto s140 = s138 + s139;
    const auto s141 = s136 * s43;
    const auto s142 = s140 + s141;
    const auto s143 = is_double<S> ? horner(s43, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688, -0.002152162028191972, 0.0009691537956929451, -0.00043206156271648514, 0.00019102686083194756, -8.38719598035206e-05, 3.6606796118070564e-05, -1.589590248015698e-05, 6.871857725238089e-06, -2.9591252238071803e-06, 1.2698346503521743e-06) : horner(s43, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688);
    const auto s144 = s142 * s143;
    const auto s145 = s137 + s144;
    const auto s146 = s145 * s2;
    const auto s147 = math::where(s41, s146, splat<S>(0.0));
    const auto s148 = s147 * s33;
    const auto s149 = s133 + s148;
    const auto s150 = s149 + s149;
    const auto s151 = s95 * s79;
    const auto s152 = s127 * s54;
    const auto s153 = math::where(s37, splat<S>(-1.0), splat<S>(1.0));
    const auto s154 = s152 * s153;
    const auto s155 = s151 + s154;
    const auto s156 = s147 * sums20[1];
    const auto s157 = s156 * s32;
    const auto s158 = s155 + s157;
    const auto s159 = s158 + s157;
    const auto s160 = splat<S>(1.0) / s31;
    const auto s161 = s159 * s160;
    const auto s162 = math::where(s19, splat<S>(0.0), s161);
    const auto s163 = s162 * s28;
    const auto s164 = splat<S>(1.0) / s26;
    const auto s165 = s163 * s164;
    const auto s166 = splat<S>(0.5) / s25;
    const auto s167 = s165 * s166;
    const auto s168 = s162 * s27;
    const auto s169 = s28 * s28;
    const auto s170 = -s169;
    const auto s171 = s168 * s170;
    const auto s172 = s171 + s165;
    const auto s173 = splat<S>(0.5) / s23;
    const auto s174 = s172 * s173;
    const auto s175 = s167 + s174;
    const auto s176 = math::where(s19, splat<S>(0.0), s175);
    const auto s177 = math::where(s19, s161, splat<S>(0.0));
    const auto s178 = is_double<S> ? horner(s20, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s20, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s179 = s177 * s178;
    const auto s180 = math::where(s19, s179, splat<S>(0.0));
    const auto s181 = s176 + s180;
    const auto s182 = s181 * s5;
    const auto s183 = splat<S>(1.0) / s16;
    const auto s184 = s182 * s183;
    const auto s185 = s32 * s160;
    const auto s186 = -s185;
    const auto s187 = s159 * s186;
    const auto s188 = splat<S>(0.5) / s31;
    const auto s189 = s187 * s188;
    const auto s190 = s17 * s183;
    const auto s191 = -s190;
    const auto s192 = s182 * s191;
    const auto s193 = s189 + s192;
    const auto s194 = -s193;
    const auto s195 = s194 * s5;
    const auto s196 = s184 + s195;
    const auto s197 = s196 + s196;
    const auto s198 = s181 * s17;
    const auto s199 = s194 * sums20[0];
    const auto s200 = s198 + s199;
    const auto s201 = s93 * sums20[1];
    const auto s202 = s125 * s56;
    const auto s203 = splat<S>(0.5) / s49;
    const auto s204 = s202 * s203;
    const auto s205 = math::where(s39, splat<S>(0.0), s204);
    const auto s206 = s201 + s205;
    const auto s207 = s145 * s42;
    const auto s208 = s206 + s207;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] < r0;
      const auto r2 = at.load(1);
      const auto r3 = k[1] * r2;
      const auto r4 = k[3] * r0;
      const auto r5 = math::where(r1, r0, r4);
      const auto r6 = k[2] * r5;
      const auto r7 = r3 + r6;
      const auto r8 = math::where(r1, r7, k[0]);
      const auto r9 = math::where(r1, k[0], r7);
      const auto r10 = k[3] * r9;
      const auto r11 = r8 + r10;
      const auto r12 = k[4] * r0;
      const auto r13 = r11 + r12;
      at.store(0, r13);
    }, splat<S>(0.0), s81, s150, s8, s197);
    rows.result(0, s200);
    rows.result(1, s208);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct plane_terms {
  // row_in: z
  // scalar_in: r, c
  // row_out: result0
  // scalar_out: result1, result2
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(0);
    const auto s4 = splat<S>(2.0) * s3;
    const auto s5 = splat<S>(4.0) * s2;
    const auto s6 = s5 * s3;
    const auto s7 = s6 * s3;
    const auto s8 = s7 < splat<S>(0.25);
    const auto s9 = math::where(s8, s7, splat<S>(0.0));
    const auto s10 = is_double<S> ? horner(s9, 1.0, 0.16666666666666666, 0.008333333333333333, 0.0001984126984126984, 2.7557319223985893e-06, 2.505210838544172e-08, 1.6059043836821613e-10, 7.647163731819816e-13, 2.8114572543455206e-15) : horner(s9, 1.0, 0.16666666666666666, 0.008333333333333333, 0.0001984126984126984, 2.7557319223985893e-06);
    const auto s11 = math::where(s8, splat<S>(1.0), s7);
    const auto s12 = math::sqrt(s11);
    const auto s13 = math::exp(s12);
    const auto s14 = -s12;
    const auto s15 = math::exp(s14);
    const auto s16 = s13 - s15;
    const auto s17 = splat<S>(2.0) * s12;
    const auto s18 = s16 / s17;
    const auto s19 = math::where(s8, s10, s18);
    const auto s20 = s4 * s19;
    const auto s21 = s2 * s20;
    const auto s22 = s21 * s20;
    const auto s23 = splat<S>(1.0) + s22;
    const auto s24 = math::sqrt(s23);
    S sums31[1] = {};
    rows.sum(sums31, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s25 = sums31[0] <= splat<S>(0.0);
    const auto s26 = math::where(s25, splat<S>(1.0), sums31[0]);
    const auto s27 = math::sqrt(s26);
    const auto s28 = math::where(s25, splat<S>(0.0), s27);
    const auto s29 = splat<S>(0.0) < s28;
    const auto s30 = math::where(s29, s28, splat<S>(1.0));
    const auto s31 = s24 / s30;
    const auto s32 = splat<S>(2.0) * s28;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      at.store(0, r1);
    }, s31);
    rows.result(0, s20);
    rows.result(1, s32);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct plane_terms_backward {
  // row_in: z, grad_result0
  // scalar_in: r, c, grad_result1, grad_result2
  // row_out: grad_z
  // scalar_out: grad_r, grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(0);
    const auto s4 = splat<S>(2.0) * s3;
    const auto s5 = splat<S>(4.0) * s2;
    const auto s6 = s5 * s3;
    const auto s7 = s6 * s3;
    const auto s8 = s7 < splat<S>(0.25);
    const auto s9 = math::where(s8, s7, splat<S>(0.0));
    const auto s10 = is_double<S> ? horner(s9, 1.0, 0.16666666666666666, 0.008333333333333333, 0.0001984126984126984, 2.7557319223985893e-06, 2.505210838544172e-08, 1.6059043836821613e-10, 7.647163731819816e-13, 2.8114572543455206e-15) : horner(s9, 1.0, 0.16666666666666666, 0.008333333333333333, 0.0001984126984126984, 2.7557319223985893e-06);
    const auto s11 = math::where(s8, splat<S>(1.0), s7);
    const auto s12 = math::sqrt(s11);
    const auto s13 = math::exp(s12);
    const auto s14 = -s12;
    const auto s15 = math::exp(s14);
    const auto s16 = s13 - s15;
    const auto s17 = splat<S>(2.0) * s12;
    const auto s18 = s16 / s17;
    const auto s19 = math::where(s8, s10, s18);
    const auto s20 = s4 * s19;
    const auto s21 = s2 * s20;
    const auto s22 = s21 * s20;
    const auto s23 = splat<S>(1.0) + s22;
    const auto s24 = math::sqrt(s23);
    const auto s25 = rows.scalar(3);
    const auto s26 = s25 * splat<S>(2.0);
    const auto s27 = rows.scalar(2);
    const auto s28 = splat<S>(0.5) / s24;
    const auto s29 = splat<S>(1.0) / s17;
    const auto s30 = s18 * s29;
    const auto s31 = -s30;
    const auto s32 = splat<S>(0.5) / s12;
    const auto s33 = is_double<S> ? horner(s9, 0.16666666666666666, 0.016666666666666666, 0.0005952380952380953, 1.1022927689594357e-05, 1.252605419272086e-07, 9.635426302092969e-10, 5.353014612273871e-12, 2.2491658034764165e-14) : horner(s9, 0.16666666666666666, 0.016666666666666666, 0.0005952380952380953, 1.1022927689594357e-05);
    S sums41[2] = {};
    rows.sum(sums41, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r0;
      at.add(0, r1);
      at.add(1, r3);
    });
    const auto s34 = sums41[0] <= splat<S>(0.0);
    const auto s35 = math::where(s34, splat<S>(1.0), sums41[0]);
    const auto s36 = math::sqrt(s35);
    const auto s37 = math::where(s34, splat<S>(0.0), s36);
    const auto s38 = splat<S>(0.0) < s37;
    const auto s39 = math::where(s38, s37, splat<S>(1.0));
    const auto s40 = s24 / s39;
    const auto s41 = splat<S>(1.0) / s39;
    const auto s42 = s40 * s41;
    const auto s43 = -s42;
    const auto s44 = sums41[1] * s43;
    const auto s45 = math::where(s38, s44, splat<S>(0.0));
    const auto s46 = s26 + s45;
    const auto s47 = math::where(s34, splat<S>(0.0), s46);
    const auto s48 = splat<S>(0.5) / s36;
    const auto s49 = s47 * s48;
    const auto s50 = math::where(s34, splat<S>(0.0), s49);
    const auto s51 = s50 + s50;
    const auto s52 = sums41[1] * s41;
    const auto s53 = s52 * s28;
    const auto s54 = s53 * s21;
    const auto s55 = s27 + s54;
    const auto s56 = s53 * s20;
    const auto s57 = s56 * s2;
    const auto s58 = s55 + s57;
    const auto s59 = s58 * s4;
    const auto s60 = math::where(s8, splat<S>(0.0), s59);
    const auto s61 = s60 * s31;
    const auto s62 = s61 * splat<S>(2.0);
    const auto s63 = s60 * s29;
    const auto s64 = -s63;
    const auto s65 = s64 * s15;
    const auto s66 = -s65;
    const auto s67 = s62 + s66;
    const auto s68 = s63 * s13;
    const auto s69 = s67 + s68;
    const auto s70 = s69 * s32;
    const auto s71 = math::where(s8, splat<S>(0.0), s70);
    const auto s72 = math::where(s8, s59, splat<S>(0.0));
    const auto s73 = s72 * s33;
    const auto s74 = math::where(s8, s73, splat<S>(0.0));
    const auto s75 = s71 + s74;
    const auto s76 = s75 * s6;
    const auto s77 = s75 * s3;
    const auto s78 = s77 * s5;
    const auto s79 = s76 + s78;
    const auto s80 = s58 * s19;
    const auto s81 = s80 * splat<S>(2.0);
    const auto s82 = s79 + s81;
    const auto s83 = s56 * s20;
    const auto s84 = s77 * s3;
    const auto s85 = s84 * splat<S>(4.0);
    const auto s86 = s83 + s85;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      at.store(0, r4);
    }, s40, s51);
    rows.result(0, s82);
    rows.result(1, s86);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct plane_logits {
  // row_in: product, shift, scale
  // scalar_in: factor, c
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(0);
    const auto s4 = s3 - splat<S>(1.0);
    const auto s5 = by_precision<S>(1e-30, 1e-290);
    const auto s6 = s2 < s5;
    const auto s7 = math::where(s6, s5, s2);
    const auto s8 = math::sqrt(s7);
    const auto s9 = splat<S>(0.6931471805599453) / s8;
    const auto s10 = -s9;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = at.load(0);
      const auto r2 = k[1] * r1;
      const auto r3 = at.load(1);
      const auto r4 = k[2] * r3;
      const auto r5 = r2 - r4;
      const auto r6 = r5 * r5;
      const auto r7 = k[0] * r6;
      const auto r8 = r7 < k[3];
      const auto r9 = math::where(r8, r7, k[4]);
      const auto r10 = is_double<S> ? horner(r9, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(r9, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
      const auto r11 = r5 * r10;
      const auto r12 = r5 < k[4];
      const auto r13 = math::where(r12, k[5], k[6]);
      const auto r14 = math::where(r8, k[7], r7);
      const auto r15 = math::fast_rsqrt(r14);
      const auto r16 = r14 * r15;
      const auto r17 = k[7] + r14;
      const auto r18 = math::fast_rsqrt(r17);
      const auto r19 = r17 * r18;
      const auto r20 = r16 + r19;
      const auto r21 = r20 - k[7];
      const auto r22 = math::fast_log2p1(r21);
      const auto r23 = r13 * r22;
      const auto r24 = math::where(r8, r11, r23);
      const auto r25 = r0 * r24;
      at.store(0, r25);
    }, s2, s3, s4, splat<S>(0.25), splat<S>(0.0), s10, s9, splat<S>(1.0));
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct plane_logits_backward {
  // row_in: product, shift, scale, grad_result0
  // scalar_in: factor, c
  // row_out: grad_product, grad_shift, grad_scale
  // scalar_out: grad_factor, grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = rows.scalar(1);
    const auto s2 = s1 < splat<S>(0.0);
    const auto s3 = math::where(s2, splat<S>(NAN), s1);
    const auto s4 = s0 - splat<S>(1.0);
    const auto s5 = s3 + s3;
    const auto s6 = by_precision<S>(1e-30, 1e-290);
    const auto s7 = s3 < s6;
    const auto s8 = math::where(s7, s6, s3);
    const auto s9 = math::sqrt(s8);
    const auto s10 = splat<S>(0.6931471805599453) / s9;
    const auto s11 = -s10;
    const auto s12 = -s4;
    const auto s13 = splat<S>(1.0) / s9;
    const auto s14 = s10 * s13;
    const auto s15 = -s14;
    const auto s16 = splat<S>(0.5) / s9;
    S sums24[5] = {};
    rows.sum(sums24, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[1] * r0;
      const auto r2 = at.load(1);
      const auto r3 = k[2] * r2;
      const auto r4 = r1 - r3;
      const auto r5 = r4 * r4;
      const auto r6 = k[0] * r5;
      const auto r7 = r6 < k[3];
      const auto r8 = at.load(3);
      const auto r9 = at.load(2);
      const auto r10 = r8 * r9;
      const auto r11 = math::where(r7, r10, k[4]);
      const auto r12 = math::where(r7, r6, k[4]);
      const auto r13 = is_double<S> ? horner(r12, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(r12, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
      const auto r14 = r11 * r13;
      const auto r15 = math::where(r7, k[4], r10);
      const auto r16 = r4 < k[4];
      const auto r17 = math::where(r16, k[6], k[7]);
      const auto r18 = r15 * r17;
      const auto r19 = math::where(r7, k[9], r6);
      const auto r20 = math::fast_rsqrt(r19);
      const auto r21 = k[8] * r20;
      const auto r22 = k[9] + r19;
      const auto r23 = math::fast_rsqrt(r22);
      const auto r24 = r21 * r23;
      const auto r25 = r18 * r24;
      const auto r26 = math::where(r7, k[4], r25);
      const auto r27 = r11 * r4;
      const auto r28 = is_double<S> ? horner(r12, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(r12, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
      const auto r29 = r27 * r28;
      const auto r30 = math::where(r7, r29, k[4]);
      const auto r31 = r26 + r30;
      const auto r32 = r31 * r4;
      const auto r33 = k[5] * r32;
      const auto r34 = r14 + r33;
      const auto r35 = r34 * r2;
      const auto r36 = r34 * r0;
      const auto r37 = r19 * r20;
      const auto r38 = r22 * r23;
      const auto r39 = r37 + r38;
      const auto r40 = r39 - k[9];
      const auto r41 = math::fast_log2p1(r40);
      const auto r42 = r15 * r41;
      const auto r43 = math::where(r16, k[4], r42);
      const auto r44 = math::where(r16, r42, k[4]);
      const auto r45 = r31 * r5;
      at.add(0, r35);
      at.add(1, r36);
      at.add(2, r43);
      at.add(3, r44);
      at.add(4, r45);
    }, s3, s0, s4, splat<S>(0.25), splat<S>(0.0), s5, s11, s10, splat<S>(0.7213475204444817), splat<S>(1.0));
    const auto s17 = -sums24[0];
    const auto s18 = s17 + sums24[1];
    const auto s19 = -sums24[3];
    const auto s20 = sums24[2] + s19;
    const auto s21 = s20 * s15;
    const auto s22 = s21 * s16;
    const auto s23 = math::where(s7, splat<S>(0.0), s22);
    const auto s24 = s23 + sums24[4];
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(1);
      const auto r3 = k[2] * r2;
      const auto r4 = r1 - r3;
      const auto r5 = r4 * r4;
      const auto r6 = k[1] * r5;
      const auto r7 = r6 < k[3];
      const auto r8 = at.load(3);
      const auto r9 = at.load(2);
      const auto r10 = r8 * r9;
      const auto r11 = math::where(r7, r10, k[4]);
      const auto r12 = math::where(r7, r6, k[4]);
      const auto r13 = is_double<S> ? horner(r12, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(r12, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
      const auto r14 = r11 * r13;
      const auto r15 = math::where(r7, k[4], r10);
      const auto r16 = r4 < k[4];
      const auto r17 = math::where(r16, k[6], k[7]);
      const auto r18 = r15 * r17;
      const auto r19 = math::where(r7, k[9], r6);
      const auto r20 = math::fast_rsqrt(r19);
      const auto r21 = k[8] * r20;
      const auto r22 = k[9] + r19;
      const auto r23 = math::fast_rsqrt(r22);
      const auto r24 = r21 * r23;
      const auto r25 = r18 * r24;
      const auto r26 = math::where(r7, k[4], r25);
      const auto r27 = r11 * r4;
      const auto r28 = is_double<S> ? horner(r12, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(r12, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
      const auto r29 = r27 * r28;
      const auto r30 = math::where(r7, r29, k[4]);
      const auto r31 = r26 + r30;
      const auto r32 = r31 * r4;
      const auto r33 = k[5] * r32;
      const auto r34 = r14 + r33;
      const auto r35 = k[0] * r34;
      const auto r36 = k[10] * r34;
      const auto r37 = r4 * r13;
      const auto r38 = r19 * r20;
      const auto r39 = r22 * r23;
      const auto r40 = r38 + r39;
      const auto r41 = r40 - k[9];
      const auto r42 = math::fast_log2p1(r41);
      const auto r43 = r17 * r42;
      const auto r44 = math::where(r7, r37, r43);
      const auto r45 = r8 * r44;
      at.store(0, r35);
      at.store(1, r36);
      at.store(2, r45);
    }, s0, s3, s4, splat<S>(0.25), splat<S>(0.0), s5, s11, s10, splat<S>(0.7213475204444817), splat<S>(1.0), s12);
    rows.result(0, s18);
    rows.result(1, s24);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct plane_coordinates {
  // row_in: product, shift, scale
  // scalar_in: factor, c
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(0);
    const auto s4 = s3 - splat<S>(1.0);
    const auto s5 = by_precision<S>(1e-30, 1e-290);
    const auto s6 = s2 < s5;
    const auto s7 = math::where(s6, s5, s2);
    const auto s8 = math::sqrt(s7);
    const auto s9 = splat<S>(0.6931471805599453) / s8;
    const auto s10 = -s9;
    const auto s11 = splat<S>(0.5) / s8;
    const auto s12 = by_precision<S>(40.0, 300.0);
    const auto s13 = -s12;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = at.load(0);
      const auto r2 = k[1] * r1;
      const auto r3 = at.load(1);
      const auto r4 = k[2] * r3;
      const auto r5 = r2 - r4;
      const auto r6 = r5 * r5;
      const auto r7 = k[0] * r6;
      const auto r8 = r7 < k[3];
      const auto r9 = math::where(r8, r7, k[4]);
      const auto r10 = is_double<S> ? horner(r9, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(r9, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
      const auto r11 = r5 * r10;
      const auto r12 = r5 < k[4];
      const auto r13 = math::where(r12, k[5], k[6]);
      const auto r14 = math::where(r8, k[7], r7);
      const auto r15 = math::fast_rsqrt(r14);
      const auto r16 = r14 * r15;
      const auto r17 = k[7] + r14;
      const auto r18 = math::fast_rsqrt(r17);
      const auto r19 = r17 * r18;
      const auto r20 = r16 + r19;
      const auto r21 = r20 - k[7];
      const auto r22 = math::fast_log2p1(r21);
      const auto r23 = r13 * r22;
      const auto r24 = math::where(r8, r11, r23);
      const auto r25 = r0 * r24;
      const auto r26 = r25 * r25;
      const auto r27 = k[0] * r26;
      const auto r28 = r27 < k[3];
      const auto r29 = math::where(r28, r27, k[4]);
      const auto r30 = is_double<S> ? horner(r29, 1.0, 0.16666666666666666, 0.008333333333333333, 0.0001984126984126984, 2.7557319223985893e-06, 2.505210838544172e-08, 1.6059043836821613e-10, 7.647163731819816e-13, 2.8114572543455206e-15) : horner(r29, 1.0, 0.16666666666666666, 0.008333333333333333, 0.0001984126984126984, 2.7557319223985893e-06);
      const auto r31 = r25 * r30;
      const auto r32 = k[10] * r25;
      const auto r33 = k[9] < r32;
      const auto r34 = math::where(r33, k[9], r32);
      const auto r35 = r34 < k[11];
      const auto r36 = math::where(r35, k[11], r34);
      const auto r37 = math::exp(r36);
      const auto r38 = k[7] / r37;
      const auto r39 = r37 - r38;
      const auto r40 = k[8] * r39;
      const auto r41 = math::where(r28, r31, r40);
      at.store(0, r41);
    }, s2, s3, s4, splat<S>(0.25), splat<S>(0.0), s10, s9, splat<S>(1.0), s11, s12, s8, s13);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct plane_coordinates_backward {
  // row_in: product, shift, scale, grad_result0
  // scalar_in: factor, c
  // row_out: grad_product, grad_shift, grad_scale
  // scalar_out: grad_factor, grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = rows.scalar(1);
    const auto s2 = s1 < splat<S>(0.0);
    const auto s3 = math::where(s2, splat<S>(NAN), s1);
    const auto s4 = s0 - splat<S>(1.0);
    const auto s5 = by_precision<S>(1e-30, 1e-290);
    const auto s6 = s3 < s5;
    const auto s7 = math::where(s6, s5, s3);
    const auto s8 = math::sqrt(s7);
    const auto s9 = by_precision<S>(40.0, 300.0);
    const auto s10 = splat<S>(0.6931471805599453) / s8;
    const auto s11 = -s10;
    const auto s12 = -s9;
    const auto s13 = splat<S>(0.5) / s8;
    const auto s14 = s3 + s3;
    const auto s15 = -s4;
    const auto s16 = splat<S>(1.0) / s8;
    const auto s17 = s13 * s16;
    const auto s18 = -s17;
    const auto s19 = s10 * s16;
    const auto s20 = -s19;
    S sums28[8] = {};
    rows.sum(sums28, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[1] * r0;
      const auto r2 = at.load(1);
      const auto r3 = k[2] * r2;
      const auto r4 = r1 - r3;
      const auto r5 = r4 * r4;
      const auto r6 = k[0] * r5;
      const auto r7 = r6 < k[3];
      const auto r8 = at.load(2);
      const auto r9 = math::where(r7, r6, k[6]);
      const auto r10 = is_double<S> ? horner(r9, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(r9, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
      const auto r11 = r4 * r10;
      const auto r12 = r4 < k[6];
      const auto r13 = math::where(r12, k[7], k[8]);
      const auto r14 = math::where(r7, k[9], r6);
      const auto r15 = math::fast_rsqrt(r14);
      const auto r16 = r14 * r15;
      const auto r17 = k[9] + r14;
      const auto r18 = math::fast_rsqrt(r17);
      const auto r19 = r17 * r18;
      const auto r20 = r16 + r19;
      const auto r21 = r20 - k[9];
      const auto r22 = math::fast_log2p1(r21);
      const auto r23 = r13 * r22;
      const auto r24 = math::where(r7, r11, r23);
      const auto r25 = r8 * r24;
      const auto r26 = k[4] * r25;
      const auto r27 = k[5] < r26;
      const auto r28 = math::where(r27, k[5], r26);
      const auto r29 = r28 < k[10];
      const auto r30 = r25 * r25;
      const auto r31 = k[0] * r30;
      const auto r32 = r31 < k[3];
      const auto r33 = at.load(3);
      const auto r34 = math::where(r32, k[6], r33);
      const auto r35 = k[11] * r34;
      const auto r36 = math::where(r29, k[10], r28);
      const auto r37 = math::exp(r36);
      const auto r38 = k[9] / r37;
      const auto r39 = r38 * r38;
      const auto r40 = r34 * r39;
      const auto r41 = k[11] * r40;
      const auto r42 = r35 + r41;
      const auto r43 = r42 * r37;
      const auto r44 = math::where(r29, k[6], r43);
      const auto r45 = math::where(r27, k[6], r44);
      const auto r46 = k[4] * r45;
      const auto r47 = math::where(r32, r33, k[6]);
      const auto r48 = math::where(r32, r31, k[6]);
      const auto r49 = is_double<S> ? horner(r48, 1.0, 0.16666666666666666, 0.008333333333333333, 0.0001984126984126984, 2.7557319223985893e-06, 2.505210838544172e-08, 1.6059043836821613e-10, 7.647163731819816e-13, 2.8114572543455206e-15) : horner(r48, 1.0, 0.16666666666666666, 0.008333333333333333, 0.0001984126984126984, 2.7557319223985893e-06);
      const auto r50 = r47 * r49;
      const auto r51 = r46 + r50;
      const auto r52 = r47 * r25;
      const auto r53 = is_double<S> ? horner(r48, 0.16666666666666666, 0.016666666666666666, 0.0005952380952380953, 1.1022927689594357e-05, 1.252605419272086e-07, 9.635426302092969e-10, 5.353014612273871e-12, 2.2491658034764165e-14) : horner(r48, 0.16666666666666666, 0.016666666666666666, 0.0005952380952380953, 1.1022927689594357e-05);
      const auto r54 = r52 * r53;
      const auto r55 = math::where(r32, r54, k[6]);
      const auto r56 = r55 * r25;
      const auto r57 = k[12] * r56;
      const auto r58 = r51 + r57;
      const auto r59 = r58 * r8;
      const auto r60 = math::where(r7, r59, k[6]);
      const auto r61 = r60 * r10;
      const auto r62 = math::where(r7, k[6], r59);
      const auto r63 = r62 * r13;
      const auto r64 = k[13] * r15;
      const auto r65 = r64 * r18;
      const auto r66 = r63 * r65;
      const auto r67 = math::where(r7, k[6], r66);
      const auto r68 = r60 * r4;
      const auto r69 = is_double<S> ? horner(r9, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(r9, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
      const auto r70 = r68 * r69;
      const auto r71 = math::where(r7, r70, k[6]);
      const auto r72 = r67 + r71;
      const auto r73 = r72 * r4;
      const auto r74 = k[12] * r73;
      const auto r75 = r61 + r74;
      const auto r76 = r75 * r2;
      const auto r77 = r75 * r0;
      const auto r78 = r55 * r30;
      const auto r79 = r45 * r25;
      const auto r80 = r37 - r38;
      const auto r81 = r34 * r80;
      const auto r82 = r62 * r22;
      const auto r83 = math::where(r12, k[6], r82);
      const auto r84 = math::where(r12, r82, k[6]);
      const auto r85 = r72 * r5;
      at.add(0, r76);
      at.add(1, r77);
      at.add(2, r78);
      at.add(3, r79);
      at.add(4, r81);
      at.add(5, r83);
      at.add(6, r84);
      at.add(7, r85);
    }, s3, s0, s4, splat<S>(0.25), s8, s9, splat<S>(0.0), s11, s10, splat<S>(1.0), s12, s13, s14, splat<S>(0.7213475204444817));
    const auto s21 = -sums28[0];
    const auto s22 = s21 + sums28[1];
    const auto s23 = sums28[4] * s18;
    const auto s24 = sums28[3] + s23;
    const auto s25 = -sums28[6];
    const auto s26 = sums28[5] + s25;
    const auto s27 = s26 * s20;
    const auto s28 = s24 + s27;
    const auto s29 = s28 * s13;
    const auto s30 = math::where(s6, splat<S>(0.0), s29);
    const auto s31 = sums28[2] + s30;
    const auto s32 = s31 + sums28[7];
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(1);
      const auto r3 = k[2] * r2;
      const auto r4 = r1 - r3;
      const auto r5 = r4 * r4;
      const auto r6 = k[1] * r5;
      const auto r7 = r6 < k[3];
      const auto r8 = at.load(2);
      const auto r9 = math::where(r7, r6, k[6]);
      const auto r10 = is_double<S> ? horner(r9, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(r9, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
      const auto r11 = r4 * r10;
      const auto r12 = r4 < k[6];
      const auto r13 = math::where(r12, k[7], k[8]);
      const auto r14 = math::where(r7, k[9], r6);
      const auto r15 = math::fast_rsqrt(r14);
      const auto r16 = r14 * r15;
      const auto r17 = k[9] + r14;
      const auto r18 = math::fast_rsqrt(r17);
      const auto r19 = r17 * r18;
      const auto r20 = r16 + r19;
      const auto r21 = r20 - k[9];
      const auto r22 = math::fast_log2p1(r21);
      const auto r23 = r13 * r22;
      const auto r24 = math::where(r7, r11, r23);
      const auto r25 = r8 * r24;
      const auto r26 = k[4] * r25;
      const auto r27 = k[5] < r26;
      const auto r28 = math::where(r27, k[5], r26);
      const auto r29 = r28 < k[10];
      const auto r30 = r25 * r25;
      const auto r31 = k[1] * r30;
      const auto r32 = r31 < k[3];
      const auto r33 = at.load(3);
      const auto r34 = math::where(r32, k[6], r33);
      const auto r35 = k[11] * r34;
      const auto r36 = math::where(r29, k[10], r28);
      const auto r37 = math::exp(r36);
      const auto r38 = k[9] / r37;
      const auto r39 = r38 * r38;
      const auto r40 = r34 * r39;
      const auto r41 = k[11] * r40;
      const auto r42 = r35 + r41;
      const auto r43 = r42 * r37;
      const auto r44 = math::where(r29, k[6], r43);
      const auto r45 = math::where(r27, k[6], r44);
      const auto r46 = k[4] * r45;
      const auto r47 = math::where(r32, r33, k[6]);
      const auto r48 = math::where(r32, r31, k[6]);
      const auto r49 = is_double<S> ? horner(r48, 1.0, 0.16666666666666666, 0.008333333333333333, 0.0001984126984126984, 2.7557319223985893e-06, 2.505210838544172e-08, 1.6059043836821613e-10, 7.647163731819816e-13, 2.8114572543455206e-15) : horner(r48, 1.0, 0.16666666666666666, 0.008333333333333333, 0.0001984126984126984, 2.7557319223985893e-06);
      const auto r50 = r47 * r49;
      const auto r51 = r46 + r50;
      const auto r52 = r47 * r25;
      const auto r53 = is_double<S> ? horner(r48, 0.16666666666666666, 0.016666666666666666, 0.0005952380952380953, 1.1022927689594357e-05, 1.252605419272086e-07, 9.635426302092969e-10, 5.353014612273871e-12, 2.2491658034764165e-14) : horner(r48, 0.16666666666666666, 0.016666666666666666, 0.0005952380952380953, 1.1022927689594357e-05);
      const auto r54 = r52 * r53;
      const auto r55 = math::where(r32, r54, k[6]);
      const auto r56 = r55 * r25;
      const auto r57 = k[12] * r56;
      const auto r58 = r51 + r57;
      const auto r59 = r58 * r8;
      const auto r60 = math::where(r7, r59, k[6]);
      const auto r61 = r60 * r10;
      const auto r62 = math::where(r7, k[6], r59);
      const auto r63 = r62 * r13;
      const auto r64 = k[13] * r15;
      const auto r65 = r64 * r18;
      const auto r66 = r63 * r65;
      const auto r67 = math::where(r7, k[6], r66);
      const auto r68 = r60 * r4;
      const auto r69 = is_double<S> ? horner(r9, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(r9, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
      const auto r70 = r68 * r69;
      const auto r71 = math::where(r7, r70, k[6]);
      const auto r72 = r67 + r71;
      const auto r73 = r72 * r4;
      const auto r74 = k[12] * r73;
      const auto r75 = r61 + r74;
      const auto r76 = k[0] * r75;
      const auto r77 = k[14] * r75;
      const auto r78 = r58 * r24;
      at.store(0, r76);
      at.store(1, r77);
      at.store(2, r78);
    }, s0, s3, s4, splat<S>(0.25), s8, s9, splat<S>(0.0), s11, s10, splat<S>(1.0), s12, s13, s14, splat<S>(0.7213475204444817), s15);
    rows.result(0, s22);
    rows.result(1, s32);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 4
struct linear_start {
  // row_in: x
  // scalar_in: c, margin0
  // row_out: result0
  // scalar_out: result1
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    S sums9[1] = {};
    rows.sum(sums9, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s5 = s2 * sums9[0];
    const auto s6 = splat<S>(1.0) - s5;
    const auto s7 = s6 < s3;
    const auto s8 = s6 < s4;
    const auto s9 = math::where(s8, splat<S>(NAN), s3);
    const auto s10 = math::where(s7, s9, s6);
    const auto s11 = sums9[0] / s10;
    const auto s12 = s2 * s11;
    const auto s13 = s12 < splat<S>(0.25);
    const auto s14 = math::where(s13, s12, splat<S>(0.0));
    const auto s15 = is_double<S> ? horner(s14, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s14, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s16 = math::where(s13, splat<S>(1.0), s12);
    const auto s17 = math::sqrt(s16);
    const auto s18 = splat<S>(1.0) + s16;
    const auto s19 = math::sqrt(s18);
    const auto s20 = s17 + s19;
    const auto s21 = math::log(s20);
    const auto s22 = splat<S>(1.0) / s17;
    const auto s23 = s21 * s22;
    const auto s24 = math::where(s13, s15, s23);
    const auto s25 = math::sqrt(s10);
    const auto s26 = s24 / s25;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      at.store(0, r0);
    });
    rows.result(0, s26);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 4
struct linear_start_backward {
  // row_in: x, grad_result0
  // scalar_in: c, margin0, grad_result1
  // row_out: grad_x
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    const auto s5 = rows.scalar(2);
    S sums11[1] = {};
    rows.sum(sums11, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s6 = s2 * sums11[0];
    const auto s7 = splat<S>(1.0) - s6;
    const auto s8 = s7 < s3;
    const auto s9 = s7 < s4;
    const auto s10 = math::where(s9, splat<S>(NAN), s3);
    const auto s11 = math::where(s8, s10, s7);
    const auto s12 = sums11[0] / s11;
    const auto s13 = s2 * s12;
    const auto s14 = s13 < splat<S>(0.25);
    const auto s15 = math::sqrt(s11);
    const auto s16 = splat<S>(1.0) / s15;
    const auto s17 = s5 * s16;
    const auto s18 = math::where(s14, splat<S>(0.0), s17);
    const auto s19 = math::where(s14, splat<S>(1.0), s13);
    const auto s20 = math::sqrt(s19);
    const auto s21 = splat<S>(1.0) / s20;
    const auto s22 = s18 * s21;
    const auto s23 = splat<S>(1.0) + s19;
    const auto s24 = math::sqrt(s23);
    const auto s25 = s20 + s24;
    const auto s26 = splat<S>(1.0) / s25;
    const auto s27 = s22 * s26;
    const auto s28 = splat<S>(0.5) / s24;
    const auto s29 = s27 * s28;
    const auto s30 = math::log(s25);
    const auto s31 = s18 * s30;
    const auto s32 = s21 * s21;
    const auto s33 = -s32;
    const auto s34 = s31 * s33;
    const auto s35 = s34 + s27;
    const auto s36 = splat<S>(0.5) / s20;
    const auto s37 = s35 * s36;
    const auto s38 = s29 + s37;
    const auto s39 = math::where(s14, splat<S>(0.0), s38);
    const auto s40 = math::where(s14, s17, splat<S>(0.0));
    const auto s41 = math::where(s14, s13, splat<S>(0.0));
    const auto s42 = is_double<S> ? horner(s41, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s41, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s43 = s40 * s42;
    const auto s44 = math::where(s14, s43, splat<S>(0.0));
    const auto s45 = s39 + s44;
    const auto s46 = s45 * s2;
    const auto s47 = splat<S>(1.0) / s11;
    const auto s48 = s46 * s47;
    const auto s49 = is_double<S> ? horner(s41, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s41, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s50 = s30 * s21;
    const auto s51 = math::where(s14, s49, s50);
    const auto s52 = s51 / s15;
    const auto s53 = s52 * s16;
    const auto s54 = -s53;
    const auto s55 = s5 * s54;
    const auto s56 = splat<S>(0.5) / s15;
    const auto s57 = s55 * s56;
    const auto s58 = s12 * s47;
    const auto s59 = -s58;
    const auto s60 = s46 * s59;
    const auto s61 = s57 + s60;
    const auto s62 = -s61;
    const auto s63 = s62 * s2;
    const auto s64 = s48 + s63;
    const auto s65 = s64 + s64;
    const auto s66 = s45 * s12;
    const auto s67 = s62 * sums11[0];
    const auto s68 = s66 + s67;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = k[0] * r1;
      const auto r3 = r0 + r2;
      at.store(0, r3);
    }, s65);
    rows.result(0, s68);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct linear_end {
  // row_in: product
  // scalar_in: factor, c, margin0
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(2);
    const auto s1 = splat<S>(1.0) - s0;
    const auto s2 = rows.scalar(1);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(0);
    const auto s6 = s4 <= splat<S>(0.0);
    const auto s7 = by_precision<S>(30.0, 300.0);
    const auto s8 = by_precision<S>(1e+30, 1e+290);
    const auto s9 = by_precision<S>(1e-37, 1e-307);
    S sums16[1] = {};
    rows.sum(sums16, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s5);
    const auto s10 = sums16[0] < splat<S>(1.0);
    const auto s11 = s4 * sums16[0];
    const auto s12 = s11 < splat<S>(0.25);
    const auto s13 = s12 | s6;
    const auto s14 = sums16[0] < splat<S>(INFINITY);
    const auto s15 = s13 & s14;
    const auto s16 = math::where(s15, sums16[0], splat<S>(0.0));
    const auto s17 = s4 * s16;
    const auto s18 = is_double<S> ? horner(s17, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s17, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s19 = math::where(s13, splat<S>(1.0), s4);
    const auto s20 = math::sqrt(s19);
    const auto s21 = s8 < sums16[0];
    const auto s22 = math::where(s10, sums16[0], splat<S>(0.0));
    S sums30[1] = {};
    if (rows.any(s21)) rows.sum(sums30, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = math::abs(r1);
      at.add(0, r2);
    }, s5);
    const auto s23 = sums30[0] + s9;
    const auto s24 = math::where(s21, s23, splat<S>(1.0));
    S sums33[1] = {};
    if (rows.any(s21)) rows.sum(sums33, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = r1 / k[1];
      const auto r3 = r2 * r2;
      at.add(0, r3);
    }, s5, s23);
    const auto s25 = math::where(s21, sums33[0], sums16[0]);
    const auto s26 = s25 <= splat<S>(0.0);
    const auto s27 = math::where(s26, splat<S>(1.0), s25);
    const auto s28 = math::sqrt(s27);
    const auto s29 = math::where(s26, splat<S>(0.0), s28);
    const auto s30 = s24 * s29;
    const auto s31 = math::where(s13, splat<S>(1.0), s30);
    const auto s32 = s20 * s31;
    const auto s33 = s7 < s32;
    const auto s34 = math::where(s33, s7, s32);
    const auto s35 = splat<S>(-2.0) * s34;
    const auto s36 = math::exp(s35);
    const auto s37 = splat<S>(1.0) - s36;
    const auto s38 = splat<S>(1.0) + s36;
    const auto s39 = splat<S>(1.0) / s38;
    const auto s40 = s37 * s39;
    const auto s41 = s40 / s32;
    const auto s42 = math::where(s13, s18, s41);
    const auto s43 = s42 * s42;
    const auto s44 = s43 * s22;
    const auto s45 = s42 * s30;
    const auto s46 = s45 * s45;
    const auto s47 = math::where(s10, s44, s46);
    const auto s48 = s4 * s47;
    const auto s49 = s48 < s1;
    const auto s50 = math::where(s49, s1, s48);
    const auto s51 = s1 / s50;
    const auto s52 = math::sqrt(s51);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[2] * r0;
      const auto r2 = k[1] * r1;
      const auto r3 = k[0] * r2;
      at.store(0, r3);
    }, s52, s42, s5);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct linear_end_backward {
  // row_in: product, grad_result0
  // scalar_in: factor, c, margin0
  // row_out: grad_product
  // scalar_out: grad_factor, grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(0);
    const auto s4 = s2 <= splat<S>(0.0);
    const auto s5 = by_precision<S>(30.0, 300.0);
    const auto s6 = by_precision<S>(1e+30, 1e+290);
    const auto s7 = by_precision<S>(1e-37, 1e-307);
    S sums15[3] = {};
    rows.sum(sums15, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = r1 * r1;
      const auto r3 = at.load(1);
      const auto r4 = r3 * r0;
      const auto r5 = r0 * r0;
      at.add(0, r2);
      at.add(1, r4);
      at.add(2, r5);
    }, s3);
    const auto s8 = s2 * sums15[0];
    const auto s9 = s8 < splat<S>(0.25);
    const auto s10 = s9 | s4;
    const auto s11 = sums15[0] < splat<S>(INFINITY);
    const auto s12 = s10 & s11;
    const auto s13 = math::where(s12, sums15[0], splat<S>(0.0));
    const auto s14 = s2 * s13;
    const auto s15 = is_double<S> ? horner(s14, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s14, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s16 = math::where(s10, splat<S>(1.0), s2);
    const auto s17 = math::sqrt(s16);
    const auto s18 = s6 < sums15[0];
    const auto s19 = s3 * sums15[1];
    const auto s20 = math::where(s10, splat<S>(0.0), s19);
    const auto s21 = math::where(s10, s19, splat<S>(0.0));
    const auto s22 = is_double<S> ? horner(s14, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688, -0.002152162028191972, 0.0009691537956929451, -0.00043206156271648514, 0.00019102686083194756, -8.38719598035206e-05, 3.6606796118070564e-05, -1.589590248015698e-05, 6.871857725238089e-06, -2.9591252238071803e-06, 1.2698346503521743e-06) : horner(s14, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688);
    const auto s23 = s21 * s22;
    const auto s24 = s23 * s2;
    const auto s25 = math::where(s12, s24, splat<S>(0.0));
    const auto s26 = splat<S>(0.5) / s17;
    const auto s27 = s23 * s13;
    S sums36[1] = {};
    if (rows.any(s18)) rows.sum(sums36, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = math::abs(r1);
      at.add(0, r2);
    }, s3);
    const auto s28 = sums36[0] + s7;
    const auto s29 = math::where(s18, s28, splat<S>(1.0));
    const auto s30 = s3 / s28;
    const auto s31 = splat<S>(1.0) / s28;
    S sums41[1] = {};
    if (rows.any(s18)) rows.sum(sums41, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = r1 / k[1];
      const auto r3 = r2 * r2;
      at.add(0, r3);
    }, s3, s28);
    const auto s32 = math::where(s18, sums41[0], sums15[0]);
    const auto s33 = s32 <= splat<S>(0.0);
    const auto s34 = math::where(s33, splat<S>(1.0), s32);
    const auto s35 = math::sqrt(s34);
    const auto s36 = math::where(s33, splat<S>(0.0), s35);
    const auto s37 = s29 * s36;
    const auto s38 = math::where(s10, splat<S>(1.0), s37);
    const auto s39 = s17 * s38;
    const auto s40 = s5 < s39;
    const auto s41 = math::where(s40, s5, s39);
    const auto s42 = splat<S>(-2.0) * s41;
    const auto s43 = math::exp(s42);
    const auto s44 = splat<S>(1.0) - s43;
    const auto s45 = splat<S>(1.0) + s43;
    const auto s46 = splat<S>(1.0) / s45;
    const auto s47 = s44 * s46;
    const auto s48 = s47 / s39;
    const auto s49 = math::where(s10, s15, s48);
    const auto s50 = s49 * s3;
    const auto s51 = splat<S>(1.0) / s39;
    const auto s52 = s48 * s51;
    const auto s53 = -s52;
    const auto s54 = s20 * s53;
    const auto s55 = s20 * s51;
    const auto s56 = s55 * s44;
    const auto s57 = s46 * s46;
    const auto s58 = -s57;
    const auto s59 = s56 * s58;
    const auto s60 = s55 * s46;
    const auto s61 = -s60;
    const auto s62 = s59 + s61;
    const auto s63 = s62 * s43;
    const auto s64 = s63 * splat<S>(-2.0);
    const auto s65 = math::where(s40, splat<S>(0.0), s64);
    const auto s66 = s54 + s65;
    const auto s67 = s66 * s17;
    const auto s68 = math::where(s10, splat<S>(0.0), s67);
    const auto s69 = s68 * s29;
    const auto s70 = math::where(s33, splat<S>(0.0), s69);
    const auto s71 = splat<S>(0.5) / s35;
    const auto s72 = s70 * s71;
    const auto s73 = math::where(s33, splat<S>(0.0), s72);
    const auto s74 = math::where(s18, s73, splat<S>(0.0));
    const auto s75 = s74 * s30;
    const auto s76 = s75 + s75;
    const auto s77 = s76 * s31;
    const auto s78 = math::where(s18, splat<S>(0.0), s73);
    const auto s79 = s78 + s25;
    const auto s80 = s79 * s3;
    const auto s81 = s77 + s80;
    const auto s82 = s81 + s80;
    const auto s83 = s82 * s3;
    const auto s84 = s49 * sums15[1];
    const auto s85 = s82 * sums15[2];
    const auto s86 = s84 + s85;
    const auto s87 = s66 * s38;
    const auto s88 = s87 * s26;
    const auto s89 = math::where(s10, splat<S>(0.0), s88);
    const auto s90 = s89 + s27;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      at.store(0, r4);
    }, s50, s83);
    rows.result(0, s86);
    rows.result(1, s90);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct linear_end_with_bias {
  // row_in: product, bias
  // scalar_in: factor, c, margin0, margin1
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(3);
    const auto s1 = splat<S>(1.0) - s0;
    const auto s2 = rows.scalar(1);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(0);
    const auto s6 = s4 <= splat<S>(0.0);
    const auto s7 = by_precision<S>(30.0, 300.0);
    const auto s8 = by_precision<S>(1e+30, 1e+290);
    const auto s9 = by_precision<S>(1e-37, 1e-307);
    const auto s10 = rows.scalar(2);
    const auto s11 = -s10;
    const auto s12 = splat<S>(2.0) * s0;
    S sums24[2] = {};
    rows.sum(sums24, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = r1 * r1;
      const auto r3 = at.load(1);
      const auto r4 = r3 * r3;
      at.add(0, r2);
      at.add(1, r4);
    }, s5);
    const auto s13 = s4 * sums24[0];
    const auto s14 = s13 < splat<S>(0.25);
    const auto s15 = s14 | s6;
    const auto s16 = sums24[0] < splat<S>(INFINITY);
    const auto s17 = s15 & s16;
    const auto s18 = math::where(s17, sums24[0], splat<S>(0.0));
    const auto s19 = s4 * s18;
    const auto s20 = is_double<S> ? horner(s19, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s19, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s21 = s19 * s20;
    const auto s22 = s21 * s20;
    const auto s23 = splat<S>(1.0) - s22;
    const auto s24 = math::where(s15, splat<S>(1.0), s4);
    const auto s25 = math::sqrt(s24);
    const auto s26 = s8 < sums24[0];
    const auto s27 = s4 * sums24[1];
    const auto s28 = splat<S>(1.0) - s27;
    const auto s29 = s28 < s10;
    const auto s30 = s28 < s11;
    const auto s31 = math::where(s30, splat<S>(NAN), s10);
    const auto s32 = math::where(s29, s31, s28);
    const auto s33 = s32 < splat<S>(0.5);
    const auto s34 = splat<S>(1.0) - s32;
    const auto s35 = math::where(s33, s34, s27);
    const auto s36 = sums24[0] < splat<S>(1.0);
    const auto s37 = math::where(s36, sums24[0], splat<S>(0.0));
    const auto s38 = s32 - s28;
    const auto s39 = splat<S>(1.52587890625e-05) < s38;
    const auto s40 = !s39;
    S sums53[1] = {};
    if (rows.any(s26)) rows.sum(sums53, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = math::abs(r1);
      at.add(0, r2);
    }, s5);
    const auto s41 = sums53[0] + s9;
    const auto s42 = math::where(s26, s41, splat<S>(1.0));
    S sums56[1] = {};
    if (rows.any(s26)) rows.sum(sums56, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = r1 / k[1];
      const auto r3 = r2 * r2;
      at.add(0, r3);
    }, s5, s41);
    const auto s43 = math::where(s26, sums56[0], sums24[0]);
    const auto s44 = s43 <= splat<S>(0.0);
    const auto s45 = math::where(s44, splat<S>(1.0), s43);
    const auto s46 = math::sqrt(s45);
    const auto s47 = math::where(s44, splat<S>(0.0), s46);
    const auto s48 = s42 * s47;
    const auto s49 = math::where(s15, splat<S>(1.0), s48);
    const auto s50 = s25 * s49;
    const auto s51 = s7 < s50;
    const auto s52 = math::where(s51, s7, s50);
    const auto s53 = splat<S>(-2.0) * s52;
    const auto s54 = math::exp(s53);
    const auto s55 = splat<S>(4.0) * s54;
    const auto s56 = splat<S>(1.0) + s54;
    const auto s57 = splat<S>(1.0) / s56;
    const auto s58 = s55 * s57;
    const auto s59 = s58 * s57;
    const auto s60 = math::where(s15, s23, s59);
    const auto s61 = s60 * s32;
    const auto s62 = splat<S>(1.0) - s54;
    const auto s63 = s62 * s57;
    const auto s64 = s63 / s50;
    const auto s65 = math::where(s15, s20, s64);
    const auto s66 = s65 * s65;
    const auto s67 = s66 * s37;
    const auto s68 = s65 * s48;
    const auto s69 = s68 * s68;
    const auto s70 = math::where(s36, s67, s69);
    const auto s71 = s4 * s70;
    const auto s72 = splat<S>(1.0) - s71;
    const auto s73 = s60 - s72;
    const auto s74 = splat<S>(1.52587890625e-05) < s73;
    const auto s75 = !s74;
    S sums90[1] = {};
    rows.sum(sums90, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[1] * r0;
      const auto r2 = k[0] * r1;
      const auto r3 = at.load(1);
      const auto r4 = r2 + r3;
      const auto r5 = r4 * r4;
      at.add(0, r5);
    }, s65, s5);
    const auto s76 = s4 * sums90[0];
    const auto s77 = s61 + s76;
    const auto s78 = s60 / s77;
    const auto s79 = s78 * s35;
    const auto s80 = splat<S>(1.0) + s79;
    const auto s81 = s78 * s32;
    const auto s82 = s12 < s81;
    const auto s83 = s81 * s60;
    const auto s84 = splat<S>(0.0001220703125) < s83;
    const auto s85 = s82 & s84;
    const auto s86 = s85 & s75;
    const auto s87 = s81 * s32;
    const auto s88 = splat<S>(0.0001220703125) < s87;
    const auto s89 = s86 & s88;
    const auto s90 = s89 & s40;
    const auto s91 = !s90;
    S sums107[1] = {};
    if (rows.any(s91)) rows.sum(sums107, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[2] * r0;
      const auto r2 = k[1] * r1;
      const auto r3 = k[0] * r2;
      const auto r4 = at.load(1);
      const auto r5 = k[3] * r4;
      const auto r6 = r3 + r5;
      const auto r7 = r6 * r6;
      at.add(0, r7);
    }, s80, s65, s5, s78);
    const auto s92 = s4 * sums107[0];
    const auto s93 = s92 < s1;
    const auto s94 = math::where(s93, s1, s92);
    const auto s95 = s1 / s94;
    const auto s96 = math::sqrt(s95);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[3] * r0;
      const auto r2 = k[2] * r1;
      const auto r3 = k[1] * r2;
      const auto r4 = at.load(1);
      const auto r5 = k[4] * r4;
      const auto r6 = r3 + r5;
      const auto r7 = k[0] * r6;
      at.store(0, r7);
    }, s96, s80, s65, s5, s78);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct linear_end_with_bias_backward {
  // row_in: product, bias, grad_result0
  // scalar_in: factor, c, margin0, margin1
  // row_out: grad_product, grad_bias
  // scalar_out: grad_factor, grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(0);
    const auto s4 = s2 <= splat<S>(0.0);
    const auto s5 = by_precision<S>(30.0, 300.0);
    const auto s6 = by_precision<S>(1e+30, 1e+290);
    const auto s7 = by_precision<S>(1e-37, 1e-307);
    const auto s8 = rows.scalar(2);
    const auto s9 = -s8;
    S sums19[6] = {};
    rows.sum(sums19, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = r1 * r1;
      const auto r3 = at.load(1);
      const auto r4 = r3 * r3;
      const auto r5 = at.load(2);
      const auto r6 = r5 * r3;
      const auto r7 = r5 * r0;
      const auto r8 = r3 * r0;
      const auto r9 = r0 * r0;
      at.add(0, r2);
      at.add(1, r4);
      at.add(2, r6);
      at.add(3, r7);
      at.add(4, r8);
      at.add(5, r9);
    }, s3);
    const auto s10 = s2 * sums19[0];
    const auto s11 = s10 < splat<S>(0.25);
    const auto s12 = s11 | s4;
    const auto s13 = sums19[0] < splat<S>(INFINITY);
    const auto s14 = s12 & s13;
    const auto s15 = math::where(s14, sums19[0], splat<S>(0.0));
    const auto s16 = s2 * s15;
    const auto s17 = is_double<S> ? horner(s16, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s16, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s18 = s16 * s17;
    const auto s19 = s18 * s17;
    const auto s20 = splat<S>(1.0) - s19;
    const auto s21 = math::where(s12, splat<S>(1.0), s2);
    const auto s22 = math::sqrt(s21);
    const auto s23 = s6 < sums19[0];
    const auto s24 = s2 * sums19[1];
    const auto s25 = splat<S>(1.0) - s24;
    const auto s26 = s25 < s8;
    const auto s27 = s25 < s9;
    const auto s28 = math::where(s27, splat<S>(NAN), s8);
    const auto s29 = math::where(s26, s28, s25);
    const auto s30 = s29 < splat<S>(0.5);
    const auto s31 = splat<S>(1.0) - s29;
    const auto s32 = math::where(s30, s31, s24);
    const auto s33 = sums19[0] < splat<S>(1.0);
    const auto s34 = math::where(s33, sums19[0], splat<S>(0.0));
    const auto s35 = is_double<S> ? horner(s16, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688, -0.002152162028191972, 0.0009691537956929451, -0.00043206156271648514, 0.00019102686083194756, -8.38719598035206e-05, 3.6606796118070564e-05, -1.589590248015698e-05, 6.871857725238089e-06, -2.9591252238071803e-06, 1.2698346503521743e-06) : horner(s16, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688);
    const auto s36 = splat<S>(0.5) / s22;
    S sums47[1] = {};
    if (rows.any(s23)) rows.sum(sums47, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = math::abs(r1);
      at.add(0, r2);
    }, s3);
    const auto s37 = sums47[0] + s7;
    const auto s38 = math::where(s23, s37, splat<S>(1.0));
    const auto s39 = s3 / s37;
    const auto s40 = splat<S>(1.0) / s37;
    S sums52[1] = {};
    if (rows.any(s23)) rows.sum(sums52, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = r1 / k[1];
      const auto r3 = r2 * r2;
      at.add(0, r3);
    }, s3, s37);
    const auto s41 = math::where(s23, sums52[0], sums19[0]);
    const auto s42 = s41 <= splat<S>(0.0);
    const auto s43 = math::where(s42, splat<S>(1.0), s41);
    const auto s44 = math::sqrt(s43);
    const auto s45 = math::where(s42, splat<S>(0.0), s44);
    const auto s46 = s38 * s45;
    const auto s47 = math::where(s12, splat<S>(1.0), s46);
    const auto s48 = s22 * s47;
    const auto s49 = s5 < s48;
    const auto s50 = math::where(s49, s5, s48);
    const auto s51 = splat<S>(-2.0) * s50;
    const auto s52 = math::exp(s51);
    const auto s53 = splat<S>(4.0) * s52;
    const auto s54 = splat<S>(1.0) + s52;
    const auto s55 = splat<S>(1.0) / s54;
    const auto s56 = s53 * s55;
    const auto s57 = s56 * s55;
    const auto s58 = math::where(s12, s20, s57);
    const auto s59 = s58 * s29;
    const auto s60 = splat<S>(1.0) - s52;
    const auto s61 = s60 * s55;
    const auto s62 = s61 / s48;
    const auto s63 = math::where(s12, s17, s62);
    const auto s64 = s63 * s3;
    const auto s65 = s64 * sums19[3];
    const auto s66 = s65 * s32;
    const auto s67 = sums19[2] + s66;
    const auto s68 = s63 * s46;
    const auto s69 = splat<S>(1.0) / s48;
    const auto s70 = s62 * s69;
    const auto s71 = -s70;
    const auto s72 = s55 * s55;
    const auto s73 = -s72;
    const auto s74 = splat<S>(0.5) / s44;
    const auto s75 = s63 * s63;
    const auto s76 = s75 * s34;
    const auto s77 = s68 * s68;
    const auto s78 = math::where(s33, s76, s77);
    const auto s79 = s78 * s32;
    S sums92[2] = {};
    rows.sum(sums92, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[1] * r0;
      const auto r2 = k[0] * r1;
      const auto r3 = at.load(1);
      const auto r4 = r2 + r3;
      const auto r5 = r4 * r4;
      const auto r6 = r2 * r3;
      at.add(0, r5);
      at.add(1, r6);
    }, s63, s3);
    const auto s80 = s2 * sums92[0];
    const auto s81 = s59 + s80;
    const auto s82 = s58 / s81;
    const auto s83 = s82 * s32;
    const auto s84 = splat<S>(1.0) + s83;
    const auto s85 = s84 * s63;
    const auto s86 = s85 * s3;
    const auto s87 = splat<S>(1.0) / s81;
    const auto s88 = s82 * s87;
    const auto s89 = -s88;
    const auto s90 = s67 * s89;
    const auto s91 = s90 * s2;
    const auto s92 = s91 * splat<S>(2.0);
    const auto s93 = s92 * s63;
    const auto s94 = s93 * s3;
    const auto s95 = s91 * s32;
    const auto s96 = math::where(s33, splat<S>(0.0), s95);
    const auto s97 = s96 * s68;
    const auto s98 = s97 + s97;
    const auto s99 = s98 * s63;
    const auto s100 = s98 * s46;
    const auto s101 = math::where(s33, s95, splat<S>(0.0));
    const auto s102 = s101 * s34;
    const auto s103 = s102 * s63;
    const auto s104 = s100 + s103;
    const auto s105 = s104 + s103;
    const auto s106 = s84 * s3;
    const auto s107 = s106 * sums19[3];
    const auto s108 = s105 + s107;
    const auto s109 = s92 * s3;
    const auto s110 = s109 * sums19[4];
    const auto s111 = s108 + s110;
    const auto s112 = math::where(s12, splat<S>(0.0), s111);
    const auto s113 = s112 * s71;
    const auto s114 = s112 * s69;
    const auto s115 = s114 * s55;
    const auto s116 = -s115;
    const auto s117 = s114 * s60;
    const auto s118 = s67 * s87;
    const auto s119 = math::where(s12, splat<S>(0.0), s118);
    const auto s120 = s119 * s56;
    const auto s121 = s117 + s120;
    const auto s122 = s119 * s55;
    const auto s123 = s122 * s53;
    const auto s124 = s121 + s123;
    const auto s125 = s124 * s73;
    const auto s126 = s116 + s125;
    const auto s127 = s122 * s55;
    const auto s128 = s127 * splat<S>(4.0);
    const auto s129 = s126 + s128;
    const auto s130 = s129 * s52;
    const auto s131 = s130 * splat<S>(-2.0);
    const auto s132 = math::where(s49, splat<S>(0.0), s131);
    const auto s133 = s113 + s132;
    const auto s134 = s133 * s22;
    const auto s135 = math::where(s12, splat<S>(0.0), s134);
    const auto s136 = s99 + s135;
    const auto s137 = s136 * s38;
    const auto s138 = math::where(s42, splat<S>(0.0), s137);
    const auto s139 = s138 * s74;
    const auto s140 = math::where(s42, splat<S>(0.0), s139);
    const auto s141 = math::where(s23, s140, splat<S>(0.0));
    const auto s142 = s141 * s39;
    const auto s143 = s142 + s142;
    const auto s144 = s143 * s40;
    const auto s145 = s101 * s75;
    const auto s146 = math::where(s33, s145, splat<S>(0.0));
    const auto s147 = math::where(s23, splat<S>(0.0), s140);
    const auto s148 = s146 + s147;
    const auto s149 = math::where(s12, s118, splat<S>(0.0));
    const auto s150 = -s149;
    const auto s151 = s150 * s17;
    const auto s152 = s151 * s17;
    const auto s153 = math::where(s12, s111, splat<S>(0.0));
    const auto s154 = s150 * s18;
    const auto s155 = s153 + s154;
    const auto s156 = s151 * s16;
    const auto s157 = s155 + s156;
    const auto s158 = s157 * s35;
    const auto s159 = s152 + s158;
    const auto s160 = s159 * s2;
    const auto s161 = math::where(s14, s160, splat<S>(0.0));
    const auto s162 = s148 + s161;
    const auto s163 = s162 * s3;
    const auto s164 = s144 + s163;
    const auto s165 = s164 + s163;
    const auto s166 = s165 * s3;
    const auto s167 = s85 * sums19[3];
    const auto s168 = s93 * sums19[4];
    const auto s169 = s167 + s168;
    const auto s170 = s165 * sums19[5];
    const auto s171 = s169 + s170;
    const auto s172 = s92 * s64;
    const auto s173 = s65 * s82;
    const auto s174 = s91 * s78;
    const auto s175 = s173 + s174;
    const auto s176 = math::where(s30, splat<S>(0.0), s175);
    const auto s177 = math::where(s30, s175, splat<S>(0.0));
    const auto s178 = s176 + s177;
    const auto s179 = s178 * s2;
    const auto s180 = s179 + s179;
    const auto s181 = splat<S>(2.0) * sums92[1];
    const auto s182 = s181 + s79;
    const auto s183 = s90 * s182;
    const auto s184 = s178 * sums19[1];
    const auto s185 = s183 + s184;
    const auto s186 = s133 * s47;
    const auto s187 = s186 * s36;
    const auto s188 = math::where(s12, splat<S>(0.0), s187);
    const auto s189 = s185 + s188;
    const auto s190 = s159 * s15;
    const auto s191 = s189 + s190;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(1);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = at.load(0);
      const auto r6 = k[2] * r5;
      const auto r7 = r4 + r6;
      const auto r8 = k[3] * r0;
      const auto r9 = k[4] * r5;
      const auto r10 = r8 + r9;
      const auto r11 = k[5] * r2;
      const auto r12 = r10 + r11;
      at.store(0, r7);
      at.store(1, r12);
    }, s86, s94, s166, s82, s172, s180);
    rows.result(0, s171);
    rows.result(1, s191);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct lambda_x {
  // row_in: x
  // scalar_in: c, margin0
  // scalar_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    S sums9[1] = {};
    rows.sum(sums9, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s5 = s2 * sums9[0];
    const auto s6 = splat<S>(1.0) - s5;
    const auto s7 = s6 < s3;
    const auto s8 = s6 < s4;
    const auto s9 = math::where(s8, splat<S>(NAN), s3);
    const auto s10 = math::where(s7, s9, s6);
    const auto s11 = splat<S>(2.0) / s10;
    rows.result(0, s11);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct lambda_x_backward {
  // row_in: x
  // scalar_in: c, margin0, grad_result0
  // row_out: grad_x
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(2);
    const auto s1 = rows.scalar(0);
    const auto s2 = s1 < splat<S>(0.0);
    const auto s3 = math::where(s2, splat<S>(NAN), s1);
    const auto s4 = rows.scalar(1);
    const auto s5 = -s4;
    S sums10[1] = {};
    rows.sum(sums10, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s6 = s3 * sums10[0];
    const auto s7 = splat<S>(1.0) - s6;
    const auto s8 = s7 < s4;
    const auto s9 = s7 < s5;
    const auto s10 = math::where(s9, splat<S>(NAN), s4);
    const auto s11 = math::where(s8, s10, s7);
    const auto s12 = splat<S>(2.0) / s11;
    const auto s13 = splat<S>(1.0) / s11;
    const auto s14 = s12 * s13;
    const auto s15 = -s14;
    const auto s16 = s0 * s15;
    const auto s17 = -s16;
    const auto s18 = s17 * s3;
    const auto s19 = s18 + s18;
    const auto s20 = s17 * sums10[0];
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      at.store(0, r1);
    }, s19);
    rows.result(0, s20);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct inner {
  // row_in: x, u, v
  // scalar_in: c, margin0
  // scalar_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    S sums9[2] = {};
    rows.sum(sums9, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(2);
      const auto r2 = r0 * r1;
      const auto r3 = at.load(0);
      const auto r4 = r3 * r3;
      at.add(0, r2);
      at.add(1, r4);
    });
    const auto s5 = splat<S>(4.0) * sums9[0];
    const auto s6 = s2 * sums9[1];
    const auto s7 = splat<S>(1.0) - s6;
    const auto s8 = s7 < s3;
    const auto s9 = s7 < s4;
    const auto s10 = math::where(s9, splat<S>(NAN), s3);
    const auto s11 = math::where(s8, s10, s7);
    const auto s12 = s11 * s11;
    const auto s13 = s5 / s12;
    rows.result(0, s13);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct inner_backward {
  // row_in: x, u, v
  // scalar_in: c, margin0, grad_result0
  // row_out: grad_x, grad_u, grad_v
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(2);
    const auto s1 = rows.scalar(0);
    const auto s2 = s1 < splat<S>(0.0);
    const auto s3 = math::where(s2, splat<S>(NAN), s1);
    const auto s4 = rows.scalar(1);
    const auto s5 = -s4;
    S sums10[2] = {};
    rows.sum(sums10, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(2);
      const auto r2 = r0 * r1;
      const auto r3 = at.load(0);
      const auto r4 = r3 * r3;
      at.add(0, r2);
      at.add(1, r4);
    });
    const auto s6 = splat<S>(4.0) * sums10[0];
    const auto s7 = s3 * sums10[1];
    const auto s8 = splat<S>(1.0) - s7;
    const auto s9 = s8 < s4;
    const auto s10 = s8 < s5;
    const auto s11 = math::where(s10, splat<S>(NAN), s4);
    const auto s12 = math::where(s9, s11, s8);
    const auto s13 = s12 * s12;
    const auto s14 = s6 / s13;
    const auto s15 = splat<S>(1.0) / s13;
    const auto s16 = s14 * s15;
    const auto s17 = -s16;
    const auto s18 = s0 * s17;
    const auto s19 = s18 * s12;
    const auto s20 = s19 + s19;
    const auto s21 = -s20;
    const auto s22 = s21 * s3;
    const auto s23 = s22 + s22;
    const auto s24 = s0 * s15;
    const auto s25 = s24 * splat<S>(4.0);
    const auto s26 = s21 * sums10[1];
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(2);
      const auto r3 = k[1] * r2;
      const auto r4 = at.load(1);
      const auto r5 = k[1] * r4;
      at.store(0, r1);
      at.store(1, r3);
      at.store(2, r5);
    }, s23, s25);
    rows.result(0, s26);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 0
struct norm {
  // row_in: x, u
  // scalar_in: c, margin0
  // scalar_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = by_precision<S>(1e-30, 1e-290);
    const auto s1 = by_precision<S>(1e+30, 1e+290);
    const auto s2 = by_precision<S>(1e-37, 1e-307);
    const auto s3 = rows.scalar(0);
    const auto s4 = s3 < splat<S>(0.0);
    const auto s5 = math::where(s4, splat<S>(NAN), s3);
    const auto s6 = rows.scalar(1);
    const auto s7 = -s6;
    S sums12[2] = {};
    rows.sum(sums12, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(0);
      const auto r3 = r2 * r2;
      at.add(0, r1);
      at.add(1, r3);
    });
    const auto s8 = sums12[0] < s0;
    const auto s9 = s1 < sums12[0];
    const auto s10 = s8 | s9;
    const auto s11 = s5 * sums12[1];
    const auto s12 = splat<S>(1.0) - s11;
    const auto s13 = s12 < s6;
    const auto s14 = s12 < s7;
    const auto s15 = math::where(s14, splat<S>(NAN), s6);
    const auto s16 = math::where(s13, s15, s12);
    S sums22[1] = {};
    if (rows.any(s10)) rows.sum(sums22, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = math::abs(r0);
      at.add(0, r1);
    });
    const auto s17 = sums22[0] + s2;
    const auto s18 = math::where(s10, s17, splat<S>(1.0));
    S sums25[1] = {};
    if (rows.any(s10)) rows.sum(sums25, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = r0 / k[0];
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s17);
    const auto s19 = math::where(s10, sums25[0], sums12[0]);
    const auto s20 = s19 <= splat<S>(0.0);
    const auto s21 = math::where(s20, splat<S>(1.0), s19);
    const auto s22 = math::sqrt(s21);
    const auto s23 = math::where(s20, splat<S>(0.0), s22);
    const auto s24 = s18 * s23;
    const auto s25 = splat<S>(2.0) * s24;
    const auto s26 = s25 / s16;
    rows.result(0, s26);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 0
struct norm_backward {
  // row_in: x, u
  // scalar_in: c, margin0, grad_result0
  // row_out: grad_x, grad_u
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(2);
    const auto s1 = by_precision<S>(1e-30, 1e-290);
    const auto s2 = by_precision<S>(1e+30, 1e+290);
    const auto s3 = by_precision<S>(1e-37, 1e-307);
    const auto s4 = rows.scalar(0);
    const auto s5 = s4 < splat<S>(0.0);
    const auto s6 = math::where(s5, splat<S>(NAN), s4);
    const auto s7 = rows.scalar(1);
    const auto s8 = -s7;
    S sums14[2] = {};
    rows.sum(sums14, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(0);
      const auto r3 = r2 * r2;
      at.add(0, r1);
      at.add(1, r3);
    });
    const auto s9 = sums14[0] < s1;
    const auto s10 = s2 < sums14[0];
    const auto s11 = s9 | s10;
    const auto s12 = s6 * sums14[1];
    const auto s13 = splat<S>(1.0) - s12;
    const auto s14 = s13 < s7;
    const auto s15 = s13 < s8;
    const auto s16 = math::where(s15, splat<S>(NAN), s7);
    const auto s17 = math::where(s14, s16, s13);
    const auto s18 = splat<S>(1.0) / s17;
    const auto s19 = s0 * s18;
    const auto s20 = s19 * splat<S>(2.0);
    S sums27[1] = {};
    if (rows.any(s11)) rows.sum(sums27, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = math::abs(r0);
      at.add(0, r1);
    });
    const auto s21 = sums27[0] + s3;
    const auto s22 = math::where(s11, s21, splat<S>(1.0));
    const auto s23 = s20 * s22;
    const auto s24 = splat<S>(1.0) / s21;
    S sums32[1] = {};
    if (rows.any(s11)) rows.sum(sums32, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = r0 / k[0];
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s21);
    const auto s25 = math::where(s11, sums32[0], sums14[0]);
    const auto s26 = s25 <= splat<S>(0.0);
    const auto s27 = math::where(s26, splat<S>(1.0), s25);
    const auto s28 = math::sqrt(s27);
    const auto s29 = math::where(s26, splat<S>(0.0), s28);
    const auto s30 = s22 * s29;
    const auto s31 = splat<S>(2.0) * s30;
    const auto s32 = s31 / s17;
    const auto s33 = s32 * s18;
    const auto s34 = -s33;
    const auto s35 = s0 * s34;
    const auto s36 = -s35;
    const auto s37 = s36 * s6;
    const auto s38 = s37 + s37;
    const auto s39 = math::where(s26, splat<S>(0.0), s23);
    const auto s40 = splat<S>(0.5) / s28;
    const auto s41 = s39 * s40;
    const auto s42 = math::where(s26, splat<S>(0.0), s41);
    const auto s43 = math::where(s11, s42, splat<S>(0.0));
    const auto s44 = s43 * s24;
    const auto s45 = s44 + s44;
    const auto s46 = s45 * s24;
    const auto s47 = math::where(s11, splat<S>(0.0), s42);
    const auto s48 = s46 + s47;
    const auto s49 = s48 + s47;
    const auto s50 = s36 * sums14[1];
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(1);
      const auto r3 = k[1] * r2;
      at.store(0, r1);
      at.store(1, r3);
    }, s38, s49);
    rows.result(0, s50);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct scale_tangent {
  // row_in: x, v
  // scalar_in: c, power, margin0
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = rows.scalar(0);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(2);
    const auto s6 = -s5;
    const auto s7 = splat<S>(1.0) < s0;
    S sums12[1] = {};
    rows.sum(sums12, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s8 = s4 * sums12[0];
    const auto s9 = splat<S>(1.0) - s8;
    const auto s10 = s9 < s5;
    const auto s11 = s9 < s6;
    const auto s12 = math::where(s11, splat<S>(NAN), s5);
    const auto s13 = math::where(s10, s12, s9);
    const auto s14 = splat<S>(1.0) / s13;
    const auto s15 = splat<S>(0.25) * s13;
    const auto s16 = s15 * s13;
    const auto s17 = math::where(s7, s16, s13);
    const auto s18 = math::where(s1, s14, s17);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      at.store(0, r1);
    }, s18);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct scale_tangent_backward {
  // row_in: x, v, grad_result0
  // scalar_in: c, power, margin0
  // row_out: grad_x, grad_v
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = splat<S>(1.0) < s0;
    const auto s2 = s0 < splat<S>(0.0);
    const auto s3 = rows.scalar(0);
    const auto s4 = s3 < splat<S>(0.0);
    const auto s5 = math::where(s4, splat<S>(NAN), s3);
    const auto s6 = rows.scalar(2);
    const auto s7 = -s6;
    S sums12[2] = {};
    rows.sum(sums12, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(2);
      const auto r1 = at.load(1);
      const auto r2 = r0 * r1;
      const auto r3 = at.load(0);
      const auto r4 = r3 * r3;
      at.add(0, r2);
      at.add(1, r4);
    });
    const auto s8 = math::where(s2, splat<S>(0.0), sums12[0]);
    const auto s9 = math::where(s1, splat<S>(0.0), s8);
    const auto s10 = math::where(s1, s8, splat<S>(0.0));
    const auto s11 = s5 * sums12[1];
    const auto s12 = splat<S>(1.0) - s11;
    const auto s13 = s12 < s6;
    const auto s14 = s12 < s7;
    const auto s15 = math::where(s14, splat<S>(NAN), s6);
    const auto s16 = math::where(s13, s15, s12);
    const auto s17 = splat<S>(0.25) * s16;
    const auto s18 = s10 * s17;
    const auto s19 = s9 + s18;
    const auto s20 = s10 * s16;
    const auto s21 = s20 * splat<S>(0.25);
    const auto s22 = s19 + s21;
    const auto s23 = math::where(s2, sums12[0], splat<S>(0.0));
    const auto s24 = splat<S>(1.0) / s16;
    const auto s25 = s24 * s24;
    const auto s26 = -s25;
    const auto s27 = s23 * s26;
    const auto s28 = s22 + s27;
    const auto s29 = -s28;
    const auto s30 = s29 * s5;
    const auto s31 = s30 + s30;
    const auto s32 = s17 * s16;
    const auto s33 = math::where(s1, s32, s16);
    const auto s34 = math::where(s2, s24, s33);
    const auto s35 = s29 * sums12[1];
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(2);
      const auto r3 = k[1] * r2;
      at.store(0, r1);
      at.store(1, r3);
    }, s31, s34);
    rows.result(0, s35);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 0
struct ball_radial {
  // row_in: x
  // scalar_in: c, kind, margin0
  // row_out: result0
  // scalar_out: result1, result2, result3, result4, result5
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = s0 - splat<S>(1.0);
    const auto s2 = math::abs(s1);
    const auto s3 = s2 < splat<S>(0.5);
    const auto s4 = rows.scalar(0);
    const auto s5 = s4 < splat<S>(0.0);
    const auto s6 = math::where(s5, splat<S>(NAN), s4);
    const auto s7 = rows.scalar(2);
    const auto s8 = -s7;
    S sums15[1] = {};
    rows.sum(sums15, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s9 = s6 * sums15[0];
    const auto s10 = splat<S>(1.0) - s9;
    const auto s11 = s10 < s7;
    const auto s12 = s10 < s8;
    const auto s13 = math::where(s12, splat<S>(NAN), s7);
    const auto s14 = math::where(s11, s13, s10);
    const auto s15 = sums15[0] / s14;
    const auto s16 = s6 * s15;
    const auto s17 = s16 < splat<S>(0.25);
    const auto s18 = math::where(s17, s16, splat<S>(0.0));
    const auto s19 = is_double<S> ? horner(s18, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s18, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s20 = math::where(s17, splat<S>(1.0), s16);
    const auto s21 = math::sqrt(s20);
    const auto s22 = splat<S>(1.0) + s20;
    const auto s23 = math::sqrt(s22);
    const auto s24 = s21 + s23;
    const auto s25 = math::log(s24);
    const auto s26 = splat<S>(1.0) / s21;
    const auto s27 = s25 * s26;
    const auto s28 = math::where(s17, s19, s27);
    const auto s29 = math::sqrt(s14);
    const auto s30 = s28 / s29;
    const auto s31 = splat<S>(2.0) * s30;
    const auto s32 = math::where(s3, s31, splat<S>(1.0));
    const auto s33 = splat<S>(1.0) / s14;
    const auto s34 = s31 * s31;
    const auto s35 = s34 * sums15[0];
    const auto s36 = splat<S>(0.0) * sums15[0];
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      at.store(0, r0);
    });
    rows.result(0, s32);
    rows.result(1, sums15[0]);
    rows.result(2, s33);
    rows.result(3, s35);
    rows.result(4, s36);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 0
struct ball_radial_backward {
  // row_in: x, grad_result0
  // scalar_in: c, kind, margin0, grad_result1, grad_result2, grad_result3, grad_result4, grad_result5
  // row_out: grad_x
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(4);
    const auto s1 = rows.scalar(6);
    const auto s2 = rows.scalar(0);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(2);
    const auto s6 = -s5;
    const auto s7 = rows.scalar(1);
    const auto s8 = s7 - splat<S>(1.0);
    const auto s9 = math::abs(s8);
    const auto s10 = s9 < splat<S>(0.5);
    const auto s11 = rows.scalar(3);
    const auto s12 = math::where(s10, s11, splat<S>(0.0));
    const auto s13 = rows.scalar(5);
    S sums20[1] = {};
    rows.sum(sums20, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s14 = s4 * sums20[0];
    const auto s15 = splat<S>(1.0) - s14;
    const auto s16 = s15 < s5;
    const auto s17 = s15 < s6;
    const auto s18 = math::where(s17, splat<S>(NAN), s5);
    const auto s19 = math::where(s16, s18, s15);
    const auto s20 = sums20[0] / s19;
    const auto s21 = s4 * s20;
    const auto s22 = s21 < splat<S>(0.25);
    const auto s23 = math::where(s22, s21, splat<S>(0.0));
    const auto s24 = is_double<S> ? horner(s23, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s23, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s25 = math::where(s22, splat<S>(1.0), s21);
    const auto s26 = math::sqrt(s25);
    const auto s27 = splat<S>(1.0) + s25;
    const auto s28 = math::sqrt(s27);
    const auto s29 = s26 + s28;
    const auto s30 = math::log(s29);
    const auto s31 = splat<S>(1.0) / s26;
    const auto s32 = s30 * s31;
    const auto s33 = math::where(s22, s24, s32);
    const auto s34 = math::sqrt(s19);
    const auto s35 = s33 / s34;
    const auto s36 = splat<S>(2.0) * s35;
    const auto s37 = s36 * s36;
    const auto s38 = s1 * s37;
    const auto s39 = s0 + s38;
    const auto s40 = s1 * sums20[0];
    const auto s41 = s40 * s36;
    const auto s42 = s41 + s41;
    const auto s43 = s42 + s12;
    const auto s44 = s43 * splat<S>(2.0);
    const auto s45 = splat<S>(1.0) / s34;
    const auto s46 = s44 * s45;
    const auto s47 = math::where(s22, splat<S>(0.0), s46);
    const auto s48 = s47 * s31;
    const auto s49 = splat<S>(1.0) / s29;
    const auto s50 = s48 * s49;
    const auto s51 = splat<S>(0.5) / s28;
    const auto s52 = s50 * s51;
    const auto s53 = s47 * s30;
    const auto s54 = s31 * s31;
    const auto s55 = -s54;
    const auto s56 = s53 * s55;
    const auto s57 = s56 + s50;
    const auto s58 = splat<S>(0.5) / s26;
    const auto s59 = s57 * s58;
    const auto s60 = s52 + s59;
    const auto s61 = math::where(s22, splat<S>(0.0), s60);
    const auto s62 = math::where(s22, s46, splat<S>(0.0));
    const auto s63 = is_double<S> ? horner(s23, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s23, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s64 = s62 * s63;
    const auto s65 = math::where(s22, s64, splat<S>(0.0));
    const auto s66 = s61 + s65;
    const auto s67 = s66 * s4;
    const auto s68 = splat<S>(1.0) / s19;
    const auto s69 = s67 * s68;
    const auto s70 = s39 + s69;
    const auto s71 = s68 * s68;
    const auto s72 = -s71;
    const auto s73 = s13 * s72;
    const auto s74 = s35 * s45;
    const auto s75 = -s74;
    const auto s76 = s44 * s75;
    const auto s77 = splat<S>(0.5) / s34;
    const auto s78 = s76 * s77;
    const auto s79 = s73 + s78;
    const auto s80 = s20 * s68;
    const auto s81 = -s80;
    const auto s82 = s67 * s81;
    const auto s83 = s79 + s82;
    const auto s84 = -s83;
    const auto s85 = s84 * s4;
    const auto s86 = s70 + s85;
    const auto s87 = s86 + s86;
    const auto s88 = s66 * s20;
    const auto s89 = s84 * sums20[0];
    const auto s90 = s88 + s89;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = k[0] * r1;
      const auto r3 = r0 + r2;
      at.store(0, r3);
    }, s87);
    rows.result(0, s90);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 0
struct tangent_radial {
  // row_in: x
  // scalar_in: c, kind
  // row_out: result0
  // scalar_out: result1, result2, result3, result4, result5
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = s0 - splat<S>(1.0);
    const auto s2 = math::abs(s1);
    const auto s3 = s2 < splat<S>(0.5);
    const auto s4 = rows.scalar(0);
    const auto s5 = s4 < splat<S>(0.0);
    const auto s6 = math::where(s5, splat<S>(NAN), s4);
    const auto s7 = s6 <= splat<S>(0.0);
    const auto s8 = by_precision<S>(30.0, 300.0);
    const auto s9 = by_precision<S>(10.0, 40.0);
    const auto s10 = s9 * s9;
    const auto s11 = by_precision<S>(121291299.3524476, 1.3851555960983777e+34);
    S sums21[1] = {};
    rows.sum(sums21, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s12 = s6 * sums21[0];
    const auto s13 = s12 < splat<S>(0.25);
    const auto s14 = s13 | s7;
    const auto s15 = sums21[0] < splat<S>(INFINITY);
    const auto s16 = s14 & s15;
    const auto s17 = math::where(s16, sums21[0], splat<S>(0.0));
    const auto s18 = s6 * s17;
    const auto s19 = is_double<S> ? horner(s18, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s18, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s20 = math::where(s14, splat<S>(1.0), s6);
    const auto s21 = math::sqrt(s20);
    const auto s22 = sums21[0] <= splat<S>(0.0);
    const auto s23 = math::where(s22, splat<S>(1.0), sums21[0]);
    const auto s24 = math::sqrt(s23);
    const auto s25 = math::where(s22, splat<S>(0.0), s24);
    const auto s26 = math::where(s14, splat<S>(1.0), s25);
    const auto s27 = s21 * s26;
    const auto s28 = s8 < s27;
    const auto s29 = math::where(s28, s8, s27);
    const auto s30 = splat<S>(-2.0) * s29;
    const auto s31 = math::exp(s30);
    const auto s32 = splat<S>(1.0) - s31;
    const auto s33 = splat<S>(1.0) + s31;
    const auto s34 = splat<S>(1.0) / s33;
    const auto s35 = s32 * s34;
    const auto s36 = s35 / s27;
    const auto s37 = math::where(s14, s19, s36);
    const auto s38 = splat<S>(0.0) * s37;
    const auto s39 = splat<S>(2.0) + s38;
    const auto s40 = math::where(s3, s39, s37);
    const auto s41 = s37 * s37;
    const auto s42 = s41 * sums21[0];
    const auto s43 = s10 < s12;
    const auto s44 = s18 * s19;
    const auto s45 = s44 * s19;
    const auto s46 = splat<S>(1.0) - s45;
    const auto s47 = splat<S>(4.0) * s31;
    const auto s48 = s47 * s34;
    const auto s49 = s48 * s34;
    const auto s50 = math::where(s14, s46, s49);
    const auto s51 = math::where(s43, splat<S>(1.0), s50);
    const auto s52 = splat<S>(1.0) / s51;
    const auto s53 = math::where(s43, s11, s52);
    const auto s54 = splat<S>(4.0) * sums21[0];
    const auto s55 = math::where(s43, s6, splat<S>(1.0));
    const auto s56 = math::sqrt(s55);
    const auto s57 = s9 / s56;
    const auto s58 = s25 - s57;
    const auto s59 = splat<S>(2.0) * s58;
    const auto s60 = math::where(s43, s59, splat<S>(0.0));
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      at.store(0, r0);
    });
    rows.result(0, s40);
    rows.result(1, s42);
    rows.result(2, s53);
    rows.result(3, s54);
    rows.result(4, s60);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 0
struct tangent_radial_backward {
  // row_in: x, grad_result0
  // scalar_in: c, kind, grad_result1, grad_result2, grad_result3, grad_result4, grad_result5
  // row_out: grad_x
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(5);
    const auto s1 = s0 * splat<S>(4.0);
    const auto s2 = rows.scalar(3);
    const auto s3 = rows.scalar(0);
    const auto s4 = s3 < splat<S>(0.0);
    const auto s5 = math::where(s4, splat<S>(NAN), s3);
    const auto s6 = s5 <= splat<S>(0.0);
    const auto s7 = by_precision<S>(30.0, 300.0);
    const auto s8 = by_precision<S>(10.0, 40.0);
    const auto s9 = s8 * s8;
    const auto s10 = rows.scalar(6);
    const auto s11 = rows.scalar(1);
    const auto s12 = s11 - splat<S>(1.0);
    const auto s13 = math::abs(s12);
    const auto s14 = s13 < splat<S>(0.5);
    const auto s15 = rows.scalar(2);
    const auto s16 = math::where(s14, splat<S>(0.0), s15);
    const auto s17 = rows.scalar(4);
    S sums27[1] = {};
    rows.sum(sums27, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s18 = s5 * sums27[0];
    const auto s19 = s18 < splat<S>(0.25);
    const auto s20 = s19 | s6;
    const auto s21 = sums27[0] < splat<S>(INFINITY);
    const auto s22 = s20 & s21;
    const auto s23 = math::where(s22, sums27[0], splat<S>(0.0));
    const auto s24 = s5 * s23;
    const auto s25 = is_double<S> ? horner(s24, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s24, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s26 = math::where(s20, splat<S>(1.0), s5);
    const auto s27 = math::sqrt(s26);
    const auto s28 = sums27[0] <= splat<S>(0.0);
    const auto s29 = math::where(s28, splat<S>(1.0), sums27[0]);
    const auto s30 = math::sqrt(s29);
    const auto s31 = math::where(s28, splat<S>(0.0), s30);
    const auto s32 = math::where(s20, splat<S>(1.0), s31);
    const auto s33 = s27 * s32;
    const auto s34 = s7 < s33;
    const auto s35 = math::where(s34, s7, s33);
    const auto s36 = splat<S>(-2.0) * s35;
    const auto s37 = math::exp(s36);
    const auto s38 = splat<S>(1.0) - s37;
    const auto s39 = splat<S>(1.0) + s37;
    const auto s40 = splat<S>(1.0) / s39;
    const auto s41 = s38 * s40;
    const auto s42 = s41 / s33;
    const auto s43 = math::where(s20, s25, s42);
    const auto s44 = s43 * s43;
    const auto s45 = s2 * s44;
    const auto s46 = s1 + s45;
    const auto s47 = s9 < s18;
    const auto s48 = math::where(s47, s10, splat<S>(0.0));
    const auto s49 = s48 * splat<S>(2.0);
    const auto s50 = s2 * sums27[0];
    const auto s51 = s50 * s43;
    const auto s52 = s51 + s51;
    const auto s53 = s52 + s16;
    const auto s54 = math::where(s20, splat<S>(0.0), s53);
    const auto s55 = splat<S>(1.0) / s33;
    const auto s56 = s42 * s55;
    const auto s57 = -s56;
    const auto s58 = s54 * s57;
    const auto s59 = math::where(s47, splat<S>(0.0), s17);
    const auto s60 = s24 * s25;
    const auto s61 = s60 * s25;
    const auto s62 = splat<S>(1.0) - s61;
    const auto s63 = splat<S>(4.0) * s37;
    const auto s64 = s63 * s40;
    const auto s65 = s64 * s40;
    const auto s66 = math::where(s20, s62, s65);
    const auto s67 = math::where(s47, splat<S>(1.0), s66);
    const auto s68 = splat<S>(1.0) / s67;
    const auto s69 = s68 * s68;
    const auto s70 = -s69;
    const auto s71 = s59 * s70;
    const auto s72 = math::where(s47, splat<S>(0.0), s71);
    const auto s73 = math::where(s20, splat<S>(0.0), s72);
    const auto s74 = s73 * s40;
    const auto s75 = s74 * s40;
    const auto s76 = s75 * splat<S>(4.0);
    const auto s77 = s73 * s64;
    const auto s78 = s74 * s63;
    const auto s79 = s77 + s78;
    const auto s80 = s54 * s55;
    const auto s81 = s80 * s38;
    const auto s82 = s79 + s81;
    const auto s83 = s40 * s40;
    const auto s84 = -s83;
    const auto s85 = s82 * s84;
    const auto s86 = s76 + s85;
    const auto s87 = s80 * s40;
    const auto s88 = -s87;
    const auto s89 = s86 + s88;
    const auto s90 = s89 * s37;
    const auto s91 = s90 * splat<S>(-2.0);
    const auto s92 = math::where(s34, splat<S>(0.0), s91);
    const auto s93 = s58 + s92;
    const auto s94 = s93 * s27;
    const auto s95 = math::where(s20, splat<S>(0.0), s94);
    const auto s96 = s49 + s95;
    const auto s97 = math::where(s28, splat<S>(0.0), s96);
    const auto s98 = splat<S>(0.5) / s30;
    const auto s99 = s97 * s98;
    const auto s100 = math::where(s28, splat<S>(0.0), s99);
    const auto s101 = s46 + s100;
    const auto s102 = math::where(s20, s72, splat<S>(0.0));
    const auto s103 = -s102;
    const auto s104 = s103 * s25;
    const auto s105 = s104 * s25;
    const auto s106 = s103 * s60;
    const auto s107 = s104 * s24;
    const auto s108 = s106 + s107;
    const auto s109 = math::where(s20, s53, splat<S>(0.0));
    const auto s110 = s108 + s109;
    const auto s111 = is_double<S> ? horner(s24, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688, -0.002152162028191972, 0.0009691537956929451, -0.00043206156271648514, 0.00019102686083194756, -8.38719598035206e-05, 3.6606796118070564e-05, -1.589590248015698e-05, 6.871857725238089e-06, -2.9591252238071803e-06, 1.2698346503521743e-06) : horner(s24, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688);
    const auto s112 = s110 * s111;
    const auto s113 = s105 + s112;
    const auto s114 = s113 * s5;
    const auto s115 = math::where(s22, s114, splat<S>(0.0));
    const auto s116 = s101 + s115;
    const auto s117 = s116 + s116;
    const auto s118 = -s49;
    const auto s119 = math::where(s47, s5, splat<S>(1.0));
    const auto s120 = math::sqrt(s119);
    const auto s121 = s8 / s120;
    const auto s122 = splat<S>(1.0) / s120;
    const auto s123 = s121 * s122;
    const auto s124 = -s123;
    const auto s125 = s118 * s124;
    const auto s126 = splat<S>(0.5) / s120;
    const auto s127 = s125 * s126;
    const auto s128 = math::where(s47, s127, splat<S>(0.0));
    const auto s129 = s93 * s32;
    const auto s130 = splat<S>(0.5) / s27;
    const auto s131 = s129 * s130;
    const auto s132 = math::where(s20, splat<S>(0.0), s131);
    const auto s133 = s128 + s132;
    const auto s134 = s113 * s23;
    const auto s135 = s133 + s134;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = k[0] * r1;
      const auto r3 = r0 + r2;
      at.store(0, r3);
    }, s117);
    rows.result(0, s135);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 4
struct lorentz_radial {
  // row_in: x
  // scalar_in: c, kind
  // row_out: result0
  // scalar_out: result1, result2, result3, result4, result5
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = s0 - splat<S>(1.0);
    const auto s2 = math::abs(s1);
    const auto s3 = s2 < splat<S>(0.5);
    const auto s4 = rows.scalar(0);
    const auto s5 = s4 < splat<S>(0.0);
    const auto s6 = math::where(s5, splat<S>(NAN), s4);
    const auto s7 = by_precision<S>(121291299.3524476, 1.3851555960983777e+34);
    S sums13[1] = {};
    rows.sum(sums13, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s8 = s6 * sums13[0];
    const auto s9 = s8 < splat<S>(0.25);
    const auto s10 = math::where(s9, s8, splat<S>(0.0));
    const auto s11 = is_double<S> ? horner(s10, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s10, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s12 = math::where(s9, splat<S>(1.0), s8);
    const auto s13 = math::sqrt(s12);
    const auto s14 = splat<S>(1.0) + s12;
    const auto s15 = math::sqrt(s14);
    const auto s16 = s13 + s15;
    const auto s17 = math::log(s16);
    const auto s18 = splat<S>(1.0) / s13;
    const auto s19 = s17 * s18;
    const auto s20 = math::where(s9, s11, s19);
    const auto s21 = splat<S>(1.0) + s8;
    const auto s22 = math::sqrt(s21);
    const auto s23 = splat<S>(0.5) * s22;
    const auto s24 = splat<S>(0.5) + s23;
    const auto s25 = splat<S>(0.5) / s24;
    const auto s26 = math::where(s3, s20, s25);
    const auto s27 = s25 * sums13[0];
    const auto s28 = s27 * s25;
    const auto s29 = s7 < s24;
    const auto s30 = math::where(s29, s7, s24);
    const auto s31 = s20 * sums13[0];
    const auto s32 = s31 * s20;
    const auto s33 = s24 / s7;
    const auto s34 = math::log(s33);
    const auto s35 = math::where(s29, s6, splat<S>(1.0));
    const auto s36 = math::sqrt(s35);
    const auto s37 = s34 / s36;
    const auto s38 = math::where(s29, s37, splat<S>(0.0));
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      at.store(0, r0);
    });
    rows.result(0, s26);
    rows.result(1, s28);
    rows.result(2, s30);
    rows.result(3, s32);
    rows.result(4, s38);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 4
struct lorentz_radial_backward {
  // row_in: x, grad_result0
  // scalar_in: c, kind, grad_result1, grad_result2, grad_result3, grad_result4, grad_result5
  // row_out: grad_x
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(5);
    const auto s1 = rows.scalar(0);
    const auto s2 = s1 < splat<S>(0.0);
    const auto s3 = math::where(s2, splat<S>(NAN), s1);
    const auto s4 = rows.scalar(3);
    const auto s5 = by_precision<S>(121291299.3524476, 1.3851555960983777e+34);
    const auto s6 = rows.scalar(6);
    const auto s7 = splat<S>(1.0) / s5;
    const auto s8 = rows.scalar(4);
    const auto s9 = rows.scalar(1);
    const auto s10 = s9 - splat<S>(1.0);
    const auto s11 = math::abs(s10);
    const auto s12 = s11 < splat<S>(0.5);
    const auto s13 = rows.scalar(2);
    const auto s14 = math::where(s12, splat<S>(0.0), s13);
    const auto s15 = math::where(s12, s13, splat<S>(0.0));
    S sums21[1] = {};
    rows.sum(sums21, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s16 = s3 * sums21[0];
    const auto s17 = s16 < splat<S>(0.25);
    const auto s18 = math::where(s17, s16, splat<S>(0.0));
    const auto s19 = is_double<S> ? horner(s18, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s18, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s20 = math::where(s17, splat<S>(1.0), s16);
    const auto s21 = math::sqrt(s20);
    const auto s22 = splat<S>(1.0) + s20;
    const auto s23 = math::sqrt(s22);
    const auto s24 = s21 + s23;
    const auto s25 = math::log(s24);
    const auto s26 = splat<S>(1.0) / s21;
    const auto s27 = s25 * s26;
    const auto s28 = math::where(s17, s19, s27);
    const auto s29 = s0 * s28;
    const auto s30 = s29 * s28;
    const auto s31 = splat<S>(1.0) + s16;
    const auto s32 = math::sqrt(s31);
    const auto s33 = splat<S>(0.5) * s32;
    const auto s34 = splat<S>(0.5) + s33;
    const auto s35 = splat<S>(0.5) / s34;
    const auto s36 = s4 * s35;
    const auto s37 = s36 * s35;
    const auto s38 = s30 + s37;
    const auto s39 = s5 < s34;
    const auto s40 = math::where(s39, s6, splat<S>(0.0));
    const auto s41 = math::where(s39, s3, splat<S>(1.0));
    const auto s42 = math::sqrt(s41);
    const auto s43 = splat<S>(1.0) / s42;
    const auto s44 = s40 * s43;
    const auto s45 = s34 / s5;
    const auto s46 = splat<S>(1.0) / s45;
    const auto s47 = s44 * s46;
    const auto s48 = s47 * s7;
    const auto s49 = math::where(s39, splat<S>(0.0), s8);
    const auto s50 = s48 + s49;
    const auto s51 = s35 * sums21[0];
    const auto s52 = s4 * s51;
    const auto s53 = s36 * sums21[0];
    const auto s54 = s52 + s53;
    const auto s55 = s54 + s14;
    const auto s56 = splat<S>(1.0) / s34;
    const auto s57 = s35 * s56;
    const auto s58 = -s57;
    const auto s59 = s55 * s58;
    const auto s60 = s50 + s59;
    const auto s61 = s60 * splat<S>(0.5);
    const auto s62 = splat<S>(0.5) / s32;
    const auto s63 = s61 * s62;
    const auto s64 = s28 * sums21[0];
    const auto s65 = s0 * s64;
    const auto s66 = s29 * sums21[0];
    const auto s67 = s65 + s66;
    const auto s68 = s67 + s15;
    const auto s69 = math::where(s17, splat<S>(0.0), s68);
    const auto s70 = s69 * s26;
    const auto s71 = splat<S>(1.0) / s24;
    const auto s72 = s70 * s71;
    const auto s73 = splat<S>(0.5) / s23;
    const auto s74 = s72 * s73;
    const auto s75 = s69 * s25;
    const auto s76 = s26 * s26;
    const auto s77 = -s76;
    const auto s78 = s75 * s77;
    const auto s79 = s78 + s72;
    const auto s80 = splat<S>(0.5) / s21;
    const auto s81 = s79 * s80;
    const auto s82 = s74 + s81;
    const auto s83 = math::where(s17, splat<S>(0.0), s82);
    const auto s84 = s63 + s83;
    const auto s85 = math::where(s17, s68, splat<S>(0.0));
    const auto s86 = is_double<S> ? horner(s18, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s18, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s87 = s85 * s86;
    const auto s88 = math::where(s17, s87, splat<S>(0.0));
    const auto s89 = s84 + s88;
    const auto s90 = s89 * s3;
    const auto s91 = s38 + s90;
    const auto s92 = s91 + s91;
    const auto s93 = math::log(s45);
    const auto s94 = s93 / s42;
    const auto s95 = s94 * s43;
    const auto s96 = -s95;
    const auto s97 = s40 * s96;
    const auto s98 = splat<S>(0.5) / s42;
    const auto s99 = s97 * s98;
    const auto s100 = math::where(s39, s99, splat<S>(0.0));
    const auto s101 = s89 * sums21[0];
    const auto s102 = s100 + s101;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = at.load(0);
      const auto r2 = k[0] * r1;
      const auto r3 = r0 + r2;
      at.store(0, r3);
    }, s92);
    rows.result(0, s102);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 0
struct polar_rescore {
  // row_in: u, v
  // scalar_in: u_factor, u_norm2, u_inv_gap, u_radius2, u_excess, v_factor, v_norm2, v_inv_gap, v_radius2, v_excess, c, scale, bias, kind
  // scalar_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(11);
    const auto s1 = rows.scalar(13);
    const auto s2 = s1 - splat<S>(3.0);
    const auto s3 = math::abs(s2);
    const auto s4 = s3 < splat<S>(0.5);
    const auto s5 = rows.scalar(2);
    const auto s6 = splat<S>(2.0) < s5;
    const auto s7 = rows.scalar(7);
    const auto s8 = splat<S>(2.0) < s7;
    const auto s9 = s6 & s8;
    const auto s10 = rows.scalar(10);
    const auto s11 = s10 < splat<S>(0.0);
    const auto s12 = math::where(s11, splat<S>(NAN), s10);
    const auto s13 = math::where(s9, s12, splat<S>(1.0));
    const auto s14 = rows.scalar(3);
    const auto s15 = s13 * s14;
    const auto s16 = math::where(s9, s15, splat<S>(1.0));
    const auto s17 = math::sqrt(s16);
    const auto s18 = rows.scalar(8);
    const auto s19 = s13 * s18;
    const auto s20 = math::where(s9, s19, splat<S>(1.0));
    const auto s21 = math::sqrt(s20);
    const auto s22 = s17 - s21;
    const auto s23 = splat<S>(0.5) * s22;
    const auto s24 = math::abs(s23);
    const auto s25 = rows.scalar(0);
    const auto s26 = splat<S>(1.0) / s25;
    const auto s27 = rows.scalar(5);
    const auto s28 = splat<S>(1.0) / s27;
    const auto s29 = s17 + s21;
    const auto s30 = splat<S>(0.5) * s29;
    const auto s31 = by_precision<S>(10.0, 40.0);
    const auto s32 = -s23;
    const auto s33 = by_precision<S>(75.0, 680.0);
    const auto s34 = splat<S>(-2.0) * s17;
    const auto s35 = math::exp(s34);
    const auto s36 = splat<S>(1.0) - s35;
    const auto s37 = splat<S>(-2.0) * s21;
    const auto s38 = math::exp(s37);
    const auto s39 = splat<S>(1.0) - s38;
    const auto s40 = math::sqrt(s13);
    const auto s41 = rows.scalar(4);
    const auto s42 = rows.scalar(9);
    const auto s43 = s41 + s42;
    const auto s44 = s1 - splat<S>(2.0);
    const auto s45 = math::abs(s44);
    const auto s46 = s45 < splat<S>(0.5);
    const auto s47 = s1 - splat<S>(1.0);
    const auto s48 = math::abs(s47);
    const auto s49 = s48 < splat<S>(0.5);
    const auto s50 = s25 * s27;
    const auto s51 = splat<S>(0.5) * s14;
    const auto s52 = splat<S>(0.5) * s18;
    const auto s53 = s51 + s52;
    const auto s54 = rows.scalar(12);
    S sums65[2] = {};
    rows.sum(sums65, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r2;
      at.add(0, r1);
      at.add(1, r3);
    });
    S sums66[1] = {};
    if (rows.any(s49)) rows.sum(sums66, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 * r1;
      at.add(0, r2);
    });
    const auto s55 = math::where(s9, sums65[0], splat<S>(1.0));
    const auto s56 = math::sqrt(s55);
    const auto s57 = math::where(s9, s56, s26);
    const auto s58 = math::where(s9, sums65[1], splat<S>(1.0));
    const auto s59 = math::sqrt(s58);
    const auto s60 = math::where(s9, s59, s28);
    const auto s61 = s50 * sums66[0];
    S sums74[1] = {};
    rows.sum(sums74, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 / k[0];
      const auto r2 = at.load(1);
      const auto r3 = r2 / k[1];
      const auto r4 = r1 - r3;
      const auto r5 = r4 * r4;
      at.add(0, r5);
    }, s57, s60);
    const auto s62 = splat<S>(0.0) < sums74[0];
    const auto s63 = math::where(s62, sums74[0], splat<S>(1.0));
    const auto s64 = math::log(s63);
    const auto s65 = splat<S>(0.5) * s64;
    const auto s66 = s30 + s65;
    const auto s67 = math::where(s62, s66, splat<S>(0.0));
    const auto s68 = s24 < s67;
    const auto s69 = math::where(s68, s67, s24);
    const auto s70 = s69 - s31;
    const auto s71 = s70 < splat<S>(0.0);
    const auto s72 = math::where(s71, splat<S>(0.0), s70);
    const auto s73 = s23 - s72;
    const auto s74 = math::exp(s73);
    const auto s75 = s32 - s72;
    const auto s76 = math::exp(s75);
    const auto s77 = s74 - s76;
    const auto s78 = splat<S>(0.5) * s77;
    const auto s79 = s78 * s78;
    const auto s80 = s30 - s72;
    const auto s81 = splat<S>(2.0) * s80;
    const auto s82 = s33 < s81;
    const auto s83 = math::where(s82, s33, s81);
    const auto s84 = math::exp(s83);
    const auto s85 = s84 * sums74[0];
    const auto s86 = s85 * s36;
    const auto s87 = s86 * s39;
    const auto s88 = s87 / splat<S>(16.0);
    const auto s89 = s79 + s88;
    const auto s90 = s89 / s13;
    const auto s91 = sums74[0] * s5;
    const auto s92 = s91 * s7;
    const auto s93 = math::where(s9, s90, s92);
    const auto s94 = s93 <= splat<S>(0.0);
    const auto s95 = math::where(s94, splat<S>(1.0), s93);
    const auto s96 = math::sqrt(s95);
    const auto s97 = math::where(s94, splat<S>(0.0), s96);
    const auto s98 = splat<S>(2.0) * s97;
    const auto s99 = s12 * s93;
    const auto s100 = s99 < splat<S>(0.25);
    const auto s101 = math::where(s100, s99, splat<S>(0.0));
    const auto s102 = is_double<S> ? horner(s101, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s101, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s103 = math::where(s100, splat<S>(1.0), s99);
    const auto s104 = math::sqrt(s103);
    const auto s105 = splat<S>(1.0) + s103;
    const auto s106 = math::sqrt(s105);
    const auto s107 = s104 + s106;
    const auto s108 = math::log(s107);
    const auto s109 = splat<S>(1.0) / s104;
    const auto s110 = s108 * s109;
    const auto s111 = math::where(s100, s102, s110);
    const auto s112 = s98 * s111;
    const auto s113 = splat<S>(2.0) * s72;
    const auto s114 = s113 / s40;
    const auto s115 = math::where(s9, s114, s43);
    const auto s116 = s112 + s115;
    const auto s117 = -s116;
    const auto s118 = splat<S>(4.0) * s93;
    const auto s119 = s118 * s111;
    const auto s120 = s119 * s111;
    const auto s121 = splat<S>(2.0) * s112;
    const auto s122 = s121 + s115;
    const auto s123 = s115 * s122;
    const auto s124 = s120 + s123;
    const auto s125 = -s124;
    const auto s126 = splat<S>(0.5) * s124;
    const auto s127 = s53 - s126;
    const auto s128 = math::where(s49, s61, s127);
    const auto s129 = math::where(s46, s125, s128);
    const auto s130 = math::where(s4, s117, s129);
    const auto s131 = s0 * s130;
    const auto s132 = s131 + s54;
    rows.result(0, s132);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 0
struct polar_rescore_backward {
  // row_in: u, v
  // scalar_in: u_factor, u_norm2, u_inv_gap, u_radius2, u_excess, v_factor, v_norm2, v_inv_gap, v_radius2, v_excess, c, scale, bias, kind, grad_result0
  // row_out: grad_u, grad_v
  // scalar_out: grad_u_factor, grad_u_norm2, grad_u_inv_gap, grad_u_radius2, grad_u_excess, grad_v_factor, grad_v_norm2, grad_v_inv_gap, grad_v_radius2, grad_v_excess, grad_c, grad_scale, grad_bias
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(13);
    const auto s1 = s0 - splat<S>(1.0);
    const auto s2 = math::abs(s1);
    const auto s3 = s2 < splat<S>(0.5);
    const auto s4 = s0 - splat<S>(2.0);
    const auto s5 = math::abs(s4);
    const auto s6 = s5 < splat<S>(0.5);
    const auto s7 = s0 - splat<S>(3.0);
    const auto s8 = math::abs(s7);
    const auto s9 = s8 < splat<S>(0.5);
    const auto s10 = rows.scalar(14);
    const auto s11 = rows.scalar(11);
    const auto s12 = s10 * s11;
    const auto s13 = math::where(s9, splat<S>(0.0), s12);
    const auto s14 = math::where(s6, splat<S>(0.0), s13);
    const auto s15 = math::where(s3, s14, splat<S>(0.0));
    const auto s16 = rows.scalar(0);
    const auto s17 = rows.scalar(5);
    const auto s18 = s16 * s17;
    const auto s19 = s15 * s18;
    const auto s20 = rows.scalar(2);
    const auto s21 = splat<S>(2.0) < s20;
    const auto s22 = rows.scalar(7);
    const auto s23 = splat<S>(2.0) < s22;
    const auto s24 = s21 & s23;
    const auto s25 = math::where(s3, splat<S>(0.0), s14);
    const auto s26 = -s25;
    const auto s27 = s26 * splat<S>(0.5);
    const auto s28 = math::where(s6, s13, splat<S>(0.0));
    const auto s29 = -s28;
    const auto s30 = s27 + s29;
    const auto s31 = rows.scalar(10);
    const auto s32 = s31 < splat<S>(0.0);
    const auto s33 = math::where(s32, splat<S>(NAN), s31);
    const auto s34 = math::where(s24, s33, splat<S>(1.0));
    const auto s35 = rows.scalar(3);
    const auto s36 = s34 * s35;
    const auto s37 = math::where(s24, s36, splat<S>(1.0));
    const auto s38 = math::sqrt(s37);
    const auto s39 = rows.scalar(8);
    const auto s40 = s34 * s39;
    const auto s41 = math::where(s24, s40, splat<S>(1.0));
    const auto s42 = math::sqrt(s41);
    const auto s43 = s38 - s42;
    const auto s44 = splat<S>(0.5) * s43;
    const auto s45 = math::abs(s44);
    const auto s46 = splat<S>(1.0) / s16;
    const auto s47 = splat<S>(1.0) / s17;
    const auto s48 = s38 + s42;
    const auto s49 = splat<S>(0.5) * s48;
    const auto s50 = by_precision<S>(10.0, 40.0);
    const auto s51 = -s44;
    const auto s52 = by_precision<S>(75.0, 680.0);
    const auto s53 = splat<S>(-2.0) * s38;
    const auto s54 = math::exp(s53);
    const auto s55 = splat<S>(1.0) - s54;
    const auto s56 = splat<S>(-2.0) * s42;
    const auto s57 = math::exp(s56);
    const auto s58 = splat<S>(1.0) - s57;
    const auto s59 = math::sqrt(s34);
    const auto s60 = rows.scalar(4);
    const auto s61 = rows.scalar(9);
    const auto s62 = s60 + s61;
    const auto s63 = math::where(s9, s12, splat<S>(0.0));
    const auto s64 = -s63;
    const auto s65 = splat<S>(1.0) / s34;
    const auto s66 = splat<S>(1.0) / splat<S>(16.0);
    const auto s67 = s46 * s46;
    const auto s68 = -s67;
    const auto s69 = s25 * splat<S>(0.5);
    const auto s70 = splat<S>(0.5) / s38;
    const auto s71 = s47 * s47;
    const auto s72 = -s71;
    const auto s73 = splat<S>(0.5) / s42;
    const auto s74 = splat<S>(1.0) / s59;
    const auto s75 = splat<S>(0.5) / s59;
    const auto s76 = splat<S>(0.5) * s35;
    const auto s77 = splat<S>(0.5) * s39;
    const auto s78 = s76 + s77;
    S sums89[2] = {};
    rows.sum(sums89, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r2;
      at.add(0, r1);
      at.add(1, r3);
    });
    S sums90[1] = {};
    if (rows.any(s3)) rows.sum(sums90, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 * r1;
      at.add(0, r2);
    });
    const auto s79 = math::where(s24, sums89[0], splat<S>(1.0));
    const auto s80 = math::sqrt(s79);
    const auto s81 = math::where(s24, s80, s46);
    const auto s82 = math::where(s24, sums89[1], splat<S>(1.0));
    const auto s83 = math::sqrt(s82);
    const auto s84 = math::where(s24, s83, s47);
    const auto s85 = splat<S>(1.0) / s81;
    const auto s86 = s85 * s85;
    const auto s87 = -s86;
    const auto s88 = splat<S>(0.5) / s80;
    const auto s89 = splat<S>(1.0) / s84;
    const auto s90 = s89 * s89;
    const auto s91 = -s90;
    const auto s92 = splat<S>(0.5) / s83;
    const auto s93 = s15 * sums90[0];
    const auto s94 = s93 * s17;
    const auto s95 = s93 * s16;
    const auto s96 = s18 * sums90[0];
    S sums109[3] = {};
    rows.sum(sums109, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 / k[0];
      const auto r2 = at.load(1);
      const auto r3 = r2 / k[1];
      const auto r4 = r1 - r3;
      const auto r5 = r4 * r4;
      const auto r6 = r4 * r0;
      const auto r7 = r4 * r2;
      at.add(0, r5);
      at.add(1, r6);
      at.add(2, r7);
    }, s81, s84);
    const auto s97 = splat<S>(0.0) < sums109[0];
    const auto s98 = math::where(s97, sums109[0], splat<S>(1.0));
    const auto s99 = math::log(s98);
    const auto s100 = splat<S>(0.5) * s99;
    const auto s101 = s49 + s100;
    const auto s102 = math::where(s97, s101, splat<S>(0.0));
    const auto s103 = s45 < s102;
    const auto s104 = math::where(s103, s102, s45);
    const auto s105 = s104 - s50;
    const auto s106 = s105 < splat<S>(0.0);
    const auto s107 = math::where(s106, splat<S>(0.0), s105);
    const auto s108 = s44 - s107;
    const auto s109 = math::exp(s108);
    const auto s110 = s51 - s107;
    const auto s111 = math::exp(s110);
    const auto s112 = s109 - s111;
    const auto s113 = splat<S>(0.5) * s112;
    const auto s114 = s113 * s113;
    const auto s115 = s49 - s107;
    const auto s116 = splat<S>(2.0) * s115;
    const auto s117 = s52 < s116;
    const auto s118 = math::where(s117, s52, s116);
    const auto s119 = math::exp(s118);
    const auto s120 = s119 * sums109[0];
    const auto s121 = s120 * s55;
    const auto s122 = s121 * s58;
    const auto s123 = s122 / splat<S>(16.0);
    const auto s124 = s114 + s123;
    const auto s125 = s124 / s34;
    const auto s126 = sums109[0] * s20;
    const auto s127 = s126 * s22;
    const auto s128 = math::where(s24, s125, s127);
    const auto s129 = s33 * s128;
    const auto s130 = s129 < splat<S>(0.25);
    const auto s131 = math::where(s130, s129, splat<S>(0.0));
    const auto s132 = is_double<S> ? horner(s131, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s131, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s133 = math::where(s130, splat<S>(1.0), s129);
    const auto s134 = math::sqrt(s133);
    const auto s135 = splat<S>(1.0) + s133;
    const auto s136 = math::sqrt(s135);
    const auto s137 = s134 + s136;
    const auto s138 = math::log(s137);
    const auto s139 = splat<S>(1.0) / s134;
    const auto s140 = s138 * s139;
    const auto s141 = math::where(s130, s132, s140);
    const auto s142 = s30 * s141;
    const auto s143 = s142 * s141;
    const auto s144 = s143 * splat<S>(4.0);
    const auto s145 = splat<S>(4.0) * s128;
    const auto s146 = s145 * s141;
    const auto s147 = s30 * s146;
    const auto s148 = s142 * s145;
    const auto s149 = s147 + s148;
    const auto s150 = splat<S>(2.0) * s107;
    const auto s151 = s150 / s59;
    const auto s152 = math::where(s24, s151, s62);
    const auto s153 = s30 * s152;
    const auto s154 = s153 * splat<S>(2.0);
    const auto s155 = s154 + s64;
    const auto s156 = s128 <= splat<S>(0.0);
    const auto s157 = math::where(s156, splat<S>(1.0), s128);
    const auto s158 = math::sqrt(s157);
    const auto s159 = math::where(s156, splat<S>(0.0), s158);
    const auto s160 = splat<S>(2.0) * s159;
    const auto s161 = s155 * s160;
    const auto s162 = s149 + s161;
    const auto s163 = math::where(s130, splat<S>(0.0), s162);
    const auto s164 = s163 * s139;
    const auto s165 = splat<S>(1.0) / s137;
    const auto s166 = s164 * s165;
    const auto s167 = splat<S>(0.5) / s136;
    const auto s168 = s166 * s167;
    const auto s169 = s163 * s138;
    const auto s170 = s139 * s139;
    const auto s171 = -s170;
    const auto s172 = s169 * s171;
    const auto s173 = s172 + s166;
    const auto s174 = splat<S>(0.5) / s134;
    const auto s175 = s173 * s174;
    const auto s176 = s168 + s175;
    const auto s177 = math::where(s130, splat<S>(0.0), s176);
    const auto s178 = math::where(s130, s162, splat<S>(0.0));
    const auto s179 = is_double<S> ? horner(s131, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s131, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s180 = s178 * s179;
    const auto s181 = math::where(s130, s180, splat<S>(0.0));
    const auto s182 = s177 + s181;
    const auto s183 = s182 * s33;
    const auto s184 = s144 + s183;
    const auto s185 = s155 * s141;
    const auto s186 = s185 * splat<S>(2.0);
    const auto s187 = math::where(s156, splat<S>(0.0), s186);
    const auto s188 = splat<S>(0.5) / s158;
    const auto s189 = s187 * s188;
    const auto s190 = math::where(s156, splat<S>(0.0), s189);
    const auto s191 = s184 + s190;
    const auto s192 = math::where(s24, splat<S>(0.0), s191);
    const auto s193 = s192 * s22;
    const auto s194 = s193 * s20;
    const auto s195 = math::where(s24, s191, splat<S>(0.0));
    const auto s196 = s195 * s65;
    const auto s197 = s196 * s66;
    const auto s198 = s197 * s58;
    const auto s199 = s198 * s55;
    const auto s200 = s199 * s119;
    const auto s201 = s194 + s200;
    const auto s202 = s201 + s201;
    const auto s203 = s202 * s85;
    const auto s204 = s202 * s87;
    const auto s205 = s204 * sums109[1];
    const auto s206 = math::where(s24, s205, splat<S>(0.0));
    const auto s207 = s206 * s88;
    const auto s208 = math::where(s24, s207, splat<S>(0.0));
    const auto s209 = s208 + s208;
    const auto s210 = -s202;
    const auto s211 = s210 * s89;
    const auto s212 = s210 * s91;
    const auto s213 = s212 * sums109[2];
    const auto s214 = math::where(s24, s213, splat<S>(0.0));
    const auto s215 = s214 * s92;
    const auto s216 = math::where(s24, s215, splat<S>(0.0));
    const auto s217 = s216 + s216;
    const auto s218 = math::where(s24, splat<S>(0.0), s205);
    const auto s219 = s218 * s68;
    const auto s220 = s94 + s219;
    const auto s221 = s193 * sums109[0];
    const auto s222 = s198 * s120;
    const auto s223 = -s222;
    const auto s224 = s223 * s54;
    const auto s225 = s224 * splat<S>(-2.0);
    const auto s226 = s199 * sums109[0];
    const auto s227 = s226 * s119;
    const auto s228 = math::where(s117, splat<S>(0.0), s227);
    const auto s229 = s228 * splat<S>(2.0);
    const auto s230 = s229 * splat<S>(0.5);
    const auto s231 = s225 + s230;
    const auto s232 = s196 * s113;
    const auto s233 = s232 + s232;
    const auto s234 = s233 * splat<S>(0.5);
    const auto s235 = -s234;
    const auto s236 = s235 * s111;
    const auto s237 = -s236;
    const auto s238 = s234 * s109;
    const auto s239 = s237 + s238;
    const auto s240 = s239 * splat<S>(0.5);
    const auto s241 = s231 + s240;
    const auto s242 = s241 * s70;
    const auto s243 = math::where(s24, s242, splat<S>(0.0));
    const auto s244 = s243 * s34;
    const auto s245 = s69 + s244;
    const auto s246 = s160 * s141;
    const auto s247 = splat<S>(2.0) * s246;
    const auto s248 = s247 + s152;
    const auto s249 = s30 * s248;
    const auto s250 = s249 + s153;
    const auto s251 = s250 + s64;
    const auto s252 = math::where(s24, splat<S>(0.0), s251);
    const auto s253 = math::where(s24, splat<S>(0.0), s213);
    const auto s254 = s253 * s72;
    const auto s255 = s95 + s254;
    const auto s256 = s192 * s126;
    const auto s257 = s197 * s121;
    const auto s258 = -s257;
    const auto s259 = s258 * s57;
    const auto s260 = s259 * splat<S>(-2.0);
    const auto s261 = s260 + s230;
    const auto s262 = -s240;
    const auto s263 = s261 + s262;
    const auto s264 = s263 * s73;
    const auto s265 = math::where(s24, s264, splat<S>(0.0));
    const auto s266 = s265 * s34;
    const auto s267 = s69 + s266;
    const auto s268 = s182 * s128;
    const auto s269 = math::where(s24, s251, splat<S>(0.0));
    const auto s270 = s151 * s74;
    const auto s271 = -s270;
    const auto s272 = s269 * s271;
    const auto s273 = s272 * s75;
    const auto s274 = s125 * s65;
    const auto s275 = -s274;
    const auto s276 = s195 * s275;
    const auto s277 = s273 + s276;
    const auto s278 = s265 * s39;
    const auto s279 = s277 + s278;
    const auto s280 = s243 * s35;
    const auto s281 = s279 + s280;
    const auto s282 = math::where(s24, s281, splat<S>(0.0));
    const auto s283 = s268 + s282;
    const auto s284 = s246 + s152;
    const auto s285 = -s284;
    const auto s286 = s146 * s141;
    const auto s287 = s152 * s248;
    const auto s288 = s286 + s287;
    const auto s289 = -s288;
    const auto s290 = splat<S>(0.5) * s288;
    const auto s291 = s78 - s290;
    const auto s292 = math::where(s3, s96, s291);
    const auto s293 = math::where(s6, s289, s292);
    const auto s294 = math::where(s9, s285, s293);
    const auto s295 = s10 * s294;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = r2 / k[2];
      const auto r4 = r0 / k[3];
      const auto r5 = r3 - r4;
      const auto r6 = k[1] * r5;
      const auto r7 = r1 + r6;
      const auto r8 = k[4] * r2;
      const auto r9 = r7 + r8;
      const auto r10 = k[0] * r2;
      const auto r11 = k[5] * r5;
      const auto r12 = r10 + r11;
      const auto r13 = k[6] * r0;
      const auto r14 = r12 + r13;
      at.store(0, r9);
      at.store(1, r14);
    }, s19, s203, s81, s84, s209, s211, s217);
    rows.result(0, s220);
    rows.result(1, splat<S>(0.0));
    rows.result(2, s221);
    rows.result(3, s245);
    rows.result(4, s252);
    rows.result(5, s255);
    rows.result(6, splat<S>(0.0));
    rows.result(7, s256);
    rows.result(8, s267);
    rows.result(9, s252);
    rows.result(10, s283);
    rows.result(11, s295);
    rows.result(12, s10);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct ball_rescore {
  // row_in: u, v
  // scalar_in: u_factor, u_norm2, u_inv_gap, u_radius2, u_excess, v_factor, v_norm2, v_inv_gap, v_radius2, v_excess, c, scale, bias, kind
  // scalar_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(11);
    const auto s1 = rows.scalar(13);
    const auto s2 = s1 - splat<S>(3.0);
    const auto s3 = math::abs(s2);
    const auto s4 = s3 < splat<S>(0.5);
    const auto s5 = by_precision<S>(1e-30, 1e-290);
    const auto s6 = by_precision<S>(1e-37, 1e-307);
    const auto s7 = rows.scalar(2);
    const auto s8 = rows.scalar(7);
    const auto s9 = s7 * s8;
    const auto s10 = math::sqrt(s9);
    const auto s11 = rows.scalar(10);
    const auto s12 = s11 < splat<S>(0.0);
    const auto s13 = math::where(s12, splat<S>(NAN), s11);
    const auto s14 = s1 - splat<S>(2.0);
    const auto s15 = math::abs(s14);
    const auto s16 = s15 < splat<S>(0.5);
    const auto s17 = s1 - splat<S>(1.0);
    const auto s18 = math::abs(s17);
    const auto s19 = s18 < splat<S>(0.5);
    const auto s20 = rows.scalar(0);
    const auto s21 = rows.scalar(5);
    const auto s22 = s20 * s21;
    const auto s23 = rows.scalar(3);
    const auto s24 = splat<S>(0.5) * s23;
    const auto s25 = rows.scalar(8);
    const auto s26 = splat<S>(0.5) * s25;
    const auto s27 = s24 + s26;
    const auto s28 = rows.scalar(12);
    S sums37[1] = {};
    rows.sum(sums37, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 - r1;
      const auto r3 = r2 * r2;
      at.add(0, r3);
    });
    S sums38[1] = {};
    if (rows.any(s19)) rows.sum(sums38, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 * r1;
      at.add(0, r2);
    });
    const auto s29 = sums37[0] < s5;
    const auto s30 = sums37[0] * s9;
    const auto s31 = s13 * s30;
    const auto s32 = s31 < splat<S>(0.25);
    const auto s33 = math::where(s32, s31, splat<S>(0.0));
    const auto s34 = is_double<S> ? horner(s33, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s33, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s35 = math::where(s32, splat<S>(1.0), s31);
    const auto s36 = math::sqrt(s35);
    const auto s37 = splat<S>(1.0) + s35;
    const auto s38 = math::sqrt(s37);
    const auto s39 = s36 + s38;
    const auto s40 = math::log(s39);
    const auto s41 = splat<S>(1.0) / s36;
    const auto s42 = s40 * s41;
    const auto s43 = math::where(s32, s34, s42);
    const auto s44 = splat<S>(4.0) * s30;
    const auto s45 = s44 * s43;
    const auto s46 = s45 * s43;
    const auto s47 = -s46;
    const auto s48 = s22 * sums38[0];
    const auto s49 = splat<S>(0.5) * s46;
    const auto s50 = s27 - s49;
    const auto s51 = math::where(s19, s48, s50);
    const auto s52 = math::where(s16, s47, s51);
    S sums63[1] = {};
    if (rows.any(s29)) rows.sum(sums63, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 - r1;
      const auto r3 = math::abs(r2);
      at.add(0, r3);
    });
    const auto s53 = sums63[0] + s6;
    const auto s54 = math::where(s29, s53, splat<S>(1.0));
    S sums66[1] = {};
    if (rows.any(s29)) rows.sum(sums66, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 - r1;
      const auto r3 = r2 / k[0];
      const auto r4 = r3 * r3;
      at.add(0, r4);
    }, s53);
    const auto s55 = math::where(s29, sums66[0], sums37[0]);
    const auto s56 = s55 <= splat<S>(0.0);
    const auto s57 = math::where(s56, splat<S>(1.0), s55);
    const auto s58 = math::sqrt(s57);
    const auto s59 = math::where(s56, splat<S>(0.0), s58);
    const auto s60 = s54 * s59;
    const auto s61 = splat<S>(2.0) * s60;
    const auto s62 = s61 * s10;
    const auto s63 = s62 * s43;
    const auto s64 = -s63;
    const auto s65 = math::where(s4, s64, s52);
    const auto s66 = s0 * s65;
    const auto s67 = s66 + s28;
    rows.result(0, s67);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct ball_rescore_backward {
  // row_in: u, v
  // scalar_in: u_factor, u_norm2, u_inv_gap, u_radius2, u_excess, v_factor, v_norm2, v_inv_gap, v_radius2, v_excess, c, scale, bias, kind, grad_result0
  // row_out: grad_u, grad_v
  // scalar_out: grad_u_factor, grad_u_norm2, grad_u_inv_gap, grad_u_radius2, grad_u_excess, grad_v_factor, grad_v_norm2, grad_v_inv_gap, grad_v_radius2, grad_v_excess, grad_c, grad_scale, grad_bias
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(13);
    const auto s1 = s0 - splat<S>(1.0);
    const auto s2 = math::abs(s1);
    const auto s3 = s2 < splat<S>(0.5);
    const auto s4 = s0 - splat<S>(2.0);
    const auto s5 = math::abs(s4);
    const auto s6 = s5 < splat<S>(0.5);
    const auto s7 = s0 - splat<S>(3.0);
    const auto s8 = math::abs(s7);
    const auto s9 = s8 < splat<S>(0.5);
    const auto s10 = rows.scalar(14);
    const auto s11 = rows.scalar(11);
    const auto s12 = s10 * s11;
    const auto s13 = math::where(s9, splat<S>(0.0), s12);
    const auto s14 = math::where(s6, splat<S>(0.0), s13);
    const auto s15 = math::where(s3, s14, splat<S>(0.0));
    const auto s16 = rows.scalar(0);
    const auto s17 = rows.scalar(5);
    const auto s18 = s16 * s17;
    const auto s19 = s15 * s18;
    const auto s20 = by_precision<S>(1e-30, 1e-290);
    const auto s21 = by_precision<S>(1e-37, 1e-307);
    const auto s22 = math::where(s9, s12, splat<S>(0.0));
    const auto s23 = -s22;
    const auto s24 = rows.scalar(10);
    const auto s25 = s24 < splat<S>(0.0);
    const auto s26 = math::where(s25, splat<S>(NAN), s24);
    const auto s27 = rows.scalar(2);
    const auto s28 = rows.scalar(7);
    const auto s29 = s27 * s28;
    const auto s30 = math::sqrt(s29);
    const auto s31 = math::where(s3, splat<S>(0.0), s14);
    const auto s32 = -s31;
    const auto s33 = s32 * splat<S>(0.5);
    const auto s34 = math::where(s6, s13, splat<S>(0.0));
    const auto s35 = -s34;
    const auto s36 = s33 + s35;
    const auto s37 = splat<S>(0.5) / s30;
    const auto s38 = s31 * splat<S>(0.5);
    const auto s39 = rows.scalar(3);
    const auto s40 = splat<S>(0.5) * s39;
    const auto s41 = rows.scalar(8);
    const auto s42 = splat<S>(0.5) * s41;
    const auto s43 = s40 + s42;
    S sums52[1] = {};
    rows.sum(sums52, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 - r1;
      const auto r3 = r2 * r2;
      at.add(0, r3);
    });
    S sums53[1] = {};
    if (rows.any(s3)) rows.sum(sums53, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 * r1;
      at.add(0, r2);
    });
    const auto s44 = sums52[0] < s20;
    const auto s45 = sums52[0] * s29;
    const auto s46 = s26 * s45;
    const auto s47 = s46 < splat<S>(0.25);
    const auto s48 = math::where(s47, s46, splat<S>(0.0));
    const auto s49 = is_double<S> ? horner(s48, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s48, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s50 = math::where(s47, splat<S>(1.0), s46);
    const auto s51 = math::sqrt(s50);
    const auto s52 = splat<S>(1.0) + s50;
    const auto s53 = math::sqrt(s52);
    const auto s54 = s51 + s53;
    const auto s55 = math::log(s54);
    const auto s56 = splat<S>(1.0) / s51;
    const auto s57 = s55 * s56;
    const auto s58 = math::where(s47, s49, s57);
    const auto s59 = s23 * s58;
    const auto s60 = s59 * s30;
    const auto s61 = s60 * splat<S>(2.0);
    const auto s62 = s36 * s58;
    const auto s63 = s62 * s58;
    const auto s64 = s63 * splat<S>(4.0);
    const auto s65 = splat<S>(4.0) * s45;
    const auto s66 = s65 * s58;
    const auto s67 = s36 * s66;
    const auto s68 = s62 * s65;
    const auto s69 = s67 + s68;
    const auto s70 = splat<S>(1.0) / s54;
    const auto s71 = splat<S>(0.5) / s53;
    const auto s72 = s56 * s56;
    const auto s73 = -s72;
    const auto s74 = splat<S>(0.5) / s51;
    const auto s75 = is_double<S> ? horner(s48, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s48, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s76 = s15 * sums53[0];
    const auto s77 = s76 * s17;
    const auto s78 = s76 * s16;
    const auto s79 = s66 * s58;
    const auto s80 = -s79;
    const auto s81 = s18 * sums53[0];
    const auto s82 = splat<S>(0.5) * s79;
    const auto s83 = s43 - s82;
    const auto s84 = math::where(s3, s81, s83);
    const auto s85 = math::where(s6, s80, s84);
    S sums96[1] = {};
    if (rows.any(s44)) rows.sum(sums96, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 - r1;
      const auto r3 = math::abs(r2);
      at.add(0, r3);
    });
    const auto s86 = sums96[0] + s21;
    const auto s87 = math::where(s44, s86, splat<S>(1.0));
    const auto s88 = s61 * s87;
    const auto s89 = splat<S>(1.0) / s86;
    S sums101[1] = {};
    if (rows.any(s44)) rows.sum(sums101, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 - r1;
      const auto r3 = r2 / k[0];
      const auto r4 = r3 * r3;
      at.add(0, r4);
    }, s86);
    const auto s90 = math::where(s44, sums101[0], sums52[0]);
    const auto s91 = s90 <= splat<S>(0.0);
    const auto s92 = math::where(s91, splat<S>(0.0), s88);
    const auto s93 = math::where(s91, splat<S>(1.0), s90);
    const auto s94 = math::sqrt(s93);
    const auto s95 = splat<S>(0.5) / s94;
    const auto s96 = s92 * s95;
    const auto s97 = math::where(s91, splat<S>(0.0), s96);
    const auto s98 = math::where(s44, s97, splat<S>(0.0));
    const auto s99 = s98 * s89;
    const auto s100 = s99 + s99;
    const auto s101 = s100 * s89;
    const auto s102 = math::where(s91, splat<S>(0.0), s94);
    const auto s103 = s87 * s102;
    const auto s104 = splat<S>(2.0) * s103;
    const auto s105 = s104 * s30;
    const auto s106 = s23 * s105;
    const auto s107 = s69 + s106;
    const auto s108 = math::where(s47, splat<S>(0.0), s107);
    const auto s109 = s108 * s56;
    const auto s110 = s109 * s70;
    const auto s111 = s110 * s71;
    const auto s112 = s108 * s55;
    const auto s113 = s112 * s73;
    const auto s114 = s113 + s110;
    const auto s115 = s114 * s74;
    const auto s116 = s111 + s115;
    const auto s117 = math::where(s47, splat<S>(0.0), s116);
    const auto s118 = math::where(s47, s107, splat<S>(0.0));
    const auto s119 = s118 * s75;
    const auto s120 = math::where(s47, s119, splat<S>(0.0));
    const auto s121 = s117 + s120;
    const auto s122 = s121 * s26;
    const auto s123 = s64 + s122;
    const auto s124 = s123 * s29;
    const auto s125 = math::where(s44, splat<S>(0.0), s97);
    const auto s126 = s124 + s125;
    const auto s127 = s101 + s126;
    const auto s128 = s127 + s126;
    const auto s129 = -s128;
    const auto s130 = s123 * sums52[0];
    const auto s131 = s59 * s104;
    const auto s132 = s131 * s37;
    const auto s133 = s130 + s132;
    const auto s134 = s133 * s28;
    const auto s135 = s133 * s27;
    const auto s136 = s121 * s45;
    const auto s137 = s105 * s58;
    const auto s138 = -s137;
    const auto s139 = math::where(s9, s138, s85);
    const auto s140 = s10 * s139;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = r2 - r0;
      const auto r4 = k[1] * r3;
      const auto r5 = r1 + r4;
      const auto r6 = k[0] * r2;
      const auto r7 = k[2] * r3;
      const auto r8 = r6 + r7;
      at.store(0, r5);
      at.store(1, r8);
    }, s19, s128, s129);
    rows.result(0, s77);
    rows.result(1, splat<S>(0.0));
    rows.result(2, s134);
    rows.result(3, s38);
    rows.result(4, splat<S>(0.0));
    rows.result(5, s78);
    rows.result(6, splat<S>(0.0));
    rows.result(7, s135);
    rows.result(8, s38);
    rows.result(9, splat<S>(0.0));
    rows.result(10, s136);
    rows.result(11, s140);
    rows.result(12, s10);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 6
struct ball_pair {
  // row_in: u, v
  // scalar_in: c, scale, bias, kind, margin0, margin1
  // scalar_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = rows.scalar(3);
    const auto s2 = s1 - splat<S>(3.0);
    const auto s3 = math::abs(s2);
    const auto s4 = s3 < splat<S>(0.5);
    const auto s5 = by_precision<S>(1e-30, 1e-290);
    const auto s6 = by_precision<S>(1e-37, 1e-307);
    const auto s7 = rows.scalar(0);
    const auto s8 = s7 < splat<S>(0.0);
    const auto s9 = math::where(s8, splat<S>(NAN), s7);
    const auto s10 = rows.scalar(4);
    const auto s11 = -s10;
    const auto s12 = rows.scalar(5);
    const auto s13 = -s12;
    const auto s14 = s1 - splat<S>(2.0);
    const auto s15 = math::abs(s14);
    const auto s16 = s15 < splat<S>(0.5);
    const auto s17 = s1 - splat<S>(1.0);
    const auto s18 = math::abs(s17);
    const auto s19 = s18 < splat<S>(0.5);
    const auto s20 = rows.scalar(2);
    S sums29[3] = {};
    rows.sum(sums29, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 - r1;
      const auto r3 = r2 * r2;
      const auto r4 = r0 * r0;
      const auto r5 = r1 * r1;
      at.add(0, r3);
      at.add(1, r4);
      at.add(2, r5);
    });
    S sums30[1] = {};
    if (rows.any(s19)) rows.sum(sums30, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 * r1;
      at.add(0, r2);
    });
    const auto s21 = sums29[0] < s5;
    const auto s22 = s9 * sums29[1];
    const auto s23 = splat<S>(1.0) - s22;
    const auto s24 = s23 < s10;
    const auto s25 = s23 < s11;
    const auto s26 = math::where(s25, splat<S>(NAN), s10);
    const auto s27 = math::where(s24, s26, s23);
    const auto s28 = splat<S>(1.0) / s27;
    const auto s29 = s9 * sums29[2];
    const auto s30 = splat<S>(1.0) - s29;
    const auto s31 = s30 < s12;
    const auto s32 = s30 < s13;
    const auto s33 = math::where(s32, splat<S>(NAN), s12);
    const auto s34 = math::where(s31, s33, s30);
    const auto s35 = splat<S>(1.0) / s34;
    const auto s36 = s28 * s35;
    const auto s37 = math::sqrt(s36);
    const auto s38 = sums29[0] * s36;
    const auto s39 = s9 * s38;
    const auto s40 = s39 < splat<S>(0.25);
    const auto s41 = math::where(s40, s39, splat<S>(0.0));
    const auto s42 = is_double<S> ? horner(s41, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s41, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s43 = math::where(s40, splat<S>(1.0), s39);
    const auto s44 = math::sqrt(s43);
    const auto s45 = splat<S>(1.0) + s43;
    const auto s46 = math::sqrt(s45);
    const auto s47 = s44 + s46;
    const auto s48 = math::log(s47);
    const auto s49 = splat<S>(1.0) / s44;
    const auto s50 = s48 * s49;
    const auto s51 = math::where(s40, s42, s50);
    const auto s52 = splat<S>(4.0) * s38;
    const auto s53 = s52 * s51;
    const auto s54 = s53 * s51;
    const auto s55 = -s54;
    const auto s56 = sums29[1] / s27;
    const auto s57 = s9 * s56;
    const auto s58 = s57 < splat<S>(0.25);
    const auto s59 = math::where(s58, s57, splat<S>(0.0));
    const auto s60 = is_double<S> ? horner(s59, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s59, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s61 = math::where(s58, splat<S>(1.0), s57);
    const auto s62 = math::sqrt(s61);
    const auto s63 = splat<S>(1.0) + s61;
    const auto s64 = math::sqrt(s63);
    const auto s65 = s62 + s64;
    const auto s66 = math::log(s65);
    const auto s67 = splat<S>(1.0) / s62;
    const auto s68 = s66 * s67;
    const auto s69 = math::where(s58, s60, s68);
    const auto s70 = math::sqrt(s27);
    const auto s71 = s69 / s70;
    const auto s72 = splat<S>(2.0) * s71;
    const auto s73 = math::where(s19, s72, splat<S>(1.0));
    const auto s74 = sums29[2] / s34;
    const auto s75 = s9 * s74;
    const auto s76 = s75 < splat<S>(0.25);
    const auto s77 = math::where(s76, s75, splat<S>(0.0));
    const auto s78 = is_double<S> ? horner(s77, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s77, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s79 = math::where(s76, splat<S>(1.0), s75);
    const auto s80 = math::sqrt(s79);
    const auto s81 = splat<S>(1.0) + s79;
    const auto s82 = math::sqrt(s81);
    const auto s83 = s80 + s82;
    const auto s84 = math::log(s83);
    const auto s85 = splat<S>(1.0) / s80;
    const auto s86 = s84 * s85;
    const auto s87 = math::where(s76, s78, s86);
    const auto s88 = math::sqrt(s34);
    const auto s89 = s87 / s88;
    const auto s90 = splat<S>(2.0) * s89;
    const auto s91 = math::where(s19, s90, splat<S>(1.0));
    const auto s92 = s73 * s91;
    const auto s93 = s92 * sums30[0];
    const auto s94 = s72 * s72;
    const auto s95 = s94 * sums29[1];
    const auto s96 = splat<S>(0.5) * s95;
    const auto s97 = s90 * s90;
    const auto s98 = s97 * sums29[2];
    const auto s99 = splat<S>(0.5) * s98;
    const auto s100 = s96 + s99;
    const auto s101 = splat<S>(0.5) * s54;
    const auto s102 = s100 - s101;
    const auto s103 = math::where(s19, s93, s102);
    const auto s104 = math::where(s16, s55, s103);
    S sums115[1] = {};
    if (rows.any(s21)) rows.sum(sums115, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 - r1;
      const auto r3 = math::abs(r2);
      at.add(0, r3);
    });
    const auto s105 = sums115[0] + s6;
    const auto s106 = math::where(s21, s105, splat<S>(1.0));
    S sums118[1] = {};
    if (rows.any(s21)) rows.sum(sums118, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 - r1;
      const auto r3 = r2 / k[0];
      const auto r4 = r3 * r3;
      at.add(0, r4);
    }, s105);
    const auto s107 = math::where(s21, sums118[0], sums29[0]);
    const auto s108 = s107 <= splat<S>(0.0);
    const auto s109 = math::where(s108, splat<S>(1.0), s107);
    const auto s110 = math::sqrt(s109);
    const auto s111 = math::where(s108, splat<S>(0.0), s110);
    const auto s112 = s106 * s111;
    const auto s113 = splat<S>(2.0) * s112;
    const auto s114 = s113 * s37;
    const auto s115 = s114 * s51;
    const auto s116 = -s115;
    const auto s117 = math::where(s4, s116, s104);
    const auto s118 = s0 * s117;
    const auto s119 = s118 + s20;
    rows.result(0, s119);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 6
struct ball_pair_backward {
  // row_in: u, v
  // scalar_in: c, scale, bias, kind, margin0, margin1, grad_result0
  // row_out: grad_u, grad_v
  // scalar_out: grad_c, grad_scale, grad_bias
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(3);
    const auto s1 = s0 - splat<S>(1.0);
    const auto s2 = math::abs(s1);
    const auto s3 = s2 < splat<S>(0.5);
    const auto s4 = s0 - splat<S>(2.0);
    const auto s5 = math::abs(s4);
    const auto s6 = s5 < splat<S>(0.5);
    const auto s7 = s0 - splat<S>(3.0);
    const auto s8 = math::abs(s7);
    const auto s9 = s8 < splat<S>(0.5);
    const auto s10 = rows.scalar(6);
    const auto s11 = rows.scalar(1);
    const auto s12 = s10 * s11;
    const auto s13 = math::where(s9, splat<S>(0.0), s12);
    const auto s14 = math::where(s6, splat<S>(0.0), s13);
    const auto s15 = math::where(s3, s14, splat<S>(0.0));
    const auto s16 = rows.scalar(0);
    const auto s17 = s16 < splat<S>(0.0);
    const auto s18 = math::where(s17, splat<S>(NAN), s16);
    const auto s19 = rows.scalar(4);
    const auto s20 = -s19;
    const auto s21 = rows.scalar(5);
    const auto s22 = -s21;
    const auto s23 = math::where(s3, splat<S>(0.0), s14);
    const auto s24 = s23 * splat<S>(0.5);
    const auto s25 = -s23;
    const auto s26 = s25 * splat<S>(0.5);
    const auto s27 = math::where(s6, s13, splat<S>(0.0));
    const auto s28 = -s27;
    const auto s29 = s26 + s28;
    const auto s30 = math::where(s9, s12, splat<S>(0.0));
    const auto s31 = -s30;
    const auto s32 = by_precision<S>(1e-30, 1e-290);
    const auto s33 = by_precision<S>(1e-37, 1e-307);
    S sums42[3] = {};
    rows.sum(sums42, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r2;
      const auto r4 = r0 - r2;
      const auto r5 = r4 * r4;
      at.add(0, r1);
      at.add(1, r3);
      at.add(2, r5);
    });
    S sums43[1] = {};
    if (rows.any(s3)) rows.sum(sums43, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 * r1;
      at.add(0, r2);
    });
    const auto s34 = s18 * sums42[0];
    const auto s35 = splat<S>(1.0) - s34;
    const auto s36 = s35 < s19;
    const auto s37 = s35 < s20;
    const auto s38 = math::where(s37, splat<S>(NAN), s19);
    const auto s39 = math::where(s36, s38, s35);
    const auto s40 = sums42[0] / s39;
    const auto s41 = s18 * s40;
    const auto s42 = s41 < splat<S>(0.25);
    const auto s43 = math::where(s42, s41, splat<S>(0.0));
    const auto s44 = is_double<S> ? horner(s43, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s43, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s45 = math::where(s42, splat<S>(1.0), s41);
    const auto s46 = math::sqrt(s45);
    const auto s47 = splat<S>(1.0) + s45;
    const auto s48 = math::sqrt(s47);
    const auto s49 = s46 + s48;
    const auto s50 = math::log(s49);
    const auto s51 = splat<S>(1.0) / s46;
    const auto s52 = s50 * s51;
    const auto s53 = math::where(s42, s44, s52);
    const auto s54 = math::sqrt(s39);
    const auto s55 = s53 / s54;
    const auto s56 = splat<S>(2.0) * s55;
    const auto s57 = math::where(s3, s56, splat<S>(1.0));
    const auto s58 = s18 * sums42[1];
    const auto s59 = splat<S>(1.0) - s58;
    const auto s60 = s59 < s21;
    const auto s61 = s59 < s22;
    const auto s62 = math::where(s61, splat<S>(NAN), s21);
    const auto s63 = math::where(s60, s62, s59);
    const auto s64 = sums42[1] / s63;
    const auto s65 = s18 * s64;
    const auto s66 = s65 < splat<S>(0.25);
    const auto s67 = math::where(s66, s65, splat<S>(0.0));
    const auto s68 = is_double<S> ? horner(s67, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s67, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s69 = math::where(s66, splat<S>(1.0), s65);
    const auto s70 = math::sqrt(s69);
    const auto s71 = splat<S>(1.0) + s69;
    const auto s72 = math::sqrt(s71);
    const auto s73 = s70 + s72;
    const auto s74 = math::log(s73);
    const auto s75 = splat<S>(1.0) / s70;
    const auto s76 = s74 * s75;
    const auto s77 = math::where(s66, s68, s76);
    const auto s78 = math::sqrt(s63);
    const auto s79 = s77 / s78;
    const auto s80 = splat<S>(2.0) * s79;
    const auto s81 = math::where(s3, s80, splat<S>(1.0));
    const auto s82 = s57 * s81;
    const auto s83 = s15 * s82;
    const auto s84 = s56 * s56;
    const auto s85 = s24 * s84;
    const auto s86 = s24 * sums42[0];
    const auto s87 = s86 * s56;
    const auto s88 = s87 + s87;
    const auto s89 = s15 * sums43[0];
    const auto s90 = s89 * s81;
    const auto s91 = math::where(s3, s90, splat<S>(0.0));
    const auto s92 = s88 + s91;
    const auto s93 = s92 * splat<S>(2.0);
    const auto s94 = splat<S>(1.0) / s54;
    const auto s95 = s93 * s94;
    const auto s96 = math::where(s42, splat<S>(0.0), s95);
    const auto s97 = s96 * s51;
    const auto s98 = splat<S>(1.0) / s49;
    const auto s99 = s97 * s98;
    const auto s100 = splat<S>(0.5) / s48;
    const auto s101 = s99 * s100;
    const auto s102 = s96 * s50;
    const auto s103 = s51 * s51;
    const auto s104 = -s103;
    const auto s105 = s102 * s104;
    const auto s106 = s105 + s99;
    const auto s107 = splat<S>(0.5) / s46;
    const auto s108 = s106 * s107;
    const auto s109 = s101 + s108;
    const auto s110 = math::where(s42, splat<S>(0.0), s109);
    const auto s111 = math::where(s42, s95, splat<S>(0.0));
    const auto s112 = is_double<S> ? horner(s43, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s43, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s113 = s111 * s112;
    const auto s114 = math::where(s42, s113, splat<S>(0.0));
    const auto s115 = s110 + s114;
    const auto s116 = s115 * s18;
    const auto s117 = splat<S>(1.0) / s39;
    const auto s118 = s116 * s117;
    const auto s119 = s85 + s118;
    const auto s120 = s55 * s94;
    const auto s121 = -s120;
    const auto s122 = s93 * s121;
    const auto s123 = splat<S>(0.5) / s54;
    const auto s124 = s122 * s123;
    const auto s125 = s40 * s117;
    const auto s126 = -s125;
    const auto s127 = s116 * s126;
    const auto s128 = s124 + s127;
    const auto s129 = splat<S>(1.0) / s63;
    const auto s130 = s117 * s129;
    const auto s131 = sums42[2] * s130;
    const auto s132 = s18 * s131;
    const auto s133 = s132 < splat<S>(0.25);
    const auto s134 = math::where(s133, s132, splat<S>(0.0));
    const auto s135 = is_double<S> ? horner(s134, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s134, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s136 = math::where(s133, splat<S>(1.0), s132);
    const auto s137 = math::sqrt(s136);
    const auto s138 = splat<S>(1.0) + s136;
    const auto s139 = math::sqrt(s138);
    const auto s140 = s137 + s139;
    const auto s141 = math::log(s140);
    const auto s142 = splat<S>(1.0) / s137;
    const auto s143 = s141 * s142;
    const auto s144 = math::where(s133, s135, s143);
    const auto s145 = s29 * s144;
    const auto s146 = s145 * s144;
    const auto s147 = s146 * splat<S>(4.0);
    const auto s148 = splat<S>(4.0) * s131;
    const auto s149 = s148 * s144;
    const auto s150 = s29 * s149;
    const auto s151 = s145 * s148;
    const auto s152 = s150 + s151;
    const auto s153 = sums42[2] < s32;
    const auto s154 = math::sqrt(s130);
    const auto s155 = splat<S>(1.0) / s140;
    const auto s156 = splat<S>(0.5) / s139;
    const auto s157 = s142 * s142;
    const auto s158 = -s157;
    const auto s159 = splat<S>(0.5) / s137;
    const auto s160 = is_double<S> ? horner(s134, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s134, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s161 = s31 * s144;
    const auto s162 = splat<S>(0.5) / s154;
    const auto s163 = s117 * s117;
    const auto s164 = -s163;
    const auto s165 = s161 * s154;
    const auto s166 = s165 * splat<S>(2.0);
    const auto s167 = s80 * s80;
    const auto s168 = s24 * s167;
    const auto s169 = s24 * sums42[1];
    const auto s170 = s169 * s80;
    const auto s171 = s170 + s170;
    const auto s172 = s89 * s57;
    const auto s173 = math::where(s3, s172, splat<S>(0.0));
    const auto s174 = s171 + s173;
    const auto s175 = s174 * splat<S>(2.0);
    const auto s176 = splat<S>(1.0) / s78;
    const auto s177 = s175 * s176;
    const auto s178 = math::where(s66, splat<S>(0.0), s177);
    const auto s179 = s178 * s75;
    const auto s180 = splat<S>(1.0) / s73;
    const auto s181 = s179 * s180;
    const auto s182 = splat<S>(0.5) / s72;
    const auto s183 = s181 * s182;
    const auto s184 = s178 * s74;
    const auto s185 = s75 * s75;
    const auto s186 = -s185;
    const auto s187 = s184 * s186;
    const auto s188 = s187 + s181;
    const auto s189 = splat<S>(0.5) / s70;
    const auto s190 = s188 * s189;
    const auto s191 = s183 + s190;
    const auto s192 = math::where(s66, splat<S>(0.0), s191);
    const auto s193 = math::where(s66, s177, splat<S>(0.0));
    const auto s194 = is_double<S> ? horner(s67, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s67, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s195 = s193 * s194;
    const auto s196 = math::where(s66, s195, splat<S>(0.0));
    const auto s197 = s192 + s196;
    const auto s198 = s197 * s18;
    const auto s199 = s198 * s129;
    const auto s200 = s168 + s199;
    const auto s201 = s79 * s176;
    const auto s202 = -s201;
    const auto s203 = s175 * s202;
    const auto s204 = splat<S>(0.5) / s78;
    const auto s205 = s203 * s204;
    const auto s206 = s64 * s129;
    const auto s207 = -s206;
    const auto s208 = s198 * s207;
    const auto s209 = s205 + s208;
    const auto s210 = s129 * s129;
    const auto s211 = -s210;
    const auto s212 = s197 * s64;
    const auto s213 = s115 * s40;
    const auto s214 = s212 + s213;
    const auto s215 = s149 * s144;
    const auto s216 = -s215;
    const auto s217 = s82 * sums43[0];
    const auto s218 = s84 * sums42[0];
    const auto s219 = splat<S>(0.5) * s218;
    const auto s220 = s167 * sums42[1];
    const auto s221 = splat<S>(0.5) * s220;
    const auto s222 = s219 + s221;
    const auto s223 = splat<S>(0.5) * s215;
    const auto s224 = s222 - s223;
    const auto s225 = math::where(s3, s217, s224);
    const auto s226 = math::where(s6, s216, s225);
    S sums237[1] = {};
    if (rows.any(s153)) rows.sum(sums237, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 - r1;
      const auto r3 = math::abs(r2);
      at.add(0, r3);
    });
    const auto s227 = sums237[0] + s33;
    const auto s228 = math::where(s153, s227, splat<S>(1.0));
    const auto s229 = s166 * s228;
    const auto s230 = splat<S>(1.0) / s227;
    S sums242[1] = {};
    if (rows.any(s153)) rows.sum(sums242, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 - r1;
      const auto r3 = r2 / k[0];
      const auto r4 = r3 * r3;
      at.add(0, r4);
    }, s227);
    const auto s231 = math::where(s153, sums242[0], sums42[2]);
    const auto s232 = s231 <= splat<S>(0.0);
    const auto s233 = math::where(s232, splat<S>(1.0), s231);
    const auto s234 = math::sqrt(s233);
    const auto s235 = math::where(s232, splat<S>(0.0), s234);
    const auto s236 = s228 * s235;
    const auto s237 = splat<S>(2.0) * s236;
    const auto s238 = s237 * s154;
    const auto s239 = s31 * s238;
    const auto s240 = s152 + s239;
    const auto s241 = math::where(s133, splat<S>(0.0), s240);
    const auto s242 = s241 * s142;
    const auto s243 = s242 * s155;
    const auto s244 = s243 * s156;
    const auto s245 = s241 * s141;
    const auto s246 = s245 * s158;
    const auto s247 = s246 + s243;
    const auto s248 = s247 * s159;
    const auto s249 = s244 + s248;
    const auto s250 = math::where(s133, splat<S>(0.0), s249);
    const auto s251 = math::where(s133, s240, splat<S>(0.0));
    const auto s252 = s251 * s160;
    const auto s253 = math::where(s133, s252, splat<S>(0.0));
    const auto s254 = s250 + s253;
    const auto s255 = s254 * s18;
    const auto s256 = s147 + s255;
    const auto s257 = s256 * sums42[2];
    const auto s258 = s161 * s237;
    const auto s259 = s258 * s162;
    const auto s260 = s257 + s259;
    const auto s261 = s260 * s129;
    const auto s262 = s261 * s164;
    const auto s263 = s128 + s262;
    const auto s264 = -s263;
    const auto s265 = s264 * s18;
    const auto s266 = s119 + s265;
    const auto s267 = s266 + s266;
    const auto s268 = math::where(s232, splat<S>(0.0), s229);
    const auto s269 = splat<S>(0.5) / s234;
    const auto s270 = s268 * s269;
    const auto s271 = math::where(s232, splat<S>(0.0), s270);
    const auto s272 = math::where(s153, s271, splat<S>(0.0));
    const auto s273 = s272 * s230;
    const auto s274 = s273 + s273;
    const auto s275 = s274 * s230;
    const auto s276 = s256 * s130;
    const auto s277 = math::where(s153, splat<S>(0.0), s271);
    const auto s278 = s276 + s277;
    const auto s279 = s275 + s278;
    const auto s280 = s279 + s278;
    const auto s281 = s260 * s117;
    const auto s282 = s281 * s211;
    const auto s283 = s209 + s282;
    const auto s284 = -s283;
    const auto s285 = s284 * s18;
    const auto s286 = s200 + s285;
    const auto s287 = s286 + s286;
    const auto s288 = -s280;
    const auto s289 = s254 * s131;
    const auto s290 = s214 + s289;
    const auto s291 = s284 * sums42[1];
    const auto s292 = s290 + s291;
    const auto s293 = s264 * sums42[0];
    const auto s294 = s292 + s293;
    const auto s295 = s238 * s144;
    const auto s296 = -s295;
    const auto s297 = math::where(s9, s296, s226);
    const auto s298 = s10 * s297;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      const auto r5 = r2 - r0;
      const auto r6 = k[2] * r5;
      const auto r7 = r4 + r6;
      const auto r8 = k[0] * r2;
      const auto r9 = k[3] * r0;
      const auto r10 = r8 + r9;
      const auto r11 = k[4] * r5;
      const auto r12 = r10 + r11;
      at.store(0, r7);
      at.store(1, r12);
    }, s83, s267, s280, s287, s288);
    rows.result(0, s294);
    rows.result(1, s298);
    rows.result(2, s10);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 5
struct tangent_pair {
  // row_in: u, v
  // scalar_in: c, scale, bias, kind
  // scalar_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = rows.scalar(3);
    const auto s2 = s1 - splat<S>(3.0);
    const auto s3 = math::abs(s2);
    const auto s4 = s3 < splat<S>(0.5);
    const auto s5 = by_precision<S>(10.0, 40.0);
    const auto s6 = s5 * s5;
    const auto s7 = rows.scalar(0);
    const auto s8 = s7 < splat<S>(0.0);
    const auto s9 = math::where(s8, splat<S>(NAN), s7);
    const auto s10 = by_precision<S>(121291299.3524476, 1.3851555960983777e+34);
    const auto s11 = s9 <= splat<S>(0.0);
    const auto s12 = by_precision<S>(30.0, 300.0);
    const auto s13 = s1 - splat<S>(1.0);
    const auto s14 = math::abs(s13);
    const auto s15 = s14 < splat<S>(0.5);
    const auto s16 = by_precision<S>(75.0, 680.0);
    const auto s17 = s1 - splat<S>(2.0);
    const auto s18 = math::abs(s17);
    const auto s19 = s18 < splat<S>(0.5);
    const auto s20 = rows.scalar(2);
    S sums32[2] = {};
    rows.sum(sums32, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r2;
      at.add(0, r1);
      at.add(1, r3);
    });
    S sums33[1] = {};
    if (rows.any(s15)) rows.sum(sums33, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 * r1;
      at.add(0, r2);
    });
    const auto s21 = s9 * sums32[0];
    const auto s22 = s6 < s21;
    const auto s23 = s21 < splat<S>(0.25);
    const auto s24 = s23 | s11;
    const auto s25 = sums32[0] < splat<S>(INFINITY);
    const auto s26 = s24 & s25;
    const auto s27 = math::where(s26, sums32[0], splat<S>(0.0));
    const auto s28 = s9 * s27;
    const auto s29 = is_double<S> ? horner(s28, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s28, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s30 = s28 * s29;
    const auto s31 = s30 * s29;
    const auto s32 = splat<S>(1.0) - s31;
    const auto s33 = math::where(s24, splat<S>(1.0), s9);
    const auto s34 = math::sqrt(s33);
    const auto s35 = sums32[0] <= splat<S>(0.0);
    const auto s36 = math::where(s35, splat<S>(1.0), sums32[0]);
    const auto s37 = math::sqrt(s36);
    const auto s38 = math::where(s35, splat<S>(0.0), s37);
    const auto s39 = math::where(s24, splat<S>(1.0), s38);
    const auto s40 = s34 * s39;
    const auto s41 = s12 < s40;
    const auto s42 = math::where(s41, s12, s40);
    const auto s43 = splat<S>(-2.0) * s42;
    const auto s44 = math::exp(s43);
    const auto s45 = splat<S>(4.0) * s44;
    const auto s46 = splat<S>(1.0) + s44;
    const auto s47 = splat<S>(1.0) / s46;
    const auto s48 = s45 * s47;
    const auto s49 = s48 * s47;
    const auto s50 = math::where(s24, s32, s49);
    const auto s51 = math::where(s22, splat<S>(1.0), s50);
    const auto s52 = splat<S>(1.0) / s51;
    const auto s53 = math::where(s22, s10, s52);
    const auto s54 = splat<S>(2.0) < s53;
    const auto s55 = s9 * sums32[1];
    const auto s56 = s6 < s55;
    const auto s57 = s55 < splat<S>(0.25);
    const auto s58 = s57 | s11;
    const auto s59 = sums32[1] < splat<S>(INFINITY);
    const auto s60 = s58 & s59;
    const auto s61 = math::where(s60, sums32[1], splat<S>(0.0));
    const auto s62 = s9 * s61;
    const auto s63 = is_double<S> ? horner(s62, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s62, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s64 = s62 * s63;
    const auto s65 = s64 * s63;
    const auto s66 = splat<S>(1.0) - s65;
    const auto s67 = math::where(s58, splat<S>(1.0), s9);
    const auto s68 = math::sqrt(s67);
    const auto s69 = sums32[1] <= splat<S>(0.0);
    const auto s70 = math::where(s69, splat<S>(1.0), sums32[1]);
    const auto s71 = math::sqrt(s70);
    const auto s72 = math::where(s69, splat<S>(0.0), s71);
    const auto s73 = math::where(s58, splat<S>(1.0), s72);
    const auto s74 = s68 * s73;
    const auto s75 = s12 < s74;
    const auto s76 = math::where(s75, s12, s74);
    const auto s77 = splat<S>(-2.0) * s76;
    const auto s78 = math::exp(s77);
    const auto s79 = splat<S>(4.0) * s78;
    const auto s80 = splat<S>(1.0) + s78;
    const auto s81 = splat<S>(1.0) / s80;
    const auto s82 = s79 * s81;
    const auto s83 = s82 * s81;
    const auto s84 = math::where(s58, s66, s83);
    const auto s85 = math::where(s56, splat<S>(1.0), s84);
    const auto s86 = splat<S>(1.0) / s85;
    const auto s87 = math::where(s56, s10, s86);
    const auto s88 = splat<S>(2.0) < s87;
    const auto s89 = s54 & s88;
    const auto s90 = math::where(s89, s9, splat<S>(1.0));
    const auto s91 = splat<S>(4.0) * sums32[0];
    const auto s92 = s90 * s91;
    const auto s93 = math::where(s89, s92, splat<S>(1.0));
    const auto s94 = math::sqrt(s93);
    const auto s95 = splat<S>(4.0) * sums32[1];
    const auto s96 = s90 * s95;
    const auto s97 = math::where(s89, s96, splat<S>(1.0));
    const auto s98 = math::sqrt(s97);
    const auto s99 = s94 - s98;
    const auto s100 = splat<S>(0.5) * s99;
    const auto s101 = math::abs(s100);
    const auto s102 = math::where(s89, sums32[0], splat<S>(1.0));
    const auto s103 = math::sqrt(s102);
    const auto s104 = splat<S>(1.0) - s44;
    const auto s105 = s104 * s47;
    const auto s106 = s105 / s40;
    const auto s107 = math::where(s24, s29, s106);
    const auto s108 = splat<S>(0.0) * s107;
    const auto s109 = splat<S>(2.0) + s108;
    const auto s110 = math::where(s15, s109, s107);
    const auto s111 = splat<S>(1.0) / s110;
    const auto s112 = math::where(s89, s103, s111);
    const auto s113 = math::where(s89, sums32[1], splat<S>(1.0));
    const auto s114 = math::sqrt(s113);
    const auto s115 = splat<S>(1.0) - s78;
    const auto s116 = s115 * s81;
    const auto s117 = s116 / s74;
    const auto s118 = math::where(s58, s63, s117);
    const auto s119 = splat<S>(0.0) * s118;
    const auto s120 = splat<S>(2.0) + s119;
    const auto s121 = math::where(s15, s120, s118);
    const auto s122 = splat<S>(1.0) / s121;
    const auto s123 = math::where(s89, s114, s122);
    const auto s124 = s94 + s98;
    const auto s125 = splat<S>(0.5) * s124;
    const auto s126 = -s100;
    const auto s127 = splat<S>(-2.0) * s94;
    const auto s128 = math::exp(s127);
    const auto s129 = splat<S>(1.0) - s128;
    const auto s130 = splat<S>(-2.0) * s98;
    const auto s131 = math::exp(s130);
    const auto s132 = splat<S>(1.0) - s131;
    const auto s133 = math::sqrt(s90);
    const auto s134 = math::where(s22, s9, splat<S>(1.0));
    const auto s135 = math::sqrt(s134);
    const auto s136 = s5 / s135;
    const auto s137 = s38 - s136;
    const auto s138 = splat<S>(2.0) * s137;
    const auto s139 = math::where(s22, s138, splat<S>(0.0));
    const auto s140 = math::where(s56, s9, splat<S>(1.0));
    const auto s141 = math::sqrt(s140);
    const auto s142 = s5 / s141;
    const auto s143 = s72 - s142;
    const auto s144 = splat<S>(2.0) * s143;
    const auto s145 = math::where(s56, s144, splat<S>(0.0));
    const auto s146 = s139 + s145;
    const auto s147 = s110 * s121;
    const auto s148 = s147 * sums33[0];
    const auto s149 = splat<S>(0.5) * s91;
    const auto s150 = splat<S>(0.5) * s95;
    const auto s151 = s149 + s150;
    S sums165[1] = {};
    rows.sum(sums165, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 / k[0];
      const auto r2 = at.load(1);
      const auto r3 = r2 / k[1];
      const auto r4 = r1 - r3;
      const auto r5 = r4 * r4;
      at.add(0, r5);
    }, s112, s123);
    const auto s152 = splat<S>(0.0) < sums165[0];
    const auto s153 = math::where(s152, sums165[0], splat<S>(1.0));
    const auto s154 = math::log(s153);
    const auto s155 = splat<S>(0.5) * s154;
    const auto s156 = s125 + s155;
    const auto s157 = math::where(s152, s156, splat<S>(0.0));
    const auto s158 = s101 < s157;
    const auto s159 = math::where(s158, s157, s101);
    const auto s160 = s159 - s5;
    const auto s161 = s160 < splat<S>(0.0);
    const auto s162 = math::where(s161, splat<S>(0.0), s160);
    const auto s163 = s100 - s162;
    const auto s164 = math::exp(s163);
    const auto s165 = s126 - s162;
    const auto s166 = math::exp(s165);
    const auto s167 = s164 - s166;
    const auto s168 = splat<S>(0.5) * s167;
    const auto s169 = s168 * s168;
    const auto s170 = s125 - s162;
    const auto s171 = splat<S>(2.0) * s170;
    const auto s172 = s16 < s171;
    const auto s173 = math::where(s172, s16, s171);
    const auto s174 = math::exp(s173);
    const auto s175 = s174 * sums165[0];
    const auto s176 = s175 * s129;
    const auto s177 = s176 * s132;
    const auto s178 = s177 / splat<S>(16.0);
    const auto s179 = s169 + s178;
    const auto s180 = s179 / s90;
    const auto s181 = sums165[0] * s53;
    const auto s182 = s181 * s87;
    const auto s183 = math::where(s89, s180, s182);
    const auto s184 = s183 <= splat<S>(0.0);
    const auto s185 = math::where(s184, splat<S>(1.0), s183);
    const auto s186 = math::sqrt(s185);
    const auto s187 = math::where(s184, splat<S>(0.0), s186);
    const auto s188 = splat<S>(2.0) * s187;
    const auto s189 = s9 * s183;
    const auto s190 = s189 < splat<S>(0.25);
    const auto s191 = math::where(s190, s189, splat<S>(0.0));
    const auto s192 = is_double<S> ? horner(s191, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s191, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s193 = math::where(s190, splat<S>(1.0), s189);
    const auto s194 = math::sqrt(s193);
    const auto s195 = splat<S>(1.0) + s193;
    const auto s196 = math::sqrt(s195);
    const auto s197 = s194 + s196;
    const auto s198 = math::log(s197);
    const auto s199 = splat<S>(1.0) / s194;
    const auto s200 = s198 * s199;
    const auto s201 = math::where(s190, s192, s200);
    const auto s202 = s188 * s201;
    const auto s203 = splat<S>(2.0) * s162;
    const auto s204 = s203 / s133;
    const auto s205 = math::where(s89, s204, s146);
    const auto s206 = s202 + s205;
    const auto s207 = -s206;
    const auto s208 = splat<S>(4.0) * s183;
    const auto s209 = s208 * s201;
    const auto s210 = s209 * s201;
    const auto s211 = splat<S>(2.0) * s202;
    const auto s212 = s211 + s205;
    const auto s213 = s205 * s212;
    const auto s214 = s210 + s213;
    const auto s215 = -s214;
    const auto s216 = splat<S>(0.5) * s214;
    const auto s217 = s151 - s216;
    const auto s218 = math::where(s15, s148, s217);
    const auto s219 = math::where(s19, s215, s218);
    const auto s220 = math::where(s4, s207, s219);
    const auto s221 = s0 * s220;
    const auto s222 = s221 + s20;
    rows.result(0, s222);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 5
struct tangent_pair_backward {
  // row_in: u, v
  // scalar_in: c, scale, bias, kind, grad_result0
  // row_out: grad_u, grad_v
  // scalar_out: grad_c, grad_scale, grad_bias
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(3);
    const auto s1 = s0 - splat<S>(1.0);
    const auto s2 = math::abs(s1);
    const auto s3 = s2 < splat<S>(0.5);
    const auto s4 = s0 - splat<S>(2.0);
    const auto s5 = math::abs(s4);
    const auto s6 = s5 < splat<S>(0.5);
    const auto s7 = s0 - splat<S>(3.0);
    const auto s8 = math::abs(s7);
    const auto s9 = s8 < splat<S>(0.5);
    const auto s10 = rows.scalar(4);
    const auto s11 = rows.scalar(1);
    const auto s12 = s10 * s11;
    const auto s13 = math::where(s9, splat<S>(0.0), s12);
    const auto s14 = math::where(s6, splat<S>(0.0), s13);
    const auto s15 = math::where(s3, s14, splat<S>(0.0));
    const auto s16 = rows.scalar(0);
    const auto s17 = s16 < splat<S>(0.0);
    const auto s18 = math::where(s17, splat<S>(NAN), s16);
    const auto s19 = s18 <= splat<S>(0.0);
    const auto s20 = by_precision<S>(30.0, 300.0);
    const auto s21 = by_precision<S>(10.0, 40.0);
    const auto s22 = s21 * s21;
    const auto s23 = by_precision<S>(121291299.3524476, 1.3851555960983777e+34);
    const auto s24 = math::where(s3, splat<S>(0.0), s14);
    const auto s25 = -s24;
    const auto s26 = s25 * splat<S>(0.5);
    const auto s27 = math::where(s6, s13, splat<S>(0.0));
    const auto s28 = -s27;
    const auto s29 = s26 + s28;
    const auto s30 = by_precision<S>(75.0, 680.0);
    const auto s31 = math::where(s9, s12, splat<S>(0.0));
    const auto s32 = -s31;
    const auto s33 = splat<S>(1.0) / splat<S>(16.0);
    const auto s34 = s24 * splat<S>(0.5);
    S sums46[2] = {};
    rows.sum(sums46, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r2;
      at.add(0, r1);
      at.add(1, r3);
    });
    S sums47[1] = {};
    if (rows.any(s3)) rows.sum(sums47, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 * r1;
      at.add(0, r2);
    });
    const auto s35 = s18 * sums46[0];
    const auto s36 = s35 < splat<S>(0.25);
    const auto s37 = s36 | s19;
    const auto s38 = sums46[0] < splat<S>(INFINITY);
    const auto s39 = s37 & s38;
    const auto s40 = math::where(s39, sums46[0], splat<S>(0.0));
    const auto s41 = s18 * s40;
    const auto s42 = is_double<S> ? horner(s41, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s41, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s43 = math::where(s37, splat<S>(1.0), s18);
    const auto s44 = math::sqrt(s43);
    const auto s45 = sums46[0] <= splat<S>(0.0);
    const auto s46 = math::where(s45, splat<S>(1.0), sums46[0]);
    const auto s47 = math::sqrt(s46);
    const auto s48 = math::where(s45, splat<S>(0.0), s47);
    const auto s49 = math::where(s37, splat<S>(1.0), s48);
    const auto s50 = s44 * s49;
    const auto s51 = s20 < s50;
    const auto s52 = math::where(s51, s20, s50);
    const auto s53 = splat<S>(-2.0) * s52;
    const auto s54 = math::exp(s53);
    const auto s55 = splat<S>(1.0) - s54;
    const auto s56 = splat<S>(1.0) + s54;
    const auto s57 = splat<S>(1.0) / s56;
    const auto s58 = s55 * s57;
    const auto s59 = s58 / s50;
    const auto s60 = math::where(s37, s42, s59);
    const auto s61 = splat<S>(0.0) * s60;
    const auto s62 = splat<S>(2.0) + s61;
    const auto s63 = math::where(s3, s62, s60);
    const auto s64 = s18 * sums46[1];
    const auto s65 = s64 < splat<S>(0.25);
    const auto s66 = s65 | s19;
    const auto s67 = sums46[1] < splat<S>(INFINITY);
    const auto s68 = s66 & s67;
    const auto s69 = math::where(s68, sums46[1], splat<S>(0.0));
    const auto s70 = s18 * s69;
    const auto s71 = is_double<S> ? horner(s70, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586, -0.00023912911424355248, 9.691537956929451e-05, -3.927832388331683e-05, 1.5918905069328964e-05, -6.451689215655431e-06, 2.6147711512907546e-06, -1.0597268320104654e-06, 4.294911078273806e-07, -1.7406618963571648e-07, 7.054636946400968e-08) : horner(s70, 1.0, -0.3333333333333333, 0.13333333333333333, -0.05396825396825397, 0.021869488536155203, -0.008863235529902197, 0.003592128036572481, -0.0014558343870513183, 0.000590027440945586);
    const auto s72 = math::where(s66, splat<S>(1.0), s18);
    const auto s73 = math::sqrt(s72);
    const auto s74 = sums46[1] <= splat<S>(0.0);
    const auto s75 = math::where(s74, splat<S>(1.0), sums46[1]);
    const auto s76 = math::sqrt(s75);
    const auto s77 = math::where(s74, splat<S>(0.0), s76);
    const auto s78 = math::where(s66, splat<S>(1.0), s77);
    const auto s79 = s73 * s78;
    const auto s80 = s20 < s79;
    const auto s81 = math::where(s80, s20, s79);
    const auto s82 = splat<S>(-2.0) * s81;
    const auto s83 = math::exp(s82);
    const auto s84 = splat<S>(1.0) - s83;
    const auto s85 = splat<S>(1.0) + s83;
    const auto s86 = splat<S>(1.0) / s85;
    const auto s87 = s84 * s86;
    const auto s88 = s87 / s79;
    const auto s89 = math::where(s66, s71, s88);
    const auto s90 = splat<S>(0.0) * s89;
    const auto s91 = splat<S>(2.0) + s90;
    const auto s92 = math::where(s3, s91, s89);
    const auto s93 = s63 * s92;
    const auto s94 = s15 * s93;
    const auto s95 = s22 < s35;
    const auto s96 = s41 * s42;
    const auto s97 = s96 * s42;
    const auto s98 = splat<S>(1.0) - s97;
    const auto s99 = splat<S>(4.0) * s54;
    const auto s100 = s99 * s57;
    const auto s101 = s100 * s57;
    const auto s102 = math::where(s37, s98, s101);
    const auto s103 = math::where(s95, splat<S>(1.0), s102);
    const auto s104 = splat<S>(1.0) / s103;
    const auto s105 = math::where(s95, s23, s104);
    const auto s106 = splat<S>(2.0) < s105;
    const auto s107 = s22 < s64;
    const auto s108 = s70 * s71;
    const auto s109 = s108 * s71;
    const auto s110 = splat<S>(1.0) - s109;
    const auto s111 = splat<S>(4.0) * s83;
    const auto s112 = s111 * s86;
    const auto s113 = s112 * s86;
    const auto s114 = math::where(s66, s110, s113);
    const auto s115 = math::where(s107, splat<S>(1.0), s114);
    const auto s116 = splat<S>(1.0) / s115;
    const auto s117 = math::where(s107, s23, s116);
    const auto s118 = splat<S>(2.0) < s117;
    const auto s119 = s106 & s118;
    const auto s120 = math::where(s119, s18, splat<S>(1.0));
    const auto s121 = splat<S>(4.0) * sums46[0];
    const auto s122 = s120 * s121;
    const auto s123 = math::where(s119, s122, splat<S>(1.0));
    const auto s124 = math::sqrt(s123);
    const auto s125 = splat<S>(4.0) * sums46[1];
    const auto s126 = s120 * s125;
    const auto s127 = math::where(s119, s126, splat<S>(1.0));
    const auto s128 = math::sqrt(s127);
    const auto s129 = s124 - s128;
    const auto s130 = splat<S>(0.5) * s129;
    const auto s131 = math::abs(s130);
    const auto s132 = math::where(s119, sums46[0], splat<S>(1.0));
    const auto s133 = math::sqrt(s132);
    const auto s134 = splat<S>(1.0) / s63;
    const auto s135 = math::where(s119, s133, s134);
    const auto s136 = math::where(s119, sums46[1], splat<S>(1.0));
    const auto s137 = math::sqrt(s136);
    const auto s138 = splat<S>(1.0) / s92;
    const auto s139 = math::where(s119, s137, s138);
    const auto s140 = s124 + s128;
    const auto s141 = splat<S>(0.5) * s140;
    const auto s142 = -s130;
    const auto s143 = splat<S>(-2.0) * s124;
    const auto s144 = math::exp(s143);
    const auto s145 = splat<S>(1.0) - s144;
    const auto s146 = splat<S>(-2.0) * s128;
    const auto s147 = math::exp(s146);
    const auto s148 = splat<S>(1.0) - s147;
    const auto s149 = math::sqrt(s120);
    const auto s150 = math::where(s95, s18, splat<S>(1.0));
    const auto s151 = math::sqrt(s150);
    const auto s152 = s21 / s151;
    const auto s153 = s48 - s152;
    const auto s154 = splat<S>(2.0) * s153;
    const auto s155 = math::where(s95, s154, splat<S>(0.0));
    const auto s156 = math::where(s107, s18, splat<S>(1.0));
    const auto s157 = math::sqrt(s156);
    const auto s158 = s21 / s157;
    const auto s159 = s77 - s158;
    const auto s160 = splat<S>(2.0) * s159;
    const auto s161 = math::where(s107, s160, splat<S>(0.0));
    const auto s162 = s155 + s161;
    const auto s163 = splat<S>(1.0) / s120;
    const auto s164 = splat<S>(1.0) / s135;
    const auto s165 = s164 * s164;
    const auto s166 = -s165;
    const auto s167 = splat<S>(0.5) / s133;
    const auto s168 = splat<S>(0.5) / s124;
    const auto s169 = s15 * sums47[0];
    const auto s170 = s169 * s92;
    const auto s171 = s134 * s134;
    const auto s172 = -s171;
    const auto s173 = splat<S>(1.0) / s50;
    const auto s174 = s59 * s173;
    const auto s175 = -s174;
    const auto s176 = s104 * s104;
    const auto s177 = -s176;
    const auto s178 = s57 * s57;
    const auto s179 = -s178;
    const auto s180 = splat<S>(0.5) / s47;
    const auto s181 = is_double<S> ? horner(s41, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688, -0.002152162028191972, 0.0009691537956929451, -0.00043206156271648514, 0.00019102686083194756, -8.38719598035206e-05, 3.6606796118070564e-05, -1.589590248015698e-05, 6.871857725238089e-06, -2.9591252238071803e-06, 1.2698346503521743e-06) : horner(s41, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688);
    const auto s182 = splat<S>(1.0) / s139;
    const auto s183 = s182 * s182;
    const auto s184 = -s183;
    const auto s185 = splat<S>(0.5) / s137;
    const auto s186 = splat<S>(0.5) / s128;
    const auto s187 = s169 * s63;
    const auto s188 = s138 * s138;
    const auto s189 = -s188;
    const auto s190 = splat<S>(1.0) / s79;
    const auto s191 = s88 * s190;
    const auto s192 = -s191;
    const auto s193 = s116 * s116;
    const auto s194 = -s193;
    const auto s195 = s86 * s86;
    const auto s196 = -s195;
    const auto s197 = splat<S>(0.5) / s76;
    const auto s198 = is_double<S> ? horner(s70, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688, -0.002152162028191972, 0.0009691537956929451, -0.00043206156271648514, 0.00019102686083194756, -8.38719598035206e-05, 3.6606796118070564e-05, -1.589590248015698e-05, 6.871857725238089e-06, -2.9591252238071803e-06, 1.2698346503521743e-06) : horner(s70, -0.3333333333333333, 0.26666666666666666, -0.1619047619047619, 0.08747795414462081, -0.044316177649510985, 0.021552768219434887, -0.010190840709359229, 0.004720219527564688);
    const auto s199 = splat<S>(1.0) / s157;
    const auto s200 = s158 * s199;
    const auto s201 = -s200;
    const auto s202 = splat<S>(0.5) / s157;
    const auto s203 = splat<S>(1.0) / s151;
    const auto s204 = s152 * s203;
    const auto s205 = -s204;
    const auto s206 = splat<S>(0.5) / s151;
    const auto s207 = splat<S>(1.0) / s149;
    const auto s208 = splat<S>(0.5) / s149;
    const auto s209 = splat<S>(0.5) / s73;
    const auto s210 = splat<S>(0.5) / s44;
    const auto s211 = s93 * sums47[0];
    const auto s212 = splat<S>(0.5) * s121;
    const auto s213 = splat<S>(0.5) * s125;
    const auto s214 = s212 + s213;
    S sums228[3] = {};
    rows.sum(sums228, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 / k[0];
      const auto r2 = at.load(1);
      const auto r3 = r2 / k[1];
      const auto r4 = r1 - r3;
      const auto r5 = r4 * r4;
      const auto r6 = r4 * r0;
      const auto r7 = r4 * r2;
      at.add(0, r5);
      at.add(1, r6);
      at.add(2, r7);
    }, s135, s139);
    const auto s215 = splat<S>(0.0) < sums228[0];
    const auto s216 = math::where(s215, sums228[0], splat<S>(1.0));
    const auto s217 = math::log(s216);
    const auto s218 = splat<S>(0.5) * s217;
    const auto s219 = s141 + s218;
    const auto s220 = math::where(s215, s219, splat<S>(0.0));
    const auto s221 = s131 < s220;
    const auto s222 = math::where(s221, s220, s131);
    const auto s223 = s222 - s21;
    const auto s224 = s223 < splat<S>(0.0);
    const auto s225 = math::where(s224, splat<S>(0.0), s223);
    const auto s226 = s130 - s225;
    const auto s227 = math::exp(s226);
    const auto s228 = s142 - s225;
    const auto s229 = math::exp(s228);
    const auto s230 = s227 - s229;
    const auto s231 = splat<S>(0.5) * s230;
    const auto s232 = s231 * s231;
    const auto s233 = s141 - s225;
    const auto s234 = splat<S>(2.0) * s233;
    const auto s235 = s30 < s234;
    const auto s236 = math::where(s235, s30, s234);
    const auto s237 = math::exp(s236);
    const auto s238 = s237 * sums228[0];
    const auto s239 = s238 * s145;
    const auto s240 = s239 * s148;
    const auto s241 = s240 / splat<S>(16.0);
    const auto s242 = s232 + s241;
    const auto s243 = s242 / s120;
    const auto s244 = sums228[0] * s105;
    const auto s245 = s244 * s117;
    const auto s246 = math::where(s119, s243, s245);
    const auto s247 = s18 * s246;
    const auto s248 = s247 < splat<S>(0.25);
    const auto s249 = math::where(s248, s247, splat<S>(0.0));
    const auto s250 = is_double<S> ? horner(s249, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s249, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s251 = math::where(s248, splat<S>(1.0), s247);
    const auto s252 = math::sqrt(s251);
    const auto s253 = splat<S>(1.0) + s251;
    const auto s254 = math::sqrt(s253);
    const auto s255 = s252 + s254;
    const auto s256 = math::log(s255);
    const auto s257 = splat<S>(1.0) / s252;
    const auto s258 = s256 * s257;
    const auto s259 = math::where(s248, s250, s258);
    const auto s260 = s29 * s259;
    const auto s261 = s260 * s259;
    const auto s262 = s261 * splat<S>(4.0);
    const auto s263 = splat<S>(4.0) * s246;
    const auto s264 = s263 * s259;
    const auto s265 = s29 * s264;
    const auto s266 = s260 * s263;
    const auto s267 = s265 + s266;
    const auto s268 = splat<S>(2.0) * s225;
    const auto s269 = s268 / s149;
    const auto s270 = math::where(s119, s269, s162);
    const auto s271 = s29 * s270;
    const auto s272 = s271 * splat<S>(2.0);
    const auto s273 = s272 + s32;
    const auto s274 = s246 <= splat<S>(0.0);
    const auto s275 = math::where(s274, splat<S>(1.0), s246);
    const auto s276 = math::sqrt(s275);
    const auto s277 = math::where(s274, splat<S>(0.0), s276);
    const auto s278 = splat<S>(2.0) * s277;
    const auto s279 = s273 * s278;
    const auto s280 = s267 + s279;
    const auto s281 = math::where(s248, splat<S>(0.0), s280);
    const auto s282 = s281 * s257;
    const auto s283 = splat<S>(1.0) / s255;
    const auto s284 = s282 * s283;
    const auto s285 = splat<S>(0.5) / s254;
    const auto s286 = s284 * s285;
    const auto s287 = s281 * s256;
    const auto s288 = s257 * s257;
    const auto s289 = -s288;
    const auto s290 = s287 * s289;
    const auto s291 = s290 + s284;
    const auto s292 = splat<S>(0.5) / s252;
    const auto s293 = s291 * s292;
    const auto s294 = s286 + s293;
    const auto s295 = math::where(s248, splat<S>(0.0), s294);
    const auto s296 = math::where(s248, s280, splat<S>(0.0));
    const auto s297 = is_double<S> ? horner(s249, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s249, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s298 = s296 * s297;
    const auto s299 = math::where(s248, s298, splat<S>(0.0));
    const auto s300 = s295 + s299;
    const auto s301 = s300 * s18;
    const auto s302 = s262 + s301;
    const auto s303 = s273 * s259;
    const auto s304 = s303 * splat<S>(2.0);
    const auto s305 = math::where(s274, splat<S>(0.0), s304);
    const auto s306 = splat<S>(0.5) / s276;
    const auto s307 = s305 * s306;
    const auto s308 = math::where(s274, splat<S>(0.0), s307);
    const auto s309 = s302 + s308;
    const auto s310 = math::where(s119, splat<S>(0.0), s309);
    const auto s311 = s310 * s117;
    const auto s312 = s311 * s105;
    const auto s313 = math::where(s119, s309, splat<S>(0.0));
    const auto s314 = s313 * s163;
    const auto s315 = s314 * s33;
    const auto s316 = s315 * s148;
    const auto s317 = s316 * s145;
    const auto s318 = s317 * s237;
    const auto s319 = s312 + s318;
    const auto s320 = s319 + s319;
    const auto s321 = s320 * s164;
    const auto s322 = s320 * s166;
    const auto s323 = s322 * sums228[1];
    const auto s324 = math::where(s119, s323, splat<S>(0.0));
    const auto s325 = s324 * s167;
    const auto s326 = math::where(s119, s325, splat<S>(0.0));
    const auto s327 = s316 * s238;
    const auto s328 = -s327;
    const auto s329 = s328 * s144;
    const auto s330 = s329 * splat<S>(-2.0);
    const auto s331 = s317 * sums228[0];
    const auto s332 = s331 * s237;
    const auto s333 = math::where(s235, splat<S>(0.0), s332);
    const auto s334 = s333 * splat<S>(2.0);
    const auto s335 = s334 * splat<S>(0.5);
    const auto s336 = s330 + s335;
    const auto s337 = s314 * s231;
    const auto s338 = s337 + s337;
    const auto s339 = s338 * splat<S>(0.5);
    const auto s340 = -s339;
    const auto s341 = s340 * s229;
    const auto s342 = -s341;
    const auto s343 = s339 * s227;
    const auto s344 = s342 + s343;
    const auto s345 = s344 * splat<S>(0.5);
    const auto s346 = s336 + s345;
    const auto s347 = s346 * s168;
    const auto s348 = math::where(s119, s347, splat<S>(0.0));
    const auto s349 = s348 * s120;
    const auto s350 = s34 + s349;
    const auto s351 = s350 * splat<S>(4.0);
    const auto s352 = s326 + s351;
    const auto s353 = s278 * s259;
    const auto s354 = splat<S>(2.0) * s353;
    const auto s355 = s354 + s270;
    const auto s356 = s29 * s355;
    const auto s357 = s356 + s271;
    const auto s358 = s357 + s32;
    const auto s359 = math::where(s119, splat<S>(0.0), s358);
    const auto s360 = math::where(s95, s359, splat<S>(0.0));
    const auto s361 = s360 * splat<S>(2.0);
    const auto s362 = math::where(s119, splat<S>(0.0), s323);
    const auto s363 = s362 * s172;
    const auto s364 = s170 + s363;
    const auto s365 = math::where(s3, splat<S>(0.0), s364);
    const auto s366 = math::where(s37, splat<S>(0.0), s365);
    const auto s367 = s366 * s175;
    const auto s368 = s366 * s173;
    const auto s369 = s368 * s57;
    const auto s370 = -s369;
    const auto s371 = s368 * s55;
    const auto s372 = s311 * sums228[0];
    const auto s373 = math::where(s95, splat<S>(0.0), s372);
    const auto s374 = s373 * s177;
    const auto s375 = math::where(s95, splat<S>(0.0), s374);
    const auto s376 = math::where(s37, splat<S>(0.0), s375);
    const auto s377 = s376 * s100;
    const auto s378 = s371 + s377;
    const auto s379 = s376 * s57;
    const auto s380 = s379 * s99;
    const auto s381 = s378 + s380;
    const auto s382 = s381 * s179;
    const auto s383 = s370 + s382;
    const auto s384 = s379 * s57;
    const auto s385 = s384 * splat<S>(4.0);
    const auto s386 = s383 + s385;
    const auto s387 = s386 * s54;
    const auto s388 = s387 * splat<S>(-2.0);
    const auto s389 = math::where(s51, splat<S>(0.0), s388);
    const auto s390 = s367 + s389;
    const auto s391 = s390 * s44;
    const auto s392 = math::where(s37, splat<S>(0.0), s391);
    const auto s393 = s361 + s392;
    const auto s394 = math::where(s45, splat<S>(0.0), s393);
    const auto s395 = s394 * s180;
    const auto s396 = math::where(s45, splat<S>(0.0), s395);
    const auto s397 = s352 + s396;
    const auto s398 = math::where(s37, s375, splat<S>(0.0));
    const auto s399 = -s398;
    const auto s400 = s399 * s42;
    const auto s401 = s400 * s42;
    const auto s402 = math::where(s37, s365, splat<S>(0.0));
    const auto s403 = s399 * s96;
    const auto s404 = s402 + s403;
    const auto s405 = s400 * s41;
    const auto s406 = s404 + s405;
    const auto s407 = s406 * s181;
    const auto s408 = s401 + s407;
    const auto s409 = s408 * s18;
    const auto s410 = math::where(s39, s409, splat<S>(0.0));
    const auto s411 = s397 + s410;
    const auto s412 = s411 + s411;
    const auto s413 = -s320;
    const auto s414 = s413 * s182;
    const auto s415 = s413 * s184;
    const auto s416 = s415 * sums228[2];
    const auto s417 = math::where(s119, s416, splat<S>(0.0));
    const auto s418 = s417 * s185;
    const auto s419 = math::where(s119, s418, splat<S>(0.0));
    const auto s420 = s315 * s239;
    const auto s421 = -s420;
    const auto s422 = s421 * s147;
    const auto s423 = s422 * splat<S>(-2.0);
    const auto s424 = s423 + s335;
    const auto s425 = -s345;
    const auto s426 = s424 + s425;
    const auto s427 = s426 * s186;
    const auto s428 = math::where(s119, s427, splat<S>(0.0));
    const auto s429 = s428 * s120;
    const auto s430 = s34 + s429;
    const auto s431 = s430 * splat<S>(4.0);
    const auto s432 = s419 + s431;
    const auto s433 = math::where(s107, s359, splat<S>(0.0));
    const auto s434 = s433 * splat<S>(2.0);
    const auto s435 = math::where(s119, splat<S>(0.0), s416);
    const auto s436 = s435 * s189;
    const auto s437 = s187 + s436;
    const auto s438 = math::where(s3, splat<S>(0.0), s437);
    const auto s439 = math::where(s66, splat<S>(0.0), s438);
    const auto s440 = s439 * s192;
    const auto s441 = s439 * s190;
    const auto s442 = s441 * s86;
    const auto s443 = -s442;
    const auto s444 = s441 * s84;
    const auto s445 = s310 * s244;
    const auto s446 = math::where(s107, splat<S>(0.0), s445);
    const auto s447 = s446 * s194;
    const auto s448 = math::where(s107, splat<S>(0.0), s447);
    const auto s449 = math::where(s66, splat<S>(0.0), s448);
    const auto s450 = s449 * s112;
    const auto s451 = s444 + s450;
    const auto s452 = s449 * s86;
    const auto s453 = s452 * s111;
    const auto s454 = s451 + s453;
    const auto s455 = s454 * s196;
    const auto s456 = s443 + s455;
    const auto s457 = s452 * s86;
    const auto s458 = s457 * splat<S>(4.0);
    const auto s459 = s456 + s458;
    const auto s460 = s459 * s83;
    const auto s461 = s460 * splat<S>(-2.0);
    const auto s462 = math::where(s80, splat<S>(0.0), s461);
    const auto s463 = s440 + s462;
    const auto s464 = s463 * s73;
    const auto s465 = math::where(s66, splat<S>(0.0), s464);
    const auto s466 = s434 + s465;
    const auto s467 = math::where(s74, splat<S>(0.0), s466);
    const auto s468 = s467 * s197;
    const auto s469 = math::where(s74, splat<S>(0.0), s468);
    const auto s470 = s432 + s469;
    const auto s471 = math::where(s66, s448, splat<S>(0.0));
    const auto s472 = -s471;
    const auto s473 = s472 * s71;
    const auto s474 = s473 * s71;
    const auto s475 = math::where(s66, s438, splat<S>(0.0));
    const auto s476 = s472 * s108;
    const auto s477 = s475 + s476;
    const auto s478 = s473 * s70;
    const auto s479 = s477 + s478;
    const auto s480 = s479 * s198;
    const auto s481 = s474 + s480;
    const auto s482 = s481 * s18;
    const auto s483 = math::where(s68, s482, splat<S>(0.0));
    const auto s484 = s470 + s483;
    const auto s485 = s484 + s484;
    const auto s486 = -s434;
    const auto s487 = s486 * s201;
    const auto s488 = s487 * s202;
    const auto s489 = math::where(s107, s488, splat<S>(0.0));
    const auto s490 = -s361;
    const auto s491 = s490 * s205;
    const auto s492 = s491 * s206;
    const auto s493 = math::where(s95, s492, splat<S>(0.0));
    const auto s494 = s489 + s493;
    const auto s495 = s300 * s246;
    const auto s496 = s494 + s495;
    const auto s497 = math::where(s119, s358, splat<S>(0.0));
    const auto s498 = s269 * s207;
    const auto s499 = -s498;
    const auto s500 = s497 * s499;
    const auto s501 = s500 * s208;
    const auto s502 = s243 * s163;
    const auto s503 = -s502;
    const auto s504 = s313 * s503;
    const auto s505 = s501 + s504;
    const auto s506 = s428 * s125;
    const auto s507 = s505 + s506;
    const auto s508 = s348 * s121;
    const auto s509 = s507 + s508;
    const auto s510 = math::where(s119, s509, splat<S>(0.0));
    const auto s511 = s496 + s510;
    const auto s512 = s463 * s78;
    const auto s513 = s512 * s209;
    const auto s514 = math::where(s66, splat<S>(0.0), s513);
    const auto s515 = s511 + s514;
    const auto s516 = s481 * s69;
    const auto s517 = s515 + s516;
    const auto s518 = s390 * s49;
    const auto s519 = s518 * s210;
    const auto s520 = math::where(s37, splat<S>(0.0), s519);
    const auto s521 = s517 + s520;
    const auto s522 = s408 * s40;
    const auto s523 = s521 + s522;
    const auto s524 = s353 + s270;
    const auto s525 = -s524;
    const auto s526 = s264 * s259;
    const auto s527 = s270 * s355;
    const auto s528 = s526 + s527;
    const auto s529 = -s528;
    const auto s530 = splat<S>(0.5) * s528;
    const auto s531 = s214 - s530;
    const auto s532 = math::where(s3, s211, s531);
    const auto s533 = math::where(s6, s529, s532);
    const auto s534 = math::where(s9, s525, s533);
    const auto s535 = s10 * s534;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = r2 / k[2];
      const auto r4 = r0 / k[3];
      const auto r5 = r3 - r4;
      const auto r6 = k[1] * r5;
      const auto r7 = r1 + r6;
      const auto r8 = k[4] * r2;
      const auto r9 = r7 + r8;
      const auto r10 = k[0] * r2;
      const auto r11 = k[5] * r5;
      const auto r12 = r10 + r11;
      const auto r13 = k[6] * r0;
      const auto r14 = r12 + r13;
      at.store(0, r9);
      at.store(1, r14);
    }, s94, s321, s135, s139, s412, s414, s485);
    rows.result(0, s523);
    rows.result(1, s535);
    rows.result(2, s10);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 7
struct lorentz_pair {
  // row_in: u, v
  // scalar_in: c, scale, bias, kind
  // scalar_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = rows.scalar(3);
    const auto s2 = s1 - splat<S>(3.0);
    const auto s3 = math::abs(s2);
    const auto s4 = s3 < splat<S>(0.5);
    const auto s5 = by_precision<S>(121291299.3524476, 1.3851555960983777e+34);
    const auto s6 = rows.scalar(0);
    const auto s7 = s6 < splat<S>(0.0);
    const auto s8 = math::where(s7, splat<S>(NAN), s6);
    const auto s9 = s1 - splat<S>(1.0);
    const auto s10 = math::abs(s9);
    const auto s11 = s10 < splat<S>(0.5);
    const auto s12 = by_precision<S>(10.0, 40.0);
    const auto s13 = by_precision<S>(75.0, 680.0);
    const auto s14 = s1 - splat<S>(2.0);
    const auto s15 = math::abs(s14);
    const auto s16 = s15 < splat<S>(0.5);
    const auto s17 = rows.scalar(2);
    S sums28[2] = {};
    rows.sum(sums28, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r2;
      at.add(0, r1);
      at.add(1, r3);
    });
    S sums29[1] = {};
    if (rows.any(s11)) rows.sum(sums29, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 * r1;
      at.add(0, r2);
    });
    const auto s18 = s8 * sums28[0];
    const auto s19 = splat<S>(1.0) + s18;
    const auto s20 = math::sqrt(s19);
    const auto s21 = splat<S>(0.5) * s20;
    const auto s22 = splat<S>(0.5) + s21;
    const auto s23 = s5 < s22;
    const auto s24 = math::where(s23, s5, s22);
    const auto s25 = splat<S>(2.0) < s24;
    const auto s26 = s8 * sums28[1];
    const auto s27 = splat<S>(1.0) + s26;
    const auto s28 = math::sqrt(s27);
    const auto s29 = splat<S>(0.5) * s28;
    const auto s30 = splat<S>(0.5) + s29;
    const auto s31 = s5 < s30;
    const auto s32 = math::where(s31, s5, s30);
    const auto s33 = splat<S>(2.0) < s32;
    const auto s34 = s25 & s33;
    const auto s35 = math::where(s34, s8, splat<S>(1.0));
    const auto s36 = s18 < splat<S>(0.25);
    const auto s37 = math::where(s36, s18, splat<S>(0.0));
    const auto s38 = is_double<S> ? horner(s37, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s37, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s39 = math::where(s36, splat<S>(1.0), s18);
    const auto s40 = math::sqrt(s39);
    const auto s41 = splat<S>(1.0) + s39;
    const auto s42 = math::sqrt(s41);
    const auto s43 = s40 + s42;
    const auto s44 = math::log(s43);
    const auto s45 = splat<S>(1.0) / s40;
    const auto s46 = s44 * s45;
    const auto s47 = math::where(s36, s38, s46);
    const auto s48 = s47 * sums28[0];
    const auto s49 = s48 * s47;
    const auto s50 = s35 * s49;
    const auto s51 = math::where(s34, s50, splat<S>(1.0));
    const auto s52 = math::sqrt(s51);
    const auto s53 = s26 < splat<S>(0.25);
    const auto s54 = math::where(s53, s26, splat<S>(0.0));
    const auto s55 = is_double<S> ? horner(s54, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s54, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s56 = math::where(s53, splat<S>(1.0), s26);
    const auto s57 = math::sqrt(s56);
    const auto s58 = splat<S>(1.0) + s56;
    const auto s59 = math::sqrt(s58);
    const auto s60 = s57 + s59;
    const auto s61 = math::log(s60);
    const auto s62 = splat<S>(1.0) / s57;
    const auto s63 = s61 * s62;
    const auto s64 = math::where(s53, s55, s63);
    const auto s65 = s64 * sums28[1];
    const auto s66 = s65 * s64;
    const auto s67 = s35 * s66;
    const auto s68 = math::where(s34, s67, splat<S>(1.0));
    const auto s69 = math::sqrt(s68);
    const auto s70 = s52 - s69;
    const auto s71 = splat<S>(0.5) * s70;
    const auto s72 = math::abs(s71);
    const auto s73 = math::where(s34, sums28[0], splat<S>(1.0));
    const auto s74 = math::sqrt(s73);
    const auto s75 = splat<S>(0.5) / s22;
    const auto s76 = math::where(s11, s47, s75);
    const auto s77 = splat<S>(1.0) / s76;
    const auto s78 = math::where(s34, s74, s77);
    const auto s79 = math::where(s34, sums28[1], splat<S>(1.0));
    const auto s80 = math::sqrt(s79);
    const auto s81 = splat<S>(0.5) / s30;
    const auto s82 = math::where(s11, s64, s81);
    const auto s83 = splat<S>(1.0) / s82;
    const auto s84 = math::where(s34, s80, s83);
    const auto s85 = s52 + s69;
    const auto s86 = splat<S>(0.5) * s85;
    const auto s87 = -s71;
    const auto s88 = splat<S>(-2.0) * s52;
    const auto s89 = math::exp(s88);
    const auto s90 = splat<S>(1.0) - s89;
    const auto s91 = splat<S>(-2.0) * s69;
    const auto s92 = math::exp(s91);
    const auto s93 = splat<S>(1.0) - s92;
    const auto s94 = math::sqrt(s35);
    const auto s95 = s22 / s5;
    const auto s96 = math::log(s95);
    const auto s97 = math::where(s23, s8, splat<S>(1.0));
    const auto s98 = math::sqrt(s97);
    const auto s99 = s96 / s98;
    const auto s100 = math::where(s23, s99, splat<S>(0.0));
    const auto s101 = s30 / s5;
    const auto s102 = math::log(s101);
    const auto s103 = math::where(s31, s8, splat<S>(1.0));
    const auto s104 = math::sqrt(s103);
    const auto s105 = s102 / s104;
    const auto s106 = math::where(s31, s105, splat<S>(0.0));
    const auto s107 = s100 + s106;
    const auto s108 = s76 * s82;
    const auto s109 = s108 * sums29[0];
    const auto s110 = splat<S>(0.5) * s49;
    const auto s111 = splat<S>(0.5) * s66;
    const auto s112 = s110 + s111;
    S sums125[1] = {};
    rows.sum(sums125, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 / k[0];
      const auto r2 = at.load(1);
      const auto r3 = r2 / k[1];
      const auto r4 = r1 - r3;
      const auto r5 = r4 * r4;
      at.add(0, r5);
    }, s78, s84);
    const auto s113 = splat<S>(0.0) < sums125[0];
    const auto s114 = math::where(s113, sums125[0], splat<S>(1.0));
    const auto s115 = math::log(s114);
    const auto s116 = splat<S>(0.5) * s115;
    const auto s117 = s86 + s116;
    const auto s118 = math::where(s113, s117, splat<S>(0.0));
    const auto s119 = s72 < s118;
    const auto s120 = math::where(s119, s118, s72);
    const auto s121 = s120 - s12;
    const auto s122 = s121 < splat<S>(0.0);
    const auto s123 = math::where(s122, splat<S>(0.0), s121);
    const auto s124 = s71 - s123;
    const auto s125 = math::exp(s124);
    const auto s126 = s87 - s123;
    const auto s127 = math::exp(s126);
    const auto s128 = s125 - s127;
    const auto s129 = splat<S>(0.5) * s128;
    const auto s130 = s129 * s129;
    const auto s131 = s86 - s123;
    const auto s132 = splat<S>(2.0) * s131;
    const auto s133 = s13 < s132;
    const auto s134 = math::where(s133, s13, s132);
    const auto s135 = math::exp(s134);
    const auto s136 = s135 * sums125[0];
    const auto s137 = s136 * s90;
    const auto s138 = s137 * s93;
    const auto s139 = s138 / splat<S>(16.0);
    const auto s140 = s130 + s139;
    const auto s141 = s140 / s35;
    const auto s142 = sums125[0] * s24;
    const auto s143 = s142 * s32;
    const auto s144 = math::where(s34, s141, s143);
    const auto s145 = s144 <= splat<S>(0.0);
    const auto s146 = math::where(s145, splat<S>(1.0), s144);
    const auto s147 = math::sqrt(s146);
    const auto s148 = math::where(s145, splat<S>(0.0), s147);
    const auto s149 = splat<S>(2.0) * s148;
    const auto s150 = s8 * s144;
    const auto s151 = s150 < splat<S>(0.25);
    const auto s152 = math::where(s151, s150, splat<S>(0.0));
    const auto s153 = is_double<S> ? horner(s152, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s152, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s154 = math::where(s151, splat<S>(1.0), s150);
    const auto s155 = math::sqrt(s154);
    const auto s156 = splat<S>(1.0) + s154;
    const auto s157 = math::sqrt(s156);
    const auto s158 = s155 + s157;
    const auto s159 = math::log(s158);
    const auto s160 = splat<S>(1.0) / s155;
    const auto s161 = s159 * s160;
    const auto s162 = math::where(s151, s153, s161);
    const auto s163 = s149 * s162;
    const auto s164 = splat<S>(2.0) * s123;
    const auto s165 = s164 / s94;
    const auto s166 = math::where(s34, s165, s107);
    const auto s167 = s163 + s166;
    const auto s168 = -s167;
    const auto s169 = splat<S>(4.0) * s144;
    const auto s170 = s169 * s162;
    const auto s171 = s170 * s162;
    const auto s172 = splat<S>(2.0) * s163;
    const auto s173 = s172 + s166;
    const auto s174 = s166 * s173;
    const auto s175 = s171 + s174;
    const auto s176 = -s175;
    const auto s177 = splat<S>(0.5) * s175;
    const auto s178 = s112 - s177;
    const auto s179 = math::where(s11, s109, s178);
    const auto s180 = math::where(s16, s176, s179);
    const auto s181 = math::where(s4, s168, s180);
    const auto s182 = s0 * s181;
    const auto s183 = s182 + s17;
    rows.result(0, s183);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 7
struct lorentz_pair_backward {
  // row_in: u, v
  // scalar_in: c, scale, bias, kind, grad_result0
  // row_out: grad_u, grad_v
  // scalar_out: grad_c, grad_scale, grad_bias
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(3);
    const auto s1 = s0 - splat<S>(1.0);
    const auto s2 = math::abs(s1);
    const auto s3 = s2 < splat<S>(0.5);
    const auto s4 = s0 - splat<S>(2.0);
    const auto s5 = math::abs(s4);
    const auto s6 = s5 < splat<S>(0.5);
    const auto s7 = s0 - splat<S>(3.0);
    const auto s8 = math::abs(s7);
    const auto s9 = s8 < splat<S>(0.5);
    const auto s10 = rows.scalar(4);
    const auto s11 = rows.scalar(1);
    const auto s12 = s10 * s11;
    const auto s13 = math::where(s9, splat<S>(0.0), s12);
    const auto s14 = math::where(s6, splat<S>(0.0), s13);
    const auto s15 = math::where(s3, s14, splat<S>(0.0));
    const auto s16 = rows.scalar(0);
    const auto s17 = s16 < splat<S>(0.0);
    const auto s18 = math::where(s17, splat<S>(NAN), s16);
    const auto s19 = by_precision<S>(121291299.3524476, 1.3851555960983777e+34);
    const auto s20 = math::where(s3, splat<S>(0.0), s14);
    const auto s21 = -s20;
    const auto s22 = s21 * splat<S>(0.5);
    const auto s23 = math::where(s6, s13, splat<S>(0.0));
    const auto s24 = -s23;
    const auto s25 = s22 + s24;
    const auto s26 = by_precision<S>(10.0, 40.0);
    const auto s27 = by_precision<S>(75.0, 680.0);
    const auto s28 = math::where(s9, s12, splat<S>(0.0));
    const auto s29 = -s28;
    const auto s30 = splat<S>(1.0) / splat<S>(16.0);
    const auto s31 = s20 * splat<S>(0.5);
    const auto s32 = splat<S>(1.0) / s19;
    S sums43[2] = {};
    rows.sum(sums43, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r2;
      at.add(0, r1);
      at.add(1, r3);
    });
    S sums44[1] = {};
    if (rows.any(s3)) rows.sum(sums44, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = at.load(1);
      const auto r2 = r0 * r1;
      at.add(0, r2);
    });
    const auto s33 = s18 * sums43[0];
    const auto s34 = s33 < splat<S>(0.25);
    const auto s35 = math::where(s34, s33, splat<S>(0.0));
    const auto s36 = is_double<S> ? horner(s35, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s35, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s37 = math::where(s34, splat<S>(1.0), s33);
    const auto s38 = math::sqrt(s37);
    const auto s39 = splat<S>(1.0) + s37;
    const auto s40 = math::sqrt(s39);
    const auto s41 = s38 + s40;
    const auto s42 = math::log(s41);
    const auto s43 = splat<S>(1.0) / s38;
    const auto s44 = s42 * s43;
    const auto s45 = math::where(s34, s36, s44);
    const auto s46 = splat<S>(1.0) + s33;
    const auto s47 = math::sqrt(s46);
    const auto s48 = splat<S>(0.5) * s47;
    const auto s49 = splat<S>(0.5) + s48;
    const auto s50 = splat<S>(0.5) / s49;
    const auto s51 = math::where(s3, s45, s50);
    const auto s52 = s18 * sums43[1];
    const auto s53 = s52 < splat<S>(0.25);
    const auto s54 = math::where(s53, s52, splat<S>(0.0));
    const auto s55 = is_double<S> ? horner(s54, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s54, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s56 = math::where(s53, splat<S>(1.0), s52);
    const auto s57 = math::sqrt(s56);
    const auto s58 = splat<S>(1.0) + s56;
    const auto s59 = math::sqrt(s58);
    const auto s60 = s57 + s59;
    const auto s61 = math::log(s60);
    const auto s62 = splat<S>(1.0) / s57;
    const auto s63 = s61 * s62;
    const auto s64 = math::where(s53, s55, s63);
    const auto s65 = splat<S>(1.0) + s52;
    const auto s66 = math::sqrt(s65);
    const auto s67 = splat<S>(0.5) * s66;
    const auto s68 = splat<S>(0.5) + s67;
    const auto s69 = splat<S>(0.5) / s68;
    const auto s70 = math::where(s3, s64, s69);
    const auto s71 = s51 * s70;
    const auto s72 = s15 * s71;
    const auto s73 = s19 < s49;
    const auto s74 = math::where(s73, s19, s49);
    const auto s75 = splat<S>(2.0) < s74;
    const auto s76 = s19 < s68;
    const auto s77 = math::where(s76, s19, s68);
    const auto s78 = splat<S>(2.0) < s77;
    const auto s79 = s75 & s78;
    const auto s80 = math::where(s79, s18, splat<S>(1.0));
    const auto s81 = s45 * sums43[0];
    const auto s82 = s81 * s45;
    const auto s83 = s80 * s82;
    const auto s84 = math::where(s79, s83, splat<S>(1.0));
    const auto s85 = math::sqrt(s84);
    const auto s86 = s64 * sums43[1];
    const auto s87 = s86 * s64;
    const auto s88 = s80 * s87;
    const auto s89 = math::where(s79, s88, splat<S>(1.0));
    const auto s90 = math::sqrt(s89);
    const auto s91 = s85 - s90;
    const auto s92 = splat<S>(0.5) * s91;
    const auto s93 = math::abs(s92);
    const auto s94 = math::where(s79, sums43[0], splat<S>(1.0));
    const auto s95 = math::sqrt(s94);
    const auto s96 = splat<S>(1.0) / s51;
    const auto s97 = math::where(s79, s95, s96);
    const auto s98 = math::where(s79, sums43[1], splat<S>(1.0));
    const auto s99 = math::sqrt(s98);
    const auto s100 = splat<S>(1.0) / s70;
    const auto s101 = math::where(s79, s99, s100);
    const auto s102 = s85 + s90;
    const auto s103 = splat<S>(0.5) * s102;
    const auto s104 = -s92;
    const auto s105 = splat<S>(-2.0) * s85;
    const auto s106 = math::exp(s105);
    const auto s107 = splat<S>(1.0) - s106;
    const auto s108 = splat<S>(-2.0) * s90;
    const auto s109 = math::exp(s108);
    const auto s110 = splat<S>(1.0) - s109;
    const auto s111 = math::sqrt(s80);
    const auto s112 = s49 / s19;
    const auto s113 = math::log(s112);
    const auto s114 = math::where(s73, s18, splat<S>(1.0));
    const auto s115 = math::sqrt(s114);
    const auto s116 = s113 / s115;
    const auto s117 = math::where(s73, s116, splat<S>(0.0));
    const auto s118 = s68 / s19;
    const auto s119 = math::log(s118);
    const auto s120 = math::where(s76, s18, splat<S>(1.0));
    const auto s121 = math::sqrt(s120);
    const auto s122 = s119 / s121;
    const auto s123 = math::where(s76, s122, splat<S>(0.0));
    const auto s124 = s117 + s123;
    const auto s125 = splat<S>(1.0) / s80;
    const auto s126 = splat<S>(1.0) / s97;
    const auto s127 = s126 * s126;
    const auto s128 = -s127;
    const auto s129 = splat<S>(0.5) / s95;
    const auto s130 = splat<S>(0.5) / s85;
    const auto s131 = s15 * sums44[0];
    const auto s132 = s131 * s70;
    const auto s133 = s96 * s96;
    const auto s134 = -s133;
    const auto s135 = splat<S>(1.0) / s41;
    const auto s136 = splat<S>(0.5) / s40;
    const auto s137 = s43 * s43;
    const auto s138 = -s137;
    const auto s139 = splat<S>(0.5) / s38;
    const auto s140 = is_double<S> ? horner(s35, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s35, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s141 = splat<S>(1.0) / s115;
    const auto s142 = splat<S>(1.0) / s112;
    const auto s143 = splat<S>(1.0) / s49;
    const auto s144 = s50 * s143;
    const auto s145 = -s144;
    const auto s146 = splat<S>(0.5) / s47;
    const auto s147 = splat<S>(1.0) / s101;
    const auto s148 = s147 * s147;
    const auto s149 = -s148;
    const auto s150 = splat<S>(0.5) / s99;
    const auto s151 = splat<S>(0.5) / s90;
    const auto s152 = s131 * s51;
    const auto s153 = s100 * s100;
    const auto s154 = -s153;
    const auto s155 = splat<S>(1.0) / s60;
    const auto s156 = splat<S>(0.5) / s59;
    const auto s157 = s62 * s62;
    const auto s158 = -s157;
    const auto s159 = splat<S>(0.5) / s57;
    const auto s160 = is_double<S> ? horner(s54, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s54, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s161 = splat<S>(1.0) / s121;
    const auto s162 = splat<S>(1.0) / s118;
    const auto s163 = splat<S>(1.0) / s68;
    const auto s164 = s69 * s163;
    const auto s165 = -s164;
    const auto s166 = splat<S>(0.5) / s66;
    const auto s167 = s122 * s161;
    const auto s168 = -s167;
    const auto s169 = splat<S>(0.5) / s121;
    const auto s170 = s116 * s141;
    const auto s171 = -s170;
    const auto s172 = splat<S>(0.5) / s115;
    const auto s173 = splat<S>(1.0) / s111;
    const auto s174 = splat<S>(0.5) / s111;
    const auto s175 = s71 * sums44[0];
    const auto s176 = splat<S>(0.5) * s82;
    const auto s177 = splat<S>(0.5) * s87;
    const auto s178 = s176 + s177;
    S sums191[3] = {};
    rows.sum(sums191, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 / k[0];
      const auto r2 = at.load(1);
      const auto r3 = r2 / k[1];
      const auto r4 = r1 - r3;
      const auto r5 = r4 * r4;
      const auto r6 = r4 * r0;
      const auto r7 = r4 * r2;
      at.add(0, r5);
      at.add(1, r6);
      at.add(2, r7);
    }, s97, s101);
    const auto s179 = splat<S>(0.0) < sums191[0];
    const auto s180 = math::where(s179, sums191[0], splat<S>(1.0));
    const auto s181 = math::log(s180);
    const auto s182 = splat<S>(0.5) * s181;
    const auto s183 = s103 + s182;
    const auto s184 = math::where(s179, s183, splat<S>(0.0));
    const auto s185 = s93 < s184;
    const auto s186 = math::where(s185, s184, s93);
    const auto s187 = s186 - s26;
    const auto s188 = s187 < splat<S>(0.0);
    const auto s189 = math::where(s188, splat<S>(0.0), s187);
    const auto s190 = s92 - s189;
    const auto s191 = math::exp(s190);
    const auto s192 = s104 - s189;
    const auto s193 = math::exp(s192);
    const auto s194 = s191 - s193;
    const auto s195 = splat<S>(0.5) * s194;
    const auto s196 = s195 * s195;
    const auto s197 = s103 - s189;
    const auto s198 = splat<S>(2.0) * s197;
    const auto s199 = s27 < s198;
    const auto s200 = math::where(s199, s27, s198);
    const auto s201 = math::exp(s200);
    const auto s202 = s201 * sums191[0];
    const auto s203 = s202 * s107;
    const auto s204 = s203 * s110;
    const auto s205 = s204 / splat<S>(16.0);
    const auto s206 = s196 + s205;
    const auto s207 = s206 / s80;
    const auto s208 = sums191[0] * s74;
    const auto s209 = s208 * s77;
    const auto s210 = math::where(s79, s207, s209);
    const auto s211 = s18 * s210;
    const auto s212 = s211 < splat<S>(0.25);
    const auto s213 = math::where(s212, s211, splat<S>(0.0));
    const auto s214 = is_double<S> ? horner(s213, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454, 0.006447210311889649, -0.005740037670841924, 0.005153309682319905, -0.004660143486915096, 0.004240907093679363, -0.003880964558837669, 0.0035692053938259347, -0.003297059503473485, 0.0030578216492580306, -0.002846178401108942, 0.00265787063820729, -0.0024894486782468836, 0.002338091892111975, -0.0022014739737101384, 0.0020776610325181676) : horner(s213, 1.0, -0.16666666666666666, 0.075, -0.044642857142857144, 0.030381944444444444, -0.022372159090909092, 0.017352764423076924, -0.01396484375, 0.011551800896139705, -0.009761609529194078, 0.008390335809616815, -0.0073125258735988454);
    const auto s215 = math::where(s212, splat<S>(1.0), s211);
    const auto s216 = math::sqrt(s215);
    const auto s217 = splat<S>(1.0) + s215;
    const auto s218 = math::sqrt(s217);
    const auto s219 = s216 + s218;
    const auto s220 = math::log(s219);
    const auto s221 = splat<S>(1.0) / s216;
    const auto s222 = s220 * s221;
    const auto s223 = math::where(s212, s214, s222);
    const auto s224 = s25 * s223;
    const auto s225 = s224 * s223;
    const auto s226 = s225 * splat<S>(4.0);
    const auto s227 = splat<S>(4.0) * s210;
    const auto s228 = s227 * s223;
    const auto s229 = s25 * s228;
    const auto s230 = s224 * s227;
    const auto s231 = s229 + s230;
    const auto s232 = splat<S>(2.0) * s189;
    const auto s233 = s232 / s111;
    const auto s234 = math::where(s79, s233, s124);
    const auto s235 = s25 * s234;
    const auto s236 = s235 * splat<S>(2.0);
    const auto s237 = s236 + s29;
    const auto s238 = s210 <= splat<S>(0.0);
    const auto s239 = math::where(s238, splat<S>(1.0), s210);
    const auto s240 = math::sqrt(s239);
    const auto s241 = math::where(s238, splat<S>(0.0), s240);
    const auto s242 = splat<S>(2.0) * s241;
    const auto s243 = s237 * s242;
    const auto s244 = s231 + s243;
    const auto s245 = math::where(s212, splat<S>(0.0), s244);
    const auto s246 = s245 * s221;
    const auto s247 = splat<S>(1.0) / s219;
    const auto s248 = s246 * s247;
    const auto s249 = splat<S>(0.5) / s218;
    const auto s250 = s248 * s249;
    const auto s251 = s245 * s220;
    const auto s252 = s221 * s221;
    const auto s253 = -s252;
    const auto s254 = s251 * s253;
    const auto s255 = s254 + s248;
    const auto s256 = splat<S>(0.5) / s216;
    const auto s257 = s255 * s256;
    const auto s258 = s250 + s257;
    const auto s259 = math::where(s212, splat<S>(0.0), s258);
    const auto s260 = math::where(s212, s244, splat<S>(0.0));
    const auto s261 = is_double<S> ? horner(s213, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873, 0.07736652374267579, -0.07462048972094501, 0.07214633555247867, -0.06990215230372644, 0.06785451349886981, -0.06597639750024037, 0.06424569708886682, -0.06264413056599621, 0.061156432985160616, -0.059769746423287785, 0.05847315404056038, -0.05725731959967832, 0.0561142054106874, -0.055036849342753456, 0.054019186845472356) : horner(s213, -0.16666666666666666, 0.15, -0.13392857142857142, 0.12152777777777778, -0.11186079545454546, 0.10411658653846154, -0.09775390625000001, 0.09241440716911764, -0.08785448576274671, 0.08390335809616815, -0.0804377846095873);
    const auto s262 = s260 * s261;
    const auto s263 = math::where(s212, s262, splat<S>(0.0));
    const auto s264 = s259 + s263;
    const auto s265 = s264 * s18;
    const auto s266 = s226 + s265;
    const auto s267 = s237 * s223;
    const auto s268 = s267 * splat<S>(2.0);
    const auto s269 = math::where(s238, splat<S>(0.0), s268);
    const auto s270 = splat<S>(0.5) / s240;
    const auto s271 = s269 * s270;
    const auto s272 = math::where(s238, splat<S>(0.0), s271);
    const auto s273 = s266 + s272;
    const auto s274 = math::where(s79, splat<S>(0.0), s273);
    const auto s275 = s274 * s77;
    const auto s276 = s275 * s74;
    const auto s277 = math::where(s79, s273, splat<S>(0.0));
    const auto s278 = s277 * s125;
    const auto s279 = s278 * s30;
    const auto s280 = s279 * s110;
    const auto s281 = s280 * s107;
    const auto s282 = s281 * s201;
    const auto s283 = s276 + s282;
    const auto s284 = s283 + s283;
    const auto s285 = s284 * s126;
    const auto s286 = s284 * s128;
    const auto s287 = s286 * sums191[1];
    const auto s288 = math::where(s79, s287, splat<S>(0.0));
    const auto s289 = s288 * s129;
    const auto s290 = math::where(s79, s289, splat<S>(0.0));
    const auto s291 = s280 * s202;
    const auto s292 = -s291;
    const auto s293 = s292 * s106;
    const auto s294 = s293 * splat<S>(-2.0);
    const auto s295 = s281 * sums191[0];
    const auto s296 = s295 * s201;
    const auto s297 = math::where(s199, splat<S>(0.0), s296);
    const auto s298 = s297 * splat<S>(2.0);
    const auto s299 = s298 * splat<S>(0.5);
    const auto s300 = s294 + s299;
    const auto s301 = s278 * s195;
    const auto s302 = s301 + s301;
    const auto s303 = s302 * splat<S>(0.5);
    const auto s304 = -s303;
    const auto s305 = s304 * s193;
    const auto s306 = -s305;
    const auto s307 = s303 * s191;
    const auto s308 = s306 + s307;
    const auto s309 = s308 * splat<S>(0.5);
    const auto s310 = s300 + s309;
    const auto s311 = s310 * s130;
    const auto s312 = math::where(s79, s311, splat<S>(0.0));
    const auto s313 = s312 * s80;
    const auto s314 = s31 + s313;
    const auto s315 = s314 * s45;
    const auto s316 = s315 * s45;
    const auto s317 = s290 + s316;
    const auto s318 = math::where(s79, splat<S>(0.0), s287);
    const auto s319 = s318 * s134;
    const auto s320 = s132 + s319;
    const auto s321 = math::where(s3, s320, splat<S>(0.0));
    const auto s322 = s314 * s81;
    const auto s323 = s321 + s322;
    const auto s324 = s315 * sums43[0];
    const auto s325 = s323 + s324;
    const auto s326 = math::where(s34, splat<S>(0.0), s325);
    const auto s327 = s326 * s43;
    const auto s328 = s327 * s135;
    const auto s329 = s328 * s136;
    const auto s330 = s326 * s42;
    const auto s331 = s330 * s138;
    const auto s332 = s331 + s328;
    const auto s333 = s332 * s139;
    const auto s334 = s329 + s333;
    const auto s335 = math::where(s34, splat<S>(0.0), s334);
    const auto s336 = math::where(s34, s325, splat<S>(0.0));
    const auto s337 = s336 * s140;
    const auto s338 = math::where(s34, s337, splat<S>(0.0));
    const auto s339 = s335 + s338;
    const auto s340 = s242 * s223;
    const auto s341 = splat<S>(2.0) * s340;
    const auto s342 = s341 + s234;
    const auto s343 = s25 * s342;
    const auto s344 = s343 + s235;
    const auto s345 = s344 + s29;
    const auto s346 = math::where(s79, splat<S>(0.0), s345);
    const auto s347 = math::where(s73, s346, splat<S>(0.0));
    const auto s348 = s347 * s141;
    const auto s349 = s348 * s142;
    const auto s350 = s349 * s32;
    const auto s351 = math::where(s3, splat<S>(0.0), s320);
    const auto s352 = s351 * s145;
    const auto s353 = s350 + s352;
    const auto s354 = s275 * sums191[0];
    const auto s355 = math::where(s73, splat<S>(0.0), s354);
    const auto s356 = s353 + s355;
    const auto s357 = s356 * splat<S>(0.5);
    const auto s358 = s357 * s146;
    const auto s359 = s339 + s358;
    const auto s360 = s359 * s18;
    const auto s361 = s317 + s360;
    const auto s362 = s361 + s361;
    const auto s363 = -s284;
    const auto s364 = s363 * s147;
    const auto s365 = s363 * s149;
    const auto s366 = s365 * sums191[2];
    const auto s367 = math::where(s79, s366, splat<S>(0.0));
    const auto s368 = s367 * s150;
    const auto s369 = math::where(s79, s368, splat<S>(0.0));
    const auto s370 = s279 * s203;
    const auto s371 = -s370;
    const auto s372 = s371 * s109;
    const auto s373 = s372 * splat<S>(-2.0);
    const auto s374 = s373 + s299;
    const auto s375 = -s309;
    const auto s376 = s374 + s375;
    const auto s377 = s376 * s151;
    const auto s378 = math::where(s79, s377, splat<S>(0.0));
    const auto s379 = s378 * s80;
    const auto s380 = s31 + s379;
    const auto s381 = s380 * s64;
    const auto s382 = s381 * s64;
    const auto s383 = s369 + s382;
    const auto s384 = math::where(s79, splat<S>(0.0), s366);
    const auto s385 = s384 * s154;
    const auto s386 = s152 + s385;
    const auto s387 = math::where(s3, s386, splat<S>(0.0));
    const auto s388 = s380 * s86;
    const auto s389 = s387 + s388;
    const auto s390 = s381 * sums43[1];
    const auto s391 = s389 + s390;
    const auto s392 = math::where(s53, splat<S>(0.0), s391);
    const auto s393 = s392 * s62;
    const auto s394 = s393 * s155;
    const auto s395 = s394 * s156;
    const auto s396 = s392 * s61;
    const auto s397 = s396 * s158;
    const auto s398 = s397 + s394;
    const auto s399 = s398 * s159;
    const auto s400 = s395 + s399;
    const auto s401 = math::where(s53, splat<S>(0.0), s400);
    const auto s402 = math::where(s53, s391, splat<S>(0.0));
    const auto s403 = s402 * s160;
    const auto s404 = math::where(s53, s403, splat<S>(0.0));
    const auto s405 = s401 + s404;
    const auto s406 = math::where(s76, s346, splat<S>(0.0));
    const auto s407 = s406 * s161;
    const auto s408 = s407 * s162;
    const auto s409 = s408 * s32;
    const auto s410 = math::where(s3, splat<S>(0.0), s386);
    const auto s411 = s410 * s165;
    const auto s412 = s409 + s411;
    const auto s413 = s274 * s208;
    const auto s414 = math::where(s76, splat<S>(0.0), s413);
    const auto s415 = s412 + s414;
    const auto s416 = s415 * splat<S>(0.5);
    const auto s417 = s416 * s166;
    const auto s418 = s405 + s417;
    const auto s419 = s418 * s18;
    const auto s420 = s383 + s419;
    const auto s421 = s420 + s420;
    const auto s422 = s406 * s168;
    const auto s423 = s422 * s169;
    const auto s424 = math::where(s76, s423, splat<S>(0.0));
    const auto s425 = s347 * s171;
    const auto s426 = s425 * s172;
    const auto s427 = math::where(s73, s426, splat<S>(0.0));
    const auto s428 = s424 + s427;
    const auto s429 = s264 * s210;
    const auto s430 = s428 + s429;
    const auto s431 = math::where(s79, s345, splat<S>(0.0));
    const auto s432 = s233 * s173;
    const auto s433 = -s432;
    const auto s434 = s431 * s433;
    const auto s435 = s434 * s174;
    const auto s436 = s207 * s125;
    const auto s437 = -s436;
    const auto s438 = s277 * s437;
    const auto s439 = s435 + s438;
    const auto s440 = s378 * s87;
    const auto s441 = s439 + s440;
    const auto s442 = s312 * s82;
    const auto s443 = s441 + s442;
    const auto s444 = math::where(s79, s443, splat<S>(0.0));
    const auto s445 = s430 + s444;
    const auto s446 = s418 * sums43[1];
    const auto s447 = s445 + s446;
    const auto s448 = s359 * sums43[0];
    const auto s449 = s447 + s448;
    const auto s450 = s340 + s234;
    const auto s451 = -s450;
    const auto s452 = s228 * s223;
    const auto s453 = s234 * s342;
    const auto s454 = s452 + s453;
    const auto s455 = -s454;
    const auto s456 = splat<S>(0.5) * s454;
    const auto s457 = s178 - s456;
    const auto s458 = math::where(s3, s175, s457);
    const auto s459 = math::where(s6, s455, s458);
    const auto s460 = math::where(s9, s451, s459);
    const auto s461 = s10 * s460;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = r2 / k[2];
      const auto r4 = r0 / k[3];
      const auto r5 = r3 - r4;
      const auto r6 = k[1] * r5;
      const auto r7 = r1 + r6;
      const auto r8 = k[4] * r2;
      const auto r9 = r7 + r8;
      const auto r10 = k[0] * r2;
      const auto r11 = k[5] * r5;
      const auto r12 = r10 + r11;
      const auto r13 = k[6] * r0;
      const auto r14 = r12 + r13;
      at.store(0, r9);
      at.store(1, r14);
    }, s72, s285, s97, s101, s362, s364, s421);
    rows.result(0, s449);
    rows.result(1, s461);
    rows.result(2, s10);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct to_lorentz {
  // row_in: x
  // scalar_in: c, margin0
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    S sums9[1] = {};
    rows.sum(sums9, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s5 = s2 * sums9[0];
    const auto s6 = splat<S>(1.0) - s5;
    const auto s7 = s6 < s3;
    const auto s8 = s6 < s4;
    const auto s9 = math::where(s8, splat<S>(NAN), s3);
    const auto s10 = math::where(s7, s9, s6);
    const auto s11 = splat<S>(2.0) / s10;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      at.store(0, r1);
    }, s11);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct to_lorentz_backward {
  // row_in: x, grad_result0
  // scalar_in: c, margin0
  // row_out: grad_x
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    S sums9[2] = {};
    rows.sum(sums9, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r0;
      at.add(0, r1);
      at.add(1, r3);
    });
    const auto s5 = s2 * sums9[0];
    const auto s6 = splat<S>(1.0) - s5;
    const auto s7 = s6 < s3;
    const auto s8 = s6 < s4;
    const auto s9 = math::where(s8, splat<S>(NAN), s3);
    const auto s10 = math::where(s7, s9, s6);
    const auto s11 = splat<S>(2.0) / s10;
    const auto s12 = splat<S>(1.0) / s10;
    const auto s13 = s11 * s12;
    const auto s14 = -s13;
    const auto s15 = sums9[1] * s14;
    const auto s16 = -s15;
    const auto s17 = s16 * s2;
    const auto s18 = s17 + s17;
    const auto s19 = s16 * sums9[0];
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      at.store(0, r4);
    }, s11, s18);
    rows.result(0, s19);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct from_lorentz {
  // row_in: x
  // scalar_in: c, margin0
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(1);
    const auto s1 = splat<S>(1.0) - s0;
    const auto s2 = rows.scalar(0);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = s4 <= splat<S>(0.0);
    const auto s6 = by_precision<S>(1e+30, 1e+290);
    const auto s7 = by_precision<S>(1e-37, 1e-307);
    S sums13[1] = {};
    rows.sum(sums13, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s8 = s4 * sums13[0];
    const auto s9 = s8 < splat<S>(1e+20);
    const auto s10 = s9 | s5;
    const auto s11 = s6 < sums13[0];
    const auto s12 = math::where(s10, splat<S>(1.0), s4);
    const auto s13 = math::sqrt(s12);
    S sums20[1] = {};
    if (rows.any(s11)) rows.sum(sums20, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = math::abs(r0);
      at.add(0, r1);
    });
    const auto s14 = sums20[0] + s7;
    const auto s15 = math::where(s11, s14, splat<S>(1.0));
    S sums23[1] = {};
    if (rows.any(s11)) rows.sum(sums23, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 / k[0];
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s14);
    const auto s16 = math::where(s11, sums23[0], sums13[0]);
    const auto s17 = s16 <= splat<S>(0.0);
    const auto s18 = math::where(s17, splat<S>(1.0), s16);
    const auto s19 = math::sqrt(s18);
    const auto s20 = math::where(s17, splat<S>(0.0), s19);
    const auto s21 = s15 * s20;
    const auto s22 = s21 < splat<S>(1e+19);
    const auto s23 = s10 & s22;
    const auto s24 = math::where(s23, sums13[0], splat<S>(0.0));
    const auto s25 = s4 * s24;
    const auto s26 = splat<S>(1.0) + s25;
    const auto s27 = math::sqrt(s26);
    const auto s28 = s13 * s21;
    const auto s29 = math::where(s10, s27, s28);
    const auto s30 = splat<S>(1.0) + s29;
    const auto s31 = splat<S>(1.0) / s30;
    const auto s32 = s31 * s21;
    const auto s33 = s32 * s32;
    const auto s34 = s4 * s33;
    const auto s35 = s34 < s1;
    const auto s36 = math::where(s35, s1, s34);
    const auto s37 = s1 / s36;
    const auto s38 = math::sqrt(s37);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[1] * r0;
      const auto r2 = k[0] * r1;
      at.store(0, r2);
    }, s38, s31);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 3
struct from_lorentz_backward {
  // row_in: x, grad_result0
  // scalar_in: c, margin0
  // row_out: grad_x
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = s2 <= splat<S>(0.0);
    const auto s4 = by_precision<S>(1e+30, 1e+290);
    const auto s5 = by_precision<S>(1e-37, 1e-307);
    S sums12[2] = {};
    rows.sum(sums12, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r0;
      at.add(0, r1);
      at.add(1, r3);
    });
    const auto s6 = s2 * sums12[0];
    const auto s7 = s6 < splat<S>(1e+20);
    const auto s8 = s7 | s3;
    const auto s9 = s4 < sums12[0];
    const auto s10 = math::where(s8, splat<S>(1.0), s2);
    const auto s11 = math::sqrt(s10);
    const auto s12 = splat<S>(0.5) / s11;
    S sums20[1] = {};
    if (rows.any(s9)) rows.sum(sums20, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = math::abs(r0);
      at.add(0, r1);
    });
    const auto s13 = sums20[0] + s5;
    const auto s14 = math::where(s9, s13, splat<S>(1.0));
    const auto s15 = splat<S>(1.0) / s13;
    S sums24[1] = {};
    if (rows.any(s9)) rows.sum(sums24, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 / k[0];
      const auto r2 = r1 * r1;
      at.add(0, r2);
    }, s13);
    const auto s16 = math::where(s9, sums24[0], sums12[0]);
    const auto s17 = s16 <= splat<S>(0.0);
    const auto s18 = math::where(s17, splat<S>(1.0), s16);
    const auto s19 = math::sqrt(s18);
    const auto s20 = math::where(s17, splat<S>(0.0), s19);
    const auto s21 = s14 * s20;
    const auto s22 = s21 < splat<S>(1e+19);
    const auto s23 = s8 & s22;
    const auto s24 = math::where(s23, sums12[0], splat<S>(0.0));
    const auto s25 = s2 * s24;
    const auto s26 = splat<S>(1.0) + s25;
    const auto s27 = math::sqrt(s26);
    const auto s28 = s11 * s21;
    const auto s29 = math::where(s8, s27, s28);
    const auto s30 = splat<S>(1.0) + s29;
    const auto s31 = splat<S>(1.0) / s30;
    const auto s32 = s31 * s31;
    const auto s33 = -s32;
    const auto s34 = sums12[1] * s33;
    const auto s35 = math::where(s8, splat<S>(0.0), s34);
    const auto s36 = s35 * s11;
    const auto s37 = s36 * s14;
    const auto s38 = math::where(s17, splat<S>(0.0), s37);
    const auto s39 = splat<S>(0.5) / s19;
    const auto s40 = s38 * s39;
    const auto s41 = math::where(s17, splat<S>(0.0), s40);
    const auto s42 = math::where(s9, s41, splat<S>(0.0));
    const auto s43 = s42 * s15;
    const auto s44 = s43 + s43;
    const auto s45 = s44 * s15;
    const auto s46 = math::where(s8, s34, splat<S>(0.0));
    const auto s47 = splat<S>(0.5) / s27;
    const auto s48 = s46 * s47;
    const auto s49 = s48 * s2;
    const auto s50 = math::where(s23, s49, splat<S>(0.0));
    const auto s51 = math::where(s9, splat<S>(0.0), s41);
    const auto s52 = s50 + s51;
    const auto s53 = s45 + s52;
    const auto s54 = s53 + s52;
    const auto s55 = s35 * s21;
    const auto s56 = s55 * s12;
    const auto s57 = math::where(s8, splat<S>(0.0), s56);
    const auto s58 = s48 * s24;
    const auto s59 = s57 + s58;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      at.store(0, r4);
    }, s31, s54);
    rows.result(0, s59);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 4
struct to_hyperboloid {
  // row_in: x
  // scalar_in: c, rim
  // row_out: result0
  // scalar_out: result1
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    S sums9[1] = {};
    rows.sum(sums9, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s5 = s2 * sums9[0];
    const auto s6 = splat<S>(1.0) - s5;
    const auto s7 = s6 < s3;
    const auto s8 = s6 < s4;
    const auto s9 = math::where(s8, splat<S>(NAN), s3);
    const auto s10 = math::where(s7, s9, s6);
    const auto s11 = splat<S>(2.0) / s10;
    const auto s12 = s2 * s11;
    const auto s13 = s12 * s11;
    const auto s14 = s13 * sums9[0];
    const auto s15 = splat<S>(1.0) + s14;
    const auto s16 = math::sqrt(s15);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[0] * r0;
      at.store(0, r1);
    }, s11);
    rows.result(0, s16);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 4
struct to_hyperboloid_backward {
  // row_in: x, grad_result0
  // scalar_in: c, rim, grad_result1
  // row_out: grad_x
  // scalar_out: grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::where(s1, splat<S>(NAN), s0);
    const auto s3 = rows.scalar(1);
    const auto s4 = -s3;
    const auto s5 = rows.scalar(2);
    S sums11[2] = {};
    rows.sum(sums11, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r0;
      at.add(0, r1);
      at.add(1, r3);
    });
    const auto s6 = s2 * sums11[0];
    const auto s7 = splat<S>(1.0) - s6;
    const auto s8 = s7 < s3;
    const auto s9 = s7 < s4;
    const auto s10 = math::where(s9, splat<S>(NAN), s3);
    const auto s11 = math::where(s8, s10, s7);
    const auto s12 = splat<S>(2.0) / s11;
    const auto s13 = s2 * s12;
    const auto s14 = s13 * s12;
    const auto s15 = s14 * sums11[0];
    const auto s16 = splat<S>(1.0) + s15;
    const auto s17 = math::sqrt(s16);
    const auto s18 = splat<S>(0.5) / s17;
    const auto s19 = s5 * s18;
    const auto s20 = s19 * s14;
    const auto s21 = s19 * sums11[0];
    const auto s22 = s21 * s13;
    const auto s23 = s21 * s12;
    const auto s24 = s23 * s2;
    const auto s25 = s22 + s24;
    const auto s26 = s25 + sums11[1];
    const auto s27 = splat<S>(1.0) / s11;
    const auto s28 = s12 * s27;
    const auto s29 = -s28;
    const auto s30 = s26 * s29;
    const auto s31 = -s30;
    const auto s32 = s31 * s2;
    const auto s33 = s20 + s32;
    const auto s34 = s33 + s33;
    const auto s35 = s23 * s12;
    const auto s36 = s31 * sums11[0];
    const auto s37 = s35 + s36;
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      at.store(0, r4);
    }, s12, s34);
    rows.result(0, s37);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct sum_to_ball {
  // row_in: space
  // scalar_in: height, c, margin0
  // row_out: result0
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(2);
    const auto s1 = splat<S>(1.0) - s0;
    const auto s2 = rows.scalar(1);
    const auto s3 = s2 < splat<S>(0.0);
    const auto s4 = math::where(s3, splat<S>(NAN), s2);
    const auto s5 = rows.scalar(0);
    const auto s6 = s5 < splat<S>(0.0);
    const auto s7 = math::abs(s5);
    const auto s8 = s5 * s5;
    S sums13[1] = {};
    rows.sum(sums13, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      at.add(0, r1);
    });
    const auto s9 = s4 * sums13[0];
    const auto s10 = s8 - s9;
    const auto s11 = s10 <= splat<S>(0.0);
    const auto s12 = math::where(s11, splat<S>(1.0), s10);
    const auto s13 = math::sqrt(s12);
    const auto s14 = math::where(s11, splat<S>(0.0), s13);
    const auto s15 = s7 + s14;
    const auto s16 = splat<S>(0.0) * s15;
    const auto s17 = splat<S>(1.0) + s16;
    const auto s18 = math::where(s6, splat<S>(-1.0), s17);
    const auto s19 = splat<S>(0.0) < s15;
    const auto s20 = math::where(s19, s15, splat<S>(1.0));
    const auto s21 = s18 / s20;
    const auto s22 = s21 * s21;
    const auto s23 = s22 * sums13[0];
    const auto s24 = s4 * s23;
    const auto s25 = s24 < s1;
    const auto s26 = math::where(s25, s1, s24);
    const auto s27 = s1 / s26;
    const auto s28 = math::sqrt(s27);
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = k[1] * r0;
      const auto r2 = k[0] * r1;
      at.store(0, r2);
    }, s28, s21);
  }
};
#endif

#if !defined(HK_ROW_PART) || HK_ROW_PART == 1
struct sum_to_ball_backward {
  // row_in: space, grad_result0
  // scalar_in: height, c, margin0
  // row_out: grad_space
  // scalar_out: grad_height, grad_c
  template <class Rows> static HK_INLINE void run(Rows& rows) {
    using S = typename Rows::Scalar;
    const auto s0 = rows.scalar(0);
    const auto s1 = s0 < splat<S>(0.0);
    const auto s2 = math::abs(s0);
    const auto s3 = s0 * s0;
    const auto s4 = rows.scalar(1);
    const auto s5 = s4 < splat<S>(0.0);
    const auto s6 = math::where(s5, splat<S>(NAN), s4);
    const auto s7 = math::where(s1, splat<S>(-1.0), splat<S>(1.0));
    S sums13[2] = {};
    rows.sum(sums13, [](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(0);
      const auto r1 = r0 * r0;
      const auto r2 = at.load(1);
      const auto r3 = r2 * r0;
      at.add(0, r1);
      at.add(1, r3);
    });
    const auto s8 = s6 * sums13[0];
    const auto s9 = s3 - s8;
    const auto s10 = s9 <= splat<S>(0.0);
    const auto s11 = math::where(s10, splat<S>(1.0), s9);
    const auto s12 = math::sqrt(s11);
    const auto s13 = math::where(s10, splat<S>(0.0), s12);
    const auto s14 = s2 + s13;
    const auto s15 = splat<S>(0.0) * s14;
    const auto s16 = splat<S>(1.0) + s15;
    const auto s17 = math::where(s1, splat<S>(-1.0), s16);
    const auto s18 = splat<S>(0.0) < s14;
    const auto s19 = math::where(s18, s14, splat<S>(1.0));
    const auto s20 = s17 / s19;
    const auto s21 = splat<S>(1.0) / s19;
    const auto s22 = s20 * s21;
    const auto s23 = -s22;
    const auto s24 = sums13[1] * s23;
    const auto s25 = math::where(s18, s24, splat<S>(0.0));
    const auto s26 = sums13[1] * s21;
    const auto s27 = math::where(s1, splat<S>(0.0), s26);
    const auto s28 = s27 * splat<S>(0.0);
    const auto s29 = s25 + s28;
    const auto s30 = math::where(s10, splat<S>(0.0), s29);
    const auto s31 = splat<S>(0.5) / s12;
    const auto s32 = s30 * s31;
    const auto s33 = math::where(s10, splat<S>(0.0), s32);
    const auto s34 = -s33;
    const auto s35 = s34 * s6;
    const auto s36 = s35 + s35;
    const auto s37 = s33 * s0;
    const auto s38 = s37 + s37;
    const auto s39 = s29 * s7;
    const auto s40 = s38 + s39;
    const auto s41 = s34 * sums13[0];
    rows.write([](auto& at, const auto* k) HK_LAMBDA {
      const auto r0 = at.load(1);
      const auto r1 = k[0] * r0;
      const auto r2 = at.load(0);
      const auto r3 = k[1] * r2;
      const auto r4 = r1 + r3;
      at.store(0, r4);
    }, s20, s36);
    rows.result(0, s40);
    rows.result(1, s41);
  }
};
#endif

}

#define HK_ROW_KERNELS(X) \
  X(adam_step) \
  X(mobius_add) \
  X(mobius_add_backward) \
  X(expmap0) \
  X(expmap0_backward) \
  X(logmap0) \
  X(logmap0_backward) \
  X(expmap) \
  X(expmap_backward) \
  X(logmap) \
  X(logmap_backward) \
  X(dist) \
  X(dist_backward) \
  X(dist2) \
  X(dist2_backward) \
  X(dist0) \
  X(dist0_backward) \
  X(poincare_inner) \
  X(poincare_inner_backward) \
  X(project) \
  X(project_backward) \
  X(mobius_sub) \
  X(mobius_sub_backward) \
  X(mobius_scalar_mul) \
  X(mobius_scalar_mul_backward) \
  X(mobius_pointwise_mul) \
  X(mobius_pointwise_mul_backward) \
  X(gyration) \
  X(gyration_backward) \
  X(geodesic) \
  X(geodesic_backward) \
  X(dist2plane) \
  X(dist2plane_backward) \
  X(mobius_relu) \
  X(mobius_relu_backward) \
  X(plane_terms) \
  X(plane_terms_backward) \
  X(plane_logits) \
  X(plane_logits_backward) \
  X(plane_coordinates) \
  X(plane_coordinates_backward) \
  X(linear_start) \
  X(linear_start_backward) \
  X(linear_end) \
  X(linear_end_backward) \
  X(linear_end_with_bias) \
  X(linear_end_with_bias_backward) \
  X(lambda_x) \
  X(lambda_x_backward) \
  X(inner) \
  X(inner_backward) \
  X(norm) \
  X(norm_backward) \
  X(scale_tangent) \
  X(scale_tangent_backward) \
  X(ball_radial) \
  X(ball_radial_backward) \
  X(tangent_radial) \
  X(tangent_radial_backward) \
  X(lorentz_radial) \
  X(lorentz_radial_backward) \
  X(polar_rescore) \
  X(polar_rescore_backward) \
  X(ball_rescore) \
  X(ball_rescore_backward) \
  X(ball_pair) \
  X(ball_pair_backward) \
  X(tangent_pair) \
  X(tangent_pair_backward) \
  X(lorentz_pair) \
  X(lorentz_pair_backward) \
  X(to_lorentz) \
  X(to_lorentz_backward) \
  X(from_lorentz) \
  X(from_lorentz_backward) \
  X(to_hyperboloid) \
  X(to_hyperboloid_backward) \
  X(sum_to_ball) \
  X(sum_to_ball_backward)

#define HK_ROW_KERNELS_0(X) \
  X(norm) \
  X(norm_backward) \
  X(ball_radial) \
  X(ball_radial_backward) \
  X(tangent_radial) \
  X(tangent_radial_backward) \
  X(polar_rescore) \
  X(polar_rescore_backward)

#define HK_ROW_KERNELS_1(X) \
  X(expmap) \
  X(expmap_backward) \
  X(mobius_relu) \
  X(mobius_relu_backward) \
  X(plane_logits) \
  X(plane_logits_backward) \
  X(plane_coordinates) \
  X(plane_coordinates_backward) \
  X(inner) \
  X(inner_backward) \
  X(scale_tangent) \
  X(scale_tangent_backward) \
  X(to_lorentz) \
  X(to_lorentz_backward) \
  X(sum_to_ball) \
  X(sum_to_ball_backward)

#define HK_ROW_KERNELS_2(X) \
  X(dist2) \
  X(dist2_backward)

#define HK_ROW_KERNELS_3(X) \
  X(poincare_inner) \
  X(poincare_inner_backward) \
  X(dist2plane) \
  X(dist2plane_backward) \
  X(plane_terms) \
  X(plane_terms_backward) \
  X(linear_end) \
  X(linear_end_backward) \
  X(linear_end_with_bias) \
  X(linear_end_with_bias_backward) \
  X(lambda_x) \
  X(lambda_x_backward) \
  X(ball_rescore) \
  X(ball_rescore_backward) \
  X(from_lorentz) \
  X(from_lorentz_backward)

#define HK_ROW_KERNELS_4(X) \
  X(expmap0) \
  X(expmap0_backward) \
  X(mobius_sub) \
  X(mobius_sub_backward) \
  X(linear_start) \
  X(linear_start_backward) \
  X(lorentz_radial) \
  X(lorentz_radial_backward) \
  X(to_hyperboloid) \
  X(to_hyperboloid_backward)

#define HK_ROW_KERNELS_5(X) \
  X(logmap) \
  X(logmap_backward) \
  X(tangent_pair) \
  X(tangent_pair_backward)

#define HK_ROW_KERNELS_6(X) \
  X(logmap0) \
  X(logmap0_backward) \
  X(dist0) \
  X(dist0_backward) \
  X(project) \
  X(project_backward) \
  X(mobius_pointwise_mul) \
  X(mobius_pointwise_mul_backward) \
  X(ball_pair) \
  X(ball_pair_backward)

#define HK_ROW_KERNELS_7(X) \
  X(adam_step) \
  X(mobius_add) \
  X(mobius_add_backward) \
  X(dist) \
  X(dist_backward) \
  X(mobius_scalar_mul) \
  X(mobius_scalar_mul_backward) \
  X(gyration) \
  X(gyration_backward) \
  X(geodesic) \
  X(geodesic_backward) \
  X(lorentz_pair) \
  X(lorentz_pair_backward)
