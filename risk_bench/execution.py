"""Getting runs done, in threads or on any executor."""

import os
import pickle
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import groupby, islice
from typing import Any

import cloudpickle

from risk_envs import checks
from risk_envs.envs.base import BanditEnv

from . import episode
from .episode import Row, Task
from .lineup import Factory
from .progress import ProgressBar

Outcome = tuple[Task, Row | str]
"""A run's row, or the error that it ended in."""

_REMOTE_BATCHES = 512


def thread_count(workers: int | None) -> int:
    """As asked, or one for each core."""
    if workers is not None:
        return checks.integer("workers", workers, 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def described(error: BaseException, task: Task) -> str:
    """An agent's failure, as it is reported."""
    return f"{type(error).__name__}: {error} (seed {task.seed})"


def outcomes(
    env: BanditEnv, factories: dict[str, Factory], tasks: list[Task], threads: int, executor: Executor | None
) -> Iterator[Outcome]:
    """The outcomes as they come. Once an agent has failed, no more of its runs are started."""
    stopping, failed, bar = threading.Event(), set[str](), ProgressBar(len(tasks))

    def tick(task: Task, steps: int) -> None:
        if stopping.is_set():
            raise CancelledError
        bar.running[task] = steps / task.pulls

    pool = executor or ThreadPoolExecutor(threads)
    if executor:
        # Each batch carries the environment, which may hold much data; cloudpickle lets it carry lambdas too.
        parcels = {label: cloudpickle.dumps((env, factory)) for label, factory in factories.items()}
        size, window = min(1 + len(tasks) // _REMOTE_BATCHES, 16), _REMOTE_BATCHES
    else:
        size, window = 1, 8 * threads

    def submit(batch: list[Task]) -> Future[list[Outcome]]:
        if executor:
            return pool.submit(_run_parcel, parcels[batch[0].agent], batch)
        return pool.submit(_run_batch, env, factories[batch[0].agent], batch, tick)

    waiting = (batch for batch in _batches(tasks, size) if batch[0].agent not in failed)
    pending: set[Future[list[Outcome]]] = set()
    try:
        with bar:
            while pending := pending | set(map(submit, islice(waiting, window - len(pending)))):
                finished, pending = wait(pending, 0.2, FIRST_COMPLETED)
                for task, outcome in (each for future in finished for each in future.result()):
                    bar.finish(task)
                    if isinstance(outcome, str):
                        failed.add(task.agent)
                    yield task, outcome
                bar.show()
    finally:
        stopping.set()
        for future in pending:
            future.cancel()
        if not executor:
            pool.shutdown(wait=False)


def _batches(tasks: list[Task], size: int) -> Iterator[list[Task]]:
    for _, of_one_agent in groupby(tasks, lambda task: task.agent):
        while batch := list(islice(of_one_agent, size)):
            yield batch


def _run_batch(env: BanditEnv, factory: Factory, batch: list[Task], tick: Callable[[Task, int], None]) -> list[Outcome]:
    done: list[Outcome] = []
    for task in batch:
        try:
            done.append((task, episode.run(env, factory, task, partial(tick, task))))
        except Exception as error:  # whatever one agent does must cost the others nothing
            return [*done, (task, described(error, task))]
    return done


_unpacked = lru_cache(maxsize=1)(pickle.loads)


def _run_parcel(parcel: bytes, batch: list[Task]) -> list[Outcome]:
    env, factory = _unpacked(parcel)
    return _run_batch(env, factory, batch, lambda task, steps: None)


@contextmanager
def cluster(address: str | None) -> Iterator[Any]:
    """The executor of the Dask scheduler at `address`; None without one."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError('a cluster needs Dask: install this project with its extra, as in ".[dask]"') from None
    with Client(address, timeout=10, set_as_default=False) as client:
        client.wait_for_workers(1, timeout=60)
        yield client.get_executor(pure=False)
