"""What the catalogue ops share: the checks, shapes and gradients of their `Problem`."""

import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Gradients, NeedsGrad, Problem, Spec
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Op, like_argument
from hypkern.formulas.catalogue.kinds import KINDS
from hypkern.formulas.catalogue.prologue import PROLOGUES

_PROBLEM_FIELDS, _LEARNABLE_FIELDS = len(Problem._fields), len(NeedsGrad._fields)


def _check_curvatures(c: Tensor, u: Tensor, coords: str) -> None:
    sizes = zip(c.shape[::-1], u.shape[::-1], strict=False)
    if c.ndim > u.ndim or any(own != 1 and own != wanted for own, wanted in sizes):
        raise ValueError(
            f"c must have one element, or one for each query of u {tuple(u.shape)} in a shape that "
            f"broadcasts to {(*u.shape[:-1], 1)}, got shape {tuple(c.shape)}"
        )
    if coords != "tangent":
        raise ValueError(
            f"c of shape {tuple(c.shape)} gives each query its own curvature, which needs "
            f"coords='tangent', got coords={coords!r}"
        )


def check_problem(problem: Problem, batched: bool = False) -> None:
    """Raise for bad types and shapes. With `batched`, v and the bias may have batch axes."""
    u, v, bias = problem.u, problem.v, problem.bias
    checks.floats("u", u)
    checks.floats("v", v, u.device, axes=2)
    if v.ndim > 2 and not batched:
        raise ValueError(f"v must have shape [N, d], got {tuple(v.shape)}")
    checks.same_width(("u", "v"), (u, v))
    checks.scalar("c", problem.c, u.device, per_row=True)
    checks.scalar("scale", problem.scale, u.device, per_row=False)
    checks.one_of("score", problem.score, KINDS)
    checks.one_of("coords", problem.coords, PROLOGUES)
    if isinstance(problem.c, Tensor) and problem.c.numel() != 1:
        _check_curvatures(problem.c, u, problem.coords)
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


def query_shape(problem: Problem) -> Sequence[int]:
    """The leading shape of the queries, once they are broadcast against batches of items."""
    u = problem.u
    return u.shape[:-1] if problem.v.ndim == 2 else (*batch_shape(problem), *u.shape[-2:-1])


def _scalar(problem: Problem, x: Any) -> Tensor | float:
    return x.reshape(()).to(problem.u.device, problem.dtype) if isinstance(x, Tensor) else float(x)


def grouped(problem: Problem) -> Problem:
    """The problem in the shapes and dtypes that a backend takes."""
    u, v, c, scale, bias, score, coords, *prepared = problem
    n, d = v.shape[-2:]
    curvatures = None
    if type(c) is not float and isinstance(c, Tensor) and c.numel() != 1:
        curvatures = c.expand(*query_shape(problem), 1)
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
    if curvatures is not None:
        c = curvatures.reshape(u.shape[:2]).to(problem.dtype).contiguous()
    elif type(c) is not float:
        c = _scalar(problem, c)
    scale = scale if type(scale) is float else _scalar(problem, scale)
    if type(c) is float and c == 0:
        score = KINDS[score].when_flat or score
    return Problem(u, v, c, scale, bias, score, coords, *prepared)


def serving(backend: Backend, problem: Problem) -> Backend:
    """The backend, or its form for one curvature per query if the grouped problem has that."""
    return backend.per_query if problem.per_query else backend


def shaped_as(result: Tensor, shape: Sequence[int]) -> Tensor:
    """A fresh result in another shape. Autograd must not take an op's output for a view."""
    return (result if result.shape == shape else result.view(shape)).detach()


def as_lists(values: Tensor) -> Tensor:
    """[..., K] as [B, K]."""
    if values.ndim == 2:
        return values
    return values.reshape(math.prod(values.shape[:-1]), values.shape[-1])


def needs_of(call: Backward) -> NeedsGrad:
    return NeedsGrad._make(call.needs[:_LEARNABLE_FIELDS])


def unswept_saved(problem: Problem, specs: Sequence[Spec]) -> list[Tensor]:
    """What stands for the saved tensors of an empty problem, which no backend is given."""
    return [problem.u.new_zeros(shape, dtype=dtype) for shape, dtype in specs]


def ungrouped(gradients: Gradients, problem: Problem) -> Gradients:
    """The gradients of `grouped(problem)`, in the shapes and dtypes of the problem's own fields."""
    batch = batch_shape(problem)

    def restore(grad: Tensor, arg: Any) -> Tensor:
        if not grad.ndim:
            return like_argument(grad, arg)
        if batch:
            return like_argument(grad.view(*batch, *grad.shape[1:]), arg)
        return grad.view_as(arg) if grad.dtype is arg.dtype else grad.view_as(arg).to(arg.dtype)

    u, v, c, scale, bias = gradients
    if c is not None:
        curvature: Any = problem.c
        c = like_argument(c.view(*query_shape(problem), 1) if c.ndim else c, curvature)
    return Gradients(
        None if u is None else restore(u, problem.u),
        None if v is None else restore(v, problem.v),
        c,
        None if scale is None else restore(scale, problem.scale),
        None if bias is None else restore(bias, problem.bias),
    )


class CatalogueOp(Op):
    """An op whose flat arguments start with the fields of a `Problem`, which its methods get."""

    options: Any = None  # a NamedTuple class for the other arguments, if they travel as one

    def unflatten(self, args: Sequence[Any]) -> Sequence[Any]:
        problem, others = Problem._make(args[:_PROBLEM_FIELDS]), args[_PROBLEM_FIELDS:]
        return (problem, self.options._make(others)) if self.options else (problem, *others)

    def check_numbers(self, *args: Any, **kwargs: Any) -> None:
        check_problem_numbers(args[0])
