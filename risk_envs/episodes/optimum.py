"""The lowest risk of an episode's total loss, by backward induction for every threshold at once."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..arms import Finite
from ..checks import Floats
from ..envs.layers import GymEnv, without_checks
from ..measures import Measure
from ..measures.episodic import of_an_episode
from ..measures.variational import Variational
from .base import FiniteEpisodeEnv

__all__ = ["Optimum", "optimum"]

MAX_NODES = 200_000
"""The most combinations of step, state and loss so far that are solved."""

_GRID, _AT_ONCE = 512, 256
_Node = tuple[Hashable, float]
_Layer = dict[_Node, list[list[tuple[float, _Node]]]]
"""For each state and loss so far, and each action, the probability of each that follows."""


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

    Every reachable total is tried as the threshold, which is exact under the mean, CVaR and mean-CVaR. For the other
    measures so is an even grid of 512, and the result is the exact risk of the best of those policies.
    The method is that of [Bäuerle and Ott (2011)](https://doi.org/10.1007/s00186-011-0367-0).

    Args:
        env: A `FiniteEpisodeEnv`, with no wrapper but those of `gym.make`.
        risk: A measure that `EpisodeRisk` takes.

    Examples:
        >>> from risk_envs.episodes import BettingEnv
        >>> from risk_envs.measures import CVaR
        >>> round(CVaR(0.8).of(optimum(BettingEnv(), "mean").totals), 2)
        97.26
    """
    measure, problem = of_an_episode(risk), without_checks(env)
    if not isinstance(problem, FiniteEpisodeEnv):
        raise TypeError(f"only a bare FiniteEpisodeEnv lists its outcomes, and so can be solved; not {env}")
    layers, ends = _reachable(problem)
    totals = np.unique([total for _, total in ends])
    thresholds = totals if measure.as_blend() else np.union1d(totals, np.linspace(totals[0], totals[-1], _GRID))
    parts = np.array_split(thresholds, -(-thresholds.size // _AT_ONCE))
    lowest = np.concatenate([_values(layers, ends, measure, part)[0][problem.start, 0.0] for part in parts])
    law = _law_of_the_best(layers, _values(layers, ends, measure, thresholds[[lowest.argmin()]]))
    return Optimum(measure.of(law), measure.threshold.of(law), law)


def _reachable(problem: FiniteEpisodeEnv[Any]) -> tuple[list[_Layer], set[_Node]]:
    layers: list[_Layer] = []
    nodes, count = {(problem.start, 0.0)}, 0
    for step in range(problem.steps):
        layers.append(layer := {})
        for state, total in nodes:
            listed = (problem.outcomes(step, state, action) for action in range(problem.n_actions))
            layer[state, total] = [[(one.chance, (one.state, total + one.loss)) for one in each] for each in listed]
        nodes = {node for actions in layer.values() for action in actions for _, node in action}
        count = checks.integer("the number of steps, states and losses so far", count + len(nodes), 1, MAX_NODES)
    return layers, nodes


def _expected(action: list[tuple[float, _Node]], values: dict[_Node, Floats]) -> Floats:
    return np.sum([probability * values[node] for probability, node in action], axis=0)


def _values(layers: list[_Layer], ends: set[_Node], risk: Variational, thresholds: Floats) -> list[dict[_Node, Floats]]:
    """Before each step and at the end: for each threshold, the lowest mean of the measure's expression."""
    values = [{node: risk.surrogate(np.full(thresholds.size, node[1]), thresholds) for node in ends}]
    for layer in reversed(layers):
        later = values[-1]
        values.append({node: np.min([_expected(each, later) for each in layer[node]], axis=0) for node in layer})
    return values[::-1]


def _law_of_the_best(layers: list[_Layer], values: list[dict[_Node, Floats]]) -> Finite:
    probabilities = dict.fromkeys(layers[0], 1.0)
    for layer, later in zip(layers, values[1:], strict=True):
        before, probabilities = probabilities, defaultdict(float)
        for node, mass in before.items():
            for probability, following in layer[node][np.argmin([_expected(each, later) for each in layer[node]])]:
                probabilities[following] += mass * probability
    return Finite([total for _, total in probabilities], list(probabilities.values()))
