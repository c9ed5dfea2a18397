"""Runs a row kernel by evaluating its formula, a chunk of rows at a time."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from hypkern.backends.layout import leading_shape
from hypkern.backends.torch.plain import as_tensor, evaluate
from hypkern.formulas.core.row_formula import RowKernel, compute_dtype

_CHUNK = 1 << 18  # elements of an operand that are worked on at once


class FixedSumOrder(TorchFunctionMode):
    """Sums rows by halving. torch's own order depends on how many rows there are, and where."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is not Tensor.sum:
            return function(*args, **(kwargs or {}))
        d = args[0].shape[-1]
        row = torch.nn.functional.pad(args[0], (0, (1 << max(d - 1, 0).bit_length()) - d))
        while row.shape[-1] > 1:
            row = torch.add(*row.chunk(2, -1))
        return row


def _results(kernel: RowKernel, inputs: list[Any], shape: Sequence[int]) -> Sequence[Tensor]:
    formula = kernel.formula
    if not kernel.is_backward:
        return evaluate(formula, inputs)
    own = len(formula.forward.inputs)
    like = inputs[formula.rows[0]].to(compute_dtype(formula.row_dtype(inputs)))

    def forward(*learnable: Tensor) -> list[Tensor]:
        replaced = dict(zip(formula.learnable, learnable, strict=True))
        return evaluate(formula, [replaced.get(i, x) for i, x in enumerate(inputs[:own])])

    tensors = (as_tensor(inputs[i], like) for i in formula.learnable)
    found, vjp, *_ = torch.func.vjp(
        forward, *(x.expand(*shape, *x.shape[-1:] or (1,)) for x in tensors)
    )
    return vjp([as_tensor(g, x).expand_as(x) for g, x in zip(inputs[own:], found, strict=True)])


def run(
    kernel: RowKernel,
    gathered: Sequence[str],
    operands: Sequence[Any],
    shape: Sequence[int],
    index: Any,
) -> None:
    """A `Launch`, once the first two arguments are bound."""

    def part(i: int, x: Any, chunk: Any) -> Any:
        if kernel.names[i] in gathered:
            return x[index[chunk]]
        leading = leading_shape(x, kernel.slots[i]) if isinstance(x, Tensor) else ()
        return x[chunk] if leading and len(leading) == len(shape) and leading[0] > 1 else x

    width = math.prod(shape[1:]) * max(operands[kernel.formula.rows[0]].shape[-1], 16)
    step, count = max(_CHUNK // max(width, 1), 1), len(kernel.inputs)
    for start in range(0, shape[0] if shape else 1, step):
        chunk = slice(start, start + step) if shape else ...
        parts = [part(i, x, chunk) for i, x in enumerate(operands)]
        chunk_shape = (min(step, shape[0] - start), *shape[1:]) if shape else ()
        with FixedSumOrder():
            results = _results(kernel, parts[:count], chunk_shape)
        for i, (out, found) in enumerate(zip(parts[count:], results, strict=True), count):
            if kernel.names[i] in gathered:
                operands[i][index[chunk]] = found.to(out.dtype)
            elif out is not None:
                out.copy_(found)
