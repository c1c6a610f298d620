"""Export, erasure and backup of a large log, beside ingest and a restart."""

import subprocess
import time
from pathlib import Path

import msgpack

from benchmarks.live import SUPPORT, sustained
from benchmarks.measure import Row, duration, megabytes, peak_bytes, rate, timed, times
from benchmarks.workloads import retail_like, warm_daemon
from tests.support.servers import STREAMARM

TOTAL, BATCH, CUSTOMERS = 10**7, 10_000, 200_000


def large_log():
    baskets, started = retail_like(10**6), time.time() - 86_400

    def body(first):
        numbers = range(first, first + BATCH)
        return msgpack.packb(
            [
                {
                    "id": f"s12-{n:09}",
                    "ts": int(started) + n // 200,
                    "items": baskets[n % 10**6],
                    "attrs": {"customer": f"c{n * 7919 % CUSTOMERS}"},
                }
                for n in numbers
            ]
        )

    with warm_daemon("--window", TOTAL, "--min-support", SUPPORT, "--full-pass-every", "off") as daemon:

        def command(*arguments):
            return subprocess.run(
                [*STREAMARM, *map(str, arguments)],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                check=True,
            ).stderr

        def with_memory(*arguments):
            """Seconds, messages, and how much the daemon grew."""
            Path(f"/proc/{daemon.process.pid}/clear_refs").write_text("5")
            before = peak_bytes(daemon.process.pid)
            seconds, said = timed(lambda: command(*arguments, "--url", daemon.url))
            return seconds, said, f"{megabytes(peak_bytes(daemon.process.pid) - before)} more memory"

        ingest = sustained(daemon, [body(first) for first in range(0, TOTAL, BATCH)])
        time.sleep(10)
        seconds, said, grown = with_memory("export")
        assert said == f"{TOTAL:,} events exported\n"
        yield Row(
            "`export` of 10M baskets",
            f"{rate(TOTAL, seconds)}, {grown}",
            f"ingest {rate(TOTAL, ingest)}",
            times(ingest / seconds),
            "1x",
        )
        seconds, _, grown = with_memory("backup", path := daemon.folder / "backup")
        yield Row(f"`backup`, {megabytes(path.stat().st_size)}", f"{duration(seconds)}, {grown}")
        yield Row(
            "`restore`", duration(timed(lambda: command("restore", path, "--data-dir", daemon.folder / "copy"))[0])
        )
        daemon.stop()
        # Until the miner counts again.
        restart, _ = timed(lambda: daemon.start().outcomes([{"id": "unknown", "void": True}]))
        seconds, said = timed(lambda: command("erase", "--where", "customer=c7", "--yes", "--url", daemon.url))
        assert said == f"{TOTAL // CUSTOMERS} events erased\n"
        assert daemon.get("status")["baskets"] == TOTAL - TOTAL // CUSTOMERS
    yield Row(
        "`erase` of one customer",
        duration(seconds),
        f"a restart {duration(restart)}",
        f"{times(seconds / restart)} as long",
        "at most 2x",
    )
