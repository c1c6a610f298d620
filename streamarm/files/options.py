"""Settings that name files or feeds, loaded."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from streamarm.errors import InputError
from streamarm.files.catalogues import read_catalogue, read_taxonomy
from streamarm.files.reading import READING_SETTINGS, Reading
from streamarm.rules.catalogue import Catalogue
from streamarm.stream.shape import QUANTITIES
from streamarm.stream.span import ENDLESS
from streamarm.stream.view import VIEW_SETTINGS, View


def view_of(options: Mapping[str, Any]) -> View:
    taxonomy = options.get("taxonomy")
    return View.parse({**options, "taxonomy": None if taxonomy is None else read_taxonomy(taxonomy)})


def catalogue_of(source: Any, view: View) -> Catalogue | None:
    """The taxonomy's levels are columns of the catalogue too."""
    levels = view.shape.taxonomy.table
    if source is None:
        return levels if levels.rows else None
    own = read_catalogue(source)
    columns, blanks = [*own.columns, *levels.columns], ([""] * len(own.columns), [""] * len(levels.columns))
    products = own.rows.keys() | levels.rows.keys()
    return Catalogue(
        columns, {key: [*own.rows.get(key, blanks[0]), *levels.rows.get(key, blanks[1])] for key in products}
    )


def reading_of(options: Mapping[str, Any], view: View | None = None) -> Reading:
    """Read what the view needs; without one, all that a daemon may need."""
    reading = Reading.parse(options)
    if isinstance(feed := reading.feed, str | Mapping):
        from streamarm.feeds.feed import Feed
        from streamarm.feeds.mapping import mapping_of

        name = feed if isinstance(feed, str) else "feed"
        reading = replace(reading, feed=Feed(name, mapping_of(name, {} if isinstance(feed, str) else {name: feed})))
    if view is None:
        return replace(reading, needs=frozenset({"id", "time", "quantity"}))
    shape = view.shape
    is_timed = shape.needs_times and (shape.period or not shape.group_by)
    needs = {"time": is_timed or shape.recent or view.window.size != ENDLESS, "quantity": QUANTITIES in shape.bins}
    attrs = tuple(dict.fromkeys((*reading.attr_column, *shape.attrs)))
    return replace(reading, needs=frozenset(key for key, is_needed in needs.items() if is_needed), attr_column=attrs)


def split_options(options: Mapping[str, Any]) -> tuple[View, Reading]:
    if unknown := sorted(options.keys() - {*VIEW_SETTINGS, *READING_SETTINGS}):
        raise InputError(f"there is no option {unknown[0]!r}; docs/python.md lists them")
    view = view_of({key: value for key, value in options.items() if key in VIEW_SETTINGS})
    return view, reading_of(options, view)
