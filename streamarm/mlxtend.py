"""mlxtend's `frequent_patterns` functions, with the same arguments and columns. Thresholds here are exact."""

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
from streamarm.settings import MAX_COUNT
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
    return _itemsets(df, min_support, use_colnames, max_len, "all")


def fpgrowth(
    df: Any,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> Any:
    return _itemsets(df, min_support, use_colnames, max_len, "all")


def fpmax(
    df: Any,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> Any:
    """As in mlxtend, `max_len` drops the maximal itemsets that are longer."""
    found = _itemsets(df, min_support, use_colnames, None, "maximal")
    return found[found["itemsets"].map(len) <= max_len].reset_index(drop=True) if max_len else found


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
    if null_values and df_orig is not None and df_orig.isna().any(axis=None):
        raise InputError("null values are not supported; fill them with False")
    if not len(df) or not {"support", "itemsets"} <= set(df.columns):
        raise InputError("df must have rows, and the columns 'support' and 'itemsets'")
    if (metric := "support" if support_only else metric) not in METRICS:
        raise InputError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}")
    frequent, supports, labels = _closure(df)
    if not support_only and np.isnan(supports[1:]).any():
        raise KeyError("df lacks the support of some subsets; pass all frequent itemsets, or support_only=True")
    confidence = (
        Fraction(max(min(min_threshold, 1) - 0.01, 0))
        if metric == "confidence" and supports.min() > 1e-6
        else Fraction(0)
    )
    if (rules := strong_rules(frequent, confidence, None, MAX_BUDGET)) is None:
        raise InputError(f"there are more than {MAX_BUDGET:,} rules; raise min_support")
    metrics = _metrics(*supports[rules.nodes])
    kept = metrics[metric] >= min_threshold - _ROUNDING * abs(min_threshold)
    columns = {"antecedents": labels[rules.nodes[1, kept]], "consequents": labels[rules.nodes[2, kept]]}
    numbers = {
        name: metrics[name][kept] if name == "support" or not support_only else np.nan for name in return_metrics
    }
    return pandas.DataFrame(columns | numbers)


def _itemsets(df: Any, min_support: float, use_colnames: bool, max_len: int | None, kind: str) -> Any:
    if not 0 < min_support <= 1:
        raise InputError(f"min_support must be above 0 and at most 1, not {min_support}")
    is_sparse = hasattr(df, "sparse") and len(df.columns) > 0
    matrix = df.sparse.to_coo().tocsr() if is_sparse else df.to_numpy()
    values = matrix.data if is_sparse else matrix
    if values.dtype != np.bool_ and (pandas.isna(values).any() or not np.isin(values, (0, 1)).all()):
        raise InputError("the values must be True, False, 0 or 1; null values are not supported")
    rows, items = matrix.nonzero()
    sizes = np.bincount(rows, minlength=len(df)).astype(np.int32)
    baskets = Baskets(sizes.cumsum() - sizes, sizes, items.astype(np.int32))
    view = BatchSpec.parse({"min_support": min_support})
    dataset = Dataset(view, len(df), np.bincount(items, minlength=df.shape[1]), np.ndarray.tolist, lambda: baskets)
    search, constraints = (
        Search(kind, threads=usable_cores()),
        Constraints(view.count_for(len(df)), max_len or MAX_COUNT),
    )
    try:
        found = search.run(dataset, constraints)
    except OverBudget:
        raise over_budget(search, dataset, constraints) from None
    found = found.take(np.argsort(found.column("length"), kind="stable"))
    columns: Any = df.columns.tolist() if use_colnames else range(df.shape[1])
    sets = _frozen(found.sets.paths(found.which), [columns[item] for item in found.sets.names])
    return pandas.DataFrame({"support": found.column("support"), "itemsets": sets})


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
