"""How much of the past is still needed."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from streamarm.log.ledger import Mark
from streamarm.times import DAY_US, Span

# An event stays this long even if no window needs it, so that a wrong window or clock can be put right.
GRACE_US = 7 * DAY_US
GRACE_BASKETS = 10_000_000


def longest(spans: Iterable[Span]) -> list[Span]:
    """The longest span of each unit."""
    return list({span.unit: span for span in sorted(spans, key=lambda span: span.size)}.values())


def horizon(marks: Sequence[Mark], now: Mark, spans: Sequence[Span], grace_from: int = 0) -> Mark:
    """The last of `marks` before which no event is needed, by readers that have reached `now`.

    Events before the position `grace_from` are kept only for a window.
    """

    def is_needed(mark: Mark) -> bool:
        ages = {"baskets": now.places - mark.places, "time": now.newest_us - mark.newest_us}
        is_recent = now.arrival_us - mark.arrival_us < GRACE_US and ages["baskets"] < GRACE_BASKETS
        return (is_recent and mark.position > grace_from) or any(ages[span.unit] < span.size for span in spans)

    return marks[max(bisect_left(marks, True, key=is_needed) - 1, 0)]
