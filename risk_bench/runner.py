"""Run every agent on every seed."""

import numbers
import warnings
from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from agents import AGENTS, Unsuited
from risk_envs import BestArmEnv, checks
from risk_envs.envs.base import BanditEnv
from risk_envs.measures import Measure

from . import configuration, environments, episode, execution, lineup, truth
from .episode import Row, Task
from .lineup import AgentsArgument
from .results import Results
from .storage import Store

MAX_SEEDS = 1_000_000


class AgentFailed(UserWarning):
    """An agent raised an error, and is left out of the results."""


def compare(
    env: Any,
    agents: AgentsArgument = None,
    seeds: int | Iterable[int] = 100,
    *,
    risk: Measure | str | None = None,
    horizon: int | None = None,
    budgets: Iterable[int] | None = None,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Results:
    """Run each agent once for each seed. Under one seed all agents meet the same losses.

    Args:
        env: An id, an environment, or a table of losses as a path or a DataFrame.
        agents: Text names, or a dict from labels to factories `f(problem, seed=...)`. By default, a few that suit.
        seeds: The seeds, or how many of 0, 1, 2, ...
        risk: The measure, in place of an id's own.
        horizon: The number of pulls, in place of an id's own.
        budgets: Several budgets to sweep, in place of a fixed-budget environment's own.
        out: A folder that takes each run as it finishes. Runs that it holds already are not made again.
        workers: The number of threads; by default one for each core. It never changes the result.
        executor: Runs the work in place of the threads, with the same result.
        options: For a table, those of `read_arms`. Any others go to the environment.
    """
    comparison = Comparison(env, agents, seeds, budgets, risk=risk, horizon=horizon, **options)
    results = comparison.run(None if out is None else Path(out), workers, executor)
    for label, error in results.failures.items():
        warnings.warn(f"{label} failed: {error}", AgentFailed, stacklevel=2)
    return results


class Comparison:
    """The arguments of `compare`, checked."""

    def __init__(
        self, env: Any, agents: AgentsArgument, seeds: Any, budgets: Iterable[int] | None = None, **options: Any
    ) -> None:
        self.seeds = _seed_list(seeds)
        swept = None if budgets is None else sorted({checks.integer("a budget", each, 1) for each in budgets})
        if swept and environments.is_table(env):
            options["budget"] = swept[-1]
        self.env = environments.resolve(env, **options)
        self.limits = [self.env.max_pulls] if swept is None else _checked_sweep(self.env, swept)
        self.factories = lineup.resolve(agents, self.env)
        for label, factory in self.factories.items():
            if getattr(factory, "func", factory) in AGENTS.values():  # our agents' refusals come before any work
                episode.start(self.env, factory, Task(label, self.limits[0], 0))
        self.setting = configuration.setting(self.env, self.factories, self.limits)

    def run(self, out: Path | None = None, workers: int | None = None, executor: Executor | None = None) -> Results:
        """Make the runs that `out` does not hold yet."""
        threads, arms = execution.thread_count(workers), truth.arms_table(self.env)
        tasks = [Task(label, pulls, seed) for label in self.factories for pulls in self.limits for seed in self.seeds]
        with ExitStack() as stack:
            store = stack.enter_context(Store(out, self.setting, arms, self.seeds)) if out else None
            rows: dict[Task, Row] = store.rows if store else {}
            missing = [task for task in tasks if task not in rows]
            if store and missing:
                store.check_versions(configuration.versions())
            failures = {} if executor else self._rehearse(missing)
            missing = [task for task in missing if task.agent not in failures]
            coming = execution.outcomes(self.env, self.factories, missing, threads, executor)
            for task, outcome in stack.enter_context(closing(coming)):  # type: ignore[type-var]
                if isinstance(outcome, str):
                    failures.setdefault(task.agent, outcome)
                elif store:
                    store.add(task, outcome)
                else:
                    rows[task] = outcome
            if len(failures) == len(self.factories):
                raise RuntimeError("; ".join(f"{label} failed: {error}" for label, error in failures.items()))
            if store:
                store.finish(failures)
        kept = [rows[task] for task in tasks if task in rows]
        return Results.of(self.setting, arms, kept, failures, configuration.versions())

    def _rehearse(self, tasks: list[Task]) -> dict[str, str]:
        """Compile each agent here, where Ctrl-C reaches the compiler. Returns the failures."""
        failures = {}
        for task in {task.agent: task for task in reversed(tasks)}.values():
            try:
                episode.rehearse(self.env, self.factories[task.agent], task)
            except Unsuited:
                raise
            except Exception as error:
                failures[task.agent] = execution.described(error, task)
        return failures


def _checked_sweep(env: BanditEnv, budgets: list[int]) -> list[int]:
    if not isinstance(env, BestArmEnv) or env.problem.delta:
        raise ValueError("budgets need a fixed-budget environment, such as RiskBandit/FlightsBudget-v0")
    if not budgets:
        raise ValueError("no budgets were given")
    for budget in (budgets[0], budgets[-1]):
        checks.integer("a budget", budget, env.problem.n_arms + 1, checks.MAX_HORIZON)
    return budgets


def _seed_list(seeds: Any) -> list[int]:
    if isinstance(seeds, numbers.Number):
        return list(range(checks.integer("seeds", seeds, 1, MAX_SEEDS)))
    listed = [checks.integer("a seed", seed, 0, 2**63 - 1) for seed in islice(seeds, MAX_SEEDS + 1)]
    checks.integer("the number of seeds", len(listed), 1, MAX_SEEDS)
    if len(set(listed)) < len(listed):
        raise ValueError("a seed is listed twice, which would count one run as two")
    return listed
