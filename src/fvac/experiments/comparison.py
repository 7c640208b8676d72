"""The result of a comparison, and its statistics."""

import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import stats

from fvac.experiments.trial import Record
from fvac.files import write_csv, write_json
from fvac.runs.display import Result, as_text
from fvac.runs.folder import HISTORY, RESULT

if TYPE_CHECKING:
    import pandas as pd

TOLERANCE = 0.1  # a run is solved when its value is this close to the optimum, relatively
QUARTILE = 0.25  # the share that the interquartile mean trims from each end
_RESAMPLES = 2000  # of the bootstrap: 50 of them lie beyond each end of the interval
_INTERVAL = (0.025, 0.975)


class Statistic(NamedTuple):
    """A value and its 95% interval, as far as they are known."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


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
        methods: dict[str, list[Record]] = {record.label: [] for record in self.records}
        for record in self.records:
            if not record.error:
                methods[record.label].append(record)
        return methods

    @cached_property
    def table(self) -> list[dict[str, Any]]:
        """One row for each method. A run that failed counts as not solved."""
        return [self._row(label, records) for label, records in self.methods.items()]

    @property
    def history(self) -> list[dict[str, Any]]:  # type: ignore[override]
        """The learning curves' points."""
        return [
            {"method": record.label, "seed": record.seed, **point}
            for record in self.records
            for point in record.curve
        ]

    @property
    def runs(self) -> list[dict[str, Any]]:
        return [
            {
                "method": record.label,
                "seed": record.seed,
                "value": record.value,
                "steps": record.steps,
                "seconds": record.seconds,
                "error": record.error,
            }
            for record in self.records
        ]

    def summary(self) -> dict[str, Any]:
        failures = [
            f"{record.label}, seed {record.seed}, failed: {record.error}"
            for record in self.records
            if record.error
        ]
        return {
            "problem": self.problem,
            "objective": self.objective,
            "optimum": self.optimum,
            "target": self.target,
            "notes": failures,
        }

    def to_pandas(self) -> "pd.DataFrame":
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
        header = [
            "method",
            "runs",
            "solved",
            "interquartile mean",
            "steps to solve",
            "steps",
            "seconds",
        ]
        return [header, *map(_readable_row, self.table)]

    def html_table(self) -> str:
        header, *rows = self.readable_table()
        body = "".join(_html_row(row, tag="td") for row in rows)
        return f"<table>{_html_row(header, tag='th')}{body}</table>"

    def _repr_html_(self) -> str:
        return super()._repr_html_() + self.html_table()

    def _row(self, label: str, records: list[Record]) -> dict[str, Any]:
        runs = sum(record.label == label for record in self.records)
        failed = runs - len(records)
        values = np.array([record.value for record in records])
        iqm = interquartile_mean(values)
        if self.target is None:
            solved = Statistic()
            to_solve = None
        else:
            solved = _proportion(int((values >= self.target).sum()), runs)
            needed = [steps_to_solve(record, self.target) for record in records]
            to_solve = float(np.median(needed + [math.inf] * failed))
        return {
            "method": label,
            "runs": runs,
            "failed": failed,
            "solved": solved.value,
            "solved_low": solved.low,
            "solved_high": solved.high,
            "iqm": iqm.value,
            "iqm_low": iqm.low,
            "iqm_high": iqm.high,
            "to_solve": to_solve,
            "steps": round(_mean([record.steps for record in records])),
            "seconds": _mean([record.seconds for record in records]),
        }


def read_record(data: dict[str, Any]) -> Record:
    curve = [{**point, "value": _read_number(point["value"])} for point in data["curve"]]
    return Record(**{**data, "value": _read_number(data["value"]), "curve": curve})


def _read_number(value: float | str | None) -> float:
    """Our JSON holds NaN as null, and infinities as text."""
    return math.nan if value is None else float(value)


def steps_to_solve(record: Record, target: float) -> float:
    """The steps after which the curve reached the target and stayed there."""
    points = [*record.curve, {"steps": record.steps, "value": record.value}]
    needed = math.inf
    for point in reversed(points):
        if not point["value"] >= target:  # NaN falls short too
            break
        needed = point["steps"]
    return needed


def interquartile_mean(values: np.ndarray) -> Statistic:
    """The mean of the middle half, with a percentile bootstrap interval."""
    if len(values) == 0:
        return Statistic()
    if len(values) == 1:
        return Statistic(float(values[0]))
    resamples = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values)))
    means = stats.trim_mean(resamples, QUARTILE, axis=1)
    low, high = np.quantile(means, _INTERVAL, method="nearest").tolist()
    return Statistic(float(stats.trim_mean(values, QUARTILE)), low, high)


def _proportion(successes: int, trials: int) -> Statistic:
    test = stats.binomtest(successes, trials)
    low, high = test.proportion_ci(method="wilson")
    return Statistic(test.statistic, low, high)


def _mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else 0.0


def _readable_row(row: dict[str, Any]) -> list[str]:
    runs = str(row["runs"])
    if row["failed"]:
        runs += f" ({row['failed']} failed)"
    if row["to_solve"] is None:
        to_solve = "-"
    elif row["to_solve"] == math.inf:
        to_solve = "never"
    else:
        to_solve = f"{row['to_solve']:,.0f}"
    return [
        row["method"],
        runs,
        _with_interval(row["solved"], row["solved_low"], row["solved_high"], style=".0%"),
        _with_interval(row["iqm"], row["iqm_low"], row["iqm_high"], style=".4g"),
        to_solve,
        as_text(row["steps"]),
        f"{row['seconds']:.3g}",
    ]


def _with_interval(value: float | None, low: float | None, high: float | None, style: str) -> str:
    if value is None:
        return "-"
    if low is None:
        return f"{value:{style}}"
    return f"{value:{style}} ({low:{style}} to {high:{style}})"


def _html_row(texts: list[str], tag: str) -> str:
    cells = "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
    return f"<tr>{cells}</tr>"
