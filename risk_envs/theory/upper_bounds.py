"""Gaps, and the published guarantees in terms of them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .. import checks, ties
from ..arms import ArmsLike, as_arms
from ..checks import Floats
from ..measures import MeanVariance, Measure, as_measure
from .constants import PROVEN_GROWTH, PROVEN_OFFSET, logbar


def log_of(horizon: ArrayLike) -> float | Floats:
    """ln n, for one horizon or many."""
    if not np.all(np.asarray(horizon) >= 1):
        raise ValueError(f"a horizon must be at least 1, not {np.min(horizon)}")
    return np.log(horizon)


def _checked(gaps: ArrayLike) -> Floats:
    array = checks.vector("gaps", gaps)
    if array.min() != 0:
        raise ValueError("gaps must not be negative, and must include the best arm's 0")
    return array


def gaps(arms: ArmsLike, risk: Measure | str) -> Floats:
    """Each arm's true risk less the lowest.

    Args:
        arms: Anything that `as_arms` takes.
        risk: The measure, or its text form.

    Examples:
        >>> gaps([[0, 10], [6, 6]], "cvar:0.5").tolist()
        [4.0, 0.0]
    """
    return ties.gaps(as_measure(risk).of_each(as_arms(arms)))


def h2(gaps: ArrayLike) -> float:
    """The hardness of identification: the largest i / gap_(i)^2, gaps ascending. Infinite if the best arm is tied.

    Arms count from i = 1, the best, which is left out of the maximum. This is H2 of
    [Audibert, Bubeck and Munos (2010)](https://enpc.hal.science/hal-00654404).

    Args:
        gaps: The gaps of all the arms, with the best arm's 0.

    Examples:
        >>> h2([0, 0.5, 1])  # the larger of 2 / 0.25 and 3 / 1
        8.0
    """
    ordered = np.sort(_checked(gaps))[1:]
    return float((np.arange(2, ordered.size + 2) / ordered**2).max(initial=0)) if ordered.all() else math.inf


def lcb_regret(gaps: ArrayLike, horizon: ArrayLike, sigma: float) -> float | Floats:
    """The bound on `LCB`'s expected regret in the mean.

    It is the sum of 32 sigma^2 ln n / gap + (1 + pi^2 / 3) gap, over the gaps above 0. At sigma 1/2 that is the bound
    on UCB1 of [Auer, Cesa-Bianchi and Fischer (2002)](https://doi.org/10.1023/A:1013689704352).

    Args:
        gaps: The gaps of all the arms' means, with the best arm's 0.
        horizon: n, or an array of them.
        sigma: The losses' sub-Gaussian parameter.

    Examples:
        >>> print(lcb_regret([0, 1], 1000, sigma=0.5).round(1))  # 8 ln 1000 + 4.29
        59.6
    """
    positive = _checked(gaps)[_checked(gaps) > 0]
    return _lcb_pulls(horizon, sigma) * (1 / positive).sum() + (1 + math.pi**2 / 3) * positive.sum()


def lcb_gap_free_regret(n_arms: int, horizon: ArrayLike, sigma: float, largest_gap: float) -> float | Floats:
    """`lcb_regret` for any gaps up to `largest_gap`: of order sqrt(K n ln n).

    It is sqrt(32 sigma^2 K n ln n) + K (1 + pi^2 / 3) largest_gap, which follows by Cauchy-Schwarz from the bound of
    [Auer, Cesa-Bianchi and Fischer (2002)](https://doi.org/10.1023/A:1013689704352).

    Args:
        n_arms: K.
        horizon: n, or an array of them.
        sigma: The losses' sub-Gaussian parameter.
        largest_gap: A bound on every gap.

    Examples:
        >>> print(lcb_gap_free_regret(2, 1000, sigma=0.5, largest_gap=1).round())  # sqrt(16,000 ln 1000) + 8.58
        341.0
    """
    return _gap_free(n_arms, horizon, _lcb_pulls(horizon, sigma), 1.0, (1 + math.pi**2 / 3) * largest_gap)


def risk_lcb_regret(
    gaps: ArrayLike, horizon: ArrayLike, sigma: float, constant: float, order: float = 1.0
) -> float | Floats:
    """The bound on the expected regret of `RiskLCB(bound="proven")`.

    It is the sum of (2L)^(2/h) r^2 gap^(1 - 2/h) + 5 K gap over the gaps above 0, with
    r = sigma (32 sqrt(e ln n) + 256 sqrt 2). See [Prashanth and Bhat (2022)](https://arxiv.org/abs/1902.10709).

    Args:
        gaps: The gaps of all the K arms, with the best arm's 0.
        horizon: n, or an array of them.
        sigma: The losses' sub-Gaussian parameter.
        constant: L, as `Measure.holder` gives it.
        order: h, likewise.

    Examples:
        >>> print(f"{risk_lcb_regret([0, 1], 1000, sigma=0.5, constant=1):.2g}")  # far above the trivial 1000
        2.5e+05
    """
    array = _checked(gaps)
    logarithmic = _proven_pulls(horizon, sigma, constant, order) * (array[array > 0] ** (1 - 2 / order)).sum()
    return logarithmic + 5 * array.size * array.sum()


def risk_lcb_gap_free_regret(
    n_arms: int, horizon: ArrayLike, sigma: float, largest_gap: float, constant: float, order: float = 1.0
) -> float | Floats:
    """`risk_lcb_regret` for any gaps up to `largest_gap`: of order (K ln n)^(order/2) n^(1 - order/2).

    It is 2L (K r^2)^(h/2) n^(1 - h/2) + 5 K^2 largest_gap, with the same r, which follows by Hoelder's inequality from
    the bound of [Prashanth and Bhat (2022)](https://arxiv.org/abs/1902.10709).

    Args:
        n_arms: K.
        horizon: n, or an array of them.
        sigma: The losses' sub-Gaussian parameter.
        largest_gap: A bound on every gap.
        constant: L, as `Measure.holder` gives it.
        order: h, likewise.

    Examples:
        >>> horizons = np.array([10**5, 10**6])  # it falls below the trivial bound, n, between these
        >>> (risk_lcb_gap_free_regret(2, horizons, sigma=0.5, largest_gap=1, constant=1) < horizons).tolist()
        [False, True]
    """
    return _gap_free(n_arms, horizon, _proven_pulls(horizon, sigma, constant, order), order, 5 * n_arms * largest_gap)


def _lcb_pulls(horizon: ArrayLike, sigma: float) -> float | Floats:
    return 32 * checks.number("sigma", sigma, 0) ** 2 * log_of(horizon)


def _proven_pulls(horizon: ArrayLike, sigma: float, constant: float, order: float) -> float | Floats:
    radius = checks.number("sigma", sigma, 0) * (PROVEN_GROWTH * np.sqrt(log_of(horizon)) + PROVEN_OFFSET)
    return (2 * checks.number("constant", constant, 0)) ** (2 / checks.number("order", order, 0)) * radius**2


def _gap_free(n_arms: int, horizon: ArrayLike, pulls: float | Floats, order: float, overhead: float) -> float | Floats:
    """By Hoelder's inequality, if an arm is pulled pulls / gap^(2/order) times, and costs `overhead` besides."""
    n_arms = checks.integer("n_arms", n_arms, 1)
    return (n_arms * pulls) ** (order / 2) * np.asarray(horizon) ** (1 - order / 2) + n_arms * overhead


def mvts_regret(arms: ArmsLike, gamma: float, horizon: ArrayLike) -> float | Floats:
    """The asymptotic bound on the path regret of `MVTS(scale=1)`, for Gaussian arms.

    It is ln n times the sum, over the arms i with a gap above 0, of max(2 / (m_i - m)^2, 1 / h(v_i / v)) times
    (gap_i + 2 max_j (m_i - m_j)^2). Arm i has the mean m_i and the variance v_i, the best arm has m and v, and
    h(x) = (x - 1 - ln x) / 2. It is infinite if a worse arm has the best arm's mean or its variance. See
    [Zhu and Tan (2020)](https://arxiv.org/abs/2002.00232).

    Args:
        arms: Anything that `as_arms` takes. Only their means and variances are read.
        gamma: The weight of the mean in `MeanVariance`.
        horizon: n, or an array of them.

    Examples:
        >>> from risk_envs.arms import Gaussian
        >>> print(mvts_regret([Gaussian(0, 0.5), Gaussian(1, 1)], 1, math.e).round(6))  # 2 (1.75 + 2)
        7.5
    """
    laws, risk_gaps = list(as_arms(arms).values()), gaps(arms, MeanVariance(gamma))
    means, variances = np.array([(arm.expectation(), arm.variance()) for arm in laws]).T
    best, worse = risk_gaps.argmin(), risk_gaps > 0
    with np.errstate(divide="ignore"):
        ratios = variances[worse] / variances[best]
        pulls = np.maximum(2 / (means[worse] - means[best]) ** 2, 2 / (ratios - 1 - np.log(ratios)))
    switching = 2 * ((means[worse, None] - means) ** 2).max(axis=1)
    return (pulls * (risk_gaps[worse] + switching)).sum() * log_of(horizon)


def path_regret(losses: ArrayLike, measure: MeanVariance, best_risk: float) -> float:
    """n times the excess mean-variance of a whole sequence of losses. Unlike risk regret it charges for switching.

    It is n (the measure of the n losses - best_risk): n times the regret of
    [Sani, Lazaric and Munos (2012)](https://arxiv.org/abs/1301.1936).

    Args:
        losses: The losses of a run, of all its arms together.
        measure: A `MeanVariance`.
        best_risk: The best arm's true risk under it.

    Examples:
        >>> path_regret([0, 2, 0, 2], MeanVariance(0), best_risk=0)  # two sure losses, in turn, have a variance of 1
        4.0
    """
    sequence = checks.vector("losses", losses)
    return sequence.size * (measure.risk(sequence, np.full(sequence.size, 1 / sequence.size)) - best_risk)


def successive_rejects_error(gaps: ArrayLike, budget: ArrayLike, sigma: float = 0.5) -> float | Floats:
    """The bound, capped at 1, on the error of `SuccessiveRejects` under the mean. Losses in [0, 1] have sigma 1/2.

    It is K (K - 1) / 2 exp(-(n - K) / (4 sigma^2 logbar H2)), with logbar = 1/2 + 1/2 + 1/3 + ... + 1/K and H2 from
    `h2`. See [Audibert, Bubeck and Munos (2010)](https://enpc.hal.science/hal-00654404).

    Args:
        gaps: The gaps of all the K arms' means, with the best arm's 0.
        budget: n, above K, or an array of them.
        sigma: The losses' sub-Gaussian parameter.

    Examples:
        >>> print(successive_rejects_error([0, 0.5], 42).round(4))  # exp(-40 / 8)
        0.0067
    """
    n_arms = _checked(gaps).size
    if n_arms < 2 or not np.all(np.asarray(budget) > n_arms):
        raise ValueError(f"the budget must exceed the number of arms, {n_arms}, of which there must be two or more")
    hardness = 4 * checks.number("sigma", sigma, 0) ** 2 * float(logbar(n_arms)) * h2(gaps)
    return np.minimum(n_arms * (n_arms - 1) / 2 * np.exp(-(np.asarray(budget) - n_arms) / hardness), 1.0)
