"""The text in a table's cells, read as numbers, flags and names."""

import math
import re
import unicodedata
from collections.abc import Iterable

_FLAGS = {"true": 1.0, "yes": 1.0, "y": 1.0, "t": 1.0, "false": 0.0, "no": 0.0, "n": 0.0, "f": 0.0}
_TIDY = str.maketrans({"−": "-", "–": "-"})
_SPACED = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_BRACKETED = re.compile(r"\(([\d.,]+)\)")  # a negative number, as accountants write it
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_DECIMAL_COMMA = re.compile(r"[-+(]?[\d.\s]*,\d+(?:[eE][+-]?\d+)?\s?[%)]?")
_WHOLE = re.compile(r"(-?(?:0|[1-9]\d{0,17}))(?:[.,]0{1,2})?")


def decimal_mark(texts: Iterable[str]) -> str:
    """A comma if some number can only be read with a decimal comma, and otherwise a point."""
    commas = (text.strip().translate(_TIDY) for text in texts if "," in text)
    found = any(
        _DECIMAL_COMMA.fullmatch(t) and not _AMBIGUOUS.fullmatch(t.strip("()% ")) for t in commas
    )
    return "," if found else "."


def number(text: str, mark: str) -> float:
    """Such as 0.25, 0,25, 25%, 1/4 or 1 000. The ValueError says what is wrong with any other."""
    try:
        if mark == "." and math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    text = _SPACED.sub("", text.strip().translate(_TIDY))
    if text.endswith("%") and text.count("%") == 1:
        return number(text[:-1], mark) / 100
    if bracketed := _BRACKETED.fullmatch(text):
        return -number(bracketed[1], mark)
    if ambiguous := _AMBIGUOUS.fullmatch(text):
        if ambiguous[1] != mark:
            raise ValueError("has a mark that may be for decimals or thousands: write it plainly")
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    above, slash, below = text.replace(",", ".").partition("/")
    try:
        value = float(above) / float(below) if slash else float(above)
    except (ValueError, ZeroDivisionError):
        raise ValueError("is not a number") from None
    if not math.isfinite(value):
        raise ValueError("is not a finite number")
    return value


def flag(text: str, mark: str) -> float:
    try:
        value = _FLAGS[word] if (word := text.strip().lower()) in _FLAGS else number(text, mark)
    except ValueError:
        value = math.nan
    if value not in (0, 1):
        raise ValueError("is not 1 or 0, true or false, yes or no")
    return value


def name(text: str) -> str:
    """Names that look the same are the same."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def whole_numbers(names: Iterable[str]) -> list[int] | None:
    """The names as integers, if they all are."""
    matches = [_WHOLE.fullmatch(text) for text in names]
    return [int(match[1]) for match in matches if match] if all(matches) else None
