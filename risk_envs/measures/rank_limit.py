"""The true value of a rank-dependent measure on an arm with infinitely many outcomes."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from ..arms import Arm
from ..arms.continuous import Continuous
from ..arms.quadrature import stieltjes
from ..arms.tails import LOWER, UPPER
from ..checks import Floats
from .limit import risk_in_the_limit
from .user_curve import SHARES

Function = Callable[[Floats], Floats]
_FAR = 2.0**-27
_ODDS = np.array([0, 0.8, 1.7, 3, 5, 8, 12, 17, 23, 29, 36, 50, 69, 100, 150, 220, 330, 480, 690])
_AROUND_A_KINK = np.append(0, np.outer([-1, 1], 3.0 ** -np.arange(1, 8)))


def tail_shares(weights: Floats) -> Floats:
    """The mass at or above each atom, then 0. Summed from the top, so that small shares keep their digits."""
    shares = np.zeros(weights.size + 1)
    shares[:-1] = np.cumsum(weights[::-1])[::-1]
    return shares / shares[0]


def integrated(
    arm: Arm, distortion: Function, utility: Function, gain_distortion: Function | None = None, kink: float | None = None
) -> float | None:
    """By quadrature over the log-odds of the rank; None unless the arm has a density and that plainly succeeds.

    The values below 0 are weighed by any `gain_distortion`. The utility may be rough at the loss `kink`.
    """
    if not isinstance(arm, Continuous):
        return None

    def functions(odds: Floats) -> tuple[Floats, Floats]:
        above, below = special.expit(-odds), special.expit(odds)
        values, rising = utility(arm.by_rank(above, below).ravel()), -distortion(above.ravel())
        if gain_distortion:
            values = np.array([np.maximum(values, 0), np.minimum(values, 0)])
            rising = np.array([rising, gain_distortion(below.ravel())])
        return values.reshape(-1, *odds.shape), rising.reshape(-1, *odds.shape)

    lowest, highest = math.log(arm.deepest[0]), -math.log(arm.deepest[1])
    edges = np.concatenate([-_ODDS[-lowest > _ODDS][:0:-1], _ODDS[highest > _ODDS]])
    with np.errstate(all="ignore"):
        if kink is not None and arm.support[0] < kink < arm.support[1]:
            centre = np.log(arm.beyond(kink, LOWER)) - np.log(arm.beyond(kink, UPPER))
            edges = np.union1d(edges, (centre + _AROUND_A_KINK).clip(edges[0], edges[-1]))
        parts, is_exact = stieltjes(functions, edges, 1e-9)
    # Where 1 - share has run out of digits, the lowest losses get no weight: they must have had none to speak of.
    far = abs(parts[edges[:-1] < (edges[1] if gain_distortion else -29)]).sum() + abs(parts[-1])
    return float(parts.sum()) if is_exact and far <= 1e-10 * abs(parts).sum() and edges[0] < -29 else None


def true_rank_risk(arm: Arm, distortion: Function, utility: Function) -> float:
    """A jump of the distortion is a quantile, which is taken exactly; a discretisation would find it only slowly."""
    if (risk := integrated(arm, distortion, utility)) is not None:
        return risk
    jumps = _jumps(distortion)

    def smooth(shares: Floats) -> Floats:
        return distortion(shares) - sum(size * (shares > share) for share, size in jumps)

    exact = sum(size * float(utility(np.array(arm.quantile(1 - share)))) for share, size in jumps)
    if sum(size for _, size in jumps) > 1 - 1e-12:
        return exact

    def routine(atoms: Floats, weights: Floats) -> float:
        distorted = _distorted(smooth, weights)
        return exact + float((utility(atoms) * distorted)[distorted != 0].sum())

    return risk_in_the_limit(routine, arm)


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
