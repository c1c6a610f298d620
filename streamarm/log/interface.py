"""All that a reader needs of the log. A position is a number of events, so it survives any re-cutting of blocks."""

from collections.abc import Iterator
from typing import Protocol

from streamarm.events.block import Block
from streamarm.log.ledger import LogStart


class LogChanged(Exception):
    """The log was rebuilt, or trimmed past the reader, which has to start over."""


class EventsErased(LogChanged):
    """What the reader has made of the log so far may hold events that are gone."""


class Log(Protocol):
    id: str

    def start(self) -> LogStart: ...
    def end(self) -> int: ...

    def blocks(self, position: int, stop: int) -> Iterator[Block]:
        """The events from `position` to `stop`, in blocks of any size."""
