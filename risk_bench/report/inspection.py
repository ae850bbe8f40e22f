"""What a table of losses says before any agent runs, and how far it can be trusted."""

import math
from collections.abc import Mapping
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from risk_envs.arms import Arm
from risk_envs.files import Json
from risk_envs.measures import Measure, as_measure

from . import page, terminal
from .best_arm import BestArm, Limit
from .numbers import figures, interval
from .tables import LISTED_ARMS, Table, of_reading, of_regimes, of_sentences

_MEASURES = ("mean", "var:0.95", "cvar:0.8", "cvar:0.95", "cvar:0.99", "exponential-spectral:5")
_WINNER = ("lowest risk", "next", "wins in resamples", "")


class Inspection:
    """What `inspect` returns. Printed, it is the answer of `risk-bench inspect`.

    Args:
        measure: The measure by which the arms are judged.
        arms: For each context or phase its arms; or under the key None, the only ones.
        kind: What the keys of `arms` are: "context", "cell" or "phase".
        samples: The rows of the tidy table that the arms came from, if they came from one.
        others: That table's unused columns.
        reading: What was read of the table, and what was left out.
        support: The lowest and the highest possible loss, for the guaranteed intervals.
        constraint: A second measure. Only the arms for which it is at most `limit` take part.
        limit: See `constraint`.

    Examples:
        >>> from risk_bench import inspect
        >>> print(inspect("RiskBandit/Commute-v0").verdict)
        back road (11) has the lowest risk under CVaR(alpha=0.95), ahead of motorway (28).
    """

    def __init__(
        self,
        measure: Measure,
        arms: Mapping[str | None, Mapping[str, Arm]],
        kind: str | None = None,
        samples: pd.DataFrame | None = None,
        others: pd.DataFrame | None = None,
        reading: Mapping[str, str] = {},
        support: tuple[float, float] = (-math.inf, math.inf),
        constraint: Measure | None = None,
        limit: float | None = None,
    ) -> None:
        self.measure, self.reading, self._kind, self._support = measure, dict(reading), kind, support
        self._arms, self._samples, self._others = arms, samples, others
        rows = dict([*samples.groupby("context", observed=True)]) if kind and samples is not None else {None: samples}
        self._limit = None if constraint is None or limit is None else Limit(constraint, limit)
        self._verdicts = {
            name: BestArm(measure, each, rows.get(name), others, self._limit) for name, each in arms.items()
        }

    @property
    def verdict(self) -> str:
        """Which arm has the lowest risk, how sure that is, and on how many rows; under contexts, a line for each."""
        lines = (f"{name}: " * bool(self._kind) + " ".join(each.sentences()) for name, each in self._verdicts.items())
        return "\n".join(lines)

    def summary(self) -> pd.DataFrame:
        """A row for each arm, or for each arm of each context; the leader first, then by risk.

        `count` is the arm's number of samples, and `risk_low` to `risk_high` the 95% interval of its `risk`, unbounded
        unless it has `enough_data`. The `leader` is the arm of lowest risk among those that have. It alone has a
        `probability_of_best` and the `verdict`, and it is `best` if that probability is 95% and nothing casts doubt.
        """
        rows = [
            {self._kind or "": context, "arm": name, **self._row(verdict, str(name))}
            for context, verdict in self._verdicts.items()
            for name in dict.fromkeys([*[verdict.leader] * bool(verdict.leader), *verdict.arms])
        ]
        table = pd.DataFrame(rows).set_index([self._kind or "", "arm"])
        return table if self._kind else table.droplevel(0)

    @staticmethod
    def _row(verdict: BestArm, name: str) -> dict[str, object]:
        arm, leads = verdict.arms[name], name == verdict.leader
        speaks = leads or (verdict.leader is None and name == next(iter(verdict.arms)))
        return {
            "count": arm.size,
            "mean": arm.arm.expectation(),
            "risk": arm.risk,
            **dict(zip(("risk_low", "risk_high"), arm.interval, strict=True)),
            "enough_data": arm.is_enough,
            "leader": leads,
            "probability_of_best": verdict.probability if leads else math.nan,
            "best": leads and verdict.is_sure,
            "verdict": " ".join(verdict.sentences()) if speaks else "" if arm.is_enough else "too few samples",
        }

    @cached_property
    def _decision(self) -> list[Table]:
        if not self._kind:
            return [of_sentences("Verdict", self._verdicts[None].sentences()), self._arms_table(self._verdicts[None])]
        rows = [[str(name), _count(each.size), *_winner(each)] for name, each in self._verdicts.items()]
        sure = sum(each.is_sure for each in self._verdicts.values())
        headline = f"Each {self._kind} is judged apart. "
        headline += f"The leading arm is best beyond noise in {f'{sure:,}' if sure else 'none'} of the {len(rows):,}."
        findings = (f"{name}: {finding}" for name, each in self._verdicts.items() for finding in each.findings)
        sizes = [each.size for each in self._verdicts.values()]
        return [
            of_sentences("Verdict", [headline, *islice(findings, 3)]),
            of_regimes(self._kind, f" under {self.measure!r}", [self._kind, "rows", *_WINNER], rows, sizes),
        ]

    def as_plain(self) -> Json:
        """The decision, as a results folder keeps it."""
        leaders = [[name, each.leader] for name, each in self._verdicts.items() if each.leader]
        return {"verdict": self.verdict, "leaders": leaders, "tables": [list(table) for table in self._decision]}

    def tables(self) -> list[Table]:
        """All that the command prints."""
        return [*of_reading(self.reading), *self._decision, *([] if self._kind else [self._winners()])]

    def _arms_table(self, verdict: BestArm) -> Table:
        best = {*list(verdict.arms)[:LISTED_ARMS], verdict.leader}
        listed = {name: verdict.arms[name] for name in self._arms[None] if name in best}
        means, risks = (
            figures(each.arm.expectation() for each in listed.values()),
            figures(each.risk for each in listed.values()),
        )
        rows = []
        for (name, each), mean, risk in zip(listed.items(), means, risks, strict=True):
            likely = interval(*each.interval) if each.is_enough else "too few samples"
            intervals = (
                ["exact"] * 2 if each.arm.counts is None else [likely, self._guaranteed(verdict.measure, each.arm)]
            )
            rows.append([name, _count(each.size), mean, risk, *intervals])
        shown = "Arms" if len(listed) == len(verdict.arms) else f"The best {len(listed)} of {len(verdict.arms):,} arms"
        header = ["arm", "count", "mean", "risk", "95% bootstrap", "95% guaranteed"]
        return Table(f"{shown} under {verdict.measure!r}", header, rows)

    def _guaranteed(self, measure: Measure, arm: Arm) -> str:
        """It needs independent rows."""
        if not measure.monotone or (self._samples is not None and "cluster" in self._samples):
            return "n/a"
        return interval(
            *measure.interval(np.repeat(arm.discretised(0)[0], np.asarray(arm.counts)), 0.95, self._support)
        )

    def _winners(self) -> Table:
        rows = []
        for measure in dict.fromkeys(each for each in map(as_measure, _MEASURES) if each != self.measure):
            try:
                rows.append(
                    [
                        repr(measure),
                        *_winner(BestArm(measure, self._arms[None], self._samples, self._others, self._limit)),
                    ]
                )
            except ValueError:
                rows.append([repr(measure), "", "", "", "An arm's risk is infinite."])
        return Table("Under other measures", ["measure", *_WINNER], rows)

    def __repr__(self) -> str:
        return terminal.as_text(self.tables())

    def _repr_html_(self) -> str:
        return page.fragment("", self.tables())


def _count(size: float) -> str:
    return "" if math.isinf(size) else f"{size:,}"


def _winner(verdict: BestArm) -> list[str]:
    is_close = not (verdict.is_sure or verdict.findings or verdict.borderline or math.isnan(verdict.probability))
    return [
        *verdict.first_two(),
        verdict.wins,
        " ".join(["Within noise."] * is_close + verdict.provisos + verdict.doubts()),
    ]
