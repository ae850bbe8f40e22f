"""Instances and plain, slow versions that the tests share."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np

import agents
import risk_envs
from risk_envs.arms import Beta, Gaussian, Lomax
from risk_envs.instances.flights import flights
from risk_envs.measures import MEASURES, OCE, Distortion, Measure, Shortfall, Spectral, as_measure

IDS = [name for name in gym.registry if name.startswith("RiskBandit/")]
REGRET_IDS = [name for name in IDS if isinstance(gym.make(name).unwrapped, risk_envs.RiskBanditEnv)]
FIXED_IDS = [name for name in IDS if gym.make(name).unwrapped.scenario.instance]

REFERENCE_ARMS = {
    "flights": flights(),
    "beta": [Beta(a, b) for a, b in [(2, 8), (6, 14), (1, 5), (3, 7), (1, 2.5)]],
    "gaussian": [Gaussian(mean, sd) for mean, sd in [(0, 1.5), (0.5, 1), (1, 0.5), (1.5, 0.4), (0.8, 1.2)]],
    "lomax": [
        shift + Lomax(shape, scale)
        for shift, scale, shape in [(0, 1.2, 2.2), (0.3, 1.5, 2.5), (0.8, 1, 4), (0.6, 1.8, 3), (1, 1.2, 3.5)]
    ],
}


def gym_loop(env, agent, steps):
    """The loop of the README. Returns the arms pulled and the last info."""
    arms, info = [], {}
    while len(arms) < steps and not getattr(agent, "done", False):
        arms.append(agent.act(env.unwrapped.present_features))
        *_, info = env.step(arms[-1])
        agent.update(arms[-1], loss=info["loss"])
    return arms, info


def compiled_run(env, name, seed):
    """The named agent, after one episode on the compiled path."""
    env.reset(seed=seed)
    agent = agents.factory(name)(env.problem, seed=seed)
    list(agent.play(env.next_block, env.max_pulls))
    return agent


def feed(agent, histories):
    for arm, losses in enumerate(histories):
        for loss in losses:
            agent.update(arm, loss=loss)
    return agent


def shares_of_uniform(results):
    """Each agent's regrets, as shares of uniform play's expected regret."""
    uniform = results.arms["gap"].mean() * results.setting["horizon"]
    return {agent: rows["regret"].to_numpy() / uniform for agent, rows in results.runs.groupby("agent")}


def standard_error(values):
    return np.std(values, ddof=1) / np.sqrt(len(values))


@dataclass(frozen=True)
class Semideviation(Measure):
    """A user's measure, which is monotone."""

    monotone = True

    def risk(self, atoms, weights):
        mean = weights @ atoms
        return mean + np.sqrt(weights @ np.maximum(atoms - mean, 0) ** 2)


@dataclass(frozen=True)
class Deviation(Measure):
    """A user's measure, which is not."""

    def risk(self, atoms, weights):
        return weights @ atoms + 3 * weights @ abs(atoms - weights @ atoms)


BUILT_IN = {name: as_measure(name) for name in MEASURES} | {
    "spectral": Spectral(lambda u: 3 * u**2),
    "distortion": Distortion(np.sqrt),
    "rank-dependent utility": Distortion(lambda s: 1 - (1 - s) ** 2, utility=lambda x: x + max(x, 0)),
    "shortfall": Shortfall(lambda y: np.where(y > 0, 4 * y, y), 0),
    "oce": OCE(lambda y: np.maximum(0.25 * y, 4 * y)),
}
EVERY_MEASURE = BUILT_IN | {"own, monotone": Semideviation(), "own": Deviation()}


def learner_of(agent):
    """The one learner of an agent that has no contexts and no window."""
    return agent._own_learner.at(0)


def option_of(agent, name):
    """The value, often state, that a built-in agent's rule is given under that name."""
    return learner_of(agent).program.options[name]
