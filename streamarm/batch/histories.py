"""From whatever the user has to each customer's baskets in order."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from streamarm.arrays import Indexes, Int64s
from streamarm.errors import InputError
from streamarm.events.attributes import attr_texts
from streamarm.events.building import NotPlain, block_of_baskets
from streamarm.files.frames import is_frame
from streamarm.files.reading import Reading
from streamarm.files.sources import read
from streamarm.log.ids import tally
from streamarm.log.ledger import LogStart
from streamarm.mining.histories import Histories
from streamarm.times import ENDLESS, Span, now_us
from streamarm.views.enrichment import Enricher
from streamarm.views.pipeline import Pipeline
from streamarm.views.spec import ViewSpec

_NEEDS_BY = "name the column or attribute that holds the customer, with by; or pass a list of baskets for each customer"


class Purchases(NamedTuple):
    """`times_us` are the baskets', if all of them have one."""

    histories: Histories
    item_total: int
    names: Callable[[Indexes], list[Any]]
    times_us: Int64s | None = None


def of_lists(customers: Any, view: ViewSpec) -> Purchases:
    if is_frame(customers) or not _is_list(customers):
        raise InputError(_NEEDS_BY)
    customers = [each if type(each) is list else _baskets_of(each) for each in customers]
    try:
        block = block_of_baskets(list(chain.from_iterable(customers)))
    except NotPlain:
        number, basket = next((n, each) for n, own in enumerate(customers) for each in own if not _is_list(each))
        raise InputError(f"a basket of customer {number} must be a list of items, not {basket!r}") from None
    block = Enricher(view, {}).apply(block, block.times_us).block
    firsts = np.append(0, np.fromiter(map(len, customers), np.int64, len(customers)).cumsum())
    names = np.array(block.names, object)
    return Purchases(Histories(firsts, block.baskets), len(names), lambda ids: names[ids].tolist())


def of_baskets(source: Any, view: ViewSpec, reading: Reading) -> Purchases:
    """The customers are the members of the view's split."""
    by = str(view.split_by)
    block = read(source, replace(reading, needs=reading.needs | {"time"}, customer=by))
    if missing := [name for name in view.attrs if len(block) and not any(attr_texts(block, name))]:
        raise InputError(f"no basket has the attribute {missing[0]!r}")
    # They arrive after the latest time, so no time is cut back to the present, and a missing one can be told.
    arrival_us = max(now_us(), int(block.times_us.max(initial=0)) + 1)
    pipeline = Pipeline(replace(view, window=Span("time", ENDLESS)), LogStart(), {})
    outcomes = tally(pipeline.feed(replace(block, arrivals_us=np.full(len(block), arrival_us)))) if len(block) else {}
    reading.note_left_out(
        outcomes.pop("filtered", 0), "basket", f"without a {by}" + " or outside the filter" * bool(view.filter)
    )
    reading.notes.extend(
        f"{total:,} events: {outcome}" for outcome, total in outcomes.items() if total and outcome != "counted"
    )
    window = pipeline.window
    window.settle()
    positions = window.positions_of(None)
    customers, times_us = window.members_at(positions), window.ages(positions)
    order = np.lexsort((times_us, customers))
    firsts = np.append(np.flatnonzero(np.diff(customers[order], prepend=-1)), len(order))
    return Purchases(
        Histories(firsts, window.baskets(positions[order])),
        len(window.item_counts),
        window.vocabulary.names,
        None if arrival_us in times_us else times_us[order],
    )


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | os.PathLike)


def _baskets_of(customer: Any) -> list[Any]:
    if not _is_list(customer):
        raise InputError(_NEEDS_BY)
    return list(customer)
