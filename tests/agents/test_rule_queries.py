"""What a rule can read of its problem, and ask of any sample."""

import math

import numpy as np
import pytest

import agents
from risk_bench import compare
from risk_envs import BestArmEnv, Problem, RiskBanditEnv, theory
from risk_envs.arms import Bernoulli
from risk_envs.measures import as_measure
from tests.support import EVERY_MEASURE, REFERENCE_ARMS, learner_of

LOSSES = np.random.default_rng(0).beta(2, 6, 200).round(2)
both_ways = pytest.mark.parametrize("compiled", [pytest.param(True, marks=pytest.mark.slow), False])


def noted(rule, problem, **options):
    agent = rule(problem, 0, **options)
    agent.update_many([0] * LOSSES.size, losses=LOSSES)
    agent.act()
    return learner_of(agent).notes[-1]


@agents.rule
def reading(history, rng):
    for place, value in enumerate((history.alpha, history.delta, history.epsilon, history.limit, 1.0 * history.m)):
        history.notes[place] = value
    return history.answer(0) if history.steps > 1000 else 0


@both_ways
def test_it_reads_the_problems_numbers(compiled):
    full = Problem(3, "cvar:0.8", delta=0.1, epsilon=0.02, constraint="mean", limit=3)
    assert noted(reading, full, compiled=compiled)[:5].tolist() == [0.8, 0.1, 0.02, 3, 1]
    bare = noted(reading, Problem(3, "mean"), compiled=compiled)
    np.testing.assert_array_equal(bare[:5], [np.nan, np.nan, 0, np.nan, 1])


@agents.rule
def weighing(history, rng, atoms, weights):
    history.notes[0] = history.risk_of(atoms, weights)
    if not math.isnan(history.limit):
        history.notes[1], history.notes[2] = history.constraint_of(atoms, weights), history.constraint(0)
    return 0


@pytest.mark.parametrize("name", EVERY_MEASURE)
@pytest.mark.slow
def test_the_risk_of_any_weighted_sample_and_the_constraints_estimate(name):
    measure, sample = EVERY_MEASURE[name], {"atoms": [3.0, -1, 0.5, 9, 0.5], "weights": [1.0, 4, 2, 0, 1]}
    expected, mean = measure.estimate(*sample.values()), as_measure("mean").estimate(*sample.values())
    assert noted(weighing, Problem(2, measure), **sample)[0] == pytest.approx(expected)
    notes = noted(weighing, Problem(2, "mean", constraint=measure, limit=1), **sample)
    assert notes[:3] == pytest.approx([mean, expected, measure.estimate(LOSSES)])


@agents.rule
def diverging(history, rng, target):
    history.notes[0], history.notes[1] = history.kinf(0, target), history.kinf(0, history.risk(0))
    return 0


@pytest.mark.parametrize("name", [name for name, measure in EVERY_MEASURE.items() if measure.monotone])
@pytest.mark.parametrize("end", [0, 1])
@pytest.mark.slow
def test_kinf_is_that_of_the_theory(name, end):
    measure = EVERY_MEASURE[name]
    problem, target = (
        Problem(2, measure, support=(0, 1)),
        0.8 * measure.estimate(LOSSES) + 0.2 * measure.estimate([end]),
    )
    tolerance = 1e-6 if measure.as_blend() or name == "var" else 0.02  # the search is shorter for a rule
    expected = theory.kinf(LOSSES, measure, target, 0, 1)
    assert noted(diverging, problem, target=target)[:2] == pytest.approx([expected, 0], rel=tolerance)
    assert noted(diverging, problem, target=float(measure.estimate([end])))[0] == np.inf


@agents.rule
def constrained_greedy(history, rng, scores, constraints):
    return history.lowest_feasible(scores, constraints)


@both_ways
def test_the_lowest_feasible_arm(compiled):
    def chosen(limit, allowed=None):
        problem = Problem(4, "mean", constraint=limit and "cvar", limit=limit)
        options = {"scores": [0.0, 1, 2, 3], "constraints": [9.0, 5, 4, 6], "compiled": compiled}
        return constrained_greedy(problem, 0, **options).act(allowed=allowed)

    assert [chosen(limit) for limit in (None, 9, 5, 4.5, 1)] == [0, 0, 1, 2, 2]
    assert chosen(5, [True, False, False, True]) == 3


@agents.rule
def asking_the_constraint(history, rng):
    return int(history.constraint(0))


@agents.rule
def answering(history, rng, arm):
    return history.answer(arm)


@both_ways
@pytest.mark.parametrize(
    ("rule", "problem", "options", "cause"),
    [
        (diverging, Problem(2, "cvar"), {"target": 0.9}, "bounded support"),
        (diverging, Problem(2, "cvar", support=(0, math.inf)), {"target": 0.9}, "bounded support"),
        (diverging, Problem(2, "cvar", support=(0, 1)), {"target": math.nan}, "NaN"),
        (diverging, Problem(2, "mean-variance", support=(0, 1)), {"target": 0.9}, "monotone"),
        (weighing, Problem(2, "cvar"), {"atoms": [1.0], "weights": [1.0, 1]}, "one weight for each"),
        (weighing, Problem(2, "cvar"), {"atoms": [1.0], "weights": [-1.0]}, "weights of 0 or more"),
        (weighing, Problem(2, "cvar"), {"atoms": [math.nan], "weights": [1.0]}, "finite losses"),
        (weighing, Problem(2, "cvar"), {"atoms": [1.0], "weights": [0.0]}, "above 0"),
        (asking_the_constraint, Problem(2, "cvar"), {}, "has none"),
        (answering, Problem(2, "cvar", delta=0.1), {"arm": 2}, "outside 0 to n_arms"),
    ],
)
def test_refusals(rule, problem, options, cause, compiled):
    with pytest.raises((ValueError, IndexError), match=cause):
        noted(rule, problem, compiled=compiled, **options)


@agents.rule
def dirichlet_sampling(history, rng):
    scores = history.scores
    for arm in range(history.n_arms):
        atoms = np.append(history.support[0], history.sorted_losses(arm))
        scores[arm] = history.risk_of(atoms, rng.dirichlet(np.ones(atoms.size)))
    return history.lowest(scores)


@pytest.mark.slow
def test_dirichlet_sampling_in_a_few_lines_has_the_regret_of_ours():
    env = RiskBanditEnv(REFERENCE_ARMS["beta"], "cvar:0.9", 1000)
    results = compare(env, [dirichlet_sampling, "cvar-ts"], 100)
    assert results.compiled.all() and not results.pairwise()["beyond_noise"].any()
    assert results.summary()["regret"]["dirichlet_sampling"] == pytest.approx(20.6, rel=0.1)


@pytest.mark.parametrize("named", [-1, -2])
def test_naming_no_arm_is_an_error_where_one_is_owed(named):
    env = BestArmEnv([Bernoulli(0.2), Bernoulli(0.4)], "mean", delta=0.1)
    with pytest.raises(RuntimeError, match=r"must name 1 arm|outside 0 to n_arms"):
        compare(env, {"mine": lambda problem, seed: answering(problem, seed, arm=named, compiled=False)}, 1)


def test_naming_too_many_arms_is_an_error():
    twice = agents.rule(lambda history, rng: history.answer(0) + 0 * history.answer(2))
    with pytest.raises(ValueError, match=r"must name 1 arm.*named \[0, 2\]"):
        twice(Problem(3, "mean", delta=0.1), compiled=False).recommend()
