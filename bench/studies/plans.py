"""What each study trains: named variants, as settings in place of the defaults."""

from dataclasses import dataclass, replace
from typing import Any

# The protocol of the published figures, and the models as published: with no evidence.
PUBLISHED = {
    "split": "leave-one-out",
    "repeats": "exclude",
    "ties": "file-order",
    "evidence": False,
}
EUCLIDEAN = {"geometry": "euclidean"}
GEOMETRIES = {"Euclidean": EUCLIDEAN, "Poincaré": {}}
PORTABLE = {"FPMC": "fpmc", "GRU4Rec": "gru4rec", "SASRec": "sasrec", "SR-GNN": "srgnn"}
BASELINES = PORTABLE | {
    "FOSSIL": "fossil",
    "NARM": "narm",
    "LightSANs": "lightsans",
    "GC-SAN": "gcsan",
    "LESSR": "lessr",
    "HME": "hme",
}

_BOTH_WAYS = {"evidence": True}  # such a run also reports its encoder alone
_SASREC = {"model": "sasrec"} | EUCLIDEAN
# The trial with the best validation score on Beauty, which the comparison takes.
_SASREC_TUNED = {
    "dropout": 0.3,
    "scale": 4.0,
    "label_smoothing": 0.3,
    "ranking_weight": 0.0,
    "learning_rate": 0.002,
}
_SASREC_TRIALS: list[dict[str, Any]] = [{}, {"dropout": 0.25}, {"scale": 1.5}, _SASREC_TUNED]
_OWN_SETTINGS: dict[str, dict[str, Any]] = {
    "sasrec": _SASREC_TUNED,
    "hme": {"geometry": "poincare"},
}
# What the two geometries are tuned over: one setting at a time, on either side of its default.
_TUNING = {
    "scale": (1.5, 4.0),
    "dropout": (0.25, 0.5),
    "label_smoothing": (0.3, 0.7),
    "weight_decay": (0.2, 1.0),
    "learning_rate": (0.002, 0.008),
}


@dataclass(frozen=True)
class Variant:
    """One row of a table. In the plot, `label` is its place and `series` its colour."""

    label: str
    settings: dict[str, Any]
    series: str = ""


@dataclass(frozen=True)
class Study:
    """The variants, what their labels stand for, and how many seeds each gets by default.

    Attributes:
        tunes: Whether each series' first variant is its start, and each other one changes one
            setting. A last variant then combines the changes that validated better than the start.
    """

    axis: str
    variants: list[Variant]
    seeds: int = 1
    tunes: bool = False


def combined(scored: list[tuple[Variant, float]]) -> Variant:
    """One series' start, with each setting at the value that had the best validation score."""
    (start, first), *changes = scored
    settings = dict(start.settings)
    for variant, score in sorted(changes, key=lambda pair: pair[1]):
        if score > first:
            settings |= variant.settings
    return Variant("best of each", settings, start.series)


def _in_both_geometries(axis: str, settings: dict[str, dict[str, Any]]) -> Study:
    variants = [
        Variant(label, own | geometry, series)
        for label, own in settings.items()
        for series, geometry in GEOMETRIES.items()
    ]
    return Study(axis, variants)


def _sensitivity(setting: str, *values: float) -> Study:
    return _in_both_geometries(setting, {str(value): {setting: value} for value in values})


STUDIES = {
    "sasrec": Study(
        "change",
        [
            Variant(", ".join(f"{k} = {v}" for k, v in change.items()) or "none", _SASREC | change)
            for change in _SASREC_TRIALS
        ],
    ),
    "comparison": Study(
        "model",
        [
            Variant("PHGR", _BOTH_WAYS),
            *(
                Variant(
                    label, {"model": model} | EUCLIDEAN | _BOTH_WAYS | _OWN_SETTINGS.get(model, {})
                )
                for label, model in BASELINES.items()
            ),
            Variant("Popularity", {"model": "popularity"}),
        ],
        seeds=3,
    ),
    "ablations": Study(
        "variant",
        [
            Variant("PHGR", {}),
            Variant("Euclidean (EHGR)", EUCLIDEAN),
            Variant("P in place of D", {"score": "projected"}),
            Variant("No global graph", {"global_graph": False}),
            Variant("No local graph", {"local_graph": False}),
            Variant("No long view", {"long_view": False}),
            Variant("No short view", {"short_view": False}),
            Variant("Neither view", {"long_view": False, "short_view": False}),
        ],
    ),
    "portability": _in_both_geometries(
        "model", {label: {"model": model} for label, model in PORTABLE.items()}
    ),
    "geometry": replace(
        _in_both_geometries(
            "change", {"none": {}} | {f"{k} = {v}": {k: v} for k in _TUNING for v in _TUNING[k]}
        ),
        tunes=True,
    ),
    "dim": _sensitivity("dim", 8, 16, 32, 64, 128),
    "layers": _sensitivity("graph_layers", 1, 2, 3),
    "omega": _sensitivity("ranking_weight", 0.0, 0.01, 0.1, 1.0),
}
