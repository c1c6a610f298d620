"""mlxtend's `frequent_patterns` functions, with the same arguments and columns. Thresholds here are exact."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np
import pandas

from streamarm.arrays import ABSENT, Floats
from streamarm.batch.search import Search
from streamarm.batch.thresholds import over_budget
from streamarm.errors import InputError
from streamarm.events.block import number_distinct
from streamarm.mining.baskets import Baskets
from streamarm.mining.job import Constraints, OverBudget, usable_cores
from streamarm.mining.trie import Counted, find, singles, united
from streamarm.rules.frequent import Frequent
from streamarm.rules.generate import strong_rules
from streamarm.rules.measures import MEASURES, Counts
from streamarm.rules.thresholds import MAX_BUDGET
from streamarm.settings import MAX_COUNT, given_options
from streamarm.views.dataset import Dataset
from streamarm.views.spec import BatchSpec

# Without null values, representativity is 1.
_MEASURE_OF = {
    "antecedent support": "antecedent_count",
    "consequent support": "consequent_count",
    **{name: name for name in ("support", "confidence", "lift")},
    "representativity": None,
    **{name: name for name in ("leverage", "conviction")},
    "zhangs_metric": "zhang",
    **{name: name for name in ("jaccard", "certainty", "kulczynski")},
}
METRICS = tuple(_MEASURE_OF)
# Supports arrive as floats. A metric that is on its threshold but for rounding passes.
_ROUNDING = 1e-12
_SCALE = 2**30


def apriori(
    df: Any,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    low_memory: bool = False,
    n_jobs: int = 1,
) -> Any:
    found = _itemsets(df, min_support, use_colnames, max_len, "all")
    if verbose:
        for length, total in sorted(Counter(map(len, found["itemsets"])).items())[1:]:
            print(f"\rProcessing {total * (length + 1)} combinations | Sampling itemset size {length}", end="")
        print()
    return found


def hmine(
    df: Any, min_support: float = 0.5, use_colnames: bool = False, max_len: int | None = None, verbose: int = 0
) -> Any:
    return _reported(_itemsets(df, min_support, use_colnames, max_len, "all"), verbose)


def fpgrowth(
    df: Any,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> Any:
    return _reported(_itemsets(df, min_support, use_colnames, max_len, "all", null_values), verbose)


def fpmax(
    df: Any,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> Any:
    """As in mlxtend, `max_len` drops the maximal itemsets that are longer."""
    found = _itemsets(df, min_support, use_colnames, None, "maximal", null_values)
    return _reported(found[found["itemsets"].map(len) <= max_len].reset_index(drop=True) if max_len else found, verbose)


def association_rules(
    df: Any,
    num_itemsets: int | None = 1,
    df_orig: Any = None,
    null_values: bool = False,
    metric: str = "confidence",
    min_threshold: float = 0.8,
    support_only: bool = False,
    return_metrics: Sequence[str] = METRICS,
) -> Any:
    if null_values and (df_orig is None or num_itemsets == 1):
        raise TypeError("null_values needs df_orig, and its number of rows as num_itemsets")
    if df_orig is not None:
        _matrix(df_orig, null_values)
    if not len(df) or not {"support", "itemsets"} <= set(df.columns):
        raise InputError("df must have rows, and the columns 'support' and 'itemsets'")
    if (metric := "support" if support_only else metric) not in METRICS:
        raise InputError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}")
    frequent, supports, labels = _closure(df)
    if not support_only and np.isnan(supports[1:]).any():
        raise KeyError("df lacks the support of some subsets; pass all frequent itemsets, or support_only=True")
    confidence = (
        Fraction(max(min(min_threshold, 1) - 0.01, 0))
        if metric == "confidence" and supports.min() > 1e-6 and not null_values
        else Fraction(0)
    )
    if (rules := strong_rules(frequent, confidence, None, MAX_BUDGET)) is None:
        raise InputError(f"there are more than {MAX_BUDGET:,} rules; raise min_support")
    metrics = _metrics(*supports[rules.nodes])
    if null_values and not support_only:
        metrics |= _with_nulls(df_orig, int(num_itemsets or 1), labels[rules.nodes[1:]], supports[rules.nodes])
    kept = metrics[metric] >= min_threshold - _ROUNDING * abs(min_threshold)
    columns = {"antecedents": labels[rules.nodes[1, kept]], "consequents": labels[rules.nodes[2, kept]]}
    numbers = {
        name: metrics[name][kept] if name == "support" or not support_only else np.nan for name in return_metrics
    }
    return pandas.DataFrame(columns | numbers).astype(object if not kept.any() else {})


def _reported(found: Any, verbose: int) -> Any:
    """Where mlxtend finds nothing with a tree, its column of itemsets is one of floats."""
    if verbose:
        print(f"{len(found)} itemset(s) from tree conditioned on items ()")
    return found if len(found) else found.astype(np.float64)


def _matrix(df: Any, null_values: bool) -> tuple[Any, Any]:
    """The cells that are true, and those that are null, if any is."""
    is_sparse = hasattr(df, "sparse") and len(df.columns) > 0 and not null_values
    matrix = df.sparse.to_coo().tocsr() if is_sparse else df.to_numpy()
    values = matrix.data if is_sparse else matrix
    if values.dtype == np.bool_:
        return matrix, None
    is_null = pandas.isna(values)
    if (is_null.any() and not null_values) or not np.isin(values[~is_null], (0, 1)).all():
        raise InputError("the values must be True, False, 0 or 1; nulls need null_values=True, in fpgrowth or fpmax")
    return (np.where(is_null, 0, values) == 1, is_null) if is_null.any() else (matrix, None)


def _itemsets(
    df: Any, min_support: float, use_colnames: bool, max_len: int | None, kind: str, null_values: bool = False
) -> Any:
    """As in mlxtend, a null may be true while itemsets are sought, and its row is then left out of their supports."""
    if not 0 < min_support <= 1:
        raise InputError(f"min_support must be above 0 and at most 1, not {min_support}")
    matrix, is_null = is_true, _ = _matrix(df, null_values)
    if is_null is not None:
        matrix = (is_true | is_null) & (is_true.sum(axis=0) / np.maximum((~is_null).sum(axis=0), 1) >= min_support)
    rows, items = matrix.nonzero()
    sizes = np.bincount(rows, minlength=len(df)).astype(np.int32)
    baskets = Baskets(sizes.cumsum() - sizes, sizes, items.astype(np.int32))
    view = BatchSpec.parse(given_options({"min_support": min_support}))
    dataset = Dataset(view, len(df), np.bincount(items, minlength=df.shape[1]), np.ndarray.tolist, lambda: baskets)
    search, constraints = (
        Search(kind, threads=usable_cores()),
        Constraints(view.count_for(len(df)), int(max_len or MAX_COUNT)),
    )
    try:
        found = search.run(dataset, constraints)
    except OverBudget:
        raise over_budget(search, dataset, constraints) from None
    found = found.take(np.argsort(found.column("length"), kind="stable"))
    columns: Any = df.columns.tolist() if use_colnames else range(df.shape[1])
    sets = _frozen(found.sets.paths(found.which), [columns[item] for item in found.sets.names])
    if is_null is None:
        return pandas.DataFrame({"support": found.column("support"), "itemsets": sets})
    places = map(list, _frozen(found.sets.paths(found.which), found.sets.names))
    counts = [(is_true[:, own].all(axis=1).sum(), len(df) - is_null[:, own].any(axis=1).sum()) for own in places]
    supports = np.array([count / max(known, 1) for count, known in counts], np.float64)
    return pandas.DataFrame({"support": supports, "itemsets": sets})[supports >= min_support]


def _with_nulls(df: Any, total: int, sides: Any, supports: Floats) -> dict[str, Floats]:
    """A confidence is over the rows in which neither side has a null."""
    is_true, is_null = _matrix(df, True)
    places = {name: at for at, name in enumerate(df.columns)}
    if is_null is None or not sides.size:
        return {}
    is_named = all(isinstance(item, str) for item in sides[0, 0])
    counts = np.zeros((3, sides.shape[1]))
    for rule, pair in enumerate(sides.T):
        own = [[places[item] if is_named else item for item in side] for side in pair]
        (left, right), (left_null, right_null) = (
            [is_true[:, each].all(axis=1) for each in own],
            [is_null[:, each].any(axis=1) for each in own],
        )
        is_known = ~(left_null | right_null)
        counts[:, rule] = is_known.sum(), (left & is_known).sum(), (right & is_known).sum()
    (known, of_left, of_right), (both, _, right) = counts, supports
    known += total - len(df)
    with np.errstate(divide="ignore", invalid="ignore"):
        confidence, backwards = both * known / of_left, both * known / of_right
        return {
            "confidence": confidence,
            "lift": confidence / right,
            "representativity": known / total,
            "conviction": np.where(confidence < 1, (1 - right) / (1 - confidence), np.inf),
            "certainty": np.where(right == 1, 0, (confidence - right) / (1 - right)),
            "kulczynski": (confidence + backwards) / 2,
        }


def _frozen(paths: Any, names: Sequence[Any]) -> Any:
    values, lengths = np.fromiter(names, object, len(names)), (paths != ABSENT).sum(axis=1)
    sets = np.empty(len(paths), object)
    for length in np.unique(lengths).tolist():
        rows = np.flatnonzero(lengths == length)
        sets[rows] = np.fromiter(map(frozenset, values[paths[rows, :length]].tolist()), object, len(rows))
    return sets


def _closure(df: Any) -> tuple[Frequent, Floats, Any]:
    """A trie of the itemsets and their subsets; by node, the support if it is given, and the frozen set."""
    given = df["itemsets"].tolist()
    sizes = np.fromiter(map(len, given), np.int64, len(given))
    names, codes = number_distinct(chain.from_iterable(given), int(sizes.sum()))
    paths = np.full((len(given), sizes.max()), ABSENT, np.int32)
    paths[np.arange(sizes.max()) < sizes[:, None]] = codes
    paths = -np.sort(-paths, axis=1)
    levels = [paths[sizes == sizes.max()]]
    for length in range(sizes.max() - 1, 1, -1):
        shorter = [np.delete(levels[-1], at, axis=1) for at in range(length + 1)]
        rows = np.ascontiguousarray(np.concatenate([paths[sizes == length, :length], *shorter]))
        levels.append(rows[np.unique(rows.view(f"V{4 * length}"), return_index=True)[1]])
    trie = singles(len(names))
    for level in reversed(levels):
        trie = united(trie, level)
    supports = np.full(trie.size, np.nan)
    supports[0], supports[find(trie, paths)] = 1, df["support"].to_numpy()
    frequent = Frequent(
        Counted(trie, np.rint(np.nan_to_num(supports) * _SCALE).astype(np.int64)), list(map(str, names))
    )
    return frequent, supports, _frozen(trie.paths(), names)


def _metrics(both: Any, left: Any, right: Any) -> dict[str, Floats]:
    """Supports are the counts of one basket."""
    shares = Counts(both, left, right, 1)
    return {name: MEASURES[ours](shares) if ours else np.ones_like(both) for name, ours in _MEASURE_OF.items()}
