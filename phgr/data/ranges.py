"""Index arithmetic for runs of different lengths that lie end to end in one flat array."""

from collections.abc import Sequence

import numpy as np


def offsets_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where runs of these lengths start when laid end to end, and then their total."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def count_up(lengths: np.ndarray) -> np.ndarray:
    """0, 1, ..., n - 1 for each n of `lengths`, end to end."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)


def slices(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The indices of the slices that have these starts and lengths, end to end."""
    return np.repeat(starts, lengths) + count_up(lengths)


def owners(lengths: np.ndarray) -> np.ndarray:
    """For each element of runs of these lengths, the number of its run."""
    return np.repeat(np.arange(len(lengths)), lengths)


def groups(costs: np.ndarray, budget: int) -> list[np.ndarray]:
    """The indices of `costs` in order, in groups that exceed `budget` by one cost at most."""
    filled = np.cumsum(costs) // budget
    indices = np.arange(len(costs))
    if not len(costs) or filled[0] == filled[-1]:
        return [indices] if len(costs) else []
    return np.split(indices, np.flatnonzero(np.diff(filled)) + 1)
