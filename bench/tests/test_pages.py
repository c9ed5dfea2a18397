"""The manual's tables and plots match the saved results."""

import pytest

from bench.pages import PAGES, filled
from bench.report import plots, tables


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_are_those_of_the_saved_results(page):
    text = page.read_text(encoding="utf-8")
    assert filled(text) == text, "run python -m bench.pages"


def test_a_stale_table_is_replaced():
    page = filled("<!-- table variants -->\nstale\n<!-- end -->\nkept\n")
    assert "stale" not in page and "| rim " in page and page.endswith("<!-- end -->\nkept\n")


def test_plots():
    inner, projected = (line.get_ydata() for line in plots.inner_products().axes[0].lines[:2])
    assert (inner <= projected + 1e-12).all() and inner[90] < projected[90] - 0.1
    assert len(plots.headline(tables.headline_cases()).axes) == 3
