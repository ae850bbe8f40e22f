"""From a file or a frame to named columns. Cells stay as they were written, and the index holds row numbers."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset

from risk_envs.files import as_path

from . import headers, limits, text_files
from .cells import HEAD, Mask, as_text, blank, is_text, rows_of
from .headers import Heading

_ARROW_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".feather": "ipc", ".arrow": "ipc"}
_RULE = re.compile("[-=:+]*(---|===)[-=:+]*|```[a-z]*")
_WORKBOOKS, _OLD_WORKBOOKS = (".xlsx", ".xlsm"), (".xls", ".ods", ".xlsb", ".numbers")


class Sheet(NamedTuple):
    """`cells` has the columns 0, 1, ...; an empty text cell is ''.

    Attributes:
        titles: The rows above the header; None for a frame, whose header is certain.
        uncalculated: By column, the first formula that has no stored value.
        chosen: The worksheet, if a workbook has others.
    """

    header: list[Heading]
    cells: pd.DataFrame
    titles: pd.Series | None = None
    semicolons: bool = False
    uncalculated: Mapping[int, str] = {}
    chosen: str = ""

    def name(self, position: int) -> str:
        return self.header[position].name

    def shown(self, rows: Mask) -> str:
        """Where these rows are, and what the first few hold."""
        chosen = self.cells[rows]
        texts = {row: " ".join(filter(None, as_text(cells))) for row, cells in chosen.head().iterrows()}
        return rows_of(pd.Series(texts, dtype=object).reindex(chosen.index))


def is_frame(source: object) -> bool:
    """Whether it is a table in memory: of pandas, polars, Arrow or anything that Arrow takes."""
    return isinstance(source, pd.DataFrame) or any(hasattr(source, name) for name in ("__arrow_c_stream__", "collect"))


def is_path(source: object) -> bool:
    """Whether it is meant as a path, as text with an extension is even if there is no such file."""
    if isinstance(source, str):
        return os.path.exists(os.path.expanduser(source)) or bool(re.search(r"\.[A-Za-z]\w*$", source))
    return isinstance(source, os.PathLike)


def read(
    source: object, expected: set[str], rows: slice, sheet: str | None, encoding: str, peek: Callable[[Sheet], None]
) -> Sheet:
    """The table in these `rows` of `source`. `expected` is for `headers.find`, and `peek` for `text_files.read`."""
    if is_frame(source):
        return _typed(_as_pandas(source), rows)
    path = as_path("a table", source)
    suffix, size = path.suffix.lower(), path.stat().st_size
    limits.check(size=size)
    if suffix in _OLD_WORKBOOKS:
        raise ValueError(f"{suffix} files are not read; save it as xlsx or CSV")

    def peek_at(grid: pd.DataFrame) -> None:
        if rows == slice(None):
            peek(_below_header(grid, expected))

    try:
        if path.is_dir() or suffix in _ARROW_FORMATS:
            return _typed(_dataset(path, _ARROW_FORMATS.get(suffix, "parquet")), rows)
        if suffix in _WORKBOOKS:
            from . import workbooks  # openpyxl is slow to import

            grid, uncalculated, chosen = workbooks.read(path, sheet)
            return _below_header(grid.loc[rows], expected)._replace(uncalculated=uncalculated, chosen=chosen)
        grid, semicolons = text_files.read(path, encoding, rows, peek_at)
        return _below_header(grid.loc[rows], expected)._replace(semicolons=semicolons)
    except (ValueError, PermissionError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise ValueError(f"it cannot be read as a {suffix or 'table'} file: {error}") from error


def _below_header(grid: pd.DataFrame, expected: set[str]) -> Sheet:
    rules = [row for row, cells in grid.head(HEAD).iterrows() if _RULE.fullmatch("".join(cells))]
    grid = _without_blank_rows(grid.drop(rules) if rules else grid)
    first, last, header = headers.find(grid.head(HEAD), expected)
    titles = {row: " ".join(filter(None, cells)) for row, cells in grid.loc[: first - 1].iterrows()}
    return Sheet(header, grid.loc[last + 1 :], pd.Series(titles, dtype=object))


def _without_blank_rows(grid: pd.DataFrame) -> pd.DataFrame:
    empty = np.ones(len(grid), bool)
    for _, column in grid.items():
        empty &= blank(column)
    if empty.all():
        raise ValueError("it is empty")
    return grid[~empty] if empty.any() else grid


def _dataset(path: Path, kind: str) -> pd.DataFrame:
    # Arrow would find partitions in all of a file's path.
    opened = partial(pyarrow.dataset.dataset, path, format=kind, partition_base_dir=str(path))
    dataset = opened(partitioning="hive" if path.is_dir() else None)
    limits.check(dataset.count_rows(), sum(map(os.path.getsize, dataset.files)))
    # Left to itself, Arrow reads only the first file's columns, and takes a partition called 007 for a number.
    schemas = [part.physical_schema for part in dataset.get_fragments()]
    if not schemas:
        raise ValueError("it is a folder with no Parquet file")
    stored = pa.unify_schemas(schemas, promote_options="permissive")
    keys = pa.schema([(name, pa.string()) for name in dataset.schema.names if name not in stored.names])
    partitions = pyarrow.dataset.HivePartitioning(keys)
    return opened(schema=pa.unify_schemas([stored, keys]), partitioning=partitions).to_table().to_pandas()


def _as_pandas(source: object) -> pd.DataFrame:
    if isinstance(source, pd.Series | pd.DataFrame):
        return pd.DataFrame(source)
    if not hasattr(source, "__arrow_c_stream__"):
        raise ValueError("it is a lazy frame; collect() it first")
    table = pa.table(source)
    limits.check(table.num_rows)
    return table.to_pandas()


def _typed(frame: pd.DataFrame, rows: slice) -> Sheet:
    limits.check(len(frame))
    levels = [[str(name).strip() for name in frame.columns.get_level_values(n)] for n in range(frame.columns.nlevels)]
    header, columns = headers.headings(levels), [column.reset_index(drop=True) for _, column in frame.items()]
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        names = ["" if name is None else str(name) for name in frame.index.names]
        header = [*(Heading(name, (name,)) for name in names), *header]
        columns = [*(pd.Series(frame.index.get_level_values(n)) for n in range(len(names))), *columns]
    grid = pd.DataFrame({place: as_text(column) if is_text(column) else column for place, column in enumerate(columns)})
    grid.index += 1
    return Sheet(header, _without_blank_rows(grid.loc[rows]))
