"""Interruptions, threads, copies and odd losses leave an agent whole."""

import copy
import math
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
import torch

import agents
from risk_envs import Problem
from risk_envs.measures import CVaR
from tests.support import Semideviation, feed, learner_of


class Own(agents.Agent):
    def choose(self):
        return self.lowest(self.pulls)


def made(name, risk="cvar:0.9", horizon=100_000):
    return (Own if name == "own" else agents.factory(name))(Problem(3, risk, horizon), seed=0)


def assert_whole(agent):
    """Its counts are those of its history, and it goes on as a new agent does that was fed that history in peace."""
    arms, losses = agent.history
    assert agent.pulls.tolist() == np.bincount(arms, minlength=3).tolist()
    twin = type(agent)(agent.problem, seed=agent.seed)
    for arm, loss in zip(arms.tolist(), losses.tolist(), strict=True):
        twin.update(arm, loss=loss)
    learner_of(twin).rng[:] = learner_of(agent).rng
    learner_of(twin).await_again(learner_of(agent).log.pending)
    for step in range(20):
        assert getattr(agent, "done", False) == getattr(twin, "done", False)
        assert getattr(agent, "done", False) or agent.act() == twin.act()
        for each in (agent, twin):
            each.update(step % 3, loss=math.sin(step))


def interrupt_at(event, work):
    """Raise KeyboardInterrupt at the start of that line or call of `work`. Returns whether it got so far."""
    seen = 0

    def trace(frame, kind, argument):
        nonlocal seen
        if "/agents/" not in frame.f_code.co_filename or frame.f_code.co_name == "<genexpr>":
            return None
        # Python looks for a signal on entering a function and after a call, never just before leaving a `with`.
        if kind in ("call", "return") and (seen := seen + 1) == event:
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        work()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


@pytest.mark.parametrize("name", ["own", "risk-lcb", "cvar-ts", "greedy", "sr", "qsar"])
def test_ctrl_c_at_every_call_of_an_update_that_grows_the_agent_and_ends_a_phase(name):
    def ready():
        agent = made(name, horizon=343)  # SR's first phase ends with the 255th pull
        for step in range(254):
            agent.update(agent.act(), loss=math.cos(step))
        return agent

    def steps(agent):
        for _ in range(3):
            agent.update(agent.act(), loss=0.5)

    steps(copy.copy(ready()))  # compiles
    original, event = ready(), 1
    while interrupt_at(event, partial(steps, agent := copy.copy(original))):
        assert 254 <= agent.pulls.sum() <= 257
        assert_whole(agent)
        event += 1
    assert event > 20


@pytest.mark.parametrize("risk", [CVaR(0.9), Semideviation()], ids=["compiled", "python"])
@pytest.mark.parametrize("name", ["risk-lcb", "npts"])
def test_real_signals_all_arrive_and_leave_the_agent_whole(name, risk):
    agent, rng = made(name, risk, horizon=None), np.random.default_rng(0)
    for _ in range(300):  # compiles, and outlasts the first trial
        agent.update(agent.act(), loss=rng.random())
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(40):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-4, 2e-3))
                for _ in range(100_000):
                    agent.update(agent.act(), loss=rng.random())
    finally:
        signal.signal(signal.SIGALRM, earlier)
    assert_whole(agent)


def test_an_update_that_a_measure_fails_on_changes_nothing():
    class Picky(Semideviation):
        def risk(self, atoms, weights):
            if atoms[0] < -10:
                raise KeyError("too large")
            return super().risk(atoms, weights)

    agent = feed(made("risk-lcb", Picky()), [[1, 2], [3], [2]])
    with pytest.raises(KeyError):
        agent.update(1, loss=-11)
    assert agent.pulls.tolist() == [2, 1, 1]
    assert_whole(agent)


@pytest.mark.parametrize("name", ["own", "risk-lcb", "cvar-ts", "epsilon-greedy", "sr"])
def test_threads_that_share_an_agent_lose_no_update(name, tmp_path):
    agent = made(name)

    def work(thread):
        for step in range(2000):
            agent.update(agent.act(), loss=2000 * thread + step)
            if step % 500 == 0:
                twin = copy.copy(agent)
                assert twin.pulls.sum() == twin.history[0].size

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert sorted(agent.history[1]) == list(range(8000))
    assert_whole(agent)


def test_a_shallow_copy_of_a_users_agent_has_a_history_of_its_own():
    twin = copy.copy(agent := feed(made("own"), [[1.0]]))
    feed(agent, [[], range(600)])
    feed(twin, [[], [], range(300)])
    assert (agent.pulls.tolist(), twin.pulls.tolist()) == ([1, 600, 0], [1, 0, 300])


def test_what_the_kernels_were_built_from_cannot_be_changed():
    agent = made("risk-lcb")
    with pytest.raises(ValueError, match="problem of this RiskLCB cannot be changed"):
        agent.problem = Problem(100, "mean")
    with pytest.raises(TypeError):
        agent.options["bound"] = "dkw"


@pytest.mark.parametrize("block", [[], [[1.0]], [1.0, np.nan]])
def test_a_bad_block_changes_nothing(block):
    agent = made("cvar-ts")
    with pytest.raises(ValueError, match="block|finite"):
        list(agent.play(lambda arm: block, 10))
    assert agent.pulls.sum() == 0


ORDERS = {
    "rising": np.arange(3000.0),
    "falling": -np.arange(3000.0) / 7,
    "outward": np.arange(3000.0) * (-1) ** np.arange(3000),
    "geometric": 1.2 ** np.arange(-1500.0, 1500),
    "converging": 1 - 0.99 ** np.arange(3000.0),
}


@pytest.mark.parametrize("order", ORDERS)
def test_sorted_losses_keep_the_tree_shallow_and_right(order):
    agent, losses = made("greedy", "var:0.9"), ORDERS[order]
    for size, loss in enumerate(losses, 1):
        agent.update(0, loss=loss)
        agent.act()
        if size % 97 == 0:
            assert learner_of(agent).parts.stores.plug_in.kept["risk"][0] == agent.problem.risk.estimate(losses[:size])
    sampler = made("cvar-ts")
    for step, loss in enumerate(losses):
        sampler.update(step % 3, loss=loss)
        sampler.act()
    assert_whole(sampler)

    def depth(nodes, index):
        left = nodes["left"][index]
        return 1 + max(depth(nodes, left), depth(nodes, left + 1)) if left else 0

    # Geometric losses need a level for each power of two, of which floating point has only so many.
    assert depth(learner_of(agent).parts.stores.plug_in.forest.nodes, 0) <= (400 if order == "geometric" else 100)


@pytest.mark.parametrize(
    "value", [Decimal("1"), Fraction(1), np.True_, np.float32(1), np.array(1.0), torch.tensor(1.0)]
)
def test_any_kind_of_number_is_a_loss(value):
    agent = made("uniform")
    agent.update(0, loss=value)
    agent.update(0, reward=value)
    assert agent.losses(0).tolist() == [1, -1]


def test_a_reward_in_single_precision_stays_within_the_support():
    bounded, finite = (
        agents.CVaRTS(Problem(2, "cvar", support=(0, 0.1))),
        agents.MultinomialTS(Problem(2, "cvar", outcomes=[0, 0.1, 0.3])),
    )
    for agent in (bounded, finite):
        for reward in (np.float32(-0.1), float(np.float32(-0.1))):
            agent.update(0, reward=reward)
        assert agent.losses(0).tolist() == [0.1, 0.1]
        with pytest.raises(ValueError, match="outside the declared support"):
            agent.update(0, loss=0.100000001)
