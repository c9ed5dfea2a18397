"""`train` and `refit`: settle what a run is, claim its folder, and see it through."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from phgr import runs
from phgr.config import ARCHITECTURE, POLICIES, RESUMABLE, Config, check_settings
from phgr.data.log import Log
from phgr.data.split import Split, advice, split_log, with_ties
from phgr.errors import PhgrError
from phgr.models import Model
from phgr.pictures import draw_run
from phgr.recommender import Recommender
from phgr.runs import Run, StrPath
from phgr.training.execution import check_execution
from phgr.training.loop import Loop, Progress
from phgr.training.publish import publish
from phgr.training.report import defeat, describe_task
from phgr.training.trainer import Trainer
from phgr.training.warm import warm_weights, without_trained_targets
from phgr.world import World, joined

logger = logging.getLogger("phgr")
rival_logger = logging.getLogger("phgr.rivals")

_LARGE_CATALOGUE = 200_000


@torch.enable_grad()
def train(
    log: Log | None,
    out: StrPath = "run",
    *,
    config: Config | Mapping[str, Any] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    warm_start: StrPath | None = None,
    progress: Callable[[Progress], None] | None = None,
    pictures: bool = True,
    _repeated: Run | None = None,
    **options: Any,
) -> Recommender:
    """Train on a log, write a run folder, and return its model. Works under torchrun too.

    Args:
        log: From `read_log`. When resuming, None stands for the run's own copy.
        out: The run folder to write.
        config: Settings in place of the defaults.
        resume: Go on with the run in `out`, exactly as if it had never stopped, or start it if
            there is none. Settings that are not given come from the run.
        overwrite: Replace the run in `out`.
        warm_start: A run whose weights and architecture the new one starts from. The `repeats`
            and `ties` that it was asked for are the new one's defaults.
        progress: Called on rank 0 after each step and each epoch.
        pictures: Whether to draw the run's plots at the end.
        **options: Fields of `Config`, such as `epochs=20`. They override `config`.

    Raises:
        PhgrError: A setting is wrong, or `out` holds a run and neither `resume` nor `overwrite`
            is set.
    """
    out = Path(out).expanduser()
    settings = check_settings(_given(config) | options)
    if resume and overwrite:
        raise PhgrError("Choose one of --resume and --overwrite.")
    if log is not None and not isinstance(log, Log):
        raise PhgrError(f"log must come from phgr.read_log, not be a {type(log).__name__}.")

    earlier = Run(out) if resume and runs.is_run(out) else None
    if earlier:
        settings = {k: v for k, v in settings.items() if not (k in POLICIES and v == "auto")}
        settings = _inherit(earlier, settings, asdict(earlier.config).keys() - RESUMABLE)
        settings = asdict(earlier.config) | settings
        if log is not None and not _is_log_of(earlier, log):
            raise PhgrError(
                f"{out} was trained on another log. To train on from it with this one, "
                "use --warm-start with a new --out."
            )
        warm_start = earlier.manifest.get("warm_start")
    saved = earlier if earlier and (out / runs.CHECKPOINT).exists() else None
    if (
        earlier
        and not saved
        and earlier.config.model != "popularity"
        and (out / runs.MODEL).exists()
    ):
        raise PhgrError(
            f"{out} has a model but no {runs.CHECKPOINT}, so it cannot be resumed. Train on from "
            "it by --warm-start with a new --out, or replace it by --overwrite."
        )
    source = Run(warm_start) if warm_start and not saved else None
    if source and source.path.resolve() == out.resolve():
        raise PhgrError(f"A warm start needs an --out other than the run it starts from, {out}.")
    if source:
        settings = source.manifest["asked"] | _inherit(source, settings, ARCHITECTURE)
    asked = Config(**settings)

    started = earlier if earlier and (out / runs.DATA).exists() else None
    split = started.split if started else _split(log, asked, source)
    config = replace(asked, split=split.kind, repeats=split.repeats)

    with joined(config.device) as world, ExitStack() as held:
        check_execution(config, world)
        model = Model(config, split.log.n_items, sharded=world.size > 1)
        if source:
            warm_weights(model, split.log, source)
        world.lead(lambda: None)  # every rank has read the folder before rank 0 changes it
        world.lead(lambda: held.enter_context(runs.locked(out)))
        if not started:
            origin: dict[str, Any] = {"asked": {"repeats": asked.repeats, "ties": asked.ties}}
            origin |= {"warm_start": str(source.path.resolve())} if source else {}
            anew = overwrite or earlier is not None
            fitted = _fitted_evidence(_repeated or source, config)
            world.lead(
                lambda: runs.create(out, config, split, origin, replace=anew, evidence=fitted)
            )
        if world.rank == 0:
            auto = {name for name in POLICIES if getattr(asked, name) == "auto"}
            logger.info(describe_task(split, auto, log))
        if config.model == "popularity":
            _count_popularity(model, split, out, world)
        else:
            loop = Loop(Trainer(model, split, world), out, progress)
            if world.rank == 0:
                _advise(config, split)
            if saved:
                loop.restore(saved)
            if started and config != started.config:
                manifest = started.manifest | {"config": asdict(config)}
                world.lead(lambda: runs.write(out, {runs.MANIFEST: manifest}))
            loop.run()
            del loop
    del model
    if pictures and world.rank == 0:
        draw_run(out)
    run = Run(out)
    if world.rank == 0 and run.has_metrics and (lost := defeat(run.metrics)):
        rival_logger.warning(lost)
    return Recommender(run, lazy=world.size > 1)


def refit(run: StrPath, out: StrPath, **options: Any) -> Recommender:
    """Train a run's model again on all its events, for as many epochs as were best.

    The result is for deployment: nothing is held out, so it has no metrics. It keeps the run's
    repeat policy, baskets and fitted evidence weights. A run that had a warm start needed few
    epochs, so its refit starts from it.

    Args:
        run: The folder of a finished run.
        out: The new run folder.
        **options: Keywords of `train`, such as `overwrite=True`.
    """
    source = Run(run)
    if source.path.resolve() == Path(out).expanduser().resolve():
        raise PhgrError(f"A refit needs an --out other than the run it repeats, {out}.")
    options = _inherit(source, options, ["ties"])  # the run's copy of the log is fixed by it
    epochs = max(source.metrics["best_epoch"], 1)
    config = asdict(source.config) | {"split": "none", "epochs": epochs, "device": "auto"}
    if "warm_start" in source.manifest:
        options.setdefault("warm_start", source.path)
    return train(source.split.log, out, config=config, _repeated=source, **options)


def _fitted_evidence(source: Run | None, config: Config) -> runs.Arrays:
    """The weights that a run with nothing to fit them on takes from an earlier one.

    A run with a split fits its own, as the earlier ones may have been fitted on its test targets.
    """
    if source and config.split == "none" and config.repeats == source.config.repeats:
        return source.evidence(weights_only=True) if config.uses_evidence else {}
    return {}


def _given(config: Config | Mapping[str, Any] | None) -> dict[str, Any]:
    """The settings in `config`. A policy that a `Config` leaves at its default is not given."""
    if not isinstance(config, Config):
        return dict(config or {})
    unset = {name for name in POLICIES if getattr(config, name) == getattr(Config, name)}
    return {name: value for name, value in asdict(config).items() if name not in unset}


def _is_log_of(run: Run, log: Log) -> bool:
    """Whether `log` has the run's histories and, where times decide the split, its cuts."""
    recorded, config = run.manifest["protocol"], run.config
    log = with_ties(log, config.ties)
    if log.fingerprint != recorded["log"]:
        return False
    if config.split != "global-time" or log.times is None or "warm_start" in run.manifest:
        return True
    return _split(log, config, None).protocol()["cuts"] == recorded["cuts"]


def _inherit(run: Run, settings: dict[str, Any], fixed: Iterable[str]) -> dict[str, Any]:
    """`settings` with the run's values for the `fixed` ones, which they may not contradict."""
    kept = {name: getattr(run.config, name) for name in sorted(fixed)}
    for name, value in kept.items():
        if settings.get(name, value) != value:
            raise PhgrError(
                f"{run.path} has {name} = {value!r}, which cannot change to {settings[name]!r} "
                "in a run that goes on from it."
            )
    return settings | kept


def _split(log: Log | None, config: Config, source: Run | None) -> Split:
    if log is None:
        raise PhgrError("There is no run to resume, so a log is needed.")
    task: dict[str, Any] = {key: getattr(config, key) for key in ("holdout", "repeats", "ties")}
    if source is None:
        split = split_log(log, config.split, **task)
    else:
        split = split_log(
            log, config.split, adjust=partial(without_trained_targets, source), **task
        )
        _report_lost_targets(split, split_log(split.log, split.kind, **task), source)
    if config.model != "popularity" and not split.input_lengths.any():
        unit = "baskets" if split.log.has_baskets else "events"
        raise PhgrError(
            f"There is nothing to learn from: no user has two {unit} left for training. "
            f"{advice(split.log)}"
        )
    return split


def _report_lost_targets(split: Split, whole: Split, source: Run) -> None:
    """Say how many of the targets in `whole` a warm start has taken out of `split`."""
    if split.kind != "none" and not (len(split.valid) and len(split.test)):
        raise PhgrError(
            f"{source.path} was trained on the events that this split holds out, so they cannot "
            "judge a run that starts from it. Use --split none, with --epochs."
        )
    cases = len(whole.valid) + len(whole.test)
    if moved := cases - len(split.valid) - len(split.test):
        logger.warning(
            f"{source.path} was trained on {moved:,} of the {cases:,} validation and test "
            "targets, so this run trains on those too and does not score them."
        )


def _advise(config: Config, split: Split) -> None:
    if split.log.n_items >= _LARGE_CATALOGUE and not config.sampled_negatives:
        logger.info(
            f"The exact loss scores all {split.log.n_items:,} items for every event. "
            "If that is too slow here, set sampled_negatives, to 4096 for example."
        )


@torch.no_grad()
def _count_popularity(model: Model, split: Split, out: Path, world: World) -> None:
    assert model.items.bias is not None
    model.items.vectors.zero_()
    counts = split.train_popularity()[model.items.own.start : model.items.own.stop]
    model.items.bias.copy_(torch.from_numpy(counts).log1p())
    publish(model.to(world.device), split, [], 0, out, world)
