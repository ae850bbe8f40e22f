"""Cells as they were written, and how a message shows them."""

import re
from collections.abc import Callable
from decimal import Decimal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

HEAD = 200
"""How many rows are looked at to tell a table's separator and header."""

NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", ".", "?", "missing", "cancelled", "canceled"}
NO_VALUE |= {"timeout", "timed out", "failed", "failure", "error", "crashed", "aborted", "diverted", "dnf"}
_SHOWN = 5


def folded(name: object) -> str:
    """A name, for comparing: without case or stray spaces."""
    return " ".join(str(name).casefold().replace("_", " ").split())


def is_text(column: pd.Series) -> bool:
    """Whether a column still has to be parsed."""
    return not (pd.api.types.is_numeric_dtype(column) or column.dtype.kind == "m")


def blank(column: pd.Series) -> Mask:
    """Which cells are empty."""
    return (column == "" if is_text(column) else column.isna()).to_numpy(bool)


def where(cells: pd.Series, holds: Callable[[str], object]) -> Mask:
    """Which cells pass a test. The test is asked once of each distinct text."""
    return cells.isin([cell for cell in cells.unique() if holds(cell)]).to_numpy(bool)


def as_text(column: pd.Series) -> pd.Series:
    """The cells as text, without stray spaces; an empty one is ''."""
    if column.dtype == object:
        column = column.map(_unmistakable)
    text = column.astype("str")
    return (text.where(column.notna(), "") if column.hasnans else text).str.strip()


def _unmistakable(cell: object) -> str:
    """A true 1.234 among cells of text must not be read as 1,234 because they have decimal commas."""
    if isinstance(cell, float | Decimal) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", str(cell)):
        return f"{cell}0"
    return str(cell) if not pd.api.types.is_scalar(cell) or pd.notna(cell) else ""


def listed(items: list[str], total: int | None = None, most: int = _SHOWN) -> str:
    """The first few, and how many more there are."""
    more = (len(items) if total is None else total) - most
    return ", ".join(items[:most]) + f" and {more:,} more" * (more > 0)


def rows_of(cells: pd.Series) -> str:
    """Where these cells are, and what they hold.

    >>> rows_of(pd.Series(["", "lost"], [3, 8]))
    "rows 3, 8 ('lost')"
    """
    shown = [f"{row} ({text[:40]!r})" if text else str(row) for row, text in as_text(cells.head(_SHOWN)).items()]
    return f"row{'s' * (len(cells) > 1)} {listed(shown, len(cells))}"
