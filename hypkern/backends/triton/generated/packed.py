"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

# ruff: noqa
# mypy: ignore-errors
# fmt: off
import triton.language as tl

from hypkern.backends.triton import language
from hypkern.backends.triton.language import device
from hypkern.formulas.catalogue.packed import Distance
from hypkern.formulas.catalogue.packed import GradientTerms
from hypkern.formulas.catalogue.packed import PackedRow
from hypkern.formulas.catalogue.packed import RowGradients
from hypkern.formulas.catalogue.packed import Units
from hypkern.formulas.catalogue.packed_bounds import Interval


@device
def rescore_scalars(u, v, c, scale, bias, kind):
    return u.factor, u.norm2, u.inv_gap, u.radius2, u.excess, v.factor, v.norm2, v.inv_gap, v.radius2, v.excess, c, scale, bias, kind


@device
def units_of(c, scale):
    dtype: tl.constexpr = scale.dtype
    s0 = tl.full((), 9.5367431640625e-07, dtype)
    s1 = c < s0
    s2 = tl.where(s1, s0, c)
    s3 = tl.full((), 1048576.0, dtype)
    s4 = c * s3
    s5 = tl.full((), 1.0, dtype)
    s6 = tl.where(s1, s4, s5)
    s7 = tl.full((), 1e-307, dtype) if dtype == tl.float64 else tl.full((), 1e-37, dtype)
    s8 = s6 < s7
    s9 = tl.where(s8, s7, s6)
    s10 = language.sqrt(s9)
    s11 = language.divide(s5, s10)
    s12 = tl.full((), 0.6931471805599453, dtype)
    s13 = language.sqrt(s2)
    s14 = language.divide(s12, s13)
    found = Units(scale, s2, s6, s10, s11, s14)
    return found


@device
def packed_row(kind: tl.constexpr, in_ball: tl.constexpr, radial, bias, step, norm2, units):
    if kind == 'inner' and in_ball == False:
        dtype: tl.constexpr = step.dtype
        s0 = tl.full((), 1e+300, dtype) if dtype == tl.float64 else tl.full((), 2e+36, dtype)
        s1 = units.kappa * norm2
        s2 = radial.inv_gap * radial.inv_gap
        s3 = s1 * s2
        s4 = s3 * s2
        s5 = s0 < s4
        s6 = tl.full((), -language.INFINITY, dtype)
        s7 = tl.where(s5, s6, norm2)
        s8 = tl.full((), 0.5, dtype)
        s9 = units.scale * s8
        s10 = s9 * radial.radius2
        s11 = s10 + bias
        s12 = language.divide(radial.excess, units.unit)
        s13 = tl.full((), 1.0, dtype)
        s14 = language.divide(s13, radial.inv_gap)
        found = PackedRow(step, s7, radial.inv_gap, s11, s12, radial.radius2, s14, radial.norm2)
    if kind == 'inner' and in_ball == True:
        dtype: tl.constexpr = step.dtype
        s0 = tl.full((), 1e+300, dtype) if dtype == tl.float64 else tl.full((), 2e+36, dtype)
        s1 = units.kappa * norm2
        s2 = radial.inv_gap * radial.inv_gap
        s3 = s1 * s2
        s4 = s3 * s2
        s5 = s0 < s4
        s6 = tl.full((), -language.INFINITY, dtype)
        s7 = tl.where(s5, s6, norm2)
        s8 = tl.full((), 0.5, dtype)
        s9 = units.scale * s8
        s10 = s9 * radial.radius2
        s11 = s10 + bias
        s12 = language.divide(radial.excess, units.unit)
        s13 = tl.full((), 1.0, dtype)
        s14 = language.divide(s13, radial.inv_gap)
        s15 = tl.full((), 0.0, dtype)
        s16 = s15 * step
        found = PackedRow(step, s7, radial.inv_gap, s11, s12, radial.radius2, s14, s16)
    if kind == 'projected' and in_ball == False:
        dtype: tl.constexpr = step.dtype
        s0 = tl.full((), 1e+300, dtype) if dtype == tl.float64 else tl.full((), 2e+36, dtype)
        s1 = units.kappa * norm2
        s2 = radial.inv_gap * radial.inv_gap
        s3 = s1 * s2
        s4 = s3 * s2
        s5 = s0 < s4
        s6 = tl.full((), -language.INFINITY, dtype)
        s7 = tl.where(s5, s6, norm2)
        s8 = tl.full((), 0.0, dtype)
        s9 = units.scale * s8
        s10 = s9 * radial.radius2
        s11 = s10 + bias
        s12 = language.divide(radial.excess, units.unit)
        s13 = tl.full((), 1.0, dtype)
        s14 = language.divide(s13, radial.inv_gap)
        found = PackedRow(step, s7, radial.inv_gap, s11, s12, radial.radius2, s14, radial.norm2)
    if kind == 'projected' and in_ball == True:
        dtype: tl.constexpr = step.dtype
        s0 = tl.full((), 1e+300, dtype) if dtype == tl.float64 else tl.full((), 2e+36, dtype)
        s1 = units.kappa * norm2
        s2 = radial.inv_gap * radial.inv_gap
        s3 = s1 * s2
        s4 = s3 * s2
        s5 = s0 < s4
        s6 = tl.full((), -language.INFINITY, dtype)
        s7 = tl.where(s5, s6, norm2)
        s8 = tl.full((), 0.0, dtype)
        s9 = units.scale * s8
        s10 = s9 * radial.radius2
        s11 = s10 + bias
        s12 = language.divide(radial.excess, units.unit)
        s13 = tl.full((), 1.0, dtype)
        s14 = language.divide(s13, radial.inv_gap)
        s15 = s8 * step
        found = PackedRow(step, s7, radial.inv_gap, s11, s12, radial.radius2, s14, s15)
    if kind == 'neg_dist2' and in_ball == False:
        dtype: tl.constexpr = step.dtype
        s0 = tl.full((), 1e+300, dtype) if dtype == tl.float64 else tl.full((), 2e+36, dtype)
        s1 = units.kappa * norm2
        s2 = radial.inv_gap * radial.inv_gap
        s3 = s1 * s2
        s4 = s3 * s2
        s5 = s0 < s4
        s6 = tl.full((), -language.INFINITY, dtype)
        s7 = tl.where(s5, s6, norm2)
        s8 = tl.full((), 0.0, dtype)
        s9 = units.scale * s8
        s10 = s9 * radial.radius2
        s11 = s10 + bias
        s12 = language.divide(radial.excess, units.unit)
        s13 = tl.full((), 1.0, dtype)
        s14 = language.divide(s13, radial.inv_gap)
        found = PackedRow(step, s7, radial.inv_gap, s11, s12, radial.radius2, s14, radial.norm2)
    if kind == 'neg_dist2' and in_ball == True:
        dtype: tl.constexpr = step.dtype
        s0 = tl.full((), 1e+300, dtype) if dtype == tl.float64 else tl.full((), 2e+36, dtype)
        s1 = units.kappa * norm2
        s2 = radial.inv_gap * radial.inv_gap
        s3 = s1 * s2
        s4 = s3 * s2
        s5 = s0 < s4
        s6 = tl.full((), -language.INFINITY, dtype)
        s7 = tl.where(s5, s6, norm2)
        s8 = tl.full((), 0.0, dtype)
        s9 = units.scale * s8
        s10 = s9 * radial.radius2
        s11 = s10 + bias
        s12 = language.divide(radial.excess, units.unit)
        s13 = tl.full((), 1.0, dtype)
        s14 = language.divide(s13, radial.inv_gap)
        s15 = s8 * step
        found = PackedRow(step, s7, radial.inv_gap, s11, s12, radial.radius2, s14, s15)
    if kind == 'neg_dist' and in_ball == False:
        dtype: tl.constexpr = step.dtype
        s0 = tl.full((), 1e+300, dtype) if dtype == tl.float64 else tl.full((), 2e+36, dtype)
        s1 = units.kappa * norm2
        s2 = radial.inv_gap * radial.inv_gap
        s3 = s1 * s2
        s4 = s3 * s2
        s5 = s0 < s4
        s6 = tl.full((), -language.INFINITY, dtype)
        s7 = tl.where(s5, s6, norm2)
        s8 = tl.full((), 0.0, dtype)
        s9 = units.scale * s8
        s10 = s9 * radial.radius2
        s11 = s10 + bias
        s12 = language.divide(radial.excess, units.unit)
        s13 = tl.full((), 1.0, dtype)
        s14 = language.divide(s13, radial.inv_gap)
        found = PackedRow(step, s7, radial.inv_gap, s11, s12, radial.radius2, s14, radial.norm2)
    if kind == 'neg_dist' and in_ball == True:
        dtype: tl.constexpr = step.dtype
        s0 = tl.full((), 1e+300, dtype) if dtype == tl.float64 else tl.full((), 2e+36, dtype)
        s1 = units.kappa * norm2
        s2 = radial.inv_gap * radial.inv_gap
        s3 = s1 * s2
        s4 = s3 * s2
        s5 = s0 < s4
        s6 = tl.full((), -language.INFINITY, dtype)
        s7 = tl.where(s5, s6, norm2)
        s8 = tl.full((), 0.0, dtype)
        s9 = units.scale * s8
        s10 = s9 * radial.radius2
        s11 = s10 + bias
        s12 = language.divide(radial.excess, units.unit)
        s13 = tl.full((), 1.0, dtype)
        s14 = language.divide(s13, radial.inv_gap)
        s15 = s8 * step
        found = PackedRow(step, s7, radial.inv_gap, s11, s12, radial.radius2, s14, s15)
    return found


@device
def row_gradients(kind: tl.constexpr, sums, mass, u, units):
    if kind == 'inner':
        dtype: tl.constexpr = units.scale.dtype
        s0 = tl.full((), 2.0, dtype)
        s1 = tl.full((), -0.5, dtype)
        s2 = s1 * units.scale
        s3 = s0 * units.unit
        s4 = s2 * s3
        s5 = s4 * units.unit
        s6 = tl.full((), 1.4426950408889634, dtype)
        s7 = s5 * s6
        s8 = s0 * s7
        s9 = s8 * units.kappa
        s10 = s9 * u.inv_gap
        s11 = s10 * sums.point
        s12 = -s10
        s13 = s7 * sums.inv_gap
        s14 = language.divide(s13, u.inv_gap)
        s15 = tl.full((), 0.5, dtype)
        s16 = s15 * mass
        s17 = units.scale * s16
        s18 = s4 * sums.excess
        s19 = s5 * sums.c
        s20 = language.divide(s19, units.kappa)
        s21 = s15 * u.radius2
        s22 = s21 * mass
        s23 = sums.scale + s22
        found = RowGradients(s11, s12, s14, s17, s18, s20, s23)
    if kind == 'projected':
        dtype: tl.constexpr = units.unit.dtype
        s0 = tl.full((), 0.0, dtype)
        s1 = s0 * units.unit
        s2 = s0 * mass
        s3 = units.scale * s2
        s4 = s0 * u.radius2
        s5 = s4 * mass
        s6 = sums.scale + s5
        found = RowGradients(s1, units.scale, s1, s3, s1, s1, s6)
    if kind == 'neg_dist2':
        dtype: tl.constexpr = units.scale.dtype
        s0 = tl.full((), 2.0, dtype)
        s1 = -units.scale
        s2 = s0 * units.unit
        s3 = s1 * s2
        s4 = s3 * units.unit
        s5 = tl.full((), 1.4426950408889634, dtype)
        s6 = s4 * s5
        s7 = s0 * s6
        s8 = s7 * units.kappa
        s9 = s8 * u.inv_gap
        s10 = s9 * sums.point
        s11 = -s9
        s12 = s6 * sums.inv_gap
        s13 = language.divide(s12, u.inv_gap)
        s14 = tl.full((), 0.0, dtype)
        s15 = s14 * mass
        s16 = units.scale * s15
        s17 = s3 * sums.excess
        s18 = s4 * sums.c
        s19 = language.divide(s18, units.kappa)
        s20 = s14 * u.radius2
        s21 = s20 * mass
        s22 = sums.scale + s21
        found = RowGradients(s10, s11, s13, s16, s17, s19, s22)
    if kind == 'neg_dist':
        dtype: tl.constexpr = units.scale.dtype
        s0 = tl.full((), 2.0, dtype)
        s1 = -units.scale
        s2 = s1 * units.unit
        s3 = tl.full((), 1.4426950408889634, dtype)
        s4 = s2 * s3
        s5 = s0 * s4
        s6 = s5 * units.kappa
        s7 = s6 * u.inv_gap
        s8 = s7 * sums.point
        s9 = -s7
        s10 = s4 * sums.inv_gap
        s11 = language.divide(s10, u.inv_gap)
        s12 = tl.full((), 0.0, dtype)
        s13 = s12 * mass
        s14 = units.scale * s13
        s15 = s1 * sums.excess
        s16 = s2 * sums.c
        s17 = language.divide(s16, units.kappa)
        s18 = s12 * u.radius2
        s19 = s18 * mass
        s20 = sums.scale + s19
        found = RowGradients(s8, s9, s11, s14, s15, s17, s20)
    return found


@device
def at_origin(kind: tl.constexpr, u):
    if kind == 'inner':
        dtype: tl.constexpr = u.radius2.dtype
        s0 = tl.full((), 0.0, dtype)
        s1 = u.radius2 <= s0
        found = s1
    if kind == 'projected':
        dtype: tl.constexpr = u.step.dtype
        s0 = tl.full((), 0.0, dtype)
        s1 = u.step <= s0
        found = s1
    if kind == 'neg_dist2':
        dtype: tl.constexpr = u.step.dtype
        s0 = tl.full((), 0.0, dtype)
        s1 = u.step < s0
        found = s1
    if kind == 'neg_dist':
        dtype: tl.constexpr = u.step.dtype
        s0 = tl.full((), 0.0, dtype)
        s1 = u.step < s0
        found = s1
    return found


@device
def origin_logit(v, scale, bias):
    dtype: tl.constexpr = scale.dtype
    s0 = tl.full((), 0.0, dtype)
    s1 = v.factor + v.inv_gap
    s2 = s1 + v.radius2
    s3 = s0 * s2
    s4 = scale * s3
    s5 = s4 + bias
    found = s5
    return found


@device
def separation(product, u, v):
    dtype: tl.constexpr = product.dtype
    s0 = product * v.step
    s1 = tl.full((), -2.0, dtype)
    s2 = s1 * u.step
    s3 = s0 * s2
    s4 = s3 + v.norm2
    found = s4
    return found


@device
def close_below(u, share):
    dtype: tl.constexpr = share.dtype
    s0 = tl.full((), 1.0, dtype)
    s1 = share - s0
    s2 = s1 * u.norm2
    s3 = tl.full((), 2.0, dtype)
    s4 = s3 < u.inv_gap
    s5 = tl.full((), 0.00048828125, dtype)
    s6 = s5 * u.rounded_norm2
    s7 = tl.full((), 4.76837158203125e-07, dtype)
    s8 = s7 * u.rounded_norm2
    s9 = tl.where(s4, s6, s8)
    s10 = tl.full((), 1e-12, dtype)
    s11 = s9 + s10
    s12 = s2 + s11
    found = s12
    return found


@device
def series_below(variant: tl.constexpr, u, units):
    if variant == 'closed':
        dtype: tl.constexpr = u.gap.dtype
        s0 = tl.full((), 0.00390625, dtype)
        s1 = s0 * u.gap
        s2 = s1 * (1 / units.kappa)
        s3 = s2 - u.norm2
        found = s3
    if variant == 'short_series':
        dtype: tl.constexpr = u.gap.dtype
        s0 = tl.full((), 0.0625, dtype)
        s1 = s0 * u.gap
        s2 = s1 * (1 / units.kappa)
        s3 = s2 - u.norm2
        found = s3
    if variant == 'long_series':
        dtype: tl.constexpr = u.gap.dtype
        s0 = tl.full((), 0.25, dtype)
        s1 = s0 * u.gap
        s2 = s1 * (1 / units.kappa)
        s3 = s2 - u.norm2
        found = s3
    if variant == 'general':
        dtype: tl.constexpr = u.gap.dtype
        s0 = tl.full((), 0.25, dtype)
        s1 = s0 * u.gap
        s2 = s1 * (1 / units.kappa)
        s3 = s2 - u.norm2
        found = s3
    return found


@device
def general_below(variant: tl.constexpr, u, share, units):
    if variant == 'closed':
        dtype: tl.constexpr = units.ratio.dtype
        s0 = tl.full((), 1.0, dtype)
        s1 = units.ratio < s0
        s2 = tl.full((), language.INFINITY, dtype)
        s3 = tl.full((), 0.0, dtype)
        s4 = s3 < u.excess
        s5 = share - s0
        s6 = s5 * u.norm2
        s7 = tl.full((), 2.0, dtype)
        s8 = s7 < u.inv_gap
        s9 = tl.full((), 0.00048828125, dtype)
        s10 = s9 * u.rounded_norm2
        s11 = tl.full((), 4.76837158203125e-07, dtype)
        s12 = s11 * u.rounded_norm2
        s13 = tl.where(s8, s10, s12)
        s14 = tl.full((), 1e-12, dtype)
        s15 = s13 + s14
        s16 = s6 + s15
        s17 = tl.full((), 0.00390625, dtype)
        s18 = s17 * u.gap
        s19 = s18 * (1 / units.kappa)
        s20 = s19 - u.norm2
        s21 = s16 < s20
        s22 = tl.maximum(s16, s20, tl.PropagateNan.ALL)
        s23 = tl.where(s4, s2, s22)
        s24 = tl.where(s1, s2, s23)
        found = s24
    if variant == 'short_series':
        dtype: tl.constexpr = units.ratio.dtype
        s0 = tl.full((), 1.0, dtype)
        s1 = units.ratio < s0
        s2 = tl.full((), language.INFINITY, dtype)
        s3 = tl.full((), 0.0, dtype)
        s4 = s3 < u.excess
        s5 = share - s0
        s6 = s5 * u.norm2
        s7 = tl.full((), 2.0, dtype)
        s8 = s7 < u.inv_gap
        s9 = tl.full((), 0.00048828125, dtype)
        s10 = s9 * u.rounded_norm2
        s11 = tl.full((), 4.76837158203125e-07, dtype)
        s12 = s11 * u.rounded_norm2
        s13 = tl.where(s8, s10, s12)
        s14 = tl.full((), 1e-12, dtype)
        s15 = s13 + s14
        s16 = s6 + s15
        s17 = tl.where(s4, s2, s16)
        s18 = tl.where(s1, s2, s17)
        found = s18
    if variant == 'long_series':
        dtype: tl.constexpr = units.ratio.dtype
        s0 = tl.full((), 1.0, dtype)
        s1 = units.ratio < s0
        s2 = tl.full((), language.INFINITY, dtype)
        s3 = tl.full((), 0.0, dtype)
        s4 = s3 < u.excess
        s5 = share - s0
        s6 = s5 * u.norm2
        s7 = tl.full((), 2.0, dtype)
        s8 = s7 < u.inv_gap
        s9 = tl.full((), 0.00048828125, dtype)
        s10 = s9 * u.rounded_norm2
        s11 = tl.full((), 4.76837158203125e-07, dtype)
        s12 = s11 * u.rounded_norm2
        s13 = tl.where(s8, s10, s12)
        s14 = tl.full((), 1e-12, dtype)
        s15 = s13 + s14
        s16 = s6 + s15
        s17 = tl.where(s4, s2, s16)
        s18 = tl.where(s1, s2, s17)
        found = s18
    if variant == 'general':
        dtype: tl.constexpr = units.ratio.dtype
        s0 = tl.full((), 1.0, dtype)
        s1 = units.ratio < s0
        s2 = tl.full((), language.INFINITY, dtype)
        s3 = tl.full((), 0.0, dtype)
        s4 = s3 < u.excess
        s5 = share - s0
        s6 = s5 * u.norm2
        s7 = tl.full((), 2.0, dtype)
        s8 = s7 < u.inv_gap
        s9 = tl.full((), 0.00048828125, dtype)
        s10 = s9 * u.rounded_norm2
        s11 = tl.full((), 4.76837158203125e-07, dtype)
        s12 = s11 * u.rounded_norm2
        s13 = tl.where(s8, s10, s12)
        s14 = tl.full((), 1e-12, dtype)
        s15 = s13 + s14
        s16 = s6 + s15
        s17 = tl.where(s4, s2, s16)
        s18 = tl.where(s1, s2, s17)
        found = s18
    return found


@device
def distance(variant: tl.constexpr, needs_grad_c: tl.constexpr, separation, least, u, v, units):
    if variant == 'closed' and needs_grad_c == False:
        dtype: tl.constexpr = separation.dtype
        s0 = tl.full((), 2.0, dtype)
        s1 = units.kappa * u.inv_gap
        s2 = separation * s1
        s3 = s1 * u.norm2
        s4 = s2 + s3
        s5 = s4 * v.inv_gap
        s6 = s5 * s5
        s7 = s6 + s5
        s8 = language.fast_rsqrt(s7)
        s9 = s7 * s8
        s10 = s9 + s5
        s11 = s0 * s10
        s12 = language.fast_log2p1(s11)
        found = Distance(s12, s5, s8, s5)
    if variant == 'closed' and needs_grad_c == True:
        dtype: tl.constexpr = separation.dtype
        s0 = tl.full((), 2.0, dtype)
        s1 = units.kappa * u.inv_gap
        s2 = separation * s1
        s3 = s1 * u.norm2
        s4 = s2 + s3
        s5 = s4 * v.inv_gap
        s6 = s5 * s5
        s7 = s6 + s5
        s8 = language.fast_rsqrt(s7)
        s9 = s7 * s8
        s10 = s9 + s5
        s11 = s0 * s10
        s12 = language.fast_log2p1(s11)
        s13 = tl.full((), 1.4426950408889634, dtype)
        s14 = s5 * s8
        s15 = s13 * s14
        s16 = tl.full((), 0.5, dtype)
        s17 = s16 * s12
        s18 = s15 - s17
        found = Distance(s12, s5, s8, s18)
    if variant == 'short_series' and needs_grad_c == False:
        dtype: tl.constexpr = separation.dtype
        s0 = units.kappa * u.inv_gap
        s1 = separation * s0
        s2 = s0 * u.norm2
        s3 = s1 + s2
        s4 = s3 * v.inv_gap
        s5 = tl.full((), 0.0625, dtype)
        s6 = s4 < s5
        s7 = s4 * s4
        s8 = s7 + s4
        s9 = language.fast_rsqrt(s8)
        s10 = s8 * s9
        if dtype == tl.float64:
            s11 = tl.full((), -0.48541050545759545, dtype)
            s11 = tl.fma(s4, s11, tl.full((), 0.49439958889199537, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5039072732937645, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5139854187596398, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5246934483171323, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5360998276283744, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5482839146199282, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5613382935394504, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5753717508779366, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5905131127431454, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.6069162547637884, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.6247667328450763, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.6442906932464849, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.6657670496880345, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.6895444443197499, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.7160653844858942, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.7459014421728064, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.7798060531806612, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.8187963558396943, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.864285042275233, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.918302857417435, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.9838959186615375, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.0658872452166657, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 1.1724759697383322, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.3190354659556236, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 1.538874710281561, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.923593387851951, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 2.8853900817779268, dtype))
        else:
            s11 = tl.full((), -1.1834119206121065, dtype)
            s11 = tl.fma(s4, s11, tl.full((), 1.5337144629939299, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.923529726721307, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 2.8853899584128717, dtype))
        s12 = s10 * s11
        s13 = tl.full((), 2.0, dtype)
        s14 = s10 + s4
        s15 = s13 * s14
        s16 = language.fast_log2p1(s15)
        s17 = tl.where(s6, s12, s16)
        found = Distance(s17, s4, s9, s4)
    if variant == 'short_series' and needs_grad_c == True:
        dtype: tl.constexpr = separation.dtype
        s0 = units.kappa * u.inv_gap
        s1 = separation * s0
        s2 = s0 * u.norm2
        s3 = s1 + s2
        s4 = s3 * v.inv_gap
        s5 = tl.full((), 0.0625, dtype)
        s6 = s4 < s5
        s7 = s4 * s4
        s8 = s7 + s4
        s9 = language.fast_rsqrt(s8)
        s10 = s8 * s9
        if dtype == tl.float64:
            s11 = tl.full((), -0.48541050545759545, dtype)
            s11 = tl.fma(s4, s11, tl.full((), 0.49439958889199537, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5039072732937645, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5139854187596398, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5246934483171323, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5360998276283744, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5482839146199282, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5613382935394504, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5753717508779366, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5905131127431454, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.6069162547637884, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.6247667328450763, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.6442906932464849, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.6657670496880345, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.6895444443197499, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.7160653844858942, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.7459014421728064, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.7798060531806612, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.8187963558396943, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.864285042275233, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.918302857417435, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.9838959186615375, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.0658872452166657, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 1.1724759697383322, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.3190354659556236, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 1.538874710281561, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.923593387851951, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 2.8853900817779268, dtype))
        else:
            s11 = tl.full((), -1.1834119206121065, dtype)
            s11 = tl.fma(s4, s11, tl.full((), 1.5337144629939299, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.923529726721307, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 2.8853899584128717, dtype))
        s12 = s10 * s11
        s13 = tl.full((), 2.0, dtype)
        s14 = s10 + s4
        s15 = s13 * s14
        s16 = language.fast_log2p1(s15)
        s17 = tl.where(s6, s12, s16)
        s18 = s10 * s4
        if dtype == tl.float64:
            s19 = tl.full((), 1.2042477750501446, dtype)
            s19 = tl.fma(s4, s19, tl.full((), -1.1999897881601655, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.1954952464429658, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.1907414042420812, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.1857023315091435, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.1803483167303972, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.1746451270747762, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.1685530835789992, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.1620258941192383, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.155009165449995, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.1474384845173906, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.1392369135070692, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.1303116744664252, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.120549694265721, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.1098115160449462, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.0979228187290884, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.0846623486460163, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.0697443198025602, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.0527920142986327, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.0332968629691162, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.010552519751347, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -0.9835436121802459, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 0.9507470815581947, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -0.9097514182806306, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 0.8564570560197973, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -0.7831773079111515, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 0.6732576857481829, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -0.4808983469629878, dtype))
        else:
            s19 = tl.full((), 0.7524142825819319, dtype)
            s19 = tl.fma(s4, s19, tl.full((), -0.7792343320885959, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 0.67320913854116, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -0.4808982529980232, dtype))
        s20 = s18 * s19
        s21 = tl.full((), 1.4426950408889634, dtype)
        s22 = s4 * s9
        s23 = s21 * s22
        s24 = tl.full((), 0.5, dtype)
        s25 = s24 * s16
        s26 = s23 - s25
        s27 = tl.where(s6, s20, s26)
        found = Distance(s17, s4, s9, s27)
    if variant == 'long_series' and needs_grad_c == False:
        dtype: tl.constexpr = separation.dtype
        s0 = units.kappa * u.inv_gap
        s1 = separation * s0
        s2 = s0 * u.norm2
        s3 = s1 + s2
        s4 = s3 * v.inv_gap
        s5 = tl.full((), 0.25, dtype)
        s6 = s4 < s5
        s7 = s4 * s4
        s8 = s7 + s4
        s9 = language.fast_rsqrt(s8)
        s10 = s8 * s9
        if dtype == tl.float64:
            s11 = tl.full((), -0.48541050545759545, dtype)
            s11 = tl.fma(s4, s11, tl.full((), 0.49439958889199537, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5039072732937645, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5139854187596398, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5246934483171323, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5360998276283744, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5482839146199282, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5613382935394504, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5753717508779366, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5905131127431454, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.6069162547637884, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.6247667328450763, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.6442906932464849, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.6657670496880345, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.6895444443197499, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.7160653844858942, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.7459014421728064, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.7798060531806612, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.8187963558396943, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.864285042275233, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.918302857417435, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.9838959186615375, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.0658872452166657, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 1.1724759697383322, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.3190354659556236, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 1.538874710281561, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.923593387851951, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 2.8853900817779268, dtype))
        else:
            s11 = tl.full((), -0.565522278487818, dtype)
            s11 = tl.fma(s4, s11, tl.full((), 1.050538434731306, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.3043267890688903, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 1.5380489030177147, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.9235761820855295, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 2.8853900232077154, dtype))
        s12 = s10 * s11
        s13 = tl.full((), 2.0, dtype)
        s14 = s10 + s4
        s15 = s13 * s14
        s16 = language.fast_log2p1(s15)
        s17 = tl.where(s6, s12, s16)
        found = Distance(s17, s4, s9, s4)
    if variant == 'long_series' and needs_grad_c == True:
        dtype: tl.constexpr = separation.dtype
        s0 = units.kappa * u.inv_gap
        s1 = separation * s0
        s2 = s0 * u.norm2
        s3 = s1 + s2
        s4 = s3 * v.inv_gap
        s5 = tl.full((), 0.25, dtype)
        s6 = s4 < s5
        s7 = s4 * s4
        s8 = s7 + s4
        s9 = language.fast_rsqrt(s8)
        s10 = s8 * s9
        if dtype == tl.float64:
            s11 = tl.full((), -0.48541050545759545, dtype)
            s11 = tl.fma(s4, s11, tl.full((), 0.49439958889199537, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5039072732937645, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5139854187596398, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5246934483171323, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5360998276283744, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5482839146199282, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5613382935394504, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.5753717508779366, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.5905131127431454, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.6069162547637884, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.6247667328450763, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.6442906932464849, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.6657670496880345, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.6895444443197499, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.7160653844858942, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.7459014421728064, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.7798060531806612, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.8187963558396943, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.864285042275233, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -0.918302857417435, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 0.9838959186615375, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.0658872452166657, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 1.1724759697383322, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.3190354659556236, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 1.538874710281561, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.923593387851951, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 2.8853900817779268, dtype))
        else:
            s11 = tl.full((), -0.565522278487818, dtype)
            s11 = tl.fma(s4, s11, tl.full((), 1.050538434731306, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.3043267890688903, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 1.5380489030177147, dtype))
            s11 = tl.fma(s4, s11, tl.full((), -1.9235761820855295, dtype))
            s11 = tl.fma(s4, s11, tl.full((), 2.8853900232077154, dtype))
        s12 = s10 * s11
        s13 = tl.full((), 2.0, dtype)
        s14 = s10 + s4
        s15 = s13 * s14
        s16 = language.fast_log2p1(s15)
        s17 = tl.where(s6, s12, s16)
        s18 = s10 * s4
        if dtype == tl.float64:
            s19 = tl.full((), 1.2042477750501446, dtype)
            s19 = tl.fma(s4, s19, tl.full((), -1.1999897881601655, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.1954952464429658, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.1907414042420812, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.1857023315091435, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.1803483167303972, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.1746451270747762, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.1685530835789992, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.1620258941192383, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.155009165449995, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.1474384845173906, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.1392369135070692, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.1303116744664252, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.120549694265721, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.1098115160449462, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.0979228187290884, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.0846623486460163, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.0697443198025602, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.0527920142986327, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -1.0332968629691162, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 1.010552519751347, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -0.9835436121802459, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 0.9507470815581947, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -0.9097514182806306, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 0.8564570560197973, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -0.7831773079111515, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 0.6732576857481829, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -0.4808983469629878, dtype))
        else:
            s19 = tl.full((), 0.46810158860374906, dtype)
            s19 = tl.fma(s4, s19, tl.full((), -0.7938865243845555, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 0.8425885887236372, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -0.7824022379470438, dtype))
            s19 = tl.fma(s4, s19, tl.full((), 0.6732415854520859, dtype))
            s19 = tl.fma(s4, s19, tl.full((), -0.4808982922708608, dtype))
        s20 = s18 * s19
        s21 = tl.full((), 1.4426950408889634, dtype)
        s22 = s4 * s9
        s23 = s21 * s22
        s24 = tl.full((), 0.5, dtype)
        s25 = s24 * s16
        s26 = s23 - s25
        s27 = tl.where(s6, s20, s26)
        found = Distance(s17, s4, s9, s27)
    if variant == 'general' and needs_grad_c == False:
        dtype: tl.constexpr = units.ratio.dtype
        s0 = separation < least
        s1 = tl.full((), 1.0, dtype)
        s2 = units.kappa * u.inv_gap
        s3 = separation * s2
        s4 = s2 * u.norm2
        s5 = s3 + s4
        s6 = s5 * v.inv_gap
        s7 = tl.where(s0, s1, s6)
        s8 = units.ratio * s7
        s9 = tl.full((), 0.25, dtype)
        s10 = s8 < s9
        s11 = s8 * s7
        s12 = s11 + s7
        s13 = language.fast_rsqrt(s12)
        s14 = s12 * s13
        if dtype == tl.float64:
            s15 = tl.full((), -0.48541050545759545, dtype)
            s15 = tl.fma(s8, s15, tl.full((), 0.49439958889199537, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.5039072732937645, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.5139854187596398, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.5246934483171323, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.5360998276283744, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.5482839146199282, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.5613382935394504, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.5753717508779366, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.5905131127431454, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.6069162547637884, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.6247667328450763, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.6442906932464849, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.6657670496880345, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.6895444443197499, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.7160653844858942, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.7459014421728064, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.7798060531806612, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.8187963558396943, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.864285042275233, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.918302857417435, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.9838959186615375, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -1.0658872452166657, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 1.1724759697383322, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -1.3190354659556236, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 1.538874710281561, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -1.923593387851951, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 2.8853900817779268, dtype))
        else:
            s15 = tl.full((), -0.565522278487818, dtype)
            s15 = tl.fma(s8, s15, tl.full((), 1.050538434731306, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -1.3043267890688903, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 1.5380489030177147, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -1.9235761820855295, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 2.8853900232077154, dtype))
        s16 = s14 * s15
        s17 = tl.full((), 2.0, dtype)
        s18 = units.root_ratio * s14
        s19 = s18 + s8
        s20 = s17 * s19
        s21 = language.fast_log2p1(s20)
        s22 = s21 * units.inv_root_ratio
        s23 = tl.where(s10, s16, s22)
        s24 = s23 + v.excess
        s25 = s24 + u.excess
        found = Distance(s25, s7, s13, s7)
    if variant == 'general' and needs_grad_c == True:
        dtype: tl.constexpr = units.ratio.dtype
        s0 = separation < least
        s1 = tl.full((), 1.0, dtype)
        s2 = units.kappa * u.inv_gap
        s3 = separation * s2
        s4 = s2 * u.norm2
        s5 = s3 + s4
        s6 = s5 * v.inv_gap
        s7 = tl.where(s0, s1, s6)
        s8 = units.ratio * s7
        s9 = tl.full((), 0.25, dtype)
        s10 = s8 < s9
        s11 = s8 * s7
        s12 = s11 + s7
        s13 = language.fast_rsqrt(s12)
        s14 = s12 * s13
        if dtype == tl.float64:
            s15 = tl.full((), -0.48541050545759545, dtype)
            s15 = tl.fma(s8, s15, tl.full((), 0.49439958889199537, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.5039072732937645, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.5139854187596398, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.5246934483171323, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.5360998276283744, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.5482839146199282, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.5613382935394504, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.5753717508779366, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.5905131127431454, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.6069162547637884, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.6247667328450763, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.6442906932464849, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.6657670496880345, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.6895444443197499, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.7160653844858942, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.7459014421728064, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.7798060531806612, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.8187963558396943, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.864285042275233, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -0.918302857417435, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 0.9838959186615375, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -1.0658872452166657, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 1.1724759697383322, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -1.3190354659556236, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 1.538874710281561, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -1.923593387851951, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 2.8853900817779268, dtype))
        else:
            s15 = tl.full((), -0.565522278487818, dtype)
            s15 = tl.fma(s8, s15, tl.full((), 1.050538434731306, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -1.3043267890688903, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 1.5380489030177147, dtype))
            s15 = tl.fma(s8, s15, tl.full((), -1.9235761820855295, dtype))
            s15 = tl.fma(s8, s15, tl.full((), 2.8853900232077154, dtype))
        s16 = s14 * s15
        s17 = tl.full((), 2.0, dtype)
        s18 = units.root_ratio * s14
        s19 = s18 + s8
        s20 = s17 * s19
        s21 = language.fast_log2p1(s20)
        s22 = s21 * units.inv_root_ratio
        s23 = tl.where(s10, s16, s22)
        s24 = s23 + v.excess
        s25 = s24 + u.excess
        s26 = s14 * s7
        if dtype == tl.float64:
            s27 = tl.full((), 1.2042477750501446, dtype)
            s27 = tl.fma(s8, s27, tl.full((), -1.1999897881601655, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 1.1954952464429658, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -1.1907414042420812, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 1.1857023315091435, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -1.1803483167303972, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 1.1746451270747762, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -1.1685530835789992, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 1.1620258941192383, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -1.155009165449995, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 1.1474384845173906, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -1.1392369135070692, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 1.1303116744664252, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -1.120549694265721, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 1.1098115160449462, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -1.0979228187290884, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 1.0846623486460163, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -1.0697443198025602, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 1.0527920142986327, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -1.0332968629691162, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 1.010552519751347, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -0.9835436121802459, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 0.9507470815581947, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -0.9097514182806306, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 0.8564570560197973, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -0.7831773079111515, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 0.6732576857481829, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -0.4808983469629878, dtype))
        else:
            s27 = tl.full((), 0.46810158860374906, dtype)
            s27 = tl.fma(s8, s27, tl.full((), -0.7938865243845555, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 0.8425885887236372, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -0.7824022379470438, dtype))
            s27 = tl.fma(s8, s27, tl.full((), 0.6732415854520859, dtype))
            s27 = tl.fma(s8, s27, tl.full((), -0.4808982922708608, dtype))
        s28 = s26 * s27
        s29 = tl.full((), 1.4426950408889634, dtype)
        s30 = s7 * s13
        s31 = s29 * s30
        s32 = tl.full((), 0.5, dtype)
        s33 = s32 * s22
        s34 = s31 - s33
        s35 = units.inv_root_ratio * units.inv_root_ratio
        s36 = s34 * s35
        s37 = tl.where(s10, s28, s36)
        found = Distance(s25, s7, s13, s37)
    return found


@device
def gain(kind: tl.constexpr, u, units):
    if kind == 'inner':
        dtype: tl.constexpr = units.scale.dtype
        s0 = tl.full((), -0.5, dtype)
        s1 = units.unit * units.unit
        s2 = s0 * s1
        s3 = units.scale * s2
        found = s3
    if kind == 'projected':
        dtype: tl.constexpr = units.scale.dtype
        s0 = units.scale * u.step
        found = s0
    if kind == 'neg_dist2':
        dtype: tl.constexpr = units.scale.dtype
        s0 = units.unit * units.unit
        s1 = -s0
        s2 = units.scale * s1
        found = s2
    if kind == 'neg_dist':
        dtype: tl.constexpr = units.scale.dtype
        s0 = -units.unit
        s1 = units.scale * s0
        found = s1
    return found


@device
def size(kind: tl.constexpr, product, dist, u, v, units):
    if kind == 'inner':
        dtype: tl.constexpr = dist.value.dtype
        s0 = dist.value * dist.value
        found = s0
    if kind == 'projected':
        dtype: tl.constexpr = product.dtype
        s0 = product * v.step
        found = s0
    if kind == 'neg_dist2':
        dtype: tl.constexpr = dist.value.dtype
        s0 = dist.value * dist.value
        found = s0
    if kind == 'neg_dist':
        dtype: tl.constexpr = dist.value.dtype
        found = dist.value
    return found


@device
def gradient_terms(kind: tl.constexpr, weight, product, dist, u, v, units):
    if kind == 'inner':
        dtype: tl.constexpr = weight.dtype
        s0 = weight * dist.value
        s1 = s0 * dist.by_t
        s2 = s1 * v.inv_gap
        s3 = s1 * dist.t
        s4 = s0 * dist.by_ratio
        s5 = dist.value * dist.value
        s6 = tl.full((), -0.5, dtype)
        s7 = units.unit * units.unit
        s8 = s6 * s7
        s9 = s5 * s8
        s10 = tl.full((), 0.5, dtype)
        s11 = s10 * v.radius2
        s12 = s9 + s11
        s13 = weight * s12
        s14 = v.inv_gap * v.step
        s15 = s1 * s14
        found = GradientTerms(s2, s3, weight, s0, s4, s13, s15)
    if kind == 'projected':
        dtype: tl.constexpr = weight.dtype
        s0 = product * v.step
        s1 = s0 * u.step
        s2 = tl.full((), 0.0, dtype)
        s3 = s2 * v.radius2
        s4 = s1 + s3
        s5 = weight * s4
        s6 = weight * v.step
        found = GradientTerms(weight, weight, weight, weight, weight, s5, s6)
    if kind == 'neg_dist2':
        dtype: tl.constexpr = weight.dtype
        s0 = weight * dist.value
        s1 = s0 * dist.by_t
        s2 = s1 * v.inv_gap
        s3 = s1 * dist.t
        s4 = s0 * dist.by_ratio
        s5 = dist.value * dist.value
        s6 = units.unit * units.unit
        s7 = -s6
        s8 = s5 * s7
        s9 = tl.full((), 0.0, dtype)
        s10 = s9 * v.radius2
        s11 = s8 + s10
        s12 = weight * s11
        s13 = v.inv_gap * v.step
        s14 = s1 * s13
        found = GradientTerms(s2, s3, weight, s0, s4, s12, s14)
    if kind == 'neg_dist':
        dtype: tl.constexpr = weight.dtype
        s0 = weight * dist.by_t
        s1 = s0 * v.inv_gap
        s2 = s0 * dist.t
        s3 = weight * dist.by_ratio
        s4 = -units.unit
        s5 = dist.value * s4
        s6 = tl.full((), 0.0, dtype)
        s7 = s6 * v.radius2
        s8 = s5 + s7
        s9 = weight * s8
        s10 = v.inv_gap * v.step
        s11 = s0 * s10
        found = GradientTerms(s1, s2, weight, weight, s3, s9, s11)
    return found


@device
def logit_interval(kind: tl.constexpr, product, dist, least, max_norm2, u, v, units, error):
    if kind == 'inner':
        dtype: tl.constexpr = dist.value.dtype
        s0 = dist.value * dist.value
        s1 = tl.full((), -0.5, dtype)
        s2 = units.unit * units.unit
        s3 = s1 * s2
        s4 = units.scale * s3
        s5 = tl.full((), 1.0, dtype)
        s6 = tl.full((), 2.0, dtype)
        s7 = least + u.norm2
        s8 = u.norm2 + s7
        s9 = s6 * s8
        s10 = s9 < max_norm2
        s11 = tl.where(s10, s9, max_norm2)
        s12 = u.norm2 + s11
        s13 = tl.full((), 0.03125, dtype)
        s14 = s13 * u.rounded_norm2
        s15 = s12 + s14
        s16 = error * s15
        s17 = s16 * (1 / s7)
        s18 = tl.full((), 1.7763568394002505e-14, dtype) if dtype == tl.float64 else tl.full((), 9.5367431640625e-06, dtype)
        s19 = s17 + s18
        s20 = s5 + s19
        s21 = s4 * s20
        s22 = s0 * s21
        s23 = s22 + v.offset
        s24 = s5 - s19
        s25 = s4 * s24
        s26 = s0 * s25
        s27 = s26 + v.offset
        found = Interval(s23, s27)
    if kind == 'projected':
        dtype: tl.constexpr = product.dtype
        s0 = product * v.step
        s1 = tl.full((), 268435456.0, dtype)
        s2 = error * s1
        s3 = s2 * v.step
        s4 = s0 - s3
        s5 = units.scale * u.step
        s6 = s4 * s5
        s7 = s6 + v.offset
        s8 = s0 + s3
        s9 = s8 * s5
        s10 = s9 + v.offset
        found = Interval(s7, s10)
    if kind == 'neg_dist2':
        dtype: tl.constexpr = dist.value.dtype
        s0 = dist.value * dist.value
        s1 = units.unit * units.unit
        s2 = -s1
        s3 = units.scale * s2
        s4 = tl.full((), 1.0, dtype)
        s5 = tl.full((), 2.0, dtype)
        s6 = least + u.norm2
        s7 = u.norm2 + s6
        s8 = s5 * s7
        s9 = s8 < max_norm2
        s10 = tl.where(s9, s8, max_norm2)
        s11 = u.norm2 + s10
        s12 = tl.full((), 0.03125, dtype)
        s13 = s12 * u.rounded_norm2
        s14 = s11 + s13
        s15 = error * s14
        s16 = s15 * (1 / s6)
        s17 = tl.full((), 1.7763568394002505e-14, dtype) if dtype == tl.float64 else tl.full((), 9.5367431640625e-06, dtype)
        s18 = s16 + s17
        s19 = s4 + s18
        s20 = s3 * s19
        s21 = s0 * s20
        s22 = s21 + v.offset
        s23 = s4 - s18
        s24 = s3 * s23
        s25 = s0 * s24
        s26 = s25 + v.offset
        found = Interval(s22, s26)
    if kind == 'neg_dist':
        dtype: tl.constexpr = dist.value.dtype
        s0 = -units.unit
        s1 = units.scale * s0
        s2 = tl.full((), 1.0, dtype)
        s3 = tl.full((), 2.0, dtype)
        s4 = least + u.norm2
        s5 = u.norm2 + s4
        s6 = s3 * s5
        s7 = s6 < max_norm2
        s8 = tl.where(s7, s6, max_norm2)
        s9 = u.norm2 + s8
        s10 = tl.full((), 0.03125, dtype)
        s11 = s10 * u.rounded_norm2
        s12 = s9 + s11
        s13 = error * s12
        s14 = s13 * (1 / s4)
        s15 = tl.full((), 1.7763568394002505e-14, dtype) if dtype == tl.float64 else tl.full((), 9.5367431640625e-06, dtype)
        s16 = s14 + s15
        s17 = s2 + s16
        s18 = s1 * s17
        s19 = dist.value * s18
        s20 = s19 + v.offset
        s21 = s2 - s16
        s22 = s1 * s21
        s23 = dist.value * s22
        s24 = s23 + v.offset
        found = Interval(s20, s24)
    return found


@device
def margin(logit, u, units):
    dtype: tl.constexpr = u.offset.dtype
    s0 = tl.full((), 3.552713678800501e-15, dtype) if dtype == tl.float64 else tl.full((), 1.9073486328125e-06, dtype)
    s1 = tl.full((), 4.0, dtype)
    s2 = tl.abs(u.offset)
    s3 = s1 * s2
    s4 = tl.abs(logit)
    s5 = tl.full((), language.INFINITY, dtype)
    s6 = s4 < s5
    s7 = tl.full((), 0.0, dtype)
    s8 = tl.where(s6, s4, s7)
    s9 = s3 + s8
    s10 = s0 * s9
    s11 = tl.full((), 1e-36, dtype)
    s12 = s10 + s11
    found = s12
    return found


@device
def greatest_separation(kind: tl.constexpr, needed, offset, excess, u, units, error):
    if kind == 'inner':
        dtype: tl.constexpr = offset.dtype
        s0 = tl.full((), 1.0, dtype)
        s1 = tl.full((), 2.842170943040401e-14, dtype) if dtype == tl.float64 else tl.full((), 1.52587890625e-05, dtype)
        s2 = s0 + s1
        s3 = tl.full((), 0.5, dtype)
        s4 = s3 * units.scale
        s5 = s2 * (1 / s4)
        s6 = offset * s5
        s7 = needed * s5
        s8 = s6 - s7
        s9 = tl.full((), 1e-30, dtype)
        s10 = s8 < s9
        s11 = tl.maximum(s8, s9, tl.PropagateNan.ALL)
        s12 = language.fast_rsqrt(s11)
        s13 = s11 * s12
        s14 = excess + u.excess
        s15 = units.unit * (1 / s2)
        s16 = s14 * s15
        s17 = s13 - s16
        s18 = tl.full((), 0.0, dtype)
        s19 = s17 < s18
        s20 = tl.maximum(s17, s18, tl.PropagateNan.ALL)
        s21 = units.kappa * units.ratio
        s22 = language.sqrt(s21)
        s23 = s20 * s22
        s24 = tl.exp2(s23 * language.LOG2_E)
        s25 = s24 * s2
        s26 = s0 * (1 / s24)
        s27 = tl.full((), 2.0, dtype)
        s28 = s26 - s27
        s29 = s25 + s28
        s30 = s0 * (1 / s21)
        s31 = s29 * s30
        s32 = s20 * s20
        s33 = tl.full((), 12.0, dtype)
        s34 = s21 * (1 / s33)
        s35 = s32 * s34
        s36 = tl.exp2(s35 * language.LOG2_E)
        s37 = s32 * s36
        s38 = s31 < s37
        s39 = tl.where(s38, s31, s37)
        s40 = tl.full((), 0.25, dtype)
        s41 = tl.full((), 4.0, dtype)
        s42 = s41 * error
        s43 = s2 + s42
        s44 = u.gap * s43
        s45 = s40 * s44
        s46 = s39 * s45
        found = s46
    if kind == 'projected':
        dtype: tl.constexpr = offset.dtype
        s0 = tl.full((), 1.0, dtype)
        s1 = tl.full((), 2.842170943040401e-14, dtype) if dtype == tl.float64 else tl.full((), 1.52587890625e-05, dtype)
        s2 = s0 + s1
        s3 = -units.scale
        s4 = s2 * (1 / s3)
        s5 = offset * s4
        s6 = needed * s4
        s7 = s5 - s6
        s8 = tl.full((), 1e-30, dtype)
        s9 = s7 < s8
        s10 = tl.maximum(s7, s8, tl.PropagateNan.ALL)
        s11 = excess + u.excess
        s12 = units.unit * (1 / s2)
        s13 = s11 * s12
        s14 = s10 - s13
        s15 = tl.full((), 0.0, dtype)
        s16 = s14 < s15
        s17 = tl.maximum(s14, s15, tl.PropagateNan.ALL)
        s18 = units.kappa * units.ratio
        s19 = language.sqrt(s18)
        s20 = s17 * s19
        s21 = tl.exp2(s20 * language.LOG2_E)
        s22 = s21 * s2
        s23 = s0 * (1 / s21)
        s24 = tl.full((), 2.0, dtype)
        s25 = s23 - s24
        s26 = s22 + s25
        s27 = s0 * (1 / s18)
        s28 = s26 * s27
        s29 = s17 * s17
        s30 = tl.full((), 12.0, dtype)
        s31 = s18 * (1 / s30)
        s32 = s29 * s31
        s33 = tl.exp2(s32 * language.LOG2_E)
        s34 = s29 * s33
        s35 = s28 < s34
        s36 = tl.where(s35, s28, s34)
        s37 = tl.full((), 0.25, dtype)
        s38 = tl.full((), 4.0, dtype)
        s39 = s38 * error
        s40 = s2 + s39
        s41 = u.gap * s40
        s42 = s37 * s41
        s43 = s36 * s42
        found = s43
    if kind == 'neg_dist2':
        dtype: tl.constexpr = offset.dtype
        s0 = tl.full((), 1.0, dtype)
        s1 = tl.full((), 2.842170943040401e-14, dtype) if dtype == tl.float64 else tl.full((), 1.52587890625e-05, dtype)
        s2 = s0 + s1
        s3 = s2 * (1 / units.scale)
        s4 = offset * s3
        s5 = needed * s3
        s6 = s4 - s5
        s7 = tl.full((), 1e-30, dtype)
        s8 = s6 < s7
        s9 = tl.maximum(s6, s7, tl.PropagateNan.ALL)
        s10 = language.fast_rsqrt(s9)
        s11 = s9 * s10
        s12 = excess + u.excess
        s13 = units.unit * (1 / s2)
        s14 = s12 * s13
        s15 = s11 - s14
        s16 = tl.full((), 0.0, dtype)
        s17 = s15 < s16
        s18 = tl.maximum(s15, s16, tl.PropagateNan.ALL)
        s19 = units.kappa * units.ratio
        s20 = language.sqrt(s19)
        s21 = s18 * s20
        s22 = tl.exp2(s21 * language.LOG2_E)
        s23 = s22 * s2
        s24 = s0 * (1 / s22)
        s25 = tl.full((), 2.0, dtype)
        s26 = s24 - s25
        s27 = s23 + s26
        s28 = s0 * (1 / s19)
        s29 = s27 * s28
        s30 = s18 * s18
        s31 = tl.full((), 12.0, dtype)
        s32 = s19 * (1 / s31)
        s33 = s30 * s32
        s34 = tl.exp2(s33 * language.LOG2_E)
        s35 = s30 * s34
        s36 = s29 < s35
        s37 = tl.where(s36, s29, s35)
        s38 = tl.full((), 0.25, dtype)
        s39 = tl.full((), 4.0, dtype)
        s40 = s39 * error
        s41 = s2 + s40
        s42 = u.gap * s41
        s43 = s38 * s42
        s44 = s37 * s43
        found = s44
    if kind == 'neg_dist':
        dtype: tl.constexpr = offset.dtype
        s0 = tl.full((), 1.0, dtype)
        s1 = tl.full((), 2.842170943040401e-14, dtype) if dtype == tl.float64 else tl.full((), 1.52587890625e-05, dtype)
        s2 = s0 + s1
        s3 = s2 * (1 / units.scale)
        s4 = offset * s3
        s5 = needed * s3
        s6 = s4 - s5
        s7 = tl.full((), 1e-30, dtype)
        s8 = s6 < s7
        s9 = tl.maximum(s6, s7, tl.PropagateNan.ALL)
        s10 = excess + u.excess
        s11 = units.unit * (1 / s2)
        s12 = s10 * s11
        s13 = s9 - s12
        s14 = tl.full((), 0.0, dtype)
        s15 = s13 < s14
        s16 = tl.maximum(s13, s14, tl.PropagateNan.ALL)
        s17 = units.kappa * units.ratio
        s18 = language.sqrt(s17)
        s19 = s16 * s18
        s20 = tl.exp2(s19 * language.LOG2_E)
        s21 = s20 * s2
        s22 = s0 * (1 / s20)
        s23 = tl.full((), 2.0, dtype)
        s24 = s22 - s23
        s25 = s21 + s24
        s26 = s0 * (1 / s17)
        s27 = s25 * s26
        s28 = s16 * s16
        s29 = tl.full((), 12.0, dtype)
        s30 = s17 * (1 / s29)
        s31 = s28 * s30
        s32 = tl.exp2(s31 * language.LOG2_E)
        s33 = s28 * s32
        s34 = s27 < s33
        s35 = tl.where(s34, s27, s33)
        s36 = tl.full((), 0.25, dtype)
        s37 = tl.full((), 4.0, dtype)
        s38 = s37 * error
        s39 = s2 + s38
        s40 = u.gap * s39
        s41 = s36 * s40
        s42 = s35 * s41
        found = s42
    return found


@device
def surely_loses(product, limit, u, v, error):
    dtype: tl.constexpr = limit.dtype
    s0 = limit * v.gap
    s1 = tl.full((), 3.0, dtype)
    s2 = s1 * u.norm2
    s3 = tl.full((), 0.03125, dtype)
    s4 = s3 * u.rounded_norm2
    s5 = s2 + s4
    s6 = error * s5
    s7 = tl.full((), 1e-30, dtype)
    s8 = s6 + s7
    s9 = s8 - u.norm2
    s10 = s0 + s9
    s11 = product * v.step
    s12 = tl.full((), 0.0009765625, dtype)
    s13 = s12 + error
    s14 = tl.full((), 268435456.0, dtype)
    s15 = s13 * s14
    s16 = s15 * v.step
    s17 = s11 + s16
    s18 = tl.full((), -2.0, dtype)
    s19 = s18 * u.step
    s20 = s17 * s19
    s21 = s20 + v.norm2
    s22 = s10 < s21
    found = s22
    return found
