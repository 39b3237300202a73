"""Moving all of a document's dates by the same number of years, which keeps their order and every gap between them."""

import random
import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache

from relcf.methods.covered.dates import YEAR, is_date
from relcf.methods.covered.edit import WordEdit, WordSpan
from relcf.methods.covered.english import harm
from relcf.methods.covered.nodes import Node
from relcf.methods.covered.settings import GuardName
from relcf.methods.covered.swap import Provenance, Swap, fit_article
from relcf.methods.covered.target import IndexedDocument, Site, TargetEntity

_MAX_YEARS_MOVED = 4
# Named events, weekdays and eras tie a text to its years. So does a span such as "1999/00", which we would half move.
_PINS = re.compile(
    r"\b(War|Wars|Battle|Revolution|Olympics?|World Cup|Congress|BCE?|(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day)\b"
    r"|\bFebruary 29\b|\b29 February\b|\d{4} ?[-–/] ?\d\d?\b(?! ?[-/]| [A-Z])"
    r"|戦争|大戦|战争|明治|大正|昭和|平成|令和|曜日"
)
_PERIODS = {10: re.compile(r"\d0 ?'?s\b|年代"), 100: re.compile(r"(?i)centur|世紀|世纪")}
_DECADE = re.compile(r"\d0'?s\b|\d0年代")


def is_shifted(node: Node, guards: Collection[GuardName]) -> bool:
    """Whether the entity is a date that moves with the others, and so neither takes a donor nor is one."""
    return "chronology" in guards and any(is_date(name, node.types) for name in node.names)


def date_shifts(target: TargetEntity) -> Iterator[Swap]:
    """The swaps that move every year in the text, with `target`'s among them. There are none if the text pins them."""
    sites, shifts = _sites_and_shifts(target.original)
    for shift in shifts if any(target.entity in site.hosts for site in sites) else ():
        names = {site.name: _moved(site.name, shift) for site in sites}
        edits = {
            site: (WordEdit(site.span, (names[site.name],)), *fit_article(target, site.span, names[site.name]))
            for site in sites
        }
        yield Swap(target, Provenance("", "", f"every date moves by {shift:+} years", ""), names, edits)


@lru_cache(maxsize=1)  # Each of a document's dates asks.
def _sites_and_shifts(original: IndexedDocument) -> tuple[list[Site], list[int]]:
    text = " ".join(" ".join(words) for words in original.document.sentences)
    sites = list(_year_sites(original))
    if not sites or _PINS.search(text) or not all(_is_dated(original, site) for site in sites):
        return sites, []
    if original.knowledge.english and any(harm.is_grave(original.sentence(site.span)) for site in sites):
        return sites, []  # A reader knows when the Nazis came to power.
    years = {int(year) for site in sites for year in YEAR.findall(site.name)}
    periods = [length for length, named in _PERIODS.items() if named.search(text)]

    def fits(shift: int) -> bool:
        moved = {year + shift for year in years}
        # "In the 1990s" stays true, no year lies in the future, and no old year seems to be left over.
        stays_inside = all(year // length == (year + shift) // length for year in years for length in periods)
        return stays_inside and max(moved) <= original.knowledge.latest_year and moved.isdisjoint(years)

    shifts = [shift for shift in range(-_MAX_YEARS_MOVED, _MAX_YEARS_MOVED + 1) if shift]
    return sites, list(filter(fits, random.Random(text).sample(shifts, len(shifts))))


def _year_sites(original: IndexedDocument) -> Iterator[Site]:
    """Each word that holds a year, whether or not it is annotated."""
    for s, words in enumerate(original.document.sentences):
        for w, word in enumerate(words):
            if YEAR.search(word) and not _DECADE.search(word):
                span = WordSpan(s, w, w + 1)
                yield Site(span, word, frozenset(e for e, _ in original.mentions.overlapping(span)))


def _is_dated(original: IndexedDocument, site: Site) -> bool:
    """Whether the year belongs to a date, and not to a name such as "Euro 2008" or to a misplaced span."""
    return all(
        is_date(mention.name, original.types[e]) and e not in original.cleaned.misplaced
        for e, mention in original.mentions.overlapping(site.span)
    )


def _moved(word: str, shift: int) -> str:
    def move(year: re.Match[str]) -> str:
        zero = ord(year[0][0]) - unicodedata.digit(year[0][0])  # Full-width digits stay full-width.
        return "".join(chr(zero + int(digit)) for digit in str(int(year[0]) + shift))

    return YEAR.sub(move, word)
