"""The risk of an episode's total, in the single and the vector wrapper."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import Autoreset, TimeLimit, TransformReward
from hypothesis import given, settings
from hypothesis import strategies as st

from risk_bench import evaluate
from risk_envs import make_vec
from risk_envs.measures import OCE
from wrappers import EpisodeRisk, vector

TWO_STEP = "RiskEpisode/TwoStep-v0"
EXPRESSIONS = {
    "cvar:0.8": lambda total, v: v + max(total - v, 0) / 0.2,
    "mean-cvar:0.8,0.25": lambda total, v: 0.25 * total + 0.75 * (v + max(total - v, 0) / 0.2),
    "mean-variance:2": lambda total, v: 2 * total + (total - v) ** 2,
    "entropic:0.1": lambda total, v: v + np.expm1(0.1 * (total - v)) / 0.1,
    OCE(lambda y: max(y / 2, 3 * y)): lambda total, v: v + max((total - v) / 2, 3 * (total - v)),
}


class Walk(gym.Env):
    """Gaussian losses, until a coin says stop."""

    action_space = Box(-1, 1, (2,))

    def __init__(self, space=None, mean=1.0, stop=0.3):
        self.observation_space, self.mean, self.stop = space or Discrete(3, start=5), mean, stop

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(99)))
        return self.observation_space.sample(), {}

    def step(self, action):
        loss = self.np_random.normal(self.mean)
        return self.observation_space.sample(), -loss, self.np_random.random() < self.stop, False, {"loss": loss}


def assert_paid_the_expression(expression, terms, total, paid):
    """The constant is the expression where the episode begins, at a total of 0 or as near to that as counts."""
    threshold, spread, scale = terms
    if np.isfinite(scale):
        starts = [np.clip(0, threshold - reach * spread, threshold + reach * spread) for reach in (1, 4)]
        wanted = [(expression(start, threshold) - expression(total, threshold)) / scale for start in starts]
        assert any(paid == pytest.approx(each, abs=1e-9) for each in wanted)
    else:
        assert paid == 0


@pytest.mark.parametrize("risk", EXPRESSIONS, ids=str)
@settings(max_examples=6, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), limit=st.integers(1, 8), mean=st.floats(-4, 4), autoresets=st.booleans())
def test_the_rewards_sum_to_the_expression(risk, seed, limit, mean, autoresets):
    inner = TimeLimit(Walk(mean=mean), limit)
    env, thresholds = EpisodeRisk(Autoreset(inner) if autoresets else inner, risk), set()
    env.reset(seed=seed)
    for _ in range(25):
        terms, total, paid, ended = env.terms, 0, 0, False
        while not ended:
            observation, reward, ended, truncated, info = env.step(None)
            total, paid = total + info["loss"], paid + reward
            assert not truncated and observation in env.observation_space
            assert observation[-2] == pytest.approx(np.arcsinh((terms.threshold - total) / terms.spread), abs=1e-5)
        assert info["total_loss"] == pytest.approx(total)
        assert_paid_the_expression(EXPRESSIONS[risk], terms, total, paid)
        thresholds.add(terms.threshold)
        assert env.step(None)[1] == 0 if autoresets else env.reset()
    assert len(thresholds) == 21  # one for the first five episodes


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("risk", ["cvar:0.8", "mean-variance:2", "entropic:0.1"])
def test_each_copys_rewards_sum_to_the_expression(risk, mode):
    envs = vector.EpisodeRisk(SyncVectorEnv([lambda: TimeLimit(Walk(), 4)] * 3, autoreset_mode=mode), risk)
    envs.reset(seed=0)
    (totals, paid), episodes = np.zeros((2, 3)), 0
    for _ in range(120):
        terms = np.array([*envs.terms])
        observations, rewards, ended, truncated, info = envs.step(envs.action_space.sample())
        final = info.get("final_info", info)
        totals, paid = totals + info.get("loss", 0) + (final is not info) * final.get("loss", 0), paid + rewards
        assert observations in envs.observation_space and not truncated.any()
        for copy in np.flatnonzero(ended):
            assert_paid_the_expression(EXPRESSIONS[risk], terms[:, copy], totals[copy], paid[copy])
            assert final["total_loss"][copy] == pytest.approx(totals[copy])
            margin = info.get("final_obs", observations)[copy][-2]
            assert margin == pytest.approx(np.arcsinh((terms[0, copy] - totals[copy]) / terms[1, copy]), abs=1e-5)
            totals[copy], paid[copy], episodes = 0, 0, episodes + 1
        if ended.any() and mode is AutoresetMode.DISABLED:
            envs.reset(options={"reset_mask": ended})
    assert episodes > 80


@pytest.mark.filterwarnings("ignore:.*(different from the unwrapped|infinity|symmetric and normalized)")
@pytest.mark.parametrize(
    "space", [Discrete(3, start=5), Box(0, 255, (2, 2), np.uint8), MultiDiscrete([2, 3]), Dict(a=Discrete(2))]
)
def test_the_observation_keeps_the_environments_own(space):
    def make():
        return TimeLimit(Walk(pickle.loads(pickle.dumps(space)), stop=0), 4)

    check_env(env := EpisodeRisk(make(), "cvar:0.9"), skip_render_check=True)
    envs, plain = vector.EpisodeRisk(SyncVectorEnv([make]), "cvar:0.9"), make()
    for each in (env, envs, plain):
        each.reset(seed=0)
    ours, of_many, theirs = env.step(None)[0], envs.step(np.zeros((1, 2)))[0], plain.step(None)[0]
    if isinstance(space, Dict):
        assert (
            ours["a"] == of_many["a"][0] == theirs["a"]
            and ours["episode_risk"][1] == of_many["episode_risk"][0, 1] == 0.75
        )
    else:
        assert ours[:-2].tolist() == of_many[0, :-2].tolist() == gym.spaces.flatten(space, theirs).tolist()
        assert ours[-1] == of_many[0, -1] == 0.75


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: gym.make_vec("CartPole-v1", 2, "vector_entry_point"), 500),
        (lambda: gym.make_vec("CartPole-v1", 2, "sync", max_episode_steps=7), 7),
        (lambda: gym.make_vec("CartPole-v1", 2, "async", {"context": "spawn"}, max_episode_steps=7), 7),
        (lambda: make_vec("RiskBandit/Commute-v0", 2, horizon=9), 9),
    ],
)
def test_the_vector_wrapper_finds_the_time_limit(make, limit):
    (envs := vector.EpisodeRisk(make(), "cvar:0.9")).reset(seed=0)
    assert envs.step(np.zeros(2, int))[0][:, -1] == pytest.approx(1 - 1 / limit)
    envs.close()


def best_reply(env):
    """The exact learner of the two-step problem: after 0 or -1, the action of the lower mean excess."""

    def act(observation):
        spread = env.terms.spread
        margin = np.sinh(observation[-1]) * spread / env.unit if np.isfinite(spread) else 0.0
        return int(max(-0.5 - margin, 0) < 0.75 * max(-1.5 - margin, 0) + 0.25 * max(-margin, 0))

    return act


def train(env, act, episodes, seed=0):
    for episode in range(episodes):
        observation, ended = env.reset(seed=None if episode else seed)[0], False
        while not ended:
            observation, _, ended, _, _ = env.step(act(observation))


@pytest.mark.parametrize("unit", [1, 1e-6, 1e6])
def test_the_search_finds_the_threshold_of_an_exact_learner_in_any_units(unit, tmp_path):
    def make():
        env = EpisodeRisk(TransformReward(gym.make(TWO_STEP), lambda reward: unit * reward), "cvar:0.75")
        env.unit = unit
        return env

    train(env := make(), best_reply(env), 4000)
    env.freeze()
    assert -5 / 3 < env.best_threshold / unit < -1
    env.save(tmp_path / "episode.json")
    (restored := make()).restore(tmp_path / "episode.json")
    ours, theirs = (evaluate(each, best_reply(each), "cvar:0.75", 3000) for each in (env, restored))
    assert ours.totals.tolist() == theirs.totals.tolist() and set(ours.totals) == {-1.5 * unit, 0}
    assert ours.interval.low < -0.75 * unit < ours.interval.high and env.best_threshold == restored.best_threshold


def test_the_threshold_and_the_units_follow_the_totals():
    env = EpisodeRisk(walk := Walk(mean=1000, stop=1), "cvar:0.9")
    train(env, id, 1000)
    assert env.best_threshold == pytest.approx(1001.28, abs=1)
    assert env.estimated_risk == pytest.approx(1001.755, abs=0.4)  # 3 standard errors
    walk.mean = -50
    train(env, id, 3000)
    assert env.best_threshold == pytest.approx(-48.72, abs=1) and env.terms.spread == pytest.approx(1, abs=0.1)


def test_a_restored_wrapper_goes_on_alike_and_a_frozen_sharer_changes_nothing(tmp_path):
    env, restored, watching = (EpisodeRisk(Walk(), "cvar:0.9") for _ in range(3))
    train(env, id, 333)
    env.save(tmp_path / "episode.json")
    restored.restore(tmp_path / "episode.json")
    for each in (env, restored):
        train(each, id, 200)
    assert env.terms == restored.terms
    watching.share(env), watching.freeze()
    before = env.best_threshold, env.estimated_risk
    train(watching, id, 100)
    assert (watching.terms.threshold, env.estimated_risk) == before
    with pytest.raises(ValueError, match="another measure"):
        EpisodeRisk(Walk(), "cvar:0.8").restore(tmp_path / "episode.json")


@pytest.mark.parametrize("risk", ["var:0.9", "cpt", "evar", "exponential-spectral:5"])
def test_other_measures_are_refused_with_the_reason(risk):
    with pytest.raises(ValueError, match="no minimum of an expectation"):
        EpisodeRisk(Walk(), risk)


@pytest.mark.parametrize("many", [False, True])
@pytest.mark.parametrize(
    ("walk", "cause"), [({"stop": 0}, "not ended after 50 steps"), ({"mean": np.nan}, "reward.* must be finite")]
)
def test_no_end_and_no_number_are_named(walk, cause, many, monkeypatch):
    monkeypatch.setattr("wrappers.episode.rule.LONGEST_EPISODE", 50)
    env = (
        vector.EpisodeRisk(SyncVectorEnv([lambda: Walk(**walk)]), "mean") if many else EpisodeRisk(Walk(**walk), "mean")
    )
    env.reset(seed=0)
    with pytest.raises(ValueError, match=cause):
        for _ in range(50):
            env.step(np.zeros((1, 2)))


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_gymnasiums_checker_accepts_episodes_of_one_step():
    check_env(EpisodeRisk(gym.wrappers.TimeLimit(gym.make(TWO_STEP), 1), "cvar:0.9"), skip_render_check=True)


def test_a_time_limit_outside_and_an_early_freeze_are_refused():
    env = TimeLimit(wrapper := EpisodeRisk(Walk(stop=0), "cvar:0.9"), 10)
    wrapper.freeze()
    with pytest.raises(ValueError, match="no episode has ended"):
        env.reset()
    wrapper.unfreeze()
    with pytest.raises(ValueError, match="put the time limit inside"):
        for _ in range(101):
            env.reset(), [env.step(None) for _ in range(10)]
