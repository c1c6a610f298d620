"""Number the distinct items of baskets in JSON, by wrapping each item's text as a msgpack string."""

from collections.abc import Sequence

import msgspec
import numpy as np

from streamarm.arrays import Int32s
from streamarm.events.building import NotPlain
from streamarm.events.tokens import ARRAY_32, NIL, Bytes, Tokens
from streamarm.mining.kernel import helper, kernel, unsigned, wide

_QUOTE, _BACKSLASH, _COMMA, _OPEN, _CLOSE, _BRACE, _SPACE, _NULL = b'"\\,[]{ n'
_EMPTY_STRING, _STRING_32 = 0xA0, 0xDB


def tokens_of_json(baskets: Sequence[msgspec.Raw | None]) -> tuple[str, Int32s, Int32s]:
    """Like `tokens_of`, with the distinct items as a JSON array. An item must be no array or object."""
    text, tokens = msgspec.json.encode(baskets), Tokens()
    packed = bytearray(2 * len(text) + 8)
    if (size := _wrap(np.frombuffer(text, np.uint8), len(baskets), np.frombuffer(packed, np.uint8))) < 0:
        raise NotPlain
    tokens.add(packed[:size], len(baskets))
    return f"[{','.join(msgspec.msgpack.decode(tokens.distinct()))}]", tokens.codes[0], tokens.sizes[0]


@helper
def _write_header(out: Bytes, at: int, kind: int, count: int) -> int:
    out[at] = kind
    for place in range(4):
        out[at + 4 - place] = count >> 8 * place & 0xFF
    return at + 5


@kernel
def _wrap(text: Bytes, total: int, out: Bytes) -> int:
    """`text` is a well-formed array of `total` values. Return the bytes written, or -1 unless all are plain baskets."""
    at, written = wide(1), _write_header(out, wide(0), wide(ARRAY_32), total)
    for _ in range(total):
        if text[at] == _NULL:
            out[written] = NIL
            at, written = at + 5, written + 1
            continue
        if text[at] != _OPEN:
            return -1
        header, count, written = written, wide(0), written + 5
        while text[unsigned(at)] != _CLOSE:
            at += 1
            while text[unsigned(at)] <= _SPACE:
                at += 1
            start = at
            if text[unsigned(at)] == _QUOTE:
                at += 1
                while text[unsigned(at)] != _QUOTE:
                    at += 2 if text[unsigned(at)] == _BACKSLASH else 1
            elif text[unsigned(at)] == _OPEN or text[unsigned(at)] == _BRACE:
                return -1
            while text[unsigned(at)] != _COMMA and text[unsigned(at)] != _CLOSE:
                at += 1
            if at - start >= 32:
                written = _write_header(out, written, wide(_STRING_32), at - start)
            elif at > start:
                out[unsigned(written)] = _EMPTY_STRING + at - start
                written += 1
            count += at > start
            while start < at:
                out[unsigned(written)] = text[unsigned(start)]
                start, written = start + 1, written + 1
        _write_header(out, header, wide(ARRAY_32), count)
        at += 2
    return written
