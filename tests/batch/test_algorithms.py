"""One contract for every algorithm, and what makes each one itself."""

import json
import random
from collections import Counter
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamarm
from streamarm.files.spool import Spool
from streamarm.mining.registry import ALGORITHMS
from tests.support import data, oracle
from tests.support.commands import run

every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
small_baskets = st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=7), max_size=25)


def test_the_command_line_offers_them_all():
    assert f"[{'|'.join(ALGORITHMS)}]" in run("mine", "--help").out


@every_algorithm
def test_known_answers(algorithm):
    for case in oracle.CASES:
        options = oracle.case_options(case) | {"algorithm": algorithm}
        found = oracle.as_rules(streamarm.mine(case["baskets"], **options))
        assert {key: counts[:2] for key, counts in found.items()} == oracle.case_rules(case), case["name"]
        assert oracle.as_itemsets(streamarm.frequent_itemsets(case["baskets"], **options)) == oracle.case_itemsets(case)
        for kind in ("closed", "maximal"):
            found = streamarm.frequent_itemsets(case["baskets"], kind=kind, **options)
            assert sorted(list(row.items) for row in found) == sorted(case[kind]), case["name"]


@every_algorithm
def test_totals_of_public_data(algorithm):
    for case in json.loads((data.dataset("retail.dat.gz").parents[1] / "cases/datasets.json").read_text()):
        rules = streamarm.mine(
            data.baskets_of(case["file"]), case["min_support"], case["min_confidence"], algorithm=algorithm
        )
        itemsets = streamarm.Itemsets.of(rules.frequent)
        assert (len(itemsets), itemsets.column("count").sum()) == (case["itemsets"], case["sum_of_itemset_counts"])
        assert len(rules) == case["rules"]
        assert (rules.sets.lengths(rules.side("consequent")) == 1).sum() == case["rules_with_one_consequent"]


@every_algorithm
@settings(max_examples=60)
@given(
    baskets=small_baskets,
    copies=st.sampled_from([1, 1, 3, 70]),
    share=st.sampled_from(["0.01", "0.15", "0.4"]),
    max_length=st.sampled_from([None, None, 1, 2, 3]),
    kind=st.sampled_from(["all", "all", "closed", "maximal"]),
)
def test_equal_to_brute_force(algorithm, baskets, copies, share, max_length, kind):
    baskets = baskets * copies + baskets[:3]
    frequent = oracle.itemsets(baskets, oracle.min_count_for(len(baskets), share), max_length)
    with patch("streamarm.mining.hash_tree.BUCKETS", 3), patch("streamarm.mining.levels.CANDIDATES_AT_ONCE", 5):
        found = streamarm.frequent_itemsets(baskets, share, algorithm=algorithm, max_length=max_length, kind=kind)
    assert oracle.as_itemsets(found) == {"all": dict, "closed": oracle.closed, "maximal": oracle.maximal}[kind](
        frequent
    )


@given(st.lists(st.lists(st.text("ab€", min_size=1, max_size=40) | st.integers(-(2**63), 2**63), max_size=20)))
def test_items_keep_their_names_across_the_chunks_that_they_are_read_in(baskets):
    baskets = [*baskets, list(range(1500)), *baskets]
    with patch.multiple("streamarm.events.building", BYTES_AT_ONCE=50, LEAST_TO_SPLIT=1):
        found = streamarm.frequent_itemsets(baskets, min_count=1, max_length=1)
    assert oracle.as_itemsets(found) == oracle.itemsets(baskets, 1, 1)


@pytest.mark.parametrize("seed", range(6))
def test_wide_dense_data_is_projected_again_on_threads(seed):
    chance = random.Random(seed)
    shares = [chance.choice([0.3, 0.6, 0.9, 0.99, 1]) for _ in range(22)]
    baskets = [[item for item, share in enumerate(shares) if chance.random() < share] for _ in range(60_000)]
    ours, plain = (streamarm.frequent_itemsets(baskets, 0.2, algorithm=name, threads=3) for name in ("auto", "apriori"))
    assert oracle.as_itemsets(ours) == oracle.as_itemsets(plain)


@given(
    baskets=small_baskets,
    confidence=st.sampled_from(["0", "0.5", "2/3", "1"]),
    max_consequent=st.sampled_from([None, 1, 2]),
    containing=st.lists(st.sampled_from("abz"), max_size=2, unique=True),
    min_length=st.integers(1, 4),
)
def test_constraints(baskets, confidence, max_consequent, containing, min_length):
    frequent, options = (
        oracle.itemsets(baskets, 2),
        {"min_count": 2, "containing": containing, "min_length": min_length},
    )

    def is_wanted(items):
        return set(containing) <= set(items) and len(items) >= min_length

    rules = streamarm.mine(baskets, min_confidence=confidence, max_consequent=max_consequent, **options)
    expected = oracle.rules(frequent, confidence, max_consequent)
    assert oracle.as_rules(rules) == {(a, c): counts for (a, c), counts in expected.items() if is_wanted(a + c)}
    for kind, keep in (("all", dict), ("closed", oracle.closed), ("maximal", oracle.maximal)):
        itemsets = streamarm.frequent_itemsets(baskets, kind=kind, **options)
        assert oracle.as_itemsets(itemsets) == {items: n for items, n in keep(frequent).items() if is_wanted(items)}
        assert all(row.support == row.count / len(baskets) for row in itemsets)


@given(baskets=small_baskets, top=st.integers(1, 40))
def test_top_k_needs_no_threshold(baskets, top):
    frequent = oracle.itemsets(baskets, 1)
    assert [row.count for row in streamarm.frequent_itemsets(baskets, top=top)] == sorted(frequent.values())[::-1][:top]
    counts = sorted((count for count, *_ in oracle.rules(frequent, "0.5").values()), reverse=True)
    assert [rule.count for rule in streamarm.mine(baskets, top=top)] == counts[:top]


def passes(algorithm, **options):
    baskets = data.baskets_of("T10I4D100K.dat.gz")
    return streamarm.frequent_itemsets(baskets, "0.5%", algorithm=algorithm, **options).passes


def scans(algorithm, **options):
    return [each.scans for each in passes(algorithm, **options)]


def test_each_algorithm_is_itself():
    apriori, dhp = passes("apriori"), passes("dhp")
    assert [each.survivors for each in dhp] == [each.survivors for each in apriori]
    assert dhp[1].candidates < apriori[1].candidates / 10
    assert dhp[3].scans < 0.5
    assert scans("apriori") == [1] * len(apriori)
    assert scans("apriori-tid")[3:] == [0] * (len(apriori) - 3)
    assert scans("apriori-hybrid")[-1] == 0
    assert scans("apriori-hybrid", memory=10) == scans("apriori")
    assert sum(scans("dic")) < sum(scans("apriori"))
    assert sum(scans("sampling")) < 3.5


def test_partition_reads_each_basket_on_disk_twice(tmp_path):
    (path := tmp_path / "baskets.dat").write_text("".join(f"{' '.join(basket)}\n" for basket in data.shop(5000)))
    with patch.object(Spool, "_read", autospec=True, side_effect=Spool._read) as reads:
        found = streamarm.frequent_itemsets(path, "2%", algorithm="partition", memory="300KB")
    times_read = Counter(call.args[1] for call in reads.call_args_list)
    assert sum(baskets for _, baskets, _ in times_read) == 5000
    assert set(times_read.values()) == {2} == {sum(each.scans for each in found.passes)}
    assert oracle.as_itemsets(found) == oracle.itemsets_by_projection(data.shop(5000), 100)


def test_closed_and_maximal_work_where_all_would_not_fit():
    baskets = [list(range(60))] * 3 + [list(range(30, 90))] * 2
    assert [len(row.items) for row in streamarm.frequent_itemsets(baskets, min_count=2, kind="maximal")] == [60, 60]
    assert sorted(row.count for row in streamarm.frequent_itemsets(baskets, min_count=2, kind="closed")) == [2, 3, 5]


@every_algorithm
def test_past_the_budget_a_job_names_thresholds_that_fit(algorithm):
    baskets = [list(range(20))] * 3 + data.shop(50)
    with pytest.raises(streamarm.InputError, match=r"more than 2,000 itemsets.*--min-count 4 or with --max-length 3"):
        streamarm.frequent_itemsets(baskets, min_count=2, max_itemsets=2000, algorithm=algorithm)


def test_a_sample_states_intervals_that_mostly_hold():
    baskets = data.shop(40_000)
    truth = oracle.itemsets(baskets, 1)
    rows = list(streamarm.frequent_itemsets(baskets, "1%", sample=4000))
    held = [row.support_low <= truth[row.items] / 40_000 <= row.support_high for row in rows]
    assert len(rows) > 100
    assert sum(held) > 0.85 * len(rows)
