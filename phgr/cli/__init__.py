"""The command line. Results go to standard output; progress and messages to standard error.

Commands import torch only when they need it, so `--help`, `inspect` and `compare` start at once.
"""

import typer

from phgr.cli import reading, serving, training
from phgr.cli.output import reporting

app = typer.Typer(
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
    serving.compare,
    serving.export,
):
    app.command()(reporting(command))
