"""Who runs each case: hypkern, its peers, and the Euclidean op that it would replace.

Libraries are called through their bare functions, with no manifold object around them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

import hypkern
from bench.harness.cases import BLOCKS, INDEX_COLUMNS, QUERIES, ROW_OPS, SEQUENCE, STEPS, Case
from bench.peers import chunked, keops, libraries, nearest, steps
from reference import plain

Function = Callable[..., Any]
Library = dict[str, Function]

GENERAL_PEERS = ("geoopt", "hypll", "eager", "compiled")
USUAL_PEERS = (*GENERAL_PEERS, "chunked", "faiss")
PEERS = (*USUAL_PEERS, "keops")  # which compiles for each width, and is far behind on a CPU
COMPILED = ("compiled", "chunked", "keops")
MODULES = {"geoopt": "geoopt", "hypll": "hypll", "keops": "pykeops", "faiss": "faiss"}
OURS, PREPARED, EUCLIDEAN, FLOOR = "hypkern", "Catalogue", "euclidean", "floor"


@dataclass(frozen=True)
class Contender:
    """One way to compute a case. Losses are per row, so that a few rows can be checked."""

    name: str
    function: Function | None
    """None where the library is not installed, or lacks the op."""
    scratch_bytes: int = 0
    """An estimate of the forward pass's peak memory; backward takes up to three times that."""


def _over_the_matrix(score: Function) -> Library:
    def loss(u: Tensor, v: Tensor, target: Tensor) -> Tensor:
        return torch.nn.functional.cross_entropy(score(u, v), target, reduction="none")

    def rank(u: Tensor, v: Tensor, target: Tensor) -> Tensor:
        scores = score(u, v)
        return (scores >= scores.gather(1, target[:, None])).sum(-1, dtype=torch.int32)

    return {
        "poincare_cross_entropy": loss,
        "poincare_topk": lambda u, v, k: score(u, v).topk(k),
        "poincare_rank": rank,
    }


def _completed(ops: Library) -> Library:
    """A library's own ops, and those that its users would build from them."""
    dist, dist0, cdist = ops["dist"], ops["dist0"], ops["poincare_cdist"]

    def inner(u: Tensor, v: Tensor) -> Tensor:
        return (dist0(u) ** 2 + dist0(v) ** 2 - dist(u, v) ** 2) / 2

    def score(u: Tensor, v: Tensor) -> Tensor:
        return (dist0(u)[:, None] ** 2 + dist0(v) ** 2 - cdist(u, v) ** 2) / 2

    built: Library = {
        "dist2": lambda x, y: dist(x, y) ** 2,
        "poincare_inner": inner,
        "poincare_score": score,
        "poincare_score_at": lambda u, v, index: inner(u[:, None], v[index]),
    }
    return built | _over_the_matrix(score) | ops


def _bound(module: Any, **curvature: Tensor) -> Library:
    names = (name for name in ROW_OPS if hasattr(module, name))
    return {name: partial(getattr(module, name), **curvature) for name in names}


@cache
def _geoopt(device: torch.device, dtype: torch.dtype) -> Library:
    from geoopt.manifolds.stereographic import math

    ops = _bound(math, k=torch.tensor(-1.0, device=device, dtype=dtype))
    return _completed(ops | {"poincare_cdist": lambda u, v: ops["dist"](u[:, None], v[None])})


@cache
def _hypll(device: torch.device, dtype: torch.dtype) -> Library:
    from hypll.manifolds.poincare_ball.math import diffgeom

    c = torch.tensor(1.0, device=device, dtype=dtype)
    ops = _bound(diffgeom, c=c)
    built: Library = {
        "dist0": lambda x: 2 / c.sqrt() * (c.sqrt() * x.norm(dim=-1)).atanh(),
        "mobius_matvec": lambda m, x: ops["expmap0"](ops["logmap0"](x) @ m.T),
        "poincare_cdist": lambda u, v: diffgeom.cdist(u[None], v[None], c)[0],
    }
    return _completed(ops | built)


_PLAIN: Library = vars(plain) | _over_the_matrix(plain.poincare_score)
_EUCLIDEAN = _over_the_matrix(lambda u, v: u @ v.T)


def ours(name: str) -> Function:
    """hypkern's op with the arguments that `Case.inputs` gives."""
    function = getattr(hypkern, name)
    return partial(function, reduction="none") if name == "poincare_cross_entropy" else function


def _block_contenders(case: Case, like: Tensor, wanted: tuple[str, ...]) -> Iterator[Contender]:
    rows, _, d = case.shape
    # The libraries broadcast these over a third axis.
    third = {"weighted_midpoint": QUERIES, "head_loss": QUERIES, "poincare_attention": SEQUENCE}
    scratch = 3 * rows * d * case.dtype.itemsize * (third | {"poincare_mlr": d}).get(case.name, 1)
    if OURS in wanted:
        yield Contender(OURS, libraries.ours(like)[case.name])
    if FLOOR in wanted and (floor := case.op.floor):
        yield Contender(FLOOR, steps.Stepper(floor) if case.name in STEPS else floor)
    for peer in (name for name in GENERAL_PEERS if name in wanted):
        is_library = peer in ("geoopt", "hypll")
        found = getattr(libraries, peer)(like) if not is_library or find_spec(peer) else {}
        broadcasts = is_library and (peer, case.name) != ("hypll", "poincare_mlr")
        yield Contender(peer, found.get(case.name), scratch if broadcasts else 0)


def _nearest_contenders(table: Tensor, wanted: tuple[str, ...]) -> Iterator[Contender]:
    makers = {OURS: nearest.ours, "eager": nearest.eager, "compiled": nearest.compiled}
    if find_spec("faiss") and table.is_cpu and table.dtype == torch.float32:
        makers["faiss"] = nearest.faiss
    for name in (OURS, *GENERAL_PEERS, "faiss"):
        if name in wanted:
            yield Contender(name, makers[name](table) if name in makers else None)


def contenders(case: Case, args: list, wanted: tuple[str, ...]) -> Iterator[Contender]:
    """Those of `wanted` that have this op."""
    if case.name == "nearest":
        found = _nearest_contenders(args[1], wanted)
    elif case.name in BLOCKS:
        found = _block_contenders(case, args[0], wanted)
    else:
        found = _op_contenders(case, args, wanted)
    for one in found:
        if one.name == OURS and one.function and case.twist == "compiled":
            one = replace(one, function=chunked.compiled(one.function))
        elif one.name in ("geoopt", "hypll", "chunked") and case.twist == "batched":
            one = replace(one, function=None)
        yield one


def _op_contenders(case: Case, args: list, wanted: tuple[str, ...]) -> Iterator[Contender]:
    name, (rows, items, d), device = case.name, case.shape, args[0].device
    if "index" in case.op.arguments:
        matrix = broadcast = rows * INDEX_COLUMNS * d * case.dtype.itemsize
    else:
        matrix = rows * (items or d) * case.dtype.itemsize
        broadcast = matrix * d if items else matrix

    if OURS in wanted:
        yield Contender(OURS, ours(name))
    if PREPARED in wanted and name in ("poincare_topk", "poincare_rank"):
        method = getattr(hypkern.Catalogue(args[1]), name.removeprefix("poincare_"))
        yield Contender(PREPARED, lambda u, v, last: method(u, last))
    if FLOOR in wanted and case.op.floor:
        yield Contender(FLOOR, case.op.floor)
    for peer, load in (("geoopt", _geoopt), ("hypll", _hypll)):
        if peer in wanted:
            function = load(device, case.dtype)[name] if find_spec(peer) else None
            yield Contender(peer, function, 3 * broadcast)
    if "eager" in wanted:
        yield Contender("eager", _PLAIN[name], 5 * matrix)
    if "compiled" in wanted:
        yield Contender("compiled", chunked.compiled(_PLAIN[name]), 2 * matrix)
    if "chunked" in wanted and hasattr(chunked, name):
        yield Contender("chunked", getattr(chunked, name))
    if "keops" in wanted and hasattr(keops, name):
        runs = find_spec("pykeops") and case.dtype in keops.DTYPES
        yield Contender("keops", getattr(keops, name) if runs else None)
    if EUCLIDEAN in wanted and name in _EUCLIDEAN:
        yield Contender(EUCLIDEAN, _EUCLIDEAN[name], 2 * matrix)
