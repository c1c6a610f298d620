"""Exact, live association rules from point-of-sale feeds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamarm.errors import InputError, StreamarmError

if TYPE_CHECKING:
    from streamarm.batch.api import frequent_itemsets, mine, mine_each
    from streamarm.batch.comparison import compare
    from streamarm.batch.evaluation import evaluate
    from streamarm.batch.sequences import sequences
    from streamarm.miner import Miner
    from streamarm.rules.itemsets import Itemset, Itemsets
    from streamarm.rules.recommend import Recommendation
    from streamarm.rules.rule_table import Rule
    from streamarm.rules.ruleset import Rules
    from streamarm.rules.sequences import SequentialPattern, SequentialPatterns
    from streamarm.subscribing.replica import Update
    from streamarm.subscribing.subscription import subscribe
    from streamarm.web.report import report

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

# Numba takes half a second to import, which the commands that only talk to a daemon should not pay.
_MODULE_OF = {
    **dict.fromkeys(("frequent_itemsets", "mine", "mine_each"), "batch.api"),
    **dict.fromkeys(("Itemset", "Itemsets"), "rules.itemsets"),
    "Rule": "rules.rule_table",
    "Rules": "rules.ruleset",
    "Recommendation": "rules.recommend",
    "compare": "batch.comparison",
    "evaluate": "batch.evaluation",
    "sequences": "batch.sequences",
    **dict.fromkeys(("SequentialPattern", "SequentialPatterns"), "rules.sequences"),
    "report": "web.report",
    "Miner": "miner",
    "Update": "subscribing.replica",
    "subscribe": "subscribing.subscription",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
