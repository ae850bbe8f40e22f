import numpy as np
import pytest

from risk_envs.heavy_tails import clipped, truncated
from risk_envs.measures import CVaR, Mean, MeanCVaR, VaR

SAMPLES = [-5, *[1] * 13, 1.5, 100]  # 16^(1/4) is 2


def test_clipping_by_hand():
    assert clipped(CVaR(0.875), SAMPLES, q=0.25) == pytest.approx(1.75)
    assert clipped(Mean(), SAMPLES, q=0.25) == pytest.approx(14.5 / 16)
    assert clipped(MeanCVaR(0.875, 0.25), SAMPLES, q=0.25) == pytest.approx(14.5 / 64 + 0.75 * 1.75)


def test_truncation_is_the_papers_sum_on_distinct_samples():
    losses = np.random.default_rng(0).pareto(1.2, 200)
    bounds = (3**1.5 * np.arange(1, 201) / np.log(20)) ** (1 / 1.5)
    kept = (losses > VaR(0.9).estimate(losses)) & (losses <= bounds)
    assert 0 < kept.sum() < 20
    assert truncated(CVaR(0.9), losses, p=1.5, scale=3) == pytest.approx(losses[kept].sum() / 20)


@pytest.mark.parametrize("estimator", [clipped, truncated])
def test_units_and_ties(estimator):
    moved = estimator(MeanCVaR(), 60 * np.array(SAMPLES) + 7, centre=7, scale=60)
    assert moved == pytest.approx(60 * estimator(MeanCVaR(), SAMPLES) + 7)
    assert estimator(CVaR(), [0.25] * 100) == pytest.approx(0.25)
    with pytest.raises(ValueError, match="not VaR"):
        estimator(VaR(), SAMPLES)
