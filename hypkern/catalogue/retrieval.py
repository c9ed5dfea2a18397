"""What top-k and rank share. Products only filter; one exact formula decides every comparison."""

import math
from typing import Any

from torch import Tensor

from hypkern.backends.problem import Problem
from hypkern.backends.torch import plain
from hypkern.catalogue.exclude import check_exclude, plain_mask
from hypkern.catalogue.op import check_problem, grouped
from hypkern.dispatch.op import Plan


def check_retrieval(problem: Problem, exclude: Any, starts: Tensor | None) -> None:
    check_problem(problem)
    check_exclude(problem, exclude, starts)


def detached(problem: Problem, plan: Plan | None = None) -> Problem:
    """The grouped problem, cut off from autograd. The filter needs scale > 0: others give NaN."""
    if plan is None or plan.has_learned:
        problem = Problem._make([x.detach() if isinstance(x, Tensor) else x for x in problem])
    if type(problem.scale) is not float and isinstance(problem.scale, Tensor):
        problem = problem._replace(scale=problem.scale.where(problem.scale > 0, math.nan))
    return grouped(problem)


def plain_logits(
    problem: Problem, exclude: Tensor | None, starts: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The [B, N] exact logits of a `detached` problem, and the same with −inf where excluded."""
    logits = plain.all_exact_logits(problem)[0]
    return logits, logits.masked_fill(plain_mask(logits, exclude, starts), -math.inf)
