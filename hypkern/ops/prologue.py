"""From a catalogue op's arguments to a backend's problem, with each row's `Radial` scalars."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from hypkern.backends import dense
from hypkern.backends.base import Backend
from hypkern.backends.plain import evaluate
from hypkern.backends.problem import Pairs, Side
from hypkern.formulas.kernel import KERNELS
from hypkern.formulas.radial import PROLOGUES
from hypkern.formulas.rim import MARGINS
from hypkern.ops.scoring import FIELDS, Scoring

# When a side gets its `Radial` scalars: "now", or in the backend's sweep if it can do that, to be
# "kept" for later or "dropped".
Prologue = Literal["now", "kept", "dropped"]


def prologue_inputs(rows: Tensor, grouped: Scoring, dtype: torch.dtype) -> tuple[Any, ...]:
    margins = (MARGINS[rows.dtype],) * PROLOGUES[grouped.coords].margin_count
    # The narrower side of a float64 problem needs its scalars in float64 too.
    rows = rows.double() if dtype == torch.float64 else rows
    return rows, grouped.c, grouped.kind_number, *margins


def radial(
    backend: Backend | None, rows: Tensor, grouped: Scoring, index: Tensor | None = None
) -> Tensor:
    """[5, G, n] `Radial` scalars of `rows`. With no backend, in plain PyTorch.

    With a backend and a contiguous `index` [G, n], they are those of `rows[index]`.
    """
    prologue, dtype = PROLOGUES[grouped.coords], grouped.dtype
    inputs = prologue_inputs(rows, grouped, dtype)
    if backend is None:
        return torch.stack(evaluate(prologue, inputs)[1:])
    shape, gathered = (rows.shape[:2], ()) if index is None else (index.shape, (0,))
    out = backend.empty((FIELDS, *shape), dtype, rows.device)
    kernel = KERNELS[prologue.name, False]
    backend.launch(kernel, (*inputs, None, *out.unbind()), shape, index, gathered, inputs)
    return out


def pairs_of(
    backend: Backend | None,
    scoring: Scoring,
    saved: Sequence[Tensor] = (),
    prologues: tuple[Prologue, Prologue] = ("now", "now"),
) -> Pairs:
    """The problem that `scoring` poses. `saved` is what `radials_of` gave for it before."""
    x = scoring.grouped()
    u = _side(backend, x, x.u, saved[0] if saved else None, prologues[0])
    v = _side(backend, x, x.v, saved[1] if len(saved) > 1 else x.prepared, prologues[1])
    return Pairs(u, v, x.c, x.scale, x.bias, x.kind, x.coords)


def _side(
    backend: Backend | None, grouped: Scoring, rows: Tensor, known: Tensor | None, when: Prologue
) -> Side:
    if known is not None:
        return Side(rows, known)
    swept = grouped.u.numel() and grouped.v.numel()
    if when == "now" or backend is None or not (backend.fuses_prologue and swept):
        return Side(rows, radial(backend, rows, grouped))
    groups, count, _ = rows.shape
    shape = (FIELDS, groups, count if when == "kept" else 0)
    return Side(rows, backend.empty(shape, grouped.dtype, rows.device), True)


def grouped_of(pairs: Pairs) -> Scoring:
    return Scoring(pairs.u.rows, pairs.v.rows, *pairs[2:])


def radials_of(pairs: Pairs, scoring: Scoring) -> list[Tensor]:
    """What a forward pass keeps of the prologue, as `Scoring.radial_specs` describes it."""
    return [pairs.u.radial] if scoring.prepared is not None else [pairs.u.radial, pairs.v.radial]


def plain_logits(scoring: Scoring) -> Tensor:
    """[G, B, N] logits in plain PyTorch."""
    return dense.logits(pairs_of(None, scoring))
