"""Ingest from the Redis stream."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import redis

from streamarm.events.decoding import Batch, Rejection, from_records
from streamarm.events.feeds.feed import Feed
from streamarm.log.appending import Claim, LogWriter, Overloaded
from streamarm.log.inbox import Entry, Inbox
from streamarm.roles.ingest.commit import Delivery, log_deliveries
from streamarm.roles.logs import OutageLog
from streamarm.times import now_us

log = logging.getLogger(__name__)


async def consume(inbox: Inbox, writer: LogWriter, feeds: Mapping[str, Feed]) -> None:
    """Entries stay pending until the step that logs them, so a failure at any point loses and repeats nothing."""
    outages = OutageLog(log, "the events stream is paused: %s")
    while True:
        try:
            await inbox.open()
            while True:
                if entries := await inbox.fetch():
                    deliveries = list(_deliveries(entries, feeds, now_us()))
                    await log_deliveries(writer, deliveries, Claim(inbox.consumer, [entry.id for entry in entries]))
                    await inbox.trim()
                outages.clear()
        except (redis.RedisError, Overloaded) as error:
            await outages.pause(error)


def _deliveries(entries: Sequence[Entry], feeds: Mapping[str, Feed], arrival_us: int) -> Iterator[Delivery]:
    """An entry that cannot be read may be any system's message, so its letter keeps nothing of it."""
    for (has_data, feed), run in groupby(entries, lambda entry: (b"data" in entry.fields, entry.fields.get(b"feed"))):
        records, name = [entry.fields.get(b"data", b"") for entry in run], (feed or b"").decode(errors="replace")
        if has_data and (not name or name in feeds):
            batch = (feeds[name].decode if name else from_records)(records, arrival_us)
        else:
            cause = f"there is no feed {name[:64]!r}" if has_data else "the entry has no `data` field"
            batch = Batch(rejections=[Rejection(number, cause, b"") for number in range(len(records))])
        yield Delivery("redis", batch, arrival_us, name[:64])
