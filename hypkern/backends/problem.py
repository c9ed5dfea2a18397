"""What describes a catalogue op, from its public function to the backend, and what comes back."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from hypkern.formulas.catalogue.kinds import KINDS, ScoreKind

Spec = tuple[Sequence[int], torch.dtype]  # the shape and dtype of a contiguous tensor

_WIDE, _NARROW = torch.float64, torch.float32
_EPS = {dtype: torch.finfo(dtype).eps for dtype in (_WIDE, _NARROW)}


class Problem(NamedTuple):
    """Queries `u` against items `v`. A pair's logit is scale · score + bias.

    A public function fills it with its arguments. A backend gets it *grouped*, with the shapes
    below: G independent groups, each of B queries and N items. Rows may have any float dtype and
    any strides. Every other tensor then has the dtype of the arithmetic, `dtype`.
    """

    u: Tensor  # [G, B, d]
    v: Tensor  # [G, N, d]
    c: Tensor | float  # a tensor has no axes, or is a contiguous [G, B] with a value per query
    scale: Tensor | float
    bias: Tensor | None  # [G, N], contiguous along N
    score: str
    coords: str
    # The fields of `Radial`, [5, G, B] and [5, G, N] and contiguous along the rows, once known.
    u_radial: Tensor | None = None
    v_radial: Tensor | None = None
    v_packed: Tensor | None = None  # what this backend's `pack_items` made of the same items

    @property
    def kind(self) -> ScoreKind:
        return KINDS[self.score]

    @property
    def dtype(self) -> torch.dtype:
        return _WIDE if self.u.dtype is _WIDE or self.v.dtype is _WIDE else _NARROW

    @property
    def per_query(self) -> bool:
        """Whether a grouped problem has one curvature per query, for `Backend.per_query`."""
        return type(self.c) is not float and isinstance(self.c, Tensor) and self.c.ndim > 0

    @property
    def shape(self) -> tuple[int, int, int]:
        """G, B and N."""
        groups, queries, _ = self.u.shape
        return groups, queries, self.v.shape[1]

    @property
    def product_error(self) -> float:
        """A bound on the relative error of a full-precision product and of the steps around it."""
        return (self.u.shape[-1] + 32) * _EPS[self.dtype]

    def new_empty(self, *shape: int) -> Tensor:
        """An uninitialised tensor for the arithmetic."""
        return self.u.new_empty(*shape or [()], dtype=self.dtype)

    def part(self, groups: slice, queries: slice | Tensor, items: slice) -> "Problem":
        """Some of the pairs of a grouped problem."""
        c = self.c
        return self._replace(
            u=self.u[groups, queries],
            v=self.v[groups, items],
            c=c[groups, queries].contiguous() if isinstance(c, Tensor) and c.ndim else c,
            bias=None if self.bias is None else self.bias[groups, items],
            u_radial=None if self.u_radial is None else self.u_radial[:, groups, queries],
            v_radial=None if self.v_radial is None else self.v_radial[:, groups, items],
            v_packed=self.v_packed if items == slice(None) else None,
        )


class SoftmaxSums(NamedTuple):
    """Each query's sums over the items that are neither skipped nor removed by a bias of −inf."""

    lse: Tensor  # [B]: log Σ exp(logit), or −inf if there are no such items
    total: Tensor | None  # [B]: Σ logit, if it was asked for
    saved: list[Tensor]  # for `Backend.gradients`


class SoftmaxWeights(NamedTuple):
    """The weights factor · exp(logit − lse) + uniform on those same items, and 0 on the others."""

    lse: Tensor  # [B], as in `SoftmaxSums` but with 0 for −inf
    factor: Tensor  # [B]
    uniform: Tensor | None  # [B]
    skip: Tensor | None  # [B], int64; −1 skips nothing


class NeedsGrad(NamedTuple):
    """Which of the first fields of a `Problem` need a gradient."""

    u: bool
    v: bool
    c: bool
    scale: bool
    bias: bool


class Gradients(NamedTuple):
    """The gradients of a grouped problem: fresh, contiguous, and None where they are not needed."""

    u: Tensor | None
    v: Tensor | None
    c: Tensor | None
    scale: Tensor | None
    bias: Tensor | None
