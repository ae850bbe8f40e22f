"""A policy's risk from a log, against the exact truth."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import agents
from risk_bench import evaluate_log
from risk_bench.cli import main
from risk_envs import Problem
from risk_envs.arms import Mixture
from risk_envs.measures import as_measure
from tests.support import EVERY_MEASURE

CARRIERS = ["AA", "B6", "DL", "UA"]
ROUTES, CELLS = (gym.make(f"RiskBandit/{name}-v0").unwrapped.scenario for name in ("FlightRoutes", "FlightFeatures"))


def logged(scenario, size, seed, explore=0.4):
    """A policy that favours one carrier in each regime, whatever its risk."""
    rng, shares = np.random.default_rng(seed), scenario.shares(1)
    regimes = rng.choice(shares.size, size, p=shares)
    arms = np.where(rng.random(size) < explore, rng.integers(4, size=size), regimes % 4)
    table = pd.DataFrame(
        {
            "arm": np.take(CARRIERS, arms),
            "probability": explore / 4 + (1 - explore) * (arms == regimes % 4),
            "loss": 0.0,
        }
    )
    for slot, rows in table.groupby(regimes * 4 + arms).indices.items():
        table.loc[rows, "loss"] = scenario.regimes.arms[slot].sample(rng, rows.size)
    if scenario.vectors is None:
        return table.assign(context=np.take(scenario.problem.contexts.names, regimes))
    return table.assign(**scenario.problem.features.values(scenario.vectors[regimes]))


def truth(scenario, arms, risk="cvar:0.95"):
    return as_measure(risk).of(
        Mixture([scenario.regimes.arms[4 * at + arm] for at, arm in enumerate(arms)], scenario.shares(1))
    )


def best(scenario):
    arms = scenario.regimes.gaps.argmin(axis=1)
    if scenario.vectors is None:
        return (
            arms,
            dict(zip(scenario.problem.contexts.names, np.take(CARRIERS, arms), strict=True)).get,
            {"context": "context"},
        )
    by_row = dict(zip(map(tuple, scenario.vectors.tolist()), np.take(CARRIERS, arms), strict=True))
    return arms, lambda row: by_row[row["hour"], row[1], row["month"]], {"features": ["hour", "miles", "month"]}


@pytest.mark.slow
@pytest.mark.parametrize("scenario", [ROUTES, CELLS], ids=["routes", "features"])
def test_no_bias_beyond_noise_and_the_interval_covers(scenario):
    arms, policy, options = best(scenario)
    found, exact = (
        [evaluate_log(logged(scenario, 8000, seed), policy, **options) for seed in range(60)],
        truth(scenario, arms),
    )
    risks = np.array([each.risk for each in found])
    assert all(each.enough_data for each in found) and abs(risks.mean() - exact) < 3 * risks.std() / 60**0.5
    assert np.mean([each.interval.low <= exact <= each.interval.high for each in found]) >= 0.9
    assert np.median([np.ptp(each.interval) for each in found]) < 2.5 * 3.92 * risks.std()


@pytest.mark.parametrize("name", EVERY_MEASURE)
def test_it_is_the_measure_of_the_weighted_losses(name):
    table, mixed = logged(ROUTES, 300, 0), {"AA": 0.25, "UA": 0.75}
    weights = table["arm"].map(mixed).fillna(0) / table["probability"]
    found = evaluate_log(table, mixed, EVERY_MEASURE[name])
    assert found.risk == pytest.approx(EVERY_MEASURE[name].estimate(table["loss"], weights))
    assert found.effective_size == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


def test_too_few_data_give_no_interval_and_no_verdict():
    found = evaluate_log(logged(ROUTES, 2000, 0, explore=0.04), "AA")
    assert not found.enough_data and np.isinf(found.interval).all() and "too few data" in repr(found)


def test_policies_stand_beside_the_logging_one():
    table, (_, policy, options) = logged(ROUTES, 100_000, 0), best(ROUTES)
    summary = evaluate_log(table, {"best": policy, "B6": "B6"}, **options).summary()
    assert summary["verdict"].tolist() == [
        "lower than the log's, beyond noise",
        "higher than the log's, beyond noise",
        "",
    ]
    assert summary.loc["(logged)", "risk"] == pytest.approx(as_measure("cvar:0.95").estimate(table["loss"]))


@pytest.mark.parametrize(("scenario", "kind"), [(ROUTES, agents.RiskLCB), (CELLS, agents.FeatureLCB)])
def test_an_agent_plays_what_it_recommends(scenario, kind):
    agent, seen = (
        kind(
            gym.make(
                "RiskBandit/" + ("FlightRoutes-v0" if scenario is ROUTES else "FlightFeatures-v0")
            ).unwrapped.problem,
            0,
        ),
        logged(scenario, 5000, 1),
    )
    agent.update_many(seen["arm"], losses=seen["loss"], observations=seen.get("context", seen))
    table, options = logged(scenario, 3000, 2), best(scenario)[2]
    found = evaluate_log(table, agent)
    assert found.risk == evaluate_log(table, lambda shown: CARRIERS[agent.recommend(shown)], **options).risk
    assert not found.cautions and "these very rows" in evaluate_log(seen, agent).cautions[0]
    assert (
        evaluate_log(table, agents.Uniform(agent.problem)).risk
        == evaluate_log(table, dict.fromkeys(CARRIERS, 0.25)).risk
    )


def test_contexts_and_arms_that_are_numbers_stay_numbers():
    table = pd.DataFrame({"hour": [7, 7, 19, 19], "arm": [0, 1] * 2, "loss": [1, 2, 30, 4], "probability": 0.5})
    assert evaluate_log(table, lambda hour: int(hour > 12), "mean", context="hour").risk == 2.5
    assert evaluate_log(table, lambda nothing: int(nothing is None), "mean").risk == 3


def never_on_one_route(table):
    is_there = table["context"] == "BOS"
    return table.assign(arm=table["arm"].mask(is_there & (table["arm"] == "AA"), "UA"))


@pytest.mark.parametrize(
    ("change", "policy", "options", "cause"),
    [
        (lambda t: t, "WN", {}, "never has the arm 'WN'"),
        (lambda t: t.assign(probability=1), "AA", {}, "had no choice"),
        (never_on_one_route, "AA", {"context": "context"}, "100% of its decisions where context is BOS"),
        (lambda t: t.assign(probability=0.9), "AA", {}, "not those that were used"),
        (
            lambda t: t.assign(probability=t["probability"].mask(t.index == 2, 0)),
            "AA",
            {},
            "above 0 and at most 1, unlike row 3",
        ),
        (lambda t: t.assign(probability=t["probability"] * 100), "AA", {}, "at most 1"),
        (lambda t: t.assign(loss=t["loss"].mask(t.index == 2)), "AA", {}, "--missing"),
        (lambda t: t.drop(columns="probability"), "AA", {}, "unknown column 'probability'"),
        (lambda t: t, {"AA": 0.5, "UA": 0.4}, {}, "sum to 1"),
        (lambda t: t, agents.RiskLCB(Problem(4, "mean")), {}, "name them alike"),
        (lambda t: t, "AA", {"cuont": "n"}, "no option 'cuont'"),
    ],
)
def test_what_cannot_be_judged_is_refused(change, policy, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        evaluate_log(change(logged(ROUTES, 5000, 0)), policy, **options)


def test_the_command_takes_names_saved_agents_and_functions(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (table := logged(ROUTES, 5000, 0)).rename(columns={"probability": "p"}).to_csv("log.csv", index=False)
    (agent := agents.RiskLCB(Problem(CARRIERS, "mean"))).update_many(CARRIERS, losses=[3, 2, 1, 4])
    agent.save("agent.npz")
    (tmp_path / "my_policies.py").write_text("def delta(context):\n    return 'DL'\n")
    main(["evaluate-log", "log.csv", "--policy", "DL", "agent.npz", "my_policies:delta", "--probability", "p"])
    assert capsys.readouterr().out.count(f" {evaluate_log(table, 'DL').risk:.1f} ") == 3


@pytest.mark.parametrize("column", ["context", "load", "time"])
def test_an_arm_that_was_lacking_in_a_part_is_found_at_little_exploration(column):
    rng, size = np.random.default_rng(0), 40_000
    load = np.arange(size) / size if column == "time" else rng.random(size)
    is_lacking, explores = load > (0.945 if column == "context" else 0.8), rng.random(size) < 0.02
    arms = np.where(explores, rng.integers(3 - is_lacking), 0)
    table = pd.DataFrame({"arm": arms, "probability": 0.02 / (3 - is_lacking) + 0.98 * (arms == 0), "loss": load})
    options = {"features": ["load"]} if column == "load" else {}
    table = table.assign(**{column: is_lacking if column == "context" else load})
    assert evaluate_log(table, 1, **options).enough_data
    with pytest.raises(ValueError, match="never drew there"):
        evaluate_log(table, 2, **options)


def test_an_agents_own_table_needs_no_option_and_a_repeated_row_counts_once():
    agent = agents.Uniform(Problem(["a", "b"], "mean", contexts=["10001", "20002"]), 0)
    for step in range(200):
        decision = agent.decide(str(10001 * (1 + step % 2)))
        agent.resolve(decision.id, loss=decision.arm)
    table = agent.decision_table()
    once, again = (
        evaluate_log(each, lambda zip: "ab"[zip == "10001"], "mean") for each in (table, pd.concat([table] * 3))
    )
    assert 0.3 < once.risk == again.risk < 0.7 and once.effective_size == again.effective_size
