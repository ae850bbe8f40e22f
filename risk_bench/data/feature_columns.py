"""A table's columns of features, as numbers or as categories."""

import numpy as np
import pandas as pd

from risk_envs.features import MAX_FEATURES

from . import labels, numbers
from .cells import Mask, as_text, blank, rows_of
from .columns import Layout
from .kinds import Kind, sample
from .options import Options
from .sheets import Sheet

PREFIX = "feature "
"""What comes before a feature's name among the columns of a tidy table's samples."""


def read(sheet: Sheet, layout: Layout, kept: Mask, options: Options) -> dict[str, object]:
    """The columns of the samples. An empty cell is NaN."""
    return {PREFIX + sheet.name(at): _column(sheet, at, layout.kinds[at], kept, options) for at in layout.features}


def of(samples: pd.DataFrame) -> pd.DataFrame:
    """The features among the columns of the samples, under their own names."""
    return samples.filter(regex=f"^{PREFIX}").rename(columns=lambda name: name.removeprefix(PREFIX))


def _column(sheet: Sheet, position: int, kind: Kind, kept: Mask, options: Options) -> object:
    cells, name = sheet.cells[position], sheet.name(position)
    is_numeric = 2 * sample(cells).map(numbers.is_number).astype(float).mean() >= 1 and kind is not Kind.TEXT
    if kind is Kind.DATES and not is_numeric:
        raise ValueError(f"the feature {name!r} holds dates; put their hour, weekday or month in a column of numbers")
    if not is_numeric:
        found = labels.categories(cells, kept, f"{name!r} value", options)
        if len(found.categories) > MAX_FEATURES:
            raise ValueError(
                f"the feature {name!r} has {len(found.categories):,} categories, and the limit is {MAX_FEATURES}; "
                "gather them into a few classes first"
            )
        return found
    (values,), _ = numbers.parse([cells], options.decimal, sheet.semicolons, options.clock)
    has_digits = as_text(cells[np.isnan(values) & kept & ~blank(cells)]).str.contains("[0-9]")
    if has_digits.any() or np.isinf(values[kept]).any():
        strange = cells.loc[has_digits.index[has_digits]] if has_digits.any() else cells[np.isinf(values) & kept]
        raise ValueError(f"the feature {name!r} must be a finite number, unlike {rows_of(strange)}")
    return values
