"""Our algorithms beside each other, and the experiment of Agrawal and Srikant (1994)."""

from pathlib import Path

from matplotlib.figure import Figure

import streamarm
from benchmarks.batch import baskets_of, ours, spectrum_of
from benchmarks.measure import Row, duration, in_turns, times
from streamarm.mining.registry import ALGORITHMS

PLOT = Path(__file__).parents[1] / "docs/images/apriori-passes.png"
WORKLOAD = "T10I4D100K.dat.gz"


def each():
    runs = in_turns({algorithm: ours(WORKLOAD, 100, algorithm=algorithm) for algorithm in ALGORITHMS}, 5, 120)
    quickest, expected = runs.pop("auto")
    for algorithm, (seconds, found) in runs.items():
        assert spectrum_of(found) == spectrum_of(expected)
        yield Row(f"`{algorithm}`", duration(seconds), f"`auto` {duration(quickest)}", times(quickest / seconds))


def paper():
    figure, totals = Figure((7, 4), layout="constrained"), {}
    axes = figure.subplots()
    for algorithm, marker in (("apriori", "o"), ("apriori-tid", "s"), ("apriori-hybrid", "x")):
        runs = [streamarm.frequent_itemsets(baskets_of(WORKLOAD), "0.75%", algorithm=algorithm) for _ in range(9)]
        passes = [min(each.seconds for each in same) for same in zip(*(run.passes for run in runs), strict=True)]
        axes.plot(range(1, len(passes) + 1), [1000 * seconds for seconds in passes], marker=marker, label=algorithm)
        totals[algorithm] = sum(passes)
        yield Row(f"`{algorithm}`, {len(passes)} passes, {len(runs[0])} itemsets", duration(totals[algorithm]))
    axes.set(xlabel="Pass", ylabel="Milliseconds", yscale="log", title="T10.I4.D100K at 0.75%")
    axes.set_xticks(range(1, len(passes) + 1))
    axes.legend()
    figure.savefig(PLOT, dpi=90)
