"""The generator: its output is fresh, and its derivatives are torch's."""

import math
import operator

import pytest
import torch

from hypkern.codegen.__main__ import ROOT, generated_files
from hypkern.codegen.derivative import gradients
from hypkern.codegen.graph import ordered, symbol, values_only
from hypkern.formulas.core import primitives as p

OPERATORS = {"add", "sub", "mul", "neg", "abs", "lt", "le"}
RENAMED = {"div": operator.truediv, "and": operator.and_, "or": operator.or_, "not": operator.inv}


def test_generated_files_are_fresh():
    stale = [
        name
        for name, text in generated_files().items()
        if (ROOT / name).read_text(encoding="utf-8") != text
    ]
    assert not stale, "run `make generate`"


def evaluated(outputs, inputs):
    values = {}
    for node in ordered(outputs):
        args = [values[arg] for arg in node.args]
        if node.op in ("input", "constant"):
            values[node] = inputs.get(node.data, None)
            if node.op == "constant":
                values[node] = torch.tensor(node.data, dtype=torch.float64)
        elif node.op in OPERATORS or node.op in RENAMED:
            values[node] = (RENAMED.get(node.op) or getattr(operator, node.op))(*args)
        else:
            values[node] = getattr(p, node.op)(*args, *(node.data or ()))
    return [values[output] for output in outputs]


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, y, s: (x - s * y) / p.sqrt(p.dot(x, x) + s),
        lambda x, y, s: -(x * y) * p.exp(s) + p.log(s) * abs(y),
        lambda x, y, s: p.where(x > y, x / (2 + y * y), s * x) * p.row_sum(p.log1p(x * x)),
        lambda x, y, s: p.where((s > 1) & ~(p.dot(x, y) < 0), s * s, 3.0) * (x + y),
        lambda x, y, s: p.fast_log2p1(p.fast_sqrt(s, True)) * p.fast_rsqrt(s) * x - y,
        lambda x, y, s: p.polynomial(s, (1.0, 2.0), (1.0, 2.0, -0.5)) * x * p.detach(s) + y / s,
        lambda x, y, s: (
            p.with_derivative(p.exp(s), s, math.pi) * x + p.known_derivative(s * s, s, 2 * s) * y
        ),
    ],
)
def test_derivatives_agree_with_autograd(formula):
    x, y, g = torch.randn(3, 20, 5, dtype=torch.float64)
    tensors = {"x": x, "y": y, "s": 0.5 + torch.rand(20, 1, dtype=torch.float64)}
    leaves = [each.requires_grad_() for each in tensors.values()]
    want = torch.autograd.grad(formula(*leaves), leaves, g)

    symbols = [symbol(name, is_row=name != "s") for name in tensors]
    found = gradients([formula(*symbols)], [symbol("g", is_row=True)], symbols)
    torch.testing.assert_close(evaluated(values_only(found), tensors | {"g": g}), want)


def test_a_formula_cannot_branch_on_a_value():
    with pytest.raises(TypeError, match="where"):
        bool(symbol("s") > 0)
