"""The baskets that count right now, and which of them have come and gone since the counts were last settled."""

import numpy as np
from numpy.typing import ArrayLike

from streamarm.arrays import Floats, Indexes, Int32s, Int64s, Mask, SlidingArray, ranges
from streamarm.events.block import number_distinct
from streamarm.log.ids import Outcome
from streamarm.log.ledger import Entries, Mark
from streamarm.mining.baskets import Baskets, Change, Money, count_items
from streamarm.money import NO_AMOUNT
from streamarm.times import Span
from streamarm.views.currencies import Currencies
from streamarm.views.enrichment import Enriched
from streamarm.views.vocabulary import Vocabulary

GONE = np.iinfo(np.int64).max
_UNKNOWN = np.iinfo(np.int64).min
_CHUNK = 64
FILTERED = -1


class Window:
    """One row for each event. A live row has an age key, its place or its time; any other has the key GONE.

    A live row counts unless the view filters it, which an edit can change.
    Times arrive out of order, so each chunk of rows keeps its lowest key; expiry reads only the chunks that are due.
    """

    def __init__(self, span: Span, start: Mark) -> None:
        self.span = span
        self.vocabulary = Vocabulary()
        self.members = Vocabulary()
        self.changed_members: set[str] = set()
        self._member_of = SlidingArray(np.int32, start.position)
        self._numbers = SlidingArray(np.float64)
        self._money: dict[str, SlidingArray] = {}
        self._currencies = Currencies()
        self.size = 0
        self._keys = SlidingArray(np.int64, start.position)
        self._starts = SlidingArray(np.int64, start.position)
        self._sizes = SlidingArray(np.int32, start.position)
        self._lowest_keys = SlidingArray(np.int64, start.position // _CHUNK)
        self._lines = SlidingArray(np.int32)
        self._first_lines = SlidingArray(np.int64, start.position // _CHUNK)
        self._settled = start.position
        self._leaving: list[tuple[Int64s, ...]] = []
        self._replaced = np.empty(0, np.int64)
        self._start, self._cutoff = start, self._key_of(start) - span.size

    @property
    def first(self) -> int:
        """No basket before this position is in the window."""
        return self._keys.first

    @property
    def end(self) -> int:
        return self._keys.end

    @property
    def complete_after_us(self) -> int | None:
        """The newest time of the baskets that the log no longer has, if some of them belong in the window."""
        return self._start.newest_us if self._start.places and self._key_of(self._start) > self._cutoff else None

    @property
    def item_counts(self) -> Int64s:
        return self.vocabulary.counts

    @property
    def money(self) -> Money:
        """Beside the items of any `baskets`. There is no column until a line has had an amount."""
        return {name: column.values for name, column in self._money.items()}

    def currencies(self, member: str | None) -> list[str]:
        return self._currencies.among(lambda: self.positions_of(member))

    def apply(self, enriched: Enriched, entries: Entries, now: Mark) -> Mask:
        """Take in a block. Return which of its events start or edit a basket that is outside the window."""
        effects, baskets, position = entries.effects, entries.basket_positions, self.end
        keys, newest = (entries.times_us, entries.newest_us) if self.span.unit == "time" else (entries.places,) * 2
        is_new, cutoffs = effects == Outcome.COUNTED, newest - self.span.size
        is_late: Mask = is_new & (keys <= cutoffs)
        self._append(enriched, np.where(is_new, keys, GONE))
        if not is_new.all():
            edits = np.flatnonzero(effects == Outcome.REPLACED)
            edited_keys = self._keys.values.take(baskets[edits] - self.first, mode="clip")
            is_late[edits] = (baskets[edits] < self.first) | (edited_keys == GONE) | (edited_keys <= cutoffs[edits])
            self._replace(position + edits, baskets, position)
            self._remove(np.unique(self._live(baskets[effects == Outcome.VOIDED])))
        self._cutoff = self._key_of(now) - self.span.size
        self._expire()
        return is_late

    def settle(self) -> list[Change]:
        """The net changes since the last call, which stay valid until the next `apply`. Item counts follow them."""
        entering = np.concatenate((self._taken(self._live(self._replaced)), self.positions(self._settled, self.end)))
        members = self._member_of.values[entering - self.first]
        changes = [Change(1, entering, self.baskets(entering), members, self.money)]
        self._count_members(members, 1)
        if self._leaving:
            positions, starts, sizes, members = map(np.concatenate, zip(*self._leaving, strict=True))
            self._count_members(members, -1)
            leaving = Baskets(starts - self._lines.first, sizes, self._lines.values)
            changes.insert(0, Change(-1, positions, leaving, members, self.money))
        for change in changes:
            count_items(change.baskets, self.vocabulary.counts, change.step)
            self.size += change.step * change.baskets.total
        self._settled, self._leaving, self._replaced = self.end, [], self._replaced[:0]
        self._forget_dead_front()
        return [change for change in changes if change.baskets.total]

    def reclaim(self, in_use: Int32s) -> None:
        """Free the ids of the items and members that have left the settled window."""
        self.vocabulary.reclaim(in_use)
        self.members.reclaim(in_use[:0])

    def positions(self, start: int, stop: int) -> Int64s:
        """The positions of the baskets that count in a range."""
        start = max(start, self.first)
        rows = slice(start - self.first, max(stop - self.first, 0))
        return start + np.flatnonzero((self._keys.values[rows] != GONE) & (self._member_of.values[rows] != FILTERED))

    def positions_of(self, member: str | None) -> Int64s:
        """Those of one member of a split view, or all."""
        if member is None:
            return self.positions(self.first, self.end)
        if (number := self.members.id_of(member)) is None:
            return self._replaced[:0]
        return self._live(self.first + np.flatnonzero(self._member_of.values == number))

    def positions_among(self, members: Indexes) -> Int64s:
        """Those of any of these members, by their ids."""
        is_wanted = np.zeros(len(self.members.counts) + 1, np.bool_)
        is_wanted[members] = True
        return self._live(self.first + np.flatnonzero(is_wanted.take(self._member_of.values, mode="wrap")))

    def members_at(self, positions: Int64s) -> Int32s:
        return self._member_of.values[positions - self.first]

    def has_member(self, member: str) -> bool:
        return (number := self.members.id_of(member)) is not None and bool(self.members.counts[number])

    def member_names(self) -> list[str]:
        return sorted(self.members.names(np.flatnonzero(self.members.counts)))

    def ages(self, positions: Int64s) -> Int64s:
        """Their times in a time window, and their places in a count window."""
        return self._keys.values[positions - self.first]

    def is_within(self, positions: Int64s, span: Span) -> Mask:
        """Which of these baskets a shorter window of the same unit would hold."""
        return np.asarray(self.ages(positions) > self._cutoff + (self.span.size - span.size))

    def between(self, start: int, stop: int) -> Baskets:
        return self.baskets(self.positions(start, stop))

    def numbers_at(self, places: Int64s) -> Floats:
        return self._numbers.values[places]

    def binned_lines(self) -> tuple[Int64s, Int32s, Floats]:
        """The places, items and numbers of the settled lines that stand for a number."""
        starts, sizes, items = self.between(self.first, self.end)
        places = ranges(starts, sizes)
        places = places[~np.isnan(self._numbers.values[places])]
        return places, items[places], self._numbers.values[places]

    def rewrite(self, places: Int64s, items: Int32s) -> None:
        np.subtract.at(self.item_counts, self._lines.values[places], 1)
        np.add.at(self.item_counts, items, 1)
        self._lines.values[places] = items
        self.changed_members.update(self.member_names())

    def baskets(self, positions: Int64s) -> Baskets:
        rows = positions - self.first
        return Baskets(self._starts.values[rows] - self._lines.first, self._sizes.values[rows], self._lines.values)

    def _key_of(self, mark: Mark) -> int:
        return mark.newest_us if self.span.unit == "time" else mark.places

    def _live(self, positions: Int64s) -> Int64s:
        positions = positions[positions >= self.first]
        return positions.compress(self._keys.values[positions - self.first] != GONE)

    def _taken(self, positions: Int64s) -> Int64s:
        return positions.compress(self._member_of.values[positions - self.first] != FILTERED)

    def _count_members(self, members: Int32s, step: int) -> None:
        if len(self.members.counts):
            totals = np.bincount(members, minlength=len(self.members.counts))
            self.members.counts += step * totals
            self.changed_members.update(self.members.names(np.flatnonzero(totals)))

    def _append(self, enriched: Enriched, keys: Int64s) -> None:
        starts, sizes, members = self._add_lines(enriched)
        first_chunk, end_chunk = self.end // _CHUNK, -(-(self.end + len(keys)) // _CHUNK)
        new_chunks = np.arange(self._lowest_keys.end, end_chunk)
        self._first_lines.extend(starts[np.maximum(new_chunks * _CHUNK - self.end, 0)], len(new_chunks))
        self._lowest_keys.extend(_UNKNOWN, len(new_chunks))
        self._lowest_keys.values[first_chunk - self._lowest_keys.first] = _UNKNOWN
        self._currencies.extend(enriched.currencies, len(keys), self.first, self.end)
        self._add_rows(len(keys), keys, starts, sizes, members)

    def _add_rows(self, total: int, *values: ArrayLike) -> None:
        for column, added in zip((self._keys, self._starts, self._sizes, self._member_of), values, strict=True):
            column.extend(added, total)

    def _add_lines(self, enriched: Enriched) -> tuple[Int64s, Int32s, Indexes]:
        """Return the baskets' starts, sizes and members."""
        block, members, lines = enriched.block, np.zeros(1, np.int32), self._lines
        if enriched.members:
            names, codes = number_distinct(enriched.members, len(block))
            members = self.members.ids([name or "" for name in names])[codes]
        if enriched.numbers is not None:
            self._numbers.extend(enriched.numbers, len(enriched.numbers))
        (starts, sizes, items), first = block.baskets, lines.end
        for name in enriched.money:
            if name not in self._money:
                self._money[name] = SlidingArray(np.int64, lines.first)
                self._money[name].extend(NO_AMOUNT, lines.end - lines.first)
        for name, column in self._money.items():
            column.extend(enriched.money.get(name, NO_AMOUNT), len(items))
        lines.extend(self.vocabulary.ids(block.names).take(items), len(items))
        return first + starts, sizes, np.where(enriched.is_taken, members, FILTERED)

    def _replace(self, edits: Int64s, basket_positions: Int64s, block_position: int) -> None:
        """Point each edited basket at the lines of its last edit."""
        targets, last = np.unique(basket_positions[edits - block_position][::-1], return_index=True)
        live = self._live(targets)
        edits = edits[::-1][last][targets.searchsorted(live)]
        self._replaced = np.concatenate((self._replaced, self._uncount(live)))
        for column in (self._starts.values, self._sizes.values, self._member_of.values):
            column[live - self.first] = column[edits - self.first]
        self._currencies.copy(edits, live)

    def _remove(self, positions: Int64s) -> None:
        self._uncount(positions)
        self._keys.values[positions - self.first] = GONE

    def _uncount(self, positions: Int64s) -> Int64s:
        """Record that the counted ones among these live baskets leave. Return the settled ones, counted or not."""
        counted = positions[positions < self._settled]
        if len(self._replaced):
            counted = counted[~np.isin(counted, self._replaced)]
        if len(leaving := self._taken(counted)):
            columns = self._starts.values, self._sizes.values, self._member_of.values
            self._leaving.append((leaving, *(column[leaving - self.first] for column in columns)))
        return counted

    def _expire(self) -> None:
        due = np.flatnonzero(self._lowest_keys.values <= self._cutoff)
        positions = ((due + self._lowest_keys.first) * _CHUNK)[:, None] + np.arange(_CHUNK)
        keys = self._keys.values.take(positions - self.first, mode="clip")
        keys[(positions < self.first) | (positions >= self.end)] = GONE
        expired = keys <= self._cutoff
        self._remove(positions[expired])
        keys[expired] = GONE
        self._lowest_keys.values[due] = keys.min(axis=1)

    def _forget_dead_front(self) -> None:
        lowest = self._lowest_keys.values
        if len(lowest) < 2 or lowest[0] != GONE:
            return
        alive = lowest != GONE
        alive[-1] = True
        dead = int(alive.argmax())
        for lines in (self._lines, self._numbers, *self._money.values()):
            lines.forget_before(int(self._first_lines.values[dead]))
        chunk = self._lowest_keys.first + dead
        for chunks in (self._lowest_keys, self._first_lines):
            chunks.forget_before(chunk)
        self._forget_rows_before(chunk * _CHUNK)

    def _forget_rows_before(self, position: int) -> None:
        for rows in (self._keys, self._starts, self._sizes, self._member_of, self._currencies):
            rows.forget_before(position)
