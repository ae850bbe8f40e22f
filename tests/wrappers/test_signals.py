"""The two signals, their relative forms, and keeping what was learnt."""

import json
import math

import gymnasium as gym
import numpy as np
import pytest

from risk_envs import BestArmEnv, RiskBanditEnv
from risk_envs.arms import Constant, Finite, Gaussian, Lomax, StudentT
from risk_envs.measures import CVaR
from risk_envs.measures.arcsine import optimistic_risk
from tests.support import EVERY_MEASURE
from tests.wrappers.test_other_layers import Replacing, started
from tests.wrappers.test_risk_reward import rewards
from wrappers import RiskReward

FLIGHTS = "RiskBandit/Flights-v0"
ARMS = [Lomax(3), StudentT(4), Gaussian(1, 0.5)]


def played(env, actions):
    return np.array([rewards(env, action, 1)[0] for action in actions])


def plain_hope(measure, losses, all_pulls):
    losses, size = sorted(losses), len(losses)
    angle = math.sqrt(math.log(all_pulls / size) / (2 * size))
    shares = [1, *(math.sin(max(math.asin(math.sqrt(1 - i / size)) - angle, 0)) ** 2 for i in range(1, size)), 0]
    return measure.estimate(losses, -np.diff(shares))


@pytest.mark.parametrize("name", [name for name, measure in EVERY_MEASURE.items() if measure.monotone])
def test_the_default_is_the_measure_on_the_bands_optimistic_edge(name):
    env, seen = started(RiskReward(RiskBanditEnv(ARMS[1:], "cvar"), EVERY_MEASURE[name])), [[], []]
    for step, arm in enumerate(np.random.default_rng(0).choice(2, 60, p=[0.7, 0.3]).tolist(), 1):
        _, reward, _, _, info = env.step(arm)
        seen[arm].append(info["loss"])
        assert -reward == pytest.approx(plain_hope(env.risk, seen[arm], step), abs=1e-9)


@pytest.mark.parametrize("name", EVERY_MEASURE)
def test_hope_never_raises_an_estimate_and_lowers_a_neglected_arms(name):
    measure, rng = EVERY_MEASURE[name], np.random.default_rng(0)
    for losses in (np.sort(rng.normal(size=30)), np.array([-50.0, *np.linspace(0, 1, 29)])):  # the second has a gain
        sure, optimistic, neglected = (
            optimistic_risk(measure, losses, np.full(30, 1 / 30), 30, np.log(t / 30)) for t in (30, 90, 10**6)
        )
        assert sure == pytest.approx(measure.estimate(losses)) and neglected < optimistic <= sure


def test_an_arm_that_is_left_alone_gains_hope_in_the_relative_reward():
    env = started(RiskReward(RiskBanditEnv([Finite([0, 10], [0.5, 0.5]), Constant(3)], "mean"), relative=True))
    assert rewards(env, 0, 10)[-1] == 0 and rewards(env, 1, 1)[0] == 0  # the sure arm leads
    assert rewards(env, 1, 3000)[-1] == -1


@pytest.mark.parametrize("signal", ["estimate", "surrogate"])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_relative_rewards_are_the_same_in_any_units(signal, scale):
    actions = np.random.default_rng(0).integers(3, size=400)

    def paid(factor, risk):
        bandit = RiskBanditEnv([factor * (arm + 7) for arm in ARMS], risk, horizon=50)
        return played(started(RiskReward(bandit, signal=signal, relative=True)), actions)

    np.testing.assert_allclose(paid(scale, "cvar:0.9"), usual := paid(1, "cvar:0.9"), atol=1e-9)
    np.testing.assert_allclose(paid(scale, f"mean-variance:{scale}"), paid(1, "mean-variance:1"), atol=1e-9)
    assert signal == "surrogate" or (usual.min(), usual.max()) == (-1, 0)


def test_a_relative_surrogate_is_standardised_across_drawn_arms():
    def paid(relative):
        env = RiskReward(gym.make("RiskBandit/Bounded-v0", instance_seed=None, horizon=20), relative=relative)
        assert env.signal == "surrogate"
        return played(started(env), [0, 1] * 50)

    plain = paid(False)
    expected = [0, *((plain[end - 1] - plain[:end].mean()) / plain[:end].std() for end in range(2, 101))]
    assert paid(True) == pytest.approx(expected)


def test_arms_that_do_not_last_get_the_surrogate_or_a_refusal():
    drawn = {"instance_seed": None, "risk": "var:0.9"}
    with pytest.raises(ValueError, match="no surrogate.*signal='estimate'"):
        RiskReward(gym.make("RiskBandit/Bounded-v0", **drawn))
    assert RiskReward(gym.make("RiskBandit/Bounded-v0", **drawn), signal="estimate").signal == "estimate"
    assert started(RiskReward(BestArmEnv(lambda rng: [[0], [1]], "var", budget=9))).step(2)[1] == 1
    env = RiskReward(Replacing(RiskBanditEnv([Constant(loss)]) for loss in range(9)))
    assert env.signal == "estimate" and started(env).signal == "surrogate"

    class Doubled(CVaR):
        def risk(self, atoms, weights):
            return 2 * super().risk(atoms, weights)

    with pytest.raises(ValueError, match="no surrogate"):
        RiskReward(gym.make(FLIGHTS), Doubled(), signal="surrogate")
    with pytest.raises(ValueError, match="did you mean 'estimate'"):
        RiskReward(gym.make(FLIGHTS), signal="estimates")
    with pytest.raises(TypeError, match="True or False"):
        RiskReward(gym.make(FLIGHTS), relative="no")


@pytest.mark.parametrize("signal", ["estimate", "surrogate"])
def test_a_restored_wrapper_goes_on_as_the_saved_one_even_after_a_seeded_reset(signal, tmp_path):
    def make():
        return RiskReward(gym.make(FLIGHTS, shuffle=True), signal=signal, relative=True)

    actions, saved, restored = np.random.default_rng(0).integers(4, size=700), started(make()), make()
    played(saved, actions)
    saved.save(tmp_path / "reward.json")
    saved.unwrapped.reset(seed=5)
    expected = played(saved, actions)
    restored.restore(tmp_path / "reward.json")
    for _ in range(2):
        restored.reset(seed=5)
        np.testing.assert_array_equal(played(restored, actions), expected)


def test_a_file_of_another_setting_or_a_damaged_one_is_refused_and_changes_nothing(tmp_path):
    env, path = started(RiskReward(gym.make(FLIGHTS))), tmp_path / "reward.json"
    rewards(env, 0, 300)
    env.save(path)
    others = {
        "set of arms": RiskReward(gym.make("RiskBandit/ClinicalTrial-v0")),
        "measure": RiskReward(gym.make(FLIGHTS), "cvar:0.9"),
        "signal": RiskReward(gym.make(FLIGHTS), signal="surrogate"),
    }
    for cause, other in others.items():
        with pytest.raises(ValueError, match=f"reward.json .* another {cause}"):
            other.restore(path)
        with pytest.raises(ValueError, match=f"another {cause}"):
            other.follow(env)
    text = path.read_text()
    for damaged in (text[:-40], "[]", text.replace('"arm": 0', '"arm": 9'), json.dumps({"format": 2})):
        path.write_text(damaged)
        with pytest.raises(ValueError, match="reward.json cannot be restored"):
            env.restore(path)
    env.save(path)
    assert path.read_text() == text


def test_an_evaluation_copy_shares_what_training_learns_and_leaves_it_alone(tmp_path):
    def make(**options):
        return RiskReward(gym.make("RiskBandit/Commute-v0", horizon=5), **options)

    training, evaluation = started(make(relative=True)), make()
    evaluation.follow(training)
    assert rewards(started(evaluation), 0, 1)[0] == -8  # no jam has been seen
    rewards(training, 0, 500)
    training.save(tmp_path / "before")
    assert rewards(started(evaluation), 0, 50) == pytest.approx(-28)
    assert rewards(evaluation, 1, 50) == pytest.approx(-11)  # an arm that training never pulled
    training.save(tmp_path / "after")
    assert (tmp_path / "before").read_text() == (tmp_path / "after").read_text()
