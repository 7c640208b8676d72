"""Random Markov models with exact answers: `random_case(seed)`.

A case joins three choices: a structure, a quantity, and a way of writing the step. They are
independent, except that matrices cannot hide a mode, end an episode or keep a tally.
"""

import math
from functools import cache
from typing import NamedTuple

import numba
import numpy as np
from exact_answers import Chain, Move, exact_value, explore, stationary_law, total_rate
from numba.extending import register_jitable
from scipy import stats

import fvac

LEAST_PROBABILITY = 1e-13  # of a transition: a uniform draw resolves it to 0.1%
LEAST_VALUE = 1e-60
FEWEST_STATES = 5
MOST_STATES_FOR_SCIPY = 30  # its draws are slow


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(math.log(low), math.log(high), size))


def one_of(rng, options):
    return list(options)[rng.integers(len(options))]


# Structures. Each gives a chain whose start is outside its event, with no rewards or episodes.


def birth_and_death(ups, downs):
    """From level 0, with the event at the top. `downs[k]` is the rate from k + 1 to k."""

    def moves(level):
        if level < len(ups):
            yield Move(ups[level], level + 1)
        if level > 0:
            yield Move(downs[level - 1], level - 1)

    return explore({0: 1.0}, moves, lambda level: level == len(ups))


def line(rng):
    top = int(log_uniform(rng, 5, 150))
    load = max(log_uniform(rng, 1e-25, 1e-3) ** (1 / top), 0.05)
    downs = log_uniform(rng, 0.5, 2, top)
    return birth_and_death(load * downs * log_uniform(rng, 0.8, 1.25, top), downs)


def wells(rng):
    """A barrier, a well behind it that may be deeper than the start, and a climb to the event."""
    barrier = log_uniform(rng, 1e-10, 1e-3)
    well = log_uniform(rng, 1e-2, 1e3) / barrier
    climb = log_uniform(rng, 1e-8, 0.1)
    loads = []
    for factor in (barrier, well, climb):
        length = int(log_uniform(rng, 2, 25))
        loads += [factor ** (1 / length)] * length
    return birth_and_death(np.minimum(loads, 1), np.minimum(np.reciprocal(loads), 1))


def parts(rng):
    """The state counts the failed parts of each kind. The event is that a kind has none left."""
    counts = rng.integers(2, 7, size=rng.integers(2, 4))
    failures = log_uniform(rng, 1e-5, 0.03) * log_uniform(rng, 0.1, 3, len(counts))
    repairs = log_uniform(rng, 0.3, 3, len(counts))
    repairers = one_of(rng, (1, 6))  # for each kind

    def moves(failed):
        for kind, down in enumerate(failed):
            before, behind = failed[:kind], failed[kind + 1 :]
            yield Move((counts[kind] - down) * failures[kind], (*before, down + 1, *behind))
            yield Move(min(down, repairers) * repairs[kind], (*before, down - 1, *behind))

    return explore({(0,) * len(counts): 1.0}, moves, lambda failed: any(counts == failed))


def queues(rng):
    """Two queues in series. The second may have arrivals of its own, or send jobs back."""
    room, second_room = (int(room) for room in log_uniform(rng, 3, 20, 2))
    service, second_service = log_uniform(rng, 2, 12, 2)
    side_arrival, feedback = one_of(rng, ((0, 0), (0.5, 0), (0, 0.3)))

    def moves(jobs):
        first, second = jobs
        yield Move(1.0, (min(first + 1, room), second))
        yield Move(side_arrival, (first, min(second + 1, second_room)))
        if first > 0:
            yield Move(service, (first - 1, min(second + 1, second_room)))
        if second > 0:
            yield Move(second_service, (first, second - 1))
            yield Move(second_service * feedback, (min(first + 1, room), second - 1))

    events = (lambda jobs: jobs[1] == second_room, lambda jobs: sum(jobs) >= max(room, second_room))
    return explore({(0, 0): 1.0}, moves, one_of(rng, events))


def graph(rng):
    """Sparse, and slower the further a move climbs in a ranking that the states' names hide."""
    size = int(log_uniform(rng, 5, 300))
    names = rng.permutation(size).tolist()
    slowing = log_uniform(rng, 1e-14, 1e-4) ** (1 / size)

    def moves(name):
        rank = names.index(name)
        for target in ((rank + 1) % size, rng.integers(max(rank, 1)), rng.integers(size)):
            rate = log_uniform(rng, 0.3, 3) * slowing ** max(target - rank, 0)
            yield Move(max(rate, 1e-12), names[target])

    return explore({names[0]: 1.0}, moves, lambda name: name == names[-1])


def wide_rates(rng):
    """Rates from 1e-12 to 1 on a ring with shortcuts. The event is one of the rarest states."""
    size = int(log_uniform(rng, 5, 60))
    rates = np.zeros((size, size))
    for state in range(size):
        rates[state, (state + 1) % size] = log_uniform(rng, 1e-12, 1)
        rates[state, rng.integers(size, size=2)] = log_uniform(rng, 1e-12, 1, 2)
    rarest = 1 + np.argsort(stationary_law(rates)[1:])
    event = one_of(rng, rarest[:3])

    def moves(state):
        return [Move(rate, after) for after, rate in enumerate(rates[state])]

    return explore({0: 1.0}, moves, lambda state: state == event)


def routes(rng):
    """Ways of like weight from state 0 to the event: one jump, a few steep steps, many mild."""
    weight = log_uniform(rng, 1e-11, 1e-4)
    lengths = rng.permutation([1, rng.integers(2, 5), rng.integers(8, 40)])[: rng.integers(2, 4)]
    event = int(sum(lengths - 1)) + 1
    moves = {state: [] for state in range(event)} | {event: [Move(1.0, 0)]}
    unused = iter(range(1, event))
    for length in lengths:
        up = (weight * log_uniform(rng, 0.5, 2)) ** (1 / length)
        state = 0
        for _ in range(length - 1):
            after = next(unused)
            moves[state].append(Move(up, after))
            moves[after].append(Move(1.0, state))
            state = after
        moves[state].append(Move(up, event))
    return Chain({0: 1.0}, moves, frozenset([event]))


def classes(rng):
    """Closed queues, with states (queue, jobs). The rarer a queue's entry, the more it is full.

    The start picks a queue, or else jobs come and go in queue 0 until a transition picks one.
    """
    top = int(log_uniform(rng, 3, 30))
    others = rng.integers(1, 4)
    least, most = one_of(rng, ((0.2, 1), (1e-9, 1e-3)))
    weights = np.array([1, *log_uniform(rng, least, most, others)])
    weights /= weights.sum()
    typical = weights.min() * log_uniform(rng, 1e-6, 0.1)
    contributions = typical * log_uniform(rng, 0.3, 3, len(weights))
    loads = [0.5, *(contributions / weights) ** (1 / top)]
    speeds = log_uniform(rng, 0.1, 10, len(loads))
    entries = {(queue, 0): weight for queue, weight in enumerate(weights, 1)}

    def moves(state):
        queue, jobs = state
        yield Move(speeds[queue] * loads[queue], (queue, min(jobs + 1, top)))
        if jobs > 0:
            yield Move(speeds[queue], (queue, jobs - 1))
        if state == (0, 2):
            yield from (Move(speeds[0] * weight, entry) for entry, weight in entries.items())

    start = one_of(rng, (entries, {(0, 0): 1.0}))
    return explore(start, moves, lambda state: state[0] > 0 and state[1] == top)


def hidden_mode(rng):
    """A queue with bursts of arrivals, and states (jobs, mode). Only the jobs are observed."""
    top = int(log_uniform(rng, 5, 50))
    arrivals = log_uniform(rng, 0.1, 0.5), log_uniform(rng, 0.6, 2)
    switches = log_uniform(rng, 1e-8, 1e-2), log_uniform(rng, 0.02, 0.5)

    def moves(state):
        jobs, mode = state
        yield Move(arrivals[mode], (min(jobs + 1, top), mode))
        yield Move(switches[mode], (jobs, 1 - mode))
        if jobs > 0:
            yield Move(1.0, (jobs - 1, mode))

    return explore({(0, 0): 1.0}, moves, lambda state: state[0] == top)


STRUCTURES = (line, parts, queues, graph, wide_rates, routes, wells, classes, hidden_mode)

# Quantities, with the episodes and rewards that they need.

QUANTITIES = ("probability", "time_to_event", "hitting", "reward", "ratio", "return")
QUANTITIES_OF_MATRICES = ("probability", "time_to_event", "reward")
QUANTITIES_OF_REWARDS = ("reward", "ratio", "return")


def with_moves(chain, change):
    """The chain with `change(state, moves)` in place of each state's moves."""
    moves = {state: change(state, moves) for state, moves in chain.moves.items()}
    return chain._replace(moves=moves)


def ending_at_start(chain):
    def change(state, moves):
        return [move._replace(done=move.after in chain.start) for move in moves]

    return with_moves(chain, change)


def ending_at_random(chain, odds):
    def change(state, moves):
        return [*moves, Move(odds * total_rate(moves), state, done=True)]

    return with_moves(chain, change)


def with_episodes(chain, structure, quantity, rng):
    """Among closed classes, only a new episode makes it sure that the event comes."""
    if structure is classes and quantity in ("hitting", "return", "time_to_event"):
        return ending_at_random(chain, log_uniform(rng, 0.003, 0.1))
    if quantity not in ("hitting", "return"):
        return chain
    if rng.random() < 0.5:
        return ending_at_random(chain, log_uniform(rng, 0.003, 0.1))
    return ending_at_start(chain)


def with_tallies(chain):
    """Each state's first move is tallied, so every closed class has a ratio."""
    return with_moves(chain, lambda state, moves: [moves[0]._replace(tally=1.0), *moves[1:]])


def with_rewards(chain, way, quantity, rng):
    """A reward for arriving at the event: alone, or as a huge cost beside everyday amounts."""
    everyday = {state: rng.uniform(0.5, 1.5) for state in chain.moves}

    def paying(usual, rare):
        def reward(state, move):
            return usual * everyday[state] + (rare if move.after in chain.event else 0)

        def change(state, moves):
            return [move._replace(reward=reward(state, move)) for move in moves]

        return with_moves(chain, change)

    if rng.random() < 0.4:
        return paying(0, 1)
    everyday_value = exact_value(as_run(paying(1, 0), way), quantity)
    break_even = everyday_value / exact_value(as_run(paying(0, 1), way), quantity)
    # The cost is far enough from breaking even that an everyday income does not cancel it.
    cost = break_even * one_of(rng, (0.4, 3, 30))
    return paying(one_of(rng, (-1, 1)), -cost)


def shuffled(chain, rng):
    def change(state, moves):
        return [moves[at] for at in rng.permutation(len(moves))]

    return with_moves(chain, change)


# Ways to draw a step. Each gives the index of the move, or STAY, and the duration.

STAY = -1


@register_jitable
def slice_at(point, rates):
    """Which slice holds a point of [0, 1), if they are as wide as the rates' shares."""
    threshold = point * rates.sum()
    passed = 0.0
    for at in range(len(rates) - 1):
        passed += rates[at]
        if threshold < passed:
            return at
    return len(rates) - 1


@register_jitable
def one_draw(rates, rng):
    return slice_at(rng.random(), rates), rng.exponential(1 / rates.sum())


@register_jitable
def race(rates, rng):
    winner, soonest = 0, math.inf
    for at in range(len(rates)):
        time = rng.exponential(1 / rates[at])
        if time < soonest:
            winner, soonest = at, time
    return winner, soonest


@register_jitable
def array_race(rates, rng):
    times = rng.standard_exponential(len(rates)) / rates
    return times.argmin(), times.min()


@register_jitable
def ticks(rates, rng):
    """Every move tosses a coin, whose chance is its rate. The first that succeeds is made."""
    chosen = STAY
    for at in range(len(rates)):
        if rng.random() < rates[at] and chosen == STAY:
            chosen = at
    return chosen, 1.0


@register_jitable
def coin_tree(rates, rng):
    low, high = 0, len(rates)
    while high - low > 1:
        middle = (low + high) // 2
        if rng.random() < rates[low:middle].sum() / rates[low:high].sum():
            high = middle
        else:
            low = middle
    return low, 1 / rates.sum()


@register_jitable
def coins_in_turn(rates, rng):
    duration = rng.exponential(1 / rates.sum())
    for at in range(len(rates) - 1):
        if rng.random() < rates[at] / rates[at:].sum():
            return at, duration
    return len(rates) - 1, duration


def choice(rates, rng):
    total = rates.sum()
    return rng.choice(len(rates), p=rates / total), rng.exponential(1 / total)


def scipy_race(rates, rng):
    times = stats.expon.rvs(scale=1 / rates, size=len(rates), random_state=rng)
    return times.argmin(), times.min()


def scipy_uniform(rates, rng):
    return slice_at(stats.uniform.rvs(random_state=rng), rates), 1 / rates.sum()


COMPILABLE = (one_draw, race, array_race, ticks, coin_tree, coins_in_turn)
DRAWS = {draw.__name__: draw for draw in (*COMPILABLE, choice, scipy_race, scipy_uniform)}
WAYS = (*DRAWS, "RateModel", "TabularMDP")
COMPILABLE_WAYS = (*(draw.__name__ for draw in COMPILABLE), "RateModel")


def per_tick(chain):
    """The chain in a unit of time so short that its rates can be the chances of coins."""
    clock = 1.25 * max(map(total_rate, chain.moves.values()))

    def change(state, moves):
        return [move._replace(rate=move.rate / clock) for move in moves]

    return with_moves(chain, change)


def as_run(chain, way):
    """The chain that results from writing this one in that way. Only `ticks` changes it."""

    def first_success(state, moves):
        made = []
        all_failed = 1.0
        for move in moves:
            made.append(move._replace(rate=all_failed * move.rate))
            all_failed *= 1 - move.rate
        return [*made, Move(all_failed, state)]

    return with_moves(chain, first_success) if way == "ticks" else chain


# A chain as `parameters`, so that one compiled step serves every chain. States are numbered on a
# grid. The array holds the grid's last two sides, where each row begins, and the rows of moves.
# Row 0 is the start's law, and row n + 1 is the state with number n.

RATE, AFTER, REWARD, DONE, TALLY = range(len(Move._fields))
FIELDS = len(Move._fields)
SIDES = 2


def packed(chain):
    shape = np.array([np.atleast_1d(state) for state in chain.moves]).max(axis=0) + 1

    def number(state):
        return np.ravel_multi_index(np.atleast_1d(state), shape)

    rows = [[] for _ in range(shape.prod() + 1)]
    rows[0] = [Move(probability, state) for state, probability in chain.start.items()]
    for state, moves in chain.moves.items():
        rows[number(state) + 1] = moves
    offsets = SIDES + len(rows) + 1 + FIELDS * np.cumsum([0, *map(len, rows)])
    body = [move._replace(after=number(move.after)) for row in rows for move in row]
    return np.concatenate([[1, *shape][-SIDES:], offsets, np.ravel(body)])


@register_jitable
def row_of(row, table):
    return table[int(table[SIDES + row]) : int(table[SIDES + row + 1])].reshape(-1, FIELDS)


def numbering(dimensions):
    """The functions from a state to its number, and back."""
    if dimensions == 1:
        return lambda state, table: state, lambda number, table: number
    if dimensions == 2:
        return (
            lambda state, table: state[0] * int(table[1]) + state[1],
            lambda number, table: divmod(number, int(table[1])),
        )

    def number_of(state, table):
        return (state[0] * int(table[0]) + state[1]) * int(table[1]) + state[2]

    def state_of(number, table):
        rest, third = divmod(number, int(table[1]))
        first, second = divmod(rest, int(table[0]))
        return first, second, third

    return number_of, state_of


@cache
def table_functions(way, dimensions, compiled):
    """The start function, and the step function or a `RateModel`'s transitions."""
    number_of, state_of = map(register_jitable, numbering(dimensions))
    draw = DRAWS.get(way)

    def start(rng, table):
        law = row_of(0, table)
        return state_of(int(law[slice_at(rng.random(), law[:, RATE]), AFTER]), table)

    def step(state, action, rng, table):
        moves = row_of(number_of(state, table) + 1, table)
        chosen, duration = draw(moves[:, RATE], rng)
        if chosen == STAY:
            return fvac.outcome(state, duration=duration)
        move = moves[chosen]
        after = state_of(int(move[AFTER]), table)
        return fvac.outcome(after, move[REWARD], duration, move[DONE] > 0, move[TALLY])

    def transitions(state, action, table):
        for move in row_of(number_of(state, table) + 1, table):
            after = state_of(int(move[AFTER]), table)
            yield fvac.transition(move[RATE], after, move[REWARD], move[DONE] > 0, move[TALLY])

    functions = start, transitions if way == "RateModel" else step
    return tuple(map(numba.njit, functions)) if compiled else functions


def as_matrices(chain):
    """Moves between the same two states become one, with their mean reward."""
    states = sorted(chain.moves)
    rates, earnings = np.zeros((2, len(states), len(states)))
    for source, state in enumerate(states):
        for move in chain.moves[state]:
            target = states.index(move.after)
            rates[source, target] += move.rate
            earnings[source, target] += move.rate * move.reward
    totals = rates.sum(axis=1)
    rewards = np.divide(earnings, rates, out=np.zeros_like(rates), where=rates > 0)
    start = np.array([chain.start.get(state, 0.0) for state in states])
    probabilities = rates / totals[:, None]
    return fvac.TabularMDP([probabilities], [rewards], start, durations=1 / totals, names=states)


def written(chain, way, *, compiled, observe=None):
    """The chain as an fvac problem."""
    if way == "TabularMDP":
        return as_matrices(chain)
    first, *other_starts = chain.start
    random_start, function = table_functions(way, np.size(first), compiled)
    start = random_start if other_starts else first
    kind = fvac.RateModel if way == "RateModel" else fvac.Simulator
    return kind(start, function, observe=observe, parameters=packed(chain))


# Cases.


class Design(NamedTuple):
    structure: str
    way: str
    compiled: bool
    quantity: str
    chain: Chain
    exact: float


class Case(NamedTuple):
    problem: fvac.Simulator
    question: dict  # keyword arguments for `fvac.estimate`
    exact: float
    description: str  # structure, way, quantity and size, with commas between


def least_probability(chain):
    return min(move.rate / total_rate(moves) for moves in chain.moves.values() for move in moves)


def random_design(seed, most_states=300):
    """The three choices are made once. The numbers are drawn until they are within the limits."""
    rng = np.random.default_rng(seed)
    structure = one_of(rng, STRUCTURES)
    quantity = one_of(rng, QUANTITIES)
    fits_matrices = quantity in QUANTITIES_OF_MATRICES and structure is not hidden_mode
    if structure is classes and quantity == "time_to_event":
        fits_matrices = False
    way = one_of(rng, [way for way in WAYS if fits_matrices or way != "TabularMDP"])
    compiled = way in COMPILABLE_WAYS and rng.random() < 0.7
    if way.startswith("scipy"):
        most_states = min(most_states, MOST_STATES_FOR_SCIPY)

    while True:
        chain = structure(rng)
        if not FEWEST_STATES <= len(chain.moves) <= most_states:
            continue
        chain = shuffled(with_tallies(with_episodes(chain, structure, quantity, rng)), rng)
        if way == "ticks":
            chain = per_tick(chain)
        if least_probability(as_run(chain, way)) <= LEAST_PROBABILITY:
            continue
        if exact_value(as_run(chain, way), "probability") <= LEAST_VALUE:
            continue
        if quantity in QUANTITIES_OF_REWARDS:
            chain = with_rewards(chain, way, quantity, rng)
        exact = exact_value(as_run(chain, way), quantity)
        if LEAST_VALUE < abs(exact) < 1 / LEAST_VALUE:
            return Design(structure.__name__, way, compiled, quantity, chain, exact)


def jobs_alone(state):
    return state[0]


def random_case(seed, most_states=300):
    structure, way, compiled, quantity, chain, exact = random_design(seed, most_states)
    observe = jobs_alone if structure == "hidden_mode" else None
    event = frozenset(map(observe, chain.event)) if observe else chain.event
    question = {"quantity": quantity}
    if quantity not in QUANTITIES_OF_REWARDS:
        question["event"] = lambda observation: observation in event
    problem = written(chain, way, compiled=compiled, observe=observe)
    label = f"compiled {way}" if compiled else way
    description = f"{structure}, {label}, {quantity}, {len(chain.moves)} states"
    return Case(problem, question, exact, description)
