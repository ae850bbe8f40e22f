"""Comparisons under contexts and drift, in batches and with late feedback."""

from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import agents
from risk_bench import AgentFailed, Results, compare, sweep
from risk_bench.cli import main
from risk_envs import ContextualBanditEnv, DriftingBanditEnv, RiskBanditEnv
from risk_envs.arms import Beta
from tests.agents.test_composite import SOILS, Recording, lowest_total
from tests.agents.test_conformance import pair
from tests.agents.test_serving import REGRET, Counting
from wrappers import ArmStatistics, RiskReward

pytestmark = pytest.mark.slow

ARMS = list(SOILS["clay"].values())
ENVS = {
    "fixed": lambda: RiskBanditEnv(ARMS, "cvar:0.8", 700, shuffle=True),
    "drawn": lambda: RiskBanditEnv(lambda rng: [Beta(1 + rng.random(), 3) for _ in range(3)], "cvar:0.8", 700),
    "contexts": lambda: ContextualBanditEnv({0: ARMS, 1: ARMS[::-1]}, [0.8, 0.2], "cvar:0.8", 700, shuffle=True),
    "offers": lambda: ContextualBanditEnv(SOILS, None, "cvar:0.8", 700),
    "drift": lambda: DriftingBanditEnv([(ARMS, 333), (ARMS[::-1], 300)], "cvar:0.8", 700, shuffle=True),
}


def same_in_both_loops(env, players, **feedback):
    compiled, plain = (compare(each, players, 2, **feedback) for each in (env, gym.Wrapper(env)))
    assert compiled.fingerprints.tolist() == plain.fingerprints.tolist()
    np.testing.assert_allclose(compiled.curves, plain.curves)


@pytest.mark.parametrize(("batch", "delay"), [(1, 0), (1, 7), (16, 0), (30, 45), (130, 1000)])
@pytest.mark.parametrize("kind", ENVS)
def test_the_compiled_run_is_the_gymnasium_loop(kind, batch, delay):
    names = ["risk-lcb", "risk-lcb:window=101", "cvar-ts:window=24", "cvar-ts:contexts=ignore"]
    same_in_both_loops(ENVS[kind](), names, batch=batch, delay=delay)


@pytest.mark.parametrize("name", REGRET)
def test_every_agent_follows_alike(name):
    env, _ = pair(name)
    contextual = ContextualBanditEnv(
        {0: env.arms, 1: env.arms[::-1]},
        risk=env.problem.risk,
        horizon=400,
        constraint=env.problem.constraint,
        limit=env.problem.limit,
    )
    same_in_both_loops(contextual, [name], batch=9, delay=4)


def test_a_rule_and_an_agent_with_a_past_follow_alike():
    def seasoned(problem, seed):
        agent = agents.CVaRTS(problem, seed, window=100)
        agent.update_many([0, 1] * 65, losses=np.linspace(0, 1, 130), observations=[0] * 130)
        return agent

    same_in_both_loops(ENVS["contexts"](), [lowest_total, seasoned], batch=5, delay=3)


def test_the_compiled_path_is_taken(monkeypatch):
    monkeypatch.setattr("risk_bench.run.episode._loop", None)
    for make in ENVS.values():
        assert not compare(make(), ["risk-lcb", "cvar-ts:window=50,contexts=ignore"], 1, batch=4).failures


def test_a_batch_is_act_many_then_update_many():
    env, pulled = RiskBanditEnv(ARMS, horizon=300), []
    env.reset(seed=3)
    agent = agents.RiskLCB(env.problem, 3)
    for _ in range(6):
        pulled += (arms := agent.act_many(50).tolist())
        agent.update_many(arms, losses=[env.step(arm)[-1]["loss"] for arm in arms])
    assert compare(env, ["risk-lcb"], [3], batch=50).runs["regret"].item() == pytest.approx(env.gaps[pulled].sum())


def test_losses_come_in_when_they_should_with_their_contexts():
    events = []

    class Own:
        def __init__(self, problem, seed):
            events.clear()

        def act(self, observation):
            events.append(("act", observation))
            return 0

        def update(self, arm, loss, observation):
            events.append(("update", observation))

    compare(ContextualBanditEnv({0: ARMS, 1: ARMS}, horizon=11), [Own], 1, batch=3, delay=2)
    assert "".join(kind[0] for kind, _ in events) == "aaa" + "uaaa" + "uuuaaa" + "uuuaa" + "uuuu"
    acts, updates = ([seen for kind, seen in events if kind == wanted] for wanted in ("act", "update"))
    assert acts == updates and set(acts) == {0, 1}


def test_a_users_own_act_many_makes_the_batches():
    class Own(agents.Uniform):
        def act_many(self, n):
            return [0] * (n - 1) + [1]

    env = RiskBanditEnv([[0.0], [1.0]], horizon=25)
    assert compare(env, [Own], 1, batch=10).runs["regret"].item() == 3
    assert compare(env, {"forgets": partial(Own, window=8)}, 1, batch=10).runs["regret"].item() == 3


def test_batches_leave_a_fixed_policy_and_private_statistics_alone():
    class Fixed(agents.Agent):
        explores = False

        def choose(self):
            return 0

    class Private(Counting):
        def update(self, arm, *, loss):
            self.totals[arm] += loss

    regrets = compare(RiskBanditEnv([[0.0], [1.0]], horizon=100), [Fixed, Private], 1, batch=10).runs["regret"]
    assert regrets.tolist() == [0, 5]


def test_pulling_what_is_not_offered_fails_that_agent_alone():
    class First(Recording):
        def act(self, observation):
            return 0

    with pytest.warns(AgentFailed, match="not offered in the context 'sand'"):
        assert compare(ENVS["offers"](), [First, "uniform"], 1).runs["agent"].tolist() == ["uniform"]


def test_our_wrappers_hide_no_context_from_our_agents():
    env = ENVS["contexts"]()
    bare, wrapped = (compare(each, ["risk-lcb"], 2) for each in (env, ArmStatistics(RiskReward(env))))
    assert bare.fingerprints.tolist() == wrapped.fingerprints.tolist()


def test_learning_each_destination_beats_the_best_single_carrier():
    names = ["risk-lcb", "cvar-ts", "risk-lcb:contexts=ignore"]
    regret = compare("RiskBandit/FlightRoutes-v0", names, 8, horizon=100_000).summary()["regret"]
    shares = regret / (100_000 * (127.674 - 107.202))
    assert shares[names[:2]].max() <= 0.3 and shares[names[2]] > 0.99


def test_a_window_follows_the_drift():
    names = ["risk-lcb:window=2000", "cvar-ts:window=2000", "cvar-ts"]
    regret = compare("RiskBandit/TailDrift-v0", names, 8).summary()["regret"]
    shares = regret / (20_000 * ((21.9303 + 16.1881 + 12.0627) / 3 - 12.0627))
    assert shares[names[:2]].max() < 0.2 and shares["cvar-ts"] > 0.4


def test_lateness_costs_and_can_be_swept():
    summary = sweep("RiskBandit/Bounded-v0", ["cvar-ts"], 20, over={"batch": [1, 500], "delay": [0, 300]}).summary()
    regret = summary.set_index(["batch", "delay"])["regret"]
    assert regret[1, 0] < min(regret[500, 0], regret[1, 300]) < regret[500, 300]


@pytest.mark.parametrize(
    ("id", "options", "cause"),
    [
        ("Flights", {"batch": 0}, "batch must be"),
        ("Flights", {"delay": -1}, "delay must be"),
        ("Flights", {"delay": 1.5}, "delay must be an integer"),
        ("FlightsBudget", {"batch": 5}, "for regret"),
    ],
)
def test_bad_feedback_is_refused(id, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        compare(f"RiskBandit/{id}-v0", **options)


def test_a_folder_keeps_the_phases_and_knows_its_feedback(tmp_path):
    compare(env := ENVS["drift"](), ["uniform"], 2, delay=5, out=tmp_path)
    results = Results.load(tmp_path)
    assert results.arms.groupby("phase")["share"].first().tolist() == pytest.approx([333 / 700, 367 / 700])
    assert "delay 5" in results.title and "The best arm in each phase" in (tmp_path / "report.html").read_text()
    assert [333, 333] in [list(line.get_xdata()) for line in results.plot().axes[0].lines]
    with pytest.raises(ValueError, match="its delay is 5"):
        compare(env, ["uniform"], 2, out=tmp_path)


def test_a_study_crosses_batches_with_contexts_and_drift(tmp_path, capsys):
    (study := tmp_path / "late.toml").write_text(
        'environments = ["RiskBandit/FlightRoutes-v0", "RiskBandit/TailDrift-v0"]\n'
        'agents = ["risk-lcb:window=100"]\nhorizon = 200\nbatch = [1, 50]\nseeds = 2\n'
    )
    main(["run", str(study)])
    assert pd.read_parquet(tmp_path / "results/late/summary.parquet")["batch"].tolist() == [1, 50, 1, 50]
    assert "The best arm in each context" in capsys.readouterr().out
