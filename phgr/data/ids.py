"""The one spelling of a user or item id, in reading a log and in serving from it."""

import re
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import numpy as np

from phgr.errors import PhgrError

BLANKS = " \t\u00a0\u3000\ufeff"
"""The characters that are removed from around a value."""


def normalise_id(value: Any) -> str:
    """`value` as the text that names it in a `Log`.

    Text keeps its spelling, so `"007"`, `"7"` and `"7.0"` are three ids. The numbers `7` and `7.0`
    are both `"7"`, because one missing value turns a DataFrame's integer ids into floats. `None`
    and NaN give `""`, which no log has as an id.

    Raises:
        PhgrError: `value` is a collection, or a float too large to tell neighbouring ids apart.
    """
    if isinstance(value, str):
        return value.strip(BLANKS)
    exact_below = 2**24 if isinstance(value, np.float32) else 2**53
    if getattr(value, "ndim", None) == 0:  # a NumPy or torch scalar
        value = value.item()
    if isinstance(value, float):
        if not np.isfinite(value):
            return ""
        if abs(value) >= exact_below:
            raise PhgrError(
                f"The id {value!r} is a float too large to be exact, so two ids may have become "
                "one. Load the ids as text or integers."
            )
        return str(int(value) if value.is_integer() else value)
    if isinstance(value, Decimal):
        return re.sub(r"\.0+$", "", f"{value:f}") if value.is_finite() else ""
    if isinstance(value, bytes):  # as DuckDB spells the binary columns of a Parquet file
        escaped = re.sub(rb"""[^ -~]|['"\\]""", lambda byte: b"\\x%02X" % byte[0][0], value)
        return normalise_id(escaped.decode())
    if isinstance(value, Collection) or hasattr(value, "shape"):
        raise PhgrError(f"An id is one value, not a {type(value).__name__}.")
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else normalise_id(str(value))
