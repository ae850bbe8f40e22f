"""The problems of several steps, and their solver."""

import itertools
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.env_checker import check_env as check_for_sb3

from risk_bench import evaluate
from risk_envs import make_vec
from risk_envs.arms import Finite
from risk_envs.catalogue import EPISODES
from risk_envs.episodes import BettingEnv, FiniteEpisodeEnv, Outcome, TwoStepEnv, exact_risk, exact_totals, optimum
from risk_envs.measures import CVaR, as_measure
from tests.support import BUILT_IN


@pytest.mark.parametrize("name", EPISODES)
def test_both_checkers_accept_it(name):
    check_env(gym.make(name).unwrapped)
    check_for_sb3(gym.make(name))


@pytest.mark.parametrize(
    ("name", "totals"),
    [
        ("RiskEpisode/TwoStep-v0", [-1.5, -1.5, -0.5, -0.5, -1.5, -0.5, -0.5, -1.5]),
        ("RiskEpisode/Betting-v0", [95.0, 91.0, 87.0, 87.0, 82.0, 89.0, 87.0, 93.0]),
    ],
)
def test_the_same_seed_gives_the_released_losses(name, totals):
    assert evaluate(gym.make(name), lambda observation: 1, "mean", 8, seed=7).totals.tolist() == totals


@pytest.mark.parametrize(("alpha", "lowest", "of_the_lowest_mean"), [(0.8, 91.3376, 97.26), (0.9, 93.4945, 100)])
def test_the_betting_game_has_the_reference_values(alpha, lowest, of_the_lowest_mean):
    assert optimum(BettingEnv(), CVaR(alpha)).risk == pytest.approx(lowest, abs=5e-5)
    assert CVaR(alpha).of(optimum(BettingEnv(), "mean").totals) == pytest.approx(of_the_lowest_mean, abs=5e-3)


@pytest.mark.parametrize("risk", ["cvar:0.75", "cvar:0.3", "mean-cvar:0.75", "mean-variance:0.5", "entropic:2", "oce"])
def test_the_optimum_is_the_best_of_all_policies(risk):
    measure, seconds = BUILT_IN.get(risk, risk), [[(0.75, -1.5), (0.25, 0)], [(1, -0.5)]]
    laws = []
    for policy in itertools.product(seconds, repeat=2):
        ends = [
            (first + loss, chance / 2) for first, each in zip((0, -1), policy, strict=True) for chance, loss in each
        ]
        laws.append(Finite(*zip(*ends, strict=True)))
    best = optimum(TwoStepEnv(), measure)
    assert best.risk == pytest.approx(min(as_measure(measure).of(law) for law in laws))


def test_playing_follows_the_listed_outcomes():
    totals = evaluate(BettingEnv(), lambda observation: 1 * (observation[1] > 0.85), "mean", 20_000).totals
    chances = {95 - a - b: 0.0 for a, b in itertools.product((1, 10, -1), repeat=2)}
    for (a, p), (b, q) in itertools.product([(1, 0.7), (10, 0.05), (-1, 0.25)], repeat=2):
        chances[95 - a - b] += p * q
    assert {total: np.mean(totals == total) for total in set(totals)} == pytest.approx(chances, abs=0.014)


def test_what_cannot_be_solved_is_refused():
    with pytest.raises(ValueError, match="no minimum of an expectation"):
        optimum(TwoStepEnv(), "var:0.9")
    for env, cause in [
        (gym.wrappers.NormalizeReward(TwoStepEnv()), "may keep a state"),
        (gym.make("CartPole-v1"), "no transition table"),
        (gym.make("CliffWalking-v1"), "no time limit"),
        (gym.make("FrozenLake-v1", max_episode_steps=10**6), "too large"),
        (gym.make("Taxi-v4", fickle_passenger=True), "fickle"),
        (Drawn(0, mass=0.9), "must sum to 1"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            optimum(env, "cvar")


@pytest.mark.slow
def test_what_is_too_large_is_refused():
    with pytest.raises(ValueError, match="too large"):
        optimum(gym.make("Taxi-v4", is_rainy=True), "mean-variance")
    with pytest.raises(ValueError, match="too large"):
        make_vec(
            type(
                "Doubling",
                (Drawn,),
                {
                    "steps": 40,
                    "outcomes": lambda self, step, state, action: [Outcome(1, 0, 2 * state + action)],
                    "is_terminal": lambda self, state: False,
                },
            )(0),
            2,
        )


@pytest.mark.parametrize(
    ("make", "lowest", "of_the_lowest_mean"),
    [
        (lambda: gym.make("RiskEpisode/GuardedMaze-v0"), 14.13, 34.74),
        (lambda: gym.make("RiskEpisode/Inventory-v0"), -6.62, 20),
        (lambda: gym.make("CliffWalking-v1", is_slippery=True, max_episode_steps=200), 116.615, 116.615),
    ],
)
def test_the_suite_has_the_reference_values(make, lowest, of_the_lowest_mean):
    assert optimum(make(), "cvar:0.9").risk == pytest.approx(lowest, abs=0.005)
    assert CVaR(0.9).of(optimum(make(), "mean").totals) == pytest.approx(of_the_lowest_mean, abs=0.005)


def test_gymnasiums_tables_have_their_known_values():
    assert optimum(gym.make("CliffWalking-v1", max_episode_steps=50), "cvar").risk == 13
    assert optimum(gym.make("Taxi-v4"), "mean").risk == pytest.approx(-7.93)
    assert optimum(gym.make("FrozenLake-v1", max_episode_steps=2000), "mean").risk == pytest.approx(-14 / 17)


class Drawn(FiniteEpisodeEnv):
    """A random process with losses of both signs that lie on no lattice. The state 3 is terminal."""

    start, steps, n_actions, observation_space = 0, 4, 2, gym.spaces.Dict(state=gym.spaces.Discrete(4))

    def __init__(self, seed, mass=1.0):
        super().__init__()
        rng = np.random.default_rng(seed)
        self.table = (
            mass * rng.dirichlet([1, 1], (3, 2)),
            rng.normal(0.3, size=(3, 2, 2)),
            rng.integers(4, size=(3, 2, 2)),
        )

    def outcomes(self, step, state, action):
        return [*map(Outcome, *(each[state, action].tolist() for each in self.table))]

    def is_terminal(self, state):
        return state == 3

    def observe(self, step, state):
        return {"state": state}


def plain_value(env, cost, policy=None):
    """The least mean cost of the total, or a policy's, by recursion."""

    @cache
    def value(step, state, total):
        if step == env.steps or env.is_terminal(state):
            return cost(total)
        actions = [
            sum(p * value(step + 1, then, total + loss) for p, loss, then in env.outcomes(step, state, action))
            for action in range(2)
        ]
        return min(actions) if policy is None else np.dot(policy(env.observe(step, state), total), actions)

    return value(0, 0, 0.0)


def mixing(observation, total):
    return [0.5, 0.5] if observation["state"] else [float(total > 0), float(total <= 0)]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("risk", ["cvar:0.7", "mean-cvar:0.8,0.6", "mean", "mean-variance:2", "entropic:1"])
def test_the_solvers_against_plain_recursion(seed, risk):
    env, measure = Drawn(seed), as_measure(risk)
    thresholds = (
        exact_totals(env, lambda observation: [0.5, 0.5]).atoms if measure.as_blend() else np.linspace(-6, 6, 300)
    )
    least = min(plain_value(env, lambda total, v=v: measure.surrogate(total, v)) for v in thresholds)
    assert least - (1e-9 if measure.as_blend() else 1e-3) <= optimum(env, risk).risk <= least + 1e-9
    v = measure.threshold.of(exact_totals(env, mixing, sees_total=True))
    expected = plain_value(env, lambda total: measure.surrogate(total, v), mixing)
    assert exact_risk(env, mixing, risk, sees_total=True) == pytest.approx(expected)


def test_stateless_wrappers_are_honoured():
    moved = gym.wrappers.TransformReward(TwoStepEnv(), lambda reward: 8 * reward - 62)
    assert optimum(moved, "cvar:0.75").risk == pytest.approx(118)
    assert optimum(gym.wrappers.TimeLimit(moved, 1), "mean").risk == 58
    flat = gym.wrappers.FlattenObservation(moved)
    assert exact_risk(flat, lambda observation: int(observation[1]), "cvar:0.75") == pytest.approx(120)


def test_a_policy_that_is_no_function_of_its_observation_is_refused():
    rng = np.random.default_rng(0)
    for policy, cause in [
        (lambda seen: rng.integers(6), "two answers"),
        (lambda seen: 6, "the action"),
        (lambda seen: [1, 1], "probabilities"),
        (3, "a policy is"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            exact_risk(BettingEnv(), policy, "mean")


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("make", [*(lambda name=name: gym.make(name) for name in EPISODES), lambda: Drawn(1)])
def test_the_vector_form_has_the_exact_law_in_every_mode(make, mode):
    env, rng = make(), np.random.default_rng(0)
    law = exact_totals(env, lambda observation: np.full(env.action_space.n, 1 / env.action_space.n))
    (envs := make_vec(env, 3000, autoreset_mode=mode)).reset(seed=0)
    totals, going = np.zeros(3000), np.ones(3000, bool)
    while going.any():
        observations, rewards, ended, truncated, _ = envs.step(rng.integers(env.action_space.n, size=3000))
        totals, going = totals - going * rewards, going & ~ended
        assert observations in envs.observation_space and not truncated.any()
        if mode is AutoresetMode.DISABLED and ended.any():
            envs.reset(options={"reset_mask": ended})
    assert max(abs(np.mean(totals > atom + 1e-9) - law.survival(atom)) for atom in law.atoms) < 0.036  # DKW, at 0.001


@pytest.mark.parametrize("name", ["RiskEpisode/GuardedMaze-v0", "RiskEpisode/Inventory-v0"])
@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_the_picture_follows_the_state(name, mode):
    env, envs = gym.make(name, render_mode=mode), make_vec(name, 2, render_mode=mode)
    env.reset(seed=0), envs.reset(seed=0)
    first = env.render()
    env.step(2)
    assert np.array_equal(first, envs.render()[1]) and not np.array_equal(first, env.render())


def test_the_maze_ends_at_its_goal():
    (env := gym.make("RiskEpisode/GuardedMaze-v0", render_mode="ansi")).reset(seed=0)
    steps = next(count for count in itertools.count(1) if env.step(1)[2])
    assert 4 <= steps < 40 and env.render().startswith("S.g.@")
    with pytest.raises(gym.error.ResetNeeded):
        env.step(1)


def listing(outcomes, steps=1, **more):
    fields = {"start": 0, "steps": steps, "n_actions": 1, "observation_space": gym.spaces.Discrete(9), **more}
    methods = {"outcomes": lambda self, step, state, action: [*itertools.starmap(Outcome, outcomes(state))]}
    return type("Listing", (FiniteEpisodeEnv,), fields | methods | {"observe": lambda self, step, state: state})()


def test_impossible_states_are_never_asked_about_and_a_huge_loss_merges_no_others():
    def walk(state):
        return [(1 - state / 3, 0, state + 1), (state / 3, 1, state - 1)]

    assert exact_totals(listing(walk, 2), lambda seen: 0).weights == pytest.approx([2 / 3, 1 / 3])
    assert optimum(listing(walk, 8), "mean").risk == pytest.approx(3.2501, abs=1e-4)
    rare = listing(lambda state: [(0.5, 0, 0), (0.5 - 1e-13, 1, 0), (1e-13, 1e12, 0)])
    assert optimum(rare, "mean").risk == pytest.approx(0.6)


def test_a_step_of_its_own_is_refused():
    with pytest.raises(TypeError, match="a step of its own"):
        optimum(listing(lambda state: [(1, 0, 0)], step=lambda self, action: None), "mean")
