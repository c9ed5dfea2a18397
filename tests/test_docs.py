"""The manual's examples run, and its links resolve."""

import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from typer.testing import CliRunner

from phgr.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    pattern = rf"^ *```{language}\n(.*?)^ *```"
    found = re.findall(pattern, page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [textwrap.dedent(block) for block in found]


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("phgr ")]


def each_page(having=bool):
    return pytest.mark.parametrize("page", [*filter(having, PAGES)], ids=lambda page: page.name)


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """A working folder with the files that the examples name, as rank 0 of one."""
    items = ["A", "B", "C", "B007", "B012", "D"]
    for name, first in [("events.csv", 16), ("orders.csv", 16), ("new-events.csv", 20)]:
        rows = [f"u{u},{items[(u + t) % 6]},{t}\n" for u in (first, first + 1) for t in range(5)]
        (tmp_path / name).write_text("".join(["user,item,time\n", *rows]))
    (tmp_path / "lists.csv").write_text("user_id,item_id,rank\nu16,C,1\nu17,A,1\n")
    (tmp_path / "in-stock.txt").write_text("A\nB\nC\n")
    (tmp_path / "recalled.txt").write_text("C\n")
    monkeypatch.chdir(tmp_path)
    ranks = {"RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}
    for name, value in ranks.items():
        monkeypatch.setenv(name, value)


@each_page(lambda page: blocks(page, "python"))
def test_python_examples_run_in_order(page, readers_folder):
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


@each_page(commands)
def test_phgr_commands_run_in_order(page, readers_folder):
    for arguments in commands(page):
        result = CliRunner().invoke(app, arguments)
        assert result.exit_code == 0, (arguments, result.output)


def test_the_new_op_of_the_guide_works():
    """In a process of its own, as it registers an op. Under vmap it needs no generated code."""
    before = "import torch, hypkern; from hypkern.formulas.ball.basic import *"
    between = """
        from hypkern.rowwise.basic import Curvature, RowwiseOp, apply, formulas
        formulas.to_klein = to_klein
    """
    before_entry = """
        hypkern.to_klein = to_klein
        from reference.rows import *
    """
    after = """
        from reference import OPS, accuracy
        op, x = OPS["to_klein"], torch.tensor([[0.5, 0]])
        exact = accuracy.exact(op.formula, x, 1.0)[None]
        for found in (torch.vmap(op.call)(x), op.plain(x), exact):
            torch.testing.assert_close(found.float(), torch.tensor([[0.8, 0]]))
    """
    formula, function, entry = blocks(ROOT / "docs" / "contributing.md", "py")
    parts = map(textwrap.dedent, (before, formula, between, function, before_entry, entry, after))
    subprocess.run([sys.executable, "-c", "\n".join(parts)], cwd=ROOT, check=True)


@each_page()
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
