"""Products and the categories above them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from streamarm.errors import InputError
from streamarm.rules.catalogue import Catalogue
from streamarm.rules.names import MODIFIED, QUANTITY, TAXONOMY, Name, Tag, earlier, is_earlier, parts_of, timeless


@dataclass(frozen=True)
class Taxonomy:
    """The table's columns are the levels, nearest first. A blank skips a level."""

    table: Catalogue

    @classmethod
    def parse(cls, _name: str, table: Any) -> Taxonomy:
        """From a `Catalogue`, or its columns and rows. No file is read here."""
        try:
            table = table if isinstance(table, Catalogue) else msgspec.convert(table, Catalogue)
            if any(len(row) != len(table.columns) for row in table.rows.values()):
                raise ValueError
        except ValueError, msgspec.ValidationError:
            form = '{"columns": ["aisle"], "rows": {"milk": ["dairy"]}}'
            raise InputError(f"here a taxonomy can name no file; give the table itself, as {form}") from None
        return cls(table)

    def ancestors(self, name: Name) -> tuple[Name, ...]:
        """Nearest first."""
        if isinstance(name, Tag) and name.kind == QUANTITY:
            return (name.of, *self._ancestors.get(name.of, ()))
        if isinstance(name, Tag) and name.kind == MODIFIED:
            return (product := parts_of(name)[0], *self._ancestors.get(product, ()))
        if is_earlier(name):
            return tuple(map(earlier, self.ancestors(timeless(name))))
        return self._ancestors.get(name, ())

    @cached_property
    def _ancestors(self) -> dict[Name, tuple[Name, ...]]:
        chains = {
            product: tuple((level, value) for level, value in zip(self.table.columns, row, strict=True) if value)
            for product, row in self.table.rows.items()
        }
        places = defaultdict(set)
        for chain in set(chains.values()):
            for at, category in enumerate(chain):
                places[category].add(chain[at:])

        def tag(chain: tuple[tuple[str, str], ...]) -> Tag:
            """Two departments may each have an `other`, and those are two categories."""
            (level, value), above = chain[0], ", ".join(value for _, value in chain[1:])
            return Tag(
                f"{level}={value}" + (f" ({above})" if above and len(places[chain[0]]) > 1 else ""), TAXONOMY, level
            )

        tags = {chain: tuple(tag(chain[at:]) for at in range(len(chain))) for each in places.values() for chain in each}
        ancestors: dict[Name, tuple[Name, ...]] = {line[0]: line[1:] for line in tags.values()}
        return ancestors | {product: tags.get(chain, ()) for product, chain in chains.items()}


NO_TAXONOMY = Taxonomy(Catalogue((), {}))
