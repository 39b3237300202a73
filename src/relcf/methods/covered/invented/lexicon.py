"""What is known of a word without a corpus: from the English vocabulary, Faker's lists of names, and `words.toml`."""

import re
import tomllib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import import_module
from importlib.resources import files
from typing import Any, NamedTuple

from relcf.methods.covered.english import gazetteer, grammar
from relcf.methods.covered.names import CACHED_WORDS

WORDS: dict[str, str] = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))
HEADS, OFFICES, RANKS = (frozenset(WORDS[name].split()) for name in ("heads", "offices", "ranks"))
SHARED = frozenset(word + ending for word in WORDS["shared"].split() for ending in ("", "s" * (len(word) > 5)))
PLACE_OF_DEMONYM = {demonym: place for place, demonym in (pair.split("/") for pair in WORDS["demonyms"].split())}
PARTICLES = frozenset(WORDS["particles"].split())
GENERIC = HEADS | OFFICES | SHARED | frozenset(WORDS["descriptors"].split())

_ENGLISH_ENDING = re.compile(
    r"(?<=\w{4})(able|ful|graphy|hood|ical|less|logy|ment|ness|onic|orate|ous|ship|sphere|surgery|tion|tive|ulate)s?$"
)
_LANGUAGE_OF_SCRIPT = {
    "ARABIC": "ar",
    "ARMENIAN": "hy",
    "BENGALI": "bn",
    "CJK": "zh",
    "CYRILLIC": "ru",
    "DEVANAGARI": "hi",
    "GEORGIAN": "ka",
    "GREEK": "el",
    "HANGUL": "ko",
    "HEBREW": "he",
    "HIRAGANA": "ja",
    "KATAKANA": "ja",
    "TAMIL": "ta",
    "THAI": "th",
}
_FEWEST_NAMES = 20


class NameLists(NamedTuple):
    """One language's real names. `given` and `surnames` are keyed by "man" and "woman"."""

    given: dict[str, list[str]]
    surnames: dict[str, list[str]]


@lru_cache(CACHED_WORDS)
def is_ordinary(word: str) -> bool:
    """Whether English has this word in lower case: "Harbour" is ordinary, and "Chicago" is not."""
    if word.lower() in GENERIC or len(word) < 3:
        return True
    return bool(grammar.is_common(word) or _ENGLISH_ENDING.search(word)) and not gazetteer.look_up([word])


def is_real(word: str) -> bool:
    """Whether this is an English word, a well-known name, or a name in any of Faker's lists."""
    is_listed = not _listed_names().isdisjoint((word.casefold(), word.casefold().removesuffix("s")))
    return is_listed or grammar.is_common(word) or grammar.is_well_known(word) or bool(gazetteer.look_up([word]))


def is_head(word: str) -> bool:
    return any(word.lower().removesuffix(ending) in HEADS for ending in ("", "s"))


def is_plural(word: str) -> bool:
    """ "Poles" is, and "Athens" is not."""
    return grammar.is_plural(word) and (grammar.is_common(word[:-1]) or grammar.is_well_known(word[:-1]))


def gender_of(given_name: str) -> str | None:
    """The gender that a given name has in English or, if it is not English, in most languages that have it."""
    return _genders().get(given_name)


def is_given_name(word: str) -> bool:
    """Whether anyone was ever given this name in English: "Miles" and "Rich", though they are words too."""
    return any(word in names for names in _lists_of("en").given.values())


def is_english_given_name(word: str) -> bool:
    return word in _english_given_names()


@lru_cache(CACHED_WORDS)
def script_of(text: str) -> str:
    """Unicode's name for the script of the last letter, such as "LATIN". It is empty if there is no letter."""
    letters = (
        c for c in reversed(unicodedata.normalize("NFKC", text)) if unicodedata.category(c) in ("Lu", "Ll", "Lo")
    )
    return unicodedata.name(next(letters, " "), "SPACE").split()[0].removeprefix("SPACE")


def is_caseless(text: str) -> bool:
    return bool(script_of(text)) and text.lower() == text.upper()


@lru_cache(CACHED_WORDS)
def language_of(text: str) -> str | None:
    """The commonest language of a text's script, where the script tells."""
    return _LANGUAGE_OF_SCRIPT.get(script_of(text))


def load() -> None:
    """Read Faker's lists now, so that forked workers share them."""
    _genders()
    _listed_names()


@cache
def name_lists(language: str) -> NameLists | None:
    """The names of a language, from Faker's fullest locale for it. None if it has too few."""
    if language == "en":
        surnames = sorted({*_lists_of("en_GB").surnames["man"], *_lists_of("en_NZ").surnames["man"]})
        # A word that is spliced from the Prophet's name could offend.
        given = {
            key: [name for name in names if name[:5] != "Moham"] for key, names in _lists_of("en_GB").given.items()
        }
        return NameLists(given, {"man": surnames, "woman": surnames})
    found = (_lists_of(locale) for locale in _locales() if locale.partition("_")[0] == language)
    full = (lists for lists in found if all(len(table) >= _FEWEST_NAMES for part in lists for table in part.values()))
    return max(full, key=lambda lists: len(lists.surnames["man"]), default=None)


@cache
def _lists_of(locale: str) -> NameLists:
    """Only Faker's tables are read, so its random state plays no part."""
    provider = import_module(f"faker.providers.person.{locale}").Provider

    def names(*attributes: str) -> list[str]:
        tables: Iterable[Any] = (getattr(provider, attribute, ()) for attribute in attributes)
        table = next((table for table in tables if isinstance(table, tuple | list | dict) and len(table) > 1), ())
        return sorted({name for name in table if isinstance(name, str) and not re.search(r"[\s.'’-]", name)})

    genders = {"man": "male", "woman": "female"}
    return NameLists(
        {gender: names(f"first_names_{word}") for gender, word in genders.items()},
        {gender: names(f"last_names_{word}", "last_names", "unisex_last_names") for gender, word in genders.items()},
    )


@cache
def _locales() -> list[str]:
    from pkgutil import iter_modules

    from faker.providers import person

    return sorted(module.name for module in iter_modules(person.__path__))


@cache
def _genders() -> dict[str, str]:
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    # The locale "en" lists every name that was ever given, under whichever gender it was given to.
    for locale in (locale for locale in _locales() if locale != "en"):
        for gender, names in _lists_of(locale).given.items():
            for name in names:
                votes[name][gender] += 1
    return {
        name: gender for name, counts in votes.items() for gender in counts if counts[gender] > 0.8 * counts.total()
    }


@cache
def _english_given_names() -> frozenset[str]:
    return frozenset(
        name for locale in ("en_GB", "en_US") for names in _lists_of(locale).given.values() for name in names
    )


@cache
def _listed_names() -> frozenset[str]:
    tables = (table for locale in _locales() for by_gender in _lists_of(locale) for table in by_gender.values())
    return frozenset(name.casefold() for table in tables for name in table)
