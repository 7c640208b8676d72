"""The default learner on continuous and large observations.

    python benchmarks/neural.py [TASK ...] [--seeds 5] [--first-seed 1000] [--steps N]

Each policy is scored on 100 episodes of a fresh environment, with seeds that training never saw.
"""

import argparse
import time
from functools import partial

import gymnasium
import numpy as np
from gymnasium.envs.classic_control import MountainCarEnv

import fvac

EPISODES, FIRST_EPISODE_SEED = 100, 1_000_000


class WeakCar(MountainCarEnv):
    """A mountain car with 30% of the force, gusts as strong as its engine, and 1 at the goal."""

    def __init__(self):
        super().__init__()
        self.force = 0.0003

    def step(self, action):
        position, velocity = self.state
        self.state = position, velocity + self.np_random.normal(0, self.force)
        observation, _, terminated, truncated, info = super().step(action)
        return observation, float(terminated), terminated, truncated, info


def weak_car():
    return gymnasium.wrappers.TimeLimit(WeakCar(), 1000)


def registered(name):
    return partial(gymnasium.make, name)


TASKS = {  # how to make the environment, the budget, and any settings
    "mountain-car": (registered("MountainCar-v0"), 50_000, {}),
    "acrobot": (registered("Acrobot-v1"), 50_000, {}),
    "cart-pole": (registered("CartPole-v1"), 50_000, {}),
    "weak-car": (weak_car, 100_000, {}),
    "weak-car-no-restarts": (weak_car, 100_000, {"restarts": False}),
    "door-key": (registered("minigrid:MiniGrid-DoorKey-8x8-v0"), 500_000, {}),
    "multi-room": (registered("minigrid:MiniGrid-MultiRoom-N4-S5-v0"), 200_000, {}),
}


def score(policy, make):
    """The mean return. The episodes run side by side, so that the policy is asked in batches."""
    environments = [make() for _ in range(EPISODES)]
    live = {env: env.reset(seed=FIRST_EPISODE_SEED + n)[0] for n, env in enumerate(environments)}
    total = 0.0
    while live:
        for env, action in zip(list(live), policy.choose(list(live.values())), strict=True):
            live[env], reward, terminated, truncated, _ = env.step(int(action))
            total += reward
            if terminated or truncated:
                del live[env]
    return total / EPISODES


def measure(name, seeds, steps=None):
    make, budget, settings = TASKS[name]
    scores, seconds = [], []
    for seed in seeds:
        began = time.process_time()
        training = fvac.train(make(), steps or budget, seed, **settings)
        seconds.append(time.process_time() - began)
        scores.append(score(training.policy, make))
    print(
        f"{name}, {steps or budget:,} steps: median {np.median(scores):.5g} of "
        f"{', '.join(f'{value:.5g}' for value in scores)}; "
        f"CPU seconds: first {seconds[0]:.1f}, median {np.median(seconds):.1f}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), help=", ".join(TASKS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--steps", type=int, help="instead of each task's own budget")
    options = parser.parse_args()
    for task in options.tasks:
        measure(task, range(options.first_seed, options.first_seed + options.seeds), options.steps)
