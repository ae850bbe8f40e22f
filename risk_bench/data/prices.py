"""Prices are not a sample of losses: each is nearly the one before. Their returns are."""

import numpy as np
import pandas as pd

from risk_envs.checks import Floats
from risk_envs.grouping import grouped

from .. import confounders
from . import dates
from .columns import Layout
from .kinds import Kind
from .sheets import Sheet

_NAMES = {"price", "prices", "close", "adj close", "adjusted close", "close price", "closing price", "nav"}


def as_asked(
    samples: pd.DataFrame, others: pd.DataFrame, sheet: Sheet, layout: Layout, prices: bool | None
) -> pd.DataFrame:
    """The returns, if the values are `prices`. If the user has not said, raises where they seem to be."""
    dated = layout.unused(Kind.DATES)
    if prices:
        stamps = sheet.cells[dated[0]] if dated else None
        return pd.concat([_returns(name, rows, stamps) for name, rows in samples.groupby("arm", observed=True)])
    if prices is None and "count" not in samples:
        called = layout.sign < 0 and any(sheet.header[each].answers_to(_NAMES) for each in layout.values)
        undated = others.drop(columns=[*map(sheet.name, dated)], errors="ignore")
        order, spans = grouped(samples["arm"].array.codes)
        for arm, start, end in spans:
            name, levels = samples["arm"].array.categories[arm], samples["loss"].take(order[start:end][:100_000])
            if _are_levels(levels, undated, called, bool(dated) and layout.arm is None):
                raise ValueError(
                    f"are the values of {name!r} levels, such as prices? Those are no sample of losses. "
                    "Give --prices to take their returns, or --no-prices (prices=False) if they are what they seem"
                )
    return samples


def _are_levels(levels: pd.Series, others: pd.DataFrame, called_price: bool, dated: bool) -> bool:
    """Whether they are positive and move in small steps, and not just because the rows are sorted by some column."""
    steps = np.diff(values := levels.to_numpy())
    if values.min() <= 0 or not steps.any():
        return False
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    merely_sorted = min(rises, falls) < 0.05 * (rises + falls) and not dated
    if called_price or values.size < 10 or merely_sorted or not _moves_slowly(values, 0.6):
        return called_price
    classes = (each for each in confounders.few_valued(others, levels.index).values() if each.value_counts().min() > 2)
    return all(
        _moves_slowly((levels - levels.groupby(each, observed=True).transform("mean")).to_numpy(), 1.2)
        for each in classes
    )


def _moves_slowly(values: Floats, ratio: float) -> bool:
    """The steps of independent values have twice their variance."""
    return bool(np.mean(np.diff(values) ** 2) < ratio * values.var())


def _returns(name: str, rows: pd.DataFrame, stamps: pd.Series | None) -> pd.DataFrame:
    """The simple returns, in the order of the dates if there are any. Each stands in the later of its two rows."""
    if len(rows) < 2 or rows["loss"].min() <= 0:
        raise ValueError(f"--prices needs two or more prices above 0 for each arm, and {name!r} has not")
    ordered = rows if stamps is None else rows.iloc[_time_order(name, stamps.loc[rows.index])]
    return ordered.assign(loss=ordered["loss"].pct_change()).iloc[1:]


def _time_order(name: str, stamps: pd.Series) -> list[int]:
    readings = dates.readings(stamps)
    in_order = [times for times in readings if (np.diff(times) > 0).all() or (np.diff(times) < 0).all()]
    orders = {tuple(times.argsort()) for times in in_order or readings if np.unique(times).size == times.size}
    if len(orders) != 1:
        raise ValueError(
            f"the dates of {name!r} repeat or cannot be put in order, and returns need that; "
            "write them as in 2020-01-31, or sort the rows from the oldest and delete the dates"
        )
    return list(orders.pop())
