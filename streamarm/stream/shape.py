"""Which baskets a view takes, and which items it sees in them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from streamarm.arrays import ABSENT, Int32s, Int64s
from streamarm.errors import InputError
from streamarm.mining.clashes import ANY_LEVEL, Clashes
from streamarm.rules.names import ATTRIBUTE, TAXONOMY, Name, Tag, text_of
from streamarm.rules.thresholds import Thresholds, share
from streamarm.stream.bins import Binning
from streamarm.stream.span import Span
from streamarm.stream.taxonomy import NO_TAXONOMY, Taxonomy

QUANTITIES = "quantity"
CLOCK_DIMENSIONS = ("hour", "weekday")


@dataclass(frozen=True)
class Shape:
    exclude: tuple[str, ...] = ()
    filter: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    split_by: str | None = None
    group_by: str | None = None
    period: Span | None = None
    timezone: str = "UTC"
    taxonomy: Taxonomy = NO_TAXONOMY
    within_levels: bool = False
    supports: Mapping[str, Fraction] = field(default_factory=dict)
    dimensions: tuple[str, ...] = ()
    bins: Mapping[str, Binning] = field(default_factory=dict)
    substitutes: bool = False
    recent: Span | None = None

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> "Shape":
        given = {key: value for key, value in options.items() if value not in (None, (), "")}
        bins = {name: Binning.parse(name, value) for name, [*_, value] in _pairs("bins", given).items()}
        dimensions = [name.strip() for names in _texts(given.get("dimensions", ())) for name in names.split(",")]
        shape = cls(
            exclude=_texts(given.get("exclude", ())),
            filter={
                name: tuple(attr_text(value) or "" for each in values for value in _alternatives(each))
                for name, values in _pairs("filter", given).items()
            },
            split_by=given.get("split_by") and str(given["split_by"]),
            group_by=given.get("group_by") and str(given["group_by"]),
            period=Span.parse(given["period"], "period") if "period" in given else None,
            timezone=time_zone(given.get("timezone", "UTC")).key,
            taxonomy=given.get("taxonomy", NO_TAXONOMY),
            within_levels=_switch("within_levels", given),
            supports={name: share(f"the support of {name}", v[-1]) for name, v in _pairs("supports", given).items()},
            dimensions=tuple(dict.fromkeys((*dimensions, *(name for name in bins if name != QUANTITIES)))),
            bins=bins,
            substitutes=_switch("substitutes", given),
            recent=Span.parse(given["recent"], "recent") if "recent" in given else None,
        )
        if shape.period and (not shape.group_by or shape.period.unit != "time"):
            raise InputError("period must be a duration such as 7d, and needs group-by")
        return shape

    @property
    def needs_times(self) -> bool:
        return bool(self.group_by) or any(name in CLOCK_DIMENSIONS for name in self.dimensions)

    @property
    def has_hierarchy(self) -> bool:
        return bool(self.taxonomy.table.rows) or QUANTITIES in self.bins

    @property
    def attrs(self) -> list[str]:
        """The attributes that must be read for this shape."""
        named = (*self.filter, self.split_by, self.group_by, *self.dimensions)
        return [name for name in dict.fromkeys(named) if name and name not in CLOCK_DIMENSIONS]

    def clashes(self, names: Sequence[Name | None]) -> Clashes:
        rank_of = {name: rank for rank, name in enumerate(names)}
        ancestors = np.full((len(names), len(self.taxonomy.table.columns) + 1), ABSENT, np.int32)
        levels = np.full(len(names), ANY_LEVEL, np.int32)
        for rank, name in enumerate(names):
            above = self.taxonomy.ancestors(name or "")
            ancestors[rank, : len(above)] = [rank_of.get(ancestor, ABSENT) for ancestor in above]
            if self.within_levels and not (isinstance(name, Tag) and name.kind == ATTRIBUTE):
                is_category = isinstance(name, Tag) and name.kind == TAXONOMY
                levels[rank] = 1 + self.taxonomy.table.columns.index(name[2]) if name and is_category else 0
        return Clashes(ancestors, levels)

    def broader(self, names: Sequence[Name]) -> Int32s:
        item_of = {name: item for item, name in enumerate(names)}
        nearest = (self.taxonomy.ancestors(name)[:1] for name in names)
        return np.array([item_of.get(above[0], ABSENT) if above else ABSENT for above in nearest], np.int32)

    def needed(self, names: Sequence[Name], thresholds: Thresholds, baskets: int) -> Int64s:
        """An item's own support, else that of its nearest group that has one, else its level's, else the view's."""

        def support(name: Name) -> Fraction:
            level = name.of if isinstance(name, Tag) and name.kind in (TAXONOMY, ATTRIBUTE) else None
            keys = (*map(text_of, (name, *self.taxonomy.ancestors(name))), level)
            return next((self.supports[key] for key in keys if key and key in self.supports), thresholds.min_support)

        return np.array([thresholds.count_for(baskets, support(name)) for name in names], np.int64)


SHAPE_SETTINGS = tuple(field.name for field in fields(Shape))


def attr_text(value: Any) -> str | None:
    """`12`, `12.0` and `"12"` are one value."""
    if isinstance(value, str):
        return value or None
    if value is None or value != value:
        return None
    return str(value).lower() if isinstance(value, bool) else str(int(value) if value % 1 == 0 else value)


def time_zone(name: Any) -> ZoneInfo:
    try:
        return ZoneInfo(str(name))
    except (KeyError, ValueError, OSError) as error:
        raise InputError(f"timezone must be a name such as UTC or Europe/London, not {name!r}") from error


def _listed(value: Any) -> Iterable[Any]:
    return value if isinstance(value, list | tuple | set | frozenset) else [value]


def _alternatives(value: Any) -> Iterable[Any]:
    """`a,b` is either of them, or a value with a comma."""
    return [value, *map(str.strip, value.split(","))] if isinstance(value, str) else _listed(value)


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(sorted(map(str, _listed(value))))


def _switch(name: str, given: Mapping[str, Any]) -> bool:
    if not isinstance(value := given.get(name, False), bool):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return value


def _pairs(name: str, given: Mapping[str, Any]) -> dict[str, list[Any]]:
    """From a map, or from `key=value` texts. A support's key may hold `=` itself."""
    value, pairs = given.get(name, {}), dict[str, list[Any]]()
    if isinstance(value, Mapping):
        return {str(key): [each] for key, each in value.items()}
    for text in map(str, _listed(value)):
        key, sign, rest = text.rpartition("=") if name == "supports" else text.partition("=")
        if not (key and sign):
            raise InputError(f"{name} takes NAME=VALUE, not {text!r}")
        pairs.setdefault(key.strip(), []).append(rest.strip())
    return pairs
