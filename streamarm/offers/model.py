"""The counts of all pairs in a window, kept up to date from its slides."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from xxhash import xxh32_intdigest

from streamarm.arrays import ABSENT, Int32s, Int64s
from streamarm.mining.baskets import Baskets
from streamarm.mining.pair_rows import PairRows, changed, weights_of
from streamarm.models.slides import LINES_IN_A_SLIDE, Slide
from streamarm.offers import ease
from streamarm.offers.ranking import Offers, Shop
from streamarm.offers.scoring import Terms
from streamarm.rules.names import Name, text_of

# At its full size, EASE is fitted again when this share of the baskets has changed. A smaller one is cheaper.
REFIT_SHARE = 0.2
LEAST_COUNT_TO_FIT = 3


class PairModel:
    """One thread changes it. Its `offers` never change, so any thread may use them."""

    def __init__(self, shop: Shop) -> None:
        self._shop, self._rows, self._ease = shop, PairRows.empty(), ease.NO_EASE
        self._names: list[Name] = []
        self._id_of: dict[Name, int] = {}
        self._category_of, self._is_product = np.empty(0, np.int32), np.empty(0, np.bool_)
        # Equal scores fall by a hash of the name, so that the order in which items came does not show.
        self._ties = np.empty(0)
        self._own = np.zeros((2, 0), np.int64)
        self._baskets = self._weight = self._slid = 0
        self.offers, self.is_fitted = self._offers(), False

    @property
    def size(self) -> int:
        """In bytes."""
        return self._rows.cells.nbytes + 2 * self._ease.targets.nbytes + 200 * len(self._names)

    def apply(self, slides: Iterable[Slide]) -> None:
        """Many small slides are counted as one, since each count rewrites the rows that it touches."""
        group: list[Slide] = []
        lines = 0
        for slide in slides:
            group.append(slide)
            if (lines := lines + len(slide.items)) >= LINES_IN_A_SLIDE:
                self._count(group)
                group, lines = [], 0
        if group:
            self._count(group)
        self.offers = self._offers()

    @property
    def is_due_to_fit(self) -> bool:
        return self._slid > self._baskets * REFIT_SHARE * (len(self._products_to_fit()) / ease.MAX_PRODUCTS) ** 2

    def fit(self) -> None:
        self._ease = ease.fitted(self._rows, self._products_to_fit(), self._own[1], self._line_weight())
        self.offers, self._slid, self.is_fitted = replace(self.offers, ease=self._ease), 0, True

    def _products_to_fit(self) -> Int64s:
        """EASE is about one basket, so steps do without it."""
        products = self.offers.commonest[: 0 if self._shop.view.next_by else ease.MAX_PRODUCTS]
        return products[self.offers.counts[products] >= LEAST_COUNT_TO_FIT]

    def _count(self, slides: Sequence[Slide]) -> None:
        items = np.concatenate([self._ids(slide.names)[slide.items] for slide in slides])
        sizes = np.concatenate([slide.sizes for slide in slides])
        steps = np.repeat(np.array([slide.step for slide in slides], np.int32), [len(slide.sizes) for slide in slides])
        self._describe_new_items()
        baskets = Baskets(sizes.cumsum() - sizes, sizes, items)
        self._rows, own = changed(self._rows, baskets, steps, self._category_of, self._is_product)
        own[:, : self._own.shape[1]] += self._own
        self._own, self._slid = own, self._slid + len(steps)
        self._baskets += int(steps.sum())
        self._weight += int((weights_of(sizes) * steps).sum())

    def _ids(self, names: Sequence[Name]) -> Int32s:
        """Ids only ever rise, which tells a cut row what is new."""
        for name in (name for name in names if name not in self._id_of):
            self._id_of[name] = len(self._names)
            self._names.append(name)
        return np.fromiter(map(self._id_of.__getitem__, names), np.int32, len(names))

    def _describe_new_items(self) -> None:
        known = len(self._ties)
        categories = list(map(self._shop.category_of, self._names[known:]))
        self._ids([each for each in categories if each])
        new = self._names[known:]
        ids = [self._id_of[each] if each else ABSENT for each in categories] + [ABSENT] * (len(new) - len(categories))
        self._category_of = np.append(self._category_of, np.array(ids, np.int32))
        self._is_product = np.append(self._is_product, np.array([isinstance(name, str) for name in new], np.bool_))
        self._ties = np.append(self._ties, [xxh32_intdigest(text_of(name).encode()) / 2**32 for name in new])

    def _line_weight(self) -> float:
        counts, weights = (self._own * self._is_product).sum(axis=1).tolist()
        return float(weights / counts) if counts else 1.0

    def _offers(self) -> Offers:
        counts, weights = self._own
        terms = Terms.of(counts, weights, self._weight, self._line_weight(), self._ties)
        products = np.flatnonzero(self._is_product & (counts > 0))
        commonest = products[np.argsort(-(counts + self._ties)[products])]
        return Offers(
            self._shop, self._names, self._id_of, self._rows, self._ease, terms, counts, commonest, self._baskets
        )
