import gc
import signal
import subprocess
import sys

import pytest
from hypothesis import settings

# A shell's background jobs ignore Ctrl-C, and the tests of it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def run_fvac(tmp_path):
    """The command line in a new process, in an empty folder."""

    def run(*words):
        command = [sys.executable, "-m", "fvac", *map(str, words)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def call_fvac(tmp_path, monkeypatch, capsys):
    """The command line in this process: its exit code or error message, and its output."""
    from fvac.cli import main

    def call(*words):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["fvac", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        gc.unfreeze()
        return stop.value.code, capsys.readouterr().out

    return call
