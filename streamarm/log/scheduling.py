"""Events that wait for their time. Of one order only the highest version waits, so that a moved order moves."""

from typing import NamedTuple, Self

import msgspec
from xxhash import xxh3_128_hexdigest

from streamarm.events.event import Event
from streamarm.times import SECOND_US, time_us

# The note of an order holds nothing of it, and is believed only while its event is there. So erasure can pass it by.
SCHEDULE = """
local function schedule(scheduled, due, event, order, version)
  local note = scheduled .. ':' .. order
  local known, known_due, digest = string.match(redis.call('GET', note) or '', '(%S+) (%S+) (%S+)')
  for _, waiting in ipairs(known and redis.call('ZRANGE', scheduled, known_due, known_due, 'BYSCORE') or {}) do
    if redis.sha1hex(waiting) == digest then
      if tonumber(known) > tonumber(version) then return end
      if tonumber(known) < tonumber(version) then redis.call('ZREM', scheduled, waiting) end
    end
  end
  redis.call('ZADD', scheduled, due, event)
  redis.call('SET', note, version .. ' ' .. due .. ' ' .. redis.sha1hex(event), 'EXAT', math.ceil(due) + 86400)
end
"""


class Scheduled(NamedTuple):
    due: str
    event: bytes
    order: str
    version: str

    @classmethod
    def of(cls, event: Event) -> Self:
        order = xxh3_128_hexdigest(f"{event.id}\0{event.line}".encode())
        return cls(repr(time_us(event.ts) / SECOND_US), msgspec.json.encode(event), order, str(event.version or 0))
