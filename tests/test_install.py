"""An installed copy runs the main job far from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(source):
    run(sys.executable, "-m", "build", "--outdir", source / "dist", source)
    return next((source / "dist").glob("*.whl"))


def git_url(source):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
        run("git", *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_main_job_runs_from(package, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".git", ".venv*", ".*_cache", "__pycache__", "results", "dist")
    )
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, package(source))
    shutil.rmtree(source, ignore_errors=True)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    homes = run(sys.executable, "-c", "import agents, risk_envs; print(agents.__file__, risk_envs.__file__)", **outside)
    assert homes.count(str(site)) == 2
    command = ["compare", "RiskBandit/Flights-v0", "--agents", "uniform", "--seeds", "3", "--out", "out"]
    assert "80.6" in run(sys.executable, site / "bin/risk-bench", *command, **outside)
    assert (tmp_path / "out/plot.png").exists()
    assert "| risk-lcb |" in run(sys.executable, site / "bin/risk-bench", "leaderboard", **outside)
