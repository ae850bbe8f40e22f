import numpy as np
import pytest

from risk_envs import RiskBanditEnv
from risk_envs.arms import Constant, Gaussian, Lomax, StudentT
from risk_envs.measures import CPT, Entropic, MeanVariance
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


@pytest.mark.parametrize("unit", [0.001, 1000])
@pytest.mark.parametrize(
    "measure",
    [MeanVariance, lambda unit: MeanVariance(0), lambda unit: CPT(0.3 * unit), lambda unit: Entropic(1 / unit)],
    ids=["mean-variance", "variance", "cpt", "entropic"],
)
def test_a_risk_in_other_units_than_the_losses_is_observed_alike(measure, unit):
    arms, actions = [Gaussian(0, 1), Gaussian(1, 0.5), Gaussian(-1, 2)], np.random.default_rng(0).integers(3, size=60)
    seen = observations(arms, actions, measure(1))
    np.testing.assert_allclose(observations([unit * arm for arm in arms], actions, measure(unit)), seen, atol=1e-5)
    assert abs(seen[-1, 2::3]).max() > 0.1
