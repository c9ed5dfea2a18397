"""The tile sizes of the catalogue kernels. They are fixed: nothing is tuned at run time."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import torch

from hypkern.backends.triton.arguments import power_of_two

# "memo" is the softmax that also makes the queries' gradient; "pull" makes one side's gradient.
JOBS = ("scores", "softmax", "memo", "pull", "seed", "screen", "count")
GRADIENT_JOBS = ("memo", "pull")


class Tiles(NamedTuple):
    """Powers of two, except for `stages`."""

    height: int  # rows that a program owns, from 16
    width: int  # rows of the other side in a tile, from 32
    depth: int  # the most columns in one product, from 16
    warps: int
    stages: int  # of the pipeline of loads


_overrides: dict[str, Tiles] = {}


@contextlib.contextmanager
def override(job: str, tiles: Tiles) -> Iterator[None]:
    """Use `tiles` for a job, in every thread, until the block ends."""
    if job not in JOBS:
        raise ValueError(f"job must be one of {', '.join(JOBS)}, got {job!r}")
    before = dict(_overrides)
    _overrides[job] = tiles
    try:
        yield
    finally:
        _overrides.clear()
        _overrides.update(before)


def for_gpu(job: str, dtype: torch.dtype, d: int, capability: int) -> Tiles:
    """Tiles chosen by registers, spills and shared memory, which may be 99 KB if not sm_90.

    `dtype` is that of the rows, promoted.
    """
    two = job in GRADIENT_JOBS
    if dtype == torch.float64:
        return Tiles(32, 32, 32, 8, 1)
    stages = 2 if dtype == torch.float32 else 3
    if d <= 64 and job in ("softmax", "screen") and capability == 90:
        return Tiles(256, 32, 64, 8, stages)
    if two and capability != 90:
        # The three parts of 64 float32 rows spill over a kilobyte a thread.
        return Tiles(32 if dtype == torch.float32 else 64, 32, 64, 4, 2)
    if d <= 64 or (dtype != torch.float32 and d <= 128 and not two):
        return Tiles(128, 32, 128, 8, stages)
    return Tiles(64, 32, 128 if d <= 128 and capability == 90 else 64, 4, 2)


def choose(job: str, dtype: torch.dtype, d: int, owners: int, capability: int) -> Tiles:
    """A capability of 0 is the interpreter's, whose time goes by the number of tiles."""
    if job in _overrides:
        tiles = _overrides[job]
    elif not capability:
        tiles = Tiles(min(max(power_of_two(owners), 16), 512), 128, 512, 4, 1)
    else:
        tiles = for_gpu(job, dtype, d, capability)
        if owners <= tiles.height // 2 and tiles.height > 64:
            tiles = tiles._replace(height=64 if owners <= 64 else 128, warps=4)
    return tiles._replace(depth=min(tiles.depth, max(power_of_two(d), 16)))


def candidates(job: str, dtype: torch.dtype, d: int) -> list[Tiles]:
    """The choice for sm_90, then its neighbours that are worth timing."""
    chosen = for_gpu(job, dtype, d, 90)
    neighbours = [
        chosen._replace(width=2 * chosen.width),
        chosen._replace(width=max(chosen.width // 2, 32)),
        chosen._replace(warps=4),
        chosen._replace(height=64, warps=4),
        chosen._replace(stages=chosen.stages + 1),
    ]
    return list(dict.fromkeys([chosen, *neighbours]))
