"""The order for people: each set of items once, by its evidence, with related products taking turns."""

import numpy as np

from streamarm.arrays import ABSENT, Floats, Indexes, Int32s, Int64s
from streamarm.rules.rule_table import WHOLE, RuleTable

OVERVIEW = "overview"
# Two products whose pair has this cosine and this lift are of one family, as a range of lunch bags is.
FAMILY_COSINE, FAMILY_LIFT = 0.25, 3


def one_for_each_set[AnyRules: RuleTable](rules: AnyRules) -> AnyRules:
    """The rule with most evidence, in that order."""
    ranked = rules.best_first("evidence")
    paths = np.sort(ranked.sets.paths(ranked.nodes[WHOLE]), axis=1)
    order = np.lexsort(paths.T)
    is_first = np.ones(len(order), np.bool_)
    is_first[order[1:]] = (paths[order[1:]] != paths[order[:-1]]).any(axis=1)
    return ranked.take(is_first)


def in_turns[AnyRules: RuleTable](ranked: AnyRules) -> AnyRules:
    """Each better rule about the family of one of its products makes a rule count for less."""
    paths = ranked.sets.paths(ranked.nodes[WHOLE])
    rows, places = np.nonzero(paths != ABSENT)
    items, turns = paths[rows, places], np.zeros(len(ranked), np.int64)
    families = np.unique(rows << 32 | _families(ranked, paths)[items])
    np.maximum.at(turns, families >> 32, _earlier_equals(families & 0xFFFFFFFF))
    # A longer rule in a family that is listed already is mostly a listed pair with some padding.
    turns += 2 * (turns > 0) * (ranked.column("length") - 2)
    evidence: Floats = ranked.remembered("evidence")
    return ranked.take(np.argsort(-np.where(evidence > 0, evidence / (1 + turns) ** 2, evidence), kind="stable"))


def _families(rules: RuleTable, paths: Int32s) -> Int64s:
    """For each item, the lowest that a chain of close rules joins it to."""
    is_close = (rules.column("cosine") >= FAMILY_COSINE) & (rules.column("lift") >= FAMILY_LIFT)
    close = paths[is_close]
    close, family = np.where(close == ABSENT, close[:, :1], close), np.arange(len(rules.sets.names))
    while (family[close] != family[close[:, :1]]).any():
        np.minimum.at(family, close, family[close].min(axis=1, keepdims=True))
        family = family[family]
    return family


def _earlier_equals(keys: Indexes) -> Int64s:
    order, earlier = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    earlier[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return earlier
