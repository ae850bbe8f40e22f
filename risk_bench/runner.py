"""Run every agent on every seed."""

import copy
import numbers
import os
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

from risk_envs import checks
from risk_envs.envs.base import BanditEnv
from risk_envs.measures import Measure

from . import environments, episode, lineup
from .episode import Row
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
    workers: int | None = None,
) -> Results:
    """Run each agent once for each seed. Under one seed all agents meet the same losses.

    Args:
        env: An id or an environment.
        agents: Text names, or a dict from labels to factories `f(problem, seed=...)`. By default, a few that suit.
        seeds: The seeds, or how many of 0, 1, 2, ...
        risk: The measure, in place of an id's own.
        horizon: The number of pulls, in place of an id's own.
        workers: The number of threads; by default one for each core. It never changes the result.
    """
    bandit = environments.resolve(env, risk=risk, horizon=horizon)
    factories, seed_list = lineup.resolve(agents, bandit.problem), _seed_list(seeds)
    threads = _cores() if workers is None else checks.integer("workers", workers, 1)
    for factory in factories.values():
        _rehearse(bandit, factory, seed_list[0])
    tasks = [(label, seed) for label in factories for seed in seed_list]
    rows = {(row["agent"], row["seed"]): row for row in _run_all(bandit, factories, tasks, threads)}
    return Results.of(bandit, [rows[task] for task in tasks])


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


def _rehearse(prototype: BanditEnv, factory: Factory, seed: int) -> None:
    """Make the agent, so that a refusal comes before any work, and compile it here, where Ctrl-C can reach."""
    agent = factory(prototype.problem, seed=seed)
    if episode.runs_compiled(agent):
        env = copy.copy(prototype)
        env.reset(seed=seed)
        next(agent.play(env.next_block, 1), None)


def _run_all(
    env: BanditEnv, factories: dict[str, Factory], tasks: list[tuple[str, int]], threads: int
) -> Iterator[Row]:
    stopping = threading.Event()

    def work(label: str, seed: int) -> Row:
        def tick(steps: int) -> None:
            if stopping.is_set():
                raise CancelledError
            bar.running[label, seed] = steps / env.max_pulls

        return {"agent": label, "seed": seed, **episode.run(env, factories[label], seed, tick)}

    waiting = iter(tasks)
    pending: set[Future[Row]] = set()
    with ProgressBar(len(tasks)) as bar, ThreadPoolExecutor(threads) as pool:
        try:
            while pending := pending | {
                pool.submit(work, *task) for task in islice(waiting, 8 * threads - len(pending))
            }:
                finished, pending = wait(pending, 0.2, FIRST_COMPLETED)
                for future in finished:
                    row = future.result()
                    bar.finish((row["agent"], row["seed"]))
                    yield row
                bar.show()
        finally:
            stopping.set()
            pool.shutdown(cancel_futures=True)
