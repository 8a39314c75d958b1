"""The common scale of scores. A strength is evidence in units of what is just enough to accept."""

WHOLE_REPEAT = 0.85  # the share of a copy that another moment of the reference must match, to be a repeat of it


def score_of(strength: float) -> float:
    """A score in 0..1. A strength of 1 scores 0.5."""
    return max(strength, 0.0) / (1 + max(strength, 0.0))


def strength_of(score: float) -> float:
    """The inverse of `score_of`."""
    return score / max(1 - score, 1e-9)
