"""What a user says of a table, checked. `read_arms` explains each option."""

import math
import re
from collections.abc import Iterable, Mapping

from risk_envs import checks

from .numbers import CLOCKS

_CHOICES = {"totals": ("drop", "keep"), "decimal": ".,", "clock": CLOCKS, "letter_case": ("merge", "keep")}


class Options:
    """
    Attributes:
        values: The value columns that were named. `sign` turns a value into a loss, and is 0 if it was not said.
        labels: The columns that were named for the roles "arm", "context", "cluster", "count" and "probability".
        more_contexts: The columns that name the context together with the first.
        asks_for_counts: Whether the user has yet to say which column, if any, holds counts.
        fill: What a missing value becomes; NaN unless such values are to be filled in.
        codes: What stands for a missing value; None if the user has not said.
    """

    def __init__(self, **given: object) -> None:
        self.totals, self.decimal, self.clock, self.letter_case = (_choice(name, given[name]) for name in _CHOICES)
        self.wide, self.fill_down = (checks.flag(name, given[name]) for name in ("wide", "fill_down"))
        self.prices = None if given["prices"] is None else checks.flag("prices", given["prices"])
        self.drop, self.fill = given["missing"] == "drop", _fill(given["missing"])
        self.rows, self.sheet = _row_range(given["rows"]), None if given["sheet"] is None else str(given["sheet"])
        self.encoding, self.where = str(given["encoding"] or "utf-8-sig"), _conditions(given["where"])
        codes, self.pool = given["missing_code"], _names(given["pool"])
        self.codes = None if codes is None else [code for code in _names(codes) if code != "none"]

        said = {name: given[name] for name in ("loss", "reward") if given[name] is not False}
        directions = [(1 if name == "loss" else -1, each) for name, each in said.items() if each is not None]
        if len(directions) > 1:
            raise ValueError("give --loss or --reward, not both")
        sign, columns = directions[0] if directions else (0, True)
        self.sign, self.values = -1 if self.prices else sign, [] if columns is True else _names(columns)

        self.features, contexts = _names(given["features"]), _names(given["context"])
        self.categories = _names(given["categories"])
        self.cell_rows = None if given["cell_rows"] is None else checks.integer("cell_rows", given["cell_rows"], 1)
        if self.features and contexts:
            raise ValueError("give --context or --features, not both; a feature may be a column of categories")
        if self.cell_rows and not self.features:
            raise ValueError("--cell-rows has no effect without --features")
        if given["context"] is not True:
            given["context"], self.more_contexts = next(iter(contexts), None), contexts[1:]
        roles = {role: given[role] for role in ("arm", "context", "cluster", "count") if given[role] is not None}
        roles |= {"probability": given["probability"]} if "probability" in given else {}
        if any(column is True for column in (*roles.values(), given["features"])):
            raise TypeError("arm, context, features, cluster and count each take the name of a column")
        self.asks_for_counts = "count" not in roles
        if roles.get("count") is False or roles.get("count") == "none":
            del roles["count"]
        self.labels = {role: _name(column) for role, column in roles.items()}
        if self.prices and "count" in roles:
            raise ValueError("prices follow each other in time, so they cannot have a --count")
        if self.prices and (contexts or self.features):
            raise ValueError(
                "a return spans two rows, so it has no one --context or --features; put the returns in the table"
            )


def _listed(given: object) -> list[object]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _name(column: object) -> str:
    """A frame's columns may be called by numbers, or by tuples."""
    return " ".join(map(str, column)) if isinstance(column, tuple) else str(column).strip()


def _names(given: object) -> list[str]:
    return [_name(each) for each in _listed(given) if each is not None and each is not False]


def _conditions(where: object) -> dict[str, list[str]]:
    if not isinstance(where, Mapping | None):
        raise TypeError(f"where must be a dict from columns to the values to keep, not {where!r}")
    return {_name(column): [*map(_name, _listed(values))] for column, values in (where or {}).items()}


def _fill(missing: object) -> float:
    try:
        return math.nan if missing in (None, "drop") else checks.number("missing", float(missing))  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise ValueError(f"missing must be 'drop' or the number to fill in, not {missing!r}") from None


def _row_range(rows: object) -> slice:
    """From "3-120", "3-" or a pair."""
    if not (found := re.fullmatch(r"(\d*)-(\d*)", "-" if rows is None else "-".join(map(str, _listed(rows))))):
        raise ValueError(f"rows must be the first and the last, header included, as in '3-120'; not {rows!r}")
    return slice(*(int(end) if end else None for end in found.groups()))


def _choice(name: str, value: object) -> str | None:
    if value is not None and value not in list(_CHOICES[name]):
        raise ValueError(f"{name} must be {' or '.join(map(repr, _CHOICES[name]))}, not {value!r}")
    return None if value is None else str(value)
