"""What is measured: the ops, their preset sizes and their speed goals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch

import reference
from bench.harness import inputs
from bench.harness.inputs import INDEX_COLUMNS, PER_ROW, QUERIES, SEQUENCE

FORWARD, BOTH = "forward", "forward+backward"

STATEFUL = {
    "nearest": ("point", "table", "k"),
    "adam": ("point", "tangent"),
    "sparse_adam": ("point", "sparse"),
    "training": ("point",),
    "training_ball": ("point",),
}
"""The arguments of the jobs that keep state between calls, and so are not in `reference.OPS`."""
GROUPS = {family: list(reference.family(family)) for family in ("rows", "catalogue", "layers")}
GROUPS["catalogue"] += ["nearest"]
GROUPS["layers"] += ["adam", "sparse_adam", "training", "training_ball"]
OPS = [name for names in GROUPS.values() for name in names]

_RETRIEVAL = ("poincare_topk", "poincare_rank", "nearest")
GOALS = dict.fromkeys(OPS, 2.0) | dict.fromkeys(_RETRIEVAL, 8.0)
"""The wanted speed-up over the fastest peer."""
GOALS |= {"poincare_score": 4.0, "poincare_cdist": 4.0, "poincare_cross_entropy": 5.0}
ONE_QUERY_GOAL = 3.0
"""That of `nearest` for one query, where every contender must read the table."""
BOUND_GOAL = 1.3
"""An op within this factor of its lower bound meets its goal, whatever the peers take."""

PRESETS = ("toy", "small", "medium", "large", "serving")
DEFAULT_PRESETS = ("small", "medium", "large")
# The shapes of each preset, in the order above.
_ROWS = ("8x4", "64x64 4096x64", "65536x64", "2097152x16")
_LAYER, _TABLE = ("8x4", "1024x64", "16384x64"), ("8x4", "1024x64", "65536x64")
_MATRIX = ("8x200x4", "64x1000x32", "256x12000x64", "256x100000x64")
_LOSS = ("8x200x4", "256x10000x64", "1024x30000x16 256x100000x64 256x50000x256", "128x2000000x32")
_SIZES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(GROUPS["rows"], _ROWS),
    **dict.fromkeys(GROUPS["catalogue"], _MATRIX),
    **dict.fromkeys(GROUPS["layers"], _LAYER),
    **dict.fromkeys(["embedding", "mobius_relu", "adam", "sparse_adam"], _TABLE),
    **dict.fromkeys(["poincare_topk", "poincare_rank"], (*_LOSS, "1x100000x64 1x2000000x32")),
    "poincare_cross_entropy": _LOSS,
    "poincare_score_at": ("8x200x4", "256x12000x64", "2048x100000x64"),
    "nearest": ("8x200x4", "", "256x100000x64", "", "1x100000x64"),
}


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


@dataclass(frozen=True)
class Case:
    """One op at one size, with the usual inputs or one of `inputs.VARIANTS`."""

    name: str
    shape: Shape
    dtype: torch.dtype = torch.float32
    variant: str = ""

    @property
    def passes(self) -> tuple[str, ...]:
        return (FORWARD,) if self.name in (*_RETRIEVAL, *STATEFUL) else (FORWARD, BOTH)

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that the variant gives a catalogue op."""
        if not self.shape.items or self.name in ("poincare_cdist", "nearest"):
            return {}
        if self.variant == "trained":
            return {"coords": "tangent", "scale": 3.0}
        return {"score": self.variant} if self.variant in reference.SCORES else {}

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kind of each argument. A trained table's bias comes last."""
        usual = STATEFUL.get(self.name) or reference.OPS[self.name].arguments
        return (*usual, "item bias") if "coords" in self.options else usual

    @property
    def has_its_variant(self) -> bool:
        """False where the variant means nothing for the op."""
        if self.variant in reference.SCORES:
            return bool(self.options)
        if self.variant == "broadcast":
            is_row_op = self.name in GROUPS["rows"] and len(self.kinds) > 1
            return self.name == "poincare_attention" or (is_row_op and self.kinds[0] in PER_ROW)
        if self.variant == "batched":
            return self.name in ("poincare_score", "poincare_cdist")
        return self.variant != "changing sizes" or self.name not in (*GROUPS["layers"], "nearest")

    @property
    def pairs(self) -> int:
        """How many pairs of rows the op compares; 0 if it takes each row alone."""
        rows, items, d = self.shape
        others = {"index": INDEX_COLUMNS, "matrix": d, "normals": d, "queries": QUERIES}
        others |= {"weights": min(QUERIES, rows), "sequences": SEQUENCE, "wide matrix": d}
        batches = inputs.BATCHES if self.variant == "batched" else 1
        return batches * rows * next((others[k] for k in self.kinds if k in others), items)

    def inputs(self, device: torch.device) -> list:
        """The op's arguments, which are the same in every run."""
        in_ball = "coords" not in self.options
        return inputs.make(self.kinds, self.shape, self.variant, in_ball, self.dtype, device)

    def with_options(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """An implementation of the op, as a function of `inputs` alone."""
        options = self.options
        if "coords" in options:
            return lambda *args: function(*args[:-1], bias=args[-1], **options)
        return partial(function, **options) if options else function


def select(
    names: list[str], presets: list[str], shapes: list[Shape], dtype: torch.dtype, variant: str = ""
) -> list[Case]:
    """The named ops at those of `shapes` that fit them or, with no shapes, at their presets."""

    def shapes_of(name: str) -> list[Shape]:
        if shapes:
            return [shape for shape in shapes if bool(shape.items) == (name in GROUPS["catalogue"])]
        sizes = dict(zip(PRESETS, _SIZES[name], strict=False))
        return [Shape.parse(text) for preset in presets for text in sizes.get(preset, "").split()]

    found = [Case(name, shape, dtype, variant) for name in names for shape in shapes_of(name)]
    return [case for case in found if case.has_its_variant]
