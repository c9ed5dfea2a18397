"""`poincare_score` beside the same formula in plain PyTorch: `python -m bench.demo`."""

from functools import partial
from statistics import median

import hypkern
from bench.harness.cases import Case, Shape
from bench.harness.results import hardware
from bench.harness.timing import default_device, interleaved
from reference import dense, plain


def main() -> None:
    """Time both on one catalogue, and print their errors against float64."""
    device = default_device()
    shape = Shape(256, 20_000, 64)
    u, v = Case("poincare_score", shape).inputs(device)
    calls = {
        "plain PyTorch": partial(plain.poincare_score, u, v),
        "hypkern": partial(hypkern.poincare_score, u, v),
    }
    want = dense.poincare_score(u[:8], v)
    errors = {name: (call()[:8] - want).abs().max().item() for name, call in calls.items()}
    ms = {name: 1e3 * median(x) for name, x in interleaved(calls, device, budget=0.5).items()}

    print(f"poincare_score: {shape.rows} queries, {shape.items:,} items, width {shape.d}")
    print(f"{hardware(device)}; backend {hypkern.backend_for(u)}")
    for name in calls:
        print(f"  {name:<14}{ms[name]:8.2f} ms   largest error {errors[name]:.1e}")
    print(f"  speed-up      {ms['plain PyTorch'] / ms['hypkern']:8.1f}x")


if __name__ == "__main__":
    main()
