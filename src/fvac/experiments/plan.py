"""A comparison's trials: which are done, which can start, and with what budget."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fvac.experiments.comparison import read_record
from fvac.experiments.trial import Record, Trial
from fvac.files import read_json, write_json

Key = tuple[str, int]  # a label and a seed


class Plan:
    """`variants` maps each label to its arguments of `train`; `shared` holds those of them all."""

    def __init__(
        self,
        variants: dict[str, dict[str, Any]],
        seeds: list[int],
        shared: dict[str, Any],
        folder: Path | None,
    ) -> None:
        self.variants, self.shared, self.folder = variants, shared, folder
        self.keys = [(label, seed) for label in variants for seed in seeds]
        self.records: dict[Key, Record] = {}
        for key in self.keys if folder else ():
            if (path := self._record_file(key)).exists():
                saved = read_json(path)
                if saved["steps"] == shared["steps"]:
                    self.records[key] = read_record(saved["record"])

    def finished(self) -> list[Record]:
        return [self.records[key] for key in self.keys if key in self.records]

    def keep(self, record: Record) -> None:
        self.records[key := (record.label, record.seed)] = record
        if self.folder and not record.error:
            self._record_file(key).parent.mkdir(parents=True, exist_ok=True)
            saved = {"steps": self.shared["steps"], "record": asdict(record)}
            write_json(self._record_file(key), saved)

    def ready(self) -> list[Trial]:
        trials = (self._trial(key) for key in self.keys if key not in self.records)
        return [trial for trial in trials if trial is not None]

    def _trial(self, key: Key) -> Trial | None:
        """None while it waits for the run that sets its budget."""
        (label, seed), first = key, next(iter(self.variants))
        arguments = {**self.variants[label], **self.shared}
        papers = [name for name, other in self.variants.items() if other["method"] == "paper"]
        if arguments["steps"] is None and label != first:
            if (first, seed) not in self.records:
                return None
            arguments["steps"] = self.records[first, seed].steps or None
        matched: dict[str, int] = {}
        if papers and arguments["method"] == "tdac" and "critic_steps" not in arguments:
            if (papers[0], seed) in self.records:
                matched = self._matched(self.records[papers[0], seed], papers[0] == first)
            elif label != first or arguments["steps"] is not None:
                return None
        # A larger budget changes what is matched, so that run cannot go on and needs a new folder.
        folder = Path("-".join(map(str, [self._place(key), *matched.values()])))
        return Trial(label, seed, matched | arguments, folder if self.folder else None)

    def _matched(self, paper: Record, leads: bool) -> dict[str, int]:
        """TDAC gets the paper's mean critic steps for an iteration, less the one for its reset."""
        if paper.critic_steps is None:
            return {}
        matched = {"critic_steps": max(round(paper.critic_steps) - 1, 1)}
        if leads and not self.shared["steps"]:
            matched["iterations"] = paper.iterations
        return matched

    def _place(self, key: Key) -> Path:
        number, name = list(self.variants).index(key[0]) + 1, re.sub(r"\W+", "-", key[0])[:40]
        return Path(self.folder or "").resolve() / f"{number}-{name}" / f"seed-{key[1]}"

    def _record_file(self, key: Key) -> Path:
        return self._place(key).with_suffix(".json")
