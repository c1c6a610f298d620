"""A view's specification: its window, its thresholds, and its shape, which says what it sees of each basket.

Flags, variables, the file and Python all give these fields. This module loads no NumPy, so that `--help` is quick.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import cached_property
from numbers import Number
from typing import Any, ClassVar, Self

from xxhash import xxh3_128_hexdigest

from streamarm.errors import InputError
from streamarm.events.attributes import attr_text
from streamarm.rules.thresholds import MAX_BUDGET, Thresholds, parse_budget, plain_share
from streamarm.settings import declare, listed, pairs, switch, text, texts
from streamarm.times import DAY_US, ENDLESS, Span, time_zone
from streamarm.views.binning import Binning
from streamarm.views.taxonomy import NO_TAXONOMY, Taxonomy

# The view that the flags configure, and that a reader gets unless it names another.
DEFAULT_VIEW = "default"
QUANTITIES = "quantity"
CLOCK_DIMENSIONS = ("hour", "weekday")
THRESHOLD_SETTINGS = frozenset(each.name for each in fields(Thresholds))
_NOT_ABOUT_BASKETS = THRESHOLD_SETTINGS | {"never_offer"}


def view_name(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
        raise InputError(f"a view's name is up to 64 letters, digits, _ and -, not {name[:70]!r}")
    return name


def _filter(name: str, value: Any) -> dict[str, tuple[str, ...]]:
    """`a,b` is either of them, or a value with a comma."""
    wanted = defaultdict[str, set[str]](set)
    for key, each in pairs(name, value):
        values = [each, *map(str.strip, each.split(","))] if isinstance(each, str) else listed(each)
        if not all(one is None or isinstance(one, str | Number) for one in values):
            raise InputError(f"the filter on {key} takes a value or a list of values")
        wanted[key].update(attr_text(one) or "" for one in values)
    return {key: tuple(sorted(values)) for key, values in wanted.items()}


def _bins(name: str, value: Any) -> dict[str, Binning]:
    return {key: Binning.parse(key, each) for key, each in pairs(name, value)}


def _names(name: str, value: Any) -> tuple[str, ...]:
    return texts(name, {each.strip() for names in texts(name, value) for each in names.split(",")})


def _zone(_name: str, value: Any) -> str:
    return time_zone(value).key


@dataclass(frozen=True)
class ViewSpec(Thresholds):
    window: Span = declare(Span("time", 30 * DAY_US), Span.parse, "SPAN", "Baskets (100000), event time (7d), or all.")
    exclude: tuple[str, ...] = declare((), texts, "ITEM", "Leave out this item, or a pattern such as 'BAG*'.")
    filter: Mapping[str, tuple[str, ...]] = declare({}, _filter, "ATTR=VALUE", "Only baskets with this attribute.")
    split_by: str | None = declare(None, text, "ATTR", "Rules for each value of this attribute.")
    group_by: str | None = declare(None, text, "ATTR", "A basket is all that one value, such as a customer, bought.")
    period: Span | None = declare(None, Span.parse, "DURATION", "With --group-by: in each period of this length.")
    next_by: str | None = declare(None, text, "ATTR", "Rules from one basket of a customer, say, to the next.")
    within: Span | None = declare(None, Span.parse, "DURATION", "With --next-by: at most this much later.")
    modifiers: bool = declare(False, switch, None, "Keep a line's modifiers with its product: burger[bacon].")
    timezone: str = declare("UTC", _zone, "ZONE", "For hours, weekdays, periods and times without a zone.")
    taxonomy: Taxonomy = declare(NO_TAXONOMY, Taxonomy.parse, "FILE", "A table of items and ancestors, nearest first.")
    within_levels: bool = declare(False, switch, None, "Keep each rule to one level of the taxonomy.")
    dimensions: tuple[str, ...] = declare((), _names, "ATTR", "Let this attribute, hour or weekday be an item.")
    bins: Mapping[str, Binning] = declare({}, _bins, "ATTR=BINS", "age=20,30, age=equal-depth:4, quantity=clustered:3.")
    substitutes: bool = declare(False, switch, None, "Also find products that are seldom bought together.")
    never_offer: tuple[str, ...] = declare((), texts, "ITEM", "Never offer this item, or a pattern such as 'POST*'.")
    recent: Span | None = declare(None, Span.parse, "SPAN", "Find emerging and fading rules in the window's last part.")

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Self:
        parsers = {each.name: each.metadata["parse"] for each in fields(cls)}
        if unknown := sorted(options.keys() - parsers.keys()):
            raise InputError(f"unknown setting {unknown[0]!r}; a view's settings are {', '.join(parsers)}")
        given = {key: value for key, value in options.items() if value not in (None, (), "")}
        view = cls(**{key: parsers[key](key.replace("_", "-"), value) for key, value in given.items()})
        if view.window.size == ENDLESS and (view.group_by or (view.recent and view.recent.unit == "time")):
            view = replace(view, window=Span("time", ENDLESS))
        window, period = view.window, view.period
        if period and (not view.group_by or period.unit != "time"):
            raise InputError("period must be a duration such as 7d, and needs group-by")
        if view.group_by and (window.unit != "time" or window.size < (period.size if period else ENDLESS)):
            raise InputError("group-by needs the window all, or a period and a window of time that is at least as long")
        if view.recent and (view.recent.unit != window.unit or view.recent.size >= window.size):
            raise InputError(f"recent must be shorter than the window {window}, and in the same unit")
        if view.within and (not view.next_by or view.within.unit != "time"):
            raise InputError("within must be a duration such as 30d, and needs next-by")
        shapes = {"next-by": view.next_by, "group-by": view.group_by, "modifiers": view.modifiers}
        if view.next_by:
            shapes |= {"substitutes": view.substitutes, "fitted bins": any(each.method for each in view.bins.values())}
        if len(used := [name for name, value in shapes.items() if value]) > 1:
            raise InputError(f"{used[0]} cannot be combined with {used[1]}")
        return view

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Those that are not at their default, as JSON values that `parse` takes."""
        default = type(self)()
        return {key: _plain(getattr(self, key)) for key in VIEW_SETTINGS if getattr(self, key) != getattr(default, key)}

    @cached_property
    def fingerprint(self) -> str:
        return self._digest(self.settings)

    @cached_property
    def basket_fingerprint(self) -> str:
        """Equal for views that hold the same baskets, so that one can resume from the other's counts."""
        return self._digest(self.settings.keys() - _NOT_ABOUT_BASKETS)

    @property
    def shape(self) -> set[str]:
        """The settings in use, other than the window and the thresholds."""
        return self.settings.keys() - _NOT_ABOUT_BASKETS - {"window"}

    @property
    def all_dimensions(self) -> list[str]:
        """A binned attribute is one too."""
        return sorted({*self.dimensions, *self.bins.keys() - {QUANTITIES}})

    @property
    def needs_times(self) -> bool:
        return bool(self.group_by or self.next_by) or any(name in CLOCK_DIMENSIONS for name in self.all_dimensions)

    @property
    def has_hierarchy(self) -> bool:
        return bool(self.taxonomy.table.rows) or QUANTITIES in self.bins or self.modifiers

    @property
    def attrs(self) -> list[str]:
        """The attributes that must be read for this view."""
        named = (*self.filter, self.split_by, self.group_by, self.next_by, *self.all_dimensions)
        return [name for name in dict.fromkeys(named) if name and name not in CLOCK_DIMENSIONS]

    def _digest(self, keys: Iterable[str]) -> str:
        return xxh3_128_hexdigest(json.dumps({key: self.settings[key] for key in keys}, sort_keys=True).encode())


@dataclass(frozen=True)
class BatchSpec(ViewSpec):
    """A file is mined whole and once, so it can afford looser defaults."""

    DEFAULT_COUNT: ClassVar[int] = 1

    window: Span = declare(Span("baskets", ENDLESS), Span.parse, "SPAN", "Only the last baskets (1000) or time (7d).")
    max_itemsets: int = declare(MAX_BUDGET, parse_budget, "INTEGER", "The budget of itemsets.")
    max_rules: int = declare(MAX_BUDGET, parse_budget, "INTEGER", "The budget of rules.")


VIEW_SETTINGS = tuple(each.name for each in fields(ViewSpec))


def _plain(value: Any) -> Any:
    if isinstance(value, Taxonomy):
        value = {"columns": value.table.columns, "rows": value.table.rows}
    if isinstance(value, Fraction):
        return plain_share(value)
    if isinstance(value, Span) and str(value).isdecimal():
        return value.size
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return list(value) if isinstance(value, tuple | list) else value if isinstance(value, int) else str(value)
