"""Environments with features: their truth, against closed forms and against their own draws."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import stats

import risk_envs
from risk_envs import FeatureBanditEnv, Problem, make_vec
from risk_envs.arms import Exponential, Gaussian, Mixture, Uniform
from risk_envs.catalogue import IDS
from risk_envs.features import as_features
from risk_envs.measures import as_measure
from risk_envs.scenarios import Cells
from tests.support import BUILT_IN

KINDS = ["linear", "nonlinear", "tail", "noise"]
NORMAL_CVAR = stats.norm.pdf(stats.norm.ppf(0.95)) / 0.05


def loads(rng, size):
    return {"load": rng.random(size)}


def servers(**options):
    moved = {"location": lambda x: [1, 0] + x * [0, 2], "scale": lambda x: [1, 0.5] + x * [0, 1]}
    return FeatureBanditEnv([Gaussian(0, 1), Gaussian(0, 1)], loads, **moved | options)


def any_servers(**options):
    return FeatureBanditEnv(lambda x: [Gaussian(1, 1), Gaussian(2 * x[0], 0.5 + x[0])], loads, **options)


@pytest.mark.parametrize("make", [servers, any_servers])
def test_regret_is_in_the_risk_given_the_features(make):
    check_env(env := make(horizon=300), skip_render_check=True)
    (load,), _ = env.reset(seed=0)
    for step in range(300):
        risks = np.array([1 + NORMAL_CVAR, 2 * load + (0.5 + load) * NORMAL_CVAR])
        assert env.risks_at([[load]])[0] == pytest.approx(risks)
        (load,), *_, info = env.step(step % 2)
        assert info["risk_regret"] == pytest.approx(risks[step % 2] - risks.min(), abs=1e-9)


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_risk_of_a_moved_arm_is_that_of_the_arm_itself(name):
    noise, measure = [Uniform(0, 3), Uniform(-2, 1)], BUILT_IN[name]
    env = FeatureBanditEnv(noise, loads, measure, location=lambda x: 3 * x - 1, scale=lambda x: x + 2)
    expected = [measure.of(0.5 + 2.5 * arm) for arm in noise]
    assert env.risks_at([0.5])[0] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_a_familys_losses_follow_its_true_risks(kind):
    arms = gym.make("RiskBandit/Features-v0", kind=kind, instance_seed=3).unwrapped.scenario.truth
    row = arms.arms.draw(rng := np.random.default_rng(0), 1)
    losses = arms.losses(row.repeat(400_000, axis=0), rng)
    for column, risk in zip(losses.T, arms.risks(row)[0], strict=True):
        excess = np.maximum(column - np.quantile(column, 0.95), 0) / 0.05
        assert as_measure("cvar:0.95").estimate(column) == pytest.approx(risk, abs=4 * excess.std() / 400_000**0.5)


@pytest.mark.parametrize("risk", ["cvar:0.95", "var:0.95", "mean-variance:2", "entropic"])
def test_the_tail_familys_polynomials_give_the_exact_risk(risk):
    truth = gym.make("RiskBandit/Features-v0", kind="tail", risk=risk).unwrapped.scenario.truth
    rows = truth.arms.draw(np.random.default_rng(0), 20)
    exact = [as_measure(risk).of_each(truth.arms.arms_at(row)) for row in rows]
    np.testing.assert_allclose(truth.risks(rows), exact, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
def test_an_instance_is_fixed_by_its_seed_or_drawn_anew(kind):
    def risks(instance_seed, seed):
        env = gym.make("RiskBandit/Features-v0", kind=kind, instance_seed=instance_seed).unwrapped
        env.reset(seed=seed)
        return env.risks_at(np.full((1, env.problem.width), 0.3)).tolist()

    assert risks(1, 0) == risks(1, 1) != risks(2, 0)
    assert risks(None, 0) == risks(None, 0) != risks(None, 1)


def test_flight_features_are_those_of_the_file():
    table = pd.read_csv(risk_envs.__path__[0] + "/data/flight_features.csv")
    env = gym.make("RiskBandit/FlightFeatures-v0").unwrapped
    assert table["count"].sum() == 168_652 and env.risks.shape == (48, 4)
    rows = table.query("hour == 19 and miles == 798 and month == 5 and arm == 'UA'")
    worst = np.sort(rows["loss"].repeat(rows["count"]))[::-1]
    weights = np.clip(worst.size / 20 - np.arange(worst.size), 0, 1)
    assert env.risks_at({"month": [5], "miles": [798], "hour": [19]})[0, 3] == pytest.approx(
        np.average(worst, weights=weights)
    )
    with pytest.raises(ValueError, match="no cell has the features"):
        env.risks_at([[1, 2, 3]])


@pytest.mark.parametrize("options", [{}, {"instance_seed": None}, {"id": "FlightFeatures"}])
@pytest.mark.parametrize("shuffle", [False, True])
def test_each_copys_gap_belongs_to_what_it_observed(options, shuffle):
    options = dict(options)
    envs = make_vec(f"RiskBandit/{options.pop('id', 'Features')}-v0", 6, horizon=5, shuffle=shuffle, **options)
    observations, _ = envs.reset(seed=0)
    single = envs.scenario.episode(np.random.default_rng(0))
    for _ in range(5):
        assert envs.observation_space.contains(observations)
        episodes = [single if envs.scenario.lasts else envs._batch._episodes[copy] for copy in range(6)]
        risks = np.vstack([each.risks_at(row[None]) for each, row in zip(episodes, observations, strict=True)])
        np.testing.assert_allclose(envs.lowest_risks(), risks.min(axis=1))
        observations, *_, info = envs.step(actions := np.arange(6) % 4)
        pulled = risks[range(6), envs.arm_orders[range(6), actions]]
        np.testing.assert_allclose(info["risk_regret"], pulled - risks.min(axis=1), atol=1e-9)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: servers(scale=lambda x: x - 2), "arm '0': its scale is -.* above 0"),
        (lambda: servers(scale=lambda x: [1, 0]), "arm '1': its scale is 0.0"),
        (lambda: servers(scale=lambda x: 1.0 * (x < 0.999)), "its scale is 0.0"),
        (lambda: servers(location=lambda x: x * np.nan), "location is nan"),
        (lambda: servers(location=lambda x: x[:, 0]), "a column for each arm"),
        (lambda: servers(support=(0, 1)), "outside the declared support"),
        (lambda: servers(constraint="mean", limit=1), "needs a table"),
        (lambda: FeatureBanditEnv([[1.0]], lambda rng, size: np.full((size, 2), np.inf)), "'x0' is inf"),
        (lambda: FeatureBanditEnv([[1.0]], lambda rng, size: np.ones((64, 2))), "asked for 256 rows"),
        (lambda: FeatureBanditEnv([[1.0]], np.ones((5, 101))), "from 1 to 100"),
        (lambda: FeatureBanditEnv([[1.0]]), "give features="),
        (lambda: FeatureBanditEnv(lambda x: [[1.0]] * (1 + (x[0] > 0.9)), loads), "must stay the same"),
        (lambda: FeatureBanditEnv(Cells({1: [[1]], 2: [[1], [2]]})), "the same arms"),
        (lambda: gym.make("RiskBandit/Features-v0", kind="liner"), "linear"),
        (lambda: Problem(2, "mean", contexts=2, features=2), "contexts or features"),
        (lambda: Problem(2, "mean", features=["a", "a"]), "two features are named 'a'"),
    ],
)
def test_bad_input_is_named(make, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        (env := make()).reset(seed=0)
        for _ in range(1000):
            env.step(0)


def test_a_frames_rows_are_resampled_with_their_categories():
    frame = pd.DataFrame({"hour": [7, 19], "origin": ["JFK", "EWR"]})
    env = FeatureBanditEnv([Exponential(1), Mixture([[0], [9]], [0.9, 0.1])], frame, scale=lambda x: 1 + x[:, 1:])
    assert {tuple(env.reset(seed=seed)[0]) for seed in range(20)} == {(7, 0, 1), (19, 1, 0)}
    assert env.risks_at(frame)[:, 1] == pytest.approx([18, 9])


@pytest.mark.parametrize(
    "observation",
    [
        [7, "JFK"],
        np.array([7, 0, 1]),
        {"origin": "JFK", "hour": 7, "other": None},
        pd.Series({"origin": "JFK", "hour": 7}),
        pd.DataFrame({"origin": ["JFK"], "hour": [7]}, [5]),
    ],
)
def test_an_observation_may_take_any_form(observation):
    assert as_features({"hour": None, "origin": ["EWR", "JFK"]}).vector(observation).tolist() == [7, 0, 1]


@pytest.mark.parametrize("arms", [Cells({(1, "a"): [[1], [2]], (2, "b"): [[5], [2]]}), [Gaussian(0, 1)] * 2])
def test_it_can_be_registered(arms):
    risk_envs.register("Me/Features-v0", arms, "mean", **({} if isinstance(arms, Cells) else {"features": loads}))
    try:
        assert isinstance(gym.make("Me/Features-v0", horizon=5).unwrapped, FeatureBanditEnv)
    finally:
        del gym.registry["Me/Features-v0"], IDS["Me/Features-v0"]
