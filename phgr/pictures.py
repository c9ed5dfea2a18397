"""The pictures of a run, drawn from its folder alone."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from phgr.errors import PhgrError
from phgr.metrics import HEADLINE, case_metrics
from phgr.ownership import PICTURES, is_own_picture, picture_metadata
from phgr.runs import Run, StrPath
from phgr.scratch import scratch_folder

_MOST_POINTS = 20_000

logger = logging.getLogger("phgr")


def draw_run(path: StrPath) -> list[Path]:
    """Write the pictures that apply to a run into its `pictures` folder, and return their paths.

    A file there that phgr did not draw stays, and the picture of that name is not drawn.
    """
    run = Run(path)
    learned = run.config.model != "popularity"
    drawings: dict[str, tuple[bool, tuple[float, float], Callable[[Figure, Run], None]]] = {
        "long-tail": (True, (9, 3.6), _long_tail),
        "learning": (learned, (9, 3.6), _learning),
        "breakdown": (run.has_metrics, (10, 4), _breakdown),
        "radius": (learned, (6, 4), _radius),
    }
    folder, written = run.path / PICTURES, []
    try:
        folder.mkdir(exist_ok=True)
        for name, (applies, size, draw) in drawings.items():
            target = folder / f"{name}.png"
            if applies and os.path.lexists(target) and not is_own_picture(target):
                logger.warning(f"phgr did not draw {target}, so it stays, in place of a picture.")
            elif applies:
                figure = Figure(figsize=size, dpi=110, layout="constrained")
                draw(figure, run)
                with scratch_folder(folder) as scratch:
                    draft = scratch / target.name
                    figure.savefig(draft, metadata=picture_metadata(target.name))
                    written.append(draft.replace(target))
    except OSError as error:
        raise PhgrError(f"The run is saved, but not its pictures: {error}.") from None
    return written


def _label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set(title=title, xlabel=x, ylabel=y, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)


def _long_tail(figure: Figure, run: Run) -> None:
    log = run.split.log
    panels = {"Items": log.popularity, "Users": log.lengths}
    for axes, (name, counts) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        counts = np.sort(counts[counts > 0])[::-1]
        ranks = np.unique(np.geomspace(1, len(counts), 1000).round().astype(int))
        axes.loglog(ranks, counts[ranks - 1])
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:,g}")
            axis.set_minor_formatter(NullFormatter())
        share = counts[: -(-len(counts) // 10)].sum() / log.n_events
        _label(axes, f"{name}: the top tenth has {share:.0%} of the events", "rank", "events")


def _learning(figure: Figure, run: Run) -> None:
    curve = run.curve
    epochs = [record["epoch"] for record in curve]
    panels = figure.subplots(1, 2 if run.has_metrics else 1, squeeze=False)[0]
    panels[0].plot(epochs, [record["loss"] for record in curve], marker=".")
    _label(panels[0], "Training", "epoch", "loss")
    if run.has_metrics:
        best, alone = run.metrics["best_epoch"], ", encoder alone" if run.has_evidence else ""
        for name in HEADLINE:
            values = [record["valid"][name] for record in curve]
            (line,) = panels[1].plot(epochs, values, marker=".", label=name.upper() + alone)
            if run.has_evidence:
                style = {"color": line.get_color(), "label": f"{name.upper()}, as served"}
                panels[1].plot(best, run.metrics["valid"][name], "*", **style)
        panels[1].axvline(best, color="grey", linestyle=":", label="chosen")
        panels[1].legend(frameon=False)
        _label(panels[1], "Validation", "epoch", "")
    for axes in panels:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _bands(counts: np.ndarray, most: int) -> tuple[np.ndarray, list[str]]:
    """Each count's band, of about equal numbers of cases, and the bands' labels."""
    starts = np.unique(np.quantile(counts, np.arange(most) / most, method="lower"))
    stops = [*(starts[1:] - 1), counts.max()]
    labels = [f"{a}" if a == b else f"{a}–{b}" for a, b in zip(starts, stops, strict=True)]
    return np.searchsorted(starts, counts, side="right") - 1, labels


def _breakdown(figure: Figure, run: Run) -> None:
    split, ranks = run.split, run.ranks("test")
    log, test = split.log, split.test
    items = log.events[log.basket_events(test.positions)[1]]
    # Popularity belongs to a target, and a history to the user whose basket holds the targets.
    panels = {
        "item popularity": (split.train_popularity()[items], case_metrics(ranks.filtered)),
        "history length": (test.positions - log.offsets[test.users], ranks.by_case()),
    }
    both = figure.subplots(1, 2, sharey=True)
    for axes, (by, (counts, values)) in zip(both, panels.items(), strict=True):
        band, labels = _bands(counts, 6)
        sizes, places = np.bincount(band), np.arange(len(labels))
        for shift, name in zip((-0.2, 0.2), HEADLINE, strict=True):
            means = np.bincount(band, values[name]) / sizes
            errors = 1.96 * np.sqrt(np.bincount(band, (values[name] - means[band]) ** 2)) / sizes
            axes.bar(places + shift, means, 0.4, yerr=errors, ecolor="0.3", label=name.upper())
        ticks = [f"{label}\nn={size:,}" for label, size in zip(labels, sizes, strict=True)]
        axes.set_xticks(places, ticks, fontsize=8)
        _label(axes, f"Test metrics by {by}", "events", "")
    both[0].set(ylim=(0, None), ylabel="mean, with 95% interval")
    both[0].legend(frameon=False)


def _some_items(run: Run) -> tuple[np.ndarray, np.ndarray]:
    """Tangent vectors and training counts of a fair sample of items, the most popular last."""
    counts = run.split.train_popularity()
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(counts))[:_MOST_POINTS]
    chosen = chosen[np.argsort(counts[chosen], kind="stable")]
    return run.item_vectors()[chosen].astype(np.float64), counts[chosen]


def _radius(figure: Figure, run: Run) -> None:
    vectors, counts = _some_items(run)
    radii = 2 * np.linalg.norm(vectors, axis=1)
    axes = figure.subplots()
    axes.scatter(counts, radii, s=6, alpha=0.25, linewidths=0)
    bands = np.split(np.arange(len(counts)), np.flatnonzero(np.diff(np.log2(counts) // 1)) + 1)
    medians = np.array([(np.median(counts[band]), np.median(radii[band])) for band in bands])
    axes.plot(*medians.T, color="C1", marker="o", label="median")
    axes.set_xscale("log")
    axes.legend(frameon=False)
    _label(axes, "Item radius against popularity", "training events", "distance from the origin")
