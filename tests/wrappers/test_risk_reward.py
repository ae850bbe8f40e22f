import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from risk_bench import compare
from risk_envs import RiskBanditEnv
from risk_envs.arms import Beta, Constant, Finite
from risk_envs.measures import CVaR, VaR, as_measure
from tests.support import EVERY_MEASURE, IDS, standard_error
from wrappers import ArmStatistics, RiskReward
from wrappers.running import Running

COMMUTE = "RiskBandit/Commute-v0"


class Slots(gym.Env):
    """Somebody else's bandit, whose actions start at 5."""

    action_space = gym.spaces.Discrete(2, start=5)
    observation_space = gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, -11 if action == 6 else -28 if self.np_random.random() < 0.1 else -8, False, False, {}


def rewards(env, action, steps):
    collected = []
    for _ in range(steps):
        _, reward, terminated, truncated, _ = env.step(action)
        collected.append(reward)
        if terminated or truncated:
            env.reset()
    return np.array(collected)


WITH_SURROGATE = ["mean", "cvar", "mean-cvar", "mean-variance", "entropic", "oce"]


@pytest.mark.parametrize(
    ("name", "signal"), [*((name, None) for name in EVERY_MEASURE), *((name, "surrogate") for name in WITH_SURROGATE)]
)
@pytest.mark.slow
def test_the_mean_reward_settles_at_minus_the_risk(name, signal):
    measure, arms = EVERY_MEASURE[name], [Finite([0.2, 0.9], [0.9, 0.1]), Beta(2, 5)]
    bandit = RiskBanditEnv(arms, measure, horizon=500)
    env = RiskReward(bandit, signal=signal)
    env.reset(seed=0)
    bandit.scenario.instance.risks = bandit.scenario.instance.gaps = np.zeros(2)  # the wrapper must not need them
    rng = np.random.default_rng(0)
    for action, arm in enumerate(arms):
        settled = rewards(env, action, 40_000)[20_000:]
        noise = np.std([measure.estimate(arm.sample(rng, 20_000)) for _ in range(30)])
        assert abs(settled.mean() + measure.of(arm)) <= 4 * noise + 1e-9


@pytest.mark.parametrize(
    "risk", ["cvar:0.8", "mean-cvar:0.8", "mean-variance:1", "var:0.95", "entropic:0.1", "exponential-spectral:5"]
)
def test_risky_until_the_first_jam_does_not_beat_the_best_arm(risk):
    env, earned = RiskReward(gym.make(COMMUTE, risk=risk, horizon=20)), []
    env.reset(seed=0)
    for _ in range(1000):
        jammed, total = False, 0
        for _ in range(20):
            _, reward, _, _, info = env.step(int(jammed))
            jammed, total = jammed or info["loss"] == 28, total + reward
        earned.append(total / 20)
        env.reset()
    assert np.mean(earned) + 3 * standard_error(earned) < -11


def test_the_threshold_is_fixed_before_the_draw():
    env, losses = RiskReward(RiskBanditEnv([Beta(2, 5)], CVaR(0.8)), signal="surrogate"), []
    env.reset(seed=0)
    for _ in range(50):
        _, reward, _, _, info = env.step(0)
        threshold = VaR(0.8).estimate(losses or [info["loss"]])
        assert -reward == pytest.approx(threshold + max(info["loss"] - threshold, 0) / 0.2)
        losses.append(info["loss"])


def test_what_is_learnt_follows_shuffled_arms_until_the_seed_is_repeated():
    env = RiskReward(RiskBanditEnv([Constant(1), Constant(50), Constant(9)], "mean-variance:1", 3, shuffle=True))
    env.reset(seed=0)
    for _ in range(20):
        assert [-env.step(arm)[1] for arm in range(3)] == list(env.unwrapped.risks)
        env.reset()
    env = RiskReward(gym.make(COMMUTE, risk="var:0.95", horizon=200))
    env.reset(seed=0)
    first = rewards(env, 0, 200)
    assert first[0] == -8 and set(rewards(env, 0, 200)) == {-28}
    env.reset(seed=0)
    np.testing.assert_array_equal(rewards(env, 0, 200), first)


def test_infos_pass_through_and_compare_sees_raw_losses():
    bare, wrapped = gym.make(COMMUTE), ArmStatistics(RiskReward(gym.make(COMMUTE)))
    for env in (bare, wrapped):
        env.reset(seed=0)
    assert all(bare.step(step % 2)[-1] == wrapped.step(step % 2)[-1] for step in range(100))
    assert compare(bare, ["cvar-ts"], 3).runs.equals(compare(wrapped, ["cvar-ts"], 3).runs)


def test_a_third_party_bandit():
    with pytest.raises(ValueError, match="no risk measure of its own"):
        RiskReward(Slots())
    env = ArmStatistics(RiskReward(RiskReward(Slots(), "cvar:0.8")))  # risk is counted once, however often wrapped
    env.reset(seed=0)
    assert rewards(env, 5, 8000).mean() == pytest.approx(-18, abs=4 * 30 / np.sqrt(8000))
    assert env.step(6)[1:] == (-11, False, False, {"loss": 11})
    with pytest.raises(ValueError, match="from 5 to 6"):
        env.step(0)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped version")
@pytest.mark.parametrize("name", IDS)
def test_wrapped_ids_survive_the_checker_their_spec_and_pickling(name):
    env = ArmStatistics(RiskReward(gym.make(name, shuffle=True), risk=CVaR(0.8), window=40))
    remade = gym.make(env.spec)
    for each in (env, remade):
        check_env(each)
        each.reset(seed=0)
        rewards(each, 0, 50)
    pickled = pickle.loads(pickle.dumps(env))
    assert list(rewards(env, 0, 50)) == list(rewards(remade, 0, 50)) == list(rewards(pickled, 0, 50))


@pytest.mark.parametrize("autoreset", AutoresetMode)
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_environments_give_the_single_environments_rewards(mode, autoreset):
    options = {"risk": "var:0.5", "horizon": 5}
    arguments = {"autoreset_mode": autoreset} | ({"context": "spawn"} if mode == "async" else {})
    envs = gym.make_vec("RiskBandit/Bounded-v0", 2, mode, arguments, [RiskReward], **options)
    envs.reset(seed=[3, 4])
    seen = []
    while len(seen) < 20:
        _, reward, _, truncated, info = envs.step([0, 0])
        if "loss" in info or "final_info" in info:
            seen.append(reward[1])
        if autoreset is AutoresetMode.DISABLED and truncated.any():
            envs.reset(options={"reset_mask": truncated})
    envs.close()
    single = RiskReward(gym.make("RiskBandit/Bounded-v0", **options))
    single.reset(seed=4)
    assert seen == list(rewards(single, 0, 20))


@pytest.mark.parametrize("name", ["var:0.5", "var:0.95", "cvar:0.99", "mean-variance:1"])
def test_the_running_summary_stays_small_and_close(name):
    measure, losses = as_measure(name), np.random.default_rng(0).lognormal(size=300_000)
    singly, in_batches = Running(), Running()
    for loss in losses.tolist():
        singly.add(loss)
    for batch in np.split(losses, 300):
        in_batches.extend(batch)
    for running in (singly, in_batches):
        assert measure.risk(running.atoms, running.weights) == pytest.approx(measure.estimate(losses), rel=0.005)
        assert len(pickle.dumps(running)) < 100_000 + 8 * (losses.size - running.count)
