"""Back-test the offers: learn from the earlier baskets, hide one item of each later one, and see who finds it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from streamarm import tabulating
from streamarm.batch.loading import settled
from streamarm.errors import InputError
from streamarm.files.options import catalogue_of, split_options
from streamarm.files.sources import read
from streamarm.mining.baskets import Baskets
from streamarm.mining.pair_rows import COUNT, PARTNER
from streamarm.models.slides import SlideModel
from streamarm.offers.model import PairModel
from streamarm.offers.ranking import Offers, Shop
from streamarm.rules.measures import Z_95, wilson
from streamarm.rules.names import matcher, text_of
from streamarm.settings import Share, share, whole
from streamarm.times import ENDLESS, Span
from streamarm.views.auto_thresholds import result_afresh
from streamarm.views.dataset import Dataset
from streamarm.views.spec import BatchSpec

Recommender = Callable[[list[str]], list[str]]


class Score(NamedTuple):
    """`low` and `high` bound the hit rate at 95%. `coverage` is the share of the products that were ever offered."""

    model: str
    hit_rate: float
    low: float
    high: float
    coverage: float


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Iterate it for the scores, or index it by a model's name."""

    scores: list[Score]
    limit: int
    trained_on: int
    tested_on: int
    notes: Sequence[str]

    def __iter__(self) -> Iterator[Score]:
        return iter(self.scores)

    def __getitem__(self, model: str) -> Score:
        return {score.model: score for score in self.scores}[model]

    def __repr__(self) -> str:
        rows = [f"{'model':<14}{'hit rate':>9}{'95% interval':>18}{'coverage':>10}"]
        rows += [
            f"{s.model:<14}{s.hit_rate:>9.1%}{f'{s.low:.1%} to {s.high:.1%}':>18}{s.coverage:>10.1%}" for s in self
        ]
        learnt, tested = (tabulating.counted(total, "basket") for total in (self.trained_on, self.tested_on))
        return "\n".join(
            (*rows, f"{self.limit:,} offers a cart; learnt from {learnt}, and tested on {tested} after them")
        )


def evaluate(
    baskets: Any,
    *,
    limit: int = 10,
    test_share: Share = 0.1,
    tests: int = 3000,
    cart_size: int | None = None,
    seed: int = 0,
    catalogue: Any = None,
    **options: Any,
) -> Evaluation:
    """How often each model offers the hidden item. It takes the inputs and settings of `mine`."""
    limit, tests, cart_size = whole("limit", limit), whole("tests", tests), cart_size and whole("cart-size", cart_size)
    later_share = share("test-share", test_share)
    view, reading = split_options(options, BatchSpec)
    if view.split_by:
        raise InputError("evaluate takes one set of baskets; choose a value with filter")
    if view.next_by:
        raise InputError("evaluate hides an item of one basket, so it takes no next-by")
    view = replace(view, window=Span("time", ENDLESS)) if view.window.size == ENDLESS else view
    shop, reading = Shop(view, catalogue_of(catalogue, view)), replace(reading, needs=reading.needs | {"time"})
    pipeline = settled(read(baskets, reading), view, reading)
    positions = pipeline.window.positions_of(None)
    positions = positions[np.argsort(pipeline.window.ages(positions), kind="stable")]
    earlier, later = map(pipeline.window.baskets, np.split(positions, [int(len(positions) * (1 - later_share))]))

    dataset = pipeline.dataset().subset(earlier)
    cases = list(_cases(dataset, later, tests, cart_size, np.random.default_rng(seed)))
    if not (earlier.total and cases):
        raise InputError("there must be earlier baskets to learn from, and later ones of two or more products to test")
    pairs = PairModel(shop)
    pairs.apply(SlideModel(pipeline).slides_of(1, earlier))
    pairs.fit()
    models, products = _models(pairs.offers, dataset, limit), len(pairs.offers.commonest)
    scores = [_score(name, model, cases, products) for name, model in models.items()]
    return Evaluation(scores, limit, earlier.total, len(cases), reading.notes)


def _cases(
    dataset: Dataset, later: Baskets, most: int, cart_size: int | None, random: np.random.Generator
) -> Iterator[tuple[str, list[str]]]:
    """A hidden product, and the cart. The draw goes by name, so the order of a file's lines does not matter."""
    is_never_offered = matcher(dataset.view.never_offer)
    for basket in random.permutation(np.flatnonzero(later.sizes > 1))[:most]:
        names = dataset.names(later.items[later.starts[basket] :][: later.sizes[basket]])
        products = sorted(name for name in names if isinstance(name, str))
        random.shuffle(products)
        hidden = next((name for name in products if not is_never_offered(name)), None)
        if hidden is not None and len(products) > 1:
            yield hidden, [name for name in products if name != hidden][:cart_size]


def _models(offers: Offers, dataset: Dataset, limit: int) -> dict[str, Recommender]:
    never, rules = dataset.view.never_offer, result_afresh(dataset, None, None).rules
    commonest = np.array(
        [item for item in offers.commonest if not matcher(never)(text_of(offers.names[item]))], np.int64
    )
    lengths = np.sqrt(np.maximum(offers.counts, 1))

    def first(items: Any, cart: list[str]) -> list[str]:
        names = (text_of(offers.names[item]) for item in items[: limit + len(cart)].tolist())
        return [name for name in names if name not in cart][:limit]

    def by_cosine(cart: list[str]) -> list[str]:
        sums = np.zeros(len(lengths))
        for item in offers.ids(cart):
            row = offers.rows.row(item)
            sums[row[:, PARTNER]] += row[:, COUNT] / lengths[item]
        keys, wanted = -(sums / lengths)[commonest], min(limit + len(cart), len(commonest))
        best = np.flatnonzero(keys <= np.partition(keys, wanted - 1)[wanted - 1]) if wanted else commonest
        return first(commonest[best[np.argsort(keys[best], kind="stable")]], cart)

    return {
        "offers": lambda cart: [each.item for each in offers.recommend(cart, limit)],
        "most popular": lambda cart: first(commonest, cart),
        "cosine": by_cosine,
        "strong rules": lambda cart: [each.item for each in rules.recommend(cart, limit, exclude=never)],
    }


def _score(name: str, model: Recommender, cases: Sequence[tuple[str, list[str]]], products: int) -> Score:
    offered = [model(cart) for _, cart in cases]
    hits = np.array([sum(hidden in items for (hidden, _), items in zip(cases, offered, strict=True))])
    low, high = (wilson(hits, len(cases), z).item() for z in (-Z_95, Z_95))
    return Score(name, hits.item() / len(cases), low, high, len(set().union(*offered)) / max(products, 1))
