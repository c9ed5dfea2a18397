"""Row formulas and whole catalogue problems in plain PyTorch, differentiable to any order."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends import radial
from hypkern.backends.problem import Problem
from hypkern.formulas.catalogue import epilogue
from hypkern.formulas.catalogue.exact import PAIR, RESCORE, rescore_inputs
from hypkern.formulas.catalogue.prologue import PROLOGUES, tangent_terms
from hypkern.formulas.catalogue.radial import Radial
from hypkern.formulas.core.rim import valid_curvature
from hypkern.formulas.core.row_formula import RowFormula, compute_dtype

_WIDE_CLOSE_SHARE = 2.0**-24  # as `epilogue.CLOSE_SHARE`, for float32 rows multiplied in float64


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
    """The problem with the `Radial` terms of both sides, unless they differ for each query."""
    if problem.per_query:
        return problem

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
    rows = problem.u.to(problem.dtype), problem.v.to(problem.dtype)
    with no_autocast(problem.u.device):
        product = rows[0] @ rows[1].mT
    c = as_tensor(problem.c, product)
    if problem.per_query:
        c, kind = valid_curvature(c.unsqueeze(-1)), as_tensor(float(problem.kind.number), product)
        of_u, of_v = (x.square().sum(-1, keepdim=True) for x in rows)
        u, v = tangent_terms(of_u, c, kind), tangent_terms(of_v.mT, c, kind)
    else:
        of_u, of_v = radial.known_terms(problem)
        u, v = Radial(*of_u[:, :, :, None]), Radial(*of_v[:, :, None, :])
    return {
        "product": product,
        "u": u,
        "v": v,
        "c": c,
        "scale": as_tensor(problem.scale, product),
        "bias": as_tensor(0.0, product) if problem.bias is None else problem.bias[:, None, :],
    }


def _separated(problem: Problem, arguments: dict[str, Any]) -> dict[str, Any]:
    """The epilogue's arguments with float32 separations, whose squares are expanded in float64."""
    u, v = arguments["u"], arguments["v"]
    x, y = problem.u.double() * u.factor, problem.v.double() * v.factor.mT
    sizes = x.square().sum(-1, keepdim=True) + y.square().sum(-1).unsqueeze(-2)
    apart = sizes - (2 * x) @ y.mT
    apart = apart.masked_fill(apart < _WIDE_CLOSE_SHARE * sizes, 0).float()

    def constants(values: dict[str, float]) -> dict[str, Tensor]:
        return {name: as_tensor(value, apart) for name, value in values.items()}

    return arguments | {
        "product": epilogue.trusted_separation(apart, u, v),
        "u": u._replace(**constants(epilogue.SEPARATED_QUERY)),
        "v": v._replace(**constants(epilogue.SEPARATED_ITEM)),
    }


def _are_close(arguments: dict[str, Any]) -> Tensor:
    is_close = epilogue.is_close(arguments["product"], arguments["u"], arguments["v"])
    return _AnyOverVmap.apply(is_close)


def _arguments_and_close_pairs(problem: Problem) -> tuple[dict[str, Any], Tensor]:
    """The epilogue's arguments, and the mask of the pairs for which they are not exact enough."""
    arguments = epilogue_arguments(problem)
    close = _are_close(arguments)
    can_widen = problem.dtype == torch.float32 and not (problem.per_query or problem.u.is_mps)
    if can_widen and close.count_nonzero() > epilogue.MANY_CLOSE * close.numel():
        arguments = _separated(problem, arguments)
        close = _are_close(arguments)
    return arguments, close


def exact_logits(problem: Problem, group: Tensor, query: Tensor, item: Tensor) -> Tensor:
    """The logits of some pairs of a problem that has its terms, from their differences."""
    u, v = problem.u[group, query].to(problem.dtype), problem.v[group, item].to(problem.dtype)
    bias = 0.0 if problem.bias is None else problem.bias[group, item][..., None]
    c, kind = problem.c, float(problem.kind.number)
    if isinstance(c, Tensor) and problem.per_query:
        own = c[group, query][..., None]
        return evaluate(PAIR[problem.coords], (u, v, own, problem.scale, bias, kind))[0]
    u_radial, v_radial = radial.known_terms(problem)
    terms = u_radial[:, group, query][..., None], v_radial[:, group, item][..., None]
    inputs = rescore_inputs(u, v, *terms, c=c, scale=problem.scale, bias=bias, kind=kind)
    return evaluate(RESCORE[problem.coords], inputs)[0]


def all_exact_logits(problem: Problem) -> Tensor:
    """[G, B, N] logits, all from differences, so that equal items tie. It holds G·B·N·d floats."""
    group, query, item = (torch.arange(n, device=problem.u.device) for n in problem.shape)
    return exact_logits(with_terms(problem), group[:, None, None], query[:, None], item)


def count_close_pairs(problem: Problem) -> int:
    """How many pairs `logits` scores again."""
    if not problem.kind.uses_distance:
        return 0
    return int(_arguments_and_close_pairs(with_terms(problem))[1].count_nonzero())


def logits(problem: Problem) -> Tensor:
    """[G, B, N] logits from one matrix product, with the close pairs scored again."""
    if torch.compiler.is_compiling() or problem.u.is_meta:
        return all_exact_logits(problem)  # which pairs are close is not known
    problem = with_terms(problem)
    if not problem.kind.uses_distance:
        return epilogue.logit(problem.kind, general=True, **epilogue_arguments(problem))
    arguments, are_close = _arguments_and_close_pairs(problem)
    close = are_close.nonzero(as_tuple=True)
    found = epilogue.logit(problem.kind, general=True, **arguments)
    return found.index_put(close, exact_logits(problem, *close)) if len(close[0]) else found
