"""Rows that are no samples: notes, and a second table."""

import re

import numpy as np

from risk_envs.checks import Floats

from .cells import NO_VALUE, Mask, as_text, blank, folded, where
from .columns import Layout
from .dates import is_stamp
from .kinds import Kind
from .sheets import Sheet


def notes(sheet: Sheet, layout: Layout, values: list[Floats], codes: list[str]) -> Mask:
    """Which rows are notes below the table. Raises where another table follows."""
    void = np.logical_and.reduce([np.isnan(each) for each in values])
    found, index = np.zeros(void.size, bool), sheet.cells.index
    if not void.any() or void.all():
        return found
    first, last = np.flatnonzero(~void)[[0, -1]]
    strange = np.flatnonzero(void)[_is_strange(sheet, layout, void, NO_VALUE | set(map(folded, codes)))]
    if (inside := strange[(first < strange) & (strange < last)]).size:
        start, run = inside[0], inside[inside - inside[0] == np.arange(inside.size)]
        header = f", with its header in row {index[run[-1]]}" * (run.size > 1)
        raise ValueError(
            f"a second table seems to start in row {index[start]}{header}. Give --rows 1-{index[start - 1]} for the "
            f"first, or the rows of another; if that row is a failed sample, name its word with --missing-code"
        )
    for place in strange[strange > last]:
        cells = as_text(sheet.cells.iloc[place])
        apart = index[place] - index[place - 1] > 1 or found[place - 1]
        is_prose = bool(re.search(r":| \S+ |^\(.*\)$", "".join(cells)))
        found[place] = blank(cells[layout.values]).all() and (apart or is_prose)
    return found


def _is_strange(sheet: Sheet, layout: Layout, void: Mask, no_value: set[str]) -> Mask:
    """For each row with no value: whether it is a heading or a note, and not a sample that is missing."""
    cells = sheet.cells[void].apply(as_text)
    titled, failed, wordy = np.zeros(len(cells), bool), np.zeros(len(cells), bool), np.ones(len(cells), bool)
    for position in layout.values:
        text = cells[position].map(folded)
        titled |= text.isin({folded(part) for part in sheet.header[position].parts} - no_value).to_numpy(bool)
        failed |= text.isin(no_value - {""}).to_numpy(bool)
        wordy &= (text != "").to_numpy(bool)
    strange, stamps = np.zeros(len(cells), bool), layout.unused(Kind.DATES, Kind.IDS)
    if len(layout.values) > 1:  # two arms that say the same are no header
        strange |= wordy & (cells[layout.values[0]] != cells[layout.values[1]]).to_numpy(bool)
    if layout.arm is not None:
        known, labels = {"", *as_text(sheet.cells[layout.arm][~void].drop_duplicates())}, cells[layout.arm]
        strange |= (~labels.isin(known) & ~labels.duplicated(keep=False)).to_numpy(bool)
    elif stamps and is_stamp(as_text(sheet.cells[stamps[0]][~void].head(1)).iloc[0]):
        strange |= where(cells[stamps[0]], lambda cell: bool(cell) and not is_stamp(cell))
    return titled | (strange & ~failed)


def refuse_stray_cells(sheet: Sheet, kept: Mask) -> None:
    """Raise for a cell under no heading, unless its column is an index before the first heading."""
    named = [position for position, heading in enumerate(sheet.header) if heading.name]
    for position in sorted(set(range(min(named, default=0), len(sheet.header))) - set(named)):
        if (stray := ~blank(sheet.cells[position]) & kept).any():
            row = sheet.cells.index[stray.argmax()]
            raise ValueError(
                f"row {row} has a cell under no heading. If a separator is inside a value, put that in quotes; "
                "if not, give the column a name"
            )
