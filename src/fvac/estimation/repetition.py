"""One repetition: some of the chains, carried on under a frozen guide, in any thread or process."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import chain
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from fvac.copying.audit import Audit
from fvac.engine.engine import Engine
from fvac.models.problem import Problem
from fvac.particles.edges import FIRST_CELL, UNLISTED
from fvac.particles.nested import NODE, Rules, run_nested
from fvac.partitions.cells import Cells

Saved = dict[str, Any]  # slots, as `Engine.save` gives them


@dataclass
class Job:
    """What is simulated and measured. It keeps idle compiled engines, for their memos."""

    problem: Problem
    measure: int
    event: Callable[[Any], Any] | None
    policy: Any
    cell: Callable[[Any], Any] | None
    cancelled: Event = field(default_factory=Event)
    threads_help: bool = field(default=False, init=False)  # by the last repetition in this process
    _idle: list[tuple[Engine, list[int]]] = field(default_factory=list, init=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, (self.problem, self.measure, self.event, self.policy, self.cell)

    def with_cell(self, cell: Callable[[Any], Any]) -> "Job":
        return replace(self, cell=cell)

    def new_engine(self, seed: Any) -> Engine:
        cells = Cells(self.cell)
        return Engine(self.problem, seed, cells=cells, event=self.event, policy=self.policy)

    @contextmanager
    def engine(self, observations: list[Any]) -> Iterator[tuple[Engine, np.ndarray]]:
        """An engine, and its own number for each of the cells that these observations are in."""
        try:
            engine, numbers = self._idle.pop()
        except IndexError:
            engine, numbers = self.new_engine(0), []
        engine.cells.limit = np.inf
        numbers += map(engine.cells.number, observations[len(numbers) :])
        steps, python_steps = engine.steps, engine.python_steps
        yield engine, np.array(numbers, int)
        self.threads_help = 10 * (engine.python_steps - python_steps) < engine.steps - steps
        if engine.compiled:
            self._idle.append((engine, numbers))

    def check(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError


class Order(NamedTuple):
    job: Job
    seed: tuple[int, ...]
    width: int  # the number of chains,
    chains: Saved | None  # which start afresh if they are not given
    observations: list[Any]  # one from each cell known, in the run's order
    discovering: bool  # whether to list further cells
    rules: Rules  # its limits count from 0
    edges_expected: int
    audit: Audit | None = None


class Report(NamedTuple):
    """Its nodes are the run's, followed by those of the cells `found`."""

    steps: int
    totals: np.ndarray
    edges: np.ndarray
    longest: int
    chains: Saved
    chain_nodes: np.ndarray
    stranded: Saved | None  # the oldest particle that was cut off, whose node is listed first
    stranded_nodes: np.ndarray
    stranded_weights: np.ndarray
    found: list[Any]
    examples: list[tuple[Any, float]]
    audit: Audit | None


def repeat(order: Order) -> Report:
    """The result depends on the order alone, not on what the engine has done before."""
    with order.job.engine(order.observations) as (engine, numbers):
        began, count, rules = engine.steps, order.width, order.rules
        engine.reseed(order.seed)
        engine.audit = copy(order.audit)
        engine.cells.limit = np.inf if order.discovering else 0
        _load(engine, count, order.chains)
        known = np.r_[np.arange(FIRST_CELL), numbers + FIRST_CELL]
        nodes = np.full(FIRST_CELL + len(engine.cells) + 1, rules.nodes[UNLISTED], NODE)
        nodes[known[: len(rules.nodes)]] = rules.nodes
        rules = rules._replace(nodes=nodes, soft=began + rules.soft, hard=began + rules.hard)
        result = run_nested(engine, count, rules, order.edges_expected, order.job.check)

        edges = result.edges
        met = np.c_[edges["source"], edges["target"]].ravel()
        shared, new = _shared_nodes(known, met, len(engine.cells), order.discovering)
        edges["source"], edges["target"] = shared[edges["source"]], shared[edges["target"]]
        return Report(
            engine.steps - began,
            result.totals,
            edges,
            result.longest,
            engine.save(list(range(count))),
            shared[result.chain_nodes],
            engine.save(result.stranded[:1].tolist()) if len(result.stranded) else None,
            shared[result.stranded_nodes],
            result.stranded_weights,
            [engine.cells.observations[node - FIRST_CELL] for node in new.tolist()],
            result.examples,
            engine.audit,
        )


def picked(saved: Saved, slots: Sequence[int]) -> Saved:
    return {
        name: [column[slot] for slot in slots] if isinstance(column, list) else column[slots]
        for name, column in saved.items()
    }


def joined(parts: list[Saved]) -> Saved:
    columns = {name: [part[name] for part in parts] for name in parts[0]}
    return {
        name: list(chain(*column)) if isinstance(column[0], list) else np.concatenate(column)
        for name, column in columns.items()
    }


def _load(engine: Engine, count: int, chains: Saved | None) -> None:
    """A chain that has not started is marked as ended, so that its first step is a reset."""
    slots = list(range(count))
    engine.reserve(count)
    if chains is None:
        engine.slots["terminated"][slots] = True
    else:
        engine.load(slots, chains)
        engine.slots["cell"][slots] = list(map(engine.cells.number, engine.observations(slots)))


def _shared_nodes(
    known: np.ndarray, met: np.ndarray, cells: int, discovering: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The report's node for each of the engine's, and the engine's new nodes in the order met."""
    shared = np.full(FIRST_CELL + cells, -1)
    shared[known] = np.arange(len(known))
    new, first = np.unique(met[(shared[met] < 0) & discovering], return_index=True)
    new = new[np.argsort(first)]
    shared[new] = len(known) + np.arange(len(new))
    return np.where(shared < 0, UNLISTED, shared), new
