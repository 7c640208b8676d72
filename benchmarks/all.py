"""fvac beside its peers, and its timings: python benchmarks/all.py [everything]

With `everything`, the long studies follow. Each script runs in a process of its own.
"""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

PEERS = [
    "learning.py built-in",
    *(["deep_peers.py"] if find_spec("stable_baselines3") else []),
    "estimation_peers.py",
    "exact.py",
    "engine.py",
    "generators.py",
    "timings.py",
]
STUDIES = [
    "learning.py size fresh other endless",
    "learning.py ablation --seeds 11",
    "paper.py",
    "thresholds.py",
    "gymnasium_tasks.py",
    "neural.py",
    *(f"estimation.py {part}" for part in ("coverage", "large", "published", "memory")),
    "reliability.py random",
    "reliability.py steps",
    "runs.py",
]

if __name__ == "__main__":
    for command in PEERS + STUDIES * (sys.argv[1:] == ["everything"]):
        print(f"\n== python benchmarks/{command}", flush=True)
        script, *arguments = command.split()
        subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)
