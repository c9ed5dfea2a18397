"""Training examples: windows of histories, in which every basket predicts the next one."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from phgr.config import Config
from phgr.data.log import Log
from phgr.data.ranges import count_up, owners, slices
from phgr.data.split import Split

_LEAST_STEPS = 16  # a small log gets smaller batches, so that its epochs still teach something


@dataclass(frozen=True)
class Windows:
    """Window `i` is `lengths[i]` events of `users[i]` from `starts[i]` in the log's events.

    It ends with a basket, and starts with one unless `max_length` cuts into that.
    """

    users: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    def __getitem__(self, index: slice | np.ndarray) -> "Windows":
        return Windows(self.users[index], self.starts[index], self.lengths[index])

    def share(self, rank: int, size: int) -> tuple["Windows", "Windows"]:
        """The windows of the lower ranks, and this rank's: about equal numbers of events each."""
        owner = (np.cumsum(self.lengths) - self.lengths) * size // self.lengths.sum()
        return self[owner < rank], self[owner == rank]

    def positions(self) -> np.ndarray:
        """The positions of the input events, window after window."""
        return slices(self.starts, self.lengths)

    def targets(self, log: Log) -> tuple[np.ndarray, np.ndarray]:
        """For each event to predict: the input basket that it follows, and its own position."""
        after = self.positions() + 1
        return log.basket_events(after[log.basket_start(after) == after])

    def count_targets(self, log: Log) -> int:
        """The number of events that these windows predict."""
        return int((log.basket_end(self.starts + self.lengths) - log.basket_end(self.starts)).sum())

    def count_pairs(self, log: Log) -> int:
        """The number of `Batch.causal` edges in these windows."""
        return int((log.basket_end(self.positions()) - np.repeat(self.starts, self.lengths)).sum())


def plan_epoch(split: Split, config: Config, epoch: int) -> list[Windows]:
    """The batches of one epoch. Each training basket but a user's first is a target once.

    A history longer than `max_length` is cut at different places in each epoch.
    """
    rng = np.random.default_rng([config.seed, epoch])
    log, width, inputs = split.log, config.max_length, split.input_lengths
    shift = np.where(inputs > width, rng.integers(width, size=len(inputs)), 0)
    counts = -(-(inputs + shift) // width)
    users = owners(counts)
    begins = count_up(counts) * width - shift[users]
    begins, ends = np.maximum(begins, 0), np.minimum(begins + width, inputs[users])
    # A basket that a cut falls in goes to the later window, as far as that has room.
    begins, ends = (log.basket_start(log.offsets[users] + cut) for cut in (begins, ends))
    begins = np.maximum(begins, ends - width)
    windows = Windows(users, begins, ends - begins)[ends > begins]
    windows = windows[rng.permutation(len(windows.users))]

    total = int(windows.lengths.sum())
    steps = max(round(total / config.batch_size), _LEAST_STEPS)
    step = (np.cumsum(windows.lengths) - windows.lengths) * steps // total
    cuts = [0, *(np.flatnonzero(np.diff(step)) + 1), len(step)]
    return [windows[begin:end] for begin, end in pairwise(cuts)]
