"""Published bounds on P(|estimate - truth| > deviation) for n samples, capped at 1.

They are far too wide for real sample sizes; `Measure.interval` is the one to use. `sigma` is a sub-Gaussian parameter.
"""

import math

from . import checks

__all__ = ["cpt", "cvar", "holder", "mean", "mean_variance", "var", "wasserstein"]


def _checked(n: int, **positive: float) -> None:
    checks.integer("n", n, 1)
    for name, value in positive.items():
        checks.number(name, value, 0)


def _bound(factor: float, exponent: float) -> float:
    return min(factor * math.exp(-exponent), 1.0)


def _order(value: float) -> float:
    if not 0 < checks.number("order", value) <= 1:
        raise ValueError(f"order must be in (0, 1], not {value}")
    return value


def mean(n: int, deviation: float, sigma: float) -> float:
    """For the sample mean: 2 exp(-n deviation^2 / (2 sigma^2)).

    With half the range for sigma, this is the inequality of
    [Hoeffding (1963)](https://doi.org/10.1080/01621459.1963.10500830).

    Args:
        n: The number of samples.
        deviation: The error, above 0.
        sigma: The losses' sub-Gaussian parameter.

    Examples:
        >>> round(mean(100, 0.2, sigma=1), 4)  # 2 exp(-2)
        0.2707
    """
    _checked(n, deviation=deviation, sigma=sigma)
    return _bound(2, n * deviation**2 / (2 * sigma**2))


def wasserstein(n: int, deviation: float, sigma: float) -> float:
    """For W1 between the empirical law and the true one. It holds only for deviations in a window, which n moves.

    The bound is exp(-n (deviation - c)^2 / (256 e sigma^2)), with c = 256 sqrt(2) sigma / sqrt(n). The offset
    256 sqrt(2) sigma is that of the survey by
    [Tan, Prashanth and Jagannathan (2022)](https://arxiv.org/abs/2205.05843). The tutorial by
    [Jagannathan and Prashanth (2022)](https://www.cse.iitm.ac.in/~prashla/riskBanditTut.html) has 512 sigma.

    Args:
        n: The number of samples.
        deviation: The distance, between c and c + 16 sigma sqrt(2e).
        sigma: The losses' sub-Gaussian parameter.

    Examples:
        >>> round(wasserstein(10**6, 0.4, sigma=1), 3)  # c is 0.362
        0.126
    """
    _checked(n, sigma=sigma)
    offset = 256 * math.sqrt(2) * sigma / math.sqrt(n)
    checks.number("the deviation in W1", deviation, offset, offset + 16 * sigma * math.sqrt(2 * math.e))
    return _bound(1, n * (deviation - offset) ** 2 / (256 * math.e * sigma**2))


def holder(n: int, deviation: float, sigma: float, constant: float, order: float = 1.0) -> float:
    """For a measure that differs by at most constant * W1^order, as `Measure.holder` gives them.

    It is `wasserstein` at (deviation / constant)^(1 / order). See
    [Prashanth and Bhat (2022)](https://arxiv.org/abs/1902.10709).

    Args:
        n: The number of samples.
        deviation: The error in the risk. The distance that it implies must lie in the window of `wasserstein`.
        sigma: The losses' sub-Gaussian parameter.
        constant: The measure's Hoelder constant.
        order: Its Hoelder order, in (0, 1].

    Examples:
        >>> holder(10**6, 8, sigma=1, constant=20) == wasserstein(10**6, 0.4, sigma=1)  # CVaR 0.95 has the constant 20
        True
    """
    _checked(n, deviation=deviation, constant=constant)
    return wasserstein(n, (deviation / constant) ** (1 / _order(order)), sigma)


def mean_variance(n: int, deviation: float, sigma: float, gamma: float) -> float:
    """For gamma * mean + variance.

    The bound is 2 exp(-n deviation^2 / (8 gamma^2 sigma^2)) + 2 exp(-n min(r^2 / 2, r) / 16), with
    r = deviation / sigma^2. See [Tan, Prashanth and Jagannathan (2022)](https://arxiv.org/abs/2205.05843).

    Args:
        n: The number of samples.
        deviation: The error, above 0.
        sigma: The losses' sub-Gaussian parameter.
        gamma: The weight of the mean in `MeanVariance`, above 0.

    Examples:
        >>> round(mean_variance(128, 1, sigma=1, gamma=1), 4)  # 2 exp(-16) + 2 exp(-4)
        0.0366
    """
    _checked(n, deviation=deviation, sigma=sigma, gamma=gamma)
    relative = deviation / sigma**2
    return min(mean(n, deviation / (2 * gamma), sigma) + _bound(2, n / 16 * min(relative**2 / 2, relative)), 1.0)


def var(n: int, deviation: float, growth: float, radius: float) -> float:
    """For VaR, where the distribution function grows at the rate `growth` or more within `radius` of it.

    The bound is 2 exp(-2 n growth^2 deviation^2). See
    [Tan, Prashanth and Jagannathan (2022)](https://arxiv.org/abs/2205.05843).

    Args:
        n: The number of samples.
        deviation: The error, between 0 and `radius`.
        growth: The least slope of the distribution function near VaR.
        radius: How far from VaR that holds.

    Examples:
        >>> round(var(100, 0.1, growth=1, radius=0.5), 4)  # the median of Uniform(0, 1): 2 exp(-2)
        0.2707
    """
    _checked(n, growth=growth, radius=radius)
    checks.number("deviation", deviation, 0, radius)
    return _bound(2, 2 * n * (growth * deviation) ** 2)


def cvar(n: int, deviation: float, sigma: float, alpha: float, growth: float, radius: float) -> float:
    """For CVaR, under the assumption of `var`.

    The bound is 6 exp(-n deviation^2 (1 - alpha)^2 min(growth^2, 1) / (8 max(sigma^2, 8))). See
    [Tan, Prashanth and Jagannathan (2022)](https://arxiv.org/abs/2205.05843).

    Args:
        n: The number of samples.
        deviation: The error, between 0 and `radius`.
        sigma: The losses' sub-Gaussian parameter.
        alpha: The level.
        growth: The least slope of the distribution function near VaR.
        radius: How far from VaR that holds.

    Examples:
        >>> round(cvar(102_400, 0.1, sigma=0.5, alpha=0.5, growth=1, radius=0.5), 4)  # 6 exp(-4)
        0.1099
    """
    _checked(n, sigma=sigma, growth=growth, radius=radius)
    checks.number("deviation", deviation, 0, radius)
    beta = 1 - checks.level("alpha", alpha)
    return _bound(6, n * (deviation * beta) ** 2 * min(growth**2, 1) / (8 * max(sigma**2, 8)))


def cpt(n: int, deviation: float, largest_utility: float, constant: float, order: float) -> float:
    """For CPT with utilities up to `largest_utility` on each side, and weights as `CPT.weight_holder` gives them.

    The bound is 2 exp(-2 n (deviation / (2 H M))^(2/h)). The errors in the gains and in the losses add up, so twice
    that utility stands where the survey by [Tan, Prashanth and Jagannathan (2022)](https://arxiv.org/abs/2205.05843)
    has it once.

    Args:
        n: The number of samples.
        deviation: The error, above 0.
        largest_utility: M, the largest utility of a gain or of a loss.
        constant: H, the weights' Hoelder constant.
        order: h, their Hoelder order, in (0, 1].

    Examples:
        >>> round(cpt(100, 0.2, largest_utility=1, constant=1, order=1), 4)  # 2 exp(-2)
        0.2707
    """
    _checked(n, deviation=deviation, largest_utility=largest_utility, constant=constant)
    return _bound(2, 2 * n * (deviation / (constant * 2 * largest_utility)) ** (2 / _order(order)))
