"""Results as Markdown tables and plots."""

import math
from collections.abc import Sequence


def figure(x: float | None) -> str:
    """Three significant digits, or nothing for a missing number."""
    if x is None or math.isnan(x):
        return ""
    return f"{x:,.0f}" if x >= 100 else f"{x:.3g}"


def markdown(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    """An aligned Markdown table, less its empty columns."""
    columns = [column for column in zip(header, *lines, strict=True) if any(column[1:])]
    padded = []
    for name, *cells in columns:
        width = max(map(len, (name, *cells, "---")))
        padded.append([cell.ljust(width) for cell in (name, "-" * width, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))
