"""English names of well-known places, with their demonyms. Corpora list "France" and "French" as two entities."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from relcf.renaming.english.lexicon import WORDS, read_table
from relcf.renaming.names import CACHED_NAMES, is_acronym
from relcf.renaming.text import Phrases, Text, phrase_key

# Places of these kinds are only ever replaced by their like.
LARGE_KINDS = frozenset({"constituent country", "continent", "country", "former country"})

_FORMAL_NAME = re.compile(r"\b(City|Commonwealth|Kingdom|Province|State) of |\b(Empire|Republic)\b|^[A-Z.]+$")
# Places that are parts or earlier forms of one another. If one changed, the other's name would contradict it.
_RELATIVES = (
    ("United Kingdom", "England", "Scotland", "Wales", "Northern Ireland"),
    ("Germany", "East Germany", "West Germany", "Prussia"),
    ("Russia", "Soviet Union"),
    ("Roman Empire", "Rome"),
    ("Iran", "Persia"),
    ("Turkey", "Ottoman Empire"),
    ("Czechoslovakia", "Czech Republic", "Slovakia"),
)
_CITIZENS = dict(pair.strip().split("/") for pair in WORDS["citizens"].split(";"))


@dataclass(frozen=True, eq=False)
class Toponym:
    """The usual name comes first. `with_the` has the names that take the article."""

    kind: str
    names: tuple[str, ...]
    demonyms: tuple[str, ...]
    with_the: frozenset[str]
    names_a_language: bool

    @cached_property
    def citizen(self) -> str | None:
        """The noun for one of its people: "German" and "Dane", but not "French"."""
        nouns = (demonym for demonym in self.demonyms if demonym.endswith(("an", "i", "ek", "o", "ite", "on")))
        return _CITIZENS.get(self.names[0]) or next(nouns, None)

    @cached_property
    def forms(self) -> dict[str, str]:
        """Each word for the place or its people, and its inflection."""
        forms = dict.fromkeys(self.names, "name") | dict.fromkeys(self.demonyms, "adjective")
        if self.citizen:
            forms = {self.citizen: "citizen", f"{self.citizen}s": "citizens"} | forms
        for demonym in (demonym for demonym in self.demonyms if demonym.endswith(("ch", "sh"))):
            forms |= {f"{demonym}man": "citizen", f"{demonym}woman": "citizen", f"{demonym}men": "citizens"}
        return forms

    @cached_property
    def relatives(self) -> list["Toponym"]:
        group = next((group for group in _RELATIVES if self.names[0] in group), ())
        return [place for name in group if (place := look_up(name)) and place is not self]


@lru_cache(CACHED_NAMES)
def entry(name: str) -> tuple[Toponym, str] | None:
    """The place that a name or a demonym stands for, and the gazetteer's spelling of it."""
    found = _places().get(name.removeprefix("the ").removeprefix("The "))
    return found if found and _has_its_case(name, found[1]) else None


def look_up(name: str) -> Toponym | None:
    found = entry(name)
    return found[0] if found and found[0].kind != "fixed" else None


def inflection_of(name: str) -> str | None:
    """Gives "name" for "France", "adjective" for "French", and None for what the gazetteer lacks."""
    found = entry(name)
    return found[0].forms[found[1]] if found else None


def place_of(names: Iterable[str]) -> Toponym | None:
    """The place that all these names stand for. "Montreal" beside "Montreal Expos" is not the city."""
    known = {name: look_up(name) for name in names}
    places = set(filter(None, known.values()))
    others = (name for name, place in known.items() if not place)
    return places.pop() if len(places) == 1 and all(map(_FORMAL_NAME.search, others)) else None


def find(text: Text, within: range | None = None) -> Iterator[tuple[range, Toponym, str]]:
    """Each well-known place and fixed phrase in a text, with the gazetteer's spelling."""
    for span, (place, spelling) in _places().find(text, within) if text.english else ():
        if _has_its_case(text.spelling(span), spelling):
            yield span, place, spelling


@lru_cache(CACHED_NAMES)
def occurs_in(name: str) -> bool:
    return any(find(Text(name)))


def _has_its_case(found: str, spelling: str) -> bool:
    """ "us" is not "US", nor is "turkey" a country."""
    found = found.removeprefix("the ").removeprefix("The ")
    return found.isupper() if is_acronym(spelling) else found[:1].isupper() and len(phrase_key(found)[0]) > 1


@cache
def _places() -> Phrases[tuple[Toponym, str]]:
    places = Phrases[tuple[Toponym, str]]()
    for kind, entries in read_table("gazetteer").items():
        for place in (_parse(kind, line) for line in entries.replace("\n", " ").split(";")):
            for spelling in place.forms:
                places.add(spelling, (place, spelling))
    return places


def _parse(kind: str, line: str) -> Toponym:
    names, _, demonyms = (
        [name.strip() for name in part.split(",") if name.strip()] for part in line.replace("*", "").partition("/")
    )
    return Toponym(
        kind,
        names=tuple(name.removeprefix("the ") for name in names),
        demonyms=tuple(demonyms),
        with_the=frozenset(name.removeprefix("the ") for name in names if name.startswith("the ")),
        names_a_language="*" in line,
    )
