import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAM = "import agents, risk_envs; print(agents.Uniform(risk_envs.Problem(1000, 'mean'), seed=0).act())"


def test_a_second_process_compiles_nothing_and_an_edited_callee_is_never_stale(tmp_path):
    for package in ("agents", "risk_envs"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))

    def run(**variables):
        command = [sys.executable, "-c", PROGRAM]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
        return int(done.stdout), "Compiling" in done.stderr

    arm, compiled = run()
    assert compiled
    assert run() == (arm, False)
    assert run(NUMBA_CACHE_LOCATOR_CLASSES="ZipCacheLocator") == (arm, True)  # as if no folder could be written
    callee = tmp_path / "agents/core/variates.py"
    callee.write_text(callee.read_text().replace("int(uniform(rng) * count)", "count - 1"))
    assert run() == (999, True)
