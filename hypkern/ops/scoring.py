"""What the catalogue ops share: their first arguments, the prologue and its backward pass."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from hypkern.backends import dense
from hypkern.backends.base import Backend
from hypkern.backends.plain import evaluate
from hypkern.backends.problem import Gradients, Needs, Pairs, Side, Softmax
from hypkern.formulas.kernel import KERNELS
from hypkern.formulas.radial import KINDS, PROLOGUES, Radial
from hypkern.formulas.rim import MARGINS
from hypkern.formulas.rowop import compute_dtype
from hypkern.ops import checks
from hypkern.ops.op import Spec, like_argument

FIELDS = len(Radial._fields)

# When a side gets its `Radial` scalars: "now", or in the backend's sweep if it can do that, to be
# "kept" for later or "dropped".
Prologue = Literal["now", "kept", "dropped"]


class Scoring(NamedTuple):
    """The arguments that every catalogue op starts with."""

    u: Tensor
    v: Tensor
    c: Any
    scale: Any
    bias: Tensor | None
    kind: str
    coords: str
    prepared: Tensor | None = None  # the items' `Radial` scalars, if they are known

    @property
    def dtype(self) -> torch.dtype:
        return compute_dtype(self.v.dtype if self.v.dtype == torch.float64 else self.u.dtype)

    @property
    def kind_number(self) -> float:
        return float(KINDS.index(self.kind))

    def check(self, batched: bool = False) -> None:
        u, v, bias = self.u, self.v, self.bias
        checks.floats("u", u)
        checks.floats("v", v, u.device, axes=2)
        if v.ndim > 2 and not batched:
            raise ValueError(f"v must have shape [N, d], got {tuple(v.shape)}")
        checks.same_width(("u", "v"), (u, v))
        checks.scalar("c", self.c, u.device, per_row=False)
        checks.curvature(self.c)
        checks.scalar("scale", self.scale, u.device, per_row=False)
        if not isinstance(self.scale, Tensor) and not 0 < self.scale < math.inf:
            raise ValueError(f"scale must be finite and positive, got {self.scale}")
        checks.one_of("score", self.kind, KINDS)
        checks.one_of("coords", self.coords, PROLOGUES)
        if bias is not None:
            checks.floats("bias", bias, u.device)
            if bias.shape[-1] != v.shape[-2] or bias.ndim >= v.ndim:
                raise ValueError(
                    f"bias must have one value for each row of v {tuple(v.shape)}, "
                    f"got shape {tuple(bias.shape)}"
                )
        self.batch()

    def batch(self) -> list[int]:
        """The batch axes over which both sides vary. One table for all queries has none."""
        if self.v.ndim == 2:
            return []
        given = (self.u, self.v) if self.bias is None else (self.u, self.v, self.bias)
        return checks.broadcast(("u", "v", "bias")[: len(given)], given, (2, 2, 1)[: len(given)])

    def grouped(self) -> "Scoring":
        """These arguments with the shapes and dtypes of `Pairs`."""
        u, v, c, scale, bias = self[:5]
        n, d = v.shape[-2:]
        if v.ndim == 2:
            groups, v = 1, v.unsqueeze(0)
            u = u.unsqueeze(0) if u.ndim == 2 else u.reshape(1, math.prod(u.shape[:-1]), d)
        else:
            batch = self.batch()
            groups, queries = math.prod(batch), u.shape[-2] if u.ndim > 1 else 1
            u = u.expand(*batch, queries, d).reshape(groups, queries, d)
            v = v.expand(*batch, n, d).reshape(groups, n, d)
            bias = None if bias is None else bias.expand(*batch, n)
        if bias is not None:
            bias = bias.reshape(groups, n).to(self.dtype).contiguous()
        c = c if type(c) is float else self._number(c)
        scale = scale if type(scale) is float else self._number(scale)
        # In flat space D is the projected product, which needs no logarithm and has no close pairs.
        flat = type(c) is float and c == 0 and self.kind == "inner"
        return Scoring(u, v, c, scale, bias, "projected" if flat else self.kind, *self[6:])

    def _number(self, x: Any) -> Tensor | float:
        return x.reshape(()).to(self.u.device, self.dtype) if isinstance(x, Tensor) else float(x)

    def radial_specs(self) -> list[Spec]:
        """The specs of the `Radial` scalars of u and, unless they were given, of v."""
        groups = math.prod(self.batch())
        if self.v.ndim == 2:
            queries = math.prod(self.u.shape[:-1])
        else:
            queries = self.u.shape[-2] if self.u.ndim > 1 else 1
        counts = [queries] if self.prepared is not None else [queries, self.v.shape[-2]]
        return [((FIELDS, groups, n), self.dtype) for n in counts]


_SHARED = len(Scoring._fields)


def split(args: Sequence[Any]) -> tuple[Any, ...]:
    """An op's arguments as a `Scoring` and then the rest."""
    return Scoring._make(args[:_SHARED]), *args[_SHARED:]


def _prologue_inputs(rows: Tensor, grouped: Scoring, dtype: torch.dtype) -> tuple[Any, ...]:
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
    inputs = _prologue_inputs(rows, grouped, dtype)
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


class Totals(NamedTuple):
    """The gradients of the grouped u, v, c, scale and bias, or None where they are not needed."""

    u: Tensor | None
    v: Tensor | None
    c: Tensor | None
    scale: Tensor | None
    bias: Tensor | None

    @staticmethod
    def zeros(backend: Backend, grouped: Scoring, needs: Needs) -> "Totals":
        u, v = grouped.u, grouped.v
        shapes = (u.shape, v.shape, (), (), v.shape[:2])
        return Totals(
            *(
                backend.empty(shape, grouped.dtype, u.device).zero_() if need else None
                for shape, need in zip(shapes, needs, strict=True)
            )
        )

    def for_arguments(self, args: Sequence[Any]) -> list[Tensor | None]:
        """One gradient for each of an op's arguments, in its shape and dtype."""
        batch = split(args)[0].batch()
        found: list[Tensor | None] = [None] * len(args)
        for i, grad in enumerate(self):
            if grad is not None:
                if grad.ndim:
                    grad = grad.view(*batch, *grad.shape[1:]) if batch else grad.view_as(args[i])
                found[i] = like_argument(grad, args[i])
        return found


def through_prologue(backend: Backend, grouped: Scoring, found: Gradients, needs: Needs) -> Totals:
    """Add the gradients of the `Radial` scalars to those of the rows, in place, and of c."""
    kernel = KERNELS[PROLOGUES[grouped.coords].name, True]
    c = found.c if needs.c else None
    sides = (
        (grouped.u, found.u, found.u_radial, needs.u),
        (grouped.v, found.v, found.v_radial, needs.v),
    )
    for rows, grad, radial_grad, need in sides:
        if radial_grad is None or not (need or needs.c):
            continue
        shape = rows.shape[:2]
        per_row = radial_grad.new_empty((*shape, 1)) if needs.c else None
        incoming = grad if need else radial_grad.new_zeros(()).expand(rows.shape)
        outputs = (grad if need else None, per_row)
        inputs = _prologue_inputs(rows, grouped, radial_grad.dtype)
        operands = (*inputs, incoming, *radial_grad.unbind(), *outputs)
        backend.launch(kernel, operands, shape, deciding=(*inputs, float(need), float(needs.c)))
        if c is not None and per_row is not None:
            c = c + per_row.sum()
    totals = (found.u, found.v, c, found.scale, found.bias)
    return Totals(*(grad if need else None for grad, need in zip(totals, needs, strict=True)))


def pull_back(backend: Backend, pairs: Pairs, weights: Tensor | Softmax, needs: Needs) -> Totals:
    """The gradients of Σ weights · logits."""
    grouped = grouped_of(pairs)
    if 0 in pairs.shape:
        return Totals.zeros(backend, grouped, needs)
    return through_prologue(backend, grouped, backend.gradients(pairs, weights, needs), needs)
