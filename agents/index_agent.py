"""The base of the agents that pull the lowest plug-in risk less a width."""

from typing import Any

import numpy as np

from .compiled import CompiledAgent
from .core import index
from .core.index import Index, Width
from .core.plug_in import PlugIn


class IndexAgent(CompiledAgent):
    """A subclass sets `_width`, or `_epsilon`, before it calls this class's constructor."""

    _rule = index.RULE
    _width = Width()
    _epsilon = 0.0
    _truncating_sigma = 0.0

    def _plug_in(self, capacity: int) -> PlugIn:
        return PlugIn.empty(self._link.compiled(self._objective()), self.problem.n_arms, capacity)

    def _empty_state(self, capacity: int) -> Any:
        estimates = np.full(self.problem.n_arms, -np.inf)
        return Index(self._plug_in(capacity), estimates, self._width, self._epsilon, self._truncating_sigma)
