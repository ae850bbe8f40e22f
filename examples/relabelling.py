"""A tabular learner of the lowest CVaR of an episode, from random play.

A state's *budget* is the threshold less the loss so far. It does not affect the dynamics, so each transition that is
seen updates the values of every budget at once.
"""

import gymnasium as gym
import numpy as np

import risk_envs
from risk_envs.episodes import exact_risk, optimum
from risk_envs.measures import CVaR

BUDGETS = np.arange(-250, 251)  # the losses are whole numbers


def random_play(id, episodes):
    """Each step's distinct (state, action, loss, next state), and their counts. The state is observed first."""
    envs, rng, ended = risk_envs.make_vec(id, episodes), np.random.default_rng(0), np.zeros(1, bool)
    observations, _ = envs.reset(seed=0)
    while not ended.all():
        states, actions = observations[:, 0], rng.integers(envs.single_action_space.n, size=episodes)
        observations, rewards, ended, _, _ = envs.step(actions)
        yield np.unique(np.column_stack([states, actions, -rewards, observations[:, 0]]), axis=0, return_counts=True)


def learn(id, alpha, episodes=300_000):
    """The policy, as a function of the observation and the loss so far."""
    steps, n_actions, choices, values = list(random_play(id, episodes)), gym.make(id).action_space.n, [], {}
    for transitions, counts in reversed(steps):
        sums, visits = {}, {}
        for (state, action, loss, following), count in zip(transitions, counts, strict=True):
            later = (
                values[following] if values else np.maximum(-BUDGETS, 0)
            )  # in the end, the excess over the threshold
            relabelled = np.interp(BUDGETS - loss, BUDGETS, later)
            sums.setdefault(state, np.zeros((n_actions, BUDGETS.size)))[int(action)] += count * relabelled
            visits.setdefault(state, np.zeros((n_actions, 1)))[int(action)] += count
        costs = {state: np.where(visits[state], sums[state] / visits[state].clip(1), 1e9) for state in sums}
        values = {state: each.min(axis=0) for state, each in costs.items()}
        choices.insert(0, {state: each.argmin(axis=0) for state, each in costs.items()})
    (first,) = values.values()
    threshold = BUDGETS[(BUDGETS + first / (1 - alpha)).argmin()]

    def policy(observation, total):
        known = choices[round((1 - observation[1]) * len(steps))].get(observation[0])
        return 0 if known is None else known[abs(BUDGETS - (threshold - total)).argmin()]

    return policy


if __name__ == "__main__":
    for id, alpha in (("RiskEpisode/Inventory-v0", 0.9), ("RiskEpisode/Betting-v0", 0.8)):
        env, measure = gym.make(id), CVaR(alpha)
        risk, best = exact_risk(env, learn(id, alpha), measure, sees_total=True), optimum(env, measure).risk
        neutral = measure.of(optimum(env, "mean").totals)
        print(f"{id}: {risk:.2f}, optimum {best:.2f}, {(neutral - risk) / (neutral - best):.0%} of the gap closed")
