"""Names that sound like those of a kind and a language, and are nobody's."""

import random
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import cache, lru_cache
from importlib.resources import files
from itertools import count

from relcf.renaming import name_lists
from relcf.renaming.english import gazetteer, lexicon
from relcf.renaming.english.kinds import TITLES
from relcf.renaming.names import CACHED_WORDS, is_acronym, script_of, unaccented
from relcf.renaming.sources import NameRequest, Proposal

INVENTED = "invented"

_STYLES = tomllib.loads(files(__package__).joinpath("origins.toml").read_text(encoding="utf-8"))
_TOWN_ENDINGS = {locale: endings.split() for locale, endings in _STYLES["origins"].items()}
_ENDINGS = {kind: endings.split() for kind, endings in _STYLES["endings"].items()}
_ORIGINS = list(_TOWN_ENDINGS)
_TITLES = [" ".join(pattern.split()) for pattern in _STYLES["titles"]["patterns"].split(";")]
_UNSPACED_LANGUAGES = ("ja", "ko", "zh")
_TRIES = 100
_REAL_GIVEN_NAMES = 12
_FEWEST_GIVEN_NAMES = 8
_OFFENSIVE = re.compile(
    "adolf|anal|anus|arse|bitch|cock|coon|cum|cun|dick|fag|fart|fuck|hardon|hitl|homo|kike|m[ou]ham|nazi|nig|piss|puta"
    "|rape|satan|sex|shit|slut|tit|wank|wtf"
)
_UNSAYABLE = re.compile(r"(.)\1\1|[aeiou]{3}|[^aeiouy]{4}|[^aeiou]([^aeiou])\2|^mc|(..)\3")
_OPENING = re.compile(
    r"(?:[bcdfgpt]r|[bcfgp]l|s[pt]|[cst]h|[^aeiouxq])?[aeiou]{1,2}(?:[lnr][bdgkmtv]?|[dmstv])", re.IGNORECASE
)


class InventedNames:
    """Each name has a made-up word that is not in English, in Faker's lists or among the casefolded words `taken`.

    In English text, each name has an origin of its own, which says nothing of the old name's, and has no accents. In
    another language, they all follow `language`, or else the old name's script.
    """

    def __init__(self, language: str | None = None, taken: Container[str] = ()) -> None:
        self._language = re.split("[-_]", language.casefold())[0] if language else None
        self._taken = taken

    def propose(self, request: NameRequest, rng: random.Random) -> Iterator[Proposal]:
        locale = self._locale(request)
        for refused in count() if request.category else ():
            origin = locale or rng.choice(_ORIGINS)
            if request.category == "person":
                # With no surname beside it, a real given name could name a real person. A long text uses them up.
                is_made_up = request.kind == "monarch" or refused >= _REAL_GIVEN_NAMES
                name = self._person(request, origin, rng, is_made_up=is_made_up)
            else:
                name = self._thing(request, origin, rng)
            yield Proposal(name, request.kind, request.gender, INVENTED)

    def _locale(self, request: NameRequest) -> str | None:
        """The one locale that a name must follow, if it is not free to vary."""
        by_script = name_lists.language_of(request.old)
        own = None if request.english else name_lists.locale_for(self._language or "")
        own_script = own and name_lists.language_of(name_lists.of_locale(own).surnames["man"][0])
        if own and (own_script == by_script or {self._language, by_script} == {"ja", "zh"}):
            return own
        return name_lists.locale_for(by_script) if by_script else None

    def _person(self, request: NameRequest, locale: str, rng: random.Random, *, is_made_up: bool) -> str:
        gender = request.gender or "man"
        if locale[:2] in _UNSPACED_LANGUAGES:
            surnames = name_lists.of_locale(locale).surnames["man"]
            return self._new(lambda: rng.choice(surnames) + _two_characters(locale, gender, rng))
        is_english = request.english and locale in _TOWN_ENDINGS
        if is_made_up:
            given = self._new(lambda: _spliced(locale, "given", gender, rng), is_ascii=is_english)
        else:
            given = rng.choice(_given_names(locale, request.gender, is_english))
        surname = self._new(lambda: _spliced(locale, "surnames", gender, rng), is_ascii=is_english)
        return f"{given} {surname}"

    def _thing(self, request: NameRequest, locale: str, rng: random.Random) -> str:
        if locale[:2] in _UNSPACED_LANGUAGES:
            return self._new(lambda: _two_characters(locale, "man", rng) + _two_characters(locale, "man", rng)[-1])
        is_english = request.english and locale in _TOWN_ENDINGS
        if is_english and (endings := _endings(request, locale, rng)):
            word = self._new(lambda: rng.choice(_openings(locale)) + rng.choice(endings), is_ascii=True)
        else:
            word = self._new(lambda: _spliced(locale, "surnames", "man", rng), is_ascii=is_english)
        return rng.choice(_TITLES).format(word) if request.kind in TITLES and " " in request.old else word

    def _new(self, make: Callable[[], str], *, is_ascii: bool = False) -> str:
        for _ in range(_TRIES):
            word = unaccented(make()) if is_ascii else make()
            if word.isascii() >= is_ascii and _is_new(word) and word.casefold() not in self._taken:
                return word
        return make() + make().lower()  # Short words can run out, in a large corpus or a language with few names.


def _endings(request: NameRequest, locale: str, rng: random.Random) -> list[str] | None:
    """How a word of this kind ends. One with no telling ending can stand for anything."""
    if request.kind in gazetteer.LARGE_KINDS:
        return _ENDINGS["country"]
    if request.kind == "settlement" or (request.kind in TITLES and " " in request.old):
        return _TOWN_ENDINGS[locale]
    if request.category == "organisation" and request.kind in (None, "company"):
        return _ENDINGS["organisation"] if is_acronym(request.old) or rng.random() < 0.5 else None
    return _ENDINGS.get(request.kind or "")


@lru_cache(CACHED_WORDS)
def _is_new(word: str) -> bool:
    lower = word.lower()
    if _OFFENSIVE.search(lower) or (word.isascii() and _UNSAYABLE.search(lower)):
        return False
    return not (
        name_lists.is_listed(word) or lexicon.is_ordinary(word) or lexicon.is_well_known(word) or gazetteer.entry(word)
    )


def _two_characters(locale: str, gender: str, rng: random.Random) -> str:
    first, second = rng.sample(name_lists.of_locale(locale).given[gender], 2)
    return first[0] + second[-1]


def _spliced(locale: str, table: str, gender: str, rng: random.Random) -> str:
    """The start of one real name and the end of another, joined where they share two letters."""
    starts, ends = _halves(locale, table, gender)
    for _ in range(_TRIES):
        start = rng.choice(starts)
        if 5 <= len(name := start + rng.choice(ends[start[-2:]])) <= 9:
            break
    return name


@cache
def _given_names(locale: str, gender: str | None, english: bool) -> list[str]:
    """In English text, the names whose gender a reader can tell, or those that fit any pronoun."""
    given = name_lists.of_locale(locale).given
    if not english:
        return given[gender] if gender else sorted({*given["man"], *given["woman"]})
    if not gender:
        return lexicon.WORDS["unisex"].split()
    names = [name for name in given[gender] if _plainly_has(name, gender)]
    return names if len(names) >= _FEWEST_GIVEN_NAMES else names + _given_names("en_GB", gender, english)


def _plainly_has(name: str, gender: str) -> bool:
    if not (name.istitle() and name.isascii()) or _OFFENSIVE.search(name.lower()):
        return False
    is_only_a_name = not (lexicon.is_ordinary(name) or gazetteer.entry(name))
    return is_only_a_name and lexicon.is_well_known(name) and name_lists.gender_of(name) == gender


@cache
def _halves(locale: str, table: str, gender: str) -> tuple[list[str], dict[str, list[str]]]:
    """The starts of the names, and their ends under the two letters that come before."""
    starts, ends = [], defaultdict(list)
    for name in getattr(name_lists.of_locale(locale), table)[gender]:
        is_a_particle = name.islower() and script_of(name) != "GEORGIAN"  # That script has no capitals.
        for cut in range(3, len(name) - 1) if name[1:] == name[1:].lower() and not is_a_particle else ():
            starts.append(name[:cut])
            ends[name[cut - 2 : cut]].append(name[cut:])
    return starts, dict(ends)


@cache
def _openings(locale: str) -> list[str]:
    """The first syllables of surnames: "Bald", "Carl", "Hend"."""
    found = map(_OPENING.match, name_lists.of_locale(locale).surnames["man"])
    return sorted({opening[0] for opening in found if opening and opening.end() > 2 and opening[0].istitle()})
