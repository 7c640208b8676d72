"""The importance function, from the Markov chain over the nodes that the counts suggest.

It is the chain's bias h: the sum to come of numerator − gain · denominator. It only steers the
effort and serves as a control variate, so the chain need not be true.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from fvac.arrays import grown
from fvac.empirical.evaluation import follow, td_errors
from fvac.empirical.model import empirical_model
from fvac.estimation.ensemble.proposals import MOVE, TRIAL
from fvac.estimation.nodes import RESTART
from fvac.markov.relaxation import Centred
from fvac.markov.restarting import RestartingChain, evaluate_chain

_CLOSED = 100  # the steps from each node of a set, none out of it, that make it a closed class
_ORDINARY = 0.01  # the least weight of a step whose draws were not rare
_PRIOR_STEPS = 2  # the weight, beside a node's own steps, of the noise that is usual for its h


@dataclass(frozen=True)
class NodeChain:
    """Each array has one item for each node."""

    visits: np.ndarray  # the steps seen from it
    shares: np.ndarray  # its long-run share of the steps
    numerators: np.ndarray  # the means of those steps
    denominators: np.ndarray
    squares: np.ndarray  # the mean square of their numerators
    importance: np.ndarray
    noise: np.ndarray  # the standard deviation of the TD error
    steered_noise: np.ndarray  # and of that times the likelihood ratio, under the proposals so far
    moves: csr_array  # the transition probabilities
    classes: np.ndarray  # a label for each closed class: a set that was never left; -1 elsewhere
    gain: float
    relaxation_time: float  # about how much denominator a chain takes to forget its importance
    evenly_rewarded: bool  # whether the rewards are known to be spread over short episodes

    @property
    def closed_classes(self) -> np.ndarray:
        """Their labels. A small model that mixes is one."""
        return np.unique(self.classes[self.classes >= 0])

    @cached_property
    def rarity(self) -> float:
        """The share of the steps whose numerator is not 0, or not the denominator if that is less.

        While it is 0, the pilot searches on. Only a closed class can show that the two are equal.
        """
        paying = self.shares @ (self.numerators != 0)
        lacking = self.shares @ (self.numerators != self.denominators)
        return float(min(paying, lacking or (self.classes >= 0).any()))

    @cached_property
    def difficulty(self) -> float:
        """The mean noise, which is the error that one ideally placed step leaves in the sum.

        The floor keeps rounding from passing for noise in a model that has none.
        """
        shortfalls = abs(self.numerators - self.denominators)
        signal = min(self.shares @ abs(self.numerators), self.shares @ shortfalls)
        return float(max(self.shares @ self.noise, signal / 100))

    @cached_property
    def nothing_is_rare(self) -> bool:
        """Whether plain simulation takes less than three times the steps of the best targets."""
        return self.evenly_rewarded or bool(self.shares @ self.noise**2 < 3 * self.difficulty**2)

    def stays_at(self, ratio: float) -> bool:
        """Whether every step in the closed classes has this ratio, so that none can change it."""
        closed = self.classes >= 0
        steady = ratio * self.denominators[closed]
        return bool(np.allclose(self.numerators[closed], steady, rtol=1e-12, atol=0))

    @property
    def has_rare_draws(self) -> bool:
        """Whether steering them takes away much of the noise."""
        return bool(self.shares @ self.noise > 2 * self.shares @ self.steered_noise)


def fit(
    entries: np.ndarray, size: int, *, work: float, last: NodeChain | None, timed: bool
) -> NodeChain:
    """The chain over `size` nodes. A large one is solved from the `last`, in about `work`.

    If episodes are `timed`, the cells hide the clock, and so the noise says little.
    """
    trials, entries = (entries[entries["action"] == action] for action in (TRIAL, MOVE))
    model = empirical_model(entries, np.eye(1, size, RESTART)[0], actions=1)
    visits, sources, branches = model.visits[:, 0], model.pairs, model.branches
    chain = follow(model, np.zeros(size, np.int64))
    moves = csr_array((chain.data, chain.indices, chain.indptr), shape=(size, size), copy=True)
    moves.sum_duplicates()
    chain = _sure_to_restart(chain, moves, visits)

    first_visits, first_bias = visits, np.zeros(size)
    if last is not None:
        first_visits = grown(last.shares, size - len(last.shares))
        first_bias = grown(last.importance, size - len(last.shares))
    solver = partial(Centred, visits=first_visits, bias=first_bias, work=work)
    occupancy, gain, importance = evaluate_chain(chain, solver)
    shares = occupancy / occupancy.sum()

    def mean(by_branch: np.ndarray) -> np.ndarray:
        return np.bincount(sources, branches["probability"] * by_branch, size)

    errors = td_errors(model, gain, importance)
    noise = _with_prior(np.hypot(errors.mean, errors.deviation)[:, 0], importance, shares, visits)
    steered = _steered_noise(trials, importance, gain * chain.times)
    steered = np.minimum(_with_prior(steered, importance, shares, visits), noise)
    changes = shares @ mean((importance[branches["target"]] - importance[sources]) ** 2)
    variance = shares @ (importance - shares @ importance) ** 2
    squares = mean(branches["reward"] ** 2 + branches["reward_deviation"] ** 2)
    signal = min(shares @ abs(chain.rewards), shares @ abs(chain.rewards - chain.times) or np.inf)
    return NodeChain(
        visits=visits,
        shares=shares,
        numerators=chain.rewards,
        denominators=chain.times,
        squares=squares,
        importance=importance,
        noise=(noise + mean(noise[branches["target"]])) / 2,  # which smooths the targets
        steered_noise=(steered + mean(steered[branches["target"]])) / 2,
        moves=moves,
        classes=_closed_classes(moves, visits),
        gain=gain,
        relaxation_time=(shares @ chain.times) * variance / (changes or np.inf),
        evenly_rewarded=timed and bool(shares @ squares < 10 * signal**2),
    )


def _steered_noise(trials: np.ndarray, importance: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The TD error times the likelihood ratio is `reward + time * change` for a trial."""
    sources, weights, scales = trials["source"], trials["weight"], trials["scale"]
    changes = importance[trials["target"]] - importance[sources] - costs[sources]
    squares = weights * (trials["reward"] + trials["time"] * changes) ** 2
    squares += scales * (scales * trials["reward_reward"] + 2 * changes * trials["reward_time"])
    squares += changes**2 * trials["time_time"]
    totals, steps = (np.bincount(sources, by, len(importance)) for by in (squares, weights))
    return np.sqrt(totals.clip(0) / np.where(steps, steps, 1))


def _never_left(moves: csr_array, visits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's strong component, and the least visited node of each one with no way out."""
    count, labels = connected_components(moves, connection="strong")
    order = np.argsort(visits, kind="stable")
    least = order[np.unique(labels[order], return_index=True)[1]]
    sources = labels.repeat(np.diff(moves.indptr))
    exits = np.bincount(sources[sources != labels[moves.indices]], minlength=count)
    return labels, least[exits == 0]


def _closed_classes(moves: csr_array, visits: np.ndarray) -> np.ndarray:
    labels, least = _never_left(moves, visits)
    return np.where(np.isin(labels, labels[least[visits[least] >= _CLOSED]]), labels, -1)


def _sure_to_restart(
    chain: RestartingChain, moves: csr_array, visits: np.ndarray
) -> RestartingChain:
    """Give the least visited node of each set that was never left one more step, to a restart.

    A way out by a rare draw does not count, since a common one may just not have been seen.
    """
    _, least = _never_left(moves.multiply(visits[:, None]).tocsr() > _ORDINARY, visits)
    restarts = np.zeros(len(visits))
    restarts[least] = 1 / (visits[least] + 1)
    kept = 1 - restarts
    return chain._replace(
        data=chain.data * kept.repeat(np.diff(chain.indptr)),
        restarts=restarts,
        rewards=chain.rewards * kept,
        times=chain.times * kept,
    )


def _with_prior(
    noise: np.ndarray, importance: np.ndarray, shares: np.ndarray, visits: np.ndarray
) -> np.ndarray:
    """A node left only once or twice shows no noise, though it has some."""
    usual = shares @ noise
    typical = importance * usual / (max(shares @ abs(importance), usual / 10) or 1.0)
    return np.sqrt((visits * noise**2 + _PRIOR_STEPS * typical**2) / (visits + _PRIOR_STEPS))
