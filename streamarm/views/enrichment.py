"""Apply a view's shape to a block: leave items out, and add categories, dimensions and quantities."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from streamarm.arrays import Floats, Indexes, Int64s, Mask
from streamarm.events.attributes import attr_texts
from streamarm.events.block import Block, number_distinct
from streamarm.mining.baskets import Money, added_up
from streamarm.money import CURRENCY, MARGIN, MAX_AMOUNT, NO_AMOUNT, REVENUE, Costs, units_of
from streamarm.rules.names import ATTRIBUTE, LINE, QUANTITY, Name, Tag, form_of, matcher
from streamarm.times import DAY_US
from streamarm.views import bins, clock
from streamarm.views.binning import Edges
from streamarm.views.sides import Side, members_of
from streamarm.views.spec import CLOCK_DIMENSIONS, QUANTITIES, ViewSpec


class Enriched(NamedTuple):
    """`members` names each event's member of a split view, and `currencies` the currency of its amounts.

    Beside the items of `block.baskets` run the columns of `money`, and the `numbers` that their bins stand for, or NaN.
    """

    block: Block
    is_taken: Mask
    members: Sequence[Name | None] | None = None
    numbers: Floats | None = None
    money: Money = MappingProxyType({})
    currencies: Sequence[str | None] | None = None


class _Lines(NamedTuple):
    """`sources` are the block's lines that were paid for these. An attribute has none."""

    events: Indexes
    names: Sequence[Name]
    codes: Indexes
    sources: Indexes | None = None
    numbers: Floats | None = None


class Enricher:
    """With `sides`, those are the members."""

    def __init__(
        self, view: ViewSpec, fitted: Mapping[str, Edges], costs: Costs | None = None, sides: tuple[Side, ...] = ()
    ) -> None:
        self.view, self._costs, self._sides = view, costs, sides
        named = *view.filter, view.split_by, *view.all_dimensions, *(side.attr for side in sides)
        self.attrs = [name for name in dict.fromkeys(named) if name and name not in CLOCK_DIMENSIONS]
        self.edges = {name: fitted.get(name, ()) if rule.method else rule.edges for name, rule in view.bins.items()}
        self.fits_bins = any(binning.method for binning in view.bins.values())
        self._is_excluded = lru_cache(1 << 18)(matcher(view.exclude))

    def apply(self, block: Block, times_us: Int64s, money: Money | None = None) -> Enriched:
        """`money` runs beside the block's lines, where it is not their own."""
        view, members, is_taken = self.view, None, np.ones(len(block), np.bool_)
        for name, values in view.filter.items():
            is_taken = is_taken & np.fromiter(
                map(set(values).__contains__, attr_texts(block, name)), np.bool_, len(block)
            )
        if view.split_by:
            members = attr_texts(block, view.split_by)
            is_taken = is_taken & np.array(members, object).astype(np.bool_)
        if self._sides:
            members = members_of(self._sides, block, times_us)
            is_taken = is_taken & np.array(members, object).astype(np.bool_)
        money = self._money(block) if money is None else money
        enriched = Enriched(block, is_taken, members, currencies=_currencies(block))
        if not (view.exclude or view.has_hierarchy or view.all_dimensions):
            return enriched._replace(money=_added_up(block, money))
        groups = [*self._bought(block), *(self._dimension(block, name, times_us) for name in view.all_dimensions)]
        return _with_lines(enriched, groups, money, self.fits_bins)

    def kept_for_later(self, block: Block) -> Enriched:
        """All that `apply` will need, as items: for baskets that are merged first. The numbers are quantities."""
        events, has_quantities = np.repeat(np.arange(len(block)), block.sizes), QUANTITIES in self.edges
        totals = _quantities(events, block.items, block.quantities) if has_quantities else None
        groups = [_Lines(events, block.names, block.items, np.arange(len(events)), totals)]
        groups += (_tagged(attr_texts(block, name), name, "") for name in self.attrs)
        enriched = Enriched(block, np.ones(len(block), np.bool_), currencies=_currencies(block))
        return _with_lines(enriched, groups, self._money(block), has_quantities)

    def binned(
        self, field: str, products: Sequence[str], product_of: Indexes, numbers: Floats
    ) -> tuple[list[Tag], Indexes]:
        """The tags that occur, and each number's. `products` matter only to quantities."""
        labels, places = bins.labels(self.edges[field]), bins.bin_of(self.edges[field], numbers)
        if field != QUANTITIES:
            return [Tag(f"{field}={label}", ATTRIBUTE, field) for label in labels], places
        keys, codes = np.unique(product_of.astype(np.int64) * len(labels) + places, return_inverse=True)
        pairs = (divmod(key, len(labels)) for key in keys.tolist())
        return [Tag(f"{products[at]} quantity={labels[place]}", QUANTITY, products[at]) for at, place in pairs], codes

    def _money(self, block: Block) -> Money:
        if block.amounts is None or not self._costs:
            return {} if block.amounts is None else {REVENUE: block.amounts}
        costs = np.array([self._costs.get(name, np.nan) for name in block.names])[block.items] * block.quantities
        costs = units_of(np.where(abs(costs) < MAX_AMOUNT, costs, np.nan))
        is_known = (block.amounts != NO_AMOUNT) & (costs != NO_AMOUNT)
        return {REVENUE: block.amounts, MARGIN: np.where(is_known, block.amounts - costs, NO_AMOUNT)}

    def _bought(self, block: Block) -> Iterator[_Lines]:
        events, items = np.repeat(np.arange(len(block)), block.sizes), block.items
        lines = np.arange(len(items))
        if self.view.exclude:
            lines = np.flatnonzero(np.array([not self._is_excluded(name) for name in block.names], np.bool_)[items])
            events, items = events[lines], items[lines]
        yield _Lines(events, block.names, items, lines)
        ancestors = list(map(self.view.taxonomy.ancestors, block.names)) if self.view.has_hierarchy else []
        for step in range(max(map(len, ancestors), default=0)):
            reaches = np.array([len(above) > step for above in ancestors])
            names, own = [above[step] for above in ancestors if len(above) > step], reaches[items]
            yield _Lines(events[own], names, (reaches.cumsum() - 1)[items[own]], lines[own])
        if QUANTITIES in self.edges:
            totals = _quantities(events, items, block.quantities[lines])
            yield _Lines(events, *self.binned(QUANTITIES, block.names, items, totals), lines, totals)
        if self.view.modifiers and block.modifiers is not None:
            own = np.flatnonzero(block.modifiers[lines].astype(np.bool_))
            distinct, codes = number_distinct(
                zip(items[own].tolist(), block.modifiers[lines[own]], strict=True), len(own)
            )
            forms = [form_of(block.names[item], modifiers, LINE) for item, modifiers in distinct]
            yield _Lines(events[own], forms, codes, lines[own])

    def _dimension(self, block: Block, name: str, times_us: Int64s) -> _Lines:
        values: Sequence[Any]
        if name in CLOCK_DIMENSIONS:
            days, rest = np.divmod(clock.local_us(times_us, self.view.timezone) - clock.FIRST_MONDAY_US, DAY_US)
            values = (rest * 24 // DAY_US if name == "hour" else np.take(clock.WEEKDAYS, days % 7)).tolist()
        else:
            values = attr_texts(block, name)
        if name not in self.edges:
            return _tagged(values, name, f"{name}=")
        distinct, codes = number_distinct(values, len(block))
        numbers = np.array(list(map(_number, distinct)), np.float64)[codes]
        events = np.flatnonzero(np.isfinite(numbers))
        return _Lines(events, *self.binned(name, (), events, numbers[events]), numbers=numbers[events])


def _tagged(values: Sequence[Any], attr: str, prefix: str) -> _Lines:
    distinct, codes = number_distinct(values, len(values))
    events = np.flatnonzero(np.array([value is not None for value in distinct], np.bool_)[codes])
    return _Lines(events, [Tag(f"{prefix}{value}", ATTRIBUTE, attr) for value in distinct], codes[events])


def _quantities(events: Int64s, items: Indexes, quantities: Floats) -> Floats:
    """For each line, how much of its product the whole basket has."""
    which = np.unique(events << 32 | items, return_inverse=True)[1]
    return np.bincount(which, quantities).astype(np.float64)[which]


def _currencies(block: Block) -> list[str | None] | None:
    return attr_texts(block, CURRENCY) if block.amounts is not None and block.attrs else None


def _added_up(block: Block, money: Money) -> Money:
    if not money or len(block.baskets.items) == len(block.items):
        return money
    return {name: added_up(block.sizes, block.items, len(block.names), column) for name, column in money.items()}


def _with_lines(enriched: Enriched, groups: Sequence[_Lines], money: Money, has_numbers: bool) -> Enriched:
    name_totals = np.array([len(lines.names) for lines in groups])
    names, renamed = number_distinct(chain.from_iterable(lines.names for lines in groups), name_totals.sum())
    codes = np.concatenate(
        [lines.codes + at for lines, at in zip(groups, name_totals.cumsum() - name_totals, strict=True)]
    )
    keys = np.concatenate([lines.events for lines in groups]).astype(np.int64) << 32 | renamed[codes]
    order, numbers = np.argsort(keys) if money or has_numbers else None, None
    keys = np.sort(keys) if order is None else keys[order]
    sizes = np.bincount(keys >> 32, minlength=len(enriched.block)).astype(np.int32)
    block = Block.of(names, keys.astype(np.int32), sizes)
    if has_numbers:
        numbers = np.concatenate([np.full(len(g.codes), np.nan) if g.numbers is None else g.numbers for g in groups])
        numbers = numbers[order][np.diff(keys, prepend=-1) != 0]
    if money:
        sources = np.concatenate([np.full(len(g.codes), -1) if g.sources is None else g.sources for g in groups])[order]
        money = _added_up(block, {name: np.append(column, 0)[sources] for name, column in money.items()})
    return enriched._replace(block=block, numbers=numbers, money=money)


def _number(text: Any) -> float:
    try:
        return float(text)
    except TypeError, ValueError:
        return math.nan
