"""File systems, clocks and folders that are not this machine's."""

import errno
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import get_context

import pytest

import agents
from risk_bench import Results, compare
from risk_bench.run import threads
from risk_envs.files import replacing
from tests.risk_bench.troubled import Fatal

COMMUTE = "RiskBandit/Commute-v0"


def refusing(code):
    def refuse(*arguments, **keywords):
        raise OSError(code, os.strerror(code))

    return refuse


@pytest.mark.parametrize(("call", "code"), [("chmod", errno.EPERM), ("chmod", errno.ENOTSUP), ("fsync", errno.EINVAL)])
@pytest.mark.slow
def test_a_share_that_refuses_a_call_still_takes_results(call, code, tmp_path, monkeypatch):
    monkeypatch.setattr(os, call, refusing(code))
    for seeds in (2, 3):
        compare(COMMUTE, ["uniform"], seeds, horizon=10, out=tmp_path)
    assert len(Results.load(tmp_path).runs) == 3


def test_a_private_file_stays_private_without_chmod(tmp_path, monkeypatch):
    (path := tmp_path / "private").touch(0o600)
    monkeypatch.setattr(os, "chmod", refusing(errno.EPERM))
    with replacing(path) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_disk_that_fails_keeps_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "file").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", refusing(errno.EIO))
    with pytest.raises(OSError, match="Input/output"), replacing(path) as file:
        file.write(b"new")
    assert path.read_bytes() == b"old"


def test_a_broken_pool_is_one_error_and_blames_no_agent():
    players = {"uniform": "uniform", "fatal": Fatal, "cvar-ts": "cvar-ts"}
    with ProcessPoolExecutor(1, get_context("spawn")) as pool, pytest.raises(BrokenExecutor, match="pool") as caught:
        compare(COMMUTE, players, 2, horizon=10, executor=pool)
    assert "cvar-ts" not in str(caught.value)


def test_a_coarse_clock_does_not_make_long_runs_look_brief(monkeypatch):
    """Each run takes 2 ms of its thread's clock, which moves in steps of 15.6 ms. The two threads take turns."""
    clocks, meeting = threading.local(), threading.Barrier(2, timeout=10)

    def thread_time():
        clocks.now = getattr(clocks, "now", 0) + 1e-6
        return clocks.now // 0.0156 * 0.0156

    def factory(problem, seed):
        if threading.current_thread() is not threading.main_thread():
            clocks.now += 0.002
            meeting.wait()
        return agents.Uniform(problem, seed)

    monkeypatch.setattr(time, "thread_time", thread_time)
    monkeypatch.setattr(threads, "_clock_tick", threads._clock_tick.__wrapped__)
    assert len(compare(COMMUTE, {"slow": factory}, 80, horizon=10, workers=2).runs) == 80


@pytest.mark.parametrize(
    ("own", "command"),
    [
        ("agents/__init__.py", ["-c", "from risk_bench import compare"]),
        ("agents.py", ["-m", "risk_bench", "list"]),
        ("wrappers/__init__.py", ["-c", "import risk_bench.sb3"]),
        ("wrappers.py", ["-c", "import risk_bench; risk_bench.evaluate"]),
        ("agents.py", ["-P", "-m", "risk_bench", "compare", "--agents", "agents:Mine"]),
    ],
)
@pytest.mark.slow
def test_a_users_module_of_our_name_is_named(own, command, tmp_path):
    (tmp_path / own).parent.mkdir(exist_ok=True)
    (tmp_path / own).write_text("class Mine: ...")
    error = subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True, text=True).stderr
    assert own.removesuffix("/__init__.py") in error.splitlines()[-1] and "rename yours" in error.splitlines()[-1]
