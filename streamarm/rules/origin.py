"""How a table came about, for a reader who has only the table."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Origin(NamedTuple):
    """`settings` are those that were given, under their Python names. `notes` are what a terminal would add."""

    show: str = "strong"
    settings: Mapping[str, Any] = {}
    notes: Sequence[str] = ()
