"""The known layouts, as rows of one table, and how a layout's columns are found in a file."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from phgr.errors import PhgrError

FILE_ORDER = "none"
"""The value of `time` that says that the rows are already oldest first."""

Columns = dict[str, list[int]]
"""For each role (user, item, time, step, event), the positions of the columns that fill it."""

# Header names, as `plain` spells them. A later group counts only where the earlier ones are absent.
_USUAL_NAMES = {
    "user": (
        "userid user uid customerid customer visitorid reviewerid clientid memberid",
        "sessionid session usersession",
    ),
    "item": ("itemid item iid productid product movieid articleid trackid bookid asin",),
    "time": (
        "timestamp unixreviewtime",
        "time ts datetime date eventtime eventtimestamp eventdate createdat orderdate",
    ),
    "event": ("event eventtype eventname action behavior behaviortype",),
}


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
        Layout("movielens1m", "1", "2", "4", shape=r"[^:]+::[^:]+::[\d.]+::\d+"),
        Layout("movielens100k", "1", "2", "4", shape=r"\d+\t\d+\t[1-5]\t\d{9}"),
        Layout("amazon2014", "1", "2", "4", shape=_AMAZON),
        Layout("amazon2018", "2", "1", "4", shape=_AMAZON),
        Layout("yoochoose", "1", "3", "2", shape=r"\d+,201\d-[\d-]+T[\d:.]+Z,\w+,\w+"),
        Layout("sequences", "1", "2", FILE_ORDER, shape=r"\d+(\s+\d+)+", ragged=True),
        Layout("pairs", "1", "2", FILE_ORDER),
    )
}


def plain(name: str) -> str:
    """A header name without case, punctuation, a unit in brackets or RecBole's `:type`."""
    name = unicodedata.normalize("NFKC", name).casefold().strip()
    return re.sub(r":(token|float)$|\(.*\)$|\[.*\]$|[\W_]", "", name)


@dataclass(frozen=True)
class Request:
    """What the caller said about the layout: its name, and columns by role."""

    format: str | None
    roles: Mapping[str, str]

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

    def _overlay(self, layout: Layout) -> Layout:
        user, item, time = (
            self.roles.get(role, getattr(layout, role)) for role in ("user", "item", "time")
        )
        step = None if "time" in self.roles or "user" in self.roles else layout.step
        return Layout(layout.name, user, item, time, step, ragged=layout.ragged)

    def columns(self, layout: Layout, names: Sequence[str], want_event: bool) -> Columns:
        """Find each role among `names`, or say which option would settle it."""
        wanted = {"user": layout.user, "item": layout.item}
        if layout.time != FILE_ORDER and (layout.time or sum(map(bool, names)) > 2):
            wanted["time"] = layout.time
        if layout.step:
            wanted["step"] = layout.step
        if want_event:
            wanted["event"] = self.roles.get("event")
        found = {role: _find(names, role, name) for role, name in wanted.items()}
        if found["user"] == found["item"]:
            raise PhgrError("--user and --item name the same column.")
        return found


def unknown_layout(names: Sequence[str]) -> PhgrError:
    """The refusal for a file in which neither a header nor a known shape was found."""
    formats = ", ".join(name for name, layout in LAYOUTS.items() if layout.positional)
    return MissingColumn(
        f"The user and item columns were not found. The columns are {_listed(names)}. "
        "Name them with --user, --item and --time. If there is no header, give their positions "
        f"from 1 instead, or a --format: {formats}."
    )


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


def _find(names: Sequence[str], role: str, name: str | None) -> list[int]:
    hits = _named(names, role, name)
    if len(hits) == 1:
        return hits
    if not hits and name and name.isdigit() and 0 < int(name) <= len(names):
        return [int(name) - 1]
    if not hits and name and "+" in name:
        return [index for part in name.split("+") for index in _find(names, role, part)]
    advice = f"Name one with --{'event-column' if role == 'event' else role}"
    if role == "time":
        advice += (
            ", join two with --time DATE+TIME, "
            f"or pass --time {FILE_ORDER} if the rows are oldest first"
        )
    if hits:
        rivals = _listed([names[index] for index in hits])
        raise PhgrError(f"More than one column could be the {role}: {rivals}. {advice}.")
    missing = f"column {name!r} for the {role}" if name else f"{role} column"
    raise MissingColumn(f"There is no {missing}. The columns are {_listed(names)}. {advice}.")


def _listed(names: Sequence[str]) -> str:
    shown = [repr(name[:40]) for name in names if name]
    return ", ".join(shown[:30]) + (", …" if len(shown) > 30 else "")
