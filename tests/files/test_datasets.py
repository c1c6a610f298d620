"""Public files, as they are, against totals that pyfim and exact fractions gave."""

import re

import pytest

import streamarm
from tests.files.support import command
from tests.support import oracle
from tests.support.data import dataset

COLUMNS = "--basket-column", "InvoiceNo", "--item-column", "StockCode", "--quantity-column", "Quantity"


@pytest.mark.parametrize(
    ("name", "support", "confidence", "baskets", "itemsets", "sum_of_counts", "rules"),
    [
        ("groceries.csv", "0.01", "0.5", 9835, 333, 82103, 15),
        ("groceries.csv", "0.001", "0.5", 9835, 13492, 339547, 5829),
        ("retail.dat.gz", "0.001", "0.5", 88162, 7589, 1859296, 6192),
        ("T10I4D100K.dat.gz", "0.0075", "0.5", 100000, 561, 954783, 180),
        ("T10I4D100K.dat.gz", "0.0005", "0.5", 100000, 53385, 8450826, 761644),
        ("online_retail.csv.gz", "0.01", "0.5", 20728, 1840, 630746, 825),
        ("BMS-WebView1.dat.gz", "0.001", "0.5", 59602, 3991, 489207, 4894),
        ("chess.dat.gz", "0.85", "0.95", 3196, 2669, 7532093, 38317),
        ("mushroom.dat.gz", "0.35", "0.9", 8124, 1189, 4149692, 6727),
    ],
)
def test_a_path_gives_the_known_totals(name, support, confidence, baskets, itemsets, sum_of_counts, rules):
    found = streamarm.frequent_itemsets(dataset(name), support)
    assert (found.sets.baskets, len(found), sum(each.count for each in found)) == (baskets, itemsets, sum_of_counts)
    assert len(streamarm.mine(dataset(name), support, confidence)) == rules


@pytest.mark.parametrize(
    ("name", "flags", "baskets", "rules"),
    [("groceries.csv", (), 9835, 2306), ("online_retail.csv.gz", COLUMNS, 20_728, 2179)],
)
def test_send_gives_a_daemon_the_rules_that_mine_finds(start_daemon, name, flags, baskets, rules):
    mined = command("mine", dataset(name), *flags, "--format", "jsonl")
    assert f"{rules:,} rules from {baskets:,} baskets" in mined.err
    daemon = start_daemon("--window", "all", *re.search("from the data: (.*)", mined.err)[1].split())
    sent = command("send", dataset(name), *flags, "--to", daemon.url)
    assert f"{baskets:,} events accepted ({baskets:,} counted)" in sent.err
    assert daemon.rules() == oracle.as_rules(mined.rows)
