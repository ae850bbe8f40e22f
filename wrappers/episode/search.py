"""The search for the best threshold, as a bandit whose arms follow the totals."""

import math

import numpy as np

from risk_envs import checks
from risk_envs.checks import Floats
from risk_envs.files import Json
from risk_envs.measures.variational import Variational

from .terms import Terms

_POINTS = 21
_SHARE_OF_ANY = 0.3  # of the episodes; the others are played at or beside the leader
_CAUTIONS = 1, 3  # standard errors against a point's score: to lead, and to be deployed, where luck must not decide
_FIRST, _FEWEST_KEPT, _MOST_KEPT, _LONGEST_WAIT = 5, 100, 20_000, 512


class Search:
    """Knows the threshold and the total of the last quarter of all episodes, and nothing else.

    Following the policy's own VaR would confirm itself, so thresholds are tried over the range of the totals. Each
    point of a grid is scored by the episodes that were played near it: half by the mean of the measure's expression,
    which keeps the threshold sensible while the policy ignores it, and half by their risk, which is what counts.

    Attributes:
        best: The terms at the threshold to deploy.
        recent_risk: The risk of the totals that are kept.
    """

    def __init__(self, risk: Variational) -> None:
        self._risk, self._played, self._fresh = risk, np.empty((0, 2)), list[tuple[float, float]]()
        self.episodes, self._least_spread, self._leader, self._grid = 0, 0.0, 0.0, np.zeros(_POINTS)
        self.best, self.recent_risk = Terms(0.0, math.inf, math.inf), math.nan

    def thresholds(self, rng: np.random.Generator, count: int) -> Floats:
        """For so many new episodes."""
        (kind, place), low, high = rng.random((2, count)), self._grid[0], self._grid[-1]
        beside = self._leader + (2 * place - 1) * 1.5 * (high - low) / (_POINTS - 1)
        return np.where(kind < _SHARE_OF_ANY, low + place * (high - low), beside)

    def record(self, thresholds: list[float], totals: list[float]) -> None:
        """Take in finished episodes."""
        self._fresh += zip(thresholds, totals, strict=True)
        self.episodes += len(totals)
        if self.episodes >= _FIRST and len(self._fresh) >= min(self.episodes // 32, _LONGEST_WAIT):
            self.renew()

    def renew(self) -> None:
        """Bring the grid, the units and the leader up to the last episode."""
        if self._fresh:
            kept = min(max(self.episodes // 4, _FEWEST_KEPT, len(self._fresh)), _MOST_KEPT)
            self._played, self._fresh = np.concatenate([self._played, self._fresh])[-kept:], []
            self._follow_the_totals()

    def _follow_the_totals(self) -> None:
        thresholds, totals = self._played.T
        self.recent_risk = self._risk.estimate(totals)
        if not (spread := self._spread(totals)):
            return
        own = self._risk.threshold.estimate(totals)
        low = min(np.quantile(totals, 0.25), own - spread / 2)
        high = max(min(totals.max(), own + 3 * spread), own + spread / 8)
        self._grid = np.linspace(low, high, _POINTS)
        scores, errors = self._scores(thresholds, totals)
        nearest = abs(self._grid - own).argmin()
        places = [(scores + z * errors).argmin() if np.isfinite(scores).any() else nearest for z in _CAUTIONS]
        self._leader, threshold = self._grid[places].tolist()
        rise = self._risk.surrogate(threshold + spread, threshold) - self._risk.surrogate(threshold, threshold)
        self.best = Terms(threshold, spread, min(float(rise), checks.MAX_LOSS**2))

    def _spread(self, totals: Floats) -> float:
        """It never falls below a thousandth of what it has been, as it would once a policy always does the same."""
        deviation = float(totals.std()) if np.ptp(totals) > 1e-9 * abs(totals).max() else 0.0
        self._least_spread = max(self._least_spread, deviation / 1000)
        if deviation:
            return max(deviation, self._least_spread)
        return self.best.spread if self._least_spread else abs(float(totals[0]))

    def _scores(self, thresholds: Floats, totals: Floats) -> tuple[Floats, Floats]:
        """Each point's, with their standard errors."""
        grid, recency = self._grid, np.linspace(0.1, 1, totals.size)
        weights = np.maximum(1 - abs(thresholds - grid[:, None]) / (1.5 * (grid[1] - grid[0])), 0) * recency
        distinct, which = np.unique(totals, return_inverse=True)
        with np.errstate(all="ignore"):  # a point that nobody has played near has no score
            costs = np.array([self._risk.surrogate(distinct, np.full(distinct.size, point)) for point in grid])
            costs = np.minimum(costs, checks.MAX_LOSS)[:, which]
            weights /= weights.sum(axis=1, keepdims=True)
            means = weights @ costs.T
            own, risks, inverse_count = means.diagonal(), means.min(axis=1), (weights**2).sum(axis=1)
            variances = (weights * (costs - own[:, None]) ** 2).sum(axis=1) + costs.var(axis=1) * inverse_count
            errors, known = np.sqrt(variances * inverse_count), inverse_count < 0.2
        return np.where(known, (own + risks) / 2, math.inf), np.where(known, errors, 0)

    def as_plain(self) -> Json:
        """For a file."""
        lists = {"played": self._played.tolist(), "fresh": self._fresh, "grid": self._grid.tolist()}
        numbers = {"episodes": self.episodes, "least_spread": self._least_spread, "risk": self.recent_risk}
        return lists | numbers | {"leader": self._leader, "best": vars(self.best)}

    def restored(self, plain: Json) -> "Search":
        """This new search, with what `as_plain` gave."""
        self._played = _pairs(plain["played"])
        self._fresh = [*map(tuple, _pairs(plain["fresh"]).tolist())]
        self._grid = checks.vector("its grid", plain["grid"]).reshape(_POINTS)
        self.episodes = checks.integer("the number of episodes", plain["episodes"], 0)
        self._least_spread, self.recent_risk = checks.number("a spread", plain["least_spread"]), float(plain["risk"])
        self._leader = checks.number("its leader", plain["leader"])
        threshold, spread, scale = (float(plain["best"][name]) for name in ("threshold", "spread", "scale"))
        if not (spread > 0 and scale > 0):
            raise ValueError("its units are not above 0")
        self.best = Terms(checks.number("the threshold", threshold), spread, scale)
        return self


def _pairs(listed: list[list[float]]) -> Floats:
    return checks.vector("its episodes", np.ravel(listed)).reshape(-1, 2) if listed else np.empty((0, 2))
