import json
import random

import numpy as np
import pytest
from scipy import stats

import streamarm
from streamarm.rules import change
from streamarm.rules.measures import Counts
from tests.support import data, oracle
from tests.support.commands import run

SETTINGS = {"min_count": 30, "min_confidence": "0.3", "max_length": 3}


def two_stores():
    """In the south gin goes with tonic, and the bundle of pasta and pesto sells more."""
    chance, events = random.Random(0), []
    for number, items in enumerate(data.shop(6000, products=8)):
        is_south = number % 2
        items += [item for item in ("gin", "tonic") if chance.random() < 0.1]
        items += ["tonic"] * (is_south and "gin" in items and chance.random() < 0.7)
        items += ["pasta", "pesto"] * (chance.random() < (0.15 if is_south else 0.03))
        events.append(
            {"ts": 1.7e9 + 86_400 * is_south, "items": items, "attrs": {"store": ["north", "south"][is_south]}}
        )
    return events


def test_both_sides_are_counted_and_each_change_has_its_kind():
    events = two_stores()
    found = streamarm.compare(events, "store=north", "store=south", **SETTINGS)
    changes = {(*row.antecedent, *row.consequent): row.change for row in found}
    assert (changes["gin", "tonic"], changes["pasta", "pesto"]) == ("association", "volume")
    assert all({"gin", "tonic", "pasta", "pesto"} & set(items) for items in changes)
    sides = [[event["items"] for event in events[at::2]] for at in (0, 1)]
    counts = [oracle.itemsets(side, 1, 3) for side in sides]
    strong = [oracle.rules({s: n for s, n in each.items() if n >= 30}, "0.3") for each in counts]
    for row in found:
        assert any((row.antecedent, row.consequent) in rules for rules in strong)
        for figures, own in zip((row.a, row.b), counts, strict=True):
            both, left, right = (
                own.get(tuple(sorted(items)), 0)
                for items in (row.antecedent + row.consequent, row.antecedent, row.consequent)
            )
            assert (figures.count, figures.antecedent_count, figures.consequent_count) == (both, left, right)
            assert (figures.baskets, figures.lift) == (3000, pytest.approx(both * 3000 / left / right))


def test_every_way_to_name_the_sides_agrees(tmp_path):
    events, miner = two_stores(), streamarm.Miner(split_by="store", **SETTINGS)
    expected = list(streamarm.compare(events, "store=north", "store=south", **SETTINGS))
    miner.update(events)
    for sides in (("store=north", "store!=north"), ("2023-11-14..2023-11-15", "2023-11-15..")):
        assert list(streamarm.compare(events, *sides, **SETTINGS)) == list(miner.compare(*sides)) == expected
    (path := tmp_path / "sales.jsonl").write_text("\n".join(map(json.dumps, events)))
    flags = "--a", "store=north", "--b", "store=south", "--min-count", 30, "--min-confidence", "30%", "--max-length", 3
    rows = map(json.loads, run("compare", path, *flags, "--format", "jsonl").out.splitlines())
    assert [(row["b"]["count"], row["change"]) for row in rows] == [(row.b.count, row.change) for row in expected]
    assert "gin => tonic" in run("compare", path, *flags, "--antecedent", "gin").out
    assert "a_count,a_antecedent_count" in run("compare", path, *flags, "--format", "csv").out
    assert "has no baskets" in run("compare", path, "--a", "store=west", "--b", "store=south").error
    assert "a side reads like" in run("compare", path, "--a", "north", "--b", "south").error


@pytest.mark.parametrize("seed", range(20))
def test_the_chances_equal_scipys(seed):
    chance = np.random.default_rng(seed)
    tables = [chance.integers(1, [40, 90, 90, 900]).tolist() for _ in "ab"]
    (n, a, c, total), (m, b, d, other) = sides = [(x, x + y, x + z, x + y + z + rest) for x, y, z, rest in tables]
    one, two = (Counts(*(np.array([each]) for each in side[:3]), side[3]) for side in sides)

    def fisher(trials, other_trials, way):
        return stats.fisher_exact([[n, trials - n], [m, other_trials - m]], way).pvalue

    way = "greater" if n / total > m / other else "less"
    assert change.volume_p(one, two) == pytest.approx(min(2 * fisher(total, other, way), 1))
    share = (a * c / total) / (a * c / total + b * d / other)
    way = "greater" if n / (n + m) > share else "less"
    weaker = max(stats.binomtest(n, n + m, share, way).pvalue, 2 * min(fisher(a, b, way), fisher(c, d, way)))
    assert change.association_p(one, two) == pytest.approx(min(2 * weaker, 1))


@pytest.mark.parametrize("name", ["groceries.csv", "online_retail.csv.gz"])
def test_random_halves_of_a_real_shop_do_not_differ(name):
    def differs(chance):
        events = [{"items": items, "attrs": {"half": chance.randrange(2)}} for items in data.baskets_of(name)]
        return len(streamarm.compare(events, "half=0", "half=1")) > 0

    assert sum(differs(random.Random(seed)) for seed in range(20 if name == "groceries.csv" else 5)) <= 1


def test_emerging_rules_say_what_changed():
    events = two_stores()
    rules = streamarm.mine(events[::2] + events[1::2], recent=3000, show="emerging", **SETTINGS)
    changes = {(*row.antecedent, *row.consequent): row.change for row in rules}
    assert (changes["gin", "tonic"], changes["pasta", "pesto"]) == ("association", "volume")


def test_a_split_has_one_summary(tmp_path):
    events = [*two_stores(), *({"items": ["tea"], "attrs": {"store": f"kiosk {n}"}} for n in range(9))]
    (path := tmp_path / "sales.jsonl").write_text("\n".join(map(json.dumps, events)))
    done = run("mine", path, "--split-by", "store", "--min-count", 30, "--limit", 1)
    assert [line.split(":")[0] for line in done.out.splitlines() if ": the best" in line] == ["north", "south"]
    first, second = done.err.splitlines()
    assert first.endswith("rules from 6,009 baskets, for 11 values of store")
    assert second.startswith("no rule for 9 of them: kiosk 0, ")
