"""Confirm a published result against a fresh read of the log and a batch algorithm."""

import threading
import time

from streamarm.formats.events import now_us, timestamp
from streamarm.mining.algorithms import ALGORITHMS
from streamarm.rules.budget import Ladder, Result
from streamarm.services.replay import replay
from streamarm.store.log import Log
from streamarm.store.publishing import FullPass
from streamarm.stream.engine import Engine, View


def full_pass(
    log: Log, view: View, position: int, published: Result, algorithm: str, stopping: threading.Event
) -> tuple[FullPass, Engine]:
    """The report, and an engine at `position` with a new sample and new counts, to take the live one's place.

    Nothing is shared with the live engine, so taking its place also repairs damage that no result has shown yet.
    """
    started = time.monotonic()
    engine = Engine(view, log.origin(), published)
    replay(engine, log, position, stopping)
    engine.prepare(is_idle=True)
    result = engine.result()
    ladder = Ladder(view.thresholds, engine.window.size)
    truth = engine.mine(ALGORITHMS[algorithm], ladder.rung(ladder.step_of(result)))
    if truth is None or truth.differences(result.rules.frequent):
        raise AssertionError(f"{algorithm} and a new lattice disagree at position {position}")
    mismatches = truth.differences(published.rules.frequent)
    seconds = round(time.monotonic() - started, 3)
    return FullPass(timestamp(now_us()), position, algorithm, seconds, truth.trie.size - 1, mismatches), engine
