"""Trivial rules, scored on a run's own targets, that a model must beat to be worth deploying.

A rule knows what the model knows: the training events, and the history before each target. It
gives a few items a positive score, and the recently popular items follow them in its list. Each
rule's settings are chosen by validation. This module does not import torch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from phgr.data.neighbours import item_neighbours
from phgr.data.popularity import decayed_counts
from phgr.data.ranges import groups, owners, slices
from phgr.data.split import Split, Targets
from phgr.metrics import (
    CHOSEN_BY,
    HEADLINE,
    case_metrics,
    means,
    metrics_from_ranks,
    paired_interval,
)

_HALF_LIVES = (None, 1 / 4, 1 / 16, 1 / 64, 1 / 256, 1 / 1024)
_KNN_DECAYS = (0.2, 0.6, 0.9, 1.0)
_KNN_BOOSTS = (-0.25, 0.0, 0.25, 0.5, 1.0)
_FREQUENT_DECAYS = (1.0, 0.99, 0.95, 0.8)
_RECENT_DECAY = 0.5  # a basket then outweighs all those before it

_TUNING_CASES = 5000
_KNN_EVENTS = 100  # item-kNN reads this many of a history's last events
_OLDEST_LAG = 1000  # older baskets count as this old, which float64 can still hold
_EVENTS_AT_ONCE = 20_000  # of histories, counted once for each of their targets
_SCORES_AT_ONCE = 2_000_000  # likewise, so that one huge basket takes bounded memory


@dataclass(frozen=True)
class Rule:
    """A way to list items. A decay is the weight of a basket against that of the next one.

    Attributes:
        half_life: The share of the training events after which an event counts half towards its
            item's popularity. None counts all alike.
        knn_decay: If set, the neighbours of the history's items come before the popular items.
        knn_boost: A neighbour's score is multiplied by this power of its popularity.
        own_decay: If set, the history's own items come first, by their decayed counts.
    """

    half_life: float | None = None
    knn_decay: float | None = None
    knn_boost: float = 0.0
    own_decay: float | None = None


class Rivals:
    """The rules' lists for one split."""

    def __init__(self, split: Split) -> None:
        self.split, self.log = split, split.log
        self._popularities: dict[float | None, tuple[np.ndarray, np.ndarray]] = {}

    def choose(self) -> dict[str, Rule]:
        """The rivals by name, each with the settings that validate best, taken one at a time."""
        targets = self.split.valid.sample(_TUNING_CASES)
        cases = self.log.basket_events(targets.positions)[0]

        def best(rules: Sequence[Rule]) -> Rule:
            return max(
                rules, key=lambda x: metrics_from_ranks(self.ranks(x, targets), cases)[CHOSEN_BY]
            )

        popular = best([Rule(life) for life in ([None] if self.log.times is None else _HALF_LIVES)])
        knn = best([replace(popular, knn_decay=decay) for decay in _KNN_DECAYS])
        knn = best([replace(knn, knn_boost=boost) for boost in _KNN_BOOSTS])
        rules = {"recently popular": popular, "item-kNN": knn}
        if not self.split.excludes_seen:  # otherwise a user's own items may not be listed
            frequent = best([replace(popular, own_decay=decay) for decay in _FREQUENT_DECAYS])
            for name, decay in ("frequent", frequent.own_decay), ("recent", _RECENT_DECAY):
                rules[f"own most {name}"] = best(
                    [replace(x, own_decay=decay) for x in (popular, knn)]
                )
        return rules

    def ranks(self, rule: Rule, targets: Targets) -> np.ndarray:
        """The place of each item of each target basket in the rule's list; `inf` if left out."""
        lengths = targets.positions - self.log.offsets[targets.users]
        sizes = self.log.basket_end(targets.positions) - targets.positions
        chunks = groups(lengths * sizes, _EVENTS_AT_ONCE)
        return np.concatenate([self._ranks(rule, targets[chunk]) for chunk in chunks])

    def scores(self, rule: Rule, targets: Targets) -> sparse.csr_array:
        """`[cases, n_items]` positive scores of the items that come before the popular ones."""
        scores = sparse.csr_array((len(targets), self.log.n_items))
        if rule.knn_decay is not None:
            recent = self._histories(targets, rule.knn_decay, _KNN_EVENTS).astype(np.float32)
            scores = (recent @ self._neighbours).astype(np.float64)
            scores.data *= (1 + self.popularity(rule)[0][scores.indices]) ** rule.knn_boost
        if rule.own_decay is not None:
            own = self._histories(targets, rule.own_decay)
            own.data = 2 + _OLDEST_LAG + np.log2(own.data)  # above 1, and in the same order
            scores.data /= 1 + scores.data  # below 1
            scores = own.maximum(scores)
        return scores

    def popularity(self, rule: Rule) -> tuple[np.ndarray, np.ndarray]:
        """Each item's decayed count of training events, and its place by that, from 0."""
        if rule.half_life not in self._popularities:
            if rule.half_life is None:
                counts = self.split.train_popularity()
            else:
                counts = decayed_counts(self.split, [rule.half_life])[0]
            places = np.argsort(np.argsort(-counts, kind="stable"))
            self._popularities[rule.half_life] = counts, places
        return self._popularities[rule.half_life]

    def _ranks(self, rule: Rule, targets: Targets) -> np.ndarray:
        scores, places = self.scores(rule, targets), self.popularity(rule)[1]
        case, positions = self.log.basket_events(targets.positions)
        items = self.log.events[positions]
        if self.split.excludes_seen:  # a negative score marks an item as left out
            seen = self._histories(targets, 1.0)
            seen.data[:] = -1 - 2 * scores.data.max(initial=0)
            scores = scores + seen

        parts = groups(np.diff(scores.indptr)[case], _SCORES_AT_ONCE)
        return np.concatenate([_places(scores[case[x]], items[x], places) for x in parts])

    def _histories(
        self, targets: Targets, decay: float, most: int | None = None
    ) -> sparse.csr_array:
        """`[cases, n_items]` decayed counts of each history's last `most` events."""
        log, ends = self.log, targets.positions
        lengths = np.clip(ends - log.offsets[targets.users], None, most)
        case, positions = owners(lengths), slices(ends - lengths, lengths)
        lags = log.basket_number(ends)[case] - 1 - log.basket_number(positions)
        weights = decay ** np.minimum(lags, _OLDEST_LAG)
        entries = weights, (case.astype(np.int32), log.events[positions])
        return sparse.csr_array(entries, (len(targets), log.n_items))

    @cached_property
    def _neighbours(self) -> sparse.csr_array:
        return item_neighbours(self.split)


def _places(rows: sparse.csr_array, items: np.ndarray, by_popularity: np.ndarray) -> np.ndarray:
    """Each item's place in a list of its row's scored items, followed by the popular ones."""
    row, others, scores = owners(np.diff(rows.indptr)), rows.indices, rows.data

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(row, values, len(items))

    own = total(scores * (others == items[row]))
    more_popular = by_popularity[others] < by_popularity[items][row]
    ahead = total((scores > own[row]) | ((scores == own[row]) & more_popular))
    unscored_ahead = (own == 0) * (by_popularity[items] - total(more_popular))
    return np.where(own < 0, np.inf, 1 + ahead + unscored_ahead)


def score_rivals(split: Split, model: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The `rivals` and `best_rival` entries of `metrics.json`.

    Args:
        model: The model's metrics for each test case.
    """
    rivals = Rivals(split)
    report: dict[str, Any] = {}
    headline = {}
    for name, rule in rivals.choose().items():
        valid, test = (
            case_metrics(rivals.ranks(rule, part), split.log.basket_events(part.positions)[0])
            for part in (split.valid, split.test)
        )
        report[name] = {"settings": asdict(rule), "valid": means(valid), "test": means(test)}
        headline[name] = {metric: test[metric] for metric in HEADLINE}
    best = {}
    for metric in HEADLINE:
        name = max(report, key=lambda name: report[name]["test"][metric])
        best[metric] = {
            "name": name,
            "lead": paired_interval(headline[name][metric] - model[metric]),
        }
    return {"rivals": report, "best_rival": best}
