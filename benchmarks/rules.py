"""Rules with consequents of any size, beside rusket and mlxtend; and the commands, as a user starts them."""

import subprocess
import tempfile

import pandas
import rusket
from mlxtend import frequent_patterns
from mlxtend.preprocessing import TransactionEncoder

import streamarm
import streamarm.mlxtend
from benchmarks.batch import baskets_of, label
from benchmarks.measure import Row, best_of, duration, timed, times
from tests.support import data
from tests.support.servers import STREAMARM, clean_environment

# The peers compare floats, so no count and no ratio of counts is right on a threshold.
CONFIDENCE = 0.4999999
WORKLOADS = (("groceries.csv", 10), ("retail.dat.gz", 89), ("T10I4D100K.dat.gz", 100), ("chess.dat.gz", 2557))


def pairs(frame):
    return set(zip(map(frozenset, frame["antecedents"]), map(frozenset, frame["consequents"]), strict=True))


def compared(name, count):
    """The peers start from a one-hot frame that is already made, and we from lists."""
    baskets = baskets_of(name)
    total, support, encoder = len(baskets), (count - 0.5) / len(baskets), TransactionEncoder().fit(baskets)
    frame = pandas.DataFrame.sparse.from_spmatrix(encoder.transform(baskets, sparse=True), columns=encoder.columns_)

    def with_rusket(method):
        itemsets = rusket.mine(frame, support, use_colnames=True, method=method)
        return rusket.association_rules(itemsets, total, min_threshold=CONFIDENCE)

    def with_mlxtend(module):
        return module.association_rules(module.fpgrowth(frame, support, use_colnames=True), min_threshold=CONFIDENCE)

    seconds, rules = best_of(lambda: streamarm.mine(baskets, min_count=count, min_confidence=CONFIDENCE), 5)
    as_frame, _ = best_of(rules.to_pandas)
    drop_in, same = best_of(lambda: with_mlxtend(streamarm.mlxtend))
    peers = {
        "rusket": min((best_of(lambda m=m: with_rusket(m)) for m in ("eclat", "fpgrowth")), key=lambda run: run[0]),
        "mlxtend": best_of(lambda: with_mlxtend(frequent_patterns)),
    }
    expected = {(frozenset(rule.antecedent), frozenset(rule.consequent)) for rule in rules}
    what, ours = f"{label(name, count)}: {len(rules):,} rules", f"{duration(seconds)} ({duration(seconds + as_frame)})"
    for (peer, (theirs, found)), goal in zip(peers.items(), ("10x", "50x"), strict=True):
        assert pairs(found) == pairs(same) == expected
        ratio = f"{times(theirs / seconds)} ({times(theirs / (seconds + as_frame))})"
        yield Row(what, ours, f"{peer} {duration(theirs)}", ratio, goal)
    yield Row("The same through `streamarm.mlxtend`", duration(drop_in), "mlxtend", times(theirs / drop_in))


def peers():
    streamarm.mine(data.shop(200))
    for workload in WORKLOADS:
        yield from compared(*workload)


def commands():
    with tempfile.TemporaryDirectory() as cache:

        def run(*arguments):
            environment = clean_environment({"NUMBA_CACHE_DIR": cache})
            subprocess.run([*STREAMARM, *arguments], env=environment, capture_output=True, check=True)

        mine = "mine", data.dataset("groceries.csv")
        yield Row("`streamarm --help`", duration(best_of(lambda: run("--help"))[0]), target="0.3 s")
        yield Row(
            "The very first `streamarm mine groceries.csv`", duration(timed(lambda: run(*mine))[0]), target="20 s"
        )
        yield Row("The same, warm", duration(best_of(lambda: run(*mine))[0]), target="1.5 s")
