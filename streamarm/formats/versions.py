"""A published version: its header, which names the window and thresholds, and its rules."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from streamarm.formats.events import timestamp
from streamarm.formats.packing import Unreadable, pack, unpack
from streamarm.formats.stored import edges_of, trie_of
from streamarm.mining.trie import Counted
from streamarm.rules.budget import Result
from streamarm.rules.frequent import Frequent
from streamarm.rules.generate import strong_rules
from streamarm.stream.block import NO_TIME
from streamarm.stream.engine import Engine


@dataclass(frozen=True)
class Version:
    number: int
    log_id: str
    view: str
    window: dict[str, Any]
    min_confidence: Fraction
    max_consequent: int | None
    result: Result

    @classmethod
    def of(cls, engine: Engine, number: int, log_id: str, view: str) -> "Version":
        result, thresholds = engine.result(), engine.view.thresholds
        return cls(number, log_id, view, _window(engine), thresholds.min_confidence, thresholds.max_consequent, result)

    def header(self) -> dict[str, Any]:
        return {
            "version": self.number,
            "view": self.view,
            "log": self.log_id,
            "baskets": self.result.rules.frequent.baskets,
            "min_count": self.result.min_count,
            "min_confidence": float(self.min_confidence),
            "max_length": self.result.max_length,
            "max_consequent": self.max_consequent,
            "limited": self.result.limited,
            "window": self.window,
        }

    def says_the_same_as(self, other: "Version") -> bool:
        if self.result is other.result:
            return True
        return (
            self.header() | {"version": other.number} == other.header()
            and self.min_confidence == other.min_confidence
            and not self.result.rules.frequent.differences(other.result.rules.frequent)
        )


def pack_version(version: Version) -> bytes:
    """Rules are left out: deriving them again is quicker than reading them."""
    rules = version.result.rules
    itemsets = edges_of(rules.frequent.trie) | {"counts": rules.frequent.counts, "names": rules.frequent.names}
    return pack(version.header() | {"min_confidence": str(version.min_confidence), "rules": len(rules)} | itemsets)


def unpack_version(data: bytes) -> Version:
    stored = unpack(data)
    frequent = Frequent(Counted(trie_of(stored), stored["counts"]), stored["names"])
    confidence, max_consequent = Fraction(stored["min_confidence"]), stored["max_consequent"]
    rules = strong_rules(frequent, confidence, max_consequent, stored["rules"])
    if rules is None:
        raise Unreadable("a stored version does not yield the rules that it states")
    result = Result(rules, stored["min_count"], stored["max_length"], stored["limited"])
    return Version(
        stored["version"], stored["log"], stored["view"], stored["window"], confidence, max_consequent, result
    )


def _window(engine: Engine) -> dict[str, Any]:
    span, now, missing = engine.view.window, engine.ledger.now, engine.window.missing_up_to
    described: dict[str, Any] = {"size": str(span), "position": now.position}
    if span.unit == "baskets":
        return described | {"after": max(now.places - span.size, 0), "until": now.places, "complete_after": missing}
    edges = {"after": now.newest_us - span.size, "until": now.newest_us, "complete_after": missing}
    is_empty = now.newest_us == NO_TIME
    return described | {key: None if is_empty or edge is None else timestamp(edge) for key, edge in edges.items()}
