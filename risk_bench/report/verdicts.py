"""The verdict on agents, which the terminal, the report, the LaTeX table, the leaderboard and Python all show."""

import math
from collections.abc import Mapping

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


def ranking(scores: pd.DataFrame, unranked: Mapping[str, str] = {}, worst: Mapping[str, float] = {}) -> pd.DataFrame:
    """From a row for each seed and a column for each agent: a row for each agent, the lowest mean score first.

    The leader is picked after the fact, so the 5% is shared among all pairs of agents. `unranked` gives the reason for
    each agent that takes no part, and `worst` a score that an agent could have had unseen.
    `Results.summary` explains the columns.
    """
    order = scores.drop(columns=list(unranked), errors="ignore").mean().sort_values(kind="stable").index
    level, enough = 0.05 / max(math.comb(len(order), 2), 1), len(scores) >= FEWEST_SEEDS
    rows: dict[str, dict[str, object]] = {}
    for agent in order:
        differences = scores[agent].to_numpy(float) - scores[order[0]].to_numpy(float)
        unseen = worst.get(order[0], -math.inf) - scores[agent].mean() if agent != order[0] else -math.inf
        behind, high, low = (0.0 - float(each) for each in mean_interval(-differences, 1 - level, unseen))
        beyond = enough and bool(sign_test(differences) < level if scores[agent].dtype == bool else low > 0)
        noise = "beyond noise" if beyond else "within noise" if enough else "too few seeds"
        rows[agent] = {"behind_leader": behind, "behind_low": low, "behind_high": high, "beyond_noise": beyond}
        rows[agent]["verdict"] = f"+{figure(max(behind, 0))}, {noise}"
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
