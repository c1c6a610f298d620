"""Settings that name files or feeds, loaded."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from streamarm.errors import InputError
from streamarm.files.catalogues import read_catalogue, read_taxonomy
from streamarm.files.reading import READING_SETTINGS, Reading
from streamarm.rules.catalogue import Catalogue
from streamarm.settings import given_options
from streamarm.spelling import nearest, perhaps
from streamarm.times import ENDLESS
from streamarm.views.spec import QUANTITIES, VIEW_SETTINGS, ViewSpec
lazy from streamarm.events.feeds.feed import Feed
lazy from streamarm.events.feeds.mapping import mapping_of


def view_of(options: Mapping[str, Any], kind: type[ViewSpec] = ViewSpec) -> ViewSpec:
    taxonomy = options.get("taxonomy")
    return kind.parse({**options, "taxonomy": None if taxonomy is None else read_taxonomy(taxonomy)})


def catalogue_of(source: Any, view: ViewSpec) -> Catalogue | None:
    """The taxonomy's levels are columns of the catalogue too."""
    levels = view.taxonomy.table
    if source is None:
        return levels if levels.rows else None
    own = read_catalogue(source)
    columns, blanks = [*own.columns, *levels.columns], ([""] * len(own.columns), [""] * len(levels.columns))
    products = own.rows.keys() | levels.rows.keys()
    return Catalogue(
        columns,
        {key: [*own.rows.get(key, blanks[0]), *levels.rows.get(key, blanks[1])] for key in products},
        own.prices,
        own.costs,
    )


def reading_of(options: Mapping[str, Any], view: ViewSpec | None = None) -> Reading:
    """Read what the view needs; without one, all that a daemon may need."""
    reading = Reading.parse(options)
    if isinstance(feed := reading.feed, str | Mapping):
        name = feed if isinstance(feed, str) else "feed"
        reading = replace(reading, feed=Feed(name, mapping_of(name, {} if isinstance(feed, str) else {name: feed})))
    if view is None:
        return replace(reading, needs=frozenset({"id", "time", "quantity"}))
    is_timed = view.needs_times and (view.period or not view.group_by)
    needs = {"time": is_timed or view.recent or view.window.size != ENDLESS, "quantity": QUANTITIES in view.bins}
    attrs = tuple(dict.fromkeys((*reading.attr_column, *view.attrs)))
    reading = replace(reading, attr_column=attrs, customer=view.group_by or view.next_by, filter=view.filter)
    return replace(reading, needs=frozenset(key for key, is_needed in needs.items() if is_needed))


def split_options(options: Mapping[str, Any], kind: type[ViewSpec] = ViewSpec) -> tuple[ViewSpec, Reading]:
    options = given_options(options)
    if unknown := sorted(options.keys() - {*VIEW_SETTINGS, *READING_SETTINGS}):
        known = (*VIEW_SETTINGS, *READING_SETTINGS)
        meant = f"min_{unknown[0]}" if f"min_{unknown[0]}" in known else nearest(unknown[0], known)
        raise InputError(f"there is no option {unknown[0]!r}{perhaps(meant) or '; docs/python.md lists them'}")
    view = view_of({key: value for key, value in options.items() if key in VIEW_SETTINGS}, kind)
    return view, reading_of(options, view)


def with_money(reading: Reading, catalogue: Catalogue | None, *, is_wanted: bool = False) -> Reading:
    """A margin needs each line's quantity."""
    needs = {"amount": is_wanted or reading.names_money, "quantity": catalogue and catalogue.costs}
    return replace(reading, needs=reading.needs | {key for key, is_needed in needs.items() if is_needed})
