"""What each column holds, by its name and its first cells."""

import re
from collections.abc import Callable
from enum import StrEnum

import numpy as np
import pandas as pd

from . import dates
from .cells import NO_VALUE, as_text, blank, folded
from .numbers import is_flag, is_number

_SAMPLE = 1000
_ID = re.compile(
    r"(?:.* )?(?:id|uuid|key|no\.?|nr\.?|number|code|zip|index)|#|row|idx|unnamed: \d+|(?:user|session|order|row)id"
    r"|(?:zip|post)code|sku|[ti]|rank|step|round|trial|run|episode|iteration|obs"
)
_COUNT = re.compile(
    r"n|cnt|n ?obs|anzahl|(?:.* )?(?:counts?|freq|frequency|occurrences)|(?:number of|no\.? of|# of|num) .*"
    r"|weights?|prob|probability|proportion"
)
_TOTAL = re.compile(r"(?:grand |row )?totals?|sum|ytd|all|overall|average|mean")
_GROUP = re.compile(r"variant|version|group|treatment|condition|category|class|type|label")
_NOTE = re.compile(r"(?:notes?|comments?|remarks?|description)")


class Kind(StrEnum):
    """The text is how the account of a reading names it."""

    EMPTY = "empty"
    DATES = "dates"
    IDS = "ids"
    NOTES = "notes"
    TEXT = "text"
    FLAGS = "yes or no"
    NUMBERS = "numbers"
    SELECTED = "selected by"


def words(name: str) -> str:
    """A column's name, folded, with camelCase taken apart."""
    return folded(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))


def may_be_counts(name: str, column: pd.Series) -> bool:
    """Whether its name says that it may tell how often its row occurred."""
    if not _COUNT.fullmatch(words(name)):
        return False
    numbers = pd.to_numeric(cells := sample(column), errors="coerce").dropna()
    whole = (numbers % 1 == 0).all() or words(name).startswith(("weight", "prob", "prop", "freq"))
    return bool(whole and (numbers >= 0).all() and not _is_counter(cells))


def _is_counter(cells: pd.Series) -> bool:
    return len(cells) > 5 and bool((np.diff(pd.to_numeric(cells, errors="coerce")) == 1).all())


def is_total_name(name: str) -> bool:
    """Whether such a column of a wide table sums up the others."""
    return bool(_TOTAL.fullmatch(words(name)))


def sample(column: pd.Series) -> pd.Series:
    """The first cells that are not empty, as text."""
    head = column.head(10 * _SAMPLE)
    part = column if blank(head).all() else head
    return as_text(part[~blank(part)].head(_SAMPLE))


def kind_of(name: str, column: pd.Series) -> Kind:
    """By the majority of its cells, since a total or a second table may be among them."""
    filled = sample(column)
    cells = [cell for cell in filled if folded(cell) not in NO_VALUE]
    if filled.empty:
        return Kind.EMPTY

    def mostly(holds: Callable[[str], bool]) -> bool:
        return 2 * sum(map(holds, cells)) >= max(len(cells), 1)

    if mostly(dates.is_date):
        return Kind.DATES
    if len(cells) < len(filled) and any(re.match("0[0-9]+$", cell) for cell in cells):  # NA beside 007
        return Kind.TEXT
    if mostly(is_number):
        numbers = pd.to_numeric(filled.str.replace(":", ""), errors="coerce").dropna()
        ordered = numbers.nunique() > 1 and (numbers.is_monotonic_increasing or numbers.is_monotonic_decreasing)
        named, written = dates.is_date_name(words(name)), mostly(dates.could_be_date)
        written = written or (ordered and numbers.between(1800, 2100).all() and (numbers.diff().abs()[1:] == 1).all())
        if (named and written) or (ordered and (named or (written and len(cells) > 2))):
            return Kind.DATES
        whole = (numbers % 1 == 0).all() and not numbers.empty
        return Kind.IDS if not name or (whole and _ID.fullmatch(words(name))) else Kind.NUMBERS
    if mostly(is_flag):
        return Kind.FLAGS
    if _ID.fullmatch(words(name)) and 2 * len(set(cells)) > len(cells):
        return Kind.IDS
    return Kind.DATES if dates.is_date_name(words(name)) else Kind.NOTES if _NOTE.fullmatch(words(name)) else Kind.TEXT


def repeats(column: pd.Series) -> bool:
    """Whether its values recur as the names of arms would. A tiny table gets the benefit of the doubt."""
    cells = sample(column)
    if 2 * cells.nunique() > len(cells) == _SAMPLE:  # there may be thousands of arms
        cells = column[~blank(column)]
    distinct = cells.nunique()
    return distinct <= 2 or (distinct < len(cells) and distinct <= max(len(cells) / 2, 5))


def doubt_about(name: str, column: pd.Series, rivals: list[pd.Series]) -> str | None:
    """What else a column of numbers may be than an arm's losses, beside the samples of some others."""
    cells = sample(column)
    whole = cells.str.fullmatch("[0-9]{1,18}").all()
    if dates.is_date_name(words(name)) and (whole or words(name) != "time"):
        return "dates"
    if whole and _GROUP.fullmatch(words(name)):
        return "the codes of arms"
    if blank(column.head(_SAMPLE)).mean() > 0.1:  # a shorter arm
        return None
    distinct, most_varied = cells.nunique(), max((each.nunique() for each in rivals), default=0)
    if (2 <= distinct <= len(cells) / 2 and distinct <= most_varied / 1.5) or cells.str.match("0[0-9]").any():
        return "the codes of arms, or a flag"
    if whole and column.name == 0:
        if _is_counter(cells):
            return "a counter"
        rising = len(cells) > 5 and (np.diff(cells.astype("int64")) > 0).all()
        if (rising or cells.str.len().min() >= 4) and not any(each.str.fullmatch("[0-9]+").all() for each in rivals):
            return "ids or dates"
    return None
