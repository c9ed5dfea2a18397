"""The midpoints and layers. The hyperplanes are Shimizu et al.'s, Hyperbolic Neural Networks++."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor

import hypkern
from hypkern.nn import functional
from reference import catalogue, rows
from reference.arithmetic import Number, Row, asinh, dot, length, relu, sinh, times
from reference.table import OPS, Function, Library, Op, entry

layer = partial(entry, family="layers")


def midpoint_of_sums(total: Tensor, height: Tensor, c: Number = 1.0) -> Tensor:
    """½ ⊗ (total / height), for the weighted sums of λx and of λ − 1."""
    square = height * height - times(c, dot(total, total))
    return total * (1 / (height + square.clamp_min(1e-15).sqrt()))


def _plain_midpoint(x: Tensor, weights: Tensor, c: Number) -> Tensor:
    factor = rows.lambda_x(x, c)
    return midpoint_of_sums(weights @ (factor * x), weights @ (factor - 1), c)


@layer("point", "weights", returns="point", ranks=(2, 1), plain=_plain_midpoint)
def weighted_midpoint(x: Row, weights: Row, c: Number) -> Row:
    factors = np.array([rows.lambda_x(row, c) for row in x])
    return rows.mobius_scalar_mul(0.5, (weights * factors) @ x / (weights @ (factors - 1)), c)


@layer("point", returns="point", plain=lambda x, c: rows.mobius_version(x.relu(), x, c))
def mobius_relu(x: Row, c: Number) -> Row:
    return rows.expmap0(relu(rows.logmap0(x, c)), c)


@layer("point", "matrix", "bias", returns="point", ranks=(1, 2, 1))
def mobius_linear(x: Row, weight: Row, bias: Row, c: Number) -> Row:
    return rows.project(rows.mobius_add(rows.mobius_matvec(weight, x, c), bias, c), c)


def _plain_mlr(x: Tensor, weight: Tensor, offset: Tensor, c: Number) -> Tensor:
    size, angle = length(weight), 2 * c**0.5 * offset
    normals = weight * (times(c**0.5, angle.cosh())[:, None] / size)
    # As an operand of the product, the sinh is taken once; else a compiler repeats it for each row.
    shift = angle.sinh()
    products = torch.addmm(shift, x, normals.T, beta=-1)
    return 2 / c**0.5 * size.T * asinh(rows.lambda_x(x, c) * products + shift)


@layer("point", "normals", "offset", returns="vector", ranks=(1, 2, 1), plain=_plain_mlr)
def poincare_mlr(x: Row, weight: Row, offset: Row, c: Number) -> Row:
    def logit(z: Row, r: Number) -> Number:
        return 2 * length(z) * rows.signed_dist2plane(x, rows.expmap0(z * (r / length(z)), c), z, c)

    return np.array([logit(z, r) for z, r in zip(weight, offset, strict=True)])


@layer("point", "normals", "offset", returns="point", ranks=(1, 2, 1))
def poincare_linear(x: Row, weight: Row, offset: Row, c: Number) -> Row:
    logits = poincare_mlr(x, weight, offset, c)
    return rows.from_lorentz(times(c**-0.5, sinh(times(c**0.5, logits))), c)


def _graph_midpoint(x: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
    def summed(y: Tensor) -> Tensor:
        messages = weights[:, None] * y.index_select(0, edges[0])
        return torch.zeros_like(y).index_add(0, edges[1], messages)

    factor = rows.lambda_x(x, 1.0)
    return midpoint_of_sums(summed(factor * x), summed(factor - 1))


def _edge_inner(u: Tensor, v: Tensor, edges: Tensor) -> Tensor:
    x, y = rows.expmap0(u, 1.0), rows.expmap0(v, 1.0)
    return OPS["poincare_inner"].plain(x.index_select(0, edges[1]), y.index_select(0, edges[0]))


def head_loss(loss: Function) -> Function:
    """The loss of `hypkern.nn.CatalogueHead`, by a library's `poincare_cross_entropy`."""
    return lambda u, table, bias, target: loss(
        u, table, target, coords="tangent", scale=0.25, bias=bias
    )


def built_on(ops: Library) -> Library:
    """The layers that a user would write with a library's `project` and catalogue ops."""

    def attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        scale = 0.25 / math.sqrt(query.shape[-1])
        return ops["poincare_score"](query, key, coords="tangent", scale=scale).softmax(-1) @ value

    return {
        "embedding": lambda index, table: ops["project"](torch.embedding(table, index)),
        "poincare_attention": attention,
        "head_loss": head_loss(ops["poincare_cross_entropy"]),
    }


# These have no formula in mpmath, and their plain forms are for c = 1.
_PLAIN = built_on(catalogue.PLAIN | {"project": OPS["project"].plain})
_HEAD = ("queries", "point", "item bias", "labels")
_OUR_HEAD = head_loss(partial(hypkern.poincare_cross_entropy, reduction="none"))
_GRAPH, _SEQUENCES = ("point", "edges", "edge weights"), ("sequences",) * 3
OPS |= {
    "graph_midpoint": Op("layers", _GRAPH, "point", hypkern.graph_midpoint, _graph_midpoint),
    "edge_inner": Op(
        "layers", ("tangent", "tangent", "edges"), "scalar", hypkern.edge_inner, _edge_inner
    ),
    "embedding": Op(
        "layers", ("lookups", "point"), "point", functional.embedding, _PLAIN["embedding"]
    ),
    "poincare_attention": Op(
        "layers", _SEQUENCES, "vector", functional.poincare_attention, _PLAIN["poincare_attention"]
    ),
    "head_loss": Op("layers", _HEAD, "scalar", _OUR_HEAD, _PLAIN["head_loss"]),
}
