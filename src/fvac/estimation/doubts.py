"""Reasons not to trust an interval, each with what to do about it."""

import numpy as np

from fvac.estimation.interval import Pooled
from fvac.estimation.run import CHAINS, Run
from fvac.particles.edges import RESTART

_MORE = "Allow more steps."
_WIDEST = 0.3  # the largest relative standard error that is itself estimated well enough
_MEMORIES = 5  # how many times each chain must have had the time to forget where it was
_SETTLING = 4  # how many times longer the run must be than it was at the last surprise
_FEWEST = 12  # chains that must have met the event or a reward


def about_sample(pooled: Pooled) -> str | None:
    """Doubts that the chains' totals raise, by whatever method they were made."""
    squares = pooled.residuals**2
    noisy = pooled.error > 1e-3 * pooled.scale
    if pooled.rounds[0].pilot:
        return f"The pilot used up the budget, so there were too few repetitions. {_MORE}"
    if (hits := np.count_nonzero(pooled.totals["size"].sum(axis=0))) < _FEWEST:
        return f"Too few repetitions: only {hits} of {len(squares)} met what is measured. {_MORE}"
    if pooled.error > _WIDEST * max(pooled.scale, abs(pooled.value)):
        return f"Too few repetitions: the error is too large to be judged itself. {_MORE}"
    if noisy and squares.max() > 0.6:
        return (
            "One repetition dominates the error, so rare large outcomes may be missing. "
            "Allow more steps, or give a cell function that shows progress toward the event."
        )
    if noisy and pooled.between > 3 * pooled.within:
        return (
            f"Early and late repetitions disagree: the model has not reached its long run. {_MORE}"
        )
    if noisy and _persistent(pooled):
        return (
            "The repetitions disagree: each stays near a value of its own, so the model mixes "
            f"slowly or never. {_MORE}"
        )
    return None


def about_run(run: Run, pooled: Pooled) -> str | None:
    """Doubts that the particles and the model of the cells raise."""
    model = run.known.model
    if model is None:
        return None
    if run.traps > 1:
        return (
            "The repetitions disagree: the model has several absorbing states or classes, so its "
            "long run is left to chance. End the episode in them, to measure how often each is met."
        )
    if not model.rarity:
        return f"It held at every step: a step on which it fails was not reached. {_MORE}"
    below = pooled.totals["y"].sum()
    lost = sum(one.lost_value for one in pooled.rounds) / below
    stuck = sum(one.lost_weight > 0.1 for one in pooled.rounds) > max(2, len(pooled.rounds) / 2)
    if stuck or (run.traps and not run.trapped) or lost > pooled.error + 1e-3 * pooled.scale:
        return (
            "The surviving weight stopped decaying: particles reached states that they did not "
            "come back from in time. Allow more steps, or ask for the time to the event."
        )
    renewed = run.finishing and (run.chain_nodes == RESTART).all()
    noisy = pooled.error > 1e-3 * pooled.scale
    if noisy and not renewed and below < _MEMORIES * CHAINS * model.memory:
        return f"The repetitions are too short for a model that mixes this slowly. {_MORE}"
    if abs(model.gain - pooled.value) > 5 * pooled.error + pooled.scale:
        return f"The repetitions disagree with transitions that were seen lately. {_MORE}"
    if run.age < _SETTLING * run.known.surprised and not run.whole:
        return f"Too few repetitions since new ways to what is measured were found. {_MORE}"
    if not model.ordinary and _WIDEST * model.windfall < pooled.error < 3 * model.windfall:
        return f"Too few repetitions met the rare, large part of what is measured. {_MORE}"
    unfinished = (run.hurried or run.known.deepening(run.age)) and not (run.bounded or run.traps)
    if unfinished and run.known.rarest > 1e-20 and run.age < 2e5:
        return f"Rarer states were still being found, and may hold large rewards. {_MORE}"
    return None


def _persistent(pooled: Pooled) -> bool:
    """Whether the chains differ by much more than each one varies from round to round."""
    if len(pooled.rounds) < 4:
        return False
    ceiling = np.linalg.norm(pooled.pieces / pooled.within, axis=1).sum() ** 2
    return bool(pooled.residuals @ pooled.residuals > 0.7 * ceiling)
