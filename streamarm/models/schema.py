"""The models' values, as they are stored. An `Any` is an array."""

from typing import Any

import msgspec
import numpy as np

from streamarm.mining.lattice.candidates import FREE, MAX_SPARSE_PAIRS, Candidates
from streamarm.mining.pairs import PairTable
from streamarm.mining.trie import build
from streamarm.rules.names import Tag
from streamarm.store.packing import pack, unpack
from streamarm.views.vocabulary import Vocabulary


class Checkpoint(msgspec.Struct):
    """Each model's state at one position. `window` tells which baskets that was."""

    position: int
    window: str
    models: dict[str, bytes]


class StoredTrie(msgspec.Struct):
    """A name is a product's, or the three texts of a tag."""

    parent: Any
    item: Any
    counts: Any
    names: list[str | Tag]


class StoredPairs(msgspec.Struct):
    dense: Any
    sparse_keys: Any
    sparse: Any
    sparse_used: int
    unmarked_bound: int


class StoredCandidates(StoredTrie):
    """`names` are those of the ranks that are not free."""

    promoted: Any
    suspected: Any
    is_free: Any
    pairs: StoredPairs
    counted_from: int
    max_length: int


def pack_candidates(candidates: Candidates, vocabulary: Vocabulary) -> bytes:
    trie, is_free = candidates.trie, candidates.item_of == FREE
    counted = trie.parent, trie.item, candidates.counts, vocabulary.names(candidates.item_of[~is_free])
    pairs = StoredPairs(*(getattr(candidates.pairs, name) for name in StoredPairs.__struct_fields__))
    states = candidates.promoted, candidates.suspected, is_free
    return pack(StoredCandidates(*counted, *states, pairs, candidates.counted_from, candidates.max_length))


def unpack_candidates(data: bytes, vocabulary: Vocabulary) -> Candidates:
    stored = unpack(data, StoredCandidates)
    trie, item_of = build(stored.parent, stored.item)[0], np.full(len(stored.is_free), FREE, np.int32)
    item_of[~stored.is_free] = vocabulary.ids(stored.names)
    pairs = PairTable(MAX_SPARSE_PAIRS, **msgspec.structs.asdict(stored.pairs))
    states = stored.promoted, stored.suspected, item_of
    return Candidates(trie, stored.counts, *states, pairs, stored.counted_from, stored.max_length)
