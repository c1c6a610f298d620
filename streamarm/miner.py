"""The daemon's engine, in process and without Redis."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from streamarm.files.options import catalogue_of, split_options, with_money
from streamarm.files.sources import read
from streamarm.log.ids import tally
from streamarm.log.retention import horizon
from streamarm.models.comparing import LEVEL, compared_in_window
from streamarm.models.engine import Engine
from streamarm.models.slides import Slide
from streamarm.offers.model import PairModel
from streamarm.offers.ranking import Shop
from streamarm.rules.comparison import Comparison
from streamarm.rules.itemsets import Itemsets
from streamarm.rules.origin import Origin
from streamarm.rules.recommend import Recommendation
from streamarm.rules.ruleset import Rules
from streamarm.times import now_us
from streamarm.views.sides import Side


class Miner:
    """Exact rules over a sliding window, updated as baskets come. It takes a view's settings, and those for reading.

    >>> miner = Miner(window=3, min_count=2, min_confidence=1)
    >>> miner.update([["tea", "jam"], ["tea", "jam"], ["tea"]])
    >>> [(rule.antecedent, rule.consequent, rule.count) for rule in miner.rules]
    [(('jam',), ('tea',), 2)]
    """

    def __init__(self, window: int | str | None = None, *, catalogue: Any = None, **options: Any) -> None:
        view, reading = split_options({"window": window, **options})
        self._catalogue = catalogue_of(catalogue, view)
        self._reading = with_money(replace(reading, needs=reading.needs | {"id"}), self._catalogue)
        self._engine = Engine(view, costs=self._catalogue.costs if self._catalogue else None)
        self._result = self._engine.result()
        self._since_fit = 0
        self._pairs: dict[str | None, PairModel] = {}
        self.outcomes: Counter[str] = Counter()

    def update(self, baskets: Any) -> None:
        """Add baskets or events, from whatever `mine` reads. If one is bad, raise InputError and add none."""
        block, engine = read(baskets, replace(self._reading, notes=[])), self._engine
        if not len(block):
            return
        self.outcomes += tally(engine.feed(replace(block, arrivals_us=np.full(len(block), now_us()))))
        # There are no full passes here to refit dynamic bins, so it is done whenever the window has turned over.
        self._since_fit += len(block)
        if self._since_fit > engine.window.size:
            engine.refit()
            self._since_fit = 0
        self._result = engine.result()
        engine.prepare()
        engine.ledger.forget_before(horizon(engine.ledger.marks, engine.ledger.now, [engine.view.window]))

    @property
    def rules(self) -> Rules:
        return self.show("strong")

    def show(self, which: str = "strong", member: str | None = None) -> Rules:
        """`strong`, `substitutes`, `emerging` or `fading` rules, or `repeats`; of one member, if the view is split."""
        result = self._result if member is None else self._engine.result_of(str(member), None)
        settings = self._engine.view.settings | ({} if member is None else {"member": member})
        rules = result.table(which).with_catalogue(self._catalogue).with_origin(Origin(which, settings))
        return rules.mined_at(result.min_count, result.min_confidence, result.max_length, bool(result.choice))

    def recommend(
        self,
        cart: Iterable[Any],
        limit: int = 10,
        *,
        exclude: Iterable[str] = (),
        among: str | None = None,
        attrs: Iterable[str] = (),
        member: str | None = None,
    ) -> list[Recommendation]:
        """Products to offer with a cart, best first, from the counts of all pairs. The first call counts them."""
        engine, member = self._engine, None if member is None else str(member)
        slides: Iterable[Slide] | None = engine.slides.take(member)
        if slides is None:
            self._pairs[member], slides = PairModel(Shop(engine.view, self._catalogue)), engine.slides.start(member)
        model = self._pairs[member]
        if slides:
            model.apply(slides)
            if model.is_due_to_fit:
                model.fit()
        return model.offers.recommend(cart, limit, exclude=exclude, among=among, attrs=attrs)

    def compare(self, a: str, b: str, *, significant: float = LEVEL) -> Comparison:
        """The rules that differ between two values of `split_by`, or two spans of a window of time."""
        sides = [Side.parse(text, self._engine.view) for text in (a, b)]
        return compared_in_window(self._engine.pipeline, sides, significant).with_catalogue(self._catalogue)

    @property
    def members(self) -> list[str]:
        """The values of `split_by` in the window."""
        return self._engine.window.member_names()

    @property
    def itemsets(self) -> Itemsets:
        return Itemsets.of(self._result.rules.frequent).with_catalogue(self._catalogue)

    @property
    def baskets(self) -> int:
        """The number of baskets in the window."""
        return self._result.rules.sets.baskets

    @property
    def min_count(self) -> int:
        """The count that an itemset needs right now."""
        return self._result.min_count

    @property
    def min_confidence(self) -> float:
        return float(self._result.min_confidence)

    @property
    def thresholds(self) -> str | None:
        """`auto` if the three thresholds are chosen from the data."""
        return self.rules.thresholds

    @property
    def max_length(self) -> int | None:
        return self._result.max_length

    @property
    def limited(self) -> bool:
        """Whether the budget has tightened `max_length` or `min_count`."""
        return self._result.limited

    @property
    def bins(self) -> dict[str, tuple[float, ...]]:
        """The edges of each binned attribute."""
        return dict(self._result.bins)
