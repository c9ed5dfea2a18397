"""Hit rate, NDCG and MAP from the ranks of each case's targets. No torch is needed."""

from typing import NamedTuple

import numpy as np

from phgr.data.ranges import count_up

CUTOFFS = (5, 10, 20)
HEADLINE = ("hr@10", "ndcg@10")
CHOSEN_BY = "ndcg@10"
UNFILTERED = "_unfiltered"

LEVEL = 0.95
_RESAMPLES = 10_000
_MOST_VALUES = 1000


class Ranks(NamedTuple):
    """Each target's place in the whole catalogue. 1 is best, and ties count against the target.

    Attributes:
        filtered: In the list that the run serves. If that leaves out the history's items, a target
            among them has rank `inf`.
        unfiltered: With nothing left out.
        cases: The case, numbered from 0, whose basket holds each target.
    """

    filtered: np.ndarray
    unfiltered: np.ndarray
    cases: np.ndarray

    def by_case(self) -> dict[str, np.ndarray]:
        """`hr@10` and the rest, then `hr@10_unfiltered` and the rest, for each case."""
        unfiltered = case_metrics(self.unfiltered, self.cases)
        return case_metrics(self.filtered, self.cases) | {
            name + UNFILTERED: values for name, values in unfiltered.items()
        }

    def metrics(self) -> dict[str, float]:
        """The means of `by_case`."""
        return means(self.by_case())


def case_metrics(ranks: np.ndarray, cases: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """Each metric for each case. A target that a list does not hold has rank `inf`.

    Hit rate is the share of a case's targets in the top k, which is recall. NDCG and MAP are
    divided by the best that a list of k items can reach. Without `cases`, each target is a case.
    """
    ranks = np.asarray(ranks, np.float64)
    cases = np.arange(len(ranks)) if cases is None else cases
    order = np.lexsort((ranks, cases))
    ranks, cases, sizes = ranks[order], cases[order], np.bincount(cases)
    # Targets of one case that tie with each other fill the last places of their tie.
    fresh = np.append(True, (ranks[1:] != ranks[:-1]) | (cases[1:] != cases[:-1]))
    tied = np.diff(np.append(np.flatnonzero(fresh), len(ranks)))
    ranks = ranks - np.repeat(tied - 1, tied) + count_up(tied)
    nth = count_up(sizes) + 1

    def total(gains: np.ndarray, counted: np.ndarray) -> np.ndarray:
        return np.bincount(cases, np.where(counted, gains, 0.0))

    gain, ideal = 1 / np.log2(ranks + 1), 1 / np.log2(nth + 1)
    return (
        {f"hr@{k}": total(np.ones_like(ranks), ranks <= k) / sizes for k in CUTOFFS}
        | {f"ndcg@{k}": total(gain, ranks <= k) / total(ideal, nth <= k) for k in CUTOFFS}
        | {f"map@{k}": total(nth / ranks, ranks <= k) / np.minimum(sizes, k) for k in CUTOFFS}
    )


def means(by_case: dict[str, np.ndarray]) -> dict[str, float]:
    """The mean of each metric over the cases."""
    return {name: float(values.mean()) for name, values in by_case.items()}


def metrics_from_ranks(ranks: np.ndarray, cases: np.ndarray | None = None) -> dict[str, float]:
    """The mean of each metric over the cases, under keys such as `ndcg@10`."""
    return means(case_metrics(ranks, cases))


def paired_interval(differences: np.ndarray) -> dict[str, float]:
    """The mean of the users' differences and its percentile bootstrap interval."""
    # A resample is one multinomial draw over the distinct values, however many users there are.
    # Baskets give many distinct values, so close ones are merged into their mean.
    bins = np.unique(np.round(differences * _MOST_VALUES / 2), return_inverse=True)[1]
    counts, n = np.bincount(bins), len(differences)
    values = np.bincount(bins, differences) / counts
    resampled = np.random.default_rng(0).multinomial(n, counts / n, _RESAMPLES) @ values / n
    low, high = np.quantile(resampled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
    return {"mean": float(differences.mean()), "low": low, "high": high}
