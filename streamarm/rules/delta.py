"""What changed between two sets of rules."""

from typing import NamedTuple

import numpy as np

from streamarm.arrays import ABSENT, Indexes, Int64s
from streamarm.rules.ruleset import Rules


class Delta(NamedTuple):
    """`changed` rules have a new count, of any of the three, or sum. `removed` rules keep their last counts."""

    added: Rules
    changed: Rules
    removed: Rules


def matching(old: Rules, new: Rules) -> tuple[Int64s, Int64s]:
    """The rows of the rules that both have, in each."""
    old_sides = old.frequent.nodes_in(new.frequent)[old.nodes[1:]].astype(np.int64)
    comparable = np.flatnonzero((old_sides != ABSENT).all(axis=0))
    old_keys = old_sides[0, comparable] << 32 | old_sides[1, comparable]
    new_keys = new.nodes[1].astype(np.int64) << 32 | new.nodes[2]
    _, kept_old, kept_new = np.intersect1d(old_keys, new_keys, assume_unique=True, return_indices=True)
    return comparable[kept_old], kept_new


def delta(old: Rules, new: Rules, matched: tuple[Indexes, Indexes] | None = None) -> Delta:
    kept_old, kept_new = matched or matching(old, new)
    recounted = old.sets.counts[old.nodes[:, kept_old]] != new.sets.counts[new.nodes[:, kept_new]]
    resummed = old.sets.sums_differ(old.nodes[0, kept_old], new.sets, new.nodes[0, kept_new])
    return Delta(
        added=new.take(np.delete(np.arange(len(new)), kept_new)),
        changed=new.take(kept_new[recounted.any(axis=0) | resummed]),
        removed=old.take(np.delete(np.arange(len(old)), kept_old)),
    )
