"""Which of a table's columns a heading names."""

import re

_ALSO_CALLED: dict[str, tuple[str, ...]] = {
    "state": ("from", "source"),
    "next": ("to", "target", "nextstate"),
    "action": (),
    "probability": ("prob", "p"),
    "rate": (),
    "reward": (),
    "cost": (),
    "duration": (),
    "done": ("terminal", "terminated"),
    "tally": (),
}
# These are refused whatever their cells hold: to skip one would change the model unnoticed.
_NEAR_MISSES: dict[str, tuple[str, ...]] = {
    "state": ("s", "fromstate", "statefrom", "currentstate"),
    "next": ("tostate", "stateto"),
    "action": ("a", "actions"),
    "probability": ("probabilities", "transitionprobability"),
    "rate": ("rates", "transitionrate"),
    "reward": ("r", "rewards"),
    "cost": ("costs",),
    "duration": ("durations",),
}
COLUMNS = tuple(_ALSO_CALLED)
UNITS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")


def bare(heading: str) -> str:
    """The heading in lower case, without units, spaces or punctuation."""
    return re.sub(r"[\W_]", "", UNITS.sub("", heading.lower()))


def column_named(heading: str) -> str | None:
    word = bare(heading)
    return word if word in COLUMNS else _look_up(word, _ALSO_CALLED)


def column_meant(heading: str) -> str | None:
    """The column that a heading names, or nearly names."""
    return column_named(heading) or _look_up(bare(heading), _NEAR_MISSES)


def _look_up(word: str, spellings: dict[str, tuple[str, ...]]) -> str | None:
    return next((column for column, words in spellings.items() if word in words), None)
