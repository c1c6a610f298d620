"""What a view's miner reports beside its versions."""

from collections.abc import Mapping

import msgspec

from streamarm.formats import FORMAT
from streamarm.stream.ids import Outcome


class FullPass(msgspec.Struct):
    at: str
    position: int
    algorithm: str
    seconds: float
    itemsets: int
    mismatches: int


class Status(msgspec.Struct):
    """Totals run for the life of the store."""

    format: int = FORMAT
    outcomes: dict[str, int] = msgspec.field(default_factory=lambda: {outcome.name.lower(): 0 for outcome in Outcome})
    candidates: dict[str, int] = {}
    work: dict[str, int] = {}
    churn: dict[str, int] = {}
    full_passes: int = 0
    mismatches: int = 0
    last_full_pass: FullPass | None = None
    resumed_from: int | None = None
    in_nearly_every_basket: list[str] = []


def add_to(totals: dict[str, int], amounts: Mapping[str, int]) -> None:
    for key, amount in amounts.items():
        totals[key] = totals.get(key, 0) + amount
