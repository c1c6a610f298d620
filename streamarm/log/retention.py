"""How much of the past is still needed."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from streamarm.log.ledger import Mark
from streamarm.times import DAY_US, Span

ID_MEMORY_US = 7 * DAY_US
ID_MEMORY_BASKETS = 10_000_000


class Horizons(NamedTuple):
    """Before `items`, no window needs an event's items. Before `ids`, nothing of it is needed."""

    items: Mark
    ids: Mark


def longest(spans: Iterable[Span]) -> list[Span]:
    """The longest span of each unit."""
    return list({span.unit: span for span in sorted(spans, key=lambda span: span.size)}.values())


def horizons(marks: Sequence[Mark], now: Mark, spans: Sequence[Span]) -> Horizons:
    """Choose among `marks`, the first of which is where the log starts, for readers that have reached `now`."""

    def is_in_a_window(mark: Mark) -> bool:
        ages = {"baskets": now.places - mark.places, "time": now.newest_us - mark.newest_us}
        return any(ages[span.unit] < span.size for span in spans)

    def has_ids_to_keep(mark: Mark) -> bool:
        is_recent = now.arrival_us - mark.arrival_us < ID_MEMORY_US and now.places - mark.places < ID_MEMORY_BASKETS
        return is_in_a_window(mark) or (is_recent and mark.ids_end > marks[0].position)

    def last_before(is_needed: Callable[[Mark], bool]) -> Mark:
        return marks[max(bisect_left(marks, True, key=is_needed) - 1, 0)]

    return Horizons(last_before(is_in_a_window), last_before(has_ids_to_keep))
