"""A `[digests.NAME]` table of the settings file."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
lazy import apprise

from streamarm.errors import InputError
from streamarm.rules.query import Query
from streamarm.settings import listed
from streamarm.times import SECOND_US, duration_us
from streamarm.views.spec import DEFAULT_VIEW

DEFAULT_PERIOD = "1d"


@dataclass(frozen=True)
class Digest:
    name: str
    to: tuple[str, ...] = field(repr=False)
    view: str
    seconds: float
    query: Query

    @classmethod
    def parse(cls, name: str, table: Mapping[str, Any]) -> Digest:
        given = {key.lower().replace("-", "_"): value for key, value in table.items()}
        to, view, every = given.pop("to", ()), given.pop("view", DEFAULT_VIEW), given.pop("every", DEFAULT_PERIOD)
        urls = tuple(map(str, listed(to)))
        # An address is often its own password, so no message repeats one.
        logging.getLogger("apprise").disabled = True
        try:
            if not urls or not all(map(apprise.Apprise().add, urls)):
                raise InputError(
                    "`to` must be one or more of Apprise's addresses, such as slack://... or json://HOST/PATH"
                )
            if not (period_us := duration_us(str(every))):
                raise InputError(f"`every` must be a duration such as 1h or 7d, not {every!r}")
            if unusable := given.keys() & {"sort", "limit", "offset", "measures"}:
                raise InputError(f"it takes a query's filters, but not {min(unusable)}")
            query = Query.parse(given)
            # A bad condition shows now, not at the first digest.
            query.needs()
        except InputError as error:
            raise InputError(f"digest {name}: {error}") from error
        return cls(name, urls, str(view), period_us / SECOND_US, query)

    def fingerprint(self, url: str) -> str:
        """With another filter, the receiver's knowledge starts anew."""
        return hashlib.sha256(msgspec.json.encode([self.name, url, self.query])).hexdigest()[:24]
