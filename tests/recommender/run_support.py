"""Commands, crashes and folder contents, for the tests of runs and of the command line."""

from contextlib import contextmanager
from itertools import count
from pathlib import Path

from typer.testing import CliRunner

from phgr import runs
from phgr.cli import app


class Killed(BaseException):
    pass


def call(*args, code=0, charset="utf-8"):
    words = [str(arg) for arg in args]
    result = CliRunner(charset=charset).invoke(app, words, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@contextmanager
def dying_at(moment, monkeypatch):
    """Raise `Killed` in place of the rename with this number, counted from 0."""
    calls, replace = count(), Path.replace

    def dying(draft, path):
        if next(calls) == moment:
            raise Killed
        return replace(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", dying)
        yield


def read_file(folder, name):
    """Read one file of a run as phgr does, which checks it."""
    run = runs.Run(folder)
    if name.endswith(".safetensors"):
        return run.arrays(name)
    return run.manifest if name == runs.MANIFEST else run._json(name)


def assert_every_file_passes(folder):
    for name in runs.FILES:
        if (folder / name).exists():
            read_file(folder, name)
