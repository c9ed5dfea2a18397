"""Row formulas and whole catalogue problems in plain PyTorch, differentiable to any order."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends import radial
from hypkern.backends.problem import Problem
from hypkern.formulas.catalogue import epilogue
from hypkern.formulas.catalogue.exact import RESCORE, rescore_inputs
from hypkern.formulas.catalogue.prologue import PROLOGUES
from hypkern.formulas.catalogue.radial import Radial
from hypkern.formulas.core.row_formula import RowFormula, compute_dtype


def no_autocast(device: torch.device) -> torch.autocast:
    """A block in which products keep their dtype, in the backward pass too."""
    return torch.autocast("cpu" if device.type == "meta" else device.type, enabled=False)


def as_tensor(value: Tensor | float, like: Tensor) -> Tensor:
    """A scalar argument as a tensor with the dtype and device of `like`."""
    if isinstance(value, Tensor):
        return value.to(like.device, like.dtype)
    if torch.compiler.is_compiling():  # a product keeps a changing float out of the graph
        return torch.ones((), dtype=like.dtype, device=like.device) * value
    return torch.full((), value, dtype=like.dtype, device=like.device)


def evaluate(formula: RowFormula, inputs: Sequence[Any]) -> list[Tensor]:
    """A row formula's results in the dtype of the arithmetic, from its arguments and margins."""
    first = formula.rows[0]
    like = inputs[first].to(compute_dtype(formula.row_dtype(inputs)))
    results = formula.complete(
        [like if i == first else as_tensor(x, like) for i, x in enumerate(inputs)]
    )
    return [
        result[..., 0] if role == "scalar" else result
        for role, result in zip(formula.results, results, strict=True)
    ]


def with_terms(problem: Problem) -> Problem:
    """The problem with the `Radial` terms of both sides."""

    def terms(rows: Tensor, known: Tensor | None) -> Tensor:
        if known is not None:
            return known
        inputs = radial.prologue_inputs(problem, rows)
        return torch.stack(evaluate(PROLOGUES[problem.coords], inputs)[1:])

    return problem._replace(
        u_radial=terms(problem.u, problem.u_radial), v_radial=terms(problem.v, problem.v_radial)
    )


class _AnyOverVmap(torch.autograd.Function):
    """A mask, merged over the batch of an enclosing `vmap` so that it has one `nonzero`."""

    @staticmethod
    def forward(mask: Tensor) -> Tensor:
        return mask.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        ctx.mark_non_differentiable(output)

    @staticmethod
    def vmap(info: Any, in_dims: tuple[int], mask: Tensor) -> tuple[Tensor, None]:
        return _AnyOverVmap.apply(mask.any(in_dims[0])), None


def epilogue_arguments(problem: Problem) -> dict[str, Any]:
    """The tensors that `epilogue.logit` takes, shaped to broadcast to [G, B, N]."""
    u_radial, v_radial = radial.known_terms(problem)
    with no_autocast(problem.u.device):
        product = problem.u.to(problem.dtype) @ problem.v.to(problem.dtype).mT
    return {
        "product": product,
        "u": Radial(*u_radial[:, :, :, None]),
        "v": Radial(*v_radial[:, :, None, :]),
        "c": as_tensor(problem.c, product),
        "scale": as_tensor(problem.scale, product),
        "bias": as_tensor(0.0, product) if problem.bias is None else problem.bias[:, None, :],
    }


def exact_logits(problem: Problem, group: Tensor, query: Tensor, item: Tensor) -> Tensor:
    """The logits of some pairs of a problem that has its terms, from their differences."""
    u_radial, v_radial = radial.known_terms(problem)
    inputs = rescore_inputs(
        problem.u[group, query].to(problem.dtype),
        problem.v[group, item].to(problem.dtype),
        u_radial[:, group, query][..., None],
        v_radial[:, group, item][..., None],
        c=problem.c,
        scale=problem.scale,
        bias=0.0 if problem.bias is None else problem.bias[group, item][..., None],
        kind=float(problem.kind.number),
    )
    return evaluate(RESCORE[problem.coords], inputs)[0]


def all_exact_logits(problem: Problem) -> Tensor:
    """[G, B, N] logits, all from differences, so that equal items tie. It holds G·B·N·d floats."""
    group, query, item = (torch.arange(n, device=problem.u.device) for n in problem.shape)
    return exact_logits(with_terms(problem), group[:, None, None], query[:, None], item)


def logits(problem: Problem) -> Tensor:
    """[G, B, N] logits from one matrix product, with the close pairs scored again."""
    if torch.compiler.is_compiling() or problem.u.is_meta:
        return all_exact_logits(problem)  # which pairs are close is not known
    problem = with_terms(problem)
    arguments = epilogue_arguments(problem)
    found = epilogue.logit(problem.kind, general=True, **arguments)
    if not problem.kind.uses_distance:
        return found
    is_close = epilogue.is_close(arguments["product"], arguments["u"], arguments["v"])
    close = _AnyOverVmap.apply(is_close).nonzero(as_tuple=True)
    return found.index_put(close, exact_logits(problem, *close)) if len(close[0]) else found
