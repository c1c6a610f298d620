"""Changes that keep a document well formed, and so get past the parser to our own code."""

import json
import re
from contextlib import suppress

import msgpack

VALUES = [None, True, 0, -1, 1.5, 1e300, 2**63, -(2**63), 2**64 - 1, "", " ", "\0", "1e999", "²", "9" * 5000, [], {}]
VALUES += [
    [[]],
    [None],
    [{}],
    {"id": []},
    "0001-01-01T00:00:00+23:00",
    "9999-12-31T23:59:59-23:00",
    "2027-02-01T00:00Z",
]
_JSON_VALUES = [*VALUES, 10**30, 10**400, "\ud800"]
_MSGPACK_VALUES = [*VALUES, float("nan"), float("-inf"), b"\xff", {1: 2}, msgpack.ExtType(5, b"x")]
_MSGPACK_VALUES += [msgpack.Timestamp(seconds) for seconds in (1, -(10**10), 2**62)]
CELLS = [
    "",
    " ",
    '"',
    "\n",
    "\0",
    "nan",
    "1e99",
    "1.2.3",
    "-",
    "1,5",
    "٣",
    "²",
    "9" * 400,
    "0/0/0",
    "31.02.99",
    "25:61",
]
CELLS += ["99999", "9999-12-31 23:59-23:00", "1 Jan", "10:00+99", "1/1/2024 0:00 +24", "order", "sku", "date", "x", "0"]


def mutated(data, chance):
    with suppress(ValueError, RecursionError):
        lines = list(map(json.loads, data.split(b"\n")))
        at = chance.randrange(len(lines))
        lines[at] = _changed(lines[at], chance, _JSON_VALUES)
        return "\n".join(map(json.dumps, lines)).encode()
    with suppress(ValueError, TypeError):
        return msgpack.packb(_changed(msgpack.unpackb(data, strict_map_key=False), chance, _MSGPACK_VALUES))
    pieces = re.split(b"([,;\n])", data)
    pieces[chance.randrange(len(pieces))] = chance.choice(CELLS).encode()
    return b"".join(pieces)


def _changed(value, chance, others):
    if not isinstance(value, dict | list) or not value or chance.random() < 0.1:
        return chance.choice(others)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = _changed(value[key], chance, others)
    return value
