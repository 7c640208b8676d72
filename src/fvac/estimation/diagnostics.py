"""Diagnostics: reasons not to trust an interval, each with what to do about it."""

import numpy as np

from fvac.estimation.ensemble import CHAINS, WeightedEnsemble
from fvac.estimation.nodes import RESTART
from fvac.estimation.rounds import RatioEstimate

_MORE = "Allow more steps."
_WIDEST = 0.3  # the largest relative standard error that is itself estimated well enough
_MEMORIES = 5  # how many times each chain must have had the time to forget where it was
_SETTLING = 4  # how many times longer the run must be than it was at the last surprise
_FEWEST = 12  # chains that must have met the event or a reward


def about_sample(ratio: RatioEstimate) -> str | None:
    """From the chains' totals, by whatever method they were made."""
    squares = ratio.residuals**2
    noisy = ratio.error > 1e-3 * ratio.scale
    if ratio.rounds[0].pilot:
        return f"The pilot used up the budget, so there were too few repetitions. {_MORE}"
    if (hits := np.count_nonzero(ratio.totals["absolute_sum"].sum(axis=0))) < _FEWEST:
        return f"Too few repetitions: only {hits} of {len(squares)} met what is measured. {_MORE}"
    if ratio.error > _WIDEST * max(ratio.scale, abs(ratio.value)):
        return f"Too few repetitions: the error is too large to be judged itself. {_MORE}"
    if noisy and squares.max() > 0.6:
        return (
            "One repetition dominates the error, so rare large outcomes may be missing. "
            "Allow more steps, or give a cell function that shows progress toward the event."
        )
    if noisy and ratio.between > 3 * ratio.within:
        return (
            f"Early and late repetitions disagree: the model has not reached its long run. {_MORE}"
        )
    if noisy and _persistent(ratio):
        return (
            "The repetitions disagree: each stays near a value of its own, so the model mixes "
            f"slowly or never. {_MORE}"
        )
    return None


def about_run(run: WeightedEnsemble, ratio: RatioEstimate) -> str | None:
    """From the particles, and the chain over the nodes."""
    chain = run.survey.chain
    if chain is None:
        return None
    if run.closed_classes > 1:
        return (
            "The repetitions disagree: the model has several absorbing states or classes, so its "
            "long run is left to chance. End the episode in them, to measure how often each is met."
        )
    if not chain.rarity:
        return f"It held at every step: a step on which it fails was not reached. {_MORE}"
    below = ratio.totals["denominator"].sum()
    lost = sum(one.lost_value for one in ratio.rounds) / below
    stuck = sum(one.lost_weight > 0.1 for one in ratio.rounds) > max(2, len(ratio.rounds) / 2)
    if (
        stuck
        or (run.closed_classes and not run.chains_are_in_closed_classes)
        or lost > ratio.error + 1e-3 * ratio.scale
    ):
        return (
            "The surviving weight stopped decaying: particles reached states that they did not "
            "come back from in time. Allow more steps, or ask for the time to the event."
        )
    renewed = run.job.quantity.is_per_episode and (run.chain_nodes == RESTART).all()
    noisy = ratio.error > 1e-3 * ratio.scale
    if noisy and not renewed and below < _MEMORIES * CHAINS * chain.relaxation_time:
        return f"The repetitions are too short for a model that mixes this slowly. {_MORE}"
    if abs(chain.gain - ratio.value) > 5 * ratio.error + ratio.scale:
        return f"The repetitions disagree with transitions that were seen lately. {_MORE}"
    if run.age < _SETTLING * run.survey.surprised and not run.job.quantity.by_cell:
        return f"Too few repetitions since new ways to what is measured were found. {_MORE}"
    if (
        not chain.nothing_is_rare
        and _WIDEST * chain.gain_from_outliers < ratio.error < 3 * chain.gain_from_outliers
    ):
        return f"Too few repetitions met the rare, large part of what is measured. {_MORE}"
    unfinished = (run.search_cut_short or run.survey.deepening(run.age)) and not (
        run.bounded or run.closed_classes
    )
    if unfinished and run.survey.rarest > 1e-20 and run.age < 2e5:
        return f"Rarer states were still being found, and may hold large rewards. {_MORE}"
    return None


def _persistent(ratio: RatioEstimate) -> bool:
    """Whether the chains differ by much more than each one varies from round to round."""
    if len(ratio.rounds) < 4:
        return False
    ceiling = np.linalg.norm(ratio.pieces / ratio.within, axis=1).sum() ** 2
    return bool(ratio.residuals @ ratio.residuals > 0.7 * ceiling)
