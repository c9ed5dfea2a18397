"""A bad argument raises an error that names it and its value."""

import re

import pytest
import torch

import hypkern as hk
from tests.ops.support import CATALOGUE_OPS, OPS, RETRIEVAL_OPS, inputs, op, points

U, V = torch.full((3, 5), 0.1), torch.full((7, 5), 0.2)
TARGET = torch.tensor([0, 1, 2])
INDEX = TARGET[:, None]

# The call, then the argument and the value that its message must name.
BAD_CALLS = {
    "widths differ": (lambda: hk.dist(U, U[:, :4]), "y", "4"),
    "a width of one does not broadcast": (lambda: hk.mobius_add(U, U[:, :1]), "y", "1"),
    "rows do not broadcast": (lambda: hk.dist(U, V), "y", "7"),
    "no axis": (lambda: hk.expmap0(torch.tensor(0.5)), "u", ""),
    "integer points": (lambda: hk.logmap0(U.long()), "y", "int64"),
    "complex points": (lambda: hk.dist0(U.cfloat()), "x", "complex64"),
    "not a tensor": (lambda: hk.dist0([0.1, 0.2]), "x", "list"),
    "devices differ": (lambda: hk.dist(U, U.to("meta")), "y", "meta"),
    "matrix does not fit": (lambda: hk.mobius_matvec(V[:, :4], U), "m", "4"),
    "c is NaN": (lambda: hk.dist0(U, c=float("nan")), "c", "nan"),
    "c has no last axis of one": (lambda: hk.dist0(U, c=torch.ones(3)), "c", "3"),
    "c has too many rows": (lambda: hk.dist0(U, c=torch.ones(4, 1)), "c", "4"),
    "c per row on a catalogue": (lambda: hk.poincare_score(U, V, c=torch.ones(3, 1)), "c", "3"),
    "table width differs": (lambda: hk.poincare_score(U, V[:, :4]), "v", "4"),
    "integer table": (lambda: hk.poincare_score(U, V.int()), "v", "int32"),
    "table on another device": (lambda: hk.poincare_cdist(U, V.to("meta")), "v", "meta"),
    "batched table": (lambda: hk.poincare_topk(U, V.expand(2, 7, 5), 2), "v", "2"),
    "unknown score": (lambda: hk.poincare_score(U, V, score="cosine"), "score", "cosine"),
    "unknown coords": (lambda: hk.poincare_score(U, V, coords="klein"), "coords", "klein"),
    "negative scale": (lambda: hk.poincare_topk(U, V, 2, scale=-2.0), "scale", "-2"),
    "zero scale": (lambda: hk.poincare_score(U, V, scale=0.0), "scale", "0"),
    "short bias": (lambda: hk.poincare_score(U, V, bias=torch.ones(6)), "bias", "6"),
    "negative k": (lambda: hk.poincare_topk(U, V, -1), "k", "-1"),
    "short target": (lambda: hk.poincare_cross_entropy(U, V, TARGET[:2]), "target", "2"),
    "float target": (lambda: hk.poincare_rank(U, V, TARGET.float()), "target", "float32"),
    "short index": (lambda: hk.poincare_score_at(U, V, INDEX[:2]), "index", "2"),
    "float index": (lambda: hk.poincare_score_at(U, V, INDEX.float()), "index", "float32"),
    "short exclude": (lambda: hk.poincare_topk(U, V, 2, exclude=INDEX[:2]), "exclude", "2"),
    "mask as exclude": (lambda: hk.poincare_topk(U, V, 2, exclude=INDEX > 0), "exclude", "bool"),
    "unknown reduction": (
        lambda: hk.poincare_cross_entropy(U, V, TARGET, reduction="avg"),
        "reduction",
        "avg",
    ),
    "smoothing above one": (
        lambda: hk.poincare_cross_entropy(U, V, TARGET, label_smoothing=1.5),
        "label_smoothing",
        "1.5",
    ),
}
INDEXED_CALLS = {
    "loss": lambda bad: hk.poincare_cross_entropy(U, V, bad),
    "rank": lambda bad: hk.poincare_rank(U, V, bad),
    "score_at": lambda bad: hk.poincare_score_at(U, V, bad[:, None]),
    "topk exclude": lambda bad: hk.poincare_topk(U, V, 2, exclude=bad[:, None]),
    "rank exclude": lambda bad: hk.poincare_rank(U, V, TARGET, exclude=bad[:, None]),
    "Catalogue.rank": lambda bad: hk.Catalogue(V).rank(U, bad),
    "Catalogue.topk": lambda bad: hk.Catalogue(V).topk(U, 2, exclude=bad[:, None]),
}


def assert_refused(call, argument, value):
    with pytest.raises((TypeError, ValueError)) as caught:
        call()
    assert re.search(rf"\b{argument}\b", str(caught.value))
    assert value in str(caught.value)


@pytest.mark.parametrize("case", BAD_CALLS)
def test_bad_argument(case):
    assert_refused(*BAD_CALLS[case])


@pytest.mark.parametrize("name", [*OPS, *RETRIEVAL_OPS])
def test_negative_float_curvature(name):
    assert_refused(lambda: op(name)(*inputs(name), c=-0.5), "c", "-0.5")


@pytest.mark.parametrize("name", [*CATALOGUE_OPS, *RETRIEVAL_OPS])
def test_a_table_of_the_wrong_width(name):
    assert_refused(lambda: op(name)(points(3, 5), points(7, 9)), "v", "9")


@pytest.mark.parametrize("index", [7, -2, 2**32 + 1])
@pytest.mark.parametrize("case", INDEXED_CALLS)
def test_index_out_of_range(backend, case, index):
    if backend.type != "cpu":
        pytest.skip("a failed assertion on a GPU ends the process's use of it")
    with pytest.raises(IndexError, match=str(index)):
        INDEXED_CALLS[case](torch.tensor([0, index, 1]))
