"""The right answers, computed without hypkern's code, for the tests and the benchmarks.

`OPS` is the one table of ops. `rows`, `catalogue`, `layers` and `lorentz` hold its entries, and
`scores` the kinds of score. `accuracy` judges an op against its formula in mpmath, and `dense`
gives float64 answers for whole catalogues.
"""

from types import SimpleNamespace

from reference import catalogue, dense, layers, lorentz
from reference.scores import COORDS, SCORES, score_formula
from reference.table import OPS, family

FORMULAS = {name: op.formula for name, op in OPS.items() if op.formula}
plain = SimpleNamespace(**{name: op.plain for name, op in OPS.items()})
"""Every op in plain PyTorch, as in `plain.dist(x, y, c=0.7)`."""

__all__ = [
    "COORDS",
    "FORMULAS",
    "OPS",
    "SCORES",
    "catalogue",
    "dense",
    "family",
    "layers",
    "lorentz",
    "plain",
    "score_formula",
]
