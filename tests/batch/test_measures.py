import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlxtend import frequent_patterns as theirs
from mlxtend.preprocessing import TransactionEncoder
from scipy import stats

import streamarm
from streamarm import mlxtend as ours
from streamarm.rules.measures import MEASURES, Counts
from tests.support import data, oracle

UNIT, SIGNED, POSITIVE = (0, 1), (-1, 1), (0, math.inf)
RANGES = {
    **dict.fromkeys(
        ("count", "antecedent_count", "consequent_count", "lift", "conviction", "odds_ratio", "chi_squared"), POSITIVE
    ),
    **dict.fromkeys(("added_value", "zhang", "yules_q", "phi"), SIGNED),
    "lift_low": POSITIVE,
    "evidence": (-math.inf, math.inf),
    "leverage": (-0.25, 0.25),
    "certainty": (-math.inf, 1),
}
cells = st.integers(0, 6) | st.integers(0, 3000)


@given(cells, cells, cells, cells)
def test_measures_stay_in_range_and_agree_with_scipy(both, left, right, neither):
    left, right = left + (both + left == 0), right + (both + right == 0)
    total, table = both + left + right + neither, [[both, left], [right, neither]]
    counts = Counts(np.array([both]), np.array([both + left]), np.array([both + right]), total)
    found = {name: measure(counts).item() for name, measure in MEASURES.items()}
    for name, value in found.items():
        low, high = RANGES.get(name, UNIT)
        assert low <= value <= high, name
    assert found["fisher_p"] == pytest.approx(stats.fisher_exact(table, "greater").pvalue, rel=1e-8, abs=1e-300)
    assert found["fisher_p_less"] == pytest.approx(stats.fisher_exact(table, "less").pvalue, rel=1e-8, abs=1e-300)
    interval = stats.binomtest(both, both + left).proportion_ci(method="wilson")
    assert (found["confidence_low"], found["confidence_high"]) == pytest.approx(tuple(interval), abs=1e-12)
    if right + neither and left + neither:
        assert found["chi_squared"] == pytest.approx(
            stats.chi2_contingency(table, correction=False).statistic, abs=1e-9
        )
    if left * right:
        odds = stats.contingency.odds_ratio(table, kind="sample").statistic
        assert (found["odds_ratio"], found["yules_q"]) == pytest.approx((odds, (odds - 1) / (odds + 1)))


def test_the_remaining_measures_on_a_worked_table():
    counts = Counts(np.array([20]), np.array([25]), np.array([80]), 200)
    expected = {"coverage": 0.125, "added_value": 0.4, "cosine": 20 / 2000**0.5, "imbalance_ratio": 55 / 85}
    expected |= {"all_confidence": 0.25, "max_confidence": 0.8, "phi": 2000 / (25 * 175 * 80 * 120) ** 0.5}
    assert {name: MEASURES[name](counts).item() for name in expected} == pytest.approx(expected)


@pytest.fixture(scope="module")
def frame():
    encoder, baskets = TransactionEncoder(), data.shop(503)
    return pd.DataFrame(encoder.fit_transform(baskets), columns=encoder.columns_)


def by_rule(rules):
    return {(row[0], row[1]): row[2:] for row in rules.itertuples(index=False)}


def test_measures_agree_with_mlxtend(frame):
    expected = theirs.association_rules(theirs.apriori(frame, 0.02, use_colnames=True), min_threshold=0.301)
    names = {"zhang": "zhangs_metric"} | {
        name: name for name in ("lift", "leverage", "conviction", "jaccard", "certainty", "kulczynski")
    }
    expected = by_rule(expected[["antecedents", "consequents", *names.values()]])
    rules = streamarm.mine(frame, 0.02, 0.301).with_measures(*names)
    assert len(rules) == len(expected) > 100
    for rule in rules:
        values = [getattr(rule, name) for name in names]
        assert values == pytest.approx(list(expected[frozenset(rule.antecedent), frozenset(rule.consequent)]))


@pytest.mark.parametrize("name", ["apriori", "fpgrowth", "fpmax"])
@pytest.mark.parametrize("options", [{}, {"use_colnames": True}, {"use_colnames": True, "max_len": 2}])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_mlxtend_module_finds_the_same_itemsets(frame, name, options, is_sparse):
    frame = frame.astype(pd.SparseDtype(bool, False)) if is_sparse else frame
    found, expected = (getattr(module, name)(frame, min_support=0.02, **options) for module in (ours, theirs))
    assert list(found.columns) == list(expected.columns)
    assert dict(zip(found.itemsets, found.support, strict=True)) == pytest.approx(
        dict(zip(expected.itemsets, expected.support, strict=True))
    )


@pytest.mark.parametrize(
    "options",
    [
        {"min_threshold": 0.601},
        {"metric": "lift", "min_threshold": 1.2},
        {"support_only": True, "min_threshold": 0.03},
        {"min_threshold": 2},
    ],
)
def test_the_mlxtend_module_finds_the_same_rules(frame, options):
    itemsets = (theirs.fpmax if options.get("support_only") else theirs.apriori)(frame, 0.02, use_colnames=True)
    found, expected = (module.association_rules(itemsets, **options) for module in (ours, theirs))
    assert list(found.columns) == list(expected.columns)
    found, expected = by_rule(found), by_rule(expected)
    assert found.keys() == expected.keys()
    assert all(found[key] == pytest.approx(values, nan_ok=True) for key, values in expected.items())


@given(st.lists(st.lists(st.sampled_from("abcdef"), max_size=6), max_size=20))
def test_improvement_and_redundancy_equal_brute_force(baskets):
    every = oracle.rules(oracle.itemsets(baskets, 1), 0)
    for rule in streamarm.mine(baskets, min_count=1, min_confidence=0.3).with_measures("improvement", "redundant"):
        shorter = [
            n / base for (a, c), (n, base, _) in every.items() if c == rule.consequent and set(a) < set(rule.antecedent)
        ]
        assert rule.redundant == any(confidence >= rule.confidence for confidence in shorter)
        assert rule.improvement == pytest.approx(
            rule.confidence - max([*shorter, rule.consequent_count / len(baskets)])
        )


def test_among_independent_items_nothing_is_significant_but_what_was_planted():
    random = np.random.default_rng(0)
    bought = random.random((5000, 40)) < np.linspace(0.05, 0.6, 40)
    rules = streamarm.mine([np.flatnonzero(row) for row in bought], 0.01, 0.3)
    assert len(rules) > 20_000
    assert len(rules.query(significant=0.05)) == 0
    bought[:400, :2] = True
    planted = streamarm.mine([np.flatnonzero(row) for row in bought], 0.01, 0.3).query(
        significant=0.05, where="length=2"
    )
    assert set(oracle.as_rules(planted)) == {(("0",), ("1",)), (("1",), ("0",))}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(5))
def test_the_mlxtend_module_treats_nulls_alike(seed):
    cells = np.random.default_rng(seed).choice([1, 0, np.nan], (40, 6), p=[0.6, 0.3, 0.1])
    frame = pd.DataFrame(cells, columns=list("abcdef"))
    for name in ("fpmax", "fpgrowth"):
        found, expected = (getattr(module, name)(frame, 0.3, True, bool(seed % 2)) for module in (ours, theirs))
        assert dict(found.to_numpy()[:, ::-1]) == pytest.approx(dict(expected.to_numpy()[:, ::-1]))
    expected = theirs.fpgrowth(frame, 0.01, True, bool(seed % 2), max_len=2)
    found, expected = (
        {
            row[:2]: row[2:]
            for row in module.association_rules(expected, 40, frame, True, min_threshold=0.61).itertuples(False)
        }
        for module in (ours, theirs)
    )
    assert found.keys() == expected.keys() != set()
    assert all(found[rule] == pytest.approx(expected[rule]) for rule in found)


@pytest.mark.parametrize("name", ["apriori", "fpgrowth", "fpmax", "hmine"])
def test_the_mlxtend_module_gives_the_same_empty_frames(name):
    frame = pd.DataFrame({"a": [True, False, False], "b": [False, True, False]})
    pd.testing.assert_frame_equal(getattr(ours, name)(frame, 0.9), getattr(theirs, name)(frame, 0.9))
    singles = getattr(ours, name)(frame, np.float64(1 / 3))
    assert len(singles) == 2
    pd.testing.assert_frame_equal(ours.association_rules(singles), theirs.association_rules(singles))


def test_the_mlxtend_module_reports_its_progress(frame, capsys):
    theirs.apriori(frame, 0.02, verbose=1, low_memory=True)
    expected = capsys.readouterr().out
    ours.apriori(frame, 0.02, verbose=1, low_memory=True)
    assert capsys.readouterr().out == expected
