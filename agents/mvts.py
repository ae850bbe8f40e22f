import math
from typing import NamedTuple, cast

from risk_envs import Problem, checks
from risk_envs.measures import MeanVariance

from . import needs
from .compiled import CompiledAgent
from .core import variates
from .core.jit import inlined
from .core.ledger import Ledger, lowest_score, spread
from .core.measure import combine_moments
from .core.rule import Rule


class _Settings(NamedTuple):
    gamma: float
    scale: float  # 0 to take it from the data


@inlined
def _choose(ledger: Ledger, settings: _Settings) -> int:
    scale = settings.scale or spread(ledger)
    for seen in ledger.arms:
        seen.score = -math.inf
        if seen.pulls:
            variance = (scale * scale + seen.squares) / 2 / variates.gamma(ledger.rng, (seen.pulls + 1) / 2)
            mean = seen.mean + scale * variates.normal(ledger.rng) / math.sqrt(seen.pulls)
            seen.score = combine_moments(mean, variance, settings.gamma)
    return lowest_score(ledger)


class MVTS(CompiledAgent):
    """Thompson sampling under mean-variance, with a Gaussian model.

    Rule: pull each arm once. Then, in units of `scale`, draw a precision from Gamma((N + 1)/2, rate (1 + the sum of
        squared deviations)/2) and a mean from Normal(the sample mean, variance 1/N); pull the lowest mean-variance.
    Assumes: Gaussian losses with standard deviations up to `scale`.
    Guarantee: logarithmic path regret on Gaussian arms, for `scale=1`.
    Paper: MVTS of Zhu and Tan (2020), which is `scale=1`.
    Differences: by default `scale` is the standard deviation of the losses seen, all arms weighted alike.
    """

    needs = (*needs.REGRET, needs.measure(MeanVariance))
    _rule = Rule("mvts", _choose)

    def __init__(self, problem: Problem, seed: int | None = None, scale: float | None = None) -> None:
        super().__init__(problem, seed, scale=None if scale is None else checks.number("scale", scale, 0))

    def _empty_state(self, capacity: int) -> _Settings:
        return _Settings(cast(MeanVariance, self.problem.risk).gamma, self.options["scale"] or 0.0)
