"""The way back: the old names, in the renamed text or in anything that is said about it."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cached_property
from typing import TypeVar, cast

from relcf.renaming.analyse import Analysis
from relcf.renaming.cores.things import trimmed
from relcf.renaming.english import gazetteer, lexicon
from relcf.renaming.forms import NewNames, Slot, cores_in, render
from relcf.renaming.name_lists import is_given_name
from relcf.renaming.names import words_of
from relcf.renaming.nested import map_parts
from relcf.renaming.rewrite import Edit, Spliced, new_spelling
from relcf.renaming.text import Mention, Phrases, Text, fold
from relcf.renaming.traces import Traces

T = TypeVar("T")

_ESCAPE = re.compile(r"\\(?:[nrt]|u[0-9a-fA-F]{4})")
_CAMEL_CASE = re.compile(r"(?<![^\W_])[A-Za-z]?[a-z]+(?:[A-Z][a-z]*)+")


class Restorer:
    """`pairs` are new spellings with their old ones. The first for a spelling holds."""

    def __init__(self, text: str, undo: list[Edit], pairs: Iterable[tuple[str, str]]) -> None:
        self._text = text
        self._undo = undo
        self._pairs = list(pairs)
        self._old = Phrases[tuple[str, str]]()
        for new, old in self._pairs:
            self._old.add(new, (new, old))
            if "." in new:  # "S.H.K." is one token, and "s.h.k." several.
                self._old.add(new.lower(), (new, old))

    def restore(self, value: T) -> T:
        if isinstance(value, Enum) or not isinstance(value, str):
            return map_parts(value, self.restore, otherwise=lambda other: other)
        passage = self._passage(value)
        return cast(T, self._by_name(value) if passage is None else passage)

    def restore_fully(self, value: str) -> str | None:
        """As `restore`, but None if anything of a new name would be left."""
        if (passage := self._passage(value)) is not None:
            return passage
        restored = self._by_name(value)
        is_left = self._traces.are_among(self.reversed._tokens(restored).tokens)
        return None if is_left or self._has_a_nickname(self._tokens(value)) else restored

    def has_an_old_name(self, value: str) -> bool:
        """Whether it gives a name that is no longer in the text."""
        text = self.reversed._tokens(value)
        return any(
            not (
                _may_be_a_word(text, span, old)
                or self._words.issuperset(filter(None, (text.folded[at] for at in span)))
            )
            for span, (old, _) in self.reversed._old.find(text)
        )

    @cached_property
    def reversed(self) -> "Restorer":
        """The way from the old names to the new."""
        return Restorer(self._original.text, self._original.undo, ((old, new) for new, old in self._pairs))

    @cached_property
    def _original(self) -> Spliced:
        return Spliced(self._text, self._undo)

    @cached_property
    def _traces(self) -> Traces:
        return Traces(self._original.text, self._pairs)

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(Text(self._text).folded)

    def _passage(self, value: str) -> str | None:
        """What a passage was, to the letter, if it stands once in the text and cuts no new name."""
        start = self._text.find(value)
        end = start + len(value)
        if not value or start < 0 or self._text.find(value, start + 1) >= 0:
            return None
        first = bisect_right(self._undo, start, key=lambda edit: edit.end) if len(value) < len(self._text) else 0
        last = bisect_left(self._undo, end, key=lambda edit: edit.start) if len(value) < len(self._text) else None
        edits = [Edit(edit.start - start, edit.end - start, edit.new) for edit in self._undo[first:last]]
        is_whole = all(edit.start >= 0 and edit.end <= len(value) for edit in edits)
        return Spliced(value, edits).text if is_whole and (edits or len(value) == len(self._text)) else None

    def _by_name(self, value: str) -> str:
        text, edits = self._tokens(value), []
        for span, (new, old) in self._old.find(text):
            found = text.spelling(span)
            if _may_be_a_word(text, span, new):
                continue
            after = text.token(span.stop)
            is_a_surname = after.istitle() and after[0].isalpha() and after.lower() not in lexicon.FUNCTION_WORDS
            if is_given_name(found) and is_a_surname and not self._old.get(after):
                continue  # "Mark Twain" is someone else.
            if found != new and (found.isupper() or found.islower()):
                old = old.upper() if found.isupper() else old.lower()
            old = old.replace(" ", _joiner(found, new, value))
            edits.append(Edit(text.starts[span.start], text.ends[span.stop - 1], old))
        return Spliced(value, edits).text

    def _tokens(self, value: str) -> Text:
        """A name may follow an escape in raw JSON, or stand in a label such as "worksAtNorlight"."""
        cuts = [escape.end() for escape in _ESCAPE.finditer(value)]
        for word in _CAMEL_CASE.finditer(value):
            if fold(word[0]) not in self._words and not self._old.get(word[0]):
                cuts += [at for at in range(word.start() + 1, word.end()) if value[at].isupper()]
        return Text(value, (Mention(cut, cut) for cut in cuts))

    def _has_a_nickname(self, text: Text) -> bool:
        """ "Ed Fowley" is short for a new name, and would come back as "Ed Cook"."""
        done = 0
        for span, _ in self._old.find(text):
            is_initial = text.token(span.start - 1) == "."
            at = span.start - 1 - is_initial
            word = text.token(at) if at >= done and text.token(at - 1) != "\\" else ""
            if is_initial:
                is_a_name = len(word) == 1 and word.isalpha()
            else:
                is_unknown = (
                    word.istitle() and word.isalpha() and not (lexicon.is_ordinary(word) or gazetteer.entry(word))
                )
                is_a_word = word.lower() in lexicon.FUNCTION_WORDS or (word.islower() and lexicon.is_ordinary(word))
                is_a_name = not is_a_word and (is_unknown or is_given_name(word.title()))
            if is_a_name and fold(word) not in self._words:
                return True
            done = span.stop
        return False


def _joiner(found: str, new: str, value: str) -> str:
    """What stands between words, as in the ids "ivo_marten", "ivo-marten" and "IvoMarten"."""
    if "_" in found or ("_" in value and len(value.split()) == 1):
        return "_"
    return {new.replace(" ", mark).lower(): mark for mark in ("-", "", " ")}.get(found.lower(), " ")


def _may_be_a_word(text: Text, span: range, new: str) -> bool:
    """ "Mark" may be a new name, and "IN" a new acronym. But "mark" is a word, and so are those of "BORN_IN"."""
    found = text.spelling(span)
    if new.islower() or not all(map(lexicon.is_ordinary, words_of(found))):
        return False
    if found.islower() or len(span) > 1 or len(text.tokens) == 1:
        return found.islower()
    # A capital tells nothing among other capitals.
    return found != new or text.string.isupper() or (found.istitle() and text.string.istitle())


def spellings(analysis: Analysis, names: NewNames, spliced: Spliced) -> Iterator[tuple[str, str]]:
    """Each new name and short form with its old one: whole mentions first, and the commonest of those."""
    text = analysis.text
    spans = (trimmed(text, span) for entity in analysis.forms for span in entity.mentions)
    mentions = [Mention(text.starts[span.start], text.ends[span.stop - 1]) for span in spans if span]
    counts = Counter((spliced.text[slice(*spliced.moved(m)[:2])], text.string[m.start : m.end]) for m in mentions)
    yield from (pair for pair, _ in counts.most_common() if pair[0] != pair[1])
    sites = [site for site in analysis.sites if any(core in names for core in cores_in(site.form))]
    for site in sorted(sites, key=lambda site: site.case != "as proposed"):
        if len(new := new_spelling(site, names)) > 1:
            yield new, text.spelling(site.span)
    yield from _with_initials(names)
    for core, new_name in names.items():
        yield new_name.name, core.old
        if core.place and core.place.demonyms:  # An extractor may turn either into the other.
            yield render((Slot(core, "adjective"),), names), core.place.demonyms[0]
            people = f"{core.place.citizen}s" if core.place.citizen else core.place.demonyms[0]
            yield render((Slot(core, "citizens"),), names), people
        yield from (
            (word, core.old) for word in words_of(new_name.name) if len(word) > 3 and not lexicon.is_ordinary(word)
        )


def _with_initials(names: NewNames) -> Iterator[tuple[str, str]]:
    """An extractor may write "I. Marten" or "Marten, I." where the text never does."""
    given = {core.entity: core for core in reversed(list(names)) if core.role == "given name"}
    for surname in (core for core in names if core.role == "surname"):
        for first in filter(None, map(given.get, surname.bearers)):
            for form in ("{0[0]}. {1}", "{1}, {0[0]}."):
                yield form.format(names[first].name, names[surname].name), form.format(first.old, surname.old)
