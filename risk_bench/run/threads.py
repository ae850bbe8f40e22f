"""Getting runs done on this machine's cores."""

import os
import threading
import time
from collections import deque
from collections.abc import Generator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import cache, partial

import numpy as np

from risk_envs import checks

from ..records import Task
from .adapter import EnvAdapter
from .factories import Factory
from .outcomes import Attempt, attempt
from .progress import ProgressBar

_BRIEF_SECONDS = 8e-4
"""A shorter run is mostly Python, so one thread makes those alone: handing Python's lock to and fro costs more."""

# Once glibc has freed so large a block, it keeps each run's memory for the next, which spares their page faults.
np.empty(2**21)


def thread_count(workers: int | None) -> int:
    """As asked, or one for each core."""
    if workers is not None:
        return checks.integer("workers", workers, 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _clock_tick() -> float:
    """The least step of a thread's clock. It is 15.6 ms on Windows, which reports a far finer resolution."""
    began = time.thread_time()
    while (now := time.thread_time()) == began:
        pass
    return now - began


def outcomes(
    env: EnvAdapter, factories: dict[str, Factory], tasks: list[Task], threads: int
) -> Generator[Attempt, None, None]:
    """The outcomes as they come. Once an agent has failed, no more of its runs are started."""
    waiting, finished, failed, bar = iter(tasks), deque[Attempt](), set[str](), ProgressBar(len(tasks))
    stopping, exhausted, brief = threading.Event(), threading.Event(), threading.Event()
    measurable = 2 * _clock_tick()

    def tick(task: Task, steps: int) -> None:
        if stopping.is_set():
            raise CancelledError
        bar.running[task] = steps / task.pulls

    def work(leads: bool) -> None:
        last, runs, spent = None, 0, 0.0
        while not stopping.is_set() and not exhausted.is_set():
            if brief.is_set() and not leads:
                exhausted.wait(0.02)
            elif (task := next(waiting, None)) is None:
                exhausted.set()
            elif task.agent not in failed:
                if (kind := (task.agent, task.pulls)) != last:  # the earlier runs say nothing of this one
                    brief.clear()
                    runs, spent = 0, 0.0
                last, began = kind, time.thread_time()
                finished.append(outcome := attempt(env, factories[task.agent], task, partial(tick, task)))
                if isinstance(outcome[1], str):
                    failed.add(task.agent)
                runs, spent = runs + 1, spent + time.thread_time() - began
                if spent >= measurable:
                    (brief.set if spent / runs < _BRIEF_SECONDS else brief.clear)()
                    runs, spent = 0, 0.0

    # A user's wrappers hold Python's lock anyway, and may share state between their copies.
    pool = ThreadPoolExecutor(count := min(threads, len(tasks)) if env.is_stock and tasks else 1)
    try:
        with bar:
            working = {pool.submit(work, leads=number == 0) for number in range(count)}
            while working:
                ended, working = wait(working, 0.05, "FIRST_EXCEPTION")
                for _ in range(len(finished)):
                    bar.finish(finished[0][0])
                    yield finished.popleft()
                for each in ended:
                    each.result()
                bar.show()
    finally:
        stopping.set()
        pool.shutdown(wait=False)
