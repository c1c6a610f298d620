"""The bounded stream of events that were rejected or were in conflict."""

from collections.abc import Sequence
from typing import NamedTuple

import msgpack

from streamarm.formats.packing import FORMAT

MAX_LETTERS = 10_000
MAX_LETTER_BYTES = 16_384

# For scripts that write dead letters in the same step as their cause.
ADD_DEAD_LETTERS = f"""
local function add_dead_letters(key, packed)
  for _, letter in ipairs(cmsgpack.unpack(packed)) do
    redis.call('XADD', key, 'MAXLEN', {MAX_LETTERS}, '*', 'format', {FORMAT},
               'source', letter[1], 'error', letter[2], 'data', letter[3], 'size', letter[4])
  end
end
"""


class DeadLetter(NamedTuple):
    source: str
    error: str
    data: bytes


def packed(letters: Sequence[DeadLetter]) -> bytes:
    rows = [(source, error, data[:MAX_LETTER_BYTES], len(data)) for source, error, data in letters[-MAX_LETTERS:]]
    # Redis's msgpack predates the binary type.
    return bytes(msgpack.packb(rows, use_bin_type=False))
