"""Cases that the kernels were not tuned on: odd widths, every dtype and each input variant."""

from dataclasses import replace

import torch

from bench.harness.cases import GROUPS, STATEFUL, Case, Shape
from reference import SCORES

# Each entry is a shape, then a dtype unless it is float32, then perhaps an input variant.
_ROWS = """1x50, 8192x2, 8192x40 bfloat16, 5000x50 strided, 700x1024, 3000x10 float64, 3000x100 rim,
    2000x100 float16, 5000x40 broadcast, 8192x300, 1000x40 compiled, 3000x100 origin,
    8192x50 one thread, 5000x40 transposed, 4096x768 trained, 4096x512 changing sizes"""
_MATRIX = """1x100x10, 8192x100x50, 100x20000x2, 50x50x40 batched, 300x7000x100 bfloat16,
    37x5000x1024, 200x9000x50 float64, 200x9000x40 origin, 200x9000x40 cone, 200x9000x50 compiled"""
_REDUCED = """1x100x10, 8192x100x50, 500x40000x2, 8x10000000x10, 300x30000x100 bfloat16,
    37x20000x1024, 200x20000x300 float16, 200x30000x50 float64, 200x30000x40 origin,
    200x30000x40 rim, 200x30000x40 cone, 200x30000x50 one thread, 200x30000x50 strided,
    200x30000x50 compiled"""
_REALISTIC = """256x12000x64 trained, 256x20000x512 clustered, 256x20000x768 collapsed,
    1000x12000x64 changing sizes"""
_SCORES = [f"200x30000x50 {name}" for name in SCORES if name != "inner"]
_REDUCTIONS = ["poincare_cross_entropy", "poincare_topk", "poincare_rank"]

# The ops, their entries, and how many entries each op takes. A peer compiles for every case, so the
# ops of a group take turns through its entries.
_GROUPS = (
    (GROUPS["rows"], _ROWS, 3),
    ([name for name in GROUPS["layers"] if name not in STATEFUL], _ROWS, 1),
    ([name for name in GROUPS["layers"] if name in STATEFUL], "3000x10 float64, 2000x100", 1),
    (["poincare_score", "poincare_cdist"], _MATRIX, 6),
    (["poincare_score_at"], "1x100x10, 8192x5000x2, 500x1000000x100 bfloat16", 3),
    (_REDUCTIONS, _REDUCED, 8),
    (["poincare_score", *_REDUCTIONS], _REALISTIC, 4),
    (["poincare_cross_entropy", "poincare_topk"], ",".join(_SCORES), len(_SCORES)),
    (["nearest"], "1x300000x50, 1000x100000x10, 100x30000x300", 3),
)


def _case(name: str, entries: list[str], turn: int) -> Case:
    shape, *words = entries[turn % len(entries)].split()
    dtype = getattr(torch, words.pop(0)) if words and "float" in words[0] else torch.float32
    case = Case(name, Shape.parse(shape), dtype, " ".join(words))
    return case if case.has_its_variant else replace(case, variant="")


def cases() -> list[Case]:
    """Every op, and every entry, at least once."""
    return [
        _case(name, entries.split(","), n * each + turn)
        for names, entries, each in _GROUPS
        for n, name in enumerate(names)
        for turn in range(each)
    ]
