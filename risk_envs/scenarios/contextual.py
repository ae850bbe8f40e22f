"""Arms that depend on a context, which is drawn anew and observed before each pull."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar, cast

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from .. import checks, names
from ..arms import ArmsLike, Finite
from ..checks import Floats, Integers
from ..contexts import Contexts
from ..measures import Measure, as_measure
from .knowledge import NOTHING, Knowledge
from .regimes import Regimes
from .switching import Switching

ArmsByContext = Mapping[str, ArmsLike] | Mapping[int, ArmsLike]
Probabilities = ArrayLike | Mapping[str, float] | None


_Arm = TypeVar("_Arm")


class ObservedContexts(dict[str, Mapping[str, _Arm]]):
    """Each context's arms by name. Its `probabilities` are the shares of the `counts`, and serve as the default.

    `arm_names` gives the arms' order, which would otherwise be that in which they first appear.
    """

    def __init__(
        self, arms: Mapping[str, Mapping[str, _Arm]], counts: Sequence[int], arm_names: Sequence[str] = ()
    ) -> None:
        super().__init__(arms)
        self.arm_names = list(arm_names)
        self._counts = dict(zip(arms, counts, strict=True))

    @property
    def probabilities(self) -> dict[str, float]:
        """The probabilities of the contexts that it holds now."""
        counts = {name: count for name, count in self._counts.items() if name in self}
        total = sum(counts.values())
        return {name: count / total for name, count in counts.items()}


class Contextual(Switching):
    """The scenario of a `ContextualBanditEnv`: a context is drawn and observed before each pull.

    Args:
        arms: A dict from each context's name to its arms.
        probabilities: One for each context, in order or as a dict. None makes them equally likely, unless the
            dict has `probabilities` of its own.
        risk: The measure, or its text form.
        declared: What agents are told of the losses, in place of the truth. It must hold for the arms.

    Examples:
        >>> Contextual({"dry": [[10], [12]], "wet": [[30], [15]]}, [0.75, 0.25], "mean").regimes.gaps.tolist()
        [[0.0, 2.0], [15.0, 0.0]]
    """

    _kind = "context"

    def __init__(
        self, arms: ArmsByContext, probabilities: Probabilities, risk: Measure | str, declared: Knowledge = NOTHING
    ) -> None:
        if not isinstance(arms, Mapping):
            raise TypeError(f"contexts must be a dict from each one's name to its arms, not a {type(arms).__name__}")
        listed = tuple(map(str, arms))
        named, order = list(zip(listed, arms.values(), strict=True)), getattr(arms, "arm_names", ())
        regimes = Regimes(self._kind, named, measure := as_measure(risk), order)
        shares = _shares(getattr(arms, "probabilities", None) if probabilities is None else probabilities, listed)
        offered = None if regimes.offered.all() else tuple(tuple(row.nonzero()[0].tolist()) for row in regimes.offered)
        contexts = Contexts(listed, shares, offered)
        if offered and not all(hasattr(each, "keys") for each in arms.values()):
            raise ValueError("the contexts have different arms; to say which is which, give each a dict of named arms")
        super().__init__(regimes, measure, declared)
        self.problem, self._law = replace(self.problem, contexts=contexts), Finite(np.arange(len(listed)), shares)
        self.observation_space, self._shares = cast(gym.Space[Any], gym.spaces.Discrete(len(listed))), shares
        self.particulars = " ".join(f"{name!r} {share:.8g}" for name, share in zip(listed, shares, strict=True))

    def regimes_at(self, steps: Integers, rng: np.random.Generator) -> Integers:
        return self._law.sample(rng, steps.size).astype(np.int64)

    def shares(self, steps: int) -> Floats:
        return np.array(self._shares)


def _shares(probabilities: Any, contexts: tuple[str, ...]) -> tuple[float, ...]:
    if probabilities is None:
        return (1 / len(contexts),) * len(contexts)
    if hasattr(probabilities, "items"):
        by_name = {str(name): share for name, share in probabilities.items()}
        for name in sorted(by_name.keys() - set(contexts)):
            raise names.unknown("context", name, contexts)
        for name in sorted(set(contexts) - by_name.keys()):
            raise ValueError(f"the context {name!r} has no probability")
        probabilities = np.array([by_name[name] for name in contexts])
    return tuple(checks.probabilities("probabilities", probabilities, len(contexts)).tolist())
