"""Nearest neighbours in a table that each contender has prepared.

On the hyperboloid cosh(dist) is a dot product, so an inner-product index finds them.
"""

from collections.abc import Callable

import torch
from torch import Tensor

import hypkern
from bench.peers.chunked import Compile


def _lifted(x: Tensor, sign: int) -> Tensor:
    """The points on the hyperboloid, with the time part multiplied by `sign`."""
    factor = 2 / (1 - (x * x).sum(-1, keepdim=True))
    return torch.cat([factor * x, sign * (factor - 1)], -1)


def _by_products(u: Tensor, table: Tensor, k: int) -> tuple[Tensor, Tensor]:
    products, indices = (_lifted(u, 1) @ table.T).topk(k)
    return -(-products).acosh(), indices


def ours(u: Tensor, v: Tensor, k: int) -> Callable[[], Tensor]:
    catalogue = hypkern.Catalogue(v, score="neg_dist")
    return lambda: catalogue.topk(u, k)[0]


def in_torch(compile_: Compile, u: Tensor, v: Tensor, k: int) -> Callable[[], Tensor]:
    table, search = _lifted(v, -1), compile_(_by_products)
    return lambda: search(u, table, k)[0]


def faiss(u: Tensor, v: Tensor, k: int) -> Callable[[], Tensor]:
    """The exact index, on the CPU and in float32."""
    import faiss

    faiss.omp_set_num_threads(torch.get_num_threads())
    index = faiss.IndexFlatIP(v.shape[1] + 1)
    index.add(_lifted(v, -1).numpy())
    return lambda: -torch.from_numpy(-index.search(_lifted(u, 1).numpy(), k)[0]).acosh()
