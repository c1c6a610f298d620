"""Measures of a rule, each from its four counts. They work on integers and on arrays of them."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Counts(NamedTuple):
    both: Any
    antecedent: Any
    consequent: Any
    baskets: int


MEASURES: dict[str, Callable[[Counts], Any]] = {
    "count": lambda c: c.both,
    "antecedent_count": lambda c: c.antecedent,
    "consequent_count": lambda c: c.consequent,
    "support": lambda c: c.both / c.baskets,
    "confidence": lambda c: c.both / c.antecedent,
    "lift": lambda c: c.both * c.baskets / (c.antecedent * c.consequent),
}
