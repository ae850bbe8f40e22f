"""A copy of a user's environment that shares no state with it, but for the global random generators."""

import io
import pickle
import random
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import TypeVar

import cloudpickle
import numpy as np
from gymnasium.utils import EzPickle
from gymnasium.wrappers import HumanRendering, RecordEpisodeStatistics, RecordVideo, RenderCollection

from risk_envs.envs.layers import GymEnv, layers
from risk_envs.values import Value

_Thing = TypeVar("_Thing")
Generator = np.random.BitGenerator | random.Random
_RECORDERS = (RecordVideo, RecordEpisodeStatistics, RenderCollection, HumanRendering)


def _global_generators() -> dict[str, object]:
    return {name: module.random.__self__ for name, module in (("numpy", np.random), ("python", random))}


def _global_generator(name: str) -> object:
    return _global_generators()[name]


class _Packer(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._global = {id(generator): name for name, generator in _global_generators().items()}
        self.generators: list[Generator] = []

    def reducer_override(self, part: object) -> object:
        if id(part) in self._global:  # which every frozen SciPy law holds; its copies would all draw alike
            return _global_generator, (self._global[id(part)],)
        if isinstance(part, EzPickle):  # which would be made anew, with other arms if it draws them then
            return object.__new__, (type(part),), vars(part), None, None, _restore
        if isinstance(part, Generator):
            self.generators.append(part)
        return super().reducer_override(part)


def packed(original: object) -> bytes:
    """For another process."""
    _Packer(buffer := io.BytesIO()).dump(original)
    return buffer.getvalue()


def copied(original: _Thing, sharing: Collection[int] = ()) -> tuple[_Thing, list[Generator]]:
    """As `deepcopy`, but a lambda or a local function is copied too, with all that it refers to.

    Shared, it would go on reading the original environment, or carry one run's state into the next.
    The objects whose ids are in `sharing` are not copied. Returns the copy, and the random generators within it.
    """
    buffer, shared = io.BytesIO(), []

    class SharingPacker(_Packer):
        def persistent_id(self, part: object) -> int | None:
            is_law = type(part).__module__.startswith("scipy.stats") and hasattr(part, "icdf")  # which a copy corrupts
            if not (isinstance(part, type | ModuleType | Value) or is_law or id(part) in sharing):
                return None
            shared.append(part)
            return len(shared) - 1

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, place: int) -> object:
            return shared[place]

    packer = SharingPacker(buffer)
    packer.dump((original, packer.generators))  # the list is full by the time that it is reached
    buffer.seek(0)
    return Unpacker(buffer).load()


@contextmanager
def borrowed(env: GymEnv) -> Iterator[None]:
    """Meanwhile each wrapper works on a copy of its attributes, so it learns nothing that lasts.

    A wrapper that keeps a record is left to do so. The innermost layer is played as it is, since a policy may read its
    state, and gets its random generator back.
    """
    *wrappers, core = stack = list(layers(env))
    kept = [each for each in wrappers if not (isinstance(each, _RECORDERS) or hasattr(each, "get_episode_rewards"))]
    before, ids, generator = (
        [dict(vars(each)) for each in kept],
        {*map(id, stack)},
        (core._np_random, core._np_random_seed),
    )
    copies = copied([each if can_be_copied(each, ids) else {} for each in before], ids)[0]
    try:
        for wrapper, attributes in zip(kept, copies, strict=True):
            vars(wrapper).update(attributes)
        yield
    finally:
        core._np_random, core._np_random_seed = generator
        for wrapper, attributes in zip(kept, before, strict=True):
            vars(wrapper).clear()
            vars(wrapper).update(attributes)


def can_be_copied(original: object, sharing: Collection[int] = ()) -> bool:
    """Whether `copied` takes it."""
    try:
        copied(original, sharing)
    except Exception:  # a lock, an open file or a connection, each with an error of its own
        return False
    return True


def _restore(part: object, attributes: dict[str, object]) -> None:
    vars(part).update(attributes)
