"""Each index agent pulls the lowest of its formula, computed plainly from the history."""

import numpy as np
import pytest

import agents
from risk_envs import RiskBanditEnv
from tests.support import REFERENCE_ARMS

HORIZON = 400


def edge(problem, losses, lower):
    losses = np.sort(losses)
    shares = [1, *lower(np.arange(losses.size, 0, -1) / losses.size), 0]
    return problem.risk.estimate([problem.support[0], *losses], -np.diff(shares))


def band(problem, x, t):
    angle = np.sqrt(np.log(HORIZON / x.size) / (4 * x.size))
    return edge(problem, x, lambda p: np.sin(np.maximum(np.arcsin(np.sqrt(p)) - angle, 0)) ** 2)


def dkw(problem, x, t):
    return edge(problem, x, lambda p: np.maximum(p - np.sqrt(np.log(2 * HORIZON**2) / (2 * x.size)), 0))


def lipschitz(problem, x, t):
    width = problem.sigma * (np.sqrt(4 * np.log(t) / x.size) + np.sqrt(32 / x.size))
    return problem.risk.estimate(x) - problem.risk.lipschitz(problem.loss_range) * width


def proven(problem, x, t):
    width = problem.sigma * (32 * np.sqrt(np.e * np.log(t)) + 256 * np.sqrt(2)) / np.sqrt(x.size)
    return problem.risk.estimate(x) - problem.risk.lipschitz(problem.loss_range) * width


def greedy(problem, x, t):
    return problem.risk.estimate(x)


def lcb(problem, x, t):
    return x.mean() - problem.sigma * np.sqrt(8 * np.log(t) / x.size)


CASES = [
    *(
        (name, index, risk)
        for name, index in [("risk-lcb:refresh=0", band), ("risk-lcb:bound=dkw", dkw), ("greedy", greedy)]
        for risk in ("cvar:0.8", "var:0.7", "mean", "mean-cvar")
    ),
    ("greedy", greedy, "mean-variance:1"),
    ("risk-lcb:bound=lipschitz", lipschitz, "cvar:0.5"),
    ("risk-lcb:bound=lipschitz", lipschitz, "mean-variance:1"),
    ("risk-lcb:bound=proven", proven, "mean"),
    ("lcb", lcb, "cvar:0.8"),
]


@pytest.mark.parametrize("arms", ["beta", "flights"])
@pytest.mark.parametrize(("name", "index", "risk"), CASES)
def test_the_lowest_index_is_pulled(name, index, risk, arms):
    env = RiskBanditEnv(REFERENCE_ARMS[arms], risk, HORIZON)
    agent, n_arms = agents.factory(name)(env.problem, seed=0), env.problem.n_arms
    env.reset(seed=0)
    for step in range(HORIZON):
        arm = agent.act()
        if step < n_arms:
            assert agent.pulls[arm] == 0
        else:
            indices = [index(env.problem, agent.losses(each), step + 1) for each in range(n_arms)]
            assert indices[arm] == pytest.approx(min(indices), rel=1e-9, abs=1e-12)
        arm = step % n_arms if step % 3 == 0 and step >= n_arms else arm  # or greedy play would test one arm alone
        agent.update(arm, loss=env.step(arm)[-1]["loss"])


def test_epsilon_greedy_explores_at_its_rate():
    env = RiskBanditEnv([[0.0], [1.0]], horizon=20_000)
    env.reset(seed=0)
    agent = agents.EpsilonGreedy.for_env(env, seed=0, epsilon=0.2)
    list(agent.play(env.next_block, 20_000))
    assert agent.pulls[1] == pytest.approx(2000, abs=170)
