"""The result of a comparison, and its statistics."""

import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from fvac.experiments.trial import Record
from fvac.files import write_csv, write_json
from fvac.runs.display import Result, as_text
from fvac.runs.folder import HISTORY, RESULT

TOLERANCE = 0.1  # a run is solved when its value is this close to the optimum, relatively


@dataclass(frozen=True)
class Comparison(Result):
    problem: str
    objective: str
    optimum: float | None
    target: float | None  # the least value that counts as solved
    records: list[Record] = field(repr=False)

    @cached_property
    def methods(self) -> dict[str, list[Record]]:
        """Each label's runs, less those that failed."""
        labels = dict.fromkeys(record.label for record in self.records)
        return {
            name: [r for r in self.records if r.label == name and not r.error] for name in labels
        }

    @cached_property
    def table(self) -> list[dict[str, Any]]:
        """One row for each method. A run that failed counts as not solved."""
        return [self._row(label, records) for label, records in self.methods.items()]

    @property
    def history(self) -> list[dict[str, Any]]:  # type: ignore[override]
        """The learning curves' points."""
        return [{"method": r.label, "seed": r.seed, **row} for r in self.records for row in r.curve]

    @property
    def runs(self) -> list[dict[str, Any]]:
        names = "seed", "value", "steps", "seconds", "error"
        return [{"method": r.label, **{n: getattr(r, n) for n in names}} for r in self.records]

    def summary(self) -> dict[str, Any]:
        failures = [f"{r.label}, seed {r.seed}, failed: {r.error}" for r in self.records if r.error]
        names = "problem", "objective", "optimum", "target"
        return {**{name: getattr(self, name) for name in names}, "notes": failures}

    def to_pandas(self) -> Any:
        """The table. For single runs or curves, pass `runs` or `history` to `pandas.DataFrame`."""
        import pandas as pd

        return pd.DataFrame(self.table).set_index("method")

    def publish(self, folder: Path, finished: bool) -> None:
        write_csv(folder / HISTORY, self.history)
        write_csv(folder / "runs.csv", self.runs)
        write_csv(folder / "table.csv", self.table)
        write_json(folder / RESULT, {"finished": finished, **self.as_data()})

    def as_data(self) -> dict[str, Any]:
        records = [asdict(record) for record in self.records]
        return {"summary": self.summary(), "table": self.table, "records": records}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Comparison":
        summary = {name: value for name, value in data["summary"].items() if name != "notes"}
        return cls(**summary, records=[read_record(record) for record in data["records"]])

    def readable_table(self) -> list[list[str]]:
        """The table's header and rows as text, each estimate with its 95% interval."""
        header = "method", "runs", "solved", "interquartile mean", "steps to solve", "steps"
        rows = [
            [
                row["method"],
                f"{row['runs']} ({row['failed']} failed)" if row["failed"] else str(row["runs"]),
                _with_interval(row, "solved", ".0%"),
                _with_interval(row, "iqm", ".4g"),
                {None: "-", math.inf: "never"}.get(row["to_solve"]) or f"{row['to_solve']:,.0f}",
                as_text(row["steps"]),
                f"{row['seconds']:.3g}",
            ]
            for row in self.table
        ]
        return [[*header, "seconds"], *rows]

    def html_table(self) -> str:
        rows = (
            "".join(f"<{tag}>{escape(text)}</{tag}>" for text in row)
            for number, row in enumerate(self.readable_table())
            for tag in ["td" if number else "th"]
        )
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"

    def _repr_html_(self) -> str:
        return super()._repr_html_() + self.html_table()

    def _row(self, label: str, records: list[Record]) -> dict[str, Any]:
        runs = sum(record.label == label for record in self.records)
        values = np.array([record.value for record in records])
        row = {"method": label, "runs": runs, "failed": runs - len(records)}
        share, to_solve = (None, None, None), None
        if self.target is not None:
            solved = stats.binomtest(int((values >= self.target).sum()), runs)
            share = solved.statistic, *solved.proportion_ci(method="wilson")
            needed = [steps_to_solve(record, self.target) for record in records]
            to_solve = float(np.median(needed + [math.inf] * (runs - len(records))))
        return {
            **row,
            **dict(zip(("solved", "solved_low", "solved_high"), share, strict=True)),
            **dict(zip(("iqm", "iqm_low", "iqm_high"), interquartile_mean(values), strict=True)),
            "to_solve": to_solve,
            "steps": round(sum(record.steps for record in records) / (len(records) or 1)),
            "seconds": sum(record.seconds for record in records) / (len(records) or 1),
        }


def read_record(data: dict[str, Any]) -> Record:
    """A record from JSON, which holds NaN as null and infinities as text."""

    def number(value: Any) -> float:
        return math.nan if value is None else float(value)

    curve = [{**row, "value": number(row["value"])} for row in data["curve"]]
    return Record(**{**data, "value": number(data["value"]), "curve": curve})


def steps_to_solve(record: Record, target: float) -> float:
    """The steps after which the curve reached the target and stayed there."""
    needed = math.inf
    for row in [{"steps": record.steps, "value": record.value}, *reversed(record.curve)]:
        if not row["value"] >= target:
            break
        needed = row["steps"]
    return needed


def interquartile_mean(values: np.ndarray) -> tuple[float | None, ...]:
    """The mean of the middle half, with a 95% percentile bootstrap interval."""
    if len(values) < 2:
        return float(values[0]) if len(values) else None, None, None
    resamples = np.random.default_rng(0).choice(values, (2000, len(values)))
    means = stats.trim_mean(resamples, 0.25, axis=1)
    low, high = np.quantile(means, [0.025, 0.975], method="nearest").tolist()
    return float(stats.trim_mean(values, 0.25)), low, high


def _with_interval(row: dict[str, Any], name: str, style: str) -> str:
    value, low, high = (row[name + end] for end in ("", "_low", "_high"))
    if value is None:
        return "-"
    return f"{value:{style}}" + ("" if low is None else f" ({low:{style}} to {high:{style}})")
