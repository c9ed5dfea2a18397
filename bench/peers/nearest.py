"""Nearest neighbours in a table that each contender has prepared.

On the hyperboloid cosh(dist) is a dot product, so an inner-product index finds them.
"""

from collections.abc import Callable

import torch
from torch import Tensor

import hypkern
from bench.peers import chunked

Search = Callable[[Tensor, Tensor, int], tuple[Tensor, Tensor]]


def _lifted(x: Tensor, sign: int) -> Tensor:
    """The points on the hyperboloid, with the height multiplied by `sign`."""
    factor = 2 / (1 - (x * x).sum(-1, keepdim=True))
    return torch.cat([factor * x, sign * (factor - 1)], -1)


def _by_products(u: Tensor, table: Tensor, k: int) -> tuple[Tensor, Tensor]:
    products, indices = (_lifted(u, 1) @ table.T).topk(k)
    return -(-products).acosh(), indices


def ours(v: Tensor) -> Search:
    catalogue = hypkern.Catalogue(v, score="neg_dist")
    return lambda u, _, k: catalogue.topk(u, k)


def eager(v: Tensor) -> Search:
    table = _lifted(v, -1)
    return lambda u, _, k: _by_products(u, table, k)


def compiled(v: Tensor) -> Search:
    table, search = _lifted(v, -1), chunked.compiled(_by_products)
    return lambda u, _, k: search(u, table, k)


def faiss(v: Tensor) -> Search:
    """The exact index, on the CPU and in float32."""
    import faiss

    faiss.omp_set_num_threads(torch.get_num_threads())
    index = faiss.IndexFlatIP(v.shape[1] + 1)
    index.add(_lifted(v, -1).numpy())

    def search(u: Tensor, _: Tensor, k: int) -> tuple[Tensor, Tensor]:
        products, indices = map(torch.from_numpy, index.search(_lifted(u, 1).numpy(), k))
        return -(-products).acosh(), indices

    return search
