"""Runs side by side, with paired intervals for their differences."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from phgr.errors import PhgrError
from phgr.lists import rank_lists
from phgr.metrics import UNFILTERED, Ranks, case_metrics
from phgr.runs import PARTS, Run, StrPath

LEVEL = 0.95
_RESAMPLES = 10_000


def compare(paths: Sequence[StrPath], part: str = "test") -> dict[str, Any]:
    """Every metric of each entry and, for all but the first, its difference from the first.

    Args:
        paths: Run folders with one protocol, and files of another tool's recommendations.
        part: `"valid"` or `"test"`.

    Returns:
        JSON values. The intervals cover the choice of users, not that of the training seed.
    """
    if part not in PARTS:
        raise PhgrError(f"part must be valid or test, not {part!r}.")
    runs = {path: Run(path) for path in paths if Path(path).is_dir()}
    if len(paths) < 2 or not runs:
        raise PhgrError("Give at least two things to compare, of which one is a run folder.")
    reference, *others = runs.values()
    protocol = reference.metrics["protocol"]
    for run in others:
        theirs = run.metrics["protocol"]
        if theirs != protocol:
            differences = "; ".join(
                f"{key}: {protocol.get(key)} against {theirs.get(key)}"
                for key in protocol | theirs
                if protocol.get(key) != theirs.get(key)
            )
            raise PhgrError(
                f"{reference.path} and {run.path} have different protocols, so their metrics "
                f"cannot be compared ({differences}). Train both on one log with one split."
            )

    entries: list[dict[str, Any]] = []
    first: dict[str, np.ndarray] = {}
    for path in paths:
        ranks = runs[path].ranks(part) if path in runs else rank_lists(path, reference.split, part)
        cases = _cases(ranks)
        entries.append({"name": str(path), "metrics": ranks.metrics()})
        if first:
            entries[-1]["difference"] = {x: paired_interval(cases[x] - first[x]) for x in cases}
        first = first or cases
    return {"part": part, "level": LEVEL, "protocol": protocol, "entries": entries}


def paired_interval(differences: np.ndarray) -> dict[str, float]:
    """The mean of the users' differences and its percentile bootstrap interval."""
    # A metric takes few distinct values, so a resample is one multinomial draw, however many users.
    values, counts = np.unique(differences, return_counts=True)
    n = len(differences)
    means = np.random.default_rng(0).multinomial(n, counts / n, _RESAMPLES) @ values / n
    low, high = np.quantile(means, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
    return {"mean": float(differences.mean()), "low": low, "high": high}


def _cases(ranks: Ranks) -> dict[str, np.ndarray]:
    unfiltered = {name + UNFILTERED: x for name, x in case_metrics(ranks.unfiltered).items()}
    return case_metrics(ranks.filtered) | unfiltered
