import numpy as np
import pytest

from risk_envs.arms import Gaussian
from risk_envs.features import as_features
from risk_envs.measures import as_measure
from risk_envs.regression.ridge import shrunk_inverse
from risk_envs.regression.risk_model import RiskModel
from tests.support import BUILT_IN


def test_the_shrunk_inverse_is_an_inverse():
    terms, ratios = (rng := np.random.default_rng(0)).normal(size=(6, 4)), rng.random(6)
    gram = terms @ terms.T
    np.testing.assert_allclose(shrunk_inverse(gram, ratios), np.linalg.inv(gram + np.diag(1 / ratios)), atol=1e-12)


@pytest.mark.parametrize("name", BUILT_IN)
def test_influence_is_the_change_of_risk_when_mass_is_added(name):
    measure, losses = BUILT_IN[name], np.sort(np.random.default_rng(0).gamma(2, size=300))
    moved = [measure.estimate(losses, 0.99 / 300 + 0.01 * (np.arange(300) == place)) for place in range(300)]
    expected = (np.array(moved) - measure.estimate(losses)) / 0.01
    assert np.sqrt(np.mean((measure.influence(losses) - expected) ** 2)) <= 0.2 * expected.std()


@pytest.mark.parametrize("risk", ["mean", "cvar:0.9", "var:0.9", "expectile", "mean-variance:1"])
def test_the_model_finds_the_risk_of_normal_losses(risk):
    rng, measure, size = np.random.default_rng(0), as_measure(risk), 60_000
    x, model = rng.uniform(-1, 1, (size, 2)), RiskModel(as_features(2), 1, measure)
    losses = rng.normal(x[:, 0] ** 2, np.exp(0.4 * x[:, 1]))
    for end in np.geomspace(8, size, 20).round().astype(int):
        model.renew(x[:end], np.zeros(end, int), losses[:end], np.array([end]))
    truth = np.array([measure.of(Gaussian(a**2, np.exp(0.4 * b))) for a, b in x[:200]])
    estimates, bounds = (model.risks(x[:200], optimistic)[:, 0] for optimistic in (False, True))
    assert np.sqrt(np.mean((estimates - truth) ** 2)) < 0.25 * truth.std()
    assert (bounds < estimates).all()
