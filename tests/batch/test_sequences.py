"""Sequential patterns, against brute force and as an analyst asks for them."""

import csv
import json
import random
import re
import signal
import threading
import time
from datetime import date, timedelta

import pandas
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamarm
from streamarm.batch.sequences import READABLE, SequenceRequest
from streamarm.mining import sequences as search
from tests.support import data
from tests.support import sequences as oracle
from tests.support.commands import run
from tests.support.sequences import counts_of, regulars

CUSTOMERS = [kept for own in regulars(0, 40, 5, 6) if (kept := list(filter(None, own)))]
FREQUENT = oracle.frequent(CUSTOMERS, 5)
BY = "--by", "card", "--min-count", 5

baskets = st.lists(st.sampled_from("abcd"), max_size=3)


def check(customers, min_count, **limits):
    expected = oracle.frequent(customers, min_count, **limits)
    assert counts_of(streamarm.sequences(customers, min_count=min_count, **limits)) == expected
    assert counts_of(streamarm.sequences(customers, min_count=min_count, closed=True, **limits)) == oracle.closed(
        expected
    )


@settings(max_examples=max(settings().max_examples, 200))
@given(
    st.lists(st.lists(baskets, max_size=4), max_size=6),
    st.integers(1, 3),
    st.none() | st.integers(1, 5),
    st.none() | st.integers(1, 3),
)
def test_any_customers(customers, min_count, max_length, max_gap):
    check(customers, min_count, max_length=max_length, max_gap=max_gap)


@pytest.mark.parametrize("max_gap", [None, 1, 5, 70])
@pytest.mark.parametrize("seed", range(2))
def test_histories_longer_than_a_word(seed, max_gap):
    chance = random.Random(seed)
    customers = [
        [
            chance.sample("abcd", chance.randint(1, 2)) if chance.random() < 0.06 or at in (63, 64) else []
            for at in range(size)
        ]
        for size in (1, 63, 64, 65, 128, 129, 200)
    ]
    check(customers, 2, max_length=4, max_gap=max_gap)


@pytest.mark.parametrize("max_gap", [None, 2])
@pytest.mark.parametrize("is_cramped", [False, True])
def test_threads_and_a_lack_of_room_change_nothing(monkeypatch, is_cramped, max_gap):
    monkeypatch.setattr(search, "_LEAST_ENTRIES_TO_SHARE", 0)
    if is_cramped:
        monkeypatch.setattr(search, "_COPIES", 0)
        monkeypatch.setattr(search, "_SPARE_ENTRIES", 40)
    customers = regulars(1, 30, 5, 60)
    found = streamarm.sequences(customers, min_count=2, max_gap=max_gap, threads=3)
    assert counts_of(found) == oracle.frequent(customers, 2, max_gap=max_gap)


def test_with_a_gap_a_part_may_be_rarer_than_the_whole():
    found = counts_of(streamarm.sequences([[["a"], ["b"], ["c"]]], min_count=1, max_gap=1))
    assert (("a",), ("b",), ("c",)) in found
    assert (("a",), ("c",)) not in found


@pytest.mark.parametrize("max_gap", [None, 1])
def test_a_long_pattern_within_the_budget_is_found(max_gap):
    found = streamarm.sequences([[["milk"]] * 100] * 2, min_count=2, max_gap=max_gap, max_itemsets=100)
    assert counts_of(found) == {(("milk",),) * length: 2 for length in range(1, 101)}


def test_a_refusal_names_thresholds_that_fit():
    assert len(streamarm.sequences(CUSTOMERS, min_count=5, max_itemsets=len(FREQUENT))) == len(FREQUENT)
    with pytest.raises(streamarm.InputError, match=f"more than {len(FREQUENT) - 1} sequences") as refusal:
        streamarm.sequences(CUSTOMERS, min_count=5, max_itemsets=len(FREQUENT) - 1)
    count, length = map(int, re.findall(r"--\S+ (\d+)", str(refusal.value)))
    assert len(oracle.frequent(CUSTOMERS, count)) < len(FREQUENT) > len(oracle.frequent(CUSTOMERS, 5, length))


def test_twins_with_endless_patterns_are_refused():
    with pytest.raises(streamarm.InputError, match="more than 5,000,000 sequences; it would fit with --max-length"):
        streamarm.sequences([[list(range(40))] * 40] * 2, min_count=2)


def test_ctrl_c_ends_the_search():
    request, threads = SequenceRequest({"min_count": 300, "max_itemsets": 50_000_000}), set(threading.enumerate())

    def press():
        if request.stage == "mining":
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        request.answer(regulars(0, 3000, 60, 20, 6), press)
    deadline = time.monotonic() + 60
    for thread in set(threading.enumerate()) - threads:
        thread.join(deadline - time.monotonic())
        assert not thread.is_alive()


def test_the_count_is_chosen_unless_given():
    customers = regulars(2, 60, 8, 6)
    found = streamarm.sequences(customers)
    assert found.thresholds == "auto"
    assert READABLE / 3 < len(found) <= READABLE + 6
    assert counts_of(found) == oracle.frequent(customers, found.min_count)
    assert streamarm.sequences(customers, "25%").min_count == 15
    assert len(streamarm.sequences([])) == len(streamarm.sequences([[["tea"], ["jam"]]])) == 0


def test_the_table():
    found = streamarm.sequences(iter([([1], {3, 2}), iter([[1], [3, 2, 2]]), [], [[1]]]), min_count=2, exclude=["3"])
    assert [(row.sequence, row.count, row.support) for row in found.best_first("count")] == [
        ((("1",),), 3, 0.75),
        ((("2",),), 2, 0.5),
        ((("1",), ("2",)), 2, 0.5),
    ]
    assert found.containing("1", "2").to_polars()["sequence"].to_list() == [[["1"], ["2"]]]
    assert found.containing("2").with_measures("baskets").to_pandas()["baskets"].sum() == 3
    assert repr(found).startswith("3 sequences from 4 customers, at min_count=2")
    assert "1 -> 2" in repr(found)
    assert found[:0].to_arrow().schema == found.to_arrow().schema


@pytest.mark.parametrize(
    ("customers", "options", "message"),
    [
        ([["tea", "jam"]], {}, "a basket of customer 0 must be a list of items, not 'tea'"),
        (["tea"], {}, "holds the customer"),
        ("sales.csv", {}, "holds the customer"),
        (pandas.DataFrame({"item": ["tea"]}), {}, "holds the customer"),
        ([[[["tea"]]]], {}, "must be"),
        ([[["tea"]]], {"max_gap": "7d"}, "needs a time for every basket"),
        ([[["tea"]]], {"max_gap": 0}, "max-gap must be"),
        ([[["tea"]]], {"maxgap": 1}, "max_gap"),
        ([[["tea"]]], {"time_column": "day"}, "needs by"),
        ([{"items": ["tea"], "attrs": {"card": 1}}], {"by": "shopper"}, "no basket has the attribute 'shopper'"),
        ([{"items": ["tea"], "attrs": {"card": 1}}], {"by": "card", "max_gap": "7d"}, "needs a time"),
    ],
)
def test_bad_input(customers, options, message):
    with pytest.raises(streamarm.InputError, match=message):
        streamarm.sequences(customers, **options)


def test_events_count_as_edited_and_go_by_time_then_by_order():
    def event(name, day, *items, **more):
        return {"id": name, "ts": f"2025-03-0{day}T10:00:00Z", "items": items, "attrs": {"card": 7}} | more

    events = [event("c", 3, "stove"), event("a", 1, "map"), event("d", 3, "gas"), event("b", 2, "rope")]
    events += [event("a", 1, "tent", version=1), event("b", 2, void=True), event("e", 2, "gum", attrs={})]
    found = streamarm.sequences(events, by="card", min_count=1, closed=True)
    assert counts_of(found) == {(("tent",), ("stove",), ("gas",)): 1}
    assert any("1 basket" in note and "without a card" in note for note in found.notes)


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    """A file of line items in no order, and the days of each customer's baskets."""
    chance, path = random.Random(0), tmp_path_factory.mktemp("sequences") / "sales.csv"
    days = [sorted(chance.sample(range(30), len(own))) for own in CUSTOMERS]
    lines = [
        (f"r{card}-{day}", item, date(2025, 3, 1) + timedelta(day), f"c{card}", "north" if card % 2 else "south")
        for card, own in enumerate(CUSTOMERS)
        for day, basket in zip(days[card], own, strict=True)
        for item in basket
    ]
    chance.shuffle(lines)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("receipt", "item", "date", "card", "store"), *lines])
    return path, days


def listed(*arguments):
    rows = map(json.loads, run("sequences", *arguments, "--format", "jsonl").out.splitlines())
    return {tuple(map(tuple, row["sequence"])): row["count"] for row in rows}


def test_the_command(sales):
    file, days = sales
    assert (
        listed(file, *BY) == counts_of(streamarm.sequences(pandas.read_csv(file), by="card", min_count=5)) == FREQUENT
    )
    assert listed(file, *BY, "--closed", "--max-gap", 1) == oracle.closed(oracle.frequent(CUSTOMERS, 5, max_gap=1))
    assert listed(file, *BY, "--max-gap", "7d", "--max-length", 3) == oracle.frequent(CUSTOMERS, 5, 3, 7, days)
    assert listed(file, *BY, "--filter", "store=north", "--timezone", "Asia/Tokyo") == oracle.frequent(
        CUSTOMERS[1::2], 5
    )
    assert listed(file, *BY, "--item", "p1", "--exclude", "p0", "--min-baskets", 2).keys() == {
        pattern for pattern in FREQUENT if len(pattern) > 1 and {"p0", "p1"} & set(sum(pattern, ())) == {"p1"}
    }
    assert "'shopper'" in run("sequences", file, "--by", "shopper").error
    assert "overwrite" in run("sequences", file, *BY, "-o", file).error


def test_the_outputs(sales, tmp_path):
    (names := tmp_path / "products.csv").write_text("sku,name\np0,Tent\np1,Stove\n")
    asked = "sequences", sales[0], *BY, "--catalogue", names
    table = run(*asked, "--min-baskets", 2, "--limit", 3)
    assert "Tent -> Tent" in table.out
    assert "the best 3 of " in table.err
    assert not run(*asked, "-o", tmp_path / "found.csv").out + run(*asked, "-o", tmp_path / "found.parquet").out
    cells = pandas.read_csv(tmp_path / "found.csv").set_index("sequence")["count"]
    assert dict(cells) == {" -> ".join(f"{{{', '.join(items)}}}" for items in each): n for each, n in FREQUENT.items()}
    rows = pyarrow.parquet.read_table(tmp_path / "found.parquet").to_pylist()
    assert {tuple(map(tuple, row["sequence"])): row["count"] for row in rows} == FREQUENT


def test_a_real_shop():
    customers = oracle.online_retail_customers()
    found = streamarm.sequences(data.dataset("online_retail.csv.gz"), "2%", by="CustomerID")
    assert (found.customers, len(found)) == (4339, 5908)
    assert counts_of(found) == counts_of(streamarm.sequences(customers, "2%"))
    for row in found.best_first("length", 3):
        assert row.count == sum(oracle.holds(baskets, row.sequence) for baskets in customers)
