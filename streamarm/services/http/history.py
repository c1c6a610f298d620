"""GET /v1/history: one rule's counts in earlier versions."""

import asyncio
from itertools import chain
from typing import Any

import numpy as np
from aiohttp import web

from streamarm.errors import InputError
from streamarm.formats.versions import unpack_itemsets
from streamarm.rules.frequent import Frequent
from streamarm.rules.query import Texts
from streamarm.rules.ruleset import Rules
from streamarm.services.followers import Followers
from streamarm.services.http.parameters import parse
from streamarm.services.http.queries import Read, latest
from streamarm.services.http.responses import json_response

_MEASURES = ("count", "antecedent_count", "consequent_count", "support", "confidence", "lift")


class RuleQuery(Read, frozen=True, kw_only=True):
    antecedent: Texts
    consequent: Texts


async def get_history(followers: Followers, request: web.Request) -> web.Response:
    query = parse(request, RuleQuery)
    if set(query.antecedent) & set(query.consequent):
        raise InputError("a rule's antecedent and consequent share no item")
    version = await latest(followers, query)
    earlier = await (await followers.of(query.view)).reader.history()

    def answer() -> dict[str, Any]:
        stored = (pair for pair in map(unpack_itemsets, earlier) if pair[0]["version"] < version.number)
        points = [_point(*pair, query) for pair in chain(stored, [(version.header, version.result.rules.frequent)])]
        length = len({*query.antecedent, *query.consequent})
        rule = version.result.rules.query(
            antecedent=query.antecedent, consequent=query.consequent, where=f"length={length}"
        )
        return {
            "version": version.number,
            "since": int(rule.column("since")[0]) if len(rule) else None,
            "history": points,
        }

    return json_response(await asyncio.to_thread(answer))


def _point(header: dict[str, Any], frequent: Frequent, query: RuleQuery) -> dict[str, Any]:
    """The measures are null where the rule's items were not frequent together."""
    unknown = [len(frequent.names)]
    left, right = (
        {(frequent.items_called(text) or unknown)[0] for text in side} for side in (query.antecedent, query.consequent)
    )
    nodes = np.array([frequent.nodes_of(np.array([list(items)], np.int32)) for items in (left | right, left, right)])
    rule = Rules(frequent, nodes) if (nodes > 0).all() else None
    measures = {name: rule and rule.column(name).item() for name in _MEASURES}
    return {key: header[key] for key in ("version", "at", "baskets", "min_count")} | measures
