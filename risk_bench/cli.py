"""The `risk-bench` command. Each command imports what it needs, so that `--help` is instant."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter

app = App(
    "risk-bench",
    help="Compare risk-aware bandit agents.",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), consume_multiple=True),
    result_action="return_value",
)


@app.command
def compare(
    env: str = "RiskBandit/Flights-v0",
    /,
    *,
    risk: str | None = None,
    agents: list[str] | None = None,
    seeds: int = 100,
    horizon: int | None = None,
    budgets: list[int] | None = None,
    out: Path = Path("results"),
    workers: int | None = None,
) -> None:
    """Run agents on an environment, print how they did, and save tables and a plot.

    Args:
        env: An id, or MODULE:ID for one of your own.
        risk: A measure such as cvar:0.95. By default the environment's.
        agents: Names such as cvar-ts, risk-lcb:bound=dkw or MODULE:CLASS. By default, a few that suit.
        seeds: Runs for each agent.
        horizon: Pulls in each run. By default the environment's.
        budgets: Several budgets to sweep, on a fixed-budget id.
        out: The folder for the results.
        workers: Threads. By default one for each core.
    """
    from . import runner, tables, terminal

    results = runner.compare(env, agents, seeds, risk=risk, horizon=horizon, budgets=budgets, workers=workers)
    terminal.show(results.title, tables.of_results(results))
    results.save(out)
    print(f"Wrote {out / 'plot.png'}")


@app.command
def reproduce(*names: str, runs: int | None = None, workers: int | None = None) -> None:
    """Rerun published experiments, and print our figures beside theirs.

    Args:
        names: Experiments, as `risk-bench list` shows them. By default all.
        runs: Runs for each figure. By default the experiment's.
        workers: Threads. By default one for each core.
    """
    from . import reproduce, terminal

    for name in names:
        reproduce.load(name)  # so that a misspelt name fails before any work
    terminal.show("", (reproduce.table(name, runs, workers) for name in names or reproduce.NAMES))


@app.command(name="list")
def list_all() -> None:
    """List the environments, agents, measures and reproductions."""
    from . import listing, terminal

    terminal.show("", listing.everything())


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Whatever goes wrong is one line, unless RISK_BENCH_TRACEBACK is set."""
    sys.path.append(os.getcwd())  # for MODULE:NAME; last, so that no local file hides a library
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if os.environ.get("RISK_BENCH_TRACEBACK"):
            raise
        from .terminal import printable

        expected = isinstance(error, CycloptsError | ValueError | TypeError | OSError | ImportError)
        message = str(error) if expected else f"{type(error).__name__}: {error}"
        print(f"risk-bench: {printable(' '.join(message.split()))}", file=sys.stderr)
        sys.exit(2)
