"""`streamarm.mine` and `streamarm.frequent_itemsets`."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
lazy import humanfriendly

from streamarm.batch import advice, thresholds
from streamarm.batch.loading import load, spooled
from streamarm.batch.search import Search
from streamarm.errors import InputError
from streamarm.files.options import catalogue_of, split_options, with_money
from streamarm.mining.job import DEFAULT_MEMORY, Constraints, OverBudget, usable_cores
from streamarm.mining.registry import ALGORITHMS
from streamarm.models.tables import TREND_COLUMNS
from streamarm.money import MONEY_MEASURES
from streamarm.rules.itemsets import ITEMSET_MEASURES, NO_ITEMSETS, Itemsets, checked_kind
from streamarm.rules.origin import Origin
from streamarm.rules.query import Query
from streamarm.rules.result import NEEDED_FOR
from streamarm.rules.rule_table import RULE_MEASURES
from streamarm.rules.ruleset import Rules
from streamarm.rules.table import Table, checked_measure
from streamarm.rules.thresholds import as_flags
from streamarm.settings import MAX_COUNT, Share, given_options, whole
from streamarm.views.dataset import Dataset
from streamarm.views.spec import BatchSpec

MAX_MISSING = 10

log = logging.getLogger(__name__)


def mine(baskets: Any, min_support: Share | None = None, min_confidence: Share | None = None, **options: Any) -> Rules:
    """Strong rules. `baskets` is an iterable of iterables or of events, an Arrow list array, a frame or a path.

    >>> [rule.antecedent for rule in mine([["tea", "jam"], ["tea"]], min_confidence=1)]
    [('jam',)]
    """
    return cast(
        Rules, _only(Request(options | {"min_support": min_support, "min_confidence": min_confidence}), baskets)
    )


def frequent_itemsets(baskets: Any, min_support: Share | None = None, *, kind: str = "all", **options: Any) -> Itemsets:
    """All, closed or maximal itemsets, from the same inputs and options as `mine`."""
    return cast(Itemsets, _only(Request(options | {"min_support": min_support}, kind), baskets))


def mine_each(baskets: Any, split_by: str, *, kind: str | None = None, **options: Any) -> dict[str, Any]:
    """For each value of an attribute, its rules; or with a `kind`, its itemsets."""
    return {
        str(answer.member): answer.table for answer in Request(options | {"split_by": split_by}, kind).answers(baskets)
    }


def _only(request: Request, baskets: Any) -> Table[Any]:
    if request.view.split_by:
        raise InputError("split_by gives several results; call mine_each")
    return request.answers(baskets)[0].table


@dataclass
class Answer:
    member: str | None
    table: Table[Any]
    notes: list[str] = field(default_factory=list)


class Request:
    """Every option, checked before any data is read."""

    def __init__(self, options: Mapping[str, Any], kind: str | None = None, used: Sequence[str] = ()) -> None:
        """`used` are the measures that the caller will filter or sort by."""
        given = given_options(options)
        containing, memory = given.pop("containing", ()), given.pop("memory", DEFAULT_MEMORY)
        missing, of_items = (given.pop(key, None) for key in ("missing", "min_item_count"))
        self._measures = Query.parse({"measures": given.pop("measures", None)}).asked_measures
        self.search = Search(
            kind=kind and checked_kind(kind),
            show=given.pop("show", "strong"),
            algorithm=str(given.pop("algorithm", "auto")).lower().replace("_", "-").replace("fpgrowth", "fp-growth"),
            containing=list(map(str, [containing] if isinstance(containing, str | int) else containing)),
            min_length=whole("min-length", given.pop("min_length", 1)),
            missing=whole("missing", missing, MAX_MISSING) if missing else 0,
            min_item_count=None if of_items is None else whole("min-item-count", of_items),
            measures=[*self._measures, *used],
            threads=whole("threads", given.pop("threads", usable_cores()), 1024),
            memory=_bytes(memory),
        )
        if self.search.algorithm not in ALGORITHMS:
            raise InputError(f"algorithm must be one of {', '.join(ALGORITHMS)}, not {self.search.algorithm!r}")
        if self.search.show not in ("strong", *NEEDED_FOR):
            raise InputError(f"show must be strong, {', '.join(NEEDED_FOR)}, not {self.search.show!r}")
        self._top, self._sample = (whole(key, given.pop(key)) if key in given else None for key in ("top", "sample"))
        self._seed, catalogue = given.pop("seed", 0), given.pop("catalogue", None)
        implied = {"min_support": 0 if self._top else None, "substitutes": self.search.show == "substitutes"}
        self.view, self.reading = split_options(implied | given, BatchSpec)
        self.catalogue = catalogue_of(catalogue, self.view)
        wants_money = bool(set(self.search.measures) & set(MONEY_MEASURES))
        self.reading = with_money(self.reading, self.catalogue, is_wanted=wants_money)
        self._check()
        self.stage = "reading"
        # The items that the caller's filters name.
        self.asked: Sequence[str] = self.search.containing

    def _check(self) -> None:
        search, view = self.search, self.view
        of_trends = TREND_COLUMNS if NEEDED_FOR.get(search.show) == "recent" else ()
        for name in set(search.measures) - {"all"}:
            checked_measure(name, ITEMSET_MEASURES if search.kind else (*RULE_MEASURES, *of_trends))
        if search.kind and view.next_by:
            raise InputError(NO_ITEMSETS)
        if search.min_item_count and not search.missing:
            raise InputError("min-item-count needs missing")
        if search.missing and (not search.kind or view.is_auto or self._top):
            raise InputError("missing is for itemsets, and needs a min-support or a min-count, and no top")

    def answers(self, source: Any, *, advise: bool = False, tick: Callable[[], None] | None = None) -> list[Answer]:
        answers = self.search.watch.over(lambda: list(self._answers(source, advise)), tick)
        for note in self.reading.notes:
            log.info("%s", note)
        return answers

    def _answers(self, source: Any, advise: bool) -> Iterator[Answer]:
        search = self.search
        stays_on_disk = search.algorithm == "partition" and not (self._sample or search.missing)
        costs = self.catalogue.costs if self.catalogue else None
        with (
            spooled(source, self.view, self.reading, search.memory, costs)
            if stays_on_disk
            else nullcontext(load(source, self.view, self.reading, costs)) as loaded
        ):
            self.stage, search.partitions = "mining", loaded.partitions
            self.reading.notes.extend(advice.on_money(loaded.dataset, search.measures))
            if not (self.view.split_by and loaded.members):
                yield self._answer(None, loaded.dataset, advise)
                return
            if advise:
                of_filters = advice.on_filters(loaded.dataset, self.asked, 1, self.catalogue)
                self.reading.notes.extend([*advice.on_items(loaded.dataset), *of_filters])
            yield from (self._answer(member, dataset, False) for member, dataset in loaded.members())

    def _answer(self, member: str | None, dataset: Dataset, advise: bool) -> Answer:
        view, notes, is_sampled = self.view, [], bool(self._sample and self._sample < dataset.total)
        min_count = view.count_for(dataset.total)
        if self._sample and is_sampled:
            if view.recent:
                raise InputError("sample cannot be combined with recent")
            taken = np.random.default_rng(self._seed).choice(dataset.total, self._sample, replace=False)
            min_count = -(-min_count * self._sample // dataset.total)
            error = math.sqrt(math.log(2 / 0.05) / 2 / self._sample)
            notes.append(f"approximate: the counts are those of {self._sample:,} of {dataset.total:,} baskets")
            notes.append(f"each support is within {error:.2%} at 95% confidence; its own interval is shown")
            dataset = dataset.subset(dataset.baskets().take(np.sort(taken)))
        if view.is_auto:
            dataset = self.search.chosen(dataset)
            view, min_count = dataset.view, dataset.view.count_for(dataset.total)
        constraints = Constraints(min_count, view.max_length or MAX_COUNT)
        try:
            table = (
                thresholds.top(self.search, dataset, constraints, self._top)
                if self._top
                else self.search.run(dataset, constraints)
            )
        except OverBudget:
            self.stage = "looking for thresholds that fit"
            raise thresholds.over_budget(self.search, dataset, constraints) from None
        if advise:
            of_filters = advice.on_filters(dataset, self.asked, min_count, self.catalogue)
            notes += [*advice.on_items(dataset), *of_filters]
            if not (len(table) or of_filters) and self.search.show == "strong":
                notes += ["nothing stands out from chance on enough baskets"] * bool(dataset.choice and dataset.total)
                notes.append(thresholds.why_empty(self.search, dataset, constraints))
        table = table.with_measures("support_low", "support_high") if is_sampled else table
        table = table.with_measures(*self._measures).with_catalogue(self.catalogue)
        table.passes = self.search.watch.passes
        confidence = None if self.search.kind else view.confidence
        if dataset.choice:
            notes.insert(0, f"thresholds chosen from the data: {as_flags(min_count, confidence, view.max_length)}")
        given = {"sample": is_sampled and self._sample, "top": self._top, "member": member}
        given["min_length"] = self.search.min_length > 1 and self.search.min_length
        settings = self.view.settings | {key: value for key, value in given.items() if value}
        table = table.with_origin(Origin(self.search.show, settings, (*self.reading.notes, *notes)))
        return Answer(member, table.mined_at(min_count, confidence, view.max_length, view is not self.view), notes)


def _bytes(size: Any) -> int:
    if isinstance(size, int) and size > 0:
        return size

    try:
        return max(int(humanfriendly.parse_size(str(size), binary=True)), 1)
    except humanfriendly.InvalidSize as error:
        raise InputError(f"memory must be a size such as 500MB, not {size!r}") from error
