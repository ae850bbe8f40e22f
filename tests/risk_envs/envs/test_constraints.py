"""Regret under a constraint, by hand."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import wrappers
from risk_envs import ContextualBanditEnv, DriftingBanditEnv, Problem, RiskBanditEnv, make_vec
from risk_envs.arms import Constant, Uniform
from risk_envs.measures import CVaR
from risk_envs.scenarios import Episode, Scenario
from tests.support import REGRET_IDS
from wrappers import vector

# Their means are 4, 5, 7 and 6, and their CVaRs 6, 5.5, 7 and 9.
ARMS = [Uniform(0, 8), Uniform(4, 6), Constant(7), Uniform(0, 12)]
KEYS = ("risk_regret", "violation", "is_optimal")


def limited(limit, arms=ARMS, **options):
    return RiskBanditEnv(arms, "mean", 4, constraint="cvar:0.5", limit=limit, **options)


@pytest.mark.parametrize(
    ("limit", "regrets", "violations", "best"),
    [
        (9, [0, 1, 3, 2], [0, 0, 0, 0], 0),
        (6, [0, 1, 3, 2], [0, 0, 1, 3], 0),
        (5.5, [0, 0, 2, 1], [0.5, 0, 1.5, 3.5], 1),
        (5, [0.5, 0, 1.5, 3.5], [1, 0.5, 2, 4], 1),
    ],
)
def test_regret_and_violation_are_exact(limit, regrets, violations, best):
    (env := limited(limit)).reset(seed=0)
    infos = [env.step(arm)[-1] for arm in range(4)]
    expected = [regrets, violations, np.arange(4) == best]
    np.testing.assert_allclose([[info[key] for info in infos] for key in KEYS], expected, atol=1e-12)
    assert [infos[-1]["cumulative_risk_regret"], infos[-1]["cumulative_violation"]] == pytest.approx(
        [sum(regrets), sum(violations)]
    )
    assert {type(value) for value in infos[0].values()} == {float, bool}
    np.testing.assert_allclose([env.gaps, env.violations, env.feasible], [regrets, violations, np.equal(violations, 0)])
    (envs := make_vec(env, 4)).reset(seed=0)
    info = envs.step(np.arange(4))[-1]
    np.testing.assert_allclose([info[key] for key in KEYS], expected, atol=1e-12)


def test_a_limit_that_is_met_but_for_rounding_is_met():
    assert RiskBanditEnv([[0.1, 0.2], [0.0, 1.0]], constraint="mean", limit=0.15).violations[0] == 0


def drawn(rng):
    return [Uniform(0, top) for top in rng.uniform(1, 12, 4)]


@pytest.mark.parametrize("arms", [ARMS, drawn])
def test_the_costs_follow_shuffled_arms_and_arms_drawn_anew(arms):
    def by_hand(laws, arm):
        values, means = np.array([CVaR(0.5).of(law) for law in laws]), np.array([law.expectation() for law in laws])
        regret = max(means[arm] - means[values <= 5.7].min(), 0) if values.min() <= 5.7 else values[arm] - values.min()
        return pytest.approx([regret, max(values[arm] - 5.7, 0)])

    env = limited(5.7, arms, shuffle=True)
    (envs := make_vec(env, 3, autoreset_mode="SameStep")).reset(seed=0)
    for seed in range(6):
        env.reset(seed=seed)
        info = env.step(seed % 4)[-1]
        assert [info["risk_regret"], info["violation"]] == by_hand(env.arms, seed % 4)
        laws = envs.attribute_of(2, "arms")
        info = envs.step([0, 0, seed % 4])[-1]
        info = info.get("final_info", info)
        assert [info["risk_regret"][2], info["violation"][2]] == by_hand(laws, seed % 4)
        assert seed % 4 or info["cumulative_violation"][2] == info["violation"][2]


def test_each_context_and_phase_has_its_own_best_arm():
    options = {"risk": "mean", "constraint": "cvar:0.5", "limit": 5.5}
    drifting = DriftingBanditEnv([(ARMS[:2], 2), (ARMS[2:], 1)], **options)
    contexts = {"a": {"x": ARMS[0], "y": ARMS[1]}, "b": {"z": ARMS[2], "x": ARMS[3]}}
    for env in (drifting, make_vec(drifting, 1)):
        env.reset(seed=0)
        action = 0 if env is drifting else [0]
        assert np.ravel([env.step(action)[-1]["violation"] for _ in range(3)]) == pytest.approx([0.5, 0.5, 1.5])
    (envs := make_vec(single := ContextualBanditEnv(contexts, **options), 50)).reset(seed=0)
    seen = envs.contexts
    assert envs.step(np.zeros(50, int))[-1]["violation"] == pytest.approx(np.where(seen, 3.5, 0.5))
    for seed in range(6):
        context, _ = single.reset(seed=seed)
        assert single.step(0)[-1]["risk_regret"] == pytest.approx([0, 2][context])


@pytest.mark.parametrize("id", [id for id in REGRET_IDS if id != "RiskBandit/Features-v0"])
def test_every_id_with_a_table_of_arms_takes_a_constraint_and_keeps_its_losses(id):
    plain, env = gym.make(id), gym.make(id, constraint=CVaR(0.9), limit=1.5)
    check_env(env.unwrapped, skip_render_check=True)
    for each in (plain, env):
        each.reset(seed=3)
    assert [plain.step(0)[1] for _ in range(5)] == [env.step(0)[1] for _ in range(5)]
    assert gym.make(env.spec.from_json(env.spec.to_json())).unwrapped.problem == env.unwrapped.problem
    (envs := make_vec(id, 2, constraint="cvar:0.9", limit=1.5)).reset(seed=0)
    assert envs.step([0, 0])[-1]["violation"].min() >= 0


class Secretive(Scenario, Episode):
    problem = Problem(2, "mean")

    def episode(self, rng):
        return self

    def pull(self, arm):
        return 0.0, 0.0


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: RiskBanditEnv(ARMS, limit=3), "go together"),
        (lambda: RiskBanditEnv(ARMS, constraint="cvar"), "go together"),
        (lambda: limited(np.nan), "limit"),
        (lambda: gym.make("RiskBandit/HeavyTailed-v0", constraint="entropic", limit=3), "infinite"),
        (lambda: RiskBanditEnv(Secretive(), constraint="cvar", limit=3).reset(), "no one risk"),
        (lambda: wrappers.RiskReward(limited(6)), "breaks the constraint"),
        (lambda: vector.RiskReward(make_vec(limited(6), 2)), "breaks the constraint"),
    ],
)
def test_refusals(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
