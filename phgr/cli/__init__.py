"""The command line. Results go to standard output; progress and messages to standard error.

Commands import torch only when they need it, so `--help`, `inspect` and `compare` start at once.
"""

import io
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from phgr.cli import reading, serving, training
from phgr.cli.output import reporting


class _Commands(TyperGroup):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # As on standard error, a character that the terminal's encoding lacks is shown escaped.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)


app = typer.Typer(
    cls=_Commands,
    help="Next-item recommendation in the Poincaré ball, from your log to your own ids.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    reading.inspect,
    training.train,
    training.refit,
    serving.evaluate,
    serving.recommend,
    serving.similar,
    serving.compare,
    serving.export,
):
    app.command()(reporting(command))
