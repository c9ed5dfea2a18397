"""The scores of all pairs."""

from collections.abc import Sequence

from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Gradients, Problem, Spec
from hypkern.backends.torch import plain
from hypkern.catalogue.op import (
    CatalogueOp,
    batch_shape,
    check_problem,
    grouped,
    needs_of,
    ungrouped,
    unswept_saved,
    weighted_gradients,
)
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Plan


def _result_shape(problem: Problem) -> tuple[int, ...]:
    u, v = problem.u, problem.v
    leading = u.shape[:-1] if v.ndim == 2 else (*batch_shape(problem), *u.shape[-2:-1])
    return (*leading, v.shape[-2])


class Score(CatalogueOp):
    def check(self, problem: Problem) -> None:
        check_problem(problem, batched=True)

    def specs(self, backend: Backend, problem: Problem) -> list[Spec]:
        return [(_result_shape(problem), problem.dtype), *backend.saved_specs(grouped(problem))]

    def plain(self, problem: Problem) -> Sequence[Tensor]:
        return [plain.logits(grouped(problem)).reshape(_result_shape(problem))]

    def forward(self, plan: Plan, problem: Problem) -> Sequence[Tensor]:
        backend = plan.backend
        out = backend.empty(_result_shape(problem), problem.dtype, problem.u.device)
        problem = grouped(problem)
        saved = backend.scores(problem, out) if out.numel() else unswept_saved(backend, problem)
        return [out, *saved]

    def backward(self, plan: Plan, call: Backward, given: Problem) -> Gradients:
        problem = grouped(given)
        weights = call.grads[0].reshape(problem.shape)
        found = weighted_gradients(plan.backend, problem, call.saved, weights, needs_of(call))
        return ungrouped(found, given)


class Cdist(Score):
    """The negative distance at a scale of −1, which only this op may pass."""

    def check_numbers(self, problem: Problem) -> None:
        checks.curvature(problem.c)


SCORE, CDIST = Score("score"), Cdist("cdist")
