"""`phgr train` and `phgr refit`."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import phgr
from phgr.cli import reading
from phgr.cli.output import Overwrite, is_lead, print_metrics, print_table, progress_bar, say
from phgr.config import MODELS, check_settings, read_config
from phgr.data import Log, synthetic_log
from phgr.data.split import LEAST_REPEAT_SHARE, SPLITS
from phgr.errors import PhgrError
from phgr.metrics import HEADLINE
from phgr.runs import PARTS, Run, is_run

if TYPE_CHECKING:
    from phgr.training import Progress

_SYNTHETIC_EPOCHS = 10


def _setting(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Training")


Out = Annotated[Path, typer.Option(metavar="DIR", help="The run folder to write.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the run at --out.")]
Device = Annotated[str | None, _setting("auto (the default), cpu or cuda.")]


def train(
    context: typer.Context,
    log: Annotated[
        Path | None,
        typer.Argument(metavar="LOG", help=f"{reading.LOG_HELP} Without it, a synthetic one."),
    ] = None,
    out: Out = Path("run"),
    resume: Resume = False,
    overwrite: Overwrite = False,
    warm_start: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Start from this run's weights.")
    ] = None,
    model: Annotated[str | None, _setting(f"{', '.join(MODELS)}. The first by default.")] = None,
    epochs: Annotated[int | None, _setting("The most epochs; validation may stop sooner.")] = None,
    seed: Annotated[int | None, _setting("The random seed.")] = None,
    split: Annotated[str | None, _setting(f"{', '.join(SPLITS)}. The first by default.")] = None,
    repeats: Annotated[
        str | None,
        _setting(
            "Whether lists may hold seen items: allow, exclude, or auto (the default), which "
            f"allows them if {LEAST_REPEAT_SHARE:.0%} of the training events are repeats."
        ),
    ] = None,
    ties: Annotated[
        str | None,
        _setting("A user's events of one time are a basket (the default), or in file-order."),
    ] = None,
    device: Device = None,
    precision: Annotated[str | None, _setting("fp32 (the default) or bf16.")] = None,
    config: Annotated[
        Path | None, _setting("A TOML or JSON file of settings. Options win.", metavar="FILE")
    ] = None,
    more: Annotated[
        list[str] | None, _setting("Any setting, such as dim=32.", "--set", metavar="NAME=VALUE")
    ] = None,
    format: reading.Format = None,
    user: reading.User = None,
    item: reading.Item = None,
    time: reading.Time = None,
    time_format: reading.TimeFormat = None,
    events: reading.Events = None,
    event_column: reading.EventColumn = None,
    min_rating: reading.MinRating = None,
    rating_column: reading.RatingColumn = None,
    drop_items: reading.DropItems = None,
    k_core: reading.KCore = None,
    skip_bad_rows: reading.SkipBadRows = False,
    encoding: reading.Encoding = None,
) -> None:
    """Train a model, print its metrics and write a run folder."""
    flags = {"model": model, "epochs": epochs, "seed": seed, "split": split}
    flags |= {"repeats": repeats, "ties": ties, "device": device, "precision": precision}
    settings = (read_config(config) if config else {}) | dict(map(_parse_setting, more or []))
    settings = check_settings(settings | {name: x for name, x in flags.items() if x is not None})

    data: Log | None = None
    resumed = Run(out) if resume and is_run(out) else None
    if log is not None:
        data = reading.read(log, context)
    elif given := reading.reading_options(context):
        raise PhgrError(f"--{next(iter(given)).replace('_', '-')} needs a LOG to read.")
    elif resume and resumed is None:
        raise PhgrError(f"{out} holds no run to resume. Check --out, or leave out --resume.")
    elif resumed is None or resumed.manifest["source"].get("format") == "synthetic":
        if resumed is None:
            settings.setdefault("epochs", _SYNTHETIC_EPOCHS)
        data = synthetic_log()
        say(
            f"No LOG was given, so this is a synthetic catalogue: {data.n_items:,} items, and "
            f"{data.n_events:,} events of the users {data.users[0]} to {data.users[-1]}."
        )
    options = {"resume": resume, "overwrite": overwrite, "warm_start": warm_start}
    _see_through(phgr.train, data, out, **options, **settings)


def refit(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A finished run.")],
    out: Out,
    resume: Resume = False,
    overwrite: Overwrite = False,
    device: Device = None,
) -> None:
    """Train a run again on all its events, for deployment."""
    _see_through(phgr.refit, run, out, resume=resume, overwrite=overwrite, device=device or "auto")


def _parse_setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise PhgrError(f"--set takes NAME=VALUE, not {text!r}.")
    for parse in (int, float, lambda word: json.loads(word.lower())):
        with suppress(ValueError):
            return name.replace("-", "_"), parse(value)
    return name.replace("-", "_"), value


def _see_through(fit: Callable[..., Any], data: Any, out: Path, **options: Any) -> None:
    """Train under a progress bar, with a line for each epoch, and end with the metrics."""
    bar = progress_bar()
    task = bar.add_task("Starting", total=None)

    def show(at: "Progress") -> None:
        line = f"Epoch {at.epoch}/{at.epochs}  loss {at.loss:.4f}"
        if at.step == 1:
            bar.reset(task)
        bar.update(task, description=line, completed=at.step, total=at.steps)
        if at.record:
            valid = at.record["valid"]
            shown = [f"{name} {valid[name]:.4f}" for name in HEADLINE if valid]
            shown = ["encoder's valid", *shown] if shown else []
            say("  ".join([line, *shown, f"{at.record['seconds']:.1f} s"]))

    rivals = logging.getLogger("phgr.rivals")
    rivals.disabled = True  # the report below ends with the same warning
    try:
        with bar:
            run = fit(data, out, progress=show, **options).run
    except KeyboardInterrupt:
        say("Stopped. To go on from the last checkpoint, run the command with --resume.")
        raise typer.Exit(130) from None
    finally:
        rivals.disabled = False
    if is_lead():
        say(f"The run is in {out}, and its pictures in {out / 'pictures'}.")
        if run.has_metrics:
            print_metrics(run.metrics)
            _print_rivals(run)


def _print_rivals(run: Run) -> None:
    """The model above the trivial rules, and who wins."""
    from phgr.training.report import defeat  # that package imports torch

    metrics = run.metrics
    entries = {f"this model ({run.config.model})": metrics}
    if "without_evidence" in metrics:
        entries["its encoder alone"] = metrics["without_evidence"]
    entries |= metrics["rivals"]
    columns = [(part, name) for part in PARTS for name in HEADLINE]
    rows = [
        [who, *(f"{x[part][name]:.4f}" for part, name in columns)] for who, x in entries.items()
    ]
    typer.echo()
    print_table(["against trivial rules", *(" ".join(column) for column in columns)], rows)
    typer.echo(f"\n{defeat(metrics) or 'No trivial rule beats this model on the test targets.'}")
