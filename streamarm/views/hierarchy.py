"""What a view's taxonomy means for the items that are being mined."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from streamarm.arrays import ABSENT, Int32s, Int64s
from streamarm.mining.clashes import ANY_LEVEL, Clashes
from streamarm.rules.names import ATTRIBUTE, TAXONOMY, Name, Tag, text_of
from streamarm.views.spec import ViewSpec


def clashes(view: ViewSpec, names: Sequence[Name | None]) -> Clashes:
    rank_of = {name: rank for rank, name in enumerate(names)}
    ancestors = np.full((len(names), len(view.taxonomy.table.columns) + 1), ABSENT, np.int32)
    levels = np.full(len(names), ANY_LEVEL, np.int32)
    for rank, name in enumerate(names):
        above = view.taxonomy.ancestors(name or "")
        ancestors[rank, : len(above)] = [rank_of.get(ancestor, ABSENT) for ancestor in above]
        if view.within_levels and not (isinstance(name, Tag) and name.kind == ATTRIBUTE):
            is_category = isinstance(name, Tag) and name.kind == TAXONOMY
            levels[rank] = 1 + view.taxonomy.table.columns.index(name[2]) if name and is_category else 0
    return Clashes(ancestors, levels)


def broader(view: ViewSpec, names: Sequence[Name]) -> Int32s:
    item_of = {name: item for item, name in enumerate(names)}
    nearest = (view.taxonomy.ancestors(name)[:1] for name in names)
    return np.array([item_of.get(above[0], ABSENT) if above else ABSENT for above in nearest], np.int32)


def needed(view: ViewSpec, names: Sequence[Name], baskets: int) -> Int64s:
    """An item's own support, else that of its nearest group that has one, else its level's, else the view's."""

    def support(name: Name) -> Fraction:
        level = name.of if isinstance(name, Tag) and name.kind in (TAXONOMY, ATTRIBUTE) else None
        keys = (*map(text_of, (name, *view.taxonomy.ancestors(name))), level)
        return next((view.supports[key] for key in keys if key and key in view.supports), view.support)

    return np.array([view.count_for(baskets, support(name)) for name in names], np.int64)
