"""Any formula of `hypkern.formulas` as an op: broadcasting, allocation and the backward pass."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend, Runner
from hypkern.backends.plain import evaluate
from hypkern.formulas.kernel import KERNELS
from hypkern.formulas.rowop import RowOp, compute_dtype
from hypkern.ops import checks
from hypkern.ops.op import Forward, Op, Spec, like_argument

_LARGE = 1 << 18  # elements, from which the backend is asked to allocate


def _allocator(backend: Backend, spec: Spec, model: Tensor) -> Callable[[Tensor], Tensor]:
    """The quickest way to allocate `spec`, given a tensor that is like `model`."""
    (shape, dtype), device = spec, model.device
    if math.prod(shape) >= _LARGE:
        return lambda _: backend.empty(shape, dtype, device)
    plain = type(model) in (Tensor, torch.nn.Parameter) and model.is_contiguous()
    if plain and (model.shape, model.dtype) == (tuple(shape), dtype):
        return torch.empty_like
    sizes: Any = shape or [()]  # unpacked, they are parsed faster
    return lambda _: torch.empty(*sizes, dtype=dtype, device=device)


class RowwiseOp(Op):
    """`dtype` is that of the rows that it returns; by default the arguments' promoted dtype."""

    def __init__(self, formula: RowOp, dtype: torch.dtype | None = None) -> None:
        super().__init__(formula.name if dtype is None else f"{formula.name}:{dtype}")
        self.formula, self.dtype, self.visible = formula, dtype, len(formula.results)

    def check(self, *args: Any) -> None:
        formula = self.formula
        device = getattr(args[0], "device", None)
        for i, (name, arg) in enumerate(zip(formula.names, args, strict=True)):
            if i in formula.rows:
                checks.floats(name, arg, device)
            else:
                checks.scalar(name, arg, args[0].device, per_row=True)
        checks.same_width([formula.names[i] for i in formula.rows], [args[i] for i in formula.rows])
        checks.curvature(args[formula.curvature])
        self._shape(args)

    def _shape(self, args: Sequence[Any]) -> list[int]:
        given = [i for i, arg in enumerate(args) if isinstance(arg, Tensor)]
        names = [self.formula.names[i] for i in given]
        return checks.broadcast(names, [args[i] for i in given], [1] * len(given))

    def _dtype(self, args: Sequence[Any]) -> torch.dtype:
        return self.dtype or self.formula.row_dtype(args)

    def _margins(self, args: Sequence[Any]) -> list[float]:
        return self.formula.margins(args, self._dtype(args))

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        shape, d = self._shape(args), args[0].shape[-1]
        dtypes = self.formula.result_dtypes(self._dtype(args))
        return [
            (shape if role == "scalar" else [*shape, d], dtype)
            for role, dtype in zip(self.formula.results, dtypes, strict=True)
        ]

    def plain(self, *args: Any) -> Sequence[Tensor]:
        results = evaluate(self.formula, [*args, *self._margins(args)])
        dtypes = self.formula.result_dtypes(self._dtype(args))
        return [result.to(dtype) for result, dtype in zip(results, dtypes, strict=True)]

    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]:
        return self.bind(backend, args)(*args)

    def _on_device(self, args: Sequence[Any]) -> Callable[[Sequence[Any]], Sequence[Any]] | None:
        """A step that moves CPU scalars to the rows' device, if there are any."""
        device = args[0].device
        if all(x.device == device for x in args if isinstance(x, Tensor)):
            return None
        return lambda args: [x.to(device) if isinstance(x, Tensor) else x for x in args]

    def bind(self, backend: Backend, args: Sequence[Any]) -> Forward:
        kernel, margins = KERNELS[self.formula.name, False], self._margins(args)
        allocators = [_allocator(backend, spec, args[0]) for spec in self.specs(backend, *args)]
        shape, move = self._shape(args), self._on_device(args)
        run: Runner | None = None

        def forward(*args: Any) -> Sequence[Tensor]:
            nonlocal run
            results = [allocate(args[0]) for allocate in allocators]
            operands = (*(move(args) if move else args), *margins, *results)
            if run is None:
                run = backend.prepare(kernel, operands, shape)
            run(operands, None)
            return results

        return forward

    def backward(
        self, backend: Backend, args: Sequence[Any], *rest: Any
    ) -> Sequence[Tensor | None]:
        return self.bind_backward(backend, args)(args, *rest)

    def bind_backward(self, backend: Backend, args: Sequence[Any]) -> Callable[..., Any]:
        return functools.partial(self._backward, backend, {})

    def _backward(
        self,
        backend: Backend,
        prepared: dict[Any, Callable[..., Any]],
        args: Sequence[Any],
        saved: Sequence[Tensor],
        grads: Sequence[Tensor],
        needs: Sequence[bool],
    ) -> Sequence[Tensor | None]:
        # Hooks on saved tensors may hand back other strides than the forward pass saw.
        key = (*needs, *[x.stride() for x in (*args, *grads) if isinstance(x, Tensor)])
        run = prepared.get(key)
        if run is None:
            run = prepared[key] = self._prepare_backward(backend, args, needs)
        return run(args, grads)

    def _prepare_backward(
        self, backend: Backend, args: Sequence[Any], needs: Sequence[bool]
    ) -> Callable[..., Any]:
        formula, shape, move = self.formula, self._shape(args), self._on_device(args)
        kernel, margins = KERNELS[formula.name, True], self._margins(args)
        wide = compute_dtype(formula.row_dtype(args))
        allocators, reduced = [], []
        for i in (i for i in formula.learnable if needs[i]):
            whole = (*shape, args[i].shape[-1] if i in formula.rows else 1)
            direct = args[i].shape == whole
            spec = (whole, args[i].dtype if direct else wide)
            model = i if direct else 0
            allocators.append((i, model, _allocator(backend, spec, args[model])))
            reduced += [] if direct else [i]
        run: Runner | None = None

        def backward(args: Sequence[Any], grads: Sequence[Tensor]) -> Sequence[Tensor | None]:
            nonlocal run
            found: list[Any] = [None] * len(args)
            for i, model, allocate in allocators:
                found[i] = allocate(args[model])
            outputs = [found[i] for i in formula.learnable]
            operands = (*(move(args) if move else args), *margins, *grads, *outputs)
            if run is None:
                run = backend.prepare(kernel, operands, shape)
            run(operands, None)
            for i in reduced:
                found[i] = like_argument(found[i], args[i])
            return found

        return backward
