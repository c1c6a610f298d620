"""Synthetic baskets in the IBM Quest model (Agrawal and Srikant, 1994)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streamarm.errors import InputError

BASKETS_AT_ONCE = 1000
CORRELATION = 0.5


@dataclass(frozen=True)
class Quest:
    """`drift` is how many times over the patterns are replaced, from the first basket to the last."""

    basket_size: float = 10
    pattern_size: float = 4
    baskets: int = 100_000
    items: int = 1000
    patterns: int = 2000
    drift: float = 0
    seed: int = 0

    @classmethod
    def named(cls, name: str, *, drift: float = 0, seed: int = 0) -> Quest:
        """`T10I4D100K`, optionally with `N` items and `L` patterns."""
        count = r"(\d{1,9}[KM]?)"
        match = re.fullmatch(rf"T(\d{{1,3}})\.?I(\d\d?)\.?D{count}(?:\.?N{count})?(?:\.?L{count})?", name.upper())
        numbers = (
            [int(text.replace("K", "000").replace("M", "000000")) for text in match.groups() if text] if match else []
        )
        if not match or not all(numbers):
            raise InputError(f"a workload reads like T10I4D100K or T20I6D1MN50KL4K, not {name!r}")
        fields = [key for key, text in zip(cls.__dataclass_fields__, match.groups(), strict=False) if text]
        quest = cls(**dict(zip(fields, numbers, strict=True)), drift=drift, seed=seed)
        if quest.patterns > 1_000_000 or quest.items < quest.basket_size:
            raise InputError("a workload has at most 1M patterns, and more items than a basket holds")
        return quest

    def generate(self) -> Iterator[list[int]]:
        random = np.random.default_rng(self.seed)
        patterns: list[list[int]] = []
        for _ in range(self.patterns):
            patterns.append(self._pattern(random, patterns[-1] if patterns else []))
        weights = random.exponential(size=self.patterns).cumsum()
        corruption = random.normal(0.5, 0.1**0.5, self.patterns).clip(0, 0.95)

        def picks() -> Iterator[list[int]]:
            while True:
                chosen = weights.searchsorted(random.random(BASKETS_AT_ONCE) * weights[-1])
                drops = random.geometric(1 - corruption[chosen]) - 1
                for number, dropped, turn in zip(
                    chosen.tolist(), drops.tolist(), random.random(len(chosen)).tolist(), strict=True
                ):
                    pattern = patterns[number]
                    start = int(turn * len(pattern))
                    yield (pattern[start:] + pattern[:start])[dropped:]

        supply, held_over, replaced = picks(), list[int](), 0
        for first in range(0, self.baskets, BASKETS_AT_ONCE):
            while replaced < self.drift * self.patterns * first / self.baskets:
                patterns[replaced % self.patterns] = self._pattern(random, patterns[(replaced - 1) % self.patterns])
                replaced += 1
            total = min(BASKETS_AT_ONCE, self.baskets - first)
            sizes = 1 + random.poisson(self.basket_size - 1, total)
            for size, overfills in zip(sizes.tolist(), (random.random(total) < 0.5).tolist(), strict=True):
                basket, held_over, room = set(held_over), [], size - len(held_over)
                while room > 0:
                    pick = next(supply)
                    if len(pick) > room and basket and not overfills:
                        held_over = pick
                        break
                    basket.update(pick)
                    room -= len(pick)
                yield sorted(basket)

    def _pattern(self, random: np.random.Generator, previous: list[int]) -> list[int]:
        size = 1 + int(random.poisson(self.pattern_size - 1))
        shared = random.permutation(previous)[: round(min(random.exponential(CORRELATION), 1) * size)].tolist()
        return list(dict.fromkeys([*map(int, shared), *random.integers(self.items, size=size - len(shared)).tolist()]))
