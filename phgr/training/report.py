"""What a training says: the task that it was set, and whether a trivial rule does it better."""

from collections.abc import Mapping
from typing import Any

from phgr.data.log import Log
from phgr.data.split import LEAST_CASES, LEAST_REPEAT_SHARE, Split


def describe_task(split: Split, auto: set[str], log: Log | None) -> str:
    """One line with the split, the repeat policy and the baskets, and the reasons for them.

    Args:
        auto: The settings that were `auto`, and so chosen from this log.
        log: The log as it was read, if it is at hand.
    """
    parts = _split(split, "split" in auto), _repeats(split, "repeats" in auto), _ties(split, log)
    return " ".join(part for part in parts if part)


def _split(split: Split, auto: bool) -> str:
    if split.kind == "none":
        return "Split: none, so every event is trained on."
    if not auto:
        reason = ""
    elif split.kind == "global-time":
        reason = f", as the log has times and {len(split.test):,} users are left to test on"
    elif split.log.times is None:
        reason = ", as the log has no times"
    else:
        reason = (
            f", as a split in time leaves under {LEAST_CASES} users to judge by or nothing to "
            "learn from; training sees other users' later events, which flatters the metrics"
        )
    line = f"Split: {split.kind}{reason} (`phgr refit` adds the held-out events for deployment)."
    if len(split.valid) < LEAST_CASES:
        line += f" Users to validate on: only {len(split.valid)}, so the best epoch is uncertain."
    return line


def _repeats(split: Split, auto: bool) -> str:
    policy = "excluded, so a seen target is a miss" if split.excludes_seen else "allowed"
    share = f"{split.repeat_share():.1%} of the training events are repeats"
    if not auto:
        return f"Repeats: {policy}; {share}."
    side = "under" if split.excludes_seen else "at least"
    return f"Repeats: {policy}, as {share} ({side} {LEAST_REPEAT_SHARE:.0%})."


def _ties(split: Split, as_read: Log | None) -> str:
    log = split.log
    if split.ties == "file-order":
        return "Ties: in file order."
    doubles = as_read.n_events - log.n_events if as_read else 0
    if not (log.has_baskets or doubles):
        return ""
    merged = (
        f"; {doubles:,} rows that repeat an item within its basket count once" if doubles else ""
    )
    return (
        f"Ties: a user's events of one time are a basket, which gives {log.n_baskets:,} baskets "
        f"for {log.n_events:,} events{merged}."
    )


def defeat(metrics: Mapping[str, Any]) -> str | None:
    """If a trivial rule beats the model in `metrics.json`, a sentence that says so."""
    wins = [
        f"{best['name']} has {metric} {metrics['rivals'][best['name']]['test'][metric]:.4f} "
        f"against the model's {metrics['test'][metric]:.4f}"
        + (", which may be noise" if best["lead"]["low"] <= 0 else "")
        for metric, best in metrics["best_rival"].items()
        if best["lead"]["mean"] > 0
    ]
    if not wins:
        return None
    return f"A trivial rule beats this model on the test targets: {'; '.join(wins)}."
