"""Rules, as users see them: a table that can be queried, and can recommend."""

import warnings
from collections.abc import Iterable
from typing import Any, Self

from streamarm.rules.overview import in_turns, one_for_each_set
from streamarm.rules.query import Query, unknown_items
from streamarm.rules.recommend import Recommendation, offerable, recommend
from streamarm.rules.rule_table import RuleTable
from streamarm.spelling import perhaps

MOST_CONSIDERED = 50_000


class Rules(RuleTable):
    def query(self, **query: Any) -> Self:
        """Filter, sort and cut. docs/queries.md lists the arguments."""
        parsed = Query.parse(query)
        for text, meant in unknown_items(parsed.items, self.sets.items_by_text, self.catalogue).items():
            # A subscriber's copy lacks the items that are in no rule, so only a near miss is worth a word.
            if meant:
                warnings.warn(f"no frequent item is called {text!r}{perhaps(meant)}", stacklevel=2)
        return parsed.page(parsed.matches(self))

    def _highlights(self) -> Self:
        return in_turns(one_for_each_set(self.best_first("evidence", MOST_CONSIDERED)))

    def recommend(
        self,
        cart: Iterable[Any],
        limit: int = 10,
        *,
        sort: str = "confidence",
        attrs: Iterable[str] = (),
        exclude: Iterable[str] = (),
        among: str | None = None,
    ) -> list[Recommendation]:
        """Products to offer, best first. `attrs` such as `store=s12` let rules with dimensions apply."""
        return recommend(self, cart, limit, sort, attrs, offerable((), exclude, among, self.catalogue))
