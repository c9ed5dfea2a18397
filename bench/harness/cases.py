"""What is measured: each op's arguments, sizes, floor and speed goal."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from bench.harness import lower_bounds as floors
from bench.harness.variants import twisted
from bench.peers import steps
from reference import layers as plain

TOP_K = 20
INDEX_COLUMNS = 128
DEGREE, SEQUENCE, QUERIES = 16, 128, 256
"""In the blocks: edges a node, positions that attend to each other, and queries of a head."""
FLOOR_GOAL = 1.3
"""An op within this factor of its floor meets its goal, whatever the peers take."""

FORWARD, BOTH = "forward", "forward+backward"


class Shape(NamedTuple):
    """Rows (or queries), catalogue items (0 for a row op) and width."""

    rows: int
    items: int
    d: int

    def __str__(self) -> str:
        return "x".join(str(n) for n in self if n)

    @classmethod
    def parse(cls, text: str) -> "Shape":
        """Read ROWSxD or ROWSxITEMSxD."""
        rows, *items, d = map(int, text.split("x"))
        (count,) = items or [0]
        return cls(rows, count, d)


Sizes = dict[str, str]
PRESETS = ("toy", "small", "medium", "large", "serving")
DEFAULT_PRESETS = ("small", "medium", "large")

_ROWS: Sizes = {"toy": "8x4", "small": "64x64 4096x64", "medium": "65536x64", "large": "2097152x16"}
_MATRIX: Sizes = {
    "toy": "8x200x4",
    "small": "64x1000x32",
    "medium": "256x12000x64",
    "large": "256x100000x64",
}
_GATHERED: Sizes = {"toy": "8x200x4", "small": "256x12000x64", "medium": "2048x100000x64"}
_STREAMED: Sizes = {
    "toy": "8x200x4",
    "small": "256x10000x64",
    "medium": "1024x30000x16 256x100000x64 256x50000x256",
    "large": "128x2000000x32",
}
_RETRIEVED = _STREAMED | {"serving": "1x100000x64 1x2000000x32"}
_NEAREST: Sizes = {"toy": "8x200x4", "medium": "256x100000x64", "serving": "1x100000x64"}


@dataclass(frozen=True)
class Op:
    """A public op. Its peers are the functions of the same name in `bench.peers`."""

    arguments: tuple[str, ...]
    floor: Callable[..., Any] | None
    """A torch op that moves the same bytes; None where bare matrix products are the floor."""
    sizes: Sizes
    goal: float = 2.0
    """The wanted speed-up over the fastest peer."""
    passes: tuple[str, ...] = (FORWARD, BOTH)


ROW_OPS = {
    "mobius_add": Op(("point", "point"), torch.mul, _ROWS),
    "mobius_matvec": Op(("matrix", "point"), floors.matvec, _ROWS),
    "expmap": Op(("point", "tangent"), torch.mul, _ROWS),
    "logmap": Op(("point", "point"), torch.mul, _ROWS),
    "expmap0": Op(("tangent",), torch.relu, _ROWS),
    "logmap0": Op(("point",), torch.relu, _ROWS),
    "dist": Op(("point", "point"), floors.read_two, _ROWS),
    "dist2": Op(("point", "point"), floors.read_two, _ROWS),
    "dist0": Op(("point",), floors.read_one, _ROWS),
    "poincare_inner": Op(("point", "point"), floors.read_two, _ROWS),
    "project": Op(("point",), torch.relu, _ROWS),
}
_BLOCK: Sizes = {"toy": "8x4", "small": "1024x64", "medium": "65536x64"}
_LAYER: Sizes = {"toy": "8x4", "small": "1024x64", "medium": "16384x64"}
_THREE = ("point", "point", "tangent")
_PLANES = ("point", "normals", "offset")
BLOCKS = {
    "mobius_sub": Op(("point", "point"), torch.mul, _BLOCK),
    "mobius_scalar_mul": Op(("factor", "point"), lambda r, x: x.relu(), _BLOCK),
    "mobius_pointwise_mul": Op(("tangent", "point"), torch.mul, _BLOCK),
    "gyration": Op(_THREE, torch.addcmul, _BLOCK),
    "parallel_transport": Op(_THREE, torch.addcmul, _BLOCK),
    "parallel_transport0": Op(("point", "tangent"), torch.mul, _BLOCK),
    "parallel_transport0back": Op(("point", "tangent"), torch.mul, _BLOCK),
    "egrad2rgrad": Op(("point", "tangent"), torch.mul, _BLOCK),
    "geodesic": Op(("factor", "point", "point"), lambda t, x, y: x * y, _BLOCK),
    "lambda_x": Op(("point",), floors.read_one, _BLOCK),
    "inner": Op(("point", "tangent", "tangent"), floors.read_three, _BLOCK),
    "norm": Op(("point", "tangent"), floors.read_two, _BLOCK),
    "dist2plane": Op(_THREE, floors.read_three, _BLOCK),
    "to_lorentz": Op(("point",), torch.relu, _BLOCK),
    "from_lorentz": Op(("point",), torch.relu, _BLOCK),
    "weighted_midpoint": Op(("point", "weights"), lambda x, w: w @ x, _LAYER),
    "graph_midpoint": Op(("point", "edges", "edge weights"), plain.edge_sum, _LAYER),
    "embedding": Op(("point", "lookups"), lambda x, i: functional.embedding(i, x), _BLOCK),
    "mobius_relu": Op(("point",), torch.relu, _BLOCK),
    "mobius_linear": Op(("point", "matrix", "bias"), functional.linear, _LAYER),
    "poincare_linear": Op(_PLANES, functional.linear, _LAYER),
    "poincare_mlr": Op(_PLANES, functional.linear, _LAYER),
    "poincare_attention": Op(("sequences",) * 3, lambda q, k, v: plain.attend(q @ k.mT, v), _LAYER),
    "head_loss": Op(("queries", "point", "item bias", "labels"), plain.flat_head_loss, _LAYER),
}
# These keep state, so their floors are arguments for `steps.Stepper`. All need geoopt.
STEPS = {
    "adam": Op(("point", "tangent"), steps.torch_adam, _BLOCK, passes=(FORWARD,)),
    "sparse_adam": Op(("point", "sparse"), steps.torch_adam, _BLOCK, passes=(FORWARD,)),
    "training": Op(("point",), steps.flat_training, _LAYER, 3.0, (FORWARD,)),
    "training_ball": Op(("point",), steps.flat_training, _LAYER, 3.0, (FORWARD,)),
}
BLOCKS |= STEPS
OPS = ROW_OPS | {
    "poincare_score": Op(("point", "table"), floors.product, _MATRIX),
    "poincare_cdist": Op(("point", "table"), floors.product, _MATRIX),
    "poincare_score_at": Op(("point", "table", "index"), floors.read_at, _GATHERED),
    "poincare_cross_entropy": Op(("point", "table", "target"), None, _STREAMED, 3.0),
    "poincare_topk": Op(("point", "table", "k"), None, _RETRIEVED, 4.0, (FORWARD,)),
    "poincare_rank": Op(("point", "table", "target"), None, _RETRIEVED, 4.0, (FORWARD,)),
    "nearest": Op(("point", "table", "k"), None, _NEAREST, 4.0, (FORWARD,)),
}
OPS |= BLOCKS


@dataclass(frozen=True)
class Case:
    """One op at one size."""

    name: str
    shape: Shape
    dtype: torch.dtype = torch.float32
    twist: str = ""
    """One of `bench.harness.variants`, or none."""

    @property
    def op(self) -> Op:
        return OPS[self.name]

    def inputs(self, device: torch.device) -> list:
        """Seeded arguments: directions uniform, norms uniform from 0.1 to 0.95."""
        rows, items, d = self.shape
        generator = torch.Generator(device).manual_seed(0)

        def points(count: int, radius: float = 0.95) -> Tensor:
            x = torch.randn(count, d, generator=generator, device=device)
            norms = x.new_empty(count, 1).uniform_(0.1, radius, generator=generator)
            return x.mul_(norms / x.norm(dim=-1, keepdim=True)).to(self.dtype)

        def indices(*shape: int) -> Tensor:
            return torch.randint(items or rows, shape, generator=generator, device=device)

        def uniform(*shape: int) -> Tensor:
            return torch.rand(shape, generator=generator, device=device).to(self.dtype)

        def sparse() -> Tensor:
            touched = indices(1, rows // 8 + 1)
            values = points(touched.shape[1])
            return torch.sparse_coo_tensor(touched, values, (rows, d), check_invariants=True)

        make: dict[str, Callable[[], object]] = {
            "point": lambda: points(rows),
            "tangent": lambda: points(rows, 0.2),
            "matrix": lambda: points(d),
            "table": lambda: points(items),
            "target": lambda: indices(rows),
            "index": lambda: indices(rows, INDEX_COLUMNS),
            "k": lambda: min(TOP_K, items),
            "factor": lambda: uniform(rows, 1),
            "weights": lambda: uniform(min(QUERIES, rows), rows),
            "edges": lambda: indices(2, DEGREE * rows),
            "edge weights": lambda: uniform(DEGREE * rows),
            "lookups": lambda: indices(rows),
            "bias": lambda: points(1, 0.3)[0],
            "normals": lambda: points(d, 0.3),
            "offset": lambda: uniform(d) - 0.5,
            "sequences": lambda: points(rows).view(-1, math.gcd(rows, SEQUENCE), d),
            "queries": lambda: points(QUERIES),
            "item bias": lambda: uniform(rows),
            "labels": lambda: indices(QUERIES),
            "sparse": sparse,
        }
        kinds = self.op.arguments
        return twisted([make[kind]() for kind in kinds], kinds, self.twist)


def select(
    names: list[str], presets: list[str], shapes: list[Shape], dtype: torch.dtype, twist: str = ""
) -> list[Case]:
    """The named ops at the given shapes that suit them or, with none given, at preset sizes."""

    def shapes_of(name: str) -> list[Shape]:
        if shapes:
            return [shape for shape in shapes if bool(shape.items) != (name in ROW_OPS | BLOCKS)]
        return [Shape.parse(text) for p in presets for text in OPS[name].sizes.get(p, "").split()]

    return [Case(name, shape, dtype, twist) for name in names for shape in shapes_of(name)]
