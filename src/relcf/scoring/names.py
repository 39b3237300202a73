"""Which entity a name means, as a reader would take it: in another case, or as a surname or an acronym."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from relcf.records import UNSPACED, Document, Record
from relcf.renaming.entity_types import category_of

Words = tuple[str, ...]

_TYPOGRAPHY = str.maketrans("‘’“”‐–—", "''\"\"---")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+[+#]*")
_POSSESSIVE = re.compile(r"'s\b")
_ARTICLES = frozenset(["the", "a", "an"])
_TITLES = frozenset(["mr", "mrs", "ms", "miss", "dr", "prof", "professor", "sir", "dame", "president"])
_LEGAL_FORMS = frozenset(["inc", "corp", "corporation", "ltd", "llc", "plc", "gmbh", "co"])
FUNCTION_WORDS = _ARTICLES | {"of", "and", "for", "in", "on", "at", "to", "by", "with", "from", "de"}


class Named(NamedTuple):
    """An entity's names in a text."""

    names: Sequence[str]
    is_person: bool = False


class Names:
    """The entities of one text. They are found by their positions, and `order` settles which comes first."""

    def __init__(self, entities: Sequence[Named], order: Iterable[int] | None = None) -> None:
        self.entities = entities
        self._exact = defaultdict[str, list[int]](list)
        self._by_words = defaultdict[Words, list[int]](list)
        self._short = defaultdict[Words, set[int]](set)
        for e in range(len(entities)) if order is None else order:
            names, is_person = entities[e]
            for name in set(map(plain, names)):
                self._exact[name].append(e)
            for words in set(map(_bare, names)) - {()}:
                self._by_words[words].append(e)
                for short in _short_forms(words, is_person):
                    self._short[short].add(e)
        self._longest = max(map(len, self._by_words), default=0)

    @classmethod
    def of(cls, record: Record, order: Iterable[int] | None = None) -> Self:
        if isinstance(record, Document):
            entities = [([mention.name for mention in entity], entity[0].type) for entity in record.entities]
        else:
            entities = [([record.name(span)], span.type) for span in (record.head, record.tail)]
        named = [Named(list(dict.fromkeys(names)), category_of(kind) == "person") for names, kind in entities]
        return cls(named, order)

    def find(self, name: str) -> list[int]:
        """The entities that bear this name, or else the only one that it may be short for."""
        words = _bare(name)
        if found := self._exact.get(plain(name)) or self._by_words.get(words):
            return found
        if name.isupper() and len(letters := "".join(words)) > 1 and self._short.get(("", letters)):
            return _only(self._short["", letters])
        if words and words[0] in _TITLES:
            words = words[1:]
        elif words and words[-1] in _LEGAL_FORMS:
            words = words[:-1]
        return _only({*self._by_words.get(words, ()), *self._short.get(words, ())})

    def within(self, phrase: str) -> Iterator[tuple[Words, Collection[int]]]:
        """The names that stand in a longer phrase, each with its bearers."""
        words = words_of(phrase)
        for start in range(len(words)):
            for end in range(start + 1, min(start + self._longest, len(words)) + 1):
                if found := self._by_words.get(words[start:end]) or self._short.get(words[start:end]):
                    yield words[start:end], found


def _only(entities: set[int]) -> list[int]:
    return list(entities) if len(entities) == 1 else []


def _short_forms(words: Words, is_person: bool) -> Iterator[Words]:
    """An acronym comes after an empty word, so that no ordinary word is taken for it."""
    if len(words) < 2:
        return
    if is_person:
        yield from (words[-1:], words[1:], (words[0], words[-1]), (words[0][0], words[-1]))
    elif words[-1] in _LEGAL_FORMS:
        yield words[:-1]
    else:
        yield "", "".join(word[0] for word in words)
        yield "", "".join(word[0] for word in words if word not in FUNCTION_WORDS)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).casefold()


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A name without its case, spacing and typography."""
    return "".join(_folded(name).split())


def words_of(text: str) -> Words:
    return tuple(_WORD.findall(_POSSESSIVE.sub("", _folded(text))))


@lru_cache(maxsize=4096)
def _bare(name: str) -> Words:
    words = words_of(name)
    return words[1:] if len(words) > 1 and name.split()[0].casefold() in _ARTICLES else words
