"""From a worksheet to a grid of cells whose index holds the row numbers."""

import re
import warnings
import zipfile
from contextlib import closing
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path

import openpyxl
import pandas as pd
from openpyxl.utils.datetime import to_excel
from openpyxl.worksheet.worksheet import Worksheet

from . import limits
from .cells import HEAD, as_text, folded
from .numbers import is_value


def read(path: Path, name: str | None) -> tuple[pd.DataFrame, dict[int, str], str]:
    """The grid, and a `Sheet`'s `uncalculated` and `chosen`."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
        archive = zipfile.ZipFile(file)
        limits.check(size=sum(part.file_size for part in archive.infolist()))
        settings = b"".join(archive.read(part) for part in archive.namelist() if part.endswith("/workbook.xml"))
        book = openpyxl.load_workbook(file, data_only=True)
        with closing(openpyxl.load_workbook(file, read_only=True)) as written:
            sheet = _chosen(book, name)
            written[sheet.title].reset_dimensions()
            cells = (cell for row in written[sheet.title].iter_rows() for cell in row)
            formulas = [sheet[cell.coordinate] for cell in cells if cell.data_type == "f"]
    # Programs that cannot calculate store no value, or 0 with a request to calculate on opening.
    # openpyxl reports that request also where the workbook does not make it.
    stand_ins = re.search(b"fullCalcOnLoad=.(1|true)", settings) and all(cell.value == 0 for cell in formulas)
    uncalculated: dict[int, str] = {}
    for cell in formulas:
        if stand_ins or (cell.value is None and cell.data_type == "n"):
            uncalculated.setdefault(cell.column - 1, cell.coordinate)
            cell.value = 0  # so that its row and column are still found
    grid = pd.DataFrame([[_as_meant(cell, book.epoch) for cell in row] for row in sheet.rows], dtype=object).apply(
        as_text
    )
    grid.index += 1
    in_use = (grid != "").any(axis=1)
    for merged in sheet.merged_cells.ranges:  # downwards only: one that runs across is a title or a heading
        rows = in_use.loc[merged.min_row : merged.max_row]
        grid.loc[rows.index[rows], merged.min_col - 1] = grid.at[merged.min_row, merged.min_col - 1]
    return grid, uncalculated, sheet.title * (name is None and len(book.worksheets) > 1)


def _as_meant(cell: openpyxl.cell.Cell, epoch: datetime) -> object:
    """A duration of a day or more, if shown as a time of day, comes back as a date just after the epoch."""
    days, is_a_date = isinstance(cell.value, datetime) and to_excel(cell.value, epoch), "y" in cell.number_format
    return timedelta(milliseconds=round(days * 86_400_000)) if 0 < days < (32 if is_a_date else 1000) else cell.value


def _holds_a_table(sheet: Worksheet) -> bool:
    rows = ([value for value in row if value is not None] for row in islice(sheet.values, HEAD))
    return sum(len(row) > 1 and any(map(is_value, row)) for row in rows) > 1


def _chosen(book: openpyxl.Workbook, name: str | None) -> Worksheet:
    filled = [sheet for sheet in book.worksheets if any(value is not None for row in sheet.values for value in row)]
    wanted = [sheet for sheet in filled if name is None or folded(sheet.title) == folded(name)]
    wanted = [*filter(_holds_a_table, wanted)] or wanted
    if len(wanted) != 1:
        titles = [sheet.title for sheet in filled]
        raise ValueError(f"choose one of its sheets {titles} with --sheet" if filled else "it is empty")
    return wanted[0]
