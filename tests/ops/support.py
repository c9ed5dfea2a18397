"""Inputs and comparisons for the ops of `reference.OPS`, for the tests that they all take."""

from itertools import chain, repeat

import pytest
import torch

import hypkern
import reference as references
from reference import dense, family, plain
from reference.accuracy import ALLOWED_ROUNDINGS, roundings

# The kinds of each op's float arguments.
ROW_OPS = {name: entry.arguments for name, entry in family("rows").items()}
RETRIEVAL_OPS = ["poincare_topk", "poincare_rank"]
CATALOGUE_OPS = {
    name: ("point", "table") for name in family("catalogue") if name not in RETRIEVAL_OPS
}
OPS = ROW_OPS | CATALOGUE_OPS

SCORES, COORDS = list(references.SCORES), list(references.COORDS)
# Queries, items and width: no multiple of a likely tile, and widths from 1 to 1,024.
RAGGED = [(1, 1, 2), (1, 4099, 16), (3, 17, 1), (67, 1031, 33), (259, 130, 100), (7, 263, 1024)]
# Every score and every kind of coordinates at least once.
SOME_KINDS = list(zip(SCORES, chain(COORDS, repeat("tangent")), strict=False))
FULL = [torch.float32, torch.float64]
HALF = [torch.bfloat16, torch.float16]
DTYPES = FULL + HALF
TOLERANCE = {torch.float64: 1e-11, torch.float32: 2e-5, torch.float16: 3e-3, torch.bfloat16: 2e-2}


def each_dtype(dtypes=DTYPES):
    return pytest.mark.parametrize("dtype", dtypes, ids=lambda x: str(x).removeprefix("torch."))


def directions(*shape):
    return torch.nn.functional.normalize(torch.randn(*shape, dtype=torch.float64), dim=-1)


def points(*shape, radius=0.8, dtype=torch.float32, device="cpu"):
    """Random rows with norms between a tenth of `radius` and `radius`."""
    norms = radius * (0.1 + 0.9 * torch.rand(*shape[:-1], 1, dtype=torch.float64))
    return (norms * directions(*shape)).to(device, dtype)


def inputs(name, rows=(5,), d=6, items=11, **placement):
    """Ordinary float arguments of an op, inside the ball for c up to 1.3."""
    make = {
        "point": lambda: points(*rows, d, **placement),
        "tangent": lambda: points(*rows, d, radius=0.5, **placement),
        "space": lambda: points(*rows, d, radius=2.5, **placement),
        "factor": lambda: points(*rows, 1, **placement),
        "matrix": lambda: points(4, d, radius=0.7, **placement),
        "table": lambda: points(items, d, **placement),
    }
    return [make[kind]() for kind in OPS.get(name, ("point", "table"))]


def item_indices(u, v, *columns):
    """Indices into `v` for each row of `u`; they depend on the shapes alone."""
    shape = torch.Size((*u.shape[:-1], *columns))
    return (7 * torch.arange(shape.numel(), device=u.device) + 3).view(shape) % max(v.shape[0], 1)


def op(name, library=hypkern):
    """An op as a function of its float arguments alone."""
    is_entered = library is hypkern and name in references.OPS
    function = references.OPS[name].call if is_entered else getattr(library, name)
    if name == "poincare_topk":
        return lambda u, v, **options: function(u, v, 3, **options)[0]
    if name == "poincare_score_at":
        return lambda u, v, **options: function(u, v, item_indices(u, v, 4), **options)
    if name in ("poincare_cross_entropy", "poincare_rank"):
        return lambda u, v, **options: function(u, v, item_indices(u, v), **options)
    return function


def reference(name):
    """The same function as `op(name)`, to be called in float64."""
    return op(name, plain if name in ROW_OPS else dense)


def moved(value, *where):
    """A tensor after `.to(*where)`; index tensors keep their dtype, and other values pass."""
    if not isinstance(value, torch.Tensor):
        return value
    return value.to(*where) if value.is_floating_point() else value.to(where[0])


def uneven_weights(out):
    """An incoming gradient that every dtype holds exactly."""
    return (1.25 + torch.arange(out.numel()) % 5 / 4).view(out.shape).to(out)


def value_and_grads(function, *args, **options):
    """The result under "value", and a fixed weighted sum's gradient for each float tensor."""
    given = dict(enumerate(args)) | options
    leaves = {
        key: x.detach().requires_grad_()
        for key, x in given.items()
        if isinstance(x, torch.Tensor) and x.is_floating_point()
    }
    given |= leaves
    out = function(*(given[i] for i in range(len(args))), **{key: given[key] for key in options})
    weight = uneven_weights(out)
    grads = torch.autograd.grad(out, list(leaves.values()), weight, materialize_grads=True)
    return {"value": out.detach()} | {f"grad {k}": g for k, g in zip(leaves, grads, strict=True)}


def assert_near(got, want, tolerance, what="value"):
    """Compare relative to the largest finite answer; NaN and infinities must match in place."""
    got, want = got.detach().cpu().double(), want.detach().cpu().double()
    finite = want[want.isfinite()].abs()
    size = finite.max().item() if finite.numel() else 0.0
    # A lone number is a sum of larger terms, and an exact zero has no size of its own.
    size = max(size, 1.0) if want.numel() == 1 or size < 1e-12 else size
    torch.testing.assert_close(
        got, want, rtol=0, atol=tolerance * size, equal_nan=True, msg=lambda m: f"{what}: {m}"
    )


def assert_agrees(function, exact, *args, slack=1, **options):
    """The value and every gradient of `function` match those of `exact` in float64."""
    got = value_and_grads(function, *args, **options)
    with hypkern.use_backend("torch"):  # for an `exact` that is made of hypkern's ops
        want = value_and_grads(
            exact,
            *(moved(x, "cpu", torch.float64) for x in args),
            **{key: moved(x, "cpu", torch.float64) for key, x in options.items()},
        )
    coarsest = max(TOLERANCE[x.dtype] for x in got.values())
    for what in want:
        assert not want[what].isnan().any(), f"the reference has no {what} to compare with"
        tolerance = TOLERANCE[got[what].dtype] if what == "value" else coarsest
        if what in ("grad c", "grad scale"):
            tolerance *= 5  # one sum over all pairs, with terms of both signs
        assert_near(got[what], want[what], slack * tolerance, what)
    return got


def assert_matches_reference(name, *args, **options):
    return assert_agrees(op(name), reference(name), *args, **options)


def assert_same_bits(got, want):
    torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True)


def assert_keeps_promise(formula, function, args, c, labels):
    """Values and gradients are within the allowed roundings; `labels` names the rows."""
    broken = [
        f"{what}, {labels[row] if len(errors) == len(labels) else 'all rows'}: {error:.3g}"
        for what, errors in roundings(formula, function, args, c).items()
        for row, error in enumerate(errors.tolist())
        if error > ALLOWED_ROUNDINGS
    ]
    assert not broken, f"errors above {ALLOWED_ROUNDINGS} roundings:\n" + "\n".join(broken)


def curvature(value, like):
    """c as a tensor beside `like`, in at least float32."""
    dtype = torch.promote_types(like.dtype, torch.float32)
    return torch.as_tensor(value, dtype=dtype, device=like.device)


def learned(v, c=0.7):
    """Curvature, scale and bias as tensors that fit the table `v`."""
    bias = curvature(torch.randn(v.shape[-2]), v)
    return {"c": curvature(c, v), "scale": curvature(1.5, v), "bias": bias}


def table_in(coords, *shape, **placement):
    """Random rows that only fit the ball where they have to."""
    return points(*shape, radius=0.93 if coords == "ball" else 4, **placement)


def close_pairs_at_the_rim(device, rows=4, neighbours=9, d=8):
    """Queries of norm 0.999, each with items at hyperbolic distances of about 0.05 to 2."""
    centres = directions(rows, 1, d)
    steps = torch.logspace(-4.3, -2.7, neighbours)[:, None] * directions(rows, neighbours, d)
    items = torch.nn.functional.normalize(centres + steps, dim=-1).flatten(0, 1)
    return [(0.999 * x).to(device, torch.float32) for x in (centres[:, 0], items)]
