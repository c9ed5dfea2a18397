"""The backward pass for the cases that kernels cannot serve."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.dense import no_autocast
from hypkern.ops.op import Op


def plain_backward(
    op: Op, args: Sequence[Any], grads: Sequence[Tensor], needs: Sequence[bool]
) -> list[Tensor | None]:
    """`op.backward` from the plain formula: differentiable again, and good for batched `grads`."""
    create_graph = torch.is_grad_enabled()
    with torch.enable_grad():
        # A view for each position, so that a tensor passed twice gets each gradient once.
        args = [x.view_as(x) if need else x for x, need in zip(args, needs, strict=True)]
        results = op.plain(*args)
    wanted = [x for x, need in zip(args, needs, strict=True) if need]
    with no_autocast(args[0].device):
        found = iter(
            torch.autograd.grad(
                results, wanted, grads, create_graph=create_graph, materialize_grads=True
            )
        )
    return [next(found) if need else None for need in needs]
