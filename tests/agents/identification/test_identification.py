import gymnasium as gym
import numba
import numpy as np
import pytest
from scipy import optimize, special, stats

import agents
from agents._kernels import confidence_band
from agents.identification.qlucb import _LOG_STEP, margins
from agents.identification.successive_rejects import phase_lengths
from risk_bench import compare
from risk_envs import BestArmEnv, Problem
from risk_envs.arms import Bernoulli, Beta, Constant, Finite, Gaussian, Uniform
from risk_envs.measures import MEASURES
from tests.support import IDS, REGRET_IDS, compiled_run, gym_loop

CONTINUOUS = [Uniform(0.12, 1), Uniform(0, 0.85), Beta(3, 1.5)]
TIED = [Finite([0, 0.5, 1], p) for p in ([0.3, 0.35, 0.35], [0.3, 0.6, 0.1], [0.1, 0.5, 0.4])]
VARIANCE = {"risk": "mean", "constraint": "mean-variance:0"}
TAIL = {"risk": "mean", "constraint": "var:0.8"}


@pytest.mark.parametrize(
    ("budget", "n_arms", "lengths"),
    [(100, 4, (16, 21, 31)), (2000, 4, (316, 421, 631)), (600, 6, (51, 61, 77, 102, 153))],
)
def test_successive_rejects_pulls_its_phase_lengths(budget, n_arms, lengths):
    env = BestArmEnv([Constant(-arm) for arm in range(n_arms)], budget=budget)
    env.reset(seed=0)
    gym_loop(env, agent := agents.SuccessiveRejects.for_env(env, seed=0), budget)
    assert agent.pulls.tolist() == [*lengths, lengths[-1]]
    assert agent.done and agent.recommend() == n_arms - 1
    with pytest.raises(RuntimeError, match="recommend"):
        agent.act()
    agent.update(0, loss=-1)  # late feedback
    assert agent.recommend() == n_arms - 1


def test_no_budget_is_overrun():
    for n_arms in range(2, 12):
        for budget in range(n_arms + 1, 200):
            lengths = phase_lengths(budget, n_arms)
            assert sum(lengths) + lengths[-1] <= budget


@pytest.mark.parametrize("risk", MEASURES)
@pytest.mark.slow
def test_the_budget_agents_serve_every_measure(risk):
    env = BestArmEnv([Uniform(1, 3), Uniform(0, 1), Uniform(0.5, 4)], risk, budget=300)
    assert compare(env, ["sr", "uniform-exploration", "qsar"], 5).runs["correct"].all()


@pytest.mark.parametrize("name", ["sr", "uniform-exploration"])
@pytest.mark.parametrize("estimator", ["clipped", "truncated"])
def test_heavy_tailed_estimators_are_free_of_units_and_consistent(name, estimator):
    arms = gym.make("RiskBandit/HeavyTailed-v0").unwrapped.arms
    envs = [BestArmEnv([unit * arm + 100 * unit for arm in arms], "mean-cvar", budget=2000) for unit in (1, 1024)]
    plain, scaled = (compare(env, [f"{name}:{estimator}"], 30).runs["correct"] for env in envs)
    assert plain.equals(scaled)
    assert compare(envs[1], [f"{name}:{estimator}"], 30, budgets=[50_000]).runs["correct"].mean() >= 0.9


@pytest.mark.parametrize("name", ["qsar", "uniform-exploration"])
@pytest.mark.parametrize("m", [1, 2, 4])
def test_the_best_m(name, m):
    env = BestArmEnv([Gaussian(mean, 0.3) for mean in (3, 0, 4, 1, 2)], "var:0.7", budget=500, m=m)
    assert compare(env, [name], 10).runs["correct"].all()


@pytest.mark.parametrize(
    ("name", "arms", "options"),
    [
        *(
            (name, arms, {"risk": "var:0.8", "epsilon": 0.08})
            for name in ("qpac", "max-q", "qlucb", "risk-lucb")
            for arms in (CONTINUOUS, TIED, [Bernoulli(0.5)] * 3)
        ),
        ("risk-lucb", CONTINUOUS, {"risk": "cvar:0.7", "epsilon": 0.02}),
        ("risk-lucb", TIED, {"risk": "cvar:0.5"}),
        ("risk-lucb", [*TIED, Constant(0.1)], {"risk": "mean", "m": 2}),
        ("va-lucb", [Beta(0.1, 0.2), Beta(5, 5), Beta(9, 3)], {**VARIANCE, "limit": 0.1}),
        ("va-lucb", [Bernoulli(0.3), Constant(0.5), Constant(0.5)], {**VARIANCE, "limit": 0.1, "epsilon": 0.1}),
        ("va-lucb", [Bernoulli(0.3), Bernoulli(0.5)], {**VARIANCE, "limit": 0.1}),
        ("qc-lucb", [Gaussian(0, 1), Gaussian(0.3, 0.1), Gaussian(0.6, 0.1)], {**TAIL, "limit": 0.5}),
        ("qc-lucb", [Bernoulli(0.3), Constant(0.5), Constant(0.7)], {**TAIL, "limit": 0.5}),
        ("qc-lucb", [Bernoulli(0.3), Constant(0.7)], {**TAIL, "limit": 0.5}),
    ],
)
@pytest.mark.slow
def test_the_error_rate_is_within_delta(name, arms, options):
    summary = compare(BestArmEnv(arms, delta=0.05, **options), [name], 150).summary().iloc[0]
    assert summary["undecided"] == 0
    assert summary["error_high"] <= 0.05


def test_equal_arms_without_slack_are_undecided_and_never_an_answer():
    runs = compare(BestArmEnv([Uniform()] * 2, "var:0.5", delta=0.001, max_pulls=3000), ["qlucb", "qpac"], 5).runs
    assert runs["undecided"].all() and not runs["correct"].any() and (runs["pulls"] == 3000).all()


@pytest.mark.parametrize("name", sorted(set(IDS) - set(REGRET_IDS)))
@pytest.mark.slow
def test_the_default_agents_answer_every_id_rightly(name):
    budget = {"budgets": [30_000]} if "Budget" in name else {}
    assert (compare(name, seeds=10, **budget).runs.groupby("agent")["correct"].sum() >= 9).all()


@pytest.mark.parametrize("risk", ["mean", "cvar:0.7", "var:0.6", "mean-variance:1", "exponential-spectral"])
@pytest.mark.parametrize(("name", "m"), [("sr", 1), ("qsar", 1), ("qsar", 25)])
def test_many_arms_go_as_they_would_phase_by_phase(name, m, risk):
    env = BestArmEnv([Gaussian(arm / 100, 1 + arm % 3) for arm in range(70)], risk, budget=1500, m=m)
    agent, measure = compiled_run(env, name, seed=0), env.problem.risk

    def estimate(x):
        return np.quantile(x, 0.6) if (name, risk) == ("qsar", "var:0.6") else measure.estimate(x)

    active, accepted = list(range(70)), []
    for length in phase_lengths(1500, 70):
        assert all(agent.pulls[active] >= length)
        v, active = map(list, zip(*sorted((estimate(agent.losses(arm)[:length]), arm) for arm in active), strict=True))
        wanted = m - len(accepted)
        accepts = name == "qsar" and v[wanted] - v[0] > v[-1] - v[wanted - 1]
        leaving = active.pop(0 if accepts else -1)
        assert agent.pulls[leaving] == length
        accepted += [leaving] * bool(accepts)
        if m - len(accepted) in (0, len(active)):
            break
    assert np.atleast_1d(agent.recommend()).tolist() == sorted([*accepted, *active][:m])


@pytest.mark.parametrize("node", [1200, 2000, 3000])
def test_the_mixture_margin_is_its_root(node):
    u, error, size = 0.875, 0.005, np.exp(node * _LOG_STEP)
    g = np.log(1 / (2 * error))
    r = u * (1 - u) * (1000 / (2 * g + np.log(1 + 2 * g)) - 1)
    hits = u * size + margins(u, error)[node]
    prior = stats.beta(r / (1 - u), r / u)
    grid = u + (1 - u) * (np.arange(400_000) + 0.5) / 400_000
    ratio = hits * np.log(grid / u) + (size - hits) * np.log((1 - grid) / (1 - u))
    assert np.average(np.exp(ratio), weights=prior.pdf(grid)) == pytest.approx(1 / error, rel=1e-3)


@pytest.mark.parametrize("divergence", [1e-5, 1e-3, 0.05, 3.0])
def test_the_chernoff_band_is_never_narrower_than_the_root_and_close_to_it(divergence):
    move = numba.njit(lambda share, divergence, side: confidence_band._chernoff(share, divergence, side))
    for p in (0.001, 0.05, 0.5, 0.99, 1.0):

        def excess(q, p=p):
            return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q) - divergence

        root = optimize.brentq(excess, 1e-300, p, xtol=1e-15) if excess(1e-300) > 0 else 0
        assert p - 1.5 * (p - root) <= move(p, divergence, -1.0) <= root + 1e-12
        assert move(1 - p, divergence, 1.0) == pytest.approx(1 - move(p, divergence, -1.0))
    assert move(0.0, divergence, -1.0) == 0


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: agents.SuccessiveRejects(Problem(4, "cvar", 4)), "must exceed the number of arms"),
        (lambda: agents.SuccessiveRejects(Problem(4, "cvar")), "needs a budget"),
        (lambda: agents.SuccessiveRejects(Problem(4, "cvar", 99, m=2)), "use UniformExploration"),
        (lambda: agents.SuccessiveRejects(Problem(4, "var", 99), estimator="clipped"), "default options"),
        (lambda: agents.SuccessiveRejects(Problem(4, "cvar", 99), estimator="clipped", q=0.7), "q must be in"),
        (lambda: agents.SuccessiveRejects(Problem(4, "cvar", 99), q=0.3), "no effect"),
        (lambda: agents.QPAC(Problem(4, "cvar", support=(0, 1), delta=0.1)), "use TopTwo"),
        (lambda: compare("RiskBandit/Flights-v0", ["sr"]), "needs a budget or a delta"),
    ],
)
def test_refusals(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
