"""What is popular lately: each item's training events, with the older ones counting for less."""

from collections.abc import Sequence

import numpy as np

from phgr.data.split import Split


def decayed_counts(split: Split, half_lives: Sequence[float]) -> np.ndarray:
    """`[half_lives, n_items]` counts of the training events of a log that has times.

    An event's age is the share of the training events that are later, so the unit of time does
    not matter. At an age of one half-life, it counts half.
    """
    log, trained = split.log, split.train_mask()
    assert log.times is not None
    _, moment, counts = np.unique(log.times[trained], return_inverse=True, return_counts=True)
    ages, items = 1 - np.cumsum(counts) / len(moment), log.events[trained]
    return np.stack(
        [np.bincount(items, (0.5 ** (ages / life))[moment], log.n_items) for life in half_lives]
    )
