"""Restarting when an arm's law changes."""

import copy
import io

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import agents
from risk_bench import compare
from risk_envs import Problem
from risk_envs.arms import Bernoulli, Constant, Finite, Gaussian, Lomax

DRIFT = "RiskBandit/TailDrift-v0"


class Lowest(agents.Agent):
    def choose(self):
        return self.lowest(
            [self.problem.risk.estimate(each) if (each := self.losses(arm)).size > 60 else -np.inf for arm in range(3)]
        )


def remembered(agent, observation=None):
    return agent.estimates(observation)["pulls"].sum()


def regrets(env, names, seeds):
    return compare(env, names, seeds).runs.groupby("agent")["regret"].mean()


@pytest.mark.parametrize(
    "law", [Gaussian(0, 1), Lomax(1.5), Bernoulli(0.01), Finite([1, 2, 3], [0.5, 0.3, 0.2]), Constant(3)]
)
def test_false_alarms_are_rare_whatever_the_law(law):
    def has_none(seed):
        agent = agents.Uniform(Problem(1, "mean"), detect=True)
        agent.update_many(np.zeros(50_000, int), losses=law.sample(np.random.default_rng(seed), 50_000))
        return agent.restarts == 0

    assert sum(map(has_none, range(40))) >= 36


@pytest.mark.parametrize(
    "new", [Gaussian(1, 1), Gaussian(0, 2), Gaussian(0, 0.3), Finite([-0.5, 0.5, 9], [0.48, 0.48, 0.04])]
)
def test_a_change_is_noticed_and_what_came_before_it_forgotten(new):
    agent, rng = agents.RiskLCB(Problem(1, "cvar:0.95"), detect=True), np.random.default_rng(0)
    agent.update_many([0] * 10_400, losses=[*rng.normal(size=10_000), *new.sample(rng, 400)])
    assert agent.restarts and 200 <= remembered(agent) <= 450 and agent.pulls.sum() == 10_400


@pytest.mark.slow
@pytest.mark.parametrize("name", ["risk-lcb", "cvar-ts"])
def test_it_beats_a_window_under_drift_and_costs_little_without(name):
    windows = [f"{name}:window={size}" for size in (500, 1000, 2000, 4000, 8000)]
    found = regrets(DRIFT, [f"{name}:detect=true", *windows], 40)
    assert found[f"{name}:detect=true"] < 0.7 * found[windows].min()
    found = regrets(gym.make("RiskBandit/Flights-v0", horizon=20_000), [f"{name}:detect=true", name], 100)
    assert found[f"{name}:detect=true"] < 1.25 * found[name]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["risk-lcb:detect=true", "cvar-ts:detect=true,window=1500"])
@pytest.mark.parametrize("feedback", [{}, {"batch": 20, "delay": 9}])
def test_the_compiled_run_is_the_gymnasium_loop(name, feedback):
    env = gym.make(DRIFT, horizon=8000)
    fast, plain = (compare(each, [name], [1], **feedback) for each in (env, gym.Wrapper(env)))
    assert fast.compiled.all() and not plain.compiled.any()
    pd.testing.assert_frame_equal(fast.trace(name, 1), plain.trace(name, 1))
    assert fast.runs["regret"].item() < 0.5 * regrets(env, ["uniform"], 1).item()


def serve(agent, steps, means, rng, observation=None):
    """The share of the requests that each server gets."""
    chosen = np.zeros(steps, int)
    for step in range(steps):
        decision = agent.decide(observation, explore=0.02)
        agent.resolve(decision.id, loss=rng.lognormal(np.log(means[decision.arm]), 0.3))
        chosen[step] = decision.arm
    return np.bincount(chosen, minlength=3) / steps


def seasoned(name, rng):
    agent, arms = (
        agents.factory(name)(Problem(3, "cvar:0.95"), seed=0, detect=True),
        rng.choice(3, 150_000, p=[0.98, 0.01, 0.01]),
    )
    agent.update_many(arms, losses=rng.lognormal(np.log([100, 130, 160])[arms], 0.3))
    return agent


@pytest.mark.parametrize("name", ["risk-lcb", "cvar-ts"])
def test_a_service_leaves_a_server_that_turns_bad(name):
    agent = seasoned(name, rng := np.random.default_rng(0))
    serve(agent, 1000, [200, 130, 160], rng)
    assert serve(agent, 500, [200, 130, 160], rng)[1] > 0.8


@pytest.mark.parametrize("name", ["risk-lcb", "cvar-ts"])
def test_ten_timeouts_do_not_shut_a_server_out_and_a_saved_agent_goes_on_alike(name):
    agent = seasoned(name, rng := np.random.default_rng(0))
    agent.update_many([0] * 10, losses=[30_000] * 10)
    assert serve(agent, 300, [100, 130, 160], rng)[0] < 0.2
    agent.save(buffer := io.BytesIO())
    twins = agent, copy.copy(agent), agents.load(buffer)
    early, late = np.transpose(
        [[serve(each, steps, [100, 130, 160], np.random.default_rng(1))[0] for steps in (1700, 500)] for each in twins]
    )
    assert np.ptp(early) == 0 and late.min() > 0.8


def test_a_change_in_a_busy_context_spares_a_quiet_one():
    agent, rng = (
        agents.RiskLCB(Problem(3, "cvar:0.95", contexts=["quiet", "busy"]), 0, detect=True),
        np.random.default_rng(0),
    )
    serve(agent, 100, [100, 130, 160], rng, "quiet")
    for means in ([100, 130, 160], [300, 130, 160]):
        serve(agent, 2000, means, rng, "busy")
    assert remembered(agent, "quiet") == 100 and remembered(agent, "busy") <= 2100


@pytest.mark.slow
def test_it_restarts_a_class_a_rule_and_an_agent_with_features():
    @agents.rule
    def rule(history, rng):
        return history.lowest([history.risk(arm) if history.pulls(arm) > 60 else -np.inf for arm in range(3)])

    for make, features in ((Lowest, None), (rule, None), (agents.FeatureLCB, 1)):
        agent, rng = make(Problem(3, "cvar:0.9", features=features), seed=0, detect=True), np.random.default_rng(0)
        serve(agent, 3000, [100, 130, 160], rng, features and [0.5])
        serve(agent, 1000, [170, 130, 160], rng, features and [0.5])
        assert agent.restarts and serve(agent, 200, [170, 130, 160], rng, features and [0.5])[1] > 0.7


@pytest.mark.parametrize("batch", [50, 400])
def test_delays_that_come_in_the_order_of_their_size_are_no_change(batch):
    agent, centre = (agents.RiskLCB(Problem(2, "cvar:0.95"), 0, detect=True) for _ in range(2))
    rng = np.random.default_rng(0)

    def serve_batches(steps, means):
        for _ in range(steps // batch):
            made = [agent.decide(explore=0.02) for _ in range(batch)]
            for loss, id in sorted((rng.exponential(means[each.arm]), each.id) for each in made):
                agent.resolve(id, loss=loss)

    serve_batches(8000, [1, 2])
    table = agent.decision_table()
    centre.update_many(table["arm"], losses=table["loss"], ids=table["id"])
    agent.save(buffer := io.BytesIO())
    assert agent.restarts == centre.restarts == agents.load(buffer).restarts == 0
    serve_batches(2000, [4, 2])
    assert agent.restarts and agent.recommend() == 1


def test_a_sorted_table_is_refused():
    with pytest.raises(ValueError, match="sorted"):
        agents.RiskLCB(Problem(2, "mean"), detect=True).update_many([0] * 99, losses=np.arange(99) // 2)
