"""Write samples of stored data. Run it with a release's Python: `python record.py FOLDER`.

Each run's folder gets an `answers.json`: some observations, and what the policy gave for them
before it was ever saved. The samples of a release are never written again.
"""

import json
import sys
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

import fvac


class Corridor(gymnasium.Env):
    """Walk to the right. Its observations hold every kind of part, under unsorted names."""

    def __init__(self):
        self.action_space = spaces.Discrete(3, start=-1)
        self.observation_space = spaces.Dict(
            [
                ("wind", spaces.Box(-1, 1, (2,))),
                ("mission", spaces.Text(8)),
                ("image", spaces.Box(0, 9, (2, 4, 2), np.uint8)),
                ("direction", spaces.Discrete(3)),
            ]
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return self.observe(direction=1), {}

    def step(self, action):
        self.place = max(self.place + action, 0)
        arrived = self.place == 3
        return self.observe(direction=action + 1), float(arrived), arrived, False, {}

    def observe(self, direction):
        image = np.zeros((2, 4, 2), np.uint8)
        image[0, 3] = 8, 1
        image[1, self.place] = 2, 3 + direction
        wind = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        return {"wind": wind, "mission": "right", "image": image, "direction": direction}


class Dials(gymnasium.Env):
    """Turn two dials at once, until both are at their ends."""

    def __init__(self):
        self.action_space = spaces.MultiDiscrete([3, 2], start=[-1, 0])
        self.observation_space = spaces.Tuple([spaces.Discrete(4), spaces.MultiDiscrete([3, 2])])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.first, self.second = 0, 0
        return self.observe(), {}

    def step(self, action):
        self.first = int(self.first + action[0]) % 4
        self.second = int(self.second + action[1]) % 3
        arrived = (self.first, self.second) == (2, 2)
        return self.observe(), float(arrived), arrived, False, {}

    def observe(self):
        return self.first, np.array([self.second, self.first % 2])


def to_json(value):
    """Arrays and tuples are tagged, so that they come back as they were."""
    if isinstance(value, np.ndarray):
        return {"array": value.tolist(), "dtype": str(value.dtype)}
    if isinstance(value, tuple):
        return {"tuple": [to_json(item) for item in value]}
    if isinstance(value, dict):
        return {name: to_json(item) for name, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value


def record(folder, problem, steps, observations, **settings):
    policy = fvac.train(problem, steps, out=folder, **settings).policy
    (folder / "checkpoint.bin").unlink()
    answers = {
        "observations": [to_json(observation) for observation in observations],
        "actions": [np.asarray(policy(observation)).tolist() for observation in observations],
        "preferences": policy.preferences(observations).tolist(),
    }
    (folder / "answers.json").write_text(json.dumps(answers) + "\n", encoding="utf-8")


def drawn(env, count):
    env.observation_space.seed(0)
    return [env.observation_space.sample() for _ in range(count)]


def walked(env, count):
    env.action_space.seed(0)
    observations = [env.reset(seed=0)[0]]
    while len(observations) < count:
        observation, _, ended, _, _ = env.step(int(env.action_space.sample()))
        observations.append(observation)
        if ended:
            env.reset()
    return observations


def main(root):
    car = drawn(gymnasium.make("MountainCar-v0"), 16)
    record(root / "network", "MountainCar-v0", 6000, car)
    corridor = gymnasium.wrappers.TimeLimit(Corridor(), 30)
    record(root / "network-dict", corridor, 4000, walked(Corridor(), 12) + drawn(Corridor(), 4))
    dials = gymnasium.wrappers.TimeLimit(Dials(), 30)
    record(root / "table-multidiscrete", dials, 1500, drawn(Dials(), 24))
    counts = [(first, second) for first in range(7) for second in range(7 - first)]
    record(root / "thresholds", "loss-network", 20_000, counts, method="fvrl", start=(4, 2))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
