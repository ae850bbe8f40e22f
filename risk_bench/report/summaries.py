"""The runs in brief: a line on what was run, and a row for each agent. `Results.summary` explains the columns."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from risk_envs.checks import Floats
from risk_envs.goals import FixedBudget, FixedConfidence, RealisedRisk, Regret
from risk_envs.measures import CVaR

from ..records import Records
from . import verdicts
from .statistics import FEWEST_SEEDS, mean_interval, share_interval

_FEEDBACK = {"batch": "batches of", "delay": "delay"}


def title(records: Records) -> str:
    """What was run."""
    setting, seeds = records.setting, records.runs.groupby("agent")["seed"].nunique()
    outer = setting.get("wrappers", [])[:-1]
    name = setting["environment"] + f" under {', '.join(outer)}" * bool(outer)
    parts = [name, setting.get("scenario"), setting["risk"], setting["constraint"]]
    parts += [f"{key} {setting[key]:g}" for key in ("delta", "epsilon") if setting[key]]
    parts += [f"best {setting['m']}"] if setting["m"] > 1 else []
    if "budget" in records.runs:
        parts.append(f"budget {' / '.join(f'{budget:,}' for budget in records.runs['budget'].unique())}")
    else:
        parts.append(f"{'cap' if setting['delta'] else 'horizon'} {setting['horizon']:,}")
    parts += [f"{words} {setting[key]:,}" for key, words in _FEEDBACK.items() if key in setting]
    shared = records.runs["seed"][verdicts.paired(records.runs)].nunique()
    parts.append(
        f"{seeds.min():,} to " * int(seeds.min() < seeds.max()) + f"{seeds.max():,} seed" + "s" * int(seeds.max() > 1)
    )
    parts += [f"compared on the {shared:,} that they share"] * int(shared < seeds.max())
    return ", ".join(filter(None, parts))


def uncompiled(records: Records) -> list[str]:
    """A sentence that names the agents which did not run compiled, if there are any."""
    agents = [] if records.compiled is None else records.runs["agent"][records.compiled.eq(False)].unique()
    return [f"Ran in the Python loop, which is far slower than the compiled one: {', '.join(agents)}."][: len(agents)]


def summary(records: Records) -> pd.DataFrame:
    """The summary that suits the goal, with each agent's number of stored `seeds` if those differ."""
    runs, summarise = records.runs, partial(_SUMMARIES[records.setting["goal"]], records)
    if "budget" in runs and runs["budget"].nunique() > 1:
        tables = {budget: summarise(rows) for budget, rows in runs.groupby("budget")}
        order = pd.MultiIndex.from_frame(runs[["agent", "budget"]].drop_duplicates())
        table = pd.concat(tables, names=["budget"]).swaplevel().loc[order]
    else:
        table = summarise(runs)
    seeds = runs.groupby("agent")["seed"].nunique()
    return table.assign(seeds=table.index.get_level_values("agent").map(seeds)) if seeds.nunique() > 1 else table


def _unseen_regret(records: Records, rows: pd.DataFrame) -> float:
    """The regret per step of a run that is lost whole, if one agent's runs may well have had such a one; else 0.

    They may where most leave the best arm fewer than ln(n) times, and so stake all on their first draws.
    """
    horizon, arms = records.setting["horizon"], records.arms
    if "regret" not in rows or (misses := horizon * (1 - rows["best_arm_share"])).median() >= math.log(horizon):
        return 0.0
    gaps = (rows["regret"] / misses).fillna(0) if arms.empty else arms["gap"] * arms.get("may_seem_best", True)
    return float(gaps.max())


def curve_interval(records: Records, rows: pd.DataFrame, values: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean of one agent's `values`, which are its score or its curve, and the ends of the 95% interval."""
    if "regret" not in rows:
        return mean_interval(values)
    steps = records.curves.columns.to_numpy() if values.ndim > 1 else records.setting["horizon"]
    mean, low, high = mean_interval(values, worst=_unseen_regret(records, rows) * steps)
    return mean, np.maximum(low, 0), high


def _with_verdicts(
    figures: pd.DataFrame, runs: pd.DataFrame, scores: pd.Series, unranked: dict[str, str], worst: dict[str, float]
) -> pd.DataFrame:
    compared = runs[verdicts.paired(runs)].assign(score=scores).pivot(index="seed", columns="agent", values="score")
    unpaired = {agent: "too few seeds in common" for agent in figures.index if agent not in compared}
    in_order = compared[[agent for agent in figures.index if agent in compared]]
    ranking = verdicts.ranking(in_order, unpaired | unranked, worst).drop(columns=["behind_low", "behind_high"])
    ranking["best"] &= len(unpaired) < len(figures) - 1  # an agent that met no rival has beaten none
    return figures.loc[ranking.index].join(ranking).rename_axis("agent")


def _of_scores(records: Records, runs: pd.DataFrame, score: str, beside: str) -> pd.DataFrame:
    figures, remarks, worst = {}, {}, {}
    for agent, rows in verdicts.counted(runs).groupby("agent", sort=False):
        values = rows[score].to_numpy()
        if unseen := _unseen_regret(records, rows):
            worst[agent] = unseen * records.setting["horizon"]
        figures[agent] = {
            **dict(
                zip(
                    (score, f"{score}_low", f"{score}_high"),
                    map(float, curve_interval(records, rows, values)),
                    strict=True,
                )
            ),
            "worst_decile": CVaR(0.9).estimate(values),
            **{name: rows[name].mean() for name in (beside, "path_regret") if name in rows},
        }
        if score == "regret" and values.size >= FEWEST_SEEDS and values.max() - np.median(values) > values.sum() / 4:
            remarks[agent] = f"; one run is {values.max() / values.sum():.0%} of the mean"
    table = _with_verdicts(pd.DataFrame.from_dict(figures, orient="index"), runs, runs[score], {}, worst)
    return table.assign(verdict=table["verdict"] + [remarks.get(agent, "") for agent in table.index])


def _of_answers(records: Records, runs: pd.DataFrame) -> pd.DataFrame:
    figures, unranked, delta = {}, {}, records.setting["delta"]
    for agent, rows in verdicts.counted(runs).groupby("agent", sort=False):
        undecided = rows["undecided"].mean()
        rate, low, _ = share_interval(~(rows["correct"] | rows["undecided"]))
        pulls, fewest, most = map(float, mean_interval(rows["pulls"]))
        figures[agent] = {
            "error_rate": rate if undecided < 1 else math.nan,
            "error_low": low,
            "error_high": share_interval(~rows["correct"])[2],  # an undecided run might yet have erred
            "undecided": undecided,
            "pulls": pulls,
            "pulls_low": max(fewest, 0) if len(rows) > 1 else fewest,
            "pulls_high": math.inf if undecided else most,
        }
        if delta and low > delta:
            unranked[agent] = f"it errs more often than delta {delta:g} allows"
        elif undecided:
            unranked[agent] = f"{rows['undecided'].sum():,} of {len(rows):,} runs undecided"
    scores = runs["pulls"] if delta else ~runs["correct"]
    table = _with_verdicts(pd.DataFrame.from_dict(figures, orient="index"), runs, scores, unranked, {})
    doubtful = table["ranked"] & (table["error_rate"] > (delta or 1))
    table.loc[doubtful, "verdict"] += "; its error may exceed delta"
    return table.assign(best=table["best"] & ~doubtful)


_SUMMARIES: dict[str, Callable[[Records, pd.DataFrame], pd.DataFrame]] = {
    Regret.name: partial(_of_scores, score="regret", beside="best_arm_share"),
    RealisedRisk.name: partial(_of_scores, score="realised_risk", beside="mean_loss"),
    FixedBudget.name: _of_answers,
    FixedConfidence.name: _of_answers,
}
