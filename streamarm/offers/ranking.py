"""Fill a cart's offers: from its items' pairs, then from its categories' pairs, then by popularity."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, repeat
from typing import Any, cast

import numpy as np
from msgspec.structs import astuple

from streamarm.arrays import ABSENT, Floats, Int32s, Int64s
from streamarm.errors import InputError
from streamarm.mining.pair_rows import PairRows
from streamarm.offers.ease import Ease
from streamarm.offers.scoring import Terms, evidence, scored
from streamarm.rules.catalogue import Catalogue
from streamarm.rules.names import ATTRIBUTE, PRODUCT, TAXONOMY, Name, Tag, earlier, text_of, timeless
from streamarm.rules.recommend import Recommendation, offerable, products_in
from streamarm.rules.rule_table import Rule
from streamarm.rules.table import row_type
from streamarm.views.spec import ViewSpec

CELLS_READ_WHOLE = 4000

# Scores, and rows as `evidence` gives them.
_Found = Iterator[tuple[float, list[int]]]


class Shop:
    """What a view's settings and the catalogue say about products."""

    def __init__(self, view: ViewSpec, catalogue: Catalogue | None) -> None:
        self.view, self.catalogue = view, catalogue
        self.groups = catalogue or (view.taxonomy.table if view.taxonomy.table.rows else None)

    def in_cart(self, name: Name) -> Name:
        """In a view of steps, the cart is the earlier basket."""
        return earlier(name) if self.view.next_by else name

    def category_of(self, name: Name) -> Name | None:
        """Of a product in a cart."""
        if not isinstance(product := timeless(name), str) or name != self.in_cart(product):
            return None
        if above := self.view.taxonomy.ancestors(product):
            return above[0]
        group = self.catalogue.category_of(product) if self.catalogue else None
        return Tag(group, TAXONOMY, group.partition("=")[0]) if group else None


@dataclass(frozen=True)
class Offers:
    """`names` and `id_of` may have grown past `counts`. `commonest` are the products of the window."""

    shop: Shop
    names: Sequence[Name]
    id_of: Mapping[Name, int]
    rows: PairRows
    ease: Ease
    terms: Terms
    counts: Int64s
    commonest: Int64s
    baskets: int

    def recommend(
        self,
        cart: Iterable[Any],
        limit: int = 10,
        *,
        exclude: Iterable[str] = (),
        among: str | None = None,
        attrs: Iterable[str] = (),
    ) -> list[Recommendation]:
        if limit < 0:
            raise InputError(f"limit must be 0, for all, or more, not {limit}")
        products, limit = products_in(cart), limit or len(self.commonest)
        is_wanted = offerable(self.shop.view.never_offer, exclude, among, self.shop.groups)
        taken, offers = set(products), list[Recommendation]()
        # Only products are partners.
        products_of = cast("Sequence[str]", self.names)

        def is_allowed(item: int) -> bool:
            return (name := products_of[item]) not in taken and is_wanted(name)

        for source, found in self._sources(products, attrs, limit, is_allowed):
            for score, numbers in islice(found, limit - len(offers)):
                # A later source never outranks an earlier one.
                offers.append(self._offer(source, min(score, offers[-1].score or 0) if offers else score, *numbers))
                taken.add(offers[-1].item)
            if len(offers) >= limit:
                break
        return offers

    def unknown(self, cart: Sequence[str]) -> list[str]:
        """Neither in the window nor in the catalogue."""
        if np.count_nonzero(self.counts[self.ids(cart)]) == len(cart):
            return []
        listed = self.shop.groups.rows if self.shop.groups else ()
        return [
            name
            for name in dict.fromkeys(cart)
            if name not in listed and not self.counts[self.ids([name, self.shop.in_cart(name)])].any()
        ]

    def ids(self, names: Iterable[Name]) -> Int64s:
        total = len(self.counts)
        return np.array([item for item in map(self.id_of.get, names, repeat(total)) if item < total], np.int64)

    def _sources(
        self, products: list[str], attrs: Iterable[str], limit: int, is_allowed: Callable[[int], bool]
    ) -> Iterator[tuple[str, _Found]]:
        tags = [Tag(text, ATTRIBUTE, text.partition("=")[0]) for text in sorted(set(attrs))] if attrs else []
        leads = [*map(self.shop.in_cart, products), *map(self.shop.in_cart, tags)]
        yield "pair", self._partners(self.ids(leads), limit, is_allowed)
        categories = dict.fromkeys(filter(None, map(self.shop.category_of, leads)))
        yield "category", self._partners(self.ids(categories), limit, is_allowed)
        yield "popular", self._popular(is_allowed)

    def _partners(self, leads: Int64s, limit: int, is_allowed: Callable[[int], bool]) -> _Found:
        """Long rows are read whole only if their shortlists do not fill the places."""
        for is_thorough in (True,) if sum(self.rows.sizes[leads].tolist()) <= CELLS_READ_WHOLE else (False, True):
            for items, scores in _best_first(
                *scored(self.rows, self.ease, self.terms, leads, is_thorough=is_thorough), limit
            ):
                for score, numbers in zip(
                    scores.tolist(), evidence(self.rows, self.counts, leads, items).tolist(), strict=True
                ):
                    if numbers[1] != ABSENT and is_allowed(numbers[0]):
                        yield score, numbers

    def _popular(self, is_allowed: Callable[[int], bool]) -> _Found:
        for item in filter(is_allowed, map(int, self.commonest)):
            count = self.counts.item(item)
            yield count / self.baskets, [item, ABSENT, count, self.baskets, count]

    def _offer(
        self, source: str, score: float, item: int, lead: int, both: int, left: int, right: int
    ) -> Recommendation:
        catalogue, total = self.shop.catalogue, self.baskets
        leader, consequent = None if lead == ABSENT else timeless(self.names[lead]), (text_of(self.names[item]),)
        antecedent = () if leader is None else (text_of(leader),)
        rule = Rule(antecedent, consequent, both, left, right, both / total, both / left, both * total / (left * right))
        if catalogue or isinstance(leader, Tag):
            rule = _described(rule, leader, catalogue)
        return Recommendation.of(rule, catalogue, max(score, 0.0), source)


def _described(rule: Rule, leader: Name | None, catalogue: Catalogue | None) -> Rule:
    """With the further fields that a table's rules have."""
    more: dict[str, Any] = {}
    if isinstance(leader, Tag):
        more = {"antecedent_kinds": (leader.kind,), "consequent_kinds": (PRODUCT,)}
    if catalogue:
        columns = catalogue.about({"antecedent": [rule.antecedent], "consequent": [rule.consequent]})
        more |= {key: column[0] for key, column in columns.items()}
    return cast(Rule, row_type(Rule, (*Rule.__struct_fields__, *more))(*astuple(rule), *more.values()))


def _best_first(items: Int32s, scores: Floats, first: int) -> Iterator[tuple[Int32s, Floats]]:
    """In batches, of which usually only the first is needed."""
    keys, done = -scores, 0
    if first < len(keys) // 4:
        best = keys.argpartition(first)[:first]
        best, done = best[keys[best].argsort()], first
        yield items[best], scores[best]
    order = keys.argsort()
    while done < len(order):
        best = order[done : 4 * done + first]
        done += len(best)
        yield items[best], scores[best]
