"""From whatever the user has to a dataset."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from streamarm.errors import InputError
from streamarm.events.block import Block
from streamarm.files.contents import Messages, contents_of
from streamarm.files.reading import Reading
from streamarm.files.sources import read
from streamarm.files.spool import Spool, small_blocks
from streamarm.log.ids import tally
from streamarm.log.ledger import LogStart
from streamarm.mining.baskets import Baskets, counts_of
from streamarm.money import Costs
from streamarm.times import ENDLESS, NO_TIME, now_us
from streamarm.views.dataset import Dataset
from streamarm.views.enrichment import Enricher
from streamarm.views.pipeline import Pipeline
from streamarm.views.sides import Side
from streamarm.views.spec import ViewSpec


class Loaded(NamedTuple):
    """`members` are those of a split. With `partitions`, the dataset has only the counts of baskets on disk."""

    dataset: Dataset
    members: Callable[[], Iterator[tuple[str, Dataset]]] | None = None
    partitions: Callable[[], Iterator[Baskets]] | None = None


def load(source: Any, view: ViewSpec, reading: Reading, costs: Costs | None = None) -> Loaded:
    needs_times = view.within or ("time" in reading.needs and view.window.unit == "time")
    block = read_with(source, reading, view.attrs, needs_times=bool(needs_times))
    is_bare = not block.ids and block.amounts is None and (not block.attrs or block.sizes.all())
    if not len(block) or (is_bare and not view.shape and view.window.size == ENDLESS):
        baskets, names = block.baskets, np.array(block.names, object)
        counts = counts_of(baskets, len(names))
        dataset = Dataset(
            view, len(block), counts, lambda ids: names[ids].tolist(), lambda: baskets, lambda: block.voids
        )
        return Loaded(dataset, lambda: iter(()))
    pipeline = settled(block, view, reading, costs)
    return Loaded(
        pipeline.dataset(), lambda: ((name, pipeline.dataset(name)) for name in pipeline.window.member_names())
    )


def read_with(source: Any, reading: Reading, attrs: Sequence[str], *, needs_times: bool) -> Block:
    block = read(source, reading)
    if needs_times and len(block) and block.times_us.max() == NO_TIME:
        raise InputError("these settings need times, and the baskets have none; name --time-column")
    if missing := [name for name in attrs if len(block) and not any(name in (a or ()) for a in block.attrs or ())]:
        raise InputError(f"no basket has the attribute {missing[0]!r}")
    return block


def settled(
    block: Block, view: ViewSpec, reading: Reading, costs: Costs | None = None, sides: tuple[Side, ...] = ()
) -> Pipeline:
    pipeline = Pipeline(view, LogStart(), {}, costs, sides)
    outcomes = tally(pipeline.feed(replace(block, arrivals_us=np.full(len(block), now_us()))))
    reading.notes.extend(
        f"{total:,} events: {outcome}" for outcome, total in outcomes.items() if total and outcome != "counted"
    )
    pipeline.window.settle()
    pipeline.refit()
    return pipeline


@contextmanager
def spooled(source: Any, view: ViewSpec, reading: Reading, memory: int, costs: Costs | None) -> Iterator[Loaded]:
    """Only a file whose baskets are complete as they are read can stay on disk."""
    is_simple = view.shape <= {"exclude", "taxonomy", "within_levels"} and "amount" not in reading.needs
    if not (isinstance(source, str | os.PathLike) and is_simple and view.window.size == ENDLESS):
        yield load(source, view, reading, costs)
        return
    with tempfile.TemporaryFile() as file:
        spool, enricher = Spool(file, memory), Enricher(view, {})
        with contents_of(Path(source), reading) as contents:
            for block in small_blocks(contents, reading):
                if isinstance(contents, Messages) and block.ids:
                    raise InputError(
                        "events with ids can replace each other, so they must fit in memory; use another algorithm"
                    )
                spool.add(enricher.apply(block, block.times_us).block)
        nothing = Block.of([], np.empty(0, np.int32), np.empty(0, np.int32)).baskets
        yield Loaded(
            Dataset(view, spool.total, spool.vocabulary.counts, spool.vocabulary.names, lambda: nothing),
            partitions=spool.partitions,
        )
