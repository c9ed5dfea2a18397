"""Steps of three common models, each beside its peers: `python -m bench.workloads`."""

import os

if __name__ == "__main__":
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # as `python -m bench` does

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

import hypkern
from bench import scale
from bench.harness import results
from bench.harness.cases import BOTH, FORWARD, Case, Shape
from bench.harness.measure import once, step
from bench.harness.timing import default_device, interleaved
from bench.report import figure, markdown
from reference import plain

OURS = "hypkern"
RELATIONS, TARGETS = 474, 30
Contenders = tuple[list, dict[str, Callable[..., Tensor]]]
"""The arguments, and each way to compute the result from them."""

_compile: Any = partial(torch.compile, fullgraph=True, dynamic=False)


def _contrastive(u: Tensor, v: Tensor, _: Tensor) -> Contenders:
    def loss(u: Tensor, v: Tensor, shared: bool) -> Tensor:
        own, scores = torch.arange(len(u), device=u.device), plain.poincare_score(u, v)
        other = scores.T if shared else plain.poincare_score(v, u)
        return (cross_entropy(scores, own) + cross_entropy(other, own)) / 2

    return [u, v], {
        OURS: hypkern.poincare_contrastive_loss,
        "compiled, one matrix of scores": _compile(partial(loss, shared=True)),
        "compiled, a matrix for each direction": _compile(partial(loss, shared=False)),
    }


def _knowledge_graph(u: Tensor, v: Tensor, target: Tensor) -> Contenders:
    generator = torch.Generator().manual_seed(0)
    curvatures = (0.5 + torch.rand(RELATIONS, 1, generator=generator)).to(u)
    relation = torch.randint(RELATIONS, (len(u),), generator=generator).to(u.device)

    def ours(u: Tensor, v: Tensor, c: Tensor) -> Tensor:
        options: dict[str, Any] = {"score": "neg_dist2", "coords": "tangent"}
        return hypkern.poincare_cross_entropy(u, v, target, c=c[relation], **options)

    def usual(u: Tensor, v: Tensor, c: Tensor) -> Tensor:
        root, lengths = c[relation].sqrt(), [x.norm(dim=-1, keepdim=True) for x in (u, v)]
        cosine = (u / lengths[0]) @ (v / lengths[1]).T
        a, b = torch.tanh(root * lengths[0]), torch.tanh(root * lengths[1].T)
        cosh = 1 + 2 * (a * a + b * b - 2 * a * b * cosine) / ((1 - a * a) * (1 - b * b))
        cosh = cosh.clamp_min(1 + 1e-7)
        distance = torch.log(cosh + torch.sqrt(cosh * cosh - 1)) / root  # faster than torch.acosh
        return cross_entropy(-distance * distance, target)

    return [u, v, curvatures], {OURS: ours, "compiled": _compile(usual)}


def _full_ranking(u: Tensor, v: Tensor, target: Tensor) -> Contenders:
    targets = (target[:, None] + 37 * torch.arange(TARGETS, device=u.device)) % len(v)
    score = _compile(plain.poincare_score)

    def by_sorting(u: Tensor, v: Tensor) -> Tensor:
        scores = score(u, v)
        return len(v) - torch.searchsorted(scores.sort().values, scores.gather(1, targets))

    def by_comparing(u: Tensor, v: Tensor) -> Tensor:
        scores = score(u, v)
        return reaching(scores, scores.gather(1, targets))

    reaching = _compile(
        lambda all_, own: (all_[:, None] >= own[..., None]).sum(-1, dtype=torch.int32)
    )
    return [u, v], {
        OURS: lambda u, v: hypkern.poincare_rank(u, v, targets),
        "compiled scores, then a sort": by_sorting,
        "compiled scores, compared with each target": by_comparing,
    }


class Workload(NamedTuple):
    contenders: Callable[[Tensor, Tensor, Tensor], Contenders]
    """From queries, items and targets."""
    shape: Shape
    direction: str


WORKLOADS = {
    "contrastive loss": Workload(_contrastive, Shape(2048, 2048, 512), BOTH),
    f"loss with {RELATIONS} curvatures": Workload(_knowledge_graph, Shape(500, 14541, 32), BOTH),
    f"ranks of {TARGETS} targets per user": Workload(_full_ranking, Shape(512, 20000, 64), FORWARD),
}
MEMORY, MEMORY_SHAPE = "contrastive loss, large batch", Shape(32768, 32768, 512)
"""A batch whose scores alone would take 4 GiB. Only hypkern runs it, once, for its peak memory."""


def _large_batch(shape: Shape, device: torch.device) -> results.Row:
    u, v, _ = Case("poincare_cross_entropy", shape).inputs(device)
    step(hypkern.poincare_contrastive_loss, [u[:64], v[:64]], BOTH)()
    time, peak, _ = once(step(hypkern.poincare_contrastive_loss, [u, v], BOTH), device)
    return results.Row(MEMORY, str(shape), "float32", BOTH, OURS, peak_mib=peak).record([time])


def table(rows: list[results.Row]) -> str:
    """Each peer's time beside hypkern's, and then the memory of the large batch."""
    ours = {row.op: row.median_ms for row in rows if row.contender == OURS}
    lines = [
        [row.op, row.shape, figure(own), row.contender, figure(row.median_ms), figure(ratio)]
        for row in rows
        if row.contender != OURS and row.median_ms and (own := ours.get(row.op))
        for ratio in [row.median_ms / own]
    ]
    times = markdown(["workload", "shape", "hypkern, ms", "peer", "peer, ms", "speed-up"], lines)
    lines = [[r.op, r.shape, f"{scale.extra_mib(r):.0f}"] for r in rows if r.op == MEMORY]
    memory = markdown(["workload", "shape", "MiB beyond inputs and gradients"], lines)
    return f"{times}\n\n{memory}" if lines else times


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.workloads", description=__doc__)
    parser.add_argument(
        "--match", default="", help="run only the workloads with this in their name"
    )
    parser.add_argument("--shape", type=Shape.parse, help="ROWSxROWSxD, in place of each one's own")
    parser.add_argument("--seconds", type=float, default=1.0, help="sampling time per call")
    parser.add_argument("--device", type=torch.device, default=default_device())
    parser.add_argument("--out", type=Path, default=results.OWN / "workloads.csv")
    args = parser.parse_args(argv)

    where, rows = results.setting(args.device), []
    for name, workload in WORKLOADS.items():
        if args.match not in name:
            continue
        shape = args.shape or workload.shape
        inputs, functions = workload.contenders(
            *Case("poincare_cross_entropy", shape).inputs(args.device)
        )
        calls = {each: step(f, inputs, workload.direction) for each, f in functions.items()}
        warm = {
            each: [once(call, args.device) for _ in range(2)][-1] for each, call in calls.items()
        }
        # Each peer's first result, or first gradient, is checked against hypkern's.
        found = {each: run[2][0].double() for each, run in warm.items()}
        for each, samples in interleaved(calls, args.device, args.seconds).items():
            error = float((found[each] - found[OURS]).norm() / found[OURS].norm())
            row = results.Row(name, str(shape), "float32", workload.direction, each)
            row.peak_mib, row.error = warm[each][1], None if each == OURS else error
            rows += results.merge(args.out, [row.record(samples)], where)
    if args.match in MEMORY:
        large = _large_batch(args.shape or MEMORY_SHAPE, args.device)
        rows += results.merge(args.out, [large], where)
    print(table(rows))


if __name__ == "__main__":
    main()
