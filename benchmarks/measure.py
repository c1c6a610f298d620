"""Timing, and the rows that benchmarks report."""

import gc
import os
import re
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Row(NamedTuple):
    what: str
    ours: str
    beside: str = ""
    ratio: str = ""
    target: str = ""


def timed(work):
    """Seconds and result. The collector is off for everyone: it would only walk the benchmark's own lists."""
    gc.disable()
    try:
        started = time.perf_counter()
        result = work()
        return time.perf_counter() - started, result
    finally:
        gc.enable()


def best_of(work, runs=3, enough_seconds=12):
    """The quickest of a few runs, or of fewer when they are slow."""
    best, result = timed(work)
    spent = best
    for _ in range(runs - 1):
        if spent < enough_seconds:
            del result
            seconds, result = timed(work)
            best, spent = min(best, seconds), spent + seconds
    return best, result


def in_turns(works, rounds=9, enough_seconds=15):
    """The quickest time of each work, and its result. Taking turns gives all of them the machine's good moments."""
    best, started = {}, time.perf_counter()
    for number in range(rounds):
        if number < 2 or time.perf_counter() - started < enough_seconds:
            for name, work in works.items():
                seconds, result = timed(work)
                best[name] = min(seconds, best.get(name, [seconds])[0]), result
    return best


@contextmanager
def one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def peak_bytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


def megabytes(size):
    return f"{size / 1e6:,.0f} MB"


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def spread(samples):
    return f"{duration(np.median(samples))} (p99 {duration(np.percentile(samples, 99))})"


def rate(total, seconds):
    return f"{total / seconds:,.0f}/s"


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"
