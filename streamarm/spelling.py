"""What a name that is not known may have meant."""

from collections.abc import Collection, Mapping

lazy from rapidfuzz import fuzz, process, utils

LEAST_LIKENESS = 60


def nearest(text: str, names: Collection[str] | Mapping[str, str]) -> str | None:
    """A mapping gives each name another spelling, by which it is found."""
    found = process.extractOne(
        text, names, scorer=fuzz.WRatio, processor=utils.default_process, score_cutoff=LEAST_LIKENESS
    )
    return None if found is None else str(found[2] if isinstance(names, Mapping) else found[0])


def folded(text: str) -> str:
    """Without what a reader of a page cannot tell or would not mind: letter case, and how many spaces there are."""
    return " ".join(text.casefold().split())


def perhaps(name: str | None) -> str:
    return f"; did you mean {name!r}?" if name else ""
