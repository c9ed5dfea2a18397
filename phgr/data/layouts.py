"""The known layouts, as rows of one table, and how a layout's columns are found in a file."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from phgr.errors import PhgrError

FILE_ORDER = "none"
"""The value of `time` that says that the rows are already oldest first."""

PARQUET = (".parquet", ".parq", ".pq", ".parquet.gzip", ".parquet.snappy")

Columns = dict[str, list[int]]
"""For each role (user, item, time, step, event, rating), the positions of its columns."""

# Header names, as `plain` spells them. A later group counts only where the earlier ones are absent.
_USUAL_NAMES = {
    "user": (
        "customeruniqueid",  # beside it, `customer_id` is new for every order
        "userid user uid customerid customer visitorid reviewerid clientid memberid",
        "householdid householdkey shopperid buyerid customernumber customerno membernumber",
        "sessionid session usersession",
        "userpseudoid anonymousid sessionidhash customeremail billingemail email",
    ),
    "item": (
        "itemid item iid productid product movieid articleid trackid bookid asin",
        "sku skuid productsku itemsku lineitemsku stockcode productcode itemcode productskuhash",
        "aid isbn upc ean itemnumber productname itemname lineitemname itemdescription",
    ),
    "time": (
        "timestamp unixreviewtime",
        "ts datetime eventtimestamp",
        "transactiontimestamp orderpurchasetimestamp servertimestampepochms purchasedat orderedat",
        "time date eventtime eventdate createdat orderdate ordertime",
        "tdat invoicedate transactiondate transactiondt transactiontime purchasedate",
    ),
    "event": ("event eventtype eventname action behavior behaviortype", "type"),
    "rating": ("rating overall", "stars starrating score"),
}
_MAYBE_TIME_OF_DAY = ("time", "ordertime", "transactiontime")
_OPTIONS = {"event": "event-column", "rating": "rating-column"}


class MissingColumn(PhgrError):
    """The file has no column for a role."""


@dataclass(frozen=True)
class Layout:
    """Where a layout keeps each role: a header name, a position from 1, or None for a usual name.

    Attributes:
        step: Orders one user's events where `time` is too coarse to.
        shape: A pattern that every line matches, to recognise a file with no header.
        ragged: Each line is a whole history: every field from `item` on is an item.
    """

    name: str
    user: str | None = None
    item: str | None = None
    time: str | None = None
    rating: str | None = None
    event: str | None = None
    step: str | None = None
    shape: str | None = None
    ragged: bool = False

    @property
    def positional(self) -> bool:
        return bool(self.user and self.user.isdigit() and self.item and self.item.isdigit())


_AMAZON = r"[^,]+,[^,]+,\d(\.\d)?,\d+"
LAYOUTS = {
    layout.name: layout
    for layout in (
        Layout("diginetica", "sessionId", "itemId", "eventdate", step="timeframe"),
        Layout("amazon2023", "user_id", "parent_asin", "timestamp"),
        Layout("table"),
        Layout("movielens1m", "1", "2", "4", "3", shape=r"[^:]+::[^:]+::[\d.]+::\d+"),
        Layout("movielens100k", "1", "2", "4", "3", shape=r"\d+\t\d+\t[1-5]\t\d{9}"),
        Layout("amazon2014", "1", "2", "4", "3", shape=_AMAZON),
        Layout("amazon2018", "2", "1", "4", "3", shape=_AMAZON),
        Layout("yoochoose", "1", "3", "2", shape=r"\d+,201\d-[\d-]+T[\d:.]+Z,\w+,\w+"),
        Layout("taobao", "1", "2", "5", event="4", shape=r"(\d+,){3}(pv|buy|cart|fav),-?\d+"),
        Layout("sequences", "1", "2", FILE_ORDER, shape=r"\d+(\s+\d+)+", ragged=True),
        Layout("pairs", "1", "2", FILE_ORDER),
    )
}


def plain(name: str) -> str:
    """A header name without case, punctuation, a unit in brackets or RecBole's `:type`."""
    name = unicodedata.normalize("NFKC", name).casefold().strip()
    name = name.replace("item #", "item number")  # often a line of an order, so not a plain `item`
    return re.sub(r":(token|float)$|\(.*\)$|\[.*\]$|[\W_]", "", name)


@dataclass(frozen=True)
class Request:
    """What the caller said: the layout's name, and columns by role (None for a usual name)."""

    format: str | None
    roles: Mapping[str, str | None]

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in LAYOUTS:
            raise PhgrError(
                f"Unknown format {self.format!r}. Choose from {', '.join(LAYOUTS)}. "
                "CSV, TSV, JSON lines, Parquet and RecBole files with a header need no format."
            )

    def by_header(self, names: Sequence[str]) -> Layout | None:
        """The layout that this row is the header of, if any."""
        asked = LAYOUTS.get(self.format or "")
        if asked is None:
            layouts = [layout for layout in LAYOUTS.values() if _heads(names, layout)]
            asked = layouts[0] if layouts else LAYOUTS["table"]
        elif asked.positional:
            # Someone added a header. Its names count for more than the layout's positions.
            in_order = FILE_ORDER if asked.time == FILE_ORDER else None
            asked = Layout(asked.name, time=in_order, ragged=asked.ragged)
        layout = self._overlay(asked)
        return layout if _heads(names, layout) else None

    def by_position(self, lines: Sequence[str]) -> Layout | None:
        """The layout of these lines, which have no header, if it is known beyond doubt."""
        layout = self._overlay(LAYOUTS[self.format or "table"])
        if layout.positional:
            return layout
        if self.format or not lines:
            return None
        fits = [layout for layout in LAYOUTS.values() if _has_shape(lines, layout)]
        if len(fits) > 1:
            choices = (f"--format {x.name} (the user is in column {x.user})" for x in fits)
            raise PhgrError(f"There is no header. Which layout is it: {' or '.join(choices)}?")
        return self._overlay(fits[0]) if fits else None

    def preferring_time_among(self, names: Sequence[str]) -> "Request":
        """This request with the one usual time column of `names`, unless it has its own."""
        found = [names[index] for index in _named(names, "time", None)]
        if self.roles.get("time") or len(found) != 1 or plain(found[0]) in _MAYBE_TIME_OF_DAY:
            return self
        return replace(self, roles={**self.roles, "time": found[0]})

    def _overlay(self, layout: Layout) -> Layout:
        given: dict[str, Any] = {role: name for role, name in self.roles.items() if name}
        return replace(layout, **given, step=None if {"user", "time"} & set(given) else layout.step)

    def columns(self, layout: Layout, names: Sequence[str], advice: str = "") -> Columns:
        """Find each role among `names`, or name every option that is needed, and then `advice`."""
        roles = ["user", "item"]
        if layout.time != FILE_ORDER and (layout.time or sum(map(bool, names)) > 2):
            roles += ["time", "step"] if layout.step else ["time"]
        found, causes = {}, {}
        for role in roles + [role for role in _OPTIONS if role in self.roles]:
            name = getattr(layout, role)
            parts = _find(names, role, name)
            found[role] = [index for hits in parts for index in hits]
            if not all(parts):
                missing = f"column {name!r} for the {role}" if name else f"{role} column"
                causes[role] = f"There is no {missing}."
            elif len(found[role]) > len(parts):
                rivals = _listed([names[index] for index in found[role]])
                causes[role] = f"More than one column could be the {role}: {rivals}."
        if "time" in causes:
            advice = f" --time DATE+TIME joins two columns; --time none takes file order.{advice}"
        if causes:
            options = " ".join(f"--{_OPTIONS.get(role, role)} NAME" for role in causes)
            raise (PhgrError if all(found.values()) else MissingColumn)(
                f"{' '.join(causes.values())} The columns are {_listed(names)}. "
                f"Pass {options}.{advice}"
            )
        if found["user"] == found["item"]:
            raise PhgrError("--user and --item name the same column.")
        return found

    def unrecognised(self, names: Sequence[str]) -> NoReturn:
        """Refuse a file in which neither a header nor a known shape was found."""
        formats = ", ".join(name for name, layout in LAYOUTS.items() if layout.positional)
        advice = f" With no header, give positions from 1 instead, or a --format: {formats}."
        self.columns(self._overlay(LAYOUTS[self.format or "table"]), names, advice)
        raise MissingColumn(f"Name both --user and --item, of {_listed(names)}.{advice}")


def _heads(names: Sequence[str], layout: Layout) -> bool:
    needed = ["user", "item", *(["step"] if layout.step else [])]
    return not layout.positional and all(_named(names, x, getattr(layout, x)) for x in needed)


def _has_shape(lines: Sequence[str], layout: Layout) -> bool:
    # Most lines, not all: a broken one should be refused by its number, not hide the layout.
    if 2 * sum(bool(re.fullmatch(layout.shape or "", line)) for line in lines) <= len(lines):
        return False
    if not layout.ragged:
        return True
    rows = [line.split() for line in lines]
    numbers = all(word.isdigit() for row in rows for word in row)
    return numbers and len({row[0] for row in rows}) == len(rows) and len(set(map(len, rows))) > 1


def _named(names: Sequence[str], role: str, name: str | None) -> list[int]:
    """The positions of all the columns that answer to `name`, or to a usual name for `role`."""
    if name in names:
        return [index for index, found in enumerate(names) if found == name]
    groups = [[plain(name)]] if name else [group.split() for group in _USUAL_NAMES[role]]
    for group in groups:
        if hits := [index for index, found in enumerate(names) if found and plain(found) in group]:
            return hits
    return []


def _find(names: Sequence[str], role: str, name: str | None) -> list[list[int]]:
    """The columns that could fill `role`: a list for each part of a name such as `date+time`."""
    if (hits := _named(names, role, name)) or not name:
        return [hits]
    if "+" in name:
        return [hits for part in name.split("+") for hits in _find(names, role, part)]
    return [[int(name) - 1] if name.isdecimal() and 0 < int(name) <= len(names) else []]


def _listed(names: Sequence[str]) -> str:
    shown = [repr(name[:40]) for name in names if name]
    return ", ".join(shown[:30]) + (", …" if len(shown) > 30 else "")
