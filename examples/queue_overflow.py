"""How often is a buffer full? Your own model: python examples/queue_overflow.py

Packets arrive at random and take a uniform time to send. The buffer holds 25, and is full so
seldom that plain simulation would run for months to measure how often.
"""

import numba

import fvac

CAPACITY, ARRIVAL_RATE = 25, 0.5


@numba.njit
def step(state, action, rng):
    """Run to the next arrival or departure. `left` is what remains of the packet being sent."""
    packets, left = state
    if packets == 0 or left == 0:
        left = rng.uniform(0.5, 1.5)
    wait = rng.exponential(1 / ARRIVAL_RATE)
    if packets == 0:
        return fvac.outcome((1, left), duration=wait, tally=1)
    if wait < left:
        after = min(packets + 1, CAPACITY), left - wait
        return fvac.outcome(after, reward=packets == CAPACITY, duration=wait, tally=1)
    return fvac.outcome((packets - 1, 0.0), duration=left)


@numba.njit
def observe(state):
    """Optional: with the residual time left out, Python is asked about each length only once."""
    return state[0]


def full(packets):
    return packets == CAPACITY


buffer = fvac.Simulator(start=(0, 0.0), step=step, observe=observe, event=full)

if __name__ == "__main__":
    print("Share of time full:      ", fvac.estimate(buffer))
    print("Share of packets lost:   ", fvac.estimate(buffer, quantity="ratio"))
    print("Mean time until it fills:", fvac.estimate(buffer, quantity="time_to_event"))
