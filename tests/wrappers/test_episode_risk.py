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
from risk_envs.episodes import FiniteEpisodeEnv, Outcome, TwoStepEnv
from risk_envs.measures import OCE
from tests.fixtures import FOLDER, WRAPPERS
from wrappers import EpisodeRisk, vector

TWO_STEP, BETTING = "RiskEpisode/TwoStep-v0", "RiskEpisode/Betting-v0"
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


def projected(env, total, steps):
    return total + env._search.outlook.after(int(steps))


def margin_of(env, terms, total, steps):
    return pytest.approx(np.arcsinh(3 * (terms[0] - projected(env, total, steps)) / terms[1]), abs=1e-5)


def assert_paid_the_expression(expression, terms, start, total, paid):
    """The constant is the expression of the total that is projected at the `start`, or as near to that as counts."""
    threshold, spread, scale = terms
    if np.isfinite(scale):
        starts = [np.clip(start, threshold - reach * spread, threshold + reach * spread) for reach in (1, 4)]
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
        terms, start, total, paid, steps, ended = env.terms, projected(env, 0, 0), 0, 0, 0, False
        while not ended:
            observation, reward, ended, truncated, info = env.step(None)
            total, paid, steps = total + info["loss"], paid + reward, steps + 1
            assert not truncated and observation in env.observation_space
            assert observation[-2] == margin_of(env, [*terms], total, steps)
        assert info["total_loss"] == pytest.approx(total)
        assert_paid_the_expression(EXPRESSIONS[risk], terms, start, total, paid)
        thresholds.add(terms.threshold)
        assert env.step(None)[1] == 0 if autoresets else env.reset()
    assert len(thresholds) > 1


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("risk", ["cvar:0.8", "mean-variance:2", "entropic:0.1"])
def test_each_copys_rewards_sum_to_the_expression(risk, mode):
    envs = vector.EpisodeRisk(SyncVectorEnv([lambda: TimeLimit(Walk(), 4)] * 3, autoreset_mode=mode), risk)
    envs.reset(seed=0)
    (totals, paid, steps, starts), episodes, idle = np.zeros((4, 3)), 0, np.zeros(3, bool)
    for _ in range(120):
        terms, starts = np.array([*envs.terms]), np.where(steps, starts, projected(envs, 0, 0))
        observations, rewards, ended, truncated, info = envs.step(envs.action_space.sample())
        final = info.get("final_info", info)
        totals, paid = totals + info.get("loss", 0) + (final is not info) * final.get("loss", 0), paid + rewards
        assert observations in envs.observation_space and not truncated.any()
        steps, idle = steps + ~idle, ended & (mode is AutoresetMode.NEXT_STEP)
        for copy in np.flatnonzero(ended):
            assert_paid_the_expression(EXPRESSIONS[risk], terms[:, copy], starts[copy], totals[copy], paid[copy])
            assert final["total_loss"][copy] == pytest.approx(totals[copy])
            margin = info.get("final_obs", observations)[copy][-2]
            assert margin == margin_of(envs, terms[:, copy], totals[copy], steps[copy])
            totals[copy], paid[copy], steps[copy], episodes = 0, 0, 0, episodes + 1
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
        margin = (env.terms.threshold - env.total) / env.unit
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


def random_play(env, episodes, seed=0):
    """Each step's observation and reward."""
    rng, seen, (observation, _) = np.random.default_rng(seed), [], env.reset(seed=seed)
    while episodes:
        observation, reward, ended, _, _ = env.step(int(rng.integers(env.action_space.n)))
        seen.append([*observation, reward])
        if ended:
            episodes -= 1
            seen.append([*env.reset()[0], 0])
    return np.array(seen)


@pytest.mark.parametrize("risk", ["cvar:0.8", "mean-cvar:0.8", "mean"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make(TWO_STEP),
        lambda: TimeLimit(gym.make(BETTING), 6),
        lambda: gym.make("RiskBandit/Flights-v0", horizon=40),
    ],
)
@pytest.mark.parametrize(("unit", "offset"), [(1, 100), (1e-3, -7), (8, 3000)])
def test_what_it_observes_and_pays_is_free_of_units_and_of_a_constant_on_every_step(risk, make, unit, offset):
    plain, moved = EpisodeRisk(make(), risk), EpisodeRisk(TransformReward(make(), lambda r: unit * r - offset), risk)
    expected = random_play(plain, 300)
    np.testing.assert_allclose(random_play(moved, 300), expected, atol=1e-4)
    assert expected[:, -1].std() > 0.05


def test_no_threshold_is_played_or_deployed_at_which_nothing_is_paid():
    """Random bets lose the whole purse in over a tenth of the episodes, so the VaR is the worst total."""
    env, highest = EpisodeRisk(gym.make(BETTING), "cvar:0.9"), -np.inf
    for seed in range(150):
        random_play(env, 20, seed)
        highest = max(highest, env.terms.threshold, env.best_threshold)
    assert env.estimated_risk == pytest.approx(100) and 90 < highest < 99
    assert 0.1 < env.unpaid_share < 0.7


class Errand(gym.Env):
    """Each step loses `loss`, until the action 1 ends the episode."""

    observation_space, action_space = Discrete(1), Discrete(2)

    def __init__(self, loss):
        self.loss = loss

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, -self.loss, action == 1, False, {}


def pay(env, length):
    """For an episode that ends at this step, unless it times out before."""
    env.reset()
    rewards = [env.step(int(step == length))[1] for step in range(1, min(length, 50) + 1)]
    return sum(rewards)


@pytest.mark.parametrize("early_ends", [0, 3])
def test_while_most_episodes_time_out_the_learner_is_led_to_the_goal(early_ends):
    env = EpisodeRisk(TimeLimit(Errand(0.01), 50), "cvar:0.9")
    env.reset(seed=0)
    for episode in range(100):
        pay(env, 30 if episode < early_ends else 99)
    assert pay(env, 1) > pay(env, 25) > pay(env, 99)


def test_where_timing_out_is_success_no_early_end_is_paid_more():
    env = EpisodeRisk(TimeLimit(Errand(-1), 50), "cvar:0.9")
    env.reset(seed=0)
    for _ in range(100):
        pay(env, 99)
    assert pay(env, 99) == 0 == pay(env, 1)
    for _ in range(5):
        pay(env, 99)
    assert pay(env, 99) > pay(env, 10)


def test_a_long_first_episode_is_not_left_unpaid_and_the_cost_of_time_fades():
    env = EpisodeRisk(TimeLimit(Errand(1), 50), "cvar:0.9")
    assert pay(env, 30) == -30 and pay(EpisodeRisk(Errand(1), "cvar:0.9"), 40) == -8
    for length in [99] * 30 + [1, 2] * 4000:
        pay(env, length)
    assert env._search.time_cost(1) == 0


class Wander(FiniteEpisodeEnv):
    start, steps, n_actions, observation_space = 0, 20, 1, Discrete(2)

    def outcomes(self, step, state, action):
        return [Outcome(0.01, 1, 1), Outcome(0.99, 1, 0)]

    def is_terminal(self, state):
        return state == 1

    def observe(self, step, state):
        return state


@pytest.mark.parametrize("mode", [None, "NextStep", "SameStep"])
def test_running_out_of_a_finite_episodes_steps_is_a_time_out(mode):
    if mode:
        (env := vector.EpisodeRisk(make_vec(Wander(), 100, autoreset_mode=mode), "cvar:0.9")).reset(seed=0)
        for _ in range(63):
            env.step(np.zeros(100, int))
    else:
        random_play(env := EpisodeRisk(Wander(), "cvar:0.9"), 300)
    assert env._search.time_cost(1) > 0.7


def one_copy():
    return EpisodeRisk(gym.make(TWO_STEP), "cvar:0.75")


def test_copies_that_are_stepped_together_get_one_search():
    envs, watching = SyncVectorEnv([one_copy] * 4), one_copy()
    watching.share(envs.envs[2]), watching.freeze(), envs.reset(seed=0)
    for _ in range(60):
        envs.step(envs.action_space.sample())
    assert len({each.best_threshold for each in [*envs.envs, watching]}) == 1 and envs.envs[3]._search.episodes == 80
    random_play(experienced := one_copy(), 20)
    with pytest.raises(ValueError, match="learnt different things"):
        SyncVectorEnv([one_copy, lambda: experienced]).reset()


@pytest.mark.filterwarnings("ignore")  # Gymnasium reports the workers' errors so
@pytest.mark.slow
def test_copies_in_other_processes_are_refused():
    envs = gym.vector.AsyncVectorEnv([one_copy] * 2, context="spawn")
    with pytest.raises(ValueError, match="separate processes"):
        envs.reset(seed=0)
    envs.close(terminate=True)


def test_a_file_of_another_environment_is_refused(tmp_path):
    random_play(env := EpisodeRisk(gym.make(BETTING), "cvar:0.75"), 20)
    env.save(path := tmp_path / "threshold.json")
    for other, cause in [(gym.make(TWO_STEP), "another environment"), (TwoStepEnv(), "another observation space")]:
        with pytest.raises(ValueError, match=cause):
            EpisodeRisk(other, "cvar:0.75").restore(path)
    (envs := vector.EpisodeRisk(make_vec(BETTING, 2), "cvar:0.75")).restore(path)
    assert envs.best_threshold == env.best_threshold


def test_a_search_of_format_1_keeps_its_observations_through_more_training_and_saving(tmp_path):
    (env := WRAPPERS["episode-risk-1.json"]()).restore(FOLDER / "episode-risk-1.json")
    env.unfreeze(), random_play(env, 200), env.freeze(), env.save(tmp_path / "again.json")
    (again := WRAPPERS["episode-risk-1.json"]()).restore(tmp_path / "again.json")
    again.reset(seed=0)
    margin = again.step(1)[0][-1]
    assert margin == pytest.approx(np.arcsinh((again.terms.threshold - again.total) / again.terms.spread))
