"""Agents under features: what they learn, and that they serve as every agent does."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import agents
from risk_bench import compare
from risk_envs import FeatureBanditEnv, Problem
from risk_envs.arms import Gaussian, Uniform
from risk_envs.scenarios import Cells
from tests.support import EVERY_MEASURE, gym_loop, option_of

READERS = ["feature-lcb", "lin-ucb", "feature-lcb:window=300"]
readers = pytest.mark.parametrize("name", READERS)
FLIGHT = Problem(2, "cvar:0.9", features={"hour": None, "origin": ["EWR", "JFK"]})


@agents.rule
def nearest(history, rng):
    """Repeats the arm of the nearest earlier pull, if that lost less than nothing."""
    arm, least = rng.integers(history.n_arms), np.inf
    for step in range(max(history.steps - 20, 0), history.steps):
        distance = abs(history.features_at(step)[0] - history.features[0])
        if distance < least and history.loss_at(step) < 0:
            arm, least = history.arm_at(step), distance
    return arm


def started(name, seed=0, **options):
    env = gym.make("RiskBandit/Features-v0", kind="nonlinear", horizon=2000, **options).unwrapped
    env.reset(seed=seed)
    return env, (agents.factory(name) if isinstance(name, str) else name)(env.problem, seed=seed)


def shares(env, names, seeds):
    regrets = compare(env, [*names, "uniform"], seeds).runs.groupby("agent")["regret"].mean()
    return regrets / regrets["uniform"]


def flights(size=2000):
    """At EWR the arm 0 is the safer, and at JFK the arm 1."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"origin": rng.choice(["EWR", "JFK"], size), "hour": rng.integers(24, size=size)})
    arms = rng.integers(2, size=size)
    return table.assign(
        arm=arms, loss=rng.normal(table["hour"] / 10, np.where((table["origin"] == "JFK") == arms, 1, 3))
    )


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "most"), [("linear", 0.1), ("nonlinear", 0.3), ("tail", 0.25), ("noise", 0.12)])
def test_it_learns_each_family(kind, most):
    found = shares(gym.make("RiskBandit/Features-v0", kind=kind, instance_seed=None), ["feature-lcb", "lin-ucb"], 20)
    assert found["feature-lcb"] < min(most, found["lin-ucb"] / 2)


@pytest.mark.slow
@pytest.mark.parametrize("name", EVERY_MEASURE)
def test_it_learns_every_measure_that_it_serves(name):
    laws = [Gaussian(0, 1).discretised(200), Gaussian(0.5, 2).discretised(200)]
    safe, risky = (atoms[np.searchsorted(weights.cumsum(), np.linspace(0.002, 0.998, 250))] for atoms, weights in laws)
    cells = Cells({(a, b): [safe, risky] if (a + b) % 2 else [risky, safe] for a in range(2) for b in range(3)})
    env = FeatureBanditEnv(cells, risk=EVERY_MEASURE[name], horizon=6000)
    if name == "own":
        with pytest.raises(agents.Unsuited, match="a monotone measure"):
            agents.FeatureLCB(env.problem)
    else:
        assert shares(env, ["feature-lcb"], 5)["feature-lcb"] < 0.35  # no fixed arm does better than 1


def test_lin_ucb_seeks_the_mean_and_feature_lcb_the_risk():
    env = FeatureBanditEnv([Gaussian(0, 3), Gaussian(1, 0.5)], [[0.0], [1.0]], horizon=2000, location=lambda x: 5 * x)
    pulls = (results := compare(env, ["lin-ucb", "feature-lcb"], 3)).pulls.groupby(results.runs["agent"]).mean() / 2000
    assert pulls.loc["lin-ucb", "0"] > 0.8 and pulls.loc["feature-lcb", "1"] > 0.8


@pytest.mark.parametrize("name", ["feature-lcb", "lin-ucb"])
def test_the_compiled_bound_is_the_models(name):
    env, agent = started(name)
    gym_loop(env, agent, 700)
    model, fit = agent._own_learner.program.estimates.__self__, option_of(agent, "fit")
    agent.act(x := env.present_features)
    estimates, bounds = (model.risks(x[None], optimistic)[0] for optimistic in (False, True))
    expected = estimates - (estimates - bounds) * np.sqrt(fit.pulls / agent.pulls)
    is_forced = np.isinf(scores := agent._own_learner.stats.arms["score"])
    np.testing.assert_allclose(scores[~is_forced], expected[~is_forced], rtol=1e-9)
    assert is_forced.sum() < 2


@pytest.mark.parametrize("name", ["feature-lcb", "lin-ucb"])
@pytest.mark.parametrize("id", ["Features", "FlightFeatures"])
def test_units_and_offsets_change_no_choice(name, id):
    def choices(stretch, offset, unit, shift):
        (env := gym.make(f"RiskBandit/{id}-v0").unwrapped).reset(seed=0)
        agent, chosen = (
            agents.factory(name)(Problem(env.problem.n_arms, "cvar:0.95", 1500, features=env.problem.width), 0),
            [],
        )
        for _ in range(1500):
            chosen.append(agent.act(env.present_features * stretch ** np.arange(env.problem.width) + offset))
            agent.update(chosen[-1], loss=env.step(chosen[-1])[-1]["loss"] * unit + shift)
        return chosen

    assert choices(1.0, 0, 1, 0) == choices(37.0, -5000, 1e-6, 0.01) == choices(0.1, 3, 1e9, -1e12)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*READERS, "cvar-ts", nearest])
@pytest.mark.parametrize("id", ["Features", "FlightFeatures"])
@pytest.mark.parametrize("feedback", [{}, {"batch": 30, "delay": 7}])
def test_the_compiled_run_is_the_gymnasium_loop(name, id, feedback):
    env = gym.make(f"RiskBandit/{id}-v0", horizon=1400, shuffle=True)
    fast, plain = (compare(each, {"a": name}, [3], **feedback) for each in (env, gym.Wrapper(env)))
    assert fast.compiled.all() and not plain.compiled.any()
    pd.testing.assert_frame_equal(fast.trace("a", 3), plain.trace("a", 3))


@pytest.mark.slow
def test_a_rule_reads_the_same_features_compiled_or_not():
    runs = [gym_loop(*started(lambda *a, c=c, **k: nearest(*a, **k, compiled=c)), 200)[0] for c in (True, False)]
    assert runs[0] == runs[1] != gym_loop(*started("uniform"), 200)[0]
    with pytest.raises(ValueError, match="must hold the 4 features"):
        started(nearest)[1].act()


def test_observe_is_shown_the_features_of_its_own_loss():
    def add(history, arm, loss):
        history.notes[0] += history.features[0] * loss

    agent = agents.rule(lambda history, rng: int(history.notes[0]), observe=add)(
        Problem(9, "mean", features=1), compiled=False
    )
    agent.act([100])
    agent.update(0, loss=2, observation=[3])
    assert agent.act([100]) == 6


def test_a_subclass_reads_the_features():
    class BySign(agents.Agent):
        def choose(self):
            return int(self.features[0] > 0)

    for agent in (BySign(problem := Problem(2, "mean", features=1)), BySign(problem, window=4)):
        for x in (-1, 2, 3, -4, 5):
            agent.update(arm := agent.act([x]), loss=0)
            assert arm == (x > 0)
        assert agent.decisions().features[-2:].tolist() == [[-4], [5]]
        with pytest.raises(ValueError, match="no valid features"):
            agent.act()


@pytest.mark.parametrize("name", ["risk-lcb", "cvar-ts", "lcb", "greedy", "uniform"])
def test_other_agents_play_as_if_there_were_no_features(name):
    env, agent = started(name)
    pulled, _ = gym_loop(env, agent, 300)
    env, _ = started(name)
    assert gym_loop(env, agents.factory(name)(Problem(4, "cvar:0.95", 2000), seed=0), 300)[0] == pulled
    agent.update(agent.act(), loss=1.0)


@readers
@pytest.mark.parametrize("clone", ["copy", "pickle", "file"])
def test_a_copy_goes_on_alike_with_its_pending_choice(name, clone, tmp_path):
    env, agent = started(name)
    gym_loop(env, agent, 500)
    arm = agent.act(env.present_features)
    agent.save(tmp_path / "agent")
    twin = agents.load(tmp_path / "agent") if clone == "file" else copy.copy(agent)
    twin, loss = pickle.loads(pickle.dumps(agent)) if clone == "pickle" else twin, env.step(arm)[-1]["loss"]
    for each in (agent, twin):
        each.update(arm, loss=loss)
    assert gym_loop(copy.deepcopy(env), agent, 400)[0] == gym_loop(env, twin, 400)[0]


@readers
def test_a_log_teaches_what_its_steps_do(name):
    env, agent = started(name.replace("window=300", "window=3000"))
    gym_loop(env, agent, 900)
    log, (_, taught) = agent.decisions(), started(name.replace("window=300", "window=3000"))
    taught.update_many(log.arm, losses=log.loss, observations=log.features)
    assert [*map(agent.recommend, log.features[:50])] == [*map(taught.recommend, log.features[:50])]


@pytest.mark.parametrize("problem", [FLIGHT, Problem(2, "cvar:0.9", features=2)])
def test_a_row_is_matched_by_its_column_names(problem, tmp_path):
    table, agent = flights(), agents.FeatureLCB(problem, seed=0)
    table = table if problem is FLIGHT else table.assign(origin=table["origin"] == "JFK")
    agent.update_many(table["arm"], losses=table["loss"], observations=table[["origin", "hour"]])
    agent.save(tmp_path / "agent")
    for each in (agent, agents.load(tmp_path / "agent")):
        for _, row in table.head(20).iterrows():
            assert each.recommend(row[["hour", "origin"]]) == each.recommend(row) == (row["origin"] in ("JFK", True))


@readers
def test_masks_batches_and_a_new_arm(name):
    table, agent = flights(), agents.factory(name)(FLIGHT, seed=0)
    agent.update_many(table["arm"], losses=table["loss"], observations=table)
    assert {agent.act([9, "JFK"], allowed=[True, False]) for _ in range(5)} == {0}
    assert (agent.act_many(90, [9, "JFK"]) == agent.add_arm()).sum() == 0
    assert 25 <= (agent.act_many(90, [9, "JFK"]) == 2).sum() <= 62  # its even share of all that are pending
    agent.update_many([2] * 60, losses=np.linspace(-9, -8, 60), observations=table.head(60))
    assert agent.recommend([9, "JFK"]) == agent.recommend([3, "EWR"]) == 2


@readers
@pytest.mark.parametrize(
    ("observation", "cause"),
    [
        ([np.nan, "JFK"], "'hour' is nan"),
        (np.array([np.inf, 0, 1]), "'hour' is inf"),
        ({"hour": None, "origin": "JFK"}, "'hour' is nan"),
        (["nine", "JFK"], "'hour' must be a number"),
        ([1, 2, 3, 4], "must hold the 2 features hour, origin"),
        ([9, "LGA"], "category of 'origin', 'LGA'"),
        ({"hour": 9}, "the feature 'origin'"),
        (None, "features"),
    ],
)
def test_bad_features_change_nothing(name, observation, cause):
    table = flights(200)
    agent, twin = (agents.factory(name)(FLIGHT, seed=0) for _ in range(2))
    for each in (agent, twin):
        each.update_many(table["arm"], losses=table["loss"], observations=table)
    for bad in (
        lambda: agent.act(observation),
        lambda: agent.act_many(3, observation),
        lambda: agent.update(0, loss=1, observation=observation),
        lambda: agent.update_many([0], losses=[1], observations=None if observation is None else [observation]),
    ):
        with pytest.raises(ValueError, match=cause):
            bad()
    assert agent.decisions().arm.size == twin.decisions().arm.size
    assert agent.act_many(50, [3, "EWR"]).tolist() == twin.act_many(50, [3, "EWR"]).tolist()


def test_a_loss_without_its_features_is_never_misfiled():
    agent = agents.FeatureLCB(Problem(2, "mean", features=1))
    first, second = agent.act([1]), agent.act([2])
    agent.update(second, loss=0, observation=[2])
    with pytest.raises(ValueError, match="give observation="):
        agent.update(first, loss=0)


@pytest.mark.parametrize("name", ["feature-lcb", "lin-ucb"])
@pytest.mark.parametrize("noise", [Gaussian(0, 0.3), [0.0], Uniform(0, 1e-9)])
def test_constant_and_duplicated_features_and_sure_losses_do_no_harm(name, noise):
    def features(rng, size):
        return np.column_stack([x := rng.normal(size=size), x, np.full(size, 7.0), -2 * x])

    env = FeatureBanditEnv([noise, noise], features, horizon=3000, location=lambda x: x[:, :1] * [1, -1])
    assert shares(env, [name], 3)[name] < 0.1


def test_equal_losses_favour_no_arm():
    env = FeatureBanditEnv([[0.1]] * 3, lambda rng, size: rng.random((size, 2)), horizon=900)
    assert compare(env, ["feature-lcb", "lin-ucb"], 2).pulls.min(axis=None) > 200


def test_limits_and_refusals():
    with pytest.raises(ValueError, match="at most 116 arms"):
        agents.FeatureLCB(Problem(200, "mean", features=100))
    with pytest.raises(agents.Unsuited, match="with features; use RiskLCB"):
        agents.FeatureLCB(Problem(2, "mean"))
