"""Rules beside the strong ones: substitutes, repeats, and rules that are emerging or fading."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from streamarm.arrays import Indexes, Int32s, Int64s
from streamarm.events.block import number_distinct
from streamarm.mining.trie import Counted, deepened, singles
from streamarm.rules import fisher
from streamarm.rules.budget import Fits
from streamarm.rules.change import association_p
from streamarm.rules.frequent import Frequent
from streamarm.rules.generate import rules_of_steps
from streamarm.rules.measures import Counts, fisher_less
from streamarm.rules.names import ATTRIBUTE, QUANTITY, kind_of
from streamarm.rules.result import Result
from streamarm.rules.rule_table import WHOLE
from streamarm.rules.ruleset import Rules
from streamarm.views.auto_thresholds import LEAST_COUNT
from streamarm.views.dataset import Dataset

MAX_SUBSTITUTE_LIFT = Fraction(1, 2)
MAX_SUBSTITUTE_ITEMS = 1000
TREND_LEVEL = 0.05
TREND_COLUMNS = ("recent_count", "earlier_count", "growth", "trend_p", "change")

PairCounts = Callable[[Int32s, Int32s], Indexes]


def further_tables(
    dataset: Dataset, result: Result, pair_counts: PairCounts | None = None, fits: Fits | None = None
) -> dict[str, Rules]:
    found = {"substitutes": _substitutes(dataset, result, pair_counts)} if dataset.view.substitutes else {}
    if dataset.view.next_by:
        thresholds = result.min_confidence, dataset.view.max_consequent
        found["repeats"] = rules_of_steps(result.rules.frequent, *thresholds, are_repeats=True)
    return found | (_trends(dataset, result, fits) if dataset.view.recent else {})


def _substitutes(dataset: Dataset, result: Result, pair_counts: PairCounts | None) -> Rules:
    """Pairs that chance alone would make frequent, and that have at most half of that count."""
    frequent = result.rules.frequent
    counts = frequent.counts[frequent.trie.level(1)]
    is_common = counts > np.append(-np.sort(-counts), [0] * (MAX_SUBSTITUTE_ITEMS + 1))[MAX_SUBSTITUTE_ITEMS]
    is_common &= counts * counts.max(initial=0) >= result.min_count * dataset.total
    is_common &= np.array(frequent.kinds, str) != ATTRIBUTE
    ids, counts = frequent.ids[is_common], counts[is_common]
    high, low = np.nonzero(np.tril(np.outer(counts, counts) >= result.min_count * dataset.total, -1))
    if dataset.clashes_of:
        allowed = ~dataset.clashes_of(ids).among(high, low)
        high, low = high[allowed], low[allowed]
    items = singles(len(ids))
    if pair_counts:
        both = pair_counts(ids[high], ids[low])
    else:
        both = dataset.count(deepened(items, high + 1, low), ids)[items.size :] if len(high) else high
    top, bottom = MAX_SUBSTITUTE_LIFT.as_integer_ratio()
    apart = both.astype(np.int64) * dataset.total * bottom <= counts[high] * counts[low] * top
    # Two ranges of one product's quantity never meet, which is no news.
    names = dataset.names(ids)
    _, product = number_distinct((name.of if kind_of(name) == QUANTITY else name for name in names), len(names))
    apart &= product[high] != product[low]
    high, low, pairs = high[apart] + 1, low[apart] + 1, items.size + np.arange(np.count_nonzero(apart))
    counted = Counted(deepened(items, high, low - 1), np.concatenate(([dataset.total], counts, both[apart])))
    nodes = np.hstack(([pairs, high, low], [pairs, low, high])).astype(np.int32)
    apart_sets = Frequent(counted, names)
    apart_sets.ids = ids
    dataset.add_money(apart_sets)
    return Rules(apart_sets, nodes).with_measures("leverage", "fisher_p_less")


def _trends(dataset: Dataset, result: Result, fits: Fits | None) -> dict[str, Rules]:
    """Emerging rules are strong in the recent baskets, and fading ones in the whole window."""
    assert dataset.is_recent
    rules = result.rules
    baskets, is_recent = dataset.baskets(), dataset.is_recent()
    recent, earlier = (dataset.subset(baskets.take(np.flatnonzero(which))) for which in (is_recent, ~is_recent))
    if choice := result.choice:
        # A chosen count stands for a share of the window.
        recent = recent.at(
            choice._replace(min_count=max(choice.min_count * recent.total // max(dataset.total, 1), LEAST_COUNT))
        )
    new = recent.result(None, fits).rules
    recent.add_money(new.frequent)
    new_before = earlier.count(new.frequent.trie, new.frequent.ids)
    old_now = recent.count(rules.frequent.trie, rules.frequent.ids)
    return {
        "emerging": _changed(new, new.frequent.counts, new_before, is_rising=True),
        "fading": _changed(rules, old_now, rules.frequent.counts - old_now, is_rising=False),
    }


def _changed(rules: Rules, now: Indexes, before: Indexes, is_rising: bool) -> Rules:
    whole = rules.nodes[WHOLE]
    recent: Int64s = now[whole].astype(np.int64)
    table = Counts(recent, np.full(len(whole), now[0]), recent + before[whole], int(now[0] + before[0]))
    chances = fisher.upper_tail(*table) if is_rising else fisher_less(table)
    chances = fisher.adjusted(chances, rules.column("length"), rules.sets.item_total)
    kept = chances <= TREND_LEVEL
    with np.errstate(divide="ignore"):
        growth = recent[kept] * before[0] / (before[whole][kept] * now[0])
    nodes = rules.nodes[:, kept]
    sides = (Counts.of(counts.astype(np.int64), nodes) for counts in (now, before))
    changes = (association_p(*sides) * len(growth) <= TREND_LEVEL).astype(np.int8)
    values: list[Any] = [recent[kept], before[whole][kept], growth, chances[kept], changes]
    columns = dict(zip(TREND_COLUMNS, values, strict=True))
    return Rules(rules.sets, nodes, **columns).with_measures(*columns)
