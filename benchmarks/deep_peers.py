"""Stable-Baselines3's PPO and DQN on the small mazes: python benchmarks/deep_peers.py [seeds]

It needs the extra `deep-peers`. They keep their default settings, and do not copy states.
"Solved" is as in learning.py, except that a policy that lasts to the end of the run also counts.
"""

import sys
import time

import gymnasium
import ratios
import stable_baselines3
import torch
from learning import Case, median_cost

from fvac.learning.tabular.learner import TabularLearner
from fvac.policies.table import TablePolicy

STEPS = 180_000


def peer_cost(name, case, seed):
    environment = gymnasium.make(f"fvac.envs:fvac/{case.label}-v0")
    model = getattr(stable_baselines3, name)("MlpPolicy", environment, seed=seed)
    places, solved, due = case.table.observations, ratios.FAILED, 100

    def check(*_):
        nonlocal solved, due, began
        if model.num_timesteps >= due:
            now, due = time.process_time(), 1.1 * due
            actions = model.predict(places, deterministic=True)[0]
            good = case.solves(TablePolicy(places, torch.eye(4)[actions].numpy()))
            cost = ratios.Cost(model.num_timesteps, now - began)
            solved = min(solved, cost) if good else ratios.FAILED
            began += time.process_time() - now  # scoring is free
        return model.num_timesteps < 3 * solved.steps

    began = time.process_time()
    model.learn(STEPS, callback=check)
    return solved


def main(count=3):
    torch.set_num_threads(1)
    seeds, peers = range(1000, 1000 + count), ("PPO", "DQN")
    ratios.heading(f"Learning: the median of {count} seeds; a peer gets {STEPS:,} steps", peers)
    for maze in ("maze-4x5", "maze-6x8"):
        case = Case(maze, STEPS)
        costs = [median_cost(lambda s, n=n, c=case: peer_cost(n, c, s), seeds) for n in peers]
        ratios.row(maze, case.median(TabularLearner, seeds), costs)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
