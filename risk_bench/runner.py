"""Run every agent on every seed."""

import numbers
import os
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

from risk_envs import BestArmEnv, checks
from risk_envs.envs.base import BanditEnv
from risk_envs.measures import Measure

from . import environments, episode, lineup
from .episode import Row, Task
from .lineup import AgentsArgument, Factory
from .progress import ProgressBar
from .results import Results

MAX_SEEDS = 1_000_000


def compare(
    env: Any,
    agents: AgentsArgument = None,
    seeds: int | Iterable[int] = 100,
    *,
    risk: Measure | str | None = None,
    horizon: int | None = None,
    budgets: Iterable[int] | None = None,
    workers: int | None = None,
) -> Results:
    """Run each agent once for each seed. Under one seed all agents meet the same losses.

    Args:
        env: An id or an environment.
        agents: Text names, or a dict from labels to factories `f(problem, seed=...)`. By default, a few that suit.
        seeds: The seeds, or how many of 0, 1, 2, ...
        risk: The measure, in place of an id's own.
        horizon: The number of pulls, in place of an id's own.
        budgets: Several budgets to sweep, in place of a fixed-budget environment's own.
        workers: The number of threads; by default one for each core. It never changes the result.
    """
    bandit = environments.resolve(env, risk=risk, horizon=horizon)
    factories, seed_list = lineup.resolve(agents, bandit), _seed_list(seeds)
    threads = _cores() if workers is None else checks.integer("workers", workers, 1)
    limits = [bandit.max_pulls] if budgets is None else _budget_list(bandit, budgets)
    for label, factory in factories.items():
        episode.rehearse(bandit, factory, Task(label, limits[0], seed_list[0]))
    tasks = [Task(label, pulls, seed) for label in factories for pulls in limits for seed in seed_list]
    rows = dict(_run_all(bandit, factories, tasks, threads))
    return Results.of(bandit, [rows[task] for task in tasks])


def _budget_list(env: BanditEnv, budgets: Iterable[int]) -> list[int]:
    if not isinstance(env, BestArmEnv) or env.problem.delta:
        raise ValueError("budgets need a fixed-budget environment, such as RiskBandit/FlightsBudget-v0")
    listed = sorted({checks.integer("a budget", budget, 1, checks.MAX_HORIZON) for budget in budgets})
    if not listed:
        raise ValueError("no budgets were given")
    return listed


def _seed_list(seeds: int | Iterable[int]) -> list[int]:
    if isinstance(seeds, numbers.Number):
        return list(range(checks.integer("seeds", seeds, 1, MAX_SEEDS)))
    listed = [checks.integer("a seed", seed, 0, 2**63 - 1) for seed in islice(seeds, MAX_SEEDS + 1)]  # type: ignore[arg-type]
    checks.integer("the number of seeds", len(listed), 1, MAX_SEEDS)
    if len(set(listed)) < len(listed):
        raise ValueError("a seed is listed twice, which would count one run as two")
    return listed


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _run_all(
    env: BanditEnv, factories: dict[str, Factory], tasks: list[Task], threads: int
) -> Iterator[tuple[Task, Row]]:
    stopping = threading.Event()

    def work(task: Task) -> tuple[Task, Row]:
        def tick(steps: int) -> None:
            if stopping.is_set():
                raise CancelledError
            bar.running[task] = steps / task.pulls

        return task, episode.run(env, factories[task.agent], task, tick)

    waiting = iter(tasks)
    pending: set[Future[tuple[Task, Row]]] = set()
    with ProgressBar(len(tasks)) as bar, ThreadPoolExecutor(threads) as pool:
        try:
            while pending := pending | {
                pool.submit(work, task) for task in islice(waiting, 8 * threads - len(pending))
            }:
                finished, pending = wait(pending, 0.2, FIRST_COMPLETED)
                for future in finished:
                    bar.finish(future.result()[0])
                    yield future.result()
                bar.show()
        finally:
            stopping.set()
            pool.shutdown(cancel_futures=True)
