"""Exact, live association rules from point-of-sale feeds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamarm.errors import InputError, StreamarmError

if TYPE_CHECKING:
    from streamarm.miner import Miner
    from streamarm.rules.itemsets import Itemset, Itemsets
    from streamarm.rules.ruleset import Rule, Rules

__all__ = ["InputError", "Itemset", "Itemsets", "Miner", "Rule", "Rules", "StreamarmError"]

# Numba takes half a second to import, which the commands that only talk to a daemon should not pay.
_MODULE_OF = {
    "Miner": "miner",
    "Itemset": "rules.itemsets",
    "Itemsets": "rules.itemsets",
    "Rule": "rules.ruleset",
    "Rules": "rules.ruleset",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
