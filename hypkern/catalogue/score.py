"""The scores of all pairs."""

from collections.abc import Sequence

from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Gradients, Problem, Spec
from hypkern.backends.torch import plain
from hypkern.catalogue import second_order
from hypkern.catalogue.op import (
    CatalogueOp,
    check_problem,
    grouped,
    needs_of,
    query_shape,
    serving,
    ungrouped,
    unswept_saved,
)
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Plan
from hypkern.dispatch.route import apply, is_plain_eager


def _result_shape(problem: Problem) -> tuple[int, ...]:
    return (*query_shape(problem), problem.v.shape[-2])


class Score(CatalogueOp):
    records_backward = True

    def check(self, problem: Problem) -> None:
        check_problem(problem, batched=True)

    def specs(self, backend: Backend, given: Problem) -> list[Spec]:
        problem = grouped(given)
        return [
            (_result_shape(given), given.dtype),
            *serving(backend, problem).saved_specs(problem),
        ]

    def plain(self, problem: Problem) -> Sequence[Tensor]:
        return [plain.logits(grouped(problem)).reshape(_result_shape(problem))]

    def forward(self, plan: Plan, given: Problem) -> Sequence[Tensor]:
        out = plan.backend.empty(_result_shape(given), given.dtype, given.u.device)
        problem = grouped(given)
        backend = serving(plan.backend, problem)
        if not out.numel():
            return [out, *unswept_saved(problem, backend.saved_specs(problem))]
        return [out, *backend.scores(problem, out)]

    def backward(self, plan: Plan, call: Backward, given: Problem) -> Gradients:
        problem, needs = grouped(given), needs_of(call)
        backend, weights = serving(plan.backend, problem), call.grads[0].reshape(*problem.shape)
        found = second_order.gradients(backend, problem, call.saved, weights, needs)
        return ungrouped(found, given)


class Cdist(Score):
    """The negative distance at a scale of −1, which only this op may pass."""

    def check_numbers(self, problem: Problem) -> None:
        checks.curvature(problem.c)


SCORE, CDIST = Score("score"), Cdist("cdist")


def dense_logits(problem: Problem) -> Tensor:
    """The [B, N] logits of a grouped problem of one group, for the plain form of a loss.

    In eager mode they come from `SCORE`, whose second derivative takes little memory.
    """
    if not is_plain_eager():
        return plain.logits(problem)[0]
    c = problem.c
    c = c.unsqueeze(-1) if isinstance(c, Tensor) and problem.per_query else c
    return apply(SCORE, *problem._replace(c=c)).squeeze(0)
