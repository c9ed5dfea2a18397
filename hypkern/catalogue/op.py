"""What the catalogue ops share: the checks, shapes and gradients of their `Problem`."""

import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Gradients, NeedsGrad, Problem, SoftmaxWeights
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Op, like_argument
from hypkern.formulas.catalogue.kinds import KINDS
from hypkern.formulas.catalogue.prologue import PROLOGUES

_PROBLEM_FIELDS, _LEARNABLE_FIELDS = len(Problem._fields), len(NeedsGrad._fields)


def check_problem(problem: Problem, batched: bool = False) -> None:
    """Raise for bad types and shapes. With `batched`, v and the bias may have batch axes."""
    u, v, bias = problem.u, problem.v, problem.bias
    checks.floats("u", u)
    checks.floats("v", v, u.device, axes=2)
    if v.ndim > 2 and not batched:
        raise ValueError(f"v must have shape [N, d], got {tuple(v.shape)}")
    checks.same_width(("u", "v"), (u, v))
    checks.scalar("c", problem.c, u.device, per_row=False)
    checks.scalar("scale", problem.scale, u.device, per_row=False)
    checks.one_of("score", problem.score, KINDS)
    checks.one_of("coords", problem.coords, PROLOGUES)
    if bias is not None:
        checks.floats("bias", bias, u.device)
        if bias.shape[-1] != v.shape[-2] or bias.ndim >= v.ndim:
            raise ValueError(
                f"bias must have one value for each row of v {tuple(v.shape)}, "
                f"got shape {tuple(bias.shape)}"
            )
    batch_shape(problem)


def check_problem_numbers(problem: Problem) -> None:
    checks.curvature(problem.c)
    scale = problem.scale
    if (type(scale) is float or not isinstance(scale, Tensor)) and not 0 < scale < math.inf:
        raise ValueError(f"scale must be finite and positive, got {scale}")


def batch_shape(problem: Problem) -> list[int]:
    """The batch axes over which both sides vary. One table for all queries has none."""
    u, v, bias = problem.u, problem.v, problem.bias
    if v.ndim == 2:
        return []
    if bias is None:
        return checks.broadcast(("u", "v"), (u, v), (2, 2))
    return checks.broadcast(("u", "v", "bias"), (u, v, bias), (2, 2, 1))


def _scalar(problem: Problem, x: Any) -> Tensor | float:
    return x.reshape(()).to(problem.u.device, problem.dtype) if isinstance(x, Tensor) else float(x)


def grouped(problem: Problem) -> Problem:
    """The problem in the shapes and dtypes that a backend takes."""
    u, v, c, scale, bias, score, coords, *prepared = problem
    n, d = v.shape[-2:]
    if v.ndim == 2:
        groups, v = 1, v.unsqueeze(0)
        u = u.unsqueeze(0) if u.ndim == 2 else u.reshape(1, math.prod(u.shape[:-1]), d)
    else:
        batch = batch_shape(problem)
        groups, queries = math.prod(batch), u.shape[-2] if u.ndim > 1 else 1
        u = u.expand(*batch, queries, d).reshape(groups, queries, d)
        v = v.expand(*batch, n, d).reshape(groups, n, d)
        bias = None if bias is None else bias.expand(*batch, n)
    if bias is not None:
        bias = bias.reshape(groups, n).to(problem.dtype).contiguous()
    c = c if type(c) is float else _scalar(problem, c)
    scale = scale if type(scale) is float else _scalar(problem, scale)
    if type(c) is float and c == 0:
        score = KINDS[score].when_flat or score
    return Problem(u, v, c, scale, bias, score, coords, *prepared)


def per_query(values: Tensor) -> Tensor:
    """[..., K] as [B, K]."""
    return values.reshape(math.prod(values.shape[:-1]), values.shape[-1])


def needs_of(call: Backward) -> NeedsGrad:
    return NeedsGrad._make(call.needs[:_LEARNABLE_FIELDS])


def unswept_saved(
    backend: Backend, problem: Problem, softmax_backward: bool = False
) -> list[Tensor]:
    """What stands for the saved tensors of an empty problem, which no backend is given."""
    specs = backend.saved_specs(problem, softmax_backward)
    return [problem.u.new_zeros(shape, dtype=dtype) for shape, dtype in specs]


def zero_gradients(backend: Backend, problem: Problem, needs: NeedsGrad) -> Gradients:
    u, v = problem.u, problem.v
    shapes = (u.shape, v.shape, (), (), v.shape[:2])
    return Gradients._make(
        backend.empty(shape, problem.dtype, u.device).zero_() if need else None
        for shape, need in zip(shapes, needs, strict=True)
    )


def weighted_gradients(
    backend: Backend,
    problem: Problem,
    saved: Sequence[Tensor],
    weights: Tensor | SoftmaxWeights,
    needs: NeedsGrad,
) -> Gradients:
    """`Backend.gradients`, for an empty problem too."""
    if 0 in problem.shape:
        return zero_gradients(backend, problem, needs)
    return backend.gradients(problem, saved, weights, needs)


def ungrouped(gradients: Gradients, problem: Problem) -> Gradients:
    """The gradients of `grouped(problem)`, in the shapes and dtypes of the problem's own fields."""
    batch = batch_shape(problem)

    def restore(grad: Tensor | None, arg: Any) -> Tensor | None:
        if grad is not None and grad.ndim:
            grad = grad.view(*batch, *grad.shape[1:]) if batch else grad.view_as(arg)
        return None if grad is None else like_argument(grad, arg)

    return Gradients._make(map(restore, gradients, problem))


class CatalogueOp(Op):
    """An op whose flat arguments start with the fields of a `Problem`, which its methods get."""

    def unflatten(self, args: Sequence[Any]) -> Sequence[Any]:
        return Problem._make(args[:_PROBLEM_FIELDS]), *args[_PROBLEM_FIELDS:]

    def check_numbers(self, *args: Any, **kwargs: Any) -> None:
        check_problem_numbers(args[0])
