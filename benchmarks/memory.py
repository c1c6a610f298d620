"""What a basket costs to keep, and whether anything grows that should not."""

import time
from pathlib import Path

import msgpack
import numpy as np
import psutil
import redis
from matplotlib.figure import Figure

from benchmarks.measure import Row, megabytes, peak_bytes
from benchmarks.workloads import post, warm_daemon

PLOT = Path(__file__).parents[1] / "docs/images/soak.png"
BATCH = 10_000


def batch(number, turnover=0):
    """Ten items from a skewed catalogue of 20,000, which moves on by `turnover` items a batch."""
    random = np.random.default_rng(number)
    ranks = (20_000 * np.sort(random.random((BATCH, 10)) ** 3)).astype(np.int64) + np.arange(10)
    # Every third basket has its commonest item's companion, so that there are rules to keep right.
    ranks[::3, -1] = ranks[::3, 0] + 20_010
    baskets = (ranks + int(number * turnover)).tolist()
    return msgpack.packb([{"id": f"s12-{n:09}", "items": items} for n, items in enumerate(baskets, number * BATCH)])


def footprint(daemon):
    """Bytes in the daemon, in Redis and in the data folder."""
    folder = daemon.folder / "streamarm-data"
    with redis.Redis(unix_socket_path=str(folder / "redis.sock")) as client:
        in_redis = client.info("memory")["used_memory"]
    on_disk = sum(path.stat().st_size for path in folder.rglob("*.aof") if path.exists())
    on_disk += sum(path.stat().st_size for path in folder.rglob("*base.rdb") if path.exists())
    return np.array([psutil.Process(daemon.process.pid).memory_info().rss, in_redis, on_disk])


def per_basket():
    total = 10**7
    with warm_daemon("--window", total, "--min-support", "0.1%") as daemon:
        empty = footprint(daemon)
        for number in range(total // BATCH):
            post(daemon, batch(number))
        assert daemon.get("status")["baskets"] == total
        time.sleep(10)
        in_miner, in_redis, _ = (footprint(daemon) - empty) / total
    yield Row("A 10-item basket with an id, at 10M: Redis", f"{in_redis:.0f} bytes", target="64")
    yield Row("The same in the miner", f"{in_miner:.0f} bytes", target="150")


def soak():
    """Ids are remembered for 10M baskets, so memory may grow until then."""
    total, samples = 5 * 10**7, []
    with warm_daemon("--window", 10**6, "--min-support", "0.1%", "--full-pass-every", "30s") as daemon:
        for number in range(total // BATCH):
            post(daemon, batch(number, turnover=40))
            if number % 25 == 24:
                status = daemon.get("status")
                samples.append(footprint(daemon))
        peak = peak_bytes(daemon.process.pid)
    assert status["outcomes"]["counted"] == total
    assert status["total"]
    passes = f"{status['full_passes']} full passes, {status['mismatches']} mismatches"
    yield Row("50M events, window 1M; the catalogue turns over ten times", passes, target="no mismatch")
    axes = (figure := Figure((7, 4), layout="constrained")).subplots()
    for name, values in zip(("Daemon", "Redis", "Data folder"), np.array(samples).T, strict=True):
        earlier, later = values[len(values) * 2 // 5 :].reshape(2, -1).max(axis=1)
        yield Row(
            f"{name}: most from 35M to 50M",
            megabytes(later),
            f"20M to 35M: {megabytes(earlier)}",
            f"{later / earlier:.2f}x",
            "bounded" if name == "Data folder" else "flat",
        )
        axes.plot(np.arange(1, len(values) + 1) * 25 * BATCH / 1e6, values / 1e6, label=name)
    yield Row("The daemon's peak, in a full pass", megabytes(peak))
    axes.set(xlabel="Events, in millions", ylabel="MB", ylim=0)
    axes.legend()
    figure.savefig(PLOT, dpi=90)
