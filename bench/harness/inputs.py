"""Seeded arguments for the ops. Usually directions are uniform, and norms from 0.1 to 0.95."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from reference import SCORES, plain

TOP_K, INDEX_COLUMNS, BATCHES, CLUSTERS = 20, 128, 256, 50
DEGREE, SEQUENCE, QUERIES = 16, 128, 256
"""In the layers: edges per node, positions that attend to each other, and queries of a head."""

VARIANTS = {
    "trained": "the norms, item biases and tangent coordinates of PHGR trained on Amazon Beauty",
    "clustered": f"{CLUSTERS} clusters of directions, with a cosine of about 0.9 within each",
    "collapsed": "norms near 0.5 and a mean cosine of 0.97, as from a text encoder",
    "cone": "all points within about 6° of one direction",
    "origin": "norms below 1e-4",
    "rim": "norms from 0.999 to 0.9999",
    "changing sizes": "one row fewer at each call, down to three quarters of them",
    "strided": "every second column of a wider tensor",
    "transposed": "column-major rows",
    "broadcast": "one row for the last argument",
    "batched": f"{BATCHES} separate problems, as in attention",
    "one thread": "every contender on one CPU thread",
    "compiled": "hypkern too is called under `torch.compile`",
} | {name: f'`score="{name}"`' for name in SCORES if name != "inner"}
"""The ways in which a case can differ from the usual one, besides its size and dtype."""

PER_ROW = ("point", "space", "tangent", "factor", "target", "index")
"""The kinds of argument that hold one entry for each row of a row op or catalogue op."""
# The number of centres that directions gather around, and their distance from a centre.
_GATHERED = {"clustered": (CLUSTERS, 1 / 3), "collapsed": (1, 0.175), "cone": (1, 0.1)}


def make(
    kinds: Sequence[str],
    shape: tuple[int, int, int],
    variant: str,
    in_ball: bool,
    dtype: torch.dtype,
    device: torch.device,
) -> list:
    """One argument of each kind. Trained rows are tangent vectors unless `in_ball`."""
    rows, items, d = shape
    seeded: dict[str, Any] = {"generator": torch.Generator(device).manual_seed(0), "device": device}

    def indices(*shape: int, below: int = items or rows) -> Tensor:
        return torch.randint(below, shape, **seeded)

    def uniform(*shape: int) -> Tensor:
        return torch.rand(shape, **seeded)

    def vectors(count: int, longest: float = 0.95) -> Tensor:
        x = torch.randn(count, d, **seeded)
        return x.mul_((0.1 + (longest - 0.1) * uniform(count, 1)) / x.norm(dim=-1, keepdim=True))

    clusters, spread = _GATHERED.get(variant, (0, 0.0))
    centres = normalize(torch.randn(clusters, d, **seeded))

    def points(
        count: int, trained_mean: float, trained_deviation: float, ball: bool = in_ball
    ) -> Tensor:
        x = vectors(count)
        if not variant:
            return x
        norms, x = x.norm(dim=-1, keepdim=True), normalize(x)
        if clusters:
            x = normalize(centres[indices(count, below=clusters)] + spread * x)
        if variant == "trained":
            norms = trained_mean + trained_deviation * torch.randn(count, 1, **seeded)
            return x * (norms.tanh() if ball else norms)
        moved = {"origin": 1e-4 * norms, "rim": 1 - 1e-3 * norms, "collapsed": 0.5 + norms / 50}
        return x * moved.get(variant, norms)

    def sparse() -> Tensor:
        touched = indices(1, rows // 8 + 1)
        values = vectors(touched.shape[1])
        return torch.sparse_coo_tensor(touched, values, (rows, d), check_invariants=True)

    makers: dict[str, Callable[[], Any]] = {
        "point": lambda: points(rows, 1.0, 0.1),
        "table": lambda: points(items, 0.55, 0.03),
        "space": lambda: plain.to_lorentz(points(rows, 1.0, 0.1, True)),
        "tangent": lambda: vectors(rows, 0.2),
        "factor": lambda: uniform(rows, 1),
        "matrix": lambda: vectors(d),
        "target": lambda: indices(rows),
        "index": lambda: indices(rows, INDEX_COLUMNS),
        "k": lambda: min(TOP_K, items),
        "item bias": lambda: 0.3 * (0.45 * torch.randn(items or rows, **seeded)).exp() - 0.42,
        "weights": lambda: uniform(min(QUERIES, rows), rows),
        "edges": lambda: indices(2, DEGREE * rows),
        "edge weights": lambda: uniform(DEGREE * rows),
        "lookups": lambda: indices(rows),
        "bias": lambda: vectors(1, 0.3)[0],
        "normals": lambda: vectors(d, 0.3),
        "wide matrix": lambda: torch.cat([uniform(d, 1) - 0.5, vectors(d)], 1),
        "offset": lambda: uniform(d) - 0.5,
        "sequences": lambda: vectors(rows).view(-1, math.gcd(rows, SEQUENCE), d),
        "queries": lambda: vectors(QUERIES),
        "labels": lambda: indices(QUERIES),
        "sparse": sparse,
    }
    args = [makers[kind]() for kind in kinds]
    return _laid_out([x.to(dtype) if is_float(x) else x for x in args], kinds, variant)


def is_float(x: object) -> bool:
    return isinstance(x, Tensor) and x.is_floating_point()


def _laid_out(args: list, kinds: Sequence[str], variant: str) -> list:
    wide = ("point", "space", "table", "tangent", "queries", "sequences")
    positions = [i for i, kind in enumerate(kinds) if kind in wide]
    for i in positions:
        x = args[i]
        if variant == "strided":
            args[i] = torch.stack([x, x], -1)[..., 0]
        elif variant == "transposed":
            args[i] = x.mT.contiguous().mT
        elif variant == "broadcast" and i == positions[-1]:
            args[i] = x[:1].clone()
        elif variant == "batched":
            args[i] = x.repeat(BATCHES, 1, 1)
    return args
