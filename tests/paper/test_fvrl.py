import numpy as np
import pytest

import fvac
from fvac.learning.train import new_task
from fvac.paper.fvrl.admitting import AdmittingPopulation
from fvac.paper.fvrl.gradient import GradientSampler


def value(problem, theta):
    def policy(observation):
        chances = np.clip(np.add(theta, 1) - observation, 0, 1)
        bits = np.arange(problem.actions)[:, None] >> np.arange(len(theta)) & 1
        return np.where(bits, chances, 1 - chances).prod(axis=1)

    return fvac.solve(problem, policy).value


@pytest.mark.parametrize(
    ("problem", "theta", "particles"),
    [
        (fvac.problem("admission", ref=2, load=0.9), (2.5,), False),
        (fvac.problem("admission", ref=30, load=0.6), (11.5,), True),
        (fvac.problem("loss-network", servers=3, services=(1, 4)), (1.5, 2), True),
    ],
)
def test_the_gradient_agrees_with_the_exact_one(problem, theta, particles):
    population = AdmittingPopulation(new_task(problem, None, 0), problem.classes)
    population.theta[:] = theta
    sampler = GradientSampler(population)
    estimates = []
    for _ in range(21):
        visits = sampler.visit_level(0, int(theta[0] + 0.5), 256, particles=particles)
        gaps, unmet = sampler.action_gaps(visits, 0, 20_000)
        estimates.append(visits.rate * gaps.mean())
        assert not unmet
    shift = np.eye(len(theta))[0] * 1e-4
    exact = (value(problem, theta + shift) - value(problem, theta - shift)) / 2e-4
    error = np.std(estimates[1:], ddof=1) / np.sqrt(20)
    assert abs(np.mean(estimates[1:]) - exact) < 4 * error < 0.5 * abs(exact)


def test_particles_reach_a_threshold_that_plain_runs_do_not():
    queue = fvac.problem("admission", ref=16, load=0.4, growth=6)
    best = max(range(25), key=lambda count: value(queue, [count - 1]))
    found, plain = (fvac.train(queue, 4e5, method=method) for method in ("fvrl", "fvrl-mc"))
    assert plain.policy.thresholds < found.policy.thresholds == (best,)
    assert max(found.steps, plain.steps) <= 4e5
    assert "could not tell" in plain.notes[0]


def test_it_stops_by_itself_at_the_best_thresholds_of_two_classes():
    training = fvac.train("loss-network", method="fvrl", start=(6, 2))
    assert (training.policy.thresholds, training.notes) == ((4, 6), [])


def test_a_plain_python_model_with_its_own_actions(tmp_path):
    def moves(state, action):  # action 0 admits, and the count comes second
        _, jobs = state
        admitted = action == 0
        yield fvac.transition(1, (7, jobs + admitted), -3 * (not admitted) - jobs * admitted)
        yield fvac.transition(jobs > 0, (7, jobs - 1))

    model = fvac.RateModel((7, 0), moves, 2, allowed=lambda state: [state[1] < 9, True])
    values = [fvac.solve(model, lambda s, k=k: int(s[1] >= k)).value for k in range(9)]
    policy = fvac.train(model, 6e4, method="fvrl", classes=fvac.JobClasses([1], [1, 0])).policy
    assert values[policy.thresholds[0]] == pytest.approx(max(values))
    policy.save(tmp_path / "policy.npz")
    loaded = fvac.load_policy(tmp_path / "policy.npz")
    assert fvac.solve(model, loaded).value == pytest.approx(max(values))


@pytest.mark.parametrize("steps", [1, 100, 5000])
def test_a_tiny_budget_is_kept(steps):
    training = fvac.train("admission", steps, method="fvrl")
    assert training.steps <= steps
    assert training.notes


def test_a_resumed_run_goes_on(tmp_path):
    first = fvac.train("admission", 3e4, method="fvrl", out=tmp_path / "run")
    second = fvac.train("admission", 6e4, method="fvrl", out=tmp_path / "run", resume=True)
    assert second.history[: len(first.history)] == first.history
    assert second.policy.thresholds > first.policy.thresholds


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("speed-queue", {}, "declares no classes"),
        ("admission", {"objective": "discounted"}, "average objective"),
        ("admission", {"cell": abs}, "no cell="),
        ("admission", {"start": (1, 2)}, "start must be one threshold"),
        ("admission", {"start": -1}, "start must be a whole number"),
        ("admission", {"classes": fvac.JobClasses([0], [0, 2])}, "from 0 to 1"),
        ("admission", {"classes": fvac.JobClasses([1], [0, 1])}, "no counts"),
    ],
)
def test_what_it_cannot_learn_is_refused(name, options, message):
    with pytest.raises(fvac.FvacError, match=message):
        fvac.train(name, 1e4, method="fvrl", **options)
