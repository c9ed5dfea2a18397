"""Who runs each case: hypkern, its peers, the Euclidean op, and the op of the lower bound."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import torch
from torch import Tensor

import hypkern
from bench.harness import lower_bounds
from bench.harness.cases import STATEFUL, Case
from bench.harness.inputs import is_float
from bench.peers import chunked, keops, libraries, nearest, training
from reference import OPS, layers
from reference.table import Function

GENERAL_PEERS = ("geoopt", "hypll", "eager", "compiled")
"""Every case has a row for each of these, even if only to say that it lacks the op."""
USUAL_PEERS = (*GENERAL_PEERS, "chunked", "embedding_bag", "faiss")
PEERS = (*USUAL_PEERS, "keops")  # which compiles for each width, and is far behind on a CPU
COMPILED = ("compiled", "chunked", "embedding_bag", "keops")
OURS, PREPARED, EUCLIDEAN, BOUND = "hypkern", "Catalogue", "euclidean", "lower bound"
_MODULES = {"geoopt": "geoopt", "hypll": "hypll", "keops": "pykeops", "faiss": "faiss"}


class Contender(NamedTuple):
    """One way to compute a case. Losses are per row, so that a few rows can be checked."""

    name: str
    function: Function | None
    unavailable_reason: str
    scratch_bytes: int
    """An estimate of the forward pass's peak memory; backward takes up to three times that."""


def _stepper(start: Callable[..., Callable[[], Tensor]]) -> Function:
    """Set up at the first call, and take one step at each. All give the first step's result."""
    state: list[Any] = []

    def call(*args: Tensor) -> Tensor:
        if state:
            state[0]()
        else:
            step = start(*args)
            state.extend([step, step().detach().clone()])
        return state[1]

    return call


def _stateful(case: Case, name: str, like: Tensor, compile_: chunked.Compile) -> Function | None:
    starts: dict[str, Any]
    in_torch: Function
    if case.name == "nearest":
        starts, in_torch = {OURS: nearest.ours}, nearest.in_torch
        starts["faiss"] = nearest.faiss if like.is_cpu and like.dtype == torch.float32 else None
    elif case.name in ("adam", "sparse_adam"):
        adam, in_torch = training.geoopt_adam, training.plain_adam
        starts = {OURS: partial(adam, "hypkern.geoopt"), "geoopt": partial(adam, "geoopt")}
        starts["hypll"] = training.hypll_adam if case.name == "adam" else None
        starts[BOUND] = training.euclidean_adam
    else:
        train, in_torch = training.geoopt_training, training.plain_training
        optimiser = "hypkern.geoopt" if case.name == "training" else "geoopt"
        starts = {OURS: partial(train, "hypkern.geoopt", optimiser)}
        starts |= {"geoopt": partial(train, "geoopt", "geoopt"), BOUND: training.euclidean_training}
    starts |= {"eager": partial(in_torch, lambda f: f), "compiled": partial(in_torch, compile_)}
    return _stepper(starts[name]) if starts.get(name) else None


def _function(case: Case, name: str, args: list, compile_: chunked.Compile) -> Function | None:
    """What the contender has for a case of `reference.OPS`, before the case's options."""
    op = OPS[case.name]
    if name == OURS:
        is_loss = case.name == "poincare_cross_entropy"
        return partial(op.call, reduction="none") if is_loss else op.call
    if name in ("eager", "compiled"):
        return op.plain
    if name in ("geoopt", "hypll"):
        return getattr(libraries, name)(next(filter(is_float, args))).get(case.name)
    if name == "chunked" and {"table", "queries"} & {*case.kinds} and case.variant != "batched":
        library = chunked.library(compile_, len(args[0]), args[1])
        library["head_loss"] = layers.head_loss(library["poincare_cross_entropy"])
        return library.get(case.name)
    if name == "embedding_bag" and case.name == "graph_midpoint":
        return compile_(libraries.graph_midpoint_by_bags)
    if name == "keops" and case.dtype in keops.DTYPES and not case.options:
        return getattr(keops, case.name, None)
    return libraries.EUCLIDEAN.get(case.name) if name == EUCLIDEAN else None


def function_of(case: Case, name: str, args: list) -> Function | None:
    """The contender as a function of the case's inputs `args`, or None if it lacks the op."""
    # One graph, specialised to each shape; sizes become symbolic only where a case changes them.
    dynamic = None if case.variant == "changing sizes" else False
    compile_: Any = partial(torch.compile, fullgraph=True, dynamic=dynamic)
    if case.name in STATEFUL:
        return _stateful(case, name, args[0], compile_)
    if name == BOUND:
        return lower_bounds.moving_the_bytes(case)
    if name == PREPARED and case.name in ("poincare_topk", "poincare_rank"):
        prepare = case.with_options(lambda u, v, _, **options: hypkern.Catalogue(v, **options))
        method = getattr(prepare(*args), case.name.removeprefix("poincare_"))
        return lambda u, v, last, *_: method(u, last)
    if not (function := _function(case, name, args, compile_)):
        return None
    function = case.with_options(function)
    under_compile = name == "compiled" or (name == OURS and case.variant == "compiled")
    return compile_(function) if under_compile else function


def _scratch_bytes(case: Case, name: str) -> int:
    """A few matrices of scores. geoopt and HypLL hold a whole row for each pair."""
    rows, _, d = case.shape
    by_product = "matrix" in case.kinds or ("normals" in case.kinds and name == "hypll")
    row_per_pair = "index" in case.kinds or (name in ("geoopt", "hypll") and not by_product)
    copies = {"geoopt": 3, "hypll": 3, "eager": 5, "compiled": 2, EUCLIDEAN: 2}.get(name, 0)
    return copies * max(case.pairs * (d if row_per_pair else 1), rows * d) * case.dtype.itemsize


def of(case: Case, args: list, wanted: tuple[str, ...]) -> Iterator[Contender]:
    """Those of `wanted` that have this op, and the general peers."""
    for name in wanted:
        absent = name in _MODULES and not find_spec(_MODULES[name])
        function = None if absent and name in GENERAL_PEERS else function_of(case, name, args)
        if function or name in GENERAL_PEERS:
            reason = "not installed" if absent else "" if function else "has no such op"
            yield Contender(name, function, reason, _scratch_bytes(case, name))
