"""The engine as compiled drivers see it: `advance` and `copy` on slots.

A driver is compiled once, for every simulator. It calls a compiled simulator by its address, and
calls back into Python to step any other, or to label an observation that it has not met before.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fvac.engine.memo import Memo, recall, remember
from fvac.errors import FvacError
from fvac.jit import hot, inline, kernel
from fvac.jit.native import GENERATOR, borrowed, call_compiled, call_python, load, store
from fvac.models.problem import BAD_DURATION, BAD_REWARD

UNLABELLED = -2  # the cell of a slot whose key the memo lacks


class Machine(NamedTuple):
    """Drivers use the first three fields; the functions below use the rest."""

    slots: np.ndarray  # one SLOT record for each slot
    choices: np.ndarray  # (slots, actions): the policy's probabilities, 0 where not allowed
    steps: np.ndarray  # one item: the steps and resets so far
    rows: np.ndarray  # a compiled simulator's states
    keys: np.ndarray  # what decides their labels ends each row: `rows`, or a projector's cells
    pending: np.ndarray  # the slots that Python is asked about
    memo: Memo
    parameters: np.ndarray
    origin: np.ndarray  # a compiled simulator's fixed start
    terms: np.ndarray  # those of a `Projection`,
    bounds: np.ndarray  # and its bounds
    asking: bool  # whether Python has a part in every step, whatever the memo holds
    survival: float  # an episode goes on with this probability for each unit of time
    generator: int  # addresses, of objects that the Engine keeps alive
    stepper: int  # 0 if the simulator is not compiled
    projector: int  # 0 if the keys are the rows
    on_pending: int
    on_copy: int


@kernel
def lend_generator(rng: np.random.Generator, address: int) -> None:
    """Unbox a generator once, since doing so costs 10 µs at each entry to a kernel."""
    store(address, GENERATOR, borrowed(rng))


@inline
def generator(machine: Machine) -> Any:
    """The engine's `numpy.random.Generator`."""
    return load(machine.generator, GENERATOR)


@inline
def uniform_index(machine: Machine, count: int) -> int:
    return int(generator(machine).random() * count)


@inline
def draw(machine: Machine, probabilities: np.ndarray, row: int) -> int:
    """An action from one row of a table, such as `machine.choices`. A lone action costs no draw."""
    if probabilities.shape[1] == 1:
        return 0
    point, chosen = generator(machine).random(), 0
    for action in range(probabilities.shape[1]):  # no early exit, which would be mispredicted
        probability = probabilities[row, action]
        chosen += (action - chosen) * ((point >= 0) & (probability > 0))
        point -= probability
    return chosen


@inline
def advance(machine: Machine, batch: np.ndarray) -> None:
    """Step each slot in `batch` by its `action`, which may be RESET, and update its record."""
    machine.steps[0] += len(batch)
    slots, rows, keys, choices = machine.slots, machine.rows, machine.keys, machine.choices
    if machine.stepper:
        arguments = batch, slots, rows, generator(machine), machine.parameters, machine.origin
        call_compiled(machine.stepper, arguments)
    if machine.projector:
        call_compiled(machine.projector, (batch, rows, keys, machine.terms, machine.bounds))
    waiting = news = 0
    for slot in batch:
        new = machine.stepper != 0 and not recall(machine.memo, keys, slots, choices, slot)
        if new:
            slots[slot].cell, news = UNLABELLED, 1
        if new | machine.asking:
            machine.pending[waiting] = slot
            waiting += 1
    if waiting:
        call_python(machine.on_pending, waiting, news)
        for index in range(waiting * news):
            remember(machine.memo, keys, slots, choices, machine.pending[index])
    for slot in batch:
        record = slots[np.uint64(slot)]
        if not abs(record.reward) + abs(record.tally) < math.inf:
            raise FvacError(BAD_REWARD)
        if not 0 <= record.duration < math.inf:
            raise FvacError(BAD_DURATION)
        if machine.survival < 1 and generator(machine).random() > machine.survival**record.duration:
            record.terminated = True


@inline
def copy(machine: Machine, source: int, target: int) -> None:
    """Give `target` the state and record of `source`. From then on they are independent."""
    machine.slots[target] = machine.slots[source]
    for word in range(machine.rows.shape[1]):
        machine.rows[target, word] = machine.rows[source, word]
    for action in range(machine.choices.shape[1]):
        machine.choices[target, action] = machine.choices[source, action]
    if not machine.stepper and source != target:
        call_python(machine.on_copy, source, target)


@hot
def copy_all(machine: Machine, sources: np.ndarray, targets: np.ndarray) -> None:
    for index in range(len(sources)):
        copy(machine, sources[index], targets[index])


@hot
def advance_all(machine: Machine, batch: np.ndarray) -> None:
    advance(machine, batch)
