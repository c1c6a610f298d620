"""Whatever happens, and with no full pass to help, every version equals brute force."""

import random
from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

import msgspec
import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from streamarm.events.building import block_of_events
from streamarm.events.event import Event
from streamarm.files.options import view_of
from streamarm.log.ids import tally
from streamarm.log.schema import pack_block, unpack_block
from streamarm.mining.trie import singles
from streamarm.models import itemsets
from streamarm.models.engine import Engine
from streamarm.models.schema import Checkpoint
from streamarm.rules.delta import delta
from streamarm.rules.itemsets import Itemsets
from streamarm.store.packing import pack, unpack
from tests.support import oracle
from tests.support.model import Model
from tests.support.shapes import SHAPES, is_allowed, shaped

baskets = st.lists(st.sampled_from("abcdefg"), max_size=5)
shapes = st.sampled_from([{}] * 8 + [shape for name, shape in SHAPES.items() if name != "supports"])
ids = st.integers(0, 15).map(str)


class Shop(RuleBasedStateMachine):
    @initialize(
        window=st.sampled_from(["3", "10", "40", "150", "20s", "100s", "all"]),
        min_support=st.sampled_from(["0", "0.07", "0.2", "0.5"]),
        min_count=st.sampled_from([1, 2, 3, 12]),
        min_confidence=st.sampled_from(["0", "0.5", "1"]),
        budget=st.sampled_from([(1000, 10_000), (1000, 10_000), (40, 10_000), (1000, 30), (5, 5)]),
        dense_ranks=st.sampled_from([3, 8192]),
        sparse_pairs=st.sampled_from([8, 10**6]),
        shape=shapes,
    )
    def open(self, window, min_support, min_count, min_confidence, budget, dense_ranks, sparse_pairs, shape):
        if "group_by" in shape:
            window = "all"
        # The oracle's budget knows no hierarchy.
        self.shape, budget = shape, (10**5, 10**6) if shape.keys() & {"taxonomy", "bins"} else budget
        self.patches = ExitStack()
        for name, value in {
            "mining.pairs.DENSE_RANKS": dense_ranks,
            "mining.lattice.candidates.MAX_SPARSE_PAIRS": sparse_pairs,
            "models.itemsets.BACKFILL_SLIDES": 0,
            "models.itemsets.LEAST_BACKFILL_ROWS": 4,
            "mining.lattice.sample.SAMPLE_MIN_COUNT": 2,
            "views.vocabulary._LEAST_TO_RECLAIM": 1,
        }.items():
            self.patches.enter_context(patch(f"streamarm.{name}", value))
        self.options = {"min_support": min_support, "min_count": min_count, "min_confidence": min_confidence}
        self.options |= {"max_length": 3} if shape else {}
        self.budget = budget
        self.view = view_of(
            self.options | shape | {"window": window, "max_itemsets": budget[0], "max_rules": budget[1]}
        )
        self.extent = {"seconds": int(window[:-1])} if window.endswith("s") else {}
        self.extent |= {"baskets": int(window)} if window.isdecimal() else {}
        self.engine, self.model, self.outcomes = Engine(self.view), Model(), Counter()
        self.log, self.checkpoint, self.clock, self.novelties = [], None, 1_000_000, 0
        self.sent = []
        self.published, self.subscriber = self.engine.result().rules, {}

    def teardown(self):
        if hasattr(self, "patches"):
            self.patches.close()

    def feed(self, events, publish):
        for event in events:
            trait = len(event["items"]) + event.get("version", 0)
            event["attrs"] = {"store": ["s1", 2, "s3", None][trait % 4], "age": 20 + 9 * trait, "customer": f"c{trait}"}
            lines = [{"id": item, "qty": 1} for item in event["items"]]
            self.sent.append((event | {"lines": lines}, self.clock))
            self.model.apply(*self.sent[-1], **self.extent)
        block = block_of_events(msgspec.convert(events, list[Event]), np.full(len(events), self.clock * 10**6))
        self.log.append(pack_block(block))
        self.outcomes += tally(self.engine.feed(unpack_block(self.log[-1])))
        assert self.outcomes == self.model.outcomes or self.shape
        assert all(self.outcomes[key] == self.model.outcomes[key] for key in ("duplicate", "conflict", "voided"))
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
                optional={"ts": st.integers(-120, 30) | st.sampled_from([-5000, -900_000]), "void": st.booleans()},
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

    @precondition(lambda self: self.log)
    @rule(chance=st.integers().map(random.Random), share=st.sampled_from([0.05, 0.5]))
    def erase(self, chance, share):
        """The model never hears of them. Every engine starts over, as a miner does."""
        erased = [position for position in range(len(self.sent)) if chance.random() < share]
        self.model, self.engine, self.outcomes, self.checkpoint = Model(), Engine(self.view), Counter(), None
        for position in erased:
            self.sent[position] = None
        for sent in filter(None, self.sent):
            self.model.apply(*sent, **self.extent)
        for number, block in enumerate(map(unpack_block, self.log)):
            own = np.array(erased, np.int64) - self.engine.position
            self.log[number] = pack_block(block.erasing(own[(own >= 0) & (own < len(block))]))
            self.outcomes += tally(self.engine.feed(unpack_block(self.log[number])))
        assert self.outcomes == self.model.outcomes or self.shape
        self.publish()

    @rule()
    def prepare(self):
        self.engine.prepare()

    @rule()
    def save_checkpoint(self):
        result, checkpoint = self.engine.result(), self.engine.checkpoint()
        self.checkpoint = (len(self.log), pack(checkpoint), result) if checkpoint.models else None

    @precondition(lambda self: self.log)
    @rule(unlucky=st.booleans())
    def restart(self, unlucky):
        self.engine = Engine(self.view, earlier=self.checkpoint and self.checkpoint[2])
        for done, block in enumerate(self.log, 1):
            self.engine.feed(unpack_block(block))
            if not unlucky and self.checkpoint and self.checkpoint[0] == done:
                assert self.engine.restore(unpack(self.checkpoint[1], Checkpoint))
        guess = (lambda job, _: singles(len(job.supports))) if unlucky else itemsets.guess
        with patch.object(itemsets, "guess", guess):
            self.engine.prepare(is_idle=True)
        self.publish()

    @rule()
    def publish(self):
        result = self.engine.result()
        window, longest = shaped(self.model, self.extent, self.shape, result.bins, None), self.view.max_length
        asked = oracle.min_count_for(len(window), self.options["min_support"], self.options["min_count"])
        stated = oracle.within_budget(window, asked, self.options["min_confidence"], *self.budget, longest)
        frequent = {items: n for items, n in oracle.itemsets(window, *stated).items() if is_allowed(items, self.shape)}
        expected = oracle.rules(frequent, self.options["min_confidence"])
        assert (result.min_count, result.max_length, result.limited) == (*stated, stated != (asked, longest))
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
