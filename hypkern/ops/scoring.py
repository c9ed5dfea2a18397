"""The arguments that all catalogue ops share: their checks, shapes and dtypes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hypkern.formulas.radial import KINDS, PROLOGUES, Radial
from hypkern.formulas.rowop import compute_dtype
from hypkern.ops import checks
from hypkern.ops.op import Spec

FIELDS = len(Radial._fields)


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
