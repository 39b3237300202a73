"""The way back: the old names, in the renamed text or in anything that is said about it."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from relcf.renaming.analyse import Analysis
from relcf.renaming.cores.things import trimmed
from relcf.renaming.english import lexicon
from relcf.renaming.forms import NewNames, Slot, cores_in, render
from relcf.renaming.name_lists import is_given_name
from relcf.renaming.names import words_of
from relcf.renaming.rewrite import Edit, Spliced, new_spelling
from relcf.renaming.text import Mention, Phrases, Text

T = TypeVar("T")


class Restorer:
    """`pairs` are new spellings with their old ones. The first for a spelling holds."""

    def __init__(self, text: str, undo: list[Edit], pairs: Iterable[tuple[str, str]]) -> None:
        self._text = text
        self._undo = undo
        self._old = Phrases[tuple[str, str]]()
        for new, old in pairs:
            self._old.add(new, (new, old))

    def restore(self, value: T) -> T:
        restored: Any = value
        if isinstance(value, str):
            passage = self._passage(value)
            restored = self._by_name(value) if passage is None else passage
        elif isinstance(value, Mapping):
            restored = {self.restore(key): self.restore(item) for key, item in value.items()}
        elif isinstance(value, list | tuple | set | frozenset):
            items = map(self.restore, value)
            restored = type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
        return restored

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
        text, edits = Text(value), []
        for span, (new, old) in self._old.find(text):
            found = text.spelling(span)
            if found.islower() and not new.islower() and all(map(lexicon.is_ordinary, words_of(found))):
                continue  # "Mark" may be a new name, but "mark" is a word.
            if is_given_name(found) and text.token(span.stop).istitle() and not self._old.get(text.token(span.stop)):
                continue  # "Mark Twain" is someone else.
            if found != new and (found.isupper() or found.islower()):
                old = old.upper() if found.isupper() else old.lower()
            if "_" in found:
                old = old.replace(" ", "_")
            edits.append(Edit(text.starts[span.start], text.ends[span.stop - 1], old))
        return Spliced(value, edits).text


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
    for core, new_name in names.items():
        yield new_name.name, core.old
        if core.place and core.place.demonyms:  # An extractor may turn either into the other.
            yield render((Slot(core, "adjective"),), names), core.place.demonyms[0]
            people = f"{core.place.citizen}s" if core.place.citizen else core.place.demonyms[0]
            yield render((Slot(core, "citizens"),), names), people
        yield from (
            (word, core.old) for word in words_of(new_name.name) if len(word) > 3 and not lexicon.is_ordinary(word)
        )
