"""The facts about a log that show whether it was read as meant."""

from typing import Any

import numpy as np

from phgr.data.log import Log


def summarise(log: Log) -> dict[str, Any]:
    """Sizes, spreads, the time span, a few histories and how the log was read, as JSON values."""
    lengths, popularity = log.lengths, log.popularity
    grouped = log.in_baskets()
    baskets = np.diff(np.append(grouped.basket_number(grouped.offsets[:-1]), grouped.n_baskets))
    by_popularity = np.argsort(-popularity, kind="stable")
    head = by_popularity[: max(log.n_items // 100, 1)]
    examples = {log.users[user]: log.history(user)[:8] for user in range(log.n_users)[:3]}
    return {
        "users": log.n_users,
        "items": log.n_items,
        "events": log.n_events,
        "baskets": grouped.n_baskets,
        "history_length": _spread(lengths),
        "item_popularity": _spread(popularity),
        "top_percent_share": float(popularity[head].sum() / log.n_events),
        "repeat_share": grouped.repeat_share(),
        "users_too_short_to_split": int(np.count_nonzero(baskets < 3)),
        "times": _times(log),
        "top_items": {log.items[item]: int(popularity[item]) for item in by_popularity[:5]},
        "examples": examples,
        "example_baskets": _by_time(log, examples),
        "fingerprint": log.fingerprint,
        "source": log.source,
    }


def _by_time(log: Log, examples: dict[str, list[str]]) -> dict[str, list[list[str]]]:
    """The first users' first events, still in file order, with a list for each time."""
    tied = log.same_time()
    grouped: dict[str, list[list[str]]] = {user: [] for user in examples}
    for (user, items), start in zip(examples.items(), log.offsets, strict=False):
        for position, item in enumerate(items, start):
            if tied is None or not tied[position]:
                grouped[user].append([])
            grouped[user][-1].append(item)
    return grouped


def _spread(counts: np.ndarray) -> dict[str, float]:
    return {
        "min": int(counts.min()),
        "median": float(np.median(counts)),
        "mean": float(counts.mean()),
        "max": int(counts.max()),
    }


def _times(log: Log) -> dict[str, Any] | None:
    times, tied = log.times, log.same_time()
    if times is None or tied is None:
        return None
    ends = np.array([times.min(), times.max()])
    if times.dtype.kind == "M":
        ends = np.datetime_as_string(ends, unit="auto")
    first, last = ends.tolist()
    return {"first": first, "last": last, "tied_share": float(tied.sum() / len(times))}
