"""Random instances of four kinds of problem with features."""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special

from .. import checks, names
from ..arms import Arm, Exponential, Gaussian, LogNormal, Mixture, StudentT
from ..checks import Floats
from ..envs.features import FeatureFamily
from ..features import MAX_FEATURES
from ..measures import Measure
from ..scenarios.feature_arms import FeatureArms, LocationScale, Risks

_NOISES = (Gaussian(0, 1), Exponential(1), StudentT(4), LogNormal(0, 0.6))
_BODY, _OUTLIER, _MOST_OUTLIERS = Gaussian(0, 1), Gaussian(10, 3), 0.06


def _noises(rng: np.random.Generator, n_arms: int) -> list[Arm]:
    laws = [_NOISES[each] for each in rng.integers(len(_NOISES), size=n_arms)]
    return [(law - law.expectation()) / math.sqrt(law.variance()) for law in laws]


def _uniform(n_features: int, reach: float, rng: np.random.Generator, size: int) -> Floats:
    return rng.uniform(-reach, reach, (size, n_features))


def _line(intercepts: Floats, slopes: Floats, x: Floats) -> Floats:
    return intercepts + x @ slopes


def _exponential(function: Callable[[Floats], Floats], x: Floats) -> Floats:
    return np.exp(function(x))


def _linear(
    rng: np.random.Generator, n_arms: int, n_features: int, spreads: tuple[tuple[float, ...], ...]
) -> FeatureArms:
    """`spreads` has, for the location and for the log scale, the sd of the intercepts, shared slopes and own slopes."""
    location, log_scale = (
        partial(
            _line,
            rng.normal(0, intercept, n_arms),
            (rng.normal(0, shared, (n_features, 1)) + rng.normal(0, own, (n_features, n_arms)))
            * (5 / n_features) ** 0.5,
        )
        for intercept, shared, own in spreads
    )
    features = partial(_uniform, n_features, math.sqrt(3))
    return LocationScale(_noises(rng, n_arms), features, location, partial(_exponential, log_scale))


def _waves(reads: np.ndarray, frequencies: Floats, phases: Floats, products: Floats, x: Floats) -> Floats:
    one, other = x[:, reads[0]], x[:, reads[1]]
    return 0.8 * np.sin(frequencies * one + phases) + products * one * other


def _steps(reads: np.ndarray, thresholds: Floats, signs: Floats, x: Floats) -> Floats:
    return np.exp(np.where((x[:, reads[0]] > thresholds[0]) ^ (x[:, reads[1]] > thresholds[1]), signs, -signs))


def _pairs(rng: np.random.Generator, n_arms: int, n_features: int) -> np.ndarray:
    """For each arm, as a column, two different features."""
    return np.transpose([rng.choice(n_features, 2, replace=False) for _ in range(n_arms)])


def _nonlinear(rng: np.random.Generator, n_arms: int, n_features: int) -> FeatureArms:
    waves = rng.uniform(2, 5, n_arms), rng.uniform(0, 2 * math.pi, n_arms), rng.normal(0, 0.8, n_arms)
    steps = rng.uniform(-0.5, 0.5, (2, n_arms)), rng.choice([-0.7, 0.7], n_arms)
    location = partial(_waves, _pairs(rng, n_arms, n_features - 1), *waves)
    scale = partial(_steps, _pairs(rng, n_arms, n_features - 1), *steps)
    return LocationScale(_noises(rng, n_arms), partial(_uniform, n_features, 1.0), location, scale)


class _Outliers(FeatureArms):
    """Each arm has a body that stays the same, and outliers whose probability follows two of the features."""

    def __init__(self, rng: np.random.Generator, n_arms: int, n_features: int) -> None:
        super().__init__(partial(_uniform, n_features, math.sqrt(3)), None)
        self.arm_names, self._locations = [*map(str, range(n_arms))], rng.normal(0, 0.3, n_arms)
        slopes, angles = np.zeros((n_features, n_arms)), rng.uniform(0, 2 * math.pi, n_arms)
        slopes[_pairs(rng, n_arms, n_features), range(n_arms)] = 2 * np.cos(angles), 2 * np.sin(angles)
        self._log_odds = partial(_line, rng.normal(0, 0.5, n_arms), slopes)

    def _probabilities(self, rows: Floats) -> Floats:
        return _MOST_OUTLIERS * special.expit(self._log_odds(rows))

    def losses(self, rows: Floats, rng: np.random.Generator) -> Floats:
        shape = len(rows), len(self.arm_names)
        outliers, bodies = (law.sample(rng, math.prod(shape)).reshape(shape) for law in (_OUTLIER, _BODY))
        return self._locations + np.where(rng.random(shape) < self._probabilities(rows), outliers, bodies)

    def arms_at(self, vector: Floats) -> dict[str, Arm]:
        each = zip(self.arm_names, self._locations, self._probabilities(vector), strict=True)
        return {name: location + _with_outliers(share) for name, location, share in each}

    def risks_under(self, measure: Measure) -> tuple[Risks, bool]:
        if (rule := measure.equivariance) is None:
            return super().risks_under(measure)
        return lambda rows: rule.shift * self._locations + _risk_curve(measure)(self._probabilities(rows)), True


def _with_outliers(share: float) -> Arm:
    return Mixture([_BODY, _OUTLIER], [1 - share, share])


@lru_cache(maxsize=64)
def _risk_curve(measure: Measure) -> Callable[[Floats], Floats]:
    """An arm's risk as a function of its probability of an outlier, by polynomials that are halved until they fit."""

    def exact(shares: Floats) -> Floats:
        return np.array([measure.of(_with_outliers(share)) for share in shares])

    def pieces(low: float, high: float) -> list[Chebyshev]:
        piece = Chebyshev.interpolate(exact, 12, [low, high])
        if np.abs(piece.coef[-2:]).max() <= 1e-10 * max(abs(piece.coef[0]), 1) or high - low < 1e-9:
            return [piece]
        return pieces(low, (low + high) / 2) + pieces((low + high) / 2, high)

    found = pieces(0.0, _MOST_OUTLIERS)
    (lows, highs), coefficients = (
        np.transpose([each.domain for each in found]),
        np.transpose([each.coef for each in found]),
    )

    def curve(shares: Floats) -> Floats:
        at = lows.searchsorted(shares, "right") - 1
        places = (2 * shares - lows[at] - highs[at]) / (highs[at] - lows[at])
        return np.asarray(np.polynomial.chebyshev.chebval(places, coefficients[:, at], tensor=False), np.float64)

    return curve


_KINDS: dict[str, tuple[Callable[..., FeatureArms], int, int]] = {
    "linear": (partial(_linear, spreads=((0.3, 0.4, 0.25), (0.2, 0.1, 0.12))), 5, 1),
    "nonlinear": (_nonlinear, 4, 3),
    "tail": (_Outliers, 4, 2),
    "noise": (partial(_linear, spreads=((0.4, 0, 0), (0.25, 0, 0))), 5, 1),
}
"""For each kind: what draws it, its default number of arms and of features, and the fewest features that it needs."""


def features(
    kind: str = "linear", n_arms: int | None = None, n_features: int | None = None, instance_seed: int | None = 0
) -> FeatureArms | FeatureFamily:
    """Synthetic losses that depend on features: of the kind linear, nonlinear, tail or noise."""
    if kind not in _KINDS:
        raise names.unknown("kind", kind, _KINDS)
    make, default, fewest = _KINDS[kind]
    draw = partial(
        make,
        n_arms=checks.integer("n_arms", default if n_arms is None else n_arms, 2, checks.MAX_ARMS),
        n_features=checks.integer("n_features", default if n_features is None else n_features, fewest, MAX_FEATURES),
    )
    if instance_seed is None:
        return FeatureFamily(draw)
    return draw(np.random.default_rng(checks.integer("instance_seed", instance_seed, 0)))
