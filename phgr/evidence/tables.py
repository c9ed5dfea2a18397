"""What the evidence knows of each item, counted on the training events alone."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from phgr.data.popularity import decayed_counts
from phgr.data.ranges import count_up, groups, offsets_of, owners
from phgr.data.split import Split

# A relation counts how often an item comes so many baskets after another: each pair is the least
# and the most. Negative gaps are earlier baskets, and 0 is the same one.
RELATIONS = (
    ((1, 1),),
    ((2, 3),),
    ((-1, -1),),
    ((-3, -2),),
    ((4, 19), (-19, -4)),
    ((0, 0),),
)
_IMPORTANCE = np.array([1.0, 0.6, 0.6, 0.4, 0.25, 0.5], np.float32)  # in choosing the neighbours
_HALF_LIVES = (1 / 8, 1 / 32, 1 / 128, 1 / 512)
ITEM_FEATURES = 3 + len(_HALF_LIVES)

_MOST_NEIGHBOURS = 160
_MOST_EDGES = 24_000_000  # of 16 bytes each: a large catalogue keeps fewer neighbours an item
_MOST_VISITS = 5000  # of one item; a hit's neighbours are counted on an even sample of its events
_MOST_PARTNERS = 16  # of one event in one range of gaps; large baskets are sampled evenly too
_VISITS_AT_ONCE = 20_000


class Tables(NamedTuple):
    """The stored counts, as NumPy arrays or as tensors.

    Attributes:
        neighbours: `[n_items, most]`: each item's strongest neighbours, padded with -1.
        strengths: `[n_items, most, RELATIONS]`: a relation's count over √(nᵢ nⱼ), with n an
            item's training events plus one.
        features: `[n_items, ITEM_FEATURES]` logarithms: of the item's count, of its events per
            user, of its events' mean `worth` over that of all, and of its trends. A trend is its
            share of the recent events over its share of all. With no repeats, no baskets or no
            times, those are 0.
    """

    neighbours: Any
    strengths: Any
    features: Any


def count_tables(split: Split) -> Tables:
    """The tables of a split, as arrays. Time and memory are linear in the size of its log."""
    return Tables(*_graph(split), _features(split))


def worth(basket_sizes: Any) -> Any:
    """About what one item of such a basket adds to NDCG@10, if it is listed first."""
    return basket_sizes.clip(1, 10) ** (-2 / 3)


def _features(split: Split) -> np.ndarray:
    log, counts = split.log, split.train_popularity()
    pairs = np.sort((owners(log.lengths) * log.n_items + log.events)[split.train_mask()])
    users = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % log.n_items, minlength=log.n_items)
    features = np.zeros((log.n_items, ITEM_FEATURES), np.float32)
    features[:, 0] = np.log((counts + 1) / (counts.mean() + 1))
    features[:, 1] = np.log((counts + 2) / (users + 2))
    if log.has_baskets:
        sizes, trained = np.diff(log.basket_bounds), split.train_mask()
        worths = np.repeat(worth(sizes), sizes)[trained]
        totals = np.bincount(log.events[trained], worths / worths.mean(), log.n_items)
        features[:, 2] = np.log((totals + 2) / (counts + 2))
    if log.times is not None:
        recent = decayed_counts(split, _HALF_LIVES)
        expected = counts * recent.sum(1, keepdims=True) / counts.sum()
        features[:, 3:] = np.log((recent + 0.5) / (expected + 0.5)).T
    return features


def _graph(split: Split) -> tuple[np.ndarray, np.ndarray]:
    log, counts = split.log, split.train_popularity()
    trained = np.flatnonzero(split.train_mask())
    by_item = trained[np.argsort(log.events[trained], kind="stable")]
    starts, taken = offsets_of(counts), np.minimum(counts, _MOST_VISITS)
    scale = ((counts + 1) ** -0.5).astype(np.float32)
    most = max(min(_MOST_NEIGHBOURS, _MOST_EDGES // log.n_items, log.n_items), 1)
    neighbours = np.full((log.n_items, most), -1, np.int32)
    strengths = np.zeros((log.n_items, most, len(RELATIONS)), np.float16)

    for items in groups(taken, _VISITS_AT_ONCE):
        rows = owners(taken[items])
        item = items[rows]
        visits = by_item[starts[item] + count_up(taken[items]) * counts[item] // taken[item]]
        visit, others, relation, weights = _partners(split, visits)
        weights *= (scale[item] * counts[item] / taken[item])[visit] * scale[others]
        entries = weights, (rows[visit], others * np.int64(len(RELATIONS)) + relation)
        summed = sparse.csr_array(entries, (len(items), log.n_items * len(RELATIONS)))
        row, place, other, strength = _strongest(summed, most)
        neighbours[items[row], place], strengths[items[row], place] = other, strength
    return neighbours, strengths


def _partners(split: Split, visits: np.ndarray) -> list[np.ndarray]:
    """For each training event near one of `visits`: that visit, its item, a relation, a weight.

    The weights of a range of gaps add up to its number of baskets, whatever their sizes.
    """
    log, bounds = split.log, split.log.basket_bounds
    users = np.searchsorted(log.offsets, visits, "right") - 1
    first, end = (log.basket_number(x[users]) for x in (log.offsets, split.train_end))
    basket, found = log.basket_number(visits), []
    turn = 7919 * (visits - log.offsets[users]) + 104_729 * users
    for relation, ranges in enumerate(RELATIONS):
        for least, most in ranges:
            low, high = (np.clip(basket + gap, first, end) for gap in (least, most + 1))
            sizes = bounds[high] - bounds[low]
            taken = np.minimum(sizes, _MOST_PARTNERS)
            visit = owners(taken)
            # Each visit starts its sample at another place, so that no item is always passed over.
            steps = count_up(taken) * sizes[visit] // taken[visit] + turn[visit]
            others = log.events[bounds[low][visit] + steps % sizes[visit]]
            kept = others != log.events[visits][visit]  # repeats have features of their own
            weights = ((high - low) / np.maximum(taken, 1)).astype(np.float32)[visit[kept]]
            found.append((visit[kept], others[kept], np.full(len(weights), relation), weights))
    return [np.concatenate(column) for column in zip(*found, strict=True)]


def _strongest(summed: sparse.csr_array, most: int) -> tuple[np.ndarray, ...]:
    """The row, place, item and strengths of the `most` best neighbours in each row.

    `summed` has a column for each item and relation. Ties go to the lower item.
    """
    summed.sum_duplicates()
    row = owners(np.diff(summed.indptr))
    other, relation = np.divmod(summed.indices, len(RELATIONS))
    fresh = (np.diff(row, prepend=-1) != 0) | (np.diff(other, prepend=-1) != 0)
    strengths = np.zeros((np.count_nonzero(fresh), len(RELATIONS)), np.float32)
    strengths[np.cumsum(fresh) - 1, relation] = summed.data
    row, other = row[fresh], other[fresh]
    # Positive floats are in the order of their bits, so one sort of integers orders every row.
    bits = (strengths * _IMPORTANCE).sum(1).view(np.int32)
    order = np.argsort((row << 32) - bits, kind="stable")
    place = count_up(np.bincount(row))
    kept = order[place < most]
    return row[kept], place[place < most], other[kept], strengths[kept]
