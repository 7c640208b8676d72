"""One repetition: some of the chains, carried on under frozen targets, in any thread or process.

Engines number the cells as they meet them. So an order names the run's cells by observations, and
a report names the new ones in the same way.
"""

from copy import copy
from typing import NamedTuple

import numpy as np

from fvac.copying.audit import Audit
from fvac.engine.engine import Engine, SavedSlot
from fvac.estimation.ensemble.excursions import Excursions, Rules, run_excursions
from fvac.estimation.job import Job
from fvac.estimation.nodes import FIRST_CELL, NODE, UNLISTED
from fvac.observations import Observation


class Order(NamedTuple):
    job: Job
    seed: tuple[int, ...]
    rules: Rules  # its limits count from 0
    width: int  # the number of chains,
    chains: list[SavedSlot]  # which start afresh if they are not given
    observations: list[Observation]  # one from each cell known, in the run's order
    listing: bool = True  # whether to list further cells
    transitions_expected: int = 0
    audit: Audit | None = None


class Report(NamedTuple):
    steps: int
    episodes: int
    excursions: Excursions  # its nodes are the run's, followed by those of the cells `found`
    found: list[Observation]
    chains: list[SavedSlot]
    truncated: list[SavedSlot]  # the first particle that was cut off, if any was
    audit: Audit | None
    drew_elsewhere: bool  # whether the model used a generator that cannot be steered


def repeat(order: Order) -> Report:
    """The result depends on the order alone, not on what the engine has done before."""
    with order.job.engine(order.observations) as (engine, numbers):
        steps, episodes = engine.steps, engine.episodes
        engine.reseed(order.seed)
        engine.audit = copy(order.audit)
        engine.cells.limit = np.inf if order.listing else 0
        chains = _load_chains(engine, order)

        own_nodes = np.r_[np.arange(FIRST_CELL), numbers + FIRST_CELL]  # for each of the run's
        rules = order.rules
        nodes = np.full(FIRST_CELL + len(engine.cells) + 1, rules.nodes[UNLISTED], NODE)
        nodes[own_nodes[: len(rules.nodes)]] = rules.nodes
        rules = rules._replace(
            nodes=nodes, soft_limit=steps + rules.soft_limit, hard_limit=steps + rules.hard_limit
        )
        generators = order.job.other_generators()
        excursions = run_excursions(
            engine, order.width, rules, order.transitions_expected, order.job.stop_if_cancelled
        )

        met = np.c_[excursions.transitions["source"], excursions.transitions["target"]].ravel()
        run_nodes, new = _run_nodes(own_nodes, met if order.listing else met[:0], len(engine.cells))
        return Report(
            steps=engine.steps - steps,
            episodes=engine.episodes - episodes,
            excursions=renumbered(excursions, run_nodes),
            found=[engine.cells.observations[node - FIRST_CELL] for node in new.tolist()],
            chains=engine.save(chains),
            truncated=engine.save(excursions.truncated[:1].tolist()),
            audit=engine.audit,
            drew_elsewhere=order.job.other_generators() != generators,
        )


def renumbered(excursions: Excursions, nodes: np.ndarray) -> Excursions:
    """The same, with `nodes[n]` in the place of each node n."""
    transitions, times = excursions.transitions.copy(), excursions.times.copy()
    for entries in (transitions, times):
        entries["source"] = nodes[entries["source"]]
        entries["target"] = nodes[entries["target"]]
    return excursions._replace(
        transitions=transitions,
        times=times,
        chain_nodes=nodes[excursions.chain_nodes],
        truncated_nodes=nodes[excursions.truncated_nodes],
    )


def _load_chains(engine: Engine, order: Order) -> list[int]:
    """A chain that has not started is marked as ended, so that its first step is a reset."""
    slots = list(range(order.width))
    engine.reserve(order.width)
    if order.chains:
        engine.load(slots, order.chains)
        engine.records["cell"][slots] = list(map(engine.cells.number, engine.observations(slots)))
    else:
        engine.records["terminated"][slots] = True
    return slots


def _run_nodes(own_nodes: np.ndarray, met: np.ndarray, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """The report's node for each of the engine's, and the engine's new nodes in the order met."""
    nodes = np.full(FIRST_CELL + cells, -1)
    nodes[own_nodes] = np.arange(len(own_nodes))
    new, first = np.unique(met[nodes[met] < 0], return_index=True)
    new = new[np.argsort(first)]
    nodes[new] = len(own_nodes) + np.arange(len(new))
    return np.where(nodes < 0, UNLISTED, nodes), new
