"""Whether words that spell a name stand for it: "Brown buys the grain", but not "Brown rice" or "an apple"."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

from relcf.renaming.dates import is_numeric
from relcf.renaming.english import gazetteer, grammar, kinds, lexicon
from relcf.renaming.entity_types import category_of
from relcf.renaming.name_lists import is_given_name
from relcf.renaming.names import CACHED_NAMES, is_acronym, words_of
from relcf.renaming.text import Text


class Host(NamedTuple):
    """A mention of the entity at this position."""

    entity: int
    span: range
    type: str


class Occurrences:
    """The analysis renames what this takes for a name, and the check of the new text looks for the same."""

    def __init__(self, text: Text, mentions: Iterable[Host]) -> None:
        self._text = text
        self._hosts: dict[int, list[Host]] = {}
        for host in mentions:
            for at in host.span:
                self._hosts.setdefault(at, []).append(host)

    def hosts(self, span: range) -> list[Host]:
        """The mentions that hold these tokens."""
        return [host for host in self._hosts.get(span.start, ()) if span.stop <= host.span.stop]

    def is_name(self, span: range, name: str, role: str) -> bool:
        """`role` is that of the name's core: "given name", "surname", "title" and so on."""
        text, hosts = self._text, self.hosts(span)
        found = text.spelling(span)
        is_a_mention = any(self._is_all_of(span, host.span) for host in hosts)
        if is_acronym(name) and not found.isupper() and not (is_a_mention or len(name) > 4):
            return False
        if text.token(span.stop) == "$":  # A currency.
            return False
        if text.english and (self._is_in_another_place(span) or self._is_the_texts_language(span)):
            return False
        if is_a_mention or role == "term":
            return True
        if found.islower() and not name.islower():
            return False
        if role in ("given name", "surname") and self._is_another_persons(span, role, hosts):
            return False
        if not (text.english and _is_ordinary(name)):
            return True
        return self._is_an_ordinary_name(span, name, role, hosts)

    def _is_all_of(self, span: range, mention: range) -> bool:
        before, after = self._text.folded[mention.start : span.start], self._text.folded[span.stop : mention.stop]
        return before in ([], ["the"]) and not any(word.isalpha() for word in after)  # A sequel has a number.

    @cached_property
    def _places(self) -> dict[int, range]:
        return {at: span for span, *_ in gazetteer.find(self._text) if len(span) > 1 for at in span}

    def _is_in_another_place(self, span: range) -> bool:
        """ "American" in "Latin American", or "York" in "New York". An annotator's own cut is trusted."""
        place = self._places.get(span.start)
        if not place or len(place) <= len(span) or span.stop > place.stop:
            return False
        return not any(len(host.span) < len(place) for host in self.hosts(span))

    def _is_the_texts_language(self, span: range) -> bool:
        return self._text.tokens[span.start] == "English" and kinds.is_a_language(self._text, span)

    def _is_another_persons(self, span: range, role: str, hosts: list[Host]) -> bool:
        """ "Ann" in "Ann Arbor", or "Lincoln" in "a book on Abraham Lincoln"."""
        text = self._text
        if len(span) > 1 and any(text.folded[span.start + 1 : span.stop]) and "-" not in text.spelling(span):
            return False
        if role == "given name":
            after = text.token(span.stop)
            is_in_another_name = bool(hosts) and text.word_before(span.start).lower() not in lexicon.RANKS
            return is_in_another_name or (after.istitle() and after.lower() not in lexicon.FUNCTION_WORDS)
        before = text.token(span.start - 1)
        is_a_given_name = is_given_name(before) or (
            text.english and before.istitle() and not lexicon.is_ordinary(before)
        )
        return not hosts and is_a_given_name and before.lower() not in lexicon.RANKS | lexicon.PARTICLES

    def _is_an_ordinary_name(self, span: range, name: str, role: str, hosts: list[Host]) -> bool:
        """A name that is also a word is known by its capital, which says nothing at a sentence's start."""
        text = self._text
        if not text.is_cased:
            return bool(hosts)
        if len(span) > 1:
            return True
        if hosts:
            is_a_date = any(is_numeric(text.spelling(host.span), host.type) for host in hosts)
            is_a_person = any(category_of(host.type) == "person" for host in hosts)
            before = text.token(span.start - 1)
            follows_a_name = before.istitle() and not lexicon.is_ordinary(before)  # "Climie Fisher"
            return (role == "name" or (role == "surname" and follows_a_name)) and not (
                lexicon.is_generic(name) or is_a_date or is_a_person
            )
        if lexicon.is_generic(name) or name.lower() in lexicon.RANKS:  # "May", "Park", "King"
            return text.word_before(span.start).lower() in lexicon.RANKS or text.token(span.start - 1) in ('"', "“")
        if not text.opens_sentence(span.start):
            return True
        after = text.token(span.stop)
        describes_a_noun = after.islower() and grammar.may_be_noun(after) and not after.endswith("s")
        return not (
            describes_a_noun
            or after in lexicon.DETERMINERS
            or (name.lower() in text.vocabulary and not after.endswith(("s", "ed")))
        )


@lru_cache(CACHED_NAMES)
def _is_ordinary(name: str) -> bool:
    return all(map(lexicon.is_ordinary, words_of(name))) and not gazetteer.entry(name)
