"""A matrix product by the backend, which autocast lowers in neither pass."""

import math
from collections.abc import Sequence

from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Spec
from hypkern.backends.torch.plain import no_autocast
from hypkern.dispatch.op import Backward, Op, Plan
from hypkern.dispatch.route import apply


def raw_matmul(backend: Backend, a: Tensor, b: Tensor) -> Tensor:
    """a @ b for two matrices, with no gradient."""
    out = backend.empty((a.shape[0], b.shape[1]), b.dtype, a.device)
    backend.matmul(a, b, out)
    return out


class Matmul(Op):
    """a @ b for two matrices of one dtype, float32 or float64. Its callers check them."""

    def specs(self, backend: Backend, a: Tensor, b: Tensor) -> list[Spec]:
        return [((a.shape[0], b.shape[1]), a.dtype)]

    def plain(self, a: Tensor, b: Tensor) -> Sequence[Tensor]:
        with no_autocast(a.device):
            return [a @ b]

    def forward(self, plan: Plan, a: Tensor, b: Tensor) -> Sequence[Tensor]:
        return [raw_matmul(plan.backend, a, b)]

    def backward(self, plan: Plan, call: Backward, a: Tensor, b: Tensor) -> Sequence[Tensor | None]:
        (grad,), (needs_a, needs_b) = call.grads, call.needs
        return (
            raw_matmul(plan.backend, grad, b.mT) if needs_a else None,
            raw_matmul(plan.backend, a.mT, grad) if needs_b else None,
        )


_MATMUL = Matmul("matmul")


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b` for a matrix `b`."""
    if a.ndim == 2:
        return apply(_MATMUL, a, b)
    rows = a.reshape(math.prod(a.shape[:-1]), a.shape[-1])
    return apply(_MATMUL, rows, b).reshape(*a.shape[:-1], b.shape[1])
