"""The rules that differ between two sets of baskets, as users see them."""

from collections.abc import Sequence
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamarm import tabulating
from streamarm.rules.measures import Counts
from streamarm.rules.query import Query
from streamarm.rules.rule_table import RuleTable
from streamarm.rules.table import PREVIEW_ROWS, plain_values, row_type

SIDES = ("a", "b")


class Figures(msgspec.Struct, frozen=True, gc=False):
    """A rule on one side. It has no lift where its antecedent or its consequent was not sold."""

    count: int
    antecedent_count: int
    consequent_count: int
    baskets: int
    lift: float | None


class Difference(msgspec.Struct, frozen=True, gc=False):
    antecedent: tuple[str, ...]
    consequent: tuple[str, ...]
    a: Figures
    b: Figures
    adjusted_p: float
    change: str


class Mined(msgspec.Struct, frozen=True):
    """A side, and the thresholds at which its rules are strong."""

    side: str
    baskets: int
    min_count: int
    min_confidence: float
    max_length: int | None
    limited: bool


_FIGURES = [f"{side}_{name}" for side in SIDES for name in Figures.__struct_fields__]


class Comparison(RuleTable):
    """Changes of association come first, and the surest of each kind. Other measures are of both sides together."""

    a: Mined
    b: Mined
    notes: Sequence[str] = ()
    extras = (*_FIGURES, "adjusted_p", "change")

    def query(self, **query: Any) -> Self:
        parsed = Query.parse(query)
        return parsed.matches(self).page(parsed)

    def page(self, query: Query) -> Self:
        ordered = (self.best_first(query.sort) if query.sort else self).with_measures(*query.asked_measures)
        return ordered.take(slice(query.offset, query.offset + query.limit if query.limit else None))

    def columns(self) -> dict[str, Any]:
        pooled = self.row_type.__struct_fields__[2:]
        return {name: column for name, column in super().columns().items() if name not in pooled}

    def rows(self) -> list[Any]:
        columns = {
            name: each if isinstance(each, list) else plain_values(name, each) for name, each in self.columns().items()
        }
        nested = {name: columns.pop(name) for name in self.sides}
        for side in SIDES:
            nested[side] = list(
                map(Figures, *(columns.pop(f"{side}_{name}") for name in Figures.__struct_fields__), strict=False)
            )
        nested |= columns
        return list(map(row_type(Difference, tuple(nested)), *nested.values(), strict=False))

    def for_people(self) -> list[dict[str, Any]]:
        return [
            {"change": row.change, "adjusted_p": row.adjusted_p}
            | {f"{side}_{name}": getattr(getattr(row, side), name) for name in ("count", "lift") for side in SIDES}
            | {name: getattr(row, name) for name in row.__struct_fields__ if name.startswith(tuple(self.sides))}
            for row in self.rows()
        ]

    def summary(self) -> str:
        a, b = (f"{each.side} ({tabulating.counted(each.baskets, self.unit)})" for each in (self.a, self.b))
        associations = np.count_nonzero(self.remembered("change"))
        found = tabulating.counted(len(self), "difference")
        return f"{found} between {a} and {b}, {associations:,} of them in association"

    def _preview(self) -> tuple[str, list[dict[str, Any]]]:
        return self.summary(), self[:PREVIEW_ROWS].for_people()


def figures_of(side: str, counts: Counts) -> dict[str, NDArray[Any]]:
    with np.errstate(invalid="ignore"):
        lift = counts.both * counts.baskets / (counts.antecedent * counts.consequent)
    columns = *counts[:3], np.full(len(lift), counts.baskets), lift
    return {f"{side}_{name}": column for name, column in zip(Figures.__struct_fields__, columns, strict=True)}
