"""The tile sizes of the catalogue kernels. They are fixed: nothing is tuned at run time."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import torch
import triton

from hypkern.backends.triton.arguments import power_of_two

# "gradient" is any sweep that makes the gradient of its rows, and "softmax" one that does not.
JOBS = ("scores", "softmax", "gradient", "compare", "filter")
FEW_QUERIES = 16  # the height of the smallest tile that tensor cores multiply
_SCORES_SPILL = not triton.__version__.startswith("3.6.")  # with 128 rows of float32


class Tiles(NamedTuple):
    """Powers of two, except for `stages` and `registers`. A tile has 64 columns."""

    block_m: int  # rows, from 16
    block_k: int  # the most features in one product, from 16
    warps: int
    stages: int  # of the pipeline of loads
    registers: int | None = None  # the most for a thread; fewer let more programs run at once


overrides: dict[str, Tiles] = {}


@contextlib.contextmanager
def override(job: str, tiles: Tiles) -> Iterator[None]:
    """Use `tiles` for a job, in every thread, until the block ends."""
    if job not in JOBS:
        raise ValueError(f"job must be one of {', '.join(JOBS)}, got {job!r}")
    before = dict(overrides)
    overrides[job] = tiles
    try:
        yield
    finally:
        overrides.clear()
        overrides.update(before)


def for_gpu(job: str, dtype: torch.dtype, d: int, capability: int) -> Tiles:
    """Tiles chosen by registers, spills and shared memory, which may be 99 KB if not sm_90.

    `dtype` is that of the rows, promoted.
    """
    if dtype == torch.float64:
        return Tiles(32, 16, 8, 1)
    one_part = dtype != torch.float32 or job == "filter"
    # Only sm_90 multiplies rows from shared memory. Elsewhere 128 of two parts fill the registers.
    fills_registers = not one_part and (capability != 90 or (job == "scores" and _SCORES_SPILL))
    block_m = 64 if job == "gradient" or fills_registers else 128
    is_wide = d > 128 or (d > 64 and not one_part and (job == "gradient" or capability != 90))
    # With two stages, sm_90 waits for a tile straight after it has asked for it.
    stages = 3 if one_part or (capability == 90 and d <= 64) else 2
    return Tiles(block_m, 64 if is_wide else 128, 4, stages)


def choose(job: str, dtype: torch.dtype, d: int, few_rows: bool, capability: int) -> Tiles:
    """A capability of 0 is the interpreter's, whose time goes by the number of tiles."""
    if job in overrides:
        tiles = overrides[job]
    else:
        tiles = for_gpu(job, dtype, d, capability) if capability else Tiles(256, 512, 4, 1)
        tiles = tiles._replace(block_m=FEW_QUERIES) if few_rows else tiles
    return tiles._replace(block_k=min(tiles.block_k, max(power_of_two(d), 16)))


def candidates(job: str, dtype: torch.dtype, d: int) -> list[Tiles]:
    """The choice for sm_90, then its neighbours that are worth timing."""
    chosen = for_gpu(job, dtype, d, 90)
    neighbours = [
        chosen._replace(block_m=2 * chosen.block_m, warps=2 * chosen.warps),
        chosen._replace(block_m=128, warps=8),
        chosen._replace(block_m=64, warps=4),
        chosen._replace(stages=chosen.stages + 1),
        chosen._replace(block_m=64, warps=4, registers=168),  # three programs to a processor
    ]
    return list(dict.fromkeys([chosen, *neighbours]))
