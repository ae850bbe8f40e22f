"""The true value of a rank-dependent measure on an arm with infinitely many outcomes."""

import math
from collections.abc import Callable

import numpy as np

from ..arms import Arm
from ..checks import Floats
from .limit import risk_in_the_limit
from .user_curve import SHARES

Function = Callable[[Floats], Floats]
_FAR = 2.0**-27


def tail_shares(weights: Floats) -> Floats:
    """The mass at or above each atom, then 0. Summed from the top, so that small shares keep their digits."""
    shares = np.zeros(weights.size + 1)
    shares[:-1] = np.cumsum(weights[::-1])[::-1]
    return shares / shares[0]


def true_rank_risk(arm: Arm, distortion: Function, utility: Function) -> float:
    """A jump of the distortion is a quantile, which is taken exactly; a discretisation would find it only slowly."""
    jumps = _jumps(distortion)

    def smooth(shares: Floats) -> Floats:
        return distortion(shares) - sum(size * (shares > share) for share, size in jumps)

    exact = sum(size * float(utility(np.array(arm.quantile(1 - share)))) for share, size in jumps)
    if sum(size for _, size in jumps) > 1 - 1e-12:
        return exact

    def risk(atoms: Floats, weights: Floats) -> float:
        distorted = _distorted(smooth, weights)
        return exact + float((utility(atoms) * distorted)[distorted != 0].sum())

    return risk_in_the_limit(risk, arm)


def _jumps(distortion: Function) -> list[tuple[float, float]]:
    low, high = SHARES[1:-2], SHARES[2:-1]
    for _ in range(60):
        middle = (low + high) / 2
        lower_half = 2 * distortion(middle) > distortion(low) + distortion(high)
        low, high = np.where(lower_half, low, middle), np.where(lower_half, middle, high)
    sizes = distortion(high) - distortion(low)
    return list(zip(low[sizes > 1e-7].tolist(), sizes[sizes > 1e-7].tolist(), strict=True))


def _distorted(distortion: Function, weights: Floats) -> Floats:
    """The atoms' weights. Among the very lowest, where 1 - share has run out of digits, they follow a power law."""
    distorted = distortion(tail_shares(weights))
    result, below = -np.diff(distorted), np.cumsum(weights)
    far = int(below.searchsorted(_FAR))
    whole, near, nearer = distortion(np.array([1, 1 - 2 * _FAR, 1 - _FAR]))
    if far and whole - nearer > 1e-13:
        power = math.log2((whole - near) / (whole - nearer))
        result[:far] = (whole - distorted[far]) * np.diff((below[:far] / below[far - 1]) ** power, prepend=0)
    elif far:
        result[:far] = 0
    return result
