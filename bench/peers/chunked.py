"""The plain formulas, compiled for one cache-sized chunk of the catalogue and looped over it.

Backward passes recompute each chunk, so the loss and retrieval hold no batch-by-items matrix.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from reference import plain
from reference.table import Function, Library

CHUNK_PAIRS = {"cpu": 2**20, "cuda": 2**26}

Compile = Callable[[Function], Function]


def _chunks(queries: int, v: Tensor) -> list[slice]:
    """Of about the wanted size; all alike where that is possible, to compile once."""
    fewest = math.ceil(len(v) * max(queries, v.shape[1]) / CHUNK_PAIRS[v.device.type])
    count = next((n for n in range(fewest, 2 * fewest) if len(v) % n == 0), fewest)
    size = math.ceil(len(v) / count)
    return [slice(start, start + size) for start in range(0, len(v), size)]


class _Recomputed(torch.autograd.Function):
    """`forward(u, *table)`, whose gradients `backward` gives for one chunk of the table at a time.

    The table is the items, and their bias where they have one.
    """

    @staticmethod
    def forward(
        ctx: Any, forward: Function, backward: Function, chunks: list[slice], *tensors: Tensor
    ) -> Tensor:
        inputs = [x.detach() for x in tensors]
        out = forward(*inputs)
        ctx.saved = backward, chunks, inputs, out.detach()
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        backward, chunks, (u, *table), out = ctx.saved
        grad_u, grad_table = torch.zeros_like(u), [torch.empty_like(x) for x in table]
        for chunk in chunks:
            for_u, *for_chunk = backward(out, grad, chunk, u, *(x[chunk] for x in table))
            grad_u += for_u
            for whole, part in zip(grad_table, for_chunk, strict=True):
                whole[chunk] = part
        return None, None, None, grad_u, *grad_table


# These are compiled. Each takes a score function, the queries, and one chunk of the table.
def _write(score: Function, out: Tensor, *inputs: Tensor) -> None:
    out.copy_(score(*inputs))  # the compiler stores each score straight into `out`


def _score_gradients(score: Function, grad: Tensor, *inputs: Tensor) -> tuple[Tensor, ...]:
    return torch.func.vjp(score, *inputs)[1](grad)


def _logsumexp(score: Function, *inputs: Tensor) -> Tensor:
    return score(*inputs).logsumexp(-1)


def _softmax_gradients(score: Function, total: Tensor, grad: Tensor, *inputs: Tensor) -> Any:
    scores, pull_back = torch.func.vjp(score, *inputs)[:2]
    return pull_back((scores - total[:, None]).exp() * grad[:, None])


def _best(score: Function, k: int, *inputs: Tensor) -> tuple[Tensor, ...]:
    return tuple(score(*inputs).topk(min(k, len(inputs[1])), sorted=False))


def _count_above(score: Function, own: Tensor, *inputs: Tensor) -> Tensor:
    return (score(*inputs) > own[:, None]).sum(-1, dtype=torch.int32)


def library(compile_: Compile, queries: int, items: Tensor) -> Library:
    """The catalogue ops, with chunks that suit this many queries and a table like `items`."""
    chunks = _chunks(queries, items)
    write, gradients = compile_(_write), compile_(_score_gradients)
    logsumexp, softmax_gradients = compile_(_logsumexp), compile_(_softmax_gradients)
    best, count_above = compile_(_best), compile_(_count_above)

    def unpacked(op: Function, v: Tensor, bias: Tensor | None = None, **options: Any) -> Any:
        """The table, and the score as a function of the queries and a chunk of that table."""
        if bias is None:
            return [v], lambda u, chunk: op(u, chunk, **options)
        return [v, bias], lambda u, chunk, bias: op(u, chunk, bias=bias, **options)

    def each_chunk(function: Function, u: Tensor, table: list[Tensor]) -> list:
        return [function(u, *(x[chunk] for x in table)) for chunk in chunks]

    def matrix(op: Function, u: Tensor, v: Tensor, **options: Any) -> Tensor:
        table, score = unpacked(op, v, **options)

        def forward(u: Tensor, *table: Tensor) -> Tensor:
            out = u.new_empty(len(u), len(v))
            for chunk in chunks:
                write(score, out[:, chunk], u, *(x[chunk] for x in table))
            return out

        def backward(out: Tensor, grad: Tensor, chunk: slice, *inputs: Tensor) -> Any:
            return gradients(score, grad[:, chunk], *inputs)

        return _Recomputed.apply(forward, backward, chunks, u, *table)

    def loss(u: Tensor, v: Tensor, target: Tensor, **options: Any) -> Tensor:
        table, score = unpacked(plain.poincare_score, v, **options)

        def forward(u: Tensor, *table: Tensor) -> Tensor:
            return torch.stack(each_chunk(partial(logsumexp, score), u, [*table])).logsumexp(0)

        def backward(out: Tensor, grad: Tensor, chunk: slice, *inputs: Tensor) -> Any:
            return softmax_gradients(score, out, grad, *inputs)

        total = _Recomputed.apply(forward, backward, chunks, u, *table)
        return total - target_score(u, v, target, **options)

    def topk(u: Tensor, v: Tensor, k: int, **options: Any) -> tuple[Tensor, Tensor]:
        table, score = unpacked(plain.poincare_score, v, **options)
        values, indices = zip(*each_chunk(partial(best, score, k), u, table), strict=True)
        found = torch.cat([x + chunk.start for x, chunk in zip(indices, chunks, strict=True)], 1)
        top, places = torch.cat(values, 1).topk(k)
        return top, found.gather(1, places)

    def rank(u: Tensor, v: Tensor, target: Tensor, **options: Any) -> Tensor:
        table, score = unpacked(plain.poincare_score, v, **options)
        count = partial(count_above, score, target_score(u, v, target, **options))
        return 1 + torch.stack(each_chunk(count, u, table)).sum(0)

    return {
        "poincare_score": partial(matrix, plain.poincare_score),
        "poincare_cdist": partial(matrix, plain.poincare_cdist),
        "poincare_cross_entropy": loss,
        "poincare_topk": topk,
        "poincare_rank": rank,
    }


def target_score(u: Tensor, v: Tensor, target: Tensor, **options: Any) -> Tensor:
    """Each query's score for its target. A sparse gradient spares a second dense one for `v`."""
    return plain.poincare_score_at(u, v, target[:, None], sparse_grad=True, **options)[:, 0]
