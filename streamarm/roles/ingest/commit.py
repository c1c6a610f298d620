"""Accepted events become blocks in the log."""

import asyncio
from collections.abc import Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from streamarm.events.block import Block, joined
from streamarm.events.building import block_of_events
from streamarm.events.decoding import Batch
from streamarm.log.appending import Claim, LogWriter, Overloaded
from streamarm.log.dead_letters import MAX_LETTERS, DeadLetter
from streamarm.log.scheduling import Scheduled
from streamarm.log.schema import pack_block
from streamarm.roles import metrics
from streamarm.roles.tasks import compute

MAX_WAITING_EVENTS = 1_000_000
EVENTS_PER_BLOCK = 50_000
# Work on more events than this leaves the event loop, so that small requests are not held up.
EVENTS_ON_THE_LOOP = 1000
GATHER_ROUNDS, GATHER_SECONDS, GATHERED_EVENTS = 4, 0.003, 24


class Delivery(NamedTuple):
    source: str
    batch: Batch
    arrival_us: int
    place: str = ""


async def log_deliveries(writer: LogWriter, deliveries: Sequence[Delivery], claim: Claim) -> int | None:
    """Return the first event's position once all is durable; or None, if the claim has passed to someone else."""
    total = sum(len(delivery.batch.events) for delivery in deliveries)
    letters = [
        DeadLetter(f"{source} {place}".strip(), rejection.error, rejection.raw)
        for source, batch, _, place in deliveries
        for rejection in batch.rejections[-MAX_LETTERS:]
    ]
    later = [Scheduled.of(event) for delivery in deliveries for event in delivery.batch.scheduled]
    block = await compute(lambda: pack_block(_block_of(deliveries)), is_heavy=total > EVENTS_ON_THE_LOOP)
    with metrics.APPEND_SECONDS.time():
        position = await writer.append(block, total, letters, claim, later)
    if position is not None:
        source = deliveries[0].source
        metrics.EVENTS_ACCEPTED.labels(source).inc(total)
        metrics.EVENTS_REJECTED.labels(source).inc(sum(len(delivery.batch.rejections) for delivery in deliveries))
        metrics.EVENTS_SKIPPED.labels(source).inc(sum(delivery.batch.skipped for delivery in deliveries))
    return position


def _block_of(deliveries: Sequence[Delivery]) -> Block:
    blocks = []
    for _, alike in groupby(deliveries, lambda delivery: id(delivery.batch.baskets)):
        _, batches, arrivals_us, _ = zip(*alike, strict=True)
        arrivals = np.repeat(arrivals_us, [len(batch.events) for batch in batches])
        events = list(chain.from_iterable(batch.events for batch in batches))
        blocks.append(block_of_events(events, arrivals, batches[0].baskets))
    return joined(blocks)


class GroupCommit:
    """Deliveries that arrive during one write share the next block, and so its disk sync."""

    def __init__(self, writer: LogWriter) -> None:
        self._writer = writer
        self._waiting: asyncio.Queue[tuple[Delivery, asyncio.Future[Exception | int]]] = asyncio.Queue()
        self._waiting_events = 0

    async def submit(self, delivery: Delivery) -> int:
        """Return the position of its first event."""
        if self._waiting_events > MAX_WAITING_EVENTS:
            raise Overloaded("events are arriving faster than they can be logged")
        logged = asyncio.get_running_loop().create_future()
        self._waiting.put_nowait((delivery, logged))
        self._waiting_events += len(delivery.batch.events)
        if isinstance(answer := await logged, Exception):
            raise answer
        return int(answer)

    async def run(self) -> None:
        while True:
            group = [await self._waiting.get()]
            total = len(group[0][0].batch.events)
            while total < EVENTS_PER_BLOCK and not self._waiting.empty():
                group.append(self._waiting.get_nowait())
                total += len(group[-1][0].batch.events)
            answer: Exception | int
            try:
                answer = await log_deliveries(self._writer, [delivery for delivery, _ in group], Claim()) or 0
            except Exception as error:
                answer = error
            self._waiting_events -= total
            for delivery, logged in group:
                if not logged.cancelled():
                    logged.set_result(answer)
                answer = answer + len(delivery.batch.events) if isinstance(answer, int) else answer
            del group, delivery
            await self._gather()

    async def _gather(self) -> None:
        """A block costs each of its readers a fixed time, so wait briefly while small requests keep coming."""
        seen = 0
        for _ in range(GATHER_ROUNDS):
            if not seen < self._waiting_events < GATHERED_EVENTS:
                return
            seen = self._waiting_events
            await asyncio.sleep(GATHER_SECONDS)
