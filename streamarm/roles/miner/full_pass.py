"""Confirm a published result against a fresh read of the log and a batch algorithm."""

import logging
import time
from collections.abc import Callable

from streamarm.errors import InputError
from streamarm.log.interface import Log
from streamarm.log.ledger import LogStart
from streamarm.mining.registry import algorithm_named
from streamarm.models.engine import Engine
from streamarm.publish.status import FullPass
from streamarm.roles.miner.replay import replay
from streamarm.rules.budget import Budget
from streamarm.rules.result import Result
from streamarm.times import now_us, timestamp

log = logging.getLogger(__name__)


def full_pass(
    event_log: Log,
    new_engine: Callable[[LogStart, Result], Engine],
    position: int,
    published: Result,
    algorithm: str,
    keep_going: Callable[[], None],
) -> tuple[FullPass, Engine]:
    """The report, and an engine at `position` with a new sample, new bins and new counts, to replace the live one.

    It shares no state with the live engine, so replacing that also repairs damage that no result has shown yet. It does
    share the code of the ledger and the window, and it compares itemsets, not rules: a fault in those goes unseen.
    """
    started = time.monotonic()
    engine = new_engine(event_log.start(), published)
    replay(engine, event_log, position, keep_going)
    engine.settle()
    budget = Budget(engine.view, engine.window.size, published.choice)
    constraints = budget.constraints(budget.step_of(published))
    try:
        truth = engine.dataset().frequent(constraints, algorithm_named(algorithm))
    except InputError as error:
        log.warning("a full pass uses auto instead: %s", error)
        truth, algorithm = None, "auto"
    # An algorithm's candidates can pass the budget where its result would not.
    truth = truth or engine.dataset().frequent(constraints)
    if truth:
        engine.dataset().add_money(truth)
    mismatches = truth.differences(published.rules.frequent) if truth else published.rules.frequent.trie.size
    engine.refit()
    engine.prepare(is_idle=True)
    itemsets, seconds = truth.trie.size - 1 if truth else 0, round(time.monotonic() - started, 3)
    at = timestamp(now_us())
    return FullPass(
        at=at, position=position, algorithm=algorithm, seconds=seconds, itemsets=itemsets, mismatches=mismatches
    ), engine
