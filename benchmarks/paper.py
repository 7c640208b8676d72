"""Algorithm 1 against TDAC on the paper's two mazes: python benchmarks/paper.py [seeds]"""

import statistics
import sys

import fvac


def main(seeds=100):
    print("maze      method  solved  mean    median  steps    seconds")
    for maze in ("maze-4x5", "maze-6x8"):
        comparison = fvac.compare(maze, ["paper", "tdac"], range(1000, 1000 + seeds), workers=1)
        for row in comparison.table:
            records = comparison.methods[row["method"]]
            last = [record.curve[-1]["value"] for record in records]
            print(
                f"{maze}  {row['method']:<6}  {row['solved']:<6.0%}  {statistics.mean(last):.4f}  "
                f"{statistics.median(last):<6.2g}  {row['steps']:,}  "
                f"{statistics.median(record.seconds for record in records):.3f}"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
