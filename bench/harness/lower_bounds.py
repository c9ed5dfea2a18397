"""A case's lower bound: the time to move its bytes, plus its matrix products at the best rate."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding, embedding_bag

import reference
from bench.harness.cases import BOTH, Case
from bench.harness.timing import seconds


class _Passes(torch.autograd.Function):
    """`forward(x)`, with `backward(x, grad)` in place of its true gradient."""

    @staticmethod
    def forward(ctx: Any, forward: Callable, backward: Callable, x: Tensor) -> Tensor:
        ctx.backward_pass = partial(backward, x.detach())
        return forward(x.detach())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, ctx.backward_pass(grad)


def _sum_over_edges(x: Tensor, edges: Tensor, *_: Tensor) -> Tensor:
    """Read one row for each edge in each pass, with none of the sorting that a real sum needs."""
    gather = partial(embedding_bag, edges[0].view(len(x), -1), mode="sum")
    return _Passes.apply(gather, lambda _, grad: gather(grad), x)


def _read(x: Tensor, *rest: Tensor) -> Tensor:
    """Read each tensor once. The backward pass reads it again, and writes its gradient."""
    if not rest:
        return _Passes.apply(torch.sum, torch.mul, x) if x.requires_grad else x.sum()
    y, *others = rest
    two = torch.dot(x.flatten(), y.flatten()) if x.shape == y.shape else (x @ y[0]).sum()
    return two + _read(*others) if others else two


def _write_scores(u: Tensor, v: Tensor, *_: Tensor) -> Tensor:
    column = u.sum(-1, keepdim=True, dtype=torch.promote_types(u.dtype, torch.float32))
    return column.expand(*u.shape[:-1], v.shape[-2]).contiguous()


_MOVING_THE_BYTES: dict[str, Callable[..., Tensor]] = {
    "poincare_score": _write_scores,
    "poincare_cdist": _write_scores,
    "poincare_score_at": lambda u, v, index, *_: u * embedding_bag(index, v, mode="sum"),
    "weighted_midpoint": lambda x, weights: _read(weights),
    "lorentz_centroid": lambda x, weights: _read(weights),
    "poincare_attention": torch.addcmul,
    "lorentz_attention": torch.addcmul,
    "embedding": embedding,
    "graph_midpoint": _sum_over_edges,
    "edge_inner": lambda u, v, edges: u * _sum_over_edges(v, edges),
}


def moving_the_bytes(case: Case) -> Callable[..., Tensor] | None:
    """A torch op that reads and writes as much as the case must; None if products take the time."""
    if case.name in _MOVING_THE_BYTES or case.shape.items or case.name == "head_loss":
        return _MOVING_THE_BYTES.get(case.name)
    rows = [i for i, kind in enumerate(case.kinds) if kind in ("point", "space", "tangent")]
    elementwise: Any = [torch.relu, torch.mul, torch.addcmul][len(rows) - 1]
    op = _read if reference.OPS[case.name].returns == "scalar" else elementwise
    return op if len(rows) == len(case.kinds) else lambda *args: op(*[args[i] for i in rows])


def product_flops(case: Case, direction: str) -> int:
    """The arithmetic of the case's matrix products. A backward pass has two for each forward."""
    products = {"poincare_attention": 2, "lorentz_attention": 2, "poincare_score_at": 0}.get(
        case.name, 1
    )
    return 2 * case.pairs * case.shape.d * products * (3 if direction == BOTH else 1)


@cache
def best_product_rate(device: torch.device, dtype: torch.dtype, threads: int) -> float:
    """FLOP/s of the fastest square product here, over sizes and the libraries at hand.

    On AMD processors torch's default BLAS can run at half the rate of oneDNN or OpenBLAS.
    `threads` is torch's present count; NumPy does not follow it.
    """
    # Half-precision rows can be widened, and most CPUs have no fast product for float16.
    best = best_product_rate(device, torch.float32, threads) if dtype.itemsize < 4 else 0.0
    if device.type == "cpu" and dtype == torch.float16:
        return best
    for n in (4096, 8192) if device.type == "cuda" else (512, 1536):
        a = torch.randn(n, n, device=device).to(dtype)
        b, out = a.clone(), torch.empty_like(a)
        products: list[Callable[[], object]] = [partial(torch.mm, a, b, out=out)]
        if device.type == "cpu" and dtype.itemsize >= 4 and threads > 1:
            products.append(partial(np.matmul, a.numpy(), b.numpy(), out=out.numpy()))
        if device.type == "cpu" and dtype == torch.float32 and torch.backends.mkldnn.is_available():
            products.append(partial(torch.nn.functional.linear, a.to_mkldnn(), b.to_mkldnn()))
        for call in products:
            best = max(best, 2 * n**3 / min(seconds(call, device) for _ in range(6)))
    return best
