import json
import subprocess
import sys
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


def test_damaged_files_are_refused_by_name(tmp_path):
    with np.load(FIXTURE) as archive:
        parts = dict(archive)
    arms, losses, header = parts["arms"], parts["losses"], json.loads(str(parts["header"]))
    changes = [
        *({"arms": each} for each in (arms + 7, -arms, arms + np.nan, arms + 0.5, arms[1:], arms[None], arms[:0])),
        *({"losses": each} for each in (losses.astype(object), losses + np.nan, losses + 99, losses.astype(str))),
        *({"rng": each} for each in (parts["rng"][:1], np.zeros(4), np.zeros((2, 2), np.uint64))),
        *({"header": json.dumps(header | {key: None})} for key in ("format", "agent", "options", "problem")),
        {"header": "[]"},
    ]
    for number, change in enumerate(changes):
        np.savez(tmp_path / f"changed-{number}.npz", **parts | change)
    for size in (0, 300, FIXTURE.stat().st_size - 1):
        (tmp_path / f"cut-{size}.npz").write_bytes(FIXTURE.read_bytes()[:size])
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"{path.name} cannot be opened"):
            agents.load(path)


def test_a_flipped_byte_is_refused_or_harmless(tmp_path):
    whole, path, refused = FIXTURE.read_bytes(), tmp_path / "flipped.npz", 0
    for position in range(0, len(whole), 3):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            assert agents.load(path).losses(0).tolist() == [8, 8, 28, 8, 8, 8]
        except ValueError as error:
            assert "flipped.npz" in str(error)
            refused += 1
    assert refused > len(whole) / 6


def test_a_file_that_names_no_anchor_keeps_the_rule_that_it_was_saved_with():
    assert agents.load(FIXTURE).options == {"anchor": "lowest"}


def test_saving_keeps_links_and_permissions_and_knows_the_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (target := tmp_path / "target.npz").touch(0o600)
    (tmp_path / "link.npz").symlink_to(target)
    agents.load(FIXTURE).save("~/link.npz")
    assert (tmp_path / "link.npz").is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert agents.load("~/target.npz").pulls.tolist() == [6, 2]


def test_a_killed_save_leaves_no_draft_behind_the_next(tmp_path):
    killed = "import os, sys, pathlib, risk_envs.files as f\nwith f.replacing(pathlib.Path(sys.argv[1])): os._exit(9)"
    subprocess.run([sys.executable, "-c", killed, path := tmp_path / "agent[1].npz"])
    assert len(list(tmp_path.iterdir())) == 1 and not path.exists()
    agents.load(FIXTURE).save(path)
    assert list(tmp_path.iterdir()) == [path]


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


def test_a_file_has_the_fields_of_its_format_whatever_a_problem_holds(tmp_path):
    def fields(path):
        with np.load(path) as archive:
            header = json.loads(str(archive["header"]))
            return sorted(archive), sorted(header), sorted(header["problem"])

    agent = agents.load(FIXTURE.with_name("agent-4.npz"))
    vars(agent.problem)["added_later"] = 1
    agent.save(tmp_path / "agent.npz")
    assert fields(tmp_path / "agent.npz") == fields(FIXTURE.with_name("agent-4.npz"))
