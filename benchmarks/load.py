"""An HTTP client light enough to leave the server as the limit."""

import asyncio
import time

import uvloop


def request(path, body=None):
    head = f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\nHost: localhost\r\n"
    return (head + ("" if body is None else f"Content-Length: {len(body)}\r\n") + "\r\n").encode() + (body or b"")


async def connection(daemon):
    host, port = daemon.address.split(":")
    return await asyncio.open_connection(host, port, limit=1 << 26)


async def exchange(reader, writer, message):
    writer.write(message)
    head = await reader.readuntil(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200"), head
    return await reader.readexactly(int(head.partition(b"Content-Length: ")[2].partition(b"\r")[0]))


def round_trips(daemon, messages, connections=1):
    """The seconds of each."""
    waiting, samples = iter(messages), []

    async def converse():
        reader, writer = await connection(daemon)
        for message in waiting:
            started = time.perf_counter()
            await exchange(reader, writer, message)
            samples.append(time.perf_counter() - started)
        writer.close()

    async def together():
        await asyncio.gather(*(converse() for _ in range(connections)))

    uvloop.run(together())
    return samples
