"""Intervals hold the truth about as often as they say. benchmarks/coverage.py measures that on more cases."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from risk_bench import Evaluation, compare, inspect
from risk_bench.report import summaries
from risk_bench.report.best_arm import BestArm
from risk_bench.report.statistics import mean_interval, sign_test
from risk_envs import RiskBanditEnv
from risk_envs.arms import Bernoulli, Constant, Empirical, Gaussian, LogNormal
from risk_envs.measures import Mean, MeanVariance, as_measure

pytestmark = pytest.mark.slow

LAWS = {"lognormal": LogNormal(0, 1), "normal": Gaussian(3, 1)}


def is_near_95(covered):
    """Not below it by more than chance allows, at 1%."""
    return stats.binomtest(int(sum(covered)), len(covered), 0.95, "less").pvalue > 0.01


@pytest.mark.parametrize(("law", "size"), [("lognormal", 20), ("lognormal", 100), ("normal", 5), ("normal", 100)])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_mean_over_seeds(law, size, sign):
    values = sign * LAWS[law].sample(np.random.default_rng(0), size * 2000).reshape(size, -1)
    (_, low, high), truth = mean_interval(values), sign * LAWS[law].expectation()
    assert is_near_95((low <= truth) & (truth <= high))
    students = 2 * stats.t.ppf(0.975, size - 1) * stats.sem(values)
    assert (
        1 - 1e-9
        <= np.min((high - low) / students)
        <= np.median((high - low) / students)
        < (1.25 if law == "normal" else 2)
    )


def test_a_known_worst_value_gives_about_the_exact_bound_on_an_event_never_seen():
    assert mean_interval(np.zeros(50), worst=1)[2] == pytest.approx(1 - 0.025 ** (1 / 50), rel=0.02)
    assert mean_interval(np.full(9, 7.0)) == (7, 7, 7)


def test_the_sign_test_is_scipys():
    assert sign_test(np.array([1] * 9 + [-1] * 2 + [0] * 30)) == pytest.approx(stats.binomtest(2, 11).pvalue)


def test_regret_where_a_few_runs_lock_in():
    env = RiskBanditEnv([Bernoulli(0.02), Constant(0.5)], horizon=5000)
    results = compare(env, ["risk-lcb"], 1000)
    truth = results.runs["regret"].mean()
    for size in (20, 100):
        parts = (results.runs.sample(size, replace=True, random_state=trial) for trial in range(200))
        ends = (summaries.curve_interval(results, rows, "regret", rows["regret"].to_numpy()) for rows in parts)
        assert is_near_95([low <= truth <= high for _, low, high in ends])
    locked, clear = (results.runs["seed"][results.runs["regret"] > limit] for limit in (400, -1))
    marked = compare(env, ["risk-lcb"], [locked.iloc[0], *clear[~clear.isin(locked)][:19]])
    assert all("one run is 9" in text or "one run is 100" in text for text in (repr(marked), marked.to_latex()))
    assert "one run" not in repr(compare("RiskBandit/Flights-v0", ["uniform", "cvar-ts"], 20))


@pytest.mark.parametrize(("risk", "law", "trials"), [("cvar:0.99", "lognormal", 100), ("evar:0.99", "normal", 12)])
def test_the_risk_of_an_evaluation(risk, law, trials):
    measure, rng = as_measure(risk), np.random.default_rng(0)
    intervals = [Evaluation(LAWS[law].sample(rng, 1000), measure).interval for _ in range(trials)]
    assert np.isfinite(intervals).all()
    assert is_near_95([low <= measure.of(LAWS[law]) <= high for low, high in intervals])
    few = Evaluation(LAWS[law].sample(rng, 999), measure)
    assert few.interval == (-np.inf, np.inf) and "too few episodes" in repr(few)


def test_rows_that_come_by_the_day_are_resampled_by_the_day():
    def interval(seed, **options):
        rng, day = np.random.default_rng(seed), np.repeat(np.arange(60), 50)
        table = pd.DataFrame({"day": day, "arm": "A", "loss": rng.normal(size=60)[day] + rng.normal(size=day.size)})
        return inspect(table, risk="cvar:0.8", **options).summary().loc["A", ["risk_low", "risk_high"]]

    truth = as_measure("cvar:0.8").of(Gaussian(0, 2**0.5))
    by_day, by_row = ([interval(seed, **options) for seed in range(30)] for options in ({"cluster": "day"}, {}))
    assert is_near_95([low <= truth <= high for low, high in by_day])
    assert np.mean([low <= truth <= high for low, high in by_row]) < 0.6


def test_what_a_day_does_to_both_arms_is_no_noise_in_their_difference():
    rng, day = np.random.default_rng(0), np.repeat(np.arange(100), 40)
    loss = 3 * rng.normal(size=100)[day] + np.tile([0, 0.3], 2000) + 0.1 * rng.normal(size=4000)
    table = pd.DataFrame({"day": day, "arm": ["A", "B"] * 2000, "loss": loss})
    assert inspect(table, risk="mean", cluster="day").summary()["best"].to_dict() == {"A": True, "B": False}
    assert "too few samples" in inspect(table[table["day"] < 9], risk="mean", cluster="day").verdict


def claims(measure, law, sizes, factor):
    """Of 40 tables whose first arm is `factor` times the second: in how many each arm is called best."""
    sure = {"first": 0, "second": 0}
    for rng in map(np.random.default_rng, range(40)):
        first, second = (LAWS[law].sample(rng, size) for size in sizes)
        verdict = BestArm(measure, {"first": Empirical(factor * first), "second": Empirical(second)})
        sure[verdict.leader] += verdict.is_sure
    return [*sure.values()]


@pytest.mark.parametrize("sizes", [(12, 1000), (30, 1000), (150, 1000), (60, 60)])
@pytest.mark.parametrize("law", LAWS)
def test_a_worse_arm_seldom_wins_at_95_percent(law, sizes):
    assert claims(MeanVariance(1), law, sizes, 1.05)[0] <= 0.05 * 40


def test_a_clear_winner_is_still_called_sure():
    assert claims(Mean(), "lognormal", (300, 300), 2) == [0, 40]


def test_no_failure_in_200_is_not_surely_better_than_one():
    verdict = BestArm(Mean(), {"none": Empirical([0] * 200), "one": Empirical([0] * 199 + [1])})
    assert verdict.probability == pytest.approx(0.5, abs=0.08)
    assert verdict.arms["none"].interval.high == pytest.approx(1 - 0.025 ** (1 / 200), rel=0.25)


def test_few_samples_are_called_so_and_close_risks_get_their_digits():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"A": 100.01 + 1e-4 * rng.normal(size=40), "B": 100.04 + 1e-4 * rng.normal(size=40)})
    _, verdict, listed, _ = inspect(table, loss=True, risk="mean").tables()
    assert "A (100.01)" in verdict.rows[0][0] and "B (100.04)" in verdict.rows[0][0]
    assert len(set(listed.rows[0][4].split(" to "))) == 2
    few = inspect(table[:12], loss=True, risk="mean")
    assert "too few samples" in few.verdict and not few.summary()[["leader", "best"]].any(axis=None)
