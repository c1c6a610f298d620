"""A miner's writes of versions and status, for its view or for a member of it."""

import logging
import time
from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any

import msgspec
import numpy as np

from streamarm.models.engine import Engine
from streamarm.publish.allowance import COPIES, Allowance
from streamarm.publish.slides import SlideWriter
from streamarm.publish.status import add_to, status_from
from streamarm.publish.update_stream import FIRST_SNAPSHOT_PART
from streamarm.publish.updates import delta_header, parts
from streamarm.publish.version import Version, pack_version, unpack_version
from streamarm.publish.wire import WIRE_FORMAT
from streamarm.rules.delta import delta, matching
from streamarm.rules.result import Result
from streamarm.store.lease import Lease
from streamarm.store.packing import Unreadable

BYTES_BETWEEN_SNAPSHOTS = 16 << 20
SNAPSHOTS_KEPT_FOR_KAFKA = 8
HISTORY_POINTS = 60
HISTORY_BYTES = 16 << 20

log = logging.getLogger(__name__)

_PUBLISH = f"""
local target, updates, slides = unpack(KEYS)
local sequence, keep_from, field_total, channel, name, slide = unpack(ARGV, 1, 6)
local last = tonumber(redis.call('HGET', leased, 'sequence'))
if last >= tonumber(sequence) then return end
if last + 1 < tonumber(sequence) then return 'fenced' end
local first_entry = 7 + 2 * field_total
for i = first_entry, #ARGV, 6 do
  redis.call('XADD', updates, ARGV[i], 'format', {WIRE_FORMAT}, 'type', ARGV[i + 1], 'version', ARGV[i + 2],
             'part', ARGV[i + 3], 'parts', ARGV[i + 4], 'data', ARGV[i + 5])
end
if slide ~= '' then redis.call('RPUSHX', slides, slide) end
if keep_from ~= '' then redis.call('XTRIM', updates, 'MINID', keep_from) end
redis.call('HSET', leased, 'sequence', sequence)
redis.call('HSET', target, unpack(ARGV, 7, first_entry - 1))
redis.call('HDEL', target, 'failure')
redis.call('PUBLISH', channel, name)
"""

_REMEMBER = f"""
local current, room, kept = redis.call('HGET', leased, 'current'), tonumber(ARGV[1]), 0
if not current or current == redis.call('LINDEX', KEYS[1], -1) then return end
room = math.min(room, math.max({HISTORY_BYTES}, 2 * #current))
for i = -1, -math.min(redis.call('RPUSH', KEYS[1], current), {HISTORY_POINTS}), -1 do
  room = room - #redis.call('LINDEX', KEYS[1], i)
  if room < 0 then break end
  kept = kept + 1
end
if kept > 0 then redis.call('LTRIM', KEYS[1], -kept, -1) else redis.call('DEL', KEYS[1]) end
"""


class Publisher:
    """The stream holds two snapshots, with the deltas that follow each; a few more while Kafka has yet to get them.

    It holds less if its allowance demands, down to the newest snapshot alone.
    """

    def __init__(self, lease: Lease, name: str, settings: str, erasures: int, *, is_relayed: bool = False) -> None:
        self._lease, self._name, self._settings, self._is_relayed = lease, name, settings, is_relayed
        self.allowance, self.slides = Allowance(lease, name), SlideWriter(lease, name)
        stored: Any = lease.client.hgetall(lease.keys.view(name))
        self.number = int(stored.get(b"version", 0))
        self.position = int(stored.get(b"position", 0))
        self.status = status_from(stored.get(b"status"))
        # By a snapshot's version, the bytes of it and of the deltas after it.
        sizes = chain(map(int, stored.get(b"stream_bytes", b"").split()), repeat(BYTES_BETWEEN_SNAPSHOTS))
        self._snapshots = dict(zip(map(int, stored.get(b"snapshots", b"").split()), sizes, strict=False))
        self._bytes_to_snapshot = int(stored.get(b"bytes_to_snapshot", 0))
        self._erasures, self.predates_erasure = erasures, int(stored.get(b"erasures", 0)) != erasures
        self._is_of_our_settings = stored.get(b"settings") == settings.encode() and not self.predates_erasure
        self.version: Version | None = None
        try:
            self.version = unpack_version(stored[b"current"]) if self.number else None
        except Unreadable as error:
            log.warning("view %s: %s; subscribers will get a snapshot", name, error)

    @property
    def result(self) -> Result | None:
        """The last one, if it was mined with our settings and nothing was erased since."""
        return self.version.result if self.version and self._is_of_our_settings else None

    def publish(self, version: Version, engine: Engine, **fields: Any) -> None:
        """Advance the view as far as the engine, with `version` unless it says nothing new, all in one step."""
        entries: list[Any] = []
        keep_from, old, position = "", self.version, engine.position
        if not (old and self._is_of_our_settings and version.says_the_same_as(old)) or self._is_past(2):
            entries = self._delta_entries(old, version)
            if self.predates_erasure or not entries:
                # After an erasure, the delta would name what was erased, and so do the earlier updates.
                self._snapshots, entries = {}, []
            if not self._snapshots or self._bytes_to_snapshot <= 0 or self._is_past(1):
                snapshot = self._snapshot_entries(version)
                keep_from = f"{min(self._snapshots)}-{FIRST_SNAPSHOT_PART}"
                if len(self._snapshots) > 1:
                    entries += snapshot
                elif self._takes_in(entries):
                    entries, keep_from = entries + snapshot, f"{version.number}-0"
                else:
                    entries = snapshot
            self.version, self.number, self._is_of_our_settings = version, version.number, True
            fields |= {
                "version": version.number,
                "id": version.id,
                "current": pack_version(version),
                "snapshots": " ".join(map(str, self._snapshots)),
                "stream_bytes": " ".join(map(str, self._snapshots.values())),
                "bytes_to_snapshot": self._bytes_to_snapshot,
            }
        fields |= {"position": position, "settings": self._settings, "erasures": self._erasures}
        fields["status"] = msgspec.json.encode(self.status)
        lease, keys = self._lease, self._lease.keys
        slide = self.slides.entry_for(engine, self.number)
        lease.sequence += 1
        arguments = [lease.sequence, keep_from, len(fields), keys.views, self._name, slide]
        arguments += [*(part for field in fields.items() for part in field), *entries]
        lease.run(_PUBLISH, [keys.view(self._name), keys.updates(self._name), keys.slides(self._name)], arguments)
        self.position, self.predates_erasure = position, False

    def remember(self) -> None:
        """Add the current version to the history."""
        self._lease.run(_REMEMBER, [self._lease.keys.history(self._name)], [self.allowance.bytes // (2 * COPIES)])

    def _delta_entries(self, old: Version | None, new: Version) -> list[Any]:
        """This is also where each rule learns since when it has been strong."""
        rules = new.result.rules
        since = rules.known["since"] = np.full(len(rules), int(time.time()))
        if old is None:
            return []
        kept_old, kept_new = matching(old.result.rules, rules)
        since[kept_new] = old.result.rules.known["since"][kept_old]
        lists = delta(old.result.rules, rules, (kept_old, kept_new))._asdict()
        add_to(self.status["churn"], {key: len(found) for key, found in lists.items()})
        pieces = parts("delta", delta_header(old.header, new.header), lists)
        size = sum(map(len, pieces))
        self._bytes_to_snapshot -= size
        if self._snapshots:
            self._snapshots[max(self._snapshots)] += size
        return _entries("delta", new.number, 0, pieces)

    def _snapshot_entries(self, version: Version) -> list[Any]:
        """This also chooses which earlier snapshots stay."""
        pieces = parts("snapshot", version.header, {"rules": version.result.rules})
        numbers, size = list(self._snapshots), sum(map(len, pieces))
        first = len(numbers) - 1
        if self._is_relayed:
            relayed = int(self._lease.client.hget(self._lease.keys.view(self._name), "relayed") or 0)
            first = max(bisect_right(numbers, relayed) - 1, len(numbers) + 1 - SNAPSHOTS_KEPT_FOR_KAFKA, 0)
        self._snapshots = {number: self._snapshots[number] for number in numbers[first:]} | {version.number: size}
        while len(self._snapshots) > 1 and self._is_past(0.9):
            del self._snapshots[min(self._snapshots)]
        self._bytes_to_snapshot = max(min(BYTES_BETWEEN_SNAPSHOTS, self.allowance.bytes // 12), size)
        return _entries("snapshot", version.number, FIRST_SNAPSHOT_PART, pieces)

    def _takes_in(self, entries: list[Any]) -> bool:
        """Whether a lone snapshot leaves room for the delta that leads to it, which spares subscribers a new start."""
        size = sum(len(value) for value in entries if isinstance(value, bytes))
        if self._is_past(0.9, size):
            return False
        self._snapshots[max(self._snapshots)] += size
        return True

    def _is_past(self, share: float, more: int = 0) -> bool:
        """Of the stream's piece of the allowance. Even an empty snapshot needs a little."""
        return more + sum(self._snapshots.values()) > share * max(self.allowance.bytes * (COPIES - 2) / COPIES, 2000)


def _entries(kind: str, number: int, first_id: int, pieces: Sequence[bytes]) -> list[Any]:
    rows = [(f"{number}-{first_id + at}", kind, number, at + 1, len(pieces), part) for at, part in enumerate(pieces)]
    return [value for row in rows for value in row]
