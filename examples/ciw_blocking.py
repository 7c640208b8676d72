"""A blocking probability below 1e-8 from a Ciw model, checked against Erlang's loss formula.

Calls arrive at rate 1 at 11 lines, and last a gamma-distributed time with mean 1. About one call
in a hundred million is lost. The run takes a few minutes, most of them in copying Ciw's objects.

    python examples/ciw_blocking.py
"""

import math

import ciw

import fvac

LINES, LOAD = 11, 1.0


def start(rng):
    network = ciw.create_network(
        arrival_distributions=[ciw.dists.Exponential(rate=LOAD)],
        service_distributions=[ciw.dists.Gamma(shape=0.5, scale=2.0)],
        number_of_servers=[LINES],
        queue_capacities=[0],
    )
    return ciw.Simulation(network)


def step(simulation, action, rng):
    """Run to the next event. Ciw draws from Python's global generator, which fvac seeds."""
    node, before = simulation.find_next_active_node(), simulation.current_time
    simulation.current_time = node.next_event_date
    simulation.event_and_return_nextnode(node)
    simulation.nodes[-1].all_individuals.clear()  # or each copy would carry every past customer
    return fvac.outcome(simulation, duration=simulation.current_time - before)


def busy_lines(simulation):
    return simulation.nodes[1].number_of_individuals


# Poisson arrivals see time averages: the share of calls lost is the share of time spent full.
exchange = fvac.Simulator(start, step, observe=busy_lines, event=lambda busy: busy == LINES)


def erlang_loss():
    """It holds for any law of the calls' lengths."""
    terms = [LOAD**busy / math.factorial(busy) for busy in range(LINES + 1)]
    return terms[-1] / sum(terms)


if __name__ == "__main__":
    result = fvac.estimate(exchange, rel_error=0.25)
    print(f"estimate {result.value:.3g}, 95% interval {result.low:.3g} to {result.high:.3g}")
    print(f"exact    {erlang_loss():.3g}")
    print(f"steps    {result.steps:,}")
    print(f"reliable {result.reliable}")
