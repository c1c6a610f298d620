"""Bring an engine to a position of the log."""

import threading
from collections.abc import Callable

from streamarm.events.block import Block
from streamarm.log.ids import Outcomes
from streamarm.log.interface import Log
from streamarm.models.engine import Engine

# Expired baskets are freed when the engine settles.
EVENTS_BETWEEN_SETTLING = 1_000_000


class Stopped(Exception):
    """The work is no longer wanted."""


def replay(
    engine: Engine,
    log: Log,
    stop: int,
    stopping: threading.Event,
    observe: Callable[[Block, Outcomes], None] | None = None,
) -> None:
    settled = engine.position
    for block in log.blocks(engine.position, stop):
        if stopping.is_set():
            raise Stopped
        outcomes = engine.feed(block)
        if observe:
            observe(block, outcomes)
        if engine.position - settled >= EVENTS_BETWEEN_SETTLING:
            engine.settle()
            settled = engine.position
