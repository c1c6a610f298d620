"""Which of the log's events an export or an erasure is about."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import msgspec
import numpy as np

from streamarm.arrays import Indexes, Int64s, Mask
from streamarm.errors import InputError
from streamarm.events.attributes import attr_text, attr_texts
from streamarm.events.block import Block
from streamarm.events.decoding import UNREADABLE, codec_of
from streamarm.events.event import Event
from streamarm.log.ids import Outcome, Outcomes
from streamarm.settings import pairs
from streamarm.times import ENDLESS, NO_TIME, time_us


class Selector:
    """An event must meet every criterion, and any one of a criterion's values. Blocks must come in the log's order.

    A later edit, line or void that lacks an attribute has the value that its basket had. Otherwise a customer's basket
    would come back as its own edit, or its void would keep the id from being sent again.
    """

    def __init__(
        self, where: Sequence[str], ids: Sequence[str], start: str | None, end: str | None, outcomes: Sequence[str]
    ) -> None:
        self._values = defaultdict[str, set[str | None]](set)
        for name, value in pairs("where", where):
            self._values[name].add(value)
        self._ids, self.outcomes = set(ids), [Outcome[name.upper()] for name in outcomes]
        self._start_us, self._end_us = moment_us("from", start, NO_TIME), moment_us("until", end, ENDLESS)
        self.is_empty = not (where or ids or start or end or outcomes)
        self._baskets: list[Int64s] = []

    def chosen(self, block: Block, outcomes: Outcomes | None = None) -> Mask:
        times = block.event_times_us
        is_chosen: Mask = ~block.erased & (times >= self._start_us) & (times < self._end_us)
        if self.outcomes:
            is_chosen &= outcomes is not None and np.isin(outcomes, self.outcomes)
        if self._ids:
            is_chosen &= _among(block.ids or [None] * len(block), self._ids)
        return self._with_attributes(block, is_chosen) if self._values else is_chosen

    def holds(self, data: bytes, arrival_us: int, outcome: Outcome | None = None) -> bool:
        """Of an event that is not in the log, and may be malformed. If it cannot be read, a mention is enough."""
        try:
            event = codec_of(data).anything(data)
            attrs = {
                name: str(value) if isinstance(value, list | dict) else value
                for name, value in (event.get("attrs") or {}).items()
            }
            columns = {"ids": [attr_text(event.get("id"))], "attrs": [attrs]}
        except (*UNREADABLE, AttributeError, TypeError):
            mentioned = {
                name: next((each for each in values if str(each).encode() in data), None)
                for name, values in self._values.items()
            }
            event, columns = (
                {},
                {"ids": [next((each for each in self._ids if each.encode() in data), None)], "attrs": [mentioned]},
            )
        with suppress(msgspec.ValidationError, ValueError, OverflowError):
            if event.get("ts") is not None:
                arrival_us = min(max(time_us(msgspec.convert({"ts": event["ts"]}, Event).ts), 0), ENDLESS - 1)
        block = Block.of(
            [], np.empty(0, np.int32), np.zeros(1, np.int32), arrivals_us=np.array([arrival_us]), **columns
        )
        return bool(self.chosen(block, None if outcome is None else np.array([outcome], np.uint8))[0])

    def _with_attributes(self, block: Block, is_candidate: Mask) -> Mask:
        matches, may_match = is_candidate.copy(), is_candidate.copy()
        for name, values in self._values.items():
            found = attr_texts(block, name)
            matches &= _among(found, values)
            may_match &= _among(found, values | {None})
        if block.ids:
            follows = np.flatnonzero(may_match & ~matches & (block.voids | block.is_line | (block.versions != 0)))
            self._remember(_hashed(block.ids, np.flatnonzero(matches)))
            keys = _hashed(block.ids, follows)
            for known in self._baskets:
                matches[follows] |= (known.take(known.searchsorted(keys), mode="clip") == keys) & (keys != 0)
        return matches

    def _remember(self, keys: Int64s) -> None:
        """Sorted runs of falling length: eight bytes for each id, and few runs to search."""
        while self._baskets and len(self._baskets[-1]) <= 2 * len(keys):
            keys = np.concatenate((self._baskets.pop(), keys))
        if len(keys):
            self._baskets.append(np.sort(keys))


def _among(values: Sequence[str | None], wanted: Collection[str | None]) -> Mask:
    return np.fromiter(map(wanted.__contains__, values), np.bool_, len(values))


def _hashed(ids: Sequence[str | None], events: Indexes) -> Int64s:
    return np.array([hash(ids[event] or "") for event in events.tolist()], np.int64)


def moment_us(name: str, written: str | None, otherwise: int) -> int:
    if written is None:
        return otherwise
    try:
        moment = datetime.fromisoformat(written.strip())
        return time_us(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except ValueError, OverflowError:
        raise InputError(
            f"{name} must be a date or time such as 2027-01-31 or 2027-01-31T09:00+01:00, not {written!r}"
        ) from None
