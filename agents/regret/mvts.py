import math
from typing import NamedTuple

from risk_envs import Problem, checks
from risk_envs.measures import MeanVariance

from .. import needs
from .._kernels import anchors, variates
from .._kernels.anchors import Anchoring
from .._kernels.history import History, choices, lowest_score
from .._kernels.jit import inlined
from .._kernels.measure import combine_moments
from .._kernels.rule import Rule
from .._kernels.types import Record
from ..compiled import CompiledAgent


class _Settings(NamedTuple):
    gamma: float
    scale: float  # 0 to take it from the data
    anchoring: Anchoring


@inlined
def _leader(history: History) -> Record:
    """The most pulled arm."""
    leader = history.arms[0]
    for seen in history.arms:
        if seen.pulls > leader.pulls:
            leader = seen
    return leader


@inlined
def _spread_beside(seen: Record, leader: Record) -> float:
    """The standard deviation of two arms' losses, weighted alike. A third arm's outlier has no part in it."""
    variances = seen.squares / seen.pulls + leader.squares / leader.pulls
    return math.sqrt(variances / 2 + (seen.mean - leader.mean) ** 2 / 4)


@inlined
def _sureness(seen: Record, usual: float) -> float:
    """The precision's shape. A variance that comes from one extreme loss is only as sure as one sample makes it."""
    farthest = max(seen.highest - seen.mean, seen.mean - seen.lowest) ** 2
    count = (seen.squares / farthest) ** 2
    return max(count, 1.0) if count < usual else usual  # also where it is NaN


@inlined
def _choose(history: History, settings: _Settings) -> int:
    leader, anchoring = _leader(history), settings.anchoring
    quota = anchors.quotas(history, anchors.run_length(history, anchoring.horizon), 1.0)
    to_beat = anchors.lowest_mean(history) if quota.most else 0.0
    for seen in history.arms:
        seen.score = -math.inf
        is_owed = anchoring.adapts and anchors.on_trial(history, anchoring, seen, choices(seen), quota, to_beat)
        if seen.pulls and not is_owed:
            scale = settings.scale or _spread_beside(seen, leader)
            usual = (seen.pulls + 1) / 2
            shape = usual if settings.scale else _sureness(seen, usual)
            variance = (scale * scale + seen.squares) / 2 / variates.gamma(history.rng, shape) * (shape / usual)
            mean = seen.mean + scale * variates.normal(history.rng) / math.sqrt(seen.pulls)
            seen.score = combine_moments(mean, variance, settings.gamma)
    return lowest_score(history)


class MVTS(CompiledAgent):
    """Thompson sampling under mean-variance, with a Gaussian model.

    Rule: pull each arm once. Then, in units of `scale`, draw a precision from Gamma((N + 1)/2, rate (1 + the sum of
    squared deviations)/2) and a mean from Normal(the sample mean, variance 1/N); pull the lowest mean-variance.

    Assumes: Gaussian losses with standard deviations up to `scale`.

    Guarantee: logarithmic path regret on Gaussian arms, for `scale=1`.

    Paper: MVTS of [Zhu and Tan (2020)](https://arxiv.org/abs/2002.00232), which is `scale=1`.

    Differences: by default an arm's `scale` is the standard deviation of its losses and the most pulled arm's, weighted
    alike. And since the model expects no rare outcome, each arm gets a quota of pulls, as in
    `NonParametricTS`, and a variance that rests on a few extreme losses is drawn more widely.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.
        scale: The unit of the losses. By default it is taken from them.

    Examples:
        >>> agent = MVTS(Problem(2, "mean-variance:1"), seed=0)
        >>> for arm in [0, 1] * 40:
        ...     agent.update(arm, loss=1 - arm)
        >>> agent.act()
        1
    """

    needs = (*needs.REGRET, needs.measure(MeanVariance))
    _rule = Rule("mvts", _choose)

    def __init__(self, problem: Problem, seed: int | None = None, scale: float | None = None) -> None:
        super().__init__(problem, seed, scale=None if scale is None else checks.number("scale", scale, 0))

    def _empty_state(self, capacity: int) -> _Settings:
        measure, scale = self._link.compiled(self.problem.risk), self.options["scale"] or 0.0
        return _Settings(measure.gamma, scale, Anchoring.of("lowest" if scale else "adaptive", measure, self.problem))
