"""What a run has ruled out, and what it could not, in sentences."""

from fvac.estimation.tabular.lines import DEEPEST

TOGETHER = "Draws that are rare only together, and change nothing alone."


def tails_tried(depth: float = DEEPEST) -> str:
    return f"A rare outcome in either tail of a draw, down to a probability of {depth:.0e}."


def thin_slice(trials: float) -> str:
    return (
        "A slice of a draw with the same outcome on both sides, if its probability is below "
        f"about {1 / max(trials, 1):.0e}."
    )


def other_generator(trials: float) -> str:
    return (
        "The model draws numbers that fvac cannot steer. Of those, a single step rarer than about "
        f"{1 / max(trials, 1):.0e} would be missed."
    )
