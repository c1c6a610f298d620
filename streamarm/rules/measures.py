"""Measures of a rule, each from its four counts. docs/measures.md gives their ranges and edge cases."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from streamarm.arrays import ROOT, Floats, Indexes, Int64s
lazy from streamarm.rules.fisher import upper_tail

Z_95 = 1.959963984540054


class Counts(NamedTuple):
    """Baskets that hold both sides, the antecedent and the consequent; and all baskets."""

    both: Int64s
    antecedent: Int64s
    consequent: Int64s
    baskets: int

    @classmethod
    def of(cls, counts: Int64s, nodes: Indexes) -> Counts:
        """From the counts of all nodes, and the rules' three rows of nodes."""
        both, antecedent, consequent = counts.take(nodes)
        return cls(both, antecedent, consequent, int(counts[ROOT]))

    @property
    def only_antecedent(self) -> Int64s:
        return self.antecedent - self.both

    @property
    def only_consequent(self) -> Int64s:
        return self.consequent - self.both

    @property
    def neither(self) -> Int64s:
        return self.baskets - self.either

    @property
    def either(self) -> Int64s:
        return self.antecedent + self.consequent - self.both

    @property
    def surplus(self) -> Int64s:
        """The 2x2 table's determinant: zero exactly when the sides are independent."""
        return self.both * self.baskets - self.antecedent * self.consequent


def _ratio(top: Any, bottom: Any, undefined: float = 0) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((top == 0) & (bottom == 0), undefined, top / bottom)


def _phi(c: Counts) -> Floats:
    spreads = np.sqrt(c.antecedent * (c.baskets - c.antecedent)) * np.sqrt(c.consequent * (c.baskets - c.consequent))
    return _ratio(c.surplus, spreads).clip(-1, 1)


def wilson(hits: Int64s, trials: Int64s | int, z: float) -> Floats:
    """One end of Wilson's interval for a share."""
    spread = z * np.sqrt(hits * (trials - hits) / trials + z * z / 4)
    bound: Floats = (hits + z * z / 2 + spread) / (trials + z * z)
    return bound.clip(0, hits / trials) if z < 0 else bound.clip(hits / trials, 1)


def _lift_low(c: Counts) -> Floats:
    """From the rarer side's confidence, so that a rule and its mirror agree."""
    rarer, commoner = np.minimum(c.antecedent, c.consequent), np.maximum(c.antecedent, c.consequent)
    return np.asarray(wilson(c.both, rarer, -Z_95) * c.baskets / commoner)


def _evidence(c: Counts) -> Floats:
    return np.asarray(np.sqrt(c.both) * np.log(np.where(c.both > 0, _lift_low(c), 1)))


def fisher(c: Counts) -> Floats:
    return upper_tail(c.both, c.antecedent, c.consequent, c.baskets)


def fisher_less(c: Counts) -> Floats:
    return fisher(Counts(c.only_antecedent, c.antecedent, c.baskets - c.consequent, c.baskets))


MEASURES: dict[str, Callable[[Counts], Any]] = {
    "count": lambda c: c.both,
    "antecedent_count": lambda c: c.antecedent,
    "consequent_count": lambda c: c.consequent,
    "support": lambda c: c.both / c.baskets,
    "confidence": lambda c: c.both / c.antecedent,
    "lift": lambda c: c.both * c.baskets / (c.antecedent * c.consequent),
    "coverage": lambda c: c.antecedent / c.baskets,
    "leverage": lambda c: c.surplus / c.baskets**2,
    "conviction": lambda c: _ratio(c.antecedent * (c.baskets - c.consequent), c.only_antecedent * c.baskets, np.inf),
    "added_value": lambda c: c.surplus / (c.antecedent * c.baskets),
    "certainty": lambda c: _ratio(c.surplus, c.antecedent * (c.baskets - c.consequent)),
    "zhang": lambda c: _ratio(
        c.surplus, np.maximum(c.both * (c.baskets - c.antecedent), c.antecedent * c.only_consequent)
    ),
    "jaccard": lambda c: c.both / c.either,
    "cosine": lambda c: c.both / np.sqrt(c.antecedent * c.consequent),
    "kulczynski": lambda c: (c.both / c.antecedent + c.both / c.consequent) / 2,
    "imbalance_ratio": lambda c: abs(c.antecedent - c.consequent) / c.either,
    "all_confidence": lambda c: c.both / np.maximum(c.antecedent, c.consequent),
    "max_confidence": lambda c: c.both / np.minimum(c.antecedent, c.consequent),
    "odds_ratio": lambda c: _ratio(c.both * c.neither, c.only_antecedent * c.only_consequent, 1),
    "yules_q": lambda c: _ratio(c.surplus, c.both * c.neither + c.only_antecedent * c.only_consequent),
    "phi": _phi,
    "chi_squared": lambda c: c.baskets * _phi(c) ** 2,
    "fisher_p": fisher,
    "fisher_p_less": fisher_less,
    "confidence_low": lambda c: wilson(c.both, c.antecedent, -Z_95),
    "confidence_high": lambda c: wilson(c.both, c.antecedent, Z_95),
    "support_low": lambda c: wilson(c.both, c.baskets, -Z_95),
    "support_high": lambda c: wilson(c.both, c.baskets, Z_95),
    "lift_low": _lift_low,
    "evidence": _evidence,
}

LOWER_IS_BETTER = frozenset({"fisher_p", "fisher_p_less", "adjusted_p", "trend_p", "imbalance_ratio", "length"})
