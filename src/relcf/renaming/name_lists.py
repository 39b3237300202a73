"""Real given names and surnames, from Faker's tables. Its random state plays no part."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, NamedTuple

from relcf.renaming.english.lexicon import WORDS, word_set
from relcf.renaming.names import script_of, unaccented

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
UNCLEAR_GIVEN_NAMES = word_set(f"{WORDS['unisex']} {WORDS['misleading_given_names']}")
_FEWEST_NAMES = 20
_NOT_ONE_WORD = re.compile(r"[\s.'’-]")


class NameList(NamedTuple):
    """One locale's names, keyed by "man" and "woman"."""

    given: dict[str, list[str]]
    surnames: dict[str, list[str]]


def gender_of(given_name: str) -> str | None:
    """The gender that a given name has in most of the languages that have it, if an English reader can tell it."""
    return None if given_name in UNCLEAR_GIVEN_NAMES else _genders().get(given_name)


def is_given_name(word: str) -> bool:
    return word in _genders() or word in _english_given_names()


def is_listed(word: str) -> bool:
    """Whether any language has this given name or surname."""
    return not _every_name().isdisjoint((word.casefold(), word.casefold().removesuffix("s")))


def language_of(text: str) -> str | None:
    """The commonest language of a text's script, where the script tells."""
    return _LANGUAGE_OF_SCRIPT.get(script_of(text))


def load() -> None:
    """Read the tables now, so that forked workers share them."""
    _genders()
    _every_name()


@cache
def locale_for(language: str) -> str | None:
    """The fullest locale of a language. None if it has too few names."""
    own = (locale for locale in _locales() if locale.partition("_")[0] == language)
    full = (
        one for one in own if all(len(table) >= _FEWEST_NAMES for part in of_locale(one) for table in part.values())
    )
    return max(full, key=lambda locale: len(of_locale(locale).surnames["man"]), default=None)


@cache
def of_locale(locale: str) -> NameList:
    provider = import_module(f"faker.providers.person.{locale}").Provider

    def names(*attributes: str) -> list[str]:
        tables: Iterable[Any] = (getattr(provider, attribute, ()) for attribute in attributes)
        table = next((table for table in tables if isinstance(table, tuple | list | dict) and len(table) > 1), ())
        return sorted({name for name in table if isinstance(name, str) and not _NOT_ONE_WORD.search(name)})

    genders = {"man": "male", "woman": "female"}
    return NameList(
        {gender: names(f"first_names_{word}") for gender, word in genders.items()},
        {gender: names(f"last_names_{word}", "last_names", "unisex_last_names") for gender, word in genders.items()},
    )


@cache
def _locales() -> list[str]:
    from faker.providers import person

    return sorted(module.name for module in iter_modules(person.__path__))


@cache
def _genders() -> dict[str, str]:
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    # The locale "en" lists every name that was ever given, under whichever gender it was given to.
    for locale in (locale for locale in _locales() if locale != "en"):
        for gender, names in of_locale(locale).given.items():
            for name in names:
                votes[name][gender] += 1
    return {
        name: gender for name, counts in votes.items() for gender in counts if counts[gender] > 0.8 * counts.total()
    }


@cache
def _english_given_names() -> frozenset[str]:
    return frozenset(
        name for locale in ("en_GB", "en_US") for names in of_locale(locale).given.values() for name in names
    )


@cache
def _every_name() -> frozenset[str]:
    tables = (table for locale in _locales() for by_gender in of_locale(locale) for table in by_gender.values())
    names = {name.casefold() for table in tables for name in table}
    return frozenset([*names, *map(unaccented, names)])
