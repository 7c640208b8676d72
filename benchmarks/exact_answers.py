"""Exact values for the benchmarks' models, computed without fvac."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy import integrate, sparse, stats
from scipy.sparse import csgraph


class Move(NamedTuple):
    rate: float
    after: Hashable
    reward: float = 0.0
    done: bool = False
    tally: float = 0.0


class Chain(NamedTuple):
    """A Markov jump process. A move that is `done` is followed by a new start."""

    start: dict[Hashable, float]  # a law
    moves: dict[Hashable, list[Move]]
    event: frozenset


def explore(start, moves_from, in_event):
    """The chain on the states that can be reached from the law `start`."""
    moves = {}
    queue = list(start)
    for state in queue:
        if state not in moves:
            moves[state] = [move for move in moves_from(state) if move.rate > 0]
            queue.extend(move.after for move in moves[state])
    return Chain(start, moves, frozenset(filter(in_event, moves)))


def total_rate(moves):
    return sum(move.rate for move in moves)


def stationary_law(matrix):
    """Of an irreducible matrix of probabilities or rates, by Grassmann, Taksar and Heyman's method.

    It never subtracts, so the smallest entries are as accurate as the largest.
    """
    matrix = np.array(matrix, float)
    for last in range(len(matrix) - 1, 0, -1):
        matrix[:last, last] /= matrix[last, :last].sum()
        sources = np.flatnonzero(matrix[:last, last])
        matrix[sources, :last] += np.outer(matrix[sources, last], matrix[last, :last])
    law = np.ones(len(matrix))
    for state in range(1, len(matrix)):
        law[state] = law[:state] @ matrix[:state, state]
    return law / law.sum()


def closed_classes(matrix):
    """For each closed class that node 0 leads to: its nodes, and the chance of entering it."""
    graph = sparse.csr_array(matrix > 0)
    reached = csgraph.breadth_first_order(graph, 0, return_predecessors=False)
    _, labels = csgraph.connected_components(graph, connection="strong")
    sources, targets = graph.nonzero()
    leaky = labels[sources][labels[sources] != labels[targets]]
    classes = [np.flatnonzero(labels == label) for label in np.setdiff1d(labels[reached], leaky)]
    if len(classes) == 1:
        return [(classes[0], 1.0)]

    # If each class is one node that leads back to node 0, it is visited as often as it is entered.
    transient = reached[np.isin(labels[reached], leaky)]
    count = len(transient)
    cycle = np.zeros((count + len(classes),) * 2)
    cycle[:count, :count] = matrix[np.ix_(transient, transient)]
    for node, members in enumerate(classes, count):
        cycle[:count, node] = matrix[np.ix_(transient, members)].sum(axis=1)
        cycle[node, 0] = 1
    visits = stationary_law(cycle)[count:]
    return list(zip(classes, visits / visits.sum(), strict=True))


def exact_value(chain, quantity):
    """A ratio of two long-run sums: each closed class's own, weighted by the chance of entering it.

    Node 0 of the jump chain is the start of an episode, which takes no time.
    """
    nodes = {state: node for node, state in enumerate(chain.moves, 1)}
    matrix = np.zeros((len(nodes) + 1,) * 2)
    amounts = np.zeros((len(matrix), 2))
    for state, probability in chain.start.items():
        matrix[0, nodes[state]] = probability
    for state, moves in chain.moves.items():
        total = total_rate(moves)
        duration = 1 / total
        for move in moves:
            arrived = move.after in chain.event
            ended = move.done or (arrived and quantity in ("hitting", "time_to_event"))
            numerator_and_denominator = {
                "probability": (duration if state in chain.event else 0, duration),
                "time_to_event": (duration, arrived),
                "hitting": (arrived, ended),
                "reward": (move.reward, duration),
                "ratio": (move.reward, move.tally),
                "return": (move.reward, ended),
            }[quantity]
            probability = move.rate / total
            matrix[nodes[state], 0 if ended else nodes[move.after]] += probability
            amounts[nodes[state]] += probability * np.array(numerator_and_denominator, float)

    value = 0.0
    for members, probability in closed_classes(matrix):
        numerator, denominator = stationary_law(matrix[np.ix_(members, members)]) @ amounts[members]
        value += probability * numerator / denominator
    return float(value)


def hitting_within(chain, horizon):
    """The chance of meeting the event by a given time, by uniformization."""
    nodes = {state: node for node, state in enumerate(chain.moves)}
    clock = max(map(total_rate, chain.moves.values()))
    matrix = np.zeros((len(nodes),) * 2)
    for state, node in nodes.items():
        moves = [] if state in chain.event else chain.moves[state]
        matrix[node, node] = 1 - total_rate(moves) / clock
        for move in moves:
            matrix[node, nodes[move.after]] += move.rate / clock
    matrix = sparse.csr_array(matrix)

    ticks = stats.poisson(clock * horizon)
    start = np.array([chain.start.get(state, 0.0) for state in nodes])
    hit = np.array([state in chain.event for state in nodes], float)
    value = 0.0
    for probability in ticks.pmf(np.arange(ticks.isf(1e-15))):
        value += probability * (start @ hit)
        hit = matrix @ hit
    return float(value)


def waiting_tail(arrival_rate, service_tail, level):
    """G(level), where G(x) = P(wait > x) in an M/G/1 queue and S(x) = P(service > x).

    Pollaczek and Khinchine's equation, G(x) = λ ∫ₓ^∞ S(y) dy + λ ∫₀ˣ G(x − y) S(y) dy, is solved
    by the trapezoidal rule on two grids, and Richardson's extrapolation.
    """
    beyond, _ = integrate.quad(service_tail, level, np.inf, epsabs=0)

    def on_grid(intervals):
        width = level / intervals
        kernel = arrival_rate * width * service_tail(np.linspace(0, level, intervals + 1))
        forcing = integrate.cumulative_trapezoid(kernel[::-1], initial=0)[::-1]
        forcing += arrival_rate * beyond
        tail = forcing.copy()
        for at in range(1, intervals + 1):
            earlier = tail[1:at] @ kernel[at - 1 : 0 : -1] + tail[0] * kernel[at] / 2
            tail[at] = (forcing[at] + earlier) / (1 - kernel[0] / 2)
        return tail[-1]

    return float(4 * on_grid(10_000) - on_grid(5_000)) / 3
