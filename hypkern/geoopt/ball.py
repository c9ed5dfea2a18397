"""geoopt's Poincaré ball, on hypkern's kernels."""

import functools
from collections.abc import Callable
from typing import Any

import geoopt
import torch
from torch import Tensor
from torch.nn.functional import softplus

from hypkern.formulas.core.rim import MARGINS
from hypkern.geoopt import axes
from hypkern.rowwise import basic, gyro
from hypkern.rowwise.linear import mobius_matvec
from hypkern.rowwise.midpoint import weighted_midpoint

Number = Tensor | float


def clipped_rim(dtype: torch.dtype) -> float:
    """1 − c‖x‖² at the radius to which geoopt projects, or hypkern's margin where that is wider."""
    radius = 1 - (4e-3 if dtype == torch.float32 else 1e-5)
    return max(1 - radius * radius, MARGINS[dtype])


@functools.lru_cache
def _softplus(raw: float, dtype: torch.dtype) -> float:
    return softplus(torch.tensor(raw, dtype=dtype, device="cpu")).item()


def _curvature(raw: Tensor) -> Number:
    """c, as a float where it is fixed and free to read, because ops take a float faster."""
    fixed = type(raw) is torch.nn.Parameter and raw.is_cpu and not (raw.requires_grad or raw.ndim)
    if fixed and not torch.compiler.is_compiling():
        return _softplus(raw.item(), raw.dtype)
    return softplus(raw)


class PoincareBall(geoopt.PoincareBall):
    """`geoopt.PoincareBall` with the same methods, parameters and checkpoints.

    A returned point always lies inside the ball, whatever `project` says. With `clip`, projection
    also shortens it to geoopt's radius, which is 0.996/√c in float32.
    """

    def __init__(self, c: Number = 1.0, learnable: bool = False, *, clip: bool = False) -> None:
        if not (torch.as_tensor(c) >= 0).all():
            raise ValueError(f"c must be at least 0, got {c}")
        given = torch.as_tensor(c).detach()
        super().__init__(given.clone(), learnable)
        self.clip = clip
        with torch.no_grad():  # geoopt's log(eᶜ − 1) loses a small c and overflows for a large one
            self.isp_c.copy_(given + torch.log(-torch.expm1(-given.to(self.isp_c.dtype))))

    def _run(self, op: Callable[..., Any], kinds: str, dim: int, *args: Any, **options: Any) -> Any:
        """Call `op` with `dim` as the last axis. In `kinds`, p marks the points among `args`."""
        raw = self.isp_c
        c = _curvature(raw)
        if dim != -1:
            c, *args = axes.moved_last(dim, c, *args)  # type: ignore[assignment]
        if raw.requires_grad:
            # A step that raises c shrinks the ball under the stored points.
            pairs = zip(args, kinds, strict=True)
            args = tuple(basic.project(x, c=c) if kind == "p" else x for x, kind in pairs)
        return op(*args, c=c, **options)

    def _vector(self, op: Callable[..., Tensor], kinds: str, dim: int, *args: Any) -> Tensor:
        found = self._run(op, kinds, dim, *args)
        return found if dim == -1 else found.movedim(-1, axes.from_end(dim, args))

    def _point(
        self, op: Callable[..., Tensor], kinds: str, dim: int, project: bool, *args: Any
    ) -> Tensor:
        found = self._vector(op, kinds, dim, *args)
        return self.projx(found, dim=dim) if project and self.clip else found

    def _number(
        self, op: Callable[..., Tensor], kinds: str, dim: int, keepdim: bool, *args: Any, **how: Any
    ) -> Tensor:
        found = self._run(op, kinds, dim, *args, **how)
        return found.unsqueeze(axes.from_end(dim, args)) if keepdim else found

    def _check_point_on_manifold(
        self, x: Tensor, *, atol: float = 1e-5, rtol: float = 1e-5, dim: int = -1
    ) -> tuple[bool, str | None]:
        if torch.allclose(x, self.projx(x, dim=dim), atol=atol, rtol=rtol):
            return True, None
        return False, "'x' lies outside the ball of radius 1/sqrt(c)"

    def projx(self, x: Tensor, *, dim: int = -1) -> Tensor:
        return self._vector(_clip if self.clip else basic.project, "v", dim, x)

    def retr(self, x: Tensor, u: Tensor, *, dim: int = -1) -> Tensor:
        return self.projx(x + u, dim=dim)

    def dist(self, x: Tensor, y: Tensor, *, keepdim: bool = False, dim: int = -1) -> Tensor:
        return self._number(basic.dist, "pp", dim, keepdim, x, y)

    def dist2(self, x: Tensor, y: Tensor, *, keepdim: bool = False, dim: int = -1) -> Tensor:
        return self._number(basic.dist2, "pp", dim, keepdim, x, y)

    def dist0(self, x: Tensor, *, dim: int = -1, keepdim: bool = False) -> Tensor:
        return self._number(basic.dist0, "p", dim, keepdim, x)

    def dist2plane(
        self,
        x: Tensor,
        p: Tensor,
        a: Tensor,
        *,
        dim: int = -1,
        keepdim: bool = False,
        signed: bool = False,
        scaled: bool = False,
    ) -> Tensor:
        how = {"signed": signed, "scaled": scaled}
        return self._number(gyro.dist2plane, "ppv", dim, keepdim, x, p, a, **how)

    def lambda_x(self, x: Tensor, *, dim: int = -1, keepdim: bool = False) -> Tensor:
        return self._number(gyro.lambda_x, "p", dim, keepdim, x)

    def inner(
        self, x: Tensor, u: Tensor, v: Tensor | None = None, *, keepdim: bool = False, dim: int = -1
    ) -> Tensor:
        return self._number(gyro.inner, "pvv", dim, keepdim, x, u, u if v is None else v)

    def norm(self, x: Tensor, u: Tensor, *, keepdim: bool = False, dim: int = -1) -> Tensor:
        return self._number(gyro.norm, "pv", dim, keepdim, x, u)

    def egrad2rgrad(self, x: Tensor, u: Tensor, *, dim: int = -1) -> Tensor:
        return self._vector(gyro.egrad2rgrad, "pv", dim, x, u)

    def expmap(self, x: Tensor, u: Tensor, *, project: bool = True, dim: int = -1) -> Tensor:
        return self._point(basic.expmap, "pv", dim, project, x, u)

    def expmap0(self, u: Tensor, *, dim: int = -1, project: bool = True) -> Tensor:
        return self._point(basic.expmap0, "v", dim, project, u)

    def logmap(self, x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
        return self._vector(basic.logmap, "pp", dim, x, y)

    def logmap0(self, x: Tensor, *, dim: int = -1) -> Tensor:
        return self._vector(basic.logmap0, "p", dim, x)

    def transp(self, x: Tensor, y: Tensor, v: Tensor, *, dim: int = -1) -> Tensor:
        return self._vector(gyro.parallel_transport, "ppv", dim, x, y, v)

    def transp0(self, y: Tensor, u: Tensor, *, dim: int = -1) -> Tensor:
        return self._vector(gyro.parallel_transport0, "pv", dim, y, u)

    def transp0back(self, y: Tensor, u: Tensor, *, dim: int = -1) -> Tensor:
        return self._vector(gyro.parallel_transport0back, "pv", dim, y, u)

    def gyration(self, x: Tensor, y: Tensor, z: Tensor, *, dim: int = -1) -> Tensor:
        return self._vector(gyro.gyration, "ppv", dim, x, y, z)

    def mobius_add(self, x: Tensor, y: Tensor, *, dim: int = -1, project: bool = True) -> Tensor:
        return self._point(basic.mobius_add, "pp", dim, project, x, y)

    def mobius_sub(self, x: Tensor, y: Tensor, *, dim: int = -1, project: bool = True) -> Tensor:
        return self._point(gyro.mobius_sub, "pp", dim, project, x, y)

    def mobius_scalar_mul(
        self, r: Number, x: Tensor, *, dim: int = -1, project: bool = True
    ) -> Tensor:
        return self._point(gyro.mobius_scalar_mul, "vp", dim, project, _floating(r, x), x)

    def mobius_pointwise_mul(
        self, w: Tensor, x: Tensor, *, dim: int = -1, project: bool = True
    ) -> Tensor:
        return self._point(_pointwise, "vp", dim, project, _floating(w, x), x)

    def mobius_matvec(self, m: Tensor, x: Tensor, *, dim: int = -1, project: bool = True) -> Tensor:
        if m.ndim > 2 and dim != -1:
            raise RuntimeError(f"a batch of matrices needs dim=-1, got {dim}")

        def product(x: Tensor, c: Number) -> Tensor:
            if m.ndim == 2:
                return mobius_matvec(m, x, c=c)
            return basic.expmap0((m @ basic.logmap0(x, c=c)[..., None])[..., 0], c=c)

        return self._point(product, "p", dim, project, x)

    def mobius_fn_apply(
        self,
        fn: Callable[..., Tensor],
        x: Tensor,
        *args: Any,
        dim: int = -1,
        project: bool = True,
        **kwargs: Any,
    ) -> Tensor:
        return self.expmap0(fn(self.logmap0(x, dim=dim), *args, **kwargs), dim=dim, project=project)

    def mobius_fn_apply_chain(
        self, x: Tensor, *fns: Callable[[Tensor], Tensor], project: bool = True, dim: int = -1
    ) -> Tensor:
        if not fns:
            return self.projx(x, dim=dim) if project else x
        u = self.logmap0(x, dim=dim)
        for fn in fns:
            u = fn(u)
        return self.expmap0(u, dim=dim, project=project)

    def geodesic(self, t: Number, x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
        return self._vector(gyro.geodesic, "vpp", dim, _floating(t, x), x, y)

    def geodesic_unit(
        self, t: Number, x: Tensor, u: Tensor, *, dim: int = -1, project: bool = True
    ) -> Tensor:
        return self._point(_at_unit_speed, "vpv", dim, project, t, x, u)

    def weighted_midpoint(
        self,
        xs: Tensor,
        weights: Tensor | None = None,
        *,
        reducedim: list[int] | None = None,
        dim: int = -1,
        keepdim: bool = False,
        lincomb: bool = False,
        posweight: bool = False,
        project: bool = True,
    ) -> Tensor:
        weights = xs.new_ones(()) if weights is None else weights.unsqueeze(dim).to(xs.dtype)
        if posweight:
            xs, weights = torch.where(weights < 0, -xs, xs), weights.abs()
        if reducedim is None:
            reducedim = [axis for axis in range(xs.ndim) if axis != dim % xs.ndim]
        last = axes.from_end(dim, (xs, weights))
        reduced = [axes.from_end(axis, (xs, weights)) for axis in reducedim]

        def midpoint(xs: Tensor, weights: Tensor, c: Number) -> Tensor:
            groups = axes.Groups([axis - (axis > last) for axis in reduced], xs, weights)
            matrix, c = groups.weights(weights), groups.constant(c)
            found = weighted_midpoint(groups.points(xs), matrix, c=c)
            if lincomb:
                found = gyro.mobius_scalar_mul(matrix.sum(-1, keepdim=True), found, c=c)
            return groups.restored(found)

        found = self._point(midpoint, "pv", dim, project, xs, weights)
        return found if keepdim else found.squeeze(reduced)


class PoincareBallExact(PoincareBall, geoopt.PoincareBallExact):
    """`geoopt.PoincareBallExact`: optimisers move along geodesics."""

    retr = PoincareBall.expmap
    retr_transp = PoincareBall.expmap_transp
    transp_follow_retr = PoincareBall.transp_follow_expmap


def _floating(value: Number, like: Tensor) -> Number:
    whole = isinstance(value, Tensor) and not value.is_floating_point()
    return torch.as_tensor(value, dtype=like.dtype) if whole else value


def _clip(x: Tensor, c: Number) -> Tensor:
    """`project` in a ball that is smaller by just enough."""
    return basic.project(x, c=c * ((1 - MARGINS[x.dtype]) / (1 - clipped_rim(x.dtype))))


def _pointwise(w: Tensor, x: Tensor, c: Number) -> Tensor:
    if w.ndim == 0 or w.shape[-1] == 1:
        return gyro.mobius_scalar_mul(w, x, c=c)
    return gyro.mobius_pointwise_mul(w, x, c=c)


def _at_unit_speed(t: Number, x: Tensor, u: Tensor, c: Number) -> Tensor:
    length = u.norm(dim=-1, keepdim=True)
    step = basic.expmap0(t / 2 * (u / torch.where(length > 0, length, 1.0)), c=c)
    return basic.mobius_add(x, step, c=c)
