"""The paper's windy maze."""

from collections.abc import Callable
from importlib.resources import files
from os import PathLike
from pathlib import Path

import numpy as np

from fvac.errors import FvacError, require_count, require_probability
from fvac.files import read_text
from fvac.jit import hot
from fvac.models.rates import RateModel, Transition, transition
from fvac.observations import Action, Observation
from fvac.problems.layouts import MAX_SIDE, can_finish, parse_layout

UP, RIGHT, DOWN, LEFT = range(4)
_WIND, _ROWS, _COLUMNS, _START, _FINISH, _GRID = range(6)  # where each is in the parameters
_MAX_FILE_BYTES = 8 * MAX_SIDE**2  # room for separators, and for two bytes a character
_MAX_LAYOUTS = 1000  # a random maze gives up after drawing this many,
_MAX_CELLS_DRAWN = 20_000_000  # or this many cells in all, which takes seconds


class Maze(RateModel):
    """Reach F from S against gusts that blow to the left. Entering F pays 1, then leads to S.

    The observation is row * columns + column, and `grid` is an array of the characters S F # and .
    """

    def __init__(self, grid: np.ndarray, wind: float, name: str) -> None:
        require_probability("wind", wind)
        self.grid = grid
        self.wind = wind
        start, finish = (int(np.argmax(grid == mark)) for mark in "SF")
        parameters = np.concatenate([[wind, *grid.shape, start, finish], (grid != "#").ravel()])
        super().__init__(
            start, _moves, actions=4, states=grid.size, parameters=parameters, name=name
        )

    def picture(self, policy: Callable[[Observation], Action]) -> str:
        marks = self.grid.copy()
        for place in np.flatnonzero(np.isin(self.grid, [".", "S"])).tolist():
            marks.flat[place] = "↑→↓←"[policy(place)]
        before = np.where(self.grid == "S", "S", " ")
        return "\n".join("".join(row) for row in np.char.add(before, marks))


@hot
def _free(row: int, column: int, parameters: np.ndarray) -> bool:
    rows, columns = int(parameters[_ROWS]), int(parameters[_COLUMNS])
    inside = 0 <= row < rows and 0 <= column < columns
    return inside and parameters[_GRID + row * columns + column] > 0


@hot
def _moves(place: int, action: int, parameters: np.ndarray) -> tuple[Transition, ...]:
    wind = parameters[_WIND]
    columns = int(parameters[_COLUMNS])
    start, finish = int(parameters[_START]), int(parameters[_FINISH])
    row = place // columns + (action == DOWN) - (action == UP)
    column = place % columns + (action == RIGHT) - (action == LEFT)
    calm = row * columns + column if _free(row, column, parameters) else place
    if action == RIGHT:
        blown = place
    elif action != LEFT and _free(row, column - 1, parameters):
        blown = row * columns + column - 1
    else:
        blown = calm
    if place == finish:
        calm = blown = start
    return (
        transition(1 - wind, calm, reward=calm == finish),
        transition(wind, blown, reward=blown == finish),
    )


def _shipped(size: str, wind: float) -> Maze:
    text = (files("fvac.problems") / "mazes" / f"{size}.txt").read_text(encoding="utf-8")
    return Maze(parse_layout(text, size), wind, f"maze-{size}")


def maze_4x5(wind: float = 0.8) -> Maze:
    """The paper's small windy maze."""
    return _shipped("4x5", wind)


def maze_6x8(wind: float = 0.5) -> Maze:
    """The paper's larger windy maze."""
    return _shipped("6x8", wind)


def maze_20x20(wind: float = 0.6) -> Maze:
    """A windy maze in which a uniform policy earns 4e-16 a step."""
    return _shipped("20x20", wind)


def maze_file(path: str | PathLike[str], wind: float = 0.5, encoding: str = "utf-8-sig") -> Maze:
    """A windy maze with a user's layout."""
    text = read_text(Path(path), encoding, _MAX_FILE_BYTES)
    return Maze(parse_layout(text, str(path)), wind, Path(path).stem)


def random_maze(
    rows: int = 20, columns: int = 20, wind: float = 0.6, obstacles: float = 0.3, seed: int = 0
) -> Maze:
    """A windy maze with a seeded random layout, from bottom left to top right."""
    require_count("rows", rows, 2)
    require_count("columns", columns, 2)
    require_count("seed", seed, 0)
    require_probability("obstacles", obstacles)
    if max(rows, columns) > MAX_SIDE:
        raise FvacError(f"A maze has at most {MAX_SIDE} rows and columns.")
    rng = np.random.default_rng(seed)
    for _ in range(min(_MAX_LAYOUTS, _MAX_CELLS_DRAWN // (rows * columns))):
        grid = np.where(rng.random((rows, columns)) < obstacles, "#", ".")
        grid[-1, 0] = "S"
        grid[0, -1] = "F"
        if can_finish(grid, gusts=False):
            return Maze(grid, wind, f"maze-random-{rows}x{columns}")
    raise FvacError(f"With obstacles={obstacles}, no random layout had a path from S to F.")
