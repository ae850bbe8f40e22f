"""The search for the best threshold, as a bandit whose arms follow the totals."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from risk_envs import checks
from risk_envs.checks import Flags, Floats
from risk_envs.files import Json
from risk_envs.measures.variational import Variational

from .outlook import Outlook
from .terms import Terms

_POINTS = 21
_SHARE_OF_ANY = 0.3  # of the episodes; the others are played at or beside the leader
_CAUTIONS = 1, 2  # standard errors against a point's score: to lead, and to be deployed, where luck must not decide
_EPISODES_FOR_A_TAIL, _PATIENCE = 2000, 32
_NO_THRESHOLD = -checks.MAX_LOSS  # of an episode that began before there were units, and says nothing of any point
_FIRST, _FEWEST_KEPT, _MOST_KEPT, _LONGEST_WAIT = 5, 100, 20_000, 512


class Search:
    """Knows the threshold and the total of the last quarter of all episodes, and whether each ran out of time.

    Following the policy's own VaR would confirm itself, so thresholds are tried over the range of the totals. Each
    point of a grid is scored by the episodes that were played near it: half by the mean of the measure's expression,
    which keeps the threshold sensible while the policy ignores it, and half by their risk, which is what counts.

    Attributes:
        best: The terms at the threshold to deploy.
        outlook: What is typically still to be lost at each step. None in a search of format 1, whose policy saw none.
        recent_risk: The risk of the totals that are kept.
        unpaid_share: The share of those episodes that cost nothing, since they ended within their threshold.
    """

    def __init__(self, risk: Variational) -> None:
        self._risk, self._played, self._fresh = risk, np.empty((0, 3)), list[tuple[float, ...]]()
        self.episodes, self._least_spread, self._leader, self._grid = 0, 0.0, 0.0, np.zeros(_POINTS)
        self.best, self.recent_risk, self.unpaid_share = Terms(0.0, math.inf, math.inf), math.nan, math.nan
        self._lowest, self._scales, self._time_cost = 0.0, np.full(_POINTS + 1, math.inf), 0.0
        self.outlook: Outlook | None = Outlook()

    def new_terms(self, rng: np.random.Generator, count: int) -> Terms[Floats]:
        """For so many new episodes. The first thousands are too few to show a tail, so most of them seek the mean."""
        (early, kind, place), low, high = rng.random((3, count)), self._grid[0], self._grid[-1]
        beside = np.minimum(self._leader + (2 * place - 1) * 1.5 * (high - low) / (_POINTS - 1), high)
        thresholds = np.where(kind < _SHARE_OF_ANY, low + place * (high - low), beside)
        thresholds[early * (_EPISODES_FOR_A_TAIL + self.episodes) < _EPISODES_FOR_A_TAIL] = self._lowest
        return Terms(thresholds, np.full(count, self.best.spread), self._scale_at(thresholds))

    def _scale_at(self, thresholds: Floats) -> Floats:
        if math.isinf(self._scales[0]):
            return np.full(thresholds.size, math.inf)
        return np.interp(thresholds, [self._lowest, *self._grid], self._scales)

    def time_cost(self, length: Any) -> Any:
        """What a step costs beside the risk. A learner that is paid nothing for long drifts, and loses its way.

        That is so while time-outs hide what the policy does, and in the first episodes if they are long. Their
        `length` is the time limit, or with none the steps so far.
        """
        return self._time_cost if self._played.size else 1.0 * (length > _PATIENCE)

    def record(self, episodes: Iterable[tuple[float, float, float, bool]]) -> None:
        """Take in finished episodes: each one's threshold, scale and total, and whether it timed out."""
        for threshold, scale, total, timed_out in episodes:
            self._fresh.append((threshold if scale < math.inf else _NO_THRESHOLD, total, timed_out))
            self.episodes += 1
        if self.episodes >= _FIRST and len(self._fresh) >= min(self.episodes // 32, _LONGEST_WAIT):
            self.renew()

    def renew(self) -> None:
        """Bring the grid, the units and the leader up to the last episode."""
        if self._fresh:
            kept, fresh = min(max(self.episodes // 4, _FEWEST_KEPT, len(self._fresh)), _MOST_KEPT), len(self._fresh)
            self._played, self._fresh = np.concatenate([self._played, self._fresh])[-kept:], []
            # It fades, since its sudden end would upset a learner's values.
            faded = self._time_cost * math.exp(-2 * fresh / _EPISODES_FOR_A_TAIL)
            self._time_cost = max(_hidden_share(self._played[:, 1], self._played[:, 2] > 0), faded * (faded > 1e-3))
            self._follow_the_totals()
            if self.outlook:
                self.outlook.renew(max(1 - 2 * fresh / kept, 0.1), self.best.spread)

    def _follow_the_totals(self) -> None:
        thresholds, totals, _ = self._played.T
        self.recent_risk = self._risk.estimate(totals)
        played_at = np.where(thresholds == _NO_THRESHOLD, totals, thresholds)
        self.unpaid_share = float(np.mean(self._costs(totals, played_at) == self._costs(played_at, played_at)))
        own = self._risk.threshold.estimate(totals)
        if math.isinf(spread := self._spread(totals)):
            self.best, self._grid = Terms(own, spread, spread), np.full(_POINTS, own)
            self._leader = self._lowest = own
            return
        self._place_grid(totals, own, spread)
        distinct, which = np.unique(totals, return_inverse=True)
        costs = np.array([self._costs(distinct, point) for point in [self._lowest, *self._grid]])[:, which]
        rise = np.diff(self._costs(np.array([own, own + spread]), own)).item()
        self._scales = np.maximum(costs.std(axis=1), rise / 10)
        scores, errors = self._scores(thresholds, costs[1:])
        self._leader, threshold = (self._least(scores + z * errors, min(own, self._grid[-1])) for z in _CAUTIONS)
        self.best = Terms(threshold, spread, self._scale_at(np.array([threshold])).item())

    def _place_grid(self, totals: Floats, own: float, spread: float) -> None:
        """From the first quartile of the totals to well above their `own` threshold, such as their VaR."""
        high = max(min(totals.max(), own + 3 * spread), own + spread / 8)
        if self._costs(np.array([high - spread]), high) == self._costs(np.array([high]), high):
            high = min(high, totals.max() - spread / 16)  # from the worst total on, nothing would be paid
        low = min(np.quantile(totals, 0.25), min(own, high) - spread / 2)
        self._grid, self._lowest = np.linspace(low, high, _POINTS), min(totals.min(), low - spread / 16)

    def _costs(self, totals: Floats, thresholds: Floats | float) -> Floats:
        with np.errstate(over="ignore"):
            return np.minimum(self._risk.surrogate(totals, thresholds + 0 * totals), checks.MAX_LOSS)

    def _spread(self, totals: Floats) -> float:
        """It never falls below a thousandth of what it has been, as it would once a policy always does the same."""
        deviation = float(totals.std()) if np.ptp(totals) > 1e-9 * abs(totals).max() else 0.0
        self._least_spread = max(self._least_spread, deviation / 1000)
        return max(deviation, self._least_spread) if deviation else self.best.spread

    def _scores(self, thresholds: Floats, costs: Floats) -> tuple[Floats, Floats]:
        """Each point's, and how little that is known. The same variance serves all, or a high threshold would win."""
        grid, recency = self._grid, np.linspace(0.1, 1, thresholds.size)
        weights = np.maximum(1 - abs(thresholds - grid[:, None]) / (1.5 * (grid[1] - grid[0])), 0) * recency
        with np.errstate(all="ignore"):  # a point that nobody has played near has no score
            weights /= weights.sum(axis=1, keepdims=True)
            means, inverse_count = weights @ costs.T, (weights**2).sum(axis=1)
            scores = np.where(known := inverse_count < 0.2, (means.diagonal() + means.min(axis=1)) / 2, math.inf)
        return scores, np.where(known, self._scales[1 + scores.argmin()] * np.sqrt(inverse_count), 0)

    def _least(self, scores: Floats, fallback: float) -> float:
        """The threshold of the lowest score, by a parabola between the points. Ties go to the lower threshold."""
        if not np.isfinite(scores).any():
            return fallback
        place = int(np.argmax(scores <= scores.min() + 1e-9 * self._scales.min()))
        before, at, after = np.pad(scores, 1, constant_values=math.inf)[place : place + 3].tolist()
        is_a_dip = at < min(before, after) and before + after < math.inf
        shift = (before - after) / (2 * (before - 2 * at + after)) if is_a_dip else 0.0
        return float(self._grid[place] + shift * (self._grid[1] - self._grid[0]))

    def as_plain(self) -> Json:
        """For a file."""
        lists = {"played": self._played.tolist(), "fresh": self._fresh, "grid": self._grid.tolist()}
        numbers = {"episodes": self.episodes, "least_spread": self._least_spread, "risk": self.recent_risk}
        numbers |= {"lowest": self._lowest, "time cost": self._time_cost, "unpaid": self.unpaid_share}
        parts = {"scales": self._scales.tolist(), "outlook": self.outlook and self.outlook.as_plain()}
        return lists | numbers | parts | {"leader": self._leader, "best": vars(self.best)}

    def restored(self, plain: Json) -> "Search":
        """This new search, with what `as_plain` gave."""
        self._played, self._fresh = _rows(plain["played"]), [*map(tuple, _rows(plain["fresh"]).tolist())]
        self._grid = checks.vector("its grid", plain["grid"]).reshape(_POINTS)
        self.episodes = checks.integer("the number of episodes", plain["episodes"], 0)
        self._least_spread, self.recent_risk = checks.number("a spread", plain["least_spread"]), float(plain["risk"])
        self._leader, self._lowest = (checks.number(f"its {name}", plain[name]) for name in ("leader", "lowest"))
        self._time_cost, self.unpaid_share = checks.number("its time cost", plain["time cost"]), float(plain["unpaid"])
        threshold, spread, scale = (float(plain["best"][name]) for name in ("threshold", "spread", "scale"))
        self._scales = np.array(plain["scales"], np.float64).reshape(_POINTS + 1)
        if not (spread > 0 and scale > 0 and (self._scales > 0).all()):
            raise ValueError("its units are not above 0")
        self.best = Terms(checks.number("the threshold", threshold), spread, scale)
        self.outlook = None if plain["outlook"] is None else Outlook().restored(plain["outlook"])
        return self


def upgraded(plain: Json) -> Json:
    """A search of format 1. It had one scale, knew of no time-outs, and had no outlook in its margin."""
    episodes = {key: [[*each, False] for each in plain[key]] for key in ("played", "fresh")}
    units = {"scales": [plain["best"]["scale"]] * (_POINTS + 1), "lowest": plain["grid"][0]}
    return plain | episodes | units | {"time cost": 0.0, "unpaid": math.nan, "outlook": None}


def _hidden_share(totals: Floats, timed_out: Flags) -> float:
    """The share of time-outs, if they are many and all have one total, which is the worst and is a loss."""
    hidden = timed_out & (totals >= totals.max() * (1 - 1e-9)) & (totals > 0)
    return float(hidden.mean()) if hidden.mean() > 0.1 and hidden.sum() >= max(0.9 * timed_out.sum(), _FIRST) else 0.0


def _rows(listed: list[list[float]]) -> Floats:
    return checks.vector("its episodes", np.ravel(listed)).reshape(-1, 3) if listed else np.empty((0, 3))
