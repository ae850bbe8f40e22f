"""The base of measures and arms, which are immutable values."""

from typing import Any, Self


class Value:
    """Never changes, so a copy is the thing itself: Gymnasium copies its arguments often, and data can be large."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def _set(self, **checked: Any) -> None:
        """Store checked fields while a frozen dataclass is being made."""
        self.__dict__.update(checked)
