"""Rules, as users see them: a table that can be queried, and can recommend."""

from collections.abc import Iterable
from typing import Any, Self

from streamarm.rules.query import Query
from streamarm.rules.recommend import Recommendation, recommend
from streamarm.rules.rule_table import RuleTable


class Rules(RuleTable):
    def query(self, **query: Any) -> Self:
        """Filter, sort and cut. docs/queries.md lists the arguments."""
        parsed = Query.parse(query)
        return parsed.page(parsed.matches(self))

    def recommend(
        self, cart: Iterable[Any], limit: int = 10, *, sort: str = "confidence", attrs: Iterable[str] = ()
    ) -> list[Recommendation]:
        """Products to offer, best first. `attrs` such as `store=s12` let rules with dimensions apply."""
        return recommend(self, cart, limit, sort, attrs)
