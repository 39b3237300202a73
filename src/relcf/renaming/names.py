"""Comparing and abbreviating names, in any language."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from itertools import combinations

from relcf.records import UNSPACED

_WORD = re.compile(rf"(?=\w)[{UNSPACED}]|[^\W{UNSPACED}]+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_ACCENT = re.compile("[\u0300-\u036f]")
# Every worker fills its own caches. Words recur all through a corpus, but a name mostly within its document.
CACHED_WORDS = 1 << 15
CACHED_NAMES = 1 << 13


@lru_cache(CACHED_WORDS)
def words_of(name: str) -> tuple[str, ...]:
    """The runs of letters and digits. In a script without spaces, each character."""
    return tuple(_WORD.findall(unicodedata.normalize("NFKC", name)))


@lru_cache(CACHED_WORDS)
def key(name: str) -> str:
    """A name without its case, spacing, punctuation or leading "the": "the U. S." and "U.S." have one key."""
    return " ".join(words_of(name)).casefold().removeprefix("the ") or name


@lru_cache(CACHED_NAMES)
def folded_words(text: str) -> frozenset[str]:
    """A text's words without their case and accents."""
    folded = unaccented(text).casefold().replace("_", " ")
    return frozenset((_ASCII_WORD if folded.isascii() else _WORD).findall(folded))


def unaccented(text: str) -> str:
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", text))


def contains(name: str, part: str) -> bool:
    return f" {key(part)} " in f" {key(name)} "


@lru_cache(CACHED_WORDS)
def is_acronym(name: str) -> bool:
    letters = "".join(words_of(name))
    return letters.isupper() and 2 <= len(letters) <= 6 and " " not in name.replace(". ", ".")


@lru_cache(CACHED_NAMES)
def is_symbol(name: str) -> bool:
    """Whether it is an acronym or a code, such as "p53" or "Ser311Cys"."""
    return is_acronym(name) or (" " not in name and any(map(str.isdigit, name)))


def initials(name: str) -> str:
    """The first letters of a name's capitalised words or, if it has none, of all its words."""
    words = words_of(name.removeprefix("The ").removeprefix("the "))
    capitalised = [word for word in words if word[0].isupper()]
    return "".join(word[0] for word in capitalised or words).upper()


def abbreviates(acronym: str, name: str) -> bool:
    """Whether the name opens with the acronym's first letter, and has the others in their order."""
    letters = "".join(words_of(acronym)).upper()
    remaining = iter(unaccented(name).upper())
    return letters[:1] == initials(name)[:1] and all(letter in remaining for letter in letters)


def look_alike(names: Collection[str]) -> bool:
    """Whether the names could all be one thing's: each is the initials of the longest, or mostly its words."""
    longest = max(names, key=len)
    full = [words for name in names if len(words := key(name).split()) > 1]
    are_relatives = any(
        a[-1] == b[-1] and not _shortens(a, b) and not _shortens(b, a) for a, b in combinations(full, 2)
    )
    return all(_is_short_for(name, longest) for name in names) and not are_relatives


def _shortens(words: list[str], others: list[str]) -> bool:
    return any(other.startswith(words[0][:3]) for other in others[:-1])


def _is_short_for(name: str, longest: str) -> bool:
    if is_acronym(name):
        return abbreviates(name, longest)
    words = set(key(name).split())
    return len(words & set(key(longest).split())) * 2 > len(words)


@lru_cache(CACHED_WORDS)
def script_of(text: str) -> str:
    """Unicode's name for the script of the last letter, such as "LATIN". It is empty if there is no letter."""
    letters = (
        c for c in reversed(unicodedata.normalize("NFKC", text)) if unicodedata.category(c) in ("Lu", "Ll", "Lo")
    )
    return next((unicodedata.name(letter, "?").split()[0] for letter in letters), "")


def is_caseless(text: str) -> bool:
    return bool(script_of(text)) and text.lower() == text.upper()
