"""A comparison's configuration as plain data: enough to tell whether stored runs belong to it."""

from risk_envs.files import Json
from risk_envs.values import lasting_repr

from ..store.provenance import described
from . import metrics
from .adapter import EnvAdapter
from .factories import Factory


def setting(adapter: EnvAdapter, factories: dict[str, Factory], limits: list[int]) -> Json:
    """All that decides a run, but for its seed. These keys are part of a folder's format."""
    problem, batch, changes = (
        adapter.problem,
        adapter.feedback.batch,
        [each for each in adapter.changes if each < limits[-1]],
    )
    optional: Json = {"wrappers": adapter.wrappers, "scenario": adapter.description, "changes": changes}
    optional |= {"batch": batch > 1 and batch, "delay": adapter.feedback.delay}
    optional["metrics"] = {name: metrics.described(metric) for name, metric in adapter.metrics.items()}
    return {
        "environment": adapter.name,
        "goal": adapter.goal.name,
        "risk": lasting_repr(problem.risk),
        "horizon": limits[-1],
        "budgets": limits if len(limits) > 1 else None,
        "delta": problem.delta,
        "epsilon": problem.epsilon,
        "m": problem.m,
        "constraint": problem.constraint and f"{lasting_repr(problem.constraint)} <= {problem.limit}",
        "shuffle": adapter.shuffles,
        "data_hash": adapter.data_hash(),
        "agents": {label: described(factory) for label, factory in factories.items()},
        **{key: value for key, value in optional.items() if value},
    }
