"""GET /v1/history: one rule's counts in earlier versions."""

from itertools import chain
from typing import TypedDict

import msgspec
import numpy as np
from aiohttp import web

from streamarm.errors import InputError
from streamarm.publish.version import unpack_itemsets
from streamarm.publish.wire import Header
from streamarm.roles.api.queries import Read, latest
from streamarm.roles.api.views import Views
from streamarm.rules.frequent import Frequent
from streamarm.rules.query import Texts
from streamarm.rules.ruleset import Rules


class RuleQuery(Read, frozen=True, kw_only=True):
    antecedent: Texts
    consequent: Texts


class Point(msgspec.Struct):
    """The measures are null where the rule's items were not frequent together."""

    version: int
    at: str
    baskets: int
    min_count: int
    count: int | None = None
    antecedent_count: int | None = None
    consequent_count: int | None = None
    support: float | None = None
    confidence: float | None = None
    lift: float | None = None


class History(TypedDict):
    version: int
    since: int | None
    history: list[Point]


async def get_history(views: Views, _request: web.Request, query: RuleQuery) -> History:
    """One rule over time."""
    version, is_repeat = await latest(views, query), bool(set(query.antecedent) & set(query.consequent))
    if is_repeat and "next_by" not in version.header:
        raise InputError("a rule's antecedent and consequent share no item")
    earlier = await (await views.of(query.view)).reader.history()

    def answer() -> History:
        stored = (pair for pair in map(unpack_itemsets, earlier) if pair[0]["version"] < version.number)
        points = [_point(*pair, query) for pair in chain(stored, [(version.header, version.result.rules.frequent)])]
        length = len(set(query.antecedent)) + len(set(query.consequent))
        rule = version.result.rules.query(
            antecedent=query.antecedent, consequent=query.consequent, where=f"length={length}"
        )
        return History(
            version=version.number, since=int(rule.column("since")[0]) if len(rule) else None, history=points
        )

    with views.readers.admitted():
        return await views.readers.run(answer)


def _point(header: Header, frequent: Frequent, query: RuleQuery) -> Point:
    def item(text: str, is_earlier: bool) -> int:
        called = (each for each in frequent.items_called(text) if frequent.is_earlier[each] == is_earlier)
        return next(called, len(frequent.names))

    left = {item(text, frequent.are_of_steps) for text in query.antecedent}
    right = {item(text, False) for text in query.consequent}
    nodes = np.array([frequent.nodes_of(np.array([list(items)], np.int32)) for items in (left | right, left, right)])
    measures = msgspec.structs.astuple(Rules(frequent, nodes)[0])[2:8] if (nodes > 0).all() else ()
    return Point(header["version"], header["at"], header["baskets"], header["min_count"], *measures)
