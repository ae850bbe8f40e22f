"""Telling a table's separator and its header from its first rows."""

import csv
from itertools import pairwise
from typing import Any

import pandas as pd

from .numbers import is_number

_NO_VALUE = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "missing", "cancelled", "canceled"}


def folded(name: Any) -> str:
    """A column's name, for comparing: without case or stray spaces."""
    return " ".join(str(name).casefold().replace("_", " ").split())


def split(lines: list[str], separator: str) -> list[list[str]]:
    """The rows that are not empty."""
    return [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if any(row)]


def separator_of(lines: list[str]) -> str:
    """The one that cuts numbers out of the rows. A comma comes last, since it may be a decimal mark."""
    for separator in "\t;|":
        rows = split(lines, separator)
        cut = [row for row in rows if len(row) > 1]
        numeric = [any(map(is_number, row)) for row in cut]
        # Short rows are fine below a header; without one, a few cuts are only punctuation in notes.
        if len(cut) > 1 and 4 * sum(numeric) >= len(cut) and (2 * len(cut) >= len(rows) or not numeric[0]):
            return separator
    return ","


def header_row(head: pd.DataFrame, expected: set[str]) -> int:
    """Titles and notes come before it. Taking a row of data for it would lose that row, so in doubt the first wins."""
    rows = {number: [cell for cell in row if cell] for number, row in zip(head.index, head.to_numpy(), strict=True)}
    numbers = [number for number, cells in rows.items() if len(cells) > 1]
    if not numbers:
        raise ValueError("it has a single column; a table needs an arm and a loss column, or a column for each arm")
    for number in numbers[:20]:
        hits = len(expected.intersection(map(folded, rows[number])))
        if hits > 1 or (hits and number == numbers[0]):
            return number

    def names_columns(number: int) -> bool:
        recurs = ((head.loc[number + 1 :] == head.loc[number]) & (head.loc[number] != "")).any(axis=None)
        return not recurs and not any(is_number(cell) or folded(cell) in _NO_VALUE for cell in rows[number])

    first_data = next((number for number in numbers[1:] if any(map(is_number, rows[number]))), numbers[-1])
    width = max(len(rows[number]) for number in numbers if number <= first_data) - 1  # an index column has no name
    fits = [number for number in numbers if len(rows[number]) >= width]
    for number, following in pairwise(fits):
        if len(rows[following]) < len(rows[number]) or not names_columns(following):
            return number
    return fits[-1]
