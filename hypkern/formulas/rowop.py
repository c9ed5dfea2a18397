"""What makes a formula a row op: its annotations say how each argument and result is treated."""

import inspect
import typing
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import torch
from torch import Tensor

from hypkern.formulas.rim import MARGINS, Point, Sum, admit, settle, valid_curvature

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
Operand = Tensor | float

ROW_OPS: dict[str, "RowOp"] = {}


def _role(annotation: Any) -> Role:
    return "point" if annotation is Point else annotation.__metadata__[0]


def compute_dtype(dtype: torch.dtype) -> torch.dtype:
    """The dtype of the arithmetic on rows of `dtype`."""
    return torch.float64 if dtype == torch.float64 else torch.float32


class RowOp:
    """A registered formula; use it as a decorator. Every formula has an argument `c`.

    Calling it runs the bare formula, so one row op may be built from others.
    """

    def __init__(self, formula: Callable[..., Any], differentiable: bool = True) -> None:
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
        self.curvature = self.names.index("c")
        self.margin_count = len(self.points) + (self.takes_margin or "inside" in self.results)
        ROW_OPS[self.name] = self

    @classmethod
    def without_gradient(cls, formula: Callable[..., Any]) -> "RowOp":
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
        c = args[self.curvature] = valid_curvature(args[self.curvature])
        for n, i in enumerate(self.points):
            args[i] = admit(args[i], c, margins[n])
        if self.takes_margin:
            args.append(margins[-1])
        found = self.formula(*args)
        results = found if len(self.results) > 1 else (found,)
        return [
            settle(result, c, margins[-1]) if role == "inside" else result
            for role, result in zip(self.results, results, strict=True)
        ]
