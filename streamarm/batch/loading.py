"""From whatever the user has to baskets that stand still."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from streamarm.errors import InputError
from streamarm.files.contents import Messages, contents_of
from streamarm.files.reading import Reading
from streamarm.files.sources import read
from streamarm.files.spool import Spool, small_blocks
from streamarm.formats.events import now_us
from streamarm.mining.baskets import Baskets, counts_of
from streamarm.stream.block import Block
from streamarm.stream.ground import Ground
from streamarm.stream.ids import tally
from streamarm.stream.intake import Intake
from streamarm.stream.ledger import Origin
from streamarm.stream.shape import Shape
from streamarm.stream.shaper import Shaper
from streamarm.stream.span import ENDLESS, NO_TIME
from streamarm.stream.view import View


class Loaded(NamedTuple):
    """`members` are those of a split. With `parts`, the baskets are on disk and the ground has only their counts."""

    ground: Ground
    members: Callable[[], Iterator[tuple[str, Ground]]] | None = None
    parts: Callable[[], Iterator[Baskets]] | None = None


def load(source: Any, view: View, reading: Reading) -> Loaded:
    block = read(source, reading)
    if "time" in reading.needs and view.window.unit == "time" and len(block) and block.times_us.max() == NO_TIME:
        raise InputError("these settings need times, and the baskets have none; name --time-column")
    if missing := [
        name for name in view.shape.attrs if len(block) and not any(name in (a or ()) for a in block.attrs or ())
    ]:
        raise InputError(f"no basket has the attribute {missing[0]!r}")
    if not len(block) or (view.shape == Shape() and view.window.size == ENDLESS and not block.ids):
        baskets, names = block.baskets, np.array(block.names, object)
        counts = counts_of(baskets, len(names))
        ground = Ground(view, len(block), counts, lambda ids: names[ids].tolist(), lambda: baskets, lambda: block.voids)
        return Loaded(ground, lambda: iter(()))
    intake = Intake(view, Origin(), {})
    outcomes = tally(intake.feed(replace(block, arrivals_us=np.full(len(block), now_us()))))
    reading.notes.extend(
        f"{total:,} events: {outcome}" for outcome, total in outcomes.items() if total and outcome != "counted"
    )
    intake.window.settle()
    intake.refit()
    return Loaded(intake.ground(), lambda: ((name, intake.ground(name)) for name in intake.window.member_names()))


@contextmanager
def spooled(source: Any, view: View, reading: Reading, memory: int) -> Iterator[Loaded]:
    """Only a file whose baskets are complete as they are read can stay on disk."""
    shape = view.shape
    is_simple = shape == Shape(
        exclude=shape.exclude, taxonomy=shape.taxonomy, within_levels=shape.within_levels, supports=shape.supports
    )
    if not (isinstance(source, str | os.PathLike) and is_simple and view.window.size == ENDLESS):
        yield load(source, view, reading)
        return
    with tempfile.TemporaryFile() as file:
        spool, shaper = Spool(file, memory), Shaper(shape, {})
        with contents_of(Path(source), reading) as contents:
            for block in small_blocks(contents, reading):
                if isinstance(contents, Messages) and block.ids:
                    raise InputError(
                        "events with ids can replace each other, so they must fit in memory; use another algorithm"
                    )
                spool.add(shaper.apply(block, block.times_us).block)
        nothing = Block.of([], np.empty(0, np.int32), np.empty(0, np.int32)).baskets
        yield Loaded(
            Ground(view, spool.total, spool.vocabulary.counts, spool.vocabulary.names, lambda: nothing),
            parts=spool.parts,
        )
