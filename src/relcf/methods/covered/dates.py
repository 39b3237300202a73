"""The shape and value of dates and numbers. Both are known by their form, whatever their type is called."""

import re
from functools import lru_cache

from relcf.methods.covered.names import CACHED_NAMES, tokens

Date = tuple[int, ...]

YEAR = re.compile(r"(?<![\d.,])(?:[1１]\d|20|２０)\d\d(?!\d|[.,]\d{3})")
_MONTH_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, 9)}
_DATE_TYPES = frozenset({"time", "date"})
_NUMERIC_TYPES = _DATE_TYPES | {"num", "number", "duration", "money", "percent"}
_UNITS = frozenset({*_MONTHS, "of", "the", "thousand", "million", "billion", *"年月日代頃号万億千百円人歳個件년월일"})
_NUMBER = re.compile(r"\d+(s|st|nd|rd|th|년|월|일)?")
_DAY_MONTH_YEAR = re.compile(r"\d\d? (\w+ ){1,3}\d{4}")  # "3 de mayo de 1621"


@lru_cache(CACHED_NAMES)
def is_numeric(name: str, types: frozenset[str]) -> bool:
    """Whether this is a date or a number: by its entity's type, or because it has only digits, months and units."""
    words = [token.casefold() for token in tokens(name)]
    others = {word for word in words if not _NUMBER.fullmatch(word)}
    by_form = (len(others) < len(set(words)) and others <= _UNITS) or _DAY_MONTH_YEAR.fullmatch(" ".join(words))
    return bool(by_form) or any(kind.casefold() in _NUMERIC_TYPES for kind in types)


@lru_cache(CACHED_NAMES)
def is_date(name: str, types: frozenset[str]) -> bool:
    """Whether this names a year or a month. A type that means a quantity overrules the form: "1500" may be a length."""
    kinds = {kind.casefold() for kind in types}
    is_dated = YEAR.search(name) or "月" in name or any(token.casefold() in _MONTHS for token in tokens(name))
    return bool(is_dated) and is_numeric(name, types) and kinds.isdisjoint(_NUMERIC_TYPES - _DATE_TYPES)


def is_year(name: str) -> bool:
    return YEAR.fullmatch(name) is not None


@lru_cache(CACHED_NAMES)
def shape(name: str, *, english: bool) -> tuple[str, ...]:
    """For example "April 20, 1944" is (month, 9, year), "1990s" is (years) and "19th century" is (9th, century)."""
    return tuple(_shape(token.casefold(), english) for token in tokens(name))


def _shape(token: str, english: bool) -> str:
    if english and token in _MONTHS:
        return "month"
    token = re.sub(r"\d+", lambda digits: "year" if is_year(digits[0]) else "9", token)
    return re.sub("9(st|nd|rd)$", "9th", token) if english else token


@lru_cache(CACHED_NAMES)
def dates_in(name: str, *, english: bool) -> tuple[Date, ...]:
    """Each year in the name, with the month and day if the name is one date and gives them."""
    years = [int(digits) for digits in re.findall(r"\d{1,9}", name) if is_year(digits)]
    if len(years) != 1 or not english:
        return tuple((year,) for year in years)
    months = [_MONTHS[token.casefold()] for token in tokens(name) if token.casefold() in _MONTHS]
    days = [int(digits) for digits in re.findall(r"\d+", name) if len(digits) <= 2]
    return ((years[0], months[0], *days[:1]),) if months else ((years[0],),)


def compare(a: Date, b: Date) -> int:
    """-1, 0 or 1, at the precision that both dates have."""
    shared = min(len(a), len(b))
    return (a[:shared] > b[:shared]) - (a[:shared] < b[:shared])
