"""The basic operations of the hyperboloid, on space parts, in forms that do not cancel."""

from torch import Tensor

from hypkern.formulas.core.primitives import dot, exp, log, sqrt, where
from hypkern.formulas.core.projection import project_onto
from hypkern.formulas.core.row_formula import Row, RowFormula, Scalar
from hypkern.formulas.core.special import (
    SERIES_BELOW,
    arsinh_ratio,
    arsinh_series,
    cosh_of_root,
    norm_of_small,
    sinh_ratio,
)
from hypkern.formulas.lorentz.pairs import (
    Fraction,
    height,
    is_far,
    outward_part,
    separation,
    tangent_norm2,
)


def _arsinh(norm2: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Whether s = c · norm2 is small; if so arsinh√s/√s, and if not arsinh√s/√c.

    Far out, the slope of the product of a norm and `arsinh_ratio` would cancel.
    """
    s = c * norm2
    small = s < SERIES_BELOW
    large = where(small, 1.0, s)
    closed = log(sqrt(large) + sqrt(1 + large)) / sqrt(where(small, 1.0, c))
    return small, arsinh_series(where(small, s, 0.0)), closed


def _half_chord2(x: Tensor, y: Tensor, c: Tensor) -> Tensor:
    """p = sinh²(√c dist/2)/c."""
    k = Fraction.at(x, c)
    apart = separation(x, y, k)
    return 0.5 * (k.one * apart.radial + apart.angular)


@RowFormula
def lorentz_time(x: Row, c: Scalar) -> Scalar:
    return sqrt(1 / c + dot(x, x))


@RowFormula
def lorentz_expmap0(u: Row, c: Scalar) -> Row:
    return sinh_ratio(c * dot(u, u)) * u


@RowFormula
def lorentz_logmap0(x: Row, c: Scalar) -> Row:
    return arsinh_ratio(c * dot(x, x)) * x


@RowFormula
def lorentz_dist0(x: Row, c: Scalar) -> Scalar:
    small, ratio, closed = _arsinh(dot(x, x), c)
    return where(small, norm_of_small(x, dot(x, x)) * ratio, closed)


@RowFormula
def lorentz_dist(x: Row, y: Row, c: Scalar) -> Scalar:
    p = _half_chord2(x, y, c)
    small, ratio, closed = _arsinh(p, c)
    return where(small, norm_of_small(y - x, 4 * p) * ratio, 2 * closed)


@RowFormula
def lorentz_dist2(x: Row, y: Row, c: Scalar) -> Scalar:
    p = _half_chord2(x, y, c)
    small, ratio, closed = _arsinh(p, c)
    return 4 * where(small, p * ratio * ratio, closed * closed)


@RowFormula
def lorentz_logmap(x: Row, y: Row, c: Scalar) -> Row:
    """(r/sinh r) (y − x) − r tanh(r/2) x, for r = √c dist."""
    k = Fraction.at(x, c)
    apart = separation(x, y, k)
    s = 0.5 * (k.c * apart.radial + c * apart.angular)  # sinh²(r/2)
    small = s < SERIES_BELOW
    large = where(small, 1.0, s)
    shrink = arsinh_ratio(s) / sqrt(1 + s)
    pull = log(sqrt(large) + sqrt(1 + large)) * sqrt(1 - 1 / (1 + large))
    return shrink * (y - x) - 2 * where(small, where(small, s, 0.0) * shrink, pull) * x


@RowFormula
def lorentz_expmap(x: Row, u: Row, c: Scalar) -> Row:
    """cosh(r) x + (sinh r/r) u, for r = √c times the Minkowski norm of u."""
    s, h = c * tangent_norm2(x, u, c), height(x, c)
    ratio, parts = sinh_ratio(s), project_onto(x, u, is_far(x, c))

    # The two terms cancel in a long step inward. Its part along x̂ is then that of a step straight
    # at the origin, plus what the step's angle to that line adds.
    inward = (parts.along < 0) & (s >= SERIES_BELOW)
    r, root_c = sqrt(where(inward, s, 1.0)), sqrt(where(inward, c, 1.0))
    start = root_c * parts.norm  # sinh(√c dist0)
    decay = (start + h) * exp(-r)
    detour = c * parts.across2 / (r - root_c * where(inward, parts.along, 0.0) / h)
    kept = 0.5 * (decay - 1 / decay) / start + where(inward, ratio, 0.0) * (h / start * detour)
    return (
        where(inward, kept, cosh_of_root(s)) * x
        + where(inward, 0.0, ratio) * u
        + where(inward, ratio, 0.0) * parts.across
    )


@RowFormula
def lorentz_parallel_transport(x: Row, y: Row, u: Row, c: Scalar) -> Row:
    """u + c ⟨y, u⟩ (x + y)/(1 + cosh √c dist), with the Minkowski product.

    Far out, the parts of u along and across x are carried apart, as that form would cancel.
    """
    far, k = is_far(x, c), Fraction.at(x, c)
    hx, hy, apart = k.height(x), k.height(y), separation(x, y, k)
    of_y, of_u = project_onto(x, y, far), project_onto(x, u, far)
    outward = outward_part(x, y, of_y, k)
    # 1 + cosh is radial + c · angular. All quotients by it are written so that the larger of the
    # two terms has no factor that carries a gradient for c.
    radial = 2 + k.c * apart.radial
    wide = c * apart.angular > radial
    per_radial, per_angular = where(wide, k.one, 1.0), where(wide, k.c, c)
    below = per_radial * radial + per_angular * apart.angular

    narrow = of_y.is_narrow | of_u.is_narrow
    expanded = dot(y, u) - where(far, of_y.along * of_u.along, hy / hx * dot(x, u))
    root = sqrt(below)  # the slope of one division by `below` would underflow
    turn = (
        where(narrow, dot(of_y.across, of_u.across, narrow), expanded) / root * per_angular / root
    )
    tilt = (per_radial * k.c * outward.radial + per_angular * outward.angular) / below
    speed, level = of_u.along / hx, per_radial * (hx + hy) / below
    along = turn * (of_y.norm + of_y.along) + speed * (level + tilt * of_y.along)
    return of_u.across + (turn + speed * tilt) * of_y.across + along / of_y.norm * x
