"""The manual's examples run, and its reference is complete."""

import inspect
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from dataclasses import fields
from pathlib import Path
from pkgutil import resolve_name

import pytest
import torch
from typer.testing import CliRunner

import hypkern
import hypkern.distributed
import phgr
import phgr.data
from phgr.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def fenced(page):
    pattern = r"^ *```(\w*)[^\n]*\n(.*?)^ *```"
    found = re.findall(pattern, page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [(language, textwrap.dedent(block)) for language, block in found]


def examples(page):
    """A page's Python blocks as text, and its `phgr` commands as lists of arguments, in order."""
    for language, block in fenced(page):
        if language == "python":
            yield block
        elif language == "sh":
            joined = block.replace("\\\n", "").splitlines()
            lines = [line for line in joined if line.startswith("phgr ")]
            yield from (shlex.split(line, comments=True)[1:] for line in lines)


@pytest.fixture
def readers_folder(page, tmp_path, monkeypatch):
    """A working folder with the files that the examples name, as rank 0 of one."""
    items = ["A", "B", "C", "B007", "B012", "D"]
    for name, first in [("events.csv", 16), ("new-events.csv", 20)]:
        rows = [f"u{u},{items[(u + t) % 6]},{t}\n" for u in (first, first + 1) for t in range(5)]
        (tmp_path / name).write_text("".join(["user,item,time\n", *rows]))
    (tmp_path / "lists.csv").write_text("user_id,item_id,rank\nu16,C,1\nu17,A,1\n")
    (tmp_path / "in-stock.txt").write_text("A\nB\nC\n")
    (tmp_path / "recalled.txt").write_text("C\n")
    monkeypatch.chdir(tmp_path)
    if page.name in ("serving.md", "commands.md"):  # they start from a trained run
        phgr.train(phgr.read_log("events.csv"), "run", epochs=1, pictures=False)
    ranks = {"RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}
    for name, value in ranks.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    "page", [x for x in PAGES if any(examples(x))], ids=lambda x: str(x.relative_to(ROOT))
)
def test_examples_run_in_order(page, readers_folder):
    torch.manual_seed(0)
    names = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), names)
        else:
            result = CliRunner().invoke(app, example)
            assert result.exit_code == 0, (example, result.output)


def public(module):
    """What a module exports, and what the modules that it exports do, by name."""
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public(value)
        else:
            yield f"{module.__name__}.{name}", value


def test_every_public_name_is_in_the_reference():
    text = "".join(page.read_text("utf-8") for page in (ROOT / "docs/reference").glob("*.md"))
    listed = {name: resolve_name(name) for name in re.findall(r"^::: (\S+)", text, re.MULTILINE)}
    exported = [pair for x in (hypkern, hypkern.distributed, phgr, phgr.data) for pair in public(x)]
    replacements = hypkern.geoopt.mirror.REPLACED.values()
    exported += [(value.__name__, value) for value in replacements]
    assert [name for name, value in exported if value not in listed.values()] == []
    assert [name for name, value in listed.items() if not value.__doc__] == []


def test_every_setting_is_described():
    text = (ROOT / "docs/phgr/settings.md").read_text("utf-8")
    assert [each.name for each in fields(phgr.Config) if f"`{each.name}`" not in text] == []


def test_every_example_program_has_a_recipe():
    text = "".join(page.read_text("utf-8") for page in (ROOT / "docs/recipes").glob("*.md"))
    included = set(re.findall(r'--8<-- "examples/(.+)"', text))
    assert included == {program.name for program in (ROOT / "examples").glob("*.py")}


def test_the_new_op_and_score_of_the_guide_work(tmp_path):
    """Follow the guide in a copy, and judge the generated Triton kernels by the references."""
    pytest.importorskip("triton")
    for folder in ("hypkern", "reference", "csrc"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.so"))
    guide = fenced(ROOT / "docs/internals/contributing.md")
    formula, function, entry, kind, textbook = (text for each, text in guide if each == "py")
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


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md"])
def test_links_into_the_manual_resolve(name):
    """`make docs` checks the manual's own links."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", (ROOT / name).read_text("utf-8"))
    for path, anchor in links:
        headings = re.findall(r"^#+ (.*)", (ROOT / (path or name)).read_text("utf-8"), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]
        assert anchor in ["", *anchors], path
