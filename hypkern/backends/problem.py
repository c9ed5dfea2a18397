"""What the catalogue ops hand to a backend, and what they get back.

G is the number of independent groups, B of queries and N of items. Rows come in any float dtype
and with any strides. Every other float tensor has the dtype of the arithmetic, `Pairs.dtype`.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class Side(NamedTuple):
    """The queries or the items.

    A `pending` side, which only a backend that `fuses_prologue` is given, has no scalars yet. The
    backend works them out, and writes them to `radial` unless that is empty.
    """

    rows: Tensor  # [G, n, d]
    radial: Tensor  # [5, G, n]: the fields of `formulas.radial.Radial`, contiguous along n
    pending: bool = False

    def part(self, groups: slice, rows: slice) -> "Side":
        return Side(self.rows[groups, rows], self.radial[:, groups, rows])


class Pairs(NamedTuple):
    """Every query against every item of its group. A pair's logit is scale · score + bias."""

    u: Side
    v: Side
    c: Tensor | float  # a tensor has no axes
    scale: Tensor | float
    bias: Tensor | None  # [G, N], contiguous along N
    kind: str
    coords: str

    @property
    def dtype(self) -> torch.dtype:
        return self.u.radial.dtype

    @property
    def shape(self) -> tuple[int, int, int]:
        groups, queries, _ = self.u.rows.shape
        return groups, queries, self.v.rows.shape[1]

    @property
    def slack(self) -> float:
        """A bound on the relative error of a full-precision product and of the steps around it."""
        return (self.u.rows.shape[-1] + 32) * torch.finfo(self.dtype).eps

    def part(self, groups: slice, queries: slice, items: slice) -> "Pairs":
        bias = None if self.bias is None else self.bias[groups, items]
        return self._replace(
            u=self.u.part(groups, queries), v=self.v.part(groups, items), bias=bias
        )


class Normaliser(NamedTuple):
    """Each query's sums over the items that are neither skipped nor removed by a bias of −inf."""

    lse: Tensor  # [B]: log Σ exp(logit), or −inf if there are no such items
    total: Tensor | None  # [B]: Σ logit, if it was asked for
    memo: Tensor | None  # [B, Backend.memo_width(d)], if it was asked for


class Softmax(NamedTuple):
    """The weights share · exp(logit − lse) + uniform on those same items; 0 on the others."""

    lse: Tensor  # [B], as in `Normaliser` but with 0 for −inf
    share: Tensor  # [B]
    uniform: Tensor | None  # [B]
    skip: Tensor | None  # [B], int64; −1 skips nothing
    memo: Tensor | None


class Needs(NamedTuple):
    """Which gradients are wanted."""

    u: bool
    v: bool
    c: bool
    scale: bool
    bias: bool


class Gradients(NamedTuple):
    """The gradients of Σ weight · logit, with rows and `Radial` scalars held independent.

    All are fresh and contiguous. A side's `radial` gradient is needed if its rows' or c's is.
    Whatever is not needed may be None.
    """

    u: Tensor | None
    v: Tensor | None
    u_radial: Tensor | None
    v_radial: Tensor | None
    c: Tensor | None
    scale: Tensor | None
    bias: Tensor | None


def gradient_shapes(pairs: Pairs, needs: Needs) -> list[tuple[int, ...] | None]:
    """The shape of each field of `Gradients`, or None where it is not needed."""
    u, v = pairs.u, pairs.v
    shapes = (u.rows.shape, v.rows.shape, u.radial.shape, v.radial.shape, (), (), v.rows.shape[:2])
    wanted = (needs.u, needs.v, needs.u or needs.c, needs.v or needs.c, *needs[2:])
    return [shape if want else None for shape, want in zip(shapes, wanted, strict=True)]
