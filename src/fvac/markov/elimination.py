"""Sparse elimination of a Markov chain without subtraction (Grassmann, Taksar and Heyman).

Each pivot is the sum of its state's outflows, never one minus the chance of staying, so every
result has a small relative error. A block that nothing leaves is a recurrent class. Its last
state, the *anchor*, has pivot 0.
"""

from typing import NamedTuple

import numpy as np

from fvac.jit import hot, inline
from fvac.markov.fill import MAX_OPERATIONS
from fvac.markov.ordering import Pattern, arrange
from fvac.markov.process import Graph
from fvac.markov.wide import add, divide, multiply, narrow, widen

CHUNK = 20_000_000  # operations between two chances for Ctrl-C


class Factors(NamedTuple):
    """The chain as it stands when a place's turn comes, in wide numbers."""

    pivots: np.ndarray  # the chance of leaving the place
    leaks: np.ndarray  # given that it is left, the chance of leaving the block
    inflows: np.ndarray  # along `earlier`: the chance of a move to that place, over its pivot
    mantissas: np.ndarray  # along `later`: given that the place is left, the chance of that move
    exponents: np.ndarray
    plain: np.ndarray  # whether all the place's exponents are 0


class Row(NamedTuple):
    """The row in hand, as the sum of three parts.

    Terms that cannot underflow, nearly all, are added as floats. Most work comes from runs of
    places whose `later` lists are each the tail of the one before. Their terms wait side by side
    in `pending`, where the processor adds several at a time.
    """

    near: np.ndarray  # floats, by place
    far: np.ndarray  # wide numbers, by place
    pending: np.ndarray  # floats, lined up with the end of a `later` list


class Elimination:
    """The factors of the part of a chain that `roots` lead to. Arrays are indexed by place."""

    def __init__(
        self,
        moves: Graph,
        roots: np.ndarray,
        last: np.ndarray | None = None,
        most_operations: float = MAX_OPERATIONS,
    ) -> None:
        self.states, self.blocks, self._moves, pattern = arrange(
            moves, roots, last, most_operations
        )
        self._count = len(moves.indptr) - 1
        size = len(self.states)
        entries = len(pattern.later)
        pivots, leaks, far = np.zeros((3, size), complex)
        factors = Factors(
            pivots=pivots,
            leaks=leaks,
            inflows=np.empty(entries, complex),
            mantissas=np.empty(entries),
            exponents=np.empty(entries, np.int32),
            plain=np.empty(size, bool),
        )
        self._system = self.blocks, self._moves, pattern, factors
        self.sizes = self.blocks[1:] - self.blocks[:-1]
        first = self.blocks[:-1].repeat(self.sizes)
        row = Row(near=np.zeros(size), far=far, pending=np.zeros(size))
        done = 0
        while done < size:
            done = _eliminate(first, self._moves, pattern, factors, row, done)
        self.ends = self.blocks[1:] - 1
        self.closed = pivots[self.ends] == 0
        self.anchors = self.ends[self.closed]

    def total(
        self, amounts: np.ndarray, final: np.ndarray | float = 0.0, least: float = 0.0
    ) -> np.ndarray:
        """From each place, the mean sum of `amounts` before an anchor, plus its `final` amount.

        A sum that is not 0 is given a size of at least `least`, so that it keeps its sign.
        """
        totals = np.array(amounts, float)
        wide = np.empty(len(amounts), complex)
        totals[self.anchors] = final
        _total(*self._system, totals, wide)
        return np.sign(wide.real) * np.maximum(abs(totals), least) if least else totals

    def visits(self, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each place's share of the steps in its block, and each block's weight, from `start`.

        The weight is the chance of entering a closed block, or the mean steps in any other.
        """
        shares = np.array(start, float)
        weights = np.empty(len(self.ends))
        _visits(*self._system, shares, weights, np.empty(len(shares), complex))
        return shares, weights

    def sums(self, amounts: np.ndarray) -> np.ndarray:
        """The sum over each block."""
        return np.add.reduceat(amounts, self.blocks[:-1])

    def by_state(self, by_place: np.ndarray) -> np.ndarray:
        """The same numbers indexed by state, with 0 for the states that are not reached."""
        result = np.zeros(self._count, by_place.dtype)
        result[self.states] = by_place
        return result


@hot
def _eliminate(
    first: np.ndarray, moves: Graph, pattern: Pattern, factors: Factors, row: Row, place: int
) -> int:
    """Factor a chunk of rows from `place` on, and return the next place."""
    earlier_indptr, earlier, later_indptr, later = pattern
    pivots, leaks, inflows, mantissas, exponents, plain = factors
    indptr, indices, data = moves
    near, far, pending = row
    work = 0
    while place < len(first) and work < CHUNK:
        leak = 0j
        waiting = False
        for edge in range(indptr[place], indptr[place + 1]):
            if indices[edge] < first[place]:
                leak = add(leak, widen(data[edge], 0.0))
            else:
                near[indices[edge]] += data[edge]
        for link in range(earlier_indptr[place], earlier_indptr[place + 1]):
            other = earlier[link]
            start, stop = later_indptr[other], later_indptr[other + 1]
            flow = add(widen(near[other], 0.0), far[other])
            near[other] = far[other] = 0
            inflows[link] = divide(flow, pivots[other])
            leak = add(leak, multiply(flow, leaks[other]))
            work += stop - start
            if flow.real and flow.imag == 0 and plain[other]:
                _add_multiple(pending[start - stop :], flow.real, mantissas[start:stop])
                waiting = True
            elif flow.real:
                for entry in range(start, stop):
                    chance = complex(mantissas[entry], exponents[entry])
                    far[later[entry]] = add(far[later[entry]], multiply(flow, chance))
            if waiting:
                nested = later_indptr[other + 2] - stop == stop - start - 1
                waiting = nested and later[start] == other + 1 and other + 1 < place
                for entry in range(start, start + 1 if waiting else stop):
                    near[later[entry]] += pending[entry - stop]
                    pending[entry - stop] = 0
        _store(place, leak, pattern, factors, row)
        place += 1
    return place


@inline
def _add_multiple(totals: np.ndarray, factor: float, terms: np.ndarray) -> None:
    for index in range(len(terms)):
        totals[index] += factor * terms[index]


@inline
def _store(place: int, leak: complex, pattern: Pattern, factors: Factors, row: Row) -> None:
    """Drop the row's self-loop, divide the rest by its sum, and clear it for the next."""
    near, far, _ = row
    near[place] = far[place] = 0
    factors.plain[place] = True
    pivot = leak
    start, stop = pattern.later_indptr[place], pattern.later_indptr[place + 1]
    for target in pattern.later[start:stop]:
        far[target] = add(widen(near[target], 0.0), far[target])
        near[target] = 0
        pivot = add(pivot, far[target])
    for entry in range(start, stop):
        chance = divide(far[pattern.later[entry]], pivot)
        far[pattern.later[entry]] = 0
        factors.mantissas[entry], factors.exponents[entry] = chance.real, chance.imag
        factors.plain[place] &= chance.imag == 0
    factors.pivots[place] = pivot
    factors.leaks[place] = divide(leak, pivot) if pivot.real else 0j


@hot
def _total(
    blocks: np.ndarray,
    moves: Graph,
    pattern: Pattern,
    factors: Factors,
    amounts: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Solve x = amounts + P x, with x = amounts at the anchors, in place."""
    earlier_indptr, earlier, later_indptr, later = pattern
    pivots, _, inflows, mantissas, exponents, _ = factors
    indptr, indices, data = moves
    for block in range(len(blocks) - 1):
        first, stop = blocks[block], blocks[block + 1]
        for place in range(first, stop):
            total = widen(amounts[place], 0.0)
            if pivots[place].real:
                for edge in range(indptr[place], indptr[place + 1]):
                    if indices[edge] < first:
                        chance = widen(data[edge], 0.0)
                        total = add(total, multiply(chance, totals[indices[edge]]))
                for link in range(earlier_indptr[place], earlier_indptr[place + 1]):
                    total = add(total, multiply(inflows[link], totals[earlier[link]]))
            totals[place] = total
        for place in range(stop - 1, first - 1, -1):
            total = divide(totals[place], pivots[place]) if pivots[place].real else totals[place]
            for entry in range(later_indptr[place], later_indptr[place + 1]):
                chance = complex(mantissas[entry], exponents[entry])
                total = add(total, multiply(chance, totals[later[entry]]))
            totals[place] = total
            amounts[place] = narrow(total)


@hot
def _visits(
    blocks: np.ndarray,
    moves: Graph,
    pattern: Pattern,
    factors: Factors,
    shares: np.ndarray,
    block_weights: np.ndarray,
    visits: np.ndarray,
) -> None:
    """Solve x = start + x P, or x = x P in a closed block. `shares` holds the start on entry."""
    earlier_indptr, earlier, later_indptr, later = pattern
    pivots, _, inflows, mantissas, exponents, _ = factors
    indptr, indices, data = moves
    for place in range(len(shares)):
        visits[place] = widen(shares[place], 0.0)
    for block in range(len(blocks) - 2, -1, -1):
        first, stop = blocks[block], blocks[block + 1]
        closed = pivots[stop - 1].real == 0
        arrivals = steps = 0j
        for place in range(first, stop):
            if closed:
                arrivals = add(arrivals, visits[place])
                visits[place] = 1.0 if place == stop - 1 else 0.0
                continue
            for entry in range(later_indptr[place], later_indptr[place + 1]):
                chance = complex(mantissas[entry], exponents[entry])
                visits[later[entry]] = add(visits[later[entry]], multiply(visits[place], chance))
            visits[place] = divide(visits[place], pivots[place])
        for place in range(stop - 1, first - 1, -1):
            here = visits[place]
            steps = add(steps, here)
            for link in range(earlier_indptr[place], earlier_indptr[place + 1]):
                visits[earlier[link]] = add(visits[earlier[link]], multiply(here, inflows[link]))
            for edge in range(indptr[place], indptr[place + 1]):
                if indices[edge] < first:
                    flow = multiply(here, widen(data[edge], 0.0))
                    visits[indices[edge]] = add(visits[indices[edge]], flow)
        for place in range(first, stop):
            shares[place] = narrow(divide(visits[place], steps)) if steps.real else 0.0
        block_weights[block] = narrow(arrivals if closed else steps)
