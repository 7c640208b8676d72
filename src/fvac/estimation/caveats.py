"""What a run has ruled out, and what it could not, in sentences."""

BETWEEN = "A rare outcome between two others, down to a probability of 1e-14."
TOGETHER = "Draws that are rare only together, and change nothing alone."
UNMET = "A way to the event, a well or a large reward that no particle met."
LATER = "A change at a later time than the model's clock has reached."
BEYOND = "A rarer state that holds the model longer, or pays more, than any seen."


def all_explored(states: int) -> str:
    return f"Any other state: all {states:,} that could be reached were explored."


def explored_down_to(flux: float, states: int) -> str:
    return (
        f"Other states and outcomes, beyond a flux of {flux:.0e} in all: {states:,} were explored."
    )


def tails_tried(depth: float) -> str:
    return f"A rare outcome in either tail of a steered draw, down to a probability of {depth:.0e}."


def thin_slice(most_trials: float, fewest_trials: float = 0) -> str:
    """Of a state's step. By the rule of three, n trials seldom miss a probability of 3 / n."""
    others = f"{3 / max(fewest_trials, 3):.0e} in the least" if fewest_trials else "more in others"
    return (
        "A slice of a draw with the same outcome on both sides, if its probability is below about "
        f"{3 / max(most_trials, 3):.0e} in the most tried states, or {others}."
    )


def unsteered_step(trials: float) -> str:
    return (
        f"A single step with a probability below about {3 / max(trials, 3):.0e}, if it comes of "
        "random numbers that were not steered."
    )
