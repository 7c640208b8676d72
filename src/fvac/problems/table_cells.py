"""The text in a table's cells, read as numbers, flags and names.

Text becomes a float by `astype`, which rounds as Python does. `pandas.to_numeric`, and
`read_csv` by default, can be wrong in the last digit.
"""

import unicodedata
from contextlib import suppress

import numpy as np
import pandas as pd

_FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_DECIMAL = r"[+-]?(?:\d++(?:[.,]\d*+)?|[.,]\d++)(?:[eE][+-]?\d++)?"
_NUMBER = rf"^(?P<numerator>{_DECIMAL})(?:\s*/\s*(?P<denominator>{_DECIMAL}))?\s*(?P<percent>%)?$"
# Any usual way to write a number or a flag, including those that are refused, as (3) or 1,000.5.
_LIKE_A_NUMBER = (
    r"[-+−–(]?(?=[.,]?\d)\d*+(?:[.,\s'’_]\d{3}(?!\d))*+(?:[.,]\d*)?(?:e[+-]?\d+|\s*/\s*[\d.,]+)?"
    r"\s*%?\)?|true|false|yes|no|[tfyn]"
)
_INTEGER = r"-?(?:0|[1-9]\d{0,17})(?:[.,]0{1,2})?"  # 1.000 might be a thousand
_SCIENTIFIC = r"-?\d\.\d+e\+(?:0\d|1[0-4])"  # as numpy.savetxt writes; floats are exact below 1e15
_SAMPLE = 1000  # cells enough to tell numbers from text


def numbers(texts: pd.Series) -> np.ndarray:
    """Such as 0.25, 0,25, 25%, 1/4 or 2.5e-1. Any other text gives NaN or an infinity."""
    if "_" not in "".join(texts.tolist()):  # Python reads 1_000
        with suppress(ValueError):
            return texts.to_numpy().astype(float)
    parts = texts.str.replace(",", ".").str.extract(_NUMBER)
    values = parts["numerator"].astype(float) / parts["denominator"].astype(float).fillna(1)
    return values.where(parts["percent"].isna(), values / 100).to_numpy()


def flags(texts: pd.Series) -> np.ndarray:
    """1 for true or yes, 0 for false or no, and otherwise as `numbers`."""
    return numbers(texts.map(lambda text: _FLAGS.get(text.lower(), text)).astype(object))


def may_mark_thousands(texts: pd.Series, mark: str) -> np.ndarray:
    """Whether each text has a number such as 1,250, with this mark in place of the comma."""
    return texts.str.contains(rf"(?<![\d.,])[1-9]\d{{0,2}}[{mark}]\d{{3}}(?![\deE])").to_numpy(bool)


def show_decimal_comma(texts: pd.Series) -> bool:
    """Whether some number can only be read with a comma that marks decimals."""
    with_comma = texts[texts.str.contains(",", regex=False)]
    unambiguous = with_comma[~may_mark_thousands(with_comma, ",")]
    return any(np.isfinite(numbers(unambiguous)))


def look_like_numbers(texts: pd.Series) -> bool:
    """Whether at least half of the first cells that are not empty do."""
    filled = texts[texts != ""].head(_SAMPLE).str.strip()
    return bool(filled.str.fullmatch(_LIKE_A_NUMBER, case=False).mean() >= 0.5)


def name(text: str) -> str:
    """Names that look the same are the same."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def integers(names: pd.Series) -> np.ndarray | None:
    """The names as integers, if they all are."""
    if names.str.fullmatch(_INTEGER).all():
        return names.str.replace(r"[.,]0+", "", regex=True).to_numpy().astype(np.int64)
    if names.str.fullmatch(_SCIENTIFIC).all():
        values = numbers(names)
        if (values % 1 == 0).all():
            return values.astype(np.int64)
    return None
