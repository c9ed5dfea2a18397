"""A made-up catalogue with a long tail, a hierarchy and an order that can be learned."""

import numpy as np

from phgr.data.log import Log
from phgr.data.ranges import offsets_of
from phgr.errors import PhgrError

_SHELF = 20  # items on a shelf
_AISLE = 5  # shelves in an aisle
_YEAR = 365 * 86_400


def synthetic_log(
    n_users: int = 2000, n_items: int = 1000, mean_length: float = 12.0, *, seed: int = 0
) -> Log:
    """Generate shoppers who walk through a shop of aisles, shelves and items.

    The next item is the last one's sequel (35%), or a draw by popularity from its shelf (35%),
    its aisle (20%) or the whole shop (10%). Popularity follows Zipf's law. Every history has at
    least three events, and the catalogue has `n_items` items even if some are never chosen.

    Args:
        n_users: The number of shoppers.
        n_items: The size of the catalogue.
        mean_length: The mean number of events per shopper.
        seed: The same seed gives the same log.
    """
    if n_users < 1 or n_items < 2 or mean_length < 3:
        raise PhgrError("A synthetic log needs a user, two items and a mean length of at least 3.")
    rng = np.random.default_rng(seed)
    lengths = 2 + rng.geometric(1 / (mean_length - 2), n_users)
    offsets = offsets_of(lengths)
    mass = np.concatenate([[0], np.cumsum(1 / (3 + rng.permutation(n_items)))])

    def draw_near(items: np.ndarray, width: np.ndarray | int) -> np.ndarray:
        first = items // width * width
        stop = np.minimum(first + width, n_items)
        drawn = np.searchsorted(mass, rng.uniform(mass[first], mass[stop]), side="right") - 1
        return np.minimum(drawn, stop - 1)

    sequel = draw_near(np.arange(n_items), _SHELF * _AISLE)
    events = np.empty(offsets[-1], np.int32)
    times = np.empty(offsets[-1], np.int64)
    users = np.arange(n_users)
    item = draw_near(np.zeros(n_users, np.int64), n_items)
    now = 1_700_000_000 + rng.integers(_YEAR, size=n_users)
    for step in range(lengths.max()):
        walking = lengths[users] > step
        users, item, now = users[walking], item[walking], now[walking]
        events[offsets[users] + step], times[offsets[users] + step] = item, now
        move = rng.choice(4, len(users), p=[0.35, 0.35, 0.2, 0.1])
        width = np.array([1, _SHELF, _SHELF * _AISLE, n_items])[move]
        following = np.where(move == 0, sequel[item], draw_near(item, width))
        item = np.where(following == item, (item + 1) % n_items, following)
        now = now + rng.integers(1, 14 * 86_400, len(users))
    source = {"format": "synthetic", "seed": seed}
    return Log(_names("user", n_users), _names("item", n_items), events, offsets, times, source)


def _names(prefix: str, count: int) -> list[str]:
    digits = len(str(count - 1))
    return [f"{prefix}{index:0{digits}}" for index in range(count)]
