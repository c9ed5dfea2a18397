"""The keyword `exclude`: padded indices, or a sparse CSR matrix whose stored entries are left out.

An op gets it as two dense arguments, `exclude` and `starts`. For a CSR matrix they are its columns
and its row starts, and otherwise `starts` is None.
"""

import contextlib
import math
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.exclusions import Exclusions, owners
from hypkern.backends.ordering import listed
from hypkern.backends.problem import Problem
from hypkern.catalogue.op import as_lists, check_problem
from hypkern.dispatch import checks
from hypkern.torch_private import functorch_is_active, without_functorch


def as_arguments(problem: Problem, exclude: Any) -> tuple[Tensor | None, Tensor | None]:
    """`exclude` and `starts`."""
    if exclude is None or not isinstance(exclude, Tensor) or exclude.layout == torch.strided:
        return exclude, None
    check_problem(problem)
    check_csr(exclude, problem.u, problem.v.shape[0])
    # `torch.func` would try to wrap the matrix, and it cannot wrap a sparse one.
    with without_functorch() if functorch_is_active() else contextlib.nullcontext():
        return exclude.col_indices(), exclude.crow_indices()


def check_csr(exclude: Tensor, u: Tensor, items: int) -> None:
    if exclude.layout != torch.sparse_csr:
        raise TypeError(
            f"exclude must be dense or sparse CSR, got layout {exclude.layout}; "
            "call .to_sparse_csr()"
        )
    shape = (math.prod(u.shape[:-1]), items)
    if exclude.shape != shape:
        raise ValueError(
            f"a sparse exclude must have shape {shape}, a row for each query and a column for "
            f"each item, got {tuple(exclude.shape)}"
        )


def check_exclude(problem: Problem, exclude: Any, starts: Tensor | None) -> None:
    if starts is not None:
        checks.integers("exclude", exclude, problem.u.device)
    elif exclude is not None:
        checks.indices("exclude", exclude, problem.u, listed=True)


def checked_lists(exclude: Tensor | None, items: int) -> Tensor | None:
    """Padded indices as [B, M] int64 that are safe to use, or None if there are none."""
    if exclude is None or not exclude.numel():
        return None
    return checks.in_range("exclude", as_lists(exclude), items, lowest=-1)


def checked_exclusions(
    exclude: Tensor | None, starts: Tensor | None, items: int
) -> Exclusions | None:
    """Either form as entries that are safe to use, or None if there are none."""
    if exclude is None or not exclude.numel():
        return None
    if starts is not None:
        return Exclusions.from_csr(checks.in_range("exclude", exclude, items), starts, items)
    lists = checks.in_range("exclude", as_lists(exclude), items, lowest=-1)
    return Exclusions.from_padded(lists) if items else None


def plain_mask(logits: Tensor, exclude: Tensor | None, starts: Tensor | None) -> Tensor:
    """Which of the [B, N] logits are left out, in plain PyTorch."""
    if exclude is not None and starts is None:
        return listed(as_lists(exclude), logits.shape[1])
    blank = torch.zeros(logits.shape, dtype=torch.bool, device=logits.device)
    if exclude is None or starts is None:
        return blank
    return blank.index_put((owners(starts, len(exclude)), exclude.long()), blank.new_ones(()))
