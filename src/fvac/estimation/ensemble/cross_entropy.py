"""Each node's proposal, from the draws of the steps so far and the importance function.

The zero-variance proposal is p(u) · (numerator + importance(next node)), scaled. The tilt is the
mean of the scores under it, which is nearest in cross-entropy (Rubinstein, 1997). A rung's β is in
proportion to its probability times the root mean square of the TD error there or, if that is more,
of the number of parts that a particle splits into there.
"""

import numpy as np
from scipy.sparse import eye_array

from fvac.draws.tails import LEAST_TAIL
from fvac.estimation.ensemble.importance import NodeChain
from fvac.estimation.ensemble.proposals import (
    FIRST_ON_LADDER,
    FIRST_SCORE,
    RUNG_TOPS,
    RUNGS,
    STEERED_DRAWS,
    Proposals,
    rung_probabilities,
)

TRYING = 10_000  # the steps for which the tails of the draws are tried in any case
_MARGIN = 1e-6  # how far below the event's rarity they are tried,
_DEPTH_FOR_REWARDS = 1e-15  # and at least how far if any amount may be there
# The share of a node's steps that try them: in the recurrence set, and outside it early and late.
_FLOOR_INSIDE, _EARLY_FLOOR, _FLOOR = 0.25, 0.05, 0.02
_MOST_PROPOSALS = 16_000  # over the number of draws, for the nodes with the most influence
_FEWEST_STEPS = 20  # from a node, before it gets its own
_FEW_STEPS = 200  # after which it borrows less from the others
_LARGEST_GAIN = 30.0  # in importance, that a tilt answers to; a larger one is a jump
_LARGEST_TILT = 1.5
_CLEAR = 2.0  # how much must be to come, beside the usual, for a tilt to be trusted
_MOST_ON_LADDER = 0.7
_NOTABLE = 8.0  # how many times its own probability a rung must deserve, to be raised


def ladder_depth(steps: int, rarity: float, *, bounded: bool) -> float:
    """It deepens slowly, since a draw far rarer than the event only distracts the search."""
    reach = _MARGIN * min(TRYING / steps, 1) ** 3
    depth = max(_MARGIN * rarity, reach**2) if rarity else reach
    return max(depth if bounded else min(depth, _DEPTH_FOR_REWARDS), LEAST_TAIL)


def fit_proposals(
    entries: np.ndarray,
    chain: NodeChain,
    *,
    draws: int,
    depth: float,
    piloting: bool,
    target_weights: np.ndarray,
) -> tuple[Proposals, np.ndarray]:
    """The proposals, and each node's row among them.

    Steps make up to so many `draws`. A node's floor is the β that it spreads over all the rungs
    down to `depth`, to find what has not been seen.
    """
    size, draws = len(chain.shares), min(draws, STEERED_DRAWS)
    entries = entries[(entries["source"] < size) & (entries["target"] < size)]
    influence = chain.shares * chain.noise * (chain.visits >= _FEWEST_STEPS)
    ranked = np.lexsort((-chain.visits, -influence))[: _MOST_PROPOSALS // draws]
    own = ranked[chain.visits[ranked] >= _FEWEST_STEPS]
    rows = np.zeros(size, np.int64)
    rows[own] = 1 + np.arange(len(own))

    on_ladder = entries["action"] >= FIRST_ON_LADDER
    scores = entries[~on_ladder & (entries["action"] >= FIRST_SCORE)]
    scores["action"] -= FIRST_SCORE
    used = np.zeros(size, np.int64)
    np.maximum.at(used, scores["source"], scores["action"] + 1)
    used = np.r_[draws, np.where(used, used, draws)[own]]
    tilts = np.zeros((len(used), draws))
    tilts[1:, :draws] = (_tilts(scores, chain, draws) * (target_weights < 1)[:, None])[own]

    rungs = int(np.clip((depth < RUNG_TOPS).sum(), 1, RUNGS))
    shares = _rung_shares(
        entries[on_ladder], chain, target_weights, rows, (len(used), draws, 2, rungs)
    )
    # A node that has been seen little borrows from the others.
    borrowed = _FEW_STEPS / (_FEW_STEPS + np.r_[0, chain.visits[own]])[:, None, None, None]
    shares += borrowed * (shares.sum(axis=0) / max(len(own), 1) - shares) / 2
    floor = np.full(rungs, 0.5 / rungs)
    floor[-1] += 0.5  # the extreme shows whether the tail holds anything
    floors = np.where(target_weights == 1, _FLOOR_INSIDE, _EARLY_FLOOR if piloting else _FLOOR)
    floors = np.r_[floors.min(), floors[own]] / np.maximum(2 * used, 1)
    shares += floors[:, None, None, None] * floor
    shares *= (np.arange(draws) < used[:, None])[..., None, None]
    ladders = np.zeros((len(used), 1 + shares[0].size))
    ladders[:, 1:] = shares.reshape(len(used), -1).cumsum(axis=1)
    return Proposals(used, tilts, ladders, rungs), rows


def _tilts(scores: np.ndarray, chain: NodeChain, draws: int) -> np.ndarray:
    """By node and draw. Each node pools with its neighbours, and keeps what is clear of noise."""
    size, sources = len(chain.shares), scores["source"]
    seen = chain.importance[chain.visits > 0]
    none = min(seen.min(), seen.max(), key=abs)  # the importance where nothing is to come
    to_come = chain.importance - none
    here = abs(to_come[sources])
    gains = abs(scores["time"] + to_come[scores["target"]]) / np.where(here, here, np.inf)
    gains = np.minimum(gains, _LARGEST_GAIN)
    places = sources * draws + scores["action"]

    def total(by_entry: np.ndarray) -> np.ndarray:
        return np.bincount(places, scores["weight"] * by_entry, size * draws).reshape(size, draws)

    weights = total(np.ones(len(scores)))
    divisor = np.where(weights, weights, 1)
    mean_gain = total(gains) / divisor
    covariance = total(gains * scores["reward"]) - mean_gain * total(scores["reward"])
    variance = np.maximum(total(gains**2) - weights * mean_gain**2, 0)
    norm = np.maximum(mean_gain, 1)
    # Sums over steps, each with the variance `variance / weights`.
    sums, variances = covariance / norm, variance / norm**2
    pooling = (chain.moves + chain.moves.T + 2 * eye_array(size)).minimum(1)
    steps = pooling @ weights
    tilts = pooling @ sums / np.where(steps, steps, 1)
    noise = pooling.power(2) @ variances / np.where(steps, steps, 1) ** 2
    kept = np.maximum(1 - 2 * noise / np.where(tilts, tilts**2, 1), 0)
    kept *= (steps >= _FEWEST_STEPS) & (abs(to_come) > _CLEAR * abs(none))[:, None]
    return np.clip(tilts * kept, -_LARGEST_TILT, _LARGEST_TILT)


def _rung_shares(
    entries: np.ndarray,
    chain: NodeChain,
    target_weights: np.ndarray,
    rows: np.ndarray,
    shape: tuple[int, int, int, int],
) -> np.ndarray:
    """By proposal, draw, tail and rung. An untried rung is taken to do as much as a deeper one."""
    entries = entries[rows[entries["source"]] > 0]
    sources, rungs = entries["source"], shape[-1]
    tail, rung = np.divmod(entries["action"] - FIRST_ON_LADDER, RUNGS)
    places = (rows[sources] * 2 * shape[1] + tail) * rungs + np.minimum(rung, rungs - 1)
    errors = entries["time"] + chain.importance[entries["target"]] - chain.importance[sources]
    errors /= np.where(chain.noise, chain.noise, np.inf)[sources]
    splits = (
        target_weights[sources]
        / np.where(target_weights, target_weights, np.inf)[entries["target"]]
    )
    errors = np.maximum(abs(errors), splits)
    weights, squares = (
        np.bincount(places, entries["weight"] * by, np.prod(shape)).reshape(shape)
        for by in (1, np.minimum(errors, 1e100) ** 2)
    )
    sizes = np.sqrt(squares / np.where(weights, weights, 1))
    deeper = np.maximum.accumulate(sizes[..., ::-1], axis=-1)[..., ::-1]
    probabilities = rung_probabilities(rungs)
    shares = np.where(weights > 0, sizes * probabilities, np.minimum(deeper * probabilities, 0.1))
    shares[shares < _NOTABLE * probabilities] = 0
    shares = np.minimum(shares, 1)
    # Its neighbours, of which little may have been seen, get some too.
    shares[..., :-1] = np.maximum(shares[..., :-1], shares[..., 1:] / 4)
    totals = shares.sum(axis=(1, 2, 3), keepdims=True)
    return shares / np.maximum(totals / _MOST_ON_LADDER, 1)
