"""The examples learn what they say, and the table of errors comes out."""

import re
from pathlib import Path

import pytest

import hypkern
from examples import (
    collaborative_filtering,
    graph_convolution,
    image_text,
    knowledge_graph,
    lorentz_transformer,
    recommender,
    tree,
)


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


def test_roth_finds_held_out_links():
    assert knowledge_graph.main() > 0.5  # chance is about 0.02


@pytest.mark.filterwarnings("ignore:Sparse CSR")
def test_collaborative_filtering_beats_popularity():
    found = collaborative_filtering.main()
    for metric in ("recall", "ndcg"):
        assert found["model"][metric] > 3 * found["popularity"][metric] > 0


def test_the_lorentz_transformer_learns_to_repeat():
    assert lorentz_transformer.main() > 0.95


def test_the_entailment_loss_puts_images_in_their_captions_cones():
    (retrieved, by_chance), (also_retrieved, entailed) = image_text.main()
    assert min(retrieved, also_retrieved) > 0.9
    assert by_chance < 0.2 < 0.8 < entailed


@pytest.mark.parametrize("page", ["layers", "geoopt"])
def test_the_code_in_the_docs_builds_an_optimiser(page):
    if page == "geoopt":
        pytest.importorskip("hypkern.geoopt")
    text = (Path(__file__).parents[2] / "docs" / "guide" / f"{page}.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    assert type(names["optimiser"]) is hypkern.optim.RiemannianAdam
