"""Decisions with ids and probabilities, arms by name, and several workers."""

import copy
import io
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import agents
from risk_envs import Problem
from risk_envs.measures import CVaR

CARRIERS = ["AA", "B6", "DL"]
PLAIN = Problem(CARRIERS, "cvar:0.9")
ROUTES = Problem(CARRIERS, "cvar:0.9", contexts=["BOS", "SFO"], offered={"SFO": ["B6", "DL"]})
HOURS = Problem(CARRIERS, "cvar:0.9", features={"hour": None, "origin": ["EWR", "JFK"]})


class LeastPulled(agents.Agent):
    def choose(self):
        return self.lowest(self.pulls)


KINDS = {
    "plain": (lambda: agents.RiskLCB(PLAIN, 0), lambda step: None),
    "contexts": (lambda: agents.CVaRTS(ROUTES, 0), lambda step: ROUTES.contexts.names[step % 2]),
    "pooled": (lambda: agents.CVaRTS(ROUTES, 0, contexts="ignore"), lambda step: ROUTES.contexts.names[step % 2]),
    "window": (lambda: agents.RiskLCB(ROUTES, 0, window=1000, detect=True), lambda step: step % 2),
    "features": (lambda: agents.FeatureLCB(HOURS, 0), lambda step: [step % 24, "EWR" if step % 5 else "JFK"]),
}


@pytest.fixture(params=KINDS)
def kind(request):
    make, observe = KINDS[request.param]
    return make(), observe


def serve(agent, observe, steps, seed=0, explore=0.1):
    rng = np.random.default_rng(seed)
    for step in range(steps):
        decision = agent.decide(observe(step), explore=explore)
        agent.resolve(decision.id, loss=rng.exponential(3 - decision.arm))
    return agent


def learn(agent, table):
    shown = table.get("context", table if agent.problem.features else None)
    agent.update_many(
        table["arm"], losses=table["loss"], observations=shown, probabilities=table["probability"], ids=table["id"]
    )


def reloaded(agent, **options):
    agent.save(buffer := io.BytesIO())
    return agents.load(buffer, **options)


@pytest.mark.parametrize("name", ["risk-lcb", "cvar-ts", "epsilon-greedy:0.3", "uniform", LeastPulled])
@pytest.mark.parametrize("allowed", [None, ["AA", "DL"]])
def test_the_probability_is_the_one_that_was_used(name, allowed):
    """Then an arm's indicator over its probability has mean 1, whatever the agent's state."""
    agent = (agents.factory(name) if isinstance(name, str) else name)(PLAIN, seed=0)
    agent.update_many([0, 1, 2] * 30, losses=np.random.default_rng(0).normal(size=90))
    decisions = [agent.decide(allowed=allowed, explore=0.2) for _ in range(3000)]
    assert min(each.probability for each in decisions) >= 0.2 / len(allowed or CARRIERS) - 1e-12
    for name in CARRIERS:
        weights = np.array([(each.name == name) / each.probability for each in decisions])
        assert abs(weights.mean() - (name in (allowed or CARRIERS))) <= 4 * weights.std() / 3000**0.5


def test_known_probabilities_are_exact():
    assert agents.Uniform(PLAIN).decide().probability == pytest.approx(1 / 3)
    assert agents.RiskLCB(PLAIN).decide().probability == 1
    (agent := agents.EpsilonGreedy(PLAIN, 0, 0.3)).update_many([0, 1, 2] * 30, losses=[0, 1, 2] * 30)
    assert {round(agent.decide().probability, 9) for _ in range(200)} == {0.8, 0.1}


def test_a_sampler_decides_as_often_as_it_acts():
    (agent := agents.CVaRTS(PLAIN, 0)).update_many([0, 1, 2] * 30, losses=np.random.default_rng(0).normal(size=90))
    acted, decided = np.bincount(agent.act_many(4000)), np.bincount([agent.decide().arm for _ in range(4000)])
    assert (abs(acted - decided) < 4 * np.sqrt(acted + decided + 1)).all()


def test_losses_come_in_any_order_and_once_also_after_a_load(kind):
    agent, observe = kind
    made = [agent.decide(observe(step), explore=0.5) for step in range(60)]
    for step in range(0, 60, 2):
        agent.resolve(made[step].id, loss=step)
    for twin in (reloaded(agent), pickle.loads(pickle.dumps(agent)), copy.copy(agent), agent):
        for step in range(59, 0, -2):
            twin.resolve(made[step].id, reward=-step)
        with pytest.raises(ValueError, match="resolved already"):
            twin.resolve(made[0].id, loss=1)
        table = twin.decision_table().sort_values("loss")
        assert table[["id", "arm", "probability"]].values.tolist() == [
            [each.id, each.name, each.probability] for each in made
        ]
        assert twin.decisions().arm.size == 60
    if "context" in table:
        assert table["context"].tolist() == ["BOS", "SFO"] * 30 and "AA" not in table["arm"].tolist()[1::2]
    if "hour" in table:
        assert table[["hour", "origin"]].values.tolist() == [*map(observe, range(60))]


def test_a_loaded_agent_decides_alike_unless_it_gets_another_seed(kind):
    agent = serve(*kind, 100)
    twins = agent, reloaded(agent), reloaded(agent, seed=7)
    made = [[each.decide(kind[1](step), explore=0.5) for step in range(50)] for each in twins]
    assert [each[1:] for each in made[0]] == [each[1:] for each in made[1]] != [each[1:] for each in made[2]]
    assert len({each.id for run in made for each in run}) == 150


def test_one_process_learns_all_workers_and_twice_changes_nothing(kind, tmp_path):
    centre = serve(*kind, 40)
    for seed in (1, 2):
        worker = serve(reloaded(centre, seed=seed), kind[1], 30, seed)
        late = worker.decide(kind[1](0))
        worker.decision_table().to_csv(tmp_path / f"{seed}.csv", index=False)
    tables = [pd.read_csv(tmp_path / f"{seed}.csv") for seed in (1, 2)]
    learn(centre, pd.concat(tables, ignore_index=True))
    centre.resolve(late.id, loss=5)
    once, centre = centre.decision_table(), reloaded(centre)
    for table in tables:
        learn(centre, table)
    pd.testing.assert_frame_equal(centre.decision_table(), once)
    assert centre.pulls.sum() == 101 and once["loss"].isna().sum() == 1


def test_a_window_does_not_let_old_decisions_in_again():
    agent, columns = agents.RiskLCB(PLAIN, window=10), {"losses": np.arange(9000.0), "ids": range(9000)}
    agent.update_many(["AA"] * 9000, **columns)
    agent.update("B6", loss=-1)
    (agent := reloaded(agent)).update_many(["AA"] * 9000, **columns | {"ids": [*map(str, range(9000))]})
    assert agent.history[1][-1] == -1


def test_a_users_own_update_hears_of_each_decision_once():
    class Counting(LeastPulled):
        heard = 0

        def update(self, arm, *, loss):
            self.heard += 1
            super().update(arm, loss=loss)

    agent = serve(Counting(PLAIN), lambda step: None, 5)
    learn(
        agent, pd.concat([agent.decision_table(), serve(agents.Uniform(PLAIN), lambda step: None, 3).decision_table()])
    )
    assert agent.heard == len(agent.decision_table()) == 8


def test_a_save_never_erases_another_workers_losses(tmp_path):
    serve(agents.RiskLCB(PLAIN, 0), lambda step: None, 10).save(path := tmp_path / "agent.npz")
    first, second, third = (agents.load(path, seed=seed) for seed in (1, 2, 3))
    for _ in range(2):
        serve(first, lambda step: None, 3).save(path)
    third.update(0, loss=1)
    for stale in (serve(second, lambda step: None, 4), third, agents.RiskLCB(PLAIN)):
        with pytest.raises(ValueError, match="decisions that this agent has not seen"):
            stale.save(path)
    learn(second, first.decision_table())
    second.save(path)
    assert agents.load(path).pulls.sum() == 20
    third.save(path, overwrite=True)
    with pytest.raises(ValueError, match="holds 1 decision that"):  # which has no id
        second.save(path)


def test_of_workers_that_save_at_once_one_succeeds(tmp_path):
    agents.RiskLCB(PLAIN, 0).save(path := tmp_path / "agent.npz")
    workers = [serve(agents.load(path, seed=seed), lambda step: None, 50) for seed in range(8)]
    with ThreadPoolExecutor(8) as pool:
        saves = [pool.submit(each.save, path) for each in workers]
    assert sum(each.exception() is None for each in saves) == 1


def test_a_removed_arm_is_never_chosen_and_keeps_its_number_and_its_losses(kind):
    agent, observe = kind
    late = serve(agent, observe, 400).decide(observe(0), allowed={"DL"})
    agent.remove_arm("DL")
    agent.resolve(late.id, loss=0.125)
    for each in (agent, reloaded(agent)):
        chosen = {each.act(observe(0)), each.recommend(observe(0)), *each.act_many(20, observe(0)).tolist()}
        assert chosen | {each.decide(observe(0), explore=1.0).arm for _ in range(40)} == {0, 1}
        assert each.losses(2)[-1] == 0.125 and list(each.estimates(observe(0)).index) == ["AA", "B6"]
    agent.remove_arm(0)
    with pytest.raises(ValueError, match="the last one"):
        agent.remove_arm("B6")
    assert (agent.add_arm("DL"), agent.recommend(observe(0)), agent.add_arm("UA")) == (2, 2, 3)
    assert reloaded(agent).decide(observe(0), allowed=["UA"]).name == "UA"


@pytest.mark.parametrize("options", [{}, {"window": 1000}, {"contexts": "ignore"}])
def test_a_new_context_starts_afresh_and_spares_the_others(options):
    agent = serve(agents.CVaRTS(ROUTES, 0, **options), lambda step: step % 2, 200)
    twin = copy.copy(agent)
    assert agent.add_context("MCO", offered=["AA", "B6"]) == 2
    assert agent.act_many(30, "BOS").tolist() == twin.act_many(30, "BOS").tolist()
    assert reloaded(agent).problem.contexts == agent.problem.contexts
    assert Counter(agent.decide("MCO", explore=1.0).name for _ in range(50)).keys() == {"AA", "B6"}
    with pytest.raises(ValueError, match="two contexts are named 'BOS'"):
        agent.add_context("BOS")


def test_estimates_and_recommendations():
    agent, rng = agents.RiskLCB(ROUTES, 0), np.random.default_rng(0)
    losses = np.concatenate([rng.normal(0, 1, 2000), rng.normal(1, 1, 50)])
    agent.update_many(["AA"] * 2000 + ["B6"] * 50, losses=losses, observations=["BOS"] * 2050)
    table = agent.estimates().loc["BOS"]
    assert table["pulls"].tolist() == [2000, 50, 0] and table.loc["AA", "risk"] == pytest.approx(
        CVaR(0.9).estimate(losses[:2000])
    )
    assert 1.55 < table.loc["AA", "risk_low"] < 1.755 < table.loc["AA", "risk_high"] < 1.95
    assert np.isinf(table.loc[["B6", "DL"], "risk_high"]).all()
    assert agent.recommend("BOS") == 0 and agent.recommend("BOS", allowed=["B6", "DL"]) == 1
    with pytest.raises(ValueError, match="no allowed arm has had a loss"):
        agent.recommend("BOS", allowed={"AA": False, "B6": False, "DL": True})


def test_an_environments_agents_get_its_names_unless_it_shuffles():
    names = gym.make("RiskBandit/Flights-v0").unwrapped.arm_names
    assert agents.RiskLCB.for_env(gym.make("RiskBandit/Flights-v0")).decide(allowed=["UA"]).arm == names.index("UA")
    assert gym.make("RiskBandit/Flights-v0", shuffle=True).unwrapped.problem.arm_names is None


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda agent, id: agent.resolve("d0123456789abcdef", loss=1), "unknown decision"),
        (lambda agent, id: agent.resolve(None, loss=1), "an id must be"),
        (lambda agent, id: agent.resolve(id, loss=np.nan), "finite"),
        (lambda agent, id: agent.resolve(id, 1), "loss=x"),
        (lambda agent, id: agent.decide(explore=2), "explore must be"),
        (lambda agent, id: agent.decide(allowed=["UA"]), "unknown arm 'UA'"),
        (lambda agent, id: agent.decide("BOS"), "no contexts"),
        (lambda agent, id: agent.remove_arm("aa"), "did you mean 'AA'"),
        (lambda agent, id: agent.add_arm("AA"), "two arms are named 'AA'"),
        (lambda agent, id: agent.add_context("BOS"), "no contexts"),
        (lambda agent, id: agent.update_many([0], losses=[1], ids=["a"], probabilities=[0]), "above 0"),
        (lambda agent, id: agent.update_many([0, 0], losses=[1, 2], ids=["a", "a"]), "another arm, context or loss"),
        (lambda agent, id: agent.update_many([0, 0], losses=[1, 2], ids=["a", np.nan]), "an id must be"),
        (lambda agent, id: agent.update_many([0, 1], losses=[1, 2], ids=["a", id]), "made with another arm"),
        (lambda agent, id: agent.update_many([0, 0], losses=[1, np.inf], ids=["a", id]), "finite"),
        (lambda agent, id: Problem(["AA", 3], "mean"), "list of texts"),
    ],
)
def test_bad_input_loses_nothing(call, cause):
    agent = serve(agents.RiskLCB(PLAIN, 0), lambda step: None, 10)
    id, before = agent.decide(allowed=["AA"]).id, agent.decision_table()
    with pytest.raises((ValueError, TypeError), match=cause):
        call(agent, id)
    pd.testing.assert_frame_equal(agent.decision_table(), before)
    agent.update_many([0], losses=[1], ids=["a"])
    agent.resolve(id, loss=1)
    assert agent.pulls.sum() == 12


def test_a_cancelled_decision_is_gone():
    agent = agents.RiskLCB(PLAIN)
    agent.cancel(agent.decide().id)
    assert agent.decision_table().empty


def test_a_stale_save_does_not_bring_a_removed_arm_back(tmp_path):
    (agent := agents.RiskLCB(PLAIN)).save(path := tmp_path / "agent.npz")
    worker = agents.load(path)
    agent.remove_arm("B6")
    agent.save(path)
    with pytest.raises(ValueError, match="the removal of 'B6'"):
        worker.save(path)


def test_names_that_a_csv_file_turns_into_numbers_are_never_taken_for_positions():
    with pytest.raises(ValueError, match="a name or a position"):
        agents.RiskLCB(Problem(["1", "2", "3"], "mean")).update_many(pd.Series([1, 2]), losses=[1, 2])
    agent = agents.RiskLCB(Problem(["20", "10"], "mean", contexts=["true", "false"]))
    agent.update_many(pd.Series([10]), losses=[1], observations=pd.Series([True]))
    assert agent.estimates("true")["pulls"].to_dict() == {"20": 0, "10": 1}
