"""Dates and numbers, which are known by their form, and moving all of a text's years together."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from relcf.renaming.names import CACHED_NAMES, words_of

Date = tuple[int, ...]

YEAR = re.compile(r"(?<![\d.,])(?:[1１]\d|20|２０)\d\d(?!\d|[.,]\d{3})")
DECADE = re.compile(r"\d0 ?['’]?s\b|\d0年代")

_MONTH_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, 9)}
_DATE_TYPES = frozenset({"time", "date"})
_NUMERIC_TYPES = _DATE_TYPES | {"num", "number", "cardinal", "ordinal", "quantity", "duration", "money", "percent"}
_UNITS = frozenset({*_MONTHS, "of", "the", "thousand", "million", "billion", *"年月日代頃号万億千百円人歳個件년월일"})
_NUMBER = re.compile(r"\d+(s|st|nd|rd|th|년|월|일)?")
# "3 de mayo de 1621", and a year with anything after it: "1993年(平成5年)12月16日".
_WRITTEN_DATE = re.compile(r"\d\d? (\w+ ){1,3}\d{4}|\d{4} 年 .*[年月日]")
# Named events, weekdays and eras tie a text to its years. So does a span such as "1999/00", which we would half move.
_PINS = re.compile(
    r"\b(War|Wars|Battle|Revolution|Olympics?|World Cup|Congress|BCE?|(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
    r"|(twen|thir|for|fif|six|seven|eigh|nine)ties)\b"
    r"|\bFebruary 29\b|\b29 February\b|\d{4} ?[-–/] ?\d\d?\b(?! ?[-/]| [A-Z])|['’] ?\d\d\b"
    r"|戦争|大戦|战争|明治|大正|昭和|平成|令和|曜日"
)
_PERIODS = {10: DECADE, 100: re.compile(r"(?i)centur|世紀|世纪")}
_MOST_YEARS_MOVED = 4


@lru_cache(CACHED_NAMES)
def is_numeric(name: str, entity_type: str) -> bool:
    """Whether this is a date or a number: by its entity's type, or because it has only digits, months and units."""
    words = [word.casefold() for word in words_of(name)]
    others = {word for word in words if not _NUMBER.fullmatch(word)}
    by_form = (len(others) < len(set(words)) and others <= _UNITS) or _WRITTEN_DATE.fullmatch(" ".join(words))
    return bool(by_form) or entity_type.casefold() in _NUMERIC_TYPES


@lru_cache(CACHED_NAMES)
def is_date(name: str, entity_type: str) -> bool:
    """Whether this names a year or a month. A type that means a quantity overrules the form: "1500" may be a length."""
    is_dated = YEAR.search(name) or "月" in name or any(word.casefold() in _MONTHS for word in words_of(name))
    is_a_quantity = entity_type.casefold() in _NUMERIC_TYPES - _DATE_TYPES
    return (
        bool(is_dated or entity_type.casefold() in _DATE_TYPES) and is_numeric(name, entity_type) and not is_a_quantity
    )


def is_year(name: str) -> bool:
    return YEAR.fullmatch(name) is not None


@lru_cache(CACHED_NAMES)
def shape(name: str) -> tuple[str, ...]:
    """For example "April 20, 1944" is (month, 9, year), "1990s" is (years) and "19th century" is (9th, century)."""
    return tuple(_shape(word.casefold()) for word in words_of(name))


def _shape(word: str) -> str:
    if word in _MONTHS:
        return "month"
    word = re.sub(r"\d+", lambda digits: "year" if is_year(digits[0]) else "9", word)
    return re.sub("9(st|nd|rd)$", "9th", word)


@lru_cache(CACHED_NAMES)
def dates_in(name: str) -> tuple[Date, ...]:
    """Each year in the name, with the month and day if the name is one English date and gives them."""
    years = [int(digits) for digits in re.findall(r"\d{1,9}", name) if is_year(digits)]
    months = [_MONTHS[word.casefold()] for word in words_of(name) if word.casefold() in _MONTHS]
    if len(years) != 1 or not months:
        return tuple((year,) for year in years)
    days = [int(digits) for digits in re.findall(r"\d+", name) if len(digits) <= 2]
    return ((years[0], months[0], *days[:1]),)


def compare(a: Date, b: Date) -> int:
    """-1, 0 or 1, at the precision that both dates have."""
    shared = min(len(a), len(b))
    return (a[:shared] > b[:shared]) - (a[:shared] < b[:shared])


def safe_shifts(text: str, years: Collection[int]) -> list[int]:
    """The numbers of years by which all of a text's dates can move without contradicting the rest of it."""
    if _PINS.search(text):
        return []
    periods = [length for length, named in _PERIODS.items() if named.search(text)]

    def is_safe(shift: int) -> bool:
        # "In the 1990s" stays true, and no old year seems to be left over.
        stays_inside = all(year // length == (year + shift) // length for year in years for length in periods)
        return stays_inside and all(year + shift not in years and is_year(str(year + shift)) for year in years)

    return list(filter(is_safe, range(-_MOST_YEARS_MOVED, _MOST_YEARS_MOVED + 1)))


def moved(word: str, shift: int) -> str:
    def move(year: re.Match[str]) -> str:
        zero = ord(year[0][0]) - unicodedata.digit(year[0][0])  # Full-width digits stay full-width.
        return "".join(chr(zero + int(digit)) for digit in str(int(year[0]) + shift))

    return YEAR.sub(move, word)
