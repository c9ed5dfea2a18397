"""Reference answers that share no code with hypkern, for the tests and the benchmarks."""

from reference import dense, gyro, plain
from reference.textbook import FORMULAS, score_formula

__all__ = ["FORMULAS", "dense", "gyro", "plain", "score_formula"]
