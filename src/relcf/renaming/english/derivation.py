"""Words that are made from a name, or spell it another way, and so would give it away."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

from relcf.renaming.english import gazetteer, lexicon
from relcf.renaming.name_lists import is_given_name
from relcf.renaming.names import CACHED_WORDS, is_caseless
from relcf.renaming.text import fold

T = TypeVar("T")

_ENDINGS = re.compile(r"(?P<creed>is(m|ts?))|(?P<adjective>i?an|i|n|ese|er|ite|ish|ine|ic)(?P<plural>s?)|(wo)?m[ae]n")
_SAME_SPELLING = 0.87


class Derivation(NamedTuple):
    """How to make the like of a word from a new name: put that into the `inflection`, and add the `ending`."""

    inflection: str
    ending: str = ""


class Bases(Generic[T]):
    """Names of one word, each with a value, and the search for the one that another word is made from."""

    def __init__(self) -> None:
        self._by_start: dict[str, dict[str, T]] = {}

    def add(self, name: str, value: T) -> None:
        if len(base := fold(name)) > 3 and base.isalpha() and not is_caseless(name):
            self._by_start.setdefault(base[:3], {}).setdefault(base, value)

    def of(self, word: str) -> tuple[T, Derivation] | None:
        """ "Mudlarks" is made from "Mudlark", "Milanese" from "Milan", and "haleakalensis" from "Haleakala"."""
        folded = fold(word)
        if not (bases := self._by_start.get(folded[:3])) or not word.isalpha():
            return None
        if lexicon.is_ordinary(word) or gazetteer.entry(word) or is_given_name(word):
            return None
        found = (
            (value, _derivation(folded, base, is_lower=word.islower()))
            for base, value in bases.items()
            if base != folded
        )
        return next(((value, derivation) for value, derivation in found if derivation), None)

    def derived_among(self, words: Iterable[str]) -> list[str]:
        """Those of the words that are made from one of the names, and are not one themselves."""
        starts = self._by_start
        return sorted(
            word for word in words if fold(word) not in starts.get(fold(word)[:3], (fold(word),)) and self.of(word)
        )


@lru_cache(CACHED_WORDS)
def is_rare(word: str) -> bool:
    """Whether a word alone gives a name away. Given names recur by chance, and a known place may be meant itself."""
    if not (word.istitle() and word.isalpha()) or len(word) < 2 or word.lower() in lexicon.RANKS | lexicon.PARTICLES:
        return False
    return not (lexicon.is_ordinary(word) or is_given_name(word) or gazetteer.entry(word) or word in ("Jr", "Sr"))


def respells(word: str, name: str, least: float = _SAME_SPELLING) -> bool:
    """Whether the two are one name in two spellings, as "Seyhoon" and "Seyhoun" are."""
    ours, theirs = fold(word), fold(name)
    is_close = ours[:2] == theirs[:2] and abs(len(ours) - len(theirs)) < 3 and len(ours) > 3
    return is_close and SequenceMatcher(None, ours, theirs).ratio() >= least


def _derivation(word: str, base: str, *, is_lower: bool) -> Derivation | None:
    root = base.rstrip("aeoy")
    if is_lower:  # The vocabulary lacks many a common word, so only a long root counts.
        is_made = len(root) > 6 and word.startswith(root) and len(word) > len(base)
        return Derivation("stem", word.removeprefix(root)) if is_made else None
    if word in (f"{base}s", f"{base}es"):
        return Derivation("plural")
    for start in (base, root):
        if len(start) > 3 and word.startswith(start) and (ending := _ENDINGS.fullmatch(word, len(start))):
            if ending["adjective"]:
                return Derivation("citizens" if ending["plural"] else "adjective")
            return Derivation("stem" if ending["creed"] else "name", ending[0])
    if len(base) > 4 and word.startswith(base) and len(word) > len(base) + 3:  # "Leicestershire"
        return Derivation("name", word.removeprefix(base))
    return Derivation("variant") if respells(word, base) else None
