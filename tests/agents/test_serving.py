"""Masks, batches, logs and new arms, on every regret agent."""

import copy

import numpy as np
import pytest

import agents
from risk_envs import Problem, RiskBanditEnv
from risk_envs.arms import Gaussian
from tests.agents.test_conformance import NAMES, pair
from tests.support import feed, gym_loop, option_of

REGRET = [name for name in NAMES if not agents.AGENTS[name.partition(":")[0]].identifies]
every_agent = pytest.mark.parametrize("name", REGRET)


def trained(name, steps=300):
    env, agent = pair(name)
    gym_loop(env, agent, steps)
    return env, agent


@every_agent
@pytest.mark.slow
def test_a_mask_is_heeded_and_then_forgotten(name):
    (_, agent), (_, twin) = trained(name), trained(name)
    assert [agent.act(allowed=[True] * 3) for _ in range(20)] == [twin.act() for _ in range(20)]
    for allowed in ([True, False, False], [False, True, True], np.array([1, 1, 0], np.int8)):
        for fresh_or_not in (agent, pair(name)[1]):
            assert all(allowed[fresh_or_not.act(None, allowed=allowed)] for _ in range(10))
            assert np.array(allowed)[fresh_or_not.act_many(40, allowed=allowed)].all()
    twin = copy.copy(agent)
    assert [agent.act() for _ in range(20)] == [twin.act() for _ in range(20)]


@every_agent
@pytest.mark.slow
def test_an_untried_arm_gets_an_even_share_of_a_batch(name):
    assert np.bincount(pair(name)[1].act_many(100)).max() == 34
    _, agent = trained(name)
    losses = [agent.losses(arm).tolist() for arm in range(3)]
    assert agent.add_arm() == 3 and agent.problem.n_arms == 4
    assert [agent.losses(arm).tolist() for arm in range(4)] == [*losses, []]
    assert 0 < (agent.act_many(100) == 3).sum() <= 25


@every_agent
def test_a_log_is_its_updates_in_turn(name):
    env, agent = trained(name, 600)
    twin, (arms, losses) = pair(name)[1], agent.history
    twin.update_many(arms[:7].tolist(), losses=losses[:7].tolist())
    twin.update_many([], losses=[])
    twin.update_many(arms[7:], rewards=-losses[7:])
    one_by_one = pair(name)[1]
    for arm, loss in zip(arms.tolist(), losses.tolist(), strict=True):
        one_by_one.update(arm, loss=loss)
    assert gym_loop(copy.deepcopy(env), twin, 100)[0] == gym_loop(env, one_by_one, 100)[0]


@pytest.mark.parametrize("refresh", [0, 1 / 32, 0.3, 1])
@pytest.mark.parametrize(("risk", "horizon"), [("cvar:0.9", None), ("mean", 300), ("cvar:0.3", 5000)])
def test_a_replay_skips_no_bound_that_is_read(risk, horizon, refresh):
    rng, problem = np.random.default_rng(0), Problem(4, risk, horizon, (0, 1))
    arms, losses = rng.choice(4, 1200, p=[0.9, 0.09, 0.005, 0.005]), rng.random(1200)
    one_by_one = agents.RiskLCB(problem, 0, refresh=refresh)
    for step, (arm, loss) in enumerate(zip(arms, losses, strict=True)):
        one_by_one.update(arm, loss=loss)
        if step % 7 == 0:
            assert (
                option_of(copy.copy(one_by_one), "band").bounds["value"].tolist()
                == option_of(one_by_one, "band").bounds["value"].tolist()
            )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda agent: agent.update_many([0, 1], losses=[0.5, np.nan]), "number 1 is nan"),
        (lambda agent: agent.update_many([0, 1], losses=[0.5, 2]), "support"),
        (lambda agent: agent.update_many([0, 1, 1], losses=[0, 0.25, 1]), "none of the outcomes"),
        (lambda agent: agent.update_many([0, 3], losses=[0.5, 0.5]), "the arm must be"),
        (lambda agent: agent.update_many([0, -1], losses=[0.5, 0.5]), "the arm must be"),
        (lambda agent: agent.update_many([0, 1.5], losses=[0.5, 0.5]), "whole numbers"),
        (lambda agent: agent.update_many([0, 1], losses=[0.5]), "2 arms but 1 losses"),
        (lambda agent: agent.update_many([0, 1], [0.5, 0.5]), "losses=x"),
        (lambda agent: agent.act(allowed=[False] * 3), "no arm is allowed"),
        (lambda agent: agent.act(allowed=[0, 1, 2]), "True or False for each"),
        (lambda agent: agent.act(allowed=[True]), "True or False for each"),
        (lambda agent: agent.act_many(-1), "number of choices"),
    ],
)
@pytest.mark.parametrize("options", ["", ":window=50"])
def test_a_bad_call_changes_nothing(call, cause, options):
    env, agent = pair("multinomial-ts" + options, "ties")
    with pytest.raises((ValueError, TypeError), match=cause):
        call(agent)
    assert gym_loop(env, agent, 30)[0] == gym_loop(*pair("multinomial-ts" + options, "ties"), 30)[0]


def test_pending_choices_count_as_pulls_in_the_width():
    means, pulls = np.array([0.0, 0.3, 0.5]), np.array([10, 4, 7])
    agent = feed(agents.LCB(Problem(3, "mean", sigma=1)), [[mean] * n for mean, n in zip(means, pulls, strict=True)])
    log_t, expected = np.log(pulls.sum() + 1), []
    for _ in range(200):
        expected.append(int(np.argmin(means - np.sqrt(8 * log_t / pulls))))
        pulls[expected[-1]] += 1
    stepwise, plain = copy.copy(agent).begin_batch(), copy.copy(agent)
    assert [*agent.act_many(120), *agent.act_many(80)] == expected
    assert [stepwise() for _ in range(200)] == [plain.act() for _ in range(200)] == expected


def test_the_default_index_rule_spreads_a_batch_only_while_in_doubt():
    rng, problem = np.random.default_rng(0), Problem(2, "cvar:0.5", 10**6)
    close = feed(agents.RiskLCB(problem, 0), rng.normal([[0], [0.05]], 1, (2, 200)))
    clear = feed(agents.RiskLCB(problem, 0), rng.normal([[0], [5]], 1, (2, 200)))
    assert np.bincount(close.act_many(500)).min() > 50
    assert not clear.act_many(500).any()


def test_a_batch_of_thompson_sampling_is_fresh_draws():
    losses = np.random.default_rng(0).normal(size=(3, 30))
    agent, twin = (feed(agents.CVaRTS(Problem(3, "cvar:0.9", support=(-9, 9)), 0), losses) for _ in range(2))
    assert agent.act_many(200).tolist() == [twin.act() for _ in range(200)]


@pytest.mark.parametrize("risk", ["cvar:0.9", "exponential-spectral:5"])
def test_a_mask_gives_the_law_of_the_problem_without_that_arm(risk):
    losses = np.random.default_rng(1).uniform(0, [[0.1], [1], [1]], (3, 60))
    masked = feed(agents.NonParametricTS(Problem(3, risk, support=(0, 1)), 0, "lowest"), losses)
    smaller = feed(agents.NonParametricTS(Problem(2, risk, support=(0, 1)), 1, "lowest"), losses[1:])
    shares = (masked.act_many(20_000, allowed=[False, True, True]) == 1).mean(), (smaller.act_many(20_000) == 0).mean()
    assert 0.02 < shares[1] < 0.98 and shares[0] == pytest.approx(shares[1], abs=0.02)  # 4 standard errors


def test_a_new_arm_that_is_best_is_found_and_saved(tmp_path):
    env = RiskBanditEnv([Gaussian(3, 1), Gaussian(2, 1), Gaussian(0, 1)], horizon=2000)
    env.reset(seed=0)
    agent = agents.RiskLCB(Problem(2, "cvar:0.95"), seed=0)
    gym_loop(env, agent, 1000)
    agent.add_arm()
    agent.save(tmp_path / "agent")
    pulled = gym_loop(copy.deepcopy(env), agents.load(tmp_path / "agent"), 1000)[0]
    assert pulled == gym_loop(env, agent, 1000)[0] and np.mean(np.equal(pulled, 2)) > 0.8


@agents.rule
def stubborn(history, rng, at_random=False):
    history.arm_notes[0, 0] += 1
    if at_random:
        return rng.integers(history.n_arms)
    for arm in range(history.n_arms):
        if not history.pulls(arm):
            return arm
    return 1 if history.allowed(1) and history.pending(1) < history.arm_notes[0, 0] - 2 else 0


@pytest.mark.parametrize("compiled", [True, False])
def test_a_rule_that_heeds_no_mask_is_capped_redrawn_or_refused(compiled):
    agent = stubborn(Problem(3, "mean"), 0, compiled=compiled)
    assert np.bincount(agent.act_many(9)).tolist() == [3, 3, 3]
    with pytest.raises(ValueError, match="not allowed"):
        agent.act(allowed=[False, True, True])
    assert agent.act() == 0
    agent = feed(stubborn(Problem(3, "mean"), 0, compiled=compiled), [[1], [1], [1, 1]])
    assert agent.act_many(4).tolist() == [0, 0, 1, 1] and agent.act(allowed=[True, False, True]) == 0
    agent.add_arm()
    assert np.bincount(agent.act_many(7)).tolist() == [0, 0, 4, 3]  # a quarter of twelve; the most pulled stands in
    agent.update(3, loss=1)
    assert agent.act() == 1  # so its notes were kept
    random = stubborn(Problem(3, "mean"), 0, compiled=compiled, at_random=True)
    assert {random.act(allowed=[True, False, True]) for _ in range(40)} == {0, 2}


class Counting(agents.Agent):
    def __init__(self, problem, seed=None):
        super().__init__(problem, seed)
        self.totals = np.zeros(problem.n_arms)

    def choose(self):
        return self.lowest(self.totals)

    def update(self, arm, *, loss):
        super().update(arm, loss=loss)
        self.totals[arm] += loss


def test_a_subclass_is_served_through_its_own_methods():
    agent = Counting(Problem(3, "mean"), 0)
    agent.update_many([0, 1, 2, 2], losses=[5, 1, 1, 2])
    assert agent.totals.tolist() == [5, 1, 3]
    assert agent.act(allowed=[True, False, True]) == 2 and agent.act_many(2).tolist() == [1, 1]


def test_an_agent_that_names_an_arm_takes_logs_but_nothing_that_upsets_its_plan():
    env, agent = pair("sr")
    gym_loop(env, agent, 700)
    twin = pair("sr")[1]
    twin.update_many(agent.history[0], losses=agent.history[1])
    assert twin.done and twin.recommend() == agent.recommend()
    for call in (lambda: twin.act_many(2), lambda: twin.act(allowed=[True] * 3), twin.add_arm):
        with pytest.raises(TypeError, match="follows a plan"):
            call()
    with pytest.raises(agents.Unsuited, match="no window"):
        agents.factory("sr:window=100")(env.problem)
