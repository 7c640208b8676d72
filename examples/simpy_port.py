"""A SimPy model, and the same model in a form that fvac can copy.

A SimPy process is a Python generator, and no generator can be copied. To port a model, keep in
the state what each process was waiting for, and let a step run to the first such event.

    python examples/simpy_port.py
"""

import math
import random

import simpy

import fvac

ARRIVAL_RATE, SERVICE_RATE = 0.5, 1.0


def lost_in_simpy(capacity, arrivals, seed=0):
    """The original: the share of customers who find one server's queue full."""
    env, rng, lost = simpy.Environment(), random.Random(seed), 0
    server = simpy.Resource(env)

    def customer():
        with server.request() as turn:
            yield turn
            yield env.timeout(rng.expovariate(SERVICE_RATE))

    def source():
        nonlocal lost
        for _ in range(arrivals):
            yield env.timeout(rng.expovariate(ARRIVAL_RATE))
            if server.count + len(server.queue) < capacity:
                env.process(customer())
            else:
                lost += 1

    env.run(env.process(source()))
    return lost / arrivals


def ported(capacity):
    """The resource becomes a count, and each `yield env.timeout(...)` a time left."""

    def start(rng):
        return 0, rng.exponential(1 / ARRIVAL_RATE), math.inf

    def step(state, action, rng):
        customers, to_arrival, to_departure = state
        wait = min(to_arrival, to_departure)
        arrives, lost = to_arrival <= to_departure, False
        to_arrival, to_departure = to_arrival - wait, to_departure - wait
        if arrives:  # `source` wakes
            lost = customers == capacity
            customers, to_arrival = customers + (not lost), rng.exponential(1 / ARRIVAL_RATE)
        else:  # the `customer` in service wakes
            customers, to_departure = customers - 1, math.inf
        if customers and to_departure == math.inf:  # `yield turn` is granted
            to_departure = rng.exponential(1 / SERVICE_RATE)
        after = customers, to_arrival, to_departure
        return fvac.outcome(after, reward=lost, duration=wait, tally=arrives)

    return fvac.Simulator(start, step, observe=lambda state: state[0])


def lost_exactly(capacity):
    load = ARRIVAL_RATE / SERVICE_RATE
    return load**capacity * (1 - load) / (1 - load ** (capacity + 1))


if __name__ == "__main__":
    for capacity in (3, 30):  # compare the two where SimPy can see losses, then go beyond
        result = fvac.estimate(ported(capacity), rel_error=0.1, quantity="ratio")
        print(
            f"capacity {capacity}: SimPy {lost_in_simpy(capacity, 50_000):.3g}, "
            f"fvac {result.value:.3g} ({result.low:.3g} to {result.high:.3g}), "
            f"exact {lost_exactly(capacity):.3g}"
        )
