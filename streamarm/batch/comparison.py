"""`streamarm.compare`."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from streamarm.batch.loading import read_with, settled
from streamarm.errors import InputError
from streamarm.files.options import catalogue_of, split_options
from streamarm.models.comparing import LEVEL, compared
from streamarm.rules.comparison import Comparison
from streamarm.rules.query import Query
from streamarm.rules.rule_table import RULE_MEASURES
from streamarm.rules.table import checked_measure
from streamarm.settings import given_options
from streamarm.views.sides import Side
from streamarm.views.spec import BatchSpec

log = logging.getLogger(__name__)


def compare(baskets: Any, a: str, b: str, *, significant: float = LEVEL, **options: Any) -> Comparison:
    """The rules that differ between two sides, such as `store=north`, `store!=north` or `2026-11-01..2026-12-01`.

    It takes the inputs and settings of `mine`.
    """
    given = given_options(options)
    catalogue, level = given.pop("catalogue", None), Query.parse({"significant": significant}).significant
    view, reading = split_options(given, BatchSpec)
    if view.split_by:
        raise InputError("compare takes no split-by; name the two values as its sides")
    catalogue, sides = catalogue_of(catalogue, view), tuple(Side.parse(text, view) for text in (a, b))
    attrs = [side.attr for side in sides if side.attr]
    needs_times = len(attrs) < len(sides) or bool(view.within)
    reading = replace(
        reading,
        attr_column=tuple(dict.fromkeys((*reading.attr_column, *attrs))),
        needs=reading.needs | {"time"} if needs_times else reading.needs,
    )
    block = read_with(baskets, reading, [*view.attrs, *attrs], needs_times=needs_times)
    found = compared(settled(block, view, reading, sides=sides), sides, level or LEVEL)
    for note in reading.notes:
        log.info("%s", note)
    found.notes = reading.notes
    return found.with_catalogue(catalogue)


def check_measures(names: Iterable[str]) -> None:
    for name in names:
        checked_measure(name, (*RULE_MEASURES, *Comparison.extras))
