"""Figures. They are made without pyplot, so they need no screen and leave no global state."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from . import statistics

if TYPE_CHECKING:
    from .results import Results

_BEST, _OTHER = "#2a9d8f", "#9aa5b1"


def plain(text: Any, width: int = 40) -> str:
    """Users' text, which matplotlib must not read as a formula."""
    return textwrap.fill(str(text), width, max_lines=3, placeholder="...").replace("$", r"\$")


def comparison(results: "Results") -> Figure:
    """How the agents did, beside what they were up against."""
    figure = Figure(figsize=(11.5, 4.8), dpi=130, layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    figure.suptitle(plain(results.title, 130))
    {"regret": _regret_curves, "budget": _error_rates, "confidence": _stopping_times}[results.setting["goal"]](
        left, results
    )
    _distributions(right, results.arms)
    for axes in (left, right):
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _style(rank: int) -> dict[str, Any]:
    return {"color": f"C{rank % 10}", "linestyle": ("-", "--", ":")[rank // 10 % 3]}


def _regret_curves(axes: Axes, results: "Results") -> None:
    steps, ranked, lines = results.curves.columns.to_numpy(), results.summary().index, []
    for rank, agent in enumerate(ranked):
        mean, low, high = statistics.mean_interval(results.curves[results.runs["agent"] == agent])
        lines += axes.plot(steps, mean, **_style(rank))
        axes.fill_between(steps, low, high, color=_style(rank)["color"], alpha=0.2, linewidth=0)
    axes.set(xlabel="pulls", ylabel="cumulative risk regret", title="Mean regret, with 95% bands")
    axes.set_ylim(bottom=0)
    axes.margins(x=0)
    _legend(axes, lines, ranked)


def _legend(axes: Axes, lines: list[Any], labels: Any) -> None:
    # matplotlib drops a label that starts with an underscore, so the texts are set afterwards.
    for text, label in zip(axes.legend(lines, ["?"] * len(lines), frameon=False).get_texts(), labels, strict=True):
        text.set_text(plain(label))


def _error_rates(axes: Axes, results: "Results") -> None:
    agents, budgets, lines = results.runs["agent"].unique(), results.runs["budget"].unique(), []
    for rank, agent in enumerate(agents):
        rows = results.summary().loc[[agent]]
        rate, places = rows["error_rate"], budgets if budgets.size > 1 else [rank]
        bars = [rate - rows["error_low"], rows["error_high"] - rate]
        lines.append(axes.errorbar(places, rate, bars, marker="o", capsize=3, **_style(rank)))
    axes.set(ylabel="share of wrong answers", title="Error rate, with 95% intervals", xlabel="budget")
    axes.set_ylim(bottom=0)
    if budgets.size > 1:
        _legend(axes, lines, agents)
    else:
        axes.set(xlabel="agent", xlim=(-0.5, agents.size - 0.5))
        axes.set_xticks(range(agents.size), [plain(agent, 20) for agent in agents])


def _stopping_times(axes: Axes, results: "Results") -> None:
    ranked, lines = results.summary().index, []
    for rank, agent in enumerate(ranked):
        rows = results.runs[results.runs["agent"] == agent].sort_values("pulls")
        stopped = np.cumsum([0, *~rows["undecided"]]) / len(rows)
        lines += axes.step([rows["pulls"].iloc[0], *rows["pulls"]], stopped, where="post", **_style(rank))
    axes.set(xscale="log", xlabel="pulls", ylabel="share of runs that have answered", title="Pulls until stopping")
    _legend(axes, lines, ranked)


def _distributions(axes: Axes, arms: pd.DataFrame) -> None:
    drawn = arms[arms["masses"].map(len) > 0]
    for row, arm in enumerate(drawn.itertuples()):
        heights = 0.8 * arm.masses / max(arm.masses.max(), 1e-300)
        axes.stairs(
            heights - row, arm.edges, baseline=-row, fill=True, color=_BEST if arm.gap == 0 and arm.feasible else _OTHER
        )
        axes.axhline(-row, color=_OTHER, linewidth=0.5)
        note = f"mean {arm.mean:.4g}\nrisk {arm.risk:.4g}"
        axes.text(1, 0.12 - row, note, transform=axes.get_yaxis_transform(), ha="right", va="bottom", fontsize=8)
    axes.set_yticks(0.3 - np.arange(len(drawn)), [plain(name, 18) for name in drawn["arm"]])
    axes.tick_params(axis="y", length=0)
    shown = "The arms" if len(drawn) == len(arms) else f"The best {len(drawn)} of {len(arms)} arms"
    axes.set(xlabel="loss", title=f"{shown} (lowest risk in green)")
