"""What top-k and rank share. Products only filter; one exact formula decides every comparison."""

import math
from typing import Any

from torch import Tensor

from hypkern.backends.ordering import without
from hypkern.backends.problem import Problem
from hypkern.backends.torch import plain
from hypkern.catalogue.op import check_problem, grouped, per_query
from hypkern.dispatch import checks


def check_retrieval(problem: Problem, exclude: Any) -> None:
    check_problem(problem)
    if exclude is not None:
        checks.indices("exclude", exclude, problem.u, listed=True)


def detached(problem: Problem) -> Problem:
    """The grouped problem, cut off from autograd. The filter needs scale > 0: others give NaN."""
    problem = Problem._make([x.detach() if isinstance(x, Tensor) else x for x in problem])
    if isinstance(problem.scale, Tensor):
        problem = problem._replace(scale=problem.scale.where(problem.scale > 0, math.nan))
    return grouped(problem)


def checked_exclude(exclude: Tensor | None, items: int) -> Tensor | None:
    """`exclude` as [B, M] int64 that is safe to use, or None if it is empty."""
    if exclude is None or not exclude.numel():
        return None
    return checks.in_range("exclude", per_query(exclude), items, lowest=-1)


def plain_logits(problem: Problem, exclude: Tensor | None) -> tuple[Tensor, Tensor]:
    """The [B, N] exact logits of a `detached` problem, and the same with −inf where excluded."""
    logits = plain.all_exact_logits(problem)[0]
    return logits, without(logits, None if exclude is None else per_query(exclude))
