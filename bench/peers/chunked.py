"""The plain formulas, compiled for one cache-sized chunk of the catalogue and looped over it.

Backward passes recompute each chunk, so the loss and retrieval hold no batch-by-items matrix.
"""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from reference import plain

Function = Callable[..., Any]

_CHUNK_PAIRS = {"cpu": 2**20, "cuda": 2**26}


def compiled(function: Function) -> Function:
    """`torch.compile` at its fastest: one graph, specialised to each shape."""
    return torch.compile(function, fullgraph=True, dynamic=False)


def _chunk_size(u: Tensor, v: Tensor) -> int:
    """Near the wanted size; a divisor of the catalogue where there is one, to compile once."""
    fewest = math.ceil(len(v) * max(len(u), v.shape[1]) / _CHUNK_PAIRS[u.device.type])
    count = next((n for n in range(fewest, 2 * fewest) if len(v) % n == 0), fewest)
    return math.ceil(len(v) / count)


def _chunks(u: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    return v.split(_chunk_size(u, v))


def _joined(gradients: Iterable[tuple[Tensor, Tensor]], u: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    grad_u, grad_v = torch.zeros_like(u), torch.empty_like(v)
    for (for_u, for_chunk), place in zip(gradients, _chunks(u, grad_v), strict=True):
        grad_u += for_u
        place.copy_(for_chunk)
    return grad_u, grad_v


def _pulled_back(function: Function, u: Tensor, chunk: Tensor, grad: Tensor) -> tuple[Tensor, ...]:
    return torch.func.vjp(function, u, chunk)[1](grad)


class _Matrix(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, u: Tensor, v: Tensor, function: Function, pull_back: Function) -> Tensor:
        u, v = u.detach(), v.detach()
        ctx.inputs = u, v, pull_back
        out, size = u.new_empty(len(u), len(v)), _chunk_size(u, v)
        for chunk, place in zip(v.split(size), out.split(size, 1), strict=True):
            place.copy_(function(u, chunk))
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        u, v, pull_back = ctx.inputs
        parts = map(partial(pull_back, u), _chunks(u, v), grad.split(_chunk_size(u, v), 1))
        return *_joined(parts, u, v), None, None


def _matrix_op(function: Function) -> Function:
    forward, pull_back = compiled(function), partial(compiled(_pulled_back), function)
    return lambda u, v: _Matrix.apply(u, v, forward, pull_back)


poincare_score = _matrix_op(plain.poincare_score)
poincare_cdist = _matrix_op(plain.poincare_cdist)


@compiled
def _chunk_logsumexp(u: Tensor, chunk: Tensor) -> Tensor:
    return plain.poincare_score(u, chunk).logsumexp(-1)


@compiled
def _chunk_gradients(u: Tensor, chunk: Tensor, total: Tensor, grad: Tensor) -> tuple[Tensor, ...]:
    scores, pull_back = torch.func.vjp(plain.poincare_score, u, chunk)[:2]
    return pull_back((scores - total[:, None]).exp() * grad[:, None])


class _LogSumExp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, u: Tensor, v: Tensor) -> Tensor:
        u, v = u.detach(), v.detach()
        total = torch.stack([_chunk_logsumexp(u, chunk) for chunk in _chunks(u, v)]).logsumexp(0)
        ctx.inputs = u, v, total.detach()
        return total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        u, v, total = ctx.inputs
        return _joined((_chunk_gradients(u, chunk, total, grad) for chunk in _chunks(u, v)), u, v)


def poincare_cross_entropy(u: Tensor, v: Tensor, target: Tensor) -> Tensor:
    """The loss of each row."""
    # A sparse gradient for the targets spares a second dense one for the table.
    own = plain.poincare_inner(u, torch.nn.functional.embedding(target, v, sparse=True))
    return _LogSumExp.apply(u, v) - own


@compiled
def _chunk_topk(u: Tensor, chunk: Tensor, k: int) -> tuple[Tensor, Tensor]:
    values, indices = plain.poincare_score(u, chunk).topk(min(k, len(chunk)), sorted=False)
    return values, indices


def poincare_topk(u: Tensor, v: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The best k of each chunk, then the best k of those."""
    size = _chunk_size(u, v)
    found = [_chunk_topk(u, chunk, k) for chunk in v.split(size)]
    items = torch.cat([indices + i * size for i, (_, indices) in enumerate(found)], 1)
    values, places = torch.cat([values for values, _ in found], 1).topk(k)
    return values, items.gather(1, places)


@compiled
def _chunk_count(u: Tensor, chunk: Tensor, own: Tensor) -> Tensor:
    return (plain.poincare_score(u, chunk) > own[:, None]).sum(-1, dtype=torch.int32)


def poincare_rank(u: Tensor, v: Tensor, target: Tensor) -> Tensor:
    """One plus the number of items above the target."""
    own = plain.poincare_inner(u, v[target])
    return 1 + torch.stack([_chunk_count(u, chunk, own) for chunk in _chunks(u, v)]).sum(0)
