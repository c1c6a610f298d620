"""Brute force, sharing nothing with the product."""

import json
import math
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import chain, combinations
from pathlib import Path

CASES = json.loads((Path(__file__).parents[1] / "cases/mining.json").read_text())


def case_options(case):
    keys = ("min_support", "min_count", "min_confidence", "max_length", "max_consequent")
    return {"min_count": 1} | {key: case[key] for key in keys if key in case}


def case_itemsets(case):
    return {tuple(items): count for items, count in case["itemsets"]}


def case_rules(case):
    return {(tuple(left), tuple(right)): (count, left_count) for left, right, count, left_count in case["rules"]}


def min_count_for(total, min_support=0, min_count=1):
    return max(min_count, math.ceil(Fraction(str(min_support)) * total))


def itemsets(baskets, min_count, max_length=None):
    counts = Counter()
    for basket in baskets:
        items = sorted(set(map(str, basket)))
        for length in range(1, min(len(items), max_length or len(items)) + 1):
            counts.update(combinations(items, length))
    return {items: count for items, count in counts.items() if count >= min_count}


def itemsets_by_projection(baskets, min_count, max_length=None):
    """The same answer for inputs too large to enumerate: each frequent item splits off the baskets that hold it."""
    found = {}

    def extend(prefix, rests):
        counts = {item: count for item, count in Counter(chain.from_iterable(rests)).items() if count >= min_count}
        found.update((tuple(sorted((*prefix, item))), count) for item, count in counts.items())
        if len(counts) > 1 and len(prefix) + 1 != max_length:
            rank = {item: place for place, item in enumerate(sorted(counts, key=counts.get))}
            after = defaultdict(list)
            for rest in rests:
                kept = sorted(rank.keys() & rest, key=rank.get)
                for at in range(len(kept) - 1):
                    after[kept[at]].append(kept[at + 1 :])
            for item, shorter in after.items():
                if len(shorter) >= min_count:
                    extend((*prefix, item), shorter)

    extend((), list(map(set, baskets)))
    return found


def rules(frequent, min_confidence, max_consequent=None):
    """{(antecedent, consequent): (count, antecedent count, consequent count)}"""
    numerator, denominator = Fraction(str(min_confidence)).as_integer_ratio()
    found = {}
    for items, count in frequent.items():
        for size in range(1, min(len(items) - 1, max_consequent or len(items)) + 1):
            for right in combinations(items, size):
                left = tuple(item for item in items if item not in right)
                if count * denominator >= numerator * frequent[left]:
                    found[left, right] = (count, frequent[left], frequent[right])
    return found


def closed(frequent):
    return {s: n for s, n in frequent.items() if not any(set(s) < set(t) and n == m for t, m in frequent.items())}


def maximal(frequent):
    return {s: n for s, n in frequent.items() if not any(set(s) < set(t) for t in frequent)}


def within_budget(baskets, min_count, min_confidence, max_itemsets, max_rules, max_length=None):
    """The first of: as asked, ever shorter down to pairs, ever higher counts. Returns (min_count, max_length)."""
    longest = max(map(len, itemsets(baskets, min_count, max_length)), default=0)
    choices = [(min_count, max_length), *((min_count, length) for length in range(longest - 1, 1, -1))]
    choices += [(count, 2) for count in range(min_count + 1, len(baskets) + 2)]
    for choice in choices:
        frequent = itemsets(baskets, *choice)
        if len(frequent) <= max_itemsets and len(rules(frequent, min_confidence)) <= max_rules:
            return choice
    raise AssertionError("the empty result always fits")


def as_itemsets(rows):
    """Our itemsets, as objects or JSON, in the oracle's shape."""
    pairs = [(tuple(_get(row, "items")), _get(row, "count")) for row in rows]
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


def as_rules(rows):
    """Our rules, as objects or JSON, in the oracle's shape."""
    pairs = [
        (
            (tuple(_get(row, "antecedent")), tuple(_get(row, "consequent"))),
            (_get(row, "count"), _get(row, "antecedent_count"), _get(row, "consequent_count")),
        )
        for row in rows
    ]
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


def _get(row, name):
    return row[name] if isinstance(row, dict) else getattr(row, name)
