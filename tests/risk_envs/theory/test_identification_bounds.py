"""Kinf towards a higher risk, and the characteristic time, against closed forms and direct searches."""

import numpy as np
import pytest
from scipy import optimize, special

from risk_envs import theory
from risk_envs.arms import Bernoulli, Beta, Constant, Finite, Gaussian, Uniform
from risk_envs.instances.flights import flights
from risk_envs.measures import CVaR, Distortion, MeanCVaR
from tests.risk_envs.theory.test_theory import kl
from tests.support import EVERY_MEASURE

ATOMS = np.array([0, 0.2, 0.45, 0.7, 1])
WEIGHTS = np.array([0, 0.5, 0.3, 0.2, 0])


def searched(measure, target, side):
    """The primal problem. Each threshold's constraint is linear: all must hold upwards, and one downwards."""

    def least(thresholds):
        rows = np.array([measure.surrogate(ATOMS, threshold) for threshold in thresholds])
        constraints = [{"type": "ineq", "fun": lambda q: side * (rows @ q - target)}]
        constraints += [{"type": "eq", "fun": lambda q: q.sum() - 1}]
        found = optimize.minimize(
            lambda q: special.rel_entr(WEIGHTS, q).sum(),
            np.full(5, 0.2),
            bounds=[(1e-12, 1)] * 5,
            constraints=constraints,
            tol=1e-13,
        )
        return found.fun if constraints[0]["fun"](found.x).min() > -1e-9 else np.inf

    return least(ATOMS) if side > 0 else min(least([threshold]) for threshold in ATOMS)


@pytest.mark.parametrize(
    "measure", [CVaR(0.5), CVaR(0.75), CVaR(0.95), MeanCVaR(0.7, 0.3), MeanCVaR(0.9, 0.8)], ids=repr
)
@pytest.mark.parametrize("target", [0.1, 0.3, 0.68, 0.75, 0.95])
@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")
def test_kinf_of_a_blend_against_a_direct_search(measure, target):
    arm = Finite(ATOMS[1:4], WEIGHTS[1:4])
    side = np.sign(target - measure.of(arm))
    assert theory.kinf(arm, measure, target, 0, 1) == pytest.approx(searched(measure, target, side), rel=1e-4, abs=1e-9)
    assert theory.kinf(arm, measure, target, **({"lowest": 0} if side > 0 else {"highest": 1})) == 0


@pytest.mark.parametrize("target", [0.3, 0.42, 0.5])
def test_the_branch_and_bound_finds_the_best_of_all_thresholds(target):
    losses = np.sort(np.random.default_rng(0).beta(2, 6, 150))

    def at(threshold):
        excess = np.maximum(losses - threshold, 0) / 0.1
        return theory.kinf(excess, "mean", target - threshold, 0)

    least = min(map(at, [0, *losses[losses < target]]))
    assert theory.kinf(losses, "cvar:0.9", target, 0) == pytest.approx(least, rel=1e-6)


def test_kinf_upwards_against_closed_and_dual_forms():
    arm = flights()["AA"]
    assert theory.kinf(Bernoulli(0.2), "mean", 0.6, highest=1) == pytest.approx(kl(0.2, 0.6))
    assert theory.kinf(Constant(2), "cvar:0.9", 3, highest=6) == pytest.approx(-np.log(1 - 0.1 / 4))
    assert theory.kinf(Uniform(), "var:0.5", 0.8, highest=1) == pytest.approx(kl(0.2, 0.5))
    assert theory.kinf(Uniform(), "cvar", 1, highest=1) == np.inf
    twin = Distortion(lambda share: np.minimum(share / 0.05, 1))
    assert theory.kinf(arm, twin, 160, highest=800) == pytest.approx(
        theory.kinf(arm, "cvar", 160, highest=800), rel=1e-3
    )
    expected = theory.kinf(Finite(np.exp(0.01 * arm.atoms), arm.weights), "mean", np.exp(0.5), highest=np.exp(8))
    assert theory.kinf(arm, "entropic:0.01", 50, highest=800) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("name", [name for name, measure in EVERY_MEASURE.items() if measure.monotone])
@pytest.mark.slow
def test_kinf_upwards_under_any_monotone_measure_against_a_grid_of_laws(name):
    measure, atoms, p = EVERY_MEASURE[name], np.array([-1.0, 0.5, 2.0]), np.array([0.7, 0.3])
    arm = Finite(atoms[:2], p)
    target, least = 0.6 * measure.of(arm) + 0.4 * measure.estimate([2]), np.inf
    for upper_share in special.expit(np.linspace(-3, 6, 200)):  # of the mass that stays on the two atoms
        law, low, high = np.array([1 - upper_share, upper_share]), 0.0, 1.0
        for _ in range(30):
            kept = (low + high) / 2
            low, high = (kept, high) if measure.estimate(atoms, [*kept * law, 1 - kept]) > target else (low, kept)
        least = min(least, special.rel_entr(p, low * law).sum())
    assert 0.9 * least <= theory.kinf(arm, measure, target, highest=2) <= least * (1 + 1e-4)


def time_of_coins(means):
    """Under the mean, the closest alternative of two coins is their weighted mean."""

    def rate(logits):
        shares = special.softmax(logits)
        pooled = (shares[0] * means[0] + shares[1:] * means[1:]) / (shares[0] + shares[1:])
        return (shares[0] * kl(means[0], pooled) + shares[1:] * kl(means[1:], pooled)).min()

    options = {"xatol": 1e-9, "fatol": 1e-14, "maxiter": 10**4}
    return -1 / optimize.minimize(lambda x: -rate(x), np.zeros(means.size), method="Nelder-Mead", options=options).fun


@pytest.mark.parametrize("means", [[0.1, 0.3], [0.5, 0.55, 0.6], [0.02, 0.05, 0.9]])
def test_the_characteristic_time_of_coins(means):
    coins, expected = [*map(Bernoulli, means)], time_of_coins(np.array(means))
    assert theory.characteristic_time(coins[::-1], "mean") == pytest.approx(expected, rel=1e-3)
    assert theory.pulls_lower_bound(coins, "mean", 0.05) == pytest.approx(expected * kl(0.05, 0.95), rel=1e-3)


def test_the_characteristic_time_under_other_measures():
    """A coin's CVaR is its mean over 1 - alpha, so the two order coins alike."""
    means = np.array([0.02, 0.05])
    assert theory.characteristic_time([*map(Bernoulli, means)], "cvar:0.8") == pytest.approx(
        time_of_coins(means), rel=1e-3
    )
    # By symmetry the two medians meet half way, where each arm has 0.55 of its mass on one side.
    assert theory.characteristic_time([Uniform(), Uniform() + 0.1], "var:0.5") == pytest.approx(
        1 / kl(0.55, 0.5), rel=1e-3
    )


def test_the_characteristic_time_is_free_of_units_and_grows_with_what_is_unknown():
    arms = [Beta(2, 8), Beta(1, 2.5), Beta(6, 14)]
    plain = theory.characteristic_time(arms, "cvar:0.9")
    assert theory.characteristic_time([1000 * arm - 7 for arm in arms], "cvar:0.9") == pytest.approx(plain, rel=1e-6)
    assert theory.characteristic_time(arms, "cvar:0.9", epsilon=0.02) < plain
    assert theory.characteristic_time(arms, "cvar:0.9", (0, 3)) > plain


def test_ties_cannot_be_settled_without_slack():
    twins = [Bernoulli(0.4)] * 2
    assert theory.characteristic_time(twins, "mean") == np.inf
    rate = 1 / theory.characteristic_time(twins, "mean", epsilon=0.02)
    assert rate == pytest.approx(kl(0.4, 0.41) / 2 + kl(0.4, 0.39) / 2, rel=1e-3)
    assert theory.pulls_lower_bound(twins, "mean", 0.05, epsilon=0.02) == pytest.approx(kl(0.475, 0.05) / rate)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: theory.characteristic_time([Gaussian(0, 1), Gaussian(1, 1)], "cvar"), "bounded support"),
        (lambda: theory.characteristic_time([Uniform(), Uniform(0, 2)], "cvar", (0, 1)), "above the highest"),
        (lambda: theory.characteristic_time([Uniform()], "cvar"), "number of arms"),
        (lambda: theory.characteristic_time([Uniform(), Uniform(0, 2)], "mean-variance"), "monotone"),
        (lambda: theory.kinf(Uniform(), "cvar", 0.5), "lowest possible loss"),
        (lambda: theory.kinf(Uniform(), "cvar", np.nan, 0), "target"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
