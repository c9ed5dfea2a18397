"""The examples learn what they say, and the table of errors comes out."""

import re
from pathlib import Path

import pytest
import torch

import hypkern
from bench import errors
from examples import graph_convolution, recommender, tree


def test_a_tree_fits_the_disc_better_than_the_plane(tmp_path):
    curved, flat = tree.main(str(tmp_path / "tree.png"))
    assert curved < 0.1 < 0.15 < flat
    assert (tmp_path / "tree.png").read_bytes().startswith(b"\x89PNG")


def test_the_convolution_uses_the_graph():
    connected, alone = graph_convolution.main()
    assert alone < 0.6 < 0.9 < connected


def test_the_recommender_keeps_its_hit_rate():
    found = recommender.main()
    assert 0.5 < found["Euclidean"] < found["Poincare"] + 0.05


def test_the_table_of_errors(capsys):
    for library in ("geoopt", "hypll"):
        pytest.importorskip(library)
    table = errors.errors(torch.float64, 1)
    # At ordinary points all agree, so each library is asked for the same thing.
    assert all(x is None or x < 1e-9 for name in errors.OPS for x in table[name, "ordinary"])
    errors.main(["--cases", "1"])
    assert "| weighted_midpoint " in capsys.readouterr().out


@pytest.mark.parametrize("page", ["layers", "migration"])
def test_the_code_in_the_docs_builds_an_optimiser(page):
    if page == "migration":
        pytest.importorskip("geoopt")
    text = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    assert type(names["optimiser"]) is hypkern.optim.RiemannianAdam
