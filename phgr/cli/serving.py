"""The commands that use a run: `evaluate`, `recommend`, `similar`, `compare` and `export`."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import phgr
from phgr.cli.ids import parse_ids, read_filters
from phgr.cli.output import (
    AsJson,
    Overwrite,
    print_json,
    print_metrics,
    print_table,
    progress_bar,
    say,
)
from phgr.compare import compare as compare_runs
from phgr.errors import PhgrError
from phgr.export import export_split, write_embeddings, write_recommendations
from phgr.lists import rank_lists
from phgr.metrics import HEADLINE
from phgr.runs import Run

if TYPE_CHECKING:
    from phgr.recommender import Recommendation


class Part(StrEnum):
    VALID = "valid"
    TEST = "test"


RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]
Device = Annotated[str, typer.Option(help="auto, cpu or cuda.")]
Count = Annotated[int, typer.Option("-k", min=1, help="The number of items.")]
Only = Annotated[
    Path | None, typer.Option(metavar="FILE", help="List no items but these: one id per line.")
]
Block = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Never list these items: one id per line.")
]


def evaluate(
    run: RunFolder,
    recommendations: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Score another tool's lists: user_id, item_id, and rank or score."
        ),
    ] = None,
    part: Annotated[Part, typer.Option(help="The targets that those lists are for.")] = Part.TEST,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Score a run, or another tool's recommendations, on the run's held-out events."""
    opened = Run(run)
    opened.require_held_out()
    if recommendations is None:
        report = phgr.load(run, device).evaluate()
    else:
        ranks = rank_lists(recommendations, opened.split, part.value)
        report = {part.value: ranks.metrics(), "protocol": opened.split.protocol()}
    (print_json if as_json else print_metrics)(report)


def recommend(
    run: RunFolder,
    items: Annotated[
        str | None,
        typer.Option(metavar="A,B,C", help='A history, oldest first. Quote "an id, with a comma".'),
    ] = None,
    basket: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Items taken together. Repeat it, oldest basket first."),
    ] = None,
    user: Annotated[str | None, typer.Option(help="A user of the run's log.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every user, into --out.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .csv or .parquet file, for --all.")
    ] = None,
    k: Count = 10,
    only: Only = None,
    block: Block = None,
    include_seen: Annotated[
        bool | None,
        typer.Option(
            "--include-seen/--exclude-seen",
            help="Allow or leave out the history's items. By default, the run's policy decides.",
        ),
    ] = None,
    why: Annotated[
        bool, typer.Option("--why", help="Name the history's items that gave the evidence.")
    ] = False,
    overwrite: Overwrite = False,
    device: Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Recommend the next items for a history, a user or every user."""
    if (items is not None) + bool(basket) + (user is not None) + everyone != 1:
        raise PhgrError(
            "Give exactly one of --items A,B,C, --basket A,B --basket C, --user U and "
            "--all --out FILE."
        )
    if everyone != (out is not None) or (everyone and (as_json or why)):
        raise PhgrError("--all and --out FILE go together, and without --json or --why.")
    model = phgr.load(run, device)
    log = model.run.split.log
    options: dict[str, Any] = read_filters(log.items, only=only, block=block)
    options["exclude_seen"] = None if include_seen is None else not include_seen
    if out is not None:
        with progress_bar() as bar:
            task = bar.add_task("Users", total=log.n_users)
            options |= {"overwrite": overwrite, "progress": lambda done: bar.advance(task, done)}
            respelled = write_recommendations(model, out, k, **options)
        say(f"Wrote recommendations for {log.n_users:,} users to {out}.")
        _note_apostrophes(respelled)
        return
    if user is not None:
        (answer,) = model.recommend_users([user], k, explain=why, **options)
        if answer.unknown:
            raise PhgrError(f"The run's log has no user {user!r}. For a new user, give --items.")
    else:
        history = (
            [parse_ids(x) for x in basket] if basket else [[x] for x in parse_ids(items or "")]
        )
        (answer,) = model.recommend([history], k, explain=why, **options)
        if answer.unknown:
            say(f"Unknown items, ignored: {', '.join(map(repr, answer.unknown))}.", "yellow")
        if set().union(*history) <= set(answer.unknown):
            say("The history has no known item, so these are the most popular ones.", "yellow")
    if as_json:
        print_json(_entries(answer))
        return
    ranked = enumerate(zip(answer.items, answer.scores, strict=True), 1)
    rows = [[str(rank), item, f"{score:.3f}"] for rank, (item, score) in ranked]
    for row, sources in zip(rows, answer.because or [], strict=False):
        row.append(", ".join(sources))
    print_table(["rank", "item", "score", *(["because of"] if why else [])], rows)


def _entries(answer: "Recommendation") -> dict[str, Any]:
    return {name: value for name, value in asdict(answer).items() if value is not None}


def similar(
    run: RunFolder,
    items: Annotated[
        str, typer.Option(metavar="A,B,C", help='Each gets a list. Quote "an id, with a comma".')
    ],
    k: Count = 10,
    only: Only = None,
    block: Block = None,
    device: Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """List the items nearest to each of some items."""
    model, asked = phgr.load(run, device), parse_ids(items)
    filters = read_filters(model.run.split.log.items, only=only, block=block)
    answers = list(zip(asked, model.similar(asked, k, **filters), strict=True))
    unknown = [repr(item) for item, answer in answers if answer.unknown]
    if len(unknown) == len(asked):
        raise PhgrError(f"The run was trained on no item {', '.join(unknown) or repr(items)}.")
    if unknown:
        say(f"Items that the run was not trained on, ignored: {', '.join(unknown)}.", "yellow")
    if as_json:
        print_json([{"item": item} | _entries(answer) for item, answer in answers])
        return
    rows = (
        [item, str(rank), other, f"{abs(score):.3f}"]
        for item, answer in answers
        for rank, (other, score) in enumerate(zip(answer.items, answer.scores, strict=True), 1)
    )
    print_table(["item", "rank", "similar item", "distance"], rows)


def compare(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="DIR DIR ...", help="Run folders, or files of recommendations."),
    ],
    metric: Annotated[
        list[str] | None, typer.Option(help="A metric to show in place of hr@10 and ndcg@10.")
    ] = None,
    part: Annotated[Part, typer.Option(help="The targets to compare on.")] = Part.TEST,
    as_json: AsJson = False,
) -> None:
    """Compare runs with the first, user by user, with 95% intervals."""
    report = compare_runs(runs, part.value)
    entries = report["entries"]
    names = [name.lower() for name in metric or HEADLINE]
    for name in names:
        if name not in entries[0]["metrics"]:
            raise PhgrError(f"Unknown metric {name!r}. Known: {', '.join(entries[0]['metrics'])}.")
    if as_json:
        print_json(report)
        return
    rows = ([name, *_compared(entry, name)] for name in names for entry in entries)
    print_table(["metric", "run", part.value, "difference", "95% interval", ""], rows)
    cases = report["protocol"][f"{part.value}_cases"]
    say(f"The intervals are paired over {cases:,} users. They do not cover the training seed.")


def _compared(entry: dict[str, Any], metric: str) -> list[str]:
    cells = [entry["name"], f"{entry['metrics'][metric]:.4f}"]
    if "difference" in entry:
        mean, low, high = (entry["difference"][metric][key] for key in ("mean", "low", "high"))
        verdict = "better" if low > 0 else "worse" if high < 0 else "unclear"
        cells += [f"{mean:+.4f}", f"{low:+.4f} to {high:+.4f}", verdict]
    return cells


def export(
    run: RunFolder,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write the split here. It also names the data set."),
    ] = None,
    embeddings: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the item embeddings to a .csv or .parquet file."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a run's split for RecBole and other tools, or its item embeddings."""
    if out is not None and embeddings is None:
        export_split(Run(run), out, overwrite=overwrite)
        say(f"Wrote the split to {out}. Its .yaml file holds RecBole's settings.")
    elif embeddings is not None and out is None:
        opened = Run(run)
        respelled = write_embeddings(opened, embeddings, overwrite=overwrite)
        c = opened.config.c
        kind = f"points in the Poincaré ball with c = {c:g}" if c else "Euclidean vectors"
        say(f"Wrote {opened.split.log.n_items:,} items to {embeddings}, as {kind}.")
        _note_apostrophes(respelled)
    else:
        raise PhgrError("Give exactly one of --out FOLDER and --embeddings FILE.")


def _note_apostrophes(count: int) -> None:
    if count:
        say(
            f"{count:,} ids would be formulas in a spreadsheet, so they are written with an "
            "apostrophe. A .parquet file keeps them as they are.",
            "yellow",
        )
