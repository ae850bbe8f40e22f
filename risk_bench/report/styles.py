"""How each agent's line looks: the same in every plot, and unlike its neighbours' even in grey."""

import zlib
from collections.abc import Iterable
from typing import Any

# The first seven are Okabe and Ito's, which stay apart for colour-blind readers.
_COLOURS: tuple[str, ...] = ("#0072b2", "#d55e00", "#009e73", "#666666", "#cc79a7", "#e69f00", "#56b4e9")
_COLOURS += ("#000000", "#882255", "#332288", "#997700", "#6a3d9a", "#b2182b", "#117733", "#8c510a", "#01868b")
_DASHES = (
    (8, 2),
    (4, 1.2, 1, 1.2, 1, 1.2),
    (2, 2),
    (8, 1.5, 2, 1.5),
    (5, 4),
    (2, 1, 2, 3),
    (12, 2),
    (3, 1, 3, 3),
    (6, 1),
)
_LINES = ("-", "--", "-.", ":", *((0, dashes) for dashes in _DASHES))
_MARKERS = "os^vDPX*<>phd8H"
# The default agents' colours and lines, which no other label gets.
_USUAL = {"risk-lcb": (0, 0), "cvar-ts": (1, 1), "lcb": (2, 2), "uniform": (3, 3), "mvts": (4, 4), "npts": (5, 5)}
_USUAL |= {"sr": (4, 0), "qlucb": (5, 1), "qpac": (0, 2), "uniform-exploration": (2, 3), "risk-lucb": (1, 4)}
_USUAL |= {"top-two": (0, 5), "track-and-stop": (2, 1), "con-lcb": (4, 4)}
_RESERVED = 6


def of(labels: Iterable[str]) -> dict[str, dict[str, Any]]:
    """For each label. Its colour and line follow from it alone; its marker gives way only if another here has that."""
    styles, taken = dict[str, dict[str, Any]](), set[int]()
    for label in sorted(labels, key=lambda label: (label not in _USUAL, label)):
        number = zlib.crc32(label.encode(errors="replace"))
        colour, line, marker = (_RESERVED + number % (len(each) - _RESERVED) for each in (_COLOURS, _LINES, _MARKERS))
        if label in _USUAL:
            (colour, line), marker = _USUAL[label], _USUAL[label][1]
        while marker in taken and len(taken) < len(_MARKERS):
            marker = (marker + 1) % len(_MARKERS)
        taken.add(marker)
        styles[label] = _style(colour, line, marker)
    return styles


def nth(number: int) -> dict[str, Any]:
    """For lines that are no agents, and so may go by their order."""
    return _style(number % len(_COLOURS), number % len(_LINES), number % len(_MARKERS))


def _style(colour: int, line: int, marker: int) -> dict[str, Any]:
    return {"color": _COLOURS[colour], "linestyle": _LINES[line], "marker": _MARKERS[marker], "markersize": 5}
