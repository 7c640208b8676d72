"""The table that every comparison prints: fvac's cost, and each peer's as a multiple of it."""

import math
from typing import NamedTuple


class Cost(NamedTuple):
    steps: float
    seconds: float


FAILED = Cost(math.inf, math.inf)


def show(*cells):
    print(f"{cells[0]:<38}" + "".join(f"{cell:>23}" for cell in cells[1:]), flush=True)


def heading(title, peers, units="steps, time"):
    print(f"\n{title}")
    show("", f"fvac: {units}", *peers)


def row(label, ours, peers):
    """A dash is a peer that failed. None stands for one that was not run, or for no steps."""
    time = f"{ours.seconds:.3g} s" if ours.seconds >= 1 else f"{1e3 * ours.seconds:.3g} ms"
    own = time if ours.steps is None else f"{ours.steps:,.0f}, {time}"
    show(label, own, *(_multiples(peer, ours) for peer in peers))


def _multiples(peer, ours):
    if peer is None or peer == FAILED:
        return "-" if peer else ""
    ratios = (theirs / own for theirs, own in zip(peer, ours, strict=True) if own)
    return ", ".join(f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2g}x" for ratio in ratios)
