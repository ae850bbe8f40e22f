"""Values as people write them: decimal commas, grouped digits, units, accounting signs, yes and no, durations."""

import math
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from risk_envs.checks import Floats, Integers

from .cells import HEAD, is_text, rows_of

_SPACES = " \u00a0\u202f"
_MINUS = "\u2212\u2013"
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def _pattern(mark: str, grouping: str) -> str:
    groups = f"(?:[{grouping}][0-9]{{2}})*(?:[{grouping}{_SPACES}'\u2019][0-9]{{3}})+"  # pairs as in India
    whole = f"(?:[1-9][0-9]{{0,2}}{groups}|[0-9]+)"
    return f"[-+{_MINUS}]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_EITHER = "|".join(_PATTERNS.values())

_FLAGS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_SHARE, _TIME, _FLAG = "percentages, as fractions", "durations, in seconds", "true and false, as 1 and 0"
_SECONDS = {"ns": 1e-9, "us µs μs": 1e-6, "ms msec": 1e-3, "s sec secs second seconds": 1.0}
_SECONDS |= {"m min mins minute minutes": 60.0, "h hr hrs hour hours": 3600.0, "d day days": 86400.0}
_UNITS = {"%": (_SHARE, 0.01), "bp": (_SHARE, 1e-4), "bps": (_SHARE, 1e-4)}
_UNITS |= {name: (_TIME, seconds) for names, seconds in _SECONDS.items() for name in names.split()}
_MONEY = "[A-Z]{0,2}[$€£¥₹₩₽₺₪₫₴₦₱฿]|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|BRL|SEK|NOK|DKK|PLN|kr|zł|Kč"
UNIT = f"{_MONEY}|{'|'.join(_UNITS)}"

_GAP = f"[{_SPACES}]*"
_DECORATED = (
    f"^(?P<lead>[-+{_MINUS}(]?){_GAP}(?P<money>(?:{_MONEY})?){_GAP}(?P<sign>[-+{_MINUS}(]?){_GAP}"
    f"(?P<digits>[0-9.,](?:[0-9.,'\u2019{_SPACES}eE+-]*[0-9])?|-){_GAP}(?P<close>[-)]?){_GAP}"
    f"(?P<unit>(?:{UNIT})?){_GAP}(?P<end>[-)]?)$"
)
_NEGATIVE = ["-", *_MINUS, "()"]
_SHORT_CLOCK = "-?[0-9]+:[0-5][0-9](?:[.,][0-9]+)?"
_DURATION = (
    "(?:-?[0-9]+ days?,? )?[-+]?[0-9]+:[0-5][0-9]:[0-5][0-9](?:[.,][0-9]+)?"
    "|(?:[0-9]+(?:[.][0-9]+)? ?(?:days?|d|h|min|ms|m|s) ?){2,}|P(?:[0-9]+D)?T(?:[0-9]+H)?(?:[0-9]+M)?(?:[0-9.]+S)?"
)
CLOCKS = {"mm:ss": 1, "hh:mm": 60}
"""The seconds in one unit of the second part."""


class Parsed(NamedTuple):
    """`values` are NaN where a cell is no finite number. `unit` says how they were taken, if they were not plain."""

    values: list[Floats]
    unit: str = ""


def is_plain(cell: object) -> bool:
    """Whether a cell is a bare number, under either decimal mark."""
    return bool(re.fullmatch(_EITHER, str(cell).strip()))


def is_flag(cell: object) -> bool:
    """Whether it says yes or no."""
    return str(cell).strip().lower() in _FLAGS


def is_number(cell: object) -> bool:
    """Whether it is a number, with or without a unit; or a duration."""
    text = str(cell).strip().translate(_FULL_WIDTH)
    if found := re.match(_DECORATED, text):
        return is_plain(found["digits"]) or (found["digits"] == "-" and bool(found["money"] or found["unit"]))
    return is_plain(text) or bool(re.fullmatch(f"{_DURATION}|{_SHORT_CLOCK}", text))


def is_value(cell: object) -> bool:
    """Whether it could be a loss."""
    return is_number(cell) or is_flag(cell)


def parse(columns: list[pd.Series], decimal: str | None, semicolons: bool, clock: str | None) -> Parsed:
    """The columns' values. All share one decimal mark and one kind of unit, or they could not be compared."""
    if not decimal and not semicolons:
        _refuse_thousands([each.head(5 * HEAD) for each in columns if is_text(each)])
    if decimal == "." or not (decimal or semicolons):
        with suppress(pa.ArrowInvalid):  # most tables are this plain
            values = [_finite(_cast(each) if is_text(each) else _typed(each)) for each in columns]
            if not any(each.dtype.kind == "m" for each in columns):
                return Parsed(values)
    stripped = [_undecorated(each, clock) if is_text(each) else _as_stripped(each) for each in columns]
    texts = [each.digits for each in stripped if is_text(each.digits)]
    mark = decimal or (_decimal_mark(pd.concat(texts), semicolons) if texts else ".")
    values = [each.values(mark) for each in stripped]
    return Parsed(values, _common_unit(columns, stripped, values))


def _refuse_thousands(columns: list[pd.Series]) -> None:
    """1.250 beside 980 is more likely a thousand and more, if no other cell has a point."""
    cells = pd.concat(columns).str.replace(f"{UNIT}|[ ()+-]", "", regex=True) if columns else pd.Series([], dtype="str")
    pointed, grouped = cells[cells.str.contains("[.,]")], "[1-9][0-9]{0,2}[.][0-9]{3}"
    if pointed.size and pointed.str.fullmatch(grouped).all() and cells.str.fullmatch("[1-9][0-9]{2}").any():
        raise _either_mark(pointed)


def _either_mark(cells: pd.Series) -> ValueError:
    return ValueError(f"{rows_of(cells[:1])} may be a decimal or a thousands figure; give --decimal . or --decimal ,")


def _finite(values: Floats) -> Floats:
    return values if np.isfinite(values).all() else np.where(np.isfinite(values), values, np.nan)


def _typed(column: pd.Series) -> Floats:
    numbers = pd.to_timedelta(column).dt.total_seconds() if column.dtype.kind == "m" else column
    return numbers.to_numpy(np.float64, na_value=np.nan)


def _cast(cells: pd.Series) -> Floats:
    text = pa.array(cells, pa.large_string())
    return pc.cast(pc.if_else(pc.equal(text, ""), None, text), pa.float64()).to_numpy(zero_copy_only=False)


class _Stripped(NamedTuple):
    """Bare `digits`; and for the cells at the positions `odd`, a factor and a unit, or with no digits a whole value."""

    digits: pd.Series
    odd: Integers
    factors: Floats
    units: np.ndarray

    def values(self, mark: str) -> Floats:
        values = np.array(_parse(self.digits, mark) if is_text(self.digits) else _typed(self.digits))
        small = abs(self.factors) < 1  # dividing by 100 is exact where multiplying by 0.01 is not
        with np.errstate(all="ignore"):
            exact = small & (self.factors != 0) & (abs(1 / self.factors - np.round(1 / self.factors)) < 1e-6)
            odd = values[self.odd]
            values[self.odd] = np.where(exact, odd / np.round(1 / self.factors), odd * self.factors)
        return _finite(values)


def _as_stripped(column: pd.Series) -> _Stripped:
    odd = np.arange(len(column) if column.dtype.kind == "m" else 0)
    return _Stripped(column, odd, np.ones(odd.size), np.full(odd.size, _TIME, object))


def _undecorated(cells: pd.Series, clock: str | None) -> _Stripped:
    odd = np.flatnonzero(~cells.str.fullmatch(f"(?:{_EITHER})?").to_numpy(bool))
    if not odd.size:
        return _as_stripped(cells)
    codes, distinct = pd.factorize(cells.iloc[odd])
    if clock is None and (short := cells.iloc[odd][cells.iloc[odd].str.fullmatch(_SHORT_CLOCK)]).size:
        raise ValueError(f"{rows_of(short.head(1))} may be minutes or hours; give --clock mm:ss or --clock hh:mm")
    read = np.array([_read_odd(text, clock) for text in distinct.tolist()], object).reshape(-1, 3)[codes]
    digits = cells.copy()
    digits.iloc[odd] = read[:, 0]
    return _Stripped(digits, odd, read[:, 1].astype(np.float64), read[:, 2])


def _read_odd(text: str, clock: str | None) -> tuple[str, float, str]:
    """The bare digits of a cell, what they are to be multiplied by, and its kind of unit."""
    text = text.translate(_FULL_WIDTH)
    if found := re.match(_DECORATED, text):
        signs = "".join(found.group("lead", "sign", "close", "end"))
        name = found["money"] or found["unit"]
        if signs in ("", "+", *_NEGATIVE) and not (found["money"] and found["unit"]):
            unit, factor = _UNITS.get(name, (name, 1.0))
            zero = found["digits"] == "-" and name and name not in _UNITS  # an accountant's
            return "0" if zero else found["digits"], -factor if signs in _NEGATIVE else factor, unit
    if is_flag(text):
        return _FLAGS[text.lower()], 1.0, _FLAG
    if clock and re.fullmatch(_SHORT_CLOCK, text):
        whole, part = map(float, text.replace(",", ".").split(":"))
        return "1", math.copysign(60 * abs(whole) + part, whole) * CLOCKS[clock], _TIME
    if re.fullmatch(_DURATION, text):
        with suppress(ValueError):
            return "1", pd.Timedelta(re.sub(",(?=[0-9])", ".", text)) / pd.Timedelta(seconds=1), _TIME
    return "", 1.0, ""


def _common_unit(columns: list[pd.Series], stripped: list[_Stripped], values: list[Floats]) -> str:
    examples: dict[str, pd.Series] = {}
    for cells, each, numbers in zip(columns, stripped, values, strict=True):
        codes, (known, units) = np.zeros(numbers.size, np.int16), pd.factorize(np.append("", each.units))
        codes[each.odd] = known[1:]
        for code, unit in enumerate(units):
            telling = (codes == code) & ~np.isnan(numbers) & ((numbers != 0) | (unit == _FLAG))  # 0 is 0 in any unit
            if telling.any():
                examples.setdefault(unit, cells.iloc[[telling.argmax()]])
    if len(examples) > 1:
        both = " and ".join(map(rows_of, list(examples.values())[:2]))
        raise ValueError(f"its values mix units, as in {both}; write them all in one, or name the columns to read")
    return next(iter(examples), "")


def _decimal_mark(cells: pd.Series, semicolons: bool) -> str:
    marked = {mark: cells[cells.str.contains(mark, regex=False)] for mark in _PATTERNS}
    if marked["."].empty and marked[","].head(HEAD).str.fullmatch("-?[0-9]+,[0-9]{1,2}").any():
        return ","  # the usual case needs no more than a glance
    if marked[","].empty and not semicolons:
        return "."
    readable = {mark: each[each.str.fullmatch(_PATTERNS[mark])] for mark, each in marked.items()}
    proofs = {mark: readable[mark][~readable[mark].str.fullmatch(_PATTERNS[other])] for mark, other in (".,", ",.")}
    proven = [mark for mark in _PATTERNS if not proofs[mark].empty]
    if len(proven) == 2:
        both = " and ".join(rows_of(each.head(1)) for each in proofs.values())
        raise ValueError(f"decimal points and decimal commas are mixed, as in {both}; write them all in one way")
    usual, unusual = ",." if semicolons else ".,"
    if not proven and not readable[unusual].empty:
        raise _either_mark(readable[unusual])
    return proven[0] if proven else usual


def _parse(cells: pd.Series, mark: str) -> Floats:
    if not (readable := cells.str.fullmatch(_PATTERNS[mark])).all():
        cells = cells.where(readable, "")
    if cells.str.contains(f"[^-+0-9eE{mark}]").any():
        cells = cells.str.replace(f"[{_MINUS}]", "-", regex=True).str.replace(f"[^-+0-9eE{mark}]", "", regex=True)
    return _cast(cells.str.replace(",", ".") if mark == "," else cells)
