"""From a backend's gradients to those of a catalogue op's arguments."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Gradients, Needs, Pairs, Softmax
from hypkern.formulas.kernel import KERNELS
from hypkern.formulas.radial import PROLOGUES
from hypkern.ops.op import like_argument
from hypkern.ops.prologue import grouped_of, prologue_inputs
from hypkern.ops.scoring import Scoring, split


class Totals(NamedTuple):
    """The gradients of the grouped u, v, c, scale and bias, or None where they are not needed."""

    u: Tensor | None
    v: Tensor | None
    c: Tensor | None
    scale: Tensor | None
    bias: Tensor | None

    @staticmethod
    def zeros(backend: Backend, grouped: Scoring, needs: Needs) -> "Totals":
        u, v = grouped.u, grouped.v
        shapes = (u.shape, v.shape, (), (), v.shape[:2])
        return Totals(
            *(
                backend.empty(shape, grouped.dtype, u.device).zero_() if need else None
                for shape, need in zip(shapes, needs, strict=True)
            )
        )

    def for_arguments(self, args: Sequence[Any]) -> list[Tensor | None]:
        """One gradient for each of an op's arguments, in its shape and dtype."""
        batch = split(args)[0].batch()
        found: list[Tensor | None] = [None] * len(args)
        for i, grad in enumerate(self):
            if grad is not None:
                if grad.ndim:
                    grad = grad.view(*batch, *grad.shape[1:]) if batch else grad.view_as(args[i])
                found[i] = like_argument(grad, args[i])
        return found


def through_prologue(backend: Backend, grouped: Scoring, found: Gradients, needs: Needs) -> Totals:
    """Add the gradients of the `Radial` scalars to those of the rows, in place, and of c."""
    kernel = KERNELS[PROLOGUES[grouped.coords].name, True]
    c = found.c if needs.c else None
    sides = (
        (grouped.u, found.u, found.u_radial, needs.u),
        (grouped.v, found.v, found.v_radial, needs.v),
    )
    for rows, grad, radial_grad, need in sides:
        if radial_grad is None or not (need or needs.c):
            continue
        shape = rows.shape[:2]
        per_row = radial_grad.new_empty((*shape, 1)) if needs.c else None
        incoming = grad if need else radial_grad.new_zeros(()).expand(rows.shape)
        outputs = (grad if need else None, per_row)
        inputs = prologue_inputs(rows, grouped, radial_grad.dtype)
        operands = (*inputs, incoming, *radial_grad.unbind(), *outputs)
        backend.launch(kernel, operands, shape, deciding=(*inputs, float(need), float(needs.c)))
        if c is not None and per_row is not None:
            c = c + per_row.sum()
    totals = (found.u, found.v, c, found.scale, found.bias)
    return Totals(*(grad if need else None for grad, need in zip(totals, needs, strict=True)))


def pull_back(backend: Backend, pairs: Pairs, weights: Tensor | Softmax, needs: Needs) -> Totals:
    """The gradients of Σ weights · logits."""
    grouped = grouped_of(pairs)
    if 0 in pairs.shape:
        return Totals.zeros(backend, grouped, needs)
    return through_prologue(backend, grouped, backend.gradients(pairs, weights, needs), needs)
