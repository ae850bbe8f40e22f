"""A run's outcome: its row, or the error that it ended in."""

from agents import Unsuited
from agents.rollouts import Tick

from ..records import Row, Task
from . import episode
from .adapter import EnvAdapter, Unrunnable
from .factories import Factory
from .metrics import MetricFailed

Attempt = tuple[Task, Row | str]

REFUSALS = (Unrunnable, Unsuited, MetricFailed)
"""The errors that end a comparison, where any other ends only one agent's part in it."""


def described(error: BaseException, task: Task) -> str:
    """An agent's failure, as it is reported."""
    return f"{type(error).__name__}: {' '.join(str(error).split())} (seed {task.seed})"


def attempt(env: EnvAdapter, factory: Factory, task: Task, tick: Tick) -> Attempt:
    """Make one run."""
    try:
        return task, episode.run(env, factory, task, tick)
    except REFUSALS:
        raise
    except (Exception, SystemExit) as error:  # whatever one agent does must cost the others nothing
        return task, described(error, task)
