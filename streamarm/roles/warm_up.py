"""Compile or load a process's kernels before the first real basket or query has to wait for them."""

from collections.abc import Collection
from itertools import combinations

import msgspec
import numpy as np

from streamarm.events.building import block_of_events
from streamarm.events.decoding import from_json
from streamarm.events.json_tokens import tokens_of_json
from streamarm.models.engine import Engine
from streamarm.offers.model import PairModel
from streamarm.offers.ranking import Shop
from streamarm.rules.grid import beats_chance
from streamarm.rules.query import Query
from streamarm.times import Span
from streamarm.views.spec import ViewSpec


def warm_up(roles: Collection[str]) -> None:
    engine = Engine(ViewSpec(window=Span("baskets", 4), min_count=1))
    for number, items in enumerate(combinations("abcde", 3)):
        event = {"id": number, "items": [{"id": item, "amount": 1} for item in items]}
        batch = from_json(msgspec.json.encode([event]), 0)
        block = block_of_events(batch.events, np.zeros(1, np.int64))
        if "miner" in roles or "api" in roles:
            engine.feed(block)
            engine.result()
        if "miner" in roles:
            engine.prepare()
    if "miner" in roles:
        beats_chance(engine.result().rules.frequent, 1.0)
        Engine(ViewSpec()).result()
    if "ingest" in roles:
        tokens_of_json([None])
    if "api" in roles:
        for query in (Query(significant=0.05), Query(non_redundant=True)):
            query.matches(engine.result().rules)
        pairs = PairModel(Shop(engine.view, None))
        pairs.apply(engine.slides.start(None))
        pairs.fit()
        pairs.offers.recommend(["a"])
