"""Cells with no value, and codes that stand for none. The one that is missing may be the tail."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from risk_envs import checks
from risk_envs.checks import Floats

from . import numbers
from .cells import NO_VALUE, Mask, as_text, blank, folded, is_text, rows_of, where
from .columns import Layout
from .options import Options
from .sheets import Sheet

_NUMERIC = re.compile(r"(?!#).*[\d∞]|[-+]?inf", re.IGNORECASE | re.DOTALL)  # but not #DIV/0!
_NINES = [10.0**digits - step for digits in range(2, 10) for step in (1, 0.1, 0.01, 0.001)]
_CODES = np.round([*_NINES, 32767, 32768, 65535, 2**31 - 1, 2**31], 3)


def parsed(sheet: Sheet, layout: Layout, options: Options) -> numbers.Parsed:
    """The value columns, with NaN for a cell that holds no value, or a code for none."""
    for position in sheet.uncalculated.keys() & layout.used:
        raise ValueError(
            f"the formula in {sheet.uncalculated[position]} has no stored value; "
            "open the workbook in a spreadsheet program, let it recalculate, and save it"
        )
    if len(units := {sheet.header[position].unit for position in layout.values} - {""}) > 1:
        raise ValueError(f"its header mixes units, {sorted(units)}; write all in one, or name the columns to read")
    columns = [sheet.cells[position] for position in layout.values]
    if options.codes:
        columns = [each.mask(each.isin(options.codes), "") if is_text(each) else each for each in columns]
    values, unit = numbers.parse(columns, options.decimal, sheet.semicolons, options.clock)
    for code in options.codes or ():
        with suppress(ValueError):
            values = [np.where(np.isclose(each, float(code), rtol=1e-7, atol=0), np.nan, each) for each in values]
    return numbers.Parsed(values, unit)


def checked(sheet: Sheet, layout: Layout, position: int, values: Floats, kept: Mask, options: Options) -> Mask:
    """Which cells of a value column are samples, with or without a value. Raises for one that cannot be a loss."""
    name, cells = sheet.name(position), sheet.cells[position]
    values = values if kept.all() else np.where(kept, values, np.nan)
    if np.isnan(values).all():
        raise ValueError(f"{name!r} holds no number, as {rows_of(cells[kept].head(3))} show; name another column")
    if layout.arm is None and np.isnan(values).any():  # a shorter column ends in empty cells
        kept = kept & np.logical_or.accumulate((~blank(cells) & kept)[::-1])[::-1]
    texts = as_text(cells[np.isnan(values) & kept & np.isnan(options.fill)])
    is_first = texts.size and texts.index[0] == cells.index[0] and not (options.drop or options.codes)
    if is_first and folded(texts.iloc[0]) not in NO_VALUE and not re.match(r"#|\W*(\d|inf)", texts.iloc[0]):
        raise ValueError(
            f"{name!r} has no number in {rows_of(texts[:1])}, just below the header. If that row gives units, put "
            "them in brackets, or delete it. If not, it may be among the worst cases: give --missing NUMBER or drop"
        )
    if options.codes:  # among the cells with no value, a plain number can only be one of those
        texts = texts[~(texts.isin(options.codes) | where(texts, numbers.is_plain))]
    if not (numeric := texts[where(texts, _NUMERIC.match)]).empty:
        refusal = "; such cells are never left out" * options.drop
        raise ValueError(
            f"{name!r} has a number that cannot be read in {rows_of(numeric)}{refusal}. "
            "Write it as a plain, finite number, or give one to stand for it with --missing NUMBER"
        )
    if (huge := abs(values) > checks.MAX_LOSS).any():
        raise ValueError(
            f"{name!r} is too large in {rows_of(cells[huge])}: the limit is {checks.MAX_LOSS:g}. "
            "Use other units, or if that stands for a missing value give it as --missing-code"
        )
    if options.codes is None:
        _refuse_codes(name, cells, values)
    return kept


def _refuse_codes(name: str, cells: pd.Series, values: Floats) -> None:
    """Raise for a value such as -99.99 that lies far from all others, or for -1 among large positive ones."""
    some = values[:: max(values.size // 10_000, 1)]
    some = some[~np.isnan(some) & ~_is_code(some)]
    if not some.size:
        return
    low, middle, high = np.quantile(some, [0.01, 0.5, 0.99])
    far = np.unique(values[(values < 2 * low - high) | (values > 2 * high - low)])
    ordinary = far[~_is_code(far)]
    codes = [code for code in far[_is_code(far)][:50] if not (abs(ordinary - code) <= high - low).any()]
    is_lone_minus_one = (values == -1).any() and not ((values <= 0) & (values != -1)).any()
    codes += [-1.0] * bool(middle > 10 and np.unique(some).size > 10 and is_lone_minus_one)
    if codes:
        raise ValueError(
            f"does {codes[0]:.12g} in {name!r}, {rows_of(cells[values == codes[0]])}, stand for a missing value? If so "
            f"give --missing-code={codes[0]:.12g}, and say with --missing what to do about it; "
            "if not, --missing-code none"
        )


def _is_code(values: Floats) -> Mask:
    """To the precision of float32, in which such a code may have been kept."""
    with np.errstate(over="ignore"):
        return np.isin(abs(values).astype(np.float32), _CODES.astype(np.float32)) | (abs(values) >= 1e20)
