"""An update travels as one or more JSON parts of bounded size, the same on Redis, Kafka and SSE."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, TypedDict

import msgspec

from streamarm.errors import StreamarmError

# Subscribers stop at any other. New fields in a header do not change it, and nor does the store's format.
WIRE_FORMAT = 1
# Half of the largest record that a Kafka broker takes by default.
MAX_PART_BYTES = 512 << 10
DAMAGE = (msgspec.DecodeError, UnicodeError, RecursionError)
LISTS = ("rules", "added", "changed", "removed")
_OF_A_PART = ("format", "type", "part", "parts", *LISTS, "sums")

Side = Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
# By list and by measure, a value for each of the part's rows.
Sums = dict[str, dict[str, list[float | None]]]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class WindowEdges(TypedDict):
    """`after` and `until` are places in a count window, and times in a time window."""

    size: str
    position: int
    after: int | str | None
    until: int | str | None
    # A place only in versions of a count window that format 1 stored.
    complete_after: str | int | None


class Header(TypedDict):
    """What a version states about itself."""

    version: int
    id: str
    at: str
    view: str
    log: str
    baskets: int
    frequent_items: int
    min_count: int
    min_confidence: float
    max_length: int | None
    max_consequent: int | None
    limited: bool
    window: WindowEdges
    thresholds: NotRequired[Literal["auto"]]
    never_offer: NotRequired[list[str]]
    min_support: NotRequired[float]
    supports: NotRequired[dict[str, float]]
    bins: NotRequired[dict[str, list[int | float]]]
    money: NotRequired[list[str]]
    currencies: NotRequired[list[str]]
    split_by: NotRequired[str]
    next_by: NotRequired[str]
    within: NotRequired[str | None]


class Label(msgspec.Struct):
    """What every part says about itself."""

    format: int
    type: str
    version: int
    id: str
    part: int
    parts: int
    previous_id: str | None = None


class Row(msgspec.Struct, array_like=True, gc=False):
    """Its sums travel beside it."""

    antecedent: Side
    consequent: Side
    count: Count
    antecedent_count: Count
    consequent_count: Count
    antecedent_kinds: tuple[str, ...] | None = None
    consequent_kinds: tuple[str, ...] | None = None
    revenue: float | None = None
    margin: float | None = None

    def __post_init__(self) -> None:
        for side, kinds in ((self.antecedent, self.antecedent_kinds), (self.consequent, self.consequent_kinds)):
            if kinds and len(kinds) != len(side):
                raise ValueError("a rule has one kind for each item")


class Packet(NamedTuple):
    """All parts of one snapshot or delta."""

    label: Label
    parts: Sequence[bytes]

    def header(self) -> dict[str, Any]:
        raw = msgspec.json.decode(self.parts[0], type=dict[str, msgspec.Raw])
        return {key: msgspec.json.decode(value) for key, value in raw.items() if key not in _OF_A_PART}

    def follows(self, version_id: str | None) -> bool:
        return self.label.type == "delta" and self.label.previous_id == version_id


def label_of(part: bytes) -> Label:
    try:
        label = msgspec.json.decode(part, type=Label)
    except DAMAGE as error:
        raise StreamarmError(f"this is not a stream of streamarm's rule updates: {error}") from error
    if label.format != WIRE_FORMAT:
        raise StreamarmError(
            f"the updates are in format {label.format} and this release reads {WIRE_FORMAT}; upgrade it"
        )
    return label


def number_in(version_id: str) -> int | None:
    """The version that an id names, if it is one of ours."""
    _, _, rest = version_id.partition("-")
    digits = rest.partition("-")[0]
    return int(digits) if digits.isascii() and digits.isdecimal() and len(digits) < 19 else None


class Assembler:
    """Collects parts into packets. A packet whose first part was missed is dropped."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def add(self, part: bytes) -> Packet | None:
        label = label_of(part)
        if label.part == 1:
            self._parts = []
        if label.part == len(self._parts) + 1:
            self._parts.append(part)
            if label.part == label.parts:
                packet, self._parts = Packet(label, self._parts), []
                return packet
        return None
