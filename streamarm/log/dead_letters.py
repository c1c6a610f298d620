"""The bounded stream of events that were rejected or were in conflict."""

import base64
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

import msgpack
import redis
import redis.asyncio

from streamarm.store.keys import Keys
from streamarm.times import timestamp

MAX_LETTERS = 10_000
KEPT_SECONDS = 7 * 86_400
MAX_LETTER_BYTES = 16_384

# For scripts that write dead letters in the same step as their cause.
ADD_DEAD_LETTERS = f"""
local function add_dead_letters(key, packed)
  local letters = cmsgpack.unpack(packed)
  for _, letter in ipairs(letters) do
    redis.call('XADD', key, 'MAXLEN', {MAX_LETTERS}, '*',
               'source', letter[1], 'error', letter[2], 'data', letter[3], 'size', letter[4])
  end
  if #letters > 0 then redis.call('EXPIRE', key, {KEPT_SECONDS}) end
end
"""


class DeadLetter(NamedTuple):
    source: str
    error: str
    data: bytes


class Letter(TypedDict):
    id: str
    at: str
    source: str
    error: str
    is_whole: bool
    data: NotRequired[str]
    data_base64: NotRequired[str]


class LetterPage(TypedDict):
    total: int
    dead_letters: list[Letter]


def packed(letters: Sequence[DeadLetter]) -> bytes:
    rows = [(source, error, data[:MAX_LETTER_BYTES], len(data)) for source, error, data in letters[-MAX_LETTERS:]]
    # Redis's msgpack predates the binary type.
    return bytes(msgpack.packb(rows, use_bin_type=False))


def drop_old(client: redis.Redis, keys: Keys) -> None:
    client.xtrim(keys.dead_letters, minid=int(time.time() - KEPT_SECONDS) * 1000, approximate=False)


def pages(client: redis.Redis, keys: Keys, size: int) -> Iterator[Any]:
    """The stream's entries, up to the one that is the newest now."""
    newest: Any = client.xrevrange(keys.dead_letters, count=1)
    entries: Any = [(b"0-0", None)]
    while newest and (entries := client.xrange(keys.dead_letters, b"(" + entries[-1][0], newest[0][0], size)):
        yield entries


class DeadLetters:
    def __init__(self, client: redis.asyncio.Redis, keys: Keys) -> None:
        self._client, self._key = client, keys.dead_letters

    async def page(self, after: str, limit: int) -> LetterPage:
        entries: Any = await self._client.xrange(self._key, f"({after}", count=limit)
        letters = [_described(entry_id.decode(), fields) for entry_id, fields in entries]
        return {"total": await self._client.xlen(self._key), "dead_letters": letters}

    async def delete(self, letter_id: str) -> int:
        return int(await self._client.xdel(self._key, letter_id))


def _described(letter_id: str, fields: dict[bytes, bytes]) -> Letter:
    data, at = fields[b"data"], timestamp(int(letter_id.partition("-")[0]) * 1000)
    source, error = fields[b"source"].decode(), fields[b"error"].decode()
    letter = Letter(id=letter_id, at=at, source=source, error=error, is_whole=int(fields[b"size"]) == len(data))
    try:
        return {**letter, "data": data.decode()}
    except UnicodeError:
        return {**letter, "data_base64": base64.b64encode(data).decode()}
