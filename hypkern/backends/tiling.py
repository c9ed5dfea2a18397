"""Tiles of a catalogue problem, for the backends that take their matrix products from torch."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import torch

from hypkern.backends.problem import Problem
from hypkern.torch_private import constant_when_compiled


class Tile(NamedTuple):
    groups: slice
    queries: slice
    items: slice


def tiles(problem: Problem, size: int, whole_rows: bool = False) -> Iterator[Tile]:
    """Tiles of at most `size` pairs, the largest first. One with several groups has them whole.

    With `whole_rows`, a tile has all the items if one query's pairs fit.
    """
    _, queries, items = problem.shape
    block_m = min(queries, max(0 if whole_rows else math.isqrt(size) // 2, size // items, 1))
    block_n = min(items, size // block_m)
    steps = (max(size // (block_m * block_n), 1), block_m, block_n)
    slices = (
        [slice(start, min(start + step, n)) for start in range(0, n, step)]
        for n, step in zip(problem.shape, steps, strict=True)
    )
    return map(Tile._make, itertools.product(*slices))


@constant_when_compiled
def torch_rounds_products(on_gpu: bool) -> bool:
    """Whether the user lets torch round the factors of a float32 matrix product."""
    library = torch.backends.cuda if on_gpu else torch.backends.mkldnn
    return library.matmul.fp32_precision in ("tf32", "bf16")


def torch_product_error(problem: Problem) -> float:
    """`problem.product_error`, widened if the user lets torch round the factors of a product."""
    lowered = problem.dtype == torch.float32 and torch_rounds_products(problem.u.is_cuda)
    return problem.product_error + (2**-6 if lowered else 0)
