from ..arms import Arm, Beta, Mixture, Uniform

# The usual days to recovery, and the probability of an adverse event.
_TREATMENTS = {"high dose": (7, 0.04), "low dose": (11, 0.003), "combination": (9, 0.02), "placebo": (16, 0.001)}


def clinical_trial() -> dict[str, Arm]:
    """Synthetic: days to recovery under four treatments; the faster, the likelier a rare adverse event."""
    return {
        name: Mixture([2 * days * Beta(8, 8), Uniform(40, 70)], [1 - probability, probability])
        for name, (days, probability) in _TREATMENTS.items()
    }
