import json
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamarm
from tests.support import data, oracle
from tests.support.commands import run

small = st.lists(st.sets(st.sampled_from("abcdef"), min_size=1).map(sorted), min_size=1, max_size=80)


def nearly(baskets, items, missing):
    return [basket for basket in baskets if len(set(items) - set(basket)) <= missing]


@given(small, st.integers(1, 6), st.sampled_from(["all", "closed", "maximal"]))
def test_near_count(baskets, min_count, kind):
    for row in streamarm.frequent_itemsets(baskets, min_count=min_count, kind=kind, measures="near_count"):
        assert row.near_count == len(nearly(baskets, row.items, 1))


@given(small, st.integers(1, 12), st.integers(1, 3), st.integers(1, 5), st.none() | st.integers(1, 5))
def test_missing(baskets, min_count, missing, min_item_count, max_length):
    expected = {}
    for size in range(missing + 1, (max_length or 6) + 1):
        for items in combinations("abcdef", size):
            held = nearly(baskets, items, missing)
            if len(held) >= min_count and all(sum(item in each for each in held) >= min_item_count for item in items):
                expected[items] = len(held)
    options = {"min_count": min_count, "missing": missing, "min_item_count": min_item_count, "max_length": max_length}
    assert oracle.as_itemsets(streamarm.frequent_itemsets(baskets, **options)) == expected


def test_near_count_follows_a_window():
    miner, sold = streamarm.Miner(300, min_count=10), data.shop(900)
    for end in range(100, 901, 100):
        miner.update(sold[end - 100 : end])
        rules = miner.rules.query(sort="near_count")
        assert [rule.near_count for rule in rules] == [
            len(nearly(sold[max(end - 300, 0) : end], rule.antecedent + rule.consequent, 1)) for rule in rules
        ]


def test_the_command_on_real_baskets():
    path, baskets = data.dataset("groceries.csv"), data.baskets_of("groceries.csv")
    flags = "--missing", 1, "--min-count", 600, "--min-item-count", 400, "--min-length", 3
    rows = list(map(json.loads, run("mine", path, *flags, "--format", "jsonl").out.splitlines()))
    assert len(rows) > 10
    assert [row["count"] for row in rows] == [len(nearly(baskets, row["items"], 1)) for row in rows]
    assert "more than 1,000" in run("mine", path, "--missing", 2, "--min-count", 5, "--max-itemsets", 1000).error


@pytest.mark.parametrize("options", [{"missing": 1}, {"min_item_count": 2, "min_count": 2}])
def test_what_is_lacking_is_named(options):
    with pytest.raises(streamarm.InputError, match="missing"):
        streamarm.frequent_itemsets([["a", "b"]], **options)
