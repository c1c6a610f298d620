"""Small requests, the way from an event to a subscriber, many subscribers, and rest."""

import asyncio
import json
import re
import selectors
import socket
import threading
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import psutil
import uvloop

from benchmarks.live import SUPPORT, sustained
from benchmarks.load import connection, exchange, request, round_trips
from benchmarks.measure import Row, duration, megabytes, peak_bytes, rate, spread, timed, times
from benchmarks.workloads import bodies, retail_like, warm_daemon

WINDOW = 10**6


@contextmanager
def filled(*flags):
    with warm_daemon("--window", WINDOW, "--min-support", SUPPORT, *flags) as daemon:
        sustained(daemon, bodies(retail_like(WINDOW)))
        time.sleep(5)
        yield daemon


def posts(total, seed=1):
    events = ({"id": f"t{seed}-{n}", "items": items} for n, items in enumerate(retail_like(total, seed)))
    return [request("/v1/events", json.dumps(event).encode()) for event in events]


def singles():
    total = 100_000
    with filled() as daemon:
        health, _ = timed(lambda: round_trips(daemon, [request("/healthz")] * total, 64))
        messages = posts(total)
        seconds, _ = timed(lambda: (round_trips(daemon, messages, 64), daemon.get("rules")))
        assert daemon.get("status")["outcomes"]["counted"] == WINDOW + total
        beside = f"`/healthz` {rate(total, health)}"
        yield Row("One basket a request, 64 connections", rate(total, seconds), beside, times(health / seconds), "0.5x")

        samples = []
        for message in posts(10, seed=2):
            time.sleep(6)
            samples.append(sum(round_trips(daemon, [message, request("/v1/rules?wait=true")])))
        yield Row("Ten baskets a minute, each to fresh rules", spread(samples))

        time.sleep(35)
        process = psutil.Process(daemon.process.pid)
        before = busy_seconds(process)
        time.sleep(30)
        yield Row("Idle, with its Redis", f"{(busy_seconds(process) - before) / 30:.2%} of a core", target="1%")


def busy_seconds(process):
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))


async def delays(daemon, seconds):
    """From when each basket was due to be sent until the subscriber has a whole delta that holds it."""
    messages, idle = posts(seconds * 1000), asyncio.Queue()
    for _ in range(200):
        idle.put_nowait(await connection(daemon))
    updates, writer = await connection(daemon)
    writer.write(request("/v1/updates").replace(b"HTTP/1.1", b"HTTP/1.0"))
    await updates.readuntil(b"\n\n")

    async def send(message):
        streams = await idle.get()
        await exchange(*streams, message)
        idle.put_nowait(streams)

    async def send_all():
        async with asyncio.TaskGroup() as group:
            for message, moment in zip(messages, due, strict=True):
                await asyncio.sleep(moment - time.perf_counter())
                group.create_task(send(message))

    due, seen = time.perf_counter() + np.arange(len(messages)) / 1000, np.zeros(len(messages))
    sending, reached = asyncio.create_task(send_all()), 0
    while reached < len(messages):
        if found := re.search(rb'"position":(\d+)', await updates.readuntil(b"\n\n")):
            seen[reached : int(found[1]) - WINDOW], reached = time.perf_counter(), int(found[1]) - WINDOW
    await sending
    return seen - due


def latency():
    for what, every in (
        ("Event to subscriber at 1,000/s, window 1M", "off"),
        ("The same, a full pass every 10 s", "10s"),
    ):
        with filled("--full-pass-every", every) as daemon:
            before = daemon.get("status")["full_passes"]
            samples = uvloop.run(delays(daemon, 45))
            status = daemon.get("status")
        assert (status["mismatches"], status["full_passes"] - before >= 3) == (0, every != "off")
        beside = f"a pass takes {duration(status['last_full_pass']['seconds'])}" if every != "off" else ""
        yield Row(what, spread(samples), beside, target="p99 250 ms")


@contextmanager
def listening(daemon, total):
    """The first never reads. The others read everything and parse nothing."""
    selector, is_done, (host, port) = selectors.DefaultSelector(), threading.Event(), daemon.address.split(":")

    def drain():
        buffer = bytearray(1 << 20)
        while not is_done.is_set():
            for key, _ in selector.select(0.1):
                assert key.fileobj.recv_into(buffer)

    with ExitStack() as stack:
        for number in range(total):
            subscriber = stack.enter_context(socket.create_connection((host, int(port))))
            subscriber.sendall(request("/v1/updates"))
            if number:
                selector.register(subscriber, selectors.EVENT_READ)
        (thread := threading.Thread(target=drain)).start()
        stack.callback(thread.join)
        stack.callback(is_done.set)
        time.sleep(2)
        yield


def subscribers():
    total, runs = 3 * WINDOW, []
    batches = bodies(retail_like(total, 1), first_id=WINDOW)
    for listeners in (0, 200):
        with filled() as daemon, listening(daemon, listeners):
            runs.append((sustained(daemon, batches), peak_bytes(daemon.process.pid)))
    (alone, base), (seconds, peak) = runs
    ours, beside = f"{rate(total, seconds)}, {megabytes(peak)}", f"none: {rate(total, alone)}, {megabytes(base)}"
    yield Row("Ingest with 200 SSE subscribers, one stalled", ours, beside, times(alone / seconds), "0.7x")
