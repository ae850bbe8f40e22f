from ..arms import Arm, Constant, Finite


def commute() -> dict[str, Arm]:
    """Two routes, in minutes: 10 on average with a 10% jam, or a sure 11."""
    return {"motorway": Finite([8, 28], [0.9, 0.1]), "back road": Constant(11)}
