"""How single items go together. A long rule's lift says nothing about any two of its items."""

from typing import NamedTuple

import numpy as np

from streamarm.arrays import ABSENT
from streamarm.rules.rule_table import RuleTable


class PairLift(NamedTuple):
    left: str
    right: str
    lift: float


def pair_lifts(rules: RuleTable) -> list[PairLift]:
    """For each item on the left of a rule of three or more, with each on its right."""
    sets, long = rules.frequent, rules.take(rules.column("length") > 2)
    if not len(long):
        return []
    left, right = (sets.paths(long.side(side)) for side in ("antecedent", "consequent"))
    pairs = np.stack(np.broadcast_arrays(left[:, :, None], right[:, None, :]), axis=-1).reshape(-1, 2)
    pairs = np.unique(pairs[(pairs != ABSENT).all(axis=1)], axis=0)
    # Item `i` is node `i + 1`.
    lifts = RuleTable(sets, np.vstack((sets.nodes_of(pairs), pairs.T + 1))).column("lift")
    return [
        PairLift(sets.texts[one], sets.texts[other], lift)
        for (one, other), lift in zip(pairs.tolist(), lifts.tolist(), strict=True)
    ]
