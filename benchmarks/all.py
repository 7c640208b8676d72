"""Every benchmark in turn, each in a process of its own: python benchmarks/all.py"""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

COMMANDS = {
    "paper.py": None,
    "learning.py": None,
    "learning_time.py": None,
    "deep_peers.py": "stable_baselines3",
    "thresholds.py": None,
    "gymnasium_tasks.py": None,
    "neural.py": "minigrid",
    "estimation.py steps": None,
    "estimation_peers.py": None,
    "estimation.py coverage": None,
    "estimation.py published": None,
    "estimation.py speed": None,
    "estimation.py memory": None,
    "exact.py": "quantecon",
    "runs.py": None,
    "timings.py": None,
}


def main():
    for command, needed in COMMANDS.items():
        print(f"\n== {command}", flush=True)
        if needed and find_spec(needed) is None:
            print(f"Left out: {needed} is not installed.")
            continue
        script, *arguments = command.split()
        subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)


if __name__ == "__main__":
    main()
