"""The `risk-bench` command. Each command imports what it needs, so that `--help` is instant."""

import gc
import io
import math
import os
import shlex
import signal
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, CycloptsError, Parameter, Token

from .clashes import naming_clashes

if TYPE_CHECKING:
    from .results import Results


def _version() -> str:
    from importlib.metadata import version

    return version("risk-envs")


def _whole_number(kind: type, tokens: Sequence[Token]) -> int:
    """Cyclopts would round 2.7."""
    text = tokens[0].value
    with suppress(ArithmeticError, ValueError):
        if (number := Decimal(text)) % 1 == 0:
            return int(number)
    raise ValueError(f"{text!r} is not a whole number")


def _own_path(kind: type, tokens: Sequence[Token]) -> Path:
    """A shell leaves the ~ of --out=~/trial alone."""
    return Path(tokens[0].value).expanduser()


Whole = Annotated[int, Parameter(converter=_whole_number)]
UserPath = Annotated[Path, Parameter(converter=_own_path)]

app = App(
    "risk-bench",
    help="Compare risk-aware bandit agents.",
    version=_version,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), consume_multiple=True),
    result_action="return_value",
)


@Parameter(name="*", group="Reading a table")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """
    Args:
        arm: The column that names the arm.
        context: The columns that name the context, in each of which the best arm is sought apart.
        features: Columns of numbers or of categories, on which the best arm may depend.
        categories: The features that are categories though they are written as numbers.
        cell_rows: The rows that each arm needs in a group of like features: 200, unless the table is too small.
        loss: The column of losses; for a table with a column per arm, several; with no name, all the value columns.
        reward: In place of --loss, where higher is better.
        prices: Whether the values are prices, so that a loss is minus the return.
        count: The column that says how often each row occurred, or none.
        where: The rows to read, as in metric_name=http_req_duration. A column may be listed with several values.
        pool: Unused columns that are not to be checked: their rows are meant as one sample.
        wide: No column names the arms: each value column is one.
        missing: For a cell with no value: drop, or the number to fill in.
        missing_code: What stands for a missing value, as in --missing-code=-99.99; or none.
        totals: For rows that may sum up others: drop or keep.
        rows: The first and the last row to read, header included, as in 3-120.
        fill_down: An empty arm cell means the arm above it.
        decimal: The decimal mark, where the table leaves it open.
        clock: How a duration such as 1:30 is meant: mm:ss or hh:mm.
        letter_case: For arms whose names differ only by case: merge or keep.
        sheet: The worksheet, if there are several.
        encoding: A text file's encoding, if it is not UTF-8.
    """

    arm: str | None = None
    context: list[str] | None = None
    features: list[str] | None = None
    categories: list[str] | None = None
    cell_rows: Whole | None = None
    loss: list[str] | None = None
    reward: list[str] | None = None
    prices: Annotated[bool | None, Parameter(negative="--no-prices")] = None
    count: str | None = None
    where: list[str] | None = None
    pool: list[str] | None = None
    wide: bool | None = None
    missing: str | None = None
    missing_code: list[str] | None = None
    totals: str | None = None
    rows: str | None = None
    fill_down: bool | None = None
    decimal: str | None = None
    clock: str | None = None
    letter_case: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def options(self) -> dict[str, object]:
        """As `read_arms` takes them."""
        conditions: dict[str, list[str]] = {}
        for text in self.where or ():
            column, equals, value = text.partition("=")
            if not equals:
                raise ValueError(f"write --where {text} as COLUMN=VALUE")
            conditions.setdefault(column, []).append(value)
        bare = {name: True for name in ("loss", "reward") if getattr(self, name) == []}
        return vars(self) | bare | {"where": conditions or None}


@Parameter(name="*", group="Where to run")
@dataclass(frozen=True, kw_only=True)
class Machines:
    """
    Args:
        workers: Threads. By default one for each core.
        cluster: A Dask scheduler to run on instead, as tcp://HOST:PORT. In compare, a name with no colon is a
            column of the table, as in inspect.
    """

    workers: Whole | None = None
    cluster: str | None = None


_AS_IT_IS, _HERE = Reading(), Machines()


@app.command
def compare(
    env: str = "RiskBandit/Flights-v0",
    /,
    *,
    risk: str | None = None,
    constraint: str | None = None,
    limit: float | None = None,
    agents: list[str] | None = None,
    seeds: Whole = 100,
    horizon: Whole | None = None,
    batch: Whole | None = None,
    delay: Whole | None = None,
    budgets: list[Whole] | None = None,
    support: tuple[float, float] | None = None,
    sigma: float | None = None,
    options: list[str] | None = None,
    metrics: list[str] | None = None,
    out: UserPath | None = None,
    reading: Reading = _AS_IT_IS,
    machines: Machines = _HERE,
) -> None:
    """Run agents on an environment or on your table of losses; print how they did, and write a report.

    Args:
        env: An id, MODULE:ID for one of your own, or a table: text, xlsx or Parquet.
        risk: A measure such as cvar:0.95. By default the environment's.
        constraint: A second measure. Only the arms for which it is at most --limit are feasible.
        limit: See --constraint.
        agents: Names such as cvar-ts, risk-lcb:window=2000 or MODULE:CLASS. By default, a few that suit.
        seeds: Runs for each agent.
        horizon: Pulls in each run. By default the environment's.
        batch: Choices that are made together, with no loss coming in between.
        delay: Steps that a loss takes to come in.
        budgets: Budgets to sweep, on a fixed-budget id or a table.
        support: The lowest and the highest loss that agents are told of. By default the arms' own.
        sigma: A sub-Gaussian parameter that agents are told of.
        options: An id's other options, as in n_arms=10 instance_seed=none.
        metrics: Further scores of each run: realised_risk, realised_risk:MEASURE or MODULE:FUNCTION.
        out: The folder for the results, or to resume in. By default one under results/, named for the comparison.
    """
    from .report import tables, terminal
    from .run import executors
    from .studies import collection
    from .studies.comparison import Comparison

    named: dict[str, object] = {
        "risk": risk,
        "constraint": constraint,
        "limit": limit,
        "horizon": horizon,
        "support": support,
        "sigma": sigma,
        "batch": batch,
        "delay": delay,
    }
    is_column = bool(machines.cluster) and ":" not in str(machines.cluster)
    named |= reading.options() | {"cluster": machines.cluster if is_column else None}
    comparison = Comparison.of(env, agents, seeds, budgets, metrics, **_with_options(named, options or []))
    terminal.show("", tables.of_reading(comparison.env.reading) + tables.of_decision(comparison.env.notes["decision"]))
    with executors.cluster(None if is_column else machines.cluster) as executor:
        if out:
            results = comparison.run(out, machines.workers, executor)
        else:
            results, out = collection.run_in_default_folder(comparison, machines.workers, executor)
    files = ["plot.png"]
    if len(comparison.env.problem.features or ()) > 1:
        results.plot_choices(path=out / "choices.png")
        files.append("choices.png")
    _show([results], out, *files, with_input=False)


@app.command
def run(
    file: UserPath, /, *, out: UserPath | None = None, seeds: Whole | None = None, machines: Machines = _HERE
) -> None:
    """Run a study, or resume it.

    Args:
        file: The study's TOML file.
        out: The folder for the results, in place of the study's.
        seeds: Runs for each agent, in place of the study's.
    """
    from .run import executors
    from .studies import study

    plan = study.read(file)
    if seeds is not None:
        plan["seeds"] = seeds
    with executors.cluster(machines.cluster) as executor:
        _show(study.run(plan, out or plan["out"], machines.workers, executor), out or plan["out"])


@app.command
def report(folder: UserPath, /) -> None:
    """Redraw the tables, plots and report of a results folder.

    Args:
        folder: What a comparison, a study or a sweep wrote.
    """
    from .results import redraw
    from .studies import collection

    is_study = (folder / collection.INDEX).exists()
    redrawn = [redraw(each) for each in (collection.folders(folder) if is_study else [folder])]
    _show(redrawn, folder, headings=[each.heading for each in collection.gather(folder)] if is_study else [])


@app.command
def inspect(
    env: str,
    /,
    *,
    risk: str | None = None,
    cluster: str | None = None,
    support: tuple[float, float] = (-math.inf, math.inf),
    reading: Reading = _AS_IT_IS,
) -> None:
    """Show each arm's risk, which arm wins under which measure, and how sure that is; or the winner in each context.

    Args:
        env: A table (text, xlsx or Parquet), or an id.
        risk: A measure such as cvar:0.95.
        cluster: The column that says which rows came together, such as a day's. Those are resampled as one.
        support: The lowest and the highest possible loss, which make the guaranteed interval finite.
    """
    from . import inspection
    from .report import terminal

    terminal.show(
        "", inspection.inspect(env, risk=risk, cluster=cluster, support=support, **reading.options()).tables()
    )


@app.command
def evaluate_log(
    table: str,
    /,
    *,
    policy: Annotated[list[str], Parameter(alias="--policies")],
    risk: str = "cvar:0.95",
    probability: str = "probability",
    cluster: str | None = None,
    reading: Reading = _AS_IT_IS,
) -> None:
    """Estimate the risk that other policies would have had, from a log of decisions with their probabilities.

    Args:
        table: The log: text, xlsx or Parquet.
        policy: One or more: an arm's name, the file of a saved agent, or MODULE:FUNCTION.
        risk: A measure such as cvar:0.95.
        probability: The column of the probabilities with which the arms were drawn.
        cluster: The column that says which rows came together, such as a day's. Those are resampled as one.
    """
    from .offline import evaluation, policies
    from .report import terminal

    given: Any = {name: value for name, value in reading.options().items() if value is not None}
    named = {text: policies.of_text(text) for text in policy}
    terminal.show(
        "", evaluation.evaluate_log(table, named, risk, probability=probability, cluster=cluster, **given).tables()
    )


@app.command
def reproduce(*names: str, runs: Whole | None = None, workers: Whole | None = None) -> None:
    """Rerun published experiments, and print our figures beside theirs.

    Args:
        names: Experiments, as `risk-bench list` shows them. By default all.
        runs: Runs for each figure. By default the experiment's.
        workers: Threads. By default one for each core.
    """
    from .report import terminal
    from .studies import reproduce

    for name in names:
        reproduce.load(name)  # so that a misspelt name fails before any work
    terminal.show("", (reproduce.table(name, runs, workers) for name in names or reproduce.NAMES))


@app.command
def leaderboard(
    *,
    agents: list[str] | None = None,
    seeds: Whole = 200,
    horizons: tuple[Whole, ...] = (1000, 20_000),
    rerun: bool = False,
    out: UserPath = Path("results/leaderboard"),
    machines: Machines = _HERE,
) -> None:
    """Rank your agents against ours, under CVaR 0.95 and mean-variance, and print Markdown tables.

    Args:
        agents: Yours, as MODULE:NAME. Ours are run only where their figures are not stored.
        seeds: Runs for each agent.
        horizons: Pulls in each run.
        rerun: Run ours even where they are stored.
        out: The folder for the runs, or to resume in.
    """
    from .run import executors
    from .studies import leaderboard

    with executors.cluster(machines.cluster) as executor:
        board = leaderboard.leaderboard(
            agents, seeds, horizons=horizons, rerun=rerun, out=out, workers=machines.workers, executor=executor
        )
    print(board, end="")
    if board.failures:
        sys.exit(1)


@app.command(name="list")
def list_all() -> None:
    """List the environments, agents, measures and reproductions."""
    from . import listing
    from .report import terminal

    terminal.show("", listing.everything())


def _with_options(named: dict[str, object], texts: list[str]) -> dict[str, object]:
    from risk_envs.names import value_of

    options = {key: value for key, value in named.items() if value is not None}
    for text in texts:
        name, equals, value = text.partition("=")
        if (key := name.replace("-", "_")) in options or not equals:
            raise ValueError(f"the option {key} is given twice" if equals else f"write {text} as NAME=VALUE")
        options[key] = value_of(value)
    return options


def _show(
    all_results: Iterable["Results"],
    folder: Path,
    *files: str,
    with_input: bool = True,
    headings: Sequence[str] = (),
) -> None:
    from .report import tables, terminal

    failed = False
    for number, results in enumerate(all_results):
        heading = headings[number] if headings else results.title
        terminal.show(
            heading,
            (tables.of_reading(results.reading) + tables.of_decision(results.decision)) * with_input
            + tables.of_results(results),
        )
        failed |= bool(results.failures)
    written = ", ".join(str(folder / name) for name in files)
    print(terminal.printable(f"Wrote {written}{' and ' * bool(files)}{folder / 'report.html'}"))
    if failed:
        sys.exit(1)


def _interrupted(*_: object) -> None:
    # Finished runs are on disk already, so nothing is gained by waiting for a compiler or a slow agent.
    show_cursor = "\x1b[?25h\n" if sys.stderr.isatty() else ""
    os.write(2, f"{show_cursor}risk-bench: interrupted; the same command resumes\n".encode())
    os._exit(130)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Whatever goes wrong is one line, unless RISK_BENCH_TRACEBACK is set."""
    sys.path.append(os.getcwd())  # for MODULE:NAME; last, so that no local file hides a library
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an arm's name may be beyond the terminal's encoding
    handler = signal.signal(signal.SIGINT, _interrupted)
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)  # importing and compiling make many objects and little garbage
    try:
        with naming_clashes():
            app(arguments, exit_on_error=False, print_error=False)
    except Exception as error:
        if os.environ.get("RISK_BENCH_TRACEBACK"):
            raise
        from .report.terminal import printable

        expected = isinstance(error, CycloptsError | ValueError | TypeError | OSError | ImportError | RuntimeError)
        message = str(error) if expected else f"{type(error).__name__}: {error}"
        given = list(sys.argv[1:] if arguments is None else arguments)
        if hasattr(error, "with_commands") and given[0] != "run":  # a study takes its answer in its file
            message = error.with_commands(shlex.join(["risk-bench", *given]))
        print(f"risk-bench: {printable(' '.join(message.split()))}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.set_threshold(*thresholds)
        signal.signal(signal.SIGINT, handler)
