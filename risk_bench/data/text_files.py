"""From a text file, compressed or not, to a grid of cells whose index holds the row numbers."""

import csv
import re
from collections.abc import Callable
from itertools import islice, pairwise
from pathlib import Path

import pandas as pd
from pandas.io.common import get_handle

from . import aligned, limits
from .cells import HEAD, as_text
from .numbers import is_value

Peek = Callable[[pd.DataFrame], None]
_CHUNK = 2**19
_CURES = (
    "Save it as UTF-8, or give --encoding, such as cp1252 or utf-16; "
    "a workbook, a Parquet file or a compressed one needs its usual extension"
)


def read(path: Path, encoding: str, rows: slice, peek: Peek) -> tuple[pd.DataFrame, bool]:
    """The grid, and whether semicolons separate it. A long file's first rows go to `peek`, to refuse it early."""
    try:
        _check_size(path)
        with get_handle(path, "r", encoding=encoding, compression="infer") as opened:
            lines = list(islice(opened.handle, HEAD))
            if any("\0" in line for line in lines):
                raise ValueError(f"it holds a NUL character, as no plain text does. {_CURES}")
            if found := re.match(r"\s*(?:(\{\s*\"|\[\s*[\[{])|<[?!]|<html|<table)", "".join(lines[:5])):
                raise ValueError(f"it is {'JSON' if found[1] else 'XML or HTML'}, which is not read; save it as CSV")
            if (separator := _separator_of(lines)) is None:
                return aligned.grid([*lines, *opened.handle], rows), False
        width = max(map(len, _split(lines, separator)), default=1)
        return _delimited(path, encoding, separator, width, peek), separator == ";"
    except UnicodeError:
        raise ValueError(f"it is not {encoding.removesuffix('-sig')} text. {_CURES}") from None


def _check_size(path: Path) -> None:
    """Counting lines takes a fiftieth of the time of reading them."""
    with get_handle(path, "rb", compression="infer", is_text=False) as opened:
        size = feeds = returns = 0
        while block := opened.handle.read(2**22):
            size, feeds = size + len(block), feeds + block.count(b"\n")
            returns += 0 if feeds else block.count(b"\r")
            limits.check(max(feeds, returns) - 1, size)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    return [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if any(row)]


def _has_value(row: list[str]) -> bool:
    return any(map(is_value, row))


def _separator_of(lines: list[str]) -> str | None:
    """The one that cuts values out of the rows; None for spaces. A comma comes late, since it may be a decimal mark."""
    lines = [line[:100_000] for line in lines]  # under a wrong separator a line is one field, whose size csv limits
    for separator in "\t;|":
        rows = _split(lines, separator)
        cut = [row for row in rows if len(row) > 1]
        numeric = list(map(_has_value, cut))
        # Short rows are fine below a header; without one, a few cuts are only punctuation in notes.
        if len(cut) > 1 and 4 * sum(numeric) >= len(cut) and (2 * len(cut) >= len(rows) or not numeric[0]):
            return separator
    rows = _split(lines, ",")
    cut_pairs = ((above, row) for above, row in pairwise(rows) if min(len(above), len(row)) > 1)
    if any(_has_value(row) and not _has_value(above) for above, row in cut_pairs):
        return ","
    spaced = [words for words in map(str.split, lines) if len(words) > 1]
    by_spaces = len(spaced) > sum(len(row) > 1 for row in rows) and any(map(_has_value, spaced[1:]))
    return None if by_spaces else ","


def _delimited(path: Path, encoding: str, separator: str, width: int, peek: Peek) -> pd.DataFrame:
    columns = range(width + 1)  # one more, so that a row with a stray separator shows
    as_written = {"dtype": "str", "na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
    chunks: list[pd.DataFrame] = []
    with pd.read_csv(path, sep=separator, names=columns, encoding=encoding, chunksize=_CHUNK, **as_written) as reader:
        for chunk in reader:
            chunk.index += 1
            _refuse_open_quotes(chunk, separator, width)
            chunks.append(chunk.apply(as_text))
            if len(chunks) == 1 and len(chunk) == _CHUNK:
                peek(chunks[0])
    return pd.concat(chunks)


def _refuse_open_quotes(grid: pd.DataFrame, separator: str, width: int) -> None:
    """A quote that is never closed takes the rows after it into one cell."""
    for _, column in grid.items():
        later_lines = column[column.str.contains("\n", regex=False)].astype(object).str.split("\n").str[1:].explode()
        if later_lines.size and (swallowing := later_lines.str.count(f"[{separator}]") >= max(width - 1, 1)).any():
            raise ValueError(f"a quotation mark in row {swallowing.idxmax()} seems never to be closed; close it")
