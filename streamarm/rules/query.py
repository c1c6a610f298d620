"""One query, for the library, the command line, HTTP and subscriptions."""

import operator
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from functools import lru_cache
from itertools import islice
from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np

from streamarm.arrays import Int32s, Mask
from streamarm.errors import InputError
from streamarm.rules.catalogue import Catalogue
from streamarm.rules.names import ATTRIBUTE
from streamarm.rules.overview import OVERVIEW, in_turns, one_for_each_set
from streamarm.rules.rule_table import ANTECEDENT, CONSEQUENT, WHOLE, RuleTable
from streamarm.settings import given_options
from streamarm.spelling import folded, nearest

Natural = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Texts = Annotated[tuple[str, ...], msgspec.Meta(max_length=100)]

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq}
_CONDITION = re.compile(r"\s*([\w-]+)\s*([<>]=?|=)=?\s*(-?(?:\d+\.?\d*|\.\d+))(?:e([+-]?\d{1,3}))?\s*(%?)\s*")
_BEST_BY = {
    "strong": "lift",
    "repeats": "count",
    "substitutes": "fisher_p_less",
    "emerging": "trend_p",
    "fading": "trend_p",
}
MOST_UNKNOWN = 5
REPEATABLE = ("antecedent", "consequent", "item", "between", "where", "measures")


class Query(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    antecedent: Texts = ()
    consequent: Texts = ()
    item: Texts = ()
    any: bool = False
    search: Annotated[str, msgspec.Meta(max_length=1000)] = ""
    between: Texts = ()
    where: Texts = ()
    form: Literal["products", "inter", "hybrid"] | None = None
    significant: Annotated[float, msgspec.Meta(gt=0, lt=1)] | None = None
    non_redundant: bool = False
    unexplained: bool = False
    measures: Texts = ()
    sort: str | None = None
    limit: Natural = 0
    offset: Natural = 0

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """One value may stand for a list of one, and a number for an item."""
        given = given_options(values)
        for key in given.keys() & REPEATABLE:
            given[key] = tuple(map(str, [given[key]] if isinstance(given[key], str | int) else given[key]))
        return converted(given, cls)

    @property
    def is_filtering(self) -> bool:
        narrowing = (name for name in Query.__struct_fields__ if name not in ("sort", "measures", "any"))
        return self.sort == OVERVIEW or any(getattr(self, name) for name in narrowing)

    @property
    def items(self) -> tuple[str, ...]:
        return (*self.antecedent, *self.consequent, *self.item)

    @property
    def asked_measures(self) -> list[str]:
        return [name.strip() for names in self.measures for name in names.split(",")]

    @property
    def used_measures(self) -> list[str]:
        used = *self.asked_measures, self.sort, *(_condition(text)[0] for text in self.where)
        return [name for name in used if name and name not in ("all", OVERVIEW)]

    def matches[AnyRules: RuleTable](self, rules: AnyRules) -> AnyRules:
        """The cheap filters come first."""
        for side, texts in ((ANTECEDENT, self.antecedent), (CONSEQUENT, self.consequent), (WHOLE, self.item)):
            for choices in [texts] if self.any and texts else zip(texts, strict=True):
                items = [item for text in choices for item in rules.sets.items_called(text)]
                rules = rules.among(rules.index.holding(side, items))
        for words in filter(None, map(folded, self.search.split(","))):
            rules = rules.among(rules.index.holding(WHOLE, _items_like(rules, words)))
        for measure, compare, bound in map(_condition, self.where):
            rules = rules.take(compare(rules.remembered(measure), bound))
        if self.between:
            rules = rules.take(_relates(rules, self.between))
        if self.form:
            rules = rules.take(_has_form(rules, self.form))
        if self.significant:
            rules = rules.take(rules.remembered("adjusted_p") <= self.significant)
        if self.non_redundant:
            rules = rules.take(~rules.remembered("redundant"))
        if self.unexplained:
            rules = rules.take(~rules.remembered("explained"))
        return one_for_each_set(rules) if self.sort == OVERVIEW else rules

    def page[AnyRules: RuleTable](
        self, matches: AnyRules, show: str = "strong", order: Int32s | None = None
    ) -> AnyRules:
        """`order` is that of the whole table by `sort_for(show)`, if it is at hand."""
        sort, end = self.sort_for(show), self.offset + self.limit if self.limit else None
        if sort == OVERVIEW:
            best, sort = in_turns(matches).take(slice(end)), "lift"
        elif order is None:
            best = matches.best_first(sort, end)
        else:
            is_match = np.zeros(len(order), np.bool_)
            is_match[matches.which] = True
            best = matches.with_rows(order[is_match[order]][:end])
        best = best.take(slice(self.offset, None)) if self.offset else best
        return best.with_measures(*self.asked_measures, sort) if self.measures or sort != "lift" else best

    def sort_for(self, show: str) -> str:
        return self.sort or _BEST_BY[show]

    def needs(self) -> Hashable:
        """Equal for queries that need the same indexes and measures, which the first of them builds."""
        used = tuple(name for name in Query.__struct_fields__ if getattr(self, name))
        return used, self.sort, tuple(_condition(text)[0] for text in self.where)


def unknown_items(texts: Iterable[str], known: Collection[str], catalogue: Catalogue | None) -> dict[str, str | None]:
    """Each that is not known, with the item whose name or display name is nearest."""
    shown = catalogue.display_names if catalogue else {}
    found: dict[str, str | None] = {}
    for text in islice((text for text in dict.fromkeys(texts) if text not in known), MOST_UNKNOWN):
        spellings = {name: shown[name] for name in known if name in shown}
        found[text] = None if text in shown else nearest(text, spellings) or nearest(text, list(known))
    return found


def converted[Parameters: msgspec.Struct](values: Mapping[str, Any], kind: type[Parameters]) -> Parameters:
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        known = f"the parameters are {', '.join(kind.__struct_fields__)}"
        for field in msgspec.structs.fields(kind):
            if str(error).endswith(f"`$.{field.name}`") and (choices := re.findall(r"'(\w+)'", str(field.type))):
                known = f"choose from {', '.join(choices)}"
        raise InputError(f"bad query: {error}; {known}") from error


@lru_cache(maxsize=1024)
def _condition(text: str) -> tuple[str, Callable[[Any, Any], Any], float]:
    if not (match := _CONDITION.fullmatch(text.lower())):
        raise InputError(f"a condition reads like lift>=2 or confidence<90%, not {text!r}")
    measure, sign, digits, exponent, percent = match.groups()
    return measure.replace("-", "_"), _COMPARISONS[sign], float(f"{digits}e{int(exponent or 0) - 2 * len(percent)}")


def _items_like(rules: RuleTable, words: str) -> list[int]:
    shown = rules.catalogue.display_names if rules.catalogue else {}
    texts = enumerate(rules.sets.texts)
    return [item for item, text in texts if words in folded(text) or (text in shown and words in folded(shown[text]))]


def _relates(rules: RuleTable, groups: tuple[str, ...]) -> Mask:
    if len(groups) != 2:
        raise InputError("between takes two groups, such as shelf=A and shelf=B")
    if rules.catalogue is None:
        raise InputError("between needs a catalogue")
    sets, members = rules.sets, rules.catalogue.members
    one, other = ([item for text in (*members(group), group) for item in sets.items_called(text)] for group in groups)
    left, right = rules.side("antecedent"), rules.side("consequent")
    return (sets.tally(left, one) * sets.tally(right, other) + sets.tally(left, other) * sets.tally(right, one)) > 0


def _has_form(rules: RuleTable, form: str) -> Mask:
    """An inter-dimensional rule names each dimension once, and what was bought is one dimension."""
    attributes = rules.sets.tally(rules.nodes[WHOLE], np.flatnonzero(np.array(rules.sets.kinds, str) == ATTRIBUTE))
    bought = rules.column("length") - attributes
    return np.asarray(
        attributes == 0 if form == "products" else (attributes > 0) & ((bought > 1) == (form == "hybrid"))
    )
