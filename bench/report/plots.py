"""The manual's plots."""

import torch
from matplotlib.figure import Figure

import hypkern
from bench.harness.contenders import EUCLIDEAN, OURS
from bench.report import figure
from bench.report.comparison import Comparison


def _scores(radius: torch.Tensor, degrees: torch.Tensor) -> list[torch.Tensor]:
    """D and P of two points with the same norm and this angle between them."""
    radius, angle = torch.broadcast_tensors(radius.double(), degrees.double().deg2rad())
    u = torch.stack([radius, 0 * radius], -1)[:, None]
    v = torch.stack([radius * angle.cos(), radius * angle.sin()], -1)[:, None]
    inner, projected = hypkern.poincare_score(u, v), hypkern.poincare_score(u, v, score="projected")
    return [inner.flatten(), projected.flatten()]


def inner_products() -> Figure:
    """D against P, by angle and by radius."""
    canvas = Figure(figsize=(9, 3.4), layout="constrained")
    by_angle, by_radius = canvas.subplots(1, 2)
    angles, radii = torch.linspace(0, 180, 181), torch.linspace(0, 0.985, 198)
    curves = [(by_angle, angles, f"norm {r}", torch.tensor(r), angles) for r in (0.5, 0.7, 0.9)]
    curves += [(by_radius, radii, f"{a}°", radii, torch.tensor(a)) for a in (20, 45, 90)]
    for panel, x, label, radius, degrees in curves:
        inner, projected = _scores(radius, degrees)
        (line,) = panel.plot(x, inner, label=label)
        panel.plot(x, projected, "--", color=line.get_color())
    by_angle.set(xlabel="angle between the points, degrees", ylabel="D (solid) and P (dashed)")
    by_radius.set(xlabel="norm of both points", ylim=(-10, 10))
    for panel in (by_angle, by_radius):
        panel.legend()
        panel.grid(alpha=0.25)
    return canvas


def headline(cases: dict[str, Comparison]) -> Figure:
    """hypkern's time in each case, beside its fastest peer's and the Euclidean job's."""
    canvas = Figure(figsize=(9, 1.9), layout="constrained")
    panels = canvas.subplots(1, len(cases), sharey=True)
    for panel, (title, one) in zip(panels, cases.items(), strict=True):
        times = [one.ms(name) for name in (OURS, one.fastest_peer, EUCLIDEAN)]
        names, colours = ["hypkern", "fastest peer", "Euclidean"], ["tab:blue", "0.5", "0.75"]
        bars = panel.barh(names, times, color=colours)
        panel.bar_label(bars, [f"{figure(ms)} ms" for ms in times], padding=3)
        panel.set(title=title, xticks=[], xlim=(0, 1.35 * max(times)))
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    return canvas
