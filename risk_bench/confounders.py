"""What a table's unused columns hide. One with few values may split each arm's losses into different magnitudes,
separate the arms, or reverse the winner. The samples are those of a tidy table.
"""

import math
import re
import shlex
from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np
import pandas as pd
from scipy import special

from risk_envs.measures import Measure

_FEW, _MOST_ROWS, _MOST_RIVALS, _RESAMPLES = 50, 100_000, 10, 200
_MAGNITUDE, _MOST_PAIRS = 30, 100
_LEAST_DISTANCE = 0.75  # the share of two arms' rows that do not overlap in the column, for it to separate them


def few_valued(others: pd.DataFrame, rows: pd.Index) -> dict[str, pd.Series]:
    """The columns that have from 2 to 50 values in these rows, and at most one to every two rows."""
    most = min(_FEW, len(rows) // 2)
    likely = (name for name, cells in others.items() if cells.head(4 * _FEW).nunique() <= _FEW)
    taken = {name: _as_categories(others[name].loc[rows]) for name in likely}
    return {name: cells for name, cells in taken.items() if 2 <= cells.nunique() <= most}


def _as_categories(cells: pd.Series) -> pd.Series:
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    return pd.Series(pd.Categorical.from_codes(codes, [*map(str, values)]), cells.index)


def _with_columns(samples: pd.DataFrame, others: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each column with few values, the samples with its `value`. A large table's arms are thinned at random."""
    if others.empty:
        return
    if len(samples) > _MOST_ROWS:
        codes = samples["arm"].array.codes + 1
        sizes = np.bincount(codes)
        samples = samples[
            np.random.default_rng(0).random(codes.size) * sizes[codes] < _MOST_ROWS / np.count_nonzero(sizes)
        ]
    samples = samples[samples["arm"].notna() & samples["loss"].notna()]
    samples = samples[["arm", "loss"]].assign(count=samples.get("count", 1)).query("count > 0")
    for name, cells in few_valued(others, samples.index).items():
        yield name, samples.assign(value=cells.array)


def refuse_split(samples: pd.DataFrame, others: pd.DataFrame) -> None:
    """Raise if a column's values seem to name different quantities, such as counts, milliseconds and bytes.

    A rare value is left alone: its rows, such as timeouts, are the tail.
    """
    for name, rows in _with_columns(samples, others):
        rows = rows.assign(loss=rows["loss"].abs())
        counts = rows.groupby("value", observed=True)["count"].sum()
        medians = rows.groupby("value", observed=True)["loss"].median()[
            counts >= min(counts.mean() / 2, counts.sum() / 10)
        ]
        for high, low in islice(_far_apart(medians, counts), _MOST_PAIRS):
            if _lie_apart(rows, low, high):
                column = shlex.quote(name)
                raise ValueError(
                    f"the column {name!r} splits each arm's values into different magnitudes: about {medians[low]:.3g} "
                    f"where it is {low!r}, and {medians[high]:.3g} where it is {high!r}. If those are different "
                    f"quantities, pick one with --where {column}=VALUE; if all are losses, give --pool {column}"
                )


def _far_apart(medians: pd.Series, counts: pd.Series) -> Iterator[tuple[str, str]]:
    """Zeros beside amounts are often one quantity, unless there is a row of each for every event."""
    for high, low in combinations(medians.sort_values(ascending=False).index, 2):
        if _MAGNITUDE * medians[low] < medians[high] and (medians[low] > 0 or 0.8 < counts[low] / counts[high] < 1.25):
            yield high, low


def _lie_apart(rows: pd.DataFrame, low: str, high: str) -> bool:
    """Whether in nearly every arm the one value's rows rank below the other's, as chance would not have it."""
    lows, highs = (rows[rows["value"] == value].groupby("arm", observed=True) for value in (low, high))
    apart = (highs["loss"].quantile(0.1) - lows["loss"].quantile(0.9)).dropna()
    one, other = (each["count"].sum()[apart.index] for each in (lows, highs))
    log_p_value = math.log(2) + (np.log(one + other + 1) + special.betaln(one + 1, other + 1)).sum()
    return bool(log_p_value < math.log(0.1) and (apart > 0).mean() >= 0.9)


def findings(samples: pd.DataFrame, others: pd.DataFrame, measure: Measure, ranked: list[str]) -> list[str]:
    """A sentence for each column that reverses the order of the first arm and a rival, or else separates them."""
    winner, *rivals = ranked[: _MOST_RIVALS + 1]
    reversals, separations = [], []
    for name, rows in _with_columns(samples[samples["arm"].isin([winner, *rivals])], others):
        table = rows.groupby(["arm", "value"], observed=True)["count"].sum().unstack(fill_value=0)
        if _names_the_arms(name, table):
            continue
        pairs = [table.loc[[winner, rival]] for rival in rivals if {winner, rival} <= set(table.index)]
        if reversal := next(filter(None, (_reversal(name, pair, rows, measure) for pair in pairs)), None):
            reversals.append(reversal)
        elif separation := next(filter(None, (_separation(name, pair) for pair in pairs)), None):
            separations.append(separation)
    return reversals + separations


def _names_the_arms(name: str, table: pd.DataFrame) -> bool:
    """Whether the column has a value of its own for each arm, and not by the chance that a few arms leave."""
    if not (table > 0).to_numpy().sum() == len(table) == table.shape[1]:
        return False
    spelt_out = all(str(arm).casefold() in value.casefold() for arm, value in table.idxmax(axis=1).items())
    return (
        len(table) > 3
        or bool(re.search(r"(?:id|name|label|url)$", name, re.IGNORECASE))
        or (spelt_out and table.shape[1] > 2)
    )


def _separation(name: str, pair: pd.DataFrame) -> str | None:
    """By a G-test of the two arms' counts of each value, at 1%."""
    pair = pair.loc[:, pair.sum() > 0]
    shares, counts = pair.div(pair.sum(axis=1), axis=0), pair.to_numpy(float)
    statistic = 2 * special.rel_entr(counts, np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()).sum()
    excess = shares.iloc[0] - shares.iloc[1]
    if excess.abs().sum() / 2 < _LEAST_DISTANCE or special.chdtrc(pair.shape[1] - 1, statistic) > 0.01:
        return None
    (winner, rival), (own, others) = pair.index, shares[value := excess.idxmax()]
    return (
        f"The column {name!r} separates the arms: it is {value!r} in {own:.0%} of the rows of {winner}, and in "
        f"{others:.0%} of those of {rival}. The table cannot tell its effect from the arm's."
    )


def _reversal(name: str, pair: pd.DataFrame, rows: pd.DataFrame, measure: Measure) -> str | None:
    """Both arms are weighted to the same mix of the values that they share, and the rival must then win at 95%."""
    pair, rng = pair.loc[:, (pair > 1).all()], np.random.default_rng(0)
    if pair.sum(axis=1).min() < 10:
        return None
    mix, arms = pair.sum().to_numpy() / pair.to_numpy().sum(), []
    for arm in pair.index:
        own = rows[(rows["arm"] == arm) & rows["value"].isin(pair.columns)].sort_values("loss")
        arms.append((own["loss"].to_numpy(), pair.columns.get_indexer(own["value"]), own["count"].to_numpy(float)))

    def risks(resample: bool) -> list[float]:
        weighted = ((losses, values, rng.gamma(counts) if resample else counts) for losses, values, counts in arms)
        return [measure.risk(x, each * (mix / np.bincount(values, each))[values]) for x, values, each in weighted]

    ours, theirs = risks(resample=False)
    if theirs >= ours or np.mean([np.diff(risks(resample=True)) < 0 for _ in range(_RESAMPLES)]) < 0.95:
        return None
    winner, rival = pair.index
    return (
        f"The column {name!r} reverses this: with the same mix of its values, {rival} has a lower risk than {winner} "
        f"({theirs:.4g} against {ours:.4g}). If the arm does not cause those values, compare within them: "
        f"--context {shlex.quote(name)}. If it does, --pool {shlex.quote(name)} ends this check."
    )
