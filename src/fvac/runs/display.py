"""How results show in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


class Result(ABC):
    history: list[dict[str, Any]]

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The few facts that the command line prints, as plain data."""

    def to_pandas(self) -> "pd.DataFrame":
        """The history, as a table."""
        import pandas as pd

        return pd.DataFrame(self.history)

    def _repr_html_(self) -> str:
        return html_fields(self.summary())


def as_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    if type(value) is int:
        return f"{value:,}"
    return str(value)


def text_fields(fields: Mapping[str, object]) -> dict[str, str]:
    """The fields that have a value, as people read them."""
    texts = {name: as_text(value) for name, value in fields.items() if value is not None}
    return {name.replace("_", " "): text for name, text in texts.items() if text}


def html_fields(fields: Mapping[str, object]) -> str:
    rows = (
        f"<tr><th>{escape(name)}</th><td>{escape(text)}</td></tr>"
        for name, text in text_fields(fields).items()
    )
    return f"<table>{''.join(rows)}</table>"
