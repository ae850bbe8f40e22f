"""Results as tables of text, for the terminal and for reports."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from risk_envs.files import Json
from risk_envs.goals import ConstrainedRegret, FixedBudget, FixedConfidence, RealisedRisk, Regret

from ..records import Records
from . import summaries
from .numbers import figure, figures, interval

LISTED_ARMS, _LISTED_CELLS = 30, 12


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def markdown(table: Table) -> str:
    """The table for a page of the manual."""
    lines = [table.header, ["---"] * len(table.header), *table.rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def of_reading(reading: dict[str, str]) -> list[Table]:
    """What was read of a table of losses, if there was one."""
    return [Table("What was read", [], [list(line) for line in reading.items()])] if reading else []


def of_sentences(title: str, sentences: list[str]) -> Table:
    """A line for each."""
    return Table(title, [], [[sentence] for sentence in sentences])


def of_decision(decision: Json) -> list[Table]:
    """The verdict on the arms of a table of losses, if there was one."""
    return [Table(*table) for table in decision.get("tables", ())]


def of_results(records: Records, with_arms: bool = True) -> list[Table]:
    """The arms, unless there is a verdict on those; the agents; and any cautions and failures."""
    shows_arms = with_arms and not (records.arms.empty or records.decision)
    arms = [_regimes(records) if records.regime else _arms(records)] if shows_arms else []
    if arms and records.reading:  # an earlier version stored no verdict
        arms = [arms[0]._replace(title=f"{arms[0].title}, as simulated; risk-bench inspect says how sure that is")]
    summary = summaries.summary(records)
    columns = {"agent": [_label(each) for each in summary.index], **_AGENTS[records.setting["goal"]](summary)}
    columns |= {"path regret": [*map(figure, summary["path_regret"])]} if "path_regret" in summary else {}
    columns |= {f"{name} (95% interval)": _with_intervals(summary, name) for name in records.metrics}
    columns |= {"seeds": [f"{seeds:,}" for seeds in summary["seeds"]]} if "seeds" in summary else {}
    rows = [list(row) for row in zip(*columns.values(), summary["verdict"], strict=True)]
    title = "Agents, simulated on resamples of the table" if records.reading else "Agents"
    agents = Table(title, [*(name.strip() for name in columns), "verdict"], rows)
    failures = Table("Failed, and left out", ["agent", "error"], [list(each) for each in records.failures.items()])
    remarks = [of_sentences("Lower bound", summaries.lower_bound(records))]
    remarks += [of_sentences("Caution", summaries.cautions(records)), failures]
    remarks += [of_sentences("Speed", summaries.uncompiled(records))]
    return [*arms, agents, *(each for each in remarks if each.rows)]


def _label(index: str | tuple[str, int]) -> str:
    return "{}, budget {:,}".format(*index) if isinstance(index, tuple) else index


def best_arms(arms: pd.DataFrame) -> pd.Series:
    """Which of the arms are best, each in its own regime."""
    return arms["is_best"] if "is_best" in arms else (arms["gap"] == 0) & arms["feasible"]


def _arms(records: Records) -> Table:
    arms = records.arms.assign(is_best=best_arms(records.arms))
    listed = arms.sort_values(["is_best", "risk"], ascending=[False, True]).head(LISTED_ARMS).sort_index()
    truths, remarks = (
        {f"true {name}": figures(listed[name]) for name in listed.filter(["mean", "risk", "constraint"])},
        [],
    )
    for arm in listed.itertuples():
        honours = [("lowest mean", arm.mean == arms["mean"].min()), (word_for_best(arms), arm.is_best)]
        remarks.append(", ".join(name for name, won in [*honours, ("infeasible", not arm.feasible)] if won))
    title = "Arms" if len(listed) == len(arms) else f"The best {len(listed)} of {len(arms):,} arms"
    rows = [list(row) for row in zip(listed["arm"], *truths.values(), remarks, strict=True)]
    return Table(title, ["arm", *truths, ""], rows)


def word_for_best(arms: pd.DataFrame) -> str:
    """Under a constraint the best arm need not have the lowest risk."""
    return "best" if "violation" in arms else "lowest risk"


def _regimes(records: Records) -> Table:
    rows = []
    for regime, arms in records.arms.groupby(records.regime, sort=False):
        lowest_mean = arms["arm"][arms["mean"] == arms["mean"].min()]
        feasible = arms[arms["feasible"]]
        best = _first_two(dict(zip(feasible["arm"], feasible["risk"], strict=True)))
        rows.append(
            [regime, f"{arms['share'].iloc[0]:.1%}", *best, lowest_mean.iloc[0] if len(lowest_mean) == 1 else "a tie"]
        )
    header = [str(records.regime), "share", word_for_best(records.arms), "next", "lowest mean"]
    return of_regimes(
        str(records.regime), "", header, rows, records.arms.groupby(records.regime, sort=False)["share"].first()
    )


def of_regimes(kind: str, under: str, header: list[str], rows: list[list[str]], sizes: ArrayLike) -> Table:
    """A row for each context or phase. Cells are no names of the user's, so only the commonest are listed."""
    if kind != "cell" or len(rows) <= _LISTED_CELLS:
        return Table(f"The best arm in each {kind}{under}", header, rows)
    commonest = np.sort(np.argsort(-np.asarray(sizes), kind="stable")[:_LISTED_CELLS])
    title = f"The best arm in the {_LISTED_CELLS} commonest of {len(rows):,} cells{under}"
    return Table(title, header, [rows[place] for place in commonest])


def _first_two(risks: dict[str, float]) -> list[str]:
    """The two arms of lowest risk, each with that; an empty text for one that is lacking."""
    ranked = sorted(risks, key=risks.__getitem__)[:2]
    places = [f"{name} ({text})" for name, text in zip(ranked, figures(map(risks.__getitem__, ranked)), strict=True)]
    return [*(places or ["none is feasible"]), ""][:2]


Columns = dict[str, list[str]]


def _intervals(summary: pd.DataFrame, stem: str) -> list[str]:
    return [*map(interval, summary[f"{stem}_low"], summary[f"{stem}_high"])]


def _with_intervals(summary: pd.DataFrame, stem: str) -> list[str]:
    return [f"{mean} ({ends})" for mean, ends in zip(figures(summary[stem]), _intervals(summary, stem), strict=True)]


def _constrained(summary: pd.DataFrame) -> Columns:
    parts = {f"{part} (95% interval)": _with_intervals(summary, part) for part in ("regret", "violation")}
    return parts | _ranking(summary, "total", "best_arm_share", "best-arm pulls", "{:.1%}".format)


def _ranking(summary: pd.DataFrame, score: str, beside: str, heading: str, shown: Callable[[float], str]) -> Columns:
    return {
        score.replace("_", " "): figures(summary[score]),
        "95% interval": _intervals(summary, score),
        "worst decile": [*map(figure, summary["worst_decile"])],
        heading: [*map(shown, summary[beside])],
    }


def _identification(summary: pd.DataFrame) -> Columns:
    return {
        "error rate": [*map(figure, summary["error_rate"])],
        "95% interval": _intervals(summary, "error"),
        "pulls": ["at least " * math.isinf(row.pulls_high) + figure(row.pulls) for row in summary.itertuples()],
        "95% interval ": ["n/a" if text.endswith("inf") else text for text in _intervals(summary, "pulls")],
        "undecided": [f"{share:.1%}" for share in summary["undecided"]],
    }


_AGENTS: dict[str, Callable[[pd.DataFrame], Columns]] = {
    Regret.name: lambda summary: _ranking(summary, "regret", "best_arm_share", "best-arm pulls", "{:.1%}".format),
    ConstrainedRegret.name: _constrained,
    RealisedRisk.name: lambda summary: _ranking(summary, "realised_risk", "mean_loss", "mean loss", figure),
    FixedBudget.name: _identification,
    FixedConfidence.name: _identification,
}
