"""The options `window=`, `contexts=` and `detect=`, which every regret agent takes without naming them."""

import inspect
from abc import ABCMeta
from collections.abc import Callable
from functools import partial
from typing import Any

from ..needs import Unsuited

ADAPTER_OPTIONS = ("window", "contexts", "detect")


def take_adapter_options(
    factory: Any, problem: object, keywords: dict[str, Any], sees_contexts: bool
) -> dict[str, Any] | None:
    """Remove them from the keywords, unless the factory has parameters of those names. None if no adapter is needed."""
    given = [name for name in ADAPTER_OPTIONS if name in keywords and name not in inspect.signature(factory).parameters]
    has_contexts = getattr(problem, "contexts", None) is not None
    if has_contexts and sees_contexts and given and "contexts" not in given:
        raise Unsuited(
            "the agent reads the contexts itself, so no window or test for a change can be put around it; "
            "add contexts='apart' to have it made once for each"
        )
    return {name: keywords.pop(name) for name in given} if given or (has_contexts and not sees_contexts) else None


class AgentType(ABCMeta):
    """The type of every agent's class. It sets up any adapters, so that no `__init__` need know of them."""

    _adapted: Callable[..., Any]
    _sees_contexts: Callable[[], bool]

    def __call__(cls, problem: object = None, *options: object, **keywords: Any) -> Any:
        if hasattr(problem, "unwrapped"):  # checked here, since a subclass may read the problem before we do
            raise TypeError(f"an agent takes a Problem; for an environment write {cls.__name__}.for_env(env)")
        if (adapters := take_adapter_options(cls, problem, keywords, cls._sees_contexts())) is None:
            return super().__call__(*[problem][: problem is not None], *options, **keywords)
        parameters = cls.__signature__.parameters.values() if options else ()
        names = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD][1:]
        if len(options) > len(names):
            raise TypeError(f"under contexts or a window, give {cls.__name__} its seed and its options by keyword")
        keywords = dict(zip(names, options, strict=False)) | keywords
        seed = keywords.pop("seed", None)
        return cls._adapted(problem, seed, partial(cls, **keywords), adapters)

    @property
    def __signature__(cls: Any) -> inspect.Signature:
        return inspect.signature(partial(cls.__init__, None))
