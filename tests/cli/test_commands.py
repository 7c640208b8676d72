import json
import signal
import subprocess
import sys
import time

import pytest

import fvac


def test_help_loads_nothing_heavy():
    code = "import sys, fvac.cli; print(*{'numpy', 'numba', 'jax'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_training_shows_the_optimum_and_the_arrows(call_fvac):
    code, printed = call_fvac("train", "maze-6x8", "--steps", "2e3")
    assert code == 0
    assert printed.count("0.0434783") == 2
    assert "S→" in printed


def test_a_new_process_gives_the_same_result(run_fvac):
    printed = run_fvac("train", "maze-6x8", "--method", "paper", "--seed", 4, "--json").stdout
    training = fvac.train("maze-6x8", method="paper", seed=4)
    assert json.loads(printed)["steps"] == training.steps
    assert json.loads(printed)["value"] == fvac.solve("maze-6x8", training.policy).value


def test_a_saved_policy_can_be_solved(call_fvac):
    _, trained = call_fvac("train", "routing", "--steps", 500, "--out", "run", "--json")
    _, solved = call_fvac("solve", "routing", "--policy", "run/policy.npz", "--json")
    assert json.loads(solved)["value"] == json.loads(trained)["value"]


def test_every_built_in_is_listed_and_can_be_made(call_fvac):
    listing = json.loads(call_fvac("problems", "--json")[1])
    assert listing["maze-6x8"]["parameters"] == {"wind": 0.5}
    assert [fvac.problem(name).name for name in listing] == list(listing)


def test_reproduce_writes_both_figures_and_the_numbers(call_fvac, tmp_path):
    assert call_fvac("reproduce", "--out", "paper", "--replications", 2, "--workers", 1)[0] == 0
    numbers = json.loads((tmp_path / "paper/numbers.json").read_text())
    assert [len(run["curve"]) for run in numbers["maze-6x8"]["records"]] == [150] * 4
    assert 40 in numbers["maze-6x8"]["absorption_set"]
    assert [path.read_bytes()[1:4] for path in tmp_path.glob("paper/*.png")] == [b"PNG"] * 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train maze-6x9", "Did you mean maze-6x8"),
        ("train maze-6x8 --set wind=1.5", "wind must be between 0 and 1"),
        ("train maze-6x8 --set wnd=0.5", "Its parameters are: wind"),
        ("train maze-6x8 --set wind", "NAME=VALUE"),
        ("train maze-6x8 --method paper --with particles=1", "particles must be"),
        ("train maze-6x8 --with seed=1", "--seed"),
        ("train maze-6x8 --method ppo", "Unknown method 'ppo'"),
        ("train maze-6x8 --resume", "--out"),
        ("train mm1k", "one action"),
        ("solve missing.py:model", "a file that exists"),
        ("solve maze-6x8 --policy missing.npz", "not a readable fvac policy"),
        ("compare missing.toml", "No such file"),
        ("report .", "holds no run"),
    ],
)
def test_bad_input_gets_one_message(call_fvac, words, cause):
    message, printed = call_fvac(*words.split())
    assert (cause in message, "\n" in message, printed) == (True, False, "")


MODEL = """
import numba, fvac
RATE = {}

@numba.njit
def step(state, action, rng):
    return fvac.outcome(0, reward=RATE * (1 + 1 / (1 + action)))

model = fvac.Simulator(0, step, 2)
"""


def test_a_changed_constant_changes_the_answer(run_fvac, tmp_path):
    for rate in (1, 3):
        (tmp_path / "model.py").write_text(MODEL.format(rate))
        done = run_fvac("estimate", "model.py:model", "--steps", "1e4", "--json")
        assert json.loads(done.stdout)["value"] == pytest.approx(1.75 * rate, rel=0.02)


def test_a_users_exception_is_shown_with_its_place(run_fvac, tmp_path):
    (tmp_path / "model.py").write_text(MODEL.format("1").replace("@numba.njit", "RATE = None"))
    done = run_fvac("train", "model.py:model")
    assert done.returncode
    assert "TypeError" in done.stderr
    assert "model.py" in done.stderr


@pytest.mark.parametrize(
    "call",
    [
        "train('routing', 1e12, callback=ready)",
        "train('routing', method='paper', chain_steps=10**12 if ready(1) else 0)",
        "estimate('tandem', steps=1e13, progress=ready)",
    ],
)
def test_ctrl_c_stops_a_compiled_run_promptly(call):
    warm = "fvac.train('routing', 3000, method=%r); fvac.estimate('tandem', steps=1e5)"
    code = f"""
import signal, time, fvac
signal.signal(signal.SIGINT, signal.default_int_handler)
{warm % ("paper" if "paper" in call else "fvac")}
ready = lambda *_: not print(flush=True)
try:
    fvac.{call}
except KeyboardInterrupt:
    print("stopped", flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as run:
        try:
            run.stdout.readline()
            time.sleep(1)
            began = time.perf_counter()
            run.send_signal(signal.SIGINT)
            assert "stopped\n" in iter(run.stdout.readline, "")
            assert time.perf_counter() - began < 2  # a second, and as much for a busy machine
        finally:
            run.kill()
