import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import fvac
from fvac.runs import releases


def same(first, second):
    observations = first.observations
    return (first.steps, first.history) == (second.steps, second.history) and np.array_equal(
        first.policy.preferences(observations), second.policy.preferences(observations)
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def interrupt_at(iteration):
    return lambda row, _: row["iteration"] == iteration and signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    ("problem", "method", "steps"),
    [
        (lambda: "maze-6x8", "fvac", 3000),
        (lambda: fvac.problem("routing").interpreted(), "fvac", 3000),
        (lambda: "FrozenLake-v1", "fvac", 3000),
        (lambda: "maze-6x8", "paper", 20_000),
        (lambda: "admission", "fvrl", 400_000),
    ],
)
def test_ctrl_c_saves_and_the_run_goes_on_alike(tmp_path, problem, method, steps):
    whole = fvac.train(problem(), steps, method=method)
    options = {"method": method, "out": tmp_path, "resume": True}
    with pytest.raises(KeyboardInterrupt):
        fvac.train(problem(), steps, callback=interrupt_at(len(whole.history) // 2), **options)
    assert not json.loads((tmp_path / "result.json").read_text())["finished"]
    rest = []
    resumed = fvac.train(problem(), steps, callback=lambda row, _: rest.append(row), **options)
    assert same(resumed, whole)
    assert 0 < len(rest) < len(whole.history)
    assert same(fvac.train(problem(), steps, **options), whole)


@pytest.mark.parametrize("method", ["fvac", "paper"])
def test_a_finished_run_takes_a_larger_budget(tmp_path, method):
    short = fvac.train("routing", 5000, method=method, out=tmp_path)
    longer = fvac.train("routing", 9000, method=method, out=tmp_path, resume=True)
    assert longer.history[: len(short.history)] == short.history
    assert 8990 < longer.steps <= 9000


# Each line of input forks a run that saves after every iteration, and says when it has done one.
KILLED = """
import os, sys, time, fvac
from fvac.runs import loop
loop._LEAST_GAP = loop._GAP_PER_COST = 0
fvac.train("routing", 3000, out=sys.argv[1] + "-warm")
while sys.stdin.readline():
    if (child := os.fork()) == 0:
        announcements = iter([os.getpid()])
        announce = lambda *_: [print(number, flush=True) for number in announcements]
        fvac.train("routing", 30_000, out=sys.argv[1], resume=True, callback=announce)
        announce()
        time.sleep(60)
    os.waitpid(child, 0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forking spares 20 start-ups")
def test_twenty_kills_at_random_moments_change_nothing(tmp_path):
    whole, folder, seen = fvac.train("routing", 30_000), tmp_path / "run", set()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", KILLED, folder], **pipes) as parent:
        for delay in np.random.default_rng(0).uniform(0, 0.04, 20):
            parent.stdin.write("\n")
            child = int(parent.stdout.readline())
            time.sleep(delay)
            os.kill(child, signal.SIGKILL)
            seen.update(path.stat().st_size for path in folder.glob("history.csv"))
    assert len(seen) > 2
    assert same(fvac.train("routing", 30_000, out=folder, resume=True), whole)


@pytest.fixture
def finished(tmp_path):
    fvac.train("maze-4x5", 500, out=tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"resume": False}, "never overwritten"),
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"steps": 100}, "steps was 500"),
        ({"cell": lambda place: place // 2}, "cell was None"),
        ({"problem": fvac.problem("maze-4x5", wind=0.1)}, "problem was"),
    ],
)
def test_other_settings_are_refused_and_nothing_changes(finished, changes, cause):
    before = contents(finished)
    with pytest.raises(fvac.FvacError, match=cause):
        fvac.train(**{"problem": "maze-4x5", "steps": 500, "resume": True, **changes}, out=finished)
    assert contents(finished) == before


def test_a_changed_constant_is_another_problem(tmp_path):
    def problem(prize):
        return fvac.Simulator(0, lambda state, action, rng: fvac.outcome(0, prize * action), 2)

    fvac.train(problem(1), 50, out=tmp_path)
    fvac.train(problem(1), 60, out=tmp_path, resume=True)
    with pytest.raises(fvac.FvacError, match="problem was"):
        fvac.train(problem(2), 60, out=tmp_path, resume=True)


@pytest.mark.parametrize("name", ["run.json", "checkpoint.bin"])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data.replace(b'"format": 1', b'"format": 99', 1), "newer format"),
    ],
)
def test_an_unreadable_file_is_named_and_nothing_changes(finished, name, damage, cause):
    (finished / name).write_bytes(damage((finished / name).read_bytes()))
    before = contents(finished)
    with pytest.raises(fvac.FvacError, match=f"{name}.*{cause}"):
        fvac.train("maze-4x5", 500, out=finished, resume=True)
    assert contents(finished) == before


def test_a_full_disk_loses_nothing(finished, monkeypatch):
    before, writes = contents(finished), []

    def fsync(descriptor):
        writes.append(descriptor)
        if len(writes) > 1:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(fvac.FvacError, match="No space left"):
            fvac.train("maze-4x5", 900, out=finished, resume=True)
    after = contents(finished)
    assert [path.name for path in after if after[path] != before[path]] == ["run.json"]
    assert fvac.train("maze-4x5", 900, out=finished, resume=True).steps > 500


def test_another_release_keeps_the_files_and_repeats_the_run(finished, monkeypatch):
    policy = (finished / "policy.npz").read_bytes()
    monkeypatch.setattr(releases, "code_stamp", lambda: "another")
    resumed = fvac.train("maze-4x5", 500, out=finished, resume=True)
    assert same(resumed, fvac.train("maze-4x5", 500))
    assert [path.read_bytes() for path in finished.glob("earlier-*/policy.npz")] == [policy]


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(fvac.FvacError, match="other files"):
        fvac.train("maze-4x5", 100, out=tmp_path, resume=True)
    assert list(contents(tmp_path)) == [Path(tmp_path, "thesis.tex")]


@pytest.mark.parametrize("kind", ["train", "estimate", "compare"])
def test_a_folder_of_the_first_release_is_kept_whole_and_its_run_repeated(
    call_fvac, tmp_path, kind
):
    sample = Path(__file__).parent / "samples" / "1" / kind
    folder = Path(shutil.copytree(sample, tmp_path / "run"))
    command = json.loads((folder / "run.json").read_text())["command"].split()[1:]
    assert "steps was" in call_fvac(*command, "--steps", 10, "--out", folder, "--resume")[0]
    assert call_fvac(*command, "--out", folder, "--resume")[0] == 0
    kept = {path.name: content for path, content in contents(folder / "earlier-1").items()}
    assert kept == {path.name: content for path, content in contents(sample).items()}
    assert json.loads((folder / "result.json").read_text())["finished"]


def test_each_earlier_release_keeps_a_subfolder_of_its_own(finished, monkeypatch):
    for stamp in "ABA":
        monkeypatch.setattr(releases, "code_stamp", lambda stamp=stamp: stamp)
        fvac.train("maze-4x5", 500, out=finished, resume=True)
    assert len(list(finished.glob("earlier-*/policy.npz"))) == 3


def test_another_discount_is_another_evaluation(tmp_path):
    fvac.evaluate("maze-4x5", "uniform", 2000, discount=0.9, out=tmp_path)
    with pytest.raises(fvac.FvacError, match=r"discount was 0\.9"):
        fvac.evaluate("maze-4x5", "uniform", 4000, discount=0.5, out=tmp_path, resume=True)
