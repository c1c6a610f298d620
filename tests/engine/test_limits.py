"""Each way in which the lattice gives up is reached on purpose, and the next version is still exact."""

from contextlib import contextmanager
from itertools import combinations
from unittest.mock import patch

from streamarm.events.building import block_of_baskets
from streamarm.mining.lattice.candidates import LatticeFull
from streamarm.mining.lattice.certify import Certifier, Outrun
from streamarm.mining.pairs import PairTable, TooManyPairs
from streamarm.models.engine import Engine
from streamarm.rules.itemsets import Itemsets
from streamarm.views.spec import ViewSpec
from tests.support import oracle


class Shop:
    def __init__(self, **settings):
        self.engine, self.sold = Engine(ViewSpec.parse({"window": "all", **settings})), []
        self.sell([["tea", "jam"]] * 20)
        assert self.engine.itemsets.certifier

    def sell(self, baskets):
        self.sold += baskets
        self.engine.feed(block_of_baskets(baskets))
        result = self.engine.result()
        assert not result.limited
        assert oracle.as_itemsets(Itemsets.of(result.rules.frequent)) == oracle.itemsets(self.sold, result.min_count)
        self.engine.prepare()


@contextmanager
def raising(owner, name, error):
    """Fails unless the real method raises `error` inside the block."""
    real, seen = getattr(owner, name), []

    def watched(*arguments):
        try:
            return real(*arguments)
        except error:
            seen.append(error)
            raise

    with patch.object(owner, name, watched):
        yield
    assert seen


def test_a_burst_outruns_the_margin():
    shop = Shop(min_count=5)
    with raising(Certifier, "frequent", Outrun):
        shop.sell([list("abcdefghi")] * 5)
    assert shop.engine.itemsets.work["remines"] == 2
    shop.sell([list("abc")])
    assert shop.engine.itemsets.work["remines"] == 2


def test_a_border_that_does_not_fit():
    """All 1,225 pairs are frequent and no triple is, so the border has 19,600."""
    shop = Shop(min_count=1, max_itemsets=1500, min_confidence=1)
    with raising(Certifier, "reshape", LatticeFull):
        shop.sell([list(pair) for pair in combinations(map(str, range(50)), 2)][:900])
    shop.sell([["0", "1", "2"]])
    assert not shop.engine.itemsets.certifier


@patch("streamarm.mining.pairs.DENSE_RANKS", 4)
@patch("streamarm.mining.lattice.candidates.MAX_SPARSE_PAIRS", 50)
def test_the_pair_table_reaches_its_bound():
    shop, items = Shop(min_count=10), list(map(str, range(30)))
    shop.sell([[item] for item in items] * 10)
    assert shop.engine.itemsets.certifier
    with raising(PairTable, "add", TooManyPairs):
        shop.sell([list(pair) for pair in combinations(items, 2)][:200])
    shop.sell([["0", "1"]] * 10)
