"""Batch mining from Python lists, warm, beside pyfim, rusket and mlxtend."""

from functools import cache
from statistics import geometric_mean

import fim
import numpy as np

import streamarm
from benchmarks.measure import Row, best_of, duration, one_core, times
from benchmarks.workloads import quest
from tests.support import data

# A file or a Quest model, and the count. The last four were added after tuning.
WORKLOADS = (
    ("groceries.csv", 10),
    ("retail.dat.gz", 89),
    ("retail.dat.gz", 5),
    ("online_retail.csv.gz", 208),
    ("online_retail.csv.gz", 100),
    ("T10I4D100K.dat.gz", 750),
    ("T10I4D100K.dat.gz", 50),
    ("BMS-WebView1.dat.gz", 36),
    ("chess.dat.gz", 1918),
    ("mushroom.dat.gz", 813),
    ("T10I4D500KN200KL30K", 50),
    ("T40I10D100K", 1000),
    ("T5I2D1MN20KL10K", 100),
    ("T20I6D50KN500", 250),
    ("T10I4D10KN100L200", 20),
)


@cache
def baskets_of(name):
    return data.baskets_of(name) if "." in name else quest(name)


def label(name, count):
    return f"{name.split('.')[0]}, {count / len(baskets_of(name)):.3%}".replace(".000", "")


def ours(name, count, **options):
    """Seconds, and the number of itemsets of each length and count."""
    streamarm.frequent_itemsets(data.shop(200), min_count=2, **options)
    seconds, found = best_of(lambda: streamarm.frequent_itemsets(baskets_of(name), min_count=count, **options), 5)
    keys, totals = np.unique(found.column("length") << 32 | found.column("count"), return_counts=True)
    return seconds, {divmod(key, 1 << 32): total for key, total in zip(keys.tolist(), totals.tolist(), strict=True)}


@cache
def theirs(name, count, algorithm):
    return best_of(lambda: getattr(fim, algorithm)(baskets_of(name), supp=-count, report="#"), 5)


def checked_against(spectrum, name, count, algorithm):
    """pyfim leaves out the itemsets that are in every basket."""
    seconds, expected = theirs(name, count, algorithm)
    everywhere = len(baskets_of(name))
    assert {key: total for key, total in spectrum.items() if key[1] < everywhere or key in expected} == expected
    return seconds


def auto():
    ratios = []
    for name, count in WORKLOADS:
        seconds, spectrum = ours(name, count)
        with one_core():
            alone, _ = ours(name, count)
        peer, best = min((checked_against(spectrum, name, count, each), each) for each in ("eclat", "fpgrowth"))
        ratios.append((peer / seconds, peer / alone))
        what = f"{label(name, count)}: {sum(spectrum.values()):,} itemsets"
        ratio = f"{times(peer / seconds)} ({times(peer / alone)})"
        yield Row(what, f"{duration(seconds)} ({duration(alone)})", f"{best} {duration(peer)}", ratio, "1.2x")
    both, alone = map(geometric_mean, zip(*ratios, strict=True))
    yield Row("**Geometric mean**", "", "", f"**{times(both)}** ({times(alone)})", "3x")


def by_name(algorithm):
    for name, count in WORKLOADS:
        seconds, spectrum = ours(name, count, algorithm=algorithm)
        peer = checked_against(spectrum, name, count, algorithm.replace("-", ""))
        what = f"`{algorithm}`, {label(name, count)}"
        yield Row(what, duration(seconds), duration(peer), times(peer / seconds), "1x")


def apriori():
    return by_name("apriori")


def fpgrowth():
    return by_name("fp-growth")
