import numpy as np
import pytest

import fvac
from fvac.engine.engine import Engine
from fvac.paper.fleming_viot import FlemingViot
from fvac.paper.renewal import Renewal


def birth_and_death(rewards):
    size = len(rewards)
    moves = np.eye(size, k=1) * 0.3 + np.eye(size, k=-1) * 0.7
    moves[0, 0], moves[-1, -1] = 0.7, 0.3
    return fvac.TabularMDP([moves], rewards)


def estimate(problem, particles, chain_steps, steps_each, seed):
    engine = Engine(problem, seed)
    system, renewal = FlemingViot(engine, particles), Renewal()
    system.inside = np.isin(np.arange(9), [engine.cells.number(state) for state in (0, 1)])
    system.restart()
    for log in system.run_chain(chain_steps):
        renewal.add_chain(log, log["reward"])
    for log in system.run_particles(particles * steps_each):
        renewal.add_particles(log, log["reward"])
    return renewal.rate


@pytest.mark.parametrize("inside", [0.0, -0.002])
def test_the_estimate_converges_to_the_exact_reward(inside):
    problem = birth_and_death([inside, 2 * inside, 0, 0, 0, 0, 0, 0, 1.0])
    exact, errors = fvac.solve(problem).value, []
    for sizes in [(100, 2000, 30), (1000, 20_000, 100), (20_000, 200_000, 300)]:
        values = np.array([estimate(problem, *sizes, seed) for seed in range(20)])
        errors.append(np.sqrt(np.mean((values - exact) ** 2)))
    assert errors[0] > 2 * errors[1] > 4 * errors[2]
    assert abs(values.mean() - exact) < 3.5 * values.std() / np.sqrt(len(values))
    assert errors[2] < 0.1 * abs(exact)


def test_particles_never_step_from_inside_the_set():
    problem = fvac.Simulator(
        {"jobs": [0]},
        lambda state, _, rng: fvac.outcome({"jobs": [abs(state["jobs"][0] + rng.choice([1, -1]))]}),
    )
    engine = Engine(problem, 0)
    system = FlemingViot(engine, 5)
    system.restart()
    system.inside = np.array([True])
    assert sum(map(len, system.run_chain(50))) == 50
    (log,) = system.run_particles(300)
    assert not log["inside"].any()
    assert (log["after"] == 0).any()
    assert (np.diff(log["weight"]) <= 0).all()
    assert engine.steps == 1 + 50 + len(log)
