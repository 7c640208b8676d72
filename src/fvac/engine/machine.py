"""The engine as compiled drivers see it: give slots their orders, `execute` them, and `copy`.

A driver is compiled once, for every simulator. It calls a compiled simulator by its address, and
calls back into Python to step any other, or to label an observation that it has not met before.
"""

from typing import NamedTuple

import numpy as np

from fvac.engine.memo import Memo, new_memo, recall, remember
from fvac.engine.record import MAX_DRAWS, SCRIPTS
from fvac.jit import hot, inline, kernel
from fvac.jit.native import GENERATOR, borrowed, call_compiled, call_python, load, store
from fvac.models.step import require_finite
from fvac.partitions.projection import TERM

UNLABELLED = -2  # the cell of a slot whose key the memo lacks
_ROUNDING = 1e-6  # by which a time that was steered to almost nothing may come out below it


class Compiled(NamedTuple):
    """What a compiled simulator adds. The defaults stand for any other."""

    stepper: int = 0  # the address of the loop that steps a batch
    rows: np.ndarray = np.zeros((0, 0), np.int64)  # the slots' states
    parameters: np.ndarray = np.zeros(0)
    origin: np.ndarray = np.zeros(0, np.int64)  # a fixed start state
    cursor: int = 0  # the address of the one that its draws follow
    memo: Memo = new_memo(0, 0)
    keys: np.ndarray = np.zeros((0, 0), np.int64)  # the memo's: the rows, or a projector's cells
    projector: int = 0  # the address of the loop that bins a batch by a `Projection`,
    terms: np.ndarray = np.zeros(0, TERM)  # and that projection's arrays
    bounds: np.ndarray = np.zeros((0, 0), np.int64)
    always_asks: bool = True  # whether Python has a part in every step, whatever the memo holds


class Machine(NamedTuple):
    """Drivers read the first three fields and write `scripts`; the functions below use the rest."""

    records: np.ndarray  # of RECORD, by slot
    action_probabilities: np.ndarray  # by slot: the policy's, and 0 where one is not allowed
    steps: np.ndarray  # one item: the steps and resets so far
    scripts: np.ndarray  # rows of signed tail probabilities (`draws/tails.py`), not tied to slots
    episodes: np.ndarray  # one item: those that the simulator has ended
    actions: np.ndarray  # by slot: the one to take, or last taken
    pending: np.ndarray  # the slots that Python is asked about
    discount: float  # an episode goes on with this probability for each unit of time
    generator: int  # addresses, of objects that the Engine keeps alive
    on_pending: int
    on_copy: int
    compiled: Compiled


@kernel
def lend_generator(rng: np.random.Generator, address: int) -> None:
    """Unbox a generator once, since doing so costs 10 µs at each entry to a kernel."""
    store(address, GENERATOR, borrowed(rng))


@inline
def generator(machine: Machine) -> np.random.Generator:
    return load(machine.generator, GENERATOR)


@inline
def uniform_index(machine: Machine, count: int) -> int:
    return int(generator(machine).random() * count)


@inline
def draw_action(machine: Machine, probabilities: np.ndarray, row: int) -> int:
    """An action from one row of a table. A lone action costs no draw."""
    if probabilities.shape[1] == 1:
        return 0
    point = generator(machine).random()
    chosen = 0
    for action in range(probabilities.shape[1]):  # no early exit, which would be mispredicted
        probability = probabilities[row, action]
        chosen += (action - chosen) * ((point >= 0) & (probability > 0))
        point -= probability
    return chosen


@inline
def order_step(machine: Machine, slot: int, action: int) -> None:
    machine.records[slot].is_reset = False
    machine.records[slot].script_length = 0
    machine.actions[slot, 0] = action


@inline
def order_reset(machine: Machine, slot: int) -> None:
    machine.records[slot].is_reset = True
    machine.records[slot].script_length = 0


@inline
def order_script(machine: Machine, slot: int, row: int, length: int) -> None:
    """After `order_step` or `order_reset`: its first `length` draws follow `scripts[row]`."""
    if not (0 <= row < SCRIPTS and 0 <= length <= MAX_DRAWS):
        raise IndexError("A script's row or length is out of range.")
    record = machine.records[slot]
    record["script_row"] = row
    record["script_length"] = length


@inline
def execute(machine: Machine, batch: np.ndarray) -> None:
    """Carry out the orders of the slots in `batch`, and update their records."""
    machine.steps[0] += len(batch)
    records, compiled = machine.records, machine.compiled
    if compiled.stepper:
        states = batch, records, machine.actions, compiled.rows
        draws = generator(machine), compiled.cursor, machine.scripts
        constants = compiled.parameters, compiled.origin
        call_compiled(compiled.stepper, states + draws + constants)
    if compiled.projector:
        arguments = batch, compiled.rows, compiled.keys, compiled.terms, compiled.bounds
        call_compiled(compiled.projector, arguments)
    _ask_python(machine, batch)
    for slot in batch:
        record = records[np.uint64(slot)]
        if record.script_length and -_ROUNDING < record.duration < 0:
            record.duration = 0.0
        require_finite(record)
        if record.terminated or record.truncated:
            machine.episodes[0] += 1
        if machine.discount < 1 and generator(machine).random() > machine.discount**record.duration:
            record.terminated = True


@inline
def _ask_python(machine: Machine, batch: np.ndarray) -> None:
    """For the labels that the memo lacks or, if the simulator is not compiled, for everything."""
    records, probabilities = machine.records, machine.action_probabilities
    compiled = machine.compiled
    memo, keys = compiled.memo, compiled.keys
    pending = unlabelled = 0
    for slot in batch:
        is_new = compiled.stepper != 0 and not recall(memo, keys, records, probabilities, slot)
        if is_new:
            records[slot].cell = UNLABELLED
            unlabelled += 1
        if is_new or compiled.always_asks:
            machine.pending[pending] = slot
            pending += 1
    if pending:
        call_python(machine.on_pending, pending, unlabelled)
    if unlabelled:
        for index in range(pending):
            remember(memo, keys, records, probabilities, machine.pending[index])


@inline
def copy(machine: Machine, source: int, target: int) -> None:
    """Give `target` the state and record of `source`. From then on they are independent."""
    rows, probabilities = machine.compiled.rows, machine.action_probabilities
    machine.records[target] = machine.records[source]
    for word in range(rows.shape[1]):
        rows[target, word] = rows[source, word]
    for action in range(probabilities.shape[1]):
        probabilities[target, action] = probabilities[source, action]
    if not machine.compiled.stepper and source != target:
        call_python(machine.on_copy, source, target)


@hot
def copy_all(machine: Machine, sources: np.ndarray, targets: np.ndarray) -> None:
    for index in range(len(sources)):
        copy(machine, sources[index], targets[index])


@hot
def execute_all(machine: Machine, batch: np.ndarray) -> None:
    execute(machine, batch)
