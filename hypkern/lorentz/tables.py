"""Points as the rows of a matrix product, and its sums as points again.

A *table* has a row for each point: its space part, then functions of its height h = √c x₀, then
zeros. The row kernels write and read these columns where they lie, so nothing is concatenated.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Spec
from hypkern.backends.torch.plain import evaluate
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Op, Plan, like_argument
from hypkern.dispatch.route import apply
from hypkern.formulas.lorentz.layers import lorentz_heights, sum_to_hyperboloid

# The scalar results of `lorentz_heights`, each by one letter: h, 1/h and (1 − h)/c.
_COLUMNS = "hid"
HEIGHT, INVERSE, DEPTH = tuple(_COLUMNS)

Number = Tensor | float


def _beside(x: Tensor, c: Number) -> Number:
    return c.to(x.device) if isinstance(c, Tensor) else c


def _leading(x: Tensor, c: Number) -> list[int]:
    return checks.broadcast(("x", "c"), (x, c if isinstance(c, Tensor) else x), (1, 1))


def _dtype(wide: bool) -> torch.dtype:
    return torch.float64 if wide else torch.float32


def _columns(table: Tensor, d: int, columns: str) -> list[Tensor | None]:
    """The place of each scalar result of `lorentz_heights` in a table."""
    return [table[..., d + columns.index(each)] if each in columns else None for each in _COLUMNS]


class _Table(Op):
    def check(self, x: Tensor, c: Number, *_: Any) -> None:
        checks.scalar("c", c, x.device, per_row=True)

    def check_numbers(self, x: Tensor, c: Number, *_: Any) -> None:
        checks.curvature(c)

    def specs(
        self, backend: Backend, x: Tensor, c: Number, columns: str, padding: int, wide: bool
    ) -> list[Spec]:
        return [((*_leading(x, c), x.shape[-1] + len(columns) + padding), _dtype(wide))]

    def plain(
        self, x: Tensor, c: Number, columns: str, padding: int, wide: bool
    ) -> Sequence[Tensor]:
        space, *scalars = evaluate(lorentz_heights, (x.to(_dtype(wide)), c))
        chosen = torch.stack([scalars[_COLUMNS.index(each)] for each in columns], -1)
        table = torch.cat([space.expand(*chosen.shape[:-1], -1), chosen], -1)
        return [torch.nn.functional.pad(table, (0, padding))]

    def forward(
        self, plan: Plan, x: Tensor, c: Number, columns: str, padding: int, wide: bool
    ) -> Sequence[Tensor]:
        backend, d = plan.backend, x.shape[-1]
        table = backend.empty(*self.specs(backend, x, c, columns, padding, wide)[0], x.device)
        space = table[..., :d]
        if padding:
            table[..., -padding:] = 0
        given = x if x.dtype == table.dtype else space.copy_(x)
        operands = (given, _beside(x, c), space, *_columns(table, d, columns))
        backend.launch(lorentz_heights.forward, operands, table.shape[:-1])
        return [table]

    def backward(
        self, plan: Plan, call: Backward, x: Tensor, c: Any, columns: str, *_: Any
    ) -> Sequence[Tensor | None]:
        (grad,), (needs_x, needs_c), backend = call.grads, call.needs[:2], plan.backend
        shape, d = grad.shape[:-1], x.shape[-1]
        dtype = x.dtype if x.shape[:-1] == shape else grad.dtype
        on_x = backend.empty((*shape, d), dtype, x.device) if needs_x else None
        on_c = grad.new_empty((*shape, 1)) if needs_c else None
        incoming = (0.0 if each is None else each for each in _columns(grad, d, columns))
        operands = (x.to(grad.dtype), _beside(x, c), grad[..., :d], *incoming, on_x, on_c)
        backend.launch(lorentz_heights.backward, operands, shape)
        return [None if g is None else like_argument(g, arg) for g, arg in ((on_x, x), (on_c, c))]


def _sums(table: Tensor, padding: int) -> Sequence[Tensor]:
    """The arguments of `sum_to_hyperboloid` in a table, and then its padding."""
    return table.split_with_sizes([table.shape[-1] - 2 - padding, 1, 1, padding], -1)


class _Points(Op):
    def specs(self, backend: Backend, sums: Tensor, c: Number, padding: int) -> list[Spec]:
        return [((*sums.shape[:-1], sums.shape[-1] - 2 - padding), sums.dtype)]

    def plain(self, sums: Tensor, c: Number, padding: int) -> Sequence[Tensor]:
        return evaluate(sum_to_hyperboloid, (*_sums(sums, padding)[:3], c))

    def forward(self, plan: Plan, sums: Tensor, c: Number, padding: int) -> Sequence[Tensor]:
        space, height, inverse, _ = _sums(sums, padding)
        out = plan.backend.empty(space.shape, sums.dtype, sums.device)
        operands = (space, height, inverse, _beside(sums, c), out)
        plan.backend.launch(sum_to_hyperboloid.forward, operands, sums.shape[:-1])
        return [out]

    def backward(
        self, plan: Plan, call: Backward, sums: Tensor, c: Any, padding: int
    ) -> Sequence[Tensor | None]:
        on_sums = plan.backend.empty(sums.shape, sums.dtype, sums.device)
        on_c = sums.new_empty((*sums.shape[:-1], 1)) if call.needs[1] else None
        *outputs, unused = _sums(on_sums, padding)
        unused.zero_()
        operands = (*_sums(sums, padding)[:3], _beside(sums, c), *call.grads, *outputs, on_c)
        plan.backend.launch(sum_to_hyperboloid.backward, operands, sums.shape[:-1])
        return on_sums, None if on_c is None else like_argument(on_c, c)


_TABLE, _POINTS = _Table("lorentz_table"), _Points("lorentz_points")


def table_of(x: Tensor, c: Number, columns: str, dtype: torch.dtype, padding: int = 0) -> Tensor:
    """The table of the points x in float32 or float64. `columns` joins the letters above."""
    return apply(_TABLE, x, c, columns, padding, dtype == torch.float64)


def points_of(sums: Tensor, c: Number, padding: int = 0) -> Tensor:
    """The centroids, from weighted sums of a table with the columns `HEIGHT + INVERSE`."""
    return apply(_POINTS, sums, c, padding)
