"""An offer, and the offers that strong rules make."""

from collections.abc import Callable, Iterable
from typing import Any, Self

import msgspec
import numpy as np

from streamarm.errors import InputError
from streamarm.rules.catalogue import Catalogue
from streamarm.rules.names import ATTRIBUTE, PRODUCT, TAXONOMY, matcher
from streamarm.rules.rule_table import Rule, RuleTable


class Recommendation(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """Offers from pairs have a `score` and a `source`. `name` and `price` are the catalogue's."""

    item: str
    rule: Rule
    score: float | None = None
    source: str | None = None
    name: str | None = None
    price: float | None = None

    @classmethod
    def of(cls, rule: Rule, catalogue: Catalogue | None, score: float | None = None, source: str | None = None) -> Self:
        item = rule.consequent[0]
        if catalogue is None:
            return cls(item, rule, score, source)
        return cls(item, rule, score, source, catalogue.display_names.get(item), catalogue.prices.get(item))


def products_in(cart: Iterable[Any]) -> list[str]:
    if isinstance(cart, str):
        raise InputError(f"a cart is a list of items, such as [{cart!r}]")
    return sorted(set(map(str, cart)))


def offerable(
    never: Iterable[str], exclude: Iterable[str], among: str | None, catalogue: Catalogue | None
) -> Callable[[str], bool]:
    is_banned = matcher((*never, *([exclude] if isinstance(exclude, str) else map(str, exclude))))
    if among is None:
        return lambda product: not is_banned(product)
    if catalogue is None:
        raise InputError("among needs a catalogue or a taxonomy")
    members = set(catalogue.members(among))
    return lambda product: product in members and not is_banned(product)


def recommend(
    rules: RuleTable, cart: Iterable[Any], limit: int, sort: str, attrs: Iterable[str], is_wanted: Callable[[str], bool]
) -> list[Recommendation]:
    """Each product once, by its best rule whose antecedent the cart holds."""
    sets, products = rules.sets, products_in(cart)
    groups = [group for product in products for group in rules.catalogue.groups_of(product)] if rules.catalogue else []
    held = {
        item
        for kind, texts in ((PRODUCT, products), (TAXONOMY, groups), (ATTRIBUTE, attrs))
        for text in texts
        for item in sets.items_called(text)
        if sets.kinds[item] == kind
    }
    ranked = rules.among(rules.index.advice.of(sets.subsets_of(list(held)))).best_first(sort)
    first_of: dict[int, int] = {}
    for row, item in enumerate(sets.item.take(ranked.side("consequent")).tolist()):
        if item in held or not is_wanted(sets.texts[item]):
            continue
        if first_of.setdefault(item, row) == row and len(first_of) == limit:
            break
    chosen = ranked.take(np.array(list(first_of.values()), np.int64))
    return [Recommendation.of(rule, rules.catalogue) for rule in chosen.rows()]
