"""All that a store holds, decoded as far as it goes."""

import re
from compression import zstd
from contextlib import suppress


def inflated(data):
    """The bytes, and those of every zstd frame within them, however deep."""
    found = [data]
    for frame in re.finditer(b"[(]\xb5\x2f\xfd", data):
        with suppress(zstd.ZstdError):
            found.append(inflated(zstd.ZstdDecompressor().decompress(memoryview(data)[frame.start() :])))
    return b"".join(found)


def everything_in(client, folder=None):
    def flat(value):
        if isinstance(value, dict | list | tuple | set):
            return b" ".join(map(flat, value.items() if isinstance(value, dict) else value))
        return inflated(value) if isinstance(value, bytes) else b""

    readers = {
        b"string": client.get,
        b"hash": client.hgetall,
        b"set": client.smembers,
        b"stream": client.xrange,
        b"list": lambda key: client.lrange(key, 0, -1),
        b"zset": lambda key: client.zrange(key, 0, -1),
        b"none": lambda key: b"",
    }
    files = [path.read_bytes() for path in folder.rglob("*") if path.is_file()] if folder else []
    return flat([[key, readers[client.type(key)](key)] for key in client.scan_iter()] + files)
