"""Compare what is being sent with the window that is to hold it."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import islice

from streamarm.errors import InputError
from streamarm.events.decoding import from_records
from streamarm.files.records import Record
from streamarm.tabulating import Json, counted
from streamarm.times import DAY_US, ENDLESS, NO_TIME, now_us, time_us, timestamp

EVENTS_AT_ONCE = 10_000


def refuse_what_would_be_late(window: Json, records: Iterable[Record]) -> None:
    """Records that end where the window does have been sent before, and their old events will be duplicates."""
    if not isinstance(window["until"], str) or window["size"] == "all":
        return
    after_us, until_us = (time_us(datetime.fromisoformat(window[edge])) for edge in ("after", "until"))
    first_us, last_us, late, unread = ENDLESS, NO_TIME, 0, iter(records)
    while batch := [record.json for record in islice(unread, EVENTS_AT_ONCE)]:
        times = [
            time_us(event.ts)
            for event in from_records(batch, now_us()).events
            if event.ts is not None and not event.void
        ]
        first_us, last_us = min([first_us, *times]), max([last_us, *times])
        late += sum(each <= after_us for each in times)
    if late and last_us != until_us:
        days = (max(last_us, until_us) - first_us) // DAY_US + 1
        raise InputError(
            f"nothing was sent: {counted(late, 'event')} would be late. They date from {timestamp(first_us)[:10]} on, "
            f"and the window of {window['size']} ends on {window['until'][:10]}, with the daemon's newest basket. "
            f"Run it with --window {days}d or --window all, erase that basket if it was a trial, or pass --allow-late"
        )


def advice_on_the_window(status: Json | None, outcomes: Mapping[str, int]) -> str | None:
    if not status or status["baskets"] >= outcomes["counted"] + outcomes["late"] or status["window"]["size"] == "all":
        return None
    held = f"the window of {status['window']['size']} holds {counted(status['baskets'], 'basket')}"
    return f"{held}; for 7 days, a restart with a longer --window brings back the rest"
