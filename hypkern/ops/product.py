"""A matrix product by the backend, which autocast lowers in neither pass."""

import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.dense import no_autocast
from hypkern.ops.dispatch import apply
from hypkern.ops.op import Op, Spec


def multiplied(backend: Backend, a: Tensor, b: Tensor) -> Tensor:
    """a @ b, with no gradient."""
    out = backend.empty((a.shape[0], b.shape[1]), b.dtype, a.device)
    backend.multiply(a, b, out)
    return out


class Product(Op):
    """a @ b for two matrices of one dtype, float32 or float64."""

    def check(self, *args: Any) -> None:
        """The callers have checked."""

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        a, b = args
        return [((a.shape[0], b.shape[1]), a.dtype)]

    def plain(self, *args: Any) -> Sequence[Tensor]:
        a, b = args
        with no_autocast(a.device):
            return [a @ b]

    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]:
        return [multiplied(backend, *args)]

    def backward(
        self,
        backend: Backend,
        args: Sequence[Any],
        saved: Sequence[Tensor],
        grads: Sequence[Tensor],
        needs: Sequence[bool],
    ) -> Sequence[Tensor | None]:
        (a, b), grad = args, grads[0]
        return (
            multiplied(backend, grad, b.mT) if needs[0] else None,
            multiplied(backend, a.mT, grad) if needs[1] else None,
        )


PRODUCT = Product("product")


def product(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b` for a matrix `b`."""
    if a.ndim == 2:
        return apply(PRODUCT, a, b)
    rows = a.reshape(math.prod(a.shape[:-1]), a.shape[-1])
    return apply(PRODUCT, rows, b).reshape(*a.shape[:-1], b.shape[1])
