"""Numbers as people write them: with a decimal point or comma, and perhaps with grouped digits."""

import re
from typing import Any

import numpy as np
import pandas as pd

from risk_envs.checks import Floats

_SPACE = "[ '\u00a0\u202f\u2019]"


def _pattern(mark: str, grouping: str) -> str:
    whole = f"[1-9][0-9]{{0,2}}(?:(?:[{grouping}]|{_SPACE})[0-9]{{3}})+|[0-9]+"
    return f"[-+\u2212]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_EITHER = re.compile("|".join(_PATTERNS.values()))


def is_number(cell: Any) -> bool:
    """Whether a cell reads as a number under either mark."""
    return bool(_EITHER.fullmatch(str(cell).strip()))


def is_text(column: pd.Series) -> bool:
    """Whether a column still has to be parsed."""
    return not pd.api.types.is_numeric_dtype(column)


def parse(columns: list[pd.Series], decimal: str | None, semicolons: bool) -> list[Floats]:
    """The columns' values, with NaN for whatever is no finite number. All share one decimal mark."""
    if decimal not in (None, *_PATTERNS):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    texts = [column for column in columns if is_text(column)]
    mark = decimal or (_decimal_mark(pd.concat(texts), semicolons) if texts else ".")
    parsed = [_parse(each, mark) if is_text(each) else each.to_numpy(np.float64, na_value=np.nan) for each in columns]
    return [np.where(np.isfinite(values), values, np.nan) for values in parsed]


def _decimal_mark(cells: pd.Series, semicolons: bool) -> str:
    marked = {mark: cells[cells.str.contains(mark, regex=False)] for mark in _PATTERNS}
    if marked[","].empty and not semicolons:
        return "."
    readable = {mark: each[each.str.fullmatch(_PATTERNS[mark])] for mark, each in marked.items()}
    proofs = {mark: readable[mark][~readable[mark].str.fullmatch(_PATTERNS[other])] for mark, other in (".,", ",.")}
    proven = [mark for mark in _PATTERNS if not proofs[mark].empty]
    if len(proven) == 2:
        both = " and ".join(f"{each.iloc[0]!r} in row {each.index[0]}" for each in proofs.values())
        raise ValueError(f"decimal points and decimal commas are mixed: {both}")
    usual, unusual = ",." if semicolons else ".,"
    if not proven and not readable[unusual].empty:
        cell, row = readable[unusual].iloc[0], readable[unusual].index[0]
        raise ValueError(
            f"{cell!r} in row {row} may be a decimal or a thousands figure; give --decimal . or --decimal ,"
        )
    return proven[0] if proven else usual


def _parse(cells: pd.Series, mark: str) -> Floats:
    cells = cells.where(cells.str.fullmatch(_PATTERNS[mark]))
    if cells.str.contains(f"[^-+0-9eE{mark}]", na=False).any():
        cells = cells.str.replace("\u2212", "-").str.replace(f"[^-+0-9eE{mark}]", "", regex=True)
    cells = cells.str.replace(",", ".") if mark == "," else cells
    return cells.astype("double[pyarrow]").to_numpy(np.float64, na_value=np.nan)
