"""What heavy readers and many views cost the rest."""

import asyncio
import multiprocessing
import time
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from benchmarks.measure import Row, duration, megabytes, peak_bytes, spread, timed, times
from benchmarks.workloads import warm_daemon
from tests.support import data

EXPORTS, SUBSCRIBERS = 20, 200


def _read(url, paths, results):
    """In a process of its own, so that it does not delay the timed requests. It reads each answer or first update."""

    async def read(session, path):
        async with session.get(f"{url}/v1/{path}", raise_for_status=True) as response:
            total, tail = 0, b""
            async for piece in response.content.iter_any():
                total, tail = total + len(piece), (tail + piece[-100:])[-100:]
                if path.startswith("updates") and b"\nid: " in tail:
                    break
            return total

    async def read_all():
        unlimited = {"connector": aiohttp.TCPConnector(limit=0), "timeout": aiohttp.ClientTimeout()}
        async with aiohttp.ClientSession(**unlimited) as session:
            return await asyncio.gather(*(read(session, path) for path in paths))

    results.put(sum(asyncio.run(read_all())))


def readers():
    """The posts repeat an id, so that they are logged and synced like any other but change no rule."""
    events = data.online_retail_events()[:4000]
    with warm_daemon("--min-count", 29, "--window", "all", "--max-rules", 1_500_000, "--publish-every", "1h") as daemon:
        daemon.post(events)
        total = daemon.get("status")["total"]
        items = [
            row["items"][0]
            for row in daemon.get("itemsets", limit=SUBSCRIBERS * 20)["itemsets"]
            if len(row["items"]) == 1
        ]
        filters = [f"item={item}" for item in items[: SUBSCRIBERS - 20]] + [f"where=lift>{n}" for n in range(10, 30)]
        paths = (
            ["rules?limit=0"] * (EXPORTS - 6)
            + ["rules?limit=0&measures=all"] * 6
            + [f"updates?{each}" for each in filters]
        )
        assert len(paths) == EXPORTS + SUBSCRIBERS

        def post():
            time.sleep(0.02)
            return timed(lambda: daemon.post(events[:1]))[0]

        time.sleep(20)
        quiet, busy, results = [post() for _ in range(200)], [], multiprocessing.Queue()
        Path(f"/proc/{daemon.process.pid}/clear_refs").write_text("5")
        before, started = peak_bytes(daemon.process.pid), time.monotonic()
        (reader := multiprocessing.Process(target=_read, args=(daemon.url, paths, results))).start()
        while reader.is_alive():
            busy.append(post())
        seconds, grown = time.monotonic() - started, peak_bytes(daemon.process.pid) - before
    read = f"{results.get(timeout=1) / 1e9:.1f} GB read in {duration(seconds)}"
    yield Row(
        f"{EXPORTS} full exports and {SUBSCRIBERS} filtered subscribers of {total:,} rules",
        f"{megabytes(grown)} more",
        read,
        target="300 MB",
    )
    yield Row(
        "A post meanwhile",
        spread(busy),
        f"quiet {spread(quiet)}",
        f"{times(np.median(busy) / np.median(quiet))} as long",
        "at most 3x",
    )


def idle_views():
    config = "".join(f"[views.v{number}]\nwindow = {1000 + number}\n" for number in range(1000))
    with warm_daemon(config=config) as daemon:
        daemon.post(data.shop(2000))
        seconds, _ = timed(lambda: [daemon.get("status", view=f"v{number}") for number in range(1000)])
        # The first checkpoints and history are past by then.
        time.sleep(70)
        processes = [own := psutil.Process(daemon.process.pid), *own.children()]
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(30)
        share = (sum(sum(process.cpu_times()[:2]) for process in processes) - before) / 30
        memory = megabytes(own.memory_info().rss)
    yield Row("1,000 named views idle, with Redis", f"{share:.1%} of a core, {memory}", target="5%")
    yield Row("2,000 baskets into them, until each has been read", duration(seconds))
