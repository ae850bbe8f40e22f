"""The law of a policy's total loss, by carrying probability forward from step to step."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from .. import checks
from ..arms import Finite
from ..checks import Floats, Integers
from ..envs.layers import GymEnv, layers, stacked
from ..measures import Measure, as_measure
from .process import Process, merged, process_of, require_small

MAX_TRANSITIONS = 50_000_000
"""The most outcomes that are followed, over all steps, states and losses so far."""

_MOST_QUESTIONS = 1_000_000

Choices = Callable[[int, Integers, Floats], Floats]
"""From a step, and some states with their losses so far: a row of each action's probability for each."""


def law_of_totals(process: Process, choices: Choices) -> Finite:
    """The law of the total loss under these choices."""
    states = np.flatnonzero(process.start)
    totals, masses, finished, count = np.zeros(states.size), process.start[states], [], 0
    for step, stage in enumerate(process.stages):
        rows, actions = np.nonzero(shares := masses[:, None] * choices(step, states, totals))
        count += rows.size * stage.ends.shape[2]
        require_small("transitions", count, MAX_TRANSITIONS)
        probabilities, losses, following, ends = stage.at((states[rows], actions))
        masses, totals = shares[rows, actions][:, None] * probabilities, totals[rows, None] + losses
        ended, going = ends & (masses > 0), ~ends & (masses > 0)
        finished.append(_pooled(0 * following[ended], totals[ended], masses[ended]))
        states, totals, masses = _pooled(following[going], totals[going], masses[going])
        if not states.size:
            break
    _, totals, masses = _pooled(*map(np.concatenate, zip(*finished, strict=True)))
    return Finite(totals, masses / masses.sum())


def _pooled(states: Integers, totals: Floats, masses: Floats) -> tuple[Integers, Floats, Floats]:
    places, kinds = merged(states, totals)
    return states[places], totals[places], np.bincount(kinds, masses).astype(float)


def exact_totals(env: GymEnv, policy: Any, *, sees_total: bool = False) -> Finite:
    """The law of a policy's total loss, by dynamic programming.

    Args:
        env: One that `optimum` takes. It may be under a frozen `EpisodeRisk`.
        policy: A function from an observation to an action, or to each action's probability; or a model of
            Stable-Baselines3, which takes its best action. It must keep no memory, and draw nothing at random itself.
        sees_total: Whether the function takes the loss so far as a second argument.

    Examples:
        >>> exact_totals(gym.make("RiskEpisode/TwoStep-v0"), lambda observation: 1)
        Finite([-1.5, -0.5], [0.5, 0.5])
    """
    process, questions = process_of(env, _sees_totals), 0
    watchers = [*layers(env)][-2::-1]
    remembers, ask = sees_total or any(map(_sees_totals, watchers)), _asker(env, policy, sees_total)

    def observed(step: int, state: int, total: float) -> Any:
        observation = process.observe(step, state)
        for layer in watchers:
            if isinstance(layer, gym.ObservationWrapper):
                observation = layer.observation(observation)
            elif _sees_totals(layer):
                observation = getattr(layer, "observation_after")(observation, total, step)  # noqa: B009
        return (observation, total) if sees_total else observation

    def choices(step: int, states: Integers, totals: Floats) -> Floats:
        nonlocal questions
        places, kinds = merged(states, totals * remembers)
        require_small("observations to ask the policy about", questions := questions + places.size, _MOST_QUESTIONS)
        return ask([observed(step, states.item(place), totals.item(place)) for place in places])[kinds]

    return law_of_totals(process, choices)


def exact_risk(env: GymEnv, policy: Any, risk: Measure | str, *, sees_total: bool = False) -> float:
    """The risk of a policy's total loss, under any measure and with no sampling.

    Args:
        env: As in `exact_totals`.
        policy: As there.
        risk: The measure, or its text form.
        sees_total: As there.

    Examples:
        >>> exact_risk(gym.make("RiskEpisode/TwoStep-v0"), lambda observation: 1, "cvar:0.75")
        -0.5
    """
    return as_measure(risk).of(exact_totals(env, policy, sees_total=sees_total))


def _sees_totals(layer: GymEnv) -> bool:
    return hasattr(type(layer), "observation_after")


def _asker(env: GymEnv, policy: Any, sees_total: bool) -> Callable[[list[Any]], Floats]:
    """From some observations to a row of each action's probability for each."""
    space, n_actions = env.observation_space, int(getattr(env.action_space, "n", 0))
    if not (hasattr(policy, "predict") or callable(policy)):
        raise TypeError(f"a policy is a function of the observation, or has a predict method; not {policy!r}")
    if hasattr(policy, "predict"):
        for name in ("observation_space", "action_space"):
            ours, theirs = getattr(env, name), getattr(policy, name, getattr(env, name))
            if sees_total or gym.spaces.flatdim(ours) != gym.spaces.flatdim(theirs):
                raise ValueError(
                    f"the model has the {name} {theirs}, and sees no total beside it; give it the environment "
                    "as it was trained, under any frozen EpisodeRisk"
                )
    elif sees_total:
        policy = partial(_call_with_both, policy)
    if _normalises(policy):
        raise ValueError("the model was trained under VecNormalize; give a function that normalises, and then predicts")

    def ask_model(observations: list[Any]) -> Floats:
        batch = stacked(space, observations)
        actions, memory = policy.predict(batch, deterministic=True)
        if memory is not None:
            raise ValueError(
                "a recurrent policy remembers its episode, so it has no exact risk; use risk_bench.evaluate"
            )
        return np.eye(n_actions)[actions]

    def ask_function(observations: list[Any]) -> Floats:
        answers, rows = [*map(policy, observations)], np.zeros((len(observations), n_actions))
        if isinstance(answers[0], tuple) and answers[0][-1] is None:
            raise TypeError("give the model itself as the policy, and not its predict")
        if any(not np.array_equal(policy(observations[place]), answers[place]) for place in (0, -1) * 4):
            raise ValueError("the policy gave two answers to one observation; let it return each action's probability")
        for row, answer in zip(rows, answers, strict=True):
            if np.size(answer) > 1:
                row[:] = checks.probabilities("the policy's probabilities", answer, n_actions)
            else:
                row[checks.integer("the action", np.ravel(answer)[0], 0, n_actions - 1)] = 1
        return rows

    return ask_model if hasattr(policy, "predict") else ask_function


def _call_with_both(function: Callable[[Any, float], Any], both: tuple[Any, float]) -> Any:
    return function(*both)


def _normalises(model: Any) -> bool:
    """A model of Stable-Baselines3 keeps its last observations, and the originals if it knows of any."""
    last, original = (getattr(model, name, None) for name in ("_last_obs", "_last_original_obs"))
    is_on_policy = getattr(model, "rollout_buffer", None) is not None
    normalizer = getattr(model, "get_vec_normalize_env", lambda: None)()
    return normalizer.norm_obs if normalizer else is_on_policy and original is not None and repr(last) != repr(original)
