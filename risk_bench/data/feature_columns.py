"""A table's columns of features, as numbers or as categories."""

import shlex

import numpy as np
import pandas as pd

from risk_envs.features import MAX_FEATURES

from . import labels, numbers
from .cells import NO_VALUE, Mask, as_text, folded, rows_of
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
    texts = sample(cells)
    is_numeric = 2 * texts.map(numbers.is_number).astype(float).mean() >= 1 and kind is not Kind.TEXT
    is_numeric &= folded(name) not in map(folded, options.categories)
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
    unread = as_text(cells[~np.isfinite(values) & kept])
    coded = texts[texts.str.match("0[0-9]{2,}$")]  # as a postcode is, and an hour such as 07 is not
    for strange in (unread[~unread.map(folded).isin(NO_VALUE)], coded):
        if not strange.empty:
            raise ValueError(
                f"the feature {name!r} must be a finite number, unlike {rows_of(strange)}; "
                f"if its values are categories, give --categories {shlex.quote(name)}"
            )
    return values
