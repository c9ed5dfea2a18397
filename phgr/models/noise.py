"""Randomness that belongs to an example, whichever rank, device or batch it is in."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor


def _signed(word: int) -> int:
    return (word + 2**63) % 2**64 - 2**63


# The constants of SplitMix64 (Steele et al., 2014), whose n-th number needs none before it.
_INCREMENT = _signed(0x9E3779B97F4A7C15)
_ROUNDS = ((30, _signed(0xBF58476D1CE4E5B9)), (27, _signed(0x94D049BB133111EB)))
_BETWEEN_DRAWS = 0xD1342543DE82EF95  # starts each draw far from the others in that sequence


def noise_key(*numbers: int) -> int:
    """A key for `Noise` that is unrelated to that of any other numbers."""
    return _signed(int(np.random.SeedSequence(numbers).generate_state(1, np.uint64)[0]))


def _folded(z: Tensor, bits: int) -> Tensor:
    """z ^ (z >> bits) for unsigned z. torch's shift copies the sign, so a mask follows it."""
    return (z >> bits).bitwise_and_(2 ** (64 - bits) - 1).bitwise_xor_(z)


class Noise:
    """Random numbers as a hash of a key, the number of the draw and each row's id.

    A row's id names its example, so one rank and many see the same numbers, padding changes none,
    and a checkpoint needs no generator's state. `key` is an int64 scalar on the device.
    """

    def __init__(self, key: Tensor) -> None:
        self._key, self._draws = key, 0

    def words(self, ids: Tensor, width: int) -> Tensor:
        """The next draw: `width` int64 values of random bits for each id."""
        self._draws += 1
        counter = torch.arange(width, device=ids.device).add(ids[:, None], alpha=width)
        z = counter.mul_(_INCREMENT).add_(self._key + _signed(self._draws * _BETWEEN_DRAWS))
        for bits, multiplier in _ROUNDS:
            z = _folded(z, bits).mul_(multiplier)
        return _folded(z, 31)

    def below(self, bounds: Tensor, ids: Tensor) -> Tensor:
        """For each of `bounds`, whose first axis goes with `ids`, a whole number below it."""
        words = self.words(ids, bounds.shape[1:].numel()) & (2**63 - 1)
        return words.view(bounds.shape) % bounds

    def uniform(self, count: int) -> Tensor:
        """`count` float64 numbers in [0, 1) that belong to the whole step."""
        words = self.words(torch.zeros_like(self._key)[None], count)[0]
        return (words & (2**53 - 1)).double() * 2.0**-53

    def masks(self, rate: float, ids: Tensor, width: int, at_once: int) -> Iterator[Tensor]:
        """Dropout's factors `[ids, width]`, without end; each draw makes `at_once` of them.

        The rate is rounded down to a multiple of 1/256.
        """
        threshold, columns = int(rate * 256), at_once * width
        while True:
            draws = self.words(ids, -(-columns // 8)).view(torch.uint8)[:, :columns]
            # Clamping gives 0 or 1 several times faster than comparing does on a CPU.
            kept = draws.float().sub_(threshold - 1).clamp_(0, 1)
            yield from kept.mul_(256 / (256 - threshold)).split(width, 1)
