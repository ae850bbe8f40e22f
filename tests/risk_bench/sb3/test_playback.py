"""An evaluation judges the policy and the losses that were given, and changes neither."""

from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import ClipReward, NormalizeObservation, NormalizeReward
from sb3_contrib import MaskablePPO
from scipy import stats
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

import risk_envs
from risk_bench import compare, evaluate
from risk_bench.sb3 import PolicyAgent, make_vec_env
from tests.risk_bench.sb3.test_vec_env import Always

torch.set_num_threads(1)
COMMUTE = "RiskBandit/Commute-v0"


class Sides(gym.Env):
    """Shows 99 or 101. Action 1 is right above 100 and action 0 below; a wrong one loses 1."""

    action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Box(90, 110, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = int(self.np_random.integers(2))
        return np.array([99 + 2 * self.side], np.float32), {}

    def step(self, action):
        return np.array([100], np.float32), -float(action != self.side), True, False, {}


class Masked(Sides):
    def action_masks(self):
        return np.arange(2) == self.side


def test_a_masked_model_plays_only_what_is_allowed():
    model = MaskablePPO("MlpPolicy", Masked(), seed=0)
    assert (
        evaluate(gym.Wrapper(Masked()), model, "mean", 50).risk
        == evaluate(Masked(), model.policy, "mean", 50).risk
        == 0
    )
    players = {"model": partial(PolicyAgent, model=model), "uniform": "uniform"}
    assert not compare(Masked(), players, 2, risk="mean", horizon=20).runs["mean_loss"].any()


@pytest.mark.parametrize("kind", [PPO, DQN])
def test_a_model_that_has_lost_its_normaliser_is_given_it_or_refused(kind, tmp_path):
    envs = VecNormalize(DummyVecEnv([Sides]))
    settings = {"n_steps": 64, "n_epochs": 1} if kind is PPO else {}
    model = kind("MlpPolicy", envs, policy_kwargs={"net_arch": []}, seed=0, **settings).learn(64)
    last = model.policy.action_net if kind is PPO else model.q_net.q_net[0]
    last.weight.data, last.bias.data = torch.tensor([[-1.0], [1.0]]), torch.zeros(2)
    model.save(tmp_path / "model")
    loaded, count = kind.load(tmp_path / "model"), envs.obs_rms.count
    loaded.policy.set_training_mode(True)
    assert evaluate(Sides(), model, "mean", 40).risk == evaluate(Sides(), loaded, "mean", 40, normalizer=envs).risk == 0
    assert evaluate(Sides(), loaded, "mean", 40, normalizer=False).risk > 0.2
    with pytest.raises(ValueError, match="normalizer="):
        evaluate(Sides(), loaded, "mean")
    assert loaded.policy.training and envs.obs_rms.count == count


@pytest.mark.parametrize("steps_of_training", [0, 50])
def test_a_normalising_wrapper_is_left_as_it_was(steps_of_training):
    env = NormalizeObservation(gym.make("CartPole-v1"))
    for step in range(steps_of_training):
        env.reset(seed=step)
    mean = env.obs_rms.mean.copy()
    first, second = (evaluate(env, lambda seen: int(seen[2] > 0), "mean", 5).totals for _ in range(2))
    assert first.tolist() == second.tolist() and (env.obs_rms.mean == mean).all() and env.update_running_mean


def test_rewards_that_were_normalised_for_a_learner_are_no_losses():
    bandit = risk_envs.RiskBanditEnv([[4.0], [5.0]], horizon=5)
    env = ClipReward(normalising := NormalizeReward(bandit), -1, 1)
    assert set(evaluate(env, lambda seen: 0, "mean", 3).totals) == {20} and normalising.env is bandit
    with pytest.raises(ValueError, match="NormalizeReward rescales"):
        compare(NormalizeReward(Sides()), ["uniform"], risk="mean", horizon=5)


def test_a_policy_may_read_the_environment_that_it_plays():
    recorder = gym.wrappers.RecordEpisodeStatistics(monitor := Monitor(env := Sides()), stats_key="recorded")
    attributes, generator = vars(env), env.np_random
    assert evaluate(recorder, lambda seen: attributes["side"], "mean", 30).risk == 0 and env.np_random is generator
    assert recorder.episode_count == len(monitor.get_episode_rewards()) == 30


def test_an_off_policy_model_that_never_had_a_normaliser_needs_none(tmp_path):
    DQN("MlpPolicy", "CartPole-v1", seed=0).learn(50).save(tmp_path / "model")
    assert evaluate("CartPole-v1", DQN.load(tmp_path / "model"), "mean", 2).risk < 0


def test_a_law_that_copying_would_corrupt_is_kept():
    class Lawful(Sides):
        def __init__(self):
            self.law = stats.Normal(mu=10, sigma=0.01)

        def step(self, action):
            return np.array([100], np.float32), -self.law.sample(rng=self.np_random), True, False, {}

    assert evaluate(Lawful(), lambda seen: 0, "mean", 3).risk == pytest.approx(10, abs=0.1)
    assert compare(Lawful(), ["uniform"], 1, risk="mean", horizon=3).runs["mean_loss"].item() == pytest.approx(
        10, abs=0.1
    )


@pytest.mark.filterwarnings("ignore:The environment is already wrapped with a `Monitor`")
def test_a_further_monitor_still_reports_the_true_risks(tmp_path):
    for arm, risk in enumerate([28, 11]):
        envs = VecMonitor(make_vec_env(COMMUTE, 2, horizon=3), str(tmp_path / "monitor.csv"))
        assert evaluate_policy(Always(arm), envs)[0] == pytest.approx(-3 * risk)
        envs.close()
        assert pd.read_csv(tmp_path / "monitor.csv", skiprows=1)["r"].to_numpy() == pytest.approx(-3 * risk)


def test_each_copy_answers_for_itself():
    envs = make_vec_env(COMMUTE, 8, statistics=True, shuffle=True, seed=0)
    envs.reset()
    assert envs.get_attr("action_space", 0) == [gym.spaces.Discrete(2)]
    assert envs.get_attr("observation_space")[0].shape == (7,)
    is_best = [info["is_optimal"] for info in envs.step(np.zeros(8, int))[3]]
    assert [names[0] == "back road" for names in envs.get_attr("arm_names")] == is_best and len(set(is_best)) == 2
    drawn = make_vec_env("RiskBandit/Bounded-v0", 3, instance_seed=None, seed=0)
    drawn.reset()
    regrets = [info["risk_regret"] for info in drawn.step(np.zeros(3, int))[3]]
    assert [gaps[0] for gaps in drawn.get_attr("gaps")] == regrets


def test_a_vector_environments_spec_makes_it_again():
    envs = risk_envs.make_vec(COMMUTE, 4, autoreset_mode=AutoresetMode.SAME_STEP, horizon=30)
    again = gym.make_vec(gym.envs.registration.EnvSpec.from_json(envs.spec.to_json()))
    assert gym.make(envs.spec).unwrapped.max_pulls == gym.make(again.spec).unwrapped.max_pulls == 30
    third = gym.make_vec(again.spec)
    for each in (envs, again, third):
        assert (each.num_envs, each.metadata["autoreset_mode"], each.goal.max_pulls) == (4, AutoresetMode.SAME_STEP, 30)
        each.reset(seed=1)
    assert len({str([each.step([0] * 4)[1].tolist() for _ in range(9)]) for each in (envs, again, third)}) == 1
