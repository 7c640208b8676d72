"""A comparison's trials: which are done, which can start, and with what budget."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeAlias

from fvac.experiments.comparison import read_record
from fvac.experiments.trial import Record, Trial
from fvac.files import read_json, write_json

Key: TypeAlias = tuple[str, int]  # a label and a seed

_LABEL_LENGTH = 40  # the most of a label that goes into a folder's name


class Plan:
    """`variants` maps each label to its arguments of `train`; `shared` holds those of them all.

    Without a shared budget, the first variant's steps are the others' budget for the same seed.
    TDAC's critic gets the steps that the paper's method gave to its own.
    """

    def __init__(
        self,
        variants: dict[str, dict[str, Any]],
        seeds: list[int],
        shared: dict[str, Any],
        folder: Path | None,
    ) -> None:
        self.variants = variants
        self.shared = shared
        self.folder = folder
        self.keys = [(label, seed) for label in variants for seed in seeds]
        self.records = {} if folder is None else self._saved_records(folder)
        self._first = next(iter(variants))
        papers = [label for label, variant in variants.items() if variant["method"] == "paper"]
        self._paper = papers[0] if papers else None

    def finished(self) -> list[Record]:
        return [self.records[key] for key in self.keys if key in self.records]

    def keep(self, record: Record) -> None:
        key = record.label, record.seed
        self.records[key] = record
        if self.folder is not None and not record.error:
            path = self._record_file(self.folder, key)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_json(path, {"steps": self.shared["steps"], "record": asdict(record)})

    def ready(self) -> list[Trial]:
        trials = (self._trial(key) for key in self.keys if key not in self.records)
        return [trial for trial in trials if trial is not None]

    def _saved_records(self, folder: Path) -> dict[Key, Record]:
        """Those that an earlier call finished with the same budget."""
        records = {}
        for key in self.keys:
            path = self._record_file(folder, key)
            if path.exists():
                saved = read_json(path)
                if saved["steps"] == self.shared["steps"]:
                    records[key] = read_record(saved["record"])
        return records

    def _trial(self, key: Key) -> Trial | None:
        """None while it waits for the run that sets its budget."""
        label, seed = key
        arguments = {**self.variants[label], **self.shared}
        sets_budget = arguments["steps"] is None and label == self._first
        if arguments["steps"] is None and not sets_budget:
            first_run = self.records.get((self._first, seed))
            if first_run is None:
                return None
            if first_run.steps > 0:  # a run that failed sets no budget
                arguments["steps"] = first_run.steps

        matched: dict[str, int] = {}
        needs_match = arguments["method"] == "tdac" and "critic_steps" not in arguments
        if needs_match and self._paper is not None:
            paper_run = self.records.get((self._paper, seed))
            if paper_run is not None:
                matched = self._matched(paper_run)
            elif not sets_budget:  # if it does, the paper's run is waiting for this one
                return None
        return Trial(label, seed, matched | arguments, self._run_folder(key, matched))

    def _matched(self, paper_run: Record) -> dict[str, int]:
        """TDAC gets the paper's mean critic steps for an iteration, less the one for its reset."""
        if paper_run.critic_steps is None:
            return {}
        matched = {"critic_steps": max(round(paper_run.critic_steps) - 1, 1)}
        if paper_run.label == self._first and self.shared["steps"] is None:
            matched["iterations"] = paper_run.iterations
        return matched

    def _run_folder(self, key: Key, matched: dict[str, int]) -> Path | None:
        """A larger budget changes what is matched, so that run begins again in a new folder."""
        if self.folder is None:
            return None
        stem = self._stem(self.folder, key)
        suffix = "".join(f"-{value}" for value in matched.values())
        return stem.with_name(stem.name + suffix)

    def _record_file(self, folder: Path, key: Key) -> Path:
        return self._stem(folder, key).with_suffix(".json")

    def _stem(self, folder: Path, key: Key) -> Path:
        label, seed = key
        number = list(self.variants).index(label) + 1
        name = re.sub(r"\W+", "-", label)[:_LABEL_LENGTH]
        return folder.resolve() / f"{number}-{name}" / f"seed-{seed}"
