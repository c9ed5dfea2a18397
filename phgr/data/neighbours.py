"""Each item's nearest items, by how often training histories hold them close together."""

import numpy as np
from scipy import sparse

from phgr.data.ranges import count_up, groups, offsets_of, owners
from phgr.data.split import Split

_WINDOW = 20  # events on either side
_MOST_NEIGHBOURS = 200
_MOST_ENTRIES = 50_000_000  # of the result: a large catalogue keeps fewer neighbours an item
_MOST_VISITS = 20_000  # of one item; a hit's neighbours are counted on an even sample of its events
_VISITS_AT_ONCE = 100_000


def item_neighbours(split: Split) -> sparse.csr_array:
    """`[n_items, n_items]` similarities, with the largest few of each row.

    Two events of one user that are g baskets apart add 1/√g to their items' count, and 1 in the
    same basket. With n an item's number of training events, entry (i, j) is that count over
    nᵢ^½ nⱼ^¼. Time is linear in the number of events, however long the histories are.
    """
    log, counts = split.log, split.train_popularity()
    trained = np.flatnonzero(split.train_mask())
    by_item = trained[np.argsort(log.events[trained], kind="stable")]
    starts, taken = offsets_of(counts), np.minimum(counts, _MOST_VISITS)
    baskets = log.basket_number(np.arange(log.n_events))
    most = max(min(_MOST_NEIGHBOURS, _MOST_ENTRIES // log.n_items), 1)
    shifts = np.r_[-_WINDOW:0, 1 : _WINDOW + 1]
    row_scale = np.sqrt(counts) / np.maximum(taken, 1)
    column_scale = np.maximum(counts, 1) ** -0.25

    blocks = []
    for items in groups(taken, _VISITS_AT_ONCE):
        rows = owners(taken[items])
        item = items[rows]
        visits = by_item[starts[item] + count_up(taken[items]) * counts[item] // taken[item]]
        users = np.searchsorted(log.offsets, visits, "right") - 1
        near = visits[:, None] + shifts
        inside = (near >= log.offsets[users, None]) & (near < split.train_end[users, None])
        visit, near = np.nonzero(inside)[0], near[inside]
        gaps = np.maximum(np.abs(baskets[near] - baskets[visits][visit]), 1)
        others = log.events[near]
        weights = row_scale[item][visit] * column_scale[others] / np.sqrt(gaps)
        entries = weights.astype(np.float32), (rows[visit].astype(np.int32), others)
        blocks.append(_largest(sparse.csr_array(entries, (len(items), log.n_items)), most))
    return sparse.vstack(blocks, format="csr")


def _largest(matrix: sparse.csr_array, most: int) -> sparse.csr_array:
    """The matrix with the `most` largest entries of each row. Ties go to the lower column."""
    for row in np.flatnonzero(np.diff(matrix.indptr) > most):
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argsort(-values, kind="stable")[most:]] = 0
    matrix.eliminate_zeros()
    return matrix.copy()  # which frees the room that the others took
