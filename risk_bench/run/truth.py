"""What is true of an environment's arms, in forms that outlive the environment."""

import math
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import cast

import numpy as np
import pandas as pd

from risk_envs import Problem, constraints, theory
from risk_envs.answers import AnswerKey
from risk_envs.arms import Arm
from risk_envs.checks import Floats
from risk_envs.goals import ConstrainedRegret, Goal
from risk_envs.measures import Measure, VaR
from risk_envs.scenarios import Instance, Regimes

_PLOTTED_ARMS = 12
_BINS = 70
_MOST_DUELS = 40  # each takes a twentieth of a second


def no_arms() -> pd.DataFrame:
    """The table where there is no one truth."""
    return pd.DataFrame(columns=["arm", "mean", "risk", "gap", "feasible", "edges", "masses"])


def arms_table(instance: Instance, problem: Problem, goal: Goal) -> pd.DataFrame:
    """Each arm's `mean`, `risk`, `gap` and `feasible`; for those plotted, a histogram of `edges` and `masses`.

    An arm `may_seem_best` unless nearly all its losses lie above nearly all the best arm's.
    """
    arms, key = instance.arms, AnswerKey(instance, problem)
    truths = {"mean": [arm.expectation() for arm in arms], "risk": instance.risks, "gap": key.gaps}
    table = pd.DataFrame({"arm": list(instance.named), **truths, "feasible": key.feasible})
    best = arms[int(instance.risks.argmin())]
    table["may_seem_best"] = [not problem.risk.monotone or best.survival(arm.quantile(1e-3)) > 1e-6 for arm in arms]
    if isinstance(goal, ConstrainedRegret):
        table = table.assign(**_under_the_constraint(instance, problem), may_seem_best=True)
    plotted = set(table.nsmallest(_PLOTTED_ARMS, "risk").index)
    edges = _bin_edges([arms[index] for index in plotted])
    table["edges"] = [edges if index in plotted else edges[:0] for index in table.index]
    table["masses"] = [_masses(arms[index], edges) if index in plotted else edges[:0] for index in table.index]
    return table


def regimes_table(regimes: Regimes, shares: Floats, problem: Problem) -> pd.DataFrame:
    """A row for each arm of each `context` or `phase` that has any of the steps, with that `share` of them."""
    shown = [(*regime, share) for regime, share in zip(regimes.instances.items(), shares, strict=True) if share]
    rows = [
        (name, share, arm_name, arm.expectation(), risk, gap, True)
        for name, instance, share in shown
        for (arm_name, arm), risk, gap in zip(instance.named.items(), instance.risks, instance.gaps, strict=True)
    ]
    table = pd.DataFrame(rows, columns=[regimes.kind, "share", "arm", "mean", "risk", "gap", "feasible"])
    if problem.constraint:
        parts = [_under_the_constraint(instance, problem) for _, instance, _ in shown]
        return table.assign(**{column: np.concatenate([part[column] for part in parts]) for column in parts[0]})
    return table


def _under_the_constraint(instance: Instance, problem: Problem) -> dict[str, np.ndarray]:
    gaps, violations, best = constraints.costs(instance, problem)
    values = cast(Measure, problem.constraint).of_each(instance.named)
    return {
        "gap": gaps,
        "feasible": violations == 0,
        "constraint": values,
        "violation": violations,
        "is_best": best > 0,
    }


def fewest_pulls(instance: Instance, problem: Problem) -> float | None:
    """The lower bound on the mean pulls at fixed confidence, if it is finite and quick to find."""
    is_served = problem.risk.computes(VaR) or (problem.risk.as_blend() and math.isfinite(problem.loss_range))
    if problem.delta is None or problem.m > 1 or problem.constraint or not is_served:
        return None
    key = AnswerKey(instance, problem)
    if (
        problem.n_arms > _MOST_DUELS
        or problem.n_arms * sum(key.judge([arm]).correct for arm in range(problem.n_arms)) > _MOST_DUELS
    ):
        return None
    bound = theory.pulls_lower_bound(instance.named, problem.risk, problem.delta, problem.support, problem.epsilon)
    return bound if 1 < bound < math.inf else None


def _bin_edges(arms: list[Arm]) -> Floats:
    low, high = min(arm.quantile(0.003) for arm in arms), max(arm.quantile(0.99) for arm in arms)
    width = (high - low or abs(high) or 1.0) / _BINS
    if width > 1 and all(arm.outcomes is not None and not (arm.outcomes % 1).any() for arm in arms):
        width = math.ceil(width)  # or bins of whole numbers would hold now more of them, now fewer
    return low + width * (np.arange(-1, _BINS + 3) - 0.5)


def _masses(arm: Arm, edges: Floats) -> Floats:
    return -np.diff([arm.survival(edge) for edge in edges])


def cautions(instances: Mapping[str, Instance], problem: Problem) -> list[str]:
    """A sentence for each of a few arms whose standing no sample can settle, since a measure jumps right at its law."""
    found = (
        f"No sample can settle the {measure!r} of {name}{f' in {regime}' * bool(regime)}: the level lies at the edge "
        f"of an atom, so its estimate jumps between {low:.4g} and {high:.4g} however often it is pulled. "
        "Move the level a little."
        for measure in filter(None, (problem.risk, problem.constraint))
        if math.isinf(measure.holder(1.0)[0])
        for regime, instance in instances.items()
        for name, low, high in _unsettled(instance, measure, problem.limit if measure is problem.constraint else None)
    )
    return list(islice(found, 3))


def _unsettled(instance: Instance, measure: Measure, limit: float | None) -> Iterator[tuple[str, float, float]]:
    """The arms whose jump spans the `limit`, or else the lowest risk of the others."""
    lowest = np.sort(instance.risks)[:2]
    for (name, arm), risk in zip(instance.named.items(), instance.risks, strict=True):
        if arm.outcomes is not None or arm.parts():
            rival = lowest[-1 if risk == lowest[0] else 0] if limit is None else limit
            (low, high), nearer = _disturbed(measure, arm, 1e-6), _disturbed(measure, arm, 1e-8)
            least = 0 if arm.outcomes is not None else (arm.quantile(0.99) - arm.quantile(0.01)) / 100  # above a cell
            if low <= rival < high and np.ptp(nearer) > max(0.9 * (high - low), least):
                yield name, low, high


def _disturbed(measure: Measure, arm: Arm, share: float) -> list[float]:
    """The risk once this share of the mass has moved to the arm's lowest loss, and once it has to its highest."""
    atoms, weights = arm.discretised(4096)
    moved = [(1 - share) * weights + share * (np.arange(atoms.size) == end) for end in (0, atoms.size - 1)]
    return sorted(measure.risk(atoms, each) for each in moved)
