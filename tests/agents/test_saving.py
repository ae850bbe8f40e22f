from pathlib import Path

import numpy as np
import pytest

import agents
from risk_envs import Problem
from risk_envs.measures import CVaR, Distortion
from tests.support import feed

FIXTURE = Path(__file__).parents[1] / "fixtures/agent-1.npz"


def test_an_agent_of_format_1_still_opens():
    agent = agents.load(FIXTURE)
    assert (type(agent), agent.problem) == (agents.CVaRTS, Problem(2, CVaR(0.8), 500, (0, 60)))
    assert [agent.losses(arm).tolist() for arm in (0, 1)] == [[8, 8, 28, 8, 8, 8], [11, 11]]
    assert agent.recommend() == 1
    assert {agent.act() for _ in range(200)} == {0, 1}


def test_a_users_measure_is_given_again_and_checked(tmp_path):
    agent = feed(agents.Uniform(Problem(3, Distortion(lambda s: s**0.5))), [[1, 2], [3]])
    agent.save(path := tmp_path / "agent.npz")
    with pytest.raises(ValueError, match="give it again"):
        agents.load(path)
    with pytest.raises(ValueError, match="other values"):
        agents.load(path, risk=Distortion(lambda s: s**0.6))
    twin = agents.load(path, risk=Distortion(np.sqrt))
    assert [twin.act() for _ in range(20)] == [agent.act() for _ in range(20)]


def test_damaged_files_are_refused(tmp_path):
    with np.load(FIXTURE) as archive:
        parts = dict(archive)
    (tmp_path / "cut.npz").write_bytes(FIXTURE.read_bytes()[:300])
    np.savez(tmp_path / "arms.npz", **parts | {"arms": parts["arms"] + 7})
    np.savez(tmp_path / "pickle.npz", **parts | {"losses": parts["losses"].astype(object)})
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"{path.name} (cannot be opened|is damaged)"):
            agents.load(path)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    agent = agents.load(FIXTURE)
    agent.save(path := tmp_path / "agent.npz")
    before = path.read_bytes()

    def fail(file, **arrays):
        file.write(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "savez_compressed", fail)
    with pytest.raises(OSError, match="No space"):
        agent.save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before
