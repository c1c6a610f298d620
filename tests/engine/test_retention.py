"""What the log keeps, and that trimming it changes no outcome."""

import random
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from streamarm import Miner
from streamarm.events.building import block_of_events
from streamarm.events.event import Event
from streamarm.log.ids import Outcome
from streamarm.log.ledger import Ledger, LogStart, Mark
from streamarm.log.retention import horizon
from streamarm.log.schema import pack_start, unpack_start
from streamarm.times import DAY_US, Span


def test_an_event_stays_for_the_grace_or_the_window_whichever_is_longer():
    marks = [Mark(day * 1000, day * 1000, day * DAY_US, day * DAY_US) for day in range(41)]

    def first_day(window, grace_from=0):
        return horizon(marks, marks[-1], [Span.parse("window", window)], grace_from).position // 1000

    assert [first_day(window) for window in ("1h", "10", "30d", "20000", "all")] == [33, 33, 10, 20, 0]
    assert [first_day(window, grace_from=36_000) for window in ("1h", "30d")] == [36, 10]
    with patch("streamarm.log.retention.GRACE_BASKETS", 3000):
        assert first_day("1h") == 37


@pytest.mark.parametrize("seed", range(20))
@patch("streamarm.log.ledger.EVENTS_BETWEEN_MARKS", 4)
def test_a_replay_from_any_later_start_starts_the_same_baskets(seed):
    chance, live, log, effects = random.Random(seed), Ledger(LogStart()), [], []
    first_of, start, forgotten = {}, LogStart(), 0
    for _ in range(40):
        events = [
            Event(["a"], chance.randrange(25), version=chance.randrange(3), void=chance.random() < 0.1)
            for _ in range(chance.randint(1, 6))
        ]
        if chance.random() < 0.3:
            forgotten = chance.choice([mark.position for mark in live.marks if mark.position >= forgotten])
        log.append(replace(block_of_events(events, np.zeros(len(events), np.int64)), forgotten_before=forgotten))
        effects += live.enter(log[-1]).effects.tolist()
        for position, event in enumerate(events, len(effects) - len(events)):
            is_new = first_of.get(event.id, -1) < forgotten
            first_of[event.id] = position if is_new else first_of[event.id]
            assert (effects[position] == Outcome.COUNTED) == (is_new and not event.void)
        if chance.random() < 0.3:
            mark = next(mark for mark in live.marks if mark.position == forgotten)
            start = unpack_start(pack_start(live.start_at(mark)))
            live.forget_before(mark)

        again, first, replayed = Ledger(start), 0, []
        for block in log:
            if first + len(block) > start.mark.position:
                replayed += again.enter(block.cut(start.mark.position - first, len(block))).effects.tolist()
            first += len(block)
        assert again.now == live.now
        assert [each == Outcome.COUNTED for each in replayed] == [
            each == Outcome.COUNTED for each in effects[start.mark.position :]
        ]


SALE = {"id": 1, "ts": 1.7e9, "items": ["a", {"id": "b", "qty": 2}], "attrs": {"store": 12, "till": None}}


@pytest.mark.parametrize("line", [None, 1])
@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ({"items": ["b", "a", "b"]}, "duplicate"),
        ({"attrs": {"store": "12"}}, "duplicate"),
        ({"ts": 1.7e9 + 3600}, "duplicate"),
        ({"ts": None}, "duplicate"),
        ({"ts": 1.7e9 + 3601}, "conflict"),
        ({"ts": 1.7e9 - 86_400}, "conflict"),
        ({"items": ["a", "b"]}, "conflict"),
        ({"items": ["b", {"id": "a", "qty": 2}]}, "conflict"),
        ({"attrs": {"store": 13}}, "conflict"),
        ({"attrs": None}, "conflict"),
    ],
)
def test_a_repeat_or_a_conflict(change, outcome, line):
    miner = Miner()
    miner.update([SALE | {"line": line}])
    miner.update([SALE | change | {"line": line}])
    assert miner.outcomes == {"counted": 1, outcome: 1}


@pytest.mark.parametrize(("first", "second"), [({}, {"line": 1}), ({"version": 2}, {"line": 1}), ({"line": 1}, {})])
def test_a_basket_is_either_whole_or_in_lines(first, second):
    miner = Miner(min_count=1)
    miner.update([{"id": 1, "items": ["a", "b"]} | first, {"id": 1, "items": ["c"]} | second])
    assert miner.outcomes == {"counted": 1, "conflict": 1}
    assert max(row.items for row in miner.itemsets) == ("b",)
