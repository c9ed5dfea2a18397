"""Another tool's recommendations, ranked by the rules of phgr's own evaluator."""

import logging
from pathlib import Path

import numpy as np

from phgr.data import Log, Split, read_log
from phgr.data.layouts import MissingColumn
from phgr.data.ranges import owners, slices
from phgr.errors import PhgrError
from phgr.export import inert, is_own_recommendations, token
from phgr.metrics import CUTOFFS, Ranks
from phgr.runs import StrPath

logger = logging.getLogger("phgr")


def rank_lists(path: StrPath, split: Split, part: str = "test") -> Ranks:
    """The rank of each target of `split.valid` or `split.test` in a file of recommendations.

    The file has a user, an item, and a `rank` or a `score` column, in any form that `read_log`
    reads. Ties count against the target. A target that its user's list lacks has rank `inf`.
    If the split excludes repeats, the items of a user's history are taken out of their list.
    """
    if is_own_recommendations(Path(path).expanduser()):
        raise PhgrError(
            f"{path} is from `phgr recommend --all`. Its lists were made from whole histories, "
            "which hold the targets, so they cannot be scored on those. Give the run that made "
            "them to `phgr evaluate` or `phgr compare`. If another tool made them, put the file's "
            "columns in another order."
        )
    lists, places = _read(Path(path))
    log, targets = split.log, getattr(split, part)
    case_of_user = np.full(log.n_users + 1, -1)  # the last entry serves the unknown user, -1
    case_of_user[targets.users] = np.arange(len(targets))
    cases = np.repeat(case_of_user[_numbers(lists.users, log.users)], lists.lengths)
    numbers = _numbers(lists.items, log.items)
    strangers = np.flatnonzero(numbers < 0)
    if (cases < 0).all() or len(strangers) == len(numbers):
        raise PhgrError(
            f"{path} does not use the run's ids. It has the user {lists.users[0]!r} and the item "
            f"{lists.items[0]!r}; the run has {log.users[0]!r} and {log.items[0]!r}."
        )
    numbers[strangers] = log.n_items + strangers
    width = log.n_items + lists.n_items
    scored = cases >= 0
    cases, items, places = cases[scored], numbers[lists.events[scored]], places[scored]
    pairs = cases * width + items
    ordered = np.sort(pairs)
    for twice in ordered[1:][np.diff(ordered) == 0][:1]:
        user = log.users[targets.users[twice // width]]
        raise PhgrError(f"{path} lists an item twice for the user {user!r}.")

    # Each case's seen items, and then each target's row in the lists, as pairs like those.
    starts = log.offsets[targets.users]
    lengths = targets.positions - starts
    seen = owners(lengths) * width + log.events[slices(starts, lengths)]
    kept = ~np.isin(pairs, seen) if split.excludes_seen else np.ones(len(pairs), bool)
    target_cases, positions = log.basket_events(targets.positions)
    wanted = target_cases * width + log.events[positions]
    _, found, rows = np.intersect1d(wanted, pairs, return_indices=True)

    # A row's rank is the number of its list's rows that are placed no worse, itself included.
    order = cases * len(places) + np.unique(places, return_inverse=True)[1]

    def ranks_among(among: np.ndarray) -> np.ndarray:
        ahead, ranks = np.sort(order[among]), np.full(len(wanted), np.inf)
        before = np.searchsorted(ahead, cases[rows] * len(places))
        ranks[found] = np.where(
            among[rows], np.searchsorted(ahead, order[rows], "right") - before, np.inf
        )
        return ranks

    filtered, unfiltered = ranks_among(kept), ranks_among(np.ones_like(kept))
    listed, longest = np.bincount(cases, minlength=len(targets)) > 0, max(CUTOFFS)
    missed = np.bincount(target_cases, np.isinf(unfiltered)) > 0
    short = listed & missed & (np.bincount(cases[kept], minlength=len(targets)) < longest)
    usable = "unseen items" if split.excludes_seen else "items"
    for count, note in (
        (np.count_nonzero(~listed), f"users with a {part} target have no list and count as misses"),
        (len(strangers), "listed items are not in the run's log; they keep their places"),
        (np.count_nonzero(short), f"misses have under {longest} {usable} in their list"),
    ):
        if count:
            logger.warning(f"{path}: {count:,} {note}.")
    return Ranks(filtered, unfiltered, target_cases)


def _read(path: Path) -> tuple[Log, np.ndarray]:
    """The lists as a log, and for each of its events a number that is lower for a better one."""
    for column, sign in (("rank", 1), ("score", -1)):
        try:
            lists = read_log(path, time=column, time_format="float")
        except MissingColumn:
            continue
        assert lists.times is not None
        return lists, sign * lists.times
    raise PhgrError(f"{path} needs the columns user_id, item_id, and rank or score.")


def _numbers(names: list[str], known: list[str]) -> np.ndarray:
    """Each name's index in `known`, also as an export spells it, or -1."""
    number = {spell(name): n for spell in (token, inert, str) for n, name in enumerate(known)}
    return np.array([number.get(name, -1) for name in names], np.int64)
