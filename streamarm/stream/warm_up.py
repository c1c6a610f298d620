"""Compile or load the engine's kernels before the first real basket has to wait for them."""

from itertools import combinations

import numpy as np

from streamarm.rules.thresholds import Thresholds
from streamarm.stream.block import Block
from streamarm.stream.engine import Engine
from streamarm.stream.span import Span
from streamarm.stream.view import View


def warm_up() -> None:
    engine = Engine(View(Span("baskets", 4), Thresholds.parse(min_count=1)))
    for number, names in enumerate(combinations("abcde", 3)):
        engine.feed(Block.of(list(names), np.arange(3, dtype=np.int32), np.array([3], np.int32), ids=[str(number)]))
        engine.result()
        engine.prepare()
