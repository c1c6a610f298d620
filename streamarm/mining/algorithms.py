"""The batch algorithms, by the name that users give."""

from collections.abc import Callable

from streamarm.mining.apriori import apriori
from streamarm.mining.baskets import Baskets, Ranking
from streamarm.mining.fpgrowth import fpgrowth
from streamarm.mining.trie import Counted

Algorithm = Callable[[Baskets, Ranking, int, int, int], Counted | None]

ALGORITHMS: dict[str, Algorithm] = {"fp-growth": fpgrowth, "apriori": apriori}
