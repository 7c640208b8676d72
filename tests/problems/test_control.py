import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fvac
from fvac.engine.engine import Engine
from fvac.problems.layouts import parse_layout


@pytest.mark.parametrize(
    ("name", "optimum", "uniform"),
    [
        ("maze-4x5", 1 / 27, 4.4462e-6),
        ("maze-6x8", 1 / 23, 3.5606e-6),
        ("maze-20x20", 0.0132275, 3.7066e-16),
        ("deep-sea", 0.033, -1.6667e-4),
        ("speed-queue", -1.92927e-3, -0.52271),
        ("routing", -3.78484e-10, -130.02),
    ],
)
def test_exact_values(name, optimum, uniform):
    best = fvac.solve(name)
    assert best.value == pytest.approx(optimum, rel=3e-6, abs=0)
    assert fvac.solve(name, best.policy).value == best.value
    assert fvac.solve(name, "uniform").value == pytest.approx(uniform, rel=5e-5, abs=0)


def test_the_queue_is_served_fast_from_eight_jobs_up():
    policy = fvac.solve("speed-queue").policy
    assert [policy(jobs) for jobs in range(30)] == [0] * 8 + [1] * 22


def test_steps_follow_the_table():
    maze, count = fvac.problem("maze-4x5"), 4000
    engine = Engine(maze, 0)
    engine.reserve(count)
    engine.reset(range(count))
    engine.advance(range(count), 1)
    moved = np.mean(np.array(engine.observations(range(count))) == 16)
    assert abs(moved - 0.2) < 4 * np.sqrt(0.16 / count)


@given(st.integers(2, 9), st.integers(2, 9), st.integers(0, 10**6))
def test_a_random_maze_is_seeded_and_can_be_finished(rows, columns, seed):
    first, second = (
        fvac.problem("maze-random", rows=rows, columns=columns, seed=seed) for _ in range(2)
    )
    assert (first.grid == second.grid).all()
    assert fvac.solve(first).value > 0


@given(st.sampled_from(["", " ", ",", ";", "\t"]), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_a_layout_reads_alike_however_it_is_saved(separator, newline):
    rows = ["..#F", "S..."]
    text = newline.join(["My maze", *(separator.join(row.lower()) for row in rows), ""])
    assert parse_layout(text, "maze").tolist() == [list(row) for row in rows]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("..F\n...", "needs one S"),
        ("S.F\n..", "line 2: this row has 2 cells"),
        ("S#F\n.#.", "cannot be reached"),
        ("S.F\n.x.", "line 2: 'X'"),
        ("", "needs one S"),
    ],
)
def test_a_bad_layout_is_named(tmp_path, text, cause):
    (tmp_path / "maze.txt").write_text(text)
    with pytest.raises(fvac.FvacError, match=cause):
        fvac.problem(tmp_path / "maze.txt")


def test_a_layout_file_takes_a_wind(tmp_path):
    (tmp_path / "maze.txt").write_text("S.F", encoding="utf-8-sig")
    assert fvac.solve(fvac.problem(tmp_path / "maze.txt", wind=0.75)).value == pytest.approx(1 / 9)
