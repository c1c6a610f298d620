"""Whether a rule differs between two sets of baskets. The chances are two-sided, and not yet corrected."""

import numpy as np
lazy from scipy.special import bdtrc

from streamarm.arrays import Floats, Int64s, Mask
from streamarm.rules.fisher import upper_tail
from streamarm.rules.measures import Counts


def volume_p(one: Counts, other: Counts) -> Floats:
    """Fisher's exact test of the two supports."""
    is_higher = one.both * other.baskets > other.both * one.baskets
    return np.minimum(2 * _share_p(one.both, one.baskets, other.both, other.baskets, is_higher), 1)


def association_p(one: Counts, other: Counts) -> Floats:
    """The weaker of two findings: that the lift differs, and that a confidence differs in the same direction.

    Either alone is moved by volume. When a whole bundle sells more, its lift falls and its confidences stay. When two
    products each sell more, their confidences rise and their lift stays.
    """
    expected, other_expected = (each.antecedent * each.consequent / max(each.baskets, 1) for each in (one, other))
    is_higher = one.both * other_expected > other.both * expected
    share = np.where(is_higher, expected, other_expected) / np.maximum(expected + other_expected, 1e-300)
    of_lift = bdtrc(np.where(is_higher, one.both, other.both) - 1, one.both + other.both, share)
    of_confidence = np.minimum(
        _share_p(one.both, one.antecedent, other.both, other.antecedent, is_higher),
        _share_p(one.both, one.consequent, other.both, other.consequent, is_higher),
    )
    chances: Floats = np.minimum(2 * np.maximum(of_lift, 2 * of_confidence), 1)
    return chances


def _share_p(
    hits: Int64s, trials: Int64s | int, other_hits: Int64s, other_trials: Int64s | int, is_higher: Mask
) -> Floats:
    """One-sided: that the first share is higher, or else that it is lower."""
    ahead = np.where(is_higher, hits, other_hits), np.where(is_higher, trials, other_trials)
    return upper_tail(*ahead, hits + other_hits, trials + other_trials)
