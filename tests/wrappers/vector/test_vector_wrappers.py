"""The vector wrappers, against the single ones on the same losses."""

import pickle
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector as gym_vector

import wrappers
from risk_envs import RiskBanditEnv, make_vec
from risk_envs.arms import Constant, Gaussian
from risk_envs.measures import as_measure
from tests.risk_envs.envs.test_vector import COPIES, WITHOUT_CHANCE, assert_alike
from tests.risk_envs.scenarios.test_own_scenario import Turns
from tests.support import EVERY_MEASURE
from wrappers.running import Running
from wrappers.vector import ArmStatistics, RiskReward
from wrappers.vector.cell_statistics import CellStatistics

FLIGHTS, BOUNDED = "RiskBandit/Flights-v0", "RiskBandit/Bounded-v0"


class Scripted(gym.Env):
    """Loses what it is told to."""

    observation_space, loss = gym.spaces.Discrete(1), 0.0

    def __init__(self, n_arms):
        self.action_space = gym.spaces.Discrete(n_arms)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, -self.loss, False, False, {}


def started(envs):
    envs.reset(seed=0)
    return envs


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", WITHOUT_CHANCE)
def test_on_sure_losses_every_step_is_that_of_a_loop_over_single_wrappers(name, mode):
    make, rng = WITHOUT_CHANCE[name], np.random.default_rng(0)
    ours = ArmStatistics(RiskReward(make_vec(make(), COPIES, autoreset_mode=mode)))
    theirs = SyncVectorEnv([lambda: wrappers.ArmStatistics(wrappers.RiskReward(make()))] * COPIES, autoreset_mode=mode)
    assert ours.observation_space == theirs.observation_space
    assert_alike(ours.reset(seed=0), theirs.reset(seed=0))
    for step in range(60):
        actions = rng.integers(np.where(rng.random(COPIES) < 0.6, 3, ours.single_action_space.n))
        assert_alike(outcome := ours.step(actions), theirs.step(actions))
        due = (outcome[2] | outcome[3]) & (mode is AutoresetMode.DISABLED) | (np.arange(COPIES) == step)
        if due.any():
            assert_alike(*(envs.reset(options={"reset_mask": due}) for envs in (ours, theirs)))


@pytest.mark.parametrize(
    ("risk", "signal"),
    [("cvar:0.9", "surrogate"), ("mean-variance", "surrogate"), ("entropic", "surrogate"), ("cpt", "estimate")],
)
@pytest.mark.slow
def test_on_drawn_arms_each_copy_is_paid_and_shown_what_a_single_wrapper_would(risk, signal):
    horizon, rng = 150, np.random.default_rng(0)
    bandits = make_vec(BOUNDED, 3, risk=risk, horizon=horizon, instance_seed=None, shuffle=True)
    envs = started(ArmStatistics(RiskReward(bandits, signal=signal)))
    for _ in range(2):
        inner = (wrappers.RiskReward(gym.wrappers.TimeLimit(Scripted(5), horizon), risk, signal=signal) for _ in "abc")
        singles = [started(wrappers.ArmStatistics(env)) for env in inner]
        for actions in rng.choice(5, (horizon, 3), p=[0.7, 0.2, 0.05, 0.03, 0.02]):
            observations, rewards, *_, info = envs.step(actions)
            for copy, single in enumerate(singles):
                single.unwrapped.loss = info["loss"][copy]
                observation, reward, *_ = single.step(actions[copy])
                assert abs(observation - observations[copy]).max() < 1e-6 and abs(reward - rewards[copy]) < 1e-9
        assert not envs.step(actions)[1].any()


@pytest.mark.parametrize("name", EVERY_MEASURE)
def test_the_risks_of_rows_are_those_of_each_sample(name):
    measure, rng, sizes = EVERY_MEASURE[name], np.random.default_rng(0), np.array([1, 2, 20, 20, 37, 40])
    samples = [np.sort(rng.normal(size=size).round(1)) for size in sizes]
    rows = np.array([np.pad(sample, (0, 40 - sample.size), "edge") for sample in samples])
    assert measure.risk_of_rows(rows, sizes) == pytest.approx([*map(measure.estimate, samples)])


def test_long_episodes_pass_into_the_same_bounded_summary():
    measure, rng = as_measure("cvar:0.9"), np.random.default_rng(0)
    samples, running, both, arms = CellStatistics(measure, 2, 1), Running(), np.arange(2), np.zeros(2, int)
    for step, losses in enumerate(rng.lognormal(size=(7000, 2))):
        samples.add(both, arms, losses)
        if running.add(losses[1]):
            expected = measure.risk(running.atoms, running.weights)
        assert abs(samples.values(both, arms)[1] - expected) < 1e-9
        if step % 4500 == 77:
            samples.clear(both[:1])


@pytest.mark.parametrize("signal", ["estimate", "surrogate"])
def test_copies_pool_what_they_learn_through_shuffles_and_episodes(signal):
    bandits = make_vec(FLIGHTS, 512, horizon=3, shuffle=True, autoreset_mode=AutoresetMode.SAME_STEP)
    envs, rng, paid = started(RiskReward(bandits, signal=signal)), np.random.default_rng(0), []
    for actions in rng.integers(4, size=(900, 512)):
        paid.append((bandits.arm_orders[np.arange(512), actions], envs.step(actions)[1]))
    places, rewards = np.concatenate(paid[450:], axis=1)
    settled = [-rewards[places == arm].mean() for arm in range(4)]
    assert settled == pytest.approx(gym.make(FLIGHTS).unwrapped.risks, rel=0.08)  # three standard errors, and the hope


def test_one_copy_is_paid_as_the_single_wrapper_is_and_the_two_share_files(tmp_path):
    envs, single = started(RiskReward(make_vec(FLIGHTS, 1), relative=True)), Scripted(4)
    single = started(wrappers.RiskReward(single, "cvar:0.95", relative=True))
    for action in np.random.default_rng(0).integers(4, size=600):
        _, rewards, *_, info = envs.step([action])
        single.unwrapped.loss = info["loss"][0]
        assert single.step(action)[1] == pytest.approx(rewards[0])
    envs.save(tmp_path / "reward.json")
    (restored := wrappers.RiskReward(gym.make(FLIGHTS))).restore(tmp_path / "reward.json")
    (following := RiskReward(make_vec(FLIGHTS, 1))).follow(envs)
    assert started(restored).step(0)[1] == pytest.approx(started(following).step([0])[1][0], rel=0.05)
    assert started(restored).step(0)[1] != started(wrappers.RiskReward(gym.make(FLIGHTS))).step(0)[1]
    assert_alike(pickle.loads(pickle.dumps(envs)).step([1]), envs.step([1]))


def test_wrappers_further_in_change_the_losses_and_the_arms():
    def bandits():
        return make_vec(RiskBanditEnv([Constant(1), Constant(3)]), 2)

    halved = gym_vector.TransformReward(bandits(), lambda rewards: rewards / 2)
    turned = gym_vector.TransformAction(halved, lambda actions: 1 - np.asarray(actions))
    assert started(RiskReward(turned)).step([0, 1])[1].tolist() == [-1.5, -0.5]
    twice = RiskReward(gym_vector.RecordEpisodeStatistics(RiskReward(bandits(), relative=True)))
    assert started(twice).step([0, 1])[1].tolist() == [-1, -3]


def test_what_cannot_be_honoured_is_refused():
    with pytest.raises(TypeError, match="put wrappers.RiskReward around each"):
        RiskReward(gym.make_vec(FLIGHTS, 2, "sync"))
    with pytest.raises(ValueError, match="no surrogate"):
        RiskReward(make_vec(BOUNDED, 2, instance_seed=None, risk="var"))
    with pytest.raises(ValueError, match="no state or context"):
        started(ArmStatistics(make_vec(RiskBanditEnv(Turns()), 20))).step([0] * 20)
    envs = started(ArmStatistics(make_vec(FLIGHTS, 2)))
    envs.unwrapped.reset()
    with pytest.raises(ResetNeeded, match="must see every step"):
        envs.step([0, 0])
    started(envs).step([0, 0])


def test_memory_follows_the_pulls_made_and_not_the_arms_times_the_horizon():
    envs = make_vec(RiskBanditEnv([Gaussian(0, 1)] * 200, horizon=10**6), 100)
    tracemalloc.start()
    wrapped = started(ArmStatistics(RiskReward(envs)))
    for _ in range(300):
        wrapped.step(np.zeros(100, int))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * 200 * 100  # bytes for each arm of each copy
