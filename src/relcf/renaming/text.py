"""A text as tokens that know their characters, and finding phrases among them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import Generic, NamedTuple, TypeVar

from relcf.records import UNSPACED
from relcf.renaming.names import CACHED_NAMES, CACHED_WORDS, unaccented

T = TypeVar("T")

# Combining marks belong to their word, though they are no letters.
_MARKS = r"\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u200c\u200d"
_LETTERS = rf"[^\W_{UNSPACED}]+"
_TOKEN = re.compile(
    r"[a-z]++(?![^\0-\x7f]|[A-Z\d])|"  # The commonest token, found quickly.
    rf"[A-Z](?:\.[A-Z]\b)+\.?|(?:[OD]['’](?=[A-Z]))?{_LETTERS}(?:[{_MARKS}]+(?:{_LETTERS})?)*|['’][sS]\b"
    r"|\n(?![ \t]*[a-z])"  # A line break counts, unless the sentence plainly goes on.
    r"|[^\s*_`\[\]]"  # Markdown's emphasis and links part no words.
)
_SPELLINGS = {"&": "and", "’": "'", "’s": "'s", "-": "", "‐": "", "–": "", "\n": ""}
_BEFORE_A_SENTENCE = frozenset('.!?:"“#>|•\n')
_ABBREVIATED_TITLES = frozenset(
    {"Dr", "Gen", "Gov", "Mr", "Mrs", "Ms", "Mt", "Prof", "Rep", "Rev", "Sen", "Sens", "Sra", "St"}
)


class Mention(NamedTuple):
    """The characters `start` to `end` of a text, which name an entity of this type."""

    start: int
    end: int
    type: str = ""


class Text:
    """A string and its tokens. No token reaches across one of the `mentions`' edges.

    A span of tokens is a `range`. `folded` has each token without its case and accents, and nothing for a hyphen or a
    line break.
    """

    def __init__(self, string: str, mentions: Iterable[Mention] = (), *, english: bool = True) -> None:
        self.string = string
        self.english = english
        self._cuts = sorted({0, len(string), *chain.from_iterable(mention[:2] for mention in mentions)})
        found = [token for start, end in pairwise(self._cuts) for token in _TOKEN.finditer(string, start, end)]
        self.tokens: list[str] = list(map(re.Match.group, found))
        self.starts = list(map(re.Match.start, found))
        self.ends = list(map(re.Match.end, found))
        self.folded = list(map(fold, self.tokens))

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.tokens)

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for at, token in enumerate(self.tokens):
            positions.setdefault(token, []).append(at)
        return positions

    @cached_property
    def is_cased(self) -> bool:
        return self.string != self.string.lower()

    @cached_property
    def edges(self) -> frozenset[int]:
        """The tokens before which a mention starts or ends."""
        return frozenset(bisect_left(self.starts, cut) for cut in self._cuts)

    def span(self, start: int, end: int) -> range:
        """The tokens that lie within these characters."""
        return range(bisect_left(self.starts, start), bisect_right(self.ends, end))

    def touched(self, start: int, end: int) -> range:
        """The tokens that have any of these characters."""
        return range(bisect_right(self.ends, start), bisect_left(self.starts, end))

    def spelling(self, span: range) -> str:
        return self.string[self.starts[span.start] : self.ends[span.stop - 1]] if span else ""

    def token(self, at: int) -> str:
        """The token at this place, or nothing beyond the text's ends."""
        return self.tokens[at] if 0 <= at < len(self.tokens) else ""

    def following(self, at: int, count: int) -> str:
        """Some tokens from this one on, with a space after each, whatever the text's own spacing."""
        return "".join(f"{token} " for token in self.tokens[max(0, at) : max(0, at + count)])

    def is_glued(self, at: int) -> bool:
        """Whether no space parts this token from the one before."""
        return 0 < at < len(self.tokens) and self.starts[at] == self.ends[at - 1]

    def opens_sentence(self, at: int) -> bool:
        if at > 0 and self.tokens[at - 1] == ".":
            word = self.token(at - 2)
            return word not in _ABBREVIATED_TITLES and not (len(word) == 1 and word.isupper())
        return at <= 0 or self.tokens[at - 1] in _BEFORE_A_SENTENCE

    def word_before(self, at: int) -> str:
        """The token before this one, in lower case if it opens a sentence. A title loses its full stop."""
        if self.token(at - 1) == "." and self.token(at - 2) in _ABBREVIATED_TITLES:
            return self.tokens[at - 2]
        word = self.token(at - 1)
        return word.lower() if word.lower() in ("a", "an", "the", "in") and self.opens_sentence(at - 1) else word

    def sentence(self, at: int) -> range:
        starts = self._sentence_starts
        index = bisect_right(starts, at) - 1
        return range(starts[index], starts[index + 1])

    @cached_property
    def _sentence_starts(self) -> list[int]:
        stops = (at + 1 for at, token in enumerate(self.tokens) if token in ".!?\n。")
        return [0, *filter(self.opens_sentence, stops), len(self.tokens) + 1]


@lru_cache(CACHED_WORDS)
def fold(token: str) -> str:
    if token in _SPELLINGS:
        return _SPELLINGS[token]
    folded = unaccented(token).casefold()
    return folded.replace(".", "") or folded or token


@lru_cache(CACHED_NAMES)
def phrase_key(phrase: str) -> tuple[str, ...]:
    return tuple(filter(None, map(fold, _TOKEN.findall(phrase))))


class Phrases(Generic[T]):
    """A table whose keys are phrases. It finds them whatever their case, accents, spaces and hyphens."""

    def __init__(self) -> None:
        self._values: dict[tuple[str, ...], T] = {}
        self._longest: dict[str, int] = {}

    def __bool__(self) -> bool:
        return bool(self._values)

    def get(self, phrase: str) -> T | None:
        return self._values.get(phrase_key(phrase))

    def add(self, phrase: str, value: T) -> None:
        """The first value for a phrase holds."""
        if words := phrase_key(phrase):
            self._values.setdefault(words, value)
            self._longest[words[0]] = max(len(words), self._longest.get(words[0], 0))

    def starts(self, text: Text, within: range | None = None) -> list[int]:
        """The tokens at which a phrase may start."""
        folded: Sequence[str] = text.folded if within is None else text.folded[within.start : within.stop]
        return [at for at, word in enumerate(folded, within.start if within else 0) if word in self._longest]

    def at(self, text: Text, start: int, edges: Collection[int] = ()) -> Iterator[tuple[range, T]]:
        """The phrases that start at this token, the longest first. None reaches across one of the `edges`."""
        words: tuple[str, ...] = ()
        found = []
        stop = start
        longest = self._longest.get(text.folded[start], 0)
        while len(words) < longest and stop < len(text.tokens) and (stop == start or stop not in edges):
            if word := text.folded[stop]:
                words += (word,)
                if words in self._values:
                    found.append((range(start, stop + 1), self._values[words]))
            elif text.tokens[stop] == text.token(stop + 1):  # A blank line, or a dash.
                break
            stop += 1
        return reversed(found)

    def find(self, text: Text, within: range | None = None) -> Iterator[tuple[range, T]]:
        """The longest phrases, from left to right."""
        done = 0
        for start in self.starts(text, within):
            fitting = (match for match in self.at(text, start) if within is None or match[0].stop <= within.stop)
            if start >= done and (match := next(fitting, None)):
                done = match[0].stop
                yield match
