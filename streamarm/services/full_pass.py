"""Confirm a published result against a fresh read of the log and a batch algorithm."""

import logging
import threading
import time

from streamarm.errors import InputError
from streamarm.formats.events import now_us, timestamp
from streamarm.rules.budget import Ladder, Result
from streamarm.services.replay import replay
from streamarm.store.log import Log
from streamarm.store.status import FullPass
from streamarm.stream.algorithms import ALGORITHMS
from streamarm.stream.engine import Engine
from streamarm.stream.view import View

log = logging.getLogger(__name__)


def full_pass(
    event_log: Log, view: View, position: int, published: Result, algorithm: str, stopping: threading.Event
) -> tuple[FullPass, Engine]:
    """The report, and an engine at `position` with a new sample, new bins and new counts, to replace the live one.

    Nothing is shared with the live engine, so replacing it also repairs damage that no result has shown yet.
    """
    started = time.monotonic()
    engine = Engine(view, event_log.origin(), published)
    replay(engine, event_log, position, stopping)
    engine.settle()
    ladder = Ladder(view.lowest, engine.window.size)
    rung = ladder.rung(ladder.step_of(published))
    try:
        truth = engine.ground().frequent(rung, ALGORITHMS[algorithm])
    except InputError as error:
        log.warning("a full pass uses auto instead: %s", error)
        truth, algorithm = None, "auto"
    # An algorithm's candidates can pass the budget where its result would not.
    truth = truth or engine.ground().frequent(rung)
    mismatches = truth.differences(published.rules.frequent) if truth else published.rules.frequent.trie.size
    engine.refit()
    engine.prepare(is_idle=True)
    itemsets, seconds = truth.trie.size - 1 if truth else 0, round(time.monotonic() - started, 3)
    return FullPass(timestamp(now_us()), position, algorithm, seconds, itemsets, mismatches), engine
