"""Comparing names, and finding them in a text, in any language."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, combinations

from relcf.methods.covered.edit import WordSpan
from relcf.methods.covered.entity_types import category_of
from relcf.records import UNSPACED, Document

TOKEN = re.compile(rf"(?=\w)[{UNSPACED}]|[^\W{UNSPACED}]+")
# Every worker fills its own caches. Words recur all through a corpus, but a name mostly within its document.
CACHED_WORDS, CACHED_NAMES = 1 << 15, 1 << 13


@lru_cache(CACHED_WORDS)
def tokens(text: str) -> tuple[str, ...]:
    """The runs of letters and digits. In a script without spaces, each character."""
    return tuple(TOKEN.findall(unicodedata.normalize("NFKC", text)))


@lru_cache(CACHED_WORDS)
def key(name: str) -> str:
    """A name without its case, spacing, punctuation or leading "the": "the U. S." and "U.S." have one key."""
    return " ".join(tokens(name)).casefold().removeprefix("the ") or name


@lru_cache(CACHED_NAMES)
def keys(names: tuple[str, ...] | frozenset[str]) -> frozenset[str]:
    return frozenset(map(key, names))


@lru_cache(CACHED_WORDS)
def unaccented(text: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))


def contains(name: str, part: str) -> bool:
    return f" {key(part)} " in f" {key(name)} "


def any_contains(names: tuple[str, ...], parts: tuple[str, ...]) -> bool:
    return any(map("\n".join(_padded(names)).__contains__, _padded(parts)))


@lru_cache(CACHED_NAMES)
def _padded(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple([f" {key(name)} " for name in names])


@lru_cache(CACHED_NAMES)
def is_acronym(name: str) -> bool:
    letters = "".join(tokens(name))
    return letters.isupper() and 2 <= len(letters) <= 6 and " " not in name.replace(". ", ".")


@lru_cache(CACHED_NAMES)
def is_symbol(name: str) -> bool:
    """Whether it is an acronym or a code, such as "p53" or "Ser311Cys"."""
    return is_acronym(name) or (" " not in name and any(map(str.isdigit, name)))


@lru_cache(maxsize=1 << 10)
def is_person(types: frozenset[str]) -> bool:
    return "person" in map(category_of, types)


def look_alike(names: Collection[str], *, person: bool) -> bool:
    """Whether the names could all be one thing's: each is the initials of the longest, or mostly its words."""
    longest = max(names, key=len)
    return all(_shortens(name, longest) for name in names) and not (person and different_people(names))


def different_people(names: Collection[str]) -> bool:
    """Whether two of the names have one surname and different first names."""
    full = [words for name in names if len(words := key(name).split()) > 1]
    return any(
        a[-1] == b[-1] and not _abbreviates(a[0], b) and not _abbreviates(b[0], a) for a, b in combinations(full, 2)
    )


def _abbreviates(first_name: str, words: list[str]) -> bool:
    return any(word.startswith(first_name[:3]) for word in words[:-1])


def _shortens(name: str, longest: str) -> bool:
    if is_acronym(name):
        letters = iter(longest.upper())
        return all(letter in letters for letter in "".join(tokens(name)))
    words = set(key(name).split())
    return len(words & set(key(longest).split())) * 2 > len(words)


class NameFinder:
    """Finds the occurrences of a name in a document, whether or not they are annotated."""

    def __init__(self, document: Document) -> None:
        self._sentences = document.sentences
        self._sentence_starts = [0, *accumulate(len(words) + 1 for words in document.sentences)]
        # A line break counts as a word after each sentence, so that no match crosses two of them.
        self._words: list[str] = []
        for words in document.sentences:
            self._words += (*map(_folded, words), "\n ")
        self._text = " " + "".join(self._words)

    @cached_property
    def _word_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self._words))]

    def find(self, name: str) -> Iterator[WordSpan]:
        """The spans that hold `name`, in any case. An acronym must keep its case: "us" is not "US"."""
        wanted, at = f" {key(name)} ", -1
        while (at := self._text.find(wanted, at + 1)) >= 0:
            first, end = bisect_right(self._word_starts, at) - 1, bisect_right(self._word_starts, at + len(wanted) - 2)
            sentence = bisect_right(self._sentence_starts, first) - 1
            span = WordSpan(sentence, first - self._sentence_starts[sentence], end - self._sentence_starts[sentence])
            token = tokens(self._sentences[sentence][span.start])[self._text.count(" ", self._word_starts[first], at)]
            if not (is_acronym(name) and token.islower()):
                yield span


@lru_cache(CACHED_WORDS)
def _folded(word: str) -> str:
    """The word's tokens in lower case, each followed by a space."""
    return "".join(f"{token.casefold()} " for token in tokens(word))
