"""Compiled code on disk is used again, but never once what it was made from has changed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fvac
from fvac.jit.cache import imported_modules


def python(folder, *words, **variables):
    """Bytecode is not kept: Python would miss an edit that keeps a file's size and second."""
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **variables}
    done = subprocess.run(
        [sys.executable, *words], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


KERNEL = """
from fvac.jit import kernel
from fvac.relay import FACTOR


@kernel
def scaled(number):
    return FACTOR * number
"""
CALL = "from fvac.scaling import scaled as f; print(f(1), sum(f.stats.cache_hits.values()))"


def test_a_constant_that_changes_in_another_module(tmp_path):
    """It comes through a third module, and neither of the two has any compiled code."""
    package = tmp_path / "fvac"
    shutil.copytree(Path(fvac.__file__).parent, package, ignore=shutil.ignore_patterns("*cache*_"))
    (package / "scaling.py").write_text(KERNEL)
    (package / "relay.py").write_text("from fvac.constants import (\n    FACTOR,\n)\n")
    answers = []
    for factor in (2, 2, 3):
        (package / "constants.py").write_text(f"FACTOR = {factor}\n")
        answers.append(python(tmp_path, "-c", CALL, NUMBA_CACHE_DIR=str(tmp_path / "cache")))
    assert answers == [["2", "0"], ["2", "1"], ["3", "0"]]


NAMED = """
import collections, sys, numba, fvac
from fvac.engine.engine import Engine

State = collections.namedtuple("State", sys.argv[1])
step = numba.njit(lambda s, action, rng: fvac.outcome(State(a=s.a + 1, b=s.b + 10)))
engine = Engine(fvac.Simulator(State(a=0, b=0), step), 0)
engine.reserve(1)
engine.reset([0])
for _ in range(3):
    engine.advance([0], 0)
(state,) = engine.observations([0])
print(state.a, state.b)
"""


def test_a_named_tuple_whose_fields_change(tmp_path):
    (tmp_path / "model.py").write_text(NAMED)
    for fields in ("a b", "b a"):
        assert python(tmp_path, "model.py", fields) == ["3", "30"]


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("fvac.estimation.ensemble.excursions", "fvac.estimation.nodes"),
        ("fvac.estimation.ensemble.excursions", "fvac.models.step"),
        ("fvac.learning.tabular.sampler", "fvac.arrays"),
    ],
)
def test_a_driver_is_watched_through_all_that_it_imports(module, source):
    __import__(module)
    assert source in imported_modules(module)
