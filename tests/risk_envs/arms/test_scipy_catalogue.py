"""Over SciPy's whole catalogue, shifted and scaled: the true risk is that of the draws, or the law is refused."""

import numpy as np
import pytest
from scipy import stats
from scipy.stats._distr_params import distcont, distdiscrete

from risk_envs import RiskBanditEnv
from risk_envs.arms import Gaussian, as_arm
from risk_envs.measures import CVaR, Mean, VaR

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # SciPy's own, far out in its tails

LAWS = {name: shapes for name, shapes in [*distcont, *distdiscrete] if isinstance(name, str)}
SLOW = {"gausshyper", "ksone", "kstwo", "levy_stable", "studentized_range"}  # a quantile takes SciPy milliseconds
NO_UPPER_MEAN = {"alpha", "cauchy", "foldcauchy", "halfcauchy", "kappa3", "landau", "levy", "skewcauchy"}
REFUSED = {
    ("vonmises", "frozen"): "circle",
    ("wrapcauchy", "frozen"): "do not follow its own law",
    ("genhyperbolic", "new"): "SciPy fails",
    ("geninvgauss", "new"): "SciPy fails",
}


def law(name, style):
    family = getattr(stats, name)
    continuous = isinstance(family, stats.rv_continuous)
    if style == "frozen":
        return family(*LAWS[name], loc=0.3, **({"scale": 1.7} if continuous else {}))
    try:
        made = stats.make_distribution(family)
    except (NotImplementedError, ValueError):
        pytest.skip("SciPy has no new-style form of it")
    standard = made(**dict(zip((family.shapes or "").replace(",", " ").split(), LAWS[name], strict=True)))
    return 1.7 * standard + 0.3 if continuous else standard


def assert_var_agrees(distribution, blocks):
    env = RiskBanditEnv([distribution], VaR(0.83))
    env.reset(seed=0)
    draws = np.concatenate([env.next_block(0) for _ in range(blocks)])
    noise = 4.5 * np.sqrt(0.83 * 0.17 / draws.size)
    assert (draws < env.risks[0]).mean() - noise <= 0.83 <= (draws <= env.risks[0]).mean() + noise
    return env.arms[0], draws


@pytest.mark.parametrize("style", ["frozen", "new"])
@pytest.mark.parametrize("name", sorted(LAWS.keys() - SLOW))
@pytest.mark.slow
def test_the_true_risk_is_that_of_the_draws(name, style):
    try:
        arm, draws = assert_var_agrees(law(name, style), blocks=2)
    except ValueError as refusal:
        assert REFUSED[name, style] in str(refusal)
        return
    tail = np.maximum(draws - np.quantile(draws, 0.9), 0) / 0.1
    for measure, terms, infinite in [(CVaR(0.9), tail, NO_UPPER_MEAN), (Mean(), draws, {*NO_UPPER_MEAN, "levy_l"})]:
        if name in infinite:
            with pytest.raises(ValueError, match="infinite"):
                measure.of(arm)
        else:
            noise = 4.5 * terms.std() / np.sqrt(draws.size)
            assert measure.of(arm) == pytest.approx(measure.estimate(draws), abs=noise + 1e-9)


@pytest.mark.parametrize("name", sorted(SLOW - {"studentized_range"}))
def test_the_slow_laws_under_var(name):
    assert_var_agrees(law(name, "frozen"), blocks=1)


@pytest.mark.parametrize(
    ("measure", "distribution", "right"),
    [
        (CVaR(0.95), stats.poisson(3, loc=0.3), 7.314),
        (CVaR(0.95), stats.poisson(3, 0.3), 7.314),
        (Mean(), stats.bernoulli(0.3, loc=0.4), 0.7),
        (Mean(), stats.binom(n=10, p=0.5, loc=0.1), 5.1),
        (Mean(), stats.rv_discrete(values=([0.5, 2], [0.5, 0.5]))(loc=0.1), 1.35),
        (Mean(), as_arm(stats.zipf(6, loc=0.5)) + 1, 1.5 + stats.zipf(6).mean()),
        (Mean(), stats.vonmises(1), 0),
    ],
)
def test_shifted_laws_by_hand(measure, distribution, right):
    assert measure.of(distribution) == pytest.approx(right, abs=5e-4)


def test_a_users_sampler_that_goes_against_its_law_is_refused():
    class Family(stats.rv_continuous):
        def _cdf(self, x):
            return x

        def _rvs(self, size=None, random_state=None):
            return random_state.random(size) ** 2

    class Shifted(Gaussian):
        def sample(self, rng, size):
            return super().sample(rng, size) + 1

    for arm in (Family(a=0, b=1)(), Shifted()):
        with pytest.raises(ValueError, match="do not follow its own law"):
            RiskBanditEnv([arm])
