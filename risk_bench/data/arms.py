"""From a table to each arm's losses. No row is lost in silence: the one that is missing may be the tail."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from risk_envs import checks
from risk_envs.checks import Floats

from . import columns, numbers, sheets
from .sheets import as_text, blank
from .sniffing import folded

_SUMMARIES = {"total", "totals", "grand total", "sum", "average", "mean"}
_SHOWN_ROWS = 5


def read_arms(
    source: Any,
    arm: str | None = None,
    loss: str | Sequence[str] | None = None,
    reward: str | Sequence[str] | None = None,
    missing: str | float | None = None,
    *,
    decimal: str | None = None,
    letter_case: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> dict[str, Floats]:
    """The losses of each arm, by name in alphabetical order, from a DataFrame or a CSV, TSV, Parquet or xlsx file.

    Args:
        source: A long table (a row for each loss) or a wide one (a column for each arm).
        arm: The column that names the arm.
        loss: The column of losses; for a wide table, several.
        reward: In place of `loss`, where higher is better.
        missing: "drop", or the number to fill in, for a value that is empty or not a number.
        decimal: "." or ",", where the table leaves it open.
        letter_case: "merge" or "keep", for arms whose names differ only by case.
        sheet: The worksheet, if there are several.
        encoding: That of a text file, if it is not UTF-8.
    """
    fill = _fill_value(missing)
    losses, rewards = ([given] if isinstance(given, str) else list(given or ()) for given in (loss, reward))
    expected = {folded(name) for name in (arm, *losses, *rewards) if name is not None}
    expected |= columns.ARM_NAMES | columns.LOSS_NAMES | columns.REWARD_NAMES
    try:
        table = sheets.read(source, expected, sheet, encoding or "utf-8-sig")
        if table.cells.empty:
            raise ValueError("it has no rows below its header")
        layout = columns.layout(table, arm, losses, rewards)
        cells = [table.cells[position] for position in layout.values]
        if layout.arm is None:  # shorter columns end in empty cells
            cells = [column[np.cumsum(~blank(column).to_numpy()[::-1])[::-1] > 0] for column in cells]
        headings, parsed = (
            [table.header[each] for each in layout.values],
            numbers.parse(cells, decimal, table.semicolons),
        )
        values = [_complete(*each, missing, fill) for each in zip(headings, cells, parsed, strict=True)]
        if layout.arm is None:
            named = list(zip(headings, values, strict=True))
        else:
            named = _grouped(as_text(table.cells[layout.arm]), values[0], missing == "drop", letter_case)
        return _finished(named, layout.sign)
    except ValueError as error:
        raise ValueError(f"{'the table' if isinstance(source, pd.DataFrame) else source}: {error}") from None


def _fill_value(missing: str | float | None) -> float:
    if missing is None or missing == "drop":
        return np.nan
    if isinstance(missing, str) and not numbers.is_number(missing):
        raise ValueError(f"missing must be 'drop' or the number to fill in, not {missing!r}")
    return checks.number("missing", float(missing))


def _rows(cells: pd.Series) -> str:
    shown = ", ".join(
        f"{row} ({text!r})" if text else str(row) for row, text in as_text(cells.head(_SHOWN_ROWS)).items()
    )
    return f"row{'s' * (len(cells) > 1)} {shown}" + (
        f" and {len(cells) - _SHOWN_ROWS:,} more" * (len(cells) > _SHOWN_ROWS)
    )


def _complete(heading: str, cells: pd.Series, values: Floats, missing: str | float | None, fill: float) -> Floats:
    bad = np.isnan(values)
    if bad.any() and (missing is None or bad.all()):
        remedy = (
            "" if bad.all() else ". They may be the worst cases: fill them with --missing NUMBER, or use --missing drop"
        )
        raise ValueError(f"{heading!r} is empty or not a finite number in {_rows(cells[bad])}{remedy}")
    return np.where(bad, fill, values)


def _grouped(labels: pd.Series, values: Floats, drop: bool, letter_case: str | None) -> list[tuple[str, Floats]]:
    if letter_case not in (None, "merge", "keep"):
        raise ValueError(f"letter_case must be 'merge' or 'keep', not {letter_case!r}")
    if not drop and (labels == "").any():
        raise ValueError(f"the arm has no name in {_rows(labels[labels == ''])}; name it, or use --missing drop")
    codes, distinct = pd.factorize(labels)
    checks.integer("the number of arms", len(distinct), 1, checks.MAX_ARMS)
    counts = np.bincount(codes)
    if counts[codes[-1]] == 1 and folded(labels.iloc[-1]).rstrip(":") in _SUMMARIES:
        raise ValueError(f"the last {_rows(labels.tail(1))} looks like a summary, not an arm; delete it")
    parts = np.split(values[np.argsort(codes.astype(np.int16), kind="stable")], np.cumsum(counts)[:-1])
    written = [" ".join(unicodedata.normalize("NFC", name).split()) for name in distinct]
    spellings: dict[str, list[int]] = {}
    for code in np.argsort(-counts, kind="stable"):
        likeness = unicodedata.normalize("NFKC", written[code]).casefold().removesuffix(".") or written[code]
        spellings.setdefault(written[code] if letter_case == "keep" else likeness, []).append(code)
    spellings.pop("", None)
    for group in spellings.values():
        if letter_case is None and len(forms := sorted({written[code] for code in group})) > 1:
            raise ValueError(f"the arms {forms} differ only by letter case or form; give --letter-case merge or keep")
    return [(written[group[0]], np.concatenate([parts[code] for code in group])) for group in spellings.values()]


def _finished(named: list[tuple[str, Floats]], sign: int) -> dict[str, Floats]:
    for name, count in Counter(name for name, _ in named).most_common(1):
        if count > 1:
            raise ValueError(f"{count} columns are called {name!r}")
    arms = {
        name: sign * values[~np.isnan(values)] for name, values in sorted(named, key=lambda each: each[0].casefold())
    }
    for name, losses in arms.items():
        if losses.size == 0:
            raise ValueError(f"the arm {name!r} has no usable loss")
    return arms
