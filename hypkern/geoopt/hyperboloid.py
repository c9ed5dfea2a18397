"""geoopt's Lorentz model, on hypkern's kernels."""

from collections.abc import Callable

import geoopt
import torch
from torch import Tensor

from hypkern import lorentz
from hypkern.dispatch.route import is_plain_eager
from hypkern.formulas.core.primitives import dot, with_derivative
from hypkern.formulas.core.row_formula import compute_dtype
from hypkern.geoopt import axes

Number = Tensor | float


def curvature(k: Tensor, dtype: torch.dtype) -> Number:
    """c = 1/k in the points' dtype, or as a float where it is fixed and free to read."""
    if k.is_cpu and not (k.requires_grad or k.ndim) and is_plain_eager():
        return 1 / k.item()
    return 1 / k.to(compute_dtype(dtype))


def _point(x: Tensor, c: Number) -> Tensor:
    """A space part with its time part before it."""
    time = lorentz.time(x, c=c).unsqueeze(-1)
    return torch.cat([time.to(x.dtype), x.expand(*time.shape[:-1], -1)], -1)


def _tangent(x: Tensor, u: Tensor, c: Number) -> Tensor:
    """The space part u of a tangent vector at x, with its time part before it."""
    time = lorentz.time(x, c=c).unsqueeze(-1)
    return torch.cat([dot(x / time, u).to(u.dtype), u], -1)


def _projected(x: Tensor, u: Tensor, c: Number) -> Tensor:
    """The space part of geoopt's `proju`, which leaves alone what is tangent up to rounding.

    Far out, projecting a tangent vector again would add its rounding times x₀² to it.
    """
    time, space = x[..., :1], x[..., 1:]
    product = dot(space, u[..., 1:]) - time * u[..., :1]
    noise = 4 * torch.finfo(u.dtype).eps * time * u.detach().norm(dim=-1, keepdim=True)
    product = with_derivative(torch.where(product.abs() <= noise, 0, product), product)
    return torch.addcmul(u[..., 1:], c * product, space)


class Lorentz(geoopt.Lorentz):
    """`geoopt.Lorentz` with the same methods, parameters and checkpoints; its curvature is −1/k.

    Points and tangent vectors have their time part first. The space part determines it, so the
    methods compute from the space part, and the gradient goes there.

    Args:
        k: The squared radius of the hyperboloid, above 0.
        learnable: Whether k is trained.

    Examples:
        >>> manifold = hypkern.geoopt.Lorentz()
        >>> x, y = manifold.expmap0(torch.tensor([[0.0, 8.0], [0.0, 8.01]]))
        >>> manifold.dist(x, y)
        tensor(0.0100)
    """

    def __init__(self, k: Number = 1.0, learnable: bool = False) -> None:
        if not (torch.as_tensor(k) > 0).all():
            raise ValueError(f"k must be above 0, got {k}")
        super().__init__(k, learnable)

    def _last(self, dim: int, *args: Tensor) -> tuple[Number, list[Tensor]]:
        """c and the arguments, with `dim` as their last axis."""
        c = curvature(self.k, args[0].dtype)
        if dim == -1:
            return c, list(args)
        c, *moved = axes.moved_last(dim, c, *args)
        return c, moved

    def _spaces(self, dim: int, *args: Tensor) -> tuple[Number, list[Tensor]]:
        c, moved = self._last(dim, *args)
        return c, [x[..., 1:] for x in moved]

    def _back(self, found: Tensor, dim: int, *args: Tensor) -> Tensor:
        return found if dim == -1 else found.movedim(-1, axes.from_end(dim, args))

    def _number(self, op: Callable[..., Tensor], dim: int, keepdim: bool, *args: Tensor) -> Tensor:
        c, spaces = self._spaces(dim, *args)
        found = op(*spaces, c=c)
        return found.unsqueeze(axes.from_end(dim, args)) if keepdim else found

    def _check_point_on_manifold(
        self, x: Tensor, *, atol: float = 1e-5, rtol: float = 1e-5, dim: int = -1
    ) -> tuple[bool, str | None]:
        if torch.allclose(x, self.projx(x, dim=dim), atol=atol, rtol=rtol):
            return True, None
        return False, "the time part of 'x' is not sqrt(k + |space part|^2)"

    def dist(self, x: Tensor, y: Tensor, *, keepdim: bool = False, dim: int = -1) -> Tensor:
        return self._number(lorentz.dist, dim, keepdim, x, y)

    def dist2(self, x: Tensor, y: Tensor, *, keepdim: bool = False, dim: int = -1) -> Tensor:
        return self._number(lorentz.dist2, dim, keepdim, x, y)

    def dist0(self, x: Tensor, *, dim: int = -1, keepdim: bool = False) -> Tensor:
        return self._number(lorentz.dist0, dim, keepdim, x)

    def projx(self, x: Tensor, *, dim: int = -1) -> Tensor:
        c, (space,) = self._spaces(dim, x)
        return self._back(_point(space, c), dim, x)

    def expmap(
        self, x: Tensor, u: Tensor, *, norm_tan: bool = True, project: bool = True, dim: int = -1
    ) -> Tensor:
        c, (start, step) = self._last(dim, x, u)
        step = _projected(start, step, c) if norm_tan else step[..., 1:]
        return self._back(_point(lorentz.expmap(start[..., 1:], step, c=c), c), dim, x, u)

    retr = expmap

    def expmap0(self, u: Tensor, *, project: bool = True, dim: int = -1) -> Tensor:
        c, (step,) = self._last(dim, u)
        # geoopt takes the Minkowski norm of u, also if a time part makes it no tangent vector.
        # Models are trained on that, and shortening the norm is the same as lowering c.
        time, space = step.to(compute_dtype(u.dtype)).split([1, step.shape[-1] - 1], -1)
        norm = torch.linalg.vector_norm(space, dim=-1, keepdim=True)
        share = (1 - (time / torch.where(norm > 0, norm, 1.0)).square()).clamp_min(0)
        return self._back(_point(lorentz.expmap0(space, c=c * share), c).to(u.dtype), dim, u)

    def logmap(self, x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
        c, (start, end) = self._spaces(dim, x, y)
        return self._back(_tangent(start, lorentz.logmap(start, end, c=c), c), dim, x, y)

    def logmap0(self, y: Tensor, *, dim: int = -1) -> Tensor:
        c, (end,) = self._spaces(dim, y)
        return self._back(torch.nn.functional.pad(lorentz.logmap0(end, c=c), (1, 0)), dim, y)

    def logmap0back(self, x: Tensor, *, dim: int = -1) -> Tensor:
        return self.logmap(x, torch.zeros_like(x), dim=dim)  # the origin's space part is 0

    def transp(self, x: Tensor, y: Tensor, v: Tensor, *, dim: int = -1) -> Tensor:
        c, (start, end, vector) = self._spaces(dim, x, y, v)
        carried = lorentz.parallel_transport(start, end, vector, c=c)
        return self._back(_tangent(end, carried, c), dim, x, y, v)

    def transp0(self, y: Tensor, u: Tensor, *, dim: int = -1) -> Tensor:
        return self.transp(torch.zeros_like(y), y, u, dim=dim)

    def transp0back(self, x: Tensor, u: Tensor, *, dim: int = -1) -> Tensor:
        return self.transp(x, torch.zeros_like(x), u, dim=dim)
