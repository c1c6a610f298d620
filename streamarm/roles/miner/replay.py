"""Bring an engine to a position of the log."""

from collections.abc import Callable

from streamarm.events.block import Block
from streamarm.log.ids import Outcomes
from streamarm.log.interface import Log
from streamarm.models.engine import Engine

# Expired baskets are freed when the engine settles.
EVENTS_BETWEEN_SETTLING = 1_000_000


def replay(
    engine: Engine,
    log: Log,
    stop: int,
    keep_going: Callable[[], None],
    observe: Callable[[Block, Outcomes], None] | None = None,
) -> None:
    """`keep_going` is called before each block, and may raise."""
    settled = engine.position
    for block in log.blocks(engine.position, stop):
        keep_going()
        outcomes = engine.feed(block)
        if observe:
            observe(block, outcomes)
        if engine.position - settled >= EVENTS_BETWEEN_SETTLING:
            engine.settle()
            settled = engine.position
