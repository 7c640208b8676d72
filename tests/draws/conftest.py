import numpy as np
import pytest

from fvac.engine.machine import execute_all, order_script


@pytest.fixture(scope="session")
def scripted():
    def run(engine, tails, *, reset=False, action=0):
        """One step or reset of slot 0 under a script, and a copy of its record."""
        engine.reserve(1)
        machine = engine.machine
        machine.records["is_reset"][0] = reset
        machine.actions[0] = action
        machine.scripts[5, : len(tails)] = tails
        order_script(machine, 0, 5, len(tails))
        with engine.blaming_draws():
            execute_all(machine, np.zeros(1, np.int64))
        return machine.records[0].copy()

    return run
