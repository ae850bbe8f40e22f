"""What every registered agent must do. A new agent is found here without being named."""

import copy
import pickle
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import agents
from agents.rules import RuleAgent
from risk_bench.run.factories import serving
from risk_envs import BestArmEnv, RiskBanditEnv
from risk_envs.arms import Beta, Constant, Finite, Gaussian
from risk_envs.goals import FixedBudget
from risk_envs.measures import MEASURES
from tests.support import gym_loop

ANY_AGENT = FixedBudget(1)  # a goal that turns none away
STEPS = 700
ARMS = {
    "bounded": [Beta(2, 8), Beta(1, 2.5), Beta(6, 14)],
    "unbounded": [Gaussian(0, 1.5), Gaussian(1, 0.5), Gaussian(0.5, 1)],
    "ties": [Finite([0, 0.5, 1], p) for p in ([0.6, 0.3, 0.1], [0.3, 0.68, 0.02], [0.5, 0.2, 0.3])],
    "equal": [Constant(0.1)] * 3,
}
NAMES = [name for name, kind in agents.AGENTS.items() if not kind.reads_features]  # those have a file of their own
NAMES += [f"risk-lcb:bound={bound}" for bound in ("dkw", "lipschitz", "proven")]


def constrained(arms):
    return RiskBanditEnv(ARMS[arms], "mean", STEPS, constraint="cvar:0.7", limit=0.7)


def settings(arms):
    for risk in ("cvar:0.9", "mean-variance:1", *MEASURES):
        yield RiskBanditEnv(ARMS[arms], risk, STEPS)
    yield constrained(arms)
    yield BestArmEnv(ARMS[arms], "var:0.8", delta=0.3, epsilon=0.3)
    yield BestArmEnv(ARMS[arms], "cvar:0.5", delta=0.1)
    yield BestArmEnv(ARMS[arms], "cvar:0.5", budget=STEPS, m=2)
    for constraint, limit in [("mean-variance:0", 0.2), ("var:0.7", 0.6)]:
        yield BestArmEnv(ARMS[arms], "mean", delta=0.1, constraint=constraint, limit=limit)


def pair(name, arms="bounded", seed=0):
    """The first setting that the agent serves, started, and the agent."""
    for kind in (arms, "ties"):
        for env in settings(kind):
            if serving([name], env.problem, ANY_AGENT):
                env.reset(seed=seed)
                return env, agents.factory(name)(env.problem, seed=seed)
    raise AssertionError(f"{name} serves none of the settings")


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


def test_every_exported_agent_is_registered():
    exported = [getattr(agents, name) for name in agents.__all__]
    kinds = {kind for kind in exported if isinstance(kind, type) and issubclass(kind, RuleAgent)}
    assert kinds == set(agents.AGENTS.values())


@pytest.mark.parametrize("arms", ARMS)
@pytest.mark.slow
def test_the_compiled_run_is_the_gymnasium_loop(name, arms):
    pulled, _ = gym_loop(*(plain := pair(name, arms)), STEPS)
    env, agent = pair(name, arms)
    list(agent.play(env.next_block, STEPS))
    assert agent.history[0].tolist() == pulled
    assert agent.recommend() == plain[1].recommend()


def test_the_seed_decides_the_choices(name):
    runs = [tuple(gym_loop(*pair(name, "equal", seed), 60)[0]) for seed in (0, 0, 1, 2, 3, 4, 5)]
    assert runs[0] == runs[1]
    assert len(set(runs)) > 1


def test_no_position_is_favoured(name):
    env, _ = pair(name, "equal")
    firsts = Counter(agents.factory(name)(env.problem, seed=seed).act() for seed in range(300))
    assert all(65 <= firsts[arm] <= 135 for arm in range(3))  # 4.3 standard deviations


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
@pytest.mark.parametrize("arms", ["unbounded", "ties"])
def test_a_copy_in_mid_run_goes_on_alike_and_alone(name, clone, arms):
    env, agent = pair(name, arms)
    gym_loop(env, agent, 300)
    twin_env, twin = copy.deepcopy(env), clone(agent)
    assert gym_loop(env, agent, 300)[0] == gym_loop(twin_env, twin, 300)[0]


def test_logged_history_is_learnt_from(name):
    _, agent = pair(name, "ties")
    for arm, loss in [(0, 1.0), (1, 0.0), (2, 1.0), (0, 0.5), (1, 0.0), (2, 0.5)] * 200:
        agent.update(arm, reward=-loss)
    assert agent.recommend() == 1
    assert agent.pulls.tolist() == [400] * 3


@pytest.mark.parametrize(
    ("update", "cause"),
    [
        (lambda agent: agent.update(-1, loss=0.5), "the arm must be"),
        (lambda agent: agent.update(3, loss=0.5), "the arm must be"),
        (lambda agent: agent.update(1.5, loss=0.5), "the arm must be"),
        (lambda agent: agent.update(0, loss=np.nan), "finite"),
        (lambda agent: agent.update(0, reward=np.inf), "finite"),
        (lambda agent: agent.update(0, loss=1.5), "support"),
        (lambda agent: agent.update(0, 0.5), "loss=x.*reward=r"),
        (lambda agent: agent.update(0), "loss=x.*reward=r"),
        (lambda agent: agent.update(0, loss=0.5, reward=-0.5), "loss=x.*reward=r"),
    ],
)
def test_a_bad_update_changes_nothing(name, update, cause):
    env, agent = pair(name)
    with pytest.raises((ValueError, TypeError), match=cause):
        update(agent)
    assert gym_loop(env, agent, 30)[0] == gym_loop(*pair(name), 30)[0]


@cache
def every_problem():
    return [env.problem for arms in ARMS for env in settings(arms)]


def test_a_refusal_names_an_agent_that_serves(name):
    refused = [problem for problem in every_problem() if not serving([name], problem, ANY_AGENT)]
    assert refused
    for problem in refused:
        with pytest.raises(agents.Unsuited) as refusal:
            agents.factory(name)(problem, seed=0)
        advice = str(refusal.value).rpartition("use ")[2]
        named = [text for text, kind in agents.AGENTS.items() if kind.__name__ == advice.split()[0]]
        if "give a budget" in str(refusal.value):
            assert not serving(agents.AGENTS, problem, ANY_AGENT)
            problem = replace(problem, delta=None, horizon=STEPS)
        assert serving(named, problem, ANY_AGENT)


def test_recommending_does_not_disturb_the_run(name):
    env, agent = pair(name)
    pulled = []
    for _ in range(30):
        pulled += gym_loop(env, agent, 1)[0]
        agent.recommend()
    assert pulled == gym_loop(*pair(name), 30)[0]


@pytest.mark.parametrize("arms", ["unbounded", "ties"])
def test_a_saved_agent_goes_on_alike(name, arms, tmp_path):
    env, agent = pair(name, arms)
    gym_loop(env, agent, 300)
    agent.save(tmp_path / "agent")
    twin_env, twin = copy.deepcopy(env), agents.load(tmp_path / "agent")
    assert (twin.problem, twin.options) == (agent.problem, agent.options)
    assert gym_loop(env, agent, 300)[0] == gym_loop(twin_env, twin, 300)[0]
    assert twin.recommend() == agent.recommend()
