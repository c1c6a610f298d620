"""Exact, live association rules from point-of-sale feeds."""

from streamarm.errors import InputError, StreamarmError

# Numba takes half a second to import, which the commands that only talk to a daemon should not pay.
lazy from streamarm.batch.api import frequent_itemsets, mine, mine_each
lazy from streamarm.batch.comparison import compare
lazy from streamarm.batch.evaluation import evaluate
lazy from streamarm.batch.sequences import sequences
lazy from streamarm.miner import Miner
lazy from streamarm.rules.itemsets import Itemset, Itemsets
lazy from streamarm.rules.recommend import Recommendation
lazy from streamarm.rules.rule_table import Rule
lazy from streamarm.rules.ruleset import Rules
lazy from streamarm.rules.sequences import SequentialPattern, SequentialPatterns
lazy from streamarm.subscribing.replica import Update
lazy from streamarm.subscribing.subscription import subscribe
lazy from streamarm.web.report import report

__all__ = [
    "InputError",
    "Itemset",
    "Itemsets",
    "Miner",
    "Recommendation",
    "Rule",
    "Rules",
    "SequentialPattern",
    "SequentialPatterns",
    "StreamarmError",
    "Update",
    "compare",
    "evaluate",
    "frequent_itemsets",
    "mine",
    "mine_each",
    "report",
    "sequences",
    "subscribe",
]
