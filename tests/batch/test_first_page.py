import json
import random

import numpy as np
import pandas
import pytest
from scipy.stats import binomtest

import streamarm
from streamarm import InputError
from tests.support import data
from tests.support.commands import run


@pytest.fixture(scope="module")
def rules():
    """One large family, ten separate habits, and a fluke with the highest lift."""
    chance = random.Random(0)
    baskets = [chance.sample([f"bag{n}" for n in range(9)], 6) for _ in range(300)] + [["fluke", "luck"]] * 2
    baskets += [[f"a{n}", f"b{n}"][: chance.choice([1, 2, 2])] for n in range(10) for _ in range(100)]
    return streamarm.mine(baskets + [["<b>$x"]] * 3000, min_count=2, min_confidence=0.1, max_length=4)


def test_each_set_comes_once_and_no_family_or_fluke_leads(rules):
    sets = [frozenset(rule.antecedent + rule.consequent) for rule in rules.query(sort="overview")]
    assert len(set(sets)) == len(sets)
    assert set(sets) == {frozenset(rule.antecedent + rule.consequent) for rule in rules}
    assert 1 <= sum(min(items).startswith("bag") for items in sets[:10]) <= 2
    assert {"fluke", "luck"} not in sets[:10]
    assert rules.query()[0].antecedent == ("fluke",)
    assert list(rules.query(sort="overview", offset=3, limit=4)) == list(rules.query(sort="overview"))[3:7]


def test_the_lower_bound_of_lift(rules):
    for rule in rules.with_measures("lift_low")[::97]:
        rarer, commoner = sorted((rule.antecedent_count, rule.consequent_count))
        low = binomtest(rule.count, rarer).proportion_ci(method="wilson").low
        assert rule.lift_low == pytest.approx(low * rules.sets.baskets / commoner)


def test_only_a_table_without_a_sort_is_an_overview(start_daemon):
    path = data.dataset("groceries.csv")
    daemon, total = start_daemon(), len(streamarm.mine(path))
    daemon.post(data.baskets_of("groceries.csv"))
    for command in (["mine", path], ["rules", "--url", daemon.url]):
        table, by_lift, rows = (
            run(*command, "--limit", 0, *more).out for more in ([], ["--sort", "lift"], ["--format", "jsonl"])
        )
        lifts = [json.loads(row)["lift"] for row in rows.splitlines()]
        assert lifts == sorted(lifts, reverse=True)
        assert len(table.splitlines()) < len(by_lift.splitlines()) - 1 == len(lifts) == total
        assert table.splitlines()[1].endswith("root vegetables => other vegetables")
        assert "'yoghurt'; did you mean 'yogurt'?" in run(*command, "--consequent", "yoghurt").err
        either = run(
            *command, "--consequent", "yogurt", "--consequent", "soda", "--any", "--format", "jsonl", "--limit", 0
        )
        assert either.out.splitlines() == [
            row for row in rows.splitlines() if {"yogurt", "soda"} & set(json.loads(row)["consequent"])
        ]
    assert "'baby food' is in only 1 of the baskets" in run("mine", path, "--item", "baby food").err


def test_a_slip_in_python_is_named(rules):
    with pytest.warns(UserWarning, match="'Fluek'; did you mean 'fluke'"):
        assert not len(rules.query(item="Fluek"))
    for wrong, right in (("confidence", "min_confidence"), ("support", "min_support"), ("maxlen", "max_length")):
        with pytest.raises(InputError, match=f"did you mean '{right}'"):
            streamarm.mine([], **{wrong: 0.5})


def test_a_notebook_shows_tables(rules):
    caption, heading, *rows = repr(rules).splitlines()
    assert caption.startswith(f"{len(rules):,} rules from 4,302 baskets, at min_count=2, min_confidence=0.1")
    assert (heading.split()[-1], len(rows)) == ("rule", 10)
    assert repr(rules.best_first("lift")).splitlines()[2].endswith("fluke => luck")
    page = streamarm.frequent_itemsets([["<b>$x"]], min_count=1)._repr_html_()
    assert "&lt;b&gt;$x" in page
    assert "<b>" not in page
    assert repr(rules[:0]).startswith("0 rules")


def test_masks_and_polars(rules):
    frame, mask = rules.to_polars(), rules.column("lift") > 20
    assert frame["antecedent"].to_list() == [list(rule.antecedent) for rule in rules]
    for same in (mask, mask.tolist(), pandas.Series(mask), frame["lift"] > 20, np.flatnonzero(mask)):
        assert list(rules[same]) == [rule for rule in rules if rule.lift > 20]
    assert rules[np.int64(-1)] == list(rules)[-1]
    for wrong in (mask[1:], "lift"):
        with pytest.raises(InputError):
            rules[wrong]
