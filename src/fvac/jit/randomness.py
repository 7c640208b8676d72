"""The generators behind `random` and `numpy.random` in compiled code, which are Numba's own."""

from numba import _helperlib


def compiled_positions() -> list[object]:
    """Where this thread's two are in their streams."""
    pointers = _helperlib.rnd_get_np_state_ptr(), _helperlib.rnd_get_py_state_ptr()
    return list(map(_helperlib.rnd_get_state, pointers))
