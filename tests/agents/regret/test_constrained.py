"""The agents that heed a constraint."""

import copy

import numpy as np
import pytest

import agents
from risk_bench import compare
from risk_envs import BestArmEnv, Problem, RiskBanditEnv
from risk_envs.arms import Beta, Finite, Gaussian
from tests.agents.regret.test_thompson import HISTORIES, assert_same_frequencies
from tests.support import EVERY_MEASURE, feed, gym_loop

pytestmark = pytest.mark.slow

# The lowest mean is infeasible, and the safest arm is not the best.
ARMS = [Beta(0.5, 2.5), Beta(6, 16), Beta(60, 100), Beta(3, 3)]
GRADES = [Finite([0, 0.3, 0.4, 1], p) for p in ([0.85, 0, 0, 0.15], [0.3, 0.7, 0, 0], [0, 0, 1, 0])]
HEEDING = ["risk-lcb", "npts", "cvar-ts"]


def limited(arms=ARMS, horizon=4000, limit=0.5, **options):
    return RiskBanditEnv(arms, "mean", horizon, constraint="cvar:0.9", limit=limit, **options)


@pytest.mark.parametrize(
    ("risk", "constraint"),
    [("mean", "cvar"), ("cvar", "mean"), ("cpt", "var"), ("mean-variance", "cpt"), ("own", "expectile")],
)
@pytest.mark.parametrize(("history", "position"), [("uneven", 0.5), ("close", 0.5), ("close", -0.3), ("ties", 0.4)])
def test_thompson_sampling_reads_both_measures_off_one_draw(risk, constraint, history, position):
    risk, constraint, losses = EVERY_MEASURE[risk], EVERY_MEASURE[constraint], HISTORIES[history]
    values = [constraint.estimate(each) for each in losses]
    limit = min(values) + position * np.ptp(values)
    problem = Problem(len(losses), risk, support=(0, 1), constraint=constraint, limit=limit)
    agent, rng = feed(agents.NonParametricTS(problem, seed=0, anchor="lowest"), losses), np.random.default_rng(1)
    samples, plain = [np.sort([0.0, *each]) for each in losses], []
    for _ in range(2000):
        draws = [(atoms, rng.dirichlet(np.ones(atoms.size))) for atoms in samples]
        risks, values = (np.array([measure.risk(*draw) for draw in draws]).round(11) for measure in (risk, constraint))
        scores = np.where(values <= limit, risks, np.inf) if values.min() <= limit else values
        plain.append(np.lexsort((rng.random(len(losses)), agent.pulls, scores))[0])
    assert_same_frequencies(agent, plain)


def test_con_lcb_is_its_formula():
    (env := limited(horizon=1500, sigma=0.5, limit=-0.5)).reset(seed=0)
    agent, choices = agents.ConLCB.for_env(env, seed=0), set()
    gym_loop(env, agent, 4)
    for _ in range(1400):
        width = 0.5 * np.sqrt(2 * np.log(2 * 1500**2) / agent.pulls)
        risks, values = (
            np.array([measure.estimate(agent.losses(arm)) for arm in range(4)])
            for measure in (env.problem.risk, env.problem.constraint)
        )
        plausible = values - 10 * width <= -0.5
        expected = (
            np.where(plausible, risks - width, np.inf).argmin() if plausible.any() else (values - 10 * width).argmin()
        )
        assert gym_loop(env, agent, 1)[0] == [expected]
        choices.add(plausible.sum())
    assert len(choices) > 1


def test_they_learn_the_best_feasible_arm_where_the_neutral_baseline_does_not():
    summary = compare(limited(), [*HEEDING, "con-lcb", "lcb"], 30).summary()
    assert summary["best_arm_share"][HEEDING].min() > 0.85
    assert summary["total"][HEEDING].max() < summary["total"][["con-lcb", "lcb"]].min() / 2
    assert compare(limited(GRADES), ["multinomial-ts"], 20).summary()["best_arm_share"].min() > 0.85


@pytest.mark.parametrize(("constraint", "limit"), [("cvar:0.9", 1.5), ("mean-variance:0", 0.5)])
def test_mvts_judges_a_constraint_by_its_gaussian_model(constraint, limit):
    arms = [Gaussian(0, 1.2), Gaussian(0.3, 0.5), Gaussian(0.8, 0.1)]
    env = RiskBanditEnv(arms, "mean-variance:10", 4000, constraint=constraint, limit=limit)
    assert env.feasible.tolist() == [False, True, True] and env.risks.argmin() == 0
    assert compare(env, ["mvts"], 20).summary()["best_arm_share"].min() > 0.85


def test_with_no_feasible_arm_they_seek_the_least_violation():
    results = compare(limited([ARMS[0], ARMS[1], ARMS[3]], limit=0.1), HEEDING, 20)
    assert results.summary()["best_arm_share"].min() > 0.85 and not results.runs["any_feasible"].any()


def test_a_best_arm_just_within_the_limit_is_seldom_shut_out():
    arms = [Beta(2, 8), Beta(300, 500)]
    env = limited(arms, 10_000, 1.02 * limited(arms).problem.constraint.of(arms[0]))
    assert (compare(env, ["risk-lcb"], 200).runs["best_arm_share"] < 0.5).mean() < 0.05


@pytest.mark.parametrize("name", [*HEEDING, "con-lcb", "uniform"])
def test_the_compiled_run_is_the_gymnasium_loop_and_a_copy_goes_on_alike(name, tmp_path):
    (env := limited(horizon=700, shuffle=True)).reset(seed=4)
    agent = agents.factory(name)(env.problem, seed=4)
    pulled, _ = gym_loop(env, agent, 400)
    agent.save(tmp_path / "agent.npz")
    twin = gym_loop(copy.deepcopy(env), agents.load(tmp_path / "agent.npz"), 300)[0]
    more, info = gym_loop(env, agent, 300)
    results = compare(env, [name], [4])
    assert more == twin and results.trace(name, 4)["action"].tolist() == pulled + more and results.compiled.all()
    assert results.runs.loc[0, ["regret", "violation"]].tolist() == pytest.approx(
        [info["cumulative_risk_regret"], info["cumulative_violation"]]
    )


@pytest.mark.parametrize("name", HEEDING)
def test_masks_batches_and_a_window(name):
    env = limited()
    shares = (np.arange(500) + 0.5) / 500
    agent = feed(agents.factory(name)(env.problem, seed=0), [list(map(arm.quantile, shares)) for arm in ARMS])
    assert np.bincount(agent.act_many(50, allowed=[True, False, True, True])).argmax() == 2
    results = compare(env, [name, f"{name}:window=3000"], 10, batch=20, delay=30)
    assert results.summary()["best_arm_share"].min() > 0.7


def test_a_recommendation_heeds_the_constraint():
    env = BestArmEnv(ARMS, "mean", budget=2000, constraint="cvar:0.9", limit=0.5)
    assert compare(env, ["risk-lcb"], 20).runs["correct"].all()
    agent = feed(agents.Uniform(limited(limit=0.1).problem), [[0.5]] * 4)
    assert agent.recommend() is None


@pytest.mark.parametrize(
    ("name", "problem", "cause"),
    [
        ("u-ucb", Problem(2, "cvar", support=(0, 1), constraint="mean", limit=1), "without a constraint; use RiskLCB"),
        ("risk-lcb:dkw", Problem(2, "cvar", constraint="mean", limit=1), "bound=dkw"),
        ("con-lcb", Problem(2, "cvar", sigma=1), "a constraint"),
        ("con-lcb", Problem(2, "mean", sigma=1, constraint="var", limit=1), "Lipschitz"),
        ("mvts", Problem(2, "mean-variance", constraint="cpt", limit=1), "mean-variance or a distortion"),
    ],
)
def test_refusals(name, problem, cause):
    with pytest.raises(agents.Unsuited, match=cause):
        agents.factory(name)(problem)
