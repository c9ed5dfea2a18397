"""Errors of hypkern, geoopt and HypLL against exact arithmetic: `python -m bench.errors`."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import reference
from bench.harness import results
from bench.peers import libraries
from bench.report import markdown
from reference import FORMULAS
from reference.accuracy import exact

# In an op's arguments, x and y are points, u is a vector, s a step at x and t a number.
OPS = {
    "dist": "xy",
    "mobius_add": "xy",
    "expmap": "xs",
    "logmap": "xy",
    "parallel_transport": "xyu",
    "geodesic": "txy",
    "signed_dist2plane": "xyu",
    "weighted_midpoint": "Xw",
}
# The radius of x and of y, and the angle between them.
PLACES = {
    "ordinary": (0.5, 0.7, 1.2),
    "close": (0.5, 0.5001, 1e-4),
    "rim, apart": (0.9999, 0.999, 2.0),
    "rim, close": (0.9999, 0.9999, 1e-4),
}
WIDTH = 8


def _cases(place: str, dtype: torch.dtype, count: int) -> Iterator[dict[str, Tensor]]:
    """Seeded arguments, with the pair in a random plane."""
    generator, (first, second, angle) = torch.Generator().manual_seed(0), PLACES[place]
    for _ in range(count):
        noise = torch.randn(WIDTH, 3, generator=generator, dtype=torch.float64)
        along, across = torch.linalg.qr(noise).Q.T[:2]
        x, y = first * along, second * (math.cos(angle) * along + math.sin(angle) * across)
        u = noise[:, 2] / WIDTH**0.5
        found = {"x": x, "y": y, "u": u, "s": (1 - first**2) * u, "X": torch.stack([x, y])}
        found |= {"t": x.new_tensor([0.3]), "w": x.new_tensor([[0.3, 0.7]])}
        yield {name: value.to(dtype) for name, value in found.items()}


def errors(dtype: torch.dtype, count: int) -> dict[tuple[str, str], list[float | None]]:
    """For each op and place, each library's largest relative error, or None if it lacks the op."""
    like = torch.empty(0, dtype=dtype)
    ours = {name: op.call for name, op in reference.OPS.items()}
    compared = ours, libraries.geoopt(like), libraries.hypll(like)

    def largest(function: Any, calls: list[tuple[list[Tensor], Tensor]]) -> float:
        found = [(function(*args).flatten() - want).norm() / want.norm() for args, want in calls]
        return torch.stack(found).max().item()

    table = {}
    for name, letters in OPS.items():
        for place in PLACES:
            arguments = [[case[each] for each in letters] for case in _cases(place, dtype, count)]
            calls = [
                (args, exact(FORMULAS[name], [x.squeeze(0) for x in args], 1.0))
                for args in arguments
            ]
            table[name, place] = [
                largest(library[name], calls) if name in library else None for library in compared
            ]
    return table


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.errors", description=__doc__)
    parser.add_argument("--cases", type=int, default=20, help="cases a cell (%(default)s)")
    parser.add_argument("--out", type=Path, default=results.OWN / "errors.csv")
    args = parser.parse_args(argv)
    if (count := args.cases) < 1:
        parser.error(f"--cases must be at least 1, got {count}")
    single, double = (errors(dtype, count) for dtype in (torch.float32, torch.float64))
    names = [f"{name}, {bits}" for bits in (32, 64) for name in ("hypkern", "geoopt", "HypLL")]
    lines = [
        [*key, *("–" if x is None else f"{x:.0e}" for x in (*single[key], *double[key]))]
        for key in single
    ]
    results.write(args.out, [["op", "points", *names], *lines])
    print(markdown(["op", "points", *names], lines))


if __name__ == "__main__":
    main()
