"""Randomness that belongs to an example, whichever rank works on it."""

import math

import numpy as np
import torch
from torch import Tensor


class Noise:
    """The random numbers of one step, as a function of `key` alone.

    Each draw is one stream for the whole batch, and a rank skips to its own rows in it. So one
    rank and many see the same numbers, and a checkpoint needs no generator's state.
    """

    def __init__(self, *key: int) -> None:
        self._seeds = np.random.SeedSequence(key)

    def words(self, first: int, rows: int, width: int) -> np.ndarray:
        """Rows `first` to `first + rows` of the next stream, `width` uint64 values a row."""
        stream = np.random.PCG64(self._seeds.spawn(1)[0])
        stream.advance(int(first) * width)
        return stream.random_raw(rows * width).reshape(rows, width)

    def below(self, bounds: np.ndarray, first: int) -> np.ndarray:
        """For each of `bounds`, whose first axis runs over the rows, a whole number below it."""
        words = self.words(first, len(bounds), math.prod(bounds.shape[1:]))
        return (words >> 1).view(np.int64).reshape(bounds.shape) % bounds

    def dropout(self, x: Tensor, rate: float, first: int) -> Tensor:
        """Dropout of the matrix `x`, with the rate rounded down to a multiple of 1/256."""
        threshold = int(rate * 256)
        rows, width = x.shape
        draws = self.words(first, rows, -(-width // 8)).view(np.uint8)[:, :width]
        kept = torch.from_numpy(draws >= threshold).to(x.device)
        return x * kept.to(x.dtype).mul_(256 / (256 - threshold))
