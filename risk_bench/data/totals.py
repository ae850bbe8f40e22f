"""Rows and columns that sum others up. Taken for samples, they would be the tail."""

import re

import numpy as np
import pandas as pd

from risk_envs.checks import Floats

from .cells import HEAD, Mask, is_text, where
from .columns import Layout
from .dates import is_stamp
from .kinds import Kind
from .sheets import Sheet

_TOTAL = r"(?i)(?:.*[ _-])?(?:sub-?|grand ?)?totals?(?:[ :(].*)?|(?:aggregated?|all|overall):?"
_SUMMARY = rf"{_TOTAL}|(?:sum|average|avg|mean|median|min|max|std|stdev|count|summe|gesamt)[.:]?"
_LAST_ROWS = 12


def rows(sheet: Sheet, layout: Layout, values: list[Floats], kept: Mask, drop: bool) -> Mask:
    """Which of the `kept` rows are totals. Those that say so at the end are sure; others raise, unless to `drop`."""
    ends, context = np.flatnonzero(kept)[::-1][:_LAST_ROWS], layout.labels.get("context")
    suspect, closing, summary = np.zeros(kept.size, bool), np.zeros(kept.size, bool), np.zeros(ends.size, bool)
    for position, column in sheet.cells.items():
        kind = Kind.TEXT if position in (layout.arm, context) else layout.kinds[position]
        if position in layout.values or kind in (Kind.EMPTY, Kind.NOTES) or not is_text(column):
            continue
        tail, labels_rows = column.iloc[ends], position in (layout.arm, context, 0) or kind is not Kind.TEXT
        if labels_rows:
            suspect |= _labelled(column)
        if kind in (Kind.DATES, Kind.IDS) and all(map(is_stamp, column.iloc[np.flatnonzero(kept[:HEAD])[:2]])):
            suspect[ends] |= where(tail, lambda cell: cell and not (is_stamp(cell) or is_stamp(cell.split()[0])))
        named = tail[tail.str.fullmatch(_SUMMARY if labels_rows else _TOTAL)]
        summary |= tail.isin([label for label in named if (column == label).sum() == 1]).to_numpy(bool)
    closing[ends[np.logical_and.accumulate(summary)]] = True
    suspect[ends] |= summary
    if not closing.any():
        suspect |= _adds_up(values, kept & ~suspect)
    if (doubtful := suspect & kept & ~closing).any() and not drop:
        raise ValueError(
            f"{sheet.shown(doubtful)} may be a summary of other rows; "
            "give --totals drop to leave such rows out, or --totals keep if they are samples"
        )
    return suspect & kept


def _labelled(column: pd.Series) -> Mask:
    few = column.head(1000).nunique() < 500
    return where(column, re.compile(_TOTAL).fullmatch) if few else column.str.fullmatch(_TOTAL).to_numpy(bool)


def _adds_up(values: list[Floats], kept: Mask) -> Mask:
    """The first or the last row, if in every column it is the sum of the others: a total in any language."""
    found = np.zeros(kept.size, bool)
    if kept.sum() < 4:
        return found
    for end in (kept.argmax(), kept.size - 1 - kept[::-1].argmax()):
        found[end] = all(_is_sum(column[end], column, kept) for column in values)
    return found


def _is_sum(value: float, column: Floats, kept: Mask) -> bool:
    """Not where one other row accounts for it, as among zeros and ones."""
    rest = np.sum(column, where=kept & ~np.isnan(column)) - value
    return bool(abs(rest - value) <= 1e-9 * abs(value) and value and np.count_nonzero(kept & (column == value)) == 1)


def refuse_column(sheet: Sheet, layout: Layout, values: list[Floats]) -> None:
    """Raise if the first or the last column of a wide table is the sum of the others."""
    head = np.array([each[:1000] for each in values])
    head = head[:, ~np.isnan(head).any(axis=0)]
    for end in (0, -1) if len(values) > 2 and head.shape[1] > 2 else ():
        others_differ = (head != head[end]).any(axis=1).sum() == len(values) - 1
        if others_differ and np.allclose(head.sum(axis=0), 2 * head[end], rtol=1e-9, atol=0):
            name = sheet.name(layout.values[end])
            raise ValueError(f"the column {name!r} is the sum of the others; name the arms, or give --totals keep")
