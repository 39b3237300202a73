"""The parts of a person's name, so that each of its forms can be rebuilt from another person's."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from relcf.methods.covered.english.grammar import read_lexicon, word_set
from relcf.methods.covered.names import CACHED_NAMES

Words = tuple[str, ...]

GENDER_OF = {name: gender for gender, names in read_lexicon("given_names").items() for name in names.split()}
_ROYAL_TITLES = word_set("Czar Emperor Empress King Pope Prince Princess Queen Saint St. Sultan Tsar")
_TITLES = _ROYAL_TITLES | word_set(
    "Admiral Archbishop Baron Bishop Captain Cardinal Colonel Count Countess Dame Don Dr Dr. Duchess Duke Earl General "
    "Governor Lady Lord Major Miss Mr Mr. Mrs Mrs. Ms. President Professor Rev. Senator Sheikh Sir The the"
)
_PARTICLES = word_set("Da De Del Di Du La Le Van Von")
_EPITHET = re.compile(r"of|the|[IVX]+")
_SUFFIX = re.compile(rf"{_EPITHET.pattern}|[,(]|[JS]r\.?|'s")


class PersonName(NamedTuple):
    """ "Sir | John Paul | de Vere | Jr." A monarch has no surname, and most other names of one word are surnames."""

    title: Words
    given: Words
    surname: Words
    suffix: Words

    @property
    def is_plain(self) -> bool:
        """Whether it is an ordinary name, whose parts can stand in another."""
        words = self.given + self.surname
        return bool(self.surname) and not self.title and len(words) <= 4 and all(map(_is_plain, words))


@lru_cache(CACHED_NAMES)
def parse(words: Words) -> PersonName:
    start = next((i for i, word in enumerate(words) if word not in _TITLES), len(words) - 1)
    end = next((i for i in range(start + 1, len(words)) if _SUFFIX.fullmatch(words[i])), len(words))
    title, name, suffix = words[:start], words[start:end], words[end:]
    is_royal = not _ROYAL_TITLES.isdisjoint(title) or any(map(_EPITHET.fullmatch, suffix[:1]))
    if len(name) == 1 and (is_royal or name[0] in GENDER_OF):
        return PersonName(title, name, (), suffix)
    split = len(name) - 1
    while split > 1 and (
        name[split - 1].islower() or name[split - 1] in _PARTICLES or "-" in name[split - 1 : split + 1]
    ):  # van Gogh, Lloyd - Webber
        split -= 1
    return PersonName(title, name[:split], name[split:], suffix)


def rebuild(names: Iterable[Words], main: PersonName, given: Words, surname: Words) -> dict[Words, Words]:
    """Each form of the name `main`, with these given names and this surname. Empty `given` keeps the old ones."""
    rebuilt: dict[Words, Words] = {}
    for words in sorted(names, key=len):
        old = parse(words)
        if is_given_name(old, main):
            new = given[:1]
        elif not old.given or (old.given + old.surname == main.surname):
            new = surname
        else:
            first = _given_like(old.given, given) if given else old.given
            if (
                old.title + first + surname + old.suffix in rebuilt.values()
            ):  # "Ann Lee, born Anna Lee" stays two names.
                first += (f"{chr(ord('A') + len(rebuilt) % 20)}.",)
            new = first + surname
        rebuilt[words] = old.title + new + old.suffix
    return rebuilt


def is_given_name(name: PersonName, main: PersonName) -> bool:
    """Whether `name` is no more than a given name of the person who is called `main` in full."""
    words = name.given + name.surname
    # "Gorkas", for "Gorka's", and the "Atsu" of "Christian Atsu Twasam" serve as surnames.
    is_a_surname = words[0].startswith(main.surname) or words[0] in main.given[1:]
    return words != main.surname and (not name.surname or (len(words) == 1 and not is_a_surname))


def _given_like(old: Words, new: Words) -> Words:
    new = new if len(old) > 1 else new[:1]
    return tuple(f"{word[0]}." for word in new) if all(word.endswith(".") for word in old) else new


def _is_plain(word: str) -> bool:
    return word.removesuffix(".").replace("'", "").isalpha() and max(word) < "\u0250"  # The Latin alphabets.
