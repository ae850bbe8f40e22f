"""Which rows of a grid are its header, and what they call each column."""

import re
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from .cells import NO_VALUE, folded
from .dates import is_date, is_stamp
from .numbers import UNIT, is_number, is_value

_UNIT_CELL = re.compile(rf"[(\[].*[)\]]|(?:in )?(?:{UNIT}|percent|kg|km|units?)")


class Heading(NamedTuple):
    """A column's `name`, and the `parts` that the header's rows give it, by any of which it can be asked for."""

    name: str
    parts: tuple[str, ...]

    @property
    def unit(self) -> str:
        """The unit that the header gives, in a row of its own or in brackets; '' if none."""
        patterns = [rf".*[(\[](?:in )?({UNIT})[)\]]", *[rf"(?:in )?({UNIT})"] * (len(self.parts) > 1)]
        return next((found[1] for each in patterns if (found := re.fullmatch(each, "".join(self.parts[-1:])))), "")

    def answers_to(self, names: set[str]) -> bool:
        """Whether it is called one of these folded names."""
        return not names.isdisjoint(map(folded, (self.name, " ".join(self.parts), *self.parts)))


def headings(levels: list[list[str]]) -> list[Heading]:
    """From the header's rows. A name leaves out the units, and whatever all the columns share."""
    parts = [tuple(dict.fromkeys(filter(None, column))) for column in zip(*levels, strict=True)]
    telling = [row for row in levels if not _is_units(row) and len(set(filter(None, row[1:] or row))) > 1] or levels[:1]
    names = [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*telling, strict=True)]
    return [Heading(name or " ".join(each), each) for name, each in zip(names, parts, strict=True)]


def find(head: pd.DataFrame, expected: set[str]) -> tuple[int, int, list[Heading]]:
    """The header's first and last row, and its headings. A row with an `expected` (folded) name is likely it."""
    first = last = _main_row(head, expected)
    head = _with_index_heading(head, first)
    used = (head.loc[first + 1 :] != "").any().tolist()
    cells = head.loc[first].tolist()
    names = [folded(cell) for cell, filled in zip(cells, used, strict=True) if filled]
    incomplete = len(set(names)) < len(names) or "" in names[1:]

    def row(number: int) -> list[str]:
        return head.loc[number].tolist() if number in head.index else [""] * len(cells)

    if _is_units(row(last + 1)) or (incomplete and any(row(last + 1)[1:]) and _is_words(row(last + 1))):
        last += 1
    elif (incomplete or _is_units(cells) or not cells[0]) and any(row(first - 1)[1:]) and _is_words(row(first - 1)):
        first -= 1
    levels = [row(number) for number in range(first, last + 1)]
    if len(levels) > 1:  # a heading that was merged across columns stands in the first of them
        for column in range(1, len(cells)):
            levels[0][column] = levels[0][column] or (levels[0][column - 1] if levels[1][column] else "")
    found = headings(levels)
    index_name, below = row(last + 1), row(last + 2)[0]
    if index_name[0] and not any(index_name[1:]) and _is_words(index_name) and is_stamp(below):
        found[0], last = Heading(index_name[0], (index_name[0],)), last + 1  # as pandas writes it under two levels
    return first, last, found


def _with_index_heading(head: pd.DataFrame, header: int) -> pd.DataFrame:
    """R numbers the rows, and leaves that column out of the header, so each name stands one place too far left."""
    names, body = head.loc[header].tolist(), head.loc[header + 1 :]
    width = len(list(filter(None, names)))
    if not (all(names[:width]) and width < len(names) and (body[width] != "").any()):
        return head
    if body[0].tolist() != [str(row) for row in range(1, len(body) + 1)]:
        return head
    shifted = head.copy()
    shifted.loc[header] = ["", *names[:-1]]
    return shifted


def _is_units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell not in ("", "-")]
    return bool(cells) and all(_UNIT_CELL.fullmatch(cell) and not is_number(cell) for cell in cells)


def _is_words(row: list[str]) -> bool:
    return not any(is_value(cell) or is_date(cell) or folded(cell) in NO_VALUE for cell in row if cell)


def _main_row(head: pd.DataFrame, expected: set[str]) -> int:
    """Titles and notes come before it. Taking a row of data for it would lose that row, so in doubt the first wins."""
    rows = {number: [cell for cell in row if cell] for number, row in zip(head.index, head.to_numpy(), strict=True)}
    numbers = [number for number, cells in rows.items() if len(cells) > 1]
    if not numbers:
        raise ValueError("it has a single column; a table needs an arm and a loss column, or a column for each arm")
    above = numbers[0] - 1
    if len(rows.get(above, ())) == 1 and not head.at[above, 0] and any(map(is_value, rows[numbers[0]])):
        return above  # one series, beside an index with no name
    for number in numbers[:20]:
        hits = len(expected.intersection(map(folded, rows[number])))
        if hits > 1 or (hits and number == numbers[0]):
            return number

    def names_columns(number: int, above: int) -> bool:
        recurs = ((head.loc[number + 1 :] == head.loc[number]) & (head.loc[number] != "")).any(axis=None)
        worse = len(set(rows[number])) < len(rows[number]) <= len(set(rows[above])) and not _is_units(rows[number])
        return not recurs and not worse and _is_words(rows[number])

    first_data = next((number for number in numbers[1:] if any(map(is_value, rows[number]))), numbers[-1])
    width = max(len(rows[number]) for number in numbers if number <= first_data) - 1  # an index column has no name
    fits = [number for number in numbers if len(rows[number]) >= width]
    for number, following in pairwise(fits):
        if len(rows[following]) < len(rows[number]) or not names_columns(following, number):
            return number
    return fits[-1]
