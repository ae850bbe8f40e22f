"""The base of the agents that pull the lowest plug-in risk less a width."""

from typing import Any

from .compiled import CompiledAgent
from .core import index
from .core.index import Index, Width
from .core.plug_in import PlugIn


class IndexAgent(CompiledAgent):
    """A subclass sets `_width`, or `_epsilon`, before it calls this class's constructor."""

    _rule = index.RULE
    _width = Width()
    _epsilon = 0.0

    def _plug_in(self, capacity: int) -> PlugIn:
        return PlugIn.empty(self._link.compiled(self._objective()), self.problem.n_arms, capacity)

    def _empty_state(self, capacity: int) -> Any:
        return Index.empty(self._plug_in(capacity), self.problem.n_arms, self._width, self._epsilon)
