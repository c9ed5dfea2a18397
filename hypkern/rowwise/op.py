"""The op that runs one row formula, with broadcasting and gradients."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hypkern import plan_cache
from hypkern.backends.base import Backend, Launch
from hypkern.backends.problem import Spec
from hypkern.backends.torch.plain import evaluate
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Forward, Op, Plan, like_argument
from hypkern.formulas.core.row_formula import RowFormula, compute_dtype
from hypkern.torch_private import allocator_like

# Takes an op's arguments and their broadcast leading shape, and gives an uninitialised tensor.
Allocate = Callable[[Sequence[Any], Sequence[int]], Tensor]

_LARGE = 1 << 18  # elements, from which the backend is asked to allocate


def _allocator(backend: Backend, args: Sequence[Any], shape: Sequence[int], spec: Spec) -> Allocate:
    """The quickest way to allocate `spec`, whose shape starts with the leading `shape`."""
    (whole, dtype), device = spec, args[0].device
    last = tuple(whole[len(shape) :])
    for i, x in enumerate(args):
        ordinary = type(x) in (Tensor, torch.nn.Parameter) and x.is_contiguous()
        if ordinary and (x.shape, x.dtype, x.device) == (tuple(whole), dtype, device):
            return lambda args, shape: (
                torch.empty_like(args[i])
                if args[i].numel() < _LARGE
                else backend.empty(args[i].shape, dtype, device)
            )
    return lambda args, shape: backend.empty((*shape, *last), dtype, device)


def _on_one_device(args: Sequence[Any]) -> list[Any]:
    """The arguments with any scalars that lie on the CPU moved to the rows' device."""
    return [x.to(args[0].device) if isinstance(x, Tensor) else x for x in args]


class RowwiseOp(Op):
    """`dtype` is that of the rows that it returns; by default the arguments' promoted dtype."""

    def __init__(self, formula: RowFormula, dtype: torch.dtype | None = None) -> None:
        super().__init__(formula.name if dtype is None else f"{formula.name}:{dtype}")
        self.formula, self.dtype, self.num_outputs = formula, dtype, len(formula.results)

    def check(self, *args: Any) -> None:
        formula = self.formula
        device = getattr(args[0], "device", None)
        for i, (name, arg) in enumerate(zip(formula.names, args, strict=True)):
            if i in formula.rows:
                checks.floats(name, arg, device)
            else:
                checks.scalar(name, arg, args[0].device, per_row=True)
        checks.same_width([formula.names[i] for i in formula.rows], [args[i] for i in formula.rows])
        self.shape(args)

    def check_numbers(self, *args: Any) -> None:
        if self.formula.curvature is not None:
            checks.curvature(args[self.formula.curvature])

    def shape(self, args: Sequence[Any]) -> list[int]:
        """The arguments' broadcast leading shape."""
        given = [i for i, arg in enumerate(args) if isinstance(arg, Tensor)]
        names = [self.formula.names[i] for i in given]
        return checks.broadcast(names, [args[i] for i in given], [1] * len(given))

    def _dtype(self, args: Sequence[Any]) -> torch.dtype:
        return self.dtype or self.formula.row_dtype(args)

    def margins(self, args: Sequence[Any]) -> list[float]:
        return self.formula.margins(args, self._dtype(args))

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        shape, d = self.shape(args), args[0].shape[-1]
        dtypes = self.formula.result_dtypes(self._dtype(args))
        return [
            (shape if role == "scalar" else [*shape, d], dtype)
            for role, dtype in zip(self.formula.results, dtypes, strict=True)
        ]

    def plain(self, *args: Any) -> Sequence[Tensor]:
        results = evaluate(self.formula, [*args, *self.margins(args)])
        dtypes = self.formula.result_dtypes(self._dtype(args))
        return [result.to(dtype) for result, dtype in zip(results, dtypes, strict=True)]

    def plan(self, backend: Backend, args: Sequence[Any]) -> Plan:
        return _RowwisePlan(self, backend, args)


class _BackwardPlan(NamedTuple):
    allocators: dict[int, Allocate]  # for the arguments that need a gradient
    reduced: list[int]  # those that were broadcast, whose gradients must be summed
    launch: Launch | None  # None until the first call has the operands


class _RowwisePlan(Plan):
    """A small call spends most of its time here, so all that can be is worked out beforehand."""

    def __init__(self, op: RowwiseOp, backend: Backend, args: Sequence[Any]) -> None:
        super().__init__(op, backend, args)
        shape, tensors = op.shape(args), {i: args[i] for i in self.tensor_positions}
        self._formula, self._margins = op.formula, op.margins(args)
        self._moves = any(x.device != args[0].device for x in tensors.values())
        # An argument with the whole leading shape, or else one that gives the size of each axis.
        self._widest = next((i for i, x in tensors.items() if list(x.shape[:-1]) == shape), None)
        self._size_sources = [
            next((i, axis) for i, x in tensors.items() if x.ndim >= -axis and x.shape[axis] == size)
            for axis, size in enumerate(shape, -len(shape) - 1)
        ]
        self._allocators = [_allocator(backend, args, shape, x) for x in op.specs(backend, *args)]
        self._launch: Launch | None = None

    def _shape(self, args: Sequence[Any]) -> Sequence[int]:
        if self._widest is not None:
            return args[self._widest].shape[:-1]
        return [args[i].shape[axis] for i, axis in self._size_sources]

    def forward(self, args: Sequence[Any]) -> Sequence[Tensor]:
        if (place := self._formula.curvature) is not None:
            checks.curvature(args[place])
        shape, results = self._shape(args), []
        for allocate in self._allocators:
            results.append(allocate(args, shape))
        operands = [*(_on_one_device(args) if self._moves else args), *self._margins, *results]
        if self._launch is None:
            self._launch = self.backend.prepare(self._formula.forward, operands, shape)
        self._launch(operands, shape, None)
        return results

    def repeater(self, args: Sequence[Any], results: Sequence[Tensor]) -> Forward:
        launch, shape, margins = self._launch, self._shape(args), self._margins
        if launch is None or self._moves or any(x.numel() >= _LARGE for x in results):
            return self.forward
        allocators, place = list(map(allocator_like, results)), self._formula.curvature

        def forward(args: Sequence[Any]) -> Sequence[Tensor]:
            if place is not None:
                checks.curvature(args[place])
            results = [allocate() for allocate in allocators]
            launch([*args, *margins, *results], shape, None)
            return results

        return forward

    def _plan_backward(self, args: Sequence[Any], needs: Sequence[bool]) -> _BackwardPlan:
        formula, shape = self._formula, self._shape(args)
        allocators, reduced = {}, []
        for i in (i for i in formula.learnable if needs[i]):
            whole = (*shape, args[i].shape[-1] if i in formula.rows else 1)
            dtype = args[i].dtype
            if args[i].shape != whole:
                dtype = compute_dtype(formula.row_dtype(args))
                reduced.append(i)
            allocators[i] = _allocator(self.backend, args, shape, (whole, dtype))
        return _BackwardPlan(allocators, reduced, None)

    def backward(self, call: Backward, args: Sequence[Any]) -> list[Tensor | None]:
        # Hooks on saved tensors may hand back other strides than the forward pass saw.
        layouts: list[Any] = [self, *call.needs]
        for x in (*args, *call.grads):
            if type(x) is not float and isinstance(x, Tensor):
                layouts.append(x.is_contiguous() or plan_cache.strided_layout(x))
        key, shape = tuple(layouts), self._shape(args)
        allocators, reduced, launch = plan_cache.find(key) or self._plan_backward(args, call.needs)

        found: list[Any] = [None] * len(args)
        for i, allocate in allocators.items():
            found[i] = allocate(args, shape)
        inputs = _on_one_device(args) if self._moves else args
        outputs = [found[i] for i in self._formula.learnable]
        operands = [*inputs, *self._margins, *call.grads, *outputs]
        if launch is None:
            launch = self.backend.prepare(self._formula.backward, operands, shape)
            plan_cache.keep(key, _BackwardPlan(allocators, reduced, launch))
        launch(operands, shape, None)
        for i in reduced:
            found[i] = like_argument(found[i], args[i])
        return found
