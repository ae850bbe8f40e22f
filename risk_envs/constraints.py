"""What a limit on a second measure makes of some arms: which are feasible, and what a pull of each costs."""

from typing import cast

import numpy as np

from . import ties
from .checks import Flags, Floats
from .measures import Measure
from .problem import Problem
from .scenarios import Instance, Regimes


def flattering(measure: Measure, instance: Instance) -> Floats:
    """The arms' true values, less what rounding may have added."""
    return measure.of_each(instance.named) - [measure.rounding_error(arm) for arm in instance.arms]


def feasible(instance: Instance, problem: Problem) -> Flags:
    """Which arms meet the problem's constraint; all, if it has none."""
    if problem.constraint is None or problem.limit is None:
        return np.ones(len(instance.arms), bool)
    return ties.at_most(flattering(problem.constraint, instance), problem.limit)


def costs(truth: Instance | Regimes, problem: Problem) -> Floats:
    """The regret and the violation of a pull of each arm, and 1 if it is a best one. Regimes add a middle axis.

    The best arm has the lowest risk among the feasible. If there are none it has the lowest value of the constraint's
    measure, and regret is the gap in that.
    """
    if isinstance(truth, Regimes):
        table = np.full((3, *truth.offered.shape), np.nan)
        columns = {name: place for place, name in enumerate(truth.arm_names)}
        for row, instance in enumerate(truth.instances.values()):
            table[:, row, [columns[name] for name in instance.named]] = costs(instance, problem)
        return table
    values, meets = cast(Measure, problem.constraint).of_each(truth.named), feasible(truth, problem)
    gaps = ties.gaps(np.maximum(truth.risks, truth.risks[meets].min()) if meets.any() else values)
    violations = np.where(meets, 0.0, values - cast(float, problem.limit))
    return np.array([gaps, violations, (gaps == 0) & (meets | ~meets.any())])
