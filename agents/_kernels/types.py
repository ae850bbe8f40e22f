"""Types that exist only in compiled code, where a row of a structured array has its fields as attributes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Record = Any
"""A row of a structured array."""

Records = Any
"""A structured array."""

State = Any
"""Whatever a rule keeps, as nested tuples of numbers and arrays."""

RngState = NDArray[np.uint64]
"""The four words of a generator's state."""
