"""How the pairs' counts reach other machines: a list of the window's baskets, and then of each version's changes.

An empty first entry is a reader's request. The miner starts the list again when it outgrows its piece of Redis.
"""

import secrets
from typing import Any

import msgspec
import redis.asyncio

from streamarm.models.engine import Engine
from streamarm.models.slides import Slide
from streamarm.publish.allowance import reserve
from streamarm.store.keys import Keys
from streamarm.store.lease import Lease
from streamarm.store.packing import pack

BYTES_PER_LINE, BYTES_PER_NAME = 3, 16
LEAST_BYTES = 1 << 20
ENTRIES_AT_ONCE, BYTES_AT_ONCE = 1000, 8 << 20

# The length makes a repeat harmless.
_APPEND = """
if ARGV[1] == '0' then redis.call('UNLINK', KEYS[1]) end
if redis.call('LLEN', KEYS[1]) == tonumber(ARGV[1]) then redis.call('RPUSH', KEYS[1], ARGV[2]) end
"""

_READ = f"""#!lua flags=no-writes
local start = redis.call('LINDEX', KEYS[1], 0)
if not start or start == '' then return {{}} end
local found, room = {{start}}, {BYTES_AT_ONCE}
local first = start == ARGV[1] and tonumber(ARGV[2]) or 1
for at = first, math.min(first + {ENTRIES_AT_ONCE}, redis.call('LLEN', KEYS[1])) - 1 do
  if room < 0 then break end
  found[#found + 1] = redis.call('LINDEX', KEYS[1], at)
  room = room - #found[#found]
end
return found
"""

_ASK = """#!lua flags=allow-oom
if redis.call('EXISTS', KEYS[1]) == 0 and redis.call('EXISTS', KEYS[2]) == 1 then redis.call('RPUSH', KEYS[1], '') end
redis.call('PUBLISH', ARGV[1], ARGV[2])
"""


class Start(msgspec.Struct):
    """`is_limited` says that there was room only for the window's latest baskets."""

    id: str
    is_limited: bool


class Entry(msgspec.Struct):
    """With a `version`, the entries so far add up to that version's window. The first has the view's `settings`."""

    slides: list[Slide]
    version: int | None = None
    settings: dict[str, Any] | None = None


class SlideWriter:
    def __init__(self, lease: Lease, name: str) -> None:
        self._lease, self._name, self._member = lease, name, name.partition("/")[2] or None
        self._key, self._length, self._room, self._version = lease.keys.slides(name), 0, 0, 0
        self.is_wanted = False
        self.check()

    def check(self) -> None:
        """Call it when a reader has asked."""
        first = self._lease.client.lindex(self._key, 0)
        self.is_wanted, self._length = first is not None, self._length if first else 0

    def entry_for(self, engine: Engine, version: int) -> bytes:
        """What to append along with a version, if anything. All that comes before that is written here."""
        if not self.is_wanted:
            return b""
        slides = engine.slides.take(self._member)
        entry = pack(Entry(slides, version)) if slides is not None and self._length else b""
        if not 0 < len(entry) <= self._room:
            self._start_again(engine)
            entry = pack(Entry([], version))
        elif not slides and version == self._version:
            return b""
        self._length, self._room, self._version = self._length + 1, self._room - len(entry), version
        return entry

    def _start_again(self, engine: Engine) -> None:
        counts = engine.dataset(self._member).item_counts
        needed = int(BYTES_PER_LINE * counts.sum() + BYTES_PER_NAME * (counts > 0).sum()) + 1
        room = reserve(self._lease, f":slides:{self._name}", 3 * needed, 3 * needed + LEAST_BYTES)
        share, self._length = min(room * 2 / 3 / needed, 1), 0
        self._append(pack(Start(secrets.token_hex(8), share < 1)))
        self._append(pack(Entry([], settings=engine.view.settings)))
        self._room = room
        for slide in engine.slides.start(self._member, share):
            self._append(pack(Entry([slide])))
        # Names can be longer than was allowed for, and that must not start the list again at every version.
        self._room = max(self._room, room // 4)

    def _append(self, entry: bytes) -> None:
        self._lease.run(_APPEND, [self._key], [self._length, entry])
        self._length, self._room = self._length + 1, self._room - len(entry)


class SlideReader:
    def __init__(self, client: redis.asyncio.Redis, keys: Keys, name: str) -> None:
        self._client, self._keys, self._name = client, keys, name
        self._read = client.register_script(_READ)

    async def read(self, start: bytes, first: int) -> list[bytes]:
        """The list's start, and its entries from `first` on if that is still `start`, or else from the beginning."""
        found: list[bytes] = await self._read([self._keys.slides(self._name)], [start, first])
        return found

    async def ask(self) -> None:
        keys = [self._keys.slides(self._name), self._keys.view(self._name)]
        await self._client.register_script(_ASK)(keys, [self._keys.slides_wanted, self._name])
