"""geoopt's `dim` and `reducedim`, for ops that work on the last axes."""

import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor


def from_end(dim: int, args: Sequence[Any]) -> int:
    """An axis of the broadcast arguments, as a negative number."""
    rank = max(x.ndim for x in args if isinstance(x, Tensor))
    if not -rank <= dim < rank:
        raise IndexError(f"dim must be from {-rank} to {rank - 1}, got {dim}")
    return dim if dim < 0 else dim - rank


def _with_rank(x: Tensor, rank: int) -> Tensor:
    return x[(None,) * (rank - x.ndim)] if x.ndim < rank else x


def moved_last(dim: int, c: Tensor | float, *args: Any) -> list[Any]:
    """`c` and `args` with the axis `dim` of the broadcast `args` moved to the end."""
    axis = from_end(dim, args)
    return [
        _with_rank(x, -axis).movedim(axis, -1) if isinstance(x, Tensor) and x.ndim else x
        for x in (c, *args)
    ]


class Groups:
    """A weighted sum over the `reduced` axes of points `[..., d]`, as a matrix product.

    The axes along which only the weights `[..., 1]` vary become the matrix's rows, so the points
    are never repeated along them.
    """

    def __init__(self, reduced: Sequence[int], points: Tensor, weights: Tensor) -> None:
        self.rank = max(points.ndim, weights.ndim)
        of_points, of_weights = (_with_rank(x, self.rank).shape for x in (points, weights))
        self.reduced = sorted(axis + self.rank for axis in reduced)
        self.sizes = [w if x == 1 else x for x, w in zip(of_points, of_weights, strict=True)]
        kept = [axis for axis in range(self.rank - 1) if axis not in self.reduced]
        self.shared = [axis for axis in kept if of_points[axis] == 1]
        self.batch = [axis for axis in kept if axis not in self.shared]
        self.order = [*self.batch, *self.shared, *self.reduced]

    def _arranged(self, x: Tensor, whole: Sequence[int], *own: int) -> Tensor:
        """`x` as [*batch, *own], after broadcasting the axes `whole`."""
        x = _with_rank(x, self.rank)
        # Autograd records even a view that changes nothing, so those are skipped.
        if any(x.shape[axis] != self.sizes[axis] for axis in whole):
            x = x.expand([self.sizes[axis] if axis in whole else -1 for axis in range(self.rank)])
        shape = (*(x.shape[axis] for axis in self.batch), *own)
        x = x if self.order == sorted(self.order) else x.permute(*self.order, -1)
        return x if x.shape == shape else x.reshape(shape)

    def _count(self, merged: Sequence[int]) -> int:
        return math.prod([self.sizes[axis] for axis in merged])

    def points(self, x: Tensor) -> Tensor:
        return self._arranged(x, self.reduced, self._count(self.reduced), x.shape[-1])

    def weights(self, w: Tensor) -> Tensor:
        return self._arranged(w, self.reduced, self._count(self.shared), self._count(self.reduced))

    def constant(self, c: Tensor | float) -> Tensor | float:
        """A number for each group."""
        if not isinstance(c, Tensor) or not c.ndim:
            return c
        return self._arranged(c, (), 1, 1) if c.numel() > 1 else c.reshape(())

    def restored(self, found: Tensor) -> Tensor:
        """The result `[*batch, shared, d]` in the original order, with reduced axes of size 1."""
        shape = [1 if axis in self.reduced else self.sizes[axis] for axis in self.order]
        if found.shape[:-1] != tuple(shape):
            found = found.reshape(*shape, found.shape[-1])
        if self.order == sorted(self.order):
            return found
        return found.movedim(tuple(range(len(self.order))), tuple(self.order))
