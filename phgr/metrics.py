"""Hit rate, NDCG and MAP from the rank of each case's one target. No torch is needed."""

from typing import NamedTuple

import numpy as np

CUTOFFS = (5, 10, 20)
HEADLINE = ("hr@10", "ndcg@10")
UNFILTERED = "_unfiltered"


class Ranks(NamedTuple):
    """Each target's place in the whole catalogue. 1 is best, and ties count against the target.

    Attributes:
        filtered: With the items of the input history left out.
        unfiltered: With nothing left out.
    """

    filtered: np.ndarray
    unfiltered: np.ndarray

    def metrics(self) -> dict[str, float]:
        """`hr@10` and the rest, then `hr@10_unfiltered` and the rest."""
        return metrics_from_ranks(self.filtered) | metrics_from_ranks(self.unfiltered, UNFILTERED)


def case_metrics(ranks: np.ndarray) -> dict[str, np.ndarray]:
    """Each metric for each case. A target that a list does not hold has rank `inf`."""
    ranks = np.asarray(ranks, np.float64)
    gains = {"hr": np.ones_like(ranks), "ndcg": 1 / np.log2(ranks + 1), "map": 1 / ranks}
    return {
        f"{name}@{k}": np.where(ranks <= k, gain, 0.0)
        for name, gain in gains.items()
        for k in CUTOFFS
    }


def metrics_from_ranks(ranks: np.ndarray, suffix: str = "") -> dict[str, float]:
    """The mean of each metric over the cases, under keys such as `ndcg@10`."""
    return {name + suffix: float(values.mean()) for name, values in case_metrics(ranks).items()}
