"""Baskets that arrive as one event for each line."""

from itertools import takewhile

import msgspec
import numpy as np

from streamarm.events.block import Block
from streamarm.log.ids import Outcome
from streamarm.log.ledger import Entries
from streamarm.views.content import Content, Edits, block_of_contents, contents_in, union

_LINES = msgspec.msgpack.Decoder(dict[str, Content])
_NO_LINES = msgspec.msgpack.encode({})


class Lines:
    """Between their events, a basket's lines are kept packed."""

    def __init__(self) -> None:
        self._baskets: dict[int, bytes] = {}
        self._first = 0

    def assemble(self, block: Block, entries: Entries) -> Edits:
        is_taken = np.ones(len(block), np.bool_)
        if not block.lines:
            return Edits(block, entries, is_taken)
        contents, baskets = list(contents_in(block)), entries.basket_positions.tolist()
        outcomes, effects = entries.outcomes.tolist(), entries.effects.tolist()
        opened: dict[int, tuple[int, dict[str, Content]]] = {}
        is_open = block.is_line & np.isin(entries.effects, (Outcome.COUNTED, Outcome.REPLACED))
        for event in np.flatnonzero(is_open).tolist():
            basket, line = baskets[event], str(block.lines[event])
            if effects[event] == Outcome.COUNTED:
                self._baskets[basket] = _NO_LINES
            if basket not in self._baskets:
                # Its basket has left the window, or else was sent whole.
                if outcomes[event] in (Outcome.COUNTED, Outcome.REPLACED):
                    entries.outcomes[event] = Outcome.LATE if basket < self._first else Outcome.CONFLICT
                entries.effects[event] = Outcome.DUPLICATE
                continue
            lines = opened[basket][1] if basket in opened else _LINES.decode(self._baskets[basket])
            if outcomes[event] in (Outcome.COUNTED, Outcome.REPLACED):
                lines[line] = contents[event]
            elif outcomes[event] == Outcome.VOIDED:
                lines.pop(line, None)
            opened[basket] = event, lines
        for basket, (event, lines) in opened.items():
            self._baskets[basket] = msgspec.msgpack.encode(lines)
            contents[event] = union(lines.values())
            is_taken[event] = bool(contents[event].items)
        return Edits(block_of_contents(contents), entries, is_taken)

    def forget_before(self, position: int) -> None:
        self._first = position
        for basket in list(takewhile(position.__gt__, self._baskets)):
            del self._baskets[basket]
