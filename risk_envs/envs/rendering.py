"""Bar charts of the pulls, drawn without a plotting library."""

import numpy as np
from numpy.typing import NDArray

_BAR_LENGTH = 40
_HEIGHT, _WIDTH = 192, 320
_PAPER, _TRACK, _BAR = (255, 255, 255), (230, 233, 238), (31, 119, 180)


def as_text(names: list[str], pulls: list[int], full: int = 1) -> str:
    """A line for each arm. The longest bar stands for the most pulls, or for `full` if that is more."""
    width, most = max(map(len, names)), max(*pulls, full)
    bars = (f"{'#' * round(_BAR_LENGTH * count / most):<{_BAR_LENGTH}} {count}" for count in pulls)
    return "".join(f"{name:<{width}} {bar}\n" for name, bar in zip(names, bars, strict=True))


def as_image(pulls: list[int], full: int = 1) -> NDArray[np.uint8]:
    """A column for each arm, likewise."""
    pitch = max(_WIDTH // len(pulls), 2)
    image = np.full((_HEIGHT, pitch * len(pulls), 3), _PAPER, dtype=np.uint8)
    most = max(*pulls, full)
    for arm, count in enumerate(pulls):
        columns = slice(arm * pitch + pitch // 8, (arm + 1) * pitch - max(pitch // 8, 1))
        image[:, columns] = _TRACK
        image[_HEIGHT - round(_HEIGHT * count / most) :, columns] = _BAR
    return image
