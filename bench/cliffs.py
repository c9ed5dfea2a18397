"""Ordinary inputs that are prone to be slow, each beside a baseline: `python -m bench.cliffs`."""

import os

if __name__ == "__main__":
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # as `python -m bench` does

import argparse
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

import hypkern
from bench.harness import results
from bench.harness.cases import BOTH, FORWARD, Case, Shape
from bench.harness.measure import once, step
from bench.harness.timing import Call, default_device, interleaved
from bench.report import figure, markdown
from reference import plain

Inputs = Callable[..., list]
"""Gives `[u, v, target]`, for an input variant and a width."""


def _loss(inputs: Inputs, hard: dict, easy: dict) -> list[Call]:
    return [step(hypkern.poincare_cross_entropy, inputs(**each), BOTH) for each in (hard, easy)]


def _zero_queries(op: Callable, inputs: Inputs) -> list[Call]:
    u, v, target = inputs()
    return [partial(op, queries, v, target) for queries in (0 * u, u)]


def _large_k(inputs: Inputs) -> list[Call]:
    u, v, _ = inputs()
    k = len(v) // 10
    return [lambda: hypkern.poincare_topk(u, v, k), lambda: hypkern.poincare_score(u, v).topk(k)]


def _causal_attention(inputs: Inputs, length: int = 2048) -> list[Call]:
    x = inputs(d=256)[1][None, :length]
    mask = nn.Transformer.generate_square_subsequent_mask(x.shape[1], x.device)
    ours = hypkern.nn.PoincareAttention(256, 4).to(x)
    theirs = nn.MultiheadAttention(256, 4, batch_first=True).to(x)
    causal = {"attn_mask": mask, "is_causal": True, "need_weights": False}
    calls = (lambda x: ours(x, is_causal=True)), (lambda x: theirs(x, x, x, **causal)[0])
    return [step(call, [x], BOTH) for call in calls]


def _longer_attention(inputs: Inputs) -> list[Call]:
    return [_causal_attention(inputs, length)[0] for length in (4096, 2048)]


def _gradient_penalty(inputs: Inputs, variant: str = "") -> list[Call]:
    def penalised(loss: Callable, u: Tensor, v: Tensor, target: Tensor) -> Tensor:
        value = loss(u, v, target)
        return value + torch.autograd.grad(value, u, create_graph=True)[0].square().sum()

    losses = hypkern.poincare_cross_entropy, lambda u, v, t: nn.functional.cross_entropy(u @ v.T, t)
    return [step(partial(penalised, loss), inputs(variant), BOTH) for loss in losses]


def _compiled_row_ops(inputs: Inputs) -> list[Call]:
    args = [x[:256] for x in inputs()[:2]]
    return [
        step(torch.compile(lambda x, y, m=m: m.dist0(m.mobius_add(x, y[: len(x)]))), args, FORWARD)
        for m in (hypkern, plain)
    ]


class Cliff(NamedTuple):
    calls: Callable[[Inputs], list[Call]]
    """Gives the hard call and its baseline."""
    baseline: str
    limit: float
    column: str = "median_ms"


CLIFFS = {
    "loss, mean cosine 0.97": Cliff(
        partial(_loss, hard={"variant": "collapsed"}, easy={}), "spread rows", 2.5
    ),
    "loss, d = 2": Cliff(partial(_loss, hard={"d": 2}, easy={"d": 16}), "d = 16", 1.5),
    "top-20, zero queries": Cliff(
        partial(_zero_queries, lambda u, v, _: hypkern.poincare_topk(u, v, 20)), "spread rows", 2.5
    ),
    "rank, zero queries": Cliff(partial(_zero_queries, hypkern.poincare_rank), "spread rows", 2.5),
    "top-k, a tenth of the items": Cliff(_large_k, "`poincare_score`, then `torch.topk`", 1.1),
    "causal attention, T = 2,048": Cliff(_causal_attention, "`nn.MultiheadAttention`", 2),
    "causal attention, T = 4,096, memory": Cliff(_longer_attention, "T = 2,048", 2, "peak_mib"),
    "gradient penalty, memory": Cliff(_gradient_penalty, "the Euclidean loss", 4, "peak_mib"),
    "gradient penalty, mean cosine 0.97, memory": Cliff(
        partial(_gradient_penalty, variant="collapsed"), "the Euclidean loss", 4, "peak_mib"
    ),
    "two row ops in `torch.compile`": Cliff(_compiled_row_ops, "their compiled formulas", 1),
}


def table(rows: list[results.Row]) -> str:
    """Every cliff, with its ratio to the baseline where `rows` has it."""
    lines = []
    for name, cliff in CLIFFS.items():
        found = {row.contender: getattr(row, cliff.column) for row in rows if row.op == name}
        ratio = found["hard"] / (found["baseline"] or math.nan) if found else None
        lines.append([name, cliff.baseline, f"{cliff.limit:g}", figure(ratio)])
    return markdown(["input", "baseline", "goal, at most", "ratio to the baseline"], lines)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.cliffs", description=__doc__)
    parser.add_argument("--shape", type=Shape.parse, default="200x21000x48", help="ROWSxITEMSxD")
    parser.add_argument("--match", default="", help="run only the cliffs with this in their name")
    parser.add_argument("--seconds", type=float, default=0.5, help="sampling time per call")
    parser.add_argument("--device", type=torch.device, default=default_device())
    parser.add_argument("--out", type=Path, default=results.OWN / "cliffs.csv")
    args = parser.parse_args(argv)

    def inputs(variant: str = "", d: int = args.shape.d) -> list:
        case = Case("poincare_cross_entropy", args.shape._replace(d=d), variant=variant)
        return case.inputs(args.device)

    where, rows = results.setting(args.device), []
    for name, cliff in CLIFFS.items():
        if args.match not in name:
            continue
        calls = dict(zip(("hard", "baseline"), cliff.calls(inputs), strict=True))
        warm = {
            side: [once(call, args.device)[:2] for _ in range(2)][-1]
            for side, call in calls.items()
        }
        times = {side: [seconds] for side, (seconds, _) in warm.items()}
        if cliff.column == "median_ms":
            times = interleaved(calls, args.device, args.seconds)
        for side, samples in times.items():
            row = results.Row(name, str(args.shape), "float32", "", side, peak_mib=warm[side][1])
            rows += results.merge(args.out, [row.record(samples)], where)
    print(table(rows))


if __name__ == "__main__":
    main()
