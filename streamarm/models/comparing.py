"""Compare the rules of two sets of a window's baskets."""

from collections.abc import Sequence

import numpy as np

from streamarm.arrays import ABSENT, Int64s
from streamarm.errors import InputError
from streamarm.mining.trie import Counted, singles, united
from streamarm.rules import change
from streamarm.rules.comparison import SIDES, Comparison, Mined, figures_of
from streamarm.rules.frequent import Frequent
from streamarm.rules.measures import Counts
from streamarm.rules.result import Result
from streamarm.views.auto_thresholds import result_afresh
from streamarm.views.dataset import Dataset
from streamarm.views.pipeline import Pipeline
from streamarm.views.sides import Side

LEVEL = 0.05


def compared(pipeline: Pipeline, sides: Sequence[Side], level: float) -> Comparison:
    """The pipeline was given these sides, and is settled."""
    window = pipeline.window
    if pipeline.view.next_by and window.has_member("both"):
        raise InputError("the sides of a view of steps must share no basket")
    positions = [np.union1d(window.positions_of(side), window.positions_of("both")) for side in SIDES]
    return _compared(pipeline, sides, positions, level)


def compared_in_window(pipeline: Pipeline, sides: Sequence[Side], level: float) -> Comparison:
    """By what a settled window knows of its baskets: their members, and in a window of time their times."""
    view, window, positions = pipeline.view, pipeline.window, []
    for side in sides:
        if side.attr and side.attr == view.split_by:
            names = window.member_names()
            members = np.array(names, object)[side.takes_values(list(names))]
            positions.append(window.positions_among(window.members.ids(members.tolist())))
        elif not side.attr and view.window.unit == "time" and not view.next_by:
            everything = window.positions_of(None)
            positions.append(everything[side.takes_times(window.ages(everything))])
        else:
            raise InputError(
                f"a Miner compares values of its split_by, or dates in a window of time, and not {side.text!r}; "
                "streamarm.compare takes any side"
            )
    return _compared(pipeline, sides, positions, level)


def _compared(pipeline: Pipeline, sides: Sequence[Side], positions: Sequence[Int64s], level: float) -> Comparison:
    if empty := [side.text for side, own in zip(sides, positions, strict=True) if not len(own)]:
        raise InputError(f"the side {empty[0]!r} has no {'steps' if pipeline.view.next_by else 'baskets'}")
    whole = pipeline.dataset()
    datasets = [whole.subset(pipeline.window.baskets(own)) for own in positions]
    results = [result_afresh(dataset, None, None) for dataset in datasets]
    pooled, counts = _pooled(datasets, results)
    nodes = np.hstack([result.rules.frequent.nodes_in(pooled)[result.rules.nodes] for result in results])
    nodes = nodes[:, np.unique(nodes[1].astype(np.int64) << 32 | nodes[2], return_index=True)[1]]
    one, other = (Counts.of(each, nodes) for each in counts)

    # The data chose the strong rules, so every rule of a frequent itemset counts as tested, and each in two ways.
    tests = 2 * float((2.0 ** pooled.trie.length[pooled.trie.length > 1] - 2).sum())
    of_association, of_volume = (test(one, other) * tests for test in (change.association_p, change.volume_p))
    is_association = of_association <= level
    known = figures_of("a", one) | figures_of("b", other)
    known |= {
        "adjusted_p": np.where(is_association, of_association, of_volume),
        "change": is_association.astype(np.int8),
    }

    rows = Comparison(pooled, nodes, **known).take(known["adjusted_p"] <= level).best_first("adjusted_p").which
    rows = rows[np.argsort(~is_association[rows], kind="stable")]
    found = Comparison(pooled, nodes[:, rows], **{name: column[rows] for name, column in known.items()})
    found.a, found.b = (
        Mined(
            side.text,
            each.rules.sets.baskets,
            each.min_count,
            float(each.min_confidence),
            each.max_length,
            each.limited,
        )
        for side, each in zip(sides, results, strict=True)
    )
    return found


def _pooled(datasets: Sequence[Dataset], results: Sequence[Result]) -> tuple[Frequent, list[Int64s]]:
    """The itemsets that are frequent on either side, and their counts on each."""
    found = [result.rules.frequent for result in results]
    ids = np.union1d(*(frequent.ids for frequent in found))
    trie = singles(len(ids))
    for frequent in found:
        trie = united(trie, np.append(ids.searchsorted(frequent.ids), ABSENT)[frequent.all_paths])
    counts = [dataset.count(trie, ids) for dataset in datasets]
    return datasets[0].named(Counted(trie, counts[0] + counts[1]), ids), counts
