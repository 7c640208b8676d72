"""What the engine keeps of each slot's last step."""

import struct

import numpy as np

from fvac.draws import cursor
from fvac.models.step import NUMBERS, Step

MAX_DRAWS = cursor.MAX_DRAWS  # in a script
SCRIPTS = 128  # that an engine holds

RECORD = np.dtype(
    [
        *list(Step.__annotations__.items())[NUMBERS],
        ("is_reset", bool),  # the operation: a reset, or else a step with the slot's action
        ("script_row", np.int16),  # its first `script_length` draws come from this script
        ("script_length", np.int16),
        ("event", bool),  # whether it holds at the observation reached,
        ("cell", np.int64),  # and that observation's cell
    ],
    align=True,
)

# From Python, `write_record(buffer, offset, *fields)` is several times quicker than NumPy.
write_record = struct.Struct("".join(RECORD[name].char for name in RECORD.names or ())).pack_into

# An action is a row of real numbers. That of a discrete action holds its number alone.
ACTION_WIDTH = 1
