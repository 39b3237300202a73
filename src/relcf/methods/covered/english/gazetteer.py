"""English names of well-known places, with their demonyms. Corpora list "France" and "French" as two entities."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import chain

from relcf.methods.covered.english.grammar import read_lexicon
from relcf.methods.covered.names import CACHED_NAMES, key

_FORMAL_NAME = re.compile(r"\b(City|Commonwealth|Kingdom|Province|State) of |\b(Empire|Republic)\b|^[A-Z.]+$")
# Places that are parts or earlier forms of one another. If one changed, the other's name would contradict it.
_RELATIVES = (
    ("United Kingdom", "England", "Scotland", "Wales", "Northern Ireland"),
    ("Germany", "East Germany", "West Germany", "Prussia"),
    ("Russia", "Soviet Union"),
    ("Iran", "Persia"),
    ("Turkey", "Ottoman Empire"),
    ("Czechoslovakia", "Czech Republic", "Slovakia"),
)


@dataclass(frozen=True, eq=False)
class Toponym:
    """The usual name comes first. `with_the` has the keys of the names that take the article."""

    kind: str
    names: tuple[str, ...]
    demonyms: tuple[str, ...]
    with_the: frozenset[str]
    names_a_language: bool

    @cached_property
    def plurals(self) -> tuple[str, ...]:
        return tuple(f"{demonym}s" for demonym in self.demonyms if demonym.endswith(("an", "i", "ek")))

    @cached_property
    def forms(self) -> tuple[str, ...]:
        return self.names + self.demonyms + self.plurals

    def form_of(self, name: str) -> str:
        """One of "demonym", "plural" or "name"."""
        return self._forms_by_key.get(key(name), "name")

    @cached_property
    def _forms_by_key(self) -> dict[str, str]:
        return dict.fromkeys(map(key, self.plurals), "plural") | dict.fromkeys(map(key, self.demonyms), "demonym")

    def spellings(self, form: str) -> tuple[str, ...]:
        return {"name": self.names, "demonym": self.demonyms, "plural": self.plurals}[form]


def relatives(place: Toponym) -> list[Toponym]:
    """The places whose names would contradict a swap of this one. England can become Wales and stay British."""
    group = next((group for group in _RELATIVES if place.names[0] in group), ())
    return [] if place.kind == "constituent country" else [_by_key()[key(n)] for n in group if n != place.names[0]]


def look_up(names: Iterable[str]) -> Toponym | None:
    """The place that all these names stand for. "Montreal" beside "Montreal Expos" is not the city."""
    return _look_up(tuple(names))


@lru_cache(CACHED_NAMES)
def _look_up(names: tuple[str, ...]) -> Toponym | None:
    known = {name: None if name.islower() else _by_key().get(key(name)) for name in names}
    places = {place for place in known.values() if place}
    others = (name for name, place in known.items() if not place)
    return places.pop() if len(places) == 1 and all(map(_FORMAL_NAME.search, others)) else None


@lru_cache(CACHED_NAMES)
def occurs_in(name: str) -> bool:
    """Whether a known place or demonym is a part of this name."""
    return any(_places_in(name))


def holds_a_country(name: str) -> bool:
    """Whether the name is, or holds, a place that has a word for its people."""
    return any(place.demonyms for place in chain(filter(None, [look_up([name])]), _places_in(name)))


def _places_in(name: str) -> Iterator[Toponym]:
    words = key(name).split()
    runs = (" ".join(words[i : i + length]) for length in (1, 2, 3) for i in range(len(words)))
    return (_by_key()[run] for run in runs if run in _by_key() and run != "us")


def named_in(words: tuple[str, ...]) -> list[int]:
    """The positions of the words that name a known place, as "Los Angeles" does in "Los Angeles Lakers"."""
    runs = (range(start, start + n) for n in (1, 2, 3) for start in range(len(words) - n + 1))
    names = ((run, " ".join(words[run.start : run.stop])) for run in runs if words[run.start] != "Us")
    return [i for run, name in names if (place := look_up([name])) and place.form_of(name) == "name" for i in run]


@cache
def _by_key() -> dict[str, Toponym]:
    table = read_lexicon("gazetteer")
    places = [_parse(kind, entry) for kind, text in table.items() for entry in text.replace("\n", " ").split(";")]
    return {key(form): place for place in places for form in place.forms}


def _parse(kind: str, entry: str) -> Toponym:
    names, _, demonyms = (
        [name.strip() for name in part.split(",") if name.strip()] for part in entry.replace("*", "").partition("/")
    )
    return Toponym(
        kind,
        names=tuple(name.removeprefix("the ") for name in names),
        demonyms=tuple(demonyms),
        with_the=frozenset(key(name) for name in names if name.startswith("the ")),
        names_a_language="*" in entry,
    )
