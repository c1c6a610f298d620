"""A miner's writes for its view: versions, status and checkpoints."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from streamarm.formats.packing import FORMAT, Unreadable
from streamarm.formats.stored import pack_checkpoint, unpack_checkpoint
from streamarm.formats.updates import delta_parts, snapshot_parts
from streamarm.formats.versions import Version, pack_version, unpack_version
from streamarm.store import dead_letters
from streamarm.store.dead_letters import ADD_DEAD_LETTERS, DeadLetter
from streamarm.store.lease import Lease
from streamarm.stream.engine import Checkpoint

# An entry's id is `version-n`: a delta's parts count from 0, and a snapshot's from here.
FIRST_SNAPSHOT_PART = 1_000_000
BYTES_BETWEEN_SNAPSHOTS = 16 << 20

log = logging.getLogger(__name__)

_PUBLISH = f"""
{ADD_DEAD_LETTERS}
local updates, dead = unpack(KEYS)
local sequence, letters, keep_from, field_total = unpack(ARGV, 1, 4)
local last = tonumber(redis.call('HGET', view, 'sequence'))
if last >= tonumber(sequence) then return end
if last + 1 < tonumber(sequence) then return 'fenced' end
local first_entry = 5 + 2 * field_total
for i = first_entry, #ARGV, 6 do
  redis.call('XADD', updates, ARGV[i], 'format', {FORMAT}, 'type', ARGV[i + 1], 'version', ARGV[i + 2],
             'part', ARGV[i + 3], 'parts', ARGV[i + 4], 'data', ARGV[i + 5])
end
if keep_from ~= '' then redis.call('XTRIM', updates, 'MINID', keep_from) end
redis.call('HSET', view, 'sequence', sequence, unpack(ARGV, 5, first_entry - 1))
add_dead_letters(dead, letters)
redis.call('PUBLISH', view, '')
"""

_CHECKPOINT = "redis.call('SET', KEYS[1], ARGV[2]); redis.call('HSET', view, 'checkpoint_position', ARGV[1])"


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
    outcomes: dict[str, int] = {}
    candidates: dict[str, int] = {}
    work: dict[str, int] = {}
    full_passes: int = 0
    mismatches: int = 0
    last_full_pass: FullPass | None = None
    resumed_from: int | None = None


def add_to(totals: dict[str, int], amounts: Counter[str]) -> None:
    for key, amount in amounts.items():
        totals[key] = totals.get(key, 0) + amount


class Publisher:
    """The stream always begins with a snapshot, and holds at most two of them with the deltas that follow each."""

    def __init__(self, lease: Lease, settings: str) -> None:
        self._lease, self._settings, self._sequence = lease, settings, 0
        stored: Any = lease.client.hgetall(lease.keys.view(lease.view))
        self.number = int(stored.get(b"version", 0))
        self.position = int(stored.get(b"position", 0))
        self.status = msgspec.json.decode(stored.get(b"status", b"{}"), type=Status)
        self._snapshot_entry: str = stored.get(b"snapshot_entry", b"").decode()
        self._bytes_to_snapshot = int(stored.get(b"bytes_to_snapshot", 0))
        # The stream must never be what fills a small Redis.
        memory_limit = int(lease.client.info("memory")["maxmemory"])
        self._snapshot_spacing = min(BYTES_BETWEEN_SNAPSHOTS, memory_limit // 32 or BYTES_BETWEEN_SNAPSHOTS)
        self.version: Version | None = None
        try:
            self.version = unpack_version(stored[b"current"]) if self.number else None
        except Unreadable as error:
            log.warning("view %s: %s; subscribers will get a snapshot", lease.view, error)

    def publish(self, version: Version, position: int, letters: Sequence[DeadLetter]) -> None:
        """Advance the view to `position`, with `version` unless it says nothing new, all in one step."""
        fields: dict[str, Any] = {"position": position, "settings": self._settings}
        fields["status"] = msgspec.json.encode(self.status)
        entries: list[Any] = []
        keep_from = ""
        if self.version is None or not version.says_the_same_as(self.version):
            if self.version is not None:
                parts = delta_parts(self.version, version)
                entries += _entries("delta", version.number, 0, parts)
                self._bytes_to_snapshot -= sum(map(len, parts))
            if self.version is None or self._bytes_to_snapshot <= 0:
                parts = snapshot_parts(version)
                entries += _entries("snapshot", version.number, FIRST_SNAPSHOT_PART, parts)
                keep_from, self._snapshot_entry = self._snapshot_entry, f"{version.number}-{FIRST_SNAPSHOT_PART}"
                self._bytes_to_snapshot = max(self._snapshot_spacing, sum(map(len, parts)))
            self.version, self.number = version, version.number
            fields |= {
                "version": version.number,
                "log": version.log_id,
                "current": pack_version(version),
                "snapshot_entry": self._snapshot_entry,
                "bytes_to_snapshot": self._bytes_to_snapshot,
            }
        self._sequence += 1
        keys = self._lease.keys
        flat_fields = [part for field in fields.items() for part in field]
        arguments = [self._sequence, dead_letters.packed(letters), keep_from, len(fields), *flat_fields, *entries]
        self._lease.run(_PUBLISH, [keys.updates(self._lease.view), keys.dead_letters], arguments)
        self.position = position

    def save(self, checkpoint: Checkpoint | None, position: int) -> None:
        packed = pack_checkpoint(checkpoint) if checkpoint else b""
        self._lease.run(_CHECKPOINT, [self._lease.keys.checkpoint(self._lease.view)], [position, packed])

    def load(self) -> Checkpoint | None:
        stored: Any = self._lease.client.get(self._lease.keys.checkpoint(self._lease.view))
        try:
            return unpack_checkpoint(stored) if stored else None
        except Unreadable as error:
            log.warning("view %s: %s; rebuilding the candidates from the log", self._lease.view, error)
            return None

    def oldest_checkpoint(self, views: Sequence[str]) -> int:
        """The earliest position that any of the views may resume from."""
        keys = map(self._lease.keys.view, views)
        return min(int(self._lease.client.hget(key, "checkpoint_position") or 0) for key in keys)


def _entries(kind: str, number: int, first_id: int, parts: Sequence[bytes]) -> list[Any]:
    rows = [(f"{number}-{first_id + at}", kind, number, at + 1, len(parts), part) for at, part in enumerate(parts)]
    return [value for row in rows for value in row]
