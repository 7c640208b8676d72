"""The paper's experiments, as comparisons."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass

from fvac.errors import require_count
from fvac.experiments.compare import compare
from fvac.experiments.comparison import Comparison
from fvac.learning.train import new_task
from fvac.paper.actor_critic import FlemingViotActorCritic
from fvac.problems.maze import Maze, maze_4x5, maze_6x8
from fvac.runs.executors import core_count, local_processes


@dataclass(frozen=True)
class Reproduction:
    maze: Maze
    visits: dict[int, float]  # the shares of the first replication's first exploration
    absorption_set: list[int]
    comparison: Comparison

    def as_data(self) -> dict[str, object]:
        first = {"visits": self.visits, "absorption_set": self.absorption_set}
        return {"wind": self.maze.wind, **first, **self.comparison.as_data()}


def reproduce(
    replications: int, seed: int, workers: int | None, progress: Callable[[int, int], None]
) -> list[Reproduction]:
    """Algorithm 1 for 150 iterations on both mazes, and TDAC with the same steps."""
    require_count("replications", replications)
    seeds = range(seed, seed + replications)

    def on(maze: Maze, before: int, executor: Executor | None) -> Reproduction:
        learner = FlemingViotActorCritic(new_task(maze, None, seed))
        places, shares = learner.engine.cells.observations, learner.first_visits
        comparison = compare(
            maze,
            ["paper", "tdac"],
            seeds,
            workers=1,
            executor=executor,
            progress=lambda done, total: progress(before * total + done, 2 * total),
        )
        return Reproduction(
            maze,
            dict(zip(places, (shares / shares.sum()).tolist(), strict=False)),
            sorted(place for n, place in enumerate(places) if learner.system.inside[n]),
            comparison,
        )

    cores = min(core_count(workers), replications)
    with local_processes(cores) if cores > 1 else nullcontext() as pool:  # JAX loads once in each
        return [on(maze_4x5(), 0, pool), on(maze_6x8(), 1, pool)]
