"""A feed with edits, voids and late baskets, and an engine that takes it through restarts."""

import random

import msgspec
import numpy as np

from streamarm.events.building import block_of_events
from streamarm.events.event import Event
from streamarm.log.schema import pack_block, unpack_block
from streamarm.models.engine import Engine
from streamarm.models.schema import Checkpoint
from streamarm.store.packing import pack, unpack
from tests.support.model import Model

START, HOUR = 1_700_000_000, 3600


def feed_of(seed, more=lambda chance, item: {}):
    """`more` gives a line's further fields."""
    chance, time = random.Random(seed), START
    for _ in range(30):
        events = []
        for _ in range(chance.randint(1, 12)):
            time += chance.randint(0, 2 * HOUR)
            attrs = {
                "store": chance.choice(["s1", 2, "2", "s3", None]),
                "age": chance.choice([chance.randint(18, 70), "?"]),
            }
            events.append(
                {
                    "id": str(chance.randint(0, len(events) + (time - START) // HOUR * 3)),
                    "version": chance.randint(0, 3),
                    "void": chance.random() < 0.06,
                    "ts": time - chance.choice([0, 0, 0, 30 * HOUR, 90 * HOUR]),
                    "items": [
                        {"id": item, "qty": chance.randint(1, 3), **more(chance, item)}
                        for item in "".join(chance.choices([*"aabcdef", "de", "bc"], k=chance.randint(0, 3)))
                    ],
                    "attrs": attrs | {"customer": chance.choice(["c1", "c2", "c3", "c4", None])},
                }
            )
        yield events


def apply(model, events):
    for event in events:
        model.apply(event | {"items": [line["id"] for line in event["items"]], "lines": event["items"]}, 2e9)


def whole(feed):
    """All its events, and the model after them."""
    events, model = [event for events in feed for event in events], Model()
    apply(model, events)
    return events, model


def live(view, feed, costs=None):
    """After each step: the engine, its result, and the model."""
    engine, model, log, result = Engine(view, costs=costs), Model(), [], None
    for step, events in enumerate(feed):
        apply(model, events)
        log.append(pack_block(block_of_events(msgspec.convert(events, list[Event]), np.full(len(events), 2 * 10**15))))
        if step % 7 == 6:
            checkpoint, engine = engine.checkpoint(), Engine(view, earlier=result, costs=costs)
            for block in log[:-1]:
                engine.feed(unpack_block(block))
            assert not checkpoint.models or engine.restore(unpack(pack(checkpoint), Checkpoint))
        engine.feed(unpack_block(log[-1]))
        if step % 5 == 4:
            engine.refit()
        result = engine.result()
        engine.prepare()
        yield engine, result, model
