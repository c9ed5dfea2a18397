"""Training examples: windows of histories, in which every event predicts the next one."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from phgr.config import Config
from phgr.data.split import Split
from phgr.models.batch import count_up

_LEAST_STEPS = 16  # a small log gets smaller batches, so that its epochs still teach something


@dataclass(frozen=True)
class Windows:
    """Window `i` is `lengths[i]` events of `users[i]` from `starts[i]` in the log's events."""

    users: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    def __getitem__(self, index: slice | np.ndarray) -> "Windows":
        return Windows(self.users[index], self.starts[index], self.lengths[index])

    def share(self, rank: int, size: int) -> tuple["Windows", "Windows"]:
        """The windows of the lower ranks, and this rank's: about equal numbers of events each."""
        owner = (np.cumsum(self.lengths) - self.lengths) * size // self.lengths.sum()
        return self[owner < rank], self[owner == rank]


def plan_epoch(split: Split, config: Config, epoch: int) -> list[Windows]:
    """The batches of one epoch. Each training event but a user's first is a target once.

    A history longer than `max_length` is cut at different places in each epoch.
    """
    rng = np.random.default_rng([config.seed, epoch])
    width, inputs = config.max_length, np.maximum(split.train_lengths - 1, 0)
    shift = np.where(inputs > width, rng.integers(width, size=len(inputs)), 0)
    counts = -(-(inputs + shift) // width)
    users = np.repeat(np.arange(len(inputs)), counts)
    begins = count_up(counts) * width - shift[users]
    begins, ends = np.maximum(begins, 0), np.minimum(begins + width, inputs[users])
    windows = Windows(users, split.log.offsets[users] + begins, ends - begins)
    windows = windows[rng.permutation(len(users))]

    total = int(inputs.sum())
    steps = max(round(total / config.batch_size), _LEAST_STEPS)
    step = (np.cumsum(windows.lengths) - windows.lengths) * steps // total
    cuts = [0, *(np.flatnonzero(np.diff(step)) + 1), len(users)]
    return [windows[begin:end] for begin, end in pairwise(cuts)]
