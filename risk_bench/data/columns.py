"""Which columns hold the arms and the losses. Only the obvious is guessed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from risk_envs import names

from .numbers import is_number
from .sheets import HEAD, Sheet, as_text, blank
from .sniffing import folded

ARM_NAMES = {"arm", "arms", "action"}
LOSS_NAMES, REWARD_NAMES = {"loss", "losses"}, {"reward", "rewards"}
_OFTEN_GOOD = {"return", "profit", "gain", "revenue", "score", "pnl", "payoff", "yield", "income", "reward", "sale"}
_WORD = "PnL|[A-Z]?[a-z]+|[A-Z]+(?![a-z])"


class Layout(NamedTuple):
    """Positions of columns. Without an `arm` column the table is wide: each of `values` is an arm."""

    arm: int | None
    values: list[int]
    sign: int


def layout(sheet: Sheet, arm: str | None, loss: Sequence[str], reward: Sequence[str]) -> Layout:
    """The layout that the user's names, or else the table itself, leave no doubt about."""
    if loss and reward:
        raise ValueError("give --loss or --reward, not both")
    named = [position for position, name in enumerate(sheet.header) if name]
    _refuse_stray_cells(sheet, named)
    numeric = [position for position in named if _is_numeric(sheet.cells[position])]
    values = [_find(sheet, name) for name in loss or reward]
    if arm is None and len(values) > 1:
        return Layout(None, values, -1 if reward else 1)
    texts = [position for position in named if position not in numeric + values]
    arms = [_find(sheet, arm)] if arm is not None else _called(sheet, named, ARM_NAMES) or texts
    if not values:
        if all(is_number(sheet.header[position]) for position in numeric) and numeric:
            raise _ambiguous(sheet, "it seems to have no header row")
        if not arms and not _called(sheet, named, LOSS_NAMES | REWARD_NAMES):
            return _wide(sheet, numeric)
        values = _called(sheet, named, LOSS_NAMES | REWARD_NAMES) or [each for each in numeric if each not in arms]
    if not arms and len(named) == 2:
        arms = [position for position in named if position not in values]
    if len(arms) != 1 or len(values) != 1 or arms == values:
        raise _ambiguous(sheet, f"the {'arm' if len(arms) != 1 else 'loss'} column is not obvious")
    return Layout(arms[0], values, -1 if reward else 1 if loss else _guessed_sign(sheet, values))


def _find(sheet: Sheet, name: str) -> int:
    found = [position for position, each in enumerate(sheet.header) if folded(each) == folded(name)]
    found = [position for position in found if sheet.header[position] == name] or found
    if len(found) > 1:
        raise ValueError(f"{len(found)} columns are called {name!r}")
    if not found:
        raise names.unknown("column", name, filter(None, sheet.header))
    return found[0]


def _called(sheet: Sheet, positions: list[int], wanted: set[str]) -> list[int]:
    return [position for position in positions if folded(sheet.header[position]) in wanted]


def _filled(column: pd.Series) -> pd.Series:
    return as_text(column[~blank(column)].head(5 * HEAD))


def _is_numeric(column: pd.Series) -> bool:
    cells = _filled(column)
    return 2 * sum(map(is_number, cells)) >= max(len(cells), 1)


def _refuse_stray_cells(sheet: Sheet, named: list[int]) -> None:
    for position in range(min(named, default=0), len(sheet.header)):
        if position not in named and not (empty := blank(sheet.cells[position])).all():
            raise ValueError(f"row {empty.idxmin()} has a cell under no heading; is a separator inside a value?")


def _guessed_sign(sheet: Sheet, values: list[int]) -> int:
    for name in (sheet.header[position] for position in values):
        if len(values) == 1 and folded(name) in REWARD_NAMES:
            return -1
        if _OFTEN_GOOD.intersection(word.lower().removesuffix("s") for word in re.findall(_WORD, name)):
            raise ValueError(f"is a higher {name!r} better? Then name its column with --reward, and if not with --loss")
    return 1


def _wide(sheet: Sheet, numeric: list[int]) -> Layout:
    """Every column is an arm, unless one looks like a row counter, or like the codes of a long table's arms."""
    heads = {position: _filled(sheet.cells[position]) for position in numeric}
    most_varied = max((cells.nunique() for cells in heads.values()), default=0)
    for position, cells in heads.items():
        if blank(sheet.cells[position]).any():
            continue
        name, whole = sheet.header[position], cells.str.fullmatch("[0-9]{1,15}").all()
        if whole and len(cells) > 5 and position == numeric[0] and (np.diff(cells.astype("int64")) == 1).all():
            raise _ambiguous(sheet, f"the column {name!r} looks like a counter")
        repeats = 2 <= cells.nunique() <= len(cells) / 2 and cells.nunique() <= most_varied / 1.5
        if repeats or cells.str.match("0[0-9]").any():
            raise _ambiguous(sheet, f"the column {name!r} may hold losses, or the codes of arms")
    return Layout(None, numeric, _guessed_sign(sheet, numeric))


def _ambiguous(sheet: Sheet, doubt: str) -> ValueError:
    return ValueError(
        f"{doubt}. Its columns are {[name for name in sheet.header if name]}. "
        "Give --arm COLUMN --loss COLUMN, or for a column per arm --loss COLUMN COLUMN ..."
    )
