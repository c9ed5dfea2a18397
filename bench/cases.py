"""What is measured: each op's arguments, sizes, floor and speed goal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from bench import floors

TOP_K = 20
INDEX_COLUMNS = 128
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


@dataclass(frozen=True)
class Op:
    """A public op. Its peers are the functions of the same name in `bench.peers`."""

    arguments: tuple[str, ...]
    floor: Callable[..., Tensor] | None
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
OPS = ROW_OPS | {
    "poincare_score": Op(("point", "table"), floors.product, _MATRIX),
    "poincare_cdist": Op(("point", "table"), floors.product, _MATRIX),
    "poincare_score_at": Op(("point", "table", "index"), floors.read_at, _GATHERED),
    "poincare_cross_entropy": Op(("point", "table", "target"), None, _STREAMED, 3.0),
    "poincare_topk": Op(("point", "table", "k"), None, _RETRIEVED, 4.0, (FORWARD,)),
    "poincare_rank": Op(("point", "table", "target"), None, _RETRIEVED, 4.0, (FORWARD,)),
}


@dataclass(frozen=True)
class Case:
    """One op at one size."""

    name: str
    shape: Shape
    dtype: torch.dtype = torch.float32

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
            return torch.randint(items, shape, generator=generator, device=device)

        make: dict[str, Callable[[], object]] = {
            "point": lambda: points(rows),
            "tangent": lambda: points(rows, 0.2),
            "matrix": lambda: points(d),
            "table": lambda: points(items),
            "target": lambda: indices(rows),
            "index": lambda: indices(rows, INDEX_COLUMNS),
            "k": lambda: min(TOP_K, items),
        }
        return [make[kind]() for kind in self.op.arguments]


def select(
    names: list[str], presets: list[str], shapes: list[Shape], dtype: torch.dtype
) -> list[Case]:
    """The named ops at the given shapes that suit them or, with none given, at preset sizes."""

    def shapes_of(name: str) -> list[Shape]:
        if shapes:
            return [shape for shape in shapes if bool(shape.items) != (name in ROW_OPS)]
        return [Shape.parse(text) for p in presets for text in OPS[name].sizes.get(p, "").split()]

    return [Case(name, shape, dtype) for name in names for shape in shapes_of(name)]
