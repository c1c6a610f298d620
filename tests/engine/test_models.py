"""The engine keeps any model that follows the protocol."""

from collections import Counter

import numpy as np

from streamarm.events.building import block_of_baskets
from streamarm.models.engine import Engine
from streamarm.models.schema import Checkpoint
from streamarm.store.packing import pack, unpack
from streamarm.views.spec import ViewSpec
from tests.support import data


class BasketSizes:
    def __init__(self, pipeline):
        self._window, self._sizes = pipeline.window, np.zeros(20, np.int64)

    def apply(self, changes):
        for step, _, baskets, *_ in changes:
            np.add.at(self._sizes, baskets.sizes, step)

    def result(self):
        return {size: total for size, total in enumerate(self._sizes.tolist()) if total}

    def checkpoint(self):
        return self._sizes.tobytes()

    def restore(self, checkpoint):
        self._sizes = np.frombuffer(checkpoint, np.int64).copy()

    def items_in_use(self):
        return np.empty(0, np.int32)


def test_a_second_model_follows_slides_and_resumes_from_a_checkpoint():
    view, baskets = ViewSpec.parse({"window": 300, "min_count": 5}), data.shop(1000)
    first, second = Engine(view), Engine(view)
    first.models["sizes"] = BasketSizes(first.pipeline)
    for start in range(0, 900, 100):
        first.feed(block_of_baskets(baskets[start : start + 100]))
        first.prepare()
    second.feed(block_of_baskets(baskets[:900]))
    second.settle()
    second.models["sizes"] = BasketSizes(second.pipeline)
    assert second.restore(unpack(pack(first.checkpoint()), Checkpoint))
    second.feed(block_of_baskets(baskets[900:]))
    second.settle()
    assert second.models["sizes"].result() == Counter(map(len, baskets[-300:]))
