"""What to offer with a cart."""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from streamarm.errors import InputError
from streamarm.rules.names import ATTRIBUTE, PRODUCT, TAXONOMY
from streamarm.rules.rule_table import Rule, RuleTable


class Recommendation(msgspec.Struct, frozen=True, gc=False):
    item: str
    rule: Rule


def recommend(
    rules: RuleTable, cart: Iterable[Any], limit: int, sort: str, attrs: Iterable[str]
) -> list[Recommendation]:
    """Each product once, by its best rule whose antecedent the cart holds."""
    if isinstance(cart, str):
        raise InputError(f"a cart is a list of items, such as [{cart!r}]")
    sets, products = rules.sets, list(map(str, cart))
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
        if item not in held and first_of.setdefault(item, row) == row and len(first_of) == limit:
            break
    chosen = ranked.take(np.array(list(first_of.values()), np.int64))
    return [Recommendation(rule.consequent[0], rule) for rule in chosen.rows()]
