"""`compare` takes a function that makes the environment."""

import threading

import gymnasium as gym
import pytest

from risk_bench import Results, compare

ID = "RiskBandit/Commute-v0"


class Locked(gym.Wrapper):
    """It cannot be copied, and it remembers its earlier episodes."""

    closed = 0

    def __init__(self):
        super().__init__(gym.make(ID, horizon=50))
        self.lock, self.episodes = threading.Lock(), 0

    def reset(self, **options):
        self.episodes += 1
        assert self.episodes == 1
        return super().reset(**options)

    def close(self):
        Locked.closed += 1


def test_each_run_gets_a_new_environment_which_is_then_closed(tmp_path):
    expected, results = compare(ID, ["cvar-ts"], 4, horizon=50), compare(Locked, ["cvar-ts"], 4, out=tmp_path)
    assert results.runs.equals(expected.runs) and Locked.closed == 4
    assert Results.load(tmp_path).trace("cvar-ts", 2, env=Locked).equals(expected.trace("cvar-ts", 2))
    assert not Results.load(tmp_path).compiled.any() and expected.compiled.all()
    assert "Python loop" in repr(results) and "Python loop" in (tmp_path / "report.html").read_text()
    assert "Python loop" not in repr(expected)


def test_a_bare_environment_still_runs_compiled():
    assert compare(lambda: gym.make(ID, horizon=50), ["cvar-ts"], 2).compiled.all()


def test_a_function_that_makes_something_else_is_refused():
    with pytest.raises(TypeError, match="a function that makes one.* not None"):
        compare(lambda: None)
