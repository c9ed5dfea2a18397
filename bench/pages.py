"""Rewrite the manual's tables and plots from the saved results. It measures nothing.

A page marks a table's place with the lines `<!-- table NAME -->` and `<!-- end -->`.
"""

import argparse
import re
from pathlib import Path

from bench.report import plots, tables

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_PLACE = re.compile(r"^(<!-- table (.+?) -->\n).*?^(<!-- end -->)", re.MULTILINE | re.DOTALL)


def filled(text: str) -> str:
    """A page with each of its tables made anew."""
    return _PLACE.sub(lambda found: f"{found[1]}{tables.named(found[2])}\n{found[3]}", text)


def main(argv: list[str] | None = None) -> None:
    argparse.ArgumentParser(prog="python -m bench.pages", description=__doc__).parse_args(argv)
    for page in PAGES:
        page.write_text(filled(page.read_text(encoding="utf-8")), encoding="utf-8")
    plots.inner_products().savefig(ROOT / "docs/images/inner-product.png", dpi=110)
    plots.headline(tables.headline_cases()).savefig(ROOT / "docs/images/speed.png", dpi=110)


if __name__ == "__main__":
    main()
