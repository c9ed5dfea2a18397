"""The manual's examples run, and its links resolve."""

import re
import shlex
import shutil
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


def test_the_new_op_and_score_of_the_guide_work(tmp_path):
    """Follow the guide in a copy, and judge the generated Triton kernels by the references."""
    pytest.importorskip("triton")
    for folder in ("hypkern", "reference", "csrc"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.so"))
    formula, function, entry, kind, textbook = blocks(ROOT / "docs/internals/contributing.md", "py")
    additions = {
        "hypkern/formulas/ball/basic.py": formula,
        "hypkern/rowwise/basic.py": function,
        "hypkern/__init__.py": "from hypkern.rowwise.basic import to_klein",
        "reference/rows.py": entry,
        "reference/scores.py": textbook,
    }
    for name, text in additions.items():
        with (tmp_path / name).open("a", encoding="utf-8") as file:
            file.write(f"\n\n{text}\n")
    kinds, end = tmp_path / "hypkern/formulas/catalogue/kinds.py", "\n)\nKINDS = "
    kinds.write_text(kinds.read_text("utf-8").replace(end, f"\n{kind},{end}"), "utf-8")
    check = """
        import torch, hypkern
        from reference import OPS, accuracy, dense
        op, device = OPS["to_klein"], "cuda" if torch.cuda.is_available() else "cpu"
        x = torch.tensor([[0.5, 0], [0.6, -0.7999]], device=device)
        torch.testing.assert_close(op.plain(x)[0], x.new_tensor([0.8, 0]))
        with hypkern.use_backend("triton"):
            errors = accuracy.roundings(op.formula, op.call, [x], x.new_tensor(1.0))
        assert max(each.max() for each in errors.values()) <= accuracy.ALLOWED_ROUNDINGS, errors

        u, v = (0.1 * torch.randn(n, 4, device=device) for n in (3, 40))
        v[0] = 1.001 * u[0]
        want = dense.poincare_score(u.double(), v.double(), score="gaussian").float()
        for backend in ("triton", "torch"):
            with hypkern.use_backend(backend):
                torch.testing.assert_close(hypkern.poincare_score(u, v, score="gaussian"), want)
                found = hypkern.poincare_topk(u, v, 5, score="gaussian")
                assert torch.equal(found.indices, want.topk(5).indices)
    """
    for arguments in (["-m", "hypkern.codegen"], ["-c", textwrap.dedent(check)]):
        subprocess.run([sys.executable, *arguments], cwd=tmp_path, check=True)
    assert "to_klein" in (tmp_path / "csrc/generated/rows.h").read_text(encoding="utf-8")


@each_page()
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
