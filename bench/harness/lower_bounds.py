"""Lower bounds on time: torch ops that move the same bytes, and the best matrix-product rate."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.harness.timing import seconds


def read_two(x: Tensor, y: Tensor) -> Tensor:
    """Read two tensors; the backward pass reads both again and writes two."""
    if x.shape != y.shape:
        return x @ y[0]
    return torch.dot(x.flatten(), y.flatten())


class _ReadOne(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        return x.sum()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return ctx.saved_tensors[0] * grad


def read_one(x: Tensor) -> Tensor:
    """Read one tensor; the backward pass reads it again and writes one."""
    return _ReadOne.apply(x) if x.requires_grad else x.sum()


def read_three(x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    return read_two(x, y) + read_one(z)


def read_at(u: Tensor, v: Tensor, index: Tensor) -> Tensor:
    """Read the indexed rows with no gathered copy."""
    return u * torch.nn.functional.embedding_bag(index, v, mode="sum")


def matvec(m: Tensor, x: Tensor) -> Tensor:
    """The Euclidean product."""
    return x @ m.T


def product(u: Tensor, v: Tensor) -> Tensor:
    """`u @ v.T`, returned in at least float32 as scores are."""
    if u.dtype.itemsize >= 4:
        return u @ v.mT
    # `out_dtype` has no CPU kernel and no derivative.
    if u.is_cuda and u.ndim == 2 and not u.requires_grad:
        return torch.mm(u, v.T, out_dtype=torch.float32)
    return (u @ v.mT).float()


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
