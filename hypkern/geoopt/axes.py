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


def moved_last(dim: int, c: Tensor, *args: Any) -> list[Any]:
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
        self.of_points, of_weights = (_with_rank(x, self.rank).shape for x in (points, weights))
        self.reduced = sorted(axis + self.rank for axis in reduced)
        self.sizes = [w if x == 1 else x for x, w in zip(self.of_points, of_weights, strict=True)]
        self.kept = [axis for axis in range(self.rank - 1) if axis not in self.reduced]
        self.shared = [axis for axis in self.kept if self.of_points[axis] == 1]
        self.batch = [axis for axis in self.kept if axis not in self.shared]

    def _arranged(self, x: Tensor, whole: Sequence[int]) -> Tensor:
        """`x` as [*batch, shared, reduced, last], after broadcasting the axes `whole`."""
        x = _with_rank(x, self.rank)
        x = x.expand([self.sizes[axis] if axis in whole else -1 for axis in range(self.rank)])
        merged = (math.prod(x.shape[axis] for axis in each) for each in (self.shared, self.reduced))
        shape = (*(x.shape[axis] for axis in self.batch), *merged, x.shape[-1])
        return x.permute(*self.batch, *self.shared, *self.reduced, -1).reshape(shape)

    def points(self, x: Tensor) -> Tensor:
        return self._arranged(x, self.reduced).squeeze(-3)

    def weights(self, w: Tensor) -> Tensor:
        return self._arranged(w, self.reduced).squeeze(-1)

    def constant(self, c: Tensor) -> Tensor:
        """A number for each group."""
        return c.reshape(()) if c.numel() == 1 else self._arranged(c, ()).squeeze(-1)

    def restored(self, found: Tensor) -> Tensor:
        """The result `[*batch, shared, d]` in the original order, with reduced axes of size 1."""
        order = [*self.batch, *self.shared, *self.reduced]
        shape = [1 if axis in self.reduced else self.sizes[axis] for axis in order]
        found = found.reshape(*shape, found.shape[-1])
        return found.movedim(tuple(range(len(order))), tuple(order))
