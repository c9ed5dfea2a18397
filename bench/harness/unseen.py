"""Cases that the kernels were not tuned on: odd widths, every dtype and each input variant."""

from dataclasses import replace

import torch

from bench.harness.cases import GROUPS, STATEFUL, Case, Shape
from reference import SCORES

# A line is a shape, a dtype and perhaps an input variant.
_ROWS = (
    "1x50 float32",
    "8192x2 float32",
    "8192x40 bfloat16",
    "5000x50 float32 strided",
    "700x1024 float32",
    "3000x10 float64",
    "3000x100 float32 rim",
    "2000x100 float16",
    "5000x40 float32 broadcast",
    "8192x300 float32",
    "1000x40 float32 compiled",
    "3000x100 float32 origin",
    "8192x50 float32 one thread",
    "5000x40 float32 transposed",
    "4096x768 float32 trained",
    "4096x512 float32 changing sizes",
)
_MATRIX = (
    "1x100x10 float32",
    "8192x100x50 float32",
    "100x20000x2 float32",
    "50x50x40 float32 batched",
    "300x7000x100 bfloat16",
    "37x5000x1024 float32",
    "200x9000x50 float64",
    "200x9000x40 float32 origin",
    "200x9000x40 float32 cone",
    "200x9000x50 float32 compiled",
)
_STREAMED = (
    "1x100x10 float32",
    "8192x100x50 float32",
    "500x40000x2 float32",
    "8x10000000x10 float32",
    "300x30000x100 bfloat16",
    "37x20000x1024 float32",
    "200x20000x300 float16",
    "200x30000x50 float64",
    "200x30000x40 float32 origin",
    "200x30000x40 float32 rim",
    "200x30000x40 float32 cone",
    "200x30000x50 float32 one thread",
    "200x30000x50 float32 strided",
    "200x30000x50 float32 compiled",
)
_GATHERED = ("1x100x10 float32", "8192x5000x2 float32", "500x1000000x100 bfloat16")
_NEAREST = ("1x300000x50 float32", "1000x100000x10 float32", "100x30000x300 float32")
_REALISTIC = (
    "256x12000x64 float32 trained",
    "256x20000x512 float32 clustered",
    "256x20000x768 float32 collapsed",
    "1000x12000x64 float32 changing sizes",
)
_SCORES = tuple(f"200x30000x50 float32 {name}" for name in SCORES if name != "inner")
_REDUCTIONS = ["poincare_cross_entropy", "poincare_topk", "poincare_rank"]

# The ops, their lines, and how many lines each op takes. A peer compiles for every case, so the
# ops of a group take turns through its lines.
_GROUPS = (
    (GROUPS["rows"], _ROWS, 3),
    ([name for name in GROUPS["layers"] if name not in STATEFUL], _ROWS, 1),
    (
        [name for name in GROUPS["layers"] if name in STATEFUL],
        ("3000x10 float64", "2000x100 float32"),
        1,
    ),
    (["poincare_score", "poincare_cdist"], _MATRIX, 6),
    (["poincare_score_at"], _GATHERED, 3),
    (_REDUCTIONS, _STREAMED, 8),
    (["poincare_score", *_REDUCTIONS], _REALISTIC, len(_REALISTIC)),
    (["poincare_cross_entropy", "poincare_topk"], _SCORES, len(_SCORES)),
    (["nearest"], _NEAREST, 3),
)


def _case(name: str, line: str) -> Case:
    shape, dtype, *variant = line.split(maxsplit=2)
    case = Case(name, Shape.parse(shape), getattr(torch, dtype), *variant)
    return case if case.has_its_variant else replace(case, variant="")


def cases() -> list[Case]:
    """Every op, and every line, at least once."""
    return [
        _case(name, lines[(n * each + turn) % len(lines)])
        for names, lines, each in _GROUPS
        for n, name in enumerate(names)
        for turn in range(each)
    ]
