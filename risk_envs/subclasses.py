"""What a user's subclass, or a patch on one object, has changed. A shortcut must never skip that."""

from collections.abc import Callable, Collection
from operator import attrgetter
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


def keeps(instance: object, base: type, names: Collection[str]) -> bool:
    """Whether each of these attributes of `instance` is the very one that `base` has."""
    patches, kind = instance.__dict__, type(instance)
    if kind is base and patches.keys().isdisjoint(names):
        return True
    return all(patches.get(name, _defined(kind, name)) is _defined(base, name) for name in names)


def _defined(kind: type, name: str) -> object:
    for each in kind.__mro__:
        if name in each.__dict__:
            return each.__dict__[name]
    return None


def supersedes(kind: type, name: str, other: str) -> bool:
    """Whether the attribute `name` of a class comes from a later subclass than its attribute `other` does."""
    first = next(base for base in kind.__mro__ if name in vars(base) or other in vars(base))
    return other not in vars(first)


def set_once(name: str, cure: str) -> Any:
    """A property that other state was built from, so that a new value would read back and change nothing."""
    store = f"_fixed_{name}"

    def setter(instance: object, value: object) -> None:
        if getattr(instance, store, value) != value:
            raise ValueError(f"the {name} of this {type(instance).__name__} cannot be changed; {cure}")
        setattr(instance, store, value)

    return property(attrgetter(store), setter, lambda instance: delattr(instance, store))


class yielding(Generic[_Value]):
    """A property that gives way if a user's subclass has long kept an attribute of its own under that name."""

    def __init__(self, getter: Callable[[Any], _Value]) -> None:
        self._getter, self.__doc__ = getter, getter.__doc__

    def __get__(self, instance: object, owner: type) -> _Value:
        return self if instance is None else self._getter(instance)  # type: ignore[return-value]
