"""Formulas on rows, whose annotations say how each argument and result is treated."""

import inspect
import typing
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import torch
from torch import Tensor

from hypkern.formulas.core.rim import (
    MARGINS,
    Point,
    Sum,
    clamp_inside,
    measure_point,
    valid_curvature,
)

Row = Annotated[Tensor, "row"]
"""A vector, `[..., d]`. An argument annotated `Point` is a row that must lie in the ball."""
Inside = Annotated[Tensor | Point | Sum, "inside"]
"""A result that is a point, and so is kept inside the margin."""
Scalar = Annotated[Tensor, "scalar"]
"""A number for each row: an argument is `[..., 1]` or a float, and a result is `[...]`."""
Setting = Annotated[Tensor, "setting"]
"""A scalar argument with no gradient."""
Margin = Annotated[Tensor, "margin"]
"""The rim's margin for the results' dtype. It comes last, and callers do not pass it."""

Role = Literal["point", "row", "inside", "scalar", "setting", "margin"]
# How an operand lies in memory: a row is [..., d], a scalar [..., 1] or a float, a value [...].
Slot = Literal["row", "scalar", "value"]

ROW_FORMULAS: dict[str, "RowFormula"] = {}


def _role(annotation: Any) -> Role:
    return "point" if annotation is Point else annotation.__metadata__[0]


def compute_dtype(dtype: torch.dtype) -> torch.dtype:
    """The dtype of the arithmetic on rows of `dtype`."""
    return torch.float64 if dtype == torch.float64 else torch.float32


def _slot(role: Role, otherwise: Slot) -> Slot:
    return "row" if role in ("point", "row", "inside") else otherwise


class RowKernel:
    """The operands of a formula's forward or backward kernel, as every backend sees them.

    A forward kernel maps the arguments and margins to the results. A backward kernel also takes the
    results' gradients, and gives those of the learnable arguments.
    """

    def __init__(self, formula: "RowFormula", is_backward: bool) -> None:
        self.formula, self.is_backward = formula, is_backward
        self.name = f"{formula.name}_backward" if is_backward else formula.name
        roles = zip(formula.names, formula.roles, strict=True)
        inputs = {name: _slot(role, "scalar") for name, role in roles}
        inputs |= {f"margin{n}": "scalar" for n in range(formula.margin_count)}
        outputs = {f"result{n}": _slot(role, "value") for n, role in enumerate(formula.results)}
        if is_backward:
            learnable = [formula.names[i] for i in formula.learnable]
            inputs |= {f"grad_{name}": slot for name, slot in outputs.items()}
            outputs = {f"grad_{name}": inputs[name] for name in learnable}
        self.names = (*inputs, *outputs)
        self.inputs, self.outputs = tuple(inputs.values()), tuple(outputs.values())
        self.slots = self.inputs + self.outputs

    def groups(self) -> dict[str, list[int]]:
        """The positions of the operands, in the four groups that generated code takes them in."""
        found: dict[str, list[int]] = {
            "row_in": [],
            "scalar_in": [],
            "row_out": [],
            "scalar_out": [],
        }
        for i, slot in enumerate(self.slots):
            direction = "in" if i < len(self.inputs) else "out"
            found[f"{'row' if slot == 'row' else 'scalar'}_{direction}"].append(i)
        return found


class RowFormula:
    """A registered formula; use it as a decorator. An argument named `c` is the curvature.

    Calling it runs the bare formula, so one may be built from others.
    """

    def __init__(
        self, formula: Callable[..., Any], differentiable: bool = True, registered: bool = True
    ) -> None:
        signature = inspect.signature(formula)
        roles = {name: _role(p.annotation) for name, p in signature.parameters.items()}
        returned = signature.return_annotation
        several = typing.get_origin(returned) is tuple
        self.formula, self.differentiable = formula, differentiable
        self.name = formula.__name__
        self.takes_margin = "margin" in roles.values()
        self.names = tuple(name for name, role in roles.items() if role != "margin")
        self.roles = tuple(roles[name] for name in self.names)
        self.results = tuple(map(_role, typing.get_args(returned) if several else [returned]))
        self.rows = tuple(i for i, role in enumerate(self.roles) if role in ("point", "row"))
        self.points = tuple(i for i, role in enumerate(self.roles) if role == "point")
        self.learnable = tuple(i for i, role in enumerate(self.roles) if role != "setting")
        self.curvature = self.names.index("c") if "c" in self.names else None
        self.margin_count = len(self.points) + (self.takes_margin or "inside" in self.results)
        self.forward = RowKernel(self, is_backward=False)
        self.backward = RowKernel(self, is_backward=True)
        if registered:  # or else it is printed only for the backend that asks for it
            ROW_FORMULAS[self.name] = self

    @classmethod
    def without_gradient(cls, formula: Callable[..., Any]) -> "RowFormula":
        """The decorator for a formula that needs no backward kernel."""
        return cls(formula, differentiable=False)

    def __call__(self, *args: Any) -> Any:
        return self.formula(*args)

    def row_dtype(self, args: Sequence[Any]) -> torch.dtype:
        """The promoted dtype of the rows among `args`. Scalars do not promote."""
        dtype = args[self.rows[0]].dtype
        for i in self.rows[1:]:
            dtype = torch.promote_types(dtype, args[i].dtype)
        return dtype

    def result_dtypes(self, dtype: torch.dtype) -> list[torch.dtype]:
        return [compute_dtype(dtype) if role == "scalar" else dtype for role in self.results]

    def margins(self, args: Sequence[Any], dtype: torch.dtype) -> list[float]:
        """The margin of each point among `args`, then that of results in `dtype` if it is used."""
        dtypes = [*(args[i].dtype for i in self.points), dtype]
        return [MARGINS[each] for each in dtypes[: self.margin_count]]

    def complete(self, inputs: Sequence[Any]) -> list[Any]:
        """The formula with the rim's rules around it. `inputs` are the arguments, then margins."""
        args, margins = list(inputs[: len(self.names)]), inputs[len(self.names) :]
        c: Any = None
        if self.curvature is not None:
            c = args[self.curvature] = valid_curvature(args[self.curvature])
        for n, i in enumerate(self.points):
            args[i] = measure_point(args[i], c, margins[n])
        if self.takes_margin:
            args.append(margins[-1])
        found = self.formula(*args)
        results = found if len(self.results) > 1 else (found,)
        return [
            clamp_inside(result, c, margins[-1]) if role == "inside" else result
            for role, result in zip(self.results, results, strict=True)
        ]


def row_kernels() -> list[RowKernel]:
    """Every kernel that the generator prints."""
    return [
        kernel
        for formula in ROW_FORMULAS.values()
        for kernel in (formula.forward, formula.backward)[: 1 + formula.differentiable]
    ]
