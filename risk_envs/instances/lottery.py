from ..arms import Arm, Constant, Finite


def lottery() -> dict[str, Arm]:
    """Synthetic: a 2% chance to win 500, which CPT prefers, against a sure 12, which the mean prefers."""
    return {"ticket": Finite([-500, 0], [0.02, 0.98]), "cash": Constant(-12)}
