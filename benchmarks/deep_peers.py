"""Stable-Baselines3's PPO and DQN on the small mazes: python benchmarks/deep_peers.py [seeds]

It needs the extra `deep-peers`. They keep their default settings, and do not copy states.
"""

import sys
import time

import gymnasium
import stable_baselines3
import torch

import fvac

STEPS = 180_000


def peer(name, maze, seed):
    environment = gymnasium.make(f"fvac.envs:fvac/{maze}-v0")
    model = getattr(stable_baselines3, name)("MlpPolicy", environment, seed=seed).learn(STEPS)
    return lambda place: int(model.predict(place, deterministic=True)[0])


def main(seeds=3):
    torch.set_num_threads(1)
    for maze in ("maze-4x5", "maze-6x8"):
        optimum = fvac.solve(maze).value
        fvac.train(maze, 100)
        for name in ("fvac", "PPO", "DQN"):
            began, solved = time.process_time(), 0
            for seed in range(1000, 1000 + seeds):
                ours = name == "fvac"
                policy = fvac.train(maze, STEPS, seed).policy if ours else peer(name, maze, seed)
                solved += fvac.solve(maze, policy).value >= 0.9 * optimum
            each = (time.process_time() - began) / seeds
            print(f"{maze} {name:<5} solved {solved} of {seeds}, {each:.3g} s a run", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
