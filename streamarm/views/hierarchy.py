"""What a view's taxonomy means for the items that are being mined."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations

import numpy as np

from streamarm.arrays import ABSENT, Int32s, Int64s
from streamarm.mining.clashes import ANY_LEVEL, Clashes
from streamarm.rules.names import ATTRIBUTE, MODIFIED, TAXONOMY, Name, Tag, form_of, kind_of, parts_of, text_of
from streamarm.views.spec import ViewSpec


def clashes(view: ViewSpec, names: Sequence[Name | None]) -> Clashes:
    rank_of = {name: rank for rank, name in enumerate(names)}
    all_above = [(*_simpler_forms(name), *view.taxonomy.ancestors(name)) if name else () for name in names]
    ancestors = np.full((len(names), max(map(len, all_above), default=0) + 1), ABSENT, np.int32)
    levels = np.full(len(names), ANY_LEVEL, np.int32)
    for rank, (name, above) in enumerate(zip(names, all_above, strict=True)):
        ancestors[rank, : len(above)] = [rank_of.get(ancestor, ABSENT) for ancestor in above]
        if view.within_levels and (kind := kind_of(name or "")) != ATTRIBUTE:
            levels[rank] = 1 + view.taxonomy.table.columns.index(name[2]) if name and kind == TAXONOMY else 0
    return Clashes(ancestors, levels)


def broader(view: ViewSpec, names: Sequence[Name]) -> Int32s:
    item_of = {name: item for item, name in enumerate(names)}
    nearest = (view.taxonomy.ancestors(name)[:1] for name in names)
    return np.array([item_of.get(above[0], ABSENT) if above else ABSENT for above in nearest], np.int32)


def needed(view: ViewSpec, names: Sequence[Name], baskets: int) -> Int64s:
    """An item's own support, else that of its nearest group that has one, else its level's, else the view's."""

    def support(name: Name) -> Fraction:
        level = name.of if isinstance(name, Tag) and kind_of(name) in (TAXONOMY, ATTRIBUTE) else None
        keys = (*map(text_of, (name, *view.taxonomy.ancestors(name))), level)
        return next((view.supports[key] for key in keys if key and key in view.supports), view.support)

    return np.array([view.count_for(baskets, support(name)) for name in names], np.int64)


def _simpler_forms(name: Name) -> list[Tag]:
    if not (isinstance(name, Tag) and name.kind == MODIFIED):
        return []
    product, *modifiers = parts_of(name)
    return [form_of(product, some) for total in range(1, len(modifiers)) for some in combinations(modifiers, total)]
