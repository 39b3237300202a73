"""Mentions in raw text, and the unit that their offsets count: characters, or what a browser or another tool counts."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate
from typing import NamedTuple
from unicodedata import combining

from relcf._support.text import plain_key
from relcf.errors import RelcfError, quoted, suggest
from relcf.formats import tokens
from relcf.formats.corpus import Context
from relcf.records import InvalidRecord

_CHARACTERS = "characters"
_UTF16 = "UTF-16 units"
_UNITS = {"characters": _CHARACTERS, "utf-16": _UTF16, "utf-8": "UTF-8 bytes"}
# Each way of counting, as the offset of the first character and the width of any character.
_COUNTINGS: dict[str, tuple[int, Callable[[str], int]]] = {
    _CHARACTERS: (0, len),
    _UTF16: (0, lambda character: 1 + (character > "\uffff")),
    "characters, with CRLF as one": (0, lambda character: character != "\r"),
    "UTF-16 units, with CRLF as one": (0, lambda character: (character != "\r") + (character > "\uffff")),
    "a line end as two characters": (0, lambda character: 1 + (character == "\n")),
    # Accents, and the vowels and final consonants of Hangul, are characters of their own in decomposed text.
    "composed characters": (0, lambda character: not (combining(character) or "\u1160" <= character <= "\u11ff")),
    "a byte-order mark too": (1, len),
    "UTF-8 bytes": (0, lambda character: len(character.encode())),
}


class TextMention(NamedTuple):
    """The characters `start` to `end`, which mention `entity`.

    For messages, `place` is where its file has it, and `written` has the file's own offsets if they differ.
    """

    entity: Hashable
    start: int
    end: int
    type: str = ""
    name: str = ""
    place: str = ""
    written: tuple[int, ...] = ()

    @property
    def offsets(self) -> list[int]:
        return list(self.written or (self.start, self.end))

    def moved(self, start: int, end: int) -> "TextMention":
        if (start, end) == (self.start, self.end):
            return self
        return self._replace(start=start, end=end, written=tuple(self.offsets))


class UnknownUnit(Exception):
    """A record's offsets mark one thing as characters and another as UTF-16 units, and both are plausible."""


def unit_named(name: str) -> str:
    for choice, unit in _UNITS.items():
        if plain_key(choice) == plain_key(name):
            return unit
    raise RelcfError(f"--offsets {quoted(name)} is not a unit. {suggest(name, _UNITS)}")


def in_characters(text: str, mentions: Sequence[TextMention], context: Context) -> list[TextMention]:
    """The mentions, by the first way of counting that fits them all, or else the most.

    A mention fits where it finds its name. Without a name it fits where it cuts no word, which is weaker evidence. So
    only the commonest ways are tried, and a tie is for the rest of the file or for the user to settle.
    """
    context.require_within(characters=len(text), mentions=len(mentions))
    named = any(mention.name for mention in mentions)
    unit = context.offsets or context.shown_offsets
    countings = [c for c in _COUNTINGS if named or c.startswith(context.offsets or (_CHARACTERS, _UTF16))]
    readings: dict[str, list[TextMention]] = {}

    def fit(counting: str) -> int:
        readings[counting] = recounted(text, mentions, counting)
        return sum(_fits(text, mention) for mention in readings[counting])

    countings.sort(key=lambda counting: not counting.startswith(unit or _CHARACTERS))
    counting = next((one for one in countings if fit(one) == len(mentions)), None) or max(countings, key=fit)
    if not unit and counting.startswith((_CHARACTERS, _UTF16)) and max(text, default="") > "\uffff":
        ours, theirs = (_CHARACTERS, _UTF16) if counting.startswith(_CHARACTERS) else (_UTF16, _CHARACTERS)
        if fit(other := counting.replace(ours, theirs)) < fit(counting) == len(mentions):
            context.shown_offsets = ours
        elif not named and fit(other) == fit(counting):
            _require_same_spans(text, mentions, readings[counting], readings[other])
    if readings[counting] != list(mentions) and counting != context.offsets:
        context.warn("offsets recounted", f"its offsets were taken to count {counting}")
    # Some releases of Label Studio let a span run past the end of the text. Its name shows that nothing is missing.
    return [m._replace(end=min(m.end, len(text))) if m.name else m for m in readings[counting]]


def _require_same_spans(text: str, *readings: Sequence[TextMention]) -> None:
    for written, *read in zip(*readings, strict=True):
        if read[0][:3] != read[1][:3]:
            one, other = (quoted(text[mention.start : mention.end]) for mention in read)
            raise UnknownUnit(
                f"the unit of the offsets is ambiguous. {written.offsets} is {one} in characters, and "
                f"{other} in the UTF-16 units that a browser counts. Give --offsets 'characters' or 'utf-16'."
            )


def recounted(text: str, mentions: Sequence[TextMention], counting: str) -> list[TextMention]:
    """An offset that is negative, or that falls inside a character, becomes -1."""
    if counting == _CHARACTERS:
        return list(mentions)
    first, width = _COUNTINGS[counting]
    offsets = list(accumulate(map(width, text), initial=first))

    def at(offset: int) -> int:
        """A character without width goes with the one before it, except that CR goes with its LF."""
        if offset > offsets[-1]:
            return len(text) + offset - offsets[-1]
        index = bisect_right(offsets, offset) - 1
        if offsets[index] != offset and text[index : index + 1] != "\n":
            return -1
        return index - (text[index - 1 : index + 1] == "\r\n" and not width("\r"))

    return [mention.moved(at(mention.start), at(mention.end)) for mention in mentions]


def _fits(text: str, mention: TextMention) -> bool:
    if not 0 <= mention.start < mention.end <= len(text):
        return False
    found = text[mention.start : mention.end]
    if mention.name:
        return tokens.is_same_name(mention.name, found)
    return found == found.strip() and not tokens.cuts_a_word(text, mention.start, mention.end)


def require_name(text: str, mention: TextMention, context: Context) -> None:
    """Refuse a span that holds anything but the mention's name. Where there is none, warn if it cuts a word."""
    _, start, end, _, name, place, _ = mention
    if name and not tokens.is_same_name(name, text[start:end]):
        problem = f"the name is {quoted(name)}, but the span holds {quoted(text[start:end])} at {mention.offsets}"
        raise InvalidRecord(place, f"{problem}. Offsets count characters from 0, and the end is exclusive")
    if not 0 <= start < end <= len(text):
        raise InvalidRecord(place, f"{mention.offsets} is empty or out of range: the text has {len(text)} characters")
    span = tokens.trimmed(text, start, end, place)
    if not name:
        tokens.compare_name("", text, span, place, context)
