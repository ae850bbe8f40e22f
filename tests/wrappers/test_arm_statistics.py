import numpy as np
import pytest

from risk_envs import RiskBanditEnv
from risk_envs.arms import Constant, Lomax, StudentT
from wrappers import ArmStatistics


def observations(arms, actions, risk="cvar:0.9"):
    env = ArmStatistics(RiskBanditEnv(arms, risk, len(actions)))
    first, _ = env.reset(seed=0)
    steps = [env.step(action) for action in actions]
    assert steps[-1][2:4] == (True, False)
    seen = [first, *(step[0] for step in steps)]
    assert all(observation in env.observation_space for observation in seen)
    np.testing.assert_array_equal(env.reset()[0], first)
    return np.array(seen)


def test_a_case_by_hand():
    seen = observations([Constant(1), Constant(5), Constant(0)], [0, 1, 1])
    assert seen[0].tolist() == [0] * 9 + [1]
    assert seen[2] == pytest.approx([0.5, -1 / 3, -1 / 3, 0.5, 1 / 3, 1 / 3, 0, 0, 0, 1 / 3])


def test_heavy_tails_stay_bounded_and_units_do_not_matter():
    arms, actions = [Lomax(1.1), StudentT(1.5), Constant(3)], np.random.default_rng(0).integers(3, size=500)
    seen = observations(arms, actions)
    np.testing.assert_allclose(observations([1e9 * arm + 1e9 for arm in arms], actions), seen, atol=1e-6)
    assert seen.std(axis=0).min() > 0.01
