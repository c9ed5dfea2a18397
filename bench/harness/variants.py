"""Ways in which a call can differ from the usual one, besides its size and dtype."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

BATCHES = 256

TWISTS = {
    "origin": "norms below 1e-4",
    "rim": "norms from 0.999 to 0.9999",
    "cone": "all points within about 6° of one direction",
    "strided": "every second column of a wider tensor",
    "transposed": "column-major rows",
    "broadcast": "one row for the last argument",
    "batched": f"{BATCHES} separate problems, as in attention",
    "one thread": "every contender on one CPU thread",
    "compiled": "hypkern too is called under `torch.compile`",
}

_POINTS = ("point", "table")
_ROWS = (*_POINTS, "tangent", "queries", "sequences")


def _moved(x: Tensor, twist: str) -> Tensor:
    norms = x.norm(dim=-1, keepdim=True)
    if twist == "origin":
        return x * 1e-4
    if twist == "rim":
        return x * ((1 - 1e-3 * norms) / norms)
    near_axis = x / norms * 0.1 + x.shape[-1] ** -0.5
    return near_axis * (norms / near_axis.norm(dim=-1, keepdim=True))


def twisted(args: list[Any], kinds: Sequence[str], twist: str) -> list[Any]:
    """The arguments of a case with this twist. Some twists change only how the call is made."""
    rows = [i for i, kind in enumerate(kinds) if kind in _ROWS]
    for i in rows:
        x = args[i]
        if twist in ("origin", "rim", "cone") and kinds[i] in _POINTS:
            args[i] = _moved(x, twist)
        elif twist == "strided":
            args[i] = torch.stack([x, x], -1)[..., 0]
        elif twist == "transposed":
            args[i] = x.mT.contiguous().mT
        elif twist == "broadcast" and i == rows[-1] != rows[0] and kinds[i] != "table":
            args[i] = x[:1].clone()
        elif twist == "batched":
            args[i] = x.repeat(BATCHES, 1, 1)
    return args
