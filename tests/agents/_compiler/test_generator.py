"""A rule's `rng` draws what NumPy's own would."""

import numpy as np
import pytest

import agents
from agents._compiler.generator import _LAWS
from risk_envs import Problem
from tests.support import learner_of

pytestmark = pytest.mark.slow

CALLS = {
    "plain": [
        *("random()", "standard_normal()", "standard_exponential()", "standard_cauchy()", "normal()", "laplace(1, 2)"),
        *("logistic(scale=3)", "standard_t(3)", "chisquare(2.5)", "pareto(3)", "weibull(2)", "uniform(-1, 4)"),
        *("exponential(2)", "lognormal(0, 0.5)", "standard_gamma(0.3)", "gamma(7, 2)", "beta(0.5, 0.5)", "beta(3, 40)"),
        *("poisson(3)", "poisson(lam=300)", "geometric(0.1)", "binomial(20, 0.1)", "binomial(5000, 0.7)"),
        *("integers(5)", "integers(-3, 2**40)", "integers(4, endpoint=True)"),
        *("beta(0.001, 0.001)", "beta(1e-5, 0.5)", "beta(1e-110, 2e-110)", "geometric(0.6)", "geometric(1e-110)"),
    ],
    "arrays": [
        *("random(3)", "normal(size=(2, 2))", "normal(np.arange(3.0), 2)", "beta(np.ones(2), np.arange(1, 3))"),
        *("integers(9, size=4)", "permutation(6)"),
    ],
    "choices": [
        *("choice(7)", "choice(np.arange(4.0), 6)", "choice(3, p=np.array([0.1, 0.2, 0.7]))", "choice([4, 5, 6])"),
        *("choice(9, 4, replace=False)", "choice(20_000, 500, replace=False)"),
        *("dirichlet(np.ones(4))", "dirichlet([0.05, 0.01, 0.02])", "dirichlet(np.arange(1, 4), 2)"),
        "dirichlet([1e-4, 1e-4, 1e-120, 1e-120])",
    ],
}


@pytest.mark.parametrize("group", CALLS)
def test_draw_for_draw(group):
    lines = [
        f"    history.notes[{place}] = " + (f"rng.{call}" if group == "plain" else f"digest(rng.{call})")
        for place, call in enumerate(CALLS[group])
    ]
    digest = "def digest(x):\n    x = np.asarray(x).ravel()\n    return (x * np.arange(1, x.size + 1)).sum()\n"
    exec(digest + "def draws(history, rng):\n" + "\n".join(lines) + "\n    return 0", made := {"np": np})
    pair = [agents.rule(made["draws"], notes=len(lines))(Problem(2, "mean"), 0, compiled=way) for way in (True, False)]
    for _ in range(300):
        compiled, plain = (
            dict(zip(CALLS[group], learner_of(agent).notes[agent.act() - 1], strict=True)) for agent in pair
        )
        assert compiled == pytest.approx(plain, rel=1e-12)


def test_every_law_is_among_them():
    assert {call.partition("(")[0] for call in CALLS["plain"]} >= _LAWS.keys()
