"""Results against the speed goals, as Markdown tables and a plot."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench.harness.cases import BOTH, BOUND_GOAL, FORWARD, GOALS, ONE_QUERY_GOAL, OPS, Shape
from bench.harness.contenders import BOUND, EUCLIDEAN, GENERAL_PEERS, OURS, PEERS, PREPARED
from bench.harness.results import Row
from bench.report import figure, markdown

_COLUMNS = (OURS, PREPARED, *PEERS, EUCLIDEAN, BOUND)


@dataclass(frozen=True)
class Comparison:
    """The contenders of one case and pass. A ratio with a side missing is NaN."""

    rows: dict[str, Row]

    @property
    def ours(self) -> Row:
        return self.rows[OURS]

    def ms(self, name: str) -> float:
        """A contender's median time."""
        return (self.rows[name].median_ms if name in self.rows else None) or math.nan

    @property
    def fastest_peer(self) -> str:
        return min((p for p in PEERS if self.ms(p) > 0), key=self.ms, default="")

    @property
    def speed_up(self) -> float:
        return self.ms(self.fastest_peer) / self.ms(OURS)

    @property
    def over_bound(self) -> float:
        return self.ms(OURS) / self.ms(BOUND)

    @property
    def verdict(self) -> str:
        """The goal met, "peer" or "bound"; else "MISSED", or "open" with a peer untried."""
        tried = all(peer in self.rows for peer in GENERAL_PEERS)
        if self.over_bound <= BOUND_GOAL and not (tried and self._beats_peers):
            return "bound"
        if self.fastest_peer and not self._beats_peers:
            return "MISSED"
        return "peer" if tried and self.fastest_peer else "open"

    @property
    def goal(self) -> float:
        """The wanted speed-up."""
        one_query = self.ours.op == "nearest" and Shape.parse(self.ours.shape).rows == 1
        return ONE_QUERY_GOAL if one_query else GOALS[self.ours.op]

    @property
    def _beats_peers(self) -> bool:
        return self.speed_up >= self.goal


def compare(rows: Iterable[Row]) -> list[Comparison]:
    """Group rows by case and pass."""
    groups: dict[tuple[str, ...], dict[str, Row]] = defaultdict(dict)
    for row in rows:
        groups[row.case][row.contender] = row
    return [Comparison(group) for group in groups.values() if OURS in group]


def table(comparisons: list[Comparison]) -> str:
    """Every contender's time in every case."""
    header = ["op", "case", "pass", *_COLUMNS, "speed-up", "time ÷ lower bound", "goal met"]
    header += ["MiB", "peer MiB", "error", "peer error"]
    lines = []
    for one in comparisons:
        both = [one.ours, one.rows.get(one.fastest_peer)]
        times = [
            figure(one.ms(name)) or ("skipped" if name in one.rows else "") for name in _COLUMNS
        ]
        stale = "*" if len({row.run for row in one.rows.values()}) > 1 else ""
        lines.append(
            [
                *(one.ours.op, one.ours.label, one.ours.direction, *times),
                *(figure(one.speed_up), figure(one.over_bound), one.verdict + stale),
                *(f"{r.peak_mib:.0f}" if r and r.peak_mib is not None else "" for r in both),
                *(f"{r.error:.0e}" if r and r.error is not None else "" for r in both),
            ]
        )

    first = comparisons[0].ours
    return "\n\n".join(
        [
            f"{first.hardware}; backend {first.backend}; {first.versions}.",
            "Median ms per call. The speed-up is over the fastest peer. A goal is met against that "
            f"peer, or within {BOUND_GOAL}x of the lower bound. A * marks a mix of runs.",
            markdown(header, lines),
        ]
    )


def plot(comparisons: list[Comparison], path: Path) -> None:
    """Each contender's time as a multiple of hypkern's, in one panel for each pass."""
    from matplotlib.figure import Figure

    def place(row: Row) -> tuple[int, int]:
        return OPS.index(row.op), math.prod(filter(None, Shape.parse(row.shape)))

    rows = sorted((one.ours for one in comparisons), key=place)
    order = list(dict.fromkeys((row.op, row.label) for row in rows))
    canvas = Figure(figsize=(11, 1.8 + 0.19 * len(order)), layout="constrained")
    panels = canvas.subplots(1, 2, sharex=True, sharey=True)
    for panel, direction in zip(panels, (FORWARD, BOTH), strict=True):
        shown = [one for one in comparisons if one.ours.direction == direction]
        lines = [order.index((one.ours.op, one.ours.label)) for one in shown]
        for name, marker in zip((*PEERS, EUCLIDEAN, BOUND), "ov^sDXP*x|", strict=True):
            ratios = [one.ms(name) / one.ms(OURS) for one in shown]
            panel.plot(ratios, lines, marker, markersize=5, label=name)
        panel.axvline(1, color="black", linewidth=1)
        panel.set(xscale="log", title=direction, xlabel="time, as a multiple of hypkern's")
        panel.xaxis.set_major_formatter("{x:g}")
        panel.grid(alpha=0.25)
    panels[0].set_yticks(range(len(order)), [" ".join(case) for case in order], fontsize=8)
    panels[0].set_ylim(len(order), -1)
    canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    canvas.suptitle(f"{comparisons[0].ours.hardware}; float32 unless stated")
    canvas.savefig(path, dpi=110)
