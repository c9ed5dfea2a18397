"""The gradients of the scores as a step that autograd records, for second derivatives.

The kernels give the gradients. Their own derivative comes from the formula in plain PyTorch, whose
graph holds over a hundred numbers for each pair, so it is built and freed one tile at a time.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Gradients, NeedsGrad, Problem
from hypkern.backends.score_blocks import add_gradients, gradient_places, zero_gradients
from hypkern.backends.tiling import Tile
from hypkern.backends.torch import plain
from hypkern.dispatch.route import suit_kernels

# A tile has at most this share of a problem's cost, which is counted in pairs. Its graph then takes
# about as much memory as the softmax of all the scores does.
_SHARE = 1 / 10
_LEAST_COST = 1 << 13
_MOST_COST_ON_A_CPU = 1 << 18  # larger tiles leave the cache, and are slower
_ELEMENTS_PER_PAIR = 8  # of rows; the graph holds about as much for these as for one pair

_FIELDS = Gradients._fields


def gradients(
    backend: Backend, problem: Problem, saved: Sequence[Tensor], weights: Tensor, needs: NeedsGrad
) -> Gradients:
    """`Backend.gradients` for dense weights, which autograd records if it is on."""
    if torch.is_grad_enabled():
        learnable = problem[: len(_FIELDS)]
        return Gradients(*_Function.apply(backend, problem, saved, needs, weights, *learnable))
    if 0 in problem.shape:
        return zero_gradients(backend, problem, needs)
    return backend.gradients(problem, saved, weights, needs)


def _cost(problem: Problem, close_pairs: int = 0) -> float:
    """A close pair is scored from copies of its two rows."""
    groups, queries, items = problem.shape
    rows = groups * (queries + items) + 2 * close_pairs
    return groups * queries * items + close_pairs + rows * problem.u.shape[2] / _ELEMENTS_PER_PAIR


def _tiles(problem: Problem, tile: Tile, most: float) -> Iterator[Tile]:
    """The tile, halved along its longest axis until no part costs more than `most`."""
    part = problem.part(*tile)
    fits = _cost(part) <= most and _cost(part, plain.count_close_pairs(part)) <= most
    if fits or math.prod(part.shape) <= 1:
        yield tile
        return
    axis = 0 if part.shape[0] > 1 else 1 if part.shape[1] > part.shape[2] else 2
    start, stop = tile[axis].start, tile[axis].stop
    for half in (slice(start, (start + stop) // 2), slice((start + stop) // 2, stop)):
        yield from _tiles(problem, tile._replace(**{Tile._fields[axis]: half}), most)


def _derivative(
    problem: Problem, weights: Tensor, grads: Sequence[Tensor | None], needs: Sequence[bool]
) -> list[Tensor | None]:
    """The gradients of Σ grads · `gradients`, for the weights and then as in `Gradients`."""
    create_graph = torch.is_grad_enabled()
    given: list[Any] = [weights, *problem[: len(_FIELDS)]]
    used = {i: grad for i, grad in enumerate(grads, 1) if grad is not None}
    with torch.enable_grad(), plain.no_autocast(weights.device):
        # A view for each position, so that a tensor passed twice gets each gradient once.
        args = [_own(x) if need else x for x, need in zip(given, needs, strict=True)]
        logits = plain.logits(problem._replace(**dict(zip(_FIELDS, args[1:], strict=True))))
        first = torch.autograd.grad(
            logits, [args[i] for i in used], args[0], create_graph=True, materialize_grads=True
        )
        pairs = [x for x in zip(first, used.values(), strict=True) if x[0].requires_grad]
        wanted = [x for x, need in zip(args, needs, strict=True) if need]
        if not pairs:
            return [None] * len(needs)
        outputs, incoming = zip(*pairs, strict=True)
        found = iter(
            torch.autograd.grad(
                outputs, wanted, incoming, create_graph=create_graph, allow_unused=True
            )
        )
    return [next(found) if need else None for need in needs]


def _own(x: Any) -> Any:
    return x.view_as(x) if x.requires_grad else x.detach().requires_grad_()


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, backend: Backend, problem: Problem, saved: Any, *rest: Any) -> Any:
        needs, weights, *learnable = rest
        tensors = {n: x for n, x in zip(_FIELDS, learnable, strict=True) if isinstance(x, Tensor)}
        ctx.backend, ctx.names = backend, list(tensors)
        ctx.problem = problem._replace(**dict.fromkeys(tensors))  # type: ignore[arg-type]
        ctx.save_for_backward(weights, *tensors.values())
        ctx.set_materialize_grads(False)
        return tuple(gradients(backend, problem, saved, weights, needs))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Any:
        weights, *tensors = ctx.saved_tensors
        problem = ctx.problem._replace(**dict(zip(ctx.names, tensors, strict=True)))
        needs, unused = ctx.needs_input_grad[4:], (None,) * 4
        given = [grad for grad in grads if grad is not None]
        if not given:
            return None, *unused, *[None] * len(_FIELDS)
        if torch.is_grad_enabled() or not suit_kernels(given):
            return *unused, *_derivative(problem, weights, grads, needs)

        most = min(_SHARE * _cost(problem), _MOST_COST_ON_A_CPU if weights.is_cpu else math.inf)
        whole = Tile(*(slice(0, size) for size in problem.shape))
        of_weights = weights.new_zeros(weights.shape) if needs[0] else None
        totals = zero_gradients(ctx.backend, problem, NeedsGrad(*needs[1:]))
        for tile in _tiles(problem, whole, max(most, _LEAST_COST)):
            places = gradient_places(tile, problem.per_query)
            own = [g if g is None else g[at] for g, at in zip(grads, places, strict=True)]
            first, *others = _derivative(problem.part(*tile), weights[tile], own, needs)
            if of_weights is not None and first is not None:
                of_weights[tile] = first
            add_gradients(totals, tile, Gradients(*others))
        return *unused, of_weights, *totals
