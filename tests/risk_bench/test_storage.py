import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import pytest

import agents
from risk_bench import Results, compare, storage
from risk_bench.cli import main
from risk_bench.runner import AgentFailed, Comparison
from risk_envs import RiskBanditEnv
from risk_envs.measures import Distortion
from tests.risk_bench.troubled import Fragile

ROOT = Path(__file__).parents[2]
FLIGHTS, SLEEPY = "RiskBandit/Flights-v0", "tests.risk_bench.troubled:Sleepy"


@contextmanager
def process(*arguments, **options):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(command, env=environment, **{"stdout": subprocess.DEVNULL, **options}) as running:
        try:
            yield running
        finally:
            running.kill()


def wait_for_runs(folder, count):
    deadline = time.monotonic() + 120
    while sum(path.read_bytes().count(b"}") for path in folder.rglob("journal.jsonl")) < count:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.runs, second.runs, check_exact=True)
    pd.testing.assert_frame_equal(first.curves, second.curves, check_exact=True)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_study_resumes_to_the_unbroken_table(blow, tmp_path, capsys):
    study = tmp_path / "study.toml"
    study.write_text(f'environments = ["{FLIGHTS}"]\nagents = ["cvar-ts", "{SLEEPY}"]\nseeds = 8\nhorizon = 500')
    with process("risk_bench", "run", study, "--workers", 1) as running:
        wait_for_runs(tmp_path, 10)
        running.send_signal(signal.SIGSTOP)  # so that it cannot finish meanwhile
        with pytest.raises(SystemExit):
            main(["run", str(study)])
        assert "another process" in capsys.readouterr().err
        running.send_signal(blow)
        running.send_signal(signal.SIGCONT)
        assert running.wait() in (130, -signal.SIGKILL)
    (folder,) = (tmp_path / "results/study").glob("01-*")
    assert 10 <= len(Results.load(folder).runs) < 16
    main(["run", str(study)])
    assert_same(Results.load(folder), compare(FLIGHTS, ["cvar-ts", SLEEPY], 8, horizon=500))


def test_a_full_disk_loses_nothing(tmp_path):
    resource = pytest.importorskip("resource")
    expected = compare(FLIGHTS, ["uniform"], 40)
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (20_000, 20_000))
    arguments = ("compare", "--agents", "uniform", "--seeds", 40, "--out", tmp_path)
    with process("risk_bench", *arguments, preexec_fn=full, stderr=subprocess.PIPE, text=True) as running:
        assert "too large" in running.communicate()[1].splitlines()[-1]
    assert not (tmp_path / "journal.jsonl").read_bytes().endswith(b"\n")
    assert_same(compare(FLIGHTS, ["uniform"], 40, out=tmp_path), expected)


def test_more_seeds_run_only_the_new_ones_and_fewer_lose_nothing(tmp_path):
    made = []

    def logged(problem, seed):
        made.append(seed)
        return agents.CVaRTS(problem, seed)

    compare(FLIGHTS, {"ts": logged}, 3, out=tmp_path)
    made.clear()
    more = compare(FLIGHTS, {"ts": logged}, 5, out=tmp_path)
    assert set(made) == {3, 4}
    assert len(compare(FLIGHTS, {"ts": logged}, 2, out=tmp_path).runs) == 2
    assert_same(more, compare(FLIGHTS, {"ts": logged}, 5))
    assert_same(more, Results.load(tmp_path))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"horizon": 11}, "horizon is 10, not 11"),
        ({"risk": "mean"}, "risk"),
        ({"risk": Distortion(lambda s: s**0.6)}, "differ"),
        ({"arms": [[0, 1], [0, 3]]}, "differ"),
        ({"shuffle": True}, "shuffle"),
        ({"lineup": {"other": "uniform"}}, "agents"),
        ({"lineup": {"mine": lambda problem, seed: agents.Greedy(problem, seed)}}, "agent mine"),
    ],
)
def test_another_configuration_never_enters(change, cause, tmp_path):
    def results(out=None, lineup=None, **options):
        lineup = lineup or {"mine": lambda problem, seed: agents.Uniform(problem, seed)}
        defaults = {"arms": [[0, 1], [0, 2]], "risk": Distortion(lambda s: s**0.5), "horizon": 10}
        return compare(RiskBanditEnv(**defaults | options), lineup, 2, out=out)

    results(tmp_path)
    before = contents(tmp_path)
    for write in (lambda: results(tmp_path, **change), lambda: results(**change).save(tmp_path)):
        with pytest.raises(ValueError, match=f"another configuration.*{cause}"):
            write()
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "factory_for",
    [
        lambda rate: lambda problem, seed, *, rate=rate: agents.EpsilonGreedy(problem, seed, rate),
        lambda rate: (lambda rates: lambda problem, seed: agents.EpsilonGreedy(problem, seed, rates[0]))([rate]),
        lambda rate: partial(agents.EpsilonGreedy, epsilon=rate),
    ],
)
def test_a_factorys_settings_are_part_of_the_configuration(factory_for):
    first, again, other = (Comparison(FLIGHTS, {"mine": factory_for(rate)}, 1).setting for rate in (0.1, 0.1, 0.9))
    assert first == again != other


def test_somebody_elses_files_are_not_overwritten(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(ValueError, match="report.html from something else"):
        compare(FLIGHTS, ["uniform"], 1, out=tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_failing_agent_costs_the_others_nothing(tmp_path, capsys):
    with pytest.warns(AgentFailed, match=r"ZeroDivisionError: a bug \(seed 2\)"):
        results = compare(FLIGHTS, {"fragile": Fragile, "uniform": "uniform"}, 4, out=tmp_path)
    assert_same(results, compare(FLIGHTS, ["uniform"], 4))
    with pytest.raises(SystemExit, match="1"):
        main(["report", str(tmp_path)])
    assert "a bug" in capsys.readouterr().out and "a bug" in (tmp_path / "report.html").read_text()


def test_the_manuals_study(tmp_path, capsys):
    (study := tmp_path / "study.toml").write_text(
        re.search("```toml\n(.*?)```", (ROOT / "docs/experiments.md").read_text(), re.S)[1]
    )
    (tmp_path / "delays.csv").write_text("carrier,arr_delay\nA,1\nA,9\nB,6\n")
    main(["run", str(study)])
    out = tmp_path / "results/first-study"
    assert len(pd.read_parquet(out / "summary.parquet")) == 4 * 2 * 2
    assert (out / "report.html").read_text().count("<img") == 8
    for old, new, cause in [
        ("2000", "3000", "another configuration"),
        ("seeds", "seed", "did you mean 'seeds'"),
        ('"mvts"', '"sr"', "sr serves none"),
    ]:
        (changed := tmp_path / "changed.toml").write_text(study.read_text().replace(old, new))
        with pytest.raises(SystemExit):
            main(["run", str(changed)])
        assert cause in capsys.readouterr().err


def test_the_report_in_a_browser_keeps_names_as_text(tmp_path, capsys):
    names = ["<script>document.title='run'</script>", r"$\frac{$ [red]", "=1+1", "_\x1b[2J\u6771"]
    env = RiskBanditEnv({name: [loss, 2 * loss] for loss, name in enumerate(names)})
    compare(env, dict.fromkeys(names, "uniform"), 3, out=tmp_path)
    main(["report", str(tmp_path)])
    printed = capsys.readouterr().out
    assert all(name in printed for name in names[:3]) and "\x1b" not in printed
    if not (browser := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    probe = "<script>onload = () => document.body.append(`images ${document.images[0].naturalWidth > 0}`)</script>"
    (alone := tmp_path / "alone").mkdir()
    (alone / "report.html").write_text((tmp_path / "report.html").read_text() + probe)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", (alone / "report.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "images true" in page and "<title>RiskBanditEnv" in page
    assert page.count("<td>&lt;script&gt;") == 2


def test_results_of_format_1_still_open(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/results-1", tmp_path / "old")
    results = storage.redraw(folder)
    assert results.arms["risk"].tolist() == [28, 11]
    assert results.runs.groupby("agent")["seed"].count().to_dict() == {"cvar-ts": 3, "uniform": 3}
    assert results.runs["regret"].tolist() == pytest.approx(17 * 100 * (1 - results.runs["best_arm_share"]))
    assert results.curves[100].tolist() == results.runs["regret"].tolist()
    (folder / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ValueError, match="upgrade"):
        Results.load(folder)


def test_a_process_pool_takes_lambdas():
    lineup = {"lcb": lambda problem, seed: agents.RiskLCB(problem, seed)}
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert_same(compare(FLIGHTS, lineup, 5, executor=pool), compare(FLIGHTS, lineup, 5))


def test_a_cluster_that_loses_a_worker(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    address, quiet = f"tcp://127.0.0.1:{port}", {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:
        stack.enter_context(process("dask", "scheduler", "--port", port, *local, **quiet))
        worker = partial(process, "dask", "worker", address, "--nthreads", 1, "--no-nanny", *local, **quiet)
        doomed, _ = stack.enter_context(worker()), stack.enter_context(worker())
        arguments = ("--agents", SLEEPY, "cvar-ts", "--seeds", 30, "--horizon", 300, "--cluster", address)
        running = stack.enter_context(process("risk_bench", "compare", *arguments, "--out", tmp_path / "out"))
        wait_for_runs(tmp_path, 12)
        doomed.kill()
        assert running.poll() is None
        assert running.wait(180) == 0
    assert_same(Results.load(tmp_path / "out"), compare(FLIGHTS, [SLEEPY, "cvar-ts"], 30, horizon=300))
