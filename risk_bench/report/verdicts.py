"""The verdict on agents, which the terminal, the report, the LaTeX table, the leaderboard and Python all show."""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from .numbers import figure
from .statistics import FEWEST_SEEDS, mean_interval, sign_test


def paired(runs: pd.DataFrame) -> pd.Series:
    """Which runs are compared: those on the seeds that all agents share.

    An agent that would leave fewer than five is not paired. None of its runs is marked.
    """
    seeds = sorted(runs.groupby("agent", sort=False)["seed"].agg(set).items(), key=lambda each: -len(each[1]))
    shared, agents = seeds[0][1], list[str]()
    for agent, own in seeds:
        if len(shared & own) >= min(len(shared), FEWEST_SEEDS):
            shared, agents = shared & own, [*agents, agent]
    return runs["agent"].isin(agents) & runs["seed"].isin(shared)


def counted(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs that all figures rest on: the `paired` ones, and all those of an agent that is not paired."""
    if "budget" in runs and runs["budget"].nunique() > 1:
        return pd.concat(counted(rows) for _, rows in runs.groupby("budget")).sort_index()
    is_paired = paired(runs)
    return runs[is_paired | ~runs["agent"].isin(runs["agent"][is_paired].unique())]


class Difference(NamedTuple):
    """By how much one agent's mean score lies above another's, with the ends of an interval for that."""

    mean: float
    low: float
    high: float
    beyond_noise: bool


def _difference(behind: pd.Series, ahead: pd.Series, level: float, worst: float) -> Difference:
    """The paired test at this level. The agent that is `ahead` could have had a `worst` score unseen."""
    differences = behind.to_numpy(float) - ahead.to_numpy(float)
    mean, high, low = (0.0 - float(each) for each in mean_interval(-differences, 1 - level, worst - behind.mean()))
    is_clear = sign_test(differences) < level if behind.dtype == bool else low > 0
    return Difference(mean, low, high, len(behind) >= FEWEST_SEEDS and bool(is_clear))


def _in_order(scores: pd.DataFrame, unranked: Mapping[str, str]) -> tuple[pd.Index, float]:
    """The ranked agents, the lowest mean first; and each test's level, for the 5% is shared among all their pairs."""
    order = scores.drop(columns=list(unranked), errors="ignore").mean().sort_values(kind="stable").index
    return order, 0.05 / max(math.comb(len(order), 2), 1)


def _in_words(difference: Difference, seeds: int) -> str:
    noise = "beyond noise" if difference.beyond_noise else "within noise" if seeds >= FEWEST_SEEDS else "too few seeds"
    return f"+{figure(max(difference.mean, 0))}, {noise}"


def _p_value(behind: pd.Series, ahead: pd.Series, worst: float) -> float:
    """The lowest level at which the test is passed, down to 1e-12."""
    if behind.dtype == bool:
        return sign_test(behind.to_numpy(float) - ahead.to_numpy(float))
    low, high = math.log(1e-12), 0.0
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (low, middle) if _difference(behind, ahead, math.exp(middle), worst).low > 0 else (middle, high)
    return math.exp(high)


def pairwise(scores: pd.DataFrame, unranked: Mapping[str, str], worst: Mapping[str, float]) -> pd.DataFrame:
    """The test of `ranking`, with a row for each pair. `Results.pairwise` explains the columns."""
    (order, level), rows = _in_order(scores, unranked), []
    for ahead, behind in combinations([*order, *unranked], 2):
        found, p_value = Difference(math.nan, math.nan, math.nan, False), math.nan
        if behind in unranked:
            verdict = f"{behind} is not ranked: {unranked[behind]}"
        else:
            pair, unseen = (scores[behind], scores[ahead]), worst.get(ahead, -math.inf)
            found = _difference(*pair, level, unseen)
            verdict = _in_words(found, len(scores))
            p_value = _p_value(*pair, unseen) if len(scores) >= FEWEST_SEEDS else math.nan
        rows.append([ahead, behind, *found[:3], p_value, found.beyond_noise, verdict])
    columns = [
        "agent",
        "other",
        "difference",
        "difference_low",
        "difference_high",
        "p_value",
        "beyond_noise",
        "verdict",
    ]
    return pd.DataFrame(rows, columns=columns).set_index(["agent", "other"])


def ranking(scores: pd.DataFrame, unranked: Mapping[str, str] = {}, worst: Mapping[str, float] = {}) -> pd.DataFrame:
    """From a row for each seed and a column for each agent: a row for each agent, the lowest mean score first.

    `unranked` gives the reason for each agent that takes no part, and `worst` a score that an agent could have had
    unseen. `Results.summary` explains the columns.
    """
    (order, level), enough = _in_order(scores, unranked), len(scores) >= FEWEST_SEEDS
    rows: dict[str, dict[str, object]] = {}
    for agent in order:
        unseen = worst.get(order[0], -math.inf) if agent != order[0] else -math.inf
        found = _difference(scores[agent], scores[order[0]], level, unseen)
        rows[agent] = dict(zip(("behind_leader", "behind_low", "behind_high", "beyond_noise"), found, strict=True))
        rows[agent]["verdict"] = _in_words(found, len(scores))
    beaten = [row["beyond_noise"] for row in rows.values()][1:]
    for leader in order[:1]:
        doubt = ", too few seeds" if not enough else "" if all(beaten) else ", within noise"
        rows[leader]["verdict"] = f"leader{doubt}" if beaten else "the only one ranked" if unranked else "no rival"
    for row in rows.values():
        row |= {"ranked": True, "best": enough and any(beaten or unranked) and not row["beyond_noise"]}
    for agent, reason in unranked.items():
        rows[agent] = dict.fromkeys(["behind_leader", "behind_low", "behind_high"], np.nan) | {"beyond_noise": False}
        rows[agent] |= {"verdict": f"not ranked: {reason}", "ranked": False, "best": False}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("agent")
