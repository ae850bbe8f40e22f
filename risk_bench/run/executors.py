"""Getting runs done on any executor, which may lose its workers."""

import pickle
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    wait,
)
from contextlib import contextmanager
from functools import lru_cache
from itertools import groupby, islice

from ..records import Task
from .adapter import EnvAdapter
from .copying import packed
from .factories import Factory
from .outcomes import REFUSALS, Attempt, attempt, described
from .progress import ProgressBar

_Lost = dict[str, tuple[list[list[Task]], Exception]]
"""By agent, the batches that did not come back, and why the first did not."""

_MOST_BATCHES = 512


def outcomes(
    env: EnvAdapter, factories: dict[str, Factory], tasks: list[Task], executor: Executor
) -> Generator[Attempt, None, None]:
    """The outcomes as they come. Once an agent has failed, no more of its runs are started."""
    # Each batch carries the environment, which may hold much data.
    parcels = {label: packed((env, factory)) for label, factory in factories.items()}

    def submit(batch: list[Task]) -> Future[list[Attempt]]:
        return executor.submit(_run_parcel, parcels[batch[0].agent], batch)

    with ProgressBar(len(tasks)) as bar:
        lost = yield from _drive(list(_batches(tasks, min(1 + len(tasks) // _MOST_BATCHES, 16))), submit, bar)
        # A worker that dies takes other agents' runs with it, so an agent is blamed only for what it does alone.
        for batches, _ in lost.values():
            for again, error in (yield from _drive(batches, submit, bar)).values():
                yield again[0][0], described(error, again[0][0])


def _drive(
    batches: list[list[Task]], submit: Callable[[list[Task]], Future[list[Attempt]]], bar: ProgressBar
) -> Generator[Attempt, None, _Lost]:
    """Keep batches under way. Once the executor has lost one of an agent's, the others are set aside too."""
    waiting, failed, lost = deque(batches), set[str](), _Lost()
    pending: dict[Future[list[Attempt]], list[Task]] = {}

    def lose(batch: list[Task], error: Exception) -> None:
        if isinstance(error, BrokenExecutor):
            raise BrokenExecutor(
                "the pool of workers broke, as when an agent ends its process or memory runs out, and it does not say "
                "which run was the cause. Compare fewer agents in a new pool to find it; out= keeps the finished runs"
            ) from error
        lost.setdefault(batch[0].agent, ([], error))[0].append(batch)

    try:
        while waiting or pending:
            while waiting and len(pending) < _MOST_BATCHES:
                agent = (batch := waiting.popleft())[0].agent
                if agent in lost:
                    lose(batch, lost[agent][1])
                elif agent not in failed:
                    try:
                        pending[submit(batch)] = batch
                    except BrokenExecutor as error:
                        lose(batch, error)
            for future in wait(pending, 0.2, FIRST_COMPLETED).done:
                batch = pending.pop(future)
                try:
                    finished = future.result()
                except REFUSALS:
                    raise
                except Exception as error:
                    lose(batch, error)
                    continue
                for task, outcome in finished:
                    bar.finish(task)
                    if isinstance(outcome, str):
                        failed.add(task.agent)
                    yield task, outcome
            for future in [future for future, batch in pending.items() if batch[0].agent in lost and future.cancel()]:
                lose(batch := pending.pop(future), lost[batch[0].agent][1])
            bar.show()
    finally:
        for future in pending:
            future.cancel()
    return {agent: each for agent, each in lost.items() if agent not in failed}


def _batches(tasks: list[Task], size: int) -> Iterator[list[Task]]:
    for _, of_one_agent in groupby(tasks, lambda task: task.agent):
        while batch := list(islice(of_one_agent, size)):
            yield batch


@lru_cache(maxsize=4)
def _unpacked(parcel: bytes, thread: int) -> tuple[EnvAdapter, Factory]:
    """One for each thread, since an environment that cannot be copied is itself what runs."""
    return pickle.loads(parcel)


def _run_parcel(parcel: bytes, batch: list[Task]) -> list[Attempt]:
    env, factory = _unpacked(parcel, threading.get_ident())
    done = []
    for task in batch:
        done.append(outcome := attempt(env, factory, task, lambda steps: None))
        if isinstance(outcome[1], str):
            break
    return done


@contextmanager
def cluster(address: str | None) -> Iterator[Executor | None]:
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
