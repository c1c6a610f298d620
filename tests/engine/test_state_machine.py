"""Whatever happens, and with no full pass to help, every version equals brute force."""

from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

import msgspec
import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from streamarm.formats.blocks import block_of_events
from streamarm.formats.events import Event
from streamarm.formats.stored import pack_block, pack_checkpoint, unpack_block, unpack_checkpoint
from streamarm.mining.trie import singles
from streamarm.rules.delta import delta
from streamarm.rules.itemsets import Itemsets
from streamarm.rules.thresholds import Thresholds
from streamarm.stream import certify
from streamarm.stream.engine import Engine
from streamarm.stream.ids import tally
from streamarm.stream.span import Span
from streamarm.stream.view import View
from tests.support import oracle
from tests.support.model import Model

baskets = st.lists(st.sampled_from("abcdefg"), max_size=5)
ids = st.integers(0, 15).map(str)


class Shop(RuleBasedStateMachine):
    @initialize(
        window=st.sampled_from(["3", "10", "40", "150", "20s", "100s", "all"]),
        min_support=st.sampled_from(["0", "0.07", "0.2", "0.5"]),
        min_count=st.sampled_from([1, 2, 3, 12]),
        min_confidence=st.sampled_from(["0", "0.5", "1"]),
        budget=st.sampled_from([(1000, 10_000), (1000, 10_000), (40, 10_000), (1000, 30), (5, 5)]),
        dense_ranks=st.sampled_from([3, 8192]),
    )
    def open(self, window, min_support, min_count, min_confidence, budget, dense_ranks):
        self.patches = ExitStack()
        for name, value in {
            "mining.pairs.DENSE_RANKS": dense_ranks,
            "stream.engine.BACKFILL_SLIDES": 0,
            "stream.engine.LEAST_BACKFILL_ROWS": 4,
            "stream.sample.SAMPLE_MIN_COUNT": 2,
            "stream.vocabulary._LEAST_TO_RECLAIM": 1,
        }.items():
            self.patches.enter_context(patch(f"streamarm.{name}", value))
        self.options = {"min_support": min_support, "min_count": min_count, "min_confidence": min_confidence}
        self.budget = budget
        thresholds = Thresholds.parse(**self.options, max_itemsets=budget[0], max_rules=budget[1])
        self.view = View(Span.parse(window), thresholds)
        self.extent = {"seconds": int(window[:-1])} if window.endswith("s") else {}
        self.extent |= {"baskets": int(window)} if window.isdecimal() else {}
        self.engine, self.model, self.outcomes = Engine(self.view), Model(), Counter()
        self.log, self.checkpoint, self.clock, self.novelties = [], None, 1_000_000, 0
        self.published, self.subscriber = self.engine.result().rules, {}

    def teardown(self):
        if hasattr(self, "patches"):
            self.patches.close()

    def feed(self, events, publish):
        for event in events:
            self.model.apply(event, self.clock, self.extent.get("seconds"))
        block = block_of_events(msgspec.convert(events, list[Event]), np.full(len(events), self.clock * 10**6))
        self.log.append(pack_block(block))
        self.outcomes += tally(self.engine.feed(unpack_block(self.log[-1])))
        assert self.outcomes == self.model.outcomes
        if publish:
            self.publish()
            self.engine.prepare()

    @rule(sold=st.lists(baskets, min_size=1, max_size=12), times=st.sampled_from([1, 1, 6]), publish=st.booleans())
    def sell(self, sold, times, publish):
        self.clock += 3
        self.feed([{"items": basket} for basket in sold * times], publish)

    @rule(
        events=st.lists(
            st.fixed_dictionaries(
                {"id": ids, "items": baskets, "version": st.integers(0, 2)},
                optional={"ts": st.integers(-120, 30), "void": st.booleans()},
            ),
            min_size=1,
            max_size=8,
        ),
        publish=st.booleans(),
    )
    def sell_replace_or_void(self, events, publish):
        self.feed([event | ({"ts": self.clock + event["ts"]} if "ts" in event else {}) for event in events], publish)

    @rule(size=st.integers(1, 6), times=st.integers(1, 30), beside=st.lists(st.sampled_from("ab"), max_size=2))
    def burst_of_new_items(self, size, times, beside):
        items = [f"new{self.novelties + n}" for n in range(size)]
        self.novelties += size
        self.feed([{"items": items + beside}] * times, publish=True)

    @rule(seconds=st.integers(1, 110), basket=baskets)
    def a_quiet_spell_shrinks_the_window(self, seconds, basket):
        self.clock += seconds
        self.feed([{"items": basket, "ts": self.clock}], publish=True)

    @rule()
    def prepare(self):
        self.engine.prepare()

    @rule()
    def save_checkpoint(self):
        checkpoint = self.engine.checkpoint()
        self.checkpoint = checkpoint and (len(self.log), pack_checkpoint(checkpoint))

    @precondition(lambda self: self.log)
    @rule(unlucky=st.booleans())
    def restart(self, unlucky):
        self.engine = Engine(self.view)
        for done, block in enumerate(self.log, 1):
            self.engine.feed(unpack_block(block))
            if not unlucky and self.checkpoint and self.checkpoint[0] == done:
                assert self.engine.restore(unpack_checkpoint(self.checkpoint[1]))
        guess = (lambda job, _: singles(len(job.supports))) if unlucky else certify.guess
        with patch.object(certify, "guess", guess):
            self.engine.prepare(is_idle=True)
        self.publish()

    @rule()
    def publish(self):
        result, window = self.engine.result(), self.model.window(**self.extent)
        asked = oracle.min_count_for(len(window), self.options["min_support"], self.options["min_count"])
        stated = oracle.within_budget(window, asked, self.options["min_confidence"], *self.budget)
        frequent = oracle.itemsets(window, *stated)
        expected = oracle.rules(frequent, self.options["min_confidence"])
        assert (result.min_count, result.max_length, result.limited) == (*stated, stated != (asked, None))
        assert result.rules.frequent.baskets == len(window)
        assert oracle.as_itemsets(Itemsets.of(result.rules.frequent)) == frequent
        assert oracle.as_rules(result.rules) == expected

        added, changed, removed = map(oracle.as_rules, delta(self.published, result.rules))
        assert not added.keys() & self.subscriber.keys()
        assert all(self.subscriber[key] != counts for key, counts in changed.items())
        assert all(self.subscriber.pop(key) == counts for key, counts in removed.items())
        self.subscriber |= added | changed
        self.published = result.rules
        assert self.subscriber == expected


TestShop = Shop.TestCase
TestShop.settings = settings(stateful_step_count=40)
