"""What a view's miner reports beside its versions."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

import msgspec

from streamarm.log.ids import OUTCOME_NAMES


class FullPass(TypedDict):
    at: str
    position: int
    algorithm: str
    seconds: float
    itemsets: int
    mismatches: int


class MinerStatus(TypedDict):
    """Totals run for the life of the store."""

    outcomes: dict[str, int]
    candidates: dict[str, int]
    work: dict[str, int]
    churn: dict[str, int]
    full_passes: int
    mismatches: int
    last_full_pass: FullPass | None
    resumed_from: int | None
    in_nearly_every_basket: list[str]
    # The baskets that have come to a member of a split view, whose log position is that of all members.
    arrivals: NotRequired[int]


def status_from(stored: bytes | str | None) -> MinerStatus:
    """A field that was not stored yet is empty."""
    empty: dict[str, Any] = {"outcomes": dict.fromkeys(OUTCOME_NAMES, 0), "candidates": {}, "work": {}, "churn": {}}
    empty |= {"full_passes": 0, "mismatches": 0, "last_full_pass": None, "resumed_from": None}
    return msgspec.convert(empty | {"in_nearly_every_basket": []} | msgspec.json.decode(stored or b"{}"), MinerStatus)


def add_to(totals: dict[str, int], amounts: Mapping[str, int]) -> None:
    for key, amount in amounts.items():
        totals[key] = totals.get(key, 0) + amount
