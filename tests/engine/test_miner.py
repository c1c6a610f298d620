import time

import pyarrow as pa
import pytest

import streamarm
from streamarm import InputError, Miner
from tests.support import data, oracle

NOW = time.time()


@pytest.mark.parametrize("step", [1, 1000], ids=["one by one", "at once"])
@pytest.mark.parametrize("case", oracle.CASES, ids=lambda case: case["name"])
def test_known_answers(case, step):
    miner = Miner("all", **oracle.case_options(case))
    for start in range(0, len(case["baskets"]), step):
        miner.update(case["baskets"][start : start + step])
    assert oracle.as_itemsets(miner.itemsets) == oracle.case_itemsets(case)
    assert {key: counts[:2] for key, counts in oracle.as_rules(miner.rules).items()} == oracle.case_rules(case)
    for kind in ("closed", "maximal"):
        assert sorted(list(row.items) for row in miner.itemsets.of_kind(kind)) == sorted(case[kind])


def test_drift_is_followed_by_promotion_and_backfill_rather_than_by_mining_again():
    miner, sold = Miner(4000, min_support="2%"), []
    for slide in range(60):
        sold += data.shop(4000 if slide == 0 else 100, seed=slide // 15)[-(4000 if slide == 0 else 100) :]
        miner.update(sold[-(4000 if slide == 0 else 100) :])
        assert oracle.as_itemsets(miner.itemsets) == oracle.itemsets_by_projection(sold[-4000:], 80)
    work = miner._engine.itemsets.work
    assert work["promotions"] > work["reshapes"] > 0
    assert work["backfills"] > 0
    assert work["remines"] <= 2


def sale(id_, *items, **fields):
    return {"id": id_, "items": list(items), **fields}


TIMELINES = {
    "a repeat changes nothing": ("all", [sale("1", "a"), sale("1", "a")], {"a": 1}, {"duplicate": 1}),
    "the first of a conflict stays": ("all", [sale("1", "a"), sale("1", "b")], {"a": 1}, {"conflict": 1}),
    "a stale version": ("all", [sale("1", "b", version=2), sale("1", "a", version=1)], {"b": 1}, {"duplicate": 1}),
    "an edit keeps its place": (
        2,
        [sale("1", "a"), sale("2", "b"), sale("1", "c", version=1), sale("3", "d")],
        {"b": 1, "d": 1},
        {"replaced": 1},
    ),
    "a void leaves a hole": (2, [["a"], ["b"], sale("1", "c"), {"id": "1", "void": True}], {"b": 1}, {"voided": 1}),
    "a void may come first": ("all", [{"id": 1, "void": True}, sale("1", "a", version=9)], {}, {"voided": 2}),
    "a repeat after expiry": (1, [sale("1", "a"), ["b"], sale("1", "a")], {"b": 1}, {"duplicate": 1}),
    "the window's old edge is open": (
        "10s",
        [sale("1", "a", ts=100), sale("2", "b", ts=110), sale("3", "c", ts=100), sale("4", "d", ts=101)],
        {"b": 1, "d": 1},
        {"late": 1},
    ),
    "a fast clock wipes nothing": ("1h", [sale("1", "a", ts=NOW), sale("2", "b", ts=NOW + 7200)], {"a": 1, "b": 1}, {}),
    "no timestamp takes its arrival": ("1h", [sale("1", "a", ts=100), ["b"]], {"b": 1}, {}),
    "seconds, milliseconds and text agree": (
        "1s",
        [sale("1", "a", ts=1.6e9), sale("2", "a", ts=1.6e12), sale("3", "a", ts="2020-09-13T14:26:40+02:00")],
        {"a": 3},
        {},
    ),
    "items are cleaned": (
        "all",
        [[17, "17", None, " ", "", {"id": "a", "qty": 2}, {"id": "b", "qty": -1}, float("nan")]],
        {"17": 1, "a": 1},
        {},
    ),
}


@pytest.mark.parametrize(("window", "events", "counts", "outcomes"), TIMELINES.values(), ids=TIMELINES)
def test_timelines(window, events, counts, outcomes):
    miner = Miner(window, min_count=1, max_length=1)
    for event in events:
        miner.update([event])
    assert {row.items[0]: row.count for row in miner.itemsets} == counts
    assert {key: total for key, total in miner.outcomes.items() if key != "counted"} == outcomes


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("milk", "must be a list"),
        ([1.5], "string or a whole number"),
        ([["nested"]], "whole number"),
        ({"id": "1"}, "`items` is required"),
        ({"void": True}, "needs the `id`"),
        ({"items": [], "ts": NOW + 90_000}, "in the future"),
        ({"items": [], "ts": float("nan")}, "not a time"),
        ({"items": [], "ts": "2027-01-02 10:00"}, "ts"),
    ],
)
def test_a_bad_basket_is_named_and_nothing_is_added(bad, cause):
    miner = Miner()
    with pytest.raises(InputError, match=cause):
        miner.update([["a"], bad])
    assert miner.baskets == 0


@pytest.mark.parametrize(
    "options", [{"window": 0}, {"window": "6M"}, {"min_support": 5}, {"min_confidence": "high"}, {"min_count": 0.5}]
)
def test_a_bad_setting_is_named(options):
    with pytest.raises(InputError, match=next(iter(options)).replace("_", "-")):
        Miner(**options)


def test_defaults_keep_one_off_baskets_out():
    miner = Miner()
    miner.update([["a", "b"]] * 4)
    assert (len(miner.rules), miner.min_count) == (0, 5)
    miner.update(iter([("a", "b")]))
    assert len(miner.rules) == 2


def test_results_are_tables_that_later_updates_leave_alone():
    miner = Miner(2, min_count=2)
    miner.update(pa.array([["a", "b"], ["a", "b"]]))
    rules = miner.rules
    miner.update([["c"], ["c"]])
    assert streamarm.Rule(("a",), ("b",), 2, 2, 2, 1.0, 1.0, 1.0) in list(rules)
    assert rules.to_pandas()["count"].tolist() == rules.to_arrow()["count"].to_pylist() == [2, 2]
    assert len(miner.rules.to_pandas()) == len(miner.rules.to_arrow()) == 0
