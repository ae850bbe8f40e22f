"""What no agent can beat: the regret of a consistent one in the long run, and the pulls of one that keeps its delta."""

import math
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from .. import checks, ties
from ..arms import Arm, ArmLike, ArmsLike, as_arm, as_arms
from ..arms.base import joint_support
from ..checks import Floats
from ..measures import Measure, VaR, as_measure
from .alternatives import Alternatives
from .duality import blend_kinf, quantile_kinf
from .tilting import THOROUGH, least_divergence
from .upper_bounds import log_of

_CELLS, _CELLS_FOR_MANY_TARGETS = 2**14, 2**11


class _Divergences:
    """One arm's Kinf, towards any target."""

    def __init__(self, arm: Arm, measure: Measure, support: tuple[float, float], cells: int) -> None:
        if not measure.monotone:
            raise ValueError(f"Kinf needs a monotone measure, which {measure} is not")
        if arm.support[0] < support[0]:
            raise ValueError(f"the arm reaches below the lowest possible loss {support[0]}")
        if arm.support[1] > support[1]:
            raise ValueError(f"the arm reaches above the highest possible loss {support[1]}")
        self._arm, self._measure, self._support, self._cells, self.risk = arm, measure, support, cells, measure.of(arm)

    @cached_property
    def _law(self) -> tuple[Floats, Floats]:
        atoms, weights = self._arm.discretised(self._cells)
        return atoms[weights > 0], weights[weights > 0]

    def lowering(self, target: float) -> float:
        return self._towards(target, self._support[0], 1.0) if target < self.risk else 0.0

    def raising(self, target: float, slack: float = 0.0) -> float:
        return self._towards(target + slack, self._support[1], -1.0) if target + slack > self.risk else 0.0

    def _towards(self, target: float, end: float, side: float) -> float:
        measure, blend = self._measure, self._measure.as_blend()
        if isinstance(measure, VaR) and measure.computes(VaR):
            above = self._arm.survival(target if side < 0 else math.nextafter(target, -math.inf))
            return quantile_kinf(measure.alpha, above) if side * (target - end) > 0 else math.inf
        if math.isinf(end):
            raise ValueError(f"Kinf under {measure} needs a bounded support, not {self._support}")
        if blend:
            return blend_kinf(blend, *self._law, target, end, side)
        if self._arm.outcomes is None:
            raise ValueError(
                f"Kinf under {measure} needs finitely many outcomes; give an array of draws for {self._arm}"
            )
        with np.errstate(divide="ignore"):
            return float(least_divergence(measure, *self._law, target, end, side, THOROUGH))


def kinf(
    arm: ArmLike, risk: Measure | str, target: float, lowest: float | None = None, highest: float | None = None
) -> float:
    """The least KL(arm, G) over the laws G whose risk lies beyond `target`.

    With `lowest` that means below it, and with `highest` above it. With both, it is the side on which the arm is not.
    The mean, CVaR, mean-CVaR and VaR take any arm. Another monotone measure needs one with finitely many outcomes.

    It is the quantity in the lower bounds of [Burnetas and Katehakis (1996)](https://scholar.google.com/scholar?q=Optimal+Adaptive+Policies+for+Sequential+Allocation+Problems)
    and, under CVaR, of [Baudry et al. (2021)](https://arxiv.org/abs/2012.05754).

    Args:
        arm: Anything that `as_arm` takes.
        risk: A monotone measure, or its text form.
        target: The risk to pass: in a lower bound on regret, the best arm's.
        lowest: The lowest loss that G may have. It must be finite, and no higher than the arm's.
        highest: The highest, likewise.

    Examples:
        >>> from risk_envs.arms import Bernoulli
        >>> round(kinf(Bernoulli(0.5), "mean", target=0.25, lowest=0), 4)  # KL(0.5, 0.25) = ln(4/3) / 2
        0.1438
        >>> round(kinf(Bernoulli(0.5), "mean", target=0.75, highest=1), 4)
        0.1438
    """
    if lowest is None and highest is None:
        raise ValueError("Kinf needs the lowest possible loss, to lower the risk, or the highest, to raise it")
    low = -math.inf if lowest is None else checks.number("the lowest possible loss", lowest)
    high = math.inf if highest is None else checks.number("the highest possible loss", highest)
    of_arm, target = _Divergences(as_arm(arm), as_measure(risk), (low, high), _CELLS), checks.number("target", target)
    return max(0.0 if lowest is None else of_arm.lowering(target), 0.0 if highest is None else of_arm.raising(target))


def regret_lower_bound(
    arms: ArmsLike, risk: Measure | str, horizon: ArrayLike, lowest: float | None = None
) -> float | Floats:
    """ln n times the sum of gap / Kinf. Being asymptotic, it can lie above a finite run's regret.

    The bound is that of [Burnetas and Katehakis (1996)](https://scholar.google.com/scholar?q=Optimal+Adaptive+Policies+for+Sequential+Allocation+Problems)
    and, under CVaR, of [Baudry et al. (2021)](https://arxiv.org/abs/2012.05754).

    Args:
        arms: Anything that `as_arms` takes.
        risk: A measure that `kinf` serves on these arms.
        horizon: n, or an array of them.
        lowest: The lowest loss that the agent thinks possible; by default the arms' own. It must be finite.

    Examples:
        >>> from risk_envs.arms import Bernoulli
        >>> print(regret_lower_bound([Bernoulli(0.25), Bernoulli(0.5)], "mean", 1000).round(1))  # ln(1000) / 4 / 0.1438
        12.0
    """
    named = as_arms(arms)
    laws, risks = tuple(named.values()), as_measure(risk).of_each(named)
    floor = joint_support(laws)[0] if lowest is None else lowest
    worse = [(gap, arm) for gap, arm in zip(ties.gaps(risks), laws, strict=True) if gap > 0]
    return sum(gap / kinf(arm, risk, risks.min(), floor) for gap, arm in worse) * log_of(horizon)


def characteristic_time(
    arms: ArmsLike, risk: Measure | str, support: tuple[float, float] | None = None, epsilon: float = 0.0
) -> float:
    """T*: as delta shrinks, the best rule names the best arm after about T* ln(1 / delta) pulls. Infinite at a tie.

    It is that of [Garivier and Kaufmann (2016)](https://arxiv.org/abs/1602.04589) and, under CVaR, of
    [Agrawal, Koolen and Juneja (2021)](https://arxiv.org/abs/2008.07606).

    Args:
        arms: Anything that `as_arms` takes.
        risk: A measure that `kinf` serves on these arms.
        support: The bounds on the losses that the agent knows; by default the arms' own. Finite, except under VaR.
        epsilon: The slack in a right answer, as in `Problem`. If several answers are right, the easiest counts.

    Examples:
        >>> from risk_envs.arms import Bernoulli
        >>> round(characteristic_time([Bernoulli(0.25), Bernoulli(0.75)], "mean"), 2)  # 1 / KL(0.25, 0.5)
        7.64
    """
    return min(_times_of_right_answers(arms, risk, support, epsilon))


def pulls_lower_bound(
    arms: ArmsLike, risk: Measure | str, delta: float, support: tuple[float, float] | None = None, epsilon: float = 0.0
) -> float:
    """T* kl(1 - delta, delta). No rule that errs with probability at most delta, on any arms, takes fewer on average.

    If g answers are right, one of them is given with probability (1 - delta) / g, which takes the place of 1 - delta.

    Args:
        arms: Anything that `as_arms` takes.
        risk: A measure that `kinf` serves on these arms.
        delta: The largest probability of a wrong answer.
        support: As in `characteristic_time`.
        epsilon: As there.

    Examples:
        >>> from risk_envs.arms import Bernoulli
        >>> round(pulls_lower_bound([Bernoulli(0.25), Bernoulli(0.75)], "mean", delta=0.05))
        20
    """
    delta, times = checks.level("delta", delta), [*_times_of_right_answers(arms, risk, support, epsilon)]
    likeliest = (1 - delta) / len(times)
    return min(times) * quantile_kinf(delta, 1 - likeliest) if likeliest > delta else 0.0


def _times_of_right_answers(
    arms: ArmsLike, risk: Measure | str, support: tuple[float, float] | None, epsilon: float
) -> Iterator[float]:
    named, measure = as_arms(arms), as_measure(risk)
    laws, risks = tuple(named.values()), measure.of_each(named)
    checks.integer("the number of arms", len(laws), 2)
    bounds = joint_support(laws) if support is None else checks.support(support)
    lenient, slack = measure.relaxed(checks.number("epsilon", epsilon, 0, closed=True))
    lowering = [_Divergences(law, measure, bounds, _CELLS_FOR_MANY_TARGETS).lowering for law in laws]
    for leader, low in enumerate((risks if lenient is measure else lenient.of_each(named)) - slack):
        rivals = np.delete(risks, leader)
        if not ties.at_most(rivals, low).any():
            raising = partial(_Divergences(laws[leader], lenient, bounds, _CELLS_FOR_MANY_TARGETS).raising, slack=slack)
            own, others = Alternatives(raising, lowering[:leader] + lowering[leader + 1 :], low, rivals).optimal_pulls(
                6
            )
            yield own + float(others.sum())
        elif ties.at_most(low, rivals).all():
            yield math.inf
