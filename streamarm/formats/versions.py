"""A published version: its header, which names the window and thresholds, and its rules."""

import secrets
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from streamarm.formats.events import now_us, timestamp
from streamarm.formats.packing import Unreadable, pack, unpack
from streamarm.formats.stored import edges_of, trie_of
from streamarm.mining.trie import Counted
from streamarm.rules.budget import Result
from streamarm.rules.frequent import Frequent
from streamarm.rules.generate import strong_rules
from streamarm.rules.names import names_from
from streamarm.rules.ruleset import Rules
from streamarm.stream.engine import Engine
from streamarm.stream.span import NO_TIME

_OF_ITS_OWN = ("version", "id", "at")


@dataclass(frozen=True)
class Version:
    """A number can come twice, after a failover or in a rebuilt store. An id cannot."""

    header: dict[str, Any]
    min_confidence: Fraction
    result: Result

    @classmethod
    def of(cls, engine: Engine, result: Result, number: int, log_id: str, view: str) -> "Version":
        thresholds, sets = engine.view.thresholds, result.rules.sets
        header = {
            "version": number,
            "id": f"{log_id}-{number}-{secrets.token_hex(4)}",
            "at": timestamp(now_us()),
            "view": view,
            "log": log_id,
            "baskets": sets.baskets,
            "frequent_items": sets.item_total,
            "min_count": result.min_count,
            "min_confidence": float(thresholds.min_confidence),
            "max_length": result.max_length,
            "max_consequent": thresholds.max_consequent,
            "limited": result.limited,
            "window": _window(engine),
        }
        supports = {name: float(support) for name, support in engine.view.shape.supports.items()}
        header |= {"min_support": float(thresholds.min_support), "supports": supports} if supports else {}
        header |= {"bins": {name: list(edges) for name, edges in result.bins.items()}} if result.bins else {}
        return cls(header, thresholds.min_confidence, result)

    @property
    def number(self) -> int:
        return int(self.header["version"])

    @property
    def id(self) -> str:
        return str(self.header["id"])

    def says_the_same_as(self, other: "Version") -> bool:
        mine, theirs = self.result, other.result
        return mine is theirs or (
            self.header | {key: other.header[key] for key in _OF_ITS_OWN} == other.header
            and (self.min_confidence, len(mine.rules)) == (other.min_confidence, len(theirs.rules))
            and {key: len(rules) for key, rules in mine.related.items()}
            == {k: len(r) for k, r in theirs.related.items()}
            and not mine.rules.frequent.differences(theirs.rules.frequent)
        )


def pack_version(version: Version) -> bytes:
    """Strong rules are left out: deriving them again is quicker than reading them."""
    result = version.result
    return pack(
        {
            "header": version.header,
            "min_confidence": str(version.min_confidence),
            "itemsets": _itemsets(result.rules.frequent),
            "since": result.rules.known["since"],
            "fitted_to": result.fitted_to,
            "related": {
                name: {
                    "itemsets": _itemsets(rules.frequent),
                    "nodes": list(rules.nodes),
                    "known": rules.known,
                    "extras": rules.extras,
                }
                for name, rules in result.related.items()
            },
        }
    )


def unpack_version(data: bytes) -> Version:
    stored = unpack(data)
    header, confidence = stored["header"], Fraction(stored["min_confidence"])
    rules = strong_rules(_frequent(stored["itemsets"]), confidence, header["max_consequent"], len(stored["since"]))
    if rules is None or len(rules) != len(stored["since"]):
        raise Unreadable("a stored version does not yield the rules that it states")
    rules.known["since"] = stored["since"]
    related = {
        name: Rules(_frequent(each["itemsets"]), np.array(each["nodes"]), **each["known"]).with_measures(
            *each["extras"]
        )
        for name, each in stored["related"].items()
    }
    bins = {name: tuple(edges) for name, edges in header.get("bins", {}).items()}
    thresholds = header["min_count"], header["max_length"], header["limited"]
    return Version(header, confidence, Result(rules, *thresholds, related, bins, stored["fitted_to"]))


def unpack_itemsets(data: bytes) -> tuple[dict[str, Any], Frequent]:
    stored = unpack(data)
    return stored["header"], _frequent(stored["itemsets"])


def _itemsets(frequent: Frequent) -> dict[str, Any]:
    return edges_of(frequent.trie) | {key: getattr(frequent, key) for key in ("counts", "names", "broader", "needed")}


def _frequent(stored: dict[str, Any]) -> Frequent:
    frequent = Frequent(Counted(trie_of(stored), stored["counts"]), names_from(stored["names"]))
    frequent.broader, frequent.needed = stored["broader"], stored["needed"]
    return frequent


def _window(engine: Engine) -> dict[str, Any]:
    span, now, missing = engine.view.window, engine.ledger.now, engine.window.missing_up_to
    described: dict[str, Any] = {"size": str(span), "position": now.position}
    if span.unit == "baskets":
        return described | {"after": max(now.places - span.size, 0), "until": now.places, "complete_after": missing}
    edges = {"after": now.newest_us - span.size, "until": now.newest_us, "complete_after": missing}
    is_empty = now.newest_us == NO_TIME
    return described | {key: None if is_empty or edge is None else timestamp(edge) for key, edge in edges.items()}
