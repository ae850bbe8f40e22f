"""A loss is filed where it belongs, and a choice counts until its loss comes or is written off."""

import copy
import pickle
import tracemalloc
from collections import deque
from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import agents
from risk_bench import compare
from risk_envs import ContextualBanditEnv, Problem, RiskBanditEnv
from risk_envs.arms import Constant
from risk_envs.scenarios import Episode, Scenario
from tests.agents.test_robustness import interrupt_at
from tests.agents.test_serving import Counting
from tests.support import feed

DEFAULTS = pytest.mark.parametrize("name", ["risk-lcb", "cvar-ts"])
WET_OR_DRY = Problem(2, "cvar:0.9", contexts=["dry", "wet"])


def numbered(keys):
    """Each context's best arm is its position's parity."""
    arms = {key: [Constant(place % 2), Constant(1 - place % 2)] for place, key in enumerate(keys)}
    return ContextualBanditEnv(arms, horizon=400)


@pytest.mark.parametrize("keys", [[1, 2, 3], range(6, 21), [True, False], [1.0, 0.0]])
def test_a_number_that_could_be_a_name_or_a_position_is_refused(keys):
    agent, key = agents.Greedy(numbered(keys).problem), int(next(iter(keys)))
    calls = [partial(agent.act, key), partial(agent.recommend, key), partial(agent.update, 0, loss=1, observation=key)]
    calls += [partial(agent.update_many, [0], losses=[1], observations=kind([key])) for kind in (list, np.array)]
    for call in calls:
        with pytest.raises(ValueError, match="give the name as text"):
            call()
    assert not agent.decisions().arm.size


@pytest.mark.parametrize("keys", [[1, 2, 3], range(6, 21), [True, False], [2019, 2020], [0, 1, 2]])
def test_the_environments_own_observation_and_the_name_mean_the_same_context(keys, tmp_path):
    env = numbered(keys)
    agent, (observation, _), log = agents.Greedy(env.problem, 0), env.reset(seed=0), []
    for _ in range(400):
        log.append((arm := agent.act(observation), observation))
        copy.copy(agent).act(env.context)
        observation, *_, info = env.step(arm)
        agent.update(arm, loss=info["loss"], observation=log[-1][1])
    agent.save(tmp_path / "agent")
    twin = agents.Greedy(env.problem)
    twin.update_many(agent.history[0], losses=agent.history[1], observations=[seen for _, seen in log])
    for each in (agent, twin, agents.load(tmp_path / "agent")):
        assert [each.recommend(str(key)) for key in keys] == [place % 2 for place in range(len(keys))]
    plain, compiled = (compare(each, ["greedy"], 2).runs for each in (gym.Wrapper(env), env))
    assert plain.equals(compiled)


@pytest.mark.parametrize("keys", [[2019, 2020], [True, False], np.array([True, False])])
def test_a_key_that_is_no_position_is_taken_as_the_name(keys):
    agent = agents.Greedy(numbered(keys).problem)
    agent.update_many([0, 1], losses=[1, 1], observations=keys)
    assert [agent.recommend(str(key)) for key in keys] == [agent.recommend(key) for key in keys] == [0, 1]


@pytest.mark.parametrize("make", [agents.Greedy, Counting, partial(agents.Greedy, window=10)])
def test_an_agent_without_contexts_refuses_to_pool_them(make):
    agent = make(Problem(2, "mean"))
    calls = [partial(agent.recommend, np.str_("eu")), partial(agents.Agent.update, agent, 0, loss=1, observation="eu")]
    for observations in (["eu", "us"], [0, 1], np.array([True, False]), pd.Series(["eu", "eu"])):
        calls.append(partial(agent.update_many, [0, 1], losses=[1, 2], observations=observations))
    for call in calls:
        with pytest.raises(ValueError, match="has no contexts"):
            call()
    agent.update_many([0, 1], losses=[1, 2], observations=np.ones((2, 1), np.float32))  # a bandit's constant one
    assert agent.recommend() == 0


class Counted(Scenario):
    """It shows the step, in an array that it overwrites."""

    problem, observation_space = Problem(2, "mean"), gym.spaces.Box(0, 99, (1,))

    def episode(self, rng):
        return CountedEpisode()


class CountedEpisode(Episode):
    def __init__(self):
        self.step = np.zeros(1, np.float32)

    def observation(self):
        return self.step

    def pull(self, arm):
        self.step += 1
        return float(self.step[0] - 1), 0.0


@pytest.mark.parametrize("delay", [0, 3])
def test_compare_gives_update_the_observation_of_that_decision(delay):
    heard = []

    class Listener(Counting):
        def update(self, arm, *, loss, observation=None):
            heard.append((loss, observation.item()))

    compare(RiskBanditEnv(Counted(), horizon=10), [Listener, "uniform"], 1, delay=delay)
    assert heard == [(step, step) for step in range(10)]


def test_labels_are_heeded_or_refused():
    agent = agents.Uniform(Problem(3, "mean"), 0)
    for mask in ({2: True, 1: False, 0: False}, pd.Series({2: True, 1: False, 0: False})):
        assert {agent.act(allowed=mask), *agent.act_many(9, allowed=mask)} == {2}
    assert Counting(agent.problem).lowest(pd.Series({2: 0.0, 1: 1.0, 0: 2.0})) == 2
    for labels in (["a", "b", "c"], [5, 6, 7]):
        with pytest.raises(ValueError, match="labels of allowed"):
            agent.act(allowed=pd.Series([True, False, False], labels))
    with pytest.raises(ValueError, match="different indexes"):
        agent.update_many(pd.Series([0, 1]), losses=pd.Series([1.0, 2.0], [1, 0]))


def trained(name, **options):
    losses = np.random.default_rng(0).normal([[0], [1]], 1, (2, 500))
    return feed(agents.factory(name)(Problem(2, "cvar:0.9"), seed=0, **options), losses)


@pytest.mark.parametrize("name", ["risk-lcb", "cvar-ts", "lcb", "greedy", "tests.agents.test_rules:tail_lcb"])
@pytest.mark.parametrize("options", [{}, {"window": 5000}])
def test_a_new_arm_gets_its_even_share_of_plain_acts(name, options):
    (agent := trained(name, **options)).add_arm()
    batch = copy.copy(agent).act_many(300)
    assert [agent.act() for _ in range(300)] == batch.tolist() and (batch == 2).sum() == 100


@DEFAULTS
def test_an_arm_whose_losses_have_left_the_window_has_few_in_flight(name):
    agent, rng = agents.factory(name)(Problem(3, "cvar:0.95"), seed=0, window=10_000), np.random.default_rng(0)
    in_flight, arms = deque(), []
    for _ in range(40_000):
        arms.append(arm := agent.act())
        in_flight.append((arm, [20, 30, 400][arm] + rng.normal()))
        if len(in_flight) > 500:
            agent.update(in_flight[0][0], loss=in_flight.popleft()[1])
    later = np.array(arms[1500:])
    assert np.diff(np.flatnonzero(later == 0)).max() < 50 and (later == 2).sum() < 100


@pytest.mark.slow
def test_late_feedback_costs_no_more_than_a_batch_as_well():
    env = gym.make("RiskBandit/SubGaussian-v0", n_arms=50, horizon=5000)
    late, batched = (compare(env, ["risk-lcb"], 30, delay=200, batch=size).runs["regret"].mean() for size in (1, 200))
    assert late <= batched


@DEFAULTS
@pytest.mark.parametrize("count", [1, 3, 9])
def test_a_few_lucky_losses_win_neither_the_recommendation_nor_the_batch(name, count):
    agent = feed(agents.factory(name)(Problem(1, "cvar:0.95"), seed=0), [np.random.default_rng(0).normal(size=2000)])
    agent.update_many([agent.add_arm()] * count, losses=[-8.0] * count)
    assert agent.recommend() == 0 and agent.act_many(1000).sum() <= 500


def test_recommend_says_when_there_are_no_data():
    windowed = agents.RiskLCB(WET_OR_DRY, window=10)
    windowed.update_many([0] * 21, losses=[1] * 21, observations=["wet"] + ["dry"] * 20)
    fresh = [agents.CVaRTS(Problem(2, "cvar")), Counting(Problem(2, "cvar")), agents.QSAR(Problem(2, "cvar", 10))]
    for call in [*(each.recommend for each in fresh), partial(windowed.recommend, "wet")]:
        with pytest.raises(ValueError, match="no data"):
            call()


@DEFAULTS
@pytest.mark.parametrize("lost", [1, 300, 1_000_000])
@pytest.mark.parametrize("has_data", [False, True])
def test_feedback_that_never_comes_shuts_no_arm_out(name, lost, has_data):
    agent = trained(name) if has_data else agents.factory(name)(Problem(2, "cvar:0.9"), seed=0)
    agent.add_arm()
    agent.act_many(lost)
    rng, arms = np.random.default_rng(1), []
    for _ in range(1500):
        arms.append(arm := agent.act())
        agent.update(arm, loss=rng.normal([0, 1, -3][arm]))
    assert np.mean(np.equal(arms[500:], 2)) > 0.9


@pytest.mark.parametrize("options", [{}, {"window": 100}])
def test_feedback_that_never_comes_takes_no_memory(options):
    (agent := trained("risk-lcb", **options)).act(), agent.act()
    tracemalloc.start()
    for _ in range(20_000):
        agent.act()
    assert tracemalloc.get_traced_memory()[0] < 10_000
    tracemalloc.stop()


def test_an_overruled_choice_is_not_left_pending():
    agent = agents.Uniform(Problem(2, "mean"), 0)
    for looks in (False, True):
        arm = agent.act()
        assert not looks or np.isnan(agent.decisions().loss[-1])
        agent.update(1 - arm, loss=1)
        assert not np.isnan(agent.decisions().loss).any()


@pytest.mark.parametrize("way", ["itself", "pickle", "file"])
def test_the_log_holds_contexts_probabilities_and_pending_decisions(way, tmp_path):
    agent = agents.CVaRTS(WET_OR_DRY, seed=0, window=4)
    agent.act_many(2, "wet", allowed=[False, True])
    agent.update_many([0] * 4, losses=[1, 2, 3, 4], observations=[0, 1, 0, 1], probabilities=[1, 1, 0.25, np.nan])
    agent.update(1, loss=5, observation="wet")
    agent.save(tmp_path / "agent")
    twin = {"itself": agent, "pickle": pickle.loads(pickle.dumps(agent)), "file": agents.load(tmp_path / "agent")}[way]
    expected = [[0, 1, 1, 1], [0, 0, 1, 1], [0.25, np.nan, np.nan, np.nan], [3, 4, 5, np.nan]]
    np.testing.assert_array_equal(twin.decisions()[:4], expected)
    for bad in (0, 1.5, -1):
        with pytest.raises(ValueError, match="probability above 0"):
            twin.update_many([0], losses=[1], observations=[0], probabilities=[bad])


class Tally(Counting):
    """It counts its choices, which no log could restore."""

    asked = 0

    def choose(self):
        self.asked += 1
        return int(self.asked % 3 == 0) ^ int(self.rng.random() < 0.3)

    def update(self, arm, *, loss):
        if loss == 13:
            raise KeyError
        super().update(arm, loss=loss)


@agents.rule
def tally(history, rng):
    history.notes[0] += 1
    return int(history.notes[0] % 3 == 0) ^ int(rng.random() < 0.3)


def choices(agent):
    return [agent.act(context) for context in ("dry", "wet") for _ in range(20)]


def test_an_update_that_raises_in_one_context_loses_only_itself():
    agent, twin = Tally(WET_OR_DRY, 0), Tally(WET_OR_DRY, 0)
    assert choices(agent) == choices(twin)
    with pytest.raises(KeyError):
        agent.update(0, loss=13, observation="wet")
    assert choices(agent) == choices(twin) and not agent.pulls.any()


@pytest.mark.parametrize("make", [Tally, tally, agents.CVaRTS])
@pytest.mark.parametrize("window", [None, 6])
def test_ctrl_c_under_contexts_loses_only_that_update(make, window):
    original = make(WET_OR_DRY, 0, window=window)
    original.update_many([0, 1, 0, 1, 0], losses=[1, 2, 3, 4, 5], observations=[0, 0, 1, 1, 1])
    choices(original)
    (updated := copy.copy(original)).update(0, loss=6, observation="wet")
    outcomes, event = [(each.history[1].tolist(), choices(copy.copy(each))) for each in (original, updated)], 1
    while interrupt_at(event, partial((agent := copy.copy(original)).update, 0, loss=6, observation="wet")):
        made = choices(agent)
        assert (agent.history[1].tolist(), made) in outcomes
        event += 1
    assert event > 5


SHIFT, TABLE = 0, np.zeros(1, int)


def shifted():
    return SHIFT + TABLE[0]


@pytest.mark.parametrize("compiled", [True, False])
def test_a_rule_keeps_the_values_that_it_was_made_with(compiled, monkeypatch):
    option, problem = np.zeros(1, int), Problem(9, "mean", contexts=2)
    monkeypatch.setitem(globals(), "TABLE", np.zeros(1, int))
    agent = agents.rule(lambda history, rng, more: shifted() + more[0])(
        problem, compiled=compiled, more=option, window=4
    )
    monkeypatch.setitem(globals(), "SHIFT", 1)
    TABLE[0] = option[0] = 2
    for each in (copy.copy(agent), pickle.loads(pickle.dumps(agent)), agent):
        for step in range(10):
            assert each.act(step % 2) == 0
            each.update(0, loss=1)


@pytest.mark.parametrize("make", [agents.Uniform, Tally, tally, partial(agents.Uniform, window=100)])
@pytest.mark.parametrize("problem", [Problem(2, "mean"), WET_OR_DRY])
def test_another_seed_makes_a_copy_choose_differently(make, problem):
    def after(seed):
        (twin := copy.copy(agent)).seed = seed
        return twin.seed, [twin.act(0) for _ in range(60)]

    (agent := make(problem, 0)).update(agent.act(0), loss=1)
    assert after(7) == after(7) and after(7)[0] == 7 and len({(*after(seed)[1],) for seed in (0, 7, 8)}) == 3


def test_a_generator_is_taken_by_a_users_agent_and_refused_by_ours():
    (own := Tally(Problem(2, "mean"))).rng = (generator := np.random.default_rng(1))
    assert own.rng is generator
    for ours in (agents.Uniform(own.problem), tally(own.problem), Tally(WET_OR_DRY)):
        with pytest.raises(ValueError, match="assign agent.seed"):
            ours.rng = generator


def test_an_unrelated_list_does_not_stop_a_new_arm():
    class Ranged(agents.Agent):
        def __init__(self, problem, seed=None):
            super().__init__(problem, seed)
            self.limits = [0, 1]

        def choose(self):
            return self.lowest(self.pulls)

    agent = feed(Ranged(Problem(2, "mean")), [[1], [1]])
    assert agent.add_arm() == agent.act() == 2


@pytest.mark.parametrize("name", ["risk-lcb", "cvar-ts", "uniform", "lcb:window=60", "risk-lcb:window=300"])
@pytest.mark.parametrize(("batch", "delay"), [(1, 1), (1, 130), (170, 0), (7, 45)])
@pytest.mark.slow
def test_the_compiled_run_awaits_as_the_plain_loop_does(name, batch, delay):
    env = gym.make("RiskBandit/FlightRoutes-v0", horizon=1500).unwrapped
    for label in (name, name + (",", ":")[":" not in name] + "contexts=ignore"):
        plain, compiled = (compare(each, [label], 1, batch=batch, delay=delay) for each in (gym.Wrapper(env), env))
        assert plain.fingerprints.equals(compiled.fingerprints)
        assert (plain.compiled.tolist(), compiled.compiled.tolist()) == ([False], [True])


class LeastPulled(agents.Agent):
    def choose(self):
        return int(self.pulls.argmin())

    def add_arm(self):
        if self.pulls.sum() == 13:
            raise KeyError
        return super().add_arm()


def test_a_users_agent_that_heeds_no_cap_is_capped_under_contexts():
    assert np.bincount(LeastPulled(WET_OR_DRY, 0).act_many(6, "dry")).tolist() == [3, 3]


def test_a_new_arm_that_one_context_refuses_is_added_to_none():
    agent = LeastPulled(WET_OR_DRY, 0)
    agent.update_many([0] * 13, losses=[1] * 13, observations=["wet"] * 13)
    with pytest.raises(KeyError):
        agent.add_arm()
    assert agent.problem.n_arms == 2 and set(agent.act_many(8, "dry")) == {0, 1}


@pytest.mark.parametrize("problem", [Problem(2, "mean"), WET_OR_DRY])
def test_ctrl_c_adds_an_arm_wholly_or_not_at_all(problem):
    original, event = tally(problem, 0), 1
    original.act(1)
    while interrupt_at(event, (agent := copy.copy(original)).add_arm):
        n_arms = agent.problem.n_arms
        assert all(each.at(0).notes.shape[0] == n_arms + 1 for each in agent._own_learner.learners.values())
        agent.update(n_arms - 1, loss=1, observation=1)
        event += 1
    assert event > 5


def test_a_log_that_fails_in_one_context_leaves_the_others_as_they_were():
    agent, twin = Tally(WET_OR_DRY, 0), Tally(WET_OR_DRY, 0)
    assert choices(agent) == choices(twin)
    with pytest.raises(KeyError):
        agent.update_many([0, 0], losses=[1, 13], observations=["dry", "wet"])
    assert choices(agent) == choices(twin) and not agent.pulls.any()


@pytest.mark.parametrize("make", [agents.Greedy, tally, partial(agents.Greedy, window=50)])
def test_an_agent_can_be_unpickled_onto_read_only_memory(make):
    agent, buffers = feed(make(Problem(2, "mean"), 0), [[1, 2], [3]]), []
    pickled = pickle.dumps(agent, protocol=5, buffer_callback=buffers.append)
    twin = pickle.loads(pickled, buffers=(frozen := [bytes(each.raw()) for each in buffers]))
    before = [bytes(bytearray(each)) for each in frozen]
    for each in (agent, twin):
        each.update(each.act(), loss=0)
    assert frozen == before and twin.act_many(9).tolist() == agent.act_many(9).tolist()


def test_a_loaded_window_knows_the_context_of_its_one_choice(tmp_path):
    agent = agents.Greedy(WET_OR_DRY, 0, window=10)
    for loss in range(12):
        agent.update(agent.act("wet"), loss=loss)
    arms = agent.act_many(2, "wet", allowed=[True, False])
    agent.save(tmp_path / "agent")
    (twin := agents.load(tmp_path / "agent")).update(1, loss=0, observation="wet")  # overruled
    twin.update(arms[1], loss=-1)
    assert set(twin.decisions().context) == {1}
