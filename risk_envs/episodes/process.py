"""A decision process as arrays, from a `FiniteEpisodeEnv` or from Gymnasium's transition table `P`."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from .. import checks
from ..checks import Flags, Floats, Integers
from ..envs.layers import GymEnv, layers, time_limit, without_checks
from ..subclasses import keeps
from .base import FiniteEpisodeEnv

MAX_STATES = 200_000
"""The most combinations of step and state that a `FiniteEpisodeEnv` is asked to list."""

MAX_STEPS = 10_000


def require_small(what: str, count: int, most: int) -> None:
    """Raise if a count is beyond its limit."""
    if count > most:
        raise ValueError(
            f"this is too large to work out exactly: it has over {most:,} {what}. Shorten the episodes, or sample them"
        )


_Listed = Sequence[Sequence[Sequence[tuple[float, float, int, bool]]]]


class Stage(NamedTuple):
    """One step. Each array is by state, action and outcome, and is padded with outcomes of probability 0."""

    probabilities: Floats
    losses: Floats
    following: Integers
    ends: Flags

    @classmethod
    def of(cls, listed: _Listed, n_actions: int) -> "Stage":
        """From a list, for each state and action, of each outcome's four values. A final state lists no actions."""
        most = max((len(outcomes) for actions in listed for outcomes in actions), default=1)
        table = np.full((len(listed), n_actions, most, 4), [0.0, 0, 0, 1])
        for state, actions in enumerate(listed):
            for action, outcomes in enumerate(actions):
                possible = [outcome for outcome in outcomes if outcome[0]]
                shares = [each[0] for each in possible]
                if abs(sum(shares) - 1) > 1e-6 or min(shares) < 0:
                    raise ValueError(f"an action's probabilities must sum to 1, with none below 0, unlike {shares}")
                table[state, action, : len(possible)] = possible
        probabilities, losses, following, ends = np.moveaxis(table, -1, 0)
        checks.vector("the losses of the outcomes", losses.ravel())
        return cls(probabilities.copy(), losses.copy(), following.astype(np.int64), ends > 0)

    def at(self, index: Any) -> "Stage":
        """The outcomes of some states, or of some pairs of a state and an action."""
        return Stage(self.probabilities[index], self.losses[index], self.following[index], self.ends[index])


class Process(NamedTuple):
    """`start` gives each first state's probability, and `observe(step, state)` what the bare environment shows."""

    stages: list[Stage]
    start: Floats
    observe: Callable[[int, int], Any]


def tabulate(problem: FiniteEpisodeEnv[Any], steps: int) -> tuple[list[Stage], list[list[Hashable]]]:
    """Its stages, and the states that they number, up to those after the last step."""
    stages, states, count = [], [[problem.start]], 0
    require_small("steps", checks.integer("the steps of an episode", steps, 1), MAX_STEPS)
    for step in range(steps):
        numbers, listed = dict[Hashable, int](), []
        for state in states[-1]:
            actions = () if step and problem.is_terminal(state) else range(problem.n_actions)
            listed.append([
                [
                    (one.chance, one.loss, numbers.setdefault(one.state, len(numbers)), problem.is_terminal(one.state))
                    for one in problem.outcomes(step, state, action)
                    if one.chance
                ]
                for action in actions
            ])  # fmt: skip
            require_small("steps and states", count + len(numbers), MAX_STATES)
        stages.append(Stage.of(listed, problem.n_actions))
        states, count = [*states, list(numbers)], count + len(numbers)
        if stages[-1].ends.all():
            break
    return [*stages[:-1], _last(stages[-1])], states


def process_of(env: GymEnv, also_known: Callable[[GymEnv], bool] = lambda layer: False) -> Process:
    """The process of an environment whose wrappers have no state, or else are `also_known` to the caller."""
    if not isinstance(env, gym.Env):
        raise TypeError(f"expected a single environment, as gym.make gives, not {env!r}")
    *wrappers, core = layers(env)
    for layer in wrappers:
        if not (also_known(layer) or without_checks(layer) is not layer or _is_stateless(layer)):
            raise TypeError(
                f"{type(layer).__name__} may keep a state, or change the dynamics, so nothing exact can be said; "
                "give the environment inside it, or sample episodes with risk_bench.evaluate"
            )
    limit = time_limit(env, core.steps if isinstance(core, FiniteEpisodeEnv) else None)
    process = _of_listed_outcomes(core, limit) if isinstance(core, FiniteEpisodeEnv) else _of_table(core, limit)
    for layer in reversed(wrappers):
        if also_known(layer):  # what lies further out only pays a learner
            break
        if isinstance(layer, gym.wrappers.TransformReward):
            process = process._replace(stages=_transformed(process.stages, layer.reward))
    return process


def _is_stateless(layer: GymEnv) -> bool:
    stock = gym.wrappers.TimeLimit, gym.wrappers.TransformReward, gym.wrappers.TransformObservation
    return any(isinstance(layer, kind) and keeps(layer, kind, ["step", "reset"]) for kind in stock)


def _last(stage: Stage) -> Stage:
    return stage._replace(ends=np.ones_like(stage.ends))


def _of_listed_outcomes(problem: FiniteEpisodeEnv[Any], limit: int | None) -> Process:
    if not keeps(problem, FiniteEpisodeEnv, ["step"]):
        raise TypeError(f"{problem} has a step of its own, so its outcomes may not be those that it lists")
    stages, states = tabulate(problem, limit or 0)
    return Process(stages, np.ones(1), lambda step, state: problem.observe(step, states[step][state]))


def _of_table(core: Any, limit: int | None) -> Process:
    if not (hasattr(core, "P") and isinstance(core.observation_space, gym.spaces.Discrete)):
        raise TypeError(f"{core} is no FiniteEpisodeEnv and has no transition table P, so it cannot be solved")
    if getattr(core, "fickle_passenger", False):
        raise ValueError("a fickle passenger is not in Taxi's table P; make it without one")
    if limit is None:
        raise ValueError(f"{core} has no time limit; give one, as in gym.make(..., max_episode_steps=200)")
    if not hasattr(core, "initial_state_distrib"):
        raise TypeError(
            f"{core} does not say where it starts; give it each state's probability, as initial_state_distrib"
        )
    n_states, n_actions = int(core.observation_space.n), int(core.action_space.n)
    require_small("states", n_states, MAX_STATES)
    require_small("steps", limit, MAX_STEPS)
    listed = [
        [
            [(chance, 0.0 - reward, then, ends) for chance, then, reward, ends in core.P[state][action]]
            for action in range(n_actions)
        ]
        for state in range(n_states)
    ]
    stage = Stage.of(listed, n_actions)
    start = checks.probabilities("initial_state_distrib", core.initial_state_distrib, n_states)
    return Process([*[stage] * (limit - 1), _last(stage)], start, lambda step, state: state)


def _transformed(stages: list[Stage], reward: Callable[[float], Any]) -> list[Stage]:
    made: dict[int, Floats] = {}
    for stage in stages:
        if id(stage.losses) not in made:
            distinct, places = np.unique(stage.losses[possible := stage.probabilities > 0], return_inverse=True)
            losses = made[id(stage.losses)] = np.zeros(possible.shape)
            losses[possible] = checks.vector("the losses", [0.0 - reward(0.0 - each) for each in distinct.tolist()])[
                places
            ]
    return [stage._replace(losses=made[id(stage.losses)]) for stage in stages]


def merged(states: Integers, totals: Floats) -> tuple[Integers, Integers]:
    """Of pairs that are equal but for rounding: the place of one of each kind, and each pair's kind."""
    mantissas, exponents = np.frexp(totals)
    rounded = np.ldexp(np.rint(mantissas * 2.0**44), exponents - 44)
    order, is_first = np.lexsort((rounded, states)), np.ones(totals.size, bool)
    is_first[1:] = (np.diff(states[order]) != 0) | (np.diff(rounded[order]) != 0)
    kinds = np.empty(totals.size, np.int64)
    kinds[order] = is_first.cumsum() - 1
    return order[is_first], kinds
