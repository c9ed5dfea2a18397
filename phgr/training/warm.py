"""Starting from an earlier run's weights, on a log that may have new users, items and events."""

from dataclasses import replace

import numpy as np

from phgr.data.log import Log
from phgr.data.ranges import owners
from phgr.data.split import Split, Targets
from phgr.errors import PhgrError
from phgr.models import Model
from phgr.models.model import is_per_item
from phgr.runs import Run

_BLOCK_ROWS = 2**16  # of the source's item table at a time, so that no rank holds all of it


def warm_weights(model: Model, log: Log, source: Run) -> None:
    """Give `model` the source's encoder and the rows of the items that both know, by id."""
    old = _numbers(log.items, source.split.log.items)
    if (old < 0).all():
        raise PhgrError(f"The log has no item id in common with {source.path}.")
    weights = {name: weight.numpy() for name, weight in model.state_dict().items()}
    old = old[model.items.own.start : model.items.own.stop]
    for start in range(0, source.split.log.n_items, _BLOCK_ROWS):
        known = (old >= start) & (old < start + _BLOCK_ROWS)
        for name, array in source.weights(slice(start, start + _BLOCK_ROWS)).items():
            if not is_per_item(name, array):
                weights[name] = array
            elif name in weights:
                weights[name][known] = array[old[known] - start]
    model.load(weights)


def without_trained_targets(source: Run, split: Split) -> Split:
    """Move each user's cut past the baskets that the source trained on, as it knows their answers.

    An event counts as trained on if it is its user's n-th with that item, and the source trained
    on n or more of those, unless it is later than all of the source's training. A split in time
    then trains on everyone's events up to the last such one, so that no target precedes it.
    """
    if split.kind == "none":
        return split
    log, old = split.log, source.split
    users = np.repeat(_numbers(old.log.users, log.users), old.train_lengths)
    items = _numbers(old.log.items, log.items)[old.log.events[old.train_mask()]]
    trained = np.sort((users * log.n_items + items)[(users >= 0) & (items >= 0)])

    owner = owners(log.lengths)
    pairs = owner * log.n_items + log.events
    order = np.argsort(pairs, kind="stable")
    pairs = pairs[order]
    nth = np.arange(len(pairs)) - np.searchsorted(pairs, pairs)
    known = order[nth < np.searchsorted(trained, pairs, "right") - np.searchsorted(trained, pairs)]
    known = known[~_is_later(log, old)[known]]
    train_end = split.train_end.copy()
    np.maximum.at(train_end, owner[known], log.basket_end(known))
    if split.kind == "global-time" and log.times is not None and len(known):
        past = np.bincount(owner[log.times <= log.times[known].max()], minlength=log.n_users)
        train_end = np.maximum(train_end, log.offsets[:-1] + past)

    def unseen(targets: Targets) -> Targets:
        return targets[targets.positions >= train_end[targets.users]]

    return replace(split, train_end=train_end, valid=unseen(split.valid), test=unseen(split.test))


def _is_later(log: Log, old: Split) -> np.ndarray:
    """Which events are surely later than all of `old`'s training events."""
    times, old_times = log.times, old.log.times
    if times is not None and old_times is not None and times.dtype == old_times.dtype:
        last = old_times[old.train_mask()].max()
        # Numbers that have grown a hundredfold are likelier to be in another unit.
        if times.dtype.kind == "M" or times.max() / 100 < old_times.max():
            return times > last
    return np.zeros(log.n_events, bool)


def _numbers(ids: list[str], among: list[str]) -> np.ndarray:
    """The index of each id in another list, or -1."""
    index = {name: number for number, name in enumerate(among)}
    return np.array([index.get(name, -1) for name in ids], np.int64)
