"""Instances and plain, slow versions that the tests share."""

import gymnasium as gym
import numpy as np

import risk_envs
from risk_envs.arms import Beta, Gaussian, Lomax
from risk_envs.instances.flights import flights

IDS = [name for name in gym.registry if name.startswith("RiskBandit/")]
REGRET_IDS = [name for name in IDS if isinstance(gym.make(name).unwrapped, risk_envs.RiskBanditEnv)]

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
        arms.append(agent.act())
        *_, info = env.step(arms[-1])
        agent.update(arms[-1], loss=info["loss"])
    return arms, info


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
