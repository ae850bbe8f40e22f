"""Agents under contexts, and with a window."""

import copy
import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import agents
from risk_envs import ContextualBanditEnv, Problem
from risk_envs.arms import Beta
from tests.agents.test_conformance import pair
from tests.agents.test_serving import REGRET, Counting
from tests.support import gym_loop

SOILS = {
    "clay": {"a": Beta(2, 8), "b": Beta(6, 6), "c": Beta(4, 6)},
    "sand": {"b": Beta(1, 9), "c": Beta(5, 5)},
    "loam": {"a": Beta(7, 3), "c": Beta(2, 9)},
}
WET_OR_DRY = Problem(2, "cvar:0.9", contexts=["dry", "wet"])
FIXTURE = Path(__file__).parents[1] / "fixtures/agent-2.npz"


def soils(name, seed=0):
    env = ContextualBanditEnv(SOILS, [0.5, 0.3, 0.2], "cvar:0.8", horizon=2000)
    env.reset(seed=seed)
    return env, agents.factory(name)(env.problem, seed=seed)


def played(env, agent, steps):
    arms = []
    for _ in range(steps):
        arms.append(agent.act(env.context))
        agent.update(arms[-1], loss=env.step(arms[-1])[-1]["loss"])
    return arms


class Recording:
    """No subclass of ours. It says what it knows by its choice: the lowest total."""

    def __init__(self, problem, seed=None):
        self.totals = [0.0] * problem.n_arms

    def act(self, observation):
        return int(np.argmin(self.totals))

    def update(self, arm, loss):
        self.totals[arm] += loss


@agents.rule
def lowest_total(history, rng):
    for arm in range(history.n_arms):
        history.scores[arm] = history.losses(arm).sum()
    return np.argmin(history.scores)


@pytest.mark.parametrize("kind", ["Recording", "Counting", "lowest_total"])
@pytest.mark.parametrize(("window", "contexts"), [(None, "apart"), (20, "apart"), (21, "ignore")])
def test_a_users_agent_knows_just_its_context_and_its_window(kind, window, contexts):
    agent = agents.factory(f"{__name__}:{kind}:window={window},contexts={contexts}")(WET_OR_DRY, seed=0)
    rng, log = np.random.default_rng(0), []
    for step in range(150):
        context, known = int(rng.integers(2)), log[max(step // 10 - 1, 0) * 10 if window else 0 :]
        own = [(arm, loss) for arm, loss, other in known if other == context or contexts == "ignore"]
        totals = [sum(loss for each, loss in own if each == arm) for arm in (0, 1)]
        arm = agent.act(context)
        assert totals[arm] == min(totals)
        log.append((arm, rng.random(), context))
        agent.update(arm, loss=log[-1][1])


@pytest.mark.parametrize("name", REGRET)
def test_every_agent_learns_each_context_apart(name):
    problem = pair(name, "ties")[0].problem
    agent = agents.factory(name)(Problem(**vars(problem) | {"contexts": 2}), seed=0)
    agent.update_many([0, 1, 2] * 200, losses=[0, 1, 1, 1, 1, 0] * 100, observations=[0, 0, 0, 1, 1, 1] * 100)
    assert [agent.recommend(context) for context in (0, 1)] == [0, 2]


def test_every_way_to_make_an_agent_splits_it():
    env = ContextualBanditEnv(SOILS)
    made = [agents.RiskLCB(env.problem, 0, "dkw"), agents.CVaRTS.for_env(env), Counting(env.problem)]
    assert [type(agent) for agent in made] == [agents.RiskLCB, agents.CVaRTS, agents.Composite]
    assert made[0].options["bound"] == "dkw" and type(agents.factory("lcb:window=9")(env.problem)) is agents.LCB
    for agent in [*made, lowest_total.for_env(env)]:
        agent.update_many([1, 2, 1, 2], losses=[0, 1, 1, 0], observations=["clay", "clay", "sand", "sand"])
        assert (agent.recommend("clay"), agent.recommend("sand")) == (1, 2)


def test_an_agent_with_its_own_act_or_its_own_window_is_left_as_it_is():
    class Own(Counting):
        def __init__(self, problem, seed=None, window=3):
            super().__init__(problem, seed)
            self.window = window

        def act(self, observation=None):
            return observation

    agent = Own(WET_OR_DRY, window=7)
    assert (type(agent), agent.window, agent.act(1)) == (Own, 7, 1)


def test_what_cannot_be_composed_is_refused():
    class Reads(Counting):
        sees_contexts = True

    class Forwards(agents.Uniform):
        def __init__(self, problem, *more, **options):
            super().__init__(problem, *more, **options)

    with pytest.raises(agents.Unsuited, match="reads the contexts itself"):
        Reads(WET_OR_DRY, window=10)
    with pytest.raises(TypeError, match="by keyword"):
        Forwards(WET_OR_DRY, 3)
    assert Forwards(WET_OR_DRY, seed=3).seed == 3


@pytest.mark.parametrize("option", ["window=100000", "contexts=ignore"])
def test_with_nothing_to_forget_or_to_split_it_is_the_plain_agent(option):
    assert gym_loop(*pair(f"cvar-ts:{option}"), 300)[0] == gym_loop(*pair("cvar-ts"), 300)[0]


def test_a_loss_needs_its_context_unless_one_choice_awaits_it():
    agent = agents.RiskLCB(WET_OR_DRY, seed=0)
    with pytest.raises(ValueError, match="0 choices await"):
        agent.update(0, loss=1)
    agent.act("dry"), agent.act_many(2, observation="wet")
    with pytest.raises(ValueError, match="3 choices await"):
        agent.update(0, loss=1)
    agent.update_many([0, 1], losses=[2, 1], observations=["wet", "wet"])
    agent.update(0, loss=-5)
    agent.update(1, loss=0, observation=0)
    assert [agent.recommend(context) for context in ("dry", "wet")] == [0, 1]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda agent: agent.act("sandy"), "unknown context 'sandy'; did you mean 'sand'"),
        (lambda agent: agent.act(3), "unknown context 3"),
        (lambda agent: agent.act(-1), "unknown context -1"),
        (lambda agent: agent.act(), "must be a context"),
        (lambda agent: agent.act("sand", allowed=[True, False, False]), "no arm is allowed of those that .* 'sand'"),
        (lambda agent: agent.update(0, loss=0.5, observation="sand"), "arm 0 is not offered in the context 'sand'"),
        (lambda agent: agent.update(0, loss=1.5, observation="clay"), "support"),
        (lambda agent: agent.update_many([0], losses=[0.5]), "give observations="),
        (lambda agent: agent.update_many([0, 0], losses=[0.5, 0.5], observations=[0]), "2 arms but 1 observations"),
        (lambda agent: agent.update_many([0, 0], losses=[0.5, 0.5], observations=[0, 1]), "not offered"),
        (lambda agent: agent.update_many([0, 0], losses=[0.5, 0.5], observations=["clay", "mud"]), "unknown context"),
        (lambda agent: agent.update_many([0, 0], losses=[0.5, 7], observations=[0, 2]), "support"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, cause):
    (env, agent), twins = soils("cvar-ts"), soils("cvar-ts")
    assert played(env, agent, 50) == played(*twins, 50)
    with pytest.raises((ValueError, TypeError), match=cause):
        call(agent)
    assert played(env, agent, 50) == played(*twins, 50)


@pytest.mark.parametrize(("option", "cause"), [("window=1", "window must be"), ("contexts=pool", "way with contexts")])
def test_bad_options_are_refused(option, cause):
    with pytest.raises(ValueError, match=cause):
        agents.factory(f"uniform:{option}")(WET_OR_DRY)


def through_a_file(agent, path):
    agent.save(path)
    return agents.load(path)


@pytest.mark.parametrize("name", ["cvar-ts", "risk-lcb:window=100", "cvar-ts:window=100,contexts=ignore"])
@pytest.mark.parametrize("way", ["copy", "pickle", "file"])
def test_a_copy_or_a_file_goes_on_alike_and_alone(name, way, tmp_path):
    env, agent = soils(name)
    played(env, agent, 333)
    arm = agent.act(env.context)
    ways = {"copy": copy.copy, "pickle": lambda one: pickle.loads(pickle.dumps(one))}
    twin = ways[way](agent) if way in ways else through_a_file(agent, tmp_path / "agent")
    assert (twin.problem, twin.options) == (agent.problem, agent.options)
    loss = env.step(arm)[-1]["loss"]
    for each in (agent, twin):
        each.update(arm, loss=loss)
    assert played(copy.deepcopy(env), twin, 300) == played(env, agent, 300)


def test_a_log_is_its_updates_in_turn_also_across_windows():
    env, agent = soils("risk-lcb:window=100")
    rng = np.random.default_rng(0)
    contexts, losses, twin = rng.integers(3, size=777), rng.random(777), copy.copy(agent)
    arms = np.where(rng.random(777) < 0.5, 2, np.array([0, 1, 0])[contexts])
    for part in np.split(np.arange(777), [30, 99, 100, 520]):
        twin.update_many(arms[part], losses=losses[part], observations=contexts[part])
    for arm, loss, context in zip(arms, losses, contexts, strict=True):
        agent.update(arm, loss=loss, observation=context)
    assert agent.history[1].tolist() == losses[700:].tolist()
    assert played(copy.deepcopy(env), twin, 100) == played(env, agent, 100)


def test_a_new_arm_is_offered_in_every_context(tmp_path):
    env, agent = soils("risk-lcb")
    played(env, agent, 600)
    assert agent.add_arm() == 3
    agent = through_a_file(agent, tmp_path / "agent")
    assert [agent.recommend(context) for context in SOILS] == [0, 1, 2]
    assert np.bincount(agent.act_many(90, "sand"), minlength=4)[[0, 3]].tolist() == [0, 30]


def test_a_window_bounds_the_memory():
    def peak(steps):
        agent = agents.RiskLCB(Problem(2, "cvar:0.9"), seed=0, window=200)
        tracemalloc.start()
        for step in range(steps):
            agent.update(agent.act(), loss=step % 7)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(500)  # which compiles
    assert peak(20_000) < 1.5 * peak(2000)


def test_an_update_that_fails_in_a_learner_counts_not_at_all():
    class Fragile(Counting):
        def update(self, arm, *, loss):
            super().update(arm, loss=loss)
            if loss == 13:
                raise KeyboardInterrupt

    agent = Fragile(WET_OR_DRY)
    agent.update_many([0, 1], losses=[1, 2], observations=[0, 0])
    with pytest.raises(KeyboardInterrupt):
        agent.update_many([0, 0], losses=[9, 13], observations=[0, 1])
    assert agent.history[1].tolist() == [1, 2] and agent.act(0) == 0


def test_an_agent_of_format_2_still_opens():
    agent = agents.load(FIXTURE)
    assert agent.problem.contexts.offered == ((0, 1, 2), (1, 2), (0, 2)) and agent.options["window"] == 200
    assert agent.pulls.sum() == 150 and [agent.recommend(context) for context in SOILS] == [0, 1, 2]


def test_a_damaged_file_is_refused_by_name(tmp_path):
    with np.load(FIXTURE) as archive:
        parts = dict(archive)
    header = json.loads(str(parts["header"]))
    changes = [{key: parts[key] + 9} for key in ("arms", "losses", "contexts", "learners")]
    changes += [{"rng": parts["rng"][1:]}, {"first": -1}, {"awaiting": np.array([[7, 1]])}]
    changes += [{"header": json.dumps(header | {"options": {"window": window}})} for window in (20, None)]
    for change in changes:
        np.savez(path := tmp_path / "changed.npz", **parts | change)
        with pytest.raises(ValueError, match="changed.npz cannot be opened"):
            agents.load(path)
