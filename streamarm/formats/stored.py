"""What goes into each stored value. Names here are part of the stored format."""

from dataclasses import fields
from typing import Any

import numpy as np

from streamarm.formats.packing import pack, unpack
from streamarm.mining.pairs import PairTable
from streamarm.mining.trie import Trie, build
from streamarm.rules.names import names_from
from streamarm.stream.block import Block
from streamarm.stream.engine import Checkpoint
from streamarm.stream.lattice import Candidates
from streamarm.stream.ledger import Mark, Origin


def pack_block(block: Block) -> bytes:
    columns = {field.name: getattr(block, field.name) for field in fields(block)}
    if not block.quantities.strides[0] or (block.quantities == 1).all():
        del columns["quantities"]
    return pack(columns)


def unpack_block(data: bytes) -> Block:
    return Block.of(**unpack(data))


def pack_origin(origin: Origin) -> bytes:
    return pack({"mark": origin.mark._asdict(), "total": len(origin.repeats), "repeats": np.packbits(origin.repeats)})


def unpack_origin(data: bytes) -> Origin:
    stored = unpack(data)
    return Origin(Mark(**stored["mark"]), np.unpackbits(stored["repeats"], count=stored["total"]).view(np.bool_))


def edges_of(trie: Trie) -> dict[str, Any]:
    return {"parent": trie.parent, "item": trie.item}


def trie_of(edges: dict[str, Any]) -> Trie:
    return build(edges["parent"], edges["item"])[0]


def pack_checkpoint(checkpoint: Checkpoint) -> bytes:
    candidates = checkpoint.candidates
    flat = vars(candidates) | {"trie": edges_of(candidates.trie), "pairs": vars(candidates.pairs)}
    return pack(vars(checkpoint) | {"candidates": flat})


def unpack_checkpoint(data: bytes) -> Checkpoint:
    stored = unpack(data)
    flat = stored["candidates"]
    candidates = Candidates(**flat | {"trie": trie_of(flat["trie"]), "pairs": PairTable(**flat["pairs"])})
    return Checkpoint(**stored | {"candidates": candidates, "names": names_from(stored["names"])})
