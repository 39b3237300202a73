"""Finding known phrases in a text, whatever their accents, and the spacing and punctuation between their words."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from relcf.methods.covered.invented.coining import NameRequest
from relcf.methods.covered.names import TOKEN, unaccented


class Part(NamedTuple):
    """A phrase of a name, and what becomes of it.

    `template` is filled from the word that is coined for `request`, so parts with one request change together:
    "{0.name}" for "France" and "{0.adjective}" for "French". An acronym has its `expansion` instead. A part with
    neither stays as it is, and shields the shorter parts inside it.
    """

    phrase: str
    request: NameRequest | None = None
    template: str = "{0.name}"
    expansion: str = ""

    @property
    def changes(self) -> bool:
        return bool(self.request or self.expansion)


class Match(NamedTuple):
    """A part at the characters `start` to `end` of a text."""

    start: int
    end: int
    part: Part


class Phrases:
    """The parts of one document's names."""

    def __init__(self) -> None:
        self._parts: dict[tuple[str, ...], Part] = {}
        self._lengths: dict[str, set[int]] = {}

    def __iter__(self) -> Iterator[Part]:
        return iter(list(self._parts.values()))

    def get(self, phrase: str) -> Part | None:
        return self._parts.get(_key(phrase))

    def add(self, part: Part) -> None:
        """The first part for a phrase holds."""
        if words := _key(part.phrase):
            self._parts.setdefault(words, part)
            self._lengths.setdefault(words[0], set()).add(len(words))

    def update(self, parts: Iterable[Part]) -> None:
        for part in parts:
            self.add(part)

    def remove(self, part: Part) -> None:
        del self._parts[_key(part.phrase)]

    def find(self, text: str, cuts: Sequence[int] = ()) -> Iterator[Match]:
        """The longest parts, from left to right, in any letter case. None reaches across one of the sorted `cuts`."""
        if self._lengths.keys().isdisjoint(words := _key(text)):
            return
        found, done = list(TOKEN.finditer(text)), 0
        for at in [at for at, word in enumerate(words) if word in self._lengths]:
            for length in sorted(self._lengths[words[at]], reverse=True) if at >= done else ():
                part = self._parts.get(words[at : at + length]) if at + length <= len(words) else None
                start, end = found[at].start(), found[min(at + length, len(found)) - 1].end()
                if part and bisect_right(cuts, start) == bisect_left(cuts, end):
                    while end < len(text) and unicodedata.category(text[end]).startswith("M"):
                        end += 1  # A vowel sign belongs to its word, though it is no letter.
                    yield Match(start, end, part)
                    done = at + length
                    break


def capitals_of(name: str) -> str:
    """The first letters of a name's capitalised words."""
    return "".join(word[0] for word in TOKEN.findall(name.removeprefix("The ")) if word[0].isupper())


@lru_cache(maxsize=1 << 12)
def _key(text: str) -> tuple[str, ...]:
    return tuple(unaccented(word).casefold() for word in TOKEN.findall(text))
