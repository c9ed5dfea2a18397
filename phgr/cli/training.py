"""`phgr train` and `phgr refit`."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import phgr
from phgr.cli import reading
from phgr.cli.output import Overwrite, is_lead, print_metrics, progress_bar, say
from phgr.config import MODELS, check_settings, read_config
from phgr.data import Log, synthetic_log
from phgr.data.split import SPLITS
from phgr.errors import PhgrError
from phgr.metrics import HEADLINE
from phgr.runs import Run, is_run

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
    k_core: reading.KCore = None,
    skip_bad_rows: reading.SkipBadRows = False,
    encoding: reading.Encoding = None,
) -> None:
    """Train a model, print its metrics and write a run folder."""
    flags = {"model": model, "epochs": epochs, "seed": seed, "split": split}
    flags |= {"device": device, "precision": precision}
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
            shown = [f"valid {name} {valid[name]:.4f}" for name in HEADLINE if valid]
            say("  ".join([line, *shown, f"{at.record['seconds']:.1f} s"]))

    try:
        with bar:
            run = fit(data, out, progress=show, **options).run
    except KeyboardInterrupt:
        say("Stopped. To go on from the last checkpoint, run the command with --resume.")
        raise typer.Exit(130) from None
    if is_lead():
        say(f"The run is in {out}, and its pictures in {out / 'pictures'}.")
        if run.has_metrics:
            print_metrics(run.metrics)
