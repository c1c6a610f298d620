"""Batch mining from Python lists, warm, beside pyfim, rusket and mlxtend."""

from functools import cache, partial
from statistics import geometric_mean

import fim
import numpy as np

import streamarm
from benchmarks.measure import Row, duration, in_turns, one_core, times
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
    return partial(streamarm.frequent_itemsets, baskets_of(name), min_count=count, **options)


def theirs(name, count, algorithm):
    return partial(getattr(fim, algorithm), baskets_of(name), supp=-count, report="#")


def spectrum_of(found):
    """The number of itemsets of each length and count."""
    keys, totals = np.unique(found.column("length") << 32 | found.column("count"), return_counts=True)
    return {divmod(key, 1 << 32): total for key, total in zip(keys.tolist(), totals.tolist(), strict=True)}


def check(found, expected, name):
    """pyfim leaves out the itemsets that are in every basket."""
    everywhere = len(baskets_of(name))
    assert {key: n for key, n in spectrum_of(found).items() if key[1] < everywhere or key in expected} == expected


def auto():
    ratios = []
    for name, count in WORKLOADS:
        peers = {each: theirs(name, count, each) for each in ("eclat", "fpgrowth")}
        runs = in_turns({"both": ours(name, count), **peers, "alone": one_core()(ours(name, count))})
        best = min(peers, key=lambda each, runs=runs: runs[each][0])
        (seconds, found), (alone, _), (peer, expected) = runs["both"], runs["alone"], runs[best]
        check(found, expected, name)
        ratios.append((peer / seconds, peer / alone))
        what = f"{label(name, count)}: {len(found):,} itemsets"
        ratio = f"{times(peer / seconds)} ({times(peer / alone)})"
        yield Row(what, f"{duration(seconds)} ({duration(alone)})", f"{best} {duration(peer)}", ratio, "1.2x")
    both, alone = map(geometric_mean, zip(*ratios, strict=True))
    yield Row("**Geometric mean**", "", "", f"**{times(both)}** ({times(alone)})", "3x")


def by_name(algorithm):
    for name, count in (*WORKLOADS[:10], *WORKLOADS[-2:]):
        works = ours(name, count, algorithm=algorithm), theirs(name, count, algorithm.replace("-", ""))
        (seconds, found), (peer, expected) = in_turns(dict(enumerate(works)), enough_seconds=4).values()
        check(found, expected, name)
        what = f"`{algorithm}`, {label(name, count)}"
        yield Row(what, duration(seconds), duration(peer), times(peer / seconds), "1x")


def apriori():
    return by_name("apriori")


def fpgrowth():
    return by_name("fp-growth")
