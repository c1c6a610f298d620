"""Ingest from the Redis stream."""

import asyncio
import logging
from collections.abc import Sequence

import msgspec
import redis

from streamarm.formats.events import Batch, Rejection, from_records, now_us
from streamarm.services.ingest import Delivery, log_deliveries
from streamarm.store.appending import Claim, LogWriter, Overloaded
from streamarm.store.inbox import Entry, Inbox

RETRY_SECONDS = 1

log = logging.getLogger(__name__)


async def consume(inbox: Inbox, writer: LogWriter) -> None:
    """Entries stay pending until the step that logs them, so a failure at any point loses and repeats nothing."""
    reported = None
    while True:
        try:
            await inbox.open()
            while True:
                if entries := await inbox.fetch():
                    arrival_us = now_us()
                    delivery = Delivery("redis", _batch(entries, arrival_us), arrival_us)
                    await log_deliveries(writer, [delivery], Claim(inbox.consumer, [entry.id for entry in entries]))
                    await inbox.trim()
                reported = None
        except (redis.RedisError, Overloaded) as error:
            if str(error) != reported:
                reported = str(error)
                log.warning("the events stream is paused: %s", error)
            await asyncio.sleep(RETRY_SECONDS)


def _batch(entries: Sequence[Entry], arrival_us: int) -> Batch:
    batch = from_records([entry.fields.get(b"data", b"") for entry in entries], arrival_us)
    for at, (number, _, _) in enumerate(batch.rejections):
        if b"data" not in (fields := entries[number].fields):
            text = {key.decode(errors="replace"): value.decode(errors="replace") for key, value in fields.items()}
            batch.rejections[at] = Rejection(number, "the entry has no `data` field", msgspec.json.encode(text))
    return batch
