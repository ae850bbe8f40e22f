"""The lowest risk of an episode's total loss, by backward induction for every threshold at once."""

import math
from typing import NamedTuple

import numpy as np

from ..arms import Finite
from ..checks import Floats, Integers
from ..envs.layers import GymEnv
from ..measures import Mean, Measure
from ..measures.episodic import of_an_episode
from ..measures.variational import Variational
from .exact import law_of_totals
from .process import Process, merged, process_of, require_small

__all__ = ["Optimum", "optimum"]

MAX_TRANSITIONS = 10_000_000
"""The most transitions between pairs of a state and a loss so far, over all steps."""

MAX_WORK = 2_000_000_000
"""The most transitions times thresholds."""

_NUMBERS_AT_ONCE = 2**22


class Optimum(NamedTuple):
    """What `optimum` returns.

    Attributes:
        risk: The lowest that any policy has.
        threshold: The v at which the measure's expression takes that value.
        totals: The law of such a policy's total loss.

    Examples:
        >>> from risk_envs.episodes import TwoStepEnv
        >>> optimum(TwoStepEnv(), "cvar:0.75")
        Optimum(risk=-0.75, threshold=-1.5, totals=Finite([-1.5, 0.0], [0.875, 0.125]))
    """

    risk: float
    threshold: float
    totals: Finite


def optimum(env: GymEnv, risk: Measure | str) -> Optimum:
    """The lowest risk of the total loss, over all policies that may remember the loss so far.

    Every total that may be the best threshold is tried, which is exact under the mean, CVaR and mean-CVaR. The other
    measures try a grid that closes in on the best, and the result is the exact risk of the best of those policies.
    The method is that of [Bäuerle and Ott (2011)](https://doi.org/10.1007/s00186-011-0367-0).

    Args:
        env: A `FiniteEpisodeEnv`, or an environment with a time limit and a transition table `P`, such as FrozenLake.
            Its wrappers may only limit the time, or transform the rewards or the observations.
        risk: A measure that `EpisodeRisk` takes.

    Examples:
        >>> from risk_envs.episodes import BettingEnv
        >>> from risk_envs.measures import CVaR
        >>> round(CVaR(0.8).of(optimum(BettingEnv(), "mean").totals), 2)
        97.26
    """
    measure, process = of_an_episode(risk), process_of(env)
    law = _of_a_blend(process, measure) if measure.as_blend() else _of_any(process, measure)
    return Optimum(measure.of(law), measure.threshold.of(law), law)


def _of_a_blend(process: Process, measure: Variational) -> Finite:
    """No optimal policy has a VaR so high that its risk would exceed that of the policy of lowest mean."""
    mean_weight, slope = getattr(measure.as_blend(), "mean_weight", 0.0), measure.lipschitz()
    neutral = _Graph(process, -math.inf, slope).best_law(measure, 0.0)
    if mean_weight == 1:
        return neutral
    highest = (measure.of(neutral) - mean_weight * neutral.expectation()) / (1 - mean_weight)
    graph = _Graph(process, highest, slope)
    thresholds = np.append(graph.totals[graph.totals < highest], highest)
    return graph.best_law(measure, thresholds[graph.values(measure, thresholds).argmin()])


def _of_any(process: Process, measure: Variational) -> Finite:
    """The first grid is densest around the totals of the policy of lowest mean."""
    graph, neutral = _Graph(process, math.inf, 0.0), _of_a_blend(process, Mean())
    size, ends = min(max(200_000_000 // graph.transitions, 64), 512), graph.totals[[0, -1]]
    centre, unit = neutral.expectation(), max(math.sqrt(neutral.variance()), np.ptp(ends) / 1000) or 1.0
    low, high = np.arcsinh((ends - centre) / unit)
    thresholds = centre + unit * np.sinh(np.linspace(low, high, size))
    for _ in range(2):
        best = int(graph.values(measure, thresholds).argmin())
        around = np.linspace(thresholds[max(best - 1, 0)], thresholds[min(best + 1, thresholds.size - 1)], size // 4)
        thresholds = np.union1d(around, thresholds[best])
    return graph.best_law(measure, thresholds[graph.values(measure, thresholds).argmin()])


class _Layer(NamedTuple):
    """The pairs of a state and a loss so far that a step can meet, and their outcomes, by pair, action and outcome.

    `following` is a pair of the next layer; or, counted on from the last of those, one of the graph's `totals`.
    `excess` is the mean of what was cut off the losses so far.
    """

    states: Integers
    totals: Floats
    probabilities: Floats
    following: Integers
    excess: Floats


class _Graph:
    """All that any policy can reach.

    A loss so far is cut off where the episode is sure to end above the `highest` threshold. From there on every loss
    costs the same `slope`, so all such pairs of one state are one problem.

    Attributes:
        totals: Those with which an episode can end, ascending.
    """

    def __init__(self, process: Process, highest: float, slope: float) -> None:
        self._process, self._slope, self.transitions, self._layers = process, slope, 0, list[_Layer]()
        self._caps = [highest - each if highest > -math.inf else 0 * each for each in _least_to_come(process)]
        self._cuts_all, endings = highest == -math.inf, []
        states = np.flatnonzero(process.start)
        totals = self._cut(0, states, np.zeros(states.size))
        for step, stage in enumerate(process.stages):
            self.transitions += states.size * stage.ends[0].size
            require_small("transitions", self.transitions, MAX_TRANSITIONS)
            probabilities, losses, following, ends = stage.at(states)
            uncut, following = totals[:, None, None] + losses, np.where(ends, -1, following)
            cut = self._cut(step + 1, following, uncut)
            places, kinds = merged(following[~ends], cut[~ends])
            pairs = np.full(ends.shape, places.size, np.int32)
            pairs[~ends], last = kinds, ends & (probabilities > 0)
            self._layers.append(_Layer(states, totals, probabilities, pairs, (probabilities * (uncut - cut)).sum(-1)))
            endings.append((np.flatnonzero(last), cut[last]))
            states, totals = following[~ends][places], cut[~ends][places]
            if not states.size:
                break
        finals = np.concatenate([each for _, each in endings])
        places, kinds = merged(np.zeros(finals.size, np.int64), finals)
        self.totals, parts = finals[places], np.split(kinds, np.cumsum([each.size for _, each in endings]))
        for layer, (spots, _), part in zip(self._layers, endings, parts, strict=False):
            layer.following.ravel()[spots] += part.astype(np.int32)

    def _cut(self, step: int, states: Integers, totals: Floats) -> Floats:
        return 0 * totals if self._cuts_all else np.minimum(totals, self._caps[step][states])

    def values(self, measure: Variational, thresholds: Floats) -> Floats:
        """For each threshold, the lowest mean of the measure's expression, but for a constant."""
        require_small("transitions times thresholds", self.transitions * thresholds.size, MAX_WORK)
        widest = max(self.totals.size, *(layer.excess.size for layer in self._layers))
        parts = np.array_split(thresholds, min(-(-thresholds.size * widest // _NUMBERS_AT_ONCE), thresholds.size))
        start = self._process.start[self._layers[0].states]
        return np.concatenate([start @ self._solve(measure, part, []) for part in parts])

    def _solve(self, measure: Variational, thresholds: Floats, actions: list[Integers]) -> Floats:
        """The first layer's values. For one threshold each layer's best `actions` are listed, from the last."""
        grid = np.broadcast_arrays(self.totals[:, None], thresholds)
        with np.errstate(over="ignore"):
            finals = np.minimum(measure.surrogate(grid[0].ravel(), grid[1].ravel()), 1e300).reshape(grid[0].shape)
        values = finals[:0]
        for layer in reversed(self._layers):
            later, costs = np.concatenate([values, finals]), self._slope * layer.excess[..., None]
            for outcome in range(layer.following.shape[2]):
                costs = costs + layer.probabilities[..., outcome, None] * later[layer.following[..., outcome]]
            values = costs.min(axis=1)
            actions += [costs[..., 0].argmin(axis=1)] if thresholds.size == 1 else []
        return values

    def best_law(self, measure: Variational, threshold: float) -> Finite:
        """The law of the total under the best policy for this threshold."""
        self._solve(measure, np.array([threshold]), actions := list[Integers]())

        def choices(step: int, states: Integers, totals: Floats) -> Floats:
            layer, cut = self._layers[step], self._cut(step, states, totals)
            pairs = _nearest(layer.states + 1j * layer.totals, states + 1j * cut)
            return np.eye(layer.excess.shape[1])[actions[-1 - step][pairs]]

        return law_of_totals(self._process, choices)


def _nearest(pairs: np.ndarray, wanted: np.ndarray) -> Integers:
    """NumPy orders complex numbers by one part and then the other, as a layer's pairs are ordered."""
    after = pairs.searchsorted(wanted).clip(max=pairs.size - 1)
    before = (after - 1).clip(min=0)
    misses = [np.where(pairs[at].real == wanted.real, abs(pairs[at] - wanted), np.inf) for at in (before, after)]
    return np.where(misses[0] < misses[1], before, after)


def _least_to_come(process: Process) -> list[Floats]:
    """Before each step, the least that each state can yet lose. A last 0 stands for an episode that has ended."""
    least = [np.zeros(1)]
    for stage in reversed(process.stages):
        through = stage.losses + least[-1][np.where(stage.ends, -1, stage.following)]
        lowest = through.min(axis=(1, 2), where=stage.probabilities > 0, initial=math.inf)
        least.append(np.append(np.where(lowest < math.inf, lowest, 0.0), 0.0))
    return least[::-1]
