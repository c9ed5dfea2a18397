"""Which ball a parameter lies in, and how it stays inside when a learned curvature grows."""

import importlib
import math
import sys
from typing import NamedTuple

import torch
from torch import Tensor

from hypkern import torch_private
from hypkern.backends import choose, forced
from hypkern.backends.layout import AXES
from hypkern.formulas.ball.basic import project
from hypkern.formulas.core.rim import MARGINS
from hypkern.formulas.core.row_formula import compute_dtype
from hypkern.nn.curvature import BallParameter, Curvature, value_of
from hypkern.optim.hyperboloids import Hyperboloid


class Ball(NamedTuple):
    c: Tensor | float
    margin: float  # the least 1 − c‖x‖² that a step may leave
    along_geodesics: bool  # else a step is a straight line
    learned: bool


def ball_of(parameter: Tensor) -> Ball | None:
    """The ball that a parameter lies in, with today's c, if the kernel can step in it."""
    if (c := getattr(parameter, "ball_curvature", None)) is not None:
        learned = isinstance(c, Curvature) and c.raw.requires_grad
        return Ball(value_of(c), MARGINS[parameter.dtype], True, learned)
    manifold, geoopt = getattr(parameter, "manifold", None), sys.modules.get("geoopt")
    if manifold is None or geoopt is None:
        return None
    ours = importlib.import_module("hypkern.geoopt.ball")  # only now, as geoopt is optional
    # Not their subclasses, which may move in other ways.
    exact = type(manifold) in (geoopt.PoincareBallExact, ours.PoincareBallExact)
    if not exact and type(manifold) not in (geoopt.PoincareBall, ours.PoincareBall):
        return None
    margin = ours.clipped_rim if getattr(manifold, "clip", True) else MARGINS.__getitem__
    return Ball(manifold.c, margin(parameter.dtype), exact, manifold.isp_c.requires_grad)


def writable_in_place(x: Tensor, space: Ball | Hyperboloid, rows: Tensor | None = None) -> bool:
    """Whether a kernel can write the points, or just `rows` of them, with no copy."""
    if rows is None:
        return x.ndim <= AXES + 1 or x.is_contiguous()
    return x.ndim == 2 and not (isinstance(space.c, Tensor) and space.c.numel() > 1)


def curvature_operand(x: Tensor, space: Ball | Hyperboloid) -> Tensor | float:
    """c as a kernel over the rows of x takes it."""
    if type(x).__torch_dispatch__ is not Tensor.__torch_dispatch__:
        raise TypeError(f"points must be an ordinary tensor, got {type(x).__name__}")
    if not isinstance(space.c, Tensor):
        return space.c
    c = space.c.to(x.device)
    return c.expand(*x.shape[:-1], 1) if c.ndim else c


def _project_in_place(x: Tensor, ball: Ball) -> None:
    points = x if writable_in_place(x, ball) else x.contiguous()
    inputs = (points, curvature_operand(x, ball), ball.margin)
    backend = choose(forced.name, x.device)
    backend.launch(project.forward, (*inputs, points), x.shape[:-1], keyed_by=inputs)
    if points is not x:
        x.copy_(points)
    torch.autograd.graph.increment_version(x)


def _longest(points: Tensor) -> float:
    """The largest ‖x‖², which is infinite if any is NaN."""
    norms = torch.linalg.vector_norm(points, dim=-1, dtype=compute_dtype(points.dtype))
    return norms.nan_to_num(math.inf).max().item() ** 2 if norms.numel() else 0.0


class NormBound:
    """An upper bound on ‖x‖² in one table, which saves projecting it while no row can be outside.

    It is kept only on a CPU. Elsewhere, reading it would make the host wait for the device, so the
    table is projected after every step.

    A write through `.data` leaves no trace. An `Embedding` and geoopt's ball project the points
    that they read, but nothing does for a `BallParameter`, so its bound lasts only until c rises.
    """

    def __init__(self, x: Tensor) -> None:
        self.x, self.bound = x, math.inf
        self.contents = self._contents()

    def _contents(self) -> tuple[int, int]:
        return self.x.data_ptr(), torch_private.tensor_version(self.x)

    def before_step(self) -> None:
        """Forget the bound if anything but the optimiser has written the table."""
        if self.contents != self._contents():
            self.bound = math.inf

    def after_step(self, before: Ball, now: Ball, rows: Tensor | None) -> None:
        """Bring the table inside `now`. A sparse gradient has moved `rows`, and a dense one all."""
        x, dense = self.x, self.x.grad is not None and rows is None
        old_c, new_c = torch.as_tensor(before.c), torch.as_tensor(now.c)
        if not (x.is_cpu and new_c.is_cpu):
            _project_in_place(x, now)
            return
        if dense:
            self.bound = ((1 - before.margin) / old_c.double().min()).item()
        elif isinstance(x, BallParameter) and (new_c > old_c).any():
            self.bound = _longest(x)
        elif rows is not None:
            self.bound = max(self.bound, _longest(x[rows]))
        if new_c.max().item() * self.bound > 1 - now.margin / 2:
            _project_in_place(x, now)
            self.bound = math.inf if dense else _longest(x)
        self.contents = self._contents()
