"""Which examples go into which step. An example is a window of one history.

Within a window every basket predicts the next one. All steps of a run fit one `Capacity`, so they
can have the same shapes with little padding, and with no example dropped or cut.
"""

import math
from typing import NamedTuple

import numpy as np

from phgr.config import Config
from phgr.data.log import Log
from phgr.data.ranges import count_up, owners
from phgr.data.split import Split
from phgr.models.batch import count_pairs

_LEAST_STEPS = 16  # a small log gets smaller batches, so that its epochs still teach something
_SLACK = 1.01  # room beyond the first epoch's needs, as later ones cut long histories elsewhere


class Capacity(NamedTuple):
    """The shapes of a step.

    `pairs` counts the `Batch.causal` edges between different events, and `baskets` those that the
    targets lie in.
    """

    windows: int
    events: int
    pairs: int
    targets: int
    baskets: int


class Windows(NamedTuple):
    """Window `i` is `lengths[i]` events of `users[i]` from `starts[i]` in the log's events.

    It ends with a basket, and starts with one unless `max_length` cuts into that. It predicts
    `targets[i]` events from the position `first_targets[i]`. The rest is as in `Capacity`.
    """

    users: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    first_targets: np.ndarray
    targets: np.ndarray
    pairs: np.ndarray
    baskets: np.ndarray

    @classmethod
    def of(cls, log: Log, users: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> "Windows":
        """These windows, each predicting all of the baskets that follow its own."""
        first, end = log.basket_end(starts), log.basket_end(starts + lengths)
        pairs = count_pairs(log.tied if log.has_baskets else None, starts, lengths) - lengths
        return cls(users, starts, lengths, first, end - first, pairs, _baskets(log, first, end))

    def pick(self, index: slice | np.ndarray) -> "Windows":
        """Some of the windows."""
        return Windows(*(field[index] for field in self))

    def share(self, rank: int, size: int) -> "Windows":
        """This rank's windows. The ranks get about equal numbers of events."""
        before = np.cumsum(self.lengths) - self.lengths
        return self.pick(before * size // self.lengths.sum() == rank)

    def needs(self) -> Capacity:
        """The least capacity of a step with these windows, and the padding that `Batch` wants."""
        events, *rest = (
            int(x.sum()) for x in (self.lengths, self.pairs, self.targets, self.baskets)
        )
        return Capacity(len(self.users) + 1, events + 1, *rest)


class Schedule:
    """The steps of each epoch, and the capacity that they all fit. The log and seed decide both."""

    def __init__(self, split: Split, config: Config) -> None:
        self._split, self._config = split, config
        self.longest = min(config.max_length, int(split.input_lengths.max()))
        # A window with more targets is repeated for each part of them, so that one huge basket
        # does not decide the shape of every step.
        self._most_targets = max(config.batch_size // 4, 2 * config.max_length)
        needs = _largest_needs(self._epoch(1, None))
        pairs = self.longest * (self.longest - 1)
        if split.log.has_baskets:
            any_window = Capacity(2, self.longest + 1, pairs, self._most_targets, self.longest)
        else:
            any_window = Capacity(2, self.longest + 1, pairs // 2, self.longest, self.longest)
        self.capacity = Capacity(
            *np.maximum(np.ceil(needs * _SLACK), any_window).astype(int).tolist()
        )

    def epoch(self, number: int) -> list[Windows]:
        """The steps of one epoch. Each training basket but a user's first is a target once."""
        return self._epoch(number, self.capacity)

    def _epoch(self, number: int, capacity: Capacity | None) -> list[Windows]:
        rng = np.random.default_rng([self._config.seed, number])
        windows = self._windows(rng)
        windows = windows.pick(rng.permutation(len(windows.users)))
        windows = windows.pick(np.argsort(-windows.lengths - windows.targets, kind="stable"))
        count = max(round(windows.lengths.sum() / self._config.batch_size), _LEAST_STEPS)
        while True:  # at worst each window is a step of its own, which always fits
            steps = _deal(windows, min(count, len(windows.users)), rng)
            if capacity is None or (_largest_needs(steps) <= capacity).all():
                return steps
            count = math.ceil(count * _SLACK)

    def _windows(self, rng: np.random.Generator) -> Windows:
        """A history longer than `max_length` is cut at different places in each epoch."""
        log, width, inputs = self._split.log, self._config.max_length, self._split.input_lengths
        shift = np.where(inputs > width, rng.integers(width, size=len(inputs)), 0)
        counts = -(-(inputs + shift) // width)
        users = owners(counts)
        begins = count_up(counts) * width - shift[users]
        begins, ends = np.maximum(begins, 0), np.minimum(begins + width, inputs[users])
        # A basket that a cut falls in goes to the later window, as far as that has room.
        begins, ends = (log.basket_start(log.offsets[users] + cut) for cut in (begins, ends))
        begins = np.maximum(begins, ends - width)
        kept = ends > begins
        windows = Windows.of(log, users[kept], begins[kept], (ends - begins)[kept])

        parts = -(-windows.targets // self._most_targets)
        windows, done = windows.pick(owners(parts)), count_up(parts) * self._most_targets
        first = windows.first_targets + done
        targets = np.minimum(windows.targets - done, self._most_targets)
        baskets = _baskets(log, first, first + targets)
        return windows._replace(first_targets=first, targets=targets, baskets=baskets)


def _baskets(log: Log, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """How many baskets each of these runs of events reaches into."""
    return log.basket_number(ends - 1) - log.basket_number(starts) + 1


def _deal(windows: Windows, count: int, rng: np.random.Generator) -> list[Windows]:
    """Deal windows, largest first, back and forth over `count` steps, which evens out the steps."""
    turn, seat = np.divmod(np.arange(len(windows.users)), count)
    step = rng.permutation(count)[np.where(turn % 2, count - 1 - seat, seat)]
    order = np.lexsort((rng.random(len(step)), step))  # shuffled, so ranks get like shares
    return [windows.pick(part) for part in np.split(order, np.cumsum(np.bincount(step))[:-1])]


def _largest_needs(steps: list[Windows]) -> np.ndarray:
    return np.max([step.needs() for step in steps], 0)
