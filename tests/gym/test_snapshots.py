"""Snapshots and copies of arbitrary objects."""

import copy
from collections import deque
from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fvac.copying.deep import duplicate
from fvac.copying.snapshots import Walker, restore

ATOMS = st.integers(0, 9) | st.text("ab", max_size=2) | st.none()
VALUES = st.recursive(
    ATOMS | st.sets(ATOMS, max_size=3) | st.binary(max_size=3).map(bytearray),
    lambda inner: st.one_of(
        *(st.lists(inner, max_size=3).map(kind) for kind in (list, tuple, deque)),
        st.dictionaries(ATOMS, inner, max_size=3),
        inner.map(lambda value: SimpleNamespace(value=value)),
    ),
)


def spoil(value):
    if isinstance(value, SimpleNamespace):
        spoil(value.value)
        value.value, value.extra = -1, -1
    elif isinstance(value, dict):
        spoil(list(value.values()))
        value.clear()
        value[-1] = -1
    elif isinstance(value, set):
        value.add(-1)
    elif isinstance(value, list | tuple | deque | bytearray):
        for item in value:
            spoil(item)
        if not isinstance(value, tuple):
            value.append(255)


@given(VALUES)
def test_a_snapshot_undoes_any_change_again_and_again(value):
    root = [value]
    expected, snapshot = copy.deepcopy(root), Walker().walk([root], {id(root)})
    for _ in range(2):
        spoil(root)
        assert root != expected
        restore(snapshot)
        assert root == expected


@given(VALUES)
def test_a_duplicate_is_equal_and_apart(value):
    expected, twin = copy.deepcopy(value), duplicate(value)
    spoil(value)
    assert twin == expected


def test_a_duplicate_keeps_aliases_cycles_and_code():
    class Local:
        pass

    value, board = Local(), np.zeros(3)
    value.itself, value.boards, value.rule = value, [board, board], lambda: 1
    twin = duplicate(value)
    twin.boards[0][1] = 5
    assert (type(twin), twin.itself, twin.rule) == (Local, twin, value.rule)
    assert (twin.boards[1][1], board[1]) == (5, 0)


def test_a_duplicate_uses_a_state_s_own_way_to_copy():
    class Shared:
        def __deepcopy__(self, memo):
            return self

    value = {"part": [Shared()]}
    assert duplicate(value)["part"][0] is value["part"][0]
